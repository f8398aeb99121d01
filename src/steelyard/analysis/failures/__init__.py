"""Why cases failed, and whether a fix mended them."""
