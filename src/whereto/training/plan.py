"""What a user asks of a training run, and the recipe that it comes to for a fleet."""

from typing import Literal, Self

from pydantic import Field, model_validator

from whereto.errors import WheretoError
from whereto.fleets import Fleet
from whereto.settings import Settings

ModelName = Literal["tree", "forest", "cluster_net", "sequence_net", "ensemble"]
ALL_MODELS: tuple[ModelName, ...] = ("tree", "forest", "cluster_net", "sequence_net", "ensemble")


class Recipe(Settings):
    """Every setting that decides what a run learns."""

    preset: str
    models: tuple[ModelName, ...]
    trials: int
    min_samples_split: tuple[int, int]
    tree_count: tuple[int, int]
    cluster_epochs: int
    sequence_epochs: int
    sequence_copies: int
    moments: int = Field(description="The most moments that a tree model, or one epoch, learns from.")
    moments_per_tree: int
    tuning_moments: int
    split: Literal["time", "random"] = "time"
    fence_multiple: float = 3.0
    seed: int = 0


_STANDARD = Recipe(
    preset="standard",
    models=ALL_MODELS,
    trials=16,
    min_samples_split=(10, 2000),
    tree_count=(10, 200),
    cluster_epochs=3,
    sequence_epochs=5,
    sequence_copies=1,
    moments=1_000_000,
    moments_per_tree=120_000,
    tuning_moments=40_000,
)
PRESETS = {
    "quick": Recipe(
        preset="quick",
        models=("tree", "forest", "cluster_net"),
        trials=8,
        min_samples_split=(40, 1000),
        tree_count=(10, 200),
        cluster_epochs=4,
        sequence_epochs=4,
        sequence_copies=1,
        moments=200_000,
        moments_per_tree=20_000,
        tuning_moments=10_000,
    ),
    "standard": _STANDARD,
    "thorough": _STANDARD.model_copy(update={"preset": "thorough", "sequence_epochs": 8, "sequence_copies": 8}),
}


class Search(Settings):
    """Optuna's search for the tree and the forest. A 0 leaves the value to the preset."""

    trials: int = Field(0, ge=0, le=500, title="Trials", description="Optuna trials for each tree model.")
    min_samples_split_low: int = Field(
        0, ge=0, le=100_000, title="min_samples_split from", description="The smallest value to try; at least 10."
    )
    min_samples_split_high: int = Field(
        0, ge=0, le=100_000, title="min_samples_split up to", description="The largest value to try."
    )
    tree_count_low: int = Field(0, ge=0, le=500, title="Trees from", description="The smallest forest to try.")
    tree_count_high: int = Field(0, ge=0, le=500, title="Trees up to", description="The largest forest to try.")

    @model_validator(mode="after")
    def _ranges_make_sense(self) -> Self:
        if any(0 < value < 10 for value in (self.min_samples_split_low, self.min_samples_split_high)):
            raise ValueError("min_samples_split must be at least 10, or 0 for the preset's value")
        for name in ("min_samples_split", "tree_count"):
            if 0 < getattr(self, f"{name}_high") < getattr(self, f"{name}_low"):
                raise ValueError(f"the range of {name} ends below its start")
        return self


class TrainingPlan(Settings):
    """How to train. Left as it is, it follows the fleet's preset."""

    preset: Literal["fleet's", "quick", "standard", "thorough"] = Field(
        "fleet's", title="Preset", description="How much effort to spend."
    )
    models: list[ModelName] = Field(
        [], title="Models", description="Empty means the preset's models. last_point is always scored beside them."
    )
    search: Search = Field(Search(), title="Search")
    epochs: int = Field(0, ge=0, le=200, title="Epochs", description="For each network. 0 means the preset's.")
    seed: int = Field(0, ge=0, le=2**31 - 1, title="Seed", description="The same data and seed give the same result.")
    promote: bool = Field(True, title="Promote", description="Make the best model champion, if it passes the gate.")

    def recipe(self, fleet: Fleet) -> Recipe:
        preset = PRESETS[fleet.preset if self.preset == "fleet's" else self.preset]
        models = tuple(name for name in ALL_MODELS if name in (self.models or preset.models))
        if "ensemble" in models and len(ensemble_members(models)) < 2:
            raise WheretoError("The ensemble pools other models. Ask for at least two more beside it.")
        search = self.search
        changes = {
            "models": models,
            "trials": search.trials or preset.trials,
            "min_samples_split": _range(
                search.min_samples_split_low, search.min_samples_split_high, preset.min_samples_split
            ),
            "tree_count": _range(search.tree_count_low, search.tree_count_high, preset.tree_count),
            "cluster_epochs": self.epochs or preset.cluster_epochs,
            "sequence_epochs": self.epochs or preset.sequence_epochs,
            "split": fleet.split,
            "fence_multiple": fleet.fence_multiple,
            "seed": self.seed,
        }
        return preset.model_copy(update=changes)


def ensemble_members(models: tuple[ModelName, ...]) -> list[ModelName]:
    """A single tree adds nothing to a forest."""
    return [name for name in models if name != "ensemble" and not (name == "tree" and "forest" in models)]


def _range(low: int, high: int, preset: tuple[int, int]) -> tuple[int, int]:
    """An end that the user gave wins over the preset's other end."""
    return low or min(preset[0], high or preset[0]), high or max(preset[1], low)
