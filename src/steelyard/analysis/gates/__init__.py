"""What a run must reach for a build to pass."""
