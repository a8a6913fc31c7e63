"""Distances on the sphere, and a flat map around a fleet's city."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

EARTH_RADIUS_KM = 6371.0


@dataclass(frozen=True, kw_only=True)
class Places:
    """Positions in degrees."""

    latitude: np.ndarray
    longitude: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice | tuple[int | slice, ...]) -> "Places":
        return Places(latitude=self.latitude[rows], longitude=self.longitude[rows])


def haversine_km(a: Places, b: Places) -> np.ndarray:
    lat_a, lat_b = np.radians(a.latitude), np.radians(b.latitude)
    half_chord = (
        np.sin((lat_b - lat_a) / 2) ** 2
        + np.cos(lat_a) * np.cos(lat_b) * np.sin(np.radians(b.longitude - a.longitude) / 2) ** 2
    )
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(half_chord, 1.0)))


def wrap_longitude(degrees: ArrayLike) -> np.ndarray:
    return (np.asarray(degrees) + 180.0) % 360.0 - 180.0


@dataclass(frozen=True, kw_only=True)
class Projection:
    """Kilometres east and north of a centre, on the azimuthal equidistant map.

    It has no seam at the 180th meridian and can be inverted anywhere on Earth. Within 100 km of the centre its
    distances differ from haversine distances by under 0.005%.
    """

    latitude: float
    longitude: float

    @classmethod
    def around(cls, places: Places) -> Self:
        """Centre on the median of `places`, taken on the sphere so that the 180th meridian does not split them."""
        lat, lon = np.radians(places.latitude), np.radians(places.longitude)
        x, y, z = (np.median(axis) for axis in (np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)))
        return cls(
            latitude=float(np.degrees(np.arctan2(z, np.hypot(x, y)))), longitude=float(np.degrees(np.arctan2(y, x)))
        )

    @property
    def _tilt(self) -> tuple[float, float]:
        return math.sin(math.radians(self.latitude)), math.cos(math.radians(self.latitude))

    def to_km(self, places: Places) -> np.ndarray:
        """An array with one more axis, of length two: east, north."""
        lat, lon = np.radians(places.latitude), np.radians(places.longitude - self.longitude)
        sin_0, cos_0 = self._tilt
        sin_lat, cos_lat = np.sin(lat), np.cos(lat)
        toward = cos_lat * np.cos(lon)
        east, north = cos_lat * np.sin(lon), cos_0 * sin_lat - sin_0 * toward
        sine = np.maximum(np.sqrt(east**2 + north**2), 1e-15)
        scale = EARTH_RADIUS_KM * np.arctan2(sine, sin_0 * sin_lat + cos_0 * toward) / sine
        km = np.empty((*np.shape(scale), 2))
        km[..., 0], km[..., 1] = east * scale, north * scale
        return km

    def to_places(self, km: np.ndarray) -> Places:
        east, north = (np.divide(km[..., axis], EARTH_RADIUS_KM, dtype=float) for axis in (0, 1))
        sin_0, cos_0 = self._tilt
        angle = np.maximum(np.hypot(east, north), 1e-15)
        shrink, up = np.sin(angle) / angle, np.cos(angle)
        x, y, z = cos_0 * up - sin_0 * north * shrink, east * shrink, sin_0 * up + cos_0 * north * shrink
        return Places(
            latitude=np.degrees(np.arctan2(z, np.hypot(x, y))),
            longitude=wrap_longitude(self.longitude + np.degrees(np.arctan2(y, x))),
        )

    def haversine_km(self, a_km: np.ndarray, b_km: np.ndarray) -> np.ndarray:
        return haversine_km(self.to_places(a_km.astype(float)), self.to_places(b_km.astype(float)))
