"""From stored verdicts to typed results: summaries, comparisons and single cases."""
