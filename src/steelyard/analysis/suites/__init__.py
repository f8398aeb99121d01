"""What a suite covers, and how it has changed."""
