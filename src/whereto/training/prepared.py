"""The split stage: a job's trips, divided and cleaned."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from whereto.errors import WheretoError
from whereto.features import FeatureSpace, Tracks
from whereto.models.contract import Lesson
from whereto.progress import progress
from whereto.settings import Settings
from whereto.training.cleaning import TripFacts, clean
from whereto.training.job import Job
from whereto.training.split import FEWEST_TRIPS, Exposure, split_trips
from whereto.trips import Trips

_MOST_TIMED_TRIPS = 500_000


class SplitSummary(Settings):
    train_trips: int
    tuning_trips: int
    test_trips: int
    #: Training trips left out, by the rule that they broke.
    filtered: dict[str, int]
    exposure: Exposure
    #: The typical seconds between two points.
    sample_seconds: int


def prepare_split(job: Job) -> SplitSummary:
    folder = job.stage("split", "", lambda folder: _split(job, folder))
    return SplitSummary.model_validate_json((folder / "summary.json").read_bytes())


def _split(job: Job, folder: Path) -> None:
    if not (job.dataset.point_counts() > 1).any():
        raise WheretoError("There is nothing to train on: no trip has more than one point. Ingest whole trips.")
    with progress("Splitting and cleaning the trips"):
        split = split_trips(job.dataset.start_s(), job.recipe.split)
        trips = job.dataset.read(split.train)
        facts = TripFacts.of(Tracks(trips, FeatureSpace.fit(trips, job.fleet.timezone)))
        kept, filtered = clean(facts, job.recipe.fence_multiple)
    if kept.sum() < FEWEST_TRIPS // 2:
        reasons = ", ".join(f"{reason}: {count}" for reason, count in filtered.items() if count)
        raise WheretoError(f"Cleaning leaves {kept.sum()} trips, too few to train on ({reasons}). Ingest more trips.")
    np.savez(folder / "rows.npz", train=split.train[kept], uncleaned=split.train, tuning=split.tuning, test=split.test)
    summary = SplitSummary(
        train_trips=int(kept.sum()),
        tuning_trips=len(split.tuning),
        test_trips=len(split.test),
        filtered=filtered,
        exposure=split.exposure,
        sample_seconds=job.dataset.typical_interval_s(),
    )
    (folder / "summary.json").write_text(summary.model_dump_json(), encoding="utf-8")


def side_rows(job: Job, side: str) -> np.ndarray:
    """The dataset's rows that are `train`, `uncleaned` (training trips before cleaning), `tuning` or `test`."""
    prepare_split(job)
    with np.load(job.folder("split") / "rows.npz") as rows:
        return rows[side]


def side_trips(job: Job, side: str) -> Trips:
    return job.dataset.read(side_rows(job, side))


# The models of a run share one copy of the trips, and the next run's replaces it.
_loaded: dict[str, Lesson] = {}


def lesson_for(job: Job) -> Lesson:
    key = job.folder("last_point").name
    if (lesson := _loaded.get(key)) is None:
        _loaded.clear()
        train = side_trips(job, "train")
        space = FeatureSpace.fit(train, job.fleet.timezone)
        tuning = Tracks(side_trips(job, "tuning"), space)
        lesson = _loaded[key] = Lesson(Tracks(train, space), tuning, job.recipe.seed, job.recipe.tuning_moments)
    return lesson


def timing_lesson(job: Job) -> Lesson:
    """For learning how long trips take. Cleaning drops the very shortest and longest, so these trips are uncleaned."""
    lesson, rows = lesson_for(job), side_rows(job, "uncleaned")
    trips = job.dataset.read(rows[:: -(-len(rows) // _MOST_TIMED_TRIPS)])
    return replace(lesson, train=Tracks(trips, lesson.train.space))
