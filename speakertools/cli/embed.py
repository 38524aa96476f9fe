"""sid-embed"""

from speakertools.arrays import Floats
from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.errors import InputError
from speakertools.features.speech import no_speech
from speakertools.identify.background import read_background
from speakertools.identify.bands import BANDS, WIDEBAND
from speakertools.identify.listening import listen
from speakertools.io.audio.file import Channel
from speakertools.io.data.recordings import Clip, read_clips
from speakertools.io.tables.table import Tally
from speakertools.io.tables.writers import write_table
from speakertools.transforms.vector import unit


@command("sid-embed", "sid-embed scp:wav.scp ark:embeddings.ark")
@options.background
@option("--band", WIDEBAND, "The model. Vectors of different bands cannot be compared.", tuple(BANDS))
@options.segments
@options.channel
@options.threads
@arguments("<wav-R>", "<vectors-W>")
def main(
    wav_r: str,
    vectors_w: str,
    background: str | None,
    band: str,
    segments: str | None,
    channel: Channel,
    num_threads: int,
) -> Tally:
    """Write the embedding that sid-identify uses, one unit vector per recording."""
    model = read_background(background)

    def embed(_: str, clip: Clip) -> Floats:
        voiceprints = listen(model, clip, lambda filled: [band] if band in filled else filled).voiceprints
        if band not in voiceprints:
            raise (
                InputError("it is telephone speech; use --band=telephone for all files") if voiceprints else no_speech()
            )
        return unit(voiceprints[band].total)

    table = read_clips(wav_r, segments, channel).map(embed, num_threads)
    write_table(vectors_w, table)
    return table.tally
