"""The first pass over each channel of a recording, which finds its tracks and keeps its samples for later."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from speakertools.arrays import Floats, Mask
from speakertools.diarization.segmentation import Segmenter, frame_marks
from speakertools.diarization.subsegments import smoothed
from speakertools.errors import InputError
from speakertools.features.bandwidth import MIN_WIDEBAND_HZ
from speakertools.io.data.recordings import Clip
from speakertools.io.spool import Spool
from speakertools.io.tables.table import progress_in_seconds
from speakertools.vad.detector import SpeechDetector, detected_speech
from speakertools.vad.speech import FRAME_SHIFT, FRAMES_PER_SECOND, RATE, Speech

MAX_CHANNELS = 16
_SURE_LOGIT = 2.0  # of the detector. Background speech lies above it, and what it takes for speech in music below.
_BLEED_FRAMES = 21  # over which two channels' levels are compared
_DECAY_DB = 0.5  # per frame. Levels are let fall no faster, since bleed comes with the room's echo.
_TURN_FRAMES = 201  # around its speech, a channel also has its speaker's breaths
_ALONE_PERCENTILES = (2, 98)  # of the difference in level: where only the one speaks, and where only the other does
_LEAST_SPREAD_DB = 12  # between those two, where both have a speaker
_BLEED_SHARE = 0.33  # of that spread, within which the weaker channel only carries the other


def sides_of(clip: Clip) -> list[Clip]:
    """One clip or, where the channels may be different people, one for each."""
    if (channel := clip.audio.single_channel(clip.channel, clip.start, clip.stop)) is not None:
        return [replace(clip, channel=channel)]
    if len(own := clip.audio.own_channels) > MAX_CHANNELS:
        raise InputError(f"its {len(own)} channels differ, and the limit is {MAX_CHANNELS}; give --channel")
    return [replace(clip, channel=number) for number in own]


@dataclass(frozen=True)
class Side:
    """A channel that has been segmented. The arrays have a row for every 10 ms."""

    tracks: Mask
    overlaps: Floats  # the probability that several speak
    levels: Floats  # in dB
    certainties: Floats  # from 0 to 1, that it is speech
    is_telephone: bool  # whether most of its speech is
    digest: str  # of its samples
    channel: int | None  # of the file, where that has several sides
    spool: Spool
    keys: list[str]  # of its samples there

    def blocks(self, title: str) -> Iterable[Floats]:
        blocks = (self.spool[key] for key in self.keys)
        return progress_in_seconds(blocks, RATE, lambda: len(self.levels) / FRAMES_PER_SECOND, title)


def _levels(samples: Floats) -> Floats:
    changes = np.diff(samples, prepend=samples[0])  # in which hum and rumble count little
    frames = changes[: len(changes) // FRAME_SHIFT * FRAME_SHIFT].reshape(-1, FRAME_SHIFT)
    return np.asarray(10 * np.log10(frames.var(axis=1) + 1e-3))


def segmented(clip: Clip, detector: SpeechDetector, segmenter: Segmenter, spool: Spool, threads: int) -> Side:
    levels: list[Floats] = [np.zeros(0, np.float32)]
    certainties, keys = levels.copy(), []
    digest = hashlib.sha256()
    samples_by_band = np.zeros(2)  # of speech: wideband, and telephone

    def measured() -> Iterator[Speech]:
        blocks = progress_in_seconds(clip.blocks(RATE), RATE, lambda: clip.seconds, "finding speech")
        for stretch in detected_speech(blocks, detector):
            keys.append(str(len(spool)))
            spool.add(keys[-1], stretch.samples)
            digest.update(stretch.samples.tobytes())
            levels.append(_levels(stretch.samples))
            logits = np.where(frame_marks(stretch), np.inf, -np.inf) if stretch.logits is None else stretch.logits
            certainties.append(0.5 + 0.5 * np.tanh((logits - _SURE_LOGIT) / 2))
            if len(stretch.spans):
                samples_by_band[int(stretch.bandwidth < MIN_WIDEBAND_HZ)] += np.diff(stretch.spans).sum()
            yield stretch

    tracks, overlaps = segmenter.tracks(measured(), threads)
    is_telephone = bool(samples_by_band.argmax())
    return Side(
        tracks,
        overlaps,
        np.concatenate(levels),
        np.concatenate(certainties),
        is_telephone,
        digest.hexdigest(),
        None,
        spool,
        keys,
    )


def _most_bleed_db(differences: Floats) -> float:
    """Of one channel's level less another's, while either has speech. So the gain of a microphone plays no part."""
    low, high = np.percentile(differences, _ALONE_PERCENTILES)
    if high - low < _LEAST_SPREAD_DB:  # one of the two hardly speaks, and the louder channel is taken to be the other's
        low, high = np.array([-1, 1]) * abs(low + high) / 2
    return float(low + _BLEED_SHARE * (high - low))


def without_bleed(sides: list[Side]) -> list[Side]:
    """Without the speech that a microphone only picks up from another's speaker."""
    decay = _DECAY_DB * np.arange(len(sides[0].levels))
    levels = [np.maximum.accumulate(smoothed(side.levels, _BLEED_FRAMES) + decay) - decay for side in sides]
    spoken, tracks = [side.tracks.any(axis=1) for side in sides], [side.tracks.copy() for side in sides]
    for own, other in permutations(range(len(sides)), 2):
        if spoken[other].any():
            differences, in_turn = levels[own] - levels[other], smoothed(spoken[other].astype(float), _TURN_FRAMES) > 0
            tracks[own][in_turn & (differences < _most_bleed_db(differences[spoken[own] | spoken[other]]))] = False
    return [replace(side, tracks=own) for side, own in zip(sides, tracks, strict=True)]
