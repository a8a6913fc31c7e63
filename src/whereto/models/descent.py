"""Training a network with Keras, on a GPU where TensorFlow finds one."""

import math
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from scipy.spatial import KDTree

from whereto.features import NAMED, UNKNOWN
from whereto.geo import EARTH_RADIUS_KM
from whereto.models.contract import Arrays, Examples, Lesson
from whereto.models.layers import NUMPY_OPS, Layers, Tensor
from whereto.models.networks import AHEAD_S, GRID_WEIGHT, Inputs, Network
from whereto.moments import Moments
from whereto.progress import progress

# An epoch is this share of all moments, but no more than this many for each trip.
EPOCH_SHARE, MOMENTS_PER_TRIP = 0.25, 8
SMALLEST_EPOCH = 40_000
# Hiding a caller, stand or taxi now and then teaches the network to do without.
HIDDEN_SHARE = 0.2
# The exact start time would tell which trip a moment belongs to.
CLOCK_BLUR_H = 0.7
# A destination near the edge of its cell speaks for the neighbour too.
CELL_BLUR_KM = 0.07
# A network that sees each trip more often than this starts to learn trips by heart, and gets dropout.
VIEWS_WITHOUT_DROPOUT, DROPOUT_PER_VIEW, MOST_DROPOUT = 23, 0.0025, 0.1
LEARNING_RATE, GRID_LEARNING_RATE = 0.007, 0.08
# For the point's km, the cell, the stretch and the way ahead.
LOSS_WEIGHTS = (1.0, 1.0, 4.0, 4.0)
# The way ahead is measured in these units, about as far as a taxi gets in that time.
_AHEAD_KM = 0.3 * (AHEAD_S[:, None] / 60) ** 0.8


def haversine_km(a_km: Tensor, b_km: Tensor) -> Tensor:
    """The great-circle distance between points of a fleet's map."""

    def on_sphere(km: Tensor) -> Tensor:
        radians = km / EARTH_RADIUS_KM
        angle = ops.sqrt(ops.sum(radians * radians, axis=-1, keepdims=True) + 1e-14)
        return ops.concatenate([radians * ops.sin(angle) / angle, ops.cos(angle)], axis=-1)

    chord = ops.sqrt(ops.sum(ops.square(on_sphere(a_km) - on_sphere(b_km)), axis=-1) + 1e-12)
    return 2 * EARTH_RADIUS_KM * ops.arcsin(ops.minimum(chord / 2, 0.999))


class _Learner(keras.Model):
    """Maps a batch with its answers to its loss."""

    def __init__(self, network: Network, fixed: Arrays, example: Inputs, *, dropout: float, seed: int) -> None:
        super().__init__(name=network.name)
        self._forward = lambda layers, inputs: network.forward(layers, fixed, inputs)
        self._dropout = keras.layers.Dropout(dropout, seed=seed)
        random = np.random.default_rng(seed)
        starts: Arrays = {}

        def start(name: str, shape: tuple[int, ...], spread: float) -> np.ndarray:
            return starts.setdefault(name, random.normal(0, spread, shape).astype(np.float32))

        # One pass in NumPy finds out which weights the network has.
        self._forward(Layers(NUMPY_OPS, start), example)
        self.named = {
            name: self.add_weight(name=name, shape=value.shape, initializer=keras.initializers.Constant(value))
            for name, value in starts.items()
        }
        self.built = True

    def call(self, batch: tuple[Tensor, ...]) -> Tensor:
        *inputs, destination_km, cell, stretch, ahead = batch
        layers = Layers(ops, lambda name, *_: self.named[name], lambda x: self._dropout(x, training=True))
        outputs = self._forward(layers, Inputs(*inputs))
        losses = [
            haversine_km(outputs.point_km, destination_km),
            ops.sparse_categorical_crossentropy(cell, outputs.cell_logits, from_logits=True),
            ops.square(outputs.stretch - stretch),
            ops.sqrt(ops.sum(ops.square(ops.reshape(outputs.ahead, ahead.shape) - ahead), axis=-1) + 1e-4),
        ]
        return sum(weight * ops.mean(loss) for weight, loss in zip(LOSS_WEIGHTS, losses, strict=True))


def _stepper(learner: _Learner, steps: int) -> Tensor:
    """A function that takes one of so many steps on a batch, and gives its loss."""

    def rate(peak: float) -> keras.optimizers.schedules.LearningRateSchedule:
        rising = steps // 20
        return keras.optimizers.schedules.CosineDecay(
            0.0, steps - rising, alpha=0.01, warmup_target=peak, warmup_steps=rising
        )

    # Muon leaves embeddings, biases and the layers that are named here to AdamW.
    muon = keras.optimizers.Muon(
        rate(LEARNING_RATE),
        adam_beta_2=0.99,
        adam_lr_ratio=0.35,
        weight_decay=0.15,
        adam_weight_decay=0.1,
        exclude_layers=["cells_", "heads_", "waypoints_"],
    )
    muon.exclude_from_weight_decay(var_names=["_bias"])
    # A corner is seen seldom, so it must learn quickly, and forget what no later trip confirms.
    adam = keras.optimizers.AdamW(rate(GRID_LEARNING_RATE), weight_decay=0.04, beta_2=0.99)
    grid, others = learner.named[GRID_WEIGHT], [weight for name, weight in learner.named.items() if name != GRID_WEIGHT]
    adam.build([grid])
    muon.build(others)

    @tf.function
    def step(batch: tuple[Tensor, ...]) -> Tensor:
        with tf.GradientTape() as tape:
            loss = learner(batch)
        for_grid, *for_others = map(tf.convert_to_tensor, tape.gradient(loss, [grid, *others]))
        adam.apply([for_grid])
        muon.apply(for_others)
        return loss

    return step


def descend(network: Network, fixed: Arrays, lesson: Lesson, *, copy: int) -> tuple[Arrays, dict[str, list[float]]]:
    """The weights of the epoch with the lowest tuning error, and the curves."""
    train, tuning = lesson.train, lesson.tuning_examples
    total = len(train.points_km)
    usual = min(int(EPOCH_SHARE * total), MOMENTS_PER_TRIP * len(train.trips))
    count = min(network.moments, total, max(usual, SMALLEST_EPOCH))
    batch_size = min(count, 2048 if count * network.epochs > 1_500_000 else 512 if count > SMALLEST_EPOCH else 256)
    steps, views = count // batch_size, count * network.epochs / len(train.trips)
    dropout = min(DROPOUT_PER_VIEW * views, MOST_DROPOUT) if views > VIEWS_WITHOUT_DROPOUT else 0.0
    nearest_cell = KDTree(fixed["cells_km"])

    def batches(epoch: int) -> Iterator[tuple[np.ndarray, ...]]:
        random = np.random.default_rng([lesson.seed, copy, epoch])
        moments = Moments.sweep(train.trips, steps * batch_size, turn=epoch, seed=[lesson.seed, copy])
        for rows in random.permutation(len(moments)).reshape(steps, batch_size):
            examples = Examples.at(train, moments[rows])
            examples.features.move_clock(random.normal(0, CLOCK_BLUR_H, batch_size))
            inputs = network.inputs(fixed, examples.features)
            inputs.codes[:, : len(NAMED)][random.random((batch_size, len(NAMED))) < HIDDEN_SHARE] = UNKNOWN
            shown = random.random(inputs.corners.shape[:2]) >= 2 * dropout  # whole grids are dropped out too
            inputs.corner_shares[:] *= shown[:, :, None] / (1 - 2 * dropout)
            cells = nearest_cell.query(examples.destination_km + random.normal(0, CELL_BLUR_KM, (batch_size, 2)))[1]
            later_km = train.points_km[moments[rows].later_points(train.trips, AHEAD_S)]
            ahead = (later_km - examples.features.here_km[:, None]) / _AHEAD_KM
            yield *inputs, examples.destination_km, cells.astype(np.int32), examples.stretch, ahead.astype(np.float32)

    example, seed = network.inputs(fixed, tuning.features[:1]), (lesson.seed + 1000 * copy) % 2**31
    learner = _Learner(network, fixed, example, dropout=dropout, seed=seed)
    step = _stepper(learner, steps * network.epochs)
    curves: dict[str, list[float]] = {"train_loss": [], "tuning_km": []}
    best: Arrays = {}
    with progress(f"Training {network.name}{f', copy {copy + 1}' if copy else ''}", network.epochs) as advance:
        for epoch in range(network.epochs):
            curves["train_loss"].append(float(np.mean([step(batch) for batch in batches(epoch)])))
            arrays = {name: weight.numpy() for name, weight in learner.named.items()}
            alone = network.from_arrays(fixed | {name: weight[None] for name, weight in arrays.items()})
            error_km = alone.error_km(tuning, lesson)
            if error_km < min(curves["tuning_km"], default=math.inf):
                best = arrays
            curves["tuning_km"].append(error_km)
            advance(1)
    if not best:
        raise FloatingPointError(f"{network.name} diverged: no epoch gave a finite tuning error.")
    return best, curves
