"""The options by which commands take transcripts or alignments."""

import click

from speakertools.cli.command import Function, option, refuse_without
from speakertools.errors import naming
from speakertools.models.hmm import AcousticModel, PhoneHmm
from speakertools.models.lexicon import Lexicon
from speakertools.store.lexicon import read_lexicon


def supervision_options(function: Function) -> Function:
    choices = ("error", "decode", "skip")
    for decorate in (
        option("--pdf-ali", None, "Each frame's state, from Kaldi's ali-to-pdf, in place of --text.", metavar="R"),
        option("--untranscribed", "error", "What to do with an utterance that --text lacks.", choices),
        option("--lexicon", None, "A word and its phones on each line.", metavar="FILE"),
        option("--text", None, "Transcripts.", metavar="FILE"),
    ):
        function = decorate(function)
    return function


def lexicon_for(
    model: AcousticModel | None, text: str | None, lexicon: str | None, pdf_ali: str | None
) -> Lexicon | None:
    """Check that the options fit together and fit the model, which is `None` before training."""
    if bool(text) != bool(lexicon) or (text and pdf_ali):
        raise click.UsageError("give --text with --lexicon, or --pdf-ali alone")
    if not text:
        refuse_without("--text", "untranscribed")
    if model is not None and not isinstance(model, PhoneHmm):
        refuse_without("a phone model", "text", "pdf_ali")
    if not lexicon:
        return None
    words = read_lexicon(lexicon)
    if isinstance(model, PhoneHmm):
        with naming(lexicon):
            words.check_phones(model.phones)
    return words
