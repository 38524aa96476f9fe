"""Train GMMs and phone models on tables of features, whole or a pass at a time."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add

from speakertools.arrays import Floats, seeded
from speakertools.errors import InputError, naming
from speakertools.io.spool import Spool
from speakertools.io.tables.table import Table, Tally
from speakertools.models import em
from speakertools.models.align import Utterance, check_indices
from speakertools.models.gmm import Gaussians, Gmm
from speakertools.models.hmm import AcousticModel, PhoneHmm
from speakertools.models.hmm_training import (
    MAX_STATES,
    STATES_PER_PHONE,
    flat_start,
    growth,
    require_alignable,
    spread_evenly,
    update_hmm,
)
from speakertools.models.lexicon import Lexicon
from speakertools.pipelines.alignment import accumulate_hmm
from speakertools.store.models import POOLED_KEY
from speakertools.store.stats import read_gmm_stats, read_hmm_stats

log = logging.getLogger(__name__)
_BATCH_FRAMES = 15_000  # of the small models that are trained together


@dataclass(frozen=True)
class GmmTrainer:
    """By EM or, with a `prior`, by MAP adaptation of its means."""

    num_gauss: int
    num_iters: int
    variance_floor: float
    prior: Gmm | None
    relevance: float
    seed: int

    @cached_property
    def _gaussians(self) -> Gaussians | None:
        return Gaussians(self.prior) if self.prior else None

    def train(
        self, key: str, chunks: Collection[Floats], threads: int = 1, report: Callable[[float], None] | None = None
    ) -> Gmm:
        if self.prior and self._gaussians:
            stats = reduce(add, (em.accumulate(self._gaussians, chunk) for chunk in chunks))
            return em.adapt_means(self.prior, stats, self.relevance)
        return em.train_gmm(
            chunks, self.num_gauss, self.num_iters, seeded(self.seed, key), self.variance_floor, threads, report
        )

    def train_each(self, groups: Table[dict[str, Floats]], threads: int) -> Table[Gmm]:
        if self.prior:
            return groups.map(lambda key, parts: self.train(key, parts.values()), threads)

        def train(batch: list[tuple[str, em.TrainingSet]]) -> list[Gmm | InputError]:
            return [*em.train_gmms([each for _, each in batch], self.num_iters, self.variance_floor)]

        sets = groups.map(lambda key, parts: em.TrainingSet(parts.values(), self.num_gauss, seeded(self.seed, key)))
        return sets.map_batches(train, lambda each: each.count, _BATCH_FRAMES, threads)

    def train_pooled(self, features: Table[Floats], threads: int) -> Gmm:
        """One model on all entries, with each iteration's gain in the log."""
        history: list[float] = []

        def report(value: float) -> None:
            gain = value - history[-1] if history else 0
            history.append(value)
            log.info("iteration %d: log-likelihood %.4f per frame (%+.4f)", len(history), value, gain)

        with Spool() as spool:
            for key, frames in features:
                spool.add(key, frames)
            with naming(features.tally.name):
                return self.train(POOLED_KEY, spool.values(), threads, report)


def _checked(_: str, utterance: Utterance) -> Utterance:
    if utterance.states is not None:
        check_indices(utterance.states, len(utterance.frames), MAX_STATES, "states at most")
    require_alignable(utterance)
    return utterance


def _flat_hmm(lexicon: Lexicon | None, utterances: Collection[Utterance], frames: Collection[Floats]) -> PhoneHmm:
    if lexicon:
        return flat_start(lexicon.phones, STATES_PER_PHONE, em.measure(frames)[1])
    count = 1 + max(int(each.states.max()) for each in utterances if each.states is not None)
    return flat_start([f"pdf{index}" for index in range(count)], 1, em.measure(frames)[1])


def train_hmm(
    utterances: Table[Utterance], lexicon: Lexicon | None, num_gauss: int, num_iters: int, threads: int
) -> PhoneHmm:
    """Viterbi training from a flat start. Without a lexicon, the utterances give their states."""
    with Spool() as spool:
        known = {}
        for key, utterance in utterances.map(_checked):
            spool.add(key, utterance.frames)
            known[key] = replace(utterance, frames=utterance.frames[:0].copy())
        flat = hmm = _flat_hmm(lexicon, known.values(), spool.values())
        for index, size in enumerate(growth(len(hmm.gmms), num_gauss, num_iters)):
            again = Table(known.items(), Tally(utterances.tally.name), len(known)).map(
                lambda key, each: replace(each, frames=spool[key])
            )
            stats = accumulate_hmm(
                hmm, again if index else again.map(lambda _, each: spread_evenly(flat, each)), threads
            )
            log.info(
                "pass %d: %d Gaussians, log-likelihood %.4f per frame",
                index + 1,
                hmm.offsets[-1],
                stats.gaussians.per_frame,
            )
            hmm = update_hmm(hmm, stats, size)
    return hmm


def accumulate_gmm(gmm: Gmm, features: Table[Floats], threads: int) -> em.GmmStats:
    gaussians = Gaussians(gmm)
    return reduce(
        add, (stats for _, stats in features.map(lambda _, frames: em.accumulate(gaussians, frames), threads))
    )


def update_model(model: AcousticModel, stats_files: Sequence[str], num_gauss: int) -> AcousticModel:
    """One update from the summed statistics, and then splitting toward `num_gauss`."""
    updated: AcousticModel
    if isinstance(model, PhoneHmm):
        hmm_stats = reduce(add, (read_hmm_stats(name, model) for name in stats_files))
        stats, updated = hmm_stats.gaussians, update_hmm(model, hmm_stats, num_gauss)
    else:
        stats = reduce(add, (read_gmm_stats(name, model) for name in stats_files))
        updated = em.split(em.update(model, stats, em.VARIANCE_FLOOR * model.scaling.deviation**2), num_gauss)
    log.info("%.0f frames, log-likelihood %.4f per frame before the update", stats.counts.sum(), stats.per_frame)
    return updated
