"""Asking a benchmark's models, under one consent and one cap."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from pathlib import Path

import pandas as pd

from streetpanel.agents.hosted.costs import Budget, CostEstimate, Price, total_estimate
from streetpanel.agents.hosted.session import confirm_cost
from streetpanel.agents.single.agent import StandIns
from streetpanel.agents.single.expected import expected_scores
from streetpanel.cache import fingerprint
from streetpanel.errors import RunStopped, some_of
from streetpanel.evaluation.leaderboard import Contestant
from streetpanel.files import RUN_DB
from streetpanel.messages import progress, say
from streetpanel.survey_engine.resuming import holds_work, open_run
from streetpanel.survey_engine.runner import ask
from streetpanel.survey_engine.store import Store, holds_a_run
from streetpanel.workflows.benchmark.entries import Entry, Part

_SCORES = ["image", "question", "score", "basis"]
_PRICE = "price"
_TURNS = 10
_NO_CALLS = CostEstimate(0, 0, 0, 0, 0)


def stored_images(folder: Path) -> dict[str, str]:
    """The hashes that the runs in it began with, by id."""
    hashes: dict[str, str] = {}
    for path in filter(holds_a_run, sorted(folder.glob(f"*/{RUN_DB}"))):
        with Store(path) as store:
            hashes |= store.image_hashes() if holds_work(store) else {}
    return hashes


class Runs:
    """Every run in `folder` counts towards the cap, also those of models that are not named now."""

    def __init__(self, folder: Path, parts: Sequence[Part], votes: int, budget: Budget) -> None:
        self._folder, self._parts, self._votes = folder, parts, votes
        self._hosted = [part for part in parts if not part.survey.study.is_local]
        self._estimates: dict[str, CostEstimate] = {}  # of what is left to pay for, by part
        self.budget = budget

    @contextmanager
    def opened(self, part: Part) -> Iterator[Store]:
        with open_run(self._folder / part.name, part.setup) as store:
            try:
                yield store
            finally:
                self._count_spending(store)

    def prepare(self) -> None:
        """Before anything is spent: refuse what can't be resumed, and get consent to the rest."""
        for part in self._parts:
            with self.opened(part) as store:
                if not part.survey.study.is_local and (left := self._estimate(part, store)).calls:
                    self._estimates[part.name] = left
        named = {part.name for part in self._parts}
        for path in self._folder.glob(f"*/{RUN_DB}"):
            if path.parent.name not in named and holds_a_run(path):
                with Store(path) as store:
                    self._count_spending(store)
        if self._estimates:
            self._get_consent(total_estimate(list(self._estimates.values())))

    def _get_consent(self, expected: CostEstimate) -> None:
        consents = {part.name: part.survey.session.consent for part in self._hosted}
        accepted = min(consent.dollars for consent in consents.values())
        cost = sum(consents[name].dollars_at_most(each) for name, each in self._estimates.items())
        if cost > accepted:
            confirm_cost(expected)
        else:
            say(f"The benchmark needs {expected}.")
        self.budget.accepted_dollars = self.budget.dollars + max(cost, accepted)

    def ask_all(self) -> None:
        """What is free comes first. If a cap may stop them, models that are paid by the vote take
        turns, so that they end with the same votes.
        """
        by_the_vote = [part for part in self._hosted if part.survey.study.ask == "pair"]
        for part in sorted(self._parts, key=lambda part: not part.survey.study.is_local):
            if part.survey.study.is_local or part.survey.study.ask == "single":
                self._ask(part, self._votes)
        turns = _TURNS if len(by_the_vote) > 1 and self._may_reach_cap() else 1
        for turn in range(1, turns + 1):
            for part in by_the_vote:
                self._ask(part, ceil(self._votes * turn / turns), again=turn == turns)
        if silent := [part.survey.study.model for part in self._hosted if self._all_failed(part)]:
            raise RunStopped(
                f"Every call to {some_of(sorted(set(silent)))} failed, so a run of the benchmark "
                "has no answers. Mend that and add --retry-failed, or drop the model."
            )

    def _all_failed(self, part: Part) -> bool:
        with self.opened(part) as store:
            return not store.answer_count() and bool(store.failed(paid_ones_too=True))

    def contestant(self, entry: Entry) -> Contestant:
        """Whatever is stored, from this start or from earlier ones."""
        with self.opened(entry.votes) as store:
            replies = entry.votes.replay.replies(store, self._votes)
        with self.opened(entry.images) as store:
            scores = pd.DataFrame(store.note(_scores_note(entry.images)), columns=_SCORES)
        ask = entry.votes.survey.study.ask
        return Contestant(entry.name, ask, replies, scores.astype({"score": float}))

    def _count_spending(self, store: Store) -> None:
        price = store.note(_PRICE)
        self.budget.count(store, price and Price(*price))

    def _may_reach_cap(self) -> bool:
        study = self._hosted[0].survey.study
        tokens, dollars = self.budget.tokens, self.budget.dollars
        for each in self._estimates.values():  # twice, as a check may call for both orders
            tokens, dollars = tokens + 2 * each.tokens_high, dollars + 2 * (each.cost_high or 0)
        caps = ((tokens, study.token_cap), (dollars, study.budget))
        return any(cap is not None and most > cap for most, cap in caps)

    def _estimate(self, part: Part, store: Store) -> CostEstimate:
        survey = part.survey
        survey.session.recall(store)
        if price := survey.session.service.price:
            store.record(notes={_PRICE: list(price)})
        if survey.study.ask == "single":
            return survey.agent.estimate() or _NO_CALLS
        trials = part.replay.unasked(store, self._votes, survey.controls.retry_failed)
        return (survey.agent.estimate(len(trials)) if trials else None) or _NO_CALLS

    def _ask(self, part: Part, votes: int, again: bool = True) -> None:
        survey, study = part.survey, part.survey.study
        with self.opened(part) as store:
            trials = part.replay.unasked(store, votes, survey.controls.retry_failed, again)
            is_read = part.name not in self._estimates and store.note(_scores_note(part))
            reads = study.ask == "single" and (study.is_local or not is_read)
            if not (trials or reads):
                return
            with survey.agent.working(store, len(trials) or 1):
                if study.ask == "single":
                    store.record(notes={_scores_note(part): _scores(part)})
                respondent = StandIns(survey.panel) if study.ask == "single" else survey.agent
                with progress(f"Votes of {study.model}", len(trials)) as advance:
                    ask(study, respondent, store, trials, advance)


def _scores_note(part: Part) -> str:
    """A run with no answers may start afresh with other settings, and keeps its notes."""
    setup = part.setup
    return f"image scores {fingerprint(setup.settings, setup.image_hashes)[:16]}"


def _scores(part: Part) -> dict[str, list[object]]:
    """As `rate` gives them, for a panel of the real respondents."""
    panel = part.survey.panel
    table = expected_scores(panel, panel.calibration.scale.method, len(part.replay.people))
    table = table[_SCORES].astype(object)
    return dict(table.where(table.notna(), None).to_dict("list"))
