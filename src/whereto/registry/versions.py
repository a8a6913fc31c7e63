"""A fleet's registered versions, and loading them through a copy on disk."""

import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from whereto.errors import WheretoError, require_format
from whereto.fleets import Fleet
from whereto.home import atomically, write_text
from whereto.predictor import Predictor
from whereto.progress import log
from whereto.registry.addresses import local_database, local_database_uri, tracking_uri
from whereto.registry.connection import MlflowDownError, client, mlflow_name, require_server_up
from whereto.settings import Settings
from whereto.stored import load_predictor
from whereto.training.split import Exposure

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

ALIAS = "champion"
CARD_FORMAT = 1
CARD_TAG = "whereto.card"
# MLflow's aliases keep no history, so each champion names the one that it replaced.
PREVIOUS_TAG = "whereto.previous_champion"


class Card(Settings):
    """What a version is, stored with it as a tag."""

    format_version: int = CARD_FORMAT
    model: str
    job_key: str
    dataset_digest: str
    exposure: Exposure
    sample_seconds: int
    test_trips: int
    mean_km: float
    last_point_km: float

    def reading(self, fleet: Fleet) -> Fleet:
        return fleet_for_prefixes(fleet, self.sample_seconds)


def fleet_for_prefixes(fleet: Fleet, typical_interval_s: int) -> Fleet:
    """A fleet of ping logs has no interval of its own, but must still answer for points that come without times."""
    return fleet.model_copy(update={"sample_seconds": fleet.sample_seconds or typical_interval_s})


class Version(Settings):
    number: int
    run_id: str
    source: str
    card: Card
    previous_champion: int | None

    @classmethod
    def of(cls, entry: "ModelVersion") -> Self:
        if CARD_TAG not in entry.tags:
            raise WheretoError(f"Version {entry.version} of {entry.name} was not registered by whereto.")
        card = Card.model_validate_json(entry.tags[CARD_TAG])
        require_format("registered version", card.format_version, CARD_FORMAT)
        previous = entry.tags.get(PREVIOUS_TAG)
        return cls(
            number=int(entry.version),
            run_id=entry.run_id or "",
            source=entry.source or "",
            card=card,
            previous_champion=int(previous) if previous else None,
        )


@dataclass(frozen=True)
class Champion:
    version: Version
    predictor: Predictor


def versions(fleet: Fleet) -> list[Version]:
    """Oldest first."""
    entries, token = [], None
    while True:
        page = client().search_model_versions(f"name = '{mlflow_name(fleet)}'", page_token=token)
        entries += [entry for entry in page if CARD_TAG in entry.tags]
        if not (token := page.token):
            return sorted(map(Version.of, entries), key=lambda version: version.number)


def champion_version(fleet: Fleet) -> Version | None:
    from mlflow.exceptions import MlflowException

    try:
        number = client().get_registered_model(mlflow_name(fleet)).aliases.get(ALIAS)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise
    return Version.of(client().get_model_version(mlflow_name(fleet), number)) if number else None


def version_folder(fleet: Fleet, version: Version) -> Path:
    return fleet.folder / "versions" / f"{version.number}-{version.run_id}"


def load_version(fleet: Fleet, version: Version) -> Predictor:
    """Load it with the installed code, which must give the answers that were stored with it."""
    folder = version_folder(fleet, version)
    if not folder.exists():
        from mlflow.artifacts import download_artifacts

        with atomically(folder) as partial, tempfile.TemporaryDirectory(prefix=partial.name, dir=folder.parent) as into:
            source = f"{version.source}/artifacts/predictor"
            fetched = Path(download_artifacts(source, dst_path=into, tracking_uri=client().tracking_uri))
            predictor = load_predictor(fetched)
            fetched.rename(partial)
        return predictor
    return load_predictor(folder)


def remember_champion(fleet: Fleet, version: Version) -> None:
    """Note the version to answer with when MLflow cannot be asked. It must have been loaded before."""
    if last_champion(fleet) != version:
        write_text(fleet.folder / "last-champion.json", version.model_dump_json())


def last_champion(fleet: Fleet) -> Version | None:
    path = fleet.folder / "last-champion.json"
    return Version.model_validate_json(path.read_bytes()) if path.exists() else None


def present_champion(fleet: Fleet) -> Version | None:
    """`champion_version` for those who wait: it fails at once if the server is down, and mostly imports no MLflow."""
    if (last := last_champion(fleet)) and _holds_local_alias(fleet, last):
        return last
    require_server_up()
    return champion_version(fleet)


def _holds_local_alias(fleet: Fleet, version: Version) -> bool:
    """A look into MLflow's own tables. Whatever it cannot confirm, MLflow is asked."""
    if tracking_uri() != local_database_uri():
        return False
    query = (
        "SELECT 1 FROM registered_model_aliases JOIN model_versions USING (name, version) "
        "WHERE name = ? AND alias = ? AND version = ? AND run_id = ?"
    )
    try:
        with closing(sqlite3.connect(f"{local_database().as_uri()}?mode=ro", uri=True)) as database:
            return bool(database.execute(query, (mlflow_name(fleet), ALIAS, version.number, version.run_id)).fetchall())
    except sqlite3.Error:
        return False


def load_champion(fleet: Fleet) -> Champion:
    """The champion or, while MLflow is down, the last one that was loaded here."""
    try:
        version = present_champion(fleet)
    except MlflowDownError:
        if not (version := last_champion(fleet)):
            raise
        log.warning("MLflow does not answer, so version %s, the last known champion, is used.", version.number)
    if version is None:
        raise WheretoError(
            f"The fleet {fleet.name!r} has no champion yet. Train one with `whereto run --fleet {fleet.name}`."
        )
    predictor = load_version(fleet, version)
    remember_champion(fleet, version)
    return Champion(version, predictor)
