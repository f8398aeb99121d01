"""Running the user's code so that a crash, a hang or a leak costs one case and nothing more."""
