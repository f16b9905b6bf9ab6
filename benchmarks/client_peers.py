"""The clients that client_cpu.py times beside streetpanel. It runs them in their own environment.

Usage: python benchmarks/client_peers.py {sdk,edsl} PHOTO_FOLDER VOTES URL

The key is in OPENAI_API_KEY. The last line printed is the number of votes that got an answer.
"""

import asyncio
import base64
import os
import random
import socket
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

MODEL = "gpt-6-luna"
CONCURRENCY = 32
VOTES_EACH = 50
CHOICES = ["left", "same", "right"]
QUALITIES = (
    *("safer", "livelier", "wealthier", "more beautiful", "more boring", "more depressing"),
    *("nicer to live near", "better to walk in", "better to cycle in", "greener"),
)


class Vote(NamedTuple):
    persona: str
    question: str
    left: Path
    right: Path


def plan(folder: Path, count: int) -> Iterator[Vote]:
    photos, rng = sorted(folder.iterdir()), random.Random(0)
    for number in range(count):
        person = number // VOTES_EACH
        persona = (
            f"You are participant {person} in a survey about streets: a woman of "
            f"{21 + person % 50} who lives in Chile, with a college degree and a middle income. "
            "You are outgoing, fairly organised, calm and curious. Answer as this person would."
        )
        # Numbered, or EDSL would answer a repeated pair from its cache.
        question = f"{number}. Which place looks {QUALITIES[number % len(QUALITIES)]}?"
        yield Vote(persona, question, *rng.sample(photos, 2))


async def sdk_loop(votes: Iterator[Vote], url: str) -> int:
    """The least that a script can do, on the faster of the SDK's two transports."""
    import openai

    @cache
    def image(path: Path) -> dict[str, Any]:
        encoded = base64.b64encode(path.read_bytes()).decode()
        return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{encoded}"}}

    async def work(client: openai.AsyncOpenAI) -> int:
        answered = 0
        for vote in votes:
            ask = {"type": "text", "text": f"{vote.question} Reply with left, same or right."}
            completion = await client.chat.completions.create(
                model=MODEL,
                messages=[
                    {"role": "system", "content": vote.persona},
                    {"role": "user", "content": [image(vote.left), image(vote.right), ask]},
                ],
                reasoning_effort="none",
                max_completion_tokens=16,
                logprobs=True,
                top_logprobs=5,
            )
            answered += completion.choices[0].message.content in CHOICES
        return answered

    transport = openai.DefaultAioHttpClient()
    async with openai.AsyncOpenAI(base_url=url, http_client=transport) as client:
        return sum(await asyncio.gather(*(work(client) for _ in range(CONCURRENCY))))


def edsl_job(votes: Iterator[Vote], url: str) -> int:
    """One scenario a vote, as each persona has pairs of its own, and EDSL's usual local cache."""
    # EDSL reads these on import. With no Expected Parrot key, it sends no error reports.
    os.environ |= {
        "OPENAI_BASE_URL": url,
        "EXPECTED_PARROT_URL": f"https://{urlsplit(url).netloc}",
        "EDSL_FETCH_TOKEN_PRICES": "False",
        "EDSL_DISABLE_VERSION_CHECK": "1",
        "EDSL_CHECK_UPDATES_ON_STARTUP": "False",
    }
    from edsl import FileStore, Model, QuestionMultipleChoice, Scenario, ScenarioList

    image = cache(lambda path: FileStore(str(path)))
    scenarios = ScenarioList(
        [
            Scenario(vote._asdict() | {"left": image(vote.left), "right": image(vote.right)})
            for vote in votes
        ]
    )
    question = QuestionMultipleChoice(
        question_name="vote",
        question_text="{{ scenario.persona }} Left: {{ scenario.left }} "
        "Right: {{ scenario.right }} {{ scenario.question }}",
        question_options=CHOICES,
        include_comment=False,
    )
    # Its own rate limits are lifted, so that no time goes on waiting for them.
    model = Model(MODEL, service_name="openai", reasoning_effort="none", rpm=10**9, tpm=10**12)
    job = question.by(scenarios).by(model)
    results = job.run(
        disable_remote_inference=True,
        disable_remote_cache=True,
        offload_execution=False,
        max_concurrency=CONCURRENCY,
        stop_on_exception=True,
    )
    return sum(result.answer["vote"] in CHOICES for result in results)


def confine_to(url: str) -> None:
    """Refuse every address but the provider's, should a peer have a call that no setting stops."""
    provider = urlsplit(url)
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def check(address: Any) -> None:
        if tuple(address[:2]) != (provider.hostname, provider.port):
            raise SystemExit(f"The peer tried to reach {address}.")

    def checked_look_up(*address: Any, **options: Any) -> Any:
        check(address)
        return look_up(*address, **options)

    def checked_connect(self: socket.socket, address: Any) -> None:
        check(address)
        connect(self, address)

    socket.getaddrinfo, socket.socket.connect = checked_look_up, checked_connect


def main() -> None:
    client, folder, count, url = sys.argv[1:]
    confine_to(url)
    votes = plan(Path(folder), int(count))
    print(edsl_job(votes, url) if client == "edsl" else asyncio.run(sdk_loop(votes, url)))


if __name__ == "__main__":
    main()
