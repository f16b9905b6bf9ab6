"""The default model: it prefers the leafier street, and answers in the form that is asked for."""

import json
import math
import re
from dataclasses import dataclass, field

from tests.provider.scripting import Reply, Usage
from tests.provider.sight import look

ENGLISH = ("left", "same", "right")
SPANISH = ("izquierda", "igual", "derecha")
DUTCH = ("links", "gelijk", "rechts")
REASON = "The trees make the street feel pleasant."

_SIDE_OF = {word: side for words in (ENGLISH, SPANISH, DUTCH) for side, word in enumerate(words)}
_SHARPNESS = 60
_TIE_LOGIT = 0.1
# An image that the model can't see is taken for an ordinary street, as a real model would
# bluff. So swapping a leafy and a bare street doesn't prove that it sees both.
_ORDINARY_APPEAL = 0.08
_DISTRACTOR = ("The", 0.01)
_LEAST_LISTED = 0.001
_LIST_LENGTH = 8
_HARD_LEAD = 2.5  # in log-odds


@dataclass
class Task:
    """What a request asks of the model, whichever route it came by."""

    texts: list[str] = field(default_factory=list)
    encoded_images: list[str] = field(default_factory=list)
    schema: dict | None = None
    allowance: float = math.inf
    thinking: int = 0  # the tokens that the model would like to reason in
    image_tokens: int | None = None
    limits_thinking: bool = True

    @property
    def text(self):
        return "\n".join(self.texts)

    @property
    def reasoning_tokens(self):
        return min(self.thinking, self.allowance) if self.limits_thinking else self.thinking

    @property
    def room(self):
        return self.allowance - self.reasoning_tokens if self.limits_thinking else self.allowance


class Model:
    def __init__(self, task, profile):
        self._task, self._profile = task, profile
        sights = [look(encoded) for encoded in task.encoded_images]
        self._seen = {"first": sights[:1], "last": sights[-1:]}.get(profile.sees, sights)
        appeals = [appeal for sight in self._seen for appeal in sight.appeals]
        self.rating = 100 * (1 - math.exp(-appeals[0] / 0.15)) if appeals else 50
        if profile.sees == "last" and len(sights) > 1:
            appeals.insert(0, _ORDINARY_APPEAL)
        left, right, *_ = *appeals, _ORDINARY_APPEAL, _ORDINARY_APPEAL
        lead = _SHARPNESS * (left - right) + profile.side_bias
        if len(appeals) > 1 and abs(lead) < _HARD_LEAD:
            task.thinking += profile.hard_pair_tokens
        self._weights = (math.exp(lead / 2), math.exp(_TIE_LOGIT), math.exp(-lead / 2))

    def chances(self, words):
        """Probabilities of those of the words that name a side or a tie."""
        weights = {w: self._weights[_SIDE_OF[w.lower()]] for w in words if w.lower() in _SIDE_OF}
        total = sum(weights.values())
        return {word: weight / total for word, weight in weights.items()}

    def reply(self):
        schema = self._task.schema or _schema_in_prompt(self._task.text)
        reply = Reply(json.dumps(self._fill(schema))) if schema else self._word()
        room = self._task.room
        if count_tokens(reply.text) > room:
            return Reply(reply.text[: 4 * room], reply.logprobs, finish_reason="length")
        return reply

    def usage(self, output):
        task, factor = self._task, self._profile.usage_factor
        read = count_tokens(task.text) + sum(task.image_tokens or s.tokens for s in self._seen)
        read += count_tokens(json.dumps(task.schema)) if task.schema else 0
        written = task.reasoning_tokens + count_tokens(output)
        most = task.reasoning_tokens + task.room
        return Usage(round(factor * read), min(round(factor * written), most))

    def _word(self):
        prompt = self._task.text.lower()
        words = SPANISH if "izquierda" in prompt else DUTCH if "rechts" in prompt else ENGLISH
        chances = self.chances(words if _has_word(words[1], prompt) else words[::2])
        distractor, stray = _DISTRACTOR
        tokens = {distractor: stray}
        for word, chance in chances.items():
            for spelling, share in ((word, 0.9), (word.title(), 0.07), (f" {word}", 0.03)):
                tokens[spelling] = (1 - stray) * chance * share
        text = max(chances, key=chances.get)
        if _has_word("reason|razón|reden", prompt):
            text += f"\n{REASON}"
        return Reply(text, {token: p for token, p in tokens.items() if p >= _LEAST_LISTED})

    def _fill(self, schema):
        properties = schema.get("properties", {})
        percentages = {word: round(100 * p) for word, p in self.chances(properties).items()}
        return {
            key: percentages[key] if key in percentages else self._value(key, inner)
            for key, inner in properties.items()
        }

    def _value(self, key, schema):
        if "properties" in schema:
            return self._fill(schema)
        if schema.get("type") == "array":
            return [f"{key} street {number}" for number in range(_LIST_LENGTH)]
        if "enum" in schema:
            chances = self.chances(map(str, schema["enum"]))
            return max(chances, key=chances.get, default=schema["enum"][0])
        return REASON if key == "reason" or schema.get("type") == "string" else round(self.rating)


def count_tokens(text):
    return math.ceil(len(text or "") / 4)


def _has_word(pattern, text):
    return re.search(rf"\b(?:{pattern})s?\b", text) is not None


def _schema_in_prompt(text):
    examples = re.findall(r"\{[^{}]*\}", text) if "json" in text.lower() else []
    keys = re.findall(r'"(\w+)"\s*:', examples[-1]) if examples else []
    return {"properties": {key: {} for key in keys}} if keys else None
