"""Pair features with transcripts and alignments."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from speakertools.arrays import Array, Floats, Ints
from speakertools.errors import InputError, LeftOut
from speakertools.io.tables.readers import open_lookup, read_features
from speakertools.io.tables.table import Table
from speakertools.io.tables.text import read_groups, read_lists
from speakertools.models.align import PhoneAligner, Utterance, aligner_for, batch_frames, check_indices
from speakertools.models.hmm import AcousticModel, PhoneHmm, gaussians_of
from speakertools.models.hmm_training import HmmStats, gather_stats
from speakertools.models.lexicon import Lexicon
from speakertools.parallel import batched, forked_map, ordered_map
from speakertools.transforms.mllr import MllrStats, aligned_stats
from speakertools.vad.energy import no_speech, speech_mask

log = logging.getLogger(__name__)
_STATS_BATCH_FRAMES = 200_000  # enough to give every state a large matrix product
Supervise = Callable[[str, Floats], Utterance]


@contextmanager
def supervision(
    text: str | None, lexicon: Lexicon | None, untranscribed: str, pdf_ali: str | None
) -> Iterator[Supervise]:
    """A function that joins a key's frames with what is known of them."""
    transcripts = read_lists(text, allow_bare=True) if text else None
    if transcripts and lexicon:
        spoken = [word for words in transcripts.values() for word in words]
        unknown = [word for word in spoken if word not in lexicon]
        if 2 * len(unknown) > len(spoken):
            found = f"{len(unknown)} of {len(spoken)} words, such as '{unknown[0]}', are not in the lexicon"
            raise InputError(f"{text}: {found}; give its language's lexicon, and separate the words with spaces")
        if unknown:
            log.info(
                "%d of %d words, such as '%s', are unknown and get a filler phone",
                len(unknown),
                len(spoken),
                unknown[0],
            )

    def supervise(key: str, frames: Floats) -> Utterance:
        if transcripts and lexicon and (key in transcripts or untranscribed == "error"):
            return Utterance(frames, words=[lexicon.pronunciations(word) for word in transcripts[key]])
        if transcripts and untranscribed == "skip":
            raise LeftOut("it has no transcript")
        return Utterance(frames, states=pdfs(key) if pdfs else None)

    with open_lookup(pdf_ali, "integer vector") as pdfs:
        yield supervise


def aligned_by(
    align: Callable[[Sequence[Utterance]], list[Ints | InputError]], table: Table[Utterance], batch: int, threads: int
) -> Table[tuple[Floats, Ints]]:
    """The search for a batch takes many small steps, so there `threads` are processes.

    Their batches are halved, so that they finish closer together.
    """

    def run(items: list[tuple[str, Utterance]]) -> list[Any]:
        results = align([utterance for _, utterance in items])
        pairs = zip(items, results, strict=True)
        return [path if isinstance(path, InputError) else (utterance.frames, path) for (_, utterance), path in pairs]

    return table.map_batches(
        run,
        lambda utterance: len(utterance.frames),
        batch // min(threads, 2),
        threads,
        forked_map if batch > 1 else ordered_map,
    )


def accumulate_hmm(hmm: PhoneHmm, utterances: Table[Utterance], threads: int) -> HmmStats:
    aligner = PhoneAligner(hmm)
    aligned = (pair for _, pair in aligned_by(aligner.states, utterances, batch_frames(hmm), threads))
    return reduce(
        add,
        (gather_stats(aligner, batch) for batch in batched(aligned, lambda pair: len(pair[1]), _STATS_BATCH_FRAMES)),
    )


@contextmanager
def aligned_features(
    model: AcousticModel, feats_r: str, ali: str | None, threads: int
) -> Iterator[Table[tuple[Floats, Ints]]]:
    """Frames with their Gaussians: from the table `ali`, or else decoded."""
    features = read_features(feats_r, model.dim)
    size = gaussians_of(model).size
    with open_lookup(ali, "integer vector") as given:
        if given:
            yield features.map(lambda key, frames: (frames, check_indices(given(key), len(frames), size, "Gaussians")))
        else:
            utterances = features.map(lambda _, frames: Utterance(frames))
            yield aligned_by(aligner_for(model).gaussians, utterances, batch_frames(model), threads)


@contextmanager
def speaker_stats(
    model: AcousticModel, feats_r: str, spk2utt: str | None, ali: str | None, vad: str | None, threads: int
) -> Iterator[Table[MllrStats]]:
    """The statistics of each speaker's speech frames, or without `spk2utt` of each utterance's."""
    gmm = gaussians_of(model)
    record = np.dtype([("frame", np.float32, gmm.dim), ("gaussian", np.int32)])

    def as_records(key: str, aligned: tuple[Floats, Ints]) -> Array:
        records = np.empty(len(aligned[0]), record)
        records["frame"], records["gaussian"] = aligned
        return records[speech_mask(decisions(key), len(records))] if decisions else records

    def gather(_: str, parts: dict[str, Array]) -> MllrStats:
        if not len(records := np.concatenate(list(parts.values()))):
            raise no_speech()
        return aligned_stats(gmm, records["frame"], records["gaussian"])

    with aligned_features(model, feats_r, ali, threads) as aligned, open_lookup(vad, "vector") as decisions:
        yield aligned.map(as_records).grouped(read_groups(spk2utt) if spk2utt else None).map(gather, threads)
