"""Outputs that appear whole or not at all, and never on top of an input."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from speakertools.errors import StreamError

FileId = tuple[int, int]  # device and inode, which see through links and different spellings


@dataclass
class Transaction:
    """The files of one command. Every output is written in full before any takes its name."""

    inputs: set[FileId] = field(default_factory=set)
    replaced: dict[FileId, Path] = field(default_factory=dict)
    staged: dict[Path, Path] = field(default_factory=dict)  # final name -> temporary name
    removed: list[Path] = field(default_factory=list)  # taken away before any output takes its name
    afterwards: list[Callable[[], None]] = field(default_factory=list)

    def refuse_overlap(self, file: FileId) -> None:
        if file in self.inputs and file in self.replaced:
            raise StreamError(f"{self.replaced[file]} is both an input and an output; write to another name")

    def commit(self) -> None:
        for path in self.removed:
            path.unlink(missing_ok=True)
        for final, temporary in self.staged.items():
            temporary.replace(final)


_current: ContextVar[Transaction | None] = ContextVar("transaction", default=None)


@contextmanager
def transaction() -> Iterator[Transaction]:
    """Join the open transaction, or open one that commits when the block ends without an error."""
    if (outer := _current.get()) is not None:
        yield outer
        return
    files = Transaction()
    token = _current.set(files)
    try:
        yield files
        files.commit()
    finally:
        _current.reset(token)
        for temporary in files.staged.values():
            temporary.unlink(missing_ok=True)
    for action in files.afterwards:
        action()


def note_input(file: Path | str | int) -> None:
    """Record a path or descriptor as an input of the open transaction."""
    if (files := _current.get()) is not None:
        status = os.stat(file)
        if stat.S_ISREG(status.st_mode):
            files.inputs.add((status.st_dev, status.st_ino))
            files.refuse_overlap((status.st_dev, status.st_ino))


@contextmanager
def atomic_path(path: Path | str, new_mode: int = 0o666) -> Iterator[Path]:
    """A temporary file to write, which becomes `path` when the transaction commits."""
    final = Path(os.path.realpath(path))
    temporary = final.with_name(f".{final.name[:40]}.{os.urandom(6).hex()}.tmp")
    with transaction() as files:
        if final in files.staged:
            raise StreamError(f"{path} is named as two outputs; give each its own name")
        if final.exists() and not final.is_file():
            raise StreamError(f"cannot write {path}: it is not a regular file; give a file name")
        try:
            temporary.touch(new_mode, exist_ok=False)
            files.staged[final] = temporary
            with suppress(FileNotFoundError):
                status = final.stat()
                temporary.chmod(stat.S_IMODE(status.st_mode) | stat.S_IWUSR)
                files.replaced[status.st_dev, status.st_ino] = Path(path)
                files.refuse_overlap((status.st_dev, status.st_ino))
            yield temporary
        except BrokenPipeError:
            raise
        except OSError as error:
            raise StreamError(
                f"cannot write {path}: {error.strerror or error}; check its folder and the disk"
            ) from None


@contextmanager
def updating(path: Path | str) -> Iterator[None]:
    """Read a file and write it again, one process at a time. Writes in the block take effect at once."""
    import fcntl

    final = Path(os.path.realpath(path))
    token = _current.set(None)
    try:
        with final.with_name(f".{final.name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # released by the system if we are killed
            yield
    except OSError as error:
        raise StreamError(f"cannot update {path}: {error.strerror}; check its folder") from None
    finally:
        _current.reset(token)
