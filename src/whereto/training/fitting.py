"""The stages that tune, fit, calibrate and score one model."""

import time
from pathlib import Path

import numpy as np

from whereto import storage
from whereto.evaluation.leaderboard import standing
from whereto.evaluation.scoring import Scores, score
from whereto.models.clock import fit_clock
from whereto.models.contract import Arrays, Model
from whereto.models.ensemble import Ensemble
from whereto.models.last_point import LastPoint
from whereto.models.networks import ClusterNet, SequenceNet
from whereto.models.trees import Forest, Tree
from whereto.predictor import Predictor
from whereto.progress import progress
from whereto.stored import load_predictor, save_predictor
from whereto.training.job import Job
from whereto.training.plan import ensemble_members
from whereto.training.prepared import lesson_for, side_trips, timing_lesson
from whereto.training.runs import ModelResult, Trial, predictor_folder, read_result, read_scores
from whereto.training.tuning import choose, tune

TREE_MODELS: dict[str, type[Forest]] = {"tree": Tree, "forest": Forest}
#: A model, its parameters, and the seconds that earlier stages spent on it.
Fitted = tuple[Model, dict[str, float], float]


def tune_model(job: Job, name: str) -> None:
    """Run a tree model's study, unless the model is trained already."""
    if not job.is_done(name):
        _trials(job, name, _grove(job, name))


def _trials(job: Job, name: str, grove: Arrays) -> list[Trial]:
    space = {"min_samples_split": job.recipe.min_samples_split}
    if name == "forest":
        space["tree_count"] = job.recipe.tree_count
    database = job.folder(name, "grove") / "study.db"
    # On a cluster the study also lives in the bucket, so that another worker can go on with it.
    shared = job.exchange and f"{job.exchange}/{database.parent.name}.db"
    if shared and storage.exists(shared):
        database.write_bytes(storage.read_bytes(shared))
    return tune(
        TREE_MODELS[name],
        grove,
        lesson_for(job),
        space=space,
        trials=job.recipe.trials,
        database=database,
        after_trial=lambda: storage.put(database, shared) if shared else None,
    )


def _grove(job: Job, name: str) -> Arrays:
    def grow(folder: Path) -> None:
        recipe, lesson, started = job.recipe, lesson_for(job), time.perf_counter()
        finest = {"min_samples_split": recipe.min_samples_split[0], "moments": recipe.moments}
        if name == "forest":
            finest |= {"tree_count": recipe.tree_count[1], "moments_per_tree": recipe.moments_per_tree}
        grove = TREE_MODELS[name](**finest).grow(lesson)
        np.savez(folder / "grove.npz", allow_pickle=False, fit_s=time.perf_counter() - started, **grove)

    with np.load(job.stage(name, "grove", grow) / "grove.npz") as arrays:
        return dict(arrays)


def train_model(job: Job, name: str) -> ModelResult:
    job.stage(name, "", lambda folder: _train(job, name, folder))
    return read_result(job, name)


def _train(job: Job, name: str, folder: Path) -> None:
    lesson, grove = lesson_for(job), _grove(job, name) if name in TREE_MODELS else {}
    trials = _trials(job, name, grove) if grove else []
    started = time.perf_counter()
    model, parameters, earlier_s = _cut(name, grove, trials) if grove else _fit(job, name)
    fit_s = earlier_s + time.perf_counter() - started
    with progress(f"Calibrating and scoring {name}"):
        predictor = Predictor.calibrate(model, lesson, {} if name == LastPoint.name else _clock(job))
        save_predictor(predictor, folder / "predictor")
        scores = score(predictor, side_trips(job, "test"))
    scores.save(folder / "scores.npz")
    if name == LastPoint.name:
        with progress("Learning how long trips take"):
            np.savez(folder / "clock.npz", allow_pickle=False, **fit_clock(timing_lesson(job)))
    size_bytes = sum(path.stat().st_size for path in (folder / "predictor").iterdir())
    result = ModelResult(
        standing=standing(name, scores, _baseline(job, name, scores), fit_s=fit_s, size_bytes=size_bytes),
        parameters=parameters,
        trials=trials,
        curves=model.curves or {},
        importances=model.importances or {},
    )
    (folder / "result.json").write_text(result.model_dump_json(), encoding="utf-8")


def _cut(name: str, grove: Arrays, trials: list[Trial]) -> Fitted:
    chosen = choose(trials).parameters
    return TREE_MODELS[name](**chosen).cut_from(grove), {**chosen}, float(grove["fit_s"])


def _fit(job: Job, name: str) -> Fitted:
    lesson, recipe = lesson_for(job), job.recipe
    if name == "cluster_net":
        settings = {"epochs": recipe.cluster_epochs, "moments": recipe.moments}
        return ClusterNet(**settings).fit(lesson), {**settings}, 0
    if name == "sequence_net":
        settings = {"epochs": recipe.sequence_epochs, "moments": recipe.moments, "copies": recipe.sequence_copies}
        return SequenceNet(**settings).fit(lesson), {**settings}, 0
    if name == "ensemble":
        names = ensemble_members(recipe.models)
        members_s = sum(train_model(job, member).standing.fit_s for member in names)
        members = [load_predictor(predictor_folder(job, member)).model for member in names]
        ensemble = Ensemble(members=members).fit(lesson)
        return ensemble, {f"{member}_share": share for member, share in ensemble.shares.items()}, members_s
    return LastPoint().fit(timing_lesson(job)), {}, 0


def _clock(job: Job) -> Arrays:
    """All models share it. It is kept with the baseline, which is fitted first."""
    train_model(job, LastPoint.name)
    with np.load(job.folder(LastPoint.name) / "clock.npz") as arrays:
        return dict(arrays)


def _baseline(job: Job, name: str, scores: Scores) -> Scores:
    if name == LastPoint.name:
        return scores
    train_model(job, LastPoint.name)
    return read_scores(job, LastPoint.name)
