"""The flow and the registry together, on one small fleet that lives through several runs."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.trained import SMALL_FOREST, TREE_ONLY, add_trips, simulated_fleet
from whereto.errors import WheretoError
from whereto.fleets import save_fleet
from whereto.flows.retrain import retrain
from whereto.registry import fresh_process, promotion
from whereto.registry.connection import client, mlflow_name
from whereto.registry.decisions import decisions
from whereto.registry.versions import champion_version, versions
from whereto.simulation import simulate_trips
from whereto.training.runs import latest_run
from whereto.trips import Trips

pytestmark = pytest.mark.usefixtures("on_prefect", "local_mlflow")


@pytest.fixture
def trusting(monkeypatch):
    """The check in a fresh process takes seconds, and has tests of its own."""
    monkeypatch.setattr(promotion, "check_in_fresh_process", lambda run, version: None)


def test_when_nothing_beats_the_last_point_nothing_is_registered():
    # The newest trips, which are the test, end where they start.
    parked = simulate_trips(130, seed=1, first_day=14, days=1)
    fleet = simulated_fleet("parked", Trips.concat([simulate_trips(1000), parked.cut(parked.point_counts * 0 + 1)]))

    decision = retrain(fleet.name, TREE_ONLY)

    assert (decision.outcome, decision.model) == ("refused", "last_point")
    assert "nothing beats last_point" in decision.reason
    assert versions(fleet) == []


def test_a_version_that_does_not_load_in_a_fresh_process_is_not_promoted():
    fleet = simulated_fleet("broken")
    retrain(fleet.name, TREE_ONLY.model_copy(update={"promote": False}))
    (version,) = versions(fleet)

    carried = Path(version.source, "code", "whereto", "predictions.py")
    source = carried.read_text()

    carried.write_text("raise ImportError('this copy is broken')")
    with pytest.raises(fresh_process.FreshProcessError, match="this copy is broken"):
        promotion.decide(latest_run(fleet), version, promote=True)
    # Only in a longer batch, or the check of the reference predictions would refuse to load it.
    reversing = "lambda self, ids, rows: _table(self, ids, rows[::-1] if len(rows) > 10 else rows)"
    carried.write_text(f"{source}\n_table = Predictions.table\nPredictions.table = {reversing}\n")
    decision = promotion.decide(latest_run(fleet), version, promote=True)

    assert (decision.outcome, champion_version(fleet)) == ("refused", None)
    assert "another LATITUDE" in decision.reason


@pytest.mark.usefixtures("trusting")
def test_champions_change_only_for_a_reason_and_roll_back_one_by_one():
    fleet = simulated_fleet("city")

    def outcome(plan):
        decision = retrain(fleet.name, plan)
        return decision.outcome, decision.champion

    assert outcome(TREE_ONLY.model_copy(update={"promote": False})) == ("held", None)
    assert outcome(TREE_ONLY) == ("promoted", 1)
    assert outcome(SMALL_FOREST) == ("promoted", 2)
    assert outcome(TREE_ONLY.model_copy(update={"seed": 1})) == ("refused", 2)
    add_trips(fleet, simulate_trips(1200, first_day=14, layout=1))
    assert outcome(TREE_ONLY) == ("promoted", 4)

    assert promotion.roll_back(fleet).champion == 2
    retrain(fleet.name, TREE_ONLY)
    assert outcome(SMALL_FOREST) == ("held", 2)
    assert promotion.roll_back(fleet).champion == 1
    with pytest.raises(WheretoError, match="No champion before version 1"):
        promotion.roll_back(fleet)
    assert champion_version(fleet).number == 1
    assert [decision.outcome for decision in decisions(fleet)] == [
        *("held", "promoted", "promoted", "refused", "promoted"),
        *("rolled_back", "held", "rolled_back"),
    ]


@pytest.mark.usefixtures("trusting")
def test_trips_that_the_champion_learned_from_do_not_count_at_the_gate():
    fleet = simulated_fleet("resplit", split="random")
    retrain(fleet.name, TREE_ONLY)

    save_fleet(fleet.name, split="time")

    decision = retrain(fleet.name, SMALL_FOREST)

    assert (decision.outcome, decision.champion) == ("refused", 1)
    assert "test trips are new to the champion" in decision.reason


@pytest.mark.usefixtures("trusting")
def test_the_champion_is_found_without_importing_mlflow_until_its_alias_is_moved_by_hand():
    fleet = simulated_fleet("aliased")
    retrain(fleet.name, TREE_ONLY)
    retrain(fleet.name, SMALL_FOREST)
    program = "import sys, whereto; print(whereto.load_model('aliased').version, 'mlflow' in sys.modules)"

    def loaded():
        return subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert loaded() == ["2", "False"]
    client().set_registered_model_alias(mlflow_name(fleet), "champion", "1")
    assert loaded() == ["1", "True"]
