"""The same work on many machines. The database says what is left and who holds it; the broker only wakes workers."""
