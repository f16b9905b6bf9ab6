"""Which of a calibration's fits serves a question."""

from collections.abc import Mapping, Sequence

from streetpanel.agents.calibration import REFIT, FittedQuestion, taught_name
from streetpanel.errors import StreetpanelError, all_of
from streetpanel.survey_engine.questions import Asked
from streetpanel.text import folded


def fit_of(
    question: Asked, ways: Sequence[list[str]], fits: Mapping[str, FittedQuestion]
) -> str | None:
    """The one that was asked in one of these `ways`, which are the hashes of prompts.

    Several may be, as when two groups answered one question. Then the name or the text decides.
    """
    alike = [name for way in ways for name, fit in fits.items() if fit.prompts == way]
    if taught_name(question.name) in alike:
        return taught_name(question.name)
    alike = [name for name in alike if not fits[name].taught]
    for closest in (
        [name for name in alike if _is_named(question.name, name, fits[name])],
        [name for name in alike if fits[name].text == question.text or name == question.specs_name],
        alike,
    ):
        if len(closest) > 1:
            raise StreetpanelError(
                f"The calibration has {len(closest)} fits for '{question.name}': "
                f"{all_of(closest)}. Give the question one of those names, as NAME=TEXT."
            )
        if closest:
            return closest[0]
    return None


def require_no_other_fit(question: Asked, fits: Mapping[str, FittedQuestion], file: object) -> None:
    """Of a question without a fit. One of its name must not be passed over without a word."""
    if any(_is_named(question.specs_name or question.name, *each) for each in fits.items()):
        raise StreetpanelError(
            f"{file} was fitted with another prompt for '{question.name}'. Use the same wording "
            f"and prompt files and, for a hosted model, the same list of questions. Or: {REFIT}"
        )


def _is_named(wanted: str, name: str, fit: FittedQuestion) -> bool:
    return folded(wanted) in (folded(name), folded(fit.name or name))
