"""The speech detector on sounds without speech and on single words, beside Silero VAD."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.answers import per_cent
from benchmarks.conditions import SoundFiles, read
from benchmarks.tasks import CLIP_SECONDS, RATE
from speakertools.arrays import Floats
from speakertools.identify import NO_SPEECH, UNKNOWN, enroll
from speakertools.identify.parts import installed_encoders
from speakertools.io.audio.decoder import FULL_SCALE
from speakertools.store.detector import read_detector
from speakertools.vad.speech import MIN_SPEECH_FRAMES, Speech

_SILERO_STEP, _SILERO_CONTEXT = 512, 64  # samples
_SILERO_THRESHOLD, _SILERO_MIN_STEPS = 0.5, 3  # its default, and 0.1 s as for ours


def _silero(path: Path) -> Callable[[Floats], bool]:
    import onnxruntime

    session = onnxruntime.InferenceSession(str(path))

    def has_speech(samples: Floats) -> bool:
        padded = np.pad(samples, (_SILERO_CONTEXT, -len(samples) % _SILERO_STEP)).astype(np.float32)
        state, count = np.zeros((2, 1, 128), np.float32), 0
        for at in range(0, len(samples), _SILERO_STEP):
            window = padded[None, at : at + _SILERO_CONTEXT + _SILERO_STEP]
            probability, state = session.run(None, {"input": window, "state": state, "sr": np.array(RATE)})
            count += probability[0, 0] > _SILERO_THRESHOLD
        return count >= _SILERO_MIN_STEPS

    return has_speech


def _clips(files: list[Path]) -> list[Floats]:
    size = CLIP_SECONDS * RATE
    return [sound[at : at + size] for sound in map(read, files) for at in range(0, max(1, len(sound) - size + 1), size)]


def detector_table(sounds: SoundFiles, words: Path, silero: Path | None) -> tuple[list[str], list[list[str]]]:
    detector = read_detector()

    def ours(samples: Floats) -> bool:
        scaled = (FULL_SCALE * samples).astype(np.float32)
        return bool(Speech(scaled, detector.spans(scaled)).frame_marks().sum() >= MIN_SPEECH_FRAMES)

    detectors = {"Ours": ours} | ({"Silero VAD": _silero(silero)} if silero else {})
    others = {"Noise": _clips(sounds.noise), "Music": _clips(sounds.music)}
    spoken = {
        f"Single words at {rate} kHz": list(map(read, sorted(words.glob(f"{band}/*/*.wav"))))
        for band, rate in (("wide", 16), ("narrow", 8))
    }
    databases = [enroll("same-10/enroll", encoder=name, threads=2) for name in installed_encoders()]
    rows = []
    for name, clips in (others | spoken).items():
        answers = (each.identify((clip, RATE)).speaker for clip in others.get(name, []) for each in databases)
        named = str(sum(answer not in (NO_SPEECH, UNKNOWN) for answer in answers)) if name in others else ""
        rows.append([name, str(len(clips)), *(per_cent(list(map(find, clips))) for find in detectors.values()), named])
    return ["Taken for speech (%)", "Clips", *detectors, "Given a name"], rows
