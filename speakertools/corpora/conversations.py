"""Simulated conversations, put together from the recordings of single speakers, with their true turns."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats, seeded
from speakertools.augment.conditions import Condition
from speakertools.augment.scenes import label_clean_speech
from speakertools.augment.sounds import Sounds, levelled
from speakertools.corpora.splits import shuffled
from speakertools.errors import InputError
from speakertools.io.audio.wav import write_wav
from speakertools.io.data.datadir import DataDir, clips_in
from speakertools.io.data.turns import Turn, rttm_line
from speakertools.io.tables.table import Tally, progress
from speakertools.io.tables.text import write_lines
from speakertools.vad.network import SHIFT
from speakertools.vad.speech import RATE, runs_of

_FRAMES_PER_SECOND = RATE // SHIFT
_USUAL_TURN_SECONDS, _TURN_SPREAD, _TURN_RANGE = 3.0, 0.8, (0.6, 15)  # of a log-normal length
_LONGEST_GAP_SECONDS, _OVERLAP_SHARE, _OVERLAP_SECONDS = 0.8, 0.15, (0.3, 1.5)
_LEVEL, _LEVEL_SPREAD_DB = 1500, 4
_FADE = np.sin(np.linspace(0, np.pi / 2, SHIFT, dtype=np.float32)) ** 2  # so that a cut makes no click
_JINGLE_SECONDS = 6


def _speech_of(data: DataDir, speaker: str, seconds: float) -> Floats:
    """(frames, SHIFT)."""
    parts: list[Floats] = []
    for _, clip in clips_in(data.of_speakers([speaker]), Tally(speaker)).quietly():
        if (missing := seconds - sum(map(len, parts)) / RATE) > 1:
            parts.append(levelled(clip.samples(RATE, missing)))
    samples = np.concatenate(parts)
    return _LEVEL * samples[: len(samples) // SHIFT * SHIFT].reshape(-1, SHIFT)


def _talk(voices: dict[str, Floats], start: int, length: int, rng: "np.random.Generator") -> tuple[Floats, list[Turn]]:
    """It starts at a frame, and ends after about `length` of them, or when nobody has more to say."""
    marks = {name: label_clean_speech(frames.ravel()) for name, frames in voices.items()}
    gains = {name: 10 ** (rng.uniform(-1, 1) * _LEVEL_SPREAD_DB / 20) for name in voices}
    sound = np.zeros((start + length + int((_TURN_RANGE[1] + 1) * _FRAMES_PER_SECOND), SHIFT), np.float32)
    used, turns, at, last = dict.fromkeys(voices, 0), [], start, None
    while at < start + length:
        able = [
            name
            for name in voices
            if marks[name][used[name] :].sum() > _FRAMES_PER_SECOND and (name != last or len(voices) == 1)
        ]
        if not able:
            break
        last = next((name for name in able if not used[name]), able[rng.integers(len(able))])
        first = used[last] + int(marks[last][used[last] :].argmax())
        seconds = np.clip(_USUAL_TURN_SECONDS * np.exp(_TURN_SPREAD * rng.standard_normal()), *_TURN_RANGE)
        excerpt = gains[last] * voices[last][first : first + int(seconds * _FRAMES_PER_SECOND)]
        excerpt[0] *= _FADE
        excerpt[-1] *= _FADE[::-1]
        sound[at : at + len(excerpt)] += excerpt
        used[last] = first + len(excerpt)
        turns += [
            Turn(last, *times)
            for times in ((at + runs_of(marks[last][first : used[last]])) / _FRAMES_PER_SECOND).tolist()
        ]
        overlaps = len(voices) > 1 and rng.random() < _OVERLAP_SHARE
        gap = -min(rng.uniform(*_OVERLAP_SECONDS), seconds / 2) if overlaps else rng.uniform(0, _LONGEST_GAP_SECONDS)
        at += max(1, len(excerpt) + int(gap * _FRAMES_PER_SECOND))
    if not turns:
        raise InputError(f"{', '.join(voices)} have too little speech for a conversation; give some seconds of each")
    return sound[: round((max(turn.end for turn in turns) + 0.5) * _FRAMES_PER_SECOND)].ravel(), turns


def _casts(data: DataDir, sizes: list[int], seed: int) -> Iterator[list[str]]:
    if max(sizes) > len(speakers := shuffled(data.spk2utt, seed)):
        raise InputError(f"a conversation of {max(sizes)} needs as many speakers, not {len(speakers)}; lower --sizes")
    for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True):
        yield [speakers[place % len(speakers)] for place in range(end - size, end)]


def write_conversations(
    data: DataDir, sizes: list[int], seconds: float, sounds: Sounds, seed: int, folder: Path
) -> None:
    """NAME.wav and NAME.rttm. Every second one is under a harsh condition, and the others start with music."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, cast in enumerate(progress(list(_casts(data, sizes, seed)), unit="conversation")):
        name, rng, is_harsh = f"talk{number}-{len(cast)}", seeded(seed, "conversation", str(number)), bool(number % 2)
        voices = {speaker: _speech_of(data, speaker, seconds) for speaker in cast}
        start = 1 if is_harsh else _JINGLE_SECONDS * _FRAMES_PER_SECOND
        samples, turns = _talk(voices, start, int(seconds * _FRAMES_PER_SECOND), rng)
        if not is_harsh:
            samples[: start * SHIFT] = _LEVEL * sounds.draw("music", start * SHIFT, rng)
        write_wav(folder / f"{name}.wav", [Condition.draw(sounds, [], False, is_harsh, rng).apply(samples, rng)], RATE)
        write_lines(folder / f"{name}.rttm", (rttm_line(name, turn) for turn in turns))
