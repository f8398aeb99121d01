"""Rule checks, which need no model."""
