"""The first page of an exported archive: its people, and its recordings."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from speakertools.io.data.turns import clock_time
from speakertools.io.tables.text import write_lines
from speakertools.transcripts.page import as_html, page_start

Page = tuple[str, str]  # a recording's title, and the address of its page


def _link(page: Page) -> str:
    return f'<a href="{page[1]}">{as_html(page[0])}</a>'


def _lines(title: str, pages: list[Page], times: list[tuple[Page, str, float]]) -> Iterator[str]:
    by_person: dict[str, Counter[Page]] = {}
    by_page: dict[Page, list[str]] = {page: [] for page in pages}
    for page, label, seconds in sorted(times, key=lambda each: -each[2]):
        by_person.setdefault(label, Counter())[page] += round(seconds)
        by_page[page].append(label)
    yield from page_start(title, "")
    yield "<h2>People</h2><table id=people class=index><tr><th>Speaker<th>Talk time<th>Recordings"
    for label, own in sorted(by_person.items(), key=lambda pair: (-len(pair[1]), -pair[1].total())):
        yield f"<tr><th>{as_html(label)}<td>{clock_time(own.total())}<td>{', '.join(map(_link, sorted(own)))}"
    yield "</table><h2>Recordings</h2><table id=recordings class=index><tr><th>Recording<th>Speakers"
    yield from (f"<tr><th>{_link(page)}<td>{', '.join(map(as_html, labels))}" for page, labels in by_page.items())
    yield "</table></html>"


def write_index(path: Path, title: str, pages: list[Page], times: list[tuple[Page, str, float]]) -> None:
    """`times` has the seconds of each speaker on each page."""
    write_lines(path, _lines(title, pages, times))
