"""A user's file or data frame of votes, ratings or scores, as `Responses`.

The columns `pairing`, `stratum`, `scale_low` and `scale_high` carry the design. One of such a name
that says something else is left to be accounted for like any other.
"""

from dataclasses import replace

import pandas as pd

from streetpanel.core.answers import is_answered_for
from streetpanel.core.responses import Pairing, Provenance, Responses, Scale
from streetpanel.datasets.cells import (
    check_cells,
    evident_times,
    flags,
    floats,
    missing,
    optional_numbers,
)
from streetpanel.datasets.columns.answer_codes import SKIP, codes_option, scale_values
from streetpanel.datasets.columns.cues import few_labels, follows_from, is_steady
from streetpanel.datasets.columns.names import (
    ROLES,
    about_votes,
    first_of,
    image_roles,
    is_bookkeeping,
)
from streetpanel.datasets.columns.sheet import Sheet
from streetpanel.datasets.images import images_in_votes
from streetpanel.datasets.participants import attributes_in_votes, is_known, tidied
from streetpanel.datasets.spellings import commonest_spellings, plain_ids
from streetpanel.datasets.tables import row_numbers
from streetpanel.datasets.votes.accounting import check_unread, say_how_read, unread
from streetpanel.datasets.votes.pairs import pair_votes
from streetpanel.datasets.votes.single_images import image_values, with_scores
from streetpanel.errors import StreetpanelError
from streetpanel.messages import warn
from streetpanel.text import folded

_CHANCES = ("p_left", "p_equal", "p_right")


_ENDS = ("scalelow", "scalehigh")


def responses_of(sheet: Sheet, name: str) -> Responses:
    synthetic = "synthetic" in sheet and flags(sheet["synthetic"], sheet.place).any()
    nothing = Responses(name=name, synthetic=Provenance() if synthetic else None)
    if len(image_roles(sheet.columns)) == 2:
        return _with_votes(nothing, sheet)
    if "participant" in sheet or "rating" in sheet:
        return _with_ratings(nothing, sheet)
    return with_scores(nothing, sheet)


def together(votes: Responses, ratings: Responses) -> Responses:
    """The two files of one survey."""
    knows_people = votes.knows_participants and ratings.knows_participants
    if votes.votes.empty or ratings.ratings.empty or not knows_people:
        raise StreetpanelError(
            f"{votes.name} and {ratings.name} are not the votes and the ratings of one survey, "
            "each with its participants. Give one of the files."
        )

    def joined(name: str, key: str) -> pd.DataFrame:
        both = pd.concat([getattr(votes, name), getattr(ratings, name)])
        return both.groupby(key, sort=False, as_index=False).first()

    return replace(
        votes,
        ratings=ratings.ratings,
        scales=ratings.scales,
        participants=joined("participants", "participant"),
        images=joined("images", "image"),
        synthetic=votes.synthetic or ratings.synthetic,
    )


def _with_votes(nothing: Responses, sheet: Sheet) -> Responses:
    votes = pair_votes(sheet)
    answered = votes["choice"] != SKIP
    alike = answered & (votes["left"] == votes["right"])
    kept = _kept(sheet, {"without an answer": ~answered, "with one image on both sides": alike})
    images = images_in_votes(sheet, votes, kept)
    votes = _with_who_and_what(sheet, votes, kept)
    images = _with_strata(images, sheet, votes, kept)
    knows_sides = "left" in sheet and "right" in sheet
    responses = replace(nothing, images=images, pairing=_pairing_of(sheet), knows_sides=knows_sides)
    responses, votes = _attributed(responses, sheet, votes, kept)
    return replace(responses, votes=votes)


def _with_ratings(nothing: Responses, sheet: Sheet) -> Responses:
    ends = _scale_ends(sheet)
    ratings = image_values(sheet, is_bounded=ends is not None)
    kept = _kept(sheet, {"without an answer": ratings["value"].isna()})
    ratings = _with_who_and_what(sheet, ratings, kept)
    images = ratings[["image"]][kept].drop_duplicates(ignore_index=True)
    images = _with_strata(images, sheet, ratings, kept)
    scales = {} if ends is None else _scales_of(sheet, ends, ratings, kept)
    if not scales and "scale" in sheet.codes:
        scale = Scale(1.0, float(len(sheet.codes["scale"].split("|"))))
        scales = dict.fromkeys(ratings["question"][kept].unique(), scale)
    responses, ratings = _attributed(nothing, sheet, ratings, kept)
    ratings = ratings.rename(columns={"value": "rating"})
    return replace(responses, ratings=ratings, images=images, scales=scales)


def _kept(sheet: Sheet, dropped: dict[str, pd.Series]) -> pd.Series:
    kept = pd.Series(True, index=sheet.table.index)
    for reason, rows in dropped.items():
        if rows.any():
            warn(
                f"{sheet.place}: dropped {rows.sum():,} of {len(rows):,} rows {reason}, the first "
                f"on line {rows.idxmax()}."
            )
            kept &= ~rows
    if not kept.any():
        raise StreetpanelError(f"{sheet.place} has no answer left. Check its columns.")
    return kept


def _participants(sheet: Sheet, kept: pd.Series) -> pd.Series | None:
    """Whose each row is, if the file names anyone."""
    whose = plain_ids(sheet["participant"]) if "participant" in sheet else None
    if whose is None or (nameless := missing(whose)).all():
        warn(
            f"{sheet.place} does not say who answered, so each row counts as a participant. "
            "If a column does, name it with --columns participant=COLUMN."
        )
        return None
    if (unnamed := nameless & kept).any():
        # An id only on each person's first row, as merged cells leave it, is not anonymity.
        if whose[~nameless].is_unique:
            check_cells(~unnamed, whose, sheet.place, "Give every row its participant.")
        warn(f"{sheet.place}: {unnamed.sum():,} rows name nobody. Each counts as a participant.")
        return whose.mask(nameless, "anonymous " + row_numbers(whose))
    return whose


def _with_who_and_what(sheet: Sheet, answers: pd.DataFrame, kept: pd.Series) -> pd.DataFrame:
    whose = _participants(sheet, kept)
    first = {} if whose is None else {"participant": whose}
    return pd.concat([pd.DataFrame(first | {"question": sheet.questions(kept)}), answers], axis=1)


def _attributed(
    responses: Responses, sheet: Sheet, answers: pd.DataFrame, kept: pd.Series
) -> tuple[Responses, pd.DataFrame]:
    """The responses with their participants, and the kept answers with all else that they have."""
    details = _details(sheet, "choice" in answers)
    check_unread(sheet, answers, kept)
    if not (knows := "participant" in answers):
        answers.insert(0, "participant", row_numbers(answers))
    others = [name for name in sheet.table if name not in sheet.read]
    of_votes = about_votes(others).difference(sheet.attributes)
    whose = answers["participant"]
    may_vary = [n for n in sheet.attributes if folded(n) != folded(sheet.named.get("weight", ""))]
    shown = answers.get("image")
    declared = [n for n in others if n in may_vary and _divides(sheet.table[n], whose, shown)]
    table = sheet.table[[name for name in others if name not in (*of_votes, *declared)]]
    people, used = attributes_in_votes(table, whose, sheet.place, sheet.attributes)
    # An attribute that everyone has is the same in each of their rows.
    whole = [name for name in used if name not in people or not people[name].hasnans]
    varying = {
        name: _labels(sheet.table[name])
        for name in (unread(sheet) if knows else ())
        if name not in whole and (name in declared or _divides(sheet.table[name], whose))
    }
    guessed = [name for name in varying if name not in (*used, *declared, *of_votes)]
    groups = [name for name in guessed if is_answered_for(varying[name], answers)]
    say_how_read(sheet, [*used, *declared], groups)
    details |= varying
    answers = answers.assign(**details)
    if not kept.all():
        answers = answers[kept]
        people = people[people["participant"].isin(answers["participant"].unique())]
    responses = replace(responses, participants=people, knows_participants=knows)
    return responses, answers.reset_index(drop=True)


def _divides(column: pd.Series, whose: pd.Series, shown: pd.Series | None = None) -> bool:
    """Whether a few labels vary within a person, as the aid that someone had in mind may.

    They may be many if they go with the image that was `shown`, as its street does.
    """
    name = str(column.name)
    if name in (*ROLES, "value") or is_known(name) or is_bookkeeping(name):
        return False
    are_labels = few_labels(column) or (shown is not None and follows_from(column, shown))
    return bool(are_labels) and not follows_from(column, whose)


def _labels(column: pd.Series) -> pd.Series:
    """Spelled as they would be in a table of participants."""
    labels = commonest_spellings(tidied(column))
    return labels.mask(labels == "")


def _details(sheet: Sheet, of_pairs: bool) -> dict[str, pd.Series]:
    """No score needs these, so one that can't be read is left out and the votes stand."""
    details = {}
    for role in (*_CHANCES, "seconds") if of_pairs else ("seconds",):
        if role in sheet:
            try:
                details[role] = optional_numbers(sheet[role], sheet.place)
            except StreetpanelError as error:
                warn(f"{error} For now, the column is left out.")
    if "time" in sheet:
        times = sheet["time"].str.strip()
        day = first_of(("day", "date"), sheet.unread())
        if day and (bare := times.str.match(r"\d\d?:\d\d")).any():
            times = times.mask(bare, sheet.take(day).str.strip() + " " + times)
        times = times.mask(missing(times))
        if times.count() and (read := evident_times(times)) is not None:
            details["time"] = read
        elif times.count():
            warn(
                f"{sheet.place}: left out the times in {sheet.columns['time']}, such as "
                f"{times.dropna().iloc[0]!r:.60}, which are unclear. Write 2024-01-31 17:05."
            )
    return details


def with_design(responses: Responses, run: Responses | None) -> Responses:
    """With what a file lacks of the design of the run beside it, if its images are the run's."""
    images = responses.images
    if run is None or not images["image"].isin(run.images["image"]).all():
        return responses
    if "stratum" in run.images and "stratum" not in images:
        images = images.assign(stratum=images["image"].map(run.image_attribute("stratum")))
    rated = set(responses.ratings["question"].unique())
    scales = {question: scale for question, scale in run.scales.items() if question in rated}
    return replace(
        responses,
        images=images,
        pairing=run.pairing if responses.pairing == "random" else responses.pairing,
        scales=scales | dict(responses.scales),
        synthetic=responses.synthetic and (run.synthetic or responses.synthetic),
    )


def _pairing_of(sheet: Sheet) -> Pairing:
    """Where files were joined, any adaptive pairs are enough to bias Q."""
    name = sheet.unread().get("pairing")
    labels = set(map(folded, (few_labels(sheet.table[name]) if name else None) or ()))
    if not name or not labels or not labels <= {"random", "balanced", "adaptive"}:
        return "random"
    sheet.take(name)
    if "adaptive" in labels:
        return "adaptive"
    return "balanced" if labels == {"balanced"} else "random"


def _with_strata(
    images: pd.DataFrame, sheet: Sheet, answers: pd.DataFrame, kept: pd.Series
) -> pd.DataFrame:
    """`images` with their `stratum`, if each has one. A sample of people has strata too."""
    if (name := sheet.unread().get("stratum")) is None:
        return images
    column, answers = sheet.table[name][kept].str.strip(), answers[kept]
    sides = [side for _, side in answers.filter(["left", "right", "image"]).items()]
    shown, strata = pd.concat(sides), pd.concat([column] * len(sides))
    if not follows_from(strata, shown):
        return images
    whose = answers.get("participant")
    if is_steady(column, whose) and follows_from(pd.concat([whose] * len(sides)), shown):
        return images  # no two people saw one image, so it could describe either
    sheet.take(name)
    by_image = strata.mask(strata == "").set_axis(shown)[~shown.duplicated().to_numpy()]
    return images.assign(stratum=images["image"].map(by_image)) if by_image.count() else images


def _scale_ends(sheet: Sheet) -> pd.DataFrame | None:
    """`low` and `high` of each row, if both columns hold numbers."""
    names = sheet.unread()
    if not names.keys() >= set(_ENDS):
        return None
    ends = {}
    for end, spelling in zip(Scale._fields, _ENDS, strict=True):
        positions, cells = pd.factorize(sheet.table[names[spelling]])
        values = floats(written := pd.Series(cells).str.strip())
        if (values.isna() & ~missing(written)).any() or not values.count():
            return None
        ends[end] = values.to_numpy()[positions]
    table = pd.DataFrame(ends, sheet.table.index)
    return None if (table["low"] >= table["high"]).any() else table


def _scales_of(
    sheet: Sheet, ends: pd.DataFrame, ratings: pd.DataFrame, kept: pd.Series
) -> dict[str, Scale]:
    """By question. A rating outside its scale is refused."""
    stated = ends.assign(question=ratings["question"])[kept].dropna().drop_duplicates()
    low, high = (sheet.unread()[spelling] for spelling in _ENDS)
    cells = sheet["rating" if "rating" in sheet else "score"]
    if not stated["question"].is_unique:
        warn(
            f"{sheet.place}: {low} and {high} differ within a question, so they are not its scale."
        )
        scale_values(cells, sheet.codes, sheet.place)
        return {}
    sheet.read.update((low, high))
    scales = stated.set_index("question")
    values, asked = ratings["value"], ratings["question"]
    outside = (values < asked.map(scales["low"])) | (values > asked.map(scales["high"]))
    if outside.any():
        own = scales.loc[asked[outside].iloc[0]]
        skipping = codes_option(sheet.codes, skip=cells[outside].iloc[0].strip()[:30])
        remedy = (
            f"By {low} and {high}, its scale runs from {own['low']:g} to {own['high']:g}. Correct "
            f"it or, if it stands for no answer, give {skipping}."
        )
        check_cells(~outside, cells, sheet.place, remedy)
    return {
        str(question): Scale(row["low"], row["high"])
        for question, row in scales.to_dict("index").items()
    }
