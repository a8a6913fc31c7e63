"""The base recipe (Derrick Lim, "Human Mobility Prediction"), with the faults that it was published with.

It trains on whole trips, and its distance feature uses the true end.
"""

import time
from typing import Self

import geohash_hilbert
import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeRegressor

from benchmarks.published import Metadata, as_places, centre_network, degrees, end_points
from whereto.geo import Places, haversine_km
from whereto.moments import Moments
from whereto.training.cleaning import fences
from whereto.trips import Trips

TREES = 200
EPOCHS = 50
FOLDS = 5
MIN_SAMPLES_SPLITS = (80, 100, 150, 250, 500)


class BaseRecipe:
    def __init__(self, trips: Trips) -> None:
        distance_km = haversine_km(trips.origins, trips.destinations)
        sound = ~trips.missing_data & (trips.duration_s > 0) & (distance_km > 0)
        trips = trips[sound]
        fenced = np.column_stack([degrees(trips.destinations), np.log(trips.duration_s), np.log(distance_km[sound])])
        low, high = fences(fenced, 3)
        self.train = trips[((low <= fenced) & (fenced <= high)).all(axis=1)]
        self.metadata = Metadata(self.train, "UTC")
        self.x, self.y = self.features(self.train, Moments.latest(self.train)), degrees(self.train.destinations)

    def features(self, trips: Trips, moments: Moments) -> np.ndarray:
        last = moments.last_points(trips)
        distance_km = haversine_km(trips.origins[moments.trip], trips.places(last))
        # A whole trip's very last point is the answer, so it is left out of the last five.
        before_the_end = Moments(moments.trip, np.maximum(moments.seen - (trips is self.train), 1))
        points = end_points(trips, before_the_end).reshape(len(moments), -1)
        return np.column_stack([self.metadata.codes(trips)[moments.trip], trips.elapsed_s[last], distance_km, points])

    def fit(self, trees: int = TREES) -> Self:
        self.forest = RandomForestRegressor(trees, min_samples_split=100, n_jobs=-1, random_state=0).fit(self.x, self.y)
        return self

    def predict(self, trips: Trips, moments: Moments) -> Places:
        return as_places(self.forest.predict(self.features(trips, moments)))

    def grid_seconds(self, values: tuple[int, ...] = MIN_SAMPLES_SPLITS) -> float:
        started = time.perf_counter()
        search = GridSearchCV(DecisionTreeRegressor(), {"min_samples_split": values}, cv=FOLDS, n_jobs=-1, refit=False)
        search.fit(self.x, self.y)
        return time.perf_counter() - started

    def epoch_seconds(self) -> float:
        """The time for one epoch of its network, after a warm-up."""
        cells = {geohash_hilbert.encode(lon, lat, 17, 2) for lat, lon in np.unique(self.y.round(4), axis=0).tolist()}
        centres = np.array([geohash_hilbert.decode(cell, 2)[::-1] for cell in cells])
        code_count = len(self.metadata.sizes)
        codes, numbers = self.x[:, :code_count].astype(np.int32), self.x[:, code_count:]
        inputs = [(numbers - numbers.mean(axis=0)) / numbers.std(axis=0), codes]
        network = centre_network(numbers.shape[1], self.metadata.sizes, centres)
        network.fit([part[:4000] for part in inputs], self.y[:4000], batch_size=200, verbose=0)
        started = time.perf_counter()
        network.fit(inputs, self.y, batch_size=200, verbose=0)
        return time.perf_counter() - started
