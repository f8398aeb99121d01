"""The `.env` file of the current folder."""

from io import StringIO
from pathlib import Path

from dotenv import load_dotenv

from steelyard.files.text import read_text


def load_environment() -> None:
    """Variables that are already set keep their values."""
    path = Path(".env")
    if path.is_file():
        load_dotenv(stream=StringIO(read_text(path), newline=None))
