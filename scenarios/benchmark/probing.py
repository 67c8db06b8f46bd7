"""Learning curves against training and probe steps together."""

import numpy as np

from ecorl_ma.experiment import Runs, Scores, StoredRun
from ecorl_ma.results.teaching import trained_within


def training_at_equal_cost(runs: Runs) -> dict[str, dict[str, list[int]]]:
    """For each setup and seed, `trained_within` the steps of each of the run's evaluations."""

    def trained(run: StoredRun) -> list[int]:
        return trained_within(run.lessons(), run.curve()["step"].to_numpy()).astype(int).tolist()

    return {name: {str(r.record.seed): trained(r) for r in seeds} for name, seeds in runs.items()}


def with_probes_counted(scores: Scores) -> Scores:
    """The same runs, as if probe steps came out of their budgets: `curve` and `auc` change."""
    trained, curves, areas = scores.details(), [], []
    for run in scores.table.itertuples():
        curve = np.array(run.curve.split(), float)
        steps = np.minimum(np.arange(len(curve)) * run.eval_every, run.steps)
        slowed = np.interp(trained[run.setup][str(run.seed)], steps, curve)
        curves.append(" ".join(map(str, slowed)))
        # The stored auc comes from the unrounded curve, and stands if nothing was probed.
        areas.append(np.trapezoid(slowed, steps) / run.steps if run.probe_steps else run.auc)
    return Scores(scores.table.assign(curve=curves, auc=areas))
