"""Moments at which a trip was under way: the unit of training and of the measure."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from whereto.trips import Trips


@dataclass(frozen=True)
class Moments:
    """Moment `i` is trip `trip[i]` after its first `seen[i]` points. No prefix is ever copied out."""

    trip: np.ndarray
    seen: np.ndarray

    @classmethod
    def draw(cls, trips: Trips, count: int, seed: int | list[int]) -> Self:
        """Up to `count` different moments, uniformly, so that a long trip is drawn more often. They come in order."""
        total = int(trips.offsets[-1])
        points = np.random.default_rng(seed).choice(total, min(count, total), replace=False, shuffle=False)
        return cls.at(trips, np.sort(points))

    @classmethod
    def sweep(cls, trips: Trips, count: int, *, turn: int, seed: int | list[int]) -> Self:
        """`count` moments spread evenly over the trips. No turn repeats a moment until all have been given."""
        total = int(trips.offsets[-1])
        stride = round(total * (5**0.5 - 1) / 2)
        while math.gcd(stride, total) > 1:
            stride += 1
        first = (int(np.random.default_rng(seed).integers(total)) + turn * count * stride) % total
        return cls.at(trips, np.sort((first + stride * np.arange(count)) % total))

    @classmethod
    def at(cls, trips: Trips, points: np.ndarray) -> Self:
        """The moments at which these points had just been seen."""
        trip = np.searchsorted(trips.offsets, points, side="right") - 1
        return cls(trip, points - trips.offsets[trip] + 1)

    @classmethod
    def latest(cls, prefixes: Trips) -> Self:
        """The present moment of each prefix that has a point."""
        trip = prefixes.point_counts.nonzero()[0]
        return cls(trip, prefixes.point_counts[trip])

    def __len__(self) -> int:
        return len(self.trip)

    def __getitem__(self, rows: np.ndarray | slice) -> "Moments":
        return Moments(self.trip[rows], self.seen[rows])

    def last_points(self, trips: Trips) -> np.ndarray:
        return trips.offsets[self.trip] + self.seen - 1

    def later_points(self, trips: Trips, seconds: np.ndarray) -> np.ndarray:
        """For each of `seconds`, the point about that much later at the trip's mean interval, or else its last."""
        steps = trips.point_counts[self.trip, None] - 1
        ahead = np.rint(seconds * steps / np.maximum(trips.duration_s[self.trip, None], 1)).astype(np.int64)
        return trips.offsets[self.trip, None] + np.minimum(self.seen[:, None] - 1 + ahead, steps)
