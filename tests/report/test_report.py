from html.parser import HTMLParser
from pathlib import Path

from speakertools.evaluation.identification import Interval
from speakertools.io.tables.tsv import read_tsv, tsv_line
from speakertools.report.tables import write_table

NAMES = ["<script>alert(1)</script>", "=1+1", r"a|b \input{x} $5 & 50%_#", "[x](y) *z*"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_names_stay_text_in_every_format(sh):
    labels = {"corpus": r"<i>$\frac$"}
    write_table(Path("confusions.tsv"), [{"speaker": name, "error": Interval(5, 1, 9)} for name in NAMES], labels)
    write_table(Path("eigenvalues.tsv"), [{"direction": 1, "eigenvalue": 2.0}], labels)
    assert "\n'=1+1\t" in Path("confusions.tsv").read_text()
    assert [row["speaker"] for row in read_tsv(Path("confusions.tsv"))] == NAMES
    sh("sid-report page .")
    page = Page(Path("report.html").read_text())
    assert not page.tags & {"script", "i"}
    assert {*NAMES, "5.0 [1.0, 9.0]"} <= set(page.texts)
    markdown, latex = Path("confusions.md").read_text(), Path("confusions.tex").read_text()
    assert all(text in markdown for text in (r"\<script\>", r"a\|b \\input", r"[x]\(y) \*z\*"))
    assert r"a\textbar{}b \textbackslash{}input\{x\} \$5 \& 50\%\_\#" in latex


def test_a_cell_never_adds_a_column_or_a_row():
    assert tsv_line(["a\tb\n", "-3.5", "+4912345", "-cmd|x"]) == "a\\tb\\n\t-3.5\t+4912345\t'-cmd|x"
