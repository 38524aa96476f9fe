"""sid-background"""

from pathlib import Path

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.identify.background import write_background
from speakertools.identify.pieces import sessions_of
from speakertools.identify.training import train_background
from speakertools.io.data.sources import read_any


@command("sid-background", "sid-background --network-steps=50 strangers my_background.h5")
@option("--held-out", 34, "Speakers of each source to calibrate on; at most a third of it.", low=2, high=200)
@option("--max-sessions", 800, "Sessions to use. Each takes up to 10 MB of memory and 14 MB in TMPDIR.", low=6)
@option("--network-steps", 2000, "Training steps of the frame network.", low=1)
@options.seed
@options.threads
@arguments("<source>...", "<background.h5>")
def main(
    source: tuple[str, ...],
    background_h5: str,
    held_out: int,
    max_sessions: int,
    network_steps: int,
    seed: int,
    num_threads: int,
) -> None:
    """Train the wideband and telephone models that sid-enroll uses, from wideband speech of other speakers.

    Each <source> is a data directory or a folder of speakers, and has its own speakers.
    A utt2session file names recording sessions; without it, a speaker has one.
    """
    sessions = sessions_of([read_any(Path(path)) for path in source], max_sessions, seed)
    write_background(background_h5, train_background(sessions, held_out, network_steps, seed, num_threads))
