"""One person's way through the survey. All state is in the store, so a restart loses none.

Calls come from one thread, which is what keeps two people from taking the same last place.
"""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from urllib.parse import quote

from streetpanel.errors import StreetpanelError
from streetpanel.places.photos import Photo
from streetpanel.survey_engine.design import Design, Standing
from streetpanel.survey_engine.runner import standing_so_far
from streetpanel.survey_engine.store import Store
from streetpanel.survey_engine.trials import AnswerBatch, Trial
from streetpanel.web import pages, visits
from streetpanel.web.pages import Page
from streetpanel.web.questionnaire import Unanswerable, asked_of, described, with_personality
from streetpanel.web.visits import Quotas, Visit

# Where the study names none: those of Prolific, Mechanical Turk and CloudResearch, then plain ones.
ID_PARAMETERS = ("PROLIFIC_PID", "workerId", "participantId", "pid", "id")
# Not brackets or signs such as % and $, which show a placeholder that the provider did not fill in.
_PANEL_ID = re.compile(r"[\w .,:@+=/|~-]{1,200}")
_SECRET = re.compile(r"[A-Za-z0-9_-]{43}")
Form = Mapping[str, str]
_TRIALS_PRELOADED = 2
_PEOPLE_REMEMBERED = 2000
_SECONDS_A_STANDING_LASTS = 20


@dataclass(frozen=True)
class Caller:
    """Who is asking. A random secret in a cookie says so; an id in the link never does."""

    secret: str
    is_new: bool  # the request had no cookie
    panel_id: str | None

    @classmethod
    def of(cls, cookie: str, query: Mapping[str, str], id_parameter: str | None) -> "Caller":
        given = {name.lower(): value.strip() for name, value in query.items()}
        ids = (
            given.get(name.lower()) for name in ([id_parameter] if id_parameter else ID_PARAMETERS)
        )
        is_new = not _SECRET.fullmatch(cookie)
        return cls(new_secret() if is_new else cookie, is_new, next(filter(None, ids), None))

    @property
    def browser(self) -> str:
        return digest(self.secret)

    @property
    def has_usable_id(self) -> bool:
        return bool(_PANEL_ID.fullmatch(self.panel_id or ""))

    def sign(self, *parts: object) -> str:
        """A mark that only this browser's pages have, and that tells nothing of `parts`."""
        return hmac.new(self.secret.encode(), repr(parts).encode(), "sha256").hexdigest()[:32]


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def same(given: str, expected: str) -> bool:
    """In constant time."""
    return hmac.compare_digest(digest(given), digest(expected))


class Interviewer:
    def __init__(
        self, design: Design, shown: Sequence[Photo], quotas: Quotas, store: Store
    ) -> None:
        self.design, self.quotas, self.store = design, quotas, store
        self.fieldwork = design.study.fieldwork
        self.steps = 0  # taken since the start, by anyone
        self._shown, self._items = shown, asked_of(self.fieldwork)
        self._trials_of = lru_cache(_PEOPLE_REMEMBERED)(store.issued)
        self._standing: tuple[float, Standing] | None = None

    def page(self, caller: Caller) -> Page:
        with self.store.transaction():
            if (visit := self.visit(caller)) is None:
                return self._closed_to(caller) or pages.consent(self.design)
            return self._page(caller, self._with_place(visit))

    def submit(self, caller: Caller, form: Form) -> Page | None:
        """None once the step is on disk, also if it was there already. Or else a refusal."""
        with self.store.transaction():
            refusal = self._submit(caller, form)
        self.steps += 1
        return refusal

    def photo(self, caller: Caller, trial_id: int, mark: str) -> Photo | None:
        """Only from the caller's own trials."""
        own = {visit.participant for visit in visits.visits_of(self.store, caller.browser)}
        participant, place = divmod(trial_id, self.design.trials_each)
        if participant not in own:
            return None
        trial = self._trials_of(participant)[place]
        views = (each for own in self._views(caller, trial) for each in own.items())
        return next((view for address, view in views if address.endswith(f"/{mark}")), None)

    def visit(self, caller: Caller) -> Visit | None:
        own = visits.visits_of(self.store, caller.browser)
        return next((visit for visit in own if caller.panel_id in (None, visit.panel_id)), None)

    def _closed_to(self, newcomer: Caller) -> Page | None:
        if (newcomer.panel_id or self.fieldwork.id_parameter) and not newcomer.has_usable_id:
            return pages.notice("no id", 400)
        if newcomer.panel_id and visits.is_taken(self.store, newcomer.panel_id):
            return pages.notice("id taken", 403)
        return self._screen_out(newcomer.panel_id) if self.quotas.is_full(self.store) else None

    def _with_place(self, visit: Visit) -> Visit:
        """Someone who comes back late goes on if there is still room."""
        if visit.participant is None or visit.finished or visit.turned_away:
            return visit
        if visit.seen >= visits.moment(self.fieldwork.hold_minutes):
            return visit
        reason = self.quotas.against(self.store, visits.persona_of(self.store, visit.participant))
        return visits.advance(self.store, visit, turned_away=reason)

    def _page(self, caller: Caller, visit: Visit) -> Page:
        if visit.turned_away:
            return self._screen_out(visit.panel_id)
        if visit.finished:
            code, link = self.fieldwork.completion_code, self.fieldwork.completion_url
            code = code or (None if link else visit.code)
            return Page("finished", {"code": code, "link": _filled_in(link, visit.panel_id)})
        if visit.participant is None:
            return Page("about", {"items": self._items})
        if self._owes_personality(visit):
            return Page("personality")
        trial, *later = pending = visits.remaining(self.store, self._trials_of(visit.participant))
        study = self.design.study
        question = study.asked[trial.question]
        has_break = trial.position == 0 and (question.table != "checks" or question.section)
        is_break = has_break and visit.section_seen != trial.id
        coming = (pending if is_break else later)[:_TRIALS_PRELOADED]
        # The note on panoramas is for the whole section, whose first trial may have none.
        section = [each for each in pending if each.question == trial.question]
        ahead = section if is_break else [trial]
        values = {
            "trial": trial,
            "question": question,
            "design": self.design,
            "done": self.design.trials_each - len(pending),
            "images": list(map(list, self._views(caller, trial))),
            "directions": pages.directions(self._shown[i] for each in ahead for i in each.images),
            "preload": [at for each in coming for own in self._views(caller, each) for at in own],
        }
        return Page("section" if is_break else "trial", values)

    def _submit(self, caller: Caller, form: Form) -> Page | None:
        step, visit = form.get("step"), self.visit(caller)
        if visit is None:
            return self._begin(caller) if step == "consent" else pages.notice("stale", 403)
        visit = self._with_place(visit)
        if visit.turned_away:
            return replace(self._screen_out(visit.panel_id), status=409)
        try:
            if step in ("section", "trial"):
                return self._in_trials(visit, form)
            if step == "about" and visit.participant is None:
                self._admit(visit, form)
            elif step == "personality" and self._owes_personality(visit):
                self._personality(visit, form)
        except Unanswerable as problem:
            again = self._page(caller, visit)
            return Page(again.template, again.values | {"problem": problem, "given": form}, 422)
        return None if step in ("consent", "about", "personality") else pages.notice("stale", 400)

    def _begin(self, caller: Caller) -> Page | None:
        if closed := self._closed_to(caller):
            return closed
        code = secrets.token_hex(4).upper()
        visit = visits.begin(self.store, caller.browser, caller.panel_id, f"C{code}")
        if not self._items:
            self._admit(visit, {})
        return None

    def _admit(self, visit: Visit, form: Form) -> None:
        persona = described(f"person-{visit.id}", self._items, form)
        if reason := self.quotas.against(self.store, persona):
            visits.advance(self.store, visit, turned_away=reason)
            return
        participant = visits.enrol(self.design, self.store, persona, self._recent_standing)
        visits.advance(self.store, visit, participant=participant)

    def _owes_personality(self, visit: Visit) -> bool:
        # Whoever began the trials before the study asked for it is not interrupted.
        is_due = visit.participant is not None and visit.section_seen is None
        return is_due and "personality" in self.fieldwork.about and not visit.personality_asked

    def _personality(self, visit: Visit, form: Form) -> None:
        assert visit.participant is not None
        if "skip" not in form:
            persona = with_personality(visits.persona_of(self.store, visit.participant), form)
            visits.describe(self.store, visit.participant, persona)
        visits.advance(self.store, visit, personality_asked=True)

    def _in_trials(self, visit: Visit, form: Form) -> Page | None:
        each, number = self.design.trials_each, whole_number(form.get("trial", ""))
        if number is None or number // each != visit.participant or self._owes_personality(visit):
            return pages.notice("stale", 403)
        pending = visits.remaining(self.store, self._trials_of(number // each))
        if not pending or number < pending[0].id:
            return None
        if number > pending[0].id:
            return pages.notice("stale", 409)
        if form["step"] == "section":
            visits.advance(self.store, visit, section_seen=number)
            return None
        given = form.get("answer", "")
        value = given if (as_number := whole_number(given)) is None else as_number
        try:
            answer = visits.answer_of(self.design.study, pending[0], value, _seconds(visit, form))
        except (StreetpanelError, ValueError):
            raise Unanswerable("Please give one of the answers on offer.") from None
        self.store.record(AnswerBatch.of([answer]))
        visits.advance(self.store, visit, finished=answer.time if len(pending) == 1 else None)
        return None

    def _views(self, caller: Caller, trial: Trial) -> list[dict[str, Photo]]:
        """By address. Each showing has its own, so none can be recognised, or linked to a file."""
        return [
            {
                f"image/{trial.id}/{caller.sign(trial.id, i, view.sha256)}": view
                for view in self._shown[i].views
            }
            for i in trial.images
        ]

    def _screen_out(self, panel_id: str | None) -> Page:
        link = _filled_in(self.fieldwork.screen_out_url, panel_id)
        return Page("screened-out", {"code": self.fieldwork.screen_out_code, "link": link})

    def _recent_standing(self) -> Standing:
        now = time.monotonic()
        if self._standing is None or now - self._standing[0] > _SECONDS_A_STANDING_LASTS:
            self._standing = (now, standing_so_far(self.design, self.store))
        return self._standing[1]


def whole_number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 16 else None


def _seconds(visit: Visit, form: Form) -> float:
    """By the page's clock, from when the images appeared. Without scripts, since the last step."""
    if given := form.get("seconds"):
        return float(given)
    return max(
        round((datetime.now(UTC) - datetime.fromisoformat(visit.seen)).total_seconds(), 3), 0
    )


def _filled_in(link: str | None, panel_id: str | None) -> str | None:
    return link and link.replace("{id}", quote(panel_id or "", safe=""))
