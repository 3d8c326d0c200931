"""Readers of what experiment trackers write to disk. None imports its tracker."""

from collections.abc import Sequence

from hermes_nb.adapter import Adapter
from hermes_nb.model import Run
from hermes_nb.trackers import (
    detectron2,
    dvc,
    dvclive,
    hydra,
    inspect_ai,
    keras_tuner,
    lighteval,
    lightning,
    lm_eval,
    mlflow_db,
    mlflow_files,
    mmengine,
    mteb,
    optuna_db,
    optuna_journal,
    ray_tune,
    sacred,
    stable_baselines,
    tensorboard,
    trackio,
    trainer,
    ultralytics,
    wandb,
)
from hermes_nb.trackers.processes import join_processes
from hermes_nb.trackers.random_names import without_drawn_names
from hermes_nb.trackers.sacred_exits import with_silent_exits
from hermes_nb.trackers.twins import join_twins

__all__ = ["HARNESSES", "TRACKERS", "join_records"]

# Stores come first, since they keep copies of other tools' files. Frameworks come before
# TensorBoard, whose events repeat their tables. DVC takes what is left of its stages' outputs.
TRACKERS: tuple[Adapter, ...] = (
    mlflow_files.ADAPTER,
    mlflow_db.ADAPTER,
    wandb.ADAPTER,
    sacred.ADAPTER,
    hydra.ADAPTER,
    optuna_db.ADAPTER,
    optuna_journal.ADAPTER,
    trackio.ADAPTER,
    trainer.ADAPTER,
    ultralytics.ADAPTER,
    ray_tune.ADAPTER,
    keras_tuner.ADAPTER,
    mmengine.ADAPTER,
    detectron2.ADAPTER,
    stable_baselines.ADAPTER,
    lightning.ADAPTER,
    tensorboard.ADAPTER,
    dvc.ADAPTER,
    dvclive.ADAPTER,
)


def join_records(runs: Sequence[Run]) -> list[Run]:
    """The trackers' runs, with each training once, however many processes and tools logged it."""
    return with_silent_exits(join_twins(join_processes(without_drawn_names(runs))))


# Each takes the results that come with other files. The rest are in `recognised.FORMATS`.
HARNESSES: tuple[Adapter, ...] = (
    lm_eval.ADAPTER,
    lighteval.ADAPTER,
    inspect_ai.ADAPTER,
    mteb.ADAPTER,
)
