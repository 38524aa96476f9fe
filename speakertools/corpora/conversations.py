"""Simulated conversations, put together from the recordings of single speakers, with their true turns."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats, seeded
from speakertools.augment.conditions import Condition
from speakertools.augment.scenes import label_clean_speech
from speakertools.augment.sounds import Sounds, levelled
from speakertools.corpora.splits import shuffled
from speakertools.errors import InputError
from speakertools.features.pitch import pitch_and_voicing
from speakertools.io.audio.wav import write_wav
from speakertools.io.data.datadir import DataDir, clips_in
from speakertools.io.data.turns import Turn, merged_turns, rttm_line, talk_times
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
_CALL_SECONDS, _CALL_TURN_SECONDS = 45, 1.8  # a short call with quick turns, which gives a diarizer least to go on


def _speech_of(data: DataDir, speaker: str, seconds: float) -> Floats:
    """(frames, SHIFT)."""
    parts: list[Floats] = []
    for _, clip in clips_in(data.of_speakers([speaker]), Tally(speaker)).quietly():
        if (missing := seconds - sum(map(len, parts)) / RATE) > 1:
            parts.append(levelled(clip.samples(RATE, missing)))
    samples = np.concatenate(parts)
    return _LEVEL * samples[: len(samples) // SHIFT * SHIFT].reshape(-1, SHIFT)


def _gain(rng: "np.random.Generator") -> float:
    return float(10 ** (rng.uniform(-1, 1) * _LEVEL_SPREAD_DB / 20))


def _faded(frames: Floats) -> Floats:
    frames[0] *= _FADE
    frames[-1] *= _FADE[::-1]
    return frames


def _too_little(names: Iterable[str]) -> InputError:
    return InputError(f"{', '.join(names)} have too little speech for a conversation; give some seconds of each")


def _talk(
    voices: dict[str, Floats], start: int, length: int, usual_seconds: float, rng: "np.random.Generator"
) -> tuple[Floats, list[Turn]]:
    """It starts at a frame, and ends after about `length` of them, or when nobody has more to say."""
    marks = {name: label_clean_speech(frames.ravel()) for name, frames in voices.items()}
    gains = {name: _gain(rng) for name in voices}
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
        seconds = np.clip(usual_seconds * np.exp(_TURN_SPREAD * rng.standard_normal()), *_TURN_RANGE)
        excerpt = _faded(gains[last] * voices[last][first : first + int(seconds * _FRAMES_PER_SECOND)])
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
        raise _too_little(voices)
    return sound[: round((max(turn.end for turn in turns) + 0.5) * _FRAMES_PER_SECOND)].ravel(), turns


def _filled(voices: dict[str, Floats], pattern: list[Turn], rng: "np.random.Generator") -> tuple[Floats, list[Turn]]:
    """Each voice takes the turns of one of the pattern's speakers. It leaves out its pauses, and repeats if it must."""
    sound, turns = np.zeros((round((max(turn.end for turn in pattern) + 0.5) * _FRAMES_PER_SECOND), SHIFT), "f4"), []
    for role, (name, frames) in zip(talk_times(pattern), voices.items(), strict=True):
        if not len(speech := _gain(rng) * frames[label_clean_speech(frames.ravel())]):
            raise _too_little(voices)
        used = 0
        for turn in (each for each in merged_turns(pattern) if each.speaker == role):
            start, stop = round(turn.start * _FRAMES_PER_SECOND), round(turn.end * _FRAMES_PER_SECOND)
            if stop > start:
                sound[start:stop] += _faded(speech.take(range(used, used := used + stop - start), 0, mode="wrap"))
                turns.append(Turn(name, start / _FRAMES_PER_SECOND, stop / _FRAMES_PER_SECOND))
    return sound.ravel(), sorted(turns, key=lambda turn: turn.start)


def _casts(data: DataDir, sizes: list[int], seed: int) -> Iterator[list[str]]:
    if max(sizes, default=0) > len(speakers := shuffled(data.spk2utt, seed)):
        raise InputError(f"a conversation of {max(sizes)} needs as many speakers, not {len(speakers)}; give more")
    for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True):
        yield [speakers[place % len(speakers)] for place in range(end - size, end)]


def _write(folder: Path, name: str, samples: Floats, turns: list[Turn]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_wav(folder / f"{name}.wav", [samples], RATE)
    write_lines(folder / f"{name}.rttm", (rttm_line(name, turn) for turn in turns))


def write_conversations(
    data: DataDir, sizes: list[int], seconds: float, sounds: Sounds, seed: int, folder: Path
) -> None:
    """NAME.wav and NAME.rttm. Every second one is under a harsh condition, and the others start with music."""
    for number, cast in enumerate(progress(list(_casts(data, sizes, seed)), unit="conversation")):
        rng, is_harsh = seeded(seed, "conversation", str(number)), bool(number % 2)
        voices = {speaker: _speech_of(data, speaker, seconds) for speaker in cast}
        start = 1 if is_harsh else _JINGLE_SECONDS * _FRAMES_PER_SECOND
        samples, turns = _talk(voices, start, int(seconds * _FRAMES_PER_SECOND), _USUAL_TURN_SECONDS, rng)
        if not is_harsh:
            samples[: start * SHIFT] = _LEVEL * sounds.draw("music", start * SHIFT, rng)
        samples = Condition.draw(sounds, [], False, is_harsh, rng).apply(samples, rng)
        _write(folder, f"talk{number}-{len(cast)}", samples, turns)


def _median_pitch(frames: Floats) -> float:
    pitches, voicing = pitch_and_voicing(frames.ravel(), RATE, len(frames)).T
    return float(np.median(pitches[voicing >= np.median(voicing)]))


def write_calls(data: DataDir, count: int, seconds: float, sounds: Sounds, seed: int, folder: Path) -> None:
    """Each has two people on one telephone line. They are neighbours in pitch, as those of one sex are."""
    seconds, speakers = min(seconds, _CALL_SECONDS), shuffled(data.spk2utt, seed + 1)[: 2 * count]
    if count and len(speakers) < 2:
        raise InputError("a call needs two speakers; give more, or leave out --calls")
    voices = {speaker: _speech_of(data, speaker, seconds) for speaker in speakers}
    speakers.sort(key=lambda speaker: _median_pitch(voices[speaker]))
    for number in range(count):
        rng, first = seeded(seed, "call", str(number)), 2 * number % (len(speakers) - 1)
        pair = {speaker: voices[speaker] for speaker in speakers[first : first + 2]}
        samples, turns = _talk(pair, 1, int(seconds * _FRAMES_PER_SECOND), _CALL_TURN_SECONDS, rng)
        _write(folder, f"call{number}-2", Condition.draw(sounds, [], True, False, rng).apply(samples, rng), turns)


def write_patterns(
    data: DataDir, patterns: Iterable[list[Turn]], seconds: float, sounds: Sounds, seed: int, folder: Path
) -> None:
    """With the first seconds of each pattern's talk. Of two people, every second one is on the telephone."""
    cut = []
    for pattern in filter(None, ([turn for turn in own if turn.end > turn.start] for own in patterns)):
        start = min(turn.start for turn in pattern)
        kept = (turn for turn in pattern if turn.start - start < seconds)
        cut.append([Turn(turn.speaker, turn.start - start, min(turn.end - start, seconds)) for turn in kept])
    casts = list(_casts(data, [len(talk_times(pattern)) for pattern in cut], seed + 2))
    for number, cast in enumerate(progress(casts, unit="conversation")):
        rng, is_odd = seeded(seed, "pattern", str(number)), bool(number % 2)
        samples, turns = _filled({speaker: _speech_of(data, speaker, seconds) for speaker in cast}, cut[number], rng)
        condition = Condition.draw(sounds, [], is_odd and len(cast) == 2, is_odd and len(cast) != 2, rng)
        _write(folder, f"pattern{number}-{len(cast)}", condition.apply(samples, rng), turns)
