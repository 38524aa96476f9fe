"""The page, in Chromium."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import require_program
from helpers import babble, wav, write

from speakertools.archive import Archive

MARKUP = "<img src=x onerror=alert(1)></script>\"'"


@pytest.fixture(scope="module")
def browser():
    require_program("chromium", "Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """It fails the test if a script fails, or if anything is fetched."""
    page, troubles = browser.new_page(), []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or troubles.append(request.url))
    yield page
    page.close()
    assert not troubles


@pytest.fixture
def editor(page, sh):
    wav("<i>talk.wav", babble(30))
    write("labels", f"1\t5\tAnn\n6\t10\tBo\n11\t15\tAnn\n20\t21\t{MARKUP}\n")
    texts = {1: " One.", 3: " Two.", 7: " Three.", 12: " Four.", 20: f" {MARKUP}"}
    write(
        "words.json", json.dumps({"words": [{"word": text, "start": at, "end": at + 1} for at, text in texts.items()]})
    )
    sh("sid-diarize --labels=labels --transcript=words.json --html=page.html '<i>talk.wav'; rm ./*.wav")
    page.goto(Path("page.html").absolute().as_uri())
    return page


def saved(page):
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    download.value.save_as("saved.txt")
    return [
        (float(a), float(b), name)
        for a, b, name in (line.split("\t") for line in Path("saved.txt").read_text().splitlines())
    ]


def speakers_of_paragraphs(page):
    return page.locator("#paragraphs bdi").all_inner_texts()


def test_a_click_plays_that_turn_and_names_and_words_stay_text(editor):
    assert editor.locator("h1").inner_text() == "<i>talk"
    assert editor.locator("tr th:first-child").all_inner_texts() == ["Speaker", "Ann", "Bo", MARKUP]
    player = editor.locator("audio")
    editor.locator(".lane button").last.click()
    assert 20 <= player.evaluate("player => player.currentTime") < 21
    assert editor.locator("#paragraphs .current").inner_text().strip() == MARKUP
    editor.locator("button.playing").wait_for(state="detached")
    found = player.evaluate("player => [player.paused, player.currentTime, player.duration]")
    assert found == [True, pytest.approx(21.2, abs=0.3), pytest.approx(30, abs=0.2)]
    assert not editor.locator("img").count()


def test_zooming_widens_the_turns(editor):
    turn = editor.locator(".lane button").first
    before = turn.bounding_box()["width"]
    editor.keyboard.press("+")
    assert turn.bounding_box()["width"] == pytest.approx(2 * before, abs=1)
    editor.get_by_label("Zoom out").click()
    assert turn.bounding_box()["width"] == pytest.approx(before, abs=1)


def test_the_keyboard_gives_renames_merges_and_undoes(editor):
    first = saved(editor)
    for key in "ArrowRight", "ArrowRight", "1":
        editor.keyboard.press(key)
    assert speakers_of_paragraphs(editor) == ["Ann", "Ann", "Ann", MARKUP]
    for key, answer in ("r", " Ann \t Lee"), ("g", "Cy"), ("m", MARKUP):
        editor.keyboard.press(key)
        editor.keyboard.insert_text(answer)
        editor.keyboard.press("Enter")
    assert [name for *_, name in saved(editor)] == ["Ann Lee", MARKUP, "Ann Lee", MARKUP]
    editor.keyboard.press("Control+z")
    assert speakers_of_paragraphs(editor) == ["Ann Lee", "Cy", "Ann Lee", MARKUP]
    for _ in range(5):
        editor.keyboard.press("Control+z")
    assert saved(editor) == first


def test_the_mouse_cuts_a_turn_and_its_words_follow(editor):
    editor.locator(".lane button").first.click()
    editor.locator("audio").evaluate("player => { player.pause(); player.currentTime = 2.5 }")
    editor.get_by_role("button", name="Cut").click()
    editor.locator("#give").select_option(label="Bo")
    assert speakers_of_paragraphs(editor)[:2] == ["Ann", "Bo"]
    editor.locator("#names").get_by_text("Ann").click()
    editor.locator("#answer").fill("Bo")
    editor.get_by_role("button", name="OK").click()
    editor.get_by_role("button", name="Undo").click()
    assert saved(editor)[:2] == [(1, 2.5, "Ann"), (2.5, 5, "Bo")]


def test_an_archives_index_leads_to_a_page_whose_labels_correct_it(page, here):
    here("""
        mv 'clips/Ann Lee.FLAC' 'a #1 <b>?.flac'
        sid-archive add a.db ./*.flac; sid-archive export --format=html --output=out a.db
    """)
    page.goto(Path("out/index.html").absolute().as_uri())
    page.locator("#people").get_by_role("link", name="a #1 <b>?").first.click()
    page.locator("#names").get_by_text("voice-1").click()
    page.keyboard.insert_text("Zoë")
    page.keyboard.press("Enter")
    saved(page)
    here("sid-archive correct a.db ./*.flac saved.txt")
    assert ("voice-1", "Zoë") in [(each.voice, each.name) for each in Archive("a.db").voices()]
    page.get_by_role("link", name="All people").click()
    assert page.locator("h1").inner_text() == "a.db"
