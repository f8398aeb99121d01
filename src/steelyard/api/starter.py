"""A starter project."""

import os
import shutil
from pathlib import Path

from steelyard.errors import InputError

_STARTER = Path(__file__).parent.parent / "samples" / "starter"


def init(folder: str | os.PathLike[str] = ".") -> list[Path]:
    """Write an eval file, a suite and an agent to start from. It replaces no file."""
    targets = {source: Path(folder) / source.name for source in sorted(_STARTER.iterdir()) if source.is_file()}
    if taken := [str(target) for target in targets.values() if target.exists()]:
        raise InputError(
            f"Nothing was written, so as to keep {', '.join(taken)}. Name a new folder: steelyard init evals"
        )
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for source, target in targets.items():
            shutil.copyfile(source, target)
    except OSError as error:
        raise InputError(f"{folder}: it cannot be written to: {error.strerror}. Name another folder.") from None
    return list(targets.values())
