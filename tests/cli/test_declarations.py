"""An option means one thing, and reaches the function of its command's name."""

import inspect
import re
import shlex
import subprocess
import sys
import typing
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import streetpanel
from streetpanel.cli import app, options, parsers
from streetpanel.cli.commands import COMMANDS, JOBS
from streetpanel.cli.options import Group, by_flag
from streetpanel.personas import PanelSettings
from streetpanel.survey_engine.study import Fieldwork, Plant
from tests.cli.usual import status_of

PUBLIC = {name: getattr(streetpanel, name) for name in streetpanel.__all__}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)}
TABLES = {"population": PanelSettings, "fieldwork": Fieldwork, "plant": Plant}
each_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=list(COMMANDS))


def parameters(function):
    return inspect.signature(function).parameters


def flags(group):
    return set(str(group).split())


@pytest.fixture
def call_of(monkeypatch):
    """What a line calls its function with."""

    class Called(Exception):
        pass

    def stop(*arguments, **keywords):
        raise Called(arguments, keywords)

    def call_of(line):
        words = shlex.split(line)
        monkeypatch.setattr(streetpanel, COMMANDS[words[0]].function.__name__, stop)
        with pytest.raises(Called) as called:
            status_of(words)
        monkeypatch.undo()
        return called.value.args

    return call_of


@each_command
def test_every_option_reaches_a_named_parameter(command):
    named = parameters(command.function)
    for flag, option in command.options.items():
        if flag not in ("--quiet", "--dry-run"):
            keyword, _, key = option.keyword.partition(".")
            assert keyword in named, flag
            assert not key or key in TABLES[keyword].model_fields, flag
    needed = {name for name, each in named.items() if each.default is each.empty}
    given = {option.keyword for option in command.options.values() if option.required}
    given |= set(list(named)[:1]) if command.argument else set()
    assert needed - given == ({"out"} if command.name == "run" else set())
    changed = {*command.requires.split(), *command.repeats.split(), *command.defaults}
    assert changed | command.keywords.keys() <= command.options.keys()


def test_a_dry_run_takes_what_a_run_does():
    of_writing = {"out", "force", "store", "scheduler"}
    assert parameters(streetpanel.run).keys() - of_writing <= parameters(streetpanel.dry_run).keys()


@each_command
def test_the_help_gives_the_functions_defaults(command):
    for flag, option in command.options.items():
        default = getattr(parameters(command.function).get(option.keyword), "default", None)
        if (
            type(default) in (int, float, str)
            and not option.required
            and (default or option.default)
        ):
            assert option.default.replace(",", "") in (
                str(default),
                str(default).removesuffix(".0"),
            ), flag


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_names_and_types_all_its_parameters(name):
    for each in parameters(FUNCTIONS[name]).values():
        assert each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL), each.name
        assert each.annotation is not each.empty, each.name
    assert FUNCTIONS[name].__doc__


@pytest.mark.parametrize("name", FUNCTIONS)
def test_what_a_function_returns_is_exported(name):
    function = FUNCTIONS[name]
    hint = inspect.signature(function).return_annotation
    if isinstance(hint, str):
        hint = eval(hint, {"pd": pd} | function.__globals__)
    for kind in (hint, *typing.get_args(hint)):
        if kind.__module__.startswith("streetpanel"):
            assert PUBLIC.get(kind.__name__) is kind


def test_dir_lists_the_api_before_any_of_it_is_imported():
    script = "import streetpanel, sys; print(*dir(streetpanel), 'pandas' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == [*PUBLIC, "False"] and {"load", "Run", "Map"} <= PUBLIC.keys()


def test_an_option_has_one_help_and_one_type_wherever_it_appears():
    meanings = {}
    for command in COMMANDS.values():
        for option in command.options.values():
            for spelling in option.spellings:
                meanings.setdefault(spelling, set()).add((option.help, option.kind, option.parse))
    assert {len(found) for found in meanings.values()} == {1}
    assert options.OPTIONS.keys() <= meanings.keys(), "declared, but no command takes it"
    seed = options.OPTIONS["--seed"]
    with pytest.raises(ValueError, match="--seed is declared twice"):
        by_flag([Group("", seed, type(seed)("--seed", str, "Another."))])


def test_no_message_names_an_option_that_is_not_there():
    known = {"--help", "--version"}.union(*(each.spellings for each in options.OPTIONS.values()))
    for path in Path(streetpanel.__file__).parent.rglob("*.py"):
        named = re.findall(r"(?<![\w(-])--[a-z][a-z-]*[a-z]", path.read_text(encoding="utf-8"))
        assert set(named) <= known, path


@each_command
def test_a_command_has_the_whole_group_for_what_it_does(command):
    named = parameters(command.function)
    of_photos = {"--elicitation", "--image-size", "--check", "--retry-failed"}
    if "--model" in command.options:
        missing = flags(options.HOSTED) - command.options.keys()
        assert missing == (of_photos if command.name == "describe" else set())
    if "codes" in named:
        assert flags(options.READING) <= command.options.keys()


def test_only_what_was_given_is_passed_on(call_of):
    assert call_of("run photos --out r")[1].keys() == {"out"}
    line = "run photos --out r --seed 0 --no-ties --where age=2018,2019,5 --where income=17,999"
    line += " --plant gender=f --taste-r 0 --quota 'gender=f:0.6, m:0.4' --question a --question b"
    _, keywords = call_of(line)
    del keywords["out"]
    assert keywords == {
        "seed": 0,
        "ties": False,
        "questions": ["a", "b"],
        "population": {
            "where": {"age": ["2018", "2019", "5"], "income": ["17,999"]},
            "quotas": {"gender": {"f": 0.6, "m": 0.4}},
        },
        "plant": {"where": {"gender": ["f"]}, "taste_r": 0},
    }


def test_by_has_one_syntax(call_of):
    for line in ("subgroups v", "choices v", "evaluate v --out o", "pilot v --out o"):
        assert call_of(f"{line} --by gender,age --by city")[1]["by"] == ["gender,age", "city"]


def test_ignored_columns_add_up():
    clauses = ["left=Photo, first,ignore=a", "ignore=b"]
    assert parsers.columns(clauses) == {"left": "Photo, first", "ignore": "a|b"}


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("run photos --participants 200", 2, "use -n 200"),
        ("pilot 40 --out o --participants=200", 2, "use -n 200"),
        ("run photos --out o --taste-r 0.5", 1, "--taste-r needs --plant"),
        ("run photos", 1, "--out results"),
        ("design-choices trees=a,b --expected trees=big", 1, "like --expected trees=0.3"),
        ("score votes.csv --codes 0,1,2", 1, "Write it like --codes"),
    ],
)
def test_a_slip_gets_its_remedy(line, status, said, capsys):
    assert status_of(line.split()) == status
    assert said in capsys.readouterr().err


def test_the_help_leads_with_three_jobs_and_a_line_for_each(call_of):
    text = CliRunner().invoke(app, "--help").output
    assert re.findall(r"^(\w.+):\n    streetpanel (.+)", text, re.M) == list(JOBS.items())
    assert re.findall(r"^(\w.+):$", text, re.M)[:3] == list(JOBS) and len(JOBS) == 3
    for line in JOBS.values():
        assert "out" in call_of(line)[1]


def test_a_long_help_has_headings_and_every_option():
    text = CliRunner().invoke(app, "run --help").output
    assert re.search(r"^Hosted models:\n  --budget", text, re.M)
    assert all(f"\n  {flag}" in text for flag in COMMANDS["run"].options)
