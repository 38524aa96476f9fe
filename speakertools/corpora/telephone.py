"""SPIDRE's design: each speaker has four conversations on three handsets, and one of the four is the test."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from speakertools.corpora import aishell, librispeech
from speakertools.corpora.corpus import Corpus, durations
from speakertools.corpora.manifest import read_manifest
from speakertools.corpora.splits import choose_speakers, shuffled, take
from speakertools.errors import InputError
from speakertools.io.data.datadir import DataDir
from speakertools.io.data.overlap import require_separate_audio
from speakertools.io.tables.text import invert

SPEAKERS = 45
_MIN_TEST_SECONDS = 35  # of audio, which leaves 20 s of speech for the longest test
_MAX_SECONDS = 300  # per conversation, as long as SPIDRE's
# The handsets of the three training conversations and of the test: one layout for each condition.
_LAYOUTS = (("a", "a", "b", "c"), ("a", "b", "c", "a"))
Conversations = dict[str, list[list[str]]]  # per speaker: three lists of utterances to train on, and one to test


def _thirds(utterances: list[str], seconds: dict[str, float]) -> list[list[str]]:
    utterances = take(utterances, seconds, 3 * _MAX_SECONDS)[0]
    sizes = np.array([seconds[utterance] for utterance in utterances])
    parts = ((sizes.cumsum() - sizes / 2) * 3 / sizes.sum()).astype(int)
    return [
        [utterance for utterance, part in zip(utterances, parts, strict=True) if part == third] for third in range(3)
    ]


def _simulated(name: str, data: DataDir, background: DataDir, talks: Conversations, count: int, seed: int) -> Corpus:
    usable = [speaker for speaker, conversations in talks.items() if all(conversations)]
    conversation_of: dict[str, str] = {}
    handset_of: dict[str, str] = {}
    tests = []
    for index, speaker in enumerate(choose_speakers(usable, data.spk2gender, count, seed)):
        layout = _LAYOUTS[index // 2 % 2]  # the sexes alternate in this order, so each gets both layouts
        for number, (utterances, handset) in enumerate(zip(talks[speaker], layout, strict=True), 1):
            conversation_of |= dict.fromkeys(utterances, f"{speaker}-{number}")
            handset_of |= dict.fromkeys(utterances, f"{speaker}-{handset}")
        tests += talks[speaker][-1]
    data = replace(data, tables={"utt2conversation": conversation_of, "utt2handset": handset_of}).subset(
        conversation_of
    )
    # Every background utterance has a handset of its own, so that the UBM hears many.
    background = replace(background, tables={"utt2handset": {utterance: utterance for utterance in background.utt2spk}})
    return Corpus(f"{name}, simulated handsets", {**_sides(data, tests), "background": background})


def _sides(data: DataDir, tests: list[str]) -> dict[str, DataDir]:
    train, test = data.subset(sorted(data.utt2spk.keys() - set(tests))), data.subset(tests)
    require_separate_audio(train, test)
    known = set(train.tables["utt2handset"].values())
    conditions = {
        key: "matched" if handset in known else "mismatched" for key, handset in test.tables["utt2handset"].items()
    }
    return {"train": train, "test": replace(test, tables={**test.tables, "utt2condition": conditions})}


def from_librispeech(root: Path, development: bool, count: int | None, seed: int) -> Corpus:
    """The test is a speaker's second longest chapter, and the training conversations come from the others."""
    name, background, data = librispeech.read_sides(root, development)
    seconds = durations(data)
    talks = {}
    for speaker, (longest, *others) in librispeech.chapters_by_length(data, seconds).items():
        if others and sum(seconds[utterance] for utterance in others[0]) >= _MIN_TEST_SECONDS:
            training = [utterance for chapter in (longest, *others[1:]) for utterance in chapter]
            talks[speaker] = [*_thirds(training, seconds), take(others[0], seconds, _MAX_SECONDS)[0]]
    return _simulated(name, data, background, talks, count or (len(talks) if development else SPEAKERS), seed)


def from_synthetic(root: Path, count: int | None, seed: int) -> Corpus:
    corpus = aishell.prepare(root, seed)
    data = corpus.parts["eval"]
    seconds = durations(data)
    talks = {}
    for speaker, utterances in data.spk2utt.items():
        test, training = take(utterances, seconds, _MIN_TEST_SECONDS)
        talks[speaker] = [*_thirds(training, seconds), test] if training else [[]]
    return _simulated(
        corpus.description, data, corpus.parts["background"], talks, count or min(SPEAKERS, len(talks)), seed
    )


def from_manifest(path: Path, seed: int) -> Corpus:
    """Without roles, every second speaker is tested on a handset that training has too, and the rest on a new one."""
    data = read_manifest(path)
    handset_of, roles = data.tables["utt2handset"], data.tables["utt2role"]
    uses = Counter(handset_of.values())
    spk2utt = data.spk2utt
    tests = invert(roles).get("test", [])
    for index, speaker in enumerate(shuffled(spk2utt, seed)):
        sides = shuffled(spk2utt[speaker], seed)
        if not roles:
            tests.append(next((side for side in sides if (uses[handset_of[side]] > 1) == (index % 2 == 1)), sides[0]))
        if set(sides) <= set(tests):
            raise InputError(
                f"{path}: speaker {speaker} has no conversation to train on; add one, or remove the speaker"
            )
    if not tests:
        raise InputError(f"{path}: no row has the role test; mark some, or remove the column")
    return Corpus(f"telephone speech of {path.name}", _sides(data, tests))
