"""Turns as files: their error rate, transcripts with speakers, and the page in a real browser."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import require_program
from helpers import babble, wav, write
from hypothesis import given
from hypothesis import strategies as st
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

from speakertools.errors import InputError
from speakertools.evaluation.diarization import Spans, diarization_errors
from speakertools.identify import Turn, label_transcript
from speakertools.io.data.turns import read_labels

HOSTILE = '<b>&"x" --> {\\an8}</script>'
TURNS = [Turn("Ann", 0, 2.1), Turn("Bö", 2.2, 5), Turn(HOSTILE, 3600, 3602)]


@pytest.mark.filterwarnings("ignore:'uem' was approximated")
@given(st.integers(0, 10_000), st.sampled_from([0, 0.25]), st.booleans())
def test_the_error_rate_and_its_parts_match_pyannote(seed, collar, has_uem):
    rng, ours, theirs = np.random.default_rng(seed), [], []
    for least in (1, 0):
        starts = rng.uniform(0, 60, rng.integers(least, 25))
        times, labels = (
            np.column_stack([starts, starts + rng.uniform(0.1, 8, len(starts))]),
            rng.integers(4, size=len(starts)),
        )
        ours.append(Spans(times, labels))
        theirs.append(Annotation())
        for track, (span, label) in enumerate(zip(times, labels, strict=True)):
            theirs[-1][Segment(*span), track] = f"s{label}"
    scored = np.array([[5.0, 20], [18, 30], [40, 55]]) if has_uem else None
    uem = Timeline([Segment(*span) for span in scored]) if has_uem else None
    expected = DiarizationErrorRate(collar=2 * collar)(*theirs, uem=uem, detailed=True)
    found = diarization_errors(*ours, collar, scored)
    assert list(vars(found).values()) == pytest.approx(
        [expected[name] for name in ("total", "missed detection", "false alarm", "confusion")], abs=1e-4
    )


def rttm(*turns):
    return "".join(
        f"SPEAKER {name} 1 {start} {length} <NA> <NA> {who} <NA> <NA>\n" for name, start, length, who in turns
    )


def test_sid_eval_pools_recordings_and_names_mistakes(sh):
    write("true", ";; a comment\n" + rttm(("a", 0, 10, "x"), ("a", 10, 10, "y"), ("b", 0, 20, "x")))
    write("found", "\ufeff" + rttm(("a", 0, 12, "2"), ("a", 12, 9, "1"), ("b", 4, 16, "1")).replace("\n", "\r\n"))
    assert sh("sid-eval true found").stdout.split()[1::2] == ["17.50", "10.00", "2.50", "5.00", "40.00"]
    write("uem", "a 1 0 10\nb 1 10 20\n")
    assert sh("sid-eval --uem=uem --collar=0.5 true found").stdout.split()[1::8] == ["0.00", "18.50"]
    write("other", rttm(("c", 0, 1, "x")))
    sh.fails("sid-eval true other", "no recording c")
    sh.fails("sid-eval --top=2 true found", "--top")
    write("bad", rttm(("a", 0, -1, "x")))
    sh.fails("sid-eval true bad", "bad, line 1", "-1")


def test_labels_are_read_as_people_save_them(sh):
    write("labels", "\ufeff1,5\t2,25\tAnn Lee\r\n\\\t100\t200\r\n3\t3\tpoint\r\n")
    write("typed", rttm(("a", 1.5, 0.75, "Ann Lee")))
    assert read_labels("labels") == {"": [Turn("Ann Lee", 1.5, 2.25)]}
    assert read_labels("typed") == {"a": [Turn("Ann Lee", 1.5, 2.25, None, 0)]}
    write("shifted", rttm(("my talk", 1, 2, "Ann")))
    with pytest.raises(InputError, match="line 1"):
        read_labels("shifted")
    for error in ("#N/A", "#NV", "#VALUE!", "#DIV/0!", "#NAME?", "#¡REF!"):
        write("spreadsheet", f"# start end name\n{error}\t2\tAnn\n3\t4\tBo\n")
        with pytest.raises(InputError, match=f"line 2: '{error[:-1]}"):
            read_labels("spreadsheet")
    write("remarks", "#Speakers\n#TODO check\n#Done!\n#" + rttm(("a", 0, 1, "Bo")) + rttm(("a", 1.5, 0.75, "Ann Lee")))
    assert read_labels("remarks") == read_labels("typed")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_subtitles_get_their_speakers_and_change_in_nothing_else(sh, end, mark):
    def check(text):
        text = mark + text.replace("\n", end)
        write("cues", re.sub("«.*?»", "", text))
        assert label_transcript("cues", TURNS) == re.sub("[«»]", "", text)

    check(
        "1\n00:00:00,000 --> 00:00:02,000\n«Ann: »One\ntwo  \n\n"
        "2\n00:00:02,500 --> 00:00:04,000 X1:1\n{\\an8}«Bö: »<i>3 --> 4</i>\n"
        "3\n00:00:04,000 --> 00:00:04,500\n«Bö: »No blank line before\n\n"
        "4\n00:10:00,000 --> 00:10:01,000\nMusic\n\n"
        '5\n01:00:00,000 --> 01:00:01,000\n«\u2039b\u203a&"x" --\u203a (/an8)\u2039/script\u203a: »End'
    )
    check(
        "WEBVTT\n\nNOTE 1 2\n\nfirst\n00:00.000 --> 00:04.000 align:start\n"
        "«<v Ann>»One <00:01.000>two <00:00:02.300>«</v><v Bö>»three\n\n"
        '01:00:00.000 --> 01:00:01.000\n«<v &lt;b&gt;&amp;"x" --&gt; {\\an8}&lt;/script&gt;>»End\n'
    )


@pytest.mark.parametrize("indent", [None, 2])
def test_whispers_json_gets_a_speaker_for_each_word(sh, indent):
    def transcript(*speakers):
        first, second, both = ({"speaker": name} if name else {} for name in speakers)
        words = [
            {"word": " {a", "start": 0.5, "end": 1, **first},
            {"word": '"speaker": }', "start": 2.4, "end": 4.9, **second},
            {"word": "5"},
        ]
        return "\ufeff" + json.dumps(
            {"segments": [{"start": 0.5, "end": 4.9, "text": "ü", "words": words, **both}]},
            indent=indent,
            ensure_ascii=False,
        )

    for old in (None, "SPEAKER_00"):
        write("words.json", transcript(old, old, old))
        assert label_transcript("words.json", TURNS) == transcript("Ann", "Bö", "Bö")
    write("cpp.json", '{"transcription": [{"offsets": {"from": 2500, "to": 3000}, "text": "x", "p": 1.50}]}')
    assert label_transcript("cpp.json", TURNS).endswith('1.50, "speaker": "Bö"}]}')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"plain words", "no text with times"),
        (b'{"segments": [', "not valid JSON"),
        ("1\n00:00:00,000 --> 00:00:02,000\nOne\n".encode("utf-16"), "UTF-8"),
        (b"1\n00:00:00,000 --> 00:00:02,000\nOne\n\n2\n00:00:03,000 -> 00:00:04,000\nTwo\n", "line 6"),
        (b"1\n00:20:00,000 --> 00:20:02,000\nOne\n", "transcript of this recording"),
    ],
)
def test_a_transcript_that_cannot_be_used_says_why(sh, text, message):
    write("transcript", text)
    with pytest.raises(InputError, match=message):
        label_transcript("transcript", TURNS)


def test_a_click_on_the_page_plays_that_turn_and_names_stay_text(sh):
    require_program("chromium", "Chromium")
    from playwright.sync_api import sync_playwright

    name = "<img src=x onerror=alert(1)></script>\"'"
    wav("<i>talk.wav", babble(30))
    write("labels", f"1\t5\tAnn\n20\t21\t{name}\n")
    sh("sid-diarize --labels=labels --html=page.html '<i>talk.wav'; rm ./*.wav")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url.partition(":")[0]))
        page.goto(Path("page.html").absolute().as_uri())
        assert page.locator("h1").inner_text() == "<i>talk"
        assert page.locator("tr th:first-child").all_inner_texts() == ["Speaker", "Ann", name]
        player = page.locator("audio")
        page.locator("button").last.click()
        assert 20 <= player.evaluate("player => player.currentTime") < 21
        page.locator("button.playing").wait_for(state="detached")
        assert player.evaluate("player => [player.paused, player.currentTime, player.duration]") == [
            True,
            pytest.approx(21.2, abs=0.3),
            pytest.approx(30, abs=0.2),
        ]
        assert set(requests) <= {"file", "blob"}
