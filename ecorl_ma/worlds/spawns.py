"""The compiled worlds' tally of spawns."""

from collections.abc import Callable

import numpy as np

from ecorl_ma.core.world import Tallies
from ecorl_ma.support.compiled import compiled_with, unchecked


@compiled_with(_nrt=False)
def _take_tallies(records: np.ndarray, counts: np.ndarray, distances: np.ndarray) -> None:
    for row, record in enumerate(records):
        counts[row] = record.placed
        distances[0, row] = record.placed_distance_sum / max(record.placed, 1)
        distances[1, row] = record.placed_distance_max
        record.placed = record.placed_distance_sum = record.placed_distance_max = 0


def spawn_taker() -> Callable[[np.ndarray], Tallies]:
    """For one type of record, a function that gives each one's placements since its last call."""
    take = unchecked(_take_tallies)

    def take_spawns(records: np.ndarray) -> Tallies:
        counts, distances = np.empty(len(records), np.int64), np.empty((2, len(records)))
        take(records, counts, distances)
        means, farthest = distances.tolist()
        return counts.tolist(), means, farthest

    return take_spawns
