"""A predictor as a folder: `model.json` and the plain arrays of `arrays.npz`. Nothing in it is a pickle."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from whereto.errors import WheretoError, require_format
from whereto.features import FEATURE_VERSION, NAMED, FeatureSpace
from whereto.geo import Projection
from whereto.models.calibration import Calibration
from whereto.models.catalogue import MODELS
from whereto.models.contract import nested, under
from whereto.predictor import Predictor
from whereto.trips import MICRO, Trips

MODEL_FORMAT = 2
# How far an answer may be from the stored one: other processors round differently, but by much less than this.
_TOLERANCES = {"LATITUDE": 1e-4, "LONGITUDE": 1e-4, "RADIUS_80_KM": 0.02, "REMAINING_S": 3}


def save_predictor(predictor: Predictor, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    arrays = nested("model", predictor.model.arrays) | nested("calibration", predictor.calibration.arrays)
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays, **nested("clock", predictor.clock))
    prefixes = made_up_prefixes(predictor.space)
    description = {
        "format_version": MODEL_FORMAT,
        "feature_version": FEATURE_VERSION,
        "model": predictor.model.name,
        "space": asdict(predictor.space),
        "known_km": predictor.known_km,
        "reference_prefixes": prefixes.table.to_pydict(),
        "reference_answers": predictor.predict(prefixes, details=True).select([*_TOLERANCES]).to_pydict(),
    }
    (folder / "model.json").write_text(json.dumps(description), encoding="utf-8")


def load_predictor(folder: Path) -> Predictor:
    """Load, and refuse a model that no longer gives the answers that it gave when it was stored."""
    try:
        description = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        require_format("model", description.get("format_version"), MODEL_FORMAT)
        require_format("model's set of features", description["feature_version"], FEATURE_VERSION)
        with (folder / "arrays.npz").open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
    except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile) as error:
        raise WheretoError(f"The model in {folder} is damaged ({error}). Roll back, or train again.") from error
    space = description["space"]
    predictor = Predictor(
        MODELS[description["model"]].from_arrays(under("model", arrays)),
        FeatureSpace(Projection(**space["projection"]), space["timezone"], space["vocabularies"]),
        description["known_km"],
        Calibration(under("calibration", arrays)),
        under("clock", arrays),
    )
    answers = predictor.predict(Trips.from_columns(description["reference_prefixes"]), details=True)
    for column, tolerance in _TOLERANCES.items():
        if not np.allclose(answers[column], description["reference_answers"][column], rtol=0, atol=tolerance):
            raise WheretoError(
                f"The model in {folder} no longer gives its stored answers ({column} differs). "
                "Use the release of whereto that trained it, or train again."
            )
    return predictor


def made_up_prefixes(space: FeatureSpace) -> Trips:
    """Spirals out from the centre of the map, of several lengths and times of the week. Nobody drove them."""
    counts = np.array([1, 2, 5, 12, 30, 60])
    offsets = np.concatenate([[0], np.cumsum(counts)])
    trip = np.repeat(np.arange(len(counts)), counts)
    step = np.arange(offsets[-1]) - offsets[trip]
    angle, km = trip + 0.03 * step, 0.3 + 0.12 * step
    places = space.projection.to_places(np.column_stack([km * np.cos(angle), km * np.sin(angle)]))
    return Trips.from_arrays(
        offsets=offsets,
        latitude_e6=np.round(places.latitude * MICRO).astype(np.int32),
        longitude_e6=np.round(places.longitude * MICRO).astype(np.int32),
        elapsed_s=step * 30,
        start_s=1_700_000_000 + 100_000 * np.arange(len(counts)),
        trip_id=[f"example-{number}" for number in range(1, len(counts) + 1)],
        **{name: [next(iter(space.vocabularies[name]), None), None] * (len(counts) // 2) for name in NAMED},
    )
