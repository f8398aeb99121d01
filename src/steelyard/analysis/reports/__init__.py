"""Research reports: what to trust in each, and their order of merit."""
