"""A hosted model: its back end, its price, and where it is."""

import os
import re
import runpy
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlsplit

from streetpanel.agents.backends.langchain import (
    LangChainChat,
    NamedLangChainChat,
    sets_its_own_reasoning,
)
from streetpanel.agents.backends.openai import OpenAIChat, OpenAIDecisions
from streetpanel.agents.backends.remote import ChatBackend
from streetpanel.agents.backends.server import Server
from streetpanel.agents.hosted.costs import Price, listed_price
from streetpanel.errors import StreetpanelError
from streetpanel.survey_engine.study import Effort, Study

_ALIASES = {"google": "google_genai", "gemini": "google_genai"}
_LOWEST_EFFORTS = ("none", "minimal", "low", "medium")
# The model of our examples, since langchain-openai need not be installed.
_BUILT_IN = {("openai", "gpt-6-luna"): ("none", "low", "medium", "high", "xhigh", "max")}
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
# The usual shapes, also as half masked in a provider's own error message.
_SHAPES = r"\b(?:sk-|AIza|gsk_|xai-|hf_)[\w*.-]{8,}|(?<=://)[^/\s@]+(?=@)|(?<=key=)[^&\s]+"
_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class Controls:
    """Choices for one start. A study file can't make them: it could send your key elsewhere."""

    base_url: str | None = None
    api_key_env: str | None = None  # the variable that holds the key for that server
    yes: bool = False
    check: bool = True
    retry_failed: bool = False
    own_model: Any = None  # a LangChain chat model, or an object with `complete`
    # Not choices, but who made them: the settings that the user gave, and the file of the others.
    given: frozenset[str] = frozenset()
    study_file: Path | None = None


def name_of_own(model: Any, role: str = "model") -> str:
    if not (hasattr(model, "complete") or hasattr(model, "with_structured_output")):
        raise StreetpanelError(
            f"{role} must be a name, a LangChain chat model, or an object with a method "
            f"complete(request), not a {type(model).__name__}."
        )
    names = (getattr(model, key, None) for key in ("model_name", "model", "name"))
    return f"custom:{next((n for n in names if isinstance(n, str) and n), type(model).__name__)}"


class Service:
    def __init__(self, study: Study, controls: Controls) -> None:
        self.study, self.controls, self._own = study, controls, controls.own_model
        provider, _, self._model = study.model.partition(":")
        provider = provider.lower().replace("-", "_")
        self._provider = _ALIASES.get(provider, provider)
        if not self._model or (self._provider == "custom" and self._own is None):
            raise StreetpanelError(
                f"Unknown model '{study.model}'. Use local, local:fast, openai:<name> or "
                "<provider>:<name>, such as openai:gpt-6-luna."
            )
        if self._own is None and "://" in self._model:  # some integrations would send the key there
            raise StreetpanelError("A model's name can't hold an address. Give that as --base-url.")
        if self._own is not None and (controls.base_url or controls.api_key_env):
            raise StreetpanelError(
                "A model object has its own server and key. Drop base_url and api_key_env."
            )
        is_files_choice = controls.study_file and "model" not in controls.given
        if controls.api_key_env and is_files_choice and not controls.base_url:
            raise StreetpanelError(
                f"{controls.study_file} would decide where the key of --api-key-env goes. If it is "
                f"for {study.model}, give that yourself as --model or --teacher."
            )
        if (study.flex or study.method == "decisions") and self._provider != "openai":
            raise StreetpanelError(
                "The flex tier and the Decisions endpoint need --model openai:<name>."
            )
        if study.method == "decisions" and (
            study.flex or study.reasons or study.effort or study.temperature is not None
        ):
            raise StreetpanelError(
                "The Decisions endpoint has no flex tier, reasons, effort or temperature. "
                "Drop them."
            )
        self.name = study.model
        self.timeout = study.timeout or (900 if study.flex else 120)
        self.server = Server(self._provider, controls.base_url, controls.api_key_env)
        self.redact = Redactor(self.server.url, controls.api_key_env, self._own)
        if study.effort and self.known_efforts and study.effort not in self.known_efforts:
            raise StreetpanelError(
                f"{self.name} has no --effort {study.effort}. Its levels are "
                f"{', '.join(self.known_efforts)}."
            )

    def own_backend(self) -> ChatBackend:
        if self._own is not None:
            own: ChatBackend = self._own
            return own if hasattr(own, "complete") else LangChainChat(own)
        if self._provider == "openai":
            kind = OpenAIDecisions if self.study.method == "decisions" else OpenAIChat
            return kind(self._model, self.server, self.study.flex)
        return NamedLangChainChat(self._model, self.server)

    @cached_property
    def known_efforts(self) -> tuple[str, ...] | None:
        """The model's levels of reasoning, from the least. None if they are not listed."""
        if self.study.method == "decisions":
            return ()
        # Another server may give the name to any model.
        return None if self.server.is_third_party else known_efforts(self._provider, self._model)

    @cached_property
    def efforts(self) -> tuple[str, ...]:
        """The levels to try, in order. If the model takes none of them, it is left to itself."""
        if self.study.effort:
            return (self.study.effort,)
        if hasattr(self._own, "complete") or sets_its_own_reasoning(self._own):
            return ()
        known = self.known_efforts
        return _LOWEST_EFFORTS if known is None else tuple(e for e in known if e in _LOWEST_EFFORTS)

    @property
    def speaks_openai(self) -> bool:
        return self._provider in ("openai", "azure_openai") or hasattr(self._own, "top_logprobs")

    @cached_property
    def price(self) -> Price | None:
        if given := self.study.price:
            return Price(given[0], given[1], given[0], given[0])
        return self.listed_price

    @cached_property
    def listed_price(self) -> Price | None:
        return listed_price(self._provider, self._model, self.server.url)

    @property
    def address(self) -> str | None:
        """Which server's model this is, for the cache. An object has none, and is not cached."""
        return None if self._own is not None else f"{self.name} at {self.server.url}"


def known_efforts(provider: str, model: str) -> tuple[str, ...] | None:
    """From the least. Empty if the model does not reason unasked, and None if that is unknown."""
    if (profile := _profiles(provider).get(model)) is None:
        return _BUILT_IN.get((provider, model))
    if levels := profile.get("reasoning_effort_levels"):
        return tuple(level for level in get_args(Effort) if level in levels)
    return () if provider == "anthropic" or profile.get("reasoning_output") is False else None


@cache
def _profiles(provider: str) -> dict[str, Any]:
    """From their file, since making a model takes seconds and a key, and a dry run has neither."""
    package = find_spec(f"langchain_{provider}") if provider.isidentifier() else None
    if package is None or package.origin is None:
        return {}
    file = Path(package.origin).parent / "data" / "_profiles.py"
    return dict(runpy.run_path(str(file)).get("_PROFILES", {})) if file.is_file() else {}


class Redactor:
    def __init__(self, base_url: str | None, key_variable: str | None, backend: object) -> None:
        known = [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
        known += [urlsplit(base_url or "").password or "", os.environ.get(key_variable or "", "")]
        for name, value in getattr(backend, "__dict__", {}).items():
            if hasattr(value, "get_secret_value"):
                known.append(value.get_secret_value())
            elif isinstance(value, str) and _SECRET_NAME.search(name):
                known.append(value)
        secrets = {text.strip() for text in known if len(text.strip()) >= _SHORTEST_SECRET}
        longest_first = sorted(secrets, key=len, reverse=True)
        self._pattern = re.compile("|".join([*map(re.escape, longest_first), _SHAPES]))

    def __call__(self, text: str) -> str:
        # Half a surrogate pair, which JSON allows, could be neither stored nor printed.
        return self._pattern.sub("[hidden]", text).encode(errors="replace").decode()
