"""The two further judges of a research report: repetition, and checked citations."""
