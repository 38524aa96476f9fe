"""sid-hmm-train"""

from dataclasses import replace

import click

from speakertools.cli import options
from speakertools.cli.aligning import accumulate_hmm, lexicon_for, supervision, supervision_options
from speakertools.cli.command import arguments, command, log, option
from speakertools.io.spool import Spool
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.table import Table, Tally
from speakertools.models import em
from speakertools.models.align import Utterance, check_indices
from speakertools.models.hmm import PhoneHmm
from speakertools.models.hmm_training import (
    MAX_STATES,
    STATES_PER_PHONE,
    flat_start,
    growth,
    require_alignable,
    spread_evenly,
    update_hmm,
)
from speakertools.store.models import write_model


@command("sid-hmm-train", "sid-hmm-train --text=text --lexicon=lexicon.txt --num-gauss=300 scp:feats.scp si.h5")
@supervision_options
@option("--num-gauss", 1000, "Gaussians in all states together; each state has at least one.", low=1, high=1 << 20)
@option("--num-iters", 20, "Passes of alignment and update.", low=1)
@options.threads
@arguments("<feats-R>", "<model>")
def main(
    feats_r: str,
    model: str,
    text: str | None,
    lexicon: str | None,
    untranscribed: str,
    pdf_ali: str | None,
    num_gauss: int,
    num_iters: int,
    num_threads: int,
) -> Tally:
    """Train a phone model: three-state monophones from a flat start, or one state per pdf of a Kaldi recogniser.

    To spread training over jobs, train here on a subset, and go on with sid-acc and sid-update.
    """
    words = lexicon_for(None, text, lexicon, pdf_ali)
    if not words and not pdf_ali:
        raise click.UsageError(
            "give --text with --lexicon, or --pdf-ali; without either, train a UBM with sid-gmm-train"
        )

    def check(_: str, utterance: Utterance) -> Utterance:
        if utterance.states is not None:
            check_indices(utterance.states, len(utterance.frames), MAX_STATES, "states at most")
        require_alignable(utterance)
        return utterance

    with Spool() as spool:
        known = {}
        with supervision(text, words, untranscribed, pdf_ali) as supervise:
            table = read_features(feats_r).map(supervise).map(check)
            for key, utterance in table:
                spool.add(key, utterance.frames)
                known[key] = replace(utterance, frames=utterance.frames[:0].copy())
        if words:
            hmm = flat_start(words.phones, STATES_PER_PHONE, em.measure(spool.values())[1])
        else:
            count = 1 + max(int(each.states.max()) for each in known.values() if each.states is not None)
            hmm = flat_start([f"pdf{index}" for index in range(count)], 1, em.measure(spool.values())[1])
        for index, size in enumerate(growth(len(hmm.gmms), num_gauss, num_iters)):
            utterances = Table(known.items(), Tally(feats_r), len(known)).map(
                lambda key, each: replace(each, frames=spool[key])
            )
            stats = accumulate_hmm(hmm, utterances if index else _first_pass(hmm, utterances), num_threads)
            log.info(
                "pass %d: %d Gaussians, log-likelihood %.4f per frame",
                index + 1,
                hmm.offsets[-1],
                stats.gaussians.per_frame,
            )
            hmm = update_hmm(hmm, stats, size)
    write_model(model, hmm)
    return table.tally


def _first_pass(hmm: PhoneHmm, utterances: Table[Utterance]) -> Table[Utterance]:
    return utterances.map(lambda _, utterance: spread_evenly(hmm, utterance))
