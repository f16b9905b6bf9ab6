"""Every command: its argument, the options that it takes, and how its result is shown."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import streetpanel
from streetpanel.cli import output, parsers
from streetpanel.cli.options import (
    GOALS,
    GROUPS,
    HOSTED,
    LARGE_RUNS,
    MODEL,
    OPTIONS,
    PEOPLE,
    PLANTING,
    READING,
    ROLE_PLAY,
    SURVEY,
    TEACHING,
    Parameter,
)


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    details: str
    argument: Parameter | None
    takes: str
    """The flags of its options. A `Group` in the text stands for all of its own."""
    show: output.Show | None = None
    function_name: str = ""
    """In `streetpanel`, where it is not the command's."""

    # By flag, all that a command may change about an option.
    requires: str = ""
    repeats: str = ""
    defaults: Mapping[str, str] = field(default_factory=dict)
    keywords: Mapping[str, str] = field(default_factory=dict)

    @property
    def function(self) -> Any:
        return getattr(streetpanel, self.function_name or self.name.replace("-", "_"))

    @cached_property
    def options(self) -> dict[str, Parameter]:
        flags = self.takes.split()
        if "--out" in flags:
            flags.append("--force")
        return {flag: self._own(OPTIONS[flag]) for flag in (*flags, "--quiet")}

    def _own(self, option: Parameter) -> Parameter:
        flag = option.flag
        return replace(
            option,
            required=flag in self.requires.split(),
            repeats=option.repeats or flag in self.repeats.split(),
            default=self.defaults.get(flag, option.default),
            keyword=self.keywords.get(flag, option.keyword or option.name),
        )

    def sections(self) -> dict[str, list[Parameter]]:
        """Of its help. A group's heading is not worth having for one or two options."""
        left, grouped = dict(self.options), {}
        for group in GROUPS:
            if len(flags := [each.flag for each in group.options if each.flag in left]) > 2:
                grouped[group.heading] = [left.pop(flag) for flag in flags]
        argument = {"Argument": [self.argument]} if self.argument else {}
        return argument | {"Options": list(left.values())} | grouped


_STUDY = Parameter("SOURCE", Path, "A folder of images, or a study.toml.")
_VOTES = Parameter("VOTES", str, "A run's folder, a vote file, a SPECS folder, or specs.")
_SCORES = Parameter("SCORES", str, "A run's folder, a vote file, or the output of rate or score.")
_TABLE = "It prints a table, or writes it to --out: a .csv, .tsv, .xlsx or .parquet file."
_RESUMES = "--out is the run's folder. The same command resumes. Options override the study file."
_PAPER = "every grouping of the SPECS paper"

_GENERATING = (
    Command(
        "demo",
        "Run the SPECS survey and write its report.",
        "No key is needed. --out is the run's folder.",
        None,
        "--out",
        defaults={"--out": "streetpanel-demo"},
    ),
    Command(
        "run",
        "Let a synthetic panel vote.",
        _RESUMES,
        _STUDY,
        f"--out --dry-run --seed {SURVEY} {PEOPLE} {PLANTING} {MODEL} {TEACHING} {ROLE_PLAY} "
        f"{HOSTED} {LARGE_RUNS}",
    ),
    Command(
        "rate",
        "Give each image its expected score and an interval.",
        f"No votes are drawn. {_TABLE}",
        _STUDY,
        f"--out --scale --seed -n --question {PEOPLE} {MODEL} {TEACHING} {HOSTED} {LARGE_RUNS}",
        output.table("image question score low high basis"),
    ),
    Command(
        "describe",
        "Say how a question is understood, and print its ends.",
        "It prints the list `questions` for study.toml, with high and low to edit. A hosted "
        "--model writes them for a question that is not understood. With no question, it lists "
        "the bank of qualities.",
        Parameter("STUDY", Path, "A study.toml, whose model is never called.", "none"),
        "--question --model --prompts --budget --token-cap --price --yes --base-url --api-key-env "
        "--effort --temperature --reply-tokens --flex --concurrency --timeout",
        output.descriptions,
        defaults={"--question": "the study's", "--model": "none"},
    ),
    Command(
        "init",
        "Write a commented study.toml.",
        "",
        Parameter("FOLDER", Path, "The study's folder."),
        "--with-prompts --force",
    ),
    Command(
        "status",
        "Show a run's progress, spending and failures.",
        "With the run's --store, the figures are live.",
        Parameter("RUN", Path, "A run's folder."),
        "--store",
        output.status,
    ),
)
_BENCHMARKING = (
    Command(
        "benchmark",
        "Rank models by how well they replay real respondents.",
        "--out is a folder for the leaderboard. The same command resumes.",
        None,
        f"--out --against --by --limit --seed --question --include-column {MODEL} {ROLE_PLAY} "
        f"{HOSTED} {READING}",
        output.leaderboard,
        requires="--out",
        repeats="--model --calibration",
        defaults={"--against": "specs"},
        keywords={"--include-column": "include_columns"},
    ),
    Command(
        "evaluate",
        "Say how far a run's votes can be trusted, and for whom.",
        "--out is a folder for report.html, metrics.json and tables. Without --against, RUN is "
        "analysed alone. The options for reading tables describe --against, or RUN if it is alone.",
        Parameter("RUN", str, "A run's folder, a file of votes or scores, or SPECS."),
        f"--out --against --by --shuffles --seed {READING}",
        output.summary,
        requires="--out",
        defaults={"--by": _PAPER},
    ),
    Command(
        "calibrate",
        "Fit a model to people's votes, ratings or scores.",
        "--out is the file to write (JSON), for the --calibration of other commands.",
        Parameter("SOURCE", Path, "A folder of images, a study.toml, or specs."),
        f"--out --against --by --seed -n --question --model --prompts {ROLE_PLAY} {HOSTED} "
        f"{READING}",
        output.calibration,
        requires="--out",
        defaults={"--against": "specs", "-n": "20, for --ask pair"},
    ),
)
_PILOTING = (
    Command(
        "pilot",
        "Simulate a study: its reliability, power and cost.",
        "It recommends the cheapest design that will do. --out is a folder for report.html, "
        "pilot.json and a study.toml for serve.",
        Parameter(
            "SOURCE",
            str,
            "A folder of images, a study.toml, a human pilot's votes, or a number of images.",
        ),
        "--out --image-count --compare --by --paired --prior --method --effect --careless "
        f"--repeats --seed --labels {SURVEY} {GOALS} {PEOPLE} {PLANTING} {MODEL} {HOSTED} "
        f"{READING}",
        output.findings,
        requires="--out",
        defaults={"-n": "1,000, or fewer for a long survey"},
    ),
    Command(
        "serve",
        "Let people take the survey in a browser.",
        _RESUMES,
        _STUDY,
        f"--out --port --host --id-parameter --completion-code --seed {SURVEY} --where --quota",
        requires="--out",
        defaults={"-n": "no limit"},
        keywords={"--where": "fieldwork.where", "--quota": "fieldwork.quotas"},
    ),
    Command(
        "export-qualtrics",
        "Write the trials for Qualtrics' Loop & Merge.",
        "--out is a folder. The loops hold the trials of the first -n participants.",
        _STUDY,
        f"--out --image-url --seed {SURVEY}",
        requires="--out",
        defaults={"-n": ""},
    ),
    Command(
        "import-qualtrics",
        "Turn Qualtrics' responses into files of answers.",
        "--out is a folder for the files, which score and choices read.",
        Parameter("RESPONSES", Path, "The CSV or Excel file from Qualtrics."),
        "--out --key",
        requires="--out --key",
    ),
)
_ANALYSING = (
    Command(
        "score",
        "Score images from votes or ratings, with 95% intervals.",
        f"With --by, it gives the mean of each set of images. {_TABLE}",
        _VOTES,
        f"--out --method --prior --by --pairwise --paired --census --standardise --seed {READING}",
        output.table(
            "image question by set versus score low high group stratum method comparisons "
            "answers_saved"
        ),
        keywords={"--census": "census"},
    ),
    Command(
        "subgroups",
        "Test whether groups differ in level, taste or use of the scale.",
        f"{_TABLE} --method gives the scores for Welch's test.",
        _VOTES,
        "--out --by --pairwise --method --shuffles --min-comparisons --min-images --seed "
        f"{READING}",
        output.subgroups,
        defaults={"--by": _PAPER, "--method": "as for score, and q-published for SPECS"},
    ),
    Command(
        "explain",
        "Find which scene elements go with high scores.",
        "It also scores the images that nobody judged. --out is a folder for the report and its "
        "tables.",
        _VOTES,
        "--out --elements --what-if --against --embeddings --locations --points --radius --models "
        f"--reference-share --seed --question {READING}",
        output.findings,
        requires="--out --elements",
        defaults={"--radius": "300", "--locations": ""},
    ),
)
_CHOOSING = (
    Command(
        "choices",
        "Fit a conditional logit, overall and by subgroup.",
        _TABLE,
        Parameter("FILE", Path, "task,alternative,chosen,<attributes>, or a run's folder."),
        "--out --by --attributes --categorical --reference --constants --cluster --columns "
        "--keep --participants",
        output.table("question by group term estimate low high fdr difference_fdr p importance"),
    ),
    Command(
        "design-choices",
        "Make a D-efficient design, and give its sample size.",
        _TABLE,
        Parameter(
            "ATTRIBUTES",
            str,
            "Each attribute with its levels, as trees=none,few,many.",
            repeats=True,
            parse=parsers.levels,
        ),
        "--out --tasks --alternatives --blocks --expected --effect --alpha --power --seed",
        output.table(),
        defaults={"--effect": "each of --expected, or else 0.2"},
    ),
)
_SAMPLING = (
    Command(
        "personas",
        "Sample personas like SPECS's respondents, or your own.",
        _TABLE,
        None,
        "--out --seed -n --where --quota --population --census --include-column",
        output.table(),
        function_name="sample_personas",
        keywords={
            "--where": "where",
            "--quota": "quotas",
            "--population": "population",
            "--census": "census",
            "--include-column": "include_columns",
        },
    ),
    Command(
        "fit-population",
        "Derive aggregate tables of respondents, to sample from.",
        "--out is the population file to write (JSON).",
        Parameter("RESPONDENTS", str, "A table with a row for each, a SPECS folder, or specs."),
        "--out --include-column",
        output.population,
        requires="--out",
        keywords={"--include-column": "include_columns"},
    ),
)
_GATHERING = (
    Command(
        "select",
        "Choose a survey's images evenly by city and scene.",
        "--out is a folder for the selection. Kinds of scene are found from --elements.",
        Parameter("SOURCE", Path, "A folder of photos, or a table of images."),
        "--out --size --table --elements --min-complexity --balance --clusters --apart "
        "--keep-alike --seed --keep",
        output.selection,
        requires="--out",
        defaults={"--elements": "to go by colour and texture"},
    ),
    Command(
        "frames",
        "Take photos with positions from a video and its track.",
        "--out is a folder for the photos and frames.csv.",
        Parameter("VIDEO", Path, "A video taken along a route."),
        "--out --track --metres --seconds --start --offset --timezone --max-gap --crop-bottom",
        output.frames,
        requires="--out",
    ),
    Command(
        "elements",
        "Measure each photo's area shares, counts and complexity.",
        _TABLE,
        Parameter("SOURCE", Path, "A folder of photos, or another tool's table of elements."),
        "--out --scene-model --threshold",
        output.elements,
    ),
)
_MAPPING = (
    Command(
        "map",
        "Map scores, and test whether they cluster (Moran's I).",
        "--out is a folder for the report, GeoJSON and GeoPackage. --against maps a model's error.",
        _SCORES,
        f"--out --locations --against --osm --crs --method --neighbours --within --census "
        f"--seed {READING}",
        output.summary,
        keywords={"--census": "census"},
        function_name="map_scores",
        requires="--out",
    ),
    Command(
        "exposure",
        "Give each address the scores around it.",
        f"They are the nearest, the mean, and the mean by inverse distance. {_TABLE}",
        _SCORES,
        f"--out --addresses --locations --radius --decay --crs --method --census {READING}",
        output.table("address question nearest mean inverse_distance images"),
        requires="--addresses",
        keywords={"--census": "census"},
    ),
    Command(
        "walkability",
        "Rate places for walking.",
        "The indices are accessibility, street level, perception and their composite. It prints a "
        "table, or writes it with a report and map files into the folder --out.",
        None,
        "--out --osm --facilities --effects --levels --scores --locations --addresses --spacing "
        f"--radius --settings --crs --seed {READING}",
        output.walkability,
        defaults={"--addresses": "the images' own"},
    ),
)

JOBS = {
    "Generate synthetic votes": "run photos/ --out results",
    "Benchmark models against human subgroups": "benchmark --model local --by gender --out board",
    "Pilot a survey before recruiting": "pilot photos/ --hourly 12 --out plan",
}
"""What the product is for, each with a line to copy."""
SECTIONS = {
    **dict(zip(JOBS, (_GENERATING, _BENCHMARKING, _PILOTING), strict=True)),
    "Analyse votes": _ANALYSING,
    "Stated choices": _CHOOSING,
    "Personas": _SAMPLING,
    "Images": _GATHERING,
    "Maps": _MAPPING,
}
COMMANDS = {command.name: command for commands in SECTIONS.values() for command in commands}
