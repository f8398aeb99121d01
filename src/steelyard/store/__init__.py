"""The store: runs, cases, answers, verdicts and model calls, in SQLite or PostgreSQL."""
