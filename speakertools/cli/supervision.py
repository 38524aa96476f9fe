"""The options by which commands take transcripts or alignments."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import click

from speakertools.cli.command import as_one, option, refuse_without
from speakertools.errors import naming
from speakertools.models.hmm import AcousticModel, PhoneHmm
from speakertools.models.lexicon import Lexicon
from speakertools.pipelines.alignment import Supervise, supervision
from speakertools.store.lexicon import read_lexicon


@dataclass(frozen=True)
class Supervision:
    text: str | None
    lexicon: str | None
    untranscribed: str
    pdf_ali: str | None

    def lexicon_for(self, model: AcousticModel | None) -> Lexicon | None:
        """Check that the options fit together and fit the model, which is `None` before training."""
        if bool(self.text) != bool(self.lexicon) or (self.text and self.pdf_ali):
            raise click.UsageError("give --text with --lexicon, or --pdf-ali alone")
        if not self.text:
            refuse_without("--text", "untranscribed")
        if model is not None and not isinstance(model, PhoneHmm):
            refuse_without("a phone model", "text", "pdf_ali")
        words = read_lexicon(self.lexicon) if self.lexicon else None
        if words and isinstance(model, PhoneHmm):
            with naming(self.lexicon):
                words.check_phones(model.phones)
        return words

    def opened(self, words: Lexicon | None) -> AbstractContextManager[Supervise]:
        return supervision(self.text, words, self.untranscribed, self.pdf_ali)


supervision_options = as_one(
    "known",
    Supervision,
    option("--text", None, "Transcripts.", metavar="FILE"),
    option("--lexicon", None, "A word and its phones on each line.", metavar="FILE"),
    option("--untranscribed", "error", "What to do with an utterance that --text lacks.", ("error", "decode", "skip")),
    option("--pdf-ali", None, "Each frame's state, from Kaldi's ali-to-pdf, in place of --text.", metavar="R"),
)
