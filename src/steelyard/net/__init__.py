"""HTTP: one client, and a limiter for each service."""
