"""Square grids of several sizes, whose corners carry learned vectors. They let a network tell a ramp from its street.

A grid wraps around at its edges, so it covers any city in fixed memory. Places that share corners on a fine grid are
told apart by the coarser ones.
"""

import math

import numpy as np
from numba import njit

#: From 15 m, which is about the width of a road, to 1.5 km.
SQUARES_KM = 0.015 * 2.5 ** np.arange(6)
CORNERS = 4
_POINTS_PER_CORNER = 16


def grid_side(point_count: int) -> int:
    """The number of corners along each grid's edge, for this many training points."""
    return int(np.clip(math.isqrt(point_count // _POINTS_PER_CORNER), 32, 181))


@njit(cache=True, nogil=True)
def corners_around(places_km: np.ndarray, squares_km: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """By place and grid, the numbers of the four corners around it, and their shares in a bilinear blend."""
    shape = (len(places_km), len(squares_km), CORNERS)
    numbers, shares = np.empty(shape, np.int32), np.empty(shape, np.float32)
    for row in range(len(places_km)):
        for grid, square_km in enumerate(squares_km):
            east, north = places_km[row, 0] / square_km, places_km[row, 1] / square_km
            for corner in range(CORNERS):
                x, y = math.floor(east) + corner // 2, math.floor(north) + corner % 2
                numbers[row, grid, corner] = (grid * side + x % side) * side + y % side
                shares[row, grid, corner] = (1 - abs(east - x)) * (1 - abs(north - y))
    return numbers, shares
