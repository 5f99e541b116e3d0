"""Allow for the larvae that a finder misses, and for what it takes for larvae."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from classifiers.finder.card import FinderErrors
from hsi_lab.field_census.rounds import Palm

_CLUSTERING = 2.0
"""Errors come in bad pictures, so a held-out larva is taken to tell half of what an independent one would."""


class MeasuredFinder(NamedTuple):
    """A finder, and how it fared on held-out pictures."""

    name: str
    errors: FinderErrors

    @property
    def found_per_larva(self) -> float:
        """How many it counts for each larva that is there: its recall over its precision."""
        return self._counted / self._present

    @property
    def relative_variance(self) -> float:
        """Of `found_per_larva`, by the delta method. A faultless test still leaves some."""
        return _CLUSTERING * (self.errors.false + self.errors.missed + 1) / (self._counted * self._present)

    @property
    def _counted(self) -> float:
        return self.errors.found + self.errors.false + 0.5

    @property
    def _present(self) -> float:
        return self.errors.found + self.errors.missed + 0.5


def fronds_seen(palm: Palm, finders: Mapping[str, MeasuredFinder]) -> float:
    """Return the fronds that a palm's count stands for. Finding two larvae in three is seeing two thirds."""
    if not (finders and palm.by_finder):
        return palm.examined
    return palm.examined + sum(
        part * (finders[key].found_per_larva - 1) for key, part in palm.by_finder.items() if key in finders
    )


def bias_variance(palms: Sequence[Palm], finders: Mapping[str, MeasuredFinder]) -> float:
    """Return the relative variance that the finders' measurements add to a round's mean."""
    parts = defaultdict[str, float](float)
    for palm in palms:
        for key, part in (palm.by_finder or {}).items():
            if key in finders:
                parts[key] += part
    examined = sum(palm.examined for palm in palms)
    return sum((part / examined) ** 2 * finders[key].relative_variance for key, part in parts.items())
