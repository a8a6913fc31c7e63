"""What every model answers: weighted candidate destinations. The point, the spread and the areas derive from them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
from numba import njit

AREA_KM = 0.5
AREA_COUNT = 5
_MEDIAN_STEPS = 24
_RINGS = 96
_RINGS_PER_DOUBLING = 6
_INNER_RING_KM = 0.01


@dataclass(frozen=True)
class Candidates:
    """float32 arrays with a row for each moment and a column for each candidate. Each row of weights sums to one.

    `stretch` is the model's guess at log(1 + whole duration) - log(1 + elapsed time), in seconds.

    `weight` is each candidate's probability. `pull` is its say in the point, which is the same unless the model was
    also trained to aim at the best point directly: that aim pulls, but is no likelier than any other place.
    """

    east_km: np.ndarray
    north_km: np.ndarray
    weight: np.ndarray
    pull: np.ndarray
    stretch: np.ndarray

    def point_km(self) -> np.ndarray:
        # The mean minimises squared error; the leaderboard scores plain distance.
        return _geometric_median(self.east_km, self.north_km, self.pull)

    def shifted(self, by_km: np.ndarray) -> "Candidates":
        east, north = by_km.astype(np.float32).T[:, :, None]
        return replace(self, east_km=self.east_km + east, north_km=self.north_km + north)

    def spread_km(self, point_km: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
        """For each of the rising `shares`, the radius around the point that holds that much of the weight."""
        return _spread(self.east_km, self.north_km, self.weight, point_km, np.array(shares))

    def areas(self) -> tuple[np.ndarray, np.ndarray]:
        """The centres and the weights of the heaviest squares of the map's grid, heaviest first.

        Where the candidates fill fewer squares than `AREA_COUNT`, the rest repeat the first with no weight.
        """
        squares, weights = _heaviest_squares(self.east_km, self.north_km, self.weight)
        return (squares + 0.5) * AREA_KM, weights


def pool(parts: list[Candidates], shares: Iterable[float]) -> Candidates:
    """The mixture of several answers. The shares sum to one."""
    shared = [(part, np.float32(share)) for part, share in zip(parts, shares, strict=True) if share > 0]
    columns = [(part.east_km, part.north_km, part.weight * share, part.pull * share) for part, share in shared]
    east_km, north_km, weight, pull = (np.concatenate(column, axis=1) for column in zip(*columns, strict=True))
    return Candidates(east_km, north_km, weight, pull, reduce(add, (part.stretch * share for part, share in shared)))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _geometric_median(east: np.ndarray, north: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Weiszfeld's iteration. A fixed number of steps keeps the answer a smooth function of the candidates."""
    points = np.empty((len(east), 2))
    for row in range(len(east)):
        xs, ys, ws = east[row], north[row], weight[row]
        x = y = np.float32(0)
        for k in range(len(xs)):
            x += ws[k] * xs[k]
            y += ws[k] * ys[k]
        for _ in range(_MEDIAN_STEPS):
            pull_x = pull_y = total = np.float32(0)
            for k in range(len(xs)):
                dx, dy = xs[k] - x, ys[k] - y
                # The 30 m floor stops the iteration from sticking to a candidate that it happens to pass.
                pull = ws[k] / np.sqrt(dx * dx + dy * dy + np.float32(1e-3))
                pull_x += pull * dx
                pull_y += pull * dy
                total += pull
            # Plain steps always fall short; up to twice their length still converges.
            x += np.float32(1.5) * pull_x / total
            y += np.float32(1.5) * pull_y / total
        points[row, 0], points[row, 1] = x, y
    return points


@njit(cache=True, nogil=True, error_model="numpy")
def _spread(east: np.ndarray, north: np.ndarray, weight: np.ndarray, at: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Weighted quantiles of distance, read off rings of growing width, which needs no sorting."""
    radii = np.empty((len(east), len(shares)))
    rings = np.empty(_RINGS + 1)
    for row in range(len(east)):
        rings[:] = 0
        for k in range(east.shape[1]):
            squared = (east[row, k] - at[row, 0]) ** 2 + (north[row, k] - at[row, 1]) ** 2
            place = min(_RINGS_PER_DOUBLING / 2 * math.log2(1 + squared / _INNER_RING_KM**2), _RINGS - 1)
            ring = int(place)
            rings[ring] += weight[row, k] * (1 - (place - ring))
            rings[ring + 1] += weight[row, k] * (place - ring)
        ring, inside = 0, 0.0
        for i, share in enumerate(shares):
            while ring < _RINGS and inside + rings[ring] < share:
                inside += rings[ring]
                ring += 1
            radii[row, i] = _INNER_RING_KM * 2 ** ((ring - 0.5 + (share - inside) / rings[ring]) / _RINGS_PER_DOUBLING)
    return radii


@njit(cache=True, nogil=True)
def _heaviest_squares(east: np.ndarray, north: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, size = east.shape[1], 2 * east.shape[1] + 1
    squares, weights = np.empty((len(east), AREA_COUNT, 2)), np.zeros((len(east), AREA_COUNT))
    slots = np.empty(size, np.int64)  # an open-addressed table from square to its place in the three below
    xs, ys, sums = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    for row in range(len(east)):
        slots[:] = -1
        used = 0
        for k in range(count):
            x, y = math.floor(east[row, k] / AREA_KM), math.floor(north[row, k] / AREA_KM)
            slot = (x * 73_856_093 + y * 19_349_663) % size
            while slots[slot] >= 0 and (xs[slots[slot]] != x or ys[slots[slot]] != y):
                slot = (slot + 1) % size
            if slots[slot] < 0:
                slots[slot], xs[used], ys[used], sums[used] = used, x, y, 0.0
                used += 1
            sums[slots[slot]] += weight[row, k]
        for rank in range(AREA_COUNT):
            best = np.argmax(sums[:used])
            if sums[best] > 0:
                squares[row, rank, 0], squares[row, rank, 1], weights[row, rank] = xs[best], ys[best], sums[best]
                sums[best] = 0
            else:
                squares[row, rank, 0], squares[row, rank, 1] = squares[row, 0, 0], squares[row, 0, 1]
    return squares, weights
