"""Errors that the user can remedy. Anything else that is raised is a bug."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Bad input. A table read with the `p` flag skips the item and goes on."""


class StreamError(InputError):
    """An error of a whole table or output, which skipping one item cannot get past."""


class LeftOut(InputError):  # noqa: N818
    """An item that the user asked to leave out. It is named and counted, and the run goes on."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put a file or key before the message of an error from code that knows neither."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def some(names: list[str], shown: int = 3) -> str:
    """The first few names, for a one-line message."""
    rest = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest
