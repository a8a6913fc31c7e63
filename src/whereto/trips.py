"""Trips in columns. A prefix is a trip too: one that has been cut short."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from whereto.geo import Places

# Whole millionths of a degree (11 cm) halve the memory of floats, and make a path that was saved with float noise
# equal to the clean one.
MICRO = 1_000_000
LABELS = ("trip_id", "taxi_id", "call_type", "origin_call", "origin_stand")
PATH = ("latitude_e6", "longitude_e6", "elapsed_s")
SCHEMA = pa.schema(
    [(name, pa.string()) for name in LABELS]
    + [("missing_data", pa.bool_()), ("start_s", pa.int64())]
    + [(name, pa.large_list(pa.int32())) for name in PATH]
)


class Trips:
    """An Arrow table of `SCHEMA`, seen as NumPy arrays.

    Trip `i` owns the points `offsets[i]:offsets[i + 1]`, possibly none. `start_s` is the Unix time of its first
    point, and `elapsed_s` each point's time since then. A label that is not known is null.
    """

    def __init__(self, table: pa.Table) -> None:
        self.table = (table if table.schema == SCHEMA else table.select(SCHEMA.names)).combine_chunks()

    @classmethod
    def from_arrays(
        cls,
        *,
        offsets: np.ndarray,
        latitude_e6: np.ndarray,
        longitude_e6: np.ndarray,
        elapsed_s: np.ndarray,
        start_s: np.ndarray,
        missing_data: Any = None,
        **labels: Any,
    ) -> Self:
        count, bounds = len(offsets) - 1, pa.array(offsets, pa.int64())
        columns = dict.fromkeys(LABELS, pa.nulls(count, pa.string())) | labels
        columns["missing_data"] = np.zeros(count, bool) if missing_data is None else missing_data
        columns["start_s"] = start_s
        for name, values in zip(PATH, (latitude_e6, longitude_e6, elapsed_s), strict=True):
            columns[name] = pa.LargeListArray.from_arrays(bounds, pa.array(values, pa.int32()))
        return cls(pa.Table.from_arrays([columns[name] for name in SCHEMA.names], schema=SCHEMA))

    @classmethod
    def from_columns(cls, columns: dict[str, list[Any]]) -> Self:
        return cls(pa.table(columns, schema=SCHEMA))

    @classmethod
    def concat(cls, parts: Iterable["Trips"]) -> Self:
        return cls(pa.concat_tables([part.table for part in parts] or [SCHEMA.empty_table()]))

    def __len__(self) -> int:
        return self.table.num_rows

    def __getitem__(self, rows: np.ndarray | slice) -> "Trips":
        """The trips at these positions, or where this mask is true."""
        if isinstance(rows, slice):
            return Trips(self.table[rows])
        return Trips(self.table.filter(rows) if rows.dtype == bool else self.table.take(rows))

    def _column(self, name: str) -> pa.Array:
        column = self.table[name]
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()

    def _points(self, name: str) -> np.ndarray:
        lists = self._column(name)
        # What `flatten` gives, but without the call to Arrow's compute engine, which one live trip would feel.
        first = lists.offsets[0].as_py() if len(lists) else 0
        return lists.values.to_numpy()[first : first + self.offsets[-1]]

    @cached_property
    def offsets(self) -> np.ndarray:
        bounds = self._column("elapsed_s").offsets.to_numpy() if len(self) else np.zeros(1, np.int64)
        return bounds - bounds[0]

    @cached_property
    def point_counts(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def latitude_e6(self) -> np.ndarray:
        return self._points("latitude_e6")

    @cached_property
    def longitude_e6(self) -> np.ndarray:
        return self._points("longitude_e6")

    @cached_property
    def elapsed_s(self) -> np.ndarray:
        return self._points("elapsed_s")

    @cached_property
    def start_s(self) -> np.ndarray:
        return self._column("start_s").to_numpy()

    @cached_property
    def missing_data(self) -> np.ndarray:
        return self._column("missing_data").to_numpy(zero_copy_only=False)

    def label(self, name: str) -> pa.Array:
        """One of `LABELS`, as text."""
        return self._column(name)

    def places(self, points: np.ndarray | slice = slice(None)) -> Places:
        return Places(latitude=self.latitude_e6[points] / MICRO, longitude=self.longitude_e6[points] / MICRO)

    @property
    def origins(self) -> Places:
        """Like `destinations` and `duration_s`, this needs every trip to have a point."""
        return self.places(self.offsets[:-1])

    @property
    def destinations(self) -> Places:
        return self.places(self.offsets[1:] - 1)

    @cached_property
    def duration_s(self) -> np.ndarray:
        return self.elapsed_s[self.offsets[1:] - 1]

    def cut(self, seen: np.ndarray) -> "Trips":
        """Each trip's first `seen` points."""
        offsets = np.concatenate([[0], np.cumsum(seen)]).astype(np.int64)
        points = np.repeat(self.offsets[:-1] - offsets[:-1], seen) + np.arange(offsets[-1])
        return Trips.from_arrays(
            offsets=offsets,
            start_s=self.start_s,
            missing_data=self.missing_data,
            **{name: getattr(self, name)[points] for name in PATH},
            **{name: self.label(name) for name in LABELS},
        )
