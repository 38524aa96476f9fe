"""What all commands share: Kaldi's option syntax, --config, and outputs that commit together."""

import inspect
import logging
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import reduce, wraps
from typing import Any, NoReturn, TypeVar, cast

import click

from speakertools import __version__
from speakertools.cli.process import run
from speakertools.errors import InputError
from speakertools.io.atomic import transaction
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_lines

log = logging.getLogger("speakertools")
Function = TypeVar("Function", bound=Callable[..., Any])
_LARGEST_NUMBER = 1e12  # of any option. As seconds, its frames and samples still fit 64 bits.
_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 110}


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # not while the shell completes a word
            args = self._in_click_syntax(args)
        return super().parse_args(ctx, args)

    def _in_click_syntax(self, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        from_files: list[str] = []
        given: list[str] = []
        bare_flag = False
        words = iter(args[:end])
        for word in words:
            if word == "--config" or word.startswith("--config="):
                from_files += self._read_config(word.partition("=")[2] or next(words, ""))
            elif word in ("true", "false") and bare_flag:
                given[-1] = given[-1].removesuffix("true") + word
            else:
                given.append(self._spelt_out(word))
            bare_flag = word.startswith("--") and "=" not in word and self._spelt_out(word).endswith("=true")
        return [*from_files, *given, *args[end:]]  # click keeps the last value, so the command line wins

    def _option(self, name: str) -> click.Parameter | None:
        return next((parameter for parameter in self.params if name in parameter.opts), None)

    def _spelt_out(self, word: str) -> str:
        """`_` equals `-`, and a bare boolean means true. Left to click, it would swallow the next argument."""
        if not word.startswith("--"):
            return word
        name, equals, value = word.partition("=")
        name = name.replace("_", "-").lower()
        option = self._option(name)
        if not equals and isinstance(option, click.Option) and option.type is click.BOOL and not option.is_flag:
            return f"{name}=true"
        return name + equals + value

    def _read_config(self, path: str) -> Iterator[str]:
        for number, line in read_lines(path):
            if not (text := line.partition("#")[0].strip()):
                continue
            name, equals, value = self._spelt_out(re.sub(r"\s*=\s*", "=", text, count=1)).partition("=")
            option = self._option(name)
            if not isinstance(option, click.Option) or option.is_flag or not equals or name == "--config":
                raise InputError(
                    f"{path}, line {number}: '{text}' is not an option here; write one --name=value per line"
                )
            try:
                option.type.convert(value, option, None)
            except click.BadParameter as error:
                raise InputError(
                    f"{path}, line {number}: {name}: {error.message.rstrip('.')}; correct the value"
                ) from None
            yield f"{name}={value}"

    def invoke(self, ctx: click.Context) -> None:
        with transaction():
            tally = super().invoke(ctx)
            sys.stdout.flush()
        if isinstance(tally, Tally):
            log.info("%s", tally)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        run(self)


class Group(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        run(self)


def command(
    name: str, example: str, parent: Group | None = None, needs_arguments: bool = True
) -> Callable[[Callable[..., Tally | None]], Command]:
    """Make a function a command. If it returns a tally, that becomes the closing line."""

    def decorate(function: Callable[..., Tally | None]) -> Command:
        config_help = "File with one --name=value per line. The command line wins."
        function = click.option("--config", metavar="FILE", help=config_help, expose_value=False)(function)
        if parent is None:
            function = _version(function)
        epilog = "\b\nExample:\n" + "\n".join(f"  {line}" for line in example.splitlines())
        made = click.command(
            name, cls=Command, epilog=epilog, context_settings=_SETTINGS, no_args_is_help=needs_arguments
        )(function)
        if parent is not None:
            parent.add_command(made)
        return made

    return decorate


def group(name: str, summary: str, example: str) -> Group:
    return _version(Group(name, help=summary, epilog=f"\b\nExample:\n  {example}", context_settings=_SETTINGS))


def _version(function: Function) -> Function:
    return click.version_option(__version__, prog_name="speakertools", message="%(prog)s %(version)s")(function)


class _FiniteRange(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number", param, ctx)
        if abs(number) > _LARGEST_NUMBER:
            self.fail(f"{value} is past the limit of {_LARGEST_NUMBER:g}", param, ctx)
        return number

    def _describe_range(self) -> str:
        return "" if self.min is None and self.max is None else super()._describe_range()


class _Count(click.IntRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if number > _LARGEST_NUMBER and not (param and param.name == "seed"):
            self.fail(f"{value} is past the limit of {_LARGEST_NUMBER:g}", param, ctx)
        return number


class Parsed(click.ParamType):  # type: ignore[type-arg]
    """An option whose text a library function parses."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except InputError as error:
            self.fail(str(error), param, ctx)


def option(
    name: str,
    default: Any,
    text: str,
    kind: type | Parsed | Sequence[str] | None = None,
    low: float | None = None,
    high: float | None = None,
    metavar: str | None = None,
    required: bool = False,
) -> Callable[[Function], Function]:
    """An option whose type follows from its default or from `kind`, where a sequence gives the choices."""
    kind = kind or (str if default is None else type(default))
    parser: Any = kind
    if kind is bool:
        parser, default, metavar = click.BOOL, str(default).lower(), "BOOL"
    elif kind is int:
        parser, metavar = _Count(int(low or 0), None if high is None else int(high)), "INT"
    elif kind is float:
        parser, metavar = _FiniteRange(low, high), "FLOAT"
    elif isinstance(kind, Sequence):
        parser, metavar, text = click.Choice(kind), "NAME", f"{text} One of: {', '.join(kind)}."
    settings = {} if default is None else {"default": default}
    return click.option(name, type=parser, help=text, metavar=metavar, show_default=True, required=required, **settings)


def arguments(*metavars: str) -> Callable[[Function], Function]:
    """Positional arguments. '<feats-R>' becomes the parameter feats_r, and '<stats>...' takes several."""

    def decorate(function: Function) -> Function:
        for metavar in reversed(metavars):
            name = re.sub(r"\W+", "_", metavar.lower()).strip("_")
            count = -1 if metavar.endswith("...") else 1
            kind = click.Path(readable=False, allow_dash=True)  # only so that the shell completes file names
            function = click.argument(name, metavar=metavar, nargs=count, required=True, type=kind)(function)
        return function

    return decorate


def as_one(name: str, build: Callable[..., object], *options: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """Options that reach a command as the one parameter `name`: what `build` makes of those that it asks for."""

    def decorate(function: Function) -> Function:
        @wraps(function)
        def gathered(**given: Any) -> Any:
            built = build(**{parameter: given.pop(parameter) for parameter in inspect.signature(build).parameters})
            return function(**given, **{name: built})

        return cast(Function, reduce(lambda inner, decorator: decorator(inner), reversed(options), gathered))

    return decorate


def was_given(parameter: str) -> bool:
    return click.get_current_context().get_parameter_source(parameter) == click.core.ParameterSource.COMMANDLINE


def refuse_without(needed: str, *parameters: str) -> None:
    """An option that would do nothing is a mistake that the user wants to hear of."""
    if given := [parameter for parameter in parameters if was_given(parameter)]:
        raise click.UsageError(f"--{given[0].replace('_', '-')} has no effect without {needed}")
