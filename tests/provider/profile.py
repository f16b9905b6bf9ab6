"""The ways in which services differ. The defaults are gpt-6-luna's."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

REASONING_TOKENS = 300


class Profile(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_assignment=True)

    model: str = "gpt-6-luna"
    logprobs: Literal[True, "refused", "null", "empty"] = True
    # "optional" reasons unless told not to; "unknown" has never heard of the parameter.
    reasoning: Literal["optional", "unknown", "always"] = "optional"
    # OpenAI refuses the parameter that it doesn't read; Ollama ignores it.
    token_limit: Literal["max_completion_tokens", "max_tokens"] = "max_completion_tokens"
    structured: bool = True
    sees: Literal["all", "first", "last", "one"] = "all"
    side_bias: float = 0.0  # added to the log-odds of left against right
    usage_factor: float = 1.0
    reports_usage: bool = True
    latency: float = 0.0
    max_in_flight: int | None = None
