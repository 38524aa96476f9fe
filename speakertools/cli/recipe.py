import hashlib
import re
import shlex
import sys
from pathlib import Path

import click

import speakertools
from speakertools.cli.command import arguments, command, log
from speakertools.errors import InputError

_PACKAGE = Path(speakertools.__file__).parent
_NAMES = [
    "mandarin_emc",
    "spidre_mllr_lda",
    "verification",
    "diarization",
    "archive",
    "background",
    "detector",
    "models",
]


def _print_checksum(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        # A folder that is a link, as recipes is in a checkout, is not entered.
        files = sorted([*_PACKAGE.rglob("*.py"), *_PACKAGE.rglob("*.h5")])
        click.echo(hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest())
        context.exit()


@command("sid-recipe", "sid-recipe mandarin_emc work && work/run.sh --help")
@click.option(
    "--checksum",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_checksum,
    help="Print a checksum of the installed code, by which recipes notice an upgrade, and exit.",
)
@click.argument("name", type=click.Choice(_NAMES))
@arguments("<folder>")
def main(name: str, folder: str) -> None:
    """Write a recipe and the scripts it needs into a new folder, where ./run.sh works."""
    target, recipes = Path(folder), _PACKAGE / "recipes"
    if target.exists() and any(target.iterdir()):
        raise InputError(f"{folder} is not empty; give a new folder")
    own = [(recipes / name, pattern) for pattern in ("run.sh", "conf/*", "local/*")]
    for home, pattern in [*own, *((recipes, pattern) for pattern in ("*.sh", "steps/*.sh", "utils/*.sh"))]:
        for source in home.glob(pattern):
            text, copy = source.read_text(encoding="utf-8"), target / source.relative_to(home)
            if source.name == "path.sh":  # so that jobs find this installation, whether or not it is activated
                line = f'export PATH={shlex.quote(str(Path(sys.argv[0]).absolute().parent))}:"$PATH"'
                text = re.sub("(?m)^export PATH=.*", line.replace("\\", r"\\"), text)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(text, encoding="utf-8")
            if text.startswith("#!"):
                copy.chmod(copy.stat().st_mode | 0o111)
    log.info("wrote %s; see %s --help", folder, target / "run.sh")
