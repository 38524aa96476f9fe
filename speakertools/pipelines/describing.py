"""What any table or file holds, for sid-info."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from speakertools.arrays import Array
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.plda import Plda
from speakertools.errors import InputError
from speakertools.io.audio.file import AudioFile
from speakertools.io.data.recordings import read_clips
from speakertools.io.data.scores import parse_trials, read_scores
from speakertools.io.data.sources import read_any
from speakertools.io.data.turns import is_rttm, parse_rttm
from speakertools.io.files import head_of
from speakertools.io.hdf5 import kind_in, open_hdf5
from speakertools.io.kinds import HDF5_SIGNATURE, is_recording_name
from speakertools.io.tables.diag_gmm import is_diag_gmm
from speakertools.io.tables.objects import kind_of
from speakertools.io.tables.readers import is_table, read_lone_object, read_table
from speakertools.io.tables.specifiers import is_specifier, parse_read
from speakertools.io.tables.streams import is_command, split_offset
from speakertools.io.tables.text import read_entries, read_lines
from speakertools.models.gmm import Gmm
from speakertools.models.hmm import PhoneHmm, gaussians_of
from speakertools.store import plda, prepared
from speakertools.store.backend import read_backend
from speakertools.store.background import read_background
from speakertools.store.database import read_database
from speakertools.store.detector import read_detector
from speakertools.store.eigenspace import read_eigenspace
from speakertools.store.models import read_model
from speakertools.store.stats import read_lda_stats

Facts = dict[str, object]
_ARCHIVE_START = re.compile(rb"\s*\S+[ \t]+(\0B|\[)")
_WAV_ARCHIVE_START = re.compile(rb"\S+ RIFF")


def _range(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{end:.10g}" for end in (ordered[0], ordered[-1])))


def _of_arrays(arrays: Iterable[Array]) -> Facts:
    kinds: Counter[str] = Counter()
    types, rows, columns, are_gmms = set(), [], set(), True
    for array in arrays:
        kinds[kind_of(array)] += 1
        types.add(array.dtype.name)
        rows.append(len(array))
        columns |= set(array.shape[1:])
        try:
            are_gmms = are_gmms and array.ndim == 2 and bool(Gmm.from_matrix(array))
        except InputError:
            are_gmms = False
    facts: Facts = {
        "holds": "GMM" if are_gmms else ", ".join(kinds),
        "type": ", ".join(sorted(types)),
        "count": len(rows),
    }
    if are_gmms:
        return facts | {"gaussians": _range(rows), "dim": _range(each // 2 for each in columns)}
    if columns:
        return facts | {"rows": _range(rows), "total_rows": sum(rows), "dim": _range(columns)}
    return facts | {"length" if "integer vector" in kinds else "dim": _range(rows)}


def _of_audio(recordings: Iterable[AudioFile]) -> Facts:
    sizes = [(audio.frames / audio.rate, audio.rate, audio.channels) for audio in recordings]
    seconds, rates, channels = zip(*sizes, strict=True)
    return {"count": len(sizes), "seconds": f"{sum(seconds):.2f}", "rate": _range(rates), "channels": _range(channels)}


def _lists_audio(name: str) -> bool:
    specifier = parse_read(name)
    if not Path(specifier.source).is_file():  # a pipe can be read only once
        return False
    if not specifier.is_script:
        return bool(_WAV_ARCHIVE_START.match(head_of(specifier.source)))
    entry = next(iter(read_entries(name).values()))
    return Path(specifier.source).name.startswith("wav") or (
        split_offset(entry)[1] is None and is_recording_name(entry)
    )


def _of_table(name: str) -> Facts:
    if is_specifier(name) and _lists_audio(name):
        return {"kind": "table", "holds": "audio", **_of_audio(clip.audio for _, clip in read_clips(name))}
    return {"kind": "table", **_of_arrays(array for _, array in read_table(name, "any"))}


def _of_model(path: str) -> Facts:
    gmm = gaussians_of(model := read_model(path))
    states = {"phones": len(model.phones), "states": len(model.gmms)} if isinstance(model, PhoneHmm) else {}
    return {**states, "gaussians": gmm.size, "dim": gmm.dim}


def _of_backend(backend: CosineBackend) -> Facts:
    return {
        "backend": backend.name,
        "cohort": max(map(len, backend.cohorts), default=0),
        "calibrated": str(backend.is_calibrated).lower(),
    }


def _of_plda(model: Plda) -> Facts:
    return {"dim": len(model.psi), "speaker_variance": _range(model.psi.round(4))}


def _of_database(path: str) -> Facts:
    database = read_database(path)
    seconds = f"{database.embeddings.seconds[:, -1].sum():.1f}"
    sizes = {"speakers": len(database.names), "recordings": len(database.owners), "speech_seconds": seconds}
    return {
        **sizes,
        "encoder": database.encoder.name,
        "dim": sum(database.encoder.part_sizes),
        **_of_backend(database.backend),
    }


def _of_statistics(path: str) -> Facts:
    with open_hdf5(path, "statistics file") as file:
        moments = file.floats("moments", None, None)
    return {"gaussians": len(moments), "dim": moments.shape[1] // 2, "frames": round(moments[:, 0].sum())}


def _precision(quantised_graph: bytes) -> Facts:
    return {"precision": "int8" if quantised_graph else "float"}


_HDF5_FACTS: dict[str, Callable[[str], Facts]] = {
    "phone model": _of_model,
    "eigenspace": lambda path: {"directions": len((space := read_eigenspace(path)).basis), "dim": len(space.mean)},
    "statistics file": _of_statistics,
    "LDA statistics file": lambda path: {
        "classes": len((stats := read_lda_stats(path)).classes),
        "dim": len(stats.within),
        "frames": round(stats.count),
    },
    "speech detector": lambda path: {"weights": sum(each.size for each in read_detector(path).weights.values())},
    "back end": lambda path: {"dim": sum((own := read_backend(path)).part_sizes), **_of_backend(own.backend)},
    plda.KIND: lambda path: {"input_dim": (own := plda.read_plda_backend(path)).input_size, **_of_plda(own.plda)},
    "background model": lambda path: {
        "dim": sum((own := read_background(path)).encoder.part_sizes),
        **_of_backend(own.backend),
    },
    "speaker database": _of_database,
    prepared.KIND: lambda path: _precision(prepared.read_prepared(path).quantised),
    prepared.SEGMENTATION_KIND: lambda path: _precision(prepared.read_prepared_segmentation(path)),
}


def _of_hdf5(path: str) -> Facts:
    if (found := kind_in(path)) is None or found[0] not in _HDF5_FACTS:
        raise InputError(f"{path} is an HDF5 file that is damaged, or is of no kind that we know; check the path")
    return {"kind": found[0], "version": found[1], **_HDF5_FACTS[found[0]](path)}


def _of_text(path: Path) -> Facts:
    lines = list(read_lines(path))
    if is_rttm(lines):
        turns = parse_rttm(path, lines)
        speakers = {turn.speaker for own in turns.values() for turn in own}
        return {
            "kind": "RTTM",
            "count": sum(map(len, turns.values())),
            "recordings": len(turns),
            "speakers": len(speakers),
        }
    with suppress(InputError):
        pairs = parse_trials(path, lines)
        return {"kind": "trial list", "count": len(pairs.values), "targets": int(pairs.values.sum())}
    with suppress(InputError):
        pairs = read_scores(path)
        return {"kind": "scores", "count": len(pairs.values), "models": len(pairs.models), "tests": len(pairs.tests)}
    if path.suffix == ".scp" and not any(
        is_command(line.rpartition("[")[0] or line) or is_command(line) for _, line in lines
    ):
        return _of_table(f"scp:{path.absolute()}")
    fields = [len(line.split()) for _, line in lines]
    return {"kind": "text table", "count": len(lines), "fields": _range(fields or [0])}


def describe(name: str) -> Facts:
    if is_table(name) and (not Path(name).exists() or not is_specifier(name)):
        return _of_table(name)
    if (path := Path(name)).is_dir():
        data = read_any(path)
        counts = {f"{kind}s": len(data.keys(kind)) for kind in ("utterance", "speaker", "recording")}
        return {"kind": "data directory", **counts, "tables": " ".join(sorted(data.tables)) or "none"}
    if (head := head_of(name)).startswith(HDF5_SIGNATURE):
        return _of_hdf5(name)
    if is_diag_gmm(head):
        return {"kind": "Kaldi DiagGmm", **_of_model(name)}
    if plda.is_kaldi_plda(head):
        return {"kind": "Kaldi Plda", **_of_plda(plda.read_kaldi_plda(name))}
    if head.lstrip().startswith((b"\0B", b"[")):
        return {"kind": "one object", **_of_arrays([read_lone_object(name)[1]])}
    if _ARCHIVE_START.match(head) or _WAV_ARCHIVE_START.match(head):
        return _of_table(f"ark:{path.absolute()}")
    if b"\0" in head or is_recording_name(name):
        return {"kind": "recording", **_of_audio([AudioFile(path)])}
    return _of_text(path)
