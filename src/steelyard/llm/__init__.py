"""Talking to language models: providers, their two wire formats, their faults and their prices."""
