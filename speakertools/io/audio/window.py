"""A range of an open file's bytes, as a file of its own for a C library to read."""

import io
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

_SCAN_BYTES = 1 << 20


class Window:
    """Each window has its own position, so readers of one file do not disturb each other."""

    def __init__(self, file: IO[bytes], name: str = "") -> None:
        self.name = name  # FFmpeg looks at its extension where the bytes do not show the format
        self.size = file.seek(0, os.SEEK_END)
        self._file: IO[bytes] = file.raw if isinstance(file, io.BufferedReader) else file
        self._lock = threading.Lock()
        self._start = self._position = 0

    def cut(self, start: int = 0, size: int | None = None) -> "Window":
        part = object.__new__(Window)
        vars(part).update(vars(self))  # copy.copy is ten times slower, and a file is cut several times as it opens
        part._start, part._position = self._start + start, 0
        part.size = max(0, self.size - start if size is None else min(size, self.size - start))
        return part

    def at(self, offset: int, count: int) -> bytes:
        if not 0 <= offset < self.size:
            return b""
        count = min(count, self.size - offset)
        if isinstance(self._file, io.FileIO):  # its own position is libsndfile's
            return os.pread(self._file.fileno(), count, self._start + offset)
        with self._lock:
            self._file.seek(self._start + offset)
            return self._file.read(count)

    def scan(self, start: int, overlap: int = 0) -> Iterator[tuple[int, bytes]]:
        """All bytes from `start` on, with each chunk's offset."""
        return ((offset, self.at(offset, _SCAN_BYTES + overlap)) for offset in range(start, self.size, _SCAN_BYTES))

    def for_libsndfile(self) -> "int | Window":
        """A descriptor to read and close, if the window is a whole file. That spares the calls back into Python."""
        if not isinstance(self._file, io.FileIO) or self.size != os.fstat(self._file.fileno()).st_size:
            return self.cut()
        self._file.seek(0)
        return os.dup(self._file.fileno())

    def read(self, size: int = -1) -> bytes:
        data = self.at(self._position, self.size if size < 0 else size)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position


@contextmanager
def signals_deferred() -> Iterator[None]:
    """While a C library reads a window. A Ctrl-C raised in its callback would be lost, and look like the file's end."""
    if threading.current_thread() is not threading.main_thread():  # handlers run only there
        yield
        return
    caught: list[int] = []
    handled = [
        number for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if callable(signal.getsignal(number))
    ]
    handlers = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in handled}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
