"""Find the recordings in a folder, and account for everything else in it."""

import logging
import os
import re
import stat
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from speakertools.errors import InputError
from speakertools.io.audio.containers import has_media_signature
from speakertools.io.audio.decoder import NotAudioError
from speakertools.io.audio.file import AudioFile
from speakertools.io.audio.window import Window
from speakertools.io.kinds import is_recording_name
from speakertools.io.names import composed, is_visible
from speakertools.io.tables.table import Tally

log = logging.getLogger(__name__)
# Pictures, documents and our own files. Text is known by its bytes. Archives are not here, as they may hold audio.
_OTHER_FILES = re.compile(
    r"\.(ark|avif|bmp|csv|db|docx?|gif|h5|hei[cf]|ico|ini|jpe?g|json|np[yz]|od[pst]|pdf|png|pptx?|psd|rtf|srt|svg"
    r"|sqlite3?|textgrid|tiff?|tsv|txt|vtt|webp|xlsx?|xml)",
    re.IGNORECASE,
)
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1a]")
_HEAD_BYTES = 4096
_LAYOUT = "put each speaker's recordings in a subfolder with that speaker's name"


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)  # the recordings, in order
    problems: dict[Path, str] = field(default_factory=dict)  # what may be a recording, or hold some, and is of no use
    passed_over: int = 0

    def account(self, tally: Tally) -> None:
        """Stop at the first problem or, where the tally skips bad items, name each."""
        tally.passed_over += self.passed_over
        for path, problem in sorted(self.problems.items()):
            tally.reject(str(path), InputError(f"{path}: {problem}"))


def _is_recording(path: Path) -> bool:
    """By its name, or else by its bytes. A file that is neither plainly one thing nor the other is named."""
    if is_recording_name(path.name):  # so it is an error if it cannot be read
        return True
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        if _OTHER_FILES.fullmatch(path.suffix) and not has_media_signature(Window(file)):
            return False
    if not _CONTROL_BYTE.search(head):  # text
        return False
    try:
        AudioFile(path, warn=False)
    except InputError as error:
        if _OTHER_FILES.fullmatch(path.suffix):  # photographs share a signature with MP4
            return False
        if isinstance(error, NotAudioError):
            log.warning("passed over %s, which is not a recording in any known format", path)
            return False
    return True


class _Walk:
    """Reads each folder once. Links come last, so that a folder is found under its own name if it has one here."""

    def __init__(self, root: Path, by_speaker: bool) -> None:
        self.listing = Listing()
        self.subfolders: list[Path] = []
        self._root, self._by_speaker = root, by_speaker
        self._first_names: dict[tuple[int, int], Path] = {}
        self._folders, self._links = deque([root]), deque[Path]()
        while self._folders or self._links:
            folder = (self._folders or self._links).popleft()
            try:
                self._read(folder)
            except OSError as error:
                if folder == root:
                    raise InputError(f"cannot read {root}: {error.strerror}; check the path") from None
                self.listing.problems[folder] = f"the folder cannot be read ({error.strerror}); check its permissions"
        self.listing.files.sort()

    def _owner(self, path: Path) -> tuple[str, ...]:
        return tuple(map(composed, path.relative_to(self._root).parts[:1]))

    def _read(self, folder: Path) -> None:
        status = folder.stat()
        first = self._first_names.setdefault((status.st_dev, status.st_ino), folder)
        if first != folder:
            if self._by_speaker and self._owner(first) not in ((), self._owner(folder)):
                self.listing.problems[folder] = f"it is the same folder as {first}; keep it for one speaker"
            return
        if folder.is_symlink() and folder != self._root and folder.resolve() in self._root.resolve().parents:
            self.listing.problems[folder] = f"it is a link to a folder above {self._root}; remove it"
            return
        for path in sorted(folder.iterdir()):
            try:
                self._sort(path)
            except OSError as error:
                is_dangling = os.path.islink(path) and not os.path.exists(path)
                cause = "it is a link that leads nowhere" if is_dangling else f"it cannot be read ({error.strerror})"
                if _OTHER_FILES.fullmatch(path.suffix):
                    self.listing.passed_over += 1
                else:
                    self.listing.problems[path] = f"{cause}; mend it, or remove it"

    def _sort(self, path: Path) -> None:
        if path.name.startswith((".", "__MACOSX")):  # macOS leaves ._name.wav files that are not audio
            self.listing.passed_over += 1
        elif stat.S_ISDIR(mode := path.stat().st_mode):
            (self._links if path.is_symlink() else self._folders).append(path)
            self.subfolders += [path] * (path.parent == self._root)
        elif not stat.S_ISREG(mode):
            self.listing.problems[path] = "it is a pipe, socket or device, and reading it might never end; move it away"
        elif _is_recording(path):
            self.listing.files.append(path)
        else:
            self.listing.passed_over += 1


def list_recordings(folder: Path) -> Listing:
    """All recordings at any depth, through links too."""
    return _Walk(folder, by_speaker=False).listing


def audio_files(folder: Path) -> list[Path]:
    """The recordings of a corpus, in which any problem is an error."""
    listing = list_recordings(folder)
    for path, problem in listing.problems.items():
        raise InputError(f"{path}: {problem}")
    return listing.files


def list_speakers(folder: Path) -> tuple[dict[str, list[Path]], Listing]:
    """The recordings of each speaker, from one subfolder per speaker."""
    walk = _Walk(folder, by_speaker=True)
    listing = walk.listing
    if not walk.subfolders and not listing.problems:
        raise InputError(f"{folder} holds no wav.scp and no speakers; {_LAYOUT}")
    speakers: dict[str, list[Path]] = {}
    for file in listing.files:
        name = file.relative_to(folder).parts[0]
        if file.parent == folder:
            listing.problems[file] = f"it belongs to no speaker; {_LAYOUT}"
        elif not is_visible(name):
            listing.problems[folder / name] = "the name holds invisible or undecodable characters; rename the folder"
        else:
            speakers.setdefault(composed(name), []).append(file)
    troubled = {path.relative_to(folder).parts[0] for path in listing.problems}
    for path in walk.subfolders:
        if composed(path.name) not in speakers and path.name not in troubled:
            listing.problems[path] = "this speaker has no recordings; add some, or remove the folder"
    return speakers, listing
