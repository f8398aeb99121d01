"""Results in words, the same in every output, and in the reader's language."""
