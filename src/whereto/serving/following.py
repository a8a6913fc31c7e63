"""The version in service, kept in step with the registry's champion. Requests never wait for the registry."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from whereto.errors import WheretoError
from whereto.fleets import Fleet, load_fleet
from whereto.predictor import Predictor
from whereto.progress import log
from whereto.registry.versions import (
    Version,
    last_champion,
    load_version,
    present_champion,
    remember_champion,
    versions,
)

POLL_S = 2.0
# A download that failed may work later, but a damaged model should not be fetched at every look.
RETRY_S = 30.0


@dataclass(frozen=True)
class InService:
    """A request takes this once, so its answers and its version number always belong together."""

    version: Version
    predictor: Predictor
    #: The settings to read trips with.
    fleet: Fleet


class Follower:
    """Starts with the champion or, failing that, with the last one that worked."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.registry_reachable = True
        self.unloadable: Version | None = None
        self._retry_at = -math.inf
        champion = self._ask_registry()
        for version in self._candidates(champion):
            if serving := self._load(version, is_champion=version is champion):
                self.serving = serving
                return
        if not self.registry_reachable:
            raise WheretoError(
                f"MLflow does not answer, and no champion of {fleet.name!r} that loads is stored here. "
                "Start MLflow, or correct MLFLOW_TRACKING_URI."
            )
        state = "no champion that loads" if champion else "no champion yet"
        raise WheretoError(f"The fleet {fleet.name!r} has {state}. Train one with `whereto run --fleet {fleet.name}`.")

    def _candidates(self, champion: Version | None) -> Iterator[Version]:
        if champion:
            yield champion
        elif self.registry_reachable:
            return
        if (last := last_champion(self.fleet)) and not _same(last, champion):
            yield last
        if champion:
            yield from (version for version in versions(self.fleet) if version.number == champion.previous_champion)

    @contextmanager
    def following(self) -> Iterator[None]:
        stop = threading.Event()

        def follow() -> None:
            while not stop.wait(POLL_S):
                self.look()

        # A daemon, so that a call to a registry that hangs cannot hold up the exit.
        threading.Thread(target=follow, name="follower", daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def look(self) -> None:
        """Take up a new champion and new fleet settings. Whatever fails, the version in service stays."""
        self._reread_fleet()
        champion = self._ask_registry()
        if champion is None:
            return
        if _same(champion, self.serving.version):
            self.unloadable = None
        elif not _same(champion, self.unloadable) or time.monotonic() >= self._retry_at:
            self.serving = self._load(champion, is_champion=True) or self.serving

    def _reread_fleet(self) -> None:
        try:
            self.fleet = load_fleet(self.fleet.name)
        except (WheretoError, OSError):
            return
        self.serving = replace(self.serving, fleet=self.serving.version.card.reading(self.fleet))

    def _ask_registry(self) -> Version | None:
        try:
            champion = present_champion(self.fleet)
        except Exception as error:  # MLflow passes on whatever its database or its connection raised
            if self.registry_reachable:
                log.warning("The registry cannot be asked, so the last champion answers. %s", _cause(error))
            self.registry_reachable = False
            return None
        if not self.registry_reachable:
            log.info("The registry answers again.")
        self.registry_reachable = True
        return champion

    def _load(self, version: Version, *, is_champion: bool) -> InService | None:
        try:
            predictor = load_version(self.fleet, version)
        except Exception as error:
            if not _same(version, self.unloadable):
                log.warning("Version %d does not load, so it is not put in service. %s", version.number, _cause(error))
            if is_champion:
                self.unloadable, self._retry_at = version, time.monotonic() + RETRY_S
            return None
        if is_champion:
            self.unloadable = None
            try:
                remember_champion(self.fleet, version)
            except OSError as error:
                log.warning("Version %d could not be noted as the last champion. %s", version.number, _cause(error))
        log.info("Version %d (%s) is in service.", version.number, version.card.model)
        return InService(version, predictor, version.card.reading(self.fleet))


def _same(version: Version, other: Version | None) -> bool:
    """Tags change, and a registry that was set up afresh uses a number again."""
    return other is not None and (version.number, version.run_id) == (other.number, other.run_id)


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, WheretoError) else f"{type(error).__name__}: {error}"
