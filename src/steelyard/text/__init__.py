"""Small pure functions on text, which every layer may use."""
