"""Which of an archive's voices a new one is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from speakertools.archive.store import Store
from speakertools.archive.voices import give_name, named_voice, talk_to_each_other
from speakertools.arrays import Ints
from speakertools.backend.decisions import UNKNOWN, UNKNOWN_PRIOR, rank
from speakertools.backend.embeddings import Embeddings
from speakertools.backend.protocol import Side
from speakertools.identify.speakers import Speakers
from speakertools.io.names import is_placeholder

_CANDIDATES = 10  # of each voice, by the plain cosine. The back end then scores only those.
_BLOCK_VALUES = 1 << 22  # of vectors or cosines at a time
# The back end is calibrated on short speech. On background speakers' whole appearances, CAM++'s log-likelihood ratios
# were too small by this factor, and by 2 more. That offset is not added, since a wrong link is worse than a missed one.
_RATIO_SLOPE = 1.25


class Link(NamedTuple):
    log_odds: float
    row: int  # of the new embeddings
    voice: int


def _nearest(store: Store, embeddings: Embeddings) -> Ints:
    """(rows, up to _CANDIDATES) of voices, in one pass over the voiceprints."""
    # The last part is the one that all audio has, so telephone speech finds a wideband voiceprint too.
    part, vectors = embeddings.slices[-1], embeddings.parts()[-1]
    best, cosines = np.zeros((len(vectors), 0), int), np.zeros((len(vectors), 0), np.float32)
    cursor = store.connection.execute("SELECT voice, substr(vector, ?) FROM voiceprints", [2 * part.start + 1])
    while rows := cursor.fetchmany(max(1, _BLOCK_VALUES // max(vectors.shape))):
        voices, blobs = zip(*rows, strict=True)
        block = np.frombuffer(b"".join(blobs), "<f2").reshape(len(rows), -1).astype(np.float32)
        cosines = np.hstack([cosines, vectors @ block.T / np.sqrt(np.vecdot(block, block)).clip(1e-9)])
        best = np.hstack([best, np.broadcast_to(voices, (len(vectors), len(rows)))])
        kept = np.argpartition(-cosines, min(_CANDIDATES, cosines.shape[1]) - 1, axis=1)[:, :_CANDIDATES]
        best, cosines = (np.take_along_axis(each, kept, 1) for each in (best, cosines))
    return best


def possible_links(store: Store, embeddings: Embeddings) -> list[Link]:
    """Those with a likelihood ratio over 1, the likeliest first.

    Beforehand, a stranger is as likely as not, and the other half goes to the voices by their numbers of recordings.
    """
    backend, links = store.system.backend, []
    total = store.value("SELECT total(recordings) FROM voiceprints")
    for row, voices in enumerate(_nearest(store, embeddings).tolist() if total else ()):
        query = "SELECT recordings, vector, quality FROM voiceprints WHERE voice = ?"
        known = [store.rows(query, voice)[0] for voice in voices]
        sides = (Side.of(each, backend) for each in (store.embeddings([own[1:] for own in known]), embeddings[[row]]))
        priors = np.log(np.array([own[0] for own in known]) / total)
        ratios = _RATIO_SLOPE * backend.compare(next(sides), next(sides), mutually=True)[0]
        links += [Link(float(ratios[at] + priors[at]), row, voices[at]) for at in np.flatnonzero(ratios > 0)]
    return sorted(links, reverse=True)


def chosen_voices(
    store: Store,
    embeddings: Sequence[Embeddings | None],
    may_share: Callable[[int, int], bool],
    may_join: Callable[[int, int], bool] = lambda _row, _voice: True,
) -> dict[int, int]:
    """The voice of each row that has one. The best match chooses first. `may_share` is asked of two rows."""
    heard = [(row, each) for row, each in enumerate(embeddings) if each]
    chosen: dict[int, int] = {}
    takers: dict[int, list[int]] = {}
    links = possible_links(store, Embeddings.joined([each for _, each in heard])) if heard else []
    for _, place, voice in (link for link in links if link.log_odds > 0):
        row = heard[place][0]
        if row not in chosen and may_join(row, voice) and all(may_share(row, each) for each in takers.get(voice, [])):
            chosen[row] = voice
            takers.setdefault(voice, []).append(row)
    return chosen


def _recognised(store: Store, speakers: Speakers, voices: Iterable[int]) -> Iterator[tuple[float, int, str]]:
    query = """SELECT vector, quality FROM voiceprints JOIN voices ON id = voice
        WHERE id = ? AND name IS NULL AND NOT is_pinned"""
    for voice in set(voices):
        if rows := store.rows(query, voice):
            (answer,) = rank(speakers.names, speakers.scores_of(store.embeddings(rows)), True, UNKNOWN_PRIOR, 1)
            if answer.speaker != UNKNOWN and not (is_placeholder(answer.speaker) or answer.speaker.isdecimal()):
                yield answer.probability or 0, voice, answer.speaker


def name_from(store: Store, speakers: Speakers, voices: Iterable[int]) -> None:
    """The best match gets a name first. A voice that talks to that one then stays without it."""
    for _, voice, name in sorted(_recognised(store, speakers, voices), reverse=True):
        if (other := named_voice(store, name)) is None or not talk_to_each_other(store, voice, other):
            give_name(store, voice, name)
