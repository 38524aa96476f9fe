"""sid-data: check, copy and split data directories. The corpus subcommands are in data_corpora."""

from functools import partial
from pathlib import Path

from speakertools.cli import options
from speakertools.cli.command import arguments, command, group, log, option
from speakertools.cli.data_corpora import CORPUS_COMMANDS
from speakertools.corpora import splits
from speakertools.errors import InputError, some
from speakertools.io.data.checking import digest_of, sound_part
from speakertools.io.data.datadir import combine, foreign_files
from speakertools.io.data.kaldi_form import departures_from_kaldi, in_kaldi_order, with_plain_segments, write_data_dir
from speakertools.io.data.sources import is_data_dir, read_any, read_data_dir
from speakertools.io.kinds import is_recording_name
from speakertools.io.tables.readers import read_table
from speakertools.io.tables.text import Map, fail, invert, read_map, write_lines, write_map

main = group(
    "sid-data",
    "Prepare, check and split Kaldi data directories. A <source> may also be a folder with a subfolder per speaker.",
    "sid-data copy people data",
)
for _subcommand in CORPUS_COMMANDS:
    main.add_command(_subcommand)
_read_audio = option("--read-audio", True, "Also decode all audio, or read the features where there is none.")


def _name_foreign_files(*sources: str) -> None:
    for source in map(Path, sources):
        if is_data_dir(source) and (names := [name for name in foreign_files(source) if not is_recording_name(name)]):
            log.warning("%s: not copied, since they are no tables that we know: %s", source, some(names, 20))


@command("check", "sid-data check data", main)
@_read_audio
@arguments("<source>")
def check(source: str, read_audio: bool) -> None:
    """Report all the problems of a data directory at once.

    As in Kaldi, a table such as text, spk2gender or utt2dur must have a line for every key.
    """
    problems: list[str] = []
    data = sound_part(Path(source), read_audio, problems.append)
    for problem in problems:
        log.error("%s", problem)
    if problems:
        raise InputError(
            f"{source} has {len(problems)} problem(s); correct them, or drop their utterances with sid-data fix"
        )
    if is_data_dir(Path(source)) and (departures := list(departures_from_kaldi(Path(source), data))):
        log.warning("Kaldi would refuse this, so run sid-data fix before you use it there: %s", "; ".join(departures))
    log.info("%d utterances of %d speakers, no problems", len(data.utt2spk), len(data.spk2utt))


@command("fix", "sid-data fix data fixed_data", main)
@_read_audio
@arguments("<source>", "<data-dir>")
def fix(source: str, data_dir: str, read_audio: bool) -> None:
    """Write a copy in Kaldi's order, without the utterances that have problems. Each problem is named.

    Where ids do not sort by speaker, each gets its speaker as a prefix, and utt2orig keeps the old ids.
    """
    problems: list[str] = []
    data = with_plain_segments(sound_part(Path(source), read_audio, problems.append), problems.append)
    _name_foreign_files(source)
    for problem in problems:
        log.warning("%s", problem)
    if not data.utt2spk:
        raise InputError(f"{source}: no utterance is sound; correct the problems above")
    write_data_dir(Path(data_dir), in_kaldi_order(data))
    log.info("kept %d utterances; there were %d problem(s)", len(data.utt2spk), len(problems))


@command("copy", "sid-data copy people data", main)
@option("--skip-bad", False, "Go on without what has a problem, and name each.")
@arguments("<source>...", "<data-dir>")
def copy(source: tuple[str, ...], data_dir: str, skip_bad: bool) -> None:
    """Write one data directory, in Kaldi's order and with absolute paths, from sources that have no problems."""
    report = partial(log.warning, "skipped %s") if skip_bad else fail
    data = with_plain_segments(combine([read_any(Path(path), report) for path in source]), report)
    if not data.utt2spk:
        raise InputError("no utterance is sound; correct the problems above")
    _name_foreign_files(*source)
    write_data_dir(Path(data_dir), in_kaldi_order(data))


@command("split", "sid-data split --nj=2 data split", main)
@option("--nj", 2, "Parts to make, if there are as many speakers.", low=1)
@arguments("<data-dir>", "<folder>")
def split(data_dir: str, folder: str, nj: int) -> None:
    """Split by speaker into the data directories 1, 2... of <folder>, and write their number to num_jobs."""
    parts = splits.split_into_jobs(with_plain_segments(read_data_dir(Path(data_dir), locate=False)), nj)
    for job, part in enumerate(parts, 1):
        write_data_dir(Path(folder) / str(job), part)
    write_lines(Path(folder) / "num_jobs", [str(len(parts))])


@command("subset", "sid-data subset --per-speaker=2 data small_data", main)
@option("--having", None, "Keep only utterances that are in this table of the directory, such as text.", metavar="NAME")
@option("--per-speaker", None, "Keep at most this many utterances of each speaker.", int, low=1)
@option("--utterances", None, "Keep at most this many, taking the speakers in turn.", int, low=1)
@options.seed
@arguments("<data-dir>", "<new-data-dir>")
def subset(
    data_dir: str, new_data_dir: str, having: str | None, per_speaker: int | None, utterances: int | None, seed: int
) -> None:
    """Write a seeded subset."""
    data = read_data_dir(Path(data_dir), locate=False)
    if having and not (data := data.subset(data.tables.get(having, {}))).utt2spk:
        raise InputError(f"{data_dir} has no {having}; add it, or use a method that needs none, such as a UBM")
    write_data_dir(
        Path(new_data_dir), data.subset(splits.spread_over_speakers(data.spk2utt, per_speaker, seed)[:utterances])
    )


@command("trials", "sid-data trials --vad=ark:vad.ark --enroll-seconds=3 --window=2 data trials", main)
@option("--vad", None, "Speech decisions, which measure the seconds.", metavar="R", required=True)
@option("--num-speakers", None, "Speakers to choose, balanced by sex.  [default: all]", int, low=2)
@option("--enroll-seconds", 10.0, "Speech to enrol on.", low=0.01)
@option("--window", 5.0, "The least speech to test on, in seconds.", low=0.01)
@option("--test-seconds", 78.0, "Speech to test on, where there is so much.", low=0.01)
@option("--across-sessions", False, "Enrol in each speaker's longest session by utt2session, and test in the others.")
@option("--skip-bad", False, "Leave out the speakers with too little speech, and name them.")
@options.frame_shift
@options.seed
@arguments("<data-dir>", "<folder>")
def trials(
    data_dir: str,
    folder: str,
    vad: str,
    num_speakers: int | None,
    enroll_seconds: float,
    window: float,
    test_seconds: float,
    across_sessions: bool,
    skip_bad: bool,
    frame_shift: float,
    seed: int,
) -> None:
    """Share each speaker's utterances between <folder>/enroll and <folder>/test."""
    data = read_data_dir(Path(data_dir), locate=False)
    speech = Map(
        vad, ((key, float(decisions.sum()) * frame_shift / 1000) for key, decisions in read_table(vad, "vector"))
    )
    lengths = splits.TrialLengths(enroll_seconds, window, test_seconds)
    sides = splits.split_trials(data, speech, lengths, across_sessions, num_speakers, seed, skip_bad)
    for name, side in zip(("enroll", "test"), sides, strict=True):
        write_data_dir(Path(folder) / name, side)


@command("shuffle", "sid-data shuffle utt2spk utt2nobody", main)
@options.seed
@arguments("<map>", "<new-map>")
def shuffle(map: str, new_map: str, seed: int) -> None:
    """Deal the labels of a 'key label' file out again at random, as a control."""
    labels = read_map(map)
    write_map(new_map, dict(sorted(zip(splits.shuffled(labels, seed), sorted(labels.values()), strict=True))))


@command("disjoint", "sid-data disjoint data strangers", main)
@arguments("<background>", "<evaluation>...")
def disjoint(background: str, evaluation: tuple[str, ...]) -> None:
    """Fail if the background shares a speaker or any audio with evaluation data.

    A recording is known by its samples, so a copy counts under any name and in any lossless format.
    """
    first = read_any(Path(background))
    for other in evaluation:
        splits.require_separate_speakers(first, read_any(Path(other)))


@command("invert", "sid-data invert utt2spk -", main)
@arguments("<utt2spk>", "<spk2utt>")
def invert_map(utt2spk: str, spk2utt: str) -> None:
    """Turn a map such as utt2spk into one such as spk2utt."""
    write_map(spk2utt, invert(read_map(utt2spk)))


@command("digest", "sid-data digest data", main)
@arguments("<data-dir>...")
def digest(data_dir: tuple[str, ...]) -> None:
    """Print a checksum that changes when a table does, or an audio file's size or time."""
    write_lines("-", [digest_of(read_data_dir(Path(path), locate=False) for path in data_dir)])
