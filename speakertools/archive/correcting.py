"""Replace the turns of a recording by those of a label file."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from speakertools.archive.adding import encoder_for
from speakertools.archive.recordings import (
    Appearance,
    add_appearance,
    all_paths,
    appearances_in,
    open_clip,
    short_names,
)
from speakertools.archive.store import Store
from speakertools.archive.voices import checked_name, label_of, matching_voice, name_of, new_voice, refresh, tidy
from speakertools.archive.words import words_in, write_passages
from speakertools.backend.embeddings import embed
from speakertools.diarization.voices import Voice
from speakertools.errors import InputError, naming
from speakertools.identify.labelled import require_within, stretches_by_speaker
from speakertools.identify.parts import Name
from speakertools.io.data.recordings import Clip
from speakertools.io.data.turns import ANY_RECORDING, Turn, read_labels, turns_for, with_spaced_names
from speakertools.io.names import as_key, escaped, is_placeholder
from speakertools.vad.detector import detected_speech
from speakertools.vad.speech import FRAMES_PER_SECOND, RATE, merged, within

log = logging.getLogger(__name__)
_RENAMED_SHARE = 0.5  # of a voice's time in the recording, which a new label must have to be its new name


def _turns_of(store: Store, recording: int, labels: Path | str) -> list[Turn]:
    given = read_labels(labels)
    turns = turns_for(as_key(escaped(short_names(all_paths(store))[recording])), given, labels)
    return [
        replace(turn, speaker=tidy(turn.speaker))
        for turn in (turns if ANY_RECORDING in given else with_spaced_names(turns))
    ]


def _voices_of(store: Store, clip: Clip, turns: list[Turn], encoder: Name) -> dict[str, Voice]:
    """By label, each with the embedding of what it says alone."""
    model, voices = encoder_for(store, encoder), {}
    has_sides = clip.audio.single_channel(clip.channel, 0, None) is None
    for label, alone in stretches_by_speaker(clip, turns).items():
        times = np.array([(turn.start, turn.end) for turn in turns if turn.speaker == label])
        spans = merged((times * FRAMES_PER_SECOND).round().astype(int))
        channels = Counter(stretch.channel for stretch in alone.stretches)
        channel = channels.most_common(1)[0][0] if has_sides and channels else None
        if len(spans := spans[spans[:, 1] > spans[:, 0]]):
            embedding = embed(model, detected_speech(alone.blocks(RATE), store.system.detector))
            voices[label] = Voice(channel, spans, spans, embedding)
    return voices


def _former_voice(heard: Voice, present: list[Appearance], taken: set[int]) -> int | None:
    """The voice whose label is gone, and most of whose time has this label now."""
    shared, totals = Counter[int](), Counter[int]()
    for each in (each for each in present if each.voice not in taken):
        spans = each.heard.turns.tolist()
        shared[each.voice] += sum(int(np.diff(within(heard.turns, start, stop - start)).sum()) for start, stop in spans)
        totals[each.voice] += int(np.diff(each.heard.turns).sum())
    return next((voice for voice, frames in shared.most_common() if frames > _RENAMED_SHARE * totals[voice]), None)


def _known_voice(store: Store, label: str) -> int | None:
    """A bare number is how people and corpora count the speakers of one recording, so here it is no voice's id."""
    return None if label.isdecimal() else matching_voice(store, label)


def _voice_for(store: Store, recording: int, label: str, former: int | None) -> int:
    """For a label that the archive does not have."""
    if label.lower().startswith("voice-") and is_placeholder(label):
        raise InputError(f"{store.path} has no {label}; give a name, or an id from 'sid-archive voices'")
    if is_placeholder(label) or label.isdecimal():
        return former or new_voice(store, is_pinned=True)
    name, query = checked_name(label), "SELECT count(*) FROM appearances WHERE voice = ? AND recording != ?"
    if former is None or (name_of(store, former) and store.value(query, former, recording)):
        if former:
            old = label_of(store, former)
            log.info(
                "'%s' is a new person, and '%s' stays elsewhere; to rename them, run 'sid-archive name'", name, old
            )
        return new_voice(store, name)
    log.info("%s is now '%s' in all recordings", label_of(store, former), name)
    store.run("UPDATE voices SET name = ? WHERE id = ?", name, former)
    return former


def correct(store: Store, recording: int, labels: Path | str, encoder: Name) -> None:
    digest = store.value("SELECT digest FROM recordings WHERE id = ?", recording)
    require_within(clip := open_clip(store, recording), turns := _turns_of(store, recording, labels), labels)
    heard = _voices_of(store, clip, turns, encoder)
    with store.transaction(), naming(labels):
        if store.value("SELECT digest FROM recordings WHERE id = ?", recording) != digest:
            raise InputError("its recording was removed meanwhile; add it again")
        present, words = appearances_in(store, recording), words_in(store, recording)
        voices = {label: voice for label in heard if (voice := _known_voice(store, label))}
        for label in sorted(heard.keys() - voices.keys(), key=lambda each: (-heard[each].seconds, each)):
            former = _former_voice(heard[label], present, set(voices.values()))
            voices[label] = _known_voice(store, label) or _voice_for(store, recording, label, former)
        store.run("DELETE FROM appearances WHERE recording = ?", recording)
        for label, own in heard.items():
            add_appearance(store, recording, voices[label], own)
            store.run("UPDATE voices SET is_pinned = 1 WHERE id = ?", voices[label])
        store.run("UPDATE recordings SET is_corrected = 1 WHERE id = ?", recording)
        refresh(store, [*voices.values(), *(each.voice for each in present)])
        write_passages(store, recording, words)
