from datetime import UTC, datetime

import numpy as np
import pytest

from tests.lessons import trips_through
from whereto.features import CODES, UNKNOWN, FeatureSpace, Tracks
from whereto.moments import Moments
from whereto.simulation import CENTRE

EASTWARD = [(0.1 * step, 0) for step in range(12)]
NOWHERE = (4000, -1300)


def features_of(trips, timezone="UTC"):
    space = FeatureSpace(CENTRE, timezone, FeatureSpace.fit(trips, timezone).vocabularies)
    return Tracks(trips, space).features(Moments.latest(trips))


def test_motion_is_measured_from_the_prefix():
    features = features_of(trips_through(EASTWARD))
    expected = {"east_km": 1.1, "elapsed_s": 165, "driven_km": 1.1, "km_since_4": 0.4, "mean_speed_kmh": 24}
    assert {name: features.number(name)[0] for name in expected} == pytest.approx(expected, rel=0.01)
    assert features.number("heading_east_since_origin") > 0.95


def test_speed_follows_the_points_real_times():
    slow = features_of(trips_through(EASTWARD, step_s=60))
    assert slow.number("speed_kmh") == pytest.approx(6, rel=0.01)


@pytest.mark.parametrize(
    ("timezone", "month", "hour", "weekday"),
    [("Europe/Lisbon", 1, 23.5, 0), ("Europe/Lisbon", 7, 0.5, 1), ("America/Los_Angeles", 7, 16.5, 0)],
)
def test_the_calendar_is_the_fleets_own(timezone, month, hour, weekday):
    monday_night = int(datetime(2024, month, 1, 23, 30, tzinfo=UTC).timestamp())
    features = features_of(trips_through(EASTWARD, start_s=monday_night), timezone)
    assert (features.number("hour")[0], features.number("weekday")[0]) == (hour, weekday)


@pytest.mark.parametrize("jumps", [[0], [5], [5, 6], [11], [0, 1, 2, 3]])
def test_gps_jumps_leave_no_trace_in_the_motion(jumps):
    features = features_of(trips_through([NOWHERE if step in jumps else point for step, point in enumerate(EASTWARD)]))
    assert features.here_km[0] == pytest.approx([1.1, 0], abs=0.11)
    assert 0.6 < features.number("driven_km") < 1.11


def test_a_short_spike_is_smoothed():
    features = features_of(trips_through([*EASTWARD[:5], (0.5, 3), *EASTWARD[6:]]))
    assert features.number("driven_km") == pytest.approx(1.1, abs=0.01)


def test_a_leap_that_the_following_points_confirm_is_believed():
    features = features_of(trips_through([*EASTWARD, (20, 0), (20.1, 0), (20.2, 0)]))
    assert features.here_km[0] == pytest.approx([20.2, 0], abs=0.01)


def test_only_callers_with_enough_trips_get_a_code_of_their_own():
    callers = ["regular"] * 30 + ["once", None]
    codes = features_of(trips_through(*[EASTWARD] * 32, origin_call=callers)).codes[:, CODES.index("origin_call")]
    assert np.array_equal(codes != UNKNOWN, [True] * 30 + [False] * 2)


def test_moving_the_clock_moves_the_hours_code_too_and_wraps_at_midnight():
    features = features_of(trips_through(EASTWARD, start_s=23 * 3600))
    features.move_clock(np.array([2.5]))
    assert (features.number("hour")[0], features.codes[0, CODES.index("hour")]) == (1.5, 1)
