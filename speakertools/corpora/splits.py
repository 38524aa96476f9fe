"""Seeded choices of speakers and utterances, and the checks that keep the sides apart."""

import hashlib
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from speakertools.errors import InputError, some
from speakertools.io.data.datadir import DataDir
from speakertools.io.data.overlap import require_separate_audio
from speakertools.io.names import composed
from speakertools.io.tables.text import invert

log = logging.getLogger(__name__)
_NAMED_SPEAKERS = 100  # in one message


def shuffled(names: Iterable[str], seed: int) -> list[str]:
    """An order in which one name's place does not depend on the others."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())


def choose_speakers(speakers: Iterable[str], sexes: Mapping[str, str], count: int | None, seed: int) -> list[str]:
    """`count` speakers (or all), taking the sexes in turn for as long as each lasts."""
    order = shuffled(speakers, seed)
    if count is not None and count > len(order):
        raise InputError(f"{count} speakers were asked for, but only {len(order)} have enough speech; ask for fewer")
    by_sex = [[speaker for speaker in order if sexes.get(speaker) == sex] for sex in ("f", "m", None)]
    return [speaker for turn in zip_longest(*by_sex) for speaker in turn if speaker is not None][:count]


def spread_over_speakers(spk2utt: Mapping[str, list[str]], per_speaker: int | None, seed: int) -> list[str]:
    """Utterances in an order whose every start has as many speakers as it can."""
    turns = zip_longest(*(shuffled(spk2utt[speaker], seed)[:per_speaker] for speaker in shuffled(spk2utt, seed)))
    return [utterance for turn in turns for utterance in turn if utterance is not None]


def take(utterances: list[str], sizes: Mapping[str, float], wanted: float) -> tuple[list[str], list[str]]:
    """The first utterances that together reach `wanted`, and the rest."""
    count = int(np.searchsorted(np.cumsum([sizes[utterance] for utterance in utterances]), wanted)) + 1
    return utterances[:count], utterances[count:]


def _apart(utterances: list[str], sessions: Mapping[str, str], speech: Mapping[str, float]) -> list[list[str]]:
    """The utterances of the session with most speech, and then those of the others."""
    groups = invert({utterance: sessions[utterance] for utterance in utterances}).values()
    longest = max(groups, key=lambda group: sum(speech[utterance] for utterance in group))
    return [longest, [utterance for group in groups if group is not longest for utterance in group]]


@dataclass(frozen=True)
class TrialLengths:
    """In seconds of speech."""

    enroll: float
    window: float  # the least to test on
    test: float


def split_trials(
    data: DataDir,
    speech: Mapping[str, float],
    lengths: TrialLengths,
    across_sessions: bool,
    count: int | None,
    seed: int,
    skip_bad: bool = False,
) -> tuple[DataDir, DataDir]:
    """Enrolment and test data of `count` speakers. No utterance feeds both, nor with `across_sessions` any session."""
    sessions = data.tables.get("utt2session", {})
    if across_sessions and not sessions.keys() >= data.utt2spk.keys():
        raise InputError("trials across sessions need each utterance's session; list them in utt2session")
    sides = {}
    for speaker, utterances in data.spk2utt.items():
        pool, others = _apart(utterances, sessions, speech) if across_sessions else (utterances, None)
        enrolment, rest = take(pool, speech, lengths.enroll)
        rest = rest if others is None else others
        spoken = [sum(speech[utterance] for utterance in side) for side in (enrolment, rest)]
        if spoken[0] >= lengths.enroll and spoken[1] >= lengths.window:
            sides[speaker] = enrolment, take(rest, speech, lengths.test)[0]
    short, kind = sorted(data.spk2utt.keys() - sides.keys()), "sessions" if across_sessions else "recordings"
    need = f"{lengths.enroll:g} s of speech to enrol and {lengths.window:g} s in other {kind} to test"
    if count is None and short:
        problem = f"{some(short)} lack(s) {need}, which {len(sides)} of {len(data.spk2utt)} speakers have"
        if len(sides) < 2:
            raise InputError(f"{problem}; add recordings, or lower --enroll-seconds or --window")
        if not (across_sessions or skip_bad):
            raise InputError(f"{problem}; give --skip-bad true to go on with those, or lower --enroll-seconds")
        log.warning("left out %d speaker(s) without %s: %s", len(short), need, some(short, _NAMED_SPEAKERS))
    chosen = choose_speakers(sides, data.spk2gender, count, seed)
    enrolment_data, test_data = (data.subset(u for speaker in chosen for u in sides[speaker][side]) for side in (0, 1))
    require_separate_audio(enrolment_data, test_data)
    return enrolment_data, test_data


def require_separate_speakers(background: DataDir, evaluation: DataDir) -> None:
    if shared := sorted(set(map(composed, background.spk2utt)) & set(map(composed, evaluation.spk2utt))):
        remedy = "remove them from one, or rename them if they are different people"
        raise InputError(f"the speaker(s) {some(shared)} are in both the background and the evaluation data; {remedy}")
    require_separate_audio(background, evaluation)


def split_into_jobs(data: DataDir, count: int) -> list[DataDir]:
    """At most `count` runs of whole speakers, with about equal numbers of utterances."""
    spk2utt = data.spk2utt
    speakers = sorted(spk2utt)
    sizes = np.array([len(spk2utt[speaker]) for speaker in speakers])
    jobs = ((np.cumsum(sizes) - sizes / 2) * count / sizes.sum()).astype(int)
    parts: dict[int, list[str]] = {}
    for speaker, job in zip(speakers, jobs.tolist(), strict=True):
        parts.setdefault(job, []).extend(spk2utt[speaker])
    return [data.subset(utterances) for utterances in parts.values()]
