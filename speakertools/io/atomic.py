"""Outputs that appear whole or not at all, and never on top of an input, or of a file of another kind."""

import glob
import os
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from speakertools.errors import StreamError
from speakertools.io.kinds import protected_kind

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
            with suppress(OSError):  # it has its final name, or could not be made
                temporary.unlink()
    for action in files.afterwards:
        action()


@contextmanager
def committing() -> Iterator[None]:
    """Apart from any open transaction, so that writes in the block take effect at once."""
    token = _current.set(None)
    try:
        yield
    finally:
        _current.reset(token)


def note_input(file: Path | str | int) -> None:
    """Record a path or descriptor as an input of the open transaction."""
    if (files := _current.get()) is not None:
        status = os.stat(file)
        if stat.S_ISREG(status.st_mode):
            files.inputs.add((status.st_dev, status.st_ino))
            files.refuse_overlap((status.st_dev, status.st_ino))


def _hidden_twin(final: Path, ending: str) -> Path:
    """The name is cut, so that a long one still leaves room for the ending."""
    return final.with_name(f".{final.name[:40]}.{ending}")


def require_writable(path: Path | str) -> None:
    """Renaming onto a file needs no permission to write it. Its owner protected it all the same, from root too."""
    if os.path.isfile(path) and not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK)):
        raise StreamError(f"cannot write {path}: it is read-only; allow it with chmod, or write to another name")


def require_replaceable(path: Path | str, kinds: Collection[str | None]) -> None:
    """The one rule against a slip in the arguments: a recording or a model gives way only to one of its own kind.

    `kinds` are those that the output may turn out to have. Text and most tables have none.
    """
    if os.path.isfile(path) and (kind := protected_kind(path)) and kind not in kinds:
        remedy = "check the arguments and their order, or delete the file first"
        raise StreamError(f"cannot write {path}: the {kind} in it would be lost; {remedy}")


def require_folder_for(path: Path | str, kinds: Collection[str] = ()) -> None:
    """For an output that is written only after long work."""
    require_writable(path)
    require_replaceable(path, kinds)
    if not os.access(Path(os.path.realpath(path)).parent, os.W_OK) or os.path.isdir(path):
        raise StreamError(f"cannot write {path}; give a file in a folder that exists and that you may write to")


def _take_on_owner(descriptor: int, status: os.stat_result) -> None:
    """Only root can give a file away. Others can still keep its group."""
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)


@contextmanager
def atomic_path(path: Path | str, kinds: Collection[str] = (), new_mode: int = 0o666) -> Iterator[Path]:
    """A temporary file to write, which becomes `path` when the transaction commits."""
    final = Path(os.path.realpath(path))
    temporary = _hidden_twin(final, f"{os.urandom(6).hex()}.tmp")
    with transaction() as files:
        if final in files.staged:
            raise StreamError(f"{path} is named as two outputs; give each its own name")
        if final.exists() and not final.is_file():
            raise StreamError(f"cannot write {path}: it is not a regular file; give a file name")
        require_writable(path)
        try:
            files.staged[final] = temporary
            with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, new_mode), "wb") as file:
                if final.exists():
                    status = final.stat()
                    _take_on_owner(file.fileno(), status)
                    os.fchmod(file.fileno(), stat.S_IMODE(status.st_mode) | stat.S_IWUSR)
                    files.replaced[status.st_dev, status.st_ino] = Path(path)
                    files.refuse_overlap((status.st_dev, status.st_ino))
            require_replaceable(path, kinds)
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
    lock_path = _hidden_twin(final, "lock")
    # NFS locks only what is open for writing, but another user's lock file may not let us write.
    access = os.O_RDONLY if os.path.exists(lock_path) and not os.access(lock_path, os.W_OK) else os.O_RDWR | os.O_CREAT
    require_writable(path)
    try:
        with committing(), open(os.open(lock_path, access | os.O_NOFOLLOW, 0o666), "rb") as lock:
            if final.exists() and os.fstat(lock.fileno()).st_nlink == 1:
                _take_on_owner(lock.fileno(), final.stat())
            fcntl.flock(lock, fcntl.LOCK_EX)  # released by the system if we are killed
            # No other writer is at work now. So these are of killed runs, and may hold what has since been removed.
            for leftover in final.parent.glob(glob.escape(_hidden_twin(final, "").name) + "[0-9a-f]" * 12 + ".tmp"):
                leftover.unlink(missing_ok=True)
            yield
    except OSError as error:
        raise StreamError(f"cannot update {path}: {error.strerror}; check its folder") from None
