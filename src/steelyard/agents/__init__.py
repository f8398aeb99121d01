"""The things under test. To add a kind, write its file and list its settings in `kinds.py`."""
