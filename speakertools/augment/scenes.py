"""Scenes to train a speech detector on: speech, other sounds and silence in turn, with a label for every frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from speakertools.arrays import Floats, Mask
from speakertools.augment.conditions import Condition
from speakertools.augment.sounds import Kind, Sounds, generated_room, levelled, log_uniform
from speakertools.vad.network import SHIFT, filter_powers
from speakertools.vad.speech import RATE, runs_of

FRAMES = 250  # of a scene: 5 s
_KINDS: tuple[Kind, ...] = ("noise", "noise", "noise", "noise", "music", "music", "tone")
# Clean speech labels itself by its level. Weak sounds and short pauses beside the loud ones belong to it.
_RANGE_DB, _ABOVE_NOISE_DB, _NEAR_PEAK_DB = 35, 12, 15
_PAUSE_FRAMES, _LEAD_FRAMES, _TRAIL_FRAMES = 12, 2, 3
_MIN_WORD_FRAMES = 10
_BURST_SHARE = 0.25  # of single words, in whose place stands a noise
_SPEECHLESS_SHARE, _WORD_SHARE = 0.3, 0.25  # of scenes; the rest hold running speech among other things
_HALL_SHARE = 0.15  # of scenes under a condition, which are heard from far away
_HALL_DECAYS, _HALL_ECHOES_DB = (0.6, 2.5), (5, 20)


def label_clean_speech(samples: Floats) -> Mask:
    levels = 10 * np.log10(filter_powers(samples).sum(axis=1) + 1e-3)
    noise, loud = np.percentile(levels, [5, 98])
    marks: Mask = levels > max(loud - _RANGE_DB, min(noise + _ABOVE_NOISE_DB, loud - _NEAR_PEAK_DB))
    for start, stop in runs_of(~marks):
        marks[start:stop] = stop - start <= _PAUSE_FRAMES and start > 0 and stop < len(marks)
    labels = np.zeros_like(marks)
    for start, stop in runs_of(marks):
        if (
            stop - start >= _MIN_WORD_FRAMES // 2 and levels[start:stop].max() > loud - _NEAR_PEAK_DB - 5
        ):  # no breath or click
            labels[max(0, start - _LEAD_FRAMES) : stop + _TRAIL_FRAMES] = True
    return labels


class Scenes:
    def __init__(self, speech: Sequence[Floats], sounds: Sounds) -> None:
        whole = [samples[: len(samples) // SHIFT * SHIFT] for samples in speech if len(samples) >= RATE]
        labelled = [(levelled(samples).reshape(-1, SHIFT), label_clean_speech(samples)) for samples in whole]
        self.speech = [(frames, labels) for frames, labels in labelled if labels.any()]
        self._sounds = sounds

    def _spoken(self, count: int, rng: "np.random.Generator") -> tuple[Floats, Mask]:
        """An excerpt around a frame of speech. It may be shorter than asked."""
        frames, labels = self.speech[rng.integers(len(self.speech))]
        start = max(0, rng.choice(np.flatnonzero(labels)) - count // 2)
        return frames[start : start + count], labels[start : start + count]

    def _events(self, rng: "np.random.Generator") -> tuple[Floats, Mask]:
        frames, labels = np.zeros((FRAMES, SHIFT), np.float32), np.zeros(FRAMES, bool)
        kind = rng.random()
        if _SPEECHLESS_SHARE <= kind < _SPEECHLESS_SHARE + _WORD_SHARE:
            at = int(rng.integers(30))
            while at < FRAMES - 40:
                word, marks = self._spoken(int(rng.integers(_MIN_WORD_FRAMES, 36)), rng)
                if rng.random() < _BURST_SHARE:  # or being short would be a sign of speech
                    word, marks = self._sounds.draw("noise", word.size, rng).reshape(word.shape), np.zeros_like(marks)
                frames[at : at + len(word)], labels[at : at + len(word)] = word, marks
                at += len(word) + int(rng.integers(15, 60))
            return frames, labels
        at = 0
        while at < FRAMES:
            count, choice = min(FRAMES - at, int(log_uniform(rng, 12, 2 * FRAMES))), rng.random()
            if choice < 0.6 and kind >= _SPEECHLESS_SHARE:
                event, marks = self._spoken(count, rng)
                labels[at : at + len(event)] = marks
            else:
                event = self._sounds.draw(_KINDS[rng.integers(len(_KINDS))], count * SHIFT, rng).reshape(-1, SHIFT)
                event = event * (choice < 0.9)
            frames[at : at + len(event)] = event * 10 ** (rng.uniform(-8, 8) / 20)
            at += len(event)
        return frames, labels

    def draw(self, rng: "np.random.Generator") -> tuple[Floats, Mask]:
        """Samples, and whether each frame is speech."""
        frames, labels = self._events(rng)
        samples, choice = frames.ravel(), rng.random()
        if choice < 0.25 and labels.any():  # a sound under the speech, nearly as loud
            under = self._sounds.draw(_KINDS[rng.integers(len(_KINDS))], len(samples), rng)
            samples = samples + under * float(frames[labels].std()) * 10 ** (-rng.uniform(0, 15) / 20)
        if rng.random() < 0.3:
            return 1500 * samples, labels
        condition = Condition.draw(self._sounds, [], rng.random() < 0.25, choice > 0.5, rng)
        if rng.random() < _HALL_SHARE:
            condition = replace(condition, room=generated_room(rng, _HALL_DECAYS, _HALL_ECHOES_DB))
        return condition.apply(samples, rng), labels
