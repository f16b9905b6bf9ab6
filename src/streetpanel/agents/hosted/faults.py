"""What an error from any provider's SDK means for the run."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple

from streetpanel.errors import StreetpanelError

Kind = Literal[
    "rate limit",
    "server",  # it said that it failed, so the call is not billed
    "unreachable",
    "timeout",  # this and the next two may have been billed
    "dropped",
    "unknown",
    "parameter",
    "refused",
    "rejected",  # a bad request: either this one alone, or all
    "final",
]

_OUT_OF_MONEY = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(?:spend|usage)_limit_exceeded|"
    r"credit balance is too low|API usage limits"
)
_POLICY = re.compile("content_policy|content_filter|ContentFilter|invalid_prompt")
_ONE_IMAGE = re.compile(r"(?:\b1|\bone|single|multiple|many) image", re.IGNORECASE)
# Parameters that a call can do without, and the words by which servers complain of them.
_OPTIONAL = {
    "logprobs": "logprobs",
    "response_format": "response_format|json_schema|tool_choice|output_config|output_format",
    "reasoning_effort": "reasoning[_. ]effort",
    "prompt_cache_options": "prompt_cache_options",
    "max_completion_tokens": "max_completion_tokens",
}
_REMEDIES = {
    401: "Check the API key.",
    402: "Add credit.",
    403: "Check that the key may use this model.",
    404: "Check the model's name, and that --base-url ends in /v1.",
}


class Fault(NamedTuple):
    kind: Kind
    message: str
    retry_after: float | None = None
    parameters: frozenset[str] = frozenset()


def classify(error: BaseException) -> Fault:
    """By attributes and not by classes, so that no provider's SDK has to be imported."""
    if isinstance(error, StreetpanelError):
        return Fault("final", str(error))
    chain = list(_causes(error))
    for cause in chain:
        status = getattr(cause, "status_code", None) or getattr(cause, "code", None)
        if isinstance(status, int) and status >= 400:
            return _from_status(status, cause)
    classes = " ".join(kind.__name__ for cause in chain for kind in type(cause).__mro__)
    message = f"{type(chain[-1]).__name__}: {chain[-1]}".strip(": ")
    if _POLICY.search(classes):
        return Fault("refused", message)
    if isinstance(error, TimeoutError):
        return Fault("timeout", "no answer within the timeout")
    # Not ConnectTimeout: the openai SDK's aiohttp transport calls a cut connection that too.
    if re.search("ConnectError|ConnectorError|ConnectionRefused", classes):
        return Fault("unreachable", message)
    if re.search("Connection|Timeout|TransportError", classes):
        return Fault("dropped", message)
    return Fault("unknown", message)


def _from_status(status: int, error: Any) -> Fault:
    body = getattr(error, "body", None)
    body = body.get("error", body) if isinstance(body, Mapping) else None
    details = body if isinstance(body, Mapping) else {}
    said = " ".join(str(details.get("message") or error).split())
    message, labels = (
        f"HTTP {status}: {said}",
        f"{details.get('type')} {details.get('code')} {said}",
    )
    if _OUT_OF_MONEY.search(labels):
        return Fault("final", f"{message} Add credit or raise the limit with the provider.")
    if status != 429 and _ONE_IMAGE.search(said):
        return Fault("final", f"{message} Send both photos as one image, with --composite.")
    if status in (408, 409, 429) or status >= 500:
        headers = getattr(getattr(error, "response", None), "headers", None) or {}
        return Fault("rate limit" if status == 429 else "server", message, retry_after(headers))
    if status in _REMEDIES:
        return Fault("final", f"{message} {_REMEDIES[status]}")
    if _POLICY.search(labels):
        return Fault("refused", message)
    blamed = str(details.get("param") or said)
    for name, words in _OPTIONAL.items():
        if re.search(words, blamed, re.IGNORECASE):
            together = {name, "top_logprobs"} if name == "logprobs" else {name}
            return Fault("parameter", message, parameters=frozenset(together))
    if re.search("temperature|service_tier", blamed):
        return Fault("final", f"{message} Leave out --temperature or --flex.")
    if re.search("max_tokens|budget_tokens", blamed):
        return Fault("final", f"{message} Set --reply-tokens to suit the model.")
    return Fault("rejected", message)


def retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
