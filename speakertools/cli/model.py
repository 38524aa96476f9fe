import click

from speakertools.cli.command import command, group
from speakertools.encoders.hub import get_networks, remove_networks
from speakertools.encoders.pretrained import CAMPPLUS, NETWORKS, SEGMENTATION, path_of
from speakertools.errors import InputError
from speakertools.identify.networks import forget, ready_campplus, ready_segmentation
from speakertools.identify.parts import status_of
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.tsv import tsv_line

main = group(
    "sid-model",
    "Get, list or remove pretrained networks. They are kept in $SID_MODELS, or else in your data folder.",
    "sid-model list",
)
_names = click.argument("names", type=click.Choice(list(NETWORKS)), nargs=-1, metavar="[campplus] [segmentation]")


@command("get", "sid-model get", main, needs_arguments=False)
@_names
def get(names: tuple[str, ...]) -> None:
    """Download networks from Hugging Face, or from the mirror in $HF_ENDPOINT, check them and prepare them.

    Without a name it gets both.
    """
    errors = dict(get_networks(names or list(NETWORKS)))
    if CAMPPLUS in errors and not errors[CAMPPLUS]:
        ready_campplus()
    if SEGMENTATION in errors and not errors[SEGMENTATION]:
        ready_segmentation(path_of(SEGMENTATION))
    if failures := [str(error) for error in errors.values() if error]:
        raise InputError(". Also, ".join(failures))


@command("list", "sid-model list", main, needs_arguments=False)
def list_networks() -> None:
    """Print each network's state, size, licence and place, as TSV."""
    rows = (
        [name, status_of(name), f"{each.size / 1e6:.1f}", each.licence, str(path_of(name))]
        for name, each in NETWORKS.items()
    )
    write_lines("-", map(tsv_line, [["network", "state", "size_mb", "licence", "path"], *rows]))


@command("remove", "sid-model remove campplus", main, needs_arguments=False)
@_names
def remove(names: tuple[str, ...]) -> None:
    """Delete networks. A database that was made with one needs it back.  [default: both]"""
    for name in names or NETWORKS:
        forget(path_of(name))
    remove_networks(names or list(NETWORKS))
