"""One start of a run on a hosted model: consent, the check, and then calls."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import inf
from typing import Any

from streetpanel.agents.hosted.asking import Plan, unchecked_plan
from streetpanel.agents.hosted.check import Check
from streetpanel.agents.hosted.dispatcher import Dispatcher, Done
from streetpanel.agents.hosted.estimate import ASKS_ABOVE_DOLLARS, Estimate, confirm
from streetpanel.agents.hosted.ledger import Ledger
from streetpanel.agents.hosted.outcome import Job, Outcome
from streetpanel.agents.hosted.service import Controls, Service
from streetpanel.errors import StreetpanelError
from streetpanel.progress import say
from streetpanel.prompts import Prompts
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.store import CHECK, REPLIED, Store


class Session:
    def __init__(self, design: Design, prompts: Prompts, controls: Controls) -> None:
        study, self._trials = design.study, design.trial_count
        self._study, self._prompts, self._controls = study, prompts, controls
        self.service = Service(study, controls)
        self.plan = unchecked_plan(study)
        self._paid_for: dict[tuple[int | None, str], Any] = {}
        is_capped = study.budget is not None or study.token_cap is not None
        self._accepted_dollars = inf if controls.yes or is_capped else 0.0
        if study.budget is not None and self.service.price is None:
            raise StreetpanelError(
                f"The price of {study.model} is unknown, so --budget can't be kept. Give it in "
                "dollars a million tokens as --price INPUT,OUTPUT, or use --token-cap."
            )

    @contextmanager
    def open(self, store: Store, remaining: Callable[[], Estimate]) -> Iterator[None]:
        """`remaining` estimates what is still to be asked, under the current plan."""
        self._store, self._paid_for = store, store.unused_results()
        ledger = Ledger(store, self._study, self.service.price)
        self._dispatcher = Dispatcher(
            self.service, self._study, ledger, store.spending().replies > 0
        )
        try:
            # A later start keeps the plan, so that the method never changes midway.
            if kept := store.note(CHECK):
                self.plan = Plan(**kept)
                self._dispatcher.refused = frozenset(self.plan.refused)
                ledger.budget.measured_ratio = self.plan.token_ratio
            if store.count(REPLIED) < self._trials and remaining().calls:
                self._get_consent(remaining())
                if not kept and self._controls.check and store.is_blank():
                    self._check(ledger)
                    store.record(notes={CHECK: self.plan._asdict()})
                    self._get_consent(remaining())  # the check may have raised the estimate
                say(f"{self.service.name}: {remaining()}.")
            yield
        finally:
            self._dispatcher.close()

    def paid_for(self, trial: int | None, task: str) -> Outcome | None:
        result = self._paid_for.get((trial, task))
        return Outcome(**result) if result else None

    def call(self, jobs: Iterable[Job]) -> Iterator[list[Done]]:
        """The consumer stores the calls of each batch, with whatever it makes of them."""
        return self._dispatcher.run(jobs)

    def call_and_store(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Outcome]]:
        for batch in self.call(jobs):
            self._store.record(calls=[done.call for done in batch if done.call])
            yield from ((done.job, done.outcome) for done in batch if done.outcome)

    def _check(self, ledger: Ledger) -> None:
        def in_order(jobs: Sequence[Job]) -> list[Outcome]:
            outcomes = {job.request.parts: outcome for job, outcome in self.call_and_store(jobs)}
            return [outcomes[job.request.parts] for job in jobs]

        say(f"Checking {self.service.name} on drawn scenes.")
        self.plan = (
            Check(self._study, self._prompts, in_order)
            .plan()
            ._replace(
                refused=sorted(self._dispatcher.refused),
                token_ratio=ledger.budget.measured_ratio,
                served_model=self._dispatcher.served_model,
            )
        )
        orders = ", in both orders" if self.plan.both_orders else ""
        say(f"The check passed. Method: {self.plan.method}{orders}.")

    def _get_consent(self, expected: Estimate) -> None:
        cost = expected.cost_high
        if cost is None:
            cost = 0.0 if self.service.is_on_this_computer else inf
        if cost > max(ASKS_ABOVE_DOLLARS, self._accepted_dollars):
            confirm(expected)
            self._accepted_dollars = cost
