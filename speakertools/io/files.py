"""Open a plain file for reading."""

from pathlib import Path
from typing import IO

from speakertools.errors import InputError
from speakertools.io.atomic import note_input


def open_file(path: Path | str) -> IO[bytes]:
    """Open a plain path. Whatever characters it holds, it is never run."""
    try:
        file = open(path, "rb")  # noqa: SIM115
    except IsADirectoryError:
        raise InputError(f"{path} is a folder, where a file is expected; check the argument order") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}; check the path") from None
    note_input(file.fileno())
    return file


def head_of(path: Path | str, size: int = 4096) -> bytes:
    with open_file(path) as file:
        return file.read(size)
