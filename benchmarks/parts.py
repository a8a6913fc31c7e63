"""What each part of the models is worth: the change in tuning error when it is taken away.

    python -m benchmarks.parts [--city NAME]

It uses the latest runs of the fleets that `benchmarks.accuracy` trains, and trains `sequence_net` again without each of
its parts.
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import keras
import numpy as np

from benchmarks.cities import CITIES
from whereto.evaluation.scoring import score
from whereto.features import NAMED, UNKNOWN, Features, Tracks
from whereto.fleets import load_fleet
from whereto.models import descent
from whereto.models.candidates import Candidates
from whereto.models.contract import Arrays, Lesson, Model, in_blocks
from whereto.models.layers import Layers
from whereto.models.networks import Inputs, Network, SequenceNet
from whereto.models.trees import Forest
from whereto.predictor import Predictor
from whereto.stored import load_predictor
from whereto.training.cleaning import TripFacts, broken_rules
from whereto.training.job import Job
from whereto.training.prepared import lesson_for, side_trips
from whereto.training.runs import latest_run, predictor_folder

#: A part, the error with it, and the error without.
Worth = tuple[str, float, float]


def tuning_km(lesson: Lesson, model: Model, point: Callable[[Candidates], np.ndarray] = Candidates.point_km) -> float:
    examples = lesson.tuning_examples
    (points_km,) = in_blocks(lambda features: (point(model.candidates(features)),), examples.features)
    return float(lesson.train.space.projection.haversine_km(points_km, examples.destination_km).mean())


def mean_point(answer: Candidates) -> np.ndarray:
    return np.column_stack([(axis * answer.weight).sum(axis=1) for axis in (answer.east_km, answer.north_km)])


def fence_km(job: Job, lesson: Lesson) -> tuple[float, float]:
    """A small forest's error with and without the destination fence, averaged over two seeds."""
    trips, space = side_trips(job, "uncleaned"), lesson.train.space
    rules = broken_rules(TripFacts.of(Tracks(trips, space)), job.recipe.fence_multiple)
    del rules["destination_fence"]
    unfenced = Tracks(trips[~np.any([*rules.values()], axis=0)], space)
    forest = Forest(min_samples_split=20, tree_count=20, moments=400_000, moments_per_tree=60_000)
    fenced_km, unfenced_km = (
        np.mean([tuning_km(lesson, forest.fit(Lesson(train, lesson.tuning, seed))) for seed in range(2)])
        for train in (lesson.train, unfenced)
    )
    return fenced_km, unfenced_km


def blanking(field: str, where: Any, value: Callable[[np.ndarray], Any]) -> AbstractContextManager[Any]:
    """Within this, the networks get `value` in place of a part of one of their inputs."""
    whole = Network.inputs

    def inputs(network: Network, fixed: Arrays, features: Features) -> Inputs:
        given = whole(network, fixed, features)
        array = getattr(given, field).copy()
        array[where] = value(array)
        return given._replace(**{field: array})

    return patch.object(Network, "inputs", inputs)


def removals() -> dict[str, AbstractContextManager[Any]]:
    return {
        "the learned grids": blanking("corner_shares", ..., lambda _: 0),
        "waves of position": patch.object(Layers, "waves", lambda layers, km, frequencies: 0 * km),
        "the waypoints between origin and now": blanking("waypoints", np.s_[:, 1:-1], lambda points: points[:, -1:]),
        "call type, caller, stand and taxi": blanking("codes", np.s_[:, : len(NAMED)], lambda _: UNKNOWN),
        "learning the way ahead": patch.object(descent, "LOSS_WEIGHTS", (*descent.LOSS_WEIGHTS[:-1], 0.0)),
        "blurring the time of day": patch.object(descent, "CLOCK_BLUR_H", 0),
        "Muon, not AdamW": patch.object(keras.optimizers.Muon, "_should_use_adamw", lambda *_: True),
    }


def network_parts(job: Job, lesson: Lesson) -> Iterator[Worth]:
    def error_km(removal: AbstractContextManager[Any], seed: int) -> float:
        with removal:
            reseeded = Lesson(lesson.train, lesson.tuning, seed)
            return tuning_km(lesson, SequenceNet(epochs=job.recipe.sequence_epochs).fit(reseeded))

    whole_km = tuning_km(lesson, load_predictor(predictor_folder(job, "sequence_net")).model)
    yield "nothing, but another seed (sequence_net)", whole_km, error_km(nullcontext(), lesson.seed + 1)
    for part, removal in removals().items():
        yield f"{part} (sequence_net)", whole_km, error_km(removal, lesson.seed)


def worth(job: Job) -> Iterator[Worth]:
    lesson = lesson_for(job)
    predictors = {name: load_predictor(predictor_folder(job, name)) for name in job.recipe.models}
    km = {name: tuning_km(lesson, predictor.model) for name, predictor in predictors.items()}
    aimless = SequenceNet.from_arrays(predictors["sequence_net"].model.arrays)
    aimless.point_share = 0
    yield "geometric median, not mean (forest)", km["forest"], tuning_km(lesson, predictors["forest"].model, mean_point)
    yield "many trees, not one", km["forest"], km["tree"]
    yield "sequence_net's body and epochs, not cluster_net's", km["sequence_net"], km["cluster_net"]
    yield "the point trained on haversine (sequence_net)", km["sequence_net"], tuning_km(lesson, aimless)
    yield "pooling, not the best member", km["ensemble"], min(km[name] for name in km if name != "ensemble")
    timed, untimed = (
        float(np.sqrt(np.mean(score(predictor, lesson.tuning.trips).duration_log_error ** 2)))
        for predictor in (predictors["ensemble"], Predictor.calibrate(predictors["ensemble"].model, lesson, {}))
    )
    yield "the boosted trees for the time left (RMSLE)", timed, untimed
    yield "destination fence (small forest)", *fence_km(job, lesson)
    yield from network_parts(job, lesson)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--city", choices=CITIES, action="append")
    for city in parser.parse_args().city or CITIES:
        print(city)
        for part, with_it, without in worth(latest_run(load_fleet(city)).job):
            print(f"  {part:56}{with_it:.3f}, without {without:.3f} ({without / with_it - 1:+.1%})", flush=True)


if __name__ == "__main__":
    main()
