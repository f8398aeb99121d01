"""A small support agent for a fictional shop, in two versions, and a suite that tells them apart."""
