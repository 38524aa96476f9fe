from pathlib import Path

from speakertools.augment.sounds import Sounds
from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.io.data.sources import read_any
from speakertools.io.hdf5 import require_place_for
from speakertools.store.detector import KIND, write_detector
from speakertools.training.detector import train_detector
from speakertools.training.sessions import sessions_of


@command("sid-vad-train", "sid-vad-train --scenes=50 --steps=20 strangers my_detector.h5")
@options.sounds
@option("--max-sessions", 800, "Sessions to take up to 30 s of speech from.", low=1)
@option("--scenes", 12000, "Scenes of 5 s to mix. Each takes 120 kB of memory.", low=1)
@option("--steps", 8000, "Training steps.", low=1)
@options.seed
@options.threads
@arguments("<source>...", "<detector.h5>")
def main(
    source: tuple[str, ...],
    detector_h5: str,
    sounds: options.SoundFolders,
    max_sessions: int,
    scenes: int,
    steps: int,
    seed: int,
    num_threads: int,
) -> None:
    """Train a speech detector for sid-vad and sid-enroll, from clean speech and sounds that hold none.

    Each <source> is a data directory or a folder of speakers. Tones, music, noise and rooms are also generated.
    """
    require_place_for(detector_h5, KIND)
    sessions = sessions_of([read_any(Path(path)) for path in source], max_sessions, seed)
    gathered = Sounds.gather(*sounds, seed, min(scenes, len(sessions)))
    write_detector(detector_h5, train_detector(sessions, gathered, scenes, steps, seed, num_threads))
