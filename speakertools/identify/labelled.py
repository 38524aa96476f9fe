"""Enrol from labelled stretches of long recordings. All that one person says alone in one of them is one recording."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats, Mask
from speakertools.diarization.sides import sides_of
from speakertools.errors import InputError, naming, some
from speakertools.identify.digests import origin_of
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.inputs import Inputs
from speakertools.io.data.recordings import MAX_OVERSHOOT_SECONDS, Clip
from speakertools.io.data.turns import ANY_RECORDING, Turn, read_labels, turns_for
from speakertools.io.names import as_key, escaped, is_placeholder, with_spaces
from speakertools.store.database import MIXED, TICKS_PER_SECOND, Recording, Stretch
from speakertools.store.detector import read_detector
from speakertools.vad.detector import SpeechDetector, detected_speech
from speakertools.vad.speech import RATE, runs_of

log = logging.getLogger(__name__)
_BLEED_POWER = 0.1  # 10 dB: speech this far below that of another channel only leaks across, as in diarization
_SLIVER_TICKS = TICKS_PER_SECOND // 2  # labels that were only nudged leave less than this beside the enrolled ones
_DISPUTED_TICKS = TICKS_PER_SECOND  # two label files may differ by this much on where a turn ends
Labelled = list[tuple[str, Stretch]]  # each with its speaker


@dataclass(frozen=True)
class Stretches:
    speaker: str
    clip: Clip  # the whole recording
    stretches: tuple[Stretch, ...]
    origin: str  # a digest of the whole recording

    def blocks(self, rate: int) -> Iterator[Floats]:
        return (block for stretch in self.stretches for block in _cut(self.clip, stretch).blocks(rate))

    def without(self, enrolled: Collection[Recording]) -> "Stretches":
        """So that no speech counts twice when labels are added to those of an earlier enrolment."""
        left: list[Stretch] = []
        for stretch, is_taken in _covered(self.stretches, [each for own in enrolled for each in own.stretches]):
            rests = (runs_of(~is_taken) + stretch.start).tolist()
            left += (Stretch(stretch.channel, a, b) for a, b in rests if b - a >= min(_SLIVER_TICKS, len(is_taken)))
        return replace(self, stretches=tuple(left))


def _cut(clip: Clip, stretch: Stretch) -> Clip:
    start, stop = (tick * clip.audio.rate // TICKS_PER_SECOND for tick in (stretch.start, stretch.stop))
    return replace(clip, channel="mix" if stretch.channel == MIXED else stretch.channel, start=start, stop=stop)


def _covered(stretches: Collection[Stretch], others: Collection[Stretch]) -> Iterator[tuple[Stretch, Mask]]:
    """For each stretch, the ticks of it that any of the others has on the same channel."""
    length = max((each.stop for each in stretches), default=0)
    marks = {each.channel: np.zeros(length, bool) for each in stretches}
    for channel, own in marks.items():
        for other in others:
            own[other.start : other.stop] |= channel == other.channel or MIXED in (channel, other.channel)
    return ((each, marks[each.channel][each.start : each.stop]) for each in stretches)


def rival_of(labelled: Recording, enrolled: Iterable[Recording]) -> str | None:
    """Where these labels take what is enrolled for another speaker, in words."""
    for other in (each for each in enrolled if each.speaker != labelled.speaker):
        for stretch, is_taken in _covered(labelled.stretches, other.stretches):
            if is_taken.sum() > _DISPUTED_TICKS or is_taken.all():
                start = (stretch.start + is_taken.argmax()) / TICKS_PER_SECOND
                return f"the same audio from {start:g} s on as a recording of '{other.speaker}' in the database"
    return None


def require_within(clip: Clip, turns: list[Turn], labels: Path | str) -> None:
    if (end := max(turn.end for turn in turns)) > clip.playing_seconds + MAX_OVERSHOOT_SECONDS:
        raise InputError(
            f"{labels} goes on to {end:g} s, and the audio ends at {clip.seconds:g} s; give its own labels"
        )


def _alone(clip: Clip, turns: list[Turn], channel: int) -> Labelled:
    """The stretches in which only one person speaks."""
    ticks = int(clip.seconds * TICKS_PER_SECOND)

    def marks(own: list[Turn]) -> Floats:
        speaking = np.zeros(ticks, np.int32)
        for turn in own:
            speaking[round(turn.start * TICKS_PER_SECOND) : round(turn.end * TICKS_PER_SECOND)] += 1
        return speaking  # type: ignore[return-value]

    everyone, found = marks(turns), []
    for name in dict.fromkeys(turn.speaker for turn in turns):
        own = marks([turn for turn in turns if turn.speaker == name])
        found += [(name, Stretch(channel, *span)) for span in runs_of((own > 0) & (own == everyone)).tolist()]
    return found


def _speech_energy(clip: Clip, detector: SpeechDetector) -> float:
    """Of the changes from sample to sample, in which hum counts little. Noise and music count for nothing."""
    changes = (np.diff(stretch.spoken()).astype(float) for stretch in detected_speech(clip.blocks(RATE), detector))
    return sum(float(each @ each) for each in changes)


def _on_own_channels(clip: Clip, labelled: Labelled) -> Labelled:
    """Each stretch on its speaker's usual channel, unless that has only what leaks from another."""
    detector, votes = read_detector(), {name: Counter[int]() for name, _ in labelled}
    energies = [
        {side: _speech_energy(_cut(clip, stretch._replace(channel=side)), detector) for side in clip.audio.own_channels}
        for _, stretch in labelled
    ]
    loudest = [max(own, key=own.__getitem__) for own in energies]
    for (name, stretch), own, side in zip(labelled, energies, loudest, strict=True):
        votes[name][side] += (stretch.stop - stretch.start) * (own[side] > 0)
    placed = []
    for (name, stretch), own, side in zip(labelled, energies, loudest, strict=True):
        usual = votes[name].most_common(1)[0][0]
        placed.append((name, stretch._replace(channel=usual if own[usual] >= _BLEED_POWER * own[side] else side)))
    return placed


def _labelled(clip: Clip, turns: list[Turn]) -> Labelled:
    """Audacity's labels name no channel, and most RTTM files name the first whoever speaks. Then the sound decides."""
    is_numbered = clip.channel not in ("auto", "mix")
    if is_numbered and clip.channel in clip.audio.own_channels:
        has_sides = clip.audio.single_channel("auto", 0, None) is None
        heard: Channel = clip.channel
    else:
        heard, *others = (side.channel for side in sides_of(clip))
        has_sides = bool(others)
    channels = {turn.channel for turn in turns}
    if not has_sides:
        return _alone(clip, turns, heard if isinstance(heard, int) else MIXED)
    if len(channels) > 1 and None not in channels:
        sides = ((side or 0, [turn for turn in turns if turn.channel == side]) for side in channels)
        found = [each for side, own in sides for each in _alone(clip, own, side)]
    else:
        found = _on_own_channels(clip, [each for each in _alone(clip, turns, MIXED) if not is_placeholder(each[0])])
    return [(name, stretch) for name, stretch in found if not is_numbered or stretch.channel == clip.channel]


def stretches_by_speaker(clip: Clip, turns: list[Turn]) -> dict[str, Stretches]:
    """What each one says alone, named or not."""
    names = list(dict.fromkeys(turn.speaker for turn in turns))
    found = _labelled(clip, [replace(turn, speaker=str(names.index(turn.speaker))) for turn in turns])
    return {
        name: Stretches(name, clip, tuple(stretch for own, stretch in found if own == str(place)), "")
        for place, name in enumerate(names)
    }


def _stretches(key: str, clip: Clip, turns: list[Turn]) -> Iterator[Stretches]:
    stretches: dict[str, list[Stretch]] = {turn.speaker: [] for turn in turns}
    for name, stretch in _labelled(clip, turns):
        stretches[name].append(stretch)
    origin = origin_of(clip.audio)
    for name, own in stretches.items():
        if is_placeholder(name):
            continue
        if own or clip.channel in ("auto", "mix"):
            yield Stretches(name, clip, tuple(own), origin)
        else:
            remedy = "leave out --channel, and each speaker is taken from their own"
            log.warning(
                "'%s' is not enrolled, and never speaks alone on channel %s of %s; %s", name, clip.channel, key, remedy
            )


def labelled_stretches(source: Path | str, labels: Path | str, channel: Channel) -> dict[str, Stretches]:
    """Under keys that messages can show. `source` is a file, a folder or a table of audio."""
    turns, inputs = read_labels(labels), Inputs([str(source)], None, channel, False)
    if ANY_RECORDING in turns and len(inputs.files) != 1:
        raise InputError(f"{labels} names no recording, so it serves one file; give that file, or use RTTM")
    names = {turn.speaker for own in turns.values() for turn in own}
    if (unnamed := sorted(filter(is_placeholder, names))) and len(unnamed) == len(names):
        raise InputError(f"{labels} holds only {some(unnamed)}, which are no names; put people's names in their place")
    if unnamed:
        log.info("not enrolled, since they have no names: %s", some(unnamed, 20))
    ids = inputs.short_names()
    # RTTM has no spaces, so they are put back into names. A corpus's ids, which have digits, stay as they are.
    spelt = {} if ANY_RECORDING in turns else with_spaces(names)
    spelt = {key: name for key, name in spelt.items() if not any(map(str.isdigit, name))}

    def cut(key: str, clip: Clip) -> list[Stretches]:
        own = turns_for(as_key(escaped(ids.get(key, key))), turns, labels)
        require_within(clip, own, labels)
        with naming(key):
            return list(
                _stretches(key, clip, [replace(turn, speaker=spelt.get(turn.speaker, turn.speaker)) for turn in own])
            )

    return {f"'{each.speaker}' in {key}": each for key, own in inputs.map(cut, 1) for each in own}
