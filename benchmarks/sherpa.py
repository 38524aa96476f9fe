"""sherpa-onnx and nothing else, on one thread.

python -m benchmarks.sherpa embed ENCODER FILE...
python -m benchmarks.sherpa diarize ENCODER SEGMENTATION FILE SPEAKERS...
"""

import sys
from pathlib import Path

import sherpa_onnx
import soundfile


def embed(network: str, *files: str) -> None:
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(
        sherpa_onnx.SpeakerEmbeddingExtractorConfig(network, num_threads=1)
    )
    for file in files:
        stream = extractor.create_stream()
        stream.accept_waveform(*reversed(soundfile.read(file, dtype="float32")))
        stream.input_finished()
        extractor.compute(stream)


def diarize(encoder: str, segmentation: str, *files_and_counts: str) -> None:
    model = sherpa_onnx.OfflineSpeakerSegmentationPyannoteModelConfig(segmentation)
    config = sherpa_onnx.OfflineSpeakerDiarizationConfig(
        sherpa_onnx.OfflineSpeakerSegmentationModelConfig(model, num_threads=1),
        sherpa_onnx.SpeakerEmbeddingExtractorConfig(encoder, num_threads=1),
        sherpa_onnx.FastClusteringConfig(),
    )
    diarizer = sherpa_onnx.OfflineSpeakerDiarization(config)
    for file, count in zip(files_and_counts[::2], files_and_counts[1::2], strict=True):
        config.clustering = sherpa_onnx.FastClusteringConfig(num_clusters=int(count))
        diarizer.set_config(config)
        for turn in diarizer.process(soundfile.read(file, dtype="float32")[0]).sort_by_start_time():
            print(
                f"SPEAKER {Path(file).stem} 1 {turn.start:.3f} {turn.duration:.3f} <NA> <NA> {turn.speaker} <NA> <NA>"
            )


if __name__ == "__main__":
    (embed if sys.argv[1] == "embed" else diarize)(*sys.argv[2:])
