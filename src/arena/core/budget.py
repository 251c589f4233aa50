"""What a run has spent, and what it may spend."""

from dataclasses import dataclass

from arena.core.errors import OverBudget


@dataclass(frozen=True)
class Usage:
    """`cost` is in US dollars, and None where a price is unknown."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    # The part of `input_tokens` that was read from the provider's cache.
    cached_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def counted_tokens(self) -> int:
        """What counts towards a limit. Providers bill cached input at about a tenth."""
        return self.tokens - min(self.cached_tokens, self.input_tokens) * 9 // 10

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
            self.cached_tokens + other.cached_tokens,
        )


@dataclass(frozen=True)
class Allowance:
    """What the runs of one batch may spend together. None is no limit beyond each run's own."""

    batch: str
    tokens: int | None = None
    cost: float | None = None


@dataclass(frozen=True)
class Budget:
    tokens: int
    cost: float
    seconds: float

    def check(self, *, tokens: int, cost: float, seconds: float) -> None:
        """Raise unless there is room beyond these totals. `cost` sums the prices known."""
        if tokens >= self.tokens:
            raise OverBudget(
                f"The limit of {self.tokens:,} tokens is reached",
                "Raise --max-tokens and run it again",
            )
        if cost > 0 and cost >= self.cost:
            raise OverBudget(
                f"The limit of ${self.cost:g} is reached", "Raise --max-cost and run it again"
            )
        if seconds >= self.seconds:
            raise OverBudget(
                f"The limit of {self.seconds:g} s is reached", "Raise --max-time and run it again"
            )
