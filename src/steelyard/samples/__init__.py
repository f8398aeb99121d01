"""Example projects: the one that `demo` runs, and the one that `init` writes."""
