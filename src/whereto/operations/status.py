"""A fleet's state at a glance. It needs no Prefect server, and gets by without MLflow."""

from datetime import UTC, datetime

from whereto.datasets import latest_dataset
from whereto.errors import WheretoError
from whereto.fleets import Fleet
from whereto.operations.checkup import Checkup
from whereto.operations.watch import Watch
from whereto.registry.connection import MlflowDownError
from whereto.registry.decisions import Decision, decisions
from whereto.registry.versions import last_champion, present_champion
from whereto.settings import Settings


class ChampionStatus(Settings):
    version: int
    model: str
    mean_km: float
    last_point_km: float


class FleetStatus(Settings):
    fleet: str
    timezone: str
    simulated: bool
    paused: bool
    champion: ChampionStatus | None
    trips: int
    newest_trip: datetime | None
    last_decision: Decision | None
    checkup: Checkup | None
    next_runs: dict[str, datetime]
    problems: list[str]


def fleet_status(fleet: Fleet, now: datetime) -> FleetStatus:
    watch, problems = Watch.load(fleet), []
    try:
        champion = present_champion(fleet)
    except MlflowDownError as error:
        champion = last_champion(fleet)
        problems.append(f"{error} The champion shown is the last one known.")
    try:
        dataset = latest_dataset(fleet)
    except WheretoError as error:
        dataset = None
        problems.append(str(error))
    # What the monitor found out about an earlier champion says nothing about this one.
    checkup = watch.checkup if watch.checkup and champion and watch.checkup.version == champion.number else None
    outdated = watch.checkup.alarm if watch.checkup and not checkup else None
    problems += [f"{subject.capitalize()}. {text}" for subject, text in watch.alarms.items() if subject != outdated]
    return FleetStatus(
        fleet=fleet.name,
        timezone=fleet.timezone,
        simulated=fleet.simulated,
        paused=fleet.paused,
        champion=ChampionStatus(
            version=champion.number, **champion.card.model_dump(include={"model", "mean_km", "last_point_km"})
        )
        if champion
        else None,
        trips=dataset.trip_count if dataset else 0,
        newest_trip=datetime.fromtimestamp(dataset.newest_s, UTC) if dataset else None,
        last_decision=next(reversed(decisions(fleet)), None),
        checkup=checkup,
        next_runs=fleet.next_runs(now),
        problems=problems,
    )
