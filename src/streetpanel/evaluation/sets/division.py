"""What one `--by` divides: the photos into sets, the people into groups, and pairs into phases."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from streetpanel.core.answers import Answers
from streetpanel.core.responses import ALL, Responses
from streetpanel.errors import StreetpanelError, some_of, suggest
from streetpanel.evaluation.subgroups.groupings import NESTED, Groupings, parse
from streetpanel.messages import warn
from streetpanel.text import folded, nesting, words

MOST_MEANS = 1000
_OF_PEOPLE = "participant"
# How early or late a word puts a phase. Each rank outweighs those below it, as in "pre-redesign".
_WHEN = {
    word: rank
    for rank, listed in {
        -8: "before pre antes avant vorher prima voor",
        8: "after post después despues depois après apres nachher dopo",
        -4: "old",
        4: "new",
        -2: "existing current baseline original control false",
        2: "proposed redesign redesigned treated treatment true",
        -1: "without",
        1: "with",
    }.items()
    for word in listed.split()
}


@dataclass(frozen=True)
class Division:
    by: str
    sets: pd.Series
    """Categorical, by image. It has every photo that counts, judged or not."""
    of_people: tuple[str, ...] = ()
    places: pd.Series | None = None
    """If paired: by image, a number for its place."""
    phases: pd.Series | None = None
    """If paired: by image, categorical, with before first."""
    place_names: Sequence[str] = ()

    @property
    def of_all_photos(self) -> bool:
        """Whether no column of the images divides them."""
        return self.places is None and self.by == (NESTED.join(self.of_people) or ALL)

    def groups(self, answers: Answers) -> pd.Categorical:
        """Of each vote, rating or score. Without attributes of people, all have one empty name."""
        source = answers.source
        if not self.of_people:
            table = (
                answers.scores if answers.basis == "published" else getattr(answers, answers.basis)
            )
            return pd.Categorical.from_codes(np.zeros(len(table), np.int64), pd.Index([""]))
        units = Groupings.of(source).units(self.of_people)
        votes, ratings = np.split(units.of_answer, [len(source.votes)])
        unit, table = (votes, source.votes) if answers.ballots else (ratings, source.ratings)
        return units.groups.take(unit[table["question"] == answers.question])


def division(by: str, paired: str | None, photos: pd.DataFrame, source: Responses) -> Division:
    """`photos` is indexed by image, and has those that nobody judged too."""
    columns, of_people = _parts(by, photos, source)
    name = NESTED.join((*columns, *of_people)) or ALL
    labels = {column: _labels(photos[column]) for column in columns}
    if paired is None:
        return Division(name, _sets(labels, photos.index, name), of_people)
    if (link := _among(paired, photos.columns)) is None:
        raise StreetpanelError(
            f"--paired: the images have no column '{paired}'. {_remedy(paired, list(photos))}"
        )
    return _paired(name, labels, _labels(photos[link]), of_people)


def before_then_after(names: Sequence[str]) -> bool:
    """Whether two sets' names say so."""
    return len(names) == 2 and _phase(names[0]) < 0 < _phase(names[1])


def _among(name: str, columns: Sequence[str] | pd.Index) -> str | None:
    return next((each for each in (name, *columns) if each in columns and _same(each, name)), None)


def _same(first: str, second: str) -> bool:
    return folded(first) == folded(second)


def _remedy(name: str, known: Sequence[str]) -> str:
    table = "Give a table of all the photos, with that column, as --images."
    return f"{suggest(name, known):.300} {table}" if known else table


def _parts(
    by: str, photos: pd.DataFrame, source: Responses
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The columns of the images, and the attributes of people."""
    attributes = source.attribute_names()
    columns: list[str] = []
    of_people: list[str] = []
    for part in nesting(by, [*photos, *attributes]):
        if column := _among(part, photos.columns):
            columns.append(column)
            if _among(part, source.participants.columns):
                warn(
                    f"--by {part} is taken as that of the images. For that of the people, write "
                    f"--by {_OF_PEOPLE}_{part}."
                )
        elif _among(part, attributes) or not _same(part, ALL):
            bare = part if _among(part, attributes) else part.removeprefix(f"{_OF_PEOPLE}_")
            try:
                of_people += parse(bare, attributes)
            except StreetpanelError:
                raise StreetpanelError(
                    f"--by: neither the images nor the people have a column '{part}'. "
                    + _remedy(part, [*photos, *attributes, "all"])
                ) from None
    return tuple(dict.fromkeys(columns)), tuple(dict.fromkeys(of_people))


def _labels(column: pd.Series) -> pd.Series:
    """Categorical, in natural order. Spellings that differ only in case or spacing are one."""
    text = column.astype("str").str.strip()
    counts = (
        text[text != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    )
    usual: dict[str, str] = {}
    spelt = {label: usual.setdefault(folded(label), label) for label in map(str, counts.index)}
    found = pd.Series(sorted(usual.values(), key=folded), dtype="str")
    if not (numbers := pd.to_numeric(found, errors="coerce")).hasnans:
        found = found[numbers.sort_values(kind="stable").index]
    return text.map(spelt).astype(pd.CategoricalDtype(pd.Index(found)))


def _sets(labels: dict[str, pd.Series], images: pd.Index, name: str) -> pd.Series:
    if not labels:
        return pd.Series(ALL, images, dtype="category")
    table = pd.DataFrame(labels).dropna()
    if table.empty:
        raise StreetpanelError(f"--by: no image has a {name}. Fill in that column of --images.")
    if len(lacking := images.difference(table.index)):
        warn(f"{len(lacking):,} photos have no {name}, and are left out: {some_of([*lacking])}.")
    grouped = table.groupby(list(labels), observed=True)
    if grouped.ngroups > MOST_MEANS:
        raise too_many(name, grouped.ngroups)
    names = [NESTED.join(each) for each in grouped.size().index.to_frame().to_numpy()]
    return pd.Series(pd.Categorical.from_codes(grouped.ngroup(), pd.Index(names)), table.index)


def too_many(name: str, count: int) -> StreetpanelError:
    return StreetpanelError(
        f"--by {name} makes {count:,} sets, and the limit is {MOST_MEANS:,}. Add a column that "
        "merges them into fewer."
    )


def _paired(
    name: str, labels: dict[str, pd.Series], place: pd.Series, of_people: tuple[str, ...]
) -> Division:
    """The phase is the column that differs within most places. Any others make sets of places."""
    differs = {
        column: int((each.groupby(place, observed=True).nunique() > 1).sum())
        for column, each in labels.items()
    }
    if not any(differs.values()):
        raise StreetpanelError(
            f"No {place.name} has photos that differ in {name}. Give --paired the column that is "
            "the same for a place's photos, and --by the one that says before or after."
        )
    phase = _phases(labels.pop(max(differs, key=differs.__getitem__)))
    sets = _sets(labels, place.index, NESTED.join(labels))
    table = pd.DataFrame({"set": sets, "place": place, "phase": phase}).dropna()
    both = table.groupby(["set", "place"], observed=True)["phase"].transform("nunique") == 2
    table = table[both]
    if table.empty:
        raise StreetpanelError(f"No {place.name} has a photo of each {phase.name}. Check --images.")
    if len(alone := sets.index.difference(table.index)):
        warn(
            f"{len(alone):,} photos have no partner of the same {place.name} and the other "
            f"{phase.name}, and are left out: {some_of([*alone], 10)}."
        )
    grouped = table.groupby(["set", "place"], observed=True)
    names = list(grouped.size().index.get_level_values("place"))
    sets = table["set"].cat.remove_unused_categories()
    return Division(name, sets, of_people, grouped.ngroup(), table["phase"], names)


def _phase(label: str) -> int:
    """Below 0 for before, above for after, and 0 if the label does not say."""
    return sum({_WHEN.get(word, 0) for word in words(label)})


def _phases(labels: pd.Series) -> pd.Series:
    """With two categories, of which the earlier is first."""
    names = list(labels.cat.categories)
    # "pre" beside "before" is a spelling, and "after 1" beside "after 2" is not.
    are_words = all(len(words(each)) == 1 for each in names)
    if len(names) > 2 and are_words and {np.sign(_phase(each)) for each in names} == {-1, 1}:
        merged = {each: "after" if _phase(each) > 0 else "before" for each in names}
        warn(f"{labels.name}: taking {', '.join(f'{a} as {b}' for a, b in merged.items())}.")
        return labels.astype("str").map(merged).astype(pd.CategoricalDtype(["before", "after"]))
    if len(names) > 2:
        raise StreetpanelError(
            f"--paired compares two phases, and {labels.name} has {len(names):,}: "
            f"{some_of(names)}. Choose two, as with --keep {labels.name}={names[0]},{names[1]}."
        )
    names.sort(key=_phase)
    if not before_then_after(names):
        warn(f"{labels.name}: taking '{names[0]}' as before, and '{names[1]}' as after.")
    return labels.cat.reorder_categories(names)
