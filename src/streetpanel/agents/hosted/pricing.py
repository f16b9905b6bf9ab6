"""What a model's tokens cost, from the genai-prices tables or from the user."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from streetpanel.agents.backends.remote import Usage

_TOKENS_QUOTED = 1000  # far below the prompt lengths at which dearer tiers start
_PRICE_LIST_NAMES = {
    "google_genai": "google",
    "azure_openai": "azure",
    "mistralai": "mistral",
    "xai": "x-ai",
}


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

    for where in _price_lists(provider, base_url):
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


def _price_lists(provider: str, base_url: str | None) -> Iterator[dict[str, Any]]:
    if base_url:
        yield {"provider_api_url": base_url}
    yield {"provider_id": _PRICE_LIST_NAMES.get(provider, provider)} if provider != "custom" else {}
