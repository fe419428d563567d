"""A measurement beside its baseline, its row in a Markdown table, and the order in which to measure."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

TARGETS_HEADER = "| Work | Took | Baseline | Took | Ratio | At most | |\n|---|--:|---|--:|--:|--:|---|"
PROFILE_HEADER = "| Where it goes | Took | Beside | Took | Ratio |\n|---|--:|---|--:|--:|"

T = TypeVar("T")


@dataclass(frozen=True)
class Figure:
    """Without a `target`, the highest ratio allowed, it only explains another figure."""

    work: str
    value: float
    baseline: str
    baseline_value: float
    unit: str
    target: float | None = None

    def row(self) -> str:
        ratio = self.value / self.baseline_value
        value, baseline = (
            f"{number:,.{0 if number >= 100 else 1}f} {self.unit}"
            for number in (self.value, self.baseline_value)
        )
        cells = [self.work, value, self.baseline, baseline, f"{ratio:.{3 if ratio < 0.3 else 2}f}"]
        if self.target is not None:
            cells += [f"{self.target:g}", "met" if ratio <= self.target else "**missed**"]
        return f"| {' | '.join(cells)} |"


def interleaved(items: Sequence[T], rounds: int) -> list[T]:
    """Return each item once in every round, shuffled, so that the machine's moods fall on all alike."""
    return [item for _ in range(rounds) for item in random.sample(items, len(items))]
