"""What every model must do."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from tests.lessons import small_lesson, trips_through
from whereto.errors import WheretoError
from whereto.evaluation.scoring import score
from whereto.features import Tracks
from whereto.geo import Places, haversine_km
from whereto.models.catalogue import MODELS
from whereto.models.clock import fit_clock
from whereto.moments import Moments
from whereto.predictor import Predictor
from whereto.simulation import simulate_trips
from whereto.stored import load_predictor, save_predictor
from whereto.trips import Trips

TEST_TRIPS = simulate_trips(200, seed=2)
MOMENTS = Moments.draw(TEST_TRIPS, 700, seed=0)
PREFIXES = TEST_TRIPS[MOMENTS.trip].cut(MOMENTS.seen)
LEARNERS = [name for name in MODELS if name != "last_point"]
every_model = pytest.mark.parametrize("name", MODELS)


def unfitted(name):
    if name == "ensemble":
        return MODELS[name](members=[fitted("forest").model, fitted("cluster_net").model])
    settings = {
        "forest": {"tree_count": 8},
        "cluster_net": {"epochs": 2},
        "sequence_net": {"epochs": 1, "moments": 16_000, "copies": 2},
    }
    return MODELS[name](**settings.get(name, {}))


@cache
def fitted(name):
    return Predictor.calibrate(
        unfitted(name).fit(small_lesson()), small_lesson(), {} if name == "last_point" else clock()
    )


@cache
def clock():
    return fit_clock(small_lesson())


def numbers(table):
    return table.drop_columns("TRIP_ID").to_pandas().to_numpy()


def points(table):
    return Places(latitude=table["LATITUDE"].to_numpy(), longitude=table["LONGITUDE"].to_numpy())


@pytest.mark.parametrize("name", LEARNERS)
def test_it_beats_the_last_point(name):
    scores = score(fitted(name), TEST_TRIPS, 3000)
    assert scores.error_km.mean() < 0.7 * scores.last_point_km.mean()
    assert (
        scores.duration_log_error.std() < 0.85 * score(fitted("last_point"), TEST_TRIPS, 3000).duration_log_error.std()
    )


def test_last_point_repeats_the_last_point_even_if_that_was_a_jump():
    prefixes = Trips.concat([PREFIXES, trips_through([(0, 0), (0.1, 0), (40, 40)])])
    assert haversine_km(points(fitted("last_point").predict(prefixes)), prefixes.destinations).max() < 0.001


@every_model
def test_points_after_the_cut_cannot_change_a_prediction(name):
    predictor = fitted(name)
    # Training and scoring read moments out of whole trips. Here the later points are there, and then they are not.
    among_whole_trips = predictor.predict_moments(Tracks(TEST_TRIPS, predictor.space), MOMENTS, details=True)
    table = among_whole_trips.table(PREFIXES.label("trip_id"), np.arange(len(MOMENTS)))
    assert table == predictor.predict(PREFIXES, details=True)


@every_model
def test_a_trip_alone_and_in_a_batch_get_the_same_answer(name):
    rows = np.arange(0, len(PREFIXES), 23)
    alone = pa.concat_tables(fitted(name).predict(PREFIXES[row : row + 1], details=True) for row in rows)
    assert alone == fitted(name).predict(PREFIXES, details=True).take(rows)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "sequence_net"])
def test_the_same_trips_and_seed_give_the_same_model(name):
    again, first = unfitted(name).fit(small_lesson()).arrays, fitted(name).model.arrays
    assert again.keys() == first.keys()
    assert all(np.array_equal(again[key], first[key]) for key in first)


@every_model
def test_it_answers_for_one_point_and_for_strangers(name):
    prefixes = trips_through([(1, 1)], [(1, 1), (1.1, 1)], taxi_id=["new", None], origin_call=[None, "new"])
    table = fitted(name).predict(prefixes, details=True)
    assert np.isfinite(numbers(table)).all()
    assert haversine_km(points(table), prefixes.destinations).max() < 15


@every_model
@pytest.mark.parametrize("km", [60, 900, 19_000])
def test_far_outside_the_city_it_stays_with_the_taxi_and_is_unsure(name, km):
    prefixes = trips_through([(km, 0), (km + 0.2, 0)])
    table, usual = fitted(name).predict(prefixes, details=True), fitted(name).predict(PREFIXES, details=True)
    assert np.isfinite(numbers(table)).all()
    assert haversine_km(points(table), prefixes.destinations) < 0.01
    assert table["RADIUS_80_KM"][0].as_py() > np.quantile(usual["RADIUS_80_KM"], 0.9)


@every_model
@pytest.mark.parametrize("paths", [[], [[]], [[], [(1, 1)], []]])
def test_a_row_with_no_points_keeps_its_place_and_stays_empty(name, paths):
    ids = [f"row-{number}" for number in range(len(paths))]
    table = fitted(name).predict(trips_through(*paths, trip_id=ids), details=True)
    assert table["TRIP_ID"].to_pylist() == ids
    assert np.isnan(numbers(table)).all(axis=1).tolist() == [not path for path in paths]


@every_model
def test_its_details_are_coherent_and_hold_on_unseen_trips(name):
    frame = fitted(name).predict(PREFIXES, details=True).to_pandas()
    probabilities = frame.filter(like="PROBABILITY").to_numpy()
    assert (np.diff(probabilities) <= 0).all()
    assert (probabilities.sum(axis=1) <= 1.001).all()
    assert frame.eval("0 <= REMAINING_LOW_S <= REMAINING_S <= REMAINING_HIGH_S").all()
    scores = score(fitted(name), TEST_TRIPS, 3000)
    assert np.mean(scores.error_km <= scores.radius_km) == pytest.approx(0.8, abs=0.07)
    assert scores.in_remaining_range.mean() == pytest.approx(0.8, abs=0.08)


@every_model
def test_it_answers_the_same_after_being_stored(name, tmp_path):
    save_predictor(fitted(name), tmp_path)
    assert load_predictor(tmp_path).predict(PREFIXES, details=True) == fitted(name).predict(PREFIXES, details=True)


def test_stored_models_load_without_tensorflow_or_scikit_learn(tmp_path):
    for name in MODELS:
        save_predictor(fitted(name), tmp_path / "models" / name)
    program = (
        "import sys, pathlib, whereto.stored as stored;"
        "print(len([stored.load_predictor(folder) for folder in pathlib.Path(sys.argv[1]).iterdir()]),"
        "{'tensorflow', 'keras', 'sklearn', 'mlflow', 'prefect'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path / "models"], text=True)
    assert output.split() == [str(len(MODELS)), "set()"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored.update(format_version=3), "format version 3"),
        (lambda stored: stored.update(feature_version=2), "features has format version 2"),
        (lambda stored: stored["space"]["projection"].update(latitude=12.5), "no longer gives its stored answers"),
    ],
)
def test_a_model_that_would_answer_differently_is_refused(tmp_path, change, message):
    save_predictor(fitted("forest"), tmp_path)
    stored = json.loads((tmp_path / "model.json").read_text())
    change(stored)
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(WheretoError, match=message):
        load_predictor(tmp_path)


def test_a_cut_off_model_is_refused(tmp_path):
    save_predictor(fitted("tree"), tmp_path)
    (tmp_path / "arrays.npz").write_bytes((tmp_path / "arrays.npz").read_bytes()[:5000])
    with pytest.raises(WheretoError, match="damaged"):
        load_predictor(tmp_path)


def test_a_network_keeps_its_best_epoch():
    network, lesson = fitted("cluster_net").model, small_lesson()
    assert network.error_km(lesson.tuning_examples, lesson) == pytest.approx(min(network.curves["tuning_km"]))


def test_the_ensemble_is_no_worse_on_tuning_trips_than_its_members():
    lesson = small_lesson()
    errors = [fitted(name).model.error_km(lesson.tuning_examples, lesson) for name in ("forest", "cluster_net")]
    assert fitted("ensemble").model.error_km(lesson.tuning_examples, lesson) <= 1.002 * min(errors)


def test_the_ensemble_leaves_out_a_member_that_adds_nothing():
    good = fitted("forest").model
    twin = MODELS["tree"].from_arrays(good.arrays)
    assert len(MODELS["ensemble"](members=[good, twin]).fit(small_lesson()).shares) == 1
