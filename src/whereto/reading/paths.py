"""Positions in millionths of a degree, from text or from lists, and the checks on them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from whereto.errors import WheretoError
from whereto.geo import Places, Projection, haversine_km
from whereto.reading.cells import cast_numbers, clean_label, is_list, map_to_array, text_buffers
from whereto.reading.limits import MAX_POINTS
from whereto.reading.path_text import FAR_E6, HALF, parse_paths
from whereto.reading.problems import Problem, note
from whereto.trips import MICRO

AREA_RADIUS_KM = 100


@dataclass(frozen=True, kw_only=True)
class Paths:
    """Row `i` owns the points `offsets[i]:offsets[i + 1]`."""

    offsets: np.ndarray
    latitude_e6: np.ndarray
    longitude_e6: np.ndarray

    def any_point(self, points: np.ndarray) -> np.ndarray:
        return rows_holding(self.offsets, points)


def offsets_of(counts: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    return offsets


def rows_holding(offsets: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Which rows own at least one of the elements for which `chosen` is true."""
    rows = np.zeros(len(offsets) - 1, bool)
    rows[offsets.searchsorted(chosen.nonzero()[0], side="right") - 1] = True
    return rows


def unnest(lists: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Each list's length, with 0 for a null, and all their elements."""
    if lists.null_count or isinstance(lists, pa.FixedSizeListArray):
        return lists.value_lengths().fill_null(0).to_numpy(), lists.flatten()
    offsets = lists.offsets.to_numpy()
    return offsets[1:] - offsets[:-1], lists.values[offsets[0] : offsets[-1]]


def to_e6(degrees: np.ndarray) -> np.ndarray:
    """Rounded as the text parser rounds. NaN comes out of range."""
    return np.copysign(np.fmin(np.abs(degrees) * MICRO + HALF, FAR_E6), degrees).astype(np.int32)


def read_paths(column: pa.Array, problems: np.ndarray) -> Paths:
    paths = _from_lists(column, problems) if is_list(column) else _from_text(column, problems)
    counts = paths.offsets[1:] - paths.offsets[:-1]
    note(problems, counts > MAX_POINTS, Problem.TOO_MANY_POINTS)
    note(problems, counts == 0, Problem.EMPTY_PATH)
    return paths


def _from_text(column: pa.Array, problems: np.ndarray) -> Paths:
    text, offsets = text_buffers(column)
    room = int(offsets[-1] - offsets[0]) // 4 + 1
    longitude_e6, latitude_e6 = np.frombuffer(pa.allocate_buffer(8 * room), np.int32).reshape(2, room)
    counts = parse_paths(text, offsets, longitude_e6, latitude_e6)
    unreadable = counts < 0
    if unreadable.any():
        counts[unreadable] = 0
        unreadable[unreadable] = map_to_array(column.filter(unreadable), lambda c: bool(clean_label(c)), np.bool_)
        note(problems, unreadable, Problem.UNREADABLE_PATH)
    points = counts.sum()
    return Paths(offsets=offsets_of(counts), latitude_e6=latitude_e6[:points], longitude_e6=longitude_e6[:points])


def _from_lists(column: pa.Array, problems: np.ndarray) -> Paths:
    counts, points = unnest(column)
    offsets = offsets_of(counts)
    if not len(points):
        return Paths(offsets=offsets, latitude_e6=np.empty(0, np.int32), longitude_e6=np.empty(0, np.int32))
    if not is_list(points) or (numbers := cast_numbers((nested := unnest(points))[1])) is None:
        raise WheretoError(f"Paths of type {column.type} cannot be read. Give lists of [longitude, latitude].")
    axes = nested[0]
    firsts, numbers = offsets_of(axes)[:-1], np.append(numbers, [np.nan, np.nan])
    longitude, latitude = numbers[firsts], numbers[firsts + 1]
    unreadable = (axes < 2) | (axes > 4) | np.isnan(longitude) | np.isnan(latitude)
    note(problems, rows_holding(offsets, unreadable), Problem.UNREADABLE_PATH)
    return Paths(offsets=offsets, latitude_e6=to_e6(latitude), longitude_e6=to_e6(longitude))


def check_positions(paths: Paths, area: Projection | None, problems: np.ndarray) -> None:
    latitude, longitude = paths.latitude_e6, paths.longitude_e6
    if not len(latitude):
        return
    # Both ends must tell the same story, so that one GPS jump cannot pass for a swap.
    ends = np.minimum([paths.offsets[:-1], paths.offsets[1:] - 1], len(latitude) - 1)
    first, last = _swapped(latitude[ends], longitude[ends], area)
    note(problems, first & last, Problem.SWAPPED_COORDINATES)
    if max(latitude.max(), -latitude.min()) > 90 * MICRO or max(longitude.max(), -longitude.min()) > 180 * MICRO:
        outside = (np.abs(latitude) > 90 * MICRO) | (np.abs(longitude) > 180 * MICRO)
        note(problems, paths.any_point(outside), Problem.OUT_OF_RANGE)


def _swapped(latitude_e6: np.ndarray, longitude_e6: np.ndarray, area: Projection | None) -> np.ndarray:
    if area is None:
        size = np.abs(latitude_e6)
        return (size > 90 * MICRO) & (size <= 180 * MICRO) & (np.abs(longitude_e6) <= 90 * MICRO)
    # A degree of latitude is 111 km, so this cheap test spares nearly every row the exact one.
    suspect = np.abs(longitude_e6 - round(area.latitude * MICRO)) < MICRO
    if suspect.any():
        centre = Places(latitude=np.array(area.latitude), longitude=np.array(area.longitude))
        first, second = longitude_e6[suspect] / MICRO, latitude_e6[suspect] / MICRO
        as_given_km = haversine_km(Places(latitude=second, longitude=first), centre)
        swapped_km = haversine_km(Places(latitude=first, longitude=second), centre)
        suspect[suspect] = (swapped_km < AREA_RADIUS_KM) & (as_given_km > np.maximum(AREA_RADIUS_KM, 4 * swapped_km))
    return suspect
