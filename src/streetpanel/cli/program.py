"""The declared commands as a Typer program, whose words become calls of their functions."""

import atexit
import errno
import gc
import inspect
import io
import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import streetpanel
from streetpanel.cli import output
from streetpanel.cli.commands import COMMANDS, JOBS, SECTIONS, Command
from streetpanel.cli.options import OPTIONS, Parameter
from streetpanel.errors import StreetpanelError
from streetpanel.messages import log, results, warn


# Typer shows sections only through rich, which would double the time that --help takes.
class _Program(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for heading, commands in SECTIONS.items():
            with formatter.section(heading):
                if heading in JOBS:
                    formatter.write(f"    streetpanel {JOBS[heading]}\n\n")
                formatter.write_dl([(each.name.ljust(width), each.summary) for each in commands])
        with formatter.section("Options"):
            formatter.write_dl([each.get_help_record(ctx) for each in self.get_params(ctx)])


_COUNTS = {"--participants": "-n", "--images": "--image-count"}


class _Subcommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        for heading, parameters in COMMANDS[str(self.name)].sections().items():
            with formatter.section(heading):
                formatter.write_dl([(each.usage, each.meaning) for each in parameters], col_max=24)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        argument = COMMANDS[str(self.name)].argument
        return [argument.usage, "[OPTIONS]"] if argument else ["[OPTIONS]"]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for flag, value in pairwise(part for word in args for part in word.split("=", 1)):
            if flag in _COUNTS and value.isdecimal() and not Path(value).exists():
                ctx.fail(f"{flag} names a file. To say how many, use {_COUNTS[flag]} {value}.")
        # Typer would keep the last value of a repeated option, and drop the others.
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple:
                names = " or ".join([*option.opts, *option.secondary_opts])
                ctx.fail(f"{names} is given {times} times, and takes one value. Give it once.")
        return super().parse_args(ctx, args)


@contextmanager
def _quietly(asked: bool) -> Iterator[None]:
    levels = {each: each.level for each in (log, results)}
    if asked:
        log.setLevel(logging.WARNING)
        results.setLevel(logging.INFO)
    try:
        yield
    finally:
        for each, level in levels.items():
            each.setLevel(level)


def _call(command: Command, values: Mapping[str, Any]) -> None:
    """`values` has each parameter by its name, and None for those that were not given."""
    arguments = [each.parsed(values[each.name]) for each in (command.argument,) if each]
    keywords = _keywords(command, values)
    if keywords.pop("dry_run", False):
        unused = [key for key in ("out", "force", "store", "scheduler") if keywords.pop(key, None)]
        if unused:
            warn(f"A dry run writes nothing, and does not use --{', --'.join(unused)}.")
        output.dry_run(streetpanel.dry_run(*arguments, **keywords))
    elif command.name == "run" and "out" not in keywords:
        raise StreetpanelError("Say where the run goes, such as --out results.")
    else:
        result = command.function(*arguments, **keywords)
        if command.show:
            command.show(result, keywords.get("out"))


def _keywords(command: Command, values: Mapping[str, Any]) -> dict[str, Any]:
    """Only what was given, so that no default overrides a study file."""
    given = {
        flag: option
        for flag, option in command.options.items()
        if values.get(option.name) not in (None, (), [])
    }
    keywords: dict[str, Any] = {}
    for flag, option in given.items():
        if option.needs and option.needs not in given:
            raise StreetpanelError(f"{flag} needs {option.needs}. Add that, or drop it.")
        table, _, key = option.keyword.rpartition(".")
        target = keywords.setdefault(table, {}) if table else keywords
        target[key] = option.parsed(values[option.name])
    return keywords


def _for_typer(command: Command) -> Callable[..., None]:
    """Typer reads a command's parameters from a function's signature."""

    def call(**values: Any) -> None:
        with _quietly(values.pop("quiet")):
            _call(command, values)

    parameters = filter(None, (command.argument, *command.options.values()))
    vars(call)["__signature__"] = inspect.Signature(list(map(_in_signature, parameters)))
    return call


def _in_signature(parameter: Parameter) -> inspect.Parameter:
    if parameter.is_option:
        about = typer.Option(... if parameter.required else None, *parameter.spelling.split())
    else:
        about = typer.Argument(None if parameter.default else ..., metavar=parameter.spelling)
    kind: Any = parameter.kind
    return inspect.Parameter(
        parameter.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=about,
        annotation=list[kind] if parameter.repeats else kind,
    )


app = typer.Typer(
    cls=_Program,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in COMMANDS.values():
    _help = f"{_command.summary}\n\n{_command.details}"
    app.command(_command.name, cls=_Subcommand, help=_help)(_for_typer(_command))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"streetpanel {version('streetpanel')}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    quiet: Annotated[bool, typer.Option("--quiet", help=OPTIONS["--quiet"].help)] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Synthetic participants for street-perception surveys.

    With no photos at hand, start with: streetpanel demo
    """
    context.with_resource(_quietly(quiet))


def main() -> None:
    # Imports make many objects that live to the end. Looking through them again and again for
    # garbage, and once more at exit, costs a short command a fifth of its time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a table is UTF-8 wherever it goes
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except StreetpanelError as error:
        log.error(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        remedy = "Free disk space" if error.errno == errno.ENOSPC else "Check the path"
        log.error(f"Error: {error}. {remedy}, then run the same command. What was stored is safe.")
        sys.exit(1)
    except SystemExit as stop:
        if stop.code == 130:  # typer's code for Ctrl-C
            warn("Stopped. What was stored is safe: the same command resumes.")
        raise
