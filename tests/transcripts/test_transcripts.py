"""Speakers in subtitles and in recognisers' JSON, as common programs save them."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import require_test_data
from helpers import babble, wav, write
from hypothesis import given
from hypothesis import strategies as st

from speakertools.errors import InputError
from speakertools.identify import Turn, label_transcript
from speakertools.io.data.turns import read_labels
from speakertools.transcripts import attribution

HOSTILE = '<b>&"x" --> {\\an8}</script>'
TURNS = [Turn("Ann", 0, 2.1), Turn("Bö", 2.2, 5), Turn(HOSTILE, 3600, 3602)]
TALK = [Turn("Ann", 0, 5), Turn("Bo", 5.3, 10), Turn("Ann", 14, 20)]
NUMBERED = [Turn("speaker-1", 0, 5), Turn("unknown-2", 5.3, 10), Turn("speaker-1", 14, 20)]
NESTED = [Turn("Ann", 0, 20), Turn("Bo", 8, 9)]
pytestmark = pytest.mark.usefixtures("sh")


def labelled(text, turns=TALK):
    write("transcript", text)
    return label_transcript("transcript", turns)


def clock(seconds, point):
    return f"00:{seconds // 60:02.0f}:{seconds % 60:06.3f}".replace(".", point)


def srt(*cues):
    return "".join(f"{n}\n{clock(a, ',')} --> {clock(b, ',')}\n{text}\n\n" for n, (a, b, text) in enumerate(cues, 1))


def vtt(*cues):
    return "WEBVTT\n\n" + "".join(f"{clock(a, '.')} --> {clock(b, '.')}\n{text}\n\n" for a, b, text in cues)


def check(marked, turns=TALK):
    """«Text» is to be put in, and ⟦text⟧ to be taken out. Labelling the result again changes nothing."""
    expected = re.sub("⟦.*?⟧|[«»]", "", marked, flags=re.DOTALL)
    assert labelled(re.sub("«.*?»|[⟦⟧]", "", marked), turns) == expected
    assert labelled(expected, turns) == expected


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_subtitles_get_their_speakers_and_change_in_nothing_else(sh, end, mark):
    def check_saved(text):
        check(mark + text.replace("\n", end), TURNS)

    check_saved(
        "1\n00:00:00,000 --> 00:00:02,000\n«Ann: »One\ntwo  \n\n"
        "2\n00:00:02,500 --> 00:00:04,000 X1:1\n{\\an8}«Bö: »<i>3 --> 4</i>\n"
        "3\n00:00:04,000 --> 00:00:04,500\n«Bö: »No blank line before\n\n"
        "4\n00:10:00,000 --> 00:10:01,000\nMusic\n\n"
        '5\n01:00:00,000 --> 01:00:01,000\n«\u2039b\u203a&"x" --\u203a (/an8)\u2039/script\u203a: »End'
    )
    check_saved(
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
            {"word": "5", **second},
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
        ("1\n00:00:00,000 --> 00:00:02,000\nOne\n".encode("utf-16-le"), "save it as UTF-8"),
        ("1\n00:00:00,000 --> 00:00:02,000\nOne\n".encode("utf-16")[:-1], "not the utf-16"),
        (b"1\n00:00:00:12 --> 00:00:02:00\nOne\n", "line 2"),
        (b"[" * 100_000, "not valid JSON"),
        (b"1\n00:00:00,000 --> 00:00:02,000\nOne\n\n2\n00:00:03,000 -> 00:00:04,000\nTwo\n", "line 6"),
        (b"1\n00:20:00,000 --> 00:20:02,000\nOne\n", "transcript of this recording"),
    ],
)
def test_a_transcript_that_cannot_be_used_says_why(sh, text, message):
    write("transcript", text)
    with pytest.raises(InputError, match=message):
        label_transcript("transcript", TURNS)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("twice.srt", ["Ann: Good"]),
        ("whisperx.srt", ["Ann: Good", "Bo: Note: bring"]),
        ("voices.vtt", ["<v Ann>Tea?", "<v Bo>Please", "<v Ann>5 -> 6"]),
        ("teams.vtt", ["<v Ann>Fine"]),
        ("roll.vtt", ["<v Ann>are<", "<v Ann>are you well", "<v Ann>are you well", "<v Bo>yes"]),
        ("edge.json", ['"Ann"'] * 4),
        ("untimed.json", ['"Ann"'] * 5),
        ("split.json", ['"Ann"'] * 3),
        ("utf16.srt", ["Ann: Good"]),
        ("nest.srt", ["Bo: Right", "Ann: And"]),
    ],
)
def test_the_shared_cases(name, expected):
    cases = require_test_data() / "cases"
    text = label_transcript(cases / name, read_labels(cases / ("nest.txt" if name == "nest.srt" else "labels.txt"))[""])
    assert re.findall("|".join(map(re.escape, expected)), text) == expected
    assert len(re.findall("Ann|Bo|SPEAKER|S1|S2", text)) == len(expected)


@pytest.mark.parametrize(
    "marked",
    [
        srt((1, 3, "⟦Bo: ⟧«Ann: »Hi"), (6, 8, "«Bo: »Listen: hi"), (15, 16, "«Ann: »At 10:30: see http://a.b")),
        srt((1, 3, "⟦Carl: ⟧«Ann: »Hi")),
        srt((1, 3, "⟦Ann: ⟧«Ann: »Hi"), (6, 8, "«Bo: »Achtung: los"), (15, 16, "«Ann: »Hi")),
        srt((1, 3, "«Ann: »Note: bring a coat")),
        srt((1, 3, "«Ann: »Hinweis: eins"), (6, 8, "«Bo: »He said: no"), (15, 16, "«Ann: »[Music] (laughs)")),
        srt((1, 3, "⟦Carl: ⟧«Ann: »Hi"), (6, 8, "⟦Dr. Eva Ek: ⟧«Bo: »Ann: come"), (15, 16, "⟦Carl: ⟧«Ann: »Note: x")),
        srt((1, 3, "⟦Ann: Ann: ⟧«Ann: »Hi"), (6, 8, "⟦speaker-2: [SPEAKER_01]: ⟧«Bo: »Hi")),
        srt((1, 3, "⟦(speaker 0) ⟧«Ann: »Hi"), (6, 8, "⟦[speaker 1]\n⟧«Bo: »Hi"), (12, 12.5, "⟦Speaker B: ⟧Hm")),
        srt((1, 3, "{\\an8}<i>⟦SPEAKER_00: ⟧«Ann: »Hi</i>"), (6, 8, "⟦[Eva]: ⟧«Bo: »Hi")),
        srt((3, 7, "⟦Speaker 1: ⟧«Ann: »Some tea?\n⟦Speaker 2: ⟧«Bo: »Yes, do.")),
        srt((3, 7, "«Ann: »- Some tea?\n«Bo: »- Yes, do.")),
        srt((1, 3, "⟦张三\uff1a⟧«Ann: »你好"), (3, 4, "⟦张三\uff1a⟧«Ann: »再见")),
        vtt((1, 3, "⟦Eva Ek (she/her): ⟧«<v Ann>»Hi"), (6, 8, "⟦Jo's iPhone: ⟧«<v Bo>»Hi")),
        vtt((1, 3, "⟦[SPEAKER_00]: ⟧«<v Ann>»Hi"), (12, 12.5, "⟦<v SPEAKER_01>⟧Hm⟦</v>⟧"), (15, 16, "«<v Ann>»Hi")),
        vtt((1, 3, "<v.loud ⟦Eva Ek⟧«Ann»>Bo: come\nhere</v>"), (6, 8, "<v ⟦Jo⟧«Bo»>Hi</v>")),
        vtt((1, 3, "<v Ann>⟦Eva Ek: ⟧Hi"), (6, 8, "<v Bo>⟦Jo Li: ⟧Hi")),
        vtt((1, 8, "<v ⟦S1⟧«Ann»>Tea? <00:00:06.000>«</v><v Bo>»Please.</v>")),
    ],
)
def test_an_old_label_gives_way_and_text_that_looks_like_one_stays(marked):
    check(marked)


@pytest.mark.parametrize(
    "marked",
    [
        srt((1, 3, "Eva Ek: Hi"), (6, 8, "⟦[SPEAKER_01]: ⟧«unknown-2: »Hi"), (15, 16, "Eva Ek: Bye")),
        vtt((1, 3, "Eva Ek: Hi"), (6, 8, "Jo Li: Hi"), (15, 16, "Eva Ek: Bye"), (17, 18, "«<v speaker-1>»Hm")),
        vtt((1, 3, "<v Eva &amp; Jo>Hi</v>"), (6, 8, "<v ⟦Speaker 2⟧«unknown-2»>Hi</v>")),
        '[{"start": 1, "end": 3, "text": "Hi", "speaker": "Eva", "words": [{"word": "Hi"«, "speaker": "Eva"»}]}]',
        '[{"start": 6, "end": 8, "text": "Hi", "speaker": ⟦0⟧«"unknown-2"»}]',
    ],
)
def test_a_number_never_replaces_a_real_name(marked):
    check(marked, NUMBERED)


def speakers_of_words(*segments, turns=TALK):
    """Of segments written as "word start end, word, ...", by the initials of the speakers."""
    words = [
        [
            dict(zip(("word", "start", "end"), [text, *map(float, times)], strict=False))
            for text, *times in map(str.split, segment.split("|"))
        ]
        for segment in segments
    ]
    found = json.loads(labelled(json.dumps({"segments": [{"words": own} for own in words]}), turns))
    return " ".join("".join(word.get("speaker", "-")[0] for word in each["words"]) for each in found["segments"])


@pytest.mark.parametrize(
    ("segments", "turns", "expected"),
    [
        (["Is 3 4|it 4 5.2|late? 5.3 5.7", "No. 6 7"], TALK, "AAA B"),
        (["Late? 3 4.6|I 4.7 5|think 5 5.6|so. 5.6 6.4"], TALK, "ABBB"),
        (["Tea, 3 5|yes 5.4 5.9|please, 5.9 7|thanks. 7 8"], TALK, "ABBB"),
        (["some 4 4.5|tea 4.5 5|yes 5.4 5.7"], TALK, "AAB"),
        (["Late? 3 4.9|12|people 5.8 6.4|came. 6.4 7"], TALK, "ABBB"),
        (["Room 3 4|12.|Thanks. 7 8", "1990|was 15 16|1991"], TALK, "AAB AAA"),
        (["So 8 9|it 9 11.2|went 11.2 11.8|on. 11.8 12.4", "Hm. 12.4 12.8"], TALK, "BBBB -"),
        (["It 6 8|went 8 8.5|on 8.5 9|well. 9 11"], NESTED, "AAAA"),
        (["Yes. 6 7.8|Oh, 7.9 8.3|right. 8.3 9.1|So. 9.2 11"], NESTED, "ABBA"),
    ],
)
def test_a_word_goes_to_the_person_whose_sentence_it_is(segments, turns, expected):
    assert speakers_of_words(*segments, turns=turns) == expected


def test_a_cue_goes_to_the_person_whose_sentence_it_is():
    check(srt((3, 4.95, "«Ann: »Is it"), (4.95, 5.45, "«Ann: »late?"), (5.45, 5.8, "«Bo: »No.")))
    check(srt((5, 7.5, "«Ann: »One."), (7.8, 9.4, "«Bo: »Right."), (9.4, 12, "«Ann: »Two.")), NESTED)
    check(srt((7, 10, "«Ann: »On it went.")), NESTED)
    check(srt((19.3, 19.9, "«Bo: »Right.")), [Turn("Ann", 0, 20), Turn("Bo", 19.2, 20.1)])


def test_rolling_captions_repeat_their_speakers_too():
    check(
        srt(
            (3, 5.29, " \n«Ann: »are you well"),
            (5.29, 5.3, "«Ann: »are you well\n "),
            (5.3, 8, "«Ann: »are you well\n«Bo: »yes thank you"),
            (8, 10, "«Bo: »yes thank you\nand you"),
        )
    )
    check(
        vtt(
            (1, 3, "«<v Ann>»a"),
            (3, 5, "«<v Ann>»a\nb"),
            (5, 8, "«<v Ann>»a\nb\n«</v><v Bo>»c"),
            (8, 9, "«<v Ann>»b\n«</v><v Bo>»c\nd"),
        )
    )
    check(srt((0, 5.3, "«Ann: »one"), (3, 8, "«Ann: »two"), (5.3, 10, "«Bo: »three"), (8, 10, "«Bo: »four")))
    check(srt((3, 5, "«Ann: »<u>Too</u> late?"), (5, 5.6, "«Ann: »Too <u>late?</u>")))
    check(srt((4, 5.3, "«Ann: »Hello."), (5.3, 6, "«Bo: »Hello.")))


@pytest.mark.parametrize(
    ("head", "times", "label"),
    [
        ("WEBVTT\n\n3f-1/2-0", "0:0:5.5 --> 0:0:5.95", "<v Ann>"),
        ("WEBVTT\n", "0:00:05.5 --> 0:00:05.95", "<v Bo>"),
        ("WEBVTT\n", "0:05.5-->0:06", "<v Bo>"),
        ("1", "00:00:05:500 --> 00:00:06:000", "Bo: "),
        ("1", "00: 00: 05,500 --> 00: 00: 06,000", "Bo: "),
        ("1", "-00:00:00,500 --> 00:00:01,000", "Ann: "),
        ("1", "5.50 --> 6.25", "Bo: "),
    ],
)
def test_times_are_read_however_they_are_spelt(head, times, label):
    check(f"{head}\n{times}\n«{label}»From\n10:30 -> 11:00\n3 --> 4\n")


def in_words(word):
    return {"words": [word("Hi", 1, 1.4), word("there", 6, 6.5)]}


def milliseconds(text, start, end):
    return {"text": text, "start": round(1000 * start), "end": round(1000 * end), "speaker": "A"}


@pytest.mark.parametrize(
    "document",
    [
        in_words(milliseconds),
        in_words(lambda text, a, b: {"word": text, "start": str(a), "end": str(b)}),
        in_words(lambda text, a, b: {"word": text, "start_offset": 80, "end_offset": 90, "start": a, "end": b}),
        in_words(lambda text, a, b: {"word": text, "startTime": f"{a}s", "endTime": f"{b}s", "speakerTag": 1}),
        in_words(
            lambda text, a, b: {"word": text, "start_time": {"seconds": a}, "end_time": {"seconds": a, "nanos": 4e8}}
        ),
        in_words(lambda text, a, b: {"Word": text, "Offset": round(a * 1e7), "Duration": round((b - a) * 1e7)}),
        in_words(lambda text, a, b: {"word": text, "offset": f"PT{a}S", "duration": f"PT{b - a:.1f}S"}),
        in_words(lambda text, a, b: {"text": text, "offsetMilliseconds": a * 1000, "durationMilliseconds": 400}),
        in_words(lambda text, a, b: {"type": "text", "value": text, "ts": a, "end_ts": b}),
        {
            "results": {
                "items": in_words(
                    lambda text, a, b: {
                        "start_time": str(a),
                        "end_time": str(b),
                        "alternatives": [{"content": text}],
                        "speaker_label": "spk_0",
                    }
                )["words"]
            }
        },
        {
            "results": [
                {
                    "alternatives": [
                        {
                            "transcript": "Hi there",
                            **in_words(lambda text, a, b: {"word": text, "start": a, "end": b, "speaker": 0}),
                        }
                    ]
                }
            ]
        },
        {
            "entries": [
                {"text": "Hi", "startOffset": f"00:00:0{at}.0900000", "endOffset": f"00:00:0{at + 1}"} for at in (1, 6)
            ]
        },
        {"chunks": [{"text": "Hi", "timestamp": [1, 2]}, {"text": "there", "timestamp": [6, None]}]},
        [{"text": "Hi", "timestamps": {"from": f"00:00:0{at},000", "to": f"00:00:0{at},500"}} for at in (1, 6)],
        [{"text": "Hi", "start": at, "duration": 2} for at in (1, 6)],
        [{"text": "a", "start": 0, "end": 5}, {"text": "b", "start": 5, "end": 12}],
    ],
)
def test_the_json_of_common_recognisers_is_read(document):
    def without_speakers(text):
        return json.loads(text, object_hook=lambda entry: {k: v for k, v in entry.items() if "speaker" not in k})

    found = labelled(text := json.dumps(document, indent=1))
    assert re.findall(r'"speaker": (.*?),?\n', found) == ['"Ann"', '"Bo"']
    assert "spk_0" not in found
    assert without_speakers(found) == without_speakers(text)
    assert labelled(found) == found


@pytest.mark.parametrize(
    "marked",
    [
        '{"result": [{"word": "a", "start": 1, "end": 2«, "speaker": "Ann"»}]}\n{"text": ""}\n'
        '{"result": [{"word": "b\tc", "start": 6, "end": 7«, "speaker": "Bo"»}]}',
        '[{"text": "a", "start": 1, "end": 2, "speaker": {"id": 7, "name": ⟦"Eva"⟧«"Ann"»}}]',
        '[{"text": "a", "start": 1, "end": 2, "speakerDisplayName": ⟦"Eva"⟧«"Ann", "speaker": "Ann"»}]',
        '[{"start_time": 1, "end_time": 2, "alternatives": [{"content": "a", "speaker": ⟦"S1"⟧«"Ann"»}]'
        '«, "speaker": "Ann"»}]',
        '{"segments": [{"start": null, "words": [{"word": "a", "start": 1, "end": 2«, "speaker": "Ann"»}]'
        '«, "speaker": "Ann"»}]}',
        '[{"speaker": ⟦0⟧«"Bo"», "elements": [{"value": "a", "ts": 6, "end_ts": 7«, "speaker": "Bo"»}]}]',
        '[{"text": "a", "start": 1, "end": 2«, "speaker": "Ann"»}, '
        '{⟦"speaker": "S1", ⟧"text": "b", "start": 12, "end": 12}]',
        '{"segments": [{"text": "a.", "start": 4, "end": 5.3«, "speaker": "Ann"»}, '
        '{"text": "B", "start": 5.3, "end": 5.4«, "speaker": "Bo"»}], '
        '"words": [{"word": "a", "start": 4, "end": 5.3«, "speaker": "Ann"»}, '
        '{"word": "B", "start": 5.3, "end": 5.4«, "speaker": "Bo"»}]}',
    ],
)
def test_json_changes_in_its_speakers_only(marked):
    check(marked)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-8", "cp1252", "gbk", "shift_jis"])
def test_a_transcript_keeps_its_encoding(sh, encoding):
    mark, text = "\ufeff" * encoding.startswith("utf"), "café" if encoding == "cp1252" else "表示"
    write("in.srt", (mark + srt((1, 3, text))).encode(encoding))
    write("labels", "0\t5\tAnn\n")
    wav("a.wav", babble(5))
    sh("sid-diarize --labels=labels --transcript=in.srt a.wav >out.srt")
    label_transcript("in.srt", TALK, output="python.srt")
    expected = (mark + srt((1, 3, f"Ann: {text}"))).encode(encoding)
    assert Path("out.srt").read_bytes() == Path("python.srt").read_bytes() == expected


def test_names_from_rttm_get_their_spaces_back(sh):
    wav("a.wav", babble(10))
    names = ["Ann Lee", "Jo Li", "Jo_Li", "SPEAKER_07", "Guest 2"]
    keys = ["Ann_Lee", "Jo%20Li", "Jo_Li", "SPEAKER_07", "Guest_2"]
    write("typed", "".join(f"{2 * at}\t{2 * at + 2}\t{name}\n" for at, name in enumerate(names)))
    write("ours", "".join(f"SPEAKER a 1 {2 * at} 2 <NA> <NA> {key} <NA> <NA>\n" for at, key in enumerate(keys)))
    write("a.srt", srt(*((2 * at, 2 * at + 2, "Hi.") for at in range(5))))
    for labels in ("typed", "ours"):
        assert re.findall("(.*): Hi", sh(f"sid-diarize --labels={labels} --transcript=a.srt a.wav").stdout) == names


def test_a_transcript_that_runs_far_past_the_recording_is_an_error(sh):
    wav("a.wav", babble(20))
    write("labels", "0\t20\tAnn\n")
    write("long.srt", srt((1, 3, "a"), (4, 6, "b"), (8, 9, "c"), (60, 62, "d")))
    sh.fails("sid-diarize --labels=labels --transcript=long.srt a.wav", "long.srt", "60 s", "ends at 20 s")
    with pytest.raises(InputError, match="ends at 20 s"):
        label_transcript("long.srt", TALK, audio="a.wav")
    write("credits.srt", srt((1, 3, "a"), (19, 49, "b"), (24, 26, "Subtitles by Eva")))
    assert sh("sid-diarize --labels=labels --transcript=credits.srt a.wav").stdout.count("Ann: ") == 2


@pytest.mark.parametrize("is_cue_long", [False, True])
def test_one_long_label_or_cue_costs_no_more_than_the_pairs_that_it_is_in(monkeypatch, is_cue_long):
    overlap, calls = attribution._overlap, []
    monkeypatch.setattr(attribution, "_overlap", lambda *pair: calls.append(1) or overlap(*pair))
    turns = [Turn("Host", 0, 3000), *(Turn(f"Guest {at % 7}", 3 * at, 3 * at + 1) for at in range(1000))]
    cues = [(0, 3000, "Title.")] * is_cue_long + [(3 * at, 3 * at + 1, "Hi.") for at in range(1000)]
    assert labelled(srt(*cues), turns).count("Guest") == 1000
    assert len(calls) < 10 * len(cues)


@given(st.integers(0, 10_000))
def test_sentences_with_inexact_times_get_their_planted_speakers(seed):
    rng, at, turns, words, truth = np.random.default_rng(seed), 1.0, [], [], []
    for number in range(8):
        name, count, shift = "ABC"[number % 3], rng.integers(4, 9), rng.uniform(-0.3, 0.3)
        turns.append(Turn(name, at, at + 0.3 * count))
        words += [
            f"w{'.' * int(n == count - 1)} {at + shift + 0.3 * n} {at + shift + 0.3 * n + 0.3}" for n in range(count)
        ]
        truth += [name] * count
        at += 0.3 * count + rng.uniform(0, 0.3)
    assert speakers_of_words("|".join(words), turns=turns) == "".join(truth)


PARTS = ["Ann: ", "[SPEAKER_00]: ", "<v Eva>", "</v>", "<00:00:05.200>", "\n", "- ", "<i>", "</i>", "Jo: ", "1 ", "2. "]


@given(st.sampled_from([srt, vtt]), st.lists(st.lists(st.sampled_from(PARTS), max_size=8), min_size=1, max_size=3))
def test_no_spoken_word_and_no_cue_is_ever_lost(form, texts):
    text = form(*((3, 8, "0 " * (not own) + re.sub("\n+", "\n", "".join(own)).lstrip() + "9") for own in texts))
    found = labelled(text)
    assert re.findall(r"\b\d+\b|\n\n", found) == re.findall(r"\b\d+\b|\n\n", text)
