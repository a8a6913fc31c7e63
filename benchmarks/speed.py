"""Time each kind of work beside its peer, on the same cores. Run it while nothing else runs.

    python -m benchmarks.speed [ROW ...] [--data DIR]

`run` trains the fleet san-francisco under WHERETO_HOME, which should be a new folder, and the rows after it use that
fleet. The slow rows run only when they are named. docs/speed.md describes each.
"""

import argparse
import copy
import os
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import joblib
import numpy as np

from benchmarks import full_size, ingest, latency
from benchmarks.accuracy import peer_result
from benchmarks.base_recipe import EPOCHS, MIN_SAMPLES_SPLITS, TREES, BaseRecipe
from benchmarks.cities import CITIES, DATA, validation_moments
from benchmarks.processes import python, whereto
from benchmarks.published import LABELS, as_places
from whereto.evaluation.scoring import score_moments
from whereto.features import FeatureSpace, Tracks
from whereto.fleets import load_fleet
from whereto.geo import haversine_km
from whereto.models.contract import Lesson, Model
from whereto.models.networks import ClusterNet
from whereto.models.trees import Forest, Tree
from whereto.moments import Moments
from whereto.predictor import Predictor
from whereto.simulation import write_csv
from whereto.training.plan import PRESETS
from whereto.training.prepared import lesson_for, side_trips
from whereto.training.runs import TrainingRun, latest_run
from whereto.training.tuning import choose, tune

CITY = CITIES["san-francisco"]
# The base recipe is timed on this many of its 200 trees, one of its five grid values and one epoch.
TIMED_TREES = 8


def our_run() -> TrainingRun:
    return latest_run(load_fleet(CITY.name))


def validation_km(model: Model, lesson: Lesson, data: Path) -> float:
    trips = CITY.trips(data, "validation")
    return float(
        score_moments(Predictor.calibrate(model, lesson, {}), trips, validation_moments(trips)).error_km.mean()
    )


@cache
def base_forest(data: Path) -> tuple[BaseRecipe, float]:
    """The base recipe with a few of its trees, and the seconds that all of them would take."""
    recipe, started = BaseRecipe(CITY.trips(data, "train")), time.perf_counter()
    return recipe.fit(TIMED_TREES), (time.perf_counter() - started) * TREES / TIMED_TREES


@cache
def base_recipe_seconds(data: Path) -> float:
    recipe, forest_s = base_forest(data)
    grid_s, network_s = recipe.grid_seconds((150,)) * len(MIN_SAMPLES_SPLITS), recipe.epoch_seconds() * EPOCHS
    print(f"base recipe, scaled up: grid {grid_s:.0f} s, forest {forest_s:.0f} s, network {network_s:.0f} s")
    print(f"it keeps {len(recipe.x):,} trips")
    return grid_s + forest_s + network_s


def run_row(data: Path) -> None:
    cost, run = whereto(*CITY.run_arguments(data, "standard")), our_run()
    print(
        f"whereto: {cost.seconds:.0f} s, {cost.peak_mb:,.0f} MB, {run.split.train_trips:,} trips, "
        f"{run.best.mean_km:.3f} km on its test trips"
    )
    print(f"ratio: {base_recipe_seconds(data) / cost.seconds:.1f}")


def ingest_row(data: Path) -> None:
    print(ingest.table(ingest.time_ingest(sample=CITIES["porto"].file(data, "train"), repeats=1)))


def study_seconds(kind: type[Forest], space: dict[str, tuple[int, int]], rows: dict[str, int]) -> tuple[float, float]:
    """Ours, and the peer's for the same trials."""
    lesson = lesson_for(our_run().job)
    finest = {name: low if name == "min_samples_split" else high for name, (low, high) in space.items()}
    with tempfile.TemporaryDirectory() as folder:
        started, database = time.perf_counter(), Path(folder, "study.db")
        grove = kind(**finest, **rows).grow(lesson)
        trials = tune(kind, grove, lesson, space=space, trials=PRESETS["standard"].trials, database=database)
    ours_s, started = time.perf_counter() - started, time.perf_counter()
    refitted = [
        trial.model_copy(
            update={"error_km": kind(**trial.parameters, **rows).fit(lesson).error_km(lesson.tuning_examples, lesson)}
        )
        for trial in trials
    ]
    peer_s = time.perf_counter() - started
    for name, seconds, chosen in (("whereto", ours_s, choose(trials)), ("refitting", peer_s, choose(refitted))):
        print(f"{kind.name}, {name}: {seconds:.0f} s, chooses {chosen.parameters} at {chosen.error_km:.3f} km")
    print(f"{kind.name}: ratio {peer_s / ours_s:.1f}, for {len(trials)} trials and {rows}")
    return ours_s, peer_s


def tuning_row(data: Path) -> None:
    """Both studies of a standard run, with a sixth of the rows, which keeps the peer to minutes."""
    recipe = PRESETS["standard"]
    space, rows = {"min_samples_split": recipe.min_samples_split}, {"moments": recipe.moments // 6}
    tree_s = study_seconds(Tree, space, rows)
    forest_s = study_seconds(
        Forest, space | {"tree_count": recipe.tree_count}, rows | {"moments_per_tree": recipe.moments_per_tree // 6}
    )
    ours_s, peer_s = np.add(tree_s, forest_s)
    print(f"ratio for both: {peer_s / ours_s:.1f}")


def winner_row(data: Path) -> None:
    """In processor seconds, because the winner is slow enough to be trained in the background."""
    winner, validation = peer_result(CITY, data, "winner"), CITY.trips(data, "validation")
    truth = validation.destinations[validation_moments(validation).trip]
    goal_km, best_epoch = haversine_km(as_places(winner["guesses"]), truth).mean(), winner["history"][:, 0].argmin()
    winner_s, job = winner["history"][best_epoch, 2], our_run().job
    print(f"winner: {goal_km:.3f} km after {best_epoch + 1} epochs and {winner_s:.0f} processor seconds")
    train, tuning = side_trips(job, "train"), side_trips(job, "tuning")
    for moments in 250_000 * 2 ** np.arange(3):
        started, space = time.process_time(), FeatureSpace.fit(train, CITY.timezone)
        lesson = Lesson(Tracks(train, space), Tracks(tuning, space), seed=0)
        model, seconds = ClusterNet(epochs=1, moments=int(moments)).fit(lesson), time.process_time() - started
        error_km = validation_km(model, lesson, data)
        print(f"cluster_net on {moments:,} moments: {error_km:.3f} km after {seconds:.0f} processor seconds")
        if error_km <= goal_km:
            print(f"ratio: {winner_s / seconds:.0f}")
            return


def batch_row(data: Path) -> None:
    recipe, trips = base_forest(data)[0], CITY.trips(data, "train")
    forest = copy.copy(recipe.forest)
    forest.estimators_ = [copy.deepcopy(tree) for tree in forest.estimators_ * (TREES // TIMED_TREES)]
    forest.n_estimators = TREES
    known = {name.upper(): values.to_pylist() for name, values in zip(LABELS, recipe.metadata.known, strict=True)}
    with tempfile.TemporaryDirectory() as name:
        stored, source, output = (Path(name, file) for file in ("forest.joblib", "in.csv", "out.csv"))
        joblib.dump((forest, known, CITY.sample_seconds), stored)
        ours_mb = next(row.size_mb for row in our_run().leaderboard if row.model == "forest")
        print(f"size: {ours_mb:.0f} MB against {stored.stat().st_size / 1e6:.0f} MB")
        for rows in (320, 1_000_000):
            moments = Moments.draw(trips, rows, seed=0)
            write_csv(trips[moments.trip].cut(moments.seen), source)
            ours = whereto("predict", source, "--fleet", CITY.name, "--model", "forest", "-o", output)
            peer = python("-m", "benchmarks.base_batch", stored, source, output)
            for who, cost in (("whereto", ours), ("peer", peer)):
                print(f"{rows:,} rows, {who}: {cost.seconds:.1f} s, {rows / cost.seconds:,.0f} a second")
            print(f"ratio: {peer.seconds / ours.seconds:.1f}")


def latency_row(data: Path) -> None:
    print(latency.table(latency.time_one_trip(CITY.name)))


def start_up_row(data: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        source = write_csv(CITY.trips(data, "validation")[:10], Path(name, "in.csv"))
        commands = {
            "--help": ["--help"],
            "fleet list": ["fleet", "list"],
            "status": ["status"],
            "leaderboard": ["leaderboard", "--fleet", CITY.name],
            "ingest, nothing new": ["ingest", CITY.file(data, "train"), "--fleet", CITY.name],
            "predict, ten rows": ["predict", source, "--fleet", CITY.name, "-o", Path(name, "out.csv")],
            "report": ["report", "--fleet", CITY.name, "-o", Path(name, "out.html")],
            "run, nothing new": CITY.run_arguments(data, our_run().job.recipe.preset),
        }
        for label, arguments in commands.items():
            print(f"{label}: {whereto(*arguments).seconds:.2f} s")


def more_trips_row(data: Path) -> None:
    lesson = lesson_for(our_run().job)
    for divisor in (10, 3, 1):
        trips = lesson.train.trips[np.arange(0, len(lesson.train.trips), divisor)]
        space = FeatureSpace.fit(trips, CITY.timezone)
        smaller = Lesson(Tracks(trips, space), Tracks(lesson.tuning.trips, space), seed=0)
        model = ClusterNet(epochs=PRESETS["standard"].cluster_epochs).fit(smaller)
        print(f"cluster_net on {len(trips):,} trips: {validation_km(model, smaller, data):.3f} km")


def full_size_row(scale: float) -> Callable[[Path], None]:
    def row(data: Path) -> None:
        porto, trips = CITIES["porto"], round(scale * full_size.FULL_TRIPS)
        with tempfile.TemporaryDirectory() as name:
            source, home, page = Path(name, "trips.csv"), Path(name, "home"), Path(name, "report.html")
            python("-m", "benchmarks.full_size", source, "--trips", trips, "--sample", porto.file(data, "train"))
            settings = ["--fleet", "big", "--timezone", porto.timezone, "--sample-seconds", porto.sample_seconds]
            cost = whereto("run", source, *settings, home=home)
            whereto("report", "--fleet", "big", "-o", page, home=home)
            (record,) = home.glob("fleets/big/runs/*.json")
            run = TrainingRun.model_validate_json(record.read_bytes())
            forest_mb = next(row.size_mb for row in run.leaderboard if row.model == "forest")
            print(f"whereto: {cost.seconds:.0f} s, {cost.peak_mb:,.0f} MB, {run.split.train_trips:,} trips")
            print(f"forest: {forest_mb:.0f} MB; report: {page.stat().st_size / 1e6:.1f} MB")
        peer_s = base_recipe_seconds(data) * run.split.train_trips / len(base_forest(data)[0].x)
        print(f"base recipe, scaled in proportion to the trips: {peer_s:,.0f} s\nratio: {peer_s / cost.seconds:.1f}")

    return row


ROWS = {"run": run_row, "ingest": ingest_row, "batch": batch_row, "latency": latency_row, "start-up": start_up_row}
SLOW_ROWS = {
    "tuning": tuning_row,
    "winner": winner_row,
    "more-trips": more_trips_row,
    "tenth-size": full_size_row(0.1),
    "full-size": full_size_row(1),
    "ten-times-size": full_size_row(10),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; slow: {', '.join(SLOW_ROWS)}")
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    if unknown := set(options.rows) - (ROWS | SLOW_ROWS).keys():
        parser.error(f"there is no row {', '.join(unknown)}")
    for name in options.rows or ROWS:
        print(f"\n== {name}, {os.cpu_count()} cores", flush=True)
        (ROWS | SLOW_ROWS)[name](options.data)


if __name__ == "__main__":
    main()
