"""Tables with a row for a single image: people's ratings, or scores that came ready made."""

import functools
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from streetpanel.core.responses import ALL, Provenance, Responses
from streetpanel.datasets.cells import check_cells, flags, optional_numbers, respelled
from streetpanel.datasets.columns.answer_codes import scale_values
from streetpanel.datasets.columns.sheet import Sheet
from streetpanel.datasets.participants import OUR_NAMES, tidied
from streetpanel.datasets.spellings import image_ids, plain_ids
from streetpanel.datasets.votes.accounting import check_unread, say_how_read
from streetpanel.errors import StreetpanelError
from streetpanel.messages import warn
from streetpanel.text import folded

_ATTRIBUTE = "|".join(sorted(OUR_NAMES, key=len, reverse=True))
_METHODS = ("q", "q-published", "trueskill", "bradley-terry", "win-rate", "mean")


def with_scores(nothing: Responses, sheet: Sheet) -> Responses:
    published = published_scores(sheet)
    if published.empty:
        raise StreetpanelError(f"{sheet.place} has no score in any row. Give a table with some.")
    responses = replace(
        nothing,
        published=published,
        published_method=_method(sheet),
        synthetic=nothing.synthetic and _of_scores(sheet, published),
        images=_flagged_images(sheet, published),
    )
    say_how_read(sheet)
    return responses


def image_values(sheet: Sheet, is_bounded: bool = False) -> pd.DataFrame:
    """`image, value`. An unanswered row's value is missing."""
    values = scale_values(
        sheet["rating" if "rating" in sheet else "score"], sheet.codes, sheet.place, is_bounded
    )
    written = plain_ids(sheet["image"])
    check_cells((written != "") | values.isna(), written, sheet.place, sheet.needs(written))
    ids = image_ids(written.unique().tolist(), sheet.known_images)
    return pd.DataFrame({"image": respelled(written, ids.get), "value": values})


def published_scores(sheet: Sheet) -> pd.DataFrame:
    """The columns of `Responses.published`."""
    scores = image_values(sheet)
    scored = scores["value"].notna()
    counts = _counts(sheet["comparisons"], sheet.place) if "comparisons" in sheet else None
    scores = scores.assign(**_groups(sheet, scores["image"]), question=sheet.questions(scored))
    check_unread(sheet, scores[["question", "image", "value"]], scored)
    scores = scores.assign(score=scores["value"], comparisons=counts)
    keys = ["by", "country", "group", "image", "question"]
    scores = scores.astype({"comparisons": float})[[*keys, "score", "comparisons"]][scored]
    if not scored.all():
        warn(f"{sheet.place}: dropped {(~scored).sum():,} rows without a score.")
    check_cells(
        ~scores.duplicated(keys),
        scores["image"],
        sheet.place,
        "It has a score on an earlier line. Give an image one score a question or, if these are "
        f"people's ratings, say so with --columns rating={sheet.columns['score']}.",
    )
    return scores.reset_index(drop=True)


def _flagged_images(sheet: Sheet, scores: pd.DataFrame) -> pd.DataFrame:
    """Each image, with `unusual` and its reason where the table has those columns."""
    images, names = scores[["image"]].drop_duplicates(ignore_index=True), sheet.unread()
    if "unusual" not in names:
        return images
    marked = flags(sheet.take(names["unusual"]), sheet.place)
    rows = image_values(sheet)[["image"]]
    if "unusualreason" in names:
        rows["unusual_reason"] = sheet.take(names["unusualreason"]).replace("", None)
    images["unusual"] = images["image"].isin(rows["image"][marked]).astype("boolean")
    return images.merge(rows[marked].drop_duplicates("image"), how="left")


def _counts(column: pd.Series, place: str) -> pd.Series:
    counts = optional_numbers(column, place)
    whole = counts.isna() | ((counts % 1 == 0) & counts.between(0, 2**53))
    check_cells(whole, column, place, "Give a count such as 1400, or leave the cell empty.")
    return counts


def _groups(sheet: Sheet, images: pd.Series) -> dict[str, pd.Series | str]:
    """Whose scores each row gives: `by`, `country` and `group`."""
    groups: dict[str, pd.Series | str] = dict.fromkeys(("by", "country", "group"), ALL)
    names = sheet.unread()
    if {"by", "group"} <= names.keys():
        return groups | {key: sheet.take(names[key]).str.strip() for key in groups.keys() & names}
    labels, written = {}, {}
    for spelling, name in names.items():
        # SPECS joins nested attributes, as in gender_age_group.
        if re.fullmatch(f"(?:{_ATTRIBUTE})+", spelling):
            by = " x ".join(OUR_NAMES[part] for part in re.findall(_ATTRIBUTE, spelling))
            labels[by], written[by] = tidied(sheet.table[name].rename(by)), name
    if labels.keys() <= {"city", "country"}:
        # A place that goes with the image is where it was taken, and says nothing of the raters.
        labels = {
            by: column
            for by, column in labels.items()
            if column.groupby(images.array).nunique().max() > 1
        }
    sheet.read.update(written[by] for by in labels)
    groups["country"] = labels.pop("country", ALL)
    if labels:
        joined = functools.reduce(lambda first, second: first + " x " + second, labels.values())
        groups |= {"by": " x ".join(labels), "group": joined}
    return groups


def _of_scores(sheet: Sheet, published: pd.DataFrame) -> Provenance:
    """From the columns `basis` and `taste_of` that `rate` writes."""
    if "basis" not in sheet.table:
        return Provenance()
    scored = optional_numbers(sheet["score"], sheet.place).notna()
    basis = sheet.take("basis")[scored].to_numpy()
    whose = sheet.take("taste_of")[scored] if "taste_of" in sheet.table else ()
    fitted = published[np.isin(basis, ("fitted", "out of fold"))]
    return Provenance(
        fitted_to="people's scores" if len(fitted) else None,
        out_of_fold=published["image"][basis == "out of fold"].nunique(),
        absolute=frozenset(fitted["question"]),
        basis=dict(zip(published["question"], basis, strict=True)),
        taste_of={
            name: who for name, who in zip(published["question"], whose, strict=False) if who
        },
    )


def _method(sheet: Sheet) -> str | None:
    if name := sheet.unread().get("method"):
        method, *further = sheet.take(name).str.strip().str.lower().unique()
        return str(method) if method in _METHODS and not further else None
    return "q-published" if is_from_specs(sheet) else None


def is_from_specs(sheet: Sheet) -> bool:
    """Whether the columns are those of SPECS's vote file or of its score tables."""
    names = set(map(folded, sheet.columns.values()))
    return {"leftimage", "respondent", "score"} <= names or {"image", "numcomparisons"} <= names
