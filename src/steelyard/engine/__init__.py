"""From an eval file to stored verdicts: plan the runs, then work through what is left of them."""
