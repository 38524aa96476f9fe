import click

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.encoders.builtin.encoder import BUILTIN
from speakertools.encoders.builtin.settings import BANDS
from speakertools.identify.parts import choose_encoder
from speakertools.io.tables.table import Tally
from speakertools.io.tables.writers import open_writer
from speakertools.pipelines.embedding import embed_clip, of_one_band, read_speech
from speakertools.store.detector import read_detector


@command("sid-embed", "sid-embed --write-quality=ark:quality.ark scp:wav.scp ark:embeddings.ark")
@options.encoder
@options.background
@option("--band", None, "Write only this part of the built-in encoder's vector.", tuple(BANDS))
@option(
    "--speech",
    None,
    "Segments of speech as from sid-vad, or decisions as in scp:vad.scp. Without them, it is detected here.",
    metavar="FILE",
)
@options.detector
@option("--write-quality", None, "Write each one's length and acoustics, for a back end.", metavar="W")
@options.clips
@options.threads
@arguments("<wav-R>", "<vectors-W>")
def main(
    clips: options.Clips,
    vectors_w: str,
    encoder: str | None,
    background: str | None,
    band: str | None,
    speech: str | None,
    detector: str | None,
    write_quality: str | None,
    num_threads: int,
) -> Tally:
    """Write the embedding that sid-identify uses: one unit vector for all the speech of each recording.

    A recording without speech is named and left out.
    """
    if band and encoder not in (None, BUILTIN):
        raise click.UsageError(f"--band is for --encoder={BUILTIN}")
    if speech:
        refuse_without("a search for speech, which --speech replaces", "detector")
    model = choose_encoder(BUILTIN if band else encoder, background)[0]
    finder = read_speech(speech) if speech else read_detector(detector)
    table = clips().map(lambda key, clip: embed_clip(key, clip, finder, model), num_threads)
    with open_writer(vectors_w) as write, open_writer(write_quality) as write_measures:
        for key, embedding in table.map(lambda _, whole: of_one_band(whole, band)) if band else table:
            write(key, embedding.vectors[0])
            write_measures(key, embedding.quality[0])
    return table.tally
