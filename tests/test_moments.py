import numpy as np
import pytest

from tests.lessons import trips_through
from whereto.moments import Moments


def test_a_trip_is_drawn_in_proportion_to_its_points():
    trips = trips_through(*[[(0, 0)] * 10, [(0, 0)] * 90] * 100)
    moments = Moments.draw(trips, 4000, seed=0)
    assert np.mean(moments.trip % 2) == pytest.approx(0.9, abs=0.02)


def test_asking_for_more_than_there_are_gives_every_moment_once():
    moments = Moments.draw(trips_through([(0, 0)] * 2, [], [(0, 0)] * 3), 100, seed=0)
    assert list(zip(moments.trip, moments.seen, strict=True)) == [(0, 1), (0, 2), (2, 1), (2, 2), (2, 3)]


@pytest.mark.parametrize("counts", [[1], [2, 0, 3], [7, 13, 40], [64, 36]])
def test_a_sweep_gives_every_moment_once_before_any_twice(counts):
    trips = trips_through(*[[(0, 0)] * count for count in counts])
    total = sum(counts)
    size = next(size for size in (5, 1) if total % size == 0)
    turns = [Moments.sweep(trips, size, turn=turn, seed=3).last_points(trips) for turn in range(total // size)]
    assert sorted(np.concatenate(turns)) == list(range(total))


@pytest.mark.parametrize(("step_s", "expected"), [(15, [4, 9, 14, 14]), (60, [1, 4, 14, 14])])
def test_later_points_follow_the_trips_own_interval_and_stop_at_its_end(step_s, expected):
    trips = trips_through([(0, 0)] * 10, [(0, 0)] * 5, step_s=step_s)
    moments = Moments(np.array([0, 1]), np.array([1, 5]))
    assert moments.later_points(trips, np.array([60, 240])).ravel().tolist() == expected
