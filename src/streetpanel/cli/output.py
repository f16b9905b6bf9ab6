"""How each command's result is shown. A pipe gets a whole table, and a terminal its main columns.

Results go to standard output, so that --quiet does not hide them.
"""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streetpanel.errors import some_of
from streetpanel.messages import say, tell

if TYPE_CHECKING:
    import pandas as pd

    from streetpanel import Benchmark, DryRun, Result, Selection

Show = Callable[[Any, Any], None]
"""Given what a command's function returned, and --out."""

_OF_LEADERBOARD = {
    "rank": "rank",
    "accuracy_2": "two-way",
    "log_loss": "log loss",
    "image_rank": "image rank",
    "r": "r",
    "r_within_city": "in city",
    "r_within_city_shared": "shared",
}

_ABOUT_THE_BANK = (
    "All descriptions are model-written. Only those that are marked were fitted to people's scores "
    "or checked against them. Give a question, in any wording, as --question."
)
_MOST_ROWS = 40
_MOST_NOTES = 5
_SHORTEST_TEXT = 20
_WIDEST_PROSE = 100
_GAP = "  "
_ONLY_IF_MIXED = ("group", "stratum", "method")
# A flag takes no column of its own. It marks the figure that it is about.
_ASSUMED = ("*", "put in by the calibration or the study, and so no finding")
_MARKS = {
    "too_few": ("score", "?", "too few comparisons"),
    "unusual": ("score", "!", "not an ordinary street photo"),
    "near_edge": ("accessibility", "?", "near the edge of the extract, and may be too low"),
    "assumed": ("fdr", *_ASSUMED),
    **{
        f"{test}_assumed": (f"{test}_fdr", *_ASSUMED)
        for test in ("welch", "level", "taste", "tie_rate", "scale_use")
    },
}


def table(columns: str = "") -> Show:
    """With these on a terminal, the most important first. By default, with the first that fit."""

    def show(whole: pd.DataFrame, out: Path | None) -> None:
        if _is_for_a_terminal(whole, out):
            print_table(whole, columns.split())

    return show


def _is_for_a_terminal(whole: pd.DataFrame, written_to: Path | None = None) -> bool:
    """If not, this deals with it."""
    from streetpanel.core.writing import csv_text  # slow to import

    if written_to:
        say(f"Wrote {len(whole):,} rows to {written_to}")
    elif not sys.stdout.isatty():
        sys.stdout.write(csv_text(whole))
    return not written_to and sys.stdout.isatty()


def findings(result: Result, out: Path) -> None:
    if sys.stdout.isatty() and len(main := result.main_table()):
        print_table(main, rest="")
        print()
    summary(result, out)


def summary(result: Result, out: Path) -> None:
    _print_prose(result.summary())
    say(f"For the rest, open {result.report} or the tables beside it.")


def subgroups(tests: pd.DataFrame, out: Path | None) -> None:
    if _is_for_a_terminal(tests, out):
        adjusted = tests.filter(regex="(^|_)fdr$")
        order = adjusted.min(axis=1).sort_values(kind="stable").index
        country = ["country"] if tests["country"].nunique() > 1 else []
        shown = ["by", "first", "second", *country, "question", *adjusted, "difference"]
        shown += ["level_difference", "level_contrast"]
        print_table(tests.loc[order], shown, first_rows=True)
        say("fdr is the adjusted p, smallest first. The whole table says why any is missing.")


def elements(found: pd.DataFrame, out: Path | None) -> None:
    """Of the many classes, those that fill these photos most, or else are counted most."""
    if _is_for_a_terminal(found, out):
        classes = found.drop(columns="visual_complexity", errors="ignore").select_dtypes("number")
        means = classes.mean().sort_values(ascending=False, kind="stable")
        names = sorted(means.index[means > 0], key=lambda name: name.endswith("_count"))
        print_table(found, ["image", "visual_complexity", *names])


def leaderboard(result: Benchmark, out: Path) -> None:
    if not _is_for_a_terminal(board := result.leaderboard):
        return
    for name in ("rank", "image_rank"):
        best, worst = (board[f"{name}_{end}"].astype("str") for end in ("best", "worst"))
        board = board.assign(**{name: best.where(best == worst, best + "-" + worst)})
    rest = f"For all, see {out / 'leaderboard.csv'}."
    print_table(board.rename(columns=_OF_LEADERBOARD), ["model", *_OF_LEADERBOARD.values()], rest)


def calibration(fitted: pd.DataFrame, out: Path) -> None:
    """A row for each question, on how well the model follows people."""
    if _is_for_a_terminal(fitted):
        wide = fitted.pivot_table("value", "of", "parameter", sort=False)
        quality = wide.filter(["photos", "r_unseen_photos", "r_unseen_city", "error", "worth"])
        quality = quality.dropna(how="all").rename_axis("question").reset_index()
        print_table(quality.convert_dtypes() if len(quality) else fitted, rest="")
        say(f"For all {len(fitted):,} parameters, use a pipe.")


def population(shares: pd.DataFrame, out: Path) -> None:
    if _is_for_a_terminal(shares):
        print_table(shares, rest="For all, use a pipe.")


def status(figures: pd.DataFrame, out: None) -> None:
    """A line for each column of the only row."""
    if _is_for_a_terminal(figures):
        row = figures.iloc[0].dropna()
        width = max(map(len, row.index))
        print("\n".join(f"{name.ljust(width)}{_GAP}{_text(value)}" for name, value in row.items()))


def selection(result: Selection, out: Path) -> None:
    _print_prose(result.summary())
    say(f"Look at {result.report}")
    if "path" in result.selected:
        say(f"The photos for `streetpanel run` are in {out / 'photos'}")


def frames(taken: pd.DataFrame, out: Path) -> None:
    tell(f"Wrote {len(taken):,} frames to {out / 'photos'}, listed in {out / 'frames.csv'}")


def walkability(indices: pd.DataFrame, out: Path | None) -> None:
    if _is_for_a_terminal(indices, out and out / "walkability.csv"):
        shown = [indices.columns[0], "composite", "accessibility", "street", "perception"]
        print_table(indices, shown)
    elif out:
        say(f"Open {out / 'report.html'}")


def descriptions(found: pd.DataFrame, out: None) -> None:
    """Entries of study.toml, or else the whole bank by topic."""
    if "entry" in found:
        entries = textwrap.indent("\n\n".join(found["entry"]), "    ")
        print(f"questions = [\n{entries}\n]")
    elif _is_for_a_terminal(found):
        width = max(map(len, found["name"]))
        for topic, qualities in found.fillna({"checked": ""}).groupby("topic", sort=False):
            print(f"{topic}:")
            for each in qualities.to_dict("records"):
                mark = " (fitted)" if each["fitted"] else " (checked)" if each["checked"] else ""
                print(f"{_GAP}{each['name']:{width}}{_GAP}{each['question']}{mark}")
        _print_prose([_ABOUT_THE_BANK])


def dry_run(result: DryRun) -> None:
    for (question, model), group in result.messages.groupby(["question", "model"], sort=False):
        print(f"=== {question} (to {model})")
        for sent in group.itertuples():
            print(sent.message)
            if sent.options:
                print("-->", f"{sent.reply_start} {{{' | '.join(sent.options)}}}".strip())
    if result.estimate:
        print(f"=== The whole run: {result.estimate}")


def _print_prose(paragraphs: Iterable[str], between: str = "\n\n") -> None:
    width = min(_WIDEST_PROSE, shutil.get_terminal_size().columns)
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    if text := between.join(map(wrapper.fill, paragraphs)):
        print(text)


def print_table(
    table: pd.DataFrame,
    columns: Sequence[str] = (),
    rest: str = "For all, use --out or a pipe.",
    first_rows: bool = False,
) -> None:
    """`columns` are the most important first, and by default all. `rest` says how to get more.

    A long table shows its two ends, or else its `first_rows`.
    """
    wanted = table[[name for name in columns or table if _says_something(table, name)]]
    top, is_cut = _MOST_ROWS if first_rows else _MOST_ROWS // 2, len(table) > _MOST_ROWS
    rows = table.iloc[[*range(top), *range(top - _MOST_ROWS, 0)]] if is_cut else table
    cells = {str(name): _texts(rows[name]) for name in wanted}
    legends = _marked(cells, rows)
    numeric = {str(name) for name in wanted.select_dtypes("number")}
    widths = _widths(cells, numeric)
    lines = [
        _GAP.join(
            _fitted(text, widths[name], name in numeric)
            for name, text in zip(widths, texts, strict=False)
        ).rstrip()
        for texts in (map(_text, cells), *zip(*cells.values(), strict=True))
    ]
    if is_cut:
        lines.insert(1 + top, "...")
    print("\n".join(lines) if len(table) else "No rows.")
    marks = dict.fromkeys(legend for name, legend in legends if name in widths)
    _print_prose([*marks, *_notes(table), *_if_synthetic(table)], "\n")
    if rest and (is_cut or len(widths) < table.shape[1]):
        of_rows = f"{len(rows)} of {len(table):,} rows, " if is_cut else ""
        say(f"Shown: {of_rows}{len(widths)} of {table.shape[1]} columns. {rest}")


def _says_something(table: pd.DataFrame, name: str) -> bool:
    if name not in table or name == "synthetic":  # that gets a sentence
        return False
    return bool(table[name].nunique() > (1 if name in _ONLY_IF_MIXED else 0))


def _texts(column: pd.Series) -> list[str]:
    largest = column.abs().max() if column.dtype == float else 0
    places = 1 if largest >= 100 else 2 if largest >= 10 else 3
    pairs = zip(column.tolist(), column.isna(), strict=True)
    return ["" if is_missing else _text(value, places) for value, is_missing in pairs]


def _text(value: object, places: int = 4) -> str:
    if not isinstance(value, float):
        # A control character in someone's label must not steer the terminal.
        return "".join(each if each.isprintable() else " " for each in str(value))
    if 0 < abs(value) < 10**-places:  # a small p-value must not look like 0
        return f"{value:.1e}"
    return f"{value:,.{places}f}"


def _marked(cells: dict[str, list[str]], rows: pd.DataFrame) -> list[tuple[str, str]]:
    """Add the marks to `cells`, and return each marked column with its legend."""
    legends = []
    for flag, (name, mark, meaning) in _MARKS.items():
        if name in cells and flag in rows and (flags := rows[flag].fillna(False)).any():
            marks = (mark if is_set else " " for is_set in flags)
            cells[name] = [text + own for text, own in zip(cells[name], marks, strict=True)]
            legends.append((name, f"{mark} {meaning}"))
    return legends


def _widths(cells: dict[str, list[str]], numeric: set[str]) -> dict[str, int]:
    """Of as many of the first columns as fit. Long texts are shortened before a column goes."""
    room = shutil.get_terminal_size().columns + len(_GAP)
    full = {name: max(map(len, (name, *texts))) for name, texts in cells.items()}
    widths: dict[str, int] = {}
    for name, width in full.items():
        least = width if name in numeric else min(width, max(len(name), _SHORTEST_TEXT))
        if widths and least + len(_GAP) > room:
            break
        widths[name] = least
        room -= least + len(_GAP)
    for name in widths:
        spare = max(0, min(room, full[name] - widths[name]))
        widths[name] += spare
        room -= spare
    return widths


def _fitted(text: str, width: int, is_number: bool) -> str:
    if len(text) > width:  # ids may differ at either end
        text = f"{text[: width // 2]}\u2026{text[width // 2 + 1 - width :]}"
    return text.rjust(width) if is_number else text.ljust(width)


def _notes(table: pd.DataFrame) -> Iterator[str]:
    if "note" not in table:
        return
    noted = table.dropna(subset="note")
    notes = list(noted.groupby("note", sort=False))
    for note, rows in notes[:_MOST_NOTES]:
        groups = rows["group"].unique().tolist() if "group" in rows else []
        yield _text(f"{some_of(groups) or f'{len(rows):,} of the rows'}: {note}")
    if len(notes) > _MOST_NOTES:
        yield f"The column note has {len(notes) - _MOST_NOTES:,} more."


def _if_synthetic(table: pd.DataFrame) -> Iterator[str]:
    if "synthetic" in table and (flags := table["synthetic"].fillna(False)).any():
        yield f"{'These' if flags.all() else 'Some of these'} figures rest on synthetic answers."
