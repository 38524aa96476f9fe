"""sid-background"""

from dataclasses import replace
from pathlib import Path

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.corpora.processing import require_speech_codecs
from speakertools.corpora.sounds import Sounds
from speakertools.io.data.sources import read_any
from speakertools.io.hdf5 import require_place_for
from speakertools.store.background import KIND, write_background
from speakertools.store.detector import read_detector
from speakertools.training.background import train_background
from speakertools.training.sessions import sessions_of


@command("sid-background", "sid-background --network-steps=50 strangers my_background.h5")
@option("--held-out", 34, "Speakers of each source to calibrate on; at most a third of it.", low=2, high=200)
@option("--max-sessions", 800, "Sessions to use. Each takes about 20 MB of memory and 14 MB in TMPDIR.", low=6)
@option("--network-steps", 6000, "Training steps of the frame network.", low=1)
@options.sounds
@option("--ffmpeg", None, "An FFmpeg with Speex, Codec 2 and GSM, to learn those faults too.", metavar="PROGRAM")
@option("--sox", None, "A SoX with AMR, CVSD and LPC-10, to learn those faults too.", metavar="PROGRAM")
@options.detector
@options.seed
@options.threads
@arguments("<source>...", "<background.h5>")
def main(
    source: tuple[str, ...],
    background_h5: str,
    held_out: int,
    max_sessions: int,
    network_steps: int,
    noise: str | None,
    music: str | None,
    rooms: str | None,
    ffmpeg: str | None,
    sox: str | None,
    detector: str | None,
    seed: int,
    num_threads: int,
) -> None:
    """Train the built-in encoder and its back end anew, from wideband speech of other speakers.

    Each <source> is a data directory or a folder of speakers, and has its own speakers.
    A utt2session file names recording sessions; without it, a speaker has one.
    """
    require_place_for(background_h5, KIND)
    require_speech_codecs(ffmpeg, sox)
    sessions = sessions_of([read_any(Path(path)) for path in source], max_sessions, seed)
    sounds = replace(Sounds.gather(noise, music, rooms, seed, len(sessions)), ffmpeg=ffmpeg, sox=sox)
    write_background(
        background_h5,
        train_background(sessions, read_detector(detector), sounds, held_out, network_steps, seed, num_threads),
    )
