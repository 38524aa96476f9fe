"""A folder of recordings with RTTM files, and perhaps UEM files, as a corpus."""

from pathlib import Path

from speakertools.errors import InputError, some
from speakertools.io.data.datadir import DataDir
from speakertools.io.data.entries import wav_entry
from speakertools.io.data.folders import audio_files
from speakertools.io.data.kaldi_form import write_data_dir
from speakertools.io.data.turns import Turn, parse_rttm, parse_unscored, read_uem, rttm_line, unscored_line
from speakertools.io.names import as_key, composed
from speakertools.io.tables.text import read_lines, write_lines


def _files(folder: Path, suffix: str) -> list[Path]:
    return sorted(file for file in folder.rglob("[!.]*") if file.suffix.lower() == suffix)


def _reference(folder: Path) -> dict[str, list[Turn]]:
    turns: dict[str, list[Turn]] = {}
    for file in _files(folder, ".rttm"):
        own = parse_rttm(file, read_lines(file))
        if twice := sorted(own.keys() & turns.keys()):
            raise InputError(f"{file}: {some(twice)} are in another RTTM file too; keep one reference for each")
        turns |= own
    return turns


def prepare(folder: Path, target: Path) -> None:
    """Write a data directory in which each recording is its own speaker, with rttm.txt and perhaps uem.txt."""
    wav: dict[str, str] = {}
    for file in audio_files(folder):
        if wav.setdefault(name := composed(as_key(file.stem)), wav_entry(file)) != wav_entry(file):
            raise InputError(f"{file}: another recording is called {name} too; rename one")
    turns = _reference(folder)
    scored = {name: spans for file in _files(folder, ".uem") for name, spans in read_uem(file).items() if name in wav}
    if not wav or (unlabelled := sorted(wav.keys() - turns.keys() - scored.keys())):
        problem = f"no RTTM file has turns of {some(unlabelled)}" if wav else "it holds no recordings"
        raise InputError(f"{folder}: {problem}; give recordings, and RTTM files whose ids are their names")
    if unheard := sorted(turns.keys() - wav.keys()):
        raise InputError(f"{folder}: there are turns of {some(unheard)}, but no such recordings; add or rename them")
    write_data_dir(target, DataDir(wav, {name: name for name in wav}))
    lines = [rttm_line(name, turn) for name in sorted(turns) for turn in turns[name]]
    for file in _files(folder, ".rttm"):
        unscored = parse_unscored(file, read_lines(file))
        lines += (unscored_line(name, *span) for name in unscored if name in wav for span in unscored[name])
    write_lines(target / "rttm.txt", lines)
    if scored:
        write_lines(target / "uem.txt", (f"{name} 1 {a} {b}" for name in sorted(scored) for a, b in scored[name]))
