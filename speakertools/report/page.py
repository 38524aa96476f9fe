"""One self-contained HTML page of an experiment's results."""

import base64
import platform
from collections.abc import Iterator, Mapping
from html import escape

from speakertools.report.figures import FIGURES
from speakertools.report.tables import Display

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff }
body { max-width: 1200px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 2em; border-bottom: 1px solid #ccd3dc } h3 { margin: 1.8em 0 .2em }
p { color: #556070; margin: .3em 0 } .scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: .2em .7em; text-align: right; } td { white-space: nowrap }
th { border-bottom: 2px solid #ccd3dc; vertical-align: bottom }
th:first-child, td:first-child { text-align: left } tbody tr:nth-child(even) { background: #f3f5f8 }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 480px), 1fr)); gap: 1em }
img { width: 100% } .findings { color: inherit; font-size: 18px; max-width: 50em }
"""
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

    source = escape(max((table.source for table in results), key=len))
    yield '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    yield f"<title>speakertools results. {source}</title><style>{_STYLE}</style>"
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
