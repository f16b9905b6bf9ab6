"""What a run needs from a model respondent, beyond its answers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from streetpanel.agents.backends import Query
from streetpanel.survey_engine.trials import Respondent, Trial


class Assumptions(NamedTuple):
    """Sentences for the report: what rests on people's votes, and what does not."""

    fitted: list[str]
    extrapolated: list[str]


class Message(NamedTuple):
    """A query, or a caption for an encoder, as a dry run shows it."""

    model: str
    question: str
    query: Query


class Agent(Respondent, Protocol):
    def settings(self) -> Mapping[str, object]:
        """What decides the answers besides the study. A run resumes only if it is unchanged."""

    def assumptions(self) -> Assumptions: ...

    def preview(self, trials: Sequence[Trial]) -> list[Message]:
        """What the models would get for these trials, without loading them."""
