"""Pretrained speaker networks from WeSpeaker and 3D-Speaker, run by onnxruntime on Kaldi's filterbank."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from speakertools.arrays import Floats
from speakertools.encoders.encoder import Encoding
from speakertools.errors import InputError, naming
from speakertools.features.mfcc import MfccOptions, compute_fbank
from speakertools.io.audio.decoder import FULL_SCALE
from speakertools.io.files import open_file
from speakertools.models.kernels import new_session
from speakertools.parallel import batched
from speakertools.transforms.vector import unit
from speakertools.vad.speech import FRAMES_PER_SECOND, MIN_SPEECH_FRAMES, RATE, Speech

MAX_NETWORK_BYTES = 1 << 30
# The window that each toolkit trains with, and whether its samples are within -1 and 1.
_FRAMEWORKS = {"wespeaker": ("hamming", False), "3d-speaker": ("povey", True)}
_FRAMEWORK_OF_NAMES = {("feats", "embs"): "wespeaker", ("feature", "embedding"): "3d-speaker"}  # their own exports
_PROBE_FRAMES = 200
_SAME_NETWORK_COSINE = 0.999  # of two probes. Exports and processors differ by about 1e-6, and networks by 0.1 or more.
_MIN_NETWORK_FRAMES = 50  # shorter speech is repeated, since the networks pool over strided time
_MAX_MEL_BINS = 128
Network = Callable[[Floats], Floats]  # from (recordings, frames, mel bins) to (recordings, size)


@dataclass(frozen=True)
class NetworkInput:
    """All that an embedding depends on, beside the network. A database holds every value."""

    sample_rate: int  # Hz
    mel_bins: int
    window_type: str
    sample_scale: float  # of the 16-bit scale
    remove_mean: bool
    level: float = 0.1 * FULL_SCALE  # RMS to which speech is brought, well clear of the filterbank's floor
    chunk_frames: int = 10 * FRAMES_PER_SECOND  # at least, for each run. Time per frame is flat from 4 s to 20 s.
    # The networks were trained on speech with its pauses, and do worse on words that are cut close. So each span keeps
    # the quiet frames beside it. A tone or music is not quiet. Both values were chosen on background speakers.
    pause_frames: int = 10
    pause_depth: float = 2.3  # nepers of power below the speech: 10 dB


def _network_input(session: Any) -> NetworkInput:
    metadata, inputs, outputs = session.get_modelmeta().custom_metadata_map, session.get_inputs(), session.get_outputs()
    names = (inputs[0].name, outputs[0].name) if inputs and outputs else None
    framework = metadata.get("framework", "").lower() or _FRAMEWORK_OF_NAMES.get(names)  # type: ignore[arg-type]
    shape = inputs[0].shape if len(inputs) == 1 and inputs[0].type == "tensor(float)" else []
    if framework not in _FRAMEWORKS or len(shape) != 3:
        raise InputError("this is no speaker encoder that we know; give an ONNX export from WeSpeaker or 3D-Speaker")
    if isinstance(shape[1], int):
        raise InputError(f"it takes exactly {shape[1]} frames; export it with a free time axis")
    window_type, is_normalised = _FRAMEWORKS[framework]
    rate = metadata.get("sample_rate", str(RATE))
    normalised = metadata.get("normalize_samples", str(int(is_normalised)))
    # WeSpeaker always removes the mean, although its metadata does not say so.
    normalisation = metadata.get("feature_normalize_type", "global-mean")
    mel_bins = shape[2] if isinstance(shape[2], int) else 80
    if (
        rate not in ("8000", "16000")
        or normalised not in ("0", "1")
        or normalisation not in ("", "global-mean")
        or mel_bins > _MAX_MEL_BINS
    ):
        raise InputError(
            "its metadata asks for features that we cannot make; give a network on a filterbank at 8 or 16 kHz"
        )
    remove_mean = bool(normalisation) or framework == "wespeaker"
    return NetworkInput(int(rate), mel_bins, window_type, 1 / FULL_SCALE if normalised == "1" else 1.0, remove_mean)


def require_size(path: Path) -> None:
    with open_file(path) as file:
        if file.seek(0, 2) > MAX_NETWORK_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_NETWORK_BYTES} bytes for a network; check the path")


def open_session(path: Path) -> Any:
    require_size(path)
    try:
        return new_session(str(path))
    except Exception:  # onnxruntime's errors have no common class
        raise InputError(f"{path} is not an ONNX network, or is damaged; give an export of a speaker encoder") from None


def is_same_network(first_probe: Floats, second_probe: Floats) -> bool:
    return first_probe.shape == second_probe.shape and float(first_probe @ second_probe) > _SAME_NETWORK_COSINE


def as_network(session: Any) -> Network:
    name = session.get_inputs()[0].name

    def run(features: Floats) -> Floats:
        try:
            output = np.asarray(session.run(None, {name: features})[0], np.float32)
        except Exception:
            raise InputError("the network fails on filterbank features; give an export of a speaker encoder") from None
        if output.ndim != 2 or output.shape[1] < 2 or not np.isfinite(output).all() or not output.any():
            raise InputError("the network gives no embedding; give an export of a speaker encoder")
        return output

    return run


def probe_of(network: Network, mel_bins: int, frames: int = _PROBE_FRAMES) -> Floats:
    """Its answer to noise from a fixed rule. numpy's generators may give other numbers in another version."""
    numbers = np.arange(frames * mel_bins, dtype=np.int64)
    noise = (numbers * numbers * 7919 + numbers * 104_729) % 10_007 / 10_007 * 8 - 4
    return np.asarray(unit(network(noise.astype(np.float32).reshape(1, frames, mel_bins)))[0])


@dataclass(frozen=True)
class OnnxEncoder:
    path: Path
    name: str
    settings: NetworkInput
    probe: Floats  # of the float network. It tells one network from another, whoever exported it.
    network: Network

    @classmethod
    def open(cls, path: Path) -> Self:
        """The file as it is, with the settings in its metadata."""
        session = open_session(path)
        with naming(path):
            settings, network = _network_input(session), as_network(session)
            return cls(path, path.name, settings, probe_of(network, settings.mel_bins), network)

    @property
    def part_sizes(self) -> tuple[int, ...]:
        return (len(self.probe),)

    def features(self, speech: Speech) -> Floats:
        import soxr

        settings, marks, spoken = self.settings, speech.frame_marks(), speech.spoken()
        samples = speech.samples * (settings.sample_scale * settings.level / (float(spoken.std()) + 1e-9))
        samples = samples if settings.sample_rate == RATE else soxr.resample(samples, RATE, settings.sample_rate)
        options = MfccOptions(
            settings.sample_rate, window_type=settings.window_type, num_mel_bins=settings.mel_bins, use_energy=False
        )
        features, log_energy = compute_fbank([samples], options)
        kept = np.resize(marks, len(features))
        is_quiet = log_energy < np.log(np.exp(log_energy[kept]).mean()) - settings.pause_depth
        for _ in range(settings.pause_frames):
            kept = kept | (is_quiet & np.convolve(kept, [True] * 3, "same"))
        return features[kept]

    def encode(self, stretches: Iterable[Speech], widest_suffices: bool = False) -> Iterator[Encoding]:
        spoken = ((each, self.features(each)) for each in stretches if each.frame_marks().sum() >= MIN_SPEECH_FRAMES)
        for chunk in batched(spoken, lambda pair: len(pair[1]), self.settings.chunk_frames):
            speech, features = [each for each, _ in chunk], np.concatenate([frames for _, frames in chunk])
            features = features - features.mean(axis=0) if self.settings.remove_mean else features
            vector = self.network(np.resize(features, (1, max(len(features), _MIN_NETWORK_FRAMES), features.shape[1])))
            seconds = sum(each.frame_marks().sum() / FRAMES_PER_SECOND for each in speech)
            yield Encoding(speech, [vector], [seconds], [0])
