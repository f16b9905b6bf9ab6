"""Readings from a hosted model: all questions about an image in one call."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np

from streetpanel.agents.agent import Message
from streetpanel.agents.hosted.asking import Asking, ask_for_ratings
from streetpanel.agents.hosted.estimate import Estimate, estimate
from streetpanel.agents.hosted.outcome import Outcome
from streetpanel.agents.hosted.pictures import Pictures
from streetpanel.agents.hosted.session import Session
from streetpanel.agents.reader import Unread
from streetpanel.cache import fingerprint, shelf
from streetpanel.places.photos import Photo
from streetpanel.progress import progress
from streetpanel.prompts import Prompts
from streetpanel.scoring.choice_model import Floats
from streetpanel.survey_engine.store import Store
from streetpanel.survey_engine.study import Study


class HostedReader:
    def __init__(
        self,
        study: Study,
        kinds: Sequence[str],
        photos: Sequence[Photo],
        prompts: Prompts,
        session: Session,
    ) -> None:
        self._study, self._kinds, self._photos = study, kinds, photos
        self._prompts, self._session = prompts, session
        self._pictures = Pictures(study.image_size)
        self._outcomes: dict[str, Outcome] = {}
        self.model_names = [session.service.name]
        self._askings()  # fail before any call

    def working(self, store: Store) -> AbstractContextManager[None]:
        return self._session.open(store, self.estimate)

    def settings(self) -> dict[str, object]:
        return {"prompt": self._prompts.texts("persona.jinja", "en.toml", "ratings.jinja")}

    def prompt_hashes(self, question: int) -> list[str]:
        return [fingerprint([asking.prompt for asking in self._askings()], question)[:16]]

    def estimate(self) -> Estimate:
        asking = self._askings()[0]
        sample = [asking.about(None, "", [self._pictures.of(p)]).request for p in self._photos[:20]]
        calls = len(self._unread())
        return estimate(
            calls, sample, self._session.plan, self._session.service.price, self._study.flex
        )

    def read(self) -> Floats:
        """(questions, kinds, photos, 1), with NaN where the model gave no rating."""
        askings, unread = self._askings(), self._unread()
        jobs = (
            askings[kind].about(None, task, [self._pictures.of(photo)])
            for task, (kind, photo) in unread.items()
        )
        with progress(f"Reading with {self.model_names[0]}", len(unread)) as advance:
            for job, outcome in self._session.call_and_store(jobs):
                self._outcomes[job.task] = outcome
                if outcome.kind == "answered" and (key := self._cache_key(job.task)):
                    shelf("readings").set(key, json.dumps(outcome).encode())
                advance(1)
        missing = [None] * len(self._study.questions)
        ratings = [
            [self._outcomes[task].ratings or missing for task in tasks] for tasks in self._tasks()
        ]
        return np.array(ratings, float).transpose(2, 0, 1)[..., None]

    def why_unread(self, kind: int, photo: int) -> Unread:
        outcome = self._outcomes[self._task(self._askings()[kind], self._photos[photo])]
        detail = f"{self._photos[photo].id}: {outcome.text}"
        return Unread("unparsable" if outcome.kind == "answered" else outcome.kind, detail)

    def messages(self, question: int, kind: int) -> list[Message]:
        if question > 0:
            return []
        job = self._askings()[kind].about(None, "", [self._pictures.of(self._photos[0])])
        return [Message(self.model_names[0], "all questions", job.request.parts)]

    def _askings(self) -> list[Asking]:
        texts, plan = [question.text for question in self._study.questions], self._session.plan
        return [
            ask_for_ratings(self._study, self._prompts, plan, kind, texts) for kind in self._kinds
        ]

    def _task(self, asking: Asking, photo: Photo) -> str:
        request = asking.blank.request
        asked = (asking.prompt, request.choices, request.temperature, self._study.image_size)
        return f"read {fingerprint(photo.sha256, asked)[:32]}"

    def _tasks(self) -> list[list[str]]:
        return [[self._task(asking, photo) for photo in self._photos] for asking in self._askings()]

    def _cache_key(self, task: str) -> str | None:
        address = self._session.service.address
        return address and fingerprint(address, self._session.plan.served_model, task)

    def _unread(self) -> dict[str, tuple[int, Photo]]:
        """By task. A reading that this run or another has paid for is taken up on the way."""
        unread = {}
        for kind, tasks in enumerate(self._tasks()):
            for task, photo in zip(tasks, self._photos, strict=True):
                if task not in self._outcomes:
                    if outcome := self._session.paid_for(None, task) or self._cached(task):
                        self._outcomes[task] = outcome
                    else:
                        unread[task] = (kind, photo)
        return unread

    def _cached(self, task: str) -> Outcome | None:
        key = self._cache_key(task)
        found = shelf("readings").get(key) if key else None
        return Outcome(*json.loads(found)) if found else None
