"""A hosted model writes what can be seen at both ends of a question. It gets no image."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files

from jinja2 import Template

from streetpanel.agents.backends.remote import ChatReply, ChatRequest
from streetpanel.agents.hosted.asking import Job, json_schema
from streetpanel.agents.hosted.replies.parsing import ParsedReply, failed, without_thinking
from streetpanel.agents.hosted.service import Service
from streetpanel.agents.hosted.session import Session
from streetpanel.cache import fingerprint, shelf
from streetpanel.errors import StreetpanelError
from streetpanel.survey_engine.executor import shards_of
from streetpanel.survey_engine.questions import Ends
from streetpanel.survey_engine.store import Store

_CAPTIONS, _FEWEST_CAPTIONS, _LONGEST_CAPTION = 8, 4, 200
_QUESTIONS_A_CALL = 8  # the reply to more would outgrow some models' limit
_TOKENS_A_QUESTION = 500
_NEGATION = re.compile(
    r"\b(?:no|not|never|without|lack\w*|free of|devoid)\b|n['\u2019]t\b|-free\b", re.IGNORECASE
)


def written_ends(session: Session, store: Store, texts: Sequence[str]) -> dict[str, Ends]:
    """By text. Both are empty if no photo can show it, and those of no use are left out.

    They are cached by question, so that adding one does not change the others.
    """
    service, cache = session.service, shelf("readings")
    keys = {text: _cache_key(service, text) for text in texts}
    cached = {text: key and cache.get(key) for text, key in keys.items()}
    found = {text: _ends(json.loads(entry)) for text, entry in cached.items() if entry}
    batches = list(shards_of([text for text in keys if text not in found], _QUESTIONS_A_CALL))
    if not batches:
        return found
    jobs = [_job(service, number, batch) for number, batch in enumerate(batches)]
    needed, failure = session.estimate(len(jobs), [job.request for job in jobs]), None
    with session.open(store, lambda _: needed, trials=len(jobs)):
        for job, reply, _ in session.call_and_store(jobs):
            failure = failure if reply.ends else reply
            for text, ends in zip(batches[jobs.index(job)], reply.ends or (), strict=False):
                if ends:
                    found[text] = _ends(ends)
                    if key := keys[text]:
                        cache.set(key, json.dumps(ends).encode())
    if failure:
        raise StreetpanelError(
            f"{service.name} described no ends. Its reply was {failure.kind}: "
            f"{failure.text!r:.200}. Try again, or choose another model."
        )
    return found


def _ends(stored: Sequence[Sequence[str]]) -> Ends:
    return tuple(stored[0]), tuple(stored[1])


def _template() -> str:
    return files("streetpanel.prompts").joinpath("describing.jinja").read_text("utf-8")


def _cache_key(service: Service, text: str) -> str | None:
    settings = (service.study.temperature, service.study.effort)
    return service.address and fingerprint(service.address, _template(), text, settings)


def _job(service: Service, number: int, texts: Sequence[str]) -> Job:
    questions = {f"q{n}": json.dumps(text, ensure_ascii=False) for n, text in enumerate(texts, 1)}
    message = Template(_template(), trim_blocks=True).render(questions=questions, count=_CAPTIONS)
    captions = {"type": "array", "items": {"type": "string"}}
    request = ChatRequest(
        (message,),
        service.study.reply_tokens or _TOKENS_A_QUESTION * len(texts),
        schema=json_schema({f"{q}_{end}": captions for q in questions for end in ("high", "low")}),
        temperature=service.study.temperature,
    )
    read = partial(read_ends, list(questions), service.redact)
    return Job(None, f"describe {number}", request, read)


def read_ends(names: Sequence[str], redact: Callable[[str], str], reply: ChatReply) -> ParsedReply:
    if reply.refusal:
        return ParsedReply("refused", str(reply.refusal))
    text = without_thinking(reply.text)
    try:
        given, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
    except (ValueError, RecursionError):
        return failed(reply)
    ends = [_usable(given.get(f"{q}_high"), given.get(f"{q}_low"), redact) for q in names]
    return ParsedReply("answered", "", "stated", ends=ends) if any(ends) else failed(reply)


def _usable(high: object, low: object, redact: Callable[[str], str]) -> Ends | None:
    """A caption that an encoder would misread goes with its twin, so the ends stay parallel."""
    if not (isinstance(high, list) and isinstance(low, list)):
        return None
    if not (high or low):
        return (), ()
    highs, lows = ([_caption(each, redact) for each in end] for end in (high, low))
    at_both_ends = set(highs) & set(lows)
    pairs = [
        pair
        for pair in dict.fromkeys(zip(highs, lows, strict=False))
        if all(pair) and at_both_ends.isdisjoint(pair)
    ][:_CAPTIONS]
    return _ends(list(zip(*pairs, strict=True))) if len(pairs) >= _FEWEST_CAPTIONS else None


def _caption(given: object, redact: Callable[[str], str]) -> str:
    """Empty if it is of no use."""
    text = " ".join(given.split()) if isinstance(given, str) else ""
    is_sound = len(text) <= _LONGEST_CAPTION and text.isprintable() and not _NEGATION.search(text)
    return text if is_sound and redact(text) == text else ""
