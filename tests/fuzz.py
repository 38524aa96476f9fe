"""Coverage-guided fuzzing of a parser, run by hand with atheris: python tests/fuzz.py TARGET -max_total_time=600

A target passes if it returns or raises InputError. Anything else, a warning included, is a bug.
"""

import contextlib
import io
import sys
import tempfile
import warnings
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["speakertools"]):
    from speakertools.corpora.manifest import read_manifest
    from speakertools.errors import InputError
    from speakertools.io import objects, readers, recordings, scores, specifiers, text
    from speakertools.io.tables.diag_gmm import format_diag_gmm
    from speakertools.store.lexicon import read_lexicon
    from speakertools.store.models import read_model

scratch = tempfile.TemporaryDirectory()
FILE = Path(scratch.name) / "input"


def attempt(function, *arguments):
    with contextlib.suppress(InputError):
        function(*arguments)


def specifier(data):
    typed = data.decode(errors="surrogateescape")  # only parsed, never opened
    attempt(specifiers.parse_read, typed)
    attempt(specifiers.parse_write, typed)
    attempt(specifiers.apply_range, np.zeros((10, 4)), specifiers.split_range(typed)[1] or typed)


def text_table(data):
    FILE.write_bytes(data)
    for read in (text.read_map, text.read_groups, recordings.read_segments, scores.read_scores, scores.read_truth):
        attempt(read, FILE)
    attempt(read_lexicon, FILE)
    attempt(read_manifest, FILE)
    attempt(dict, readers.read_table(f"ark:{FILE}", "any"))


def diag_gmm(data):
    FILE.write_bytes(data)
    attempt(read_model, str(FILE))


def seeds(target):
    if target == "specifier":
        return [b"ark,s,cs:cat x |", b"ark,scp,t:a,b", b"x.ark:12[0:9,1:3]"]
    if target == "diag_gmm":
        return [format_diag_gmm(np.full(2, 0.5), np.eye(2), np.ones((2, 2)), as_text) for as_text in (True, False)]
    objects.write_object(compressed := io.BytesIO(), np.eye(9, 2, dtype=np.float32), text=False, compress=True)
    manifest = b"file,channel,speaker,conversation,handset,role\ninput,A,s,1,h,test\n"
    tables = [b"a b\r\nc d\n", b"u r 0.5 -1 1\n", b"m t 0.5\n", b"m t target\n", b"a [\n 1 2\n 3 4 ]\nb 1 2\n"]
    return [*tables, manifest, b"a " + compressed.getvalue()]


if __name__ == "__main__":
    warnings.simplefilter("error")
    (corpus := Path(scratch.name) / "corpus").mkdir()
    for number, seed in enumerate(seeds(sys.argv[1])):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([sys.argv[0], str(corpus), "-max_len=600", *sys.argv[2:]], globals()[sys.argv[1]])
    atheris.Fuzz()
