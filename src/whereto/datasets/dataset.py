"""A fleet's trips at one moment."""

import json
from functools import lru_cache, partial
from typing import Self

import numpy as np
import pyarrow as pa

from whereto import storage
from whereto.datasets.index import Index, load_index
from whereto.datasets.parts import read_part, side_by_side
from whereto.errors import WheretoError, require_format
from whereto.settings import Settings
from whereto.trips import LABELS, PATH, Trips

DATASET_FORMAT = 1


class Manifest(Settings):
    """Stored as `manifests/<digest>.json`, beside the folder `parts`."""

    format_version: int = DATASET_FORMAT
    parts: tuple[str, ...]

    @classmethod
    def load(cls, uri: str) -> Self:
        if not storage.exists(uri):
            raise WheretoError(f"The dataset {uri} has been pruned or forgotten. Start again from the latest one.")
        stored = json.loads(storage.read_bytes(uri))
        require_format("dataset", stored.get("format_version"), DATASET_FORMAT)
        return cls.model_validate(stored)


class Dataset(Settings):
    """Complete trips, oldest first. Datasets with the same digest hold the same trips in the same order."""

    digest: str
    trip_count: int
    oldest_s: int
    newest_s: int
    manifest: str

    def start_s(self) -> np.ndarray:
        return self._index()["start_s"].copy()

    def point_counts(self) -> np.ndarray:
        return self._index()["points"].astype(np.int64)

    def typical_interval_s(self) -> int:
        """The seconds between two points of a typical trip, to assume for a prefix that comes without times."""
        index = self._index()
        moving = index["points"] > 1
        steps_s = index["duration_s"][moving] / (index["points"][moving] - 1)
        return max(1, round(float(np.median(steps_s)))) if len(steps_s) else 1

    def read(self, rows: np.ndarray) -> Trips:
        """The trips at these positions. Besides them, only a few parts are in memory at a time."""
        if not len(rows):
            return Trips.concat([])
        parts = Manifest.load(self.manifest).parts
        index = _cached_index(self._root, parts)
        part, row, counts = index["part"][rows], index["row"][rows], index["points"][rows]
        offsets = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
        path = {name: np.empty(offsets[-1], np.int32) for name in PATH}

        def copy(chosen: np.ndarray) -> pa.Table:
            name = parts[part[chosen[0]]]
            trips, points = read_part(self._root, name, "trips"), read_part(self._root, name, "points")
            stored_counts, wanted = trips["points"].to_numpy(), counts[chosen]
            firsts = (stored_counts.cumsum() - stored_counts)[row[chosen]]
            origin = np.arange(wanted.sum()) + (firsts - (wanted.cumsum() - wanted)).repeat(wanted)
            target = origin + (offsets[chosen] - firsts).repeat(wanted)
            for column, values in path.items():
                values[target] = points[column].to_numpy()[origin]
            return trips.select([*LABELS, "missing_data"]).take(row[chosen])

        by_part = np.argsort(part, kind="stable")
        groups = np.split(by_part, np.flatnonzero(np.diff(part[by_part])) + 1)
        labels = pa.concat_tables(side_by_side(partial(copy, group) for group in groups)).take(np.argsort(by_part))
        columns = dict(zip(labels.column_names, labels.columns, strict=True))
        return Trips.from_arrays(offsets=offsets, start_s=index["start_s"][rows], **path, **columns)

    @property
    def _root(self) -> str:
        return self.manifest.rsplit("/", 2)[0]

    def _index(self) -> Index:
        return _cached_index(self._root, Manifest.load(self.manifest).parts)


@lru_cache(maxsize=2)
def _cached_index(root: str, parts: tuple[str, ...]) -> Index:
    return load_index(root, parts)
