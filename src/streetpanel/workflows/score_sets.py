"""`score --by`: the mean of each set of images, from people on some photos and a panel on all."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from streetpanel.core.answers import Answers, by_question
from streetpanel.core.responses import Responses
from streetpanel.datasets.conditions import Conditions, conditions_in
from streetpanel.datasets.elements import Features
from streetpanel.datasets.images import read_images
from streetpanel.datasets.tables import table_at
from streetpanel.errors import StreetpanelError, some_of
from streetpanel.evaluation.question_scores import Predictors
from streetpanel.evaluation.sets.division import Division, division
from streetpanel.evaluation.sets.table import WITH_PANEL, sets_table
from streetpanel.messages import held_warnings, say, silenced, warn
from streetpanel.report.sets import findings, missing_intervals
from streetpanel.report.weighting import about_weighted_sets
from streetpanel.text import folded, nesting
from streetpanel.workflows.checking import checked, say_unused_people
from streetpanel.workflows.priors import predictors, read_prior
from streetpanel.workflows.score_photos import Reader, choosing_photos

Table: TypeAlias = str | Path | pd.DataFrame
_SURELY_NO_CHANCE = 20
_COUNTS = ("photos", "judged", "answers", "people", "answers_saved")


def score_sets(
    source: Responses,
    by: Sequence[str],
    *,
    read: Reader,
    images: Table | None = None,
    participants: Table | None = None,
    keep: Conditions | None = None,
    prior: Table | None = None,
    paired: str | None = None,
    pairwise: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """`images`, `participants` and `keep` are those with which `source` was read."""
    questions = dict(sorted(by_question(source).items()))
    named = {folded(part) for each in (*by, paired or "") for part in nesting(each)}
    photos = all_photos(source, images, keep, named)
    adds_photos = prior is not None and images is None
    unjudged = photos.drop(source.images["image"])
    known = list(unjudged.reset_index().dropna(axis=1, how="all"))
    if (adds_photos or len(unjudged)) and (choice := choosing_photos(read, source, keep, known)):
        warn(
            f"Only the judged photos count, as nothing says which others have {choice}. Give a "
            f"table of all the photos, with their {choice.column}, as --images."
        )
        photos, adds_photos = photos.drop(unjudged.index), False
    photos = _with_columns_of_ratings(photos, source, named)
    divisions = [division(each, paired, photos, source) for each in dict.fromkeys(by)]
    _check(source, questions, divisions)
    features = None if prior is None else read_prior(prior, photos.index, list(questions))
    if features and adds_photos:
        divisions = [_with_unjudged(each, photos, features) for each in divisions]
    check = checked(source, weighted=True)
    if not any(each.of_people for each in divisions):
        say_unused_people(source, participants, keep, "score")
    if seed and not features:
        warn("Not used: --seed. With --by, only the fit to a prior's features draws at random.")

    table = _table(source, divisions, features, pairwise, seed)
    if source.weights is not None:
        with silenced():
            plain = _table(replace(source, weights=None), divisions, features, pairwise, seed)
        ready_made = [name for name, each in questions.items() if each.basis == "published"]
        for text in about_weighted_sets(table, plain, ready_made):
            warn(text)
    by_model = (table["interval"] == WITH_PANEL) & bool(features and features.synthetic)
    table["synthetic"] = by_model | (source.synthetic is not None)
    if source.synthetic:
        warn(
            f"{source.name} has synthetic answers, so these means are a model's, and have no "
            "interval. For people's means, give their answers on some of the photos, and this "
            "as --prior."
        )
    else:
        for text in missing_intervals(table):
            warn(text)
    for text in findings(table, paired is not None):
        say(text)
    table.attrs["caveats"] = check.texts
    return table


def _table(
    source: Responses,
    divisions: Sequence[Division],
    features: Features | None,
    pairwise: bool,
    seed: int,
) -> pd.DataFrame:
    tables = []
    for question, answers in sorted(by_question(source).items()):
        own = _predictors(features, question, divisions) if features else None
        for each in divisions:
            if answers.basis != "published" or not each.of_people:
                tables.append(sets_table(answers, each, own, pairwise=pairwise, seed=seed))
    if not (tables := [each for each in tables if len(each)]):
        raise StreetpanelError(
            f"No answer of {source.name} is left for --by. Check the columns that it names."
        )
    return pd.concat(tables, ignore_index=True).astype(dict.fromkeys(_COUNTS, "Int64"))


def all_photos(
    source: Responses, images: Table | None, keep: Conditions | None, labels: Collection[str] = ()
) -> pd.DataFrame:
    """What is known of each photo, judged or not, by image. `labels` is as for `read_images`."""
    photos = source.images.set_index("image")
    if images is not None:
        with held_warnings() as said_before:
            listed = read_images(table_at(images), labels).set_index("image")
            said_before.clear()
        judged = listed.index.isin(photos.index)
        kept, cells = pd.Series(True, listed.index), listed.assign(image=listed.index)
        for condition in conditions_in(keep):
            # One that a judged photo fails was about a column of the same name in the answers.
            with suppress(StreetpanelError):
                if column := condition.among(cells.columns):
                    meets = condition.met(cells[column], "--images")
                    kept &= meets | (not meets[judged].all())
        numbers = photos.select_dtypes(float).columns.intersection(listed.columns)
        photos = photos.assign(**{name: listed[name] for name in numbers if folded(name) in labels})
        photos = pd.concat([photos, listed[kept & ~judged]])
    return photos.sort_index()


def _with_columns_of_ratings(
    photos: pd.DataFrame, source: Responses, named: set[str]
) -> pd.DataFrame:
    """A file of ratings may say in each row which district its photo is in."""
    wanted = named - set(map(folded, photos))
    ratings = source.ratings
    for name in (each for each in source.attribute_names() if folded(each) in wanted):
        values = source.attribute(name, ratings)
        of_image = values.groupby(ratings["image"])
        if values.nunique() < 2 or (of_image.nunique() > 1).any():
            continue
        # With one rating a photo, any attribute of its rater would get this far.
        repeated = ratings["image"].duplicated().sum() >= _SURELY_NO_CHANCE
        if repeated or values.groupby(ratings["participant"]).nunique().median() > 1:
            photos = photos.assign(**{name: of_image.first()})
    return photos


def _check(
    source: Responses, questions: Mapping[str, Answers], divisions: Sequence[Division]
) -> None:
    ready_made = [name for name, each in questions.items() if each.basis == "published"]
    if ready_made and any(each.of_people for each in divisions):
        warn(
            "Ready-made scores can't be divided among people, so those groups leave out "
            f"{some_of(ready_made)}."
        )
    if not source.knows_participants and len(source.ratings):
        warn(
            f"{source.name} does not say who answered, so each answer counts as another person's. "
            "If people rated several photos each, the intervals are too narrow."
        )


def _with_unjudged(divided: Division, photos: pd.DataFrame, features: Features) -> Division:
    """Without a table of images, only the prior knows of photos that nobody judged."""
    further = features.table.index.difference(photos.index)
    if len(further) and divided.of_all_photos:
        every = divided.sets.reindex(divided.sets.index.union(further))
        return replace(divided, sets=every.fillna(every.cat.categories[0]))
    if len(further):
        warn(
            f"{len(further):,} photos of the prior are left out, as their {divided.by} is not "
            "known. Give a table of all the photos as --images."
        )
    return divided


def _predictors(features: Features, question: str, divisions: Sequence[Division]) -> Predictors:
    own = predictors(features, question)
    if features.by_question and not own.is_own:
        warn(f"The prior has no scores on {question}, so it uses {some_of(list(own.table))}.")
    photos = pd.Index(pd.concat([each.sets for each in divisions]).index.unique())
    if len(lacking := photos.difference(own.table.index)):
        warn(
            f"{question}: the prior lacks {len(lacking):,} of the {len(photos):,} photos: "
            f"{some_of([*lacking])}. They count, with no help from the panel."
        )
    return own
