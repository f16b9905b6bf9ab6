"""Readings from a hosted model: all questions about an image in one call."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

import numpy as np

from streetpanel.agents.agent import Message
from streetpanel.agents.backends.local.models import CaptionModel
from streetpanel.agents.calibration import ImageModel
from streetpanel.agents.hosted.asking import Asking, ask_for_ratings, picture_of
from streetpanel.agents.hosted.costs import CostEstimate, total_estimate
from streetpanel.agents.hosted.replies.parsing import ParsedReply
from streetpanel.agents.hosted.session import Session
from streetpanel.agents.single.described import Related
from streetpanel.agents.single.probes import FEATURES_A_BLOCK
from streetpanel.agents.single.reader import Seen, Unread, see
from streetpanel.cache import fingerprint, shelf
from streetpanel.messages import progress
from streetpanel.places.flaws import Flaws, check_photos
from streetpanel.places.photos import Photo
from streetpanel.prompts.templates import Prompts
from streetpanel.scoring.arrays import Floats
from streetpanel.survey_engine.executor import shards_of
from streetpanel.survey_engine.store import Store
from streetpanel.survey_engine.study import Study

_CALLS_A_STRETCH = 20_000  # so many replies are in memory at a time
_PHOTOS_SAMPLED = 20


class HostedReader:
    encoder: CaptionModel | None = None
    related: Related | None = None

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
        self._unread: dict[tuple[int, int], Unread] = {}  # by kind and photo
        self.model_names = self.model_ids = [session.service.name]
        self._askings()  # fail before any call

    def working(self, store: Store) -> AbstractContextManager[None]:
        return self._session.open(store, lambda _: self.estimate())

    def settings(self) -> dict[str, object]:
        return {"prompt": self._prompts.texts("persona.jinja", "en.toml", "ratings.jinja")}

    def estimate(self) -> CostEstimate:
        return total_estimate([self._estimate(photos) for photos in self._stretches()])

    def messages(self, question: int, kind: int) -> list[Message]:
        if question > 0:
            return []
        job = self._askings()[kind].about(None, "", [picture_of(self._photos[0])])
        return [Message(self.model_names[0], "all questions", job.request.parts)]

    def prompt_hashes(self, question: int, is_reversed: bool = False) -> list[str]:
        asked = fingerprint([self._askings([""])[0].prompt], question)[:16]
        return [] if is_reversed else [asked]

    def related_scores(self) -> Floats:
        return np.zeros((len(self._photos), 0))

    def see(self, model: ImageModel) -> Seen:
        blocks = shards_of(self._photos, FEATURES_A_BLOCK)
        return Seen.of(np.vstack([see(model, None, block) for block in blocks]))

    def flaws(self) -> Flaws:
        return check_photos(self._photos)

    def read(self) -> Floats:
        parts, first, missing = [], 0, [None] * len(self._study.questions)
        for photos in self._stretches():
            replies = self._replies(photos)
            ratings = np.array(
                [[reply.ratings or missing for reply in own] for own in replies], float
            )
            for kind, photo in np.argwhere(np.isnan(ratings).any(axis=-1)).tolist():
                reply = replies[kind][photo]
                why = "unparsable" if reply.kind == "answered" else reply.kind
                self._unread[kind, first + photo] = Unread(why, f"{photos[photo].id}: {reply.text}")
            parts.append(ratings.transpose(2, 0, 1)[..., None])
            first += len(photos)
        return np.concatenate(parts, axis=2)

    def why_unread(self, kind: int, photo: int) -> Unread:
        return self._unread[kind, photo]

    def _stretches(self) -> Iterator[Sequence[Photo]]:
        return shards_of(self._photos, _CALLS_A_STRETCH // len(self._kinds))

    def _estimate(self, photos: Sequence[Photo]) -> CostEstimate:
        asking, sampled = self._askings()[0], photos[:_PHOTOS_SAMPLED]
        sample = [asking.about(None, "", [picture_of(photo)]).request for photo in sampled]
        tasks = {task for own in self._tasks(photos) for task in own}
        unread = [t for t in tasks if not (self._session.paid_for(None, t) or self._cached(t))]
        return self._session.estimate(len(unread), sample)

    def _replies(self, photos: Sequence[Photo]) -> list[list[ParsedReply]]:
        """By kind and photo: what this run has paid for, or another has, or else a new one."""
        tasks, replies, unread, efforts = self._tasks(photos), {}, {}, set()
        for asking, own in zip(self._askings(), tasks, strict=True):
            for task, photo in zip(own, photos, strict=True):
                if paid_for := self._session.paid_for(None, task):
                    replies[task] = paid_for
                elif cached := self._cached(task):
                    replies[task], effort = cached
                    efforts.add(effort)
                else:
                    unread[task] = (asking, photo)
        if len(efforts) == 1 and not unread:
            self._session.note_effort(*efforts)
        jobs = (asking.about(None, task, [picture_of(p)]) for task, (asking, p) in unread.items())
        with progress(f"Reading with {self.model_names[0]}", len(unread)) as advance:
            for job, reply, _ in self._session.call_and_store(jobs):
                replies[job.task] = reply
                self._keep(job.task, reply)
                advance(1)
        return [[replies[task] for task in own] for own in tasks]

    def _askings(self, kinds: Sequence[str] = ()) -> list[Asking]:
        texts, plan = [question.text for question in self._study.questions], self._session.plan
        return [
            ask_for_ratings(self._study, self._prompts, plan, kind, texts)
            for kind in kinds or self._kinds
        ]

    def _tasks(self, photos: Sequence[Photo]) -> list[list[str]]:
        """By kind and photo, named by all that the model gets."""
        study = self._study
        settings = (study.temperature, study.image_size, *filter(None, [study.effort]))
        asked = [fingerprint(a.prompt, a.request.choices, settings) for a in self._askings()]
        return [[f"read {photo.sha256[:24]} {what[:16]}" for photo in photos] for what in asked]

    def _cache_key(self, task: str) -> str | None:
        address = self._session.service.address
        # Earlier releases left the reasoning and the resolution to the model.
        ways = ["economical"] if self._session.plan.is_economical else []
        return address and fingerprint(address, task, *ways)

    def _keep(self, task: str, reply: ParsedReply) -> None:
        if reply.is_whole and (key := self._cache_key(task)):
            plan = self._session.plan
            entry = [plan.served_model, reply.stored(), plan.effort]
            shelf("readings").set(key, json.dumps(entry).encode())

    def _cached(self, task: str) -> tuple[ParsedReply, str | None] | None:
        """Another run's reply with its effort, unless the check found another model or effort."""
        key, plan = self._cache_key(task), self._session.plan
        if not key or not (entry := shelf("readings").get(key)):
            return None
        served_model, stored, *efforts = json.loads(entry)
        effort = efforts[0] if efforts else plan.effort  # 0.2.0 stored none
        is_alike = effort == plan.effort or not plan.is_checked
        if is_alike and plan.served_model in (None, served_model):
            return ParsedReply(**stored), effort
        return None
