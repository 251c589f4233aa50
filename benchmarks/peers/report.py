"""The figures, and Arena's targets as ratios of them."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.peers.processes import Spent
from benchmarks.peers.programs import AIDER, ARENA, GRAPH, MINI
from benchmarks.peers.trial import Trial

RUN, PROCESSOR, MEMORY = "whole run, s", "processor, s", "peak memory, MB"
REQUESTS, PROMPT, HELP = "requests", "prompt characters", "--help, s"
_FORMS = {RUN: ".2f", PROCESSOR: ".2f", MEMORY: ".0f", REQUESTS: ".0f", PROMPT: ",.0f", HELP: ".3f"}
# Each program's median of each figure.
Figures = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Ratio:
    figure: str
    peer: str
    value: float
    # None where it is shown and binds nothing.
    target: float | None = None

    @property
    def is_missed(self) -> bool:
        """A target of 1 asks for less than the peer, so a tie misses it."""
        return self.target is not None and (self.value > self.target or self.value >= 1)


def medians(trials: Sequence[Trial], helps: Sequence[Spent]) -> dict[str, float]:
    samples = {
        RUN: [trial.spent.seconds for trial in trials],
        PROCESSOR: [trial.spent.processor for trial in trials],
        MEMORY: [trial.spent.megabytes for trial in trials],
        REQUESTS: [trial.requests for trial in trials],
        PROMPT: [trial.characters for trial in trials],
        HELP: [spent.seconds for spent in helps],
    }
    return {name: statistics.median(values) for name, values in samples.items()}


def ratios(figures: Figures) -> list[Ratio]:
    fastest = min((AIDER, MINI, GRAPH), key=lambda peer: figures[peer][HELP])
    targets = {
        RUN: {AIDER: 1, MINI: 1, GRAPH: None},
        PROCESSOR: {AIDER: None, MINI: None, GRAPH: None},
        MEMORY: {AIDER: 1, MINI: 1, GRAPH: None},
        PROMPT: {AIDER: None, MINI: None, GRAPH: None},
        HELP: {fastest: 0.3},
    }
    return [
        Ratio(figure, peer, figures[ARENA][figure] / figures[peer][figure], target)
        for figure, peers in targets.items()
        for peer, target in peers.items()
    ]


def show_figures(figures: Figures) -> None:
    rows = ([name, *(format(own[f], _FORMS[f]) for f in _FORMS)] for name, own in figures.items())
    show_table(["", *_FORMS], rows)


def show_ratios(found: Iterable[Ratio]) -> None:
    def verdict(ratio: Ratio) -> str:
        if ratio.target is None:
            return ""
        bound = "below 1" if ratio.target == 1 else f"at most {ratio.target}"
        return f"{bound}: {'MISSED' if ratio.is_missed else 'met'}"

    rows = ([r.figure, r.peer, f"{r.value:.2f}", verdict(r)] for r in found)
    show_table(["Arena's", "over that of", "ratio", "target"], rows)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """In Markdown, as the manual has it."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print()
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|", flush=True)
