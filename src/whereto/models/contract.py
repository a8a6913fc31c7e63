"""What all models share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from threadpoolctl import threadpool_limits

from whereto.features import Features, Tracks
from whereto.models.candidates import Candidates
from whereto.moments import Moments

# Rows answered at a time: each has up to a few thousand candidates.
BLOCK = 512
_TRIPS_TO_KNOW_A_PLACE = 20
_KNOWN_MARGIN_KM = 3.0
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Examples:
    """Moments of finished trips, with their answers."""

    features: Features
    trip: np.ndarray
    destination_km: np.ndarray
    duration_s: np.ndarray

    @classmethod
    def draw(cls, tracks: Tracks, count: int, seed: int | list[int]) -> Self:
        return cls.at(tracks, Moments.draw(tracks.trips, count, seed))

    @classmethod
    def at(cls, tracks: Tracks, moments: Moments) -> Self:
        ends = tracks.trips.offsets[moments.trip + 1] - 1
        return cls(tracks.features(moments), moments.trip, tracks.points_km[ends], tracks.trips.elapsed_s[ends])

    def __len__(self) -> int:
        return len(self.trip)

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        return Examples(self.features[rows], self.trip[rows], self.destination_km[rows], self.duration_s[rows])

    @property
    def stretch(self) -> np.ndarray:
        return (np.log1p(self.duration_s) - np.log1p(self.features.number("elapsed_s"))).astype(np.float32)


@dataclass(frozen=True)
class Lesson:
    """What a model is fitted on. It learns from `train`, and uses `tuning` only to choose between what it learned."""

    train: Tracks
    tuning: Tracks
    seed: int
    tuning_moments: int = 40_000

    @cached_property
    def known_km(self) -> float:
        """How far from the centre the training trips give a model something to go on."""
        ends_km = self.train.points_km[self.train.trips.offsets[1:] - 1]
        furthest = np.sort(np.hypot(*ends_km.T))[::-1]
        return float(furthest[min(_TRIPS_TO_KNOW_A_PLACE, len(furthest) // 200)]) + _KNOWN_MARGIN_KM

    @cached_property
    def tuning_examples(self) -> Examples:
        """Moments beyond `known_km` are left out, because there every model gives way to the last point."""
        examples = Examples.draw(self.tuning, self.tuning_moments, self.seed)
        known = examples.features.from_centre_km <= self.known_km
        return examples[known] if known.any() else examples


class Model(ABC):
    """A constructor only stores settings. `fit` starts afresh and leaves all that it learned in `arrays`."""

    name: ClassVar[str]
    arrays: Arrays
    #: By metric, its value after each epoch.
    curves: dict[str, list[float]] | None = None
    #: By feature, its share of the fit.
    importances: dict[str, float] | None = None

    @abstractmethod
    def fit(self, lesson: Lesson) -> Self: ...

    @abstractmethod
    def candidates(self, features: Features) -> Candidates:
        """Each row's answer depends on that row alone."""

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        model = cls()
        model.arrays = arrays
        return model

    def error_km(self, examples: Examples, lesson: Lesson) -> float:
        """Mean haversine error."""
        (points_km,) = in_blocks(lambda features: (self.candidates(features).point_km(),), examples.features)
        return float(lesson.train.space.projection.haversine_km(points_km, examples.destination_km).mean())


def in_blocks(work: Callable[[Features], tuple[np.ndarray, ...]], features: Features) -> tuple[np.ndarray, ...]:
    """Apply `work` to a block of rows at a time, on every core, and join each of its results."""
    if len(features) <= BLOCK:
        return work(features)
    # The blocks already fill the cores; threads within a matrix product would only get in each other's way.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(os.cpu_count()) as threads:
        results = list(threads.map(lambda rows: work(features[rows]), blocks(len(features))))
    return tuple(np.concatenate(parts) for parts in zip(*results, strict=True))


def blocks(count: int) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, count, BLOCK)]


def nested(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The reverse of `nested`."""
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
