"""The manual and the help are true: their commands run. `python tests/test_docs.py` writes docs/commands.md."""

import importlib
import os
import pty
import re
import shutil
import subprocess
import sys
import termios
import textwrap
import tomllib
from pathlib import Path

import click
import numpy as np
import pytest
import soundfile
from helpers import ROOT, wav, write

from speakertools.cli import front_door
from speakertools.io.audio.coding import encoded

INSTALLED = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
SCRIPTS = {f"sid-{name}": INSTALLED[f"sid-{name}"] for name in front_door.SUMMARIES}
# Each example may use the files of the tutorial, and of the examples before it here.
ORDER = ["sid-feats", "sid-gmm-train", "sid-hmm-train", "sid-align", "sid-mllr", "sid-eigen", "sid-lda", "sid-vector"]
ORDER += ["sid-score", "sid-vector-score", "sid-embed", "sid-enroll", "sid-identify", "sid-acc", "sid-lda-acc"]
ORDER += ["sid-data synthesise", "sid-cmvn-stats", "sid-diarize", "sid-data converse", "sid-backend-train"]
INTRODUCTION = """# Commands

`sid` lists the commands by task, and `sid identify ...` is the same as `sid-identify ...`. This page holds the `--help`
of each command. In it, `R` is a table to read and `W` is a table to write, as [formats](formats.md) explains.

To have bash complete the names and options, add `eval "$(_SID_COMPLETE=bash_source sid)"` to your `.bashrc`. For zsh
and fish, write `zsh_source` or `fish_source`. Each command can do the same under its own name, as in
`eval "$(_SID_FEATS_COMPLETE=bash_source sid-feats)"`."""


def commands():
    for name, target in SCRIPTS.items():
        main = importlib.import_module(target.partition(":")[0]).main
        yield name, main
        yield from ((f"{name} {sub}", command) for sub, command in getattr(main, "commands", {}).items())


def help_of(name, command):
    return command.get_help(click.Context(command, info_name=name, terminal_width=110, **command.context_settings))


def example_of(command):
    return textwrap.dedent(command.epilog.partition("Example:\n")[2])


def reference():
    lines = [INTRODUCTION]
    for task, summaries in front_door.COMMANDS.items():
        lines += ["", f"| {task} | |", "|---|---|"]
        lines += [f"| [`sid-{name}`](#sid-{name}) | {summary} |" for name, summary in summaries.items()]
    for name, command in commands():
        if not (name.startswith("sid-report ") and "--corpus" in command.epilog):
            lines += ["", f"{'###' if ' ' in name else '##'} {name}", "", "```", help_of(name, command), "```"]
    return "\n".join(lines) + "\n"


def test_the_command_reference_is_the_help():
    def sections(page):  # without spaces and summaries, which click's versions wrap and shorten differently
        page = re.sub(r"\nCommands:\n.*?\n\n", "", page, flags=re.DOTALL)
        return ["".join(section.split()) for section in page.split("\n##")]

    assert sections((ROOT / "docs/commands.md").read_text()) == sections(reference()), "run: python tests/test_docs.py"


def test_every_command_has_short_help_and_a_launcher():
    assert sorted(path.name for path in (ROOT / "bin").glob("sid*")) == sorted(INSTALLED) == sorted(["sid", *SCRIPTS])
    for name, command in commands():
        assert name.split()[0] in example_of(command)
        assert len(help_of(name, command).splitlines()) <= 80, name


def test_starting_a_command_imports_nothing_heavy():
    modules = ", ".join(target.partition(":")[0] for target in SCRIPTS.values())
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert not {"av", "huggingface_hub", "onnxruntime", "scipy", "h5py", "matplotlib", "soundfile", "tqdm"} & set(
        loaded.split()
    )


def test_links_in_the_manual_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("recipes/*/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
                    page,
                    anchor,
                )


@pytest.fixture
def newcomer(sh, speech):
    """The folders that the manual assumes: people, clips, strangers, meeting.wav, two episodes and two interviews."""
    speakers = sorted(speech.glob("corpora/data_aishell/wav/dev/*"))
    for name, folder in zip(["Ann", "Bo", "Cy", "Dan"], speakers, strict=True):
        *takes, clip = sorted(folder.iterdir())
        shutil.copytree(folder, f"people/{name}", ignore=shutil.ignore_patterns(clip.name))
        shutil.move(f"people/{name}/{takes[-1].name}", f"people/{name}/interview.wav")
        wav(f"clips/{name}.wav", soundfile.read(clip)[0])
    wav("meeting.wav", np.concatenate([soundfile.read(take)[0] for take in takes[:3]]))
    for episode in ("podcast", "next"):
        wav(f"{episode}.mp3", soundfile.read("meeting.wav")[0])
        write(f"{episode}.srt", "1\n00:00:01,000 --> 00:00:03,000\nHello\n")
    for day in ("monday", "tuesday"):
        write(f"interviews/{day}.srt", "1\n00:00:01,000 --> 00:00:03,000\nDown at the harbour\n")
        samples = soundfile.read("meeting.wav", dtype="int16")[0][len(day) :]
        Path(f"interviews/{day}.m4a").write_bytes(encoded([samples], 16000, "aac", 64_000))
    write("monday.labels.txt", "0\t4\tAnn Lee\n4\t8\tBo Chen\n")
    shutil.copy("clips/Ann.wav", "clip.wav")
    shutil.copytree(speech / "background", "strangers")
    return sh


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readme_and_the_tutorial_run(newcomer):
    output = ""
    for page in (
        "README.md",
        "docs/own-data.md",
        "docs/encoders.md",
        "docs/python.md",
        "docs/diarization.md",
        "docs/archive.md",
        "docs/verification.md",
    ):
        # Installing and the make targets are CI's own steps. Full-size recipes are run as miniatures elsewhere.
        for block in blocks(page, "sh"):
            if not re.search(r"^(make|pip|python3|work/run.sh|whisper) ", block, re.MULTILINE):
                output += newcomer(re.sub(r"^sid-model get.*", "", block, flags=re.MULTILINE)).stdout
        for block in blocks(page, "python"):
            write("example.py", block)
            output += newcomer("python example.py").stdout
    assert "clips/Ann.wav\tAnn\t" in output
    assert "\nerror " in output
    assert "Ann Lee: Hello" in Path("next_named.srt").read_text()


def test_every_example_in_the_help_runs(newcomer, speech):
    newcomer(f"sid-data copy {speech}/eval data; cp data/* {speech}/lexicon.txt .")
    rows = [f"clips/{name}.wav,A,{name[0] < 'C'},{name},home" for name in ("Ann", "Bo", "Cy", "Dan")]
    write("manifest.csv", "\n".join(["file,channel,speaker,conversation,handset", *rows]))
    write("results/joint.tsv", "enroll_s\tmfcc_error\tcorpus\n3\t10\tsynthetic\n")
    everything = dict(commands())
    for name in [*ORDER, *(name for name in everything if name not in ORDER)]:
        example = example_of(everything[name])
        if name == "sid-data download":  # it is there already, so nothing is fetched
            os.makedirs("corpora/speechocean762")
        if name in ("sid-model get", "sid-model remove"):  # test_hub.py runs those against its own server
            continue
        if not isinstance(everything[name], click.Group) and "exp/" not in example:  # the recipes' tests run those
            newcomer(example.replace("people data", "people more_data"))


def test_progress_shows_on_a_terminal_only(newcomer):
    assert newcomer("sid-feats scp:strangers/wav.scp ark:/dev/null").stderr.count("\n") == 1
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    assert newcomer.start("sid-feats scp:strangers/wav.scp ark:/dev/null", stderr=theirs).wait() == 0
    assert b"%|" in os.read(ours, 4096)


def test_versions_and_completion(sh):
    assert sh("sid-score --version").stdout.startswith("speakertools ")
    completed = sh("_SID_FEATS_COMPLETE=bash_complete COMP_WORDS='sid-feats --num-m' COMP_CWORD=1 sid-feats")
    assert completed.stdout.strip() == "plain,--num-mel-bins"


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(reference())
