"""One self-contained HTML page of an experiment's results."""

import base64
import platform
from collections.abc import Iterator, Mapping
from html import escape
from importlib.resources import files

from speakertools.report.figures import FIGURES
from speakertools.report.tables import Display

_PACKAGES = ("speakertools", "numpy", "soundfile", "soxr", "h5py", "kaldiio", "matplotlib")


def _table(table: Display) -> Iterator[str]:
    yield f"<h3>{escape(table.title)}</h3><p>{escape(table.source)}</p><div class=scroll><table><thead><tr>"
    yield "".join(f"<th>{escape(cell)}</th>" for cell in table.header) + "</tr></thead><tbody>"
    for row in table.rows:
        yield "<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>"
    yield f"</tbody></table></div><p>{escape(table.legend)}</p>"


def render_page(
    findings: list[str], results: list[Display], images: Mapping[str, bytes], settings: list[Display]
) -> Iterator[str]:
    from importlib.metadata import version

    style = files(__package__).joinpath("page.css").read_text("utf-8")
    source = escape(max((table.source for table in results), key=len))
    yield '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    yield f"<title>speakertools results. {source}</title><style>{style}</style>"
    yield f"<h1>Speaker recognition results</h1><p class=findings>{escape(' '.join(findings))}</p><p>{source}</p>"
    if images:
        yield "<h2>Figures</h2><div class=figures>"
        for name, image in images.items():
            encoded = base64.b64encode(image).decode()
            yield f'<img alt="{escape(FIGURES[name][1])}" src="data:image/png;base64,{encoded}">'
        yield "</div>"
    for heading, tables in (("Tables", results), ("How it was made", settings)):
        yield f"<h2>{heading}</h2>"
        for table in tables:
            yield from _table(table)
    versions = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    yield f"<h3>Versions</h3><p>{escape(versions)}, Python {platform.python_version()}</p></html>"
