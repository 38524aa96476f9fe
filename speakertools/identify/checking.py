"""How well enrolled recordings fit their speakers, and which speakers may be one person."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.backend.decisions import probability_of
from speakertools.backend.protocol import Side
from speakertools.models.scoring import members_by_label
from speakertools.store.database import Database, Recording

log = logging.getLogger(__name__)
_BLOCK_ROWS = 500
_LEAST_ODDS = 4  # for a warning: that it is this other speaker, and not a stranger, who is as likely beforehand
_MAX_WARNINGS = 20


@dataclass(frozen=True)
class Fit:
    recording: Recording
    seconds: float  # of speech
    # The probability that one person speaks in it and in the speaker's other recordings, or their cosine for an encoder
    # without a back end. `None` if there are no others.
    fit: float | None
    sounds_like: str | None  # another speaker whom it fits well, and better
    file: str | None = None  # if the audio was given too


def _best_others(database: Database, tests: Side, owners: Ints, mutually: bool = False) -> tuple[Ints, Floats]:
    """For each test, the best speaker who is not its owner, and that log-likelihood ratio if it is worth a warning."""
    speakers = Side(database.speaker_embeddings(database.names), database.side_statistics)
    best, ratios = np.zeros(len(tests), int), np.full(len(tests), -np.inf)
    for start in range(0, len(tests) if database.backend.is_calibrated else 0, _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        blocks = (speakers[at : at + _BLOCK_ROWS] for at in range(0, len(speakers), _BLOCK_ROWS))
        found = np.hstack([database.backend.compare(block, tests[rows], mutually=mutually) for block in blocks])
        found[np.arange(len(found)), owners[rows]] = -np.inf
        best[rows], ratios[rows] = found.argmax(axis=1), found.max(axis=1)
    return best, np.where(ratios > np.log(_LEAST_ODDS * len(speakers)), ratios, -np.inf)


def fits(database: Database, rows: Sequence[int]) -> list[Fit]:
    backend, embeddings, owners = database.backend, database.embeddings, database.places
    own, tests = np.full(len(embeddings), -np.inf), Side.of(embeddings[list(rows)], backend)
    asked = set(owners[list(rows)].tolist())
    for speaker, members in members_by_label(owners):
        if speaker in asked and len(members) > 1:
            sides = Side.of(embeddings[members].means_of_others(), backend), Side.of(embeddings[members], backend)
            own[members] = backend.compare(*sides, by_row=True)[:, 0]
    shown = probability_of if backend.is_calibrated else float
    return [
        Fit(
            database.recordings[row],
            float(embeddings.seconds[row, -1]),
            shown(own[row]) if own[row] > -np.inf else None,
            database.names[other] if ratio > own[row] else None,
        )
        for row, other, ratio in zip(rows, *_best_others(database, tests, owners[list(rows)]), strict=True)
    ]


def warn_of_mix_ups(database: Database, new: Mapping[str, str]) -> None:
    """`new` has what to call each new recording, by its digest."""
    rows = [row for row, recording in enumerate(database.recordings) if recording.digest in new]
    if not rows or len(names := database.names) < 2:
        return
    changed = np.unique(database.places[rows])
    tests = Side(database.speaker_embeddings([names[each] for each in changed]), database.side_statistics[changed])
    found = zip(changed, *_best_others(database, tests, changed, mutually=True), strict=True)
    twins = {frozenset((names[own], names[other])) for own, other, ratio in found if ratio > -np.inf}
    counts, warnings = np.bincount(database.places), []
    misfits = [
        each for each in fits(database, [row for row in rows if counts[database.places[row]] > 1]) if each.sounds_like
    ]
    for each in misfits:
        recording = each.recording
        twins.discard(frozenset((recording.speaker, each.sounds_like or "")))  # one misplaced recording explains that
        remedy = (
            f"if it is misplaced, move it and give --sync, or run 'sid-speakers remove-recording' on {recording.id}"
        )
        warnings.append(
            f"{new[recording.digest]} sounds like '{each.sounds_like}', not '{recording.speaker}'; {remedy}"
        )
    for first, second in sorted(map(sorted, twins)):
        warnings.insert(
            0, f"'{first}' and '{second}' sound like one person; if they are, join them with 'sid-speakers merge'"
        )
    for warning in warnings[:_MAX_WARNINGS]:
        log.warning("%s", warning)
    if len(warnings) > _MAX_WARNINGS:
        log.warning("there are %d more of these; see 'sid-speakers recordings'", len(warnings) - _MAX_WARNINGS)
