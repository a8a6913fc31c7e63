"""From a model's own sense of spread and time to a radius and a time left that hold on unseen trips."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whereto.features import Features
from whereto.models.candidates import Candidates
from whereto.models.clock import read_clock
from whereto.models.contract import Arrays

RADIUS_SHARE = 0.8
REMAINING_SHARES = (0.1, 0.9)
_SPREAD_SHARES = (0.5, 0.7, 0.8, 0.9)
_STRETCH, _ELAPSED = len(_SPREAD_SHARES), len(_SPREAD_SHARES) + 1
_MODELS_SAY = _ELAPSED + 3  # the clue that holds the model's own stretch, less the clock's
# The clock and the model leave little to correct, so a clue must prove itself against this many trips' worth of doubt.
_STRETCH_RIDGE_TRIPS = 100
_MINUTE_S = 60.0
_WIDEST_ABROAD_KM = 100.0
# Time left is a multiple of time elapsed, which for a meter left running for days would be absurd.
_LONGEST_REMAINING_S = 6 * 3600.0


def clues(features: Features, answer: Candidates, point_km: np.ndarray, clock: Arrays) -> np.ndarray:
    """What calibration has to go on, a row for each moment. With no clock, that is what the model alone says."""
    log_elapsed = np.log1p(features.number("elapsed_s").astype(float))
    stretch = read_clock(clock, features) if clock else answer.stretch
    columns = [
        np.log(answer.spread_km(point_km, _SPREAD_SHARES) + 0.05),
        stretch,
        log_elapsed,
        log_elapsed == 0,
        np.log(_remaining_s(stretch, log_elapsed) + _MINUTE_S),
    ]
    if clock:
        columns += [
            answer.stretch - stretch,
            np.log(np.hypot(*(point_km - features.here_km).T) + 0.2),
            np.log(features.number("km_since_origin") + 0.05),
            # Trips that never move are kept out of training, so only here can their odd ends be learned.
            np.log1p(features.number("standing_s") / _MINUTE_S),
        ]
    return np.column_stack(columns)


@dataclass(frozen=True)
class Calibration:
    """A few linear models over the clues: small enough to be fitted on the tuning trips without overfitting them."""

    arrays: Arrays

    @classmethod
    def fit(cls, clues: np.ndarray, *, error_km: np.ndarray, stretch: np.ndarray, trip_count: int) -> Self:
        arrays = {"lowest": clues.min(axis=0), "highest": clues.max(axis=0), "means": clues.mean(axis=0)}
        x, shrink = cls(arrays)._design(clues), 1 / trip_count
        remaining_s = _remaining_s(stretch, clues[:, _ELAPSED])
        doubted = ~np.isin(np.arange(x.shape[1]), [0, 1 + _MODELS_SAY])
        ridge = _STRETCH_RIDGE_TRIPS * shrink * len(x) * np.diag(doubted)
        arrays["stretch"] = np.linalg.solve(x.T @ x + ridge, x.T @ (stretch - clues[:, _STRETCH]))
        arrays["radius"] = _quantile_fit(x, error_km + 1e-3, RADIUS_SHARE, shrink)
        arrays["range"] = np.array([_quantile_fit(x, remaining_s + _MINUTE_S, q, shrink) for q in REMAINING_SHARES])
        arrays["widest_km"] = np.quantile(np.exp(x @ arrays["radius"]), 0.99)
        return cls(arrays)

    def _design(self, clues: np.ndarray) -> np.ndarray:
        x = np.ones((len(clues), 1 + clues.shape[1]))
        x[:, 1:] = np.minimum(np.maximum(clues, self.arrays["lowest"]), self.arrays["highest"]) - self.arrays["means"]
        return x

    def radius_km(self, clues: np.ndarray, abroad_km: np.ndarray) -> np.ndarray:
        """`abroad_km` is a taxi's distance from the centre if the model knows nothing of where it is, or else 0."""
        # Such a taxi is on a long trip, and may well go half as far again.
        unsure_km = np.maximum(np.minimum(abroad_km / 2, _WIDEST_ABROAD_KM), self.arrays["widest_km"])
        return np.maximum(np.exp(self._design(clues) @ self.arrays["radius"]), (abroad_km > 0) * unsure_km)

    def remaining_s(self, clues: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The low end of the range, the best guess, and the high end."""
        x = self._design(clues)
        guess = _remaining_s(clues[:, _STRETCH] + x @ self.arrays["stretch"], clues[:, _ELAPSED])
        low, high = np.exp(self.arrays["range"] @ x.T) - _MINUTE_S
        return np.minimum(np.maximum(low, 0), guess), guess, np.maximum(high, guess)


def _remaining_s(stretch: np.ndarray, log_elapsed: np.ndarray) -> np.ndarray:
    return np.minimum(np.exp(log_elapsed) * np.expm1(np.maximum(stretch.astype(float), 0)), _LONGEST_REMAINING_S)


def pinball_loss(bound: np.ndarray | float, actual: np.ndarray, share: float) -> np.ndarray:
    return np.maximum(share * (actual - bound), (share - 1) * (actual - bound))


def _quantile_fit(x: np.ndarray, actual: np.ndarray, share: float, shrink: float) -> np.ndarray:
    """Weights such that `exp(x @ weights)` has the least pinball loss, and lies above exactly `share` of `actual`."""
    from scipy.optimize import minimize  # only training pays for the import

    scale = np.quantile(actual, share)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        bound, slopes = np.exp(np.minimum(x @ weights, 20)), np.r_[0, weights[1:]]
        value = pinball_loss(bound, actual / scale, share).mean() + shrink * slopes @ slopes
        return value, x.T @ (((actual / scale < bound) - share) * bound) / len(x) + 2 * shrink * slopes

    weights = minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x
    weights[0] += np.quantile(np.log(actual) - x @ weights, share)
    return weights
