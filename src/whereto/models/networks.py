"""The two Keras networks. Each gives a probability for every destination cell, a point, and the time left."""

from abc import abstractmethod
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from whereto.features import CODES, Features
from whereto.models.candidates import Candidates
from whereto.models.contract import Arrays, Examples, Lesson, Model
from whereto.models.grids import SQUARES_KM, corners_around, grid_side
from whereto.models.layers import NUMPY_OPS, Layers, Tensor
from whereto.motion import MOTION, WAYPOINTS

EMBEDDING_WIDTH = 10
GRID_WEIGHT, GRID_WIDTH = "grid", 4
# Where the taxi will be this much later is only learned, never asked for. It gives each moment a lesson of its own,
# where the destination is the same for a whole trip.
AHEAD_S = np.array([60, 120, 240, 480])
# Standardised inputs stop here, so a position far outside the city cannot blow the answer up.
_LARGEST_INPUT = 6.0


class Inputs(NamedTuple):
    numbers: Tensor
    codes: Tensor
    waypoints: Tensor
    corners: Tensor
    corner_shares: Tensor


class Outputs(NamedTuple):
    cell_logits: Tensor
    cell_weights: Tensor
    point_km: Tensor
    stretch: Tensor
    ahead: Tensor


class Network(Model):
    """Several copies can be trained from different seeds, and then answer together. Each weight has a row for each."""

    most_cells = 1024
    #: The share of the answer's pull that lies on the point that the haversine loss trained.
    point_share = 0.35

    def __init__(self, *, epochs: int = 4, moments: int = 1_000_000, copies: int = 1) -> None:
        self.epochs, self.moments, self.copies = epochs, moments, copies

    @abstractmethod
    def _hidden(self, layers: Layers, fixed: Arrays, inputs: Inputs, common: list[Tensor]) -> Tensor: ...

    def fit(self, lesson: Lesson) -> Self:
        # TensorFlow is slow to import, and predicting needs none of it.
        from whereto.models.cells import cell_centres_km
        from whereto.models.descent import descend

        random, trip_count = np.random.default_rng(lesson.seed), len(lesson.train.trips)
        sample = _compressed(Examples.draw(lesson.train, 100_000, lesson.seed).features)
        # Fewer trips lie further apart, and detail finer than their spacing could only be learned by heart.
        detail_km = float(np.clip(300.0 / trip_count**0.5, 0.5, 4))
        fixed = {
            "cells_km": cell_centres_km(lesson.train, int(np.clip(trip_count // 8, 64, self.most_cells))),
            "number_means": sample.mean(axis=0),
            "number_spreads": sample.std(axis=0) + 1e-3,
            "code_counts": np.array(lesson.train.space.code_counts),
            "squares_km": SQUARES_KM,
            "grid_side": np.array(grid_side(len(lesson.train.points_km))),
            "here_waves": _frequencies(random, 16, shortest_km=detail_km),
            "past_waves": _frequencies(random, 12, shortest_km=3.0 * detail_km),
        }
        fits = [descend(self, fixed, lesson, copy=copy) for copy in range(self.copies)]
        self.arrays = fixed | {name: np.stack([weights[name] for weights, _ in fits]) for name in fits[0][0]}
        self.curves = {name: np.mean([curves[name] for _, curves in fits], axis=0).tolist() for name in fits[0][1]}
        vars(self).pop("_exact", None)
        return self

    def inputs(self, fixed: Arrays, features: Features) -> Inputs:
        numbers = (_compressed(features) - fixed["number_means"]) / fixed["number_spreads"]
        corners = corners_around(features.here_km.copy(), fixed["squares_km"], int(fixed["grid_side"]))
        return Inputs(numbers.clip(-_LARGEST_INPUT, _LARGEST_INPUT), features.codes, features.waypoints, *corners)

    def forward(self, layers: Layers, fixed: Arrays, inputs: Inputs) -> Outputs:
        ops, here_km = layers.ops, inputs.waypoints[:, -1, :2]
        corner_count = len(fixed["squares_km"]) * int(fixed["grid_side"]) ** 2
        common = [
            inputs.numbers,
            layers.blend(GRID_WEIGHT, inputs.corners, inputs.corner_shares, corner_count, GRID_WIDTH),
            layers.waves(here_km, fixed["here_waves"]),
            layers.waves(inputs.waypoints[:, 0, :2], fixed["past_waves"]),
            *(
                layers.embed(name, inputs.codes[:, column], int(fixed["code_counts"][column]), EMBEDDING_WIDTH)
                for column, name in enumerate(CODES)
            ),
        ]
        hidden = self._hidden(layers, fixed, inputs, common)
        logits = layers.dense("cells", hidden, len(fixed["cells_km"]), gain=0.3)
        weights = ops.softmax(logits)
        heads = layers.dense("heads", hidden, 4 + 2 * len(AHEAD_S), gain=0.1)
        # The gate leans towards the last point, which is all there is to go on when a trip leaves the city.
        towards_cells = layers.sigmoid(heads[:, :1]) * (ops.matmul(weights, fixed["cells_km"]) - here_km)
        return Outputs(logits, weights, here_km + towards_cells + heads[:, 1:3], heads[:, 3], heads[:, 4:])

    @cached_property
    def _exact(self) -> tuple[Arrays, list[Layers]]:
        """The arrays, and each copy's layers. In float32, a product would round differently for one row and many."""
        arrays = {
            # The product itself widens a kernel, which saves half of the memory that one trip has to read.
            name: array if name.endswith("_kernel") else array.astype(np.float64)
            for name, array in self.arrays.items()
        }

        def layers(copy: int) -> Layers:
            return Layers(NUMPY_OPS, cache(lambda name, *_: arrays[name][copy]))

        return arrays, [layers(copy) for copy in range(len(arrays["heads_bias"]))]

    def candidates(self, features: Features) -> Candidates:
        arrays, copies = self._exact
        inputs = self.inputs(arrays, features)._replace(waypoints=features.waypoints.astype(np.float64))
        first, *others = (self.forward(layers, arrays, inputs) for layers in copies)
        outputs = Outputs(*(np.mean(parts, axis=0) for parts in zip(first, *others, strict=True))) if others else first
        east, north, weight = np.empty((3, len(features), len(arrays["cells_km"]) + 1), np.float32)
        east[:, 1:], north[:, 1:] = arrays["cells_km"].T
        east[:, 0], north[:, 0] = outputs.point_km.T
        weight[:, 0], weight[:, 1:] = 0, outputs.cell_weights
        pull = weight * np.float32(1 - self.point_share)
        pull[:, 0] = self.point_share
        return Candidates(east, north, weight, pull, outputs.stretch.astype(np.float32))


class ClusterNet(Network):
    """Embeddings and the prefix's features, through one layer of 500 ReLU units."""

    name = "cluster_net"

    def _hidden(self, layers: Layers, fixed: Arrays, inputs: Inputs, common: list[Tensor]) -> Tensor:
        return layers.dropout(layers.ops.relu(layers.dense("hidden", layers.ops.concatenate(common, axis=-1), 500)))


class SequenceNet(Network):
    """A convolution along waypoints that span the whole prefix, then gated residual blocks."""

    name = "sequence_net"
    width, inner_width, blocks, channels = 128, 192, 3, 16

    def _hidden(self, layers: Layers, fixed: Arrays, inputs: Inputs, common: list[Tensor]) -> Tensor:
        ops = layers.ops
        past = inputs.waypoints[:, :-1]
        steps = inputs.waypoints[:, 1:, :2] - past[:, :, :2]
        parts = [past[:, :, :2], ops.tanh(steps), ops.tanh(4 * steps), ops.log1p(past[:, :, 2:] / 60)]
        # One dense layer over every pair of neighbouring waypoints is a convolution of width two.
        where, *rest = (ops.reshape(part, (-1, part.shape[-1])) for part in parts)
        tokens = ops.concatenate([layers.waves(where, fixed["past_waves"]), *rest], axis=-1)
        read = ops.relu(layers.dense("waypoints", tokens, self.channels))
        common = [*common, ops.reshape(read, (-1, (WAYPOINTS - 1) * self.channels))]
        state = layers.dense("entry", ops.concatenate(common, axis=-1), self.width)
        for block in range(self.blocks):
            level = layers.normalise(state)
            gate = ops.relu(layers.dense(f"block_{block}_gate", level, self.inner_width, gain=1.4))
            inner = gate * layers.dense(f"block_{block}_in", level, self.inner_width)
            state = state + layers.dense(f"block_{block}_out", layers.dropout(inner), self.width, gain=0.5)
        return layers.normalise(state)


_SKEWED = np.array([name.startswith("km_since") or name.endswith("_s") or name == "driven_km" for name in MOTION])
_DAILY_WAVES = np.array([1, 2, 3], np.float32) * np.float32(np.pi / 12)


def _compressed(features: Features) -> np.ndarray:
    motion = features.numbers[:, : len(MOTION)].copy()
    np.log(motion + 0.1, out=motion, where=_SKEWED)
    hour = features.number("hour")[:, None] * _DAILY_WAVES
    return np.concatenate([motion, np.sin(hour), np.cos(hour)], axis=1)


def _frequencies(random: np.random.Generator, count: int, *, shortest_km: float) -> np.ndarray:
    """Waves of evenly spread directions, with lengths from `shortest_km` to 60 km."""
    angles = random.uniform(0, np.pi) + np.arange(count) * np.pi * (3 - 5**0.5)
    return (2 * np.pi / np.geomspace(shortest_km, 60, count) * [np.cos(angles), np.sin(angles)]).astype(np.float32)
