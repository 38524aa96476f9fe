"""The answers for each recording, as lines of TSV, JSON, scores or RTTM."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from speakertools.errors import InputError, StreamError
from speakertools.identify.decisions import require_prior
from speakertools.identify.speakers import Speakers
from speakertools.io.data.inputs import Inputs
from speakertools.io.data.recordings import Clip
from speakertools.io.data.rttm import rttm_line
from speakertools.io.names import distinct_keys
from speakertools.io.tables.tsv import tsv_line


def _shown(probability: float | None) -> str:
    return "" if probability is None else f"{probability:.4f}"


class Printer:
    """`form` is tsv, jsonl, scores or rttm. With a `window`, the answers are turns."""

    def __init__(
        self, speakers: Speakers, inputs: Inputs, form: str, top: int, window: float | None, prior: float
    ) -> None:
        self._speakers, self._inputs, self._form = speakers, inputs, form
        self._top, self._window, self._prior = top, window, prior
        if form != "scores":
            require_prior(prior, speakers.backend.is_calibrated)
        self._speaker_ids: dict[str, str] = {}
        self._file_ids: dict[str, str] = {}
        if form in ("scores", "rttm"):  # whose fields cannot hold spaces
            names = inputs.short_names() if form == "rttm" else {file: file for file in inputs.files}
            ids = distinct_keys(names.values())
            self._file_ids = {file: ids[name] for file, name in names.items()}
            self._speaker_ids = distinct_keys(speakers.names)

    def lines(self, threads: int) -> Iterator[list[str]]:
        """Those of one recording at a time."""
        columns = ["file", "speaker", *(["start", "end"] if self._window else []), "probability"]
        header, seen = [tsv_line(columns)] * (self._form == "tsv"), set()
        describe = self._turns if self._window else self._scores if self._form == "scores" else self._answers
        for key, lines in self._inputs.map(lambda key, clip: list(describe(key, clip)), threads):
            if (name := self._file_ids.get(key, key)) in seen and self._speaker_ids:
                raise StreamError(f"two of the inputs have the id {name}; rename one, or give them in separate runs")
            seen.add(name)
            yield header + lines
            header = []

    def _answers(self, key: str, clip: Clip) -> Iterator[str]:
        for answer in self._speakers.rank(clip, self._top, unknown_prior=self._prior):
            cells = [key, answer.speaker, _shown(answer.probability)]
            yield json.dumps({"file": key, **asdict(answer)}) if self._form == "jsonl" else tsv_line(cells)

    def _scores(self, key: str, clip: Clip) -> Iterator[str]:
        if (ratios := self._speakers.scores(clip)) is None:
            raise InputError("it holds too little speech to score; remove it")
        for name, ratio in zip(self._speakers.names, ratios, strict=True):
            yield f"{self._speaker_ids[name]} {self._file_ids.get(key, key)} {ratio:.6g}"

    def _turns(self, key: str, clip: Clip) -> Iterator[str]:
        assert self._window
        segment = clip.segment
        for turn in self._speakers.timeline(clip, self._window, unknown_prior=self._prior):
            if self._form == "tsv":
                yield tsv_line([key, turn.speaker, f"{turn.start:.2f}", f"{turn.end:.2f}", _shown(turn.probability)])
            elif self._form == "jsonl":
                origin = {"recording": segment.recording, "offset": segment.start} if segment else {}
                yield json.dumps({"file": key, **asdict(turn), **origin})
            else:
                recording, offset = (segment.recording, segment.start) if segment else (self._file_ids.get(key, key), 0)
                speaker = self._speaker_ids.get(turn.speaker, turn.speaker)
                times = turn.start + offset, turn.end + offset
                yield rttm_line(recording, segment.channel if segment else None, *times, speaker, turn.probability)
