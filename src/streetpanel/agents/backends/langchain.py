"""Any LangChain chat model: Anthropic, Gemini and the rest."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from streetpanel.agents.backends.openai import TOP_LOGPROBS, read_completion, read_logprobs
from streetpanel.agents.backends.remote import ChatReply, ChatRequest, Picture, Usage
from streetpanel.errors import StreetpanelError

_REFUSED = {
    "refusal",
    "content_filter",
    "safety",
    "prohibited_content",
    "image_safety",
    "blocklist",
}
_TRUNCATED = {"length", "max_tokens"}
_TOKEN_LIMITS = ("max_tokens", "max_output_tokens", "num_predict")


class LangChainChat:
    def __init__(self, make_model: Callable[[], Any]) -> None:
        self._make_model = make_model
        self._runnables: dict[str, Any] = {}

    async def complete(self, request: ChatRequest) -> ChatReply:
        content = [
            {"type": "image", "base64": part.base64.decode(), "mime_type": "image/jpeg"}
            if isinstance(part, Picture)
            else {"type": "text", "text": part}
            for part in request.parts
            if isinstance(part, Picture) or part.strip()  # Anthropic refuses a blank text block
        ]
        try:
            result = await self._runnable(request).ainvoke([{"role": "user", "content": content}])
        except Exception as error:
            # With a schema, the openai SDK raises on a reply that was cut off, and paid for.
            if completion := getattr(error, "completion", None):
                return read_completion(completion.model_dump())
            raise
        if not isinstance(result, dict):
            return _read(result)
        reply = _read(result["raw"])
        # LangChain completes JSON that was cut off, and would read 6 for 65.
        is_whole = result["parsed"] and not reply.truncated
        return reply._replace(text=json.dumps(result["parsed"])) if is_whole else reply

    @cached_property
    def _model(self) -> Any:
        return self._make_model()

    def _runnable(self, request: ChatRequest) -> Any:
        key = repr(request._replace(parts=(), choices=None))
        if key not in self._runnables:
            self._runnables[key] = _configured(self._model, request)
        return self._runnables[key]


def by_name(provider: str, name: str, base_url: str | None) -> Any:
    from langchain.chat_models import init_chat_model

    # Retries belong to the caller. Google's SDK counts attempts, and reads 0 as its default.
    settings: dict[str, Any] = {"max_retries": 1 if provider == "google_genai" else 0}
    if base_url:
        settings["base_url"] = base_url
    try:
        return init_chat_model(name, model_provider=provider, **settings)
    except (ImportError, ValueError) as error:
        raise StreetpanelError(f"LangChain can't open {provider}:{name}: {error}") from None


def _configured(model: Any, request: ChatRequest) -> Any:
    """Each integration names its settings in its own way, and has only some of them."""
    wanted: dict[str, Any] = dict.fromkeys(_TOKEN_LIMITS, request.max_tokens)
    wanted["temperature"] = request.temperature
    fields = type(model).model_fields
    if "top_logprobs" in fields and "extra_body" in fields:  # it speaks OpenAI's protocol
        if request.logprobs:
            wanted |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        if not (getattr(model, "reasoning_effort", None) or getattr(model, "reasoning", None)):
            wanted["reasoning_effort"] = "none"
    changes = {
        k: v
        for k, v in wanted.items()
        if k in fields and v is not None and k not in request.refused
    }
    # LangChain's cache would give identical personas one answer.
    model = model.model_copy(update=changes | {"cache": False})
    if request.schema and "response_format" not in request.refused:
        try:
            return model.with_structured_output(
                {"title": "answer", **request.schema}, include_raw=True
            )
        except NotImplementedError:
            pass  # the message itself also asks for JSON
    return model


def _read(message: Any) -> ChatReply:
    about, counts = message.response_metadata, message.usage_metadata
    endings = (about.get(key) for key in ("finish_reason", "stop_reason", "done_reason"))
    ending = str(next(filter(None, endings), "")).lower()
    blocked = (about.get("prompt_feedback") or {}).get("block_reason")
    refusal = message.additional_kwargs.get("refusal")
    if not refusal and (ending in _REFUSED or blocked):
        refusal = str(message.text or blocked or ending)
    usage = None
    if counts and counts["input_tokens"]:
        details = counts.get("input_token_details") or {}
        cached, written = (details.get(key) or 0 for key in ("cache_read", "cache_creation"))
        usage = Usage(counts["input_tokens"], counts["output_tokens"], cached, written)
    return ChatReply(
        text=str(message.text),
        usage=usage,
        tokens=read_logprobs(about.get("logprobs")),
        refusal=refusal,
        truncated=ending in _TRUNCATED,
        model=about.get("model_name") or about.get("model"),
    )
