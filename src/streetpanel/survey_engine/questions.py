"""What a survey can ask, and the ten questions of SPECS (Quintana et al. 2025, Appendix B.2)."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

from streetpanel.errors import suggest

SPECS_QUESTIONS = {
    "safe": "Which place looks safer?",
    "lively": "Which place looks livelier?",
    "wealthy": "Which place looks wealthier?",
    "beautiful": "Which place looks more beautiful?",
    "boring": "Which place looks more boring?",
    "depressing": "Which place looks more depressing?",
    "live nearby": "Which place looks like a place you want to live nearby?",
    "walk": "Which place looks better to walk?",
    "cycle": "Which place looks better to cycle?",
    "green": "Which place looks greener?",
}
_SPECS_NAMES = {text.lower(): name for name, text in SPECS_QUESTIONS.items()}

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class PairQuestion(BaseModel):
    """Two images: left, right or the same."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["pair"] = "pair"
    name: Text
    text: Text
    # What a winning and a losing place look like, for models that see one image at a time.
    high: Text | None = None
    low: Text | None = None
    translations: dict[Literal["es", "nl"], Text] = {}

    @property
    def specs_name(self) -> str | None:
        """The SPECS question with this very wording, whatever the study calls it."""
        return _SPECS_NAMES.get(self.text.lower())

    @property
    def wording_key(self) -> str | None:
        """Its entry in wordings.toml. Another text under a SPECS name must not get SPECS's."""
        return self.specs_name or (None if self.name in SPECS_QUESTIONS else self.name)

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, given: Any) -> Any:
        """A SPECS name is a whole question, and so is a text."""
        if isinstance(given, str):
            given = {"text": given} if "?" in given or len(given.split()) > 2 else {"name": given}
        if not isinstance(given, dict):
            return given
        if "text" not in given and isinstance(given.get("name"), str):
            name = given["name"].strip().lower().replace("_", " ")
            if name not in SPECS_QUESTIONS:
                raise ValueError(
                    f"'{given['name']}' is not a SPECS question. {suggest(name, SPECS_QUESTIONS)} "
                    "For your own, give its full text."
                )
            return {**given, "name": name, "text": SPECS_QUESTIONS[name]}
        if "name" not in given and isinstance(text := given.get("text"), str):
            return {**given, "name": _SPECS_NAMES.get(text.strip().lower(), text)}
        return given

    @model_validator(mode="after")
    def _has_both_ends(self) -> Self:
        if (self.high is None) != (self.low is None):
            raise ValueError("give both high and low, or neither")
        return self


Question = PairQuestion
