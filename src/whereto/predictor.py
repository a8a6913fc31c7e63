"""A fitted model together with all that it needs to answer for raw prefixes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from whereto.features import Features, FeatureSpace, Tracks
from whereto.models.calibration import Calibration, clues
from whereto.models.candidates import AREA_COUNT, Candidates
from whereto.models.contract import Arrays, Lesson, Model, in_blocks
from whereto.moments import Moments
from whereto.predictions import Details, Predictions
from whereto.trips import Trips


@dataclass(frozen=True)
class Predictor:
    model: Model
    space: FeatureSpace
    #: Further than this from the centre, the model has seen nothing, and the taxi's own position is the best guess.
    known_km: float
    calibration: Calibration
    clock: Arrays

    @classmethod
    def calibrate(cls, model: Model, lesson: Lesson, clock: Arrays) -> Self:
        """Calibrate a fitted model on the tuning trips. The baseline goes without a clock."""
        examples, space = lesson.tuning_examples, lesson.train.space
        bare = cls(model, space, lesson.known_km, Calibration({}), clock)

        def study(features: Features) -> tuple[np.ndarray, ...]:
            answer, point_km = bare.answer(features)
            return point_km, clues(features, answer, point_km, clock)

        point_km, found = in_blocks(study, examples.features)
        calibration = Calibration.fit(
            found,
            error_km=space.projection.haversine_km(point_km, examples.destination_km),
            stretch=examples.stretch,
            trip_count=len(lesson.tuning.trips),
        )
        return cls(model, space, lesson.known_km, calibration, clock)

    def predict(self, prefixes: Trips, *, details: bool = False) -> pa.Table:
        """A row for each prefix, in order. One with no points keeps its id, and the rest of its row is empty."""
        moments = Moments.latest(prefixes)
        predictions = self.predict_moments(Tracks(prefixes, self.space), moments, details=details)
        return predictions.table(prefixes.label("trip_id"), moments.trip)

    def predict_moments(self, tracks: Tracks, moments: Moments, *, details: bool = False) -> Predictions:
        explain: Callable[[Features], tuple[np.ndarray, ...]]
        explain = self._explain if details else lambda features: self.answer(features)[1:]
        if len(moments):
            point_km, *rest = in_blocks(explain, tracks.features(moments))
        else:
            point_km, *rest = (
                np.empty((0, *shape)) for shape in [(2,), (), (), (), (), (AREA_COUNT, 2), (AREA_COUNT,)]
            )
        to_places = self.space.projection.to_places
        if not details:
            return Predictions(to_places(point_km), None)
        radius_km, low_s, remaining_s, high_s, areas_km, probabilities = rest
        places = to_places(np.concatenate([point_km[:, None], areas_km], axis=1))
        return Predictions(
            places[:, 0],
            Details(
                radius_80_km=radius_km,
                remaining_s=remaining_s,
                remaining_low_s=low_s,
                remaining_high_s=high_s,
                areas=places[:, 1:],
                area_probabilities=probabilities,
            ),
        )

    def answer(self, features: Features) -> tuple[Candidates, np.ndarray]:
        """The candidates and their point, on the fleet's map, for up to a block of rows."""
        answer = self.model.candidates(features)
        point_km, abroad = answer.point_km(), features.from_centre_km > self.known_km
        if abroad.any():
            shift_km = (features.reported_km - point_km) * abroad[:, None]
            return answer.shifted(shift_km), point_km + shift_km
        return answer, point_km

    def _explain(self, features: Features) -> tuple[np.ndarray, ...]:
        answer, point_km = self.answer(features)
        found = clues(features, answer, point_km, self.clock)
        abroad_km = features.from_centre_km * (features.from_centre_km > self.known_km)
        radius_km = self.calibration.radius_km(found, abroad_km)
        return point_km, radius_km, *self.calibration.remaining_s(found), *answer.areas()
