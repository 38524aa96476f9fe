"""A seeded corpus of synthetic speech, written in AISHELL-1's layout."""

from functools import cache
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats, seeded
from speakertools.augment.synthesiser import FINALS, HOP, INITIALS, PAUSE, RATE, TONES, Voice, speak
from speakertools.corpora import aishell
from speakertools.errors import InputError
from speakertools.io.audio.wav import write_wav
from speakertools.io.tables.table import progress
from speakertools.io.tables.text import write_lines

TRUTH = "data_aishell/transcript/phones.ctm"  # utterance, channel, start, duration and phone, as spoken
_VOCABULARY = 400
_UNLISTED_WORDS = 4  # spoken, but left out of the lexicon
Vocabulary = dict[str, list[list[str]]]


@cache
def _vocabulary(seed: int) -> Vocabulary:
    """Made-up words of one or two syllables, spelt in pinyin with tone numbers."""
    rng = seeded(seed, "vocabulary")
    words: Vocabulary = {}
    while len(words) < _VOCABULARY:
        phones = []
        for _ in range(rng.integers(1, 3)):
            phones += [str(rng.choice(list(INITIALS))), f"{rng.choice(list(FINALS))}{rng.choice(list(TONES))}"]
        # Many speakers turn the retroflex sh and zh into s and z, which gives such words a second pronunciation.
        flat = [{"sh": "s", "zh": "z"}.get(phone, phone) for phone in phones]
        words["".join(phones)] = [phones] if flat == phones else [phones, flat]
    return words


def _sentence(vocabulary: Vocabulary, rng: "np.random.Generator") -> tuple[list[str], list[str]]:
    spellings = list(vocabulary)
    words = [spellings[index] for index in rng.integers(len(spellings), size=rng.integers(7, 13))]
    phones = [PAUSE]
    for word in words:
        phones += vocabulary[word][rng.integers(len(vocabulary[word]))]
        if rng.random() < 0.12:
            phones.append(PAUSE)
    return words, phones if phones[-1] == PAUSE else [*phones, PAUSE]


def stray_sentence(rng: "np.random.Generator") -> Floats:
    """By a new voice."""
    return speak(_sentence(_vocabulary(0), rng)[1], Voice.draw(rng.choice(["f", "m"]), rng), rng)[0].astype(np.float32)


def write_corpus(root: Path, speakers: dict[str, tuple[int, float]], seed: int) -> None:
    """`speakers` gives each part (train, dev, test) its number of speakers and the seconds of audio for each."""
    if (root / "data_aishell").exists():
        raise InputError(f"{root} already holds data_aishell; write to a new folder")
    vocabulary = _vocabulary(seed)
    for name in (aishell.TRANSCRIPT, aishell.LEXICON):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    write_lines(
        root / aishell.SYNTHETIC_NOTE, [f"Synthetic speech from speakertools, seed {seed}. It is not AISHELL-1."]
    )
    cast = [(part, seconds) for part, (count, seconds) in speakers.items() for _ in range(count)]
    transcript, truth, info = [], [], []
    for number, (part, seconds) in enumerate(progress(cast, unit="speaker"), 1):
        speaker, sex = f"S{number:04}", "fm"[number % 2]
        info.append(f"{number:04} {sex.upper()}")
        folder = root / "data_aishell" / "wav" / part / speaker
        folder.mkdir(parents=True)
        rng = seeded(seed, speaker)
        voice, written, index = Voice.draw(sex, rng), 0.0, 0
        while written < seconds:
            index += 1
            utterance = f"SYN000{speaker}W{index:04}"
            words, phones = _sentence(vocabulary, rng)
            samples, lengths = speak(phones, voice, rng)
            write_wav(folder / f"{utterance}.wav", [samples], RATE)
            written += len(samples) / RATE
            transcript.append(" ".join([utterance, *words]))
            for phone, length, end in zip(phones, lengths, np.cumsum(lengths), strict=True):
                truth.append(f"{utterance} 1 {(end - length) * HOP / RATE:.2f} {length * HOP / RATE:.2f} {phone}")
    listed = list(vocabulary.items())[_UNLISTED_WORDS:]
    write_lines(root / aishell.LEXICON, (" ".join([word, *phones]) for word, options in listed for phones in options))
    write_lines(root / aishell.SPEAKER_INFO, info)
    write_lines(root / TRUTH, truth)
    write_lines(root / aishell.TRANSCRIPT, transcript)
