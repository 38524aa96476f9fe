"""Answers and turns as lines of text, TSV, JSON, scores, RTTM or Audacity's labels."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace

from speakertools.arrays import Floats
from speakertools.backend.decisions import Answer
from speakertools.errors import InputError, StreamError
from speakertools.identify.finding import Match
from speakertools.io.data.inputs import Inputs
from speakertools.io.data.recordings import Segment
from speakertools.io.data.turns import Turn, audacity_line, clock_time, rttm_line, talk_times
from speakertools.io.names import as_key, distinct_keys, escaped, is_placeholder
from speakertools.io.tables.streams import marking_failure, open_output
from speakertools.io.tables.tsv import tsv_line

log = logging.getLogger(__name__)
ANSWER_COLUMNS = ("file", "speaker", "probability")
TURN_COLUMNS = ("file", "speaker", "start", "end", "probability")
MATCH_COLUMNS = ("file", "probability", "start", "seconds")
_SUMMARY_COLUMNS = ("file", "speaker", "seconds", "share", "turns", "probability")


def shown(probability: float | None) -> str:
    return "" if probability is None else f"{probability:.4f}"


class Lines:
    """One format, with the ids that files and speakers have where its fields cannot hold spaces."""

    def __init__(self, inputs: Inputs, form: str, speakers: Sequence[str], columns: Sequence[str] = ()) -> None:
        self.form, self.needs_ids = form, form in ("scores", "rttm")
        self.header = [tsv_line(columns or _SUMMARY_COLUMNS)] * (form in ("tsv", "summary"))
        self._names = {file: file for file in inputs.files} if form == "scores" else inputs.short_names()
        self._file_ids = distinct_keys(self._names.values()) if self.needs_ids else {}
        self._speaker_ids = distinct_keys(speakers) if self.needs_ids else {}

    def file_id(self, key: str) -> str:
        name = self._names.get(key, key)
        return self._file_ids.get(name, as_key(name))

    def speaker_id(self, name: str) -> str:
        return self._speaker_ids.get(name, as_key(name))


def answer_lines(lines: Lines, key: str, answers: Iterable[Answer]) -> Iterator[str]:
    for answer in answers:
        cells = [key, answer.speaker, shown(answer.probability)]
        yield json.dumps({"file": key, **asdict(answer)}) if lines.form == "jsonl" else tsv_line(cells)


def score_lines(lines: Lines, key: str, names: Sequence[str], scores: Floats | None) -> Iterator[str]:
    if scores is None:
        raise InputError("it holds too little speech to score; remove it")
    return (
        f"{lines.speaker_id(name)} {lines.file_id(key)} {score:.6g}" for name, score in zip(names, scores, strict=True)
    )


def match_line(lines: Lines, key: str, match: Match) -> str:
    if lines.form == "jsonl":
        return json.dumps(dict(zip(MATCH_COLUMNS, (key, match.probability, match.start, match.seconds), strict=True)))
    return tsv_line(
        [key, shown(match.probability), "" if match.start is None else f"{match.start:.2f}", f"{match.seconds:.1f}"]
    )


def _summary_lines(key: str, turns: list[Turn]) -> Iterator[str]:
    times, counts = talk_times(turns), Counter(turn.speaker for turn in turns)
    for name, seconds in times.items():
        least = min(
            (turn.probability for turn in turns if turn.speaker == name and turn.probability is not None), default=None
        )
        share = 100 * seconds / (sum(times.values()) or 1)
        yield tsv_line([key, name, f"{seconds:.1f}", f"{share:.1f}", str(counts[name]), shown(least)])


def _text_lines(key: str, turns: list[Turn]) -> Iterator[str]:
    if not turns:
        return
    times = talk_times(turns)
    yield f"{escaped(key)}: {len(times)} speaker{'s' * (len(times) > 1)}"
    width = len(clock_time(max(turn.end for turn in turns), 1))
    for turn in turns:
        start, end = (clock_time(each, 1).rjust(width) for each in (turn.start, turn.end))
        is_shown = turn.probability is not None and not is_placeholder(turn.speaker)
        yield f"  {start} to {end}  {escaped(turn.speaker)}" + (f" ({turn.probability:.0%})" if is_shown else "")
    yield "  Talk time: " + ", ".join(f"{escaped(name)} {clock_time(seconds)}" for name, seconds in times.items())


def _turn_line(lines: Lines, key: str, turn: Turn, segment: Segment | None) -> str:
    if lines.form == "tsv":
        return tsv_line([key, turn.speaker, f"{turn.start:.2f}", f"{turn.end:.2f}", shown(turn.probability)])
    if lines.form == "jsonl":
        fields = {name: value for name, value in asdict(turn).items() if name != "channel" or value is not None}
        origin = {"recording": segment.recording, "offset": segment.start} if segment else {}
        return json.dumps({"file": key, **fields, **origin})
    if lines.form == "audacity":
        return audacity_line(turn)
    if segment:
        turn = replace(turn, start=turn.start + segment.start, end=turn.end + segment.start, channel=segment.channel)
    recording = segment.recording if segment else lines.file_id(key)
    return rttm_line(recording, replace(turn, speaker=lines.speaker_id(turn.speaker)))


def turn_lines(lines: Lines, key: str, turns: Iterable[Turn], segment: Segment | None = None) -> Iterator[str]:
    if lines.form == "summary":
        return _summary_lines(key, list(turns))
    if lines.form == "text":
        return _text_lines(key, list(turns))
    return (_turn_line(lines, key, turn, segment) for turn in turns)


def print_lines(lines: Lines, recordings: Iterable[tuple[str, Iterable[str]]]) -> None:
    """Lists go out a recording at a time, and any other lines one by one, as they come."""
    header, seen = lines.header, set()
    # Scores go on to other commands, which must not take a part of them for the whole.
    with open_output("-") as stream, marking_failure(stream, "-") if lines.form == "scores" else nullcontext():

        def write(texts: Iterable[str]) -> None:
            stream.write("".join(f"{line}\n" for line in texts).encode())
            stream.flush()

        for key, own in recordings:
            if (name := lines.file_id(key)) in seen and lines.needs_ids:
                raise StreamError(f"two of the inputs have the id {name}; rename one, or give them in separate runs")
            seen.add(name)
            write(header)
            header, is_empty = [], True
            for batch in [own] if isinstance(own, list) else ([line] for line in own):
                write(batch)
                is_empty &= not batch
            if is_empty:
                log.warning("nobody speaks in %s", key)
