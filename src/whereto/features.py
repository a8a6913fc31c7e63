"""The one way from a prefix to features, for training, batch and serving alike."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np

from whereto.geo import Projection, wrap_longitude
from whereto.moments import Moments
from whereto.motion import MOTION, WAYPOINTS, describe_motion
from whereto.reading.cells import map_to_array
from whereto.trips import Trips

# Raise this with any change to what a feature means. Stored models name the version that they were trained with.
FEATURE_VERSION = 1
NUMBERS = (*MOTION, "hour", "weekday", "call_type")
NAMED = ("call_type", "origin_call", "origin_stand", "taxi_id")
CODES = (*NAMED, "hour", "weekday")
UNKNOWN = 0
# One with fewer trips shares the code of the unknown. A taxi says so little about where its fare is going that a few
# trips would only be learned by heart.
TRIPS_TO_BE_KNOWN = {"call_type": 20, "origin_call": 10, "origin_stand": 20, "taxi_id": 200}
_BLOCK_POINTS = 1 << 18


@dataclass(frozen=True)
class Features:
    """A row for each moment. Positions are km east and north on the fleet's map."""

    numbers: np.ndarray
    codes: np.ndarray
    waypoints: np.ndarray
    reported_km: np.ndarray  # the last point as the GPS gave it, even if that was a jump

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: np.ndarray | slice) -> "Features":
        return Features(self.numbers[rows], self.codes[rows], self.waypoints[rows], self.reported_km[rows])

    def number(self, name: str) -> np.ndarray:
        return self.numbers[:, NUMBERS.index(name)]

    @property
    def here_km(self) -> np.ndarray:
        return self.numbers[:, :2]

    @cached_property
    def from_centre_km(self) -> np.ndarray:
        return np.hypot(self.numbers[:, 0], self.numbers[:, 1])

    def move_clock(self, hours: np.ndarray) -> None:
        """Change each row's time of day, in place. Its weekday stays."""
        hour = self.number("hour")
        hour[:] = (hour + hours) % 24
        self.codes[:, CODES.index("hour")] = np.minimum(hour, 23)


@dataclass(frozen=True)
class FeatureSpace:
    """What features take from the training trips: the map, and the callers, stands and taxis that are known."""

    projection: Projection
    timezone: str
    vocabularies: dict[str, dict[str, int]]

    @classmethod
    def fit(cls, trips: Trips, timezone: str) -> Self:
        vocabularies = {}
        for name in NAMED:
            counts = trips.label(name).drop_null().value_counts().to_pylist()
            known = sorted(count["values"] for count in counts if count["counts"] >= TRIPS_TO_BE_KNOWN[name])
            vocabularies[name] = {value: code for code, value in enumerate(known, UNKNOWN + 1)}
        centre = Projection.around(trips.origins)
        # Rounded to about a km, so that the centre, which logs and reports may show, is nobody's address.
        rounded = Projection(
            latitude=round(centre.latitude, 2), longitude=round(float(wrap_longitude(centre.longitude)), 2)
        )
        return cls(rounded, timezone, vocabularies)

    @property
    def code_counts(self) -> list[int]:
        return [*(len(self.vocabularies[name]) + 1 for name in NAMED), 24, 7]


class Tracks:
    """Trips laid on a feature space's map, ready to give the features of any of their moments."""

    def __init__(self, trips: Trips, space: FeatureSpace) -> None:
        self.trips, self.space = trips, space
        self.points_km = np.empty((trips.offsets[-1], 2), np.float32)
        for start in range(0, len(self.points_km), _BLOCK_POINTS):
            block = slice(start, start + _BLOCK_POINTS)
            self.points_km[block] = space.projection.to_km(trips.places(block))
        self._local_s = local_seconds(trips.start_s, space.timezone)
        self._named = np.array([self._encode(name) for name in NAMED]).T

    def _encode(self, name: str) -> np.ndarray:
        vocabulary = self.space.vocabularies[name]
        if not vocabulary:
            return np.full(len(self.trips), UNKNOWN, np.int32)
        return map_to_array(self.trips.label(name), lambda label: vocabulary.get(label, UNKNOWN), np.int32)

    def features(self, moments: Moments) -> Features:
        first = self.trips.offsets[moments.trip]
        numbers = np.empty((len(moments), len(NUMBERS)), np.float32)
        waypoints = np.empty((len(moments), WAYPOINTS, 3), np.float32)
        describe_motion(self.points_km, self.trips.elapsed_s, first, moments.seen, numbers, waypoints)
        day, second = np.divmod(self._local_s[moments.trip], 86_400)
        weekday = (day + 3) % 7  # 1 January 1970 was a Thursday
        codes = np.empty((len(moments), len(CODES)), np.int32)
        codes[:, : len(NAMED)], codes[:, -2], codes[:, -1] = self._named[moments.trip], second // 3600, weekday
        numbers[:, -3], numbers[:, -2], numbers[:, -1] = second / 3600, weekday, codes[:, NAMED.index("call_type")]
        return Features(numbers, codes, waypoints, self.points_km[first + moments.seen - 1])


def local_seconds(unix_s: np.ndarray, timezone: str) -> np.ndarray:
    """Seconds since 1970 on the fleet's wall clock."""
    return unix_s + np.array([_offset_s(timezone, quarter) for quarter in (unix_s // 900).tolist()], np.int64)


@lru_cache(maxsize=1 << 16)
def _offset_s(timezone: str, quarter_hour: int) -> int:
    """Clocks change on the quarter hour, so a year needs 35,000 look-ups however many trips it has."""
    offset = datetime.fromtimestamp(quarter_hour * 900, ZoneInfo(timezone)).utcoffset()
    return int(offset.total_seconds()) if offset else 0
