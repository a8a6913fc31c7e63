"""Predictions in degrees and seconds, and as the table that users get."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from whereto.geo import Places
from whereto.models.candidates import AREA_COUNT

POINT_COLUMNS = ("TRIP_ID", "LATITUDE", "LONGITUDE")
DETAIL_COLUMNS = (
    "RADIUS_80_KM",
    "REMAINING_S",
    "REMAINING_LOW_S",
    "REMAINING_HIGH_S",
    *(f"AREA_{rank}_{part}" for rank in range(1, AREA_COUNT + 1) for part in ("LATITUDE", "LONGITUDE", "PROBABILITY")),
)
# Ten to the number of decimals, for each column after the id.
_SCALES = 10.0 ** np.array([6, 6, 3, 0, 0, 0, *(6, 6, 4) * AREA_COUNT])


@dataclass(frozen=True, kw_only=True)
class Details:
    radius_80_km: np.ndarray
    remaining_s: np.ndarray
    remaining_low_s: np.ndarray
    remaining_high_s: np.ndarray
    #: The centres of the likeliest areas, a column for each, likeliest first.
    areas: Places
    area_probabilities: np.ndarray


@dataclass(frozen=True)
class Predictions:
    """A row for each moment."""

    points: Places
    details: Details | None

    def rounded(self) -> np.ndarray:
        """The figures as users get them: a row for each moment, and the columns of `table` that follow the id."""
        values = np.empty((len(self.points.latitude), 2 + len(DETAIL_COLUMNS) * bool(self.details)))
        values[:, 0], values[:, 1] = self.points.latitude, self.points.longitude
        if details := self.details:
            values[:, 2], values[:, 3] = details.radius_80_km, details.remaining_s
            values[:, 4], values[:, 5] = details.remaining_low_s, details.remaining_high_s
            values[:, 6::3], values[:, 7::3] = details.areas.latitude, details.areas.longitude
            values[:, 8::3] = details.area_probabilities
        scales = _SCALES[: values.shape[1]]
        return np.rint(values * scales) / scales

    def table(self, trip_ids: pa.Array, rows: np.ndarray) -> pa.Table:
        """A row for each id. These predictions fill the given `rows`, and the others are empty."""
        names = POINT_COLUMNS + (DETAIL_COLUMNS if self.details else ())
        filled = np.full((len(names) - 1, len(trip_ids)), np.nan)
        filled[:, rows] = self.rounded().T
        empty = np.isnan(filled[0]) if len(rows) < len(trip_ids) else None
        return pa.Table.from_arrays([trip_ids, *(pa.array(column, mask=empty) for column in filled)], names)
