"""Offline evaluation of AI agents: run them on a suite, judge them, and say which version is better."""

import lazy_loader

# The public names are listed in __init__.pyi, and imported when first used, so that the command starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
