"""How well questions of a user's own follow people, and how panoramas score.

    python -m benchmarks.own_questions [PART ...]

The parts are text, few, one_person, matching, teacher, built_in and panoramas. With none named, all
are measured. It needs ../shared with specs/ and studies/. No photo is scored by a fit that saw its
answers to that question.
"""

import argparse
import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import streetpanel
from benchmarks import calibration, matching, panoramas, teacher
from streetpanel.agents.calibration import Calibration
from streetpanel.agents.single.expected import expected_scores
from streetpanel.agents.single.panel import SinglePanel
from streetpanel.agents.understanding import of_bank
from streetpanel.qualities.entries import bank
from streetpanel.qualities.matching import Match
from streetpanel.scoring.scores import Z_95
from streetpanel.specs_survey import SPECS_QUESTIONS
from streetpanel.workflows.preparation import prepare

SHARED = teacher.STUDIES.parent
TEXTS = {
    **teacher.QUESTIONS,
    "passable": "When using your mobility aid, do you feel confident in passing this?",
}
MODEL = {"model": "local:fast"}  # on a described question, the default model is the same
DRAWS = 50  # with 22 sidewalks left to test on, one draw's r has an SD of 0.07
Rows = Iterator[tuple[str, str, float]]


@dataclass(frozen=True)
class Question:
    name: str
    photos: Path
    people: pd.Series  # by image

    @property
    def asked(self) -> dict[str, str]:
        return {"name": self.name, "text": TEXTS[self.name]}


def five() -> list[Question]:
    design, sidewalk = (SHARED / "studies" / name for name in ("design_qualities", "sidewalk"))
    scores = pd.read_csv(design / "scores.csv").set_index("image").groupby("question", sort=False)
    ratings = pd.read_csv(sidewalk / "ratings.csv", dtype={"image": str})
    return [
        *(Question(name, design / "photos", own["score"]) for name, own in scores),
        Question("passable", sidewalk / "photos", ratings.groupby("image")["rating"].mean()),
    ]


def agreement(panel: SinglePanel, people: pd.Series, scale: pd.Series) -> dict:
    """Scores are relative to some photos, whose `scale` of human scores gives zero and the spread.

    People's noise counts against the intervals. They are checked in logits, which `low` and `high`
    follow in order.
    """
    table = expected_scores(panel).assign(utility=panel.utilities.ravel()).set_index("image")
    table = table[table["question"] == panel.study.questions[0].name].loc[people.index]
    truth = (people - scale.mean()) / scale.std() * panel.spread(0)
    if not panel.is_described(0) and not panel.study.calibration:
        truth += table["utility"].mean()  # the level of a built-in fit is that of SPECS
    covered = (truth - table["utility"]).abs() < Z_95 * panel.error(0)
    return {"r": table["score"].corr(people), "coverage": covered.mean()}


def text() -> Rows:
    figures = {}
    for question in five():
        figures[question.name] = agreement(_panel(question), question.people, question.people)
    yield from _summary("text alone, the five", "0.55", pd.DataFrame(figures).T)
    unborrowed = []
    for question in five():
        entry = bank()[teacher.QUALITIES.get(question.name, question.name)]
        asked = [question.asked | {"high": entry.high, "low": entry.low}]
        panel = prepare(question.photos, 1, {"questions": asked, **MODEL}).panel
        figures[question.name] = agreement(panel, question.people, question.people)
        unborrowed.append(_of_captions(panel, question.people))
    yield from _summary("the same captions as high and low", "", pd.DataFrame(figures).T)
    ten = _ten_as_new(SHARED / "specs")
    yield from _summary("text alone, the ten as new", "0.45", ten)
    yield "captions without borrowing, the five: mean r", "", np.mean(unborrowed)
    yield "captions without borrowing, the ten: mean r", "", ten["captions"].mean()


def _of_captions(panel: SinglePanel, people: pd.Series) -> float:
    return pd.Series(panel.reader.read()[0, 0, :, 0], [p.id for p in panel.photos]).corr(people)


def _ten_as_new(specs: Path) -> pd.DataFrame:
    """Each by the bank's description, beside a fit that was made without any answer to it."""
    humans, figures = streetpanel.read_votes(specs), {}
    published = humans.overall_scores.set_index("image")
    for name in SPECS_QUESTIONS:
        others = [other for other in SPECS_QUESTIONS if other != name]
        with TemporaryDirectory() as folder:
            file = Path(folder, "nine.json")
            streetpanel.calibrate(
                specs / "svi", against=humans, out=file, model="local:fast", questions=others
            )
            nine = Calibration.load(file)
        survey = prepare(specs / "svi", 1, {"questions": [{"name": "new", "text": "Which?"}]})
        understood = {"new": of_bank(Match(name, is_reversed=False))}
        panel = replace(survey, understood_as=understood, borrows_from=nine).panel
        people = published.loc[published["question"] == name, "score"]
        people = people[[photo.id for photo in panel.photos]]
        figures[name] = agreement(panel, people, people) | {"captions": _of_captions(panel, people)}
    return pd.DataFrame(figures).T


def few() -> Rows:
    """Random photos' scores of one question go to `calibrate`, and the other photos are rated."""
    questions = five()
    before = {each.name: _scores(_panel(each), each) for each in questions}
    for count, target in {10: "", 30: "0.75", 100: "0.80"}.items():
        label, rows = f"{count} photos", []
        for question, seed in product(questions, range(DRAWS)):
            if len(question.people) > count:
                row, rest = _after(question, count, seed)
                gain = row["r"] - before[question.name].corr(rest)
                rows.append(row | {"gain": gain, "seed": seed})
        draws = pd.DataFrame(rows)
        means = draws.groupby("question", sort=False).mean()
        yield from _summary(label, target, means)
        yield f"{label}: standard error of mean r", "", draws.groupby("seed")["r"].mean().sem()
        yield f"{label}: mean r on the odd half of design_qualities", "", draws["odd"].mean()
        yield f"{label}: least mean gain of a question", "0", means["gain"].min()
        yield f"{label}: share of draws that lose", "", (draws["gain"] < 0).mean()
        yield f"{label}: least gain of a draw", "", draws["gain"].min()
        yield f"{label}: share of photos marked unusual", "", draws["unusual"].mean()


def one_person() -> Rows:
    """Each rater of the sidewalks who saw all photos gives ten answers, for one mobility aid."""
    question, rows = five()[-1], []
    ratings = pd.read_csv(question.photos.with_name("ratings.csv"), dtype={"image": str})
    before = _scores(_panel(question), question)
    for seed, (_, own) in enumerate(ratings.groupby(["participant", "mobility_aid"])):
        own = own.drop_duplicates("image").drop(columns="mobility_aid")
        if len(own) < len(question.people):
            continue
        given = own.sample(10, random_state=seed)
        with TemporaryDirectory() as folder, suppress(streetpanel.StreetpanelError):
            file, asked = Path(folder, "calibration.json"), [question.asked]
            streetpanel.calibrate(
                question.photos, against=given, out=file, questions=asked, **MODEL
            )
            after = _scores(_panel(question, calibration=file), question)
            rest = own.drop(given.index).set_index("image")["rating"]
            truths = {"their other answers": rest, "everyone": question.people[rest.index]}
            if rest.nunique() > 1:
                rows += [(who, before.corr(each), after.corr(each)) for who, each in truths.items()]
    for who, table in pd.DataFrame(rows, columns=["who", "before", "after"]).groupby("who"):
        label = f"{len(table)} single raters, against {who}"
        yield f"{label}: mean r before", "", table["before"].mean()
        yield f"{label}: mean r after", "", table["after"].mean()
        yield (
            f"{label}: share that lose over 0.15",
            "",
            (table["before"] - table["after"] > 0.15).mean(),
        )


def _panel(question: Question, **settings: object) -> SinglePanel:
    return prepare(question.photos, 1, {"questions": [question.asked], **MODEL, **settings}).panel


def _scores(panel: SinglePanel, question: Question) -> pd.Series:
    table = expected_scores(panel).set_index("image")
    return table.loc[table["question"] == question.name, "score"]


def _after(question: Question, count: int, seed: int) -> tuple[dict, pd.Series]:
    """The figures of one draw, and people's scores of the other photos."""
    given = question.people.sort_index().sample(count, random_state=seed)
    with TemporaryDirectory() as folder:
        file, asked = Path(folder, "calibration.json"), [question.asked]
        against = given.rename("score").reset_index().assign(question=question.name)
        streetpanel.calibrate(question.photos, against=against, out=file, questions=asked, **MODEL)
        panel = _panel(question, calibration=file)
    rest, after = question.people.drop(given.index), _scores(panel, question)
    odd = after[1::2].corr(rest) if question.name != "passable" else np.nan
    own = {"question": question.name, "odd": odd, "unusual": (panel.reader.flaws() > 0).mean()}
    return own | agreement(panel, rest, given), rest


def built_in() -> Rows:
    """The model card's figures, and that another wording or direction changes no score's order."""
    data = calibration.Data(SHARED / "specs", MODEL.values())
    photos, card = data.photos[MODEL["model"]], {"unseen photos": "0.695", "unseen city": "0.561"}
    for (name, target), fold in zip(card.items(), (data.tenths(0), data.city), strict=True):
        r = data.r(data.out_of_fold(photos, fold), name == "unseen city").mean()
        yield f"built in, {name}: mean r", target, r
    asked = ["safe", "same=Where would you feel more secure?", "turned=Which looks less safe?"]
    rated = streetpanel.rate(five()[0].photos, questions=asked, **MODEL)
    order = rated.pivot(index="image", columns="question", values="score").corr("spearman")["safe"]
    yield "built in: rank correlation with a paraphrase", "1", order["same"]
    yield "built in: rank correlation with the reverse", "-1", order["turned"]


def _summary(label: str, target: str, figures: pd.DataFrame) -> Rows:
    yield f"{label}: mean r", target, figures["r"].mean()
    yield from ((f"{label}: r of {name}", "0", r) for name, r in figures["r"].items())
    yield f"{label}: coverage of 95% intervals", "0.90 to 1", figures["coverage"].mean()
    yield f"{label}: least coverage of a question", "", figures["coverage"].min()


PARTS = {
    "text": text,
    "few": few,
    "one_person": one_person,
    "matching": matching.measure,
    "teacher": partial(teacher.measure, local=True),
    "built_in": built_in,
    "panoramas": panoramas.measure,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[[], *PARTS])
    logging.getLogger("streetpanel").setLevel(logging.ERROR)
    for part in parser.parse_args().parts or PARTS:
        table = pd.DataFrame(PARTS[part](), columns=["figure", "target", "measured"])
        print(f"\n{table.round(3).to_string(index=False)}", flush=True)
