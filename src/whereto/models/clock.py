"""Boosted trees that guess how much longer a trip will take, whichever model guesses where it ends."""

from typing import Any

import numpy as np

from whereto.features import Features
from whereto.models.contract import Arrays, Examples, Lesson
from whereto.models.trees import LEAF, find_leaves, round_down

_MOMENTS = 500_000
_ROUNDS = 200
# A leaf holds the moments of about this many trips. Fewer would learn single trips by heart.
_TRIPS_PER_LEAF = 10


def fit_clock(lesson: Lesson) -> Arrays:
    """Nodes as a `Forest` has them, except that `link` at a leaf is its place in `value`."""
    from sklearn.ensemble import HistGradientBoostingRegressor  # slow to import, and predicting needs none of it

    trip_count = len(lesson.train.trips)
    examples = Examples.draw(lesson.train, min(_MOMENTS, 16 * trip_count), lesson.seed)
    booster = HistGradientBoostingRegressor(
        max_iter=_ROUNDS,
        learning_rate=0.04 if trip_count < 50_000 else 0.08,
        max_leaf_nodes=int(np.clip(trip_count // 200, 8, 63)),
        min_samples_leaf=max(_TRIPS_PER_LEAF * len(examples) // trip_count, 100),
        max_features=0.25,
        early_stopping=False,
        random_state=lesson.seed,
    ).fit(examples.features.numbers, examples.stretch)
    clock, sample = _export(booster), examples.features[:1000]
    # scikit-learn gives no public view of these trees, so a release that changes them must be noticed here.
    np.testing.assert_allclose(read_clock(clock, sample), booster.predict(sample.numbers), atol=1e-4)
    return clock


def _export(booster: Any) -> Arrays:
    trees = [predictor.nodes for (predictor,) in booster._predictors]
    sizes = np.array([len(tree) for tree in trees])
    roots, nodes = np.cumsum(sizes) - sizes, np.concatenate(trees)
    is_leaf = nodes["is_leaf"] == 1
    return {
        "roots": roots.astype(np.int32),
        "feature": np.where(is_leaf, LEAF, nodes["feature_idx"]).astype(np.int8),
        "threshold": round_down(nodes["num_threshold"]),
        "link": np.where(is_leaf, np.cumsum(is_leaf) - 1, nodes["right"] + roots.repeat(sizes)).astype(np.int32),
        "value": nodes["value"][is_leaf] + booster._baseline_prediction.item() / len(trees),
    }


def read_clock(clock: Arrays, features: Features) -> np.ndarray:
    """Each moment's stretch."""
    leaves = find_leaves(features.numbers, clock["roots"], clock["feature"], clock["threshold"], clock["link"])
    return clock["value"][leaves].sum(axis=1)
