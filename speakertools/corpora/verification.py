"""Corpora for verification: speakers to train on, others to calibrate on, and the trials."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speakertools.arrays import Ints, numbered, seeded
from speakertools.corpora import aishell, librispeech
from speakertools.corpora.corpus import Corpus, durations
from speakertools.corpora.splits import shuffled, spread_over_speakers
from speakertools.errors import InputError, some
from speakertools.io.data.datadir import DataDir
from speakertools.io.data.entries import wav_entry
from speakertools.io.data.recordings import Segment
from speakertools.io.data.scores import Scores, kaldi_key, parse_trials
from speakertools.io.tables.text import read_lines
from speakertools.models.scoring import members_by_label

_TARGETS, _OTHERS_PER_TARGET = 5000, 5
_DEV_SHARE, _DEV_SPEAKERS = 0.2, (4, 100)  # of the background speakers, and at least and at most
_EXCERPT_SECONDS, _LEAST_EXCERPT_SECONDS = 4.0, 2.5  # LibriSpeech's whole utterances would leave a network no errors
_VOXCELEB_LISTS = ("veri_test2.txt", "veri_test.txt")  # the cleaned list, and the first one
_VOXCELEB_FOLDERS = ("wav", "dev/wav", "test/wav", "vox1_dev_wav/wav", "vox1_test_wav/wav")


@dataclass(frozen=True)
class Sides:
    description: str
    background: DataDir
    evaluation: DataDir
    trials: Scores | None = None  # otherwise they are drawn
    dev: DataDir | None = None  # otherwise it is taken from the background


def _drawn_pairs(data: DataDir, keys: list[str], seed: int) -> tuple[Ints, Ints]:
    """(pairs, 2) of targets and of non-targets. No pair shares a session or a recording."""
    rng, sessions = seeded(seed, "trials"), data.tables.get("utt2session", {})
    speakers = numbered(data.utt2spk[key] for key in keys)
    places = numbered(sessions.get(key) or data.segment(key).recording for key in keys)

    def chosen(pairs: Ints, is_target: bool, count: int) -> Ints:
        is_possible = (np.diff(speakers[pairs])[:, 0] == 0) == is_target
        if is_target:
            is_possible &= np.diff(places[pairs])[:, 0] != 0
        return rng.permutation(np.unique(np.sort(pairs[is_possible]), axis=0))[:count]

    draws = 8 * _TARGETS // (speakers.max() + 1) + 100  # for each speaker, so that none counts more than another
    targets = chosen(
        np.vstack([rng.choice(rows, (draws, 2)) for _, rows in members_by_label(speakers)]), True, _TARGETS
    )
    count = _OTHERS_PER_TARGET * max(len(targets), _TARGETS // 10)
    return targets, chosen(rng.integers(len(keys), size=(4 * count, 2)), False, count)


def _drawn_trials(data: DataDir, name: str, seed: int) -> Iterator[tuple[str, str, bool]]:
    kinds = _drawn_pairs(data, keys := sorted(data.utt2spk), seed)
    if not all(map(len, kinds)):
        raise InputError(
            f"the {name} speakers give no trials; give two or more, with several sessions or recordings each"
        )
    for pairs, is_target in zip(kinds, (True, False), strict=True):
        yield from ((keys[first], keys[second], is_target) for first, second in pairs.tolist())


def _listed_trials(trials: Scores, data: DataDir) -> Iterator[tuple[str, str, bool]]:
    keys = {name: name if name in data.utt2spk else kaldi_key(name) for name in (*trials.models, *trials.tests)}
    if absent := [name for name, key in keys.items() if key not in data.utt2spk]:
        raise InputError(
            f"{trials.name} lists {some(absent)}, which the evaluation data lacks; give the data that it is for"
        )
    for column, row, value in zip(trials.columns.tolist(), trials.rows.tolist(), trials.values.tolist(), strict=True):
        yield keys[trials.models[column]], keys[trials.tests[row]], value == 1


def prepare(sides: Sides, per_speaker: int, seed: int) -> Corpus:
    """The parts background, dev and eval, with a trial list for each of the last two."""
    background, dev = sides.background, sides.dev
    if dev is None:
        repeated = shuffled((name for name, own in background.spk2utt.items() if len(own) > 1), seed)
        dev = background.of_speakers(repeated[: int(np.clip(_DEV_SHARE * len(repeated), *_DEV_SPEAKERS))])
        background = background.of_speakers(background.spk2utt.keys() - dev.spk2utt.keys())
    if not background.utt2spk or not dev.utt2spk:
        raise InputError("there are too few background speakers to train and to calibrate on; give twenty or more")
    parts, files = {"background": background.subset(spread_over_speakers(background.spk2utt, per_speaker, seed))}, {}
    for name, data, given in (("dev", dev, None), ("eval", sides.evaluation, sides.trials)):
        trials = sorted(_listed_trials(given, data) if given else _drawn_trials(data, name, seed))
        parts[name] = data.subset(sorted({key for *pair, _ in trials for key in pair}))
        files[f"{name}_trials.txt"] = [
            f"{first} {second} {'target' if same else 'nontarget'}" for first, second, same in trials
        ]
    return Corpus(sides.description, parts, files)


def _in_excerpts(data: DataDir, most: int) -> DataDir:
    """Up to so many of each recording."""
    segments = {
        f"{key}-{number}": Segment(key, start, min(start + _EXCERPT_SECONDS, seconds))
        for key, seconds in durations(data).items()
        for number, start in enumerate(np.arange(0, seconds - _LEAST_EXCERPT_SECONDS, _EXCERPT_SECONDS)[:most].tolist())
    }
    utt2spk, sessions = (
        {key: table[each.recording] for key, each in segments.items()}
        for table in (data.utt2spk, data.tables["utt2session"])
    )
    return replace(data, utt2spk=utt2spk, segments=segments, tables={"utt2session": sessions}).subset(segments)


def of_librispeech(root: Path) -> Sides:
    name, background, evaluation = librispeech.read_sides(root, False)
    dev = librispeech.read_parts(root, librispeech.DEV_PARTS)
    background = background.of_speakers(background.spk2utt.keys() - dev.spk2utt.keys())
    description = f"{name}, in trials of up to {_EXCERPT_SECONDS:g} s across chapters"
    return Sides(description, _in_excerpts(background, 4), _in_excerpts(evaluation, 1), None, _in_excerpts(dev, 1))


def of_synthetic(root: Path, seed: int) -> Sides:
    corpus = aishell.prepare(root, seed)
    return Sides(corpus.description, corpus.parts["background"], corpus.parts["eval"])


def read_trials(path: Path) -> Scores:
    return parse_trials(path, read_lines(path))


def of_voxceleb1(root: Path, trials: Path | None) -> Sides:
    """All speakers who are not in the list are the background."""
    home = root / "voxceleb1" if (root / "voxceleb1").is_dir() else root
    files = [file for folder in _VOXCELEB_FOLDERS for file in sorted((home / folder).glob("id*/*/[!.]*.wav"))]
    trials = trials or next((home / name for name in _VOXCELEB_LISTS if (home / name).exists()), None)
    if not files or trials is None:
        remedy = "get it from its publishers, and put wav/id10001/VIDEO/00001.wav and so on beside veri_test2.txt"
        raise InputError(f"{home} lacks VoxCeleb1's {'list' if files else 'audio'}; {remedy}")
    keys = {kaldi_key("/".join(file.parts[-3:])): file for file in files}
    data = DataDir(
        {key: wav_entry(file) for key, file in keys.items()},
        {key: file.parts[-3] for key, file in keys.items()},
        tables={"utt2session": {key: "-".join(file.parts[-3:-1]) for key, file in keys.items()}},
    )
    listed = read_trials(trials)
    tested = {kaldi_key(name).partition("-")[0] for name in (*listed.models, *listed.tests)}
    background = data.of_speakers(data.spk2utt.keys() - tested)
    return Sides(f"VoxCeleb1, {trials.name}", background, data.of_speakers(tested), listed)
