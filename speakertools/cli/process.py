"""A command as a process: its standard streams, its signals, one-line errors and the exit status."""

import atexit
import errno
import gc
import logging
import os
import signal
import sys
from typing import NoReturn

import click
import numpy as np

from speakertools.errors import InputError
from speakertools.io.names import escaped

log = logging.getLogger("speakertools")
_STOPPING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_OBJECTS_PER_COLLECTION = 10_000  # Python's 700 slows large lists, and with more, arrays in cycles would pile up


class _OneLine(logging.Formatter):
    """Users' names stay text: a line break or an escape sequence in one does not reach the terminal."""

    def format(self, record: logging.LogRecord) -> str:
        return escaped(super().format(record))


def _fill_closed_streams() -> None:
    """Or the next file that is opened would take their place. Writing to a stdout that was closed still fails."""
    for number, name, flags in ((0, "stdin", os.O_RDONLY), (1, "stdout", os.O_RDONLY), (2, "stderr", os.O_WRONLY)):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, flags), number)
            os.set_inheritable(number, True)
            setattr(sys, name, open(number, "w" if number else "r", closefd=False))  # noqa: SIM115


def _silence_stdout() -> None:
    """Or Python complains as it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int = 1) -> NoReturn:
    log.error("error: %s", message)
    try:
        sys.stdout.flush()
    except OSError:
        _silence_stdout()
    sys.exit(status)


def _invoke(main: click.Command, name: str) -> None:
    try:
        if f"_{name.upper().replace('-', '_')}_COMPLETE" in os.environ:
            main.main(prog_name=name)
        with main.make_context(name, sys.argv[1:]) as context:
            main.invoke(context)
    except click.exceptions.Exit as stop:
        sys.exit(stop.exit_code)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.NoSuchOption as error:
        advice = "" if error.option_name.startswith("--") else ", or put -- before a name that starts with a dash"
        _fail(f"{error.format_message().rstrip('.')}; see {name} --help{advice}", 2)
    except click.UsageError as error:
        _fail(f"{error.format_message().rstrip('.')}; see {error.ctx.command_path if error.ctx else name} --help", 2)
    except BrokenPipeError:
        _silence_stdout()
        sys.exit(128 + signal.SIGPIPE)
    except OSError as error:
        is_closed = error.errno == errno.EBADF
        _fail("cannot write to standard output, which is closed; send it to a file" if is_closed else str(error))
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("out of memory; use a smaller model, or split the input into jobs")


def _leave() -> NoReturn:
    """After success, when every output is closed. Unloading the libraries would add 20 ms to each command."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def run(main: click.Command) -> NoReturn:
    # Freeing one large block teaches glibc to keep such memory. Otherwise it returns every utterance's
    # arrays to the system, and the page faults on getting them back take a third of the time.
    np.empty(30 << 20, np.uint8)
    gc.freeze()  # what the imports made is never garbage, and searching it slows both the work and the exit
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    _fill_closed_streams()
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine(f"{main.name}: %(message)s"))
    logging.basicConfig(handlers=[handler])
    log.setLevel(logging.INFO)
    received: list[int] = []

    def stop(number: int, _frame: object) -> NoReturn:
        """As an exception, so that temporary files are removed."""
        received.append(number)
        sys.exit(128 + number)

    handled = [number for number in _STOPPING_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    try:
        for number in handled:
            signal.signal(number, stop)
        _invoke(main, main.name or "")
    except Exception:
        if not received:  # an extension module that is being imported turns our exception into its own
            raise
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
    if received:
        sys.exit(128 + received[0])
    _leave()
