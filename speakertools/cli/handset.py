from pathlib import Path

from speakertools.arrays import Floats, seeded
from speakertools.augment.handset import RATE, Handset
from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.errors import InputError
from speakertools.io.data.entries import write_numbered_wav
from speakertools.io.data.recordings import Clip
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_map, write_map


@command("sid-handset", "sid-handset --utt2handset=utt2spk scp:wav.scp telephone")
@option("--utt2handset", None, "Each utterance's handset, by any name. Without it, each has its own.", metavar="FILE")
@options.clips
@options.seed
@options.threads
@arguments("<wav-R>", "<folder>")
def main(clips: options.Clips, folder: str, utt2handset: str | None, seed: int, num_threads: int) -> Tally:
    """Pass audio through simulated telephone handsets, and write 8 kHz mu-law WAV files and a wav.scp.

    A handset's band limit, response, clipping and noise level follow from its name and the seed.
    """
    handsets = read_map(utt2handset) if utt2handset else None

    def transmit(key: str, clip: Clip) -> Floats:
        if not len(samples := clip.samples(RATE)):
            raise InputError("the audio is empty; remove it, or read with 'scp,p:' to skip it")
        return Handset.draw(handsets[key] if handsets else key, seed).transmit(samples, seeded(seed, "noise", key))

    table = clips().map(transmit, num_threads)
    entries = {
        key: write_numbered_wav(Path(folder), key, number, samples, RATE, "ULAW")
        for number, (key, samples) in enumerate(table, 1)
    }
    write_map(Path(folder) / "wav.scp", entries)
    return table.tally
