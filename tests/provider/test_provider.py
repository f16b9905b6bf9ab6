import base64
import io
import json
import math
from functools import cache

import anthropic
import openai
import pytest
from PIL import Image

from streetpanel.places.scenes import Scene, draw
from tests.provider import Fault, Provider, Reply

ASK = "Which looks safer: left, same or right?"
SHARES = {
    "type": "object",
    "properties": {side: {"type": "integer"} for side in ("left", "same", "right")},
    "required": ["left", "same", "right"],
    "additionalProperties": False,
}


@cache
def scene(*trees):
    """One street for each amount of trees, side by side, in base64."""
    picture, file = Image.new("RGB", (256 * len(trees), 192)), io.BytesIO()
    for index, amount in enumerate(trees):
        picture.paste(draw(Scene(trees=amount), (256, 192)), (256 * index, 0))
    picture.save(file, "JPEG")
    return base64.b64encode(file.getvalue()).decode()


@pytest.fixture
def provider():
    with Provider() as serving:
        yield serving


def openai_client(provider, key=None):
    return openai.OpenAI(base_url=provider.url, api_key=key or provider.key, max_retries=0)


def chat(provider, images=None, text=ASK, kind="jpeg", key=None, timeout=30, **changes):
    parts = [
        {"type": "image_url", "image_url": {"url": f"data:image/{kind};base64,{image}"}}
        for image in images or (scene(0), scene(1))
    ]
    with openai_client(provider, key) as client:
        return client.chat.completions.create(
            model="gpt-6-luna",
            messages=[{"role": "user", "content": [{"type": "text", "text": text}, *parts]}],
            reasoning_effort="none",
            max_completion_tokens=40,
            extra_body=changes,
            timeout=timeout,
        )


def said(completion):
    return completion.choices[0].message.content


def strict(schema):
    return {"type": "json_schema", "json_schema": {"name": "a", "strict": True, "schema": schema}}


def message(provider, kind="jpeg", key=None, headers=None, **changes):
    source = {"type": "base64", "media_type": f"image/{kind}"}
    parts = [{"type": "image", "source": source | {"data": scene(trees)}} for trees in (1, 0)]
    with anthropic.Anthropic(base_url=provider.root_url, api_key=key or provider.key) as client:
        return client.messages.create(
            model=provider.profile.model,
            max_tokens=40,
            messages=[{"role": "user", "content": [*parts, {"type": "text", "text": ASK}]}],
            extra_body=changes,
            extra_headers=headers,
        )


@pytest.mark.parametrize(("fewer", "more"), [(0, 0.5), (0.5, 1)])
def test_more_trees_win_clearly(provider, fewer, more):
    completion = chat(provider, [scene(fewer), scene(more)], logprobs=True, top_logprobs=5)
    likeliest = completion.choices[0].logprobs.content[0].top_logprobs[0]
    assert said(completion) == likeliest.token == "right"
    assert math.exp(likeliest.logprob) > 0.7
    assert provider.billed_tokens == (completion.usage.prompt_tokens, 2)
    assert provider.calls[0].images[1] == base64.b64decode(scene(more))
    assert said(chat(provider, [scene(more, fewer)])) == "left"


def test_the_answer_takes_the_form_asked_for(provider):
    assert said(chat(provider, text="¿Izquierda o derecha? Da una razón.")).startswith("derecha\n")
    assert said(chat(provider, [scene(1), scene(1)])) == "same"
    assert json.loads(said(chat(provider, response_format=strict(SHARES))))["right"] > 90
    rate = 'Reply in JSON: {"q1": 0, "q2": 0}'
    low, high = (json.loads(said(chat(provider, [scene(trees)], rate))) for trees in (0, 1))
    assert 0 <= low["q2"] < high["q2"] <= 100


@pytest.mark.parametrize(
    ("profile", "changes", "status", "param"),
    [
        ({}, {"key": "sk-wrong"}, 401, None),
        ({}, {"model": "gpt-0"}, 404, None),
        ({}, {"kind": "png"}, 400, None),
        ({}, {"images": ["bm8gaW1hZ2U="]}, 400, None),
        ({}, {"guided_choice": ["left"]}, 400, "guided_choice"),
        ({}, {"messages": [{"role": "user", "content": [{"type": "text"}]}]}, 400, "text"),
        ({}, {"max_tokens": 9}, 400, "max_tokens"),
        ({}, {"max_completion_tokens": 3}, 400, "max_completion_tokens"),
        ({}, {"reasoning_effort": "low", "logprobs": True}, 400, "logprobs"),
        ({}, {"reasoning_effort": None, "temperature": 0}, 400, "temperature"),
        ({}, {"logprobs": True, "top_logprobs": 6}, 400, "top_logprobs"),
        ({}, {"n": 2}, 400, "n"),
        ({}, {"stop": ["\n"]}, 400, "stop"),
        ({}, {"response_format": strict(SHARES | {"required": []})}, 400, "response_format"),
        ({}, {"response_format": strict({"type": "object"})}, 400, "response_format"),
        ({"structured": False}, {"response_format": strict(SHARES)}, 400, "response_format"),
        ({"logprobs": "refused"}, {"logprobs": True}, 400, "logprobs"),
        ({"reasoning": "unknown"}, {}, 400, "reasoning_effort"),
        ({"reasoning": "always"}, {}, 400, "reasoning_effort"),
        ({"sees": "one"}, {}, 400, None),
    ],
)
def test_a_bad_chat_request_is_rejected(profile, changes, status, param):
    with Provider(**profile) as provider, pytest.raises(openai.APIStatusError) as caught:
        chat(provider, **changes)
    assert caught.value.status_code == status
    assert (caught.value.param and caught.value.param.split(".")[-1]) == param
    assert (len(provider.rejected), provider.calls) == (1, [])


def test_reasoning_uses_up_a_small_allowance(provider):
    choice = chat(provider, reasoning_effort="low").choices[0]
    assert (choice.message.content, choice.finish_reason) == ("", "length")


def test_decisions_give_a_probability_for_each_choice(provider):
    def decide(values):
        image = {"type": "input_image", "image_url": f"data:image/jpeg;base64,{scene(1, 0)}"}
        choices = [{"value": value} for value in values]
        with openai_client(provider) as client:
            return client.decisions.create(
                model="gpt-6-luna",
                input=[{"role": "user", "content": [image]}],
                questions=[{"type": "choice", "instructions": ASK, "choices": choices}],
            ).answers[0]

    assert decide(["left", "same", "right"]).choice == "left"
    assert int(decide("12345").choice) > 3
    for bad in (["left", "left"], [1, 2]):
        with pytest.raises(openai.BadRequestError):
            decide(bad)


def test_anthropic_answers_in_text_by_tool_and_by_schema(provider):
    assert message(provider).content[0].text == "left"
    tools = [{"name": "vote", "input_schema": SHARES}]
    forced = message(provider, tools=tools, tool_choice={"type": "tool", "name": "vote"})
    native = message(provider, output_config={"format": {"type": "json_schema", "schema": SHARES}})
    assert forced.content[0].input == json.loads(native.content[0].text)


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"key": "sk-wrong"}, 401),
        ({"model": "claude-0"}, 404),
        ({"headers": {"anthropic-version": anthropic.omit}}, 400),
        ({"max_tokens": None}, 400),
        ({"logprobs": True}, 400),
        ({"temperature": 0}, 400),
        ({"kind": "png"}, 400),
        ({"tool_choice": {"type": "tool", "name": "vote"}}, 400),
        ({"output_config": {"format": {"type": "json_schema", "schema": {"type": "object"}}}}, 400),
    ],
)
def test_a_bad_anthropic_request_is_rejected(provider, changes, status):
    with pytest.raises(anthropic.APIStatusError) as caught:
        message(provider, **changes)
    assert (caught.value.status_code, len(provider.rejected)) == (status, 1)


def test_a_script_sets_replies_and_faults(provider):
    quota = Fault(429, type="insufficient_quota")
    steps = [quota, Fault.drop(), Fault.hang(), Fault.garbage(), Reply("Left.", {"Left": 0.5})]
    provider.script = lambda call: steps[call.number]
    with pytest.raises(openai.RateLimitError) as caught:
        chat(provider)
    assert caught.value.type == "insufficient_quota"
    with pytest.raises(openai.APIConnectionError):
        chat(provider)
    with pytest.raises(openai.APITimeoutError):
        chat(provider, timeout=0.3)
    assert chat(provider).startswith("<html>")
    tokens = chat(provider, logprobs=True).choices[0].logprobs.content
    assert [each.token for each in tokens] == ["Left", "."]
    assert [call.billed for call in provider.calls] == [False] * 4 + [True]
