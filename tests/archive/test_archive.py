"""sid-archive on episodes of real voices, in which people come back on other days."""

import json
import os
import random
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import Shell, require_program, require_test_data
from helpers import ffmpeg, tsv, wav, write
from hypothesis import given
from hypothesis import strategies as st

from speakertools.archive import Archive
from speakertools.archive.words import as_query
from speakertools.errors import InputError
from speakertools.identify import Speakers
from speakertools.io.data.turns import read_labels

CASTS = {"one": (0, 1), "two": (0, 2), "three": (1, 3)}  # who take turns of 6 s
SENTENCES = ["The café by the harbour was shut.", "Zebras OR okapis?", "我们明天去北京大学。", "Ask <b>them</b> *now*."]


def subtitles(sentences=SENTENCES):
    times = (f"00:00:{6 * at + 1:02},000 --> 00:00:{6 * at + 5:02},000" for at in range(len(sentences)))
    return "".join(
        f"{at + 1}\n{time}\n{text}\n\n" for at, (time, text) in enumerate(zip(times, sentences, strict=True))
    )


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    """The folder shows, with subtitles for one.wav, and the archive of it. Each appearance is another chapter."""
    data, folder = require_test_data(), tmp_path_factory.mktemp("episodes")
    readers = (sorted(each.iterdir()) for each in sorted((data / "corpora/LibriSpeech/test-clean").iterdir()))
    chapters = [own for own in readers if len(own) > 2][:4]

    def speech(who):
        samples = np.concatenate([soundfile.read(file)[0] for file in sorted(chapters[who].pop().glob("*.opus"))[:5]])
        return samples[:192_000] / samples.std() / 30

    for name, cast in CASTS.items():
        turns = np.stack([speech(who).reshape(2, -1) for who in cast], axis=1)
        wav(folder / "shows" / f"{name}.wav", turns.ravel())
    wav(folder / "people/Ann Lee/take.wav", speech(0))
    write(folder / "shows/one.srt", subtitles())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SID_MODELS", str(data / "models"))
        Shell(folder)("sid-archive add a.db shows/{one,two,three}.wav")
        yield folder


@pytest.fixture
def at_home(episodes, sh):
    """A copy of that, which has noticed that its files moved."""
    shutil.copytree(episodes, sh.folder, dirs_exist_ok=True)
    with closing(sqlite3.connect("a.db")) as connection, connection:
        connection.execute("UPDATE files SET path = CAST(path || '.gone' AS BLOB)")
    Archive("a.db").add("shows")
    return sh


def cast_of(archive="a.db"):
    """Each voice's episodes."""
    return {
        each.name or each.voice: sorted({Path(passage.file).stem for passage in Archive(archive).find(each.voice)})
        for each in Archive(archive).voices()
    }


LINKED = {"voice-1": ["one", "two"], "voice-2": ["one", "three"], "voice-3": ["two"], "voice-4": ["three"]}


def test_voices_are_linked_and_named_once(at_home):
    assert cast_of() == LINKED
    assert os.stat("a.db").st_mode & 0o777 == 0o600
    at_home("sid-archive name a.db voice-1 '=Ann Lee'; sid-archive voices a.db >voices.tsv")
    assert [row["recordings"] for row in tsv("voices.tsv")] == list("2211")
    assert "voice-1\t'=Ann Lee\t2\t" in Path("voices.tsv").read_text()
    at_home.fails("sid-archive name a.db voice-2 '=Ann Lee'", "talks to", "sid-archive merge")
    at_home.fails("sid-archive name a.db voice-2 speaker-1", "cannot be a name")
    at_home.fails("sid-archive name a.db Nobody Bo", "no voice or name Nobody")
    assert "kind archive\nversion 1\nrecordings 3\nvoices 4" in at_home("sid-info a.db").stdout
    at_home.fails("sid-diarize --html=a.db shows/one.wav", "archive", "would be lost")


def test_voices_merge_and_split_and_old_ids_still_lead_to_them(at_home):
    at_home("sid-archive name a.db voice-4 Cy; sid-archive merge a.db voice-4 voice-3")
    assert cast_of()["Cy"] == ["three", "two"]
    assert Archive("a.db").find("voice-4") == Archive("a.db").find("voice-3")
    assert at_home("sid-archive split a.db Cy three; sid-archive add a.db shows").stdout == "voice-5\n"
    assert (cast_of()["Cy"], cast_of()["voice-5"]) == (["two"], ["three"])
    at_home.fails("sid-archive split a.db Cy two", "no recording left")
    at_home.fails("sid-archive split a.db Cy one.wav", "does not speak in")


def test_a_speaker_database_names_voices_and_the_named_ones_make_one(at_home):
    at_home("""
        sid-enroll people people.h5; sid-archive add --speakers=people.h5 a.db shows; sid-archive name a.db 2 Bo
        sid-archive add --speakers=people.h5 new.db shows/two.wav
        sid-archive export --format=speakers --output=out a.db
    """)
    assert (cast_of()["Ann Lee"], cast_of("new.db")) == (["one", "two"], {"Ann Lee": ["two"], "voice-2": ["two"]})
    speakers = Speakers.open("out/speakers.h5")
    assert (speakers.names, speakers.identify("people/Ann Lee/take.wav").speaker) == (["Ann Lee", "Bo"], "Ann Lee")
    at_home("sid-enroll --encoder=builtin people builtin.h5")
    at_home.fails("sid-archive add --speakers=builtin.h5 a.db shows", "another encoder", "--encoder=campplus")


def test_a_file_is_known_when_it_is_moved_swapped_or_tagged_anew(at_home, monkeypatch):
    require_program("ffmpeg", "ffmpeg")
    at_home("mv shows/two.wav shows/x; mv shows/three.wav shows/two.wav; mv shows/x shows/three.wav; mv shows moved")
    with monkeypatch.context() as patch:
        patch.setattr("speakertools.archive.adding.as_clip", None)  # so that any decoding would fail
        assert Archive("a.db").add("moved").known == Archive("a.db").add("moved").known == 3
    assert (cast_of()["voice-3"], cast_of()["voice-4"]) == (["three"], ["two"])
    ffmpeg("-i moved/one.wav -metadata title=New moved/one.flac")
    os.remove("moved/one.wav")
    assert (Archive("a.db").add("moved").new, Archive("a.db").find(words="zebras")[0].file[-8:]) == ([], "one.flac")


def test_a_changed_file_replaces_its_recording_unless_that_was_corrected(at_home):
    write("labels.txt", "0\t6\tAnn\n")
    at_home("sid-archive correct a.db two labels.txt")
    for name in "two", "three":
        wav(f"shows/{name}.wav", soundfile.read(f"shows/{name}.wav")[0][:90_000])
    assert "than when you corrected it" in at_home.fails("sid-archive add a.db shows", "two.wav").stderr
    assert [round(row[1]) for row in Archive("a.db").recordings()] == [24, 6, 24]
    assert "voice-4" not in cast_of()


def test_a_bad_file_or_transcript_is_named_and_costs_no_other(at_home):
    write("shows/bad.m4a", "no sound")
    write("shows/three.json", '{"title": "not a transcript"}')
    Path("shows/two.srt").write_bytes(subtitles(["café"] * 4).encode("cp1252"))
    result = at_home.run("sid-archive add new.db shows missing.wav")
    assert result.returncode == 1
    assert all(each in result.stderr for each in ("bad.m4a", "missing.wav", "two.srt is not UTF-8", "three.json"))
    assert [row[3] for row in Archive("new.db").recordings()] == [True, False, False]
    write("shows/two.srt", subtitles(["café"] * 4))
    assert "1 new transcripts, 1 failed" in at_home("sid-archive add --skip-bad new.db shows").stderr


def test_find_combines_a_person_a_clip_and_words(at_home):
    def found(**conditions):
        return [(each.speaker, each.start, each.text) for each in Archive("a.db").find(**conditions)]

    assert found(words="HARBOUR, cafe") == [("voice-1", 1, SENTENCES[0])]
    assert found(words="北京") == found(words="大学 明天") == [("voice-1", 13, SENTENCES[2])]
    assert found(words="zebras OR") == found(words='"okapis*') == [("voice-2", 7, SENTENCES[1])]
    for words in "北大", "harbour OR zebras", "harb*", "NOT shut", "terms:shut":
        assert not found(words=words)
    assert (len(found(words="was shut", phrase=True)), found(words="shut was", phrase=True)) == (1, [])
    assert found(like="people/Ann Lee/take.wav") == found(voice="voice-1")
    assert not found(voice="voice-2", words="harbour") + found(voice="voice-2", like="people/Ann Lee/take.wav")
    at_home("sid-archive find a.db --like='people/Ann Lee/take.wav' --words=shut >found.tsv")
    ((file, start, end, speaker, probability, _),) = (row.values() for row in tsv("found.tsv"))
    assert (file, start, end, speaker) == (os.path.abspath("shows/one.wav"), "1.00", "5.00", "voice-1")
    assert float(probability) > 0.5
    at_home.fails("sid-archive find a.db --words='*'", "no word")


@given(st.text(), st.booleans())
def test_no_text_is_a_mistake_in_the_query(text, is_phrase):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE VIRTUAL TABLE search USING fts5(terms)")
        connection.execute("INSERT INTO search VALUES ('zebras')")
        try:
            assert not connection.execute("SELECT * FROM search(?)", [as_query(text, is_phrase)]).fetchall()
        except InputError:
            assert not any(map(str.isalnum, text))


def test_exports_for_all_and_for_one(at_home):
    at_home("""
        sid-archive name a.db voice-1 '../Ann <i>'; sid-archive export a.db >all.rttm
        for form in text markdown srt vtt audacity summary; do sid-archive export --format=$form --output=out a.db; done
        sid-archive export --format=audio --speaker=voice-1 --output=audio a.db
        sid-diarize --transcript=shows/one.srt --format=text shows/one.wav >alone.txt
    """)
    assert {turn.speaker for turn in read_labels("all.rttm")["two"]} == {"../Ann_<i>", "voice-3"}
    text = Path("out/one.txt").read_text()
    assert text.startswith(f"one.wav\n\n[0:01] ../Ann <i>: {SENTENCES[0]}\n\n[0:07] voice-2: Zebras")
    assert Path("alone.txt").read_text() == text.replace("../Ann <i>", "speaker-1").replace("voice-2", "speaker-2")
    assert "**../Ann \\<i\\>** (0:01): The" in Path("out/one.md").read_text()
    assert "Ask them \\*now\\*." in Path("out/one.md").read_text()
    assert "00:00:01.000 --> 00:00:05.000\n<v ../Ann &lt;i&gt;>The" in Path("out/one.vtt").read_text()
    assert "2\n00:00:07,000 --> 00:00:11,000\nvoice-2: Zebras" in Path("out/one.srt").read_text()
    seconds = [float(row["seconds"]) for row in tsv("out/summary.tsv") if row["voice"] == "voice-1"]
    files = sorted(Path("audio").glob("*/*.wav"))
    assert [soundfile.info(file).duration for file in files] == pytest.approx(seconds, abs=0.06)
    assert Archive("a.db").find(like=files[1])[0].speaker == "../Ann <i>"
    at_home.fails("sid-archive export --format=srt --output=shows a.db", "beside its recording")
    at_home.fails("sid-archive export --format=audio a.db", "--output")
    at_home.fails("rm shows/two.wav; sid-archive export --format=audio --output=audio a.db", "two.wav has moved")


def test_words_with_their_own_times_are_preferred_and_joined_as_they_were_written(at_home):
    words = [{"word": text, "start": 1 + at, "end": 1.8 + at} for at, text in enumerate([" Sun", "flowers,", " yes."])]
    write(
        "shows/two.json",
        json.dumps({"segments": [{"text": " Sunflowers, yes.", "start": 0, "end": 5, "words": words}]}),
    )
    write("shows/two.srt", subtitles(["Other words."]))
    Archive("a.db").add("shows")
    (found,) = Archive("a.db").find(words="sunflowers")
    assert (found.text, found.start, found.end) == ("Sunflowers, yes.", 1, 3.8)


def test_a_correction_moves_words_and_voiceprints_and_outlasts_all_that_follows(at_home):
    write("labels.txt", "0\t6\tAnn\r\n6\t12\tvoice-2\r\n12\t18\tAnn\r\n18,0\t24\tDee  Fox\r\n")
    at_home("sid-archive correct a.db shows/one.wav labels.txt; sid-archive add other.db shows")
    expected = {"Ann": ["one", "two"], "Dee Fox": ["one"]} | {f"voice-{n}": LINKED[f"voice-{n}"] for n in (2, 3, 4)}
    at_home(
        "touch shows/*; sid-archive add a.db shows; sid-archive merge a.db other.db; sid-archive merge other.db a.db"
    )
    assert cast_of() == expected
    for archive in "a.db", "other.db":
        assert Archive(archive).find(words="them")[0].speaker == "Dee Fox"
    last_turn = soundfile.read("shows/one.wav")[0][288_000:], 16000
    assert max(Archive("a.db").find(like=last_turn), key=lambda each: each.probability).speaker == "Dee Fox"
    write("wrong.txt", "0\t6\tvoice-99\n")
    at_home.fails("sid-archive correct a.db one wrong.txt", "wrong.txt", "no voice-99")
    write("long.txt", "0\t600\tAnn\n")
    at_home.fails("sid-archive correct a.db one long.txt", "600", "ends at")
    assert cast_of() == expected


def test_labels_that_only_count_the_speakers_are_no_ids_of_the_archive(at_home):
    write("labels.txt", "0\t6\t1\n6\t12\t2\n12\t18\t1\n18\t24\t2\n")
    Archive("a.db").correct("three", "labels.txt")
    assert cast_of() == LINKED


def test_removing_leaves_no_trace_of_a_person_or_a_recording(at_home):
    Archive("a.db").name("voice-2", "Quentin")
    with closing(sqlite3.connect("a.db")) as connection:
        query = (
            "SELECT vector FROM appearances WHERE voice = 2 UNION SELECT vector FROM voiceprints WHERE voice IN (1, 2)"
        )
        traces = [b"Quentin", b"ebras", b"okapis", b"two.wav", *(row[0][:32] for row in connection.execute(query))]
    assert all(trace in Path("a.db").read_bytes() for trace in traces)
    at_home("sid-archive remove a.db Quentin shows/two.wav")
    assert not [trace for trace in traces if trace in Path("a.db").read_bytes()]
    assert cast_of() == {"voice-1": ["one"], "voice-4": ["three"]}
    write("shows/one.srt", subtitles([*SENTENCES[:2], "A better word."]))
    Archive("a.db").add("shows/one.wav")
    assert [each.text for each in Archive("a.db").find("voice-1") if each.text] == [SENTENCES[0], "A better word."]
    assert b"okapis" not in Path("a.db").read_bytes()


def test_jobs_are_merged_with_their_voices_linked(at_home):
    write("list.txt", "shows/one.wav\r\nshows/two.wav\r\n\r\nshows/three.wav\r\n")
    at_home("sid-recipe archive work; work/run.sh --list list.txt --archive new.db --nj 5")
    assert sorted(cast_of("new.db").values()) == sorted(LINKED.values())
    assert Archive("new.db").find(words="zebras")
    assert "exp/default/jobs" not in at_home("work/run.sh --list list.txt --archive new.db").stderr
    assert not list(Path("work").rglob("*.db"))
    at_home("sid-archive add --encoder=builtin builtin.db shows/one.wav")
    at_home.fails("sid-archive merge a.db builtin.db", "another encoder")


def test_kills_and_two_writers_lose_nothing(at_home):
    write("labels.txt", "0\t12\tAnn\n12\t24\tBo\n")
    rng, work = random.Random(0), ["exec sid-archive add new.db shows", "exec sid-archive correct a.db one labels.txt"]
    for script in work * 4:
        process = at_home.start(script)
        time.sleep(rng.uniform(0.2, 1.5))
        process.kill()
        process.wait()
        assert cast_of() == LINKED or {"Ann", "Bo"} <= cast_of().keys()
    writers = [at_home.start(f"sid-archive add {name} shows") for name in ("new.db", "both.db") * 2]
    assert [each.wait() for each in writers] == [0] * 4
    for name in "new.db", "both.db":
        assert sorted(cast_of(name).values()) == sorted(LINKED.values())
        assert len(Archive(name).find(words="zebras")) == 1


def test_a_full_disk_loses_nothing(at_home):
    wav("shows/four.wav", soundfile.read("shows/one.wav")[0][5:])
    write("shows/four.srt", subtitles([" ".join(map(str, range(40_000)))]))
    limit = os.path.getsize("a.db") // 1024 + 100
    at_home.fails(f"ulimit -f {limit}; trap '' XFSZ; sid-archive add a.db shows", "a.db", "is safe")
    assert Archive("a.db").find(words="zebras")
    at_home("sid-archive add a.db shows")
    assert len(Archive("a.db").find(words="39999")) == 1


def test_what_is_no_archive_of_ours_is_refused_and_left_alone(at_home):
    with closing(sqlite3.connect("foreign.db")) as foreign, closing(sqlite3.connect("a.db")) as newer:
        foreign.execute("CREATE TABLE notes (text)")
        newer.execute("PRAGMA user_version = 2")
    write("byte", "x")
    before = {name: Path(name).read_bytes() for name in ("foreign.db", "shows/one.wav", "byte", "a.db")}
    for name in before:
        for command in f"voices {name}", f"add {name} shows/two.wav":
            at_home.fails(f"sid-archive {command}", name, "upgrade" if name == "a.db" else "not an archive")
    assert before == {name: Path(name).read_bytes() for name in before}
    at_home.fails("sid-archive voices none.db", "no archive none.db")
    at_home.fails("sid-archive add --encoder=nothing none.db shows", "no encoder")
