"""AISHELL-1 (OpenSLR 33), and the synthetic corpus, which has its layout."""

import logging
from pathlib import Path

from speakertools.corpora.corpus import Corpus, data_of_files, require_folder
from speakertools.corpora.download import Resource
from speakertools.corpora.splits import choose_speakers
from speakertools.errors import InputError
from speakertools.io.data.datadir import DataDir
from speakertools.io.data.folders import audio_files
from speakertools.io.tables.text import read_entries, read_lines, read_map

log = logging.getLogger(__name__)
# The checksums are those in PaddleSpeech's download script for this corpus.
RESOURCES = [
    Resource("33/data_aishell.tgz", "data_aishell", "2f494334227864a8a8fec932999db9d8"),
    Resource("33/resource_aishell.tgz", "resource_aishell", "957d480a0fcac85fc18e550756f624e5"),
]
TRANSCRIPT = "data_aishell/transcript/aishell_transcript_v0.8.txt"
LEXICON = "resource_aishell/lexicon.txt"
SPEAKER_INFO = "resource_aishell/speaker.info"
SYNTHETIC_NOTE = "data_aishell/SYNTHETIC"  # so that generated speech is never reported as AISHELL-1
BACKGROUND_SPEAKERS = 241  # as in the paper
_EVAL_UTTERANCES = 60  # about four minutes, of which the trials need a minute and a half


def _read_parts(root: Path, *parts: str) -> DataDir:
    wav = require_folder(root / "data_aishell" / "wav", "aishell")
    if not all((wav / part).is_dir() for part in parts):
        raise InputError(f"{wav} lacks {' or '.join(parts)}; unpack each speaker's archive inside it")
    text = read_entries(root / TRANSCRIPT, allow_bare=True)
    info = read_map(root / SPEAKER_INFO) if (root / SPEAKER_INFO).exists() else {}
    sexes = {f"S{number.removeprefix('S')}": sex.lower() for number, sex in info.items()}
    files = [file for part in parts for file in audio_files(wav / part)]
    if untranscribed := sum(file.stem not in text for file in files):
        log.info("%s: left out %d files that have no transcript", "+".join(parts), untranscribed)
    return data_of_files(((file, file.parent.name) for file in files if file.stem in text), sexes, {"text": text})


def prepare(root: Path, seed: int) -> Corpus:
    train, evaluation = _read_parts(root, "train"), _read_parts(root, "dev", "test")
    speakers = train.spk2utt
    background = train.of_speakers(
        choose_speakers(speakers, train.spk2gender, min(BACKGROUND_SPEAKERS, len(speakers)), seed)
    )
    evaluation = evaluation.subset(
        u for utterances in evaluation.spk2utt.values() for u in utterances[:_EVAL_UTTERANCES]
    )
    description = "synthetic Mandarin syllables (not real speech)" if (root / SYNTHETIC_NOTE).exists() else "AISHELL-1"
    return Corpus(
        description,
        {"background": background, "eval": evaluation},
        {"lexicon.txt": [line for _, line in read_lines(root / LEXICON)]},
    )
