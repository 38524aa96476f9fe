"""From a recording to its voices. The audio passes once to be segmented and once to be embedded, and is never held."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from speakertools.arrays import Floats, Ints, Mask
from speakertools.backend.embeddings import Embeddings, embed
from speakertools.backend.protocol import Backend
from speakertools.diarization.clustering import BUILTIN_SETTINGS, NETWORK_SETTINGS, Clustering
from speakertools.diarization.segmentation import Segmenter
from speakertools.diarization.subsegments import Layout, Subsegment, excerpts, smoothed, subsegments_of
from speakertools.encoders.builtin.encoder import BUILTIN
from speakertools.encoders.encoder import Encoder
from speakertools.errors import InputError
from speakertools.io.data.recordings import Clip
from speakertools.io.tables.table import progress_in_seconds
from speakertools.models.scoring import members_by_label
from speakertools.parallel import ordered_map
from speakertools.vad.detector import SpeechDetector, detected_speech
from speakertools.vad.speech import FRAME_SHIFT, FRAMES_PER_SECOND, RATE, Speech, merged

MAX_CHANNELS, MAX_SPEAKERS = 16, 1000
_BRIDGED_FRAMES = 50  # a shorter pause is within a turn
_BLEED_DB, _BLEED_FRAMES = 10, 21  # a channel this far below another that speaks, over this long, only carries that one
_TURN_FRAMES = 201  # around its speech, a channel also has its speaker's breaths
_EXCHANGE_FRAMES = 5 * FRAMES_PER_SECOND  # voices that follow each other within this talk to each other
_STRETCH_FRAMES = 15 * FRAMES_PER_SECOND  # of one voice's speech, which is embedded at a time for its name


@dataclass(frozen=True)
class SpeakerCount:
    least: int = 1
    most: int | None = None

    @classmethod
    def of(cls, exact: int | None, least: int | None, most: int | None) -> "SpeakerCount":
        if exact is not None and (least, most) != (None, None):
            raise InputError(
                "the number of speakers leaves no use for a least or a greatest one; give one or the other"
            )
        if any(each is not None and not 1 <= each <= MAX_SPEAKERS for each in (exact, least, most)):
            raise InputError(f"that number of speakers is not possible; give 1 to {MAX_SPEAKERS}")
        if least and most and least > most:
            raise InputError(f"at least {least} speakers cannot be at most {most}; swap them")
        return cls(exact or least or 1, exact or most)


@dataclass(frozen=True)
class Voice:
    channel: int | None  # where each has its own
    turns: Ints  # (turns, 2) of frames
    alone: Ints  # (spans, 2): those in which nobody else speaks, if there are any

    @property
    def seconds(self) -> float:
        return float(np.diff(self.turns).sum()) / FRAMES_PER_SECOND

    def talks_to(self, other: "Voice") -> bool:
        """Whether a turn of one overlaps a turn of the other, or comes soon after it."""
        ended = np.searchsorted(other.turns[:, 1], self.turns[:, 0] - _EXCHANGE_FRAMES)
        return bool((np.searchsorted(other.turns[:, 0], self.turns[:, 1] + _EXCHANGE_FRAMES) > ended).any())


def sides_of(clip: Clip) -> list[Clip]:
    """One clip or, where the channels may be different people, one for each."""
    if (channel := clip.audio.single_channel(clip.channel, clip.start, clip.stop)) is not None:
        return [replace(clip, channel=channel)]
    if len(own := clip.audio.own_channels) > MAX_CHANNELS:
        raise InputError(f"its {len(own)} channels differ, and the limit is {MAX_CHANNELS}; give --channel")
    return [replace(clip, channel=number) for number in own]


def _blocks(side: Clip, title: str) -> Iterable[Floats]:
    return progress_in_seconds(side.blocks(RATE), RATE, lambda: side.seconds, title)


def _without_bleed(all_tracks: list[Mask], all_levels: list[Floats]) -> list[Mask]:
    levels = np.array([smoothed(each, _BLEED_FRAMES) for each in all_levels])
    speaks = np.array([smoothed(tracks.any(axis=1).astype(float), _TURN_FRAMES) > 0 for tracks in all_tracks])
    is_own = levels > np.where(speaks, levels, -np.inf).max(axis=0) - _BLEED_DB
    return [tracks & own[:, None] for tracks, own in zip(all_tracks, is_own, strict=True)]


def _side_by_side(parts: list[Speech]) -> Speech:
    offsets = np.cumsum([0, *(len(part.samples) for part in parts)])
    spans = np.concatenate([part.spans + offset for part, offset in zip(parts, offsets, strict=False)])
    return Speech(np.concatenate([part.samples for part in parts]), spans)


@dataclass(frozen=True)
class Diarizer:
    detector: SpeechDetector
    encoder: Encoder
    backend: Backend
    segmenter: Segmenter
    threads: int = 1

    def _segmented(self, side: Clip) -> tuple[Mask, Floats]:
        """The tracks, and each frame's level in dB."""
        levels = [np.zeros(0, np.float32)]

        def measured(stretch: Speech) -> Speech:
            changes = np.diff(stretch.samples, prepend=stretch.samples[0])  # in which hum and rumble count little
            frames = changes[: len(changes) // FRAME_SHIFT * FRAME_SHIFT].reshape(-1, FRAME_SHIFT)
            levels.append(10 * np.log10(frames.var(axis=1) + 1e-3))
            return stretch

        speech = map(measured, detected_speech(_blocks(side, "finding speech"), self.detector))
        return self.segmenter.tracks(speech, self.threads), np.concatenate(levels)

    def _embedded(self, sides: list[Clip], subsegments: list[Subsegment]) -> Embeddings:
        embeddings = Embeddings.zeros(len(subsegments), self.encoder.part_sizes, np.float32)
        for channel, side in enumerate(sides):
            rows = [row for row, subsegment in enumerate(subsegments) if subsegment.channel == channel]
            speech = excerpts(
                _blocks(side, "hearing voices"), ((subsegments[row].start, subsegments[row].heard) for row in rows)
            )
            found = ordered_map(lambda excerpt: embed(self.encoder, [excerpt]), speech, self.threads)
            for row, embedding in zip(rows, found, strict=True):
                if embedding is not None:
                    embeddings[row] = embedding
        return embeddings

    def _voice(self, subsegments: list[Subsegment], channels: list[int] | None, frames: int) -> Voice:
        spans = np.array([(subsegment.start, subsegment.stop) for subsegment in subsegments])
        reach = _BRIDGED_FRAMES // 2
        turns = merged(spans + np.array([-reach, reach])) + np.array([1, -1]) * (reach - self.segmenter.margin_frames)
        channel = int(np.bincount([subsegment.channel for subsegment in subsegments], np.diff(spans)[:, 0]).argmax())
        own = [subsegment for subsegment in subsegments if subsegment.channel == channel]
        alone = merged(np.concatenate([subsegment.heard for subsegment in [p for p in own if not p.is_mixed] or own]))
        return Voice(channels[channel] if channels else None, turns.clip(0, frames), alone)

    def voices(self, clip: Clip, count: SpeakerCount) -> list[Voice]:
        """In the order in which they first speak."""
        sides = sides_of(clip)
        tracks, levels = map(list, zip(*map(self._segmented, sides), strict=True))
        tracks = _without_bleed(tracks, levels) if len(sides) > 1 else tracks
        subsegments = [
            subsegment for side, own in enumerate(tracks) for subsegment in subsegments_of(own, levels[side], side)
        ]
        subsegments.sort(key=lambda subsegment: subsegment.start)
        if not (embeddings := self._embedded(sides, subsegments)).seconds.any():
            return []
        settings = BUILTIN_SETTINGS if self.encoder.name == BUILTIN else NETWORK_SETTINGS
        labels = Clustering(Layout(subsegments), embeddings, self.backend, settings, count.least, count.most).labels()
        groups = (rows for _, rows in members_by_label(labels) if embeddings.seconds[rows].any())
        channels = clip.audio.own_channels if len(sides) > 1 else None
        voices = (self._voice([subsegments[row] for row in rows], channels, len(levels[0])) for rows in groups)
        return sorted(voices, key=lambda voice: voice.turns[0, 0])

    def _stretches(self, side: Clip, voices: dict[int, Voice]) -> Iterator[tuple[int, Speech]]:
        """Each voice's speech, joined into stretches of the length that encoders do best on."""
        spans = sorted(
            (at, min(at + _STRETCH_FRAMES, stop), number)
            for number, voice in voices.items()
            for start, stop in voice.alone.tolist()
            for at in range(start, stop, _STRETCH_FRAMES)
        )
        held: dict[int, list[Speech]] = {}
        speech = excerpts(_blocks(side, "naming voices"), ((span[0], np.array([span[:2]])) for span in spans))
        for (_, _, number), excerpt in zip(spans, speech, strict=True):
            held.setdefault(number, []).append(excerpt)
            if sum(len(part.samples) for part in held[number]) >= _STRETCH_FRAMES * FRAME_SHIFT:
                yield number, _side_by_side(held.pop(number))
        yield from ((number, _side_by_side(parts)) for number, parts in held.items())

    def embeddings(self, clip: Clip, voices: list[Voice]) -> list[Embeddings | None]:
        """Of all that each voice says alone. Long stretches give a far better one than the subsegments do."""
        rows: list[list[Embeddings]] = [[] for _ in voices]
        for channel in {voice.channel for voice in voices}:
            own = {number: voice for number, voice in enumerate(voices) if voice.channel == channel}
            stretches = self._stretches(clip if channel is None else replace(clip, channel=channel), own)
            for number, row in ordered_map(
                lambda each: (each[0], embed(self.encoder, each[1:])), stretches, self.threads
            ):
                rows[number] += [row] if row else []
        return [Embeddings.joined(own).mean() if own else None for own in rows]
