"""OpenAI's /v1/decisions."""

import json
import math

from openai.types.decision_create_params import DecisionCreateParams

from tests.provider.model import Task
from tests.provider.openai_format import OpenAIRoute, check_model, image_in
from tests.provider.scripting import Rejection
from tests.provider.shapes import check_shape


class Decisions(OpenAIRoute):
    path = "/v1/decisions"

    def read(self, body, profile):
        check_shape(body, DecisionCreateParams)
        check_model(body, profile)
        if body["model"] != "gpt-6-luna":
            raise Rejection("Only `gpt-6-luna` is supported.", "model", "unsupported_value")
        if not 1 <= len(body["questions"]) <= 400:
            raise Rejection("Ask between 1 and 400 questions.", "questions", "invalid_value")
        task, given = Task(), body["input"]
        for message in [{"content": given}] if isinstance(given, str) else given:
            _gather(message.get("content", ""), task)
        for index, question in enumerate(body["questions"]):
            _gather(question["instructions"], task)
            values = _values(question)
            if question["type"] == "choice" and not 2 <= len(set(values)) == len(values) <= 255:
                message = "Provide between 2 and 255 choices. Each choice must be unique."
                raise Rejection(message, f"questions[{index}].choices", "invalid_value")
            task.texts.append(" ".join(map(str, values)))
        return task

    def write(self, call, task, model, reply, profile):
        """A scripted reply refuses every question, or gives each its `logprobs` as chances."""
        answers = [
            {"name": question.get("name")} | _answer(question, model, reply)
            for question in call.body["questions"]
        ]
        usage = model.usage("")
        decision = {"model": profile.model, "answers": answers}
        if profile.reports_usage:
            decision["usage"] = {
                "input_tokens": usage.input,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": usage.output,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": sum(usage),
            }
        return decision, usage


def _gather(content, task):
    for part in [{"text": content}] if isinstance(content, str) else content:
        if "image_url" in part:
            task.encoded_images.append(image_in(part["image_url"]))
        else:
            task.texts.append(part["text"] if "text" in part else json.dumps(part))


def _values(question):
    return [choice["value"] for choice in question.get("choices", ())]


def _answer(question, model, reply):
    if reply and reply.refusal:
        return {"type": "refusal"}
    if question["type"] == "predicate":
        return {"type": "predicate", "probability": model.rating / 100}
    if question["type"] == "score":
        return _score(question["levels"], model.rating)
    values = _values(question)
    if reply:
        chances = reply.logprobs or {reply.text: 1.0}
    elif all(str(value).replace(".", "", 1).isdecimal() for value in values):
        chances = dict(zip(values, _around(model.rating, list(map(float, values))), strict=True))
    else:
        chances = model.chances(map(str, values)) or dict.fromkeys(values, 1 / len(values))
    listed = [{"value": value, "probability": chances.get(value, 0.0)} for value in values]
    best = max(listed, key=lambda each: each["probability"])
    return {
        "type": "choice",
        "choice": best["value"],
        "confidence": best["probability"],
        "probabilities": listed,
    }


def _score(levels, rating):
    chances = _around(rating, range(len(levels)))
    return {
        "type": "score",
        "score": sum(value * chance for value, chance in enumerate(chances)),
        "confidence": max(chances),
        "probabilities": [
            {"label": level["label"], "value": value, "probability": chances[value]}
            for value, level in enumerate(levels)
        ],
    }


def _around(rating, numbers):
    """A bell over the numbers, centred as far along their range as the rating is along 0-100."""
    low, span = min(numbers), max(numbers) - min(numbers) or 1
    weights = [math.exp(-((((n - low) / span - rating / 100) / 0.2) ** 2)) for n in numbers]
    return [weight / sum(weights) for weight in weights]
