"""What turns an answer into verdicts. To add a kind, write its file and list its settings in `kinds.py`."""
