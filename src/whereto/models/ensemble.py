"""The other models' candidates pooled, in the shares that do best on the tuning trips."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from whereto.features import Features
from whereto.models.candidates import Candidates, pool
from whereto.models.contract import Lesson, Model, in_blocks, nested, under
from whereto.models.networks import ClusterNet, Network, SequenceNet
from whereto.models.trees import Forest, Tree
from whereto.progress import progress

_SHARE_STEPS = 5
_RESAMPLES = 200
# A member that lowers the tuning error by less than this is not worth the time that it takes to ask.
_SMALLEST_GAIN = 0.001


class Ensemble(Model):
    """Its arrays hold those of each member under `<name>.`, with the member's share as `<name>.share`."""

    name = "ensemble"

    def __init__(self, *, members: Sequence[Model] = ()) -> None:
        """The members are fitted already."""
        self.members = members

    def fit(self, lesson: Lesson) -> Self:
        steps = itertools.product(range(_SHARE_STEPS + 1), repeat=len(self.members))
        grid = np.array([step for step in steps if sum(step) == _SHARE_STEPS]) / _SHARE_STEPS

        def points_km(features: Features) -> tuple[np.ndarray, ...]:
            answers = [member.candidates(features) for member in self.members]
            return tuple(pool(answers, shares).point_km() for shares in grid)

        examples, projection = lesson.tuning_examples, lesson.train.space.projection
        with progress("Weighing the ensemble"):
            options = in_blocks(points_km, examples.features)
        trip = np.unique(examples.trip, return_inverse=True)[1]
        by_trip_km = [np.bincount(trip, projection.haversine_km(option, examples.destination_km)) for option in options]
        shares = _steady_shares(grid, np.array(by_trip_km), lesson.seed)
        self.arrays = {}
        for member, share in zip(self.members, shares, strict=True):
            if share > 0:
                self.arrays |= nested(member.name, member.arrays | {"share": np.array(share)})
        vars(self).pop("_parts", None)
        vars(self).pop("shares", None)
        return self

    @cached_property
    def _parts(self) -> list[Model]:
        return [
            kind.from_arrays(under(kind.name, self.arrays))
            for kind in (Tree, Forest, ClusterNet, SequenceNet)
            if f"{kind.name}.share" in self.arrays
        ]

    @cached_property
    def shares(self) -> dict[str, float]:
        return {part.name: float(part.arrays["share"]) for part in self._parts}

    def candidates(self, features: Features) -> Candidates:
        answers = [part.candidates(features) for part in self._parts]
        pooled = pool(answers, self.shares.values())
        # Networks are trained on the time left. Leaves are not, and would only add noise to it.
        timed = [answer.stretch for part, answer in zip(self._parts, answers, strict=True) if isinstance(part, Network)]
        return replace(pooled, stretch=sum(timed[1:], timed[0]) / len(timed)) if timed else pooled


def _steady_shares(grid: np.ndarray, by_trip_km: np.ndarray, seed: int) -> np.ndarray:
    """Each row of `grid` is a way to share, and the same row of `by_trip_km` is its error on each trip."""
    total_km, allowed = by_trip_km.sum(axis=1), np.ones(len(grid), bool)
    for member in np.argsort(grid[total_km.argmin()], kind="stable"):
        without = allowed & (grid[:, member] == 0)
        if total_km[without].min(initial=np.inf) <= (1 + _SMALLEST_GAIN) * total_km.min():
            allowed = without
    # With few trips the very best shares are mostly luck. The mean of the best over resampled trips is steadier.
    resamples = np.random.default_rng(seed).poisson(1, (by_trip_km.shape[1], _RESAMPLES))
    return grid[allowed][(by_trip_km[allowed] @ resamples).argmin(axis=0)].mean(axis=0)
