"""From a recording to its voices: segment it, embed its subsegments, cluster those, and embed each voice."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.embeddings import Embeddings, embed, embed_without_channel
from speakertools.backend.protocol import Backend
from speakertools.diarization.clustering import Clusterer, SpeakerCount
from speakertools.diarization.clusters import Evidence
from speakertools.diarization.segmentation import Segmenter
from speakertools.diarization.sides import Side, segmented, sides_of, without_bleed
from speakertools.diarization.subsegments import Layout, excerpts, subsegments_of
from speakertools.diarization.voices import Voice
from speakertools.encoders.encoder import Encoder
from speakertools.io.data.recordings import Clip
from speakertools.io.spool import Spool
from speakertools.models.scoring import members_by_label
from speakertools.parallel import ordered_map
from speakertools.transforms.vector import unit
from speakertools.vad.detector import SpeechDetector
from speakertools.vad.speech import FRAME_SHIFT, FRAMES_PER_SECOND, Speech

_STRETCH_FRAMES = 15 * FRAMES_PER_SECOND  # of one voice's speech, which is embedded at a time for its name
# These were chosen on simulated conversations of background speakers.
_LEAST_CERTAINTY = 0.12  # the detector's own threshold. The segmentation network takes many noises for speech.
_OVERLAP_POWER = 3  # a subsegment's clearness is its certainty, times this power of the probability of no overlap
_CLEAR_SHARE, _CLEAR_PERCENTILE = 0.6, 75  # a clear one has that share of the recording's clearness at that percentile
_LEAST_SUPPORT = 0.4  # of a subsegment's certainty plus its fit to its cluster. Breaths, echoes and music have less.
_TELEPHONE_SHARE = 0.3  # of the built-in encoder in a product, beside a network
_BUILTIN_GAIN = 2.75  # which brings its products to the size of a network's


def _side_by_side(parts: list[Speech]) -> Speech:
    offsets = np.cumsum([0, *(len(part.samples) for part in parts)])
    spans = np.concatenate([part.spans + offset for part, offset in zip(parts, offsets, strict=False)])
    return Speech(np.concatenate([part.samples for part in parts]), spans)


def _stretches(side: Side, voices: dict[int, Voice]) -> Iterator[tuple[int, Speech]]:
    """Each voice's speech, joined into stretches of the length that encoders do best on."""
    spans = sorted(
        (at, min(at + _STRETCH_FRAMES, stop), number)
        for number, voice in voices.items()
        for start, stop in voice.alone.tolist()
        for at in range(start, stop, _STRETCH_FRAMES)
    )
    held: dict[int, list[Speech]] = {}
    speech = excerpts(side.blocks("naming voices"), ((span[0], np.array([span[:2]])) for span in spans))
    for (_, _, number), excerpt in zip(spans, speech, strict=True):
        held.setdefault(number, []).append(excerpt)
        if sum(len(part.samples) for part in held[number]) >= _STRETCH_FRAMES * FRAME_SHIFT:
            yield number, _side_by_side(held.pop(number))
    yield from ((number, _side_by_side(parts)) for number, parts in held.items())


@dataclass(frozen=True)
class Diarizer:
    detector: SpeechDetector
    encoder: Encoder
    backend: Backend
    segmenter: Segmenter
    clusterer: Clusterer
    # Gives the built-in encoder. On the telephone it errs on other voices than a network does, so both are heard there.
    telephone_encoder: Callable[[], Encoder] | None = None
    threads: int = 1

    def sides(self, clip: Clip, spool: Spool) -> list[Side]:
        found = [segmented(side, self.detector, self.segmenter, spool, self.threads) for side in sides_of(clip)]
        if len(found) == 1:
            return found
        return without_bleed(
            [replace(side, channel=own) for side, own in zip(found, clip.audio.own_channels, strict=True)]
        )

    def _vector(self, speech: Speech, second: Encoder | None) -> tuple[Floats, float] | None:
        """And its seconds."""
        if (found := embed_without_channel(self.encoder, speech)) is None:
            return None
        is_projected = isinstance(self.backend, CosineBackend)
        vector = unit(np.hstack(self.backend.directions(found) if is_projected else found.parts()))[0]  # type: ignore[attr-defined]
        if second:
            other = embed_without_channel(second, speech)
            scale = _TELEPHONE_SHARE * _BUILTIN_GAIN
            added = other.parts()[-1][0] * scale**0.5 if other else np.zeros(second.part_sizes[-1])
            vector = np.concatenate([vector * (1 - _TELEPHONE_SHARE) ** 0.5, added])
        return vector, float(found.seconds.max())

    def evidence(self, sides: list[Side]) -> Evidence | None:
        """`None` if nobody speaks."""
        found = (subsegments_of(side.tracks, side.levels, at) for at, side in enumerate(sides))
        subsegments = sorted((each for own in found for each in own), key=lambda each: each.start)
        certainties = np.array([each.mean_of(sides[each.channel].certainties) for each in subsegments])
        if not (is_sure := certainties >= _LEAST_CERTAINTY).any():
            return None
        is_telephone = all(side.is_telephone for side in sides if side.tracks.any())
        second = self.telephone_encoder() if self.telephone_encoder and is_telephone else None
        size = sum(self.encoder.part_sizes) + (second.part_sizes[-1] if second else 0)
        layout = Layout(subsegments)
        vectors, seconds = np.zeros((len(subsegments), size), np.float32), np.zeros(len(subsegments))
        for channel, rows in members_by_label(layout.channels):
            wanted = ((subsegments[row].start, subsegments[row].heard) for row in rows)
            speech = excerpts(sides[channel].blocks("hearing voices"), wanted)
            heard = ordered_map(lambda excerpt: self._vector(excerpt, second), speech, self.threads)
            for row, own in zip(rows, heard, strict=True):
                vectors[row], seconds[row] = own or (0, 0)
        if not (is_sure := is_sure & (seconds > 0)).any():
            return None
        overlaps = np.array([each.mean_of(sides[each.channel].overlaps) for each in subsegments])
        clearness = certainties * (1 - overlaps).clip(0) ** _OVERLAP_POWER
        is_clear = is_sure & (clearness >= _CLEAR_SHARE * np.percentile(clearness[is_sure], _CLEAR_PERCENTILE))
        return Evidence(layout, vectors, seconds, certainties, is_clear)

    def clustered(self, evidence: Evidence, count: SpeakerCount, frames: int) -> list[Voice]:
        """In the order in which they first speak. The recording has so many `frames`."""
        labels, fits = self.clusterer.cluster(evidence, count)
        kept = np.flatnonzero(evidence.is_clear | (evidence.certainties + fits.clip(0) >= _LEAST_SUPPORT))
        groups = (kept[rows] for _, rows in members_by_label(labels[kept]))
        voices = (
            Voice.of([evidence.layout.subsegments[row] for row in rows], self.segmenter.margin_frames, frames)
            for rows in groups
            if evidence.seconds[rows].any()
        )
        return sorted(voices, key=lambda voice: voice.turns[0, 0])

    def _embedded(self, sides: list[Side], voices: list[Voice]) -> list[Voice]:
        """Long stretches give a far better embedding than the subsegments do."""
        rows: list[list[Embeddings]] = [[] for _ in voices]
        for channel, side in enumerate(sides):
            own = _stretches(side, {number: voice for number, voice in enumerate(voices) if voice.channel == channel})
            for number, row in ordered_map(lambda each: (each[0], embed(self.encoder, each[1:])), own, self.threads):
                rows[number] += [row] if row else []
        means = (Embeddings.joined(own).mean() if own else None for own in rows)
        return [replace(voice, embedding=mean) for voice, mean in zip(voices, means, strict=True)]

    def voices_of(self, sides: list[Side], count: SpeakerCount, embeds_from: int | None = None) -> list[Voice]:
        """In the order in which they first speak. They get their embeddings if there are `embeds_from` or more."""
        if (evidence := self.evidence(sides)) is None:
            return []
        voices = self.clustered(evidence, count, len(sides[0].levels))
        if embeds_from is not None and len(voices) >= embeds_from:
            voices = self._embedded(sides, voices)
        return [replace(voice, channel=sides[voice.channel or 0].channel) for voice in voices]

    def voices(self, clip: Clip, count: SpeakerCount, embeds_from: int | None = None) -> list[Voice]:
        with Spool() as spool:
            return self.voices_of(self.sides(clip, spool), count, embeds_from)
