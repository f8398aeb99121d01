"""Statistics: pure functions of numbers. docs/statistics.md gives the reasoning."""
