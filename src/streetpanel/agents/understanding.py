"""What a local model looks for in a photo, to answer a question."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict

from streetpanel.agents.backends.local.sentences import open_sentence_model
from streetpanel.errors import StreetpanelError, all_of
from streetpanel.prompts.templates import Prompts, Wording
from streetpanel.qualities.entries import bank
from streetpanel.qualities.matching import Match, match, nearest
from streetpanel.specs_survey import SPECS_QUESTIONS
from streetpanel.survey_engine.question_entry import entry_to_fill_in
from streetpanel.survey_engine.questions import Asked

_CAPTIONS_QUOTED = 3


class Understanding(BaseModel):
    """Runs and calibrations store it, so that a later bank or matcher does not change them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    basis: Literal["built in", "bank", "ends", "prompt file", "text"]
    wording: Wording  # in the question's direction, as is `resembles`
    quality: str | None = None  # of SPECS or the bank
    is_reversed: bool = False
    resembles: dict[str, float] = {}  # its assumed correlation with the questions of SPECS

    @property
    def is_described(self) -> bool:
        return self.basis in ("bank", "ends")

    def sentence(self, name: str) -> str:
        asked, reverse = f"\u201c{name}\u201d", "the reverse of " if self.is_reversed else ""
        high, low = _quoted(self.wording.caption_high), _quoted(self.wording.caption_low)
        ends = f"High: {high}. Low: {low}."
        entry = bank().get(self.quality or "")
        meant = f"{reverse}\u201c{entry.more[0] if entry else self.quality}\u201d"
        match self.basis:
            case "built in":
                return f"{asked} is understood as {meant}, a built-in question."
            case "bank":
                people = entry and entry.checked
                return (
                    f"{asked} is understood as {meant}, which the bank of qualities calls "
                    f"\u201c{self.quality}\u201d. "
                    f"Its description is model-written, and has {'' if people else 'not '}been "
                    f"checked against people{f' ({people})' if people else ''}. {ends}"
                )
            case "ends":
                return f"{asked} is understood by the ends that the study describes. {ends}"
            case "prompt file":
                return f"{asked} is understood as the study's prompt files say. {ends}"
        return f"{asked} is read as it is written, which can be close to noise. {ends}"


def _quoted(captions: tuple[str, ...]) -> str:
    # The first captions of the bank name the quality, and the last ones what can be seen.
    shown = captions if len(captions) <= _CAPTIONS_QUOTED else (captions[0], *captions[-2:])
    more = f" and {len(captions) - len(shown)} more" if len(shown) < len(captions) else ""
    return ", ".join(f"\u201c{caption}\u201d" for caption in shown) + more


def understand(
    question: Asked, prompts: Prompts, fitted: Understanding | None = None
) -> Understanding | None:
    """What the study says comes first, then how it was `fitted`, and then what the text means."""
    if question.ends:
        return Understanding(basis="ends", wording=prompts.of_ends(question.text, *question.ends))
    if listed := _listed(question, prompts):
        return listed
    if "own_question.jinja" in prompts.edited and (wording := prompts.of_text(question.text)):
        return Understanding(basis="prompt file", wording=wording)
    if fitted:
        return fitted
    try:
        found = match(question.text, open_sentence_model())
    except StreetpanelError as error:
        raise _refusal([question], f"Its words take a sentence encoder to read. {error}") from None
    return found and _of_match(found, prompts)


def as_written(question: Asked, prompts: Prompts) -> Understanding | None:
    """Without the bank, and with no trust in a description. None if the text has no plain form."""
    if question.ends:
        return Understanding(basis="text", wording=prompts.of_ends(question.text, *question.ends))
    if listed := _listed(question, prompts):
        return listed
    wording = prompts.of_text(question.text)
    return Understanding(basis="text", wording=wording) if wording else None


def to_be_learnt(question: Asked, prompts: Prompts) -> Understanding:
    """Of one that is not understood. Only answers can show what its readings are worth."""
    wording = prompts.of_ends(question.text, [question.text], ["a street"])
    return as_written(question, prompts) or Understanding(basis="text", wording=wording)


def _listed(question: Asked, prompts: Prompts) -> Understanding | None:
    if (wording := prompts.listed(question.wording_key)) is None:
        return None
    name = question.specs_name
    return Understanding(basis="built in" if name else "prompt file", wording=wording, quality=name)


def _of_match(found: Match, prompts: Prompts) -> Understanding:
    if found.name not in SPECS_QUESTIONS or (wording := prompts.listed(found.name)) is None:
        return of_bank(found)
    return Understanding(
        basis="built in",
        wording=wording.reversed() if found.is_reversed else wording,
        quality=found.name,
        is_reversed=found.is_reversed,
    )


def of_bank(found: Match) -> Understanding:
    entry, sign = bank()[found.name], -1 if found.is_reversed else 1
    wording = Wording(
        ask_high=(entry.ask_high,),
        ask_low=(entry.ask_low,),
        compare=entry.ask_high,
        compare_words=("no", "same", "yes"),
        caption_high=entry.high,
        caption_low=entry.low,
    )
    return Understanding(
        basis="bank",
        wording=wording.reversed() if found.is_reversed else wording,
        quality=found.name,
        is_reversed=found.is_reversed,
        resembles={name: sign * r for name, r in entry.resembles.items()},
    )


def not_understood(*questions: Asked) -> StreetpanelError:
    try:
        near = [bank()[name].more[0] for name in nearest(questions[0].text, open_sentence_model())]
    except StreetpanelError:  # the entry is remedy enough
        near = []
    known = " ".join(f'"{text}"' for text in near)
    return _refusal(
        questions,
        f"If one of these known questions means the same, ask it: {known}" if near else "",
    )


def _refusal(questions: Sequence[Asked], more: str) -> StreetpanelError:
    texts = all_of([f'"{question.text}"' for question in questions])
    return StreetpanelError(
        f"Can't tell what to look for in a photo from {texts}, and a guess would be noise. {more}"
        "\n\nIn study.toml, beside any other questions, describe the places that people would pick "
        "(high) and their opposites (low). Name things that can be seen, in English and without "
        f"negation:\n\n{entry_to_fill_in(*questions)}\n\n"
        "`streetpanel describe` lists the known questions. With --question and a hosted --model, "
        "it writes this entry."
    )
