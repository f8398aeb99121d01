"""Models that run on this machine, with no key: the `local` extra."""
