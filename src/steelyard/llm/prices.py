"""What a reply cost."""

from dataclasses import dataclass

from pydantic import Field

from steelyard.nouns.record import Record


@dataclass(frozen=True, slots=True)
class Tokens:
    input: int
    """All of the prompt, whether or not it was read from a cache or written to one."""
    output: int
    cache_read: int = 0
    cache_write: int = 0


class Price(Record):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(None, ge=0)

    def cost(self, tokens: Tokens) -> float:
        cached = self.input if self.cached_input is None else self.cached_input
        fresh = tokens.input - tokens.cache_read
        return (fresh * self.input + tokens.cache_read * cached + tokens.output * self.output) / 1e6


class Prices:
    """One model's prices: the user's, or else those that ship with genai-prices."""

    def __init__(self, given: Price | None, price_list: str | None, model: str) -> None:
        self._given, self._price_list, self._model = given, price_list, model

    def cost(self, tokens: Tokens | None) -> float | None:
        if tokens is None:
            return None
        if self._given:
            return self._given.cost(tokens)
        if self._price_list is None:
            return None
        from genai_prices import Usage, calc_price

        usage = Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read or None,
            cache_write_tokens=tokens.cache_write or None,
        )
        try:
            return float(calc_price(usage, self._model, provider_id=self._price_list).total_price)
        except LookupError:
            self._price_list = None
        except ValueError:  # counts that contradict each other
            pass
        return None
