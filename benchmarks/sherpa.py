"""Embed files with sherpa-onnx, and nothing else: python -m benchmarks.sherpa NETWORK FILE..."""

import sys

import sherpa_onnx
import soundfile


def main(network: str, *files: str) -> None:
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(
        sherpa_onnx.SpeakerEmbeddingExtractorConfig(network, num_threads=1)
    )
    for file in files:
        stream = extractor.create_stream()
        stream.accept_waveform(*reversed(soundfile.read(file, dtype="float32")))
        stream.input_finished()
        extractor.compute(stream)


if __name__ == "__main__":
    main(*sys.argv[1:])
