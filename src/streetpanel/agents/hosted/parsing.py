"""A reply as probabilities where it has any, else as a sampled answer, else as a failure."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from streetpanel.agents.backends.remote import ChatReply, Token
from streetpanel.agents.hosted.outcome import Outcome
from streetpanel.agents.hosted.words import Vocabulary, declines, is_refusal
from streetpanel.scoring.choice_model import CHOICES, LEFT, RIGHT

MAX_REPLY_CHARACTERS = 20_000
_SMALLEST_PROBABILITY = 1e-9
_LETTERS = re.compile(r"[^\W\d_]+")


def read_vote(vocabulary: Vocabulary, with_logprobs: bool, reply: ChatReply) -> Outcome:
    if reply.refusal:
        return Outcome("refused", str(reply.refusal))
    if reply.chances:
        chances = _stated(next(iter(reply.chances.values())), vocabulary)
        return Outcome("answered", "", "decisions", chances) if chances else _failed(reply)
    text = _after_thinking(reply.text)
    fields = _json_object(text)
    if fields is not None:
        return _vote_in_json(fields, vocabulary, reply)
    if (named := vocabulary.answer(text, reply.truncated)) is None:
        return _failed(reply)
    choice, reason = named
    sampled = Outcome("answered", reply.text, "sampled", None, choice, reason or None, choice)
    if with_logprobs and (found := _from_logprobs(reply.tokens, vocabulary, choice)):
        return sampled._replace(method="logprobs", choice=None, chances=found[0], censored=found[1])
    return sampled


def _vote_in_json(fields: Mapping[str, Any], vocabulary: Vocabulary, reply: ChatReply) -> Outcome:
    reason = str(fields.get("reason") or "")
    if chances := _stated(fields, vocabulary):
        favoured = CHOICES[chances.index(max(chances))]
        outcome = Outcome("answered", reply.text, "stated", chances, None, reason, favoured)
        is_undecided = favoured == "equal" or chances[LEFT] == chances[RIGHT]
    elif named := vocabulary.answer(str(fields.get("answer") or fields.get("choice") or "")):
        outcome = Outcome("answered", reply.text, "sampled", None, named[0], reason, named[0])
        is_undecided = named[0] == "equal"
    else:
        return _failed(reply)
    return Outcome("refused", reply.text) if is_undecided and declines(reason) else outcome


def read_ratings(names: Sequence[str], reply: ChatReply) -> Outcome:
    """A rating from 0 to 100 for each name, or None for one that the reply lacks."""
    if reply.refusal:
        return Outcome("refused", str(reply.refusal))
    if reply.chances:
        fields = {
            name: sum(float(level) * p for level, p in chances.items())
            / (sum(chances.values()) or math.nan)
            for name, chances in reply.chances.items()
        }
    else:
        fields = _json_object(_after_thinking(reply.text)) or {}
    ratings = [_number(fields.get(name)) for name in names]
    if all(rating is None for rating in ratings):
        return _failed(reply)
    return Outcome(
        "answered", reply.text, "decisions" if reply.chances else "stated", ratings=ratings
    )


def _failed(reply: ChatReply) -> Outcome:
    if is_refusal(_after_thinking(reply.text)):
        return Outcome("refused", reply.text)
    if reply.truncated:
        return Outcome("truncated", f"Cut off; raise --reply-tokens. {reply.text}".strip())
    return Outcome("unparsable", reply.text or json.dumps(reply.chances or ""))


def _after_thinking(text: str) -> str:
    return text.rpartition("</think>")[2].partition("<think>")[0][:MAX_REPLY_CHARACTERS]


def _json_object(text: str) -> dict[str, Any] | None:
    """The object in the text, fenced or not, with its keys in lower case."""
    if "{" not in text:
        return None
    try:
        found = json.loads(text[text.index("{") : text.rfind("}") + 1])
    except (ValueError, RecursionError):
        return {}  # broken JSON names every option, and must not be read as words
    if isinstance(found.get("probabilities"), dict):
        found |= found["probabilities"]
    return {key.lower().removeprefix("p_"): value for key, value in found.items()}


def _number(value: object) -> float | None:
    try:
        number = float(str(value).rstrip("% "))
    except ValueError:
        return None
    return number if 0 <= number <= 100 else None


def _stated(fields: Mapping[str, Any], vocabulary: Vocabulary) -> list[float] | None:
    """Percentages or fractions. Numbers that add up to neither are not probabilities."""
    given = {
        vocabulary.meanings.get(str(key).lower()): _number(value) for key, value in fields.items()
    }
    if any(given.get(choice) is None for choice in vocabulary.choices):
        return None
    values = [(given[c] or 0.0) if c in vocabulary.choices else 0.0 for c in CHOICES]
    total = sum(values)
    return (
        [value / total for value in values] if 0.9 <= total <= 1.1 or 90 <= total <= 110 else None
    )


def _from_logprobs(
    tokens: Sequence[Token], vocabulary: Vocabulary, choice: str
) -> tuple[list[float], bool] | None:
    """Only at the reply's first word: after "Both are the", little is left in doubt."""
    thinking = [index for index, token in enumerate(tokens) if "</think>" in token.text]
    said = tokens[thinking[-1] + 1 :] if thinking else tokens
    first = next((token for token in said if _LETTERS.search(token.text)), None)
    if first is None or vocabulary.begun_by(first.text) != choice:
        return None
    listed = [(text, math.exp(min(log, 0.0))) for text, log in first.alternatives]
    mass = dict.fromkeys(vocabulary.choices, 0.0)
    for text, probability in listed:
        if (begun := vocabulary.begun_by(text)) in mass:
            mass[begun] += probability
    unlisted = max(1 - sum(probability for _, probability in listed), 0.0)
    absent = [option for option, probability in mass.items() if probability == 0]
    # With one option known and much left unlisted, the others' shares would be pure guesses.
    if choice in absent or (len(absent) == len(mass) - 1 and unlisted > 0.05):
        return None
    # An absent option is below the least likely token listed, and within what is left over.
    bound = min(unlisted / max(len(absent), 1), *(probability for _, probability in listed))
    mass |= dict.fromkeys(absent, max(bound / 2, _SMALLEST_PROBABILITY))
    total = sum(mass.values())
    return ([mass.get(c, 0.0) / total for c in CHOICES], bool(absent)) if total > 0 else None
