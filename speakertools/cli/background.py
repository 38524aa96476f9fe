from dataclasses import replace
from pathlib import Path

from speakertools.augment.processing import require_speech_codecs
from speakertools.augment.sounds import Sounds
from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.encoders.onnx import OnnxEncoder
from speakertools.errors import InputError
from speakertools.identify.parts import choose_encoder
from speakertools.io.data.sources import read_any
from speakertools.io.hdf5 import require_place_for
from speakertools.store import backend
from speakertools.store.background import KIND, read_background, write_background
from speakertools.store.detector import read_detector
from speakertools.training.background import train_background
from speakertools.training.network_backend import train_network_backend
from speakertools.training.sessions import sessions_of


@command("sid-background", "sid-background --network-steps=50 strangers my_background.h5")
@option("--held-out", 34, "Speakers of each source to calibrate on; at most a third of it.", low=2, high=200)
@option("--max-sessions", 800, "Sessions to use. Each takes about 20 MB of memory and 14 MB in TMPDIR.", low=6)
@option("--conditions", 32, "Random conditions for each speaker, from which the channel model learns.", low=1)
@option("--for-network", None, "Train only a back end, for campplus or this ONNX file.", metavar="NAME")
@option("--write-channel", None, "With --for-network, also write the channel model alone.", metavar="FILE")
@option("--background", None, "With --for-network, the built-in model that teaches the channel model.", metavar="FILE")
@option("--network-steps", 6000, "Training steps of the frame network.", low=1)
@options.sounds
@option("--ffmpeg", None, "An FFmpeg with Speex, Codec 2 and GSM, to train under those codecs too.", metavar="PROGRAM")
@option("--sox", None, "A SoX with AMR, CVSD and LPC-10, to train under those codecs too.", metavar="PROGRAM")
@options.detector
@options.seed
@options.threads
@arguments("<source>...", "<background.h5>")
def main(
    source: tuple[str, ...],
    background_h5: str,
    held_out: int,
    max_sessions: int,
    conditions: int,
    for_network: str | None,
    write_channel: str | None,
    background: str | None,
    network_steps: int,
    sounds: options.SoundFolders,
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
    if for_network:
        refuse_without("the built-in encoder, which --for-network replaces", "network_steps")
    else:
        refuse_without("--for-network", "write_channel", "background")
    require_place_for(background_h5, backend.KIND if for_network else KIND)
    require_speech_codecs(ffmpeg, sox)
    network = choose_encoder(for_network)[0] if for_network else None
    if not (network is None or isinstance(network, OnnxEncoder)):
        raise InputError(f"{for_network} is no pretrained network; leave out --for-network")
    sessions = sessions_of([read_any(Path(path)) for path in source], max_sessions, seed)
    gathered = replace(Sounds.gather(*sounds, seed, len(sessions)), ffmpeg=ffmpeg, sox=sox)
    common = sessions, read_detector(detector), gathered, held_out, conditions
    if not network:
        write_background(background_h5, train_background(*common, network_steps, seed, num_threads))
        return
    trained, channel = train_network_backend(network, read_background(background), *common, seed, num_threads)
    backend.write_backend(background_h5, trained)
    if write_channel:
        if channel is None:
            raise InputError("there are too few speakers for a channel model; give more, or leave out --write-channel")
        backend.write_channel_model(write_channel, channel)
