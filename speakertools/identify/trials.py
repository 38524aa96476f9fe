"""Score a list of pairs of recordings. Each is embedded once."""

from pathlib import Path

import numpy as np

from speakertools.backend.embeddings import Embeddings
from speakertools.backend.protocol import Side
from speakertools.errors import InputError, some
from speakertools.identify.comparing import Comparer
from speakertools.io.audio.decoder import Channel
from speakertools.io.audio.file import AudioFile
from speakertools.io.data.recordings import Clip, read_clips
from speakertools.io.data.scores import Scores, parse_trials
from speakertools.io.tables.specifiers import is_specifier
from speakertools.io.tables.table import Table, Tally
from speakertools.io.tables.text import read_lines
from speakertools.pipelines.trials import in_blocks
from speakertools.vad.energy import no_speech


def _clips(keys: list[str], source: str, channel: Channel, skip_bad: bool, trials: str) -> Table[Clip]:
    if is_specifier(source) and not Path(source).exists():
        table = read_clips(source, None, channel, set(keys))
        table.tally.permissive |= skip_bad
        return table
    if not Path(source).is_dir():
        raise InputError(f"{source} is no folder; give the one that the paths of {trials} start from, or scp:wav.scp")
    if not skip_bad and (absent := [key for key in keys if not Path(source, key).exists()]):
        raise InputError(f"{trials} lists {some(absent)}, not in {source}; give the folder that its paths start from")
    paths = Table(((key, Path(source, key)) for key in keys), Tally("", skip_bad), len(keys))
    return paths.map(lambda _, path: Clip(AudioFile(path), channel))


def score_trials(
    comparer: Comparer, trials: str, source: str, channel: Channel, skip_bad: bool, threads: int
) -> tuple[Scores, Tally]:
    pairs = parse_trials(trials, read_lines(trials), labelled=False)
    places = {key: place for place, key in enumerate(dict.fromkeys([*pairs.models, *pairs.tests]))}

    def embed(_: str, clip: Clip) -> Embeddings:
        if (embedding := comparer.embed(clip)) is None:
            raise no_speech()
        return embedding

    table = _clips(list(places), source, channel, skip_bad, trials).map(embed, threads)
    embeddings = Embeddings.zeros(len(places), comparer.encoder.part_sizes).compact()
    for key, embedding in table:
        embeddings[places[key]] = embedding
    is_heard, side = np.asarray(embeddings.seconds.any(axis=1)), Side.of(embeddings, comparer.backend)
    if len(unheard := np.flatnonzero(~is_heard)) > table.tally.failed:
        absent = [key for key, place in places.items() if not is_heard[place]]
        table.tally.reject(absent[0], InputError(f"{trials} lists {some(absent)}, which the table lacks; add them"))
        table.tally.failed = len(unheard)
    first = np.array([places[key] for key in pairs.models])[pairs.columns]
    second = np.array([places[key] for key in pairs.tests])[pairs.rows]
    ratios = in_blocks(
        lambda own, other: comparer.backend.compare(side[own], side[other], by_row=True, mutually=True)[:, 0],
        first,
        second,
        sum(embeddings.part_sizes),
    )
    return pairs.with_values(np.where(is_heard[first] & is_heard[second], ratios, 0)), table.tally
