"""Every column and code that the user gave is used, or named as unused, or stops the read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetpanel.core.answers import is_answered_for
from streetpanel.datasets.cells import are_flags, floats, missing, respelled
from streetpanel.datasets.columns.answer_codes import (
    SKIP,
    outcome_words,
    spelled_choices,
    vocabulary,
)
from streetpanel.datasets.columns.cues import (
    MOST_SLIPS,
    are_questions,
    describes_images,
    few_labels,
    follows_from,
    has_gaps,
    is_steady,
)
from streetpanel.datasets.columns.doubts import (
    AsRead,
    Doubt,
    as_count,
    as_flag,
    as_marks,
    as_unnamed_count,
    ask,
)
from streetpanel.datasets.columns.names import (
    HARMLESS,
    NAMES,
    SIDES,
    is_answer_name,
    is_berlins,
    is_bookkeeping,
    is_called,
    pairs_among,
    sided_names,
    word_set,
)
from streetpanel.datasets.columns.sheet import SHARED_ROLES, Sheet
from streetpanel.datasets.participants import is_known
from streetpanel.datasets.spellings import image_ids, plain_ids
from streetpanel.datasets.tables import MOST_NAMED, say_taken, say_unused
from streetpanel.errors import StreetpanelError, some_of
from streetpanel.scoring.choice_model import CHOICES
from streetpanel.text import folded, words

# A file with one of the first is streetpanel's own, in which the others are remarks.
_OWN_MARKS = {"p_left", "too_few", "basis"}
_OWN_REMARKS = {
    *("method", "censored", "reason", "reason_for", "win_rate", "too_few", "stratum", "group"),
    *("low", "high", "interval", "std_error", "source", "worth", "prior_worth", "unusual", "basis"),
    *("teacher_r", "teacher_r_low", "teacher_r_high", "taste_of"),
}


_TIE_NAMES = word_set("tie ties tied draw drawn equal same no preference undecided")
_PLAIN_OUTCOMES = word_set("tie tied draw equal nopreference loss lose lost empate unentschieden")
_MOST_CODES = 7
_FEW_ROWS = 20

_QUESTIONS = word_set(
    "question questions q qid study category criterion criteria attribute dimension prompt "
    "indicator perception topic aspect metric measure trait construct scale survey task "
    "instruction adjective variable pregunta pergunta frage vraag domanda"
)
_KINDS_OF_PAIR = word_set("within between across same different mixed")
_MOST_QUESTIONS = 20


def check_unread(sheet: Sheet, read: pd.DataFrame, kept: pd.Series) -> None:
    """Refuse an option that had no effect, and ask about columns that could change the answers.

    `read` is what was read from each row, as in `AsRead.table`, and `kept` says if it counts.
    """
    roles = sheet.roles_read()
    _check_options(sheet, roles)
    seen_to = {*sheet.attributes, *sheet.kept_by}
    names = [n for n in unread(sheet) if not (n in seen_to or is_known(n) or is_bookkeeping(n))]
    if not names:
        return
    table, rows = sheet.table[names].reset_index(drop=True), kept.to_numpy()
    labels = frozenset(map(folded, few_labels(sheet["choice"]) or () if "choice" in roles else ()))
    answers = AsRead(read.reset_index(drop=True), roles, sheet.settled.union(sheet.named), labels)
    doubts = _answers_elsewhere(table, rows, answers)
    if not is_berlins(sheet.columns, sheet.table):
        doubts |= _other_pairs(sheet, labels)
    if not rows.all():
        table, answers = table[rows], replace(answers, table=answers.table[rows])
    sided = sided_names(list(sheet.table))
    for name, column in table.items():
        doubt = as_flag(column) or as_count(column, answers)
        if name not in sided:
            for reading in (_as_answer, _as_ids, as_question, as_marks, as_unnamed_count):
                doubt = doubt or reading(column, answers)
        if doubt:
            doubts.setdefault(name, doubt)
    ask(sheet, doubts, [name for name in doubts if _may_be_groups(table[name], answers)])


def _may_be_groups(column: pd.Series, answers: AsRead) -> bool:
    if is_steady(column, answers.whose):
        return True
    return answers.whose is not None and is_answered_for(column, answers.table)


def say_how_read(sheet: Sheet, attributes: Sequence[str] = (), varying: Sequence[str] = ()) -> None:
    """A line for the columns that were guessed, and one for those that nothing uses."""
    guesses = {role: name for role, name in sheet.roles_read().items() if role not in sheet.named}
    if own := [n for n in attributes if n not in sheet.attributes and not is_known(n)]:
        guesses["attributes of the participants"] = some_of(own, MOST_NAMED)
    if varying:
        guesses["what people answered for"] = some_of(varying, MOST_NAMED)
    say_taken(sheet.place, guesses)
    used = (*attributes, *varying, *sheet.kept_by)
    say_unused(sheet.place, [name for name in unread(sheet) if name not in used])


def unread(sheet: Sheet) -> list[str]:
    own = set() if _OWN_MARKS.isdisjoint(sheet.table) else _OWN_REMARKS
    own = own and own | {name for name in sheet.table if name.startswith("share_")}
    return [name for name in sheet.table if name not in sheet.read and name not in own]


def _check_options(sheet: Sheet, roles: Mapping[str, str]) -> None:
    kind = f"{sheet.place}, which is read with {','.join(map('='.join, roles.items()))}"
    used = {*roles, *sheet.settled, *SHARED_ROLES, "weight"}
    if idle := [role for role in sheet.named if role not in used]:
        raise StreetpanelError(
            f"--columns: {idle[0]}= has no use in {kind}. Leave it out, or name the columns that "
            "go with it too."
        )
    if roles.keys() & {"choice", "slider", "left", "tie"}:
        usable = {*CHOICES, SKIP, "scale"} if "slider" in roles else {*CHOICES, SKIP}
    else:
        usable = {SKIP, "scale"} if "image" in roles else set()
    if idle := [code for code in sheet.codes if code not in usable]:
        raise StreetpanelError(
            f"--codes: {idle[0]}= has no use in {kind}. Leave it out, or name the column that "
            "holds such codes with --columns choice=COLUMN."
        )


def _as_answer(column: pd.Series, answers: AsRead) -> Doubt | None:
    role, named = answers.answer_role, is_answer_name(column.name)
    if "choice" not in answers.table:
        is_rival = named and role not in answers.settled and _other_values(column, answers)
        return answers.rival(role) if is_rival else None
    doubt = _other_choices(column, named, answers)
    telling = named or is_called(column.name, _TIE_NAMES)
    # Left and right may be a person's politics or handedness.
    return None if doubt and not telling and is_steady(column, answers.whose) else doubt


def _other_choices(column: pd.Series, named: bool, answers: AsRead) -> Doubt | None:
    role, labels = answers.answer_role, few_labels(column)
    if labels and (doubt := _as_ties(column, labels, named, answers)):
        return doubt
    if "left" not in answers.columns:
        return _as_outcome(column, labels, answers) if named else None
    if role in answers.settled:
        return None
    choices = answers.table["choice"]
    if (says := _sides(column, labels, named, answers)) is not None:
        if "loser" in words(column.name):
            says = says.map({"left": "right", "right": "left"})
        # A winner is often filled in on ties too.
        differs = (says.isin((*SIDES, "equal")) & (says != choices) & (choices != "equal")).any()
    else:
        coded = named and labels is not None and len(labels) <= _MOST_CODES
        differs = coded and not follows_from(column, choices)
    return answers.rival(role) if differs else None


def _other_values(column: pd.Series, answers: AsRead) -> bool:
    """A label for each value adds nothing. Nor does another scale, or the image's mean."""
    values, [images] = answers.table["value"], answers.images
    if answers.whose is not None and not images.is_unique and follows_from(column, images):
        return False
    theirs = floats(column.str.strip())
    in_order = theirs[values.sort_values().index].dropna().is_monotonic_increasing
    return not (in_order and follows_from(column, values))


def _as_ties(column: pd.Series, labels: list[str], named: bool, answers: AsRead) -> Doubt | None:
    """Ties, or losses, in rows that were read as wins."""
    cells, sided = pd.Series(labels, dtype="str"), "left" in answers.columns
    flagged = is_called(column.name, _TIE_NAMES) and are_flags(labels)
    meaning = outcome_words({}, flagged)
    unknown = cells[spelled_choices(cells, meaning).isna()]
    is_plain = not _PLAIN_OUTCOMES.isdisjoint(map(folded, labels))
    if not (flagged or is_plain or (named and unknown.empty)):
        return None
    if sided and spelled_choices(cells, vocabulary({})).isin(SIDES).any():
        return None  # another column of choices
    wins = column[answers.table["choice"] != "equal"]
    if not spelled_choices(wins, meaning).isin(("equal", "right")).any():
        return None
    codes = "left=" + "|".join(unknown) if len(unknown) and not sided else None
    role = "tie" if sided or flagged else "choice"
    return Doubt(f"may mark ties or losses ({some_of(labels)})", role, codes)


def _as_outcome(column: pd.Series, labels: list[str] | None, answers: AsRead) -> Doubt | None:
    """Beside winners and losers, codes that could each be a win, a tie or a loss."""
    choices, (left, right) = answers.table["choice"], answers.images
    is_tie, written = choices == "equal", plain_ids(column)
    if ((written == left) | (written == right) | is_tie).all():
        lost = (written != left.where(choices == "left", right)) & ~is_tie
        return Doubt("names the loser in some rows") if lost.any() else None
    if "choice" in answers.settled or labels is None or len(labels) > _MOST_CODES:
        return None
    if follows_from(column, is_tie):
        return None
    suspicion = f"may say how each pair ended ({some_of(labels)})"
    return Doubt(suspicion, "choice", "left=WIN,equal=TIE,right=LOSS")


def _sides(
    column: pd.Series, labels: list[str] | None, named: bool, answers: AsRead
) -> pd.Series | None:
    """The side that each cell names, in words or by its image. None if the cells do neither."""
    for rows in (slice(_FEW_ROWS), slice(None)):
        written = plain_ids(column.iloc[rows])
        ids = respelled(written, image_ids(written.unique().tolist()).get)
        says = pd.Series(index=written.index, dtype="str")
        for side, images in zip(SIDES, answers.images, strict=True):
            says = says.mask(ids == images.iloc[rows], side)
        by_image = says.notna().any()
        says = says.fillna(spelled_choices(written[says.isna()], vocabulary({})))
        if says.isna().any():
            return None
    if named:
        return says
    if not by_image:
        # A and B are as often the names of blocks or conditions.
        telling = answers.choice_labels.union(SIDES) - {"", "equal"}
        return None if telling.isdisjoint(map(folded, labels or ())) else says
    by_chance = len(column) < _FEW_ROWS and floats(written).notna().all()
    return None if by_chance or says[says != SKIP].nunique() < 2 else says


def _as_ids(column: pd.Series, answers: AsRead) -> Doubt | None:
    """A second column that could name the participants or the images, and names others."""
    for role in answers.table.columns.intersection(["participant", "image"]):
        is_guess = role not in answers.settled and folded(answers.columns[role]) != role
        is_rival = is_guess and folded(str(column.name)) in NAMES[role]
        if is_rival and column.nunique() > 1:
            ids = answers.table[role]
            if not (follows_from(column, ids) and follows_from(ids, column)):
                return answers.rival(role)
    return None


def _answers_elsewhere(
    table: pd.DataFrame, kept: NDArray[np.bool_], answers: AsRead
) -> dict[str, Doubt]:
    """Columns that are filled on just those rows that seem to have no answer."""
    if kept.all() or answers.answer_role in answers.settled:
        return {}
    return {
        name: answers.rival(answers.answer_role)
        for name in table
        if is_answer_name(name)
        and missing(table[name][kept]).all()
        and (spelled_choices(table[name][~kept], vocabulary({})) != SKIP).any()
    }


def _other_pairs(sheet: Sheet, choice_labels: frozenset[str]) -> dict[str, Doubt]:
    """With the images listed in two orders, a choice such as A or 1 could refer to either."""
    if "left" in (*sheet.named, *sheet.settled) or "left" not in sheet:
        return {}
    if not choice_labels or not choice_labels.isdisjoint(SIDES):
        return {}
    return {
        first: Doubt(
            f"and {second} may be the two images that {sheet.columns['choice']} refers to. Say "
            f"which they are, with {sheet.option(left=first, right=second)} or "
            + sheet.option(left=sheet.columns["left"], right=sheet.columns["right"])
        )
        for first, second in pairs_among(sheet.unread())
        if (sheet.table[first] == sheet["right"]).any()
        and not follows_from(sheet.table[first], sheet["left"])
    }


def as_question(column: pd.Series, answers: AsRead) -> Doubt | None:
    if "question" in answers.settled or len(labels := few_labels(column) or []) < 2:
        return None
    taken, named = answers.columns.get("question"), words(column.name)
    is_named = is_called(column.name, _QUESTIONS | {"key", "type"}) and named & _QUESTIONS
    if (asks := are_questions(labels)) or is_named:
        if taken and follows_from(column, answers.table["question"]):
            return None
    elif taken or not _splits_answers(column, labels, answers):
        return None
    if not asks and answers.images and describes_images(column, answers.images):
        return None
    if taken:
        return answers.rival("question")
    ways = () if asks or is_named else _other_roles(column, answers)
    return Doubt(f"may say which question was asked ({some_of(labels)})", "question", or_else=ways)


def _other_roles(column: pd.Series, answers: AsRead) -> tuple[Doubt, ...]:
    """The rarest label is the likeliest to mark a row."""
    usual, *between, rare = column.str.strip().value_counts().index
    ways = [Doubt(f"marks rows that must not count, as by {rare}", "invalid", f"invalid={rare}")]
    if answers.answer_role == "winner" and "left" not in answers.columns:
        codes = "left=WIN,equal=TIE,right=LOSS" if between else f"left={usual},equal={rare}"
        ways.append(Doubt("tells wins from ties", "choice", codes))
    return tuple(ways)


def _splits_answers(column: pd.Series, labels: list[str], answers: AsRead) -> bool:
    """Whether a few labels, each used often, divide what people answered."""
    if words(column.name) & HARMLESS or is_answer_name(column.name):
        return False
    if all(words(label) & _KINDS_OF_PAIR for label in labels):
        return False
    if not answers.images or (answers.whose is None and not answers.are_scores):
        return False
    if len(labels) > min(_MOST_QUESTIONS, len(column) / 2) or has_gaps(column):
        return False
    is_text = not are_flags(labels) and floats(pd.Series(labels)).isna().any()
    if is_text and answers.whose is not None:
        of_each = column.groupby(answers.whose.array).agg(["size", "nunique"])
        several = of_each[of_each["size"] > 1]
        divided = (several["nunique"] > 1).sum()
        # Fewer than that are slips in an attribute.
        return bool(divided > min(len(several) / 2, max(1, len(several) * MOST_SLIPS)))
    # Numbers mean many things, but one person is not asked the same thing twice.
    keys = answers.table.filter(["participant", "left", "right", "image"])
    again = 3 * keys.duplicated().sum() >= len(keys)
    return bool(again and not keys.assign(label=column).duplicated().any())
