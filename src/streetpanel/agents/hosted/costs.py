"""What calls will cost, by a model's price and its count of tokens, and hard caps on both."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from math import ceil, sqrt
from pathlib import Path
from statistics import fmean, linear_regression, pstdev
from typing import TYPE_CHECKING, Any, NamedTuple

from streetpanel.agents.backends.remote import ChatRequest, Usage
from streetpanel.survey_engine.trials import Call

if TYPE_CHECKING:  # slow to import, for a command that turns out to pay for nothing
    from streetpanel.agents.hosted.asking import Job
    from streetpanel.agents.hosted.replies.parsing import ParsedReply
    from streetpanel.survey_engine.store import Store

# Until usage has been reported, a model may count this many times our estimate.
UNMEASURED_MARGIN = 1.5
_TOKENS_QUOTED = 1000  # far below the prompt lengths at which dearer tiers start
_PRICE_LIST_NAMES = {
    "google_genai": "google",
    "azure_openai": "azure",
    "mistralai": "mistral",
    "xai": "x-ai",
}
_GEMINI_PICTURE, _GEMINI_LOW_PICTURE = 1120, 280  # tokens, at any size
# Tokens a call, least and most. No provider states these, and the check replaces them.
_THINKING = {"none": (0, 0), "minimal": (0, 200), "low": (0, 1000), "medium": (100, 3000)}
_MUCH_THINKING = (200, 8000)
_LEAST_MARGIN = 0.1
_MEASURED_MARGIN = 1.1
_IN_FLIGHT = "in flight"


class Price(NamedTuple):
    """US dollars a million tokens."""

    input: float
    output: float
    cached: float
    cache_written: float

    def of(self, usage: Usage) -> float:
        fresh = usage.input - usage.cached - usage.cache_written
        cost = fresh * self.input + usage.output * self.output
        cost += usage.cached * self.cached + usage.cache_written * self.cache_written
        return cost / 1e6 / (2 if usage.half_price else 1)


def listed_price(provider: str, model: str, base_url: str | None) -> Price | None:
    """The price at the server's address if that is listed, else the one that the provider asks."""
    from genai_prices import Usage as Tokens
    from genai_prices import calc_price

    def rate(where: dict[str, Any], *kinds: str) -> float:
        tokens = Tokens(**dict.fromkeys(kinds, _TOKENS_QUOTED))
        return float(calc_price(tokens, model, **where).total_price) * 1e6 / _TOKENS_QUOTED

    listed_as = {"provider_id": _PRICE_LIST_NAMES.get(provider, provider)}
    lists = [{"provider_api_url": base_url}] if base_url else []
    for where in [*lists, {} if provider == "custom" else listed_as]:
        try:
            price = Price(
                rate(where, "input_tokens"),
                rate(where, "output_tokens"),
                rate(where, "input_tokens", "cache_read_tokens"),
                rate(where, "input_tokens", "cache_write_tokens"),
            )
        except LookupError:
            continue
        return price if price.input > 0 else None  # a model listed without a price is not free
    return None


class Rates(NamedTuple):
    """Tokens billed for a call."""

    a_picture: float  # whatever its size
    by_area: float  # for each token estimated of the pictures
    by_text: float  # and of the text
    by_allowance: float  # for each token that the answer is allowed
    output: float  # beyond those

    def usage(self, request: ChatRequest) -> tuple[float, float]:
        pictures = sum(self.a_picture + self.by_area * each for each in request.picture_tokens())
        sent = max(pictures, 0) + self.by_text * request.text_tokens()
        return sent, self.by_allowance * request.max_tokens + self.output


def assumed(model: str, effort: str, low_resolution: bool | None) -> tuple[Rates, Rates]:
    """The least and the most. `low_resolution` is None where the server may not honour it."""
    least, most = _THINKING.get(effort, _MUCH_THINKING)
    low = Rates(0, 0.75, 0.75, 1 / 16, least)
    high = Rates(0, UNMEASURED_MARGIN, UNMEASURED_MARGIN, 1, most)
    if "gemini" not in model.lower():
        return low, high
    fewest = _GEMINI_PICTURE if low_resolution is False else _GEMINI_LOW_PICTURE
    most = _GEMINI_LOW_PICTURE if low_resolution else _GEMINI_PICTURE
    return low._replace(a_picture=fewest, by_area=0), high._replace(a_picture=most, by_area=0)


def measured(calls: Sequence[tuple[ChatRequest, Usage]]) -> tuple[Rates, Rates]:
    """From calls with pictures of two sizes, which show whether the size counts."""
    areas = [sum(request.picture_tokens()) for request, _ in calls]
    beyond_text = [usage.input - request.text_tokens() for request, usage in calls]
    by_area = max(linear_regression(areas, beyond_text).slope, 0) if len(set(areas)) > 1 else 1
    by_text = max(by_area, 1)
    a_picture = fmean(
        (usage.input - by_text * request.text_tokens() - by_area * area)
        / len(request.picture_tokens())
        for (request, usage), area in zip(calls, areas, strict=True)
    )
    written = [usage.output for _, usage in calls]
    output = fmean(written)
    # Thinking varies from call to call, and the check has few.
    margin = max(_LEAST_MARGIN * output, 2 * pstdev(written) / sqrt(len(written)))
    low, high = (
        Rates(factor * a_picture, factor * by_area, factor * by_text, 0, tokens)
        for factor, tokens in (
            (1 - _LEAST_MARGIN, max(output - margin, 0)),
            (1 + _LEAST_MARGIN, output + margin),
        )
    )
    return low, high


class CostEstimate(NamedTuple):
    """Costs are in US dollars, and None where the price is unknown."""

    calls: int
    tokens_low: int
    tokens_high: int
    cost_low: float | None
    cost_high: float | None

    def __str__(self) -> str:
        cost = "price unknown"
        if self.cost_low is not None and self.cost_high is not None:
            cost = f"{dollars(self.cost_low)} to {dollars(self.cost_high)}"
        tokens = f"{self.tokens_low:,} to {self.tokens_high:,} tokens"
        return f"{calls_in_words(self.calls)}, {tokens}, {cost}"


def calls_in_words(calls: int) -> str:
    return "1 call" if calls == 1 else f"{calls:,} calls"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${amount:.4f}"


def estimate(
    calls: int,
    sample: Sequence[ChatRequest],
    rates: tuple[Rates, Rates],
    price: Price | None,
    flex: bool,
) -> CostEstimate:
    def total(each: Rates) -> Usage:
        sent, written = zip(*map(each.usage, sample), strict=True)
        return Usage(round(calls * fmean(sent)), round(calls * fmean(written)), half_price=flex)

    least, most = map(total, rates)
    costs = (price.of(least), price.of(most)) if price else (None, None)
    return CostEstimate(calls, least.total, most.total, *costs)


def total_estimate(estimates: Sequence[CostEstimate]) -> CostEstimate:
    columns = zip(*estimates, strict=True)
    return CostEstimate._make(None if None in column else sum(column) for column in columns)


class Budget:
    """What has been spent over all starts of the runs that share it, and how much more may be."""

    def __init__(self) -> None:
        self.dollar_cap: float | None = None
        self.token_cap: int | None = None
        # Where one consent holds for all the runs, the total that it allows.
        self.accepted_dollars: float | None = None
        self._tokens: dict[Path, int] = {}
        self._dollars: dict[Path, float] = {}

    @property
    def tokens(self) -> int:
        return sum(self._tokens.values())

    @property
    def dollars(self) -> float:
        return sum(self._dollars.values())

    def count(self, store: Store, price: Price | None) -> None:
        """Take up all that a run has spent. Calls that a kill cut off count at their worst."""
        if price:  # an earlier start may not have known it
            store.price_unpriced_calls(price.input / 1e6, price.output / 1e6)
        if interrupted := store.note(_IN_FLIGHT):
            lost = _lost_call(None, "interrupted", Usage(*interrupted), price)
            store.record(calls=[lost], notes={_IN_FLIGHT: None})
        spent = store.spending()
        self._tokens[store.path], self._dollars[store.path] = spent.tokens, spent.dollars

    def spend(self, store: Store, call: Call) -> None:
        self._tokens[store.path] += call.input_tokens + call.output_tokens
        self._dollars[store.path] += call.cost or 0

    def exceeded_by(self, usage: Usage, price: Price | None) -> str | None:
        """The cap that so much more could break, in words."""
        if self.token_cap is not None and self.tokens + usage.total > self.token_cap:
            return f"The cap of {self.token_cap:,} tokens is reached. Raise --token-cap."
        if self.dollar_cap is not None and price:
            if price.cache_written > price.input:  # the dearest that the input can be
                usage = usage._replace(cache_written=usage.input)
            if self.dollars + price.of(usage) > self.dollar_cap:
                return f"The cap of ${self.dollar_cap:.4g} is reached. Raise --budget."
        return None


class Ledger:
    """Charges a run's calls to the budget: as reported, and at their worst while in flight.

    A killed process can't record its calls in flight, so their worst case is noted ahead.
    """

    def __init__(
        self, budget: Budget, store: Store, price: Price | None, token_ratio: float | None
    ) -> None:
        budget.count(store, price)
        self._budget, self._store, self._price = budget, store, price
        self.token_ratio = token_ratio  # the most input tokens reported for each one estimated
        self._largest = self._reserved = Usage(0, 0)
        self._noted_tokens = 0

    def worst_case(self, request: ChatRequest) -> Usage:
        ratio = self.token_ratio * _MEASURED_MARGIN if self.token_ratio else UNMEASURED_MARGIN
        # Some models count a picture alike at any size, so a smaller one may cost no less.
        sent = max(request.estimated_tokens() * ratio, self._largest.input)
        return Usage(ceil(sent), max(request.max_tokens, self._largest.output))

    def learn(self, request: ChatRequest, reported: Usage) -> None:
        self.token_ratio = max(self.token_ratio or 0, reported.input / request.estimated_tokens())
        self._largest = Usage(
            max(self._largest.input, reported.input), max(self._largest.output, reported.output)
        )

    def exceeded_by(self, worst: Usage) -> str | None:
        """The cap that one more call could break, beside those in flight."""
        return self._budget.exceeded_by(self._reserved_with(worst.input, worst.output), self._price)

    def reserve(self, worst: Usage) -> None:
        self._reserved = self._reserved_with(worst.input, worst.output)

    def release(self, worst: Usage) -> None:
        self._reserved = self._reserved_with(-worst.input, -worst.output)

    def note_calls_in_flight(self) -> None:
        if self._reserved.total > self._noted_tokens:
            self._noted_tokens = self._reserved.total
            self._store.record(notes={_IN_FLIGHT: [self._reserved.input, self._reserved.output]})

    def note_all_recorded(self) -> None:
        if self._noted_tokens:
            self._noted_tokens = 0
            self._store.record(notes={_IN_FLIGHT: None})

    def charge(
        self,
        job: Job,
        usage: Usage,
        reported: bool = False,
        outcome: ParsedReply | None = None,
        model: str | None = None,
    ) -> Call:
        """A reply without an outcome was only a step towards one: its job is asked again."""
        call = _lost_call(job.trial, job.task, usage, self._price)._replace(
            model=model,
            reported=reported,
            outcome=outcome.kind if outcome else "repeated" if reported else "lost",
            result=outcome.stored() if outcome else None,
        )
        self._budget.spend(self._store, call)
        return call

    def _reserved_with(self, sent: int, written: int) -> Usage:
        return Usage(self._reserved.input + sent, self._reserved.output + written)


def _lost_call(trial: int | None, task: str, usage: Usage, price: Price | None) -> Call:
    time, cost = datetime.now(UTC).isoformat(timespec="seconds"), price.of(usage) if price else None
    return Call(trial, task, time, None, usage.input, usage.output, cost, False, "lost", None)
