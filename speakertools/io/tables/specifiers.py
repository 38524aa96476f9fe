"""Parse Kaldi's read and write specifiers, and the ranges of scp entries."""

import re
from dataclasses import dataclass

from speakertools.arrays import Array
from speakertools.errors import InputError, StreamError

# Readers detect text or binary and need no order, so only `p` and `t` change anything.
_FLAGS = {"t", "b", "s", "ns", "cs", "ncs", "o", "no", "p", "np", "f", "nf", "bg"}
_SPECIFIER = re.compile(r"([a-z]+(?:, *[a-z]+)*):(.*)", re.DOTALL)
_RANGED = re.compile(r"(.+)\[([0-9:, ]*)\]", re.DOTALL)
_SPAN = re.compile(r"([0-9]{1,10}):([0-9]{1,10})")
# Kaldi's own sub-segmenting writes row ranges that end up to this far past the matrix.
_ROW_OVERSHOOT = 3


@dataclass(frozen=True)
class ReadSpecifier:
    source: str
    is_script: bool
    permissive: bool


@dataclass(frozen=True)
class WriteSpecifier:
    archive: str | None
    script: str | None
    text: bool


def is_specifier(text: str) -> bool:
    match = _SPECIFIER.fullmatch(text)
    return match is not None and not {"ark", "scp"}.isdisjoint(re.split(", *", match[1]))


def as_specifier(name: str) -> str:
    """What a user who gave a bare file name most likely meant."""
    return f"{'scp' if name.endswith('.scp') else 'ark'}:{name}"


def _split(specifier: str) -> tuple[list[str], list[str], str]:
    match = _SPECIFIER.fullmatch(specifier)
    if not match or not is_specifier(specifier):
        raise StreamError(f"'{specifier}' is not a table specifier; write '{as_specifier(specifier)}'")
    words = re.split(", *", match[1])
    kinds = [word for word in words if word in ("ark", "scp")]
    flags = [word for word in words if word not in kinds]
    if unknown := sorted(set(flags) - _FLAGS):
        raise StreamError(f"'{specifier}' has the unknown flag '{unknown[0]}'; use {' '.join(sorted(_FLAGS))}")
    if not match[2].strip() or "\0" in match[2]:
        raise StreamError(f"'{specifier}' names no file; put a path, '-' or a pipe after the colon")
    return kinds, flags, match[2]


def _last_is(flags: list[str], on: str, off: str) -> bool:
    return [flag for flag in flags if flag in (on, off)][-1:] == [on]


def parse_read(specifier: str) -> ReadSpecifier:
    kinds, flags, source = _split(specifier)
    if len(kinds) != 1:
        raise StreamError(f"'{specifier}' cannot be read; give either 'ark:' or 'scp:'")
    return ReadSpecifier(source, kinds == ["scp"], _last_is(flags, "p", "np"))


def parse_write(specifier: str) -> WriteSpecifier:
    kinds, flags, target = _split(specifier)
    text = _last_is(flags, "t", "b")
    if kinds == ["ark"]:
        return WriteSpecifier(target, None, text)
    if kinds == ["scp"]:
        return WriteSpecifier(None, target, text)
    archive, _, script = target.partition(",")
    if kinds != ["ark", "scp"] or not archive or not script:
        raise StreamError(f"'{specifier}' cannot be written; the form is 'ark,scp:feats.ark,feats.scp'")
    return WriteSpecifier(archive, script, text)


def split_range(entry: str) -> tuple[str, str | None]:
    match = _RANGED.fullmatch(entry)
    return (match[1], match[2]) if match else (entry, None)


def apply_range(array: Array, ranges: str) -> Array:
    """Select inclusive `rows` or `rows,columns`, where `:` means all."""
    spans = [span.strip() for span in ranges.split(",")]
    if len(spans) > array.ndim:
        raise InputError(f"the range [{ranges}] has more parts than the shape {array.shape}; correct the scp entry")
    slices = []
    for span, size, slack in zip(spans, array.shape, (_ROW_OVERSHOOT, 0), strict=False):
        match = _SPAN.fullmatch(f"0:{size - 1}" if span == ":" else span)
        if not match or not int(match[1]) <= int(match[2]) < size + slack or int(match[1]) >= size:
            raise InputError(f"the range [{ranges}] does not fit the shape {array.shape}; correct the scp entry")
        slices.append(slice(int(match[1]), int(match[2]) + 1))
    return array[tuple(slices)]
