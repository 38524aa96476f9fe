"""The subcommands of sid-data that fetch, generate and prepare corpora."""

from pathlib import Path

import click

from speakertools.augment.sounds import Sounds
from speakertools.cli import options
from speakertools.cli.command import arguments, command, log, option, refuse_without
from speakertools.corpora import aishell, diarization, librispeech, speechocean, synthetic, telephone, verification
from speakertools.corpora.conversations import write_calls, write_conversations, write_patterns
from speakertools.corpora.corpus import Corpus
from speakertools.corpora.download import OPENSLR, download
from speakertools.corpora.splits import require_separate_speakers
from speakertools.io.data.kaldi_form import in_kaldi_order, write_data_dir
from speakertools.io.data.sources import read_any
from speakertools.io.data.turns import read_labels
from speakertools.io.tables.text import write_lines

_RESOURCES = {
    "aishell": aishell.RESOURCES,
    "librispeech": librispeech.RESOURCES,
    "librispeech-dev": [each for each in librispeech.RESOURCES if not each.target.endswith(librispeech.TEST_PARTS)],
    "speechocean762": speechocean.RESOURCES,
}


def _write(corpus: Corpus, folder: Path) -> None:
    for name, data in corpus.parts.items():
        if name != "background" and "background" in corpus.parts:
            require_separate_speakers(corpus.parts["background"], data)
        write_data_dir(folder / name, in_kaldi_order(data))
        log.info("%s: %d utterances of %d speakers", name, len(data.utt2spk), len(data.spk2utt))
    for name, lines in corpus.files.items():
        write_lines(folder / name, lines)
    write_lines(folder / "description", [corpus.description])


@command("download", "sid-data download speechocean762 corpora")
@option("--url", OPENSLR, "OpenSLR, or a mirror of it.")
@option("--lexicon", True, "Get LibriSpeech's lexicon too, which only phone models need.")
@click.argument("corpus", type=click.Choice(list(_RESOURCES)))
@arguments("<corpora>")
def fetch(corpus: str, corpora: str, url: str, lexicon: bool) -> None:
    """Download the parts of a public corpus that the folder <corpora> lacks. A broken download resumes.

    An archive that is in the folder already is unpacked instead, and kept.
    """
    download([each for each in _RESOURCES[corpus] if lexicon or not each.is_lexicon], Path(corpora), url.rstrip("/"))


@command("synthesise", "sid-data synthesise --background-speakers=4 --eval-speakers=4 --eval-seconds=20 corpora")
@option("--background-speakers", 120, "Speakers in train.", low=1, high=5000)
@option("--background-seconds", 20.0, "Audio for each of them.", low=1, high=3600)
@option("--eval-speakers", 60, "Speakers in dev and test.", low=2, high=4000)
@option("--eval-seconds", 60.0, "Audio for each of them.", low=1, high=3600)
@options.seed
@arguments("<corpora>")
def synthesise(
    corpora: str,
    background_speakers: int,
    background_seconds: float,
    eval_speakers: int,
    eval_seconds: float,
    seed: int,
) -> None:
    """Generate synthetic Mandarin syllables with transcripts and a lexicon, in AISHELL-1's layout."""
    speakers = {
        "train": (background_speakers, background_seconds),
        "dev": (eval_speakers - eval_speakers // 3, eval_seconds),
        "test": (eval_speakers // 3, eval_seconds),
    }
    synthetic.write_corpus(Path(corpora), speakers, seed)


@command("prepare", "sid-data prepare aishell corpora prepared")
@options.seed
@click.argument("corpus", type=click.Choice(list(_RESOURCES)))
@arguments("<corpora>", "<folder>")
def prepare(corpus: str, corpora: str, folder: str, seed: int) -> None:
    """Write the data directories background and eval of a corpus, and its lexicon.

    librispeech-dev evaluates on dev-other, for choosing settings. Both LibriSpeech corpora also write eval-sessions,
    with several chapters of each speaker.
    """
    root = Path(corpora)
    if corpus == "aishell":
        prepared = aishell.prepare(root, seed)
    elif corpus == "speechocean762":
        prepared = speechocean.prepare(root)
    else:
        prepared = librispeech.prepare(root, development=corpus == "librispeech-dev")
    _write(prepared, Path(folder))


@command("prepare-telephone", "sid-data prepare-telephone spidre manifest.csv calls")
@option("--num-speakers", None, "Speakers to choose, where handsets are simulated.  [default: 45]", int, low=2)
@options.seed
@click.argument("corpus", type=click.Choice(["spidre", "librispeech", "librispeech-dev", "synthetic"]))
@arguments("<manifest|corpora>", "<folder>")
def prepare_telephone(corpus: str, manifest_corpora: str, folder: str, num_speakers: int | None, seed: int) -> None:
    """Write the data directories train and test in SPIDRE's design, with each utterance's conversation and handset.

    spidre takes a manifest of any telephone corpus, with the columns file, channel, speaker, conversation, handset
    and optionally role. The others also write background, and their audio still has to pass sid-handset.
    """
    source = Path(manifest_corpora)
    if corpus == "spidre":
        prepared = telephone.from_manifest(source, seed)
    elif corpus == "synthetic":
        prepared = telephone.from_synthetic(source, num_speakers, seed)
    else:
        prepared = telephone.from_librispeech(source, corpus == "librispeech-dev", num_speakers, seed)
    _write(prepared, Path(folder))


@command("prepare-verification", "sid-data prepare-verification own strangers people pairs")
@option("--trials", None, "For voxceleb1 or own: a list in Kaldi's or VoxCeleb's form.", metavar="FILE")
@option("--per-speaker", 40, "Background recordings of each, at most.", low=2)
@options.seed
@click.argument("corpus", type=click.Choice(["own", "librispeech", "voxceleb1", "synthetic"]))
@arguments("<source>...", "<folder>")
def prepare_verification(
    corpus: str, source: tuple[str, ...], folder: str, trials: str | None, per_speaker: int, seed: int
) -> None:
    """Write the data directories background, dev and eval, and a trial list for each of the last two.

    The source is the folder of corpora or, for own, a background and an evaluation source. Pairs that are not given are
    drawn at random, across sessions where utt2session names them.
    """
    if len(paths := list(map(Path, source))) != (2 if corpus == "own" else 1):
        raise click.UsageError("give one folder of corpora or, for own, a background and an evaluation source")
    if corpus == "own":
        background, evaluation = (in_kaldi_order(read_any(path)) for path in paths)
        listed = verification.read_trials(Path(trials)) if trials else None
        sides = verification.Sides(paths[1].resolve().name, background, evaluation, listed)
    elif corpus == "voxceleb1":
        sides = verification.of_voxceleb1(paths[0], Path(trials) if trials else None)
    else:
        refuse_without("voxceleb1 or own", "trials")
        sides = (
            verification.of_librispeech(paths[0])
            if corpus == "librispeech"
            else verification.of_synthetic(paths[0], seed)
        )
    prepared = verification.prepare(sides, per_speaker, seed)
    require_separate_speakers(prepared.parts["dev"], prepared.parts["eval"])
    _write(prepared, Path(folder))


@command("converse", "sid-data converse --sizes=2,3 --seconds=30 people talks")
@option("--sizes", "2,2,3,4,4,6,8,1", "Speakers in each conversation.", options.COUNTS)
@option("--seconds", 180.0, "Of each, at most.", low=5, high=3600)
@option("--calls", 0, "Also make this many short telephone calls between two like voices.", high=1000)
@option("--turns", None, "Also fill the turns of each recording in this RTTM file with speech.", metavar="FILE")
@options.sounds
@options.seed
@arguments("<source>", "<folder>")
def converse(
    source: str,
    folder: str,
    sizes: list[int],
    seconds: float,
    calls: int,
    turns: str | None,
    sounds: options.SoundFolders,
    seed: int,
) -> None:
    """Simulate conversations among a source's speakers, as NAME.wav with the true turns in NAME.rttm.

    One turn in seven overlaps the last. Every second conversation has a room, noise, music or a codec.
    """
    patterns, data = read_labels(turns).values() if turns else [], read_any(Path(source))
    settings = seconds, Sounds.gather(*sounds, seed, len(sizes)), seed, Path(folder)
    write_patterns(data, patterns, *settings)
    write_conversations(data, sizes, *settings)
    write_calls(data, calls, *settings)


@command("prepare-diarization", "sid-data prepare-diarization talks talk_data")
@arguments("<folder>", "<data-dir>")
def prepare_diarization(folder: str, data_dir: str) -> None:
    """Write a data directory of a folder's recordings, with its RTTM files as rttm.txt and any UEM files as uem.txt."""
    diarization.prepare(Path(folder), Path(data_dir))


CORPUS_COMMANDS = fetch, synthesise, converse, prepare, prepare_telephone, prepare_verification, prepare_diarization
