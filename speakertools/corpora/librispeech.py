"""LibriSpeech (OpenSLR 12), in full or as an excerpt in its layout. A chapter stands in for a recording session."""

from pathlib import Path

from speakertools.corpora.corpus import Corpus, data_of_files, durations, require_folder, unstressed_lexicon
from speakertools.corpora.download import Resource
from speakertools.corpora.splits import take
from speakertools.io.data.datadir import DataDir
from speakertools.io.data.folders import audio_files
from speakertools.io.tables.text import invert, read_entries, read_lines

LEXICON = "LibriSpeech/librispeech-lexicon.txt"
# The checksums are those in PaddleSpeech's dataset/librispeech/librispeech.py.
RESOURCES = [
    Resource("12/test-clean.tar.gz", "LibriSpeech/test-clean", "32fa31d27d2e1cad72775fee3f4849a9"),
    Resource("12/test-other.tar.gz", "LibriSpeech/test-other", "fb5a50374b501bb3bac4815ee91d3135"),
    Resource("12/dev-other.tar.gz", "LibriSpeech/dev-other", "c8d0bcc9cca99d4f8b62fcc847357931"),
    Resource("12/train-clean-100.tar.gz", "LibriSpeech/train-clean-100", "2a93770f6d5c6c964bc36631d331a522"),
    Resource("11/librispeech-lexicon.txt", LEXICON, is_lexicon=True),
]
TEST_PARTS = ("test-clean", "test-other")
DEV_PARTS = ("dev-other",)
TRAIN_PARTS = ("train-clean-5", "train-clean-100")  # the first is part of the second in the full release
_EVAL_SECONDS = 180  # of one chapter, which holds the speech that the trials need
_EVAL_CHAPTERS = 3


def read_parts(root: Path, parts: tuple[str, ...]) -> DataDir:
    home = require_folder(root / "LibriSpeech", "librispeech")
    folders = [
        require_folder(home / part, "librispeech")
        for part in parts
        if part != "train-clean-5" or (home / part).exists()
    ]
    files = [file for folder in folders for file in audio_files(folder)]
    text: dict[str, str] = {}
    for transcript in sorted(path for folder in folders for path in folder.glob("*/*/*.trans.txt")):
        text.update(read_entries(transcript))
    rows = [line.split("|") for _, line in read_lines(home / "SPEAKERS.TXT") if not line.startswith(";")]
    sexes = {row[0].strip(): row[1].strip().lower() for row in rows}
    sessions = {file.stem: file.stem.rpartition("-")[0] for file in files}
    return data_of_files(
        ((file, file.stem.partition("-")[0]) for file in files), sexes, {"text": text, "utt2session": sessions}
    )


def chapters_by_length(data: DataDir, seconds: dict[str, float]) -> dict[str, list[list[str]]]:
    """Each speaker's chapters, longest first, as lists of utterances."""
    chapters: dict[str, list[list[str]]] = {}
    for utterances in sorted(
        invert(data.tables["utt2session"]).values(), key=lambda each: -sum(map(seconds.__getitem__, each))
    ):
        chapters.setdefault(data.utt2spk[utterances[0]], []).append(utterances)
    return chapters


def read_sides(root: Path, development: bool) -> tuple[str, DataDir, DataDir]:
    """The name, background and evaluation data. `development` evaluates dev-other in place of the test parts."""
    background = read_parts(root, TRAIN_PARTS if development else TRAIN_PARTS + DEV_PARTS)
    parts = DEV_PARTS if development else TEST_PARTS
    # The official release is FLAC.
    excerpt = "" if all(entry.endswith(".flac") for entry in background.wav.values()) else " (re-encoded excerpt)"
    return f"LibriSpeech {' + '.join(parts)}{excerpt}", background, read_parts(root, parts)


def prepare(root: Path, development: bool = False) -> Corpus:
    """`eval` holds each speaker's longest chapter, and `eval-sessions` up to three. The lexicon may be missing."""
    name, background, evaluation = read_sides(root, development)
    seconds = durations(evaluation)
    chapters = chapters_by_length(evaluation, seconds).values()

    def of_chapters(count: int) -> DataDir:
        return evaluation.subset(
            u for own in chapters for each in own[:count] for u in take(each, seconds, _EVAL_SECONDS)[0]
        )

    parts = {"background": background, "eval": of_chapters(1), "eval-sessions": of_chapters(_EVAL_CHAPTERS)}
    return Corpus(name, parts, {"lexicon.txt": unstressed_lexicon(root / LEXICON)} if (root / LEXICON).exists() else {})
