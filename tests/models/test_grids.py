import numpy as np
import pytest

from whereto.models.grids import SQUARES_KM, corners_around

SIDE = 40
TABLE = np.random.default_rng(0).normal(size=len(SQUARES_KM) * SIDE**2)


def blended(places_km):
    numbers, shares = corners_around(np.array(places_km, np.float32), SQUARES_KM, SIDE)
    return (TABLE[numbers] * shares).sum(axis=-1)


@pytest.mark.parametrize("km", [0.01, 5, 19_000])
def test_any_place_gets_corners_of_each_grids_own_whose_shares_sum_to_one(km):
    places_km = np.random.default_rng(1).uniform(-km, km, (500, 2)).astype(np.float32)
    numbers, shares = corners_around(places_km, SQUARES_KM, SIDE)
    assert (numbers // SIDE**2 == np.arange(len(SQUARES_KM))[:, None]).all()
    assert shares.min() >= 0
    assert shares.sum(axis=-1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("squares", [0, 1, -1, SIDE])
def test_the_blend_does_not_jump_at_the_edge_of_a_square_or_of_the_grid(squares):
    edge_km = squares * SQUARES_KM[0]
    before, after = blended([(edge_km - 1e-6, 0.004), (edge_km + 1e-6, 0.004)])
    assert before == pytest.approx(after, abs=0.002)


def test_the_two_sides_of_a_road_differ_on_the_finest_grid_and_hardly_on_the_coarsest():
    apart = np.abs(blended([(x, 0) for x in range(50)]) - blended([(x, 0.02) for x in range(50)])).mean(axis=0)
    assert apart[0] > 20 * apart[-1]
