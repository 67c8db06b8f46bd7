import csv
import io

import numpy as np
import pandas as pd
import pytest
from synthetic import Arm

from ecorl_ma import load
from ecorl_ma.report.write import csv_text
from ecorl_ma.support.errors import InputError


def test_summary_keeps_the_order_of_arms_and_is_right_by_hand(study):
    ramp = np.linspace(0, 1, 11)
    results = load(study(Arm("z", [0.0, 0.2, 0.3, 0.7, 1.0]), Arm("a", [ramp] * 5)))
    z, a = results.summary.to_dict("records")
    assert list(results.summary.columns[:8]) == [
        *("arm", "seeds", "final", "final_low", "final_high", "auc", "auc_low", "auc_high")
    ]
    assert (z["arm"], z["final"], z["auc"]) == ("z", pytest.approx(0.4), pytest.approx(0.4))
    assert (a["final"], a["auc"]) == (1, pytest.approx(0.5))
    assert (a["final_beats_baseline"], a["auc_beats_baseline"]) == (0.9, 0.6)
    assert np.isnan(z["auc_beats_baseline"])
    assert list(results.curves.columns) == ["arm", "seed", "step", "score", "greedy_score"]
    assert list(results.curves["arm"].unique()) == ["z", "a"]
    assert len(results.curves) == 10 * 11


def test_failed_and_pending_runs_are_counted_and_never_averaged_in(study):
    directory = study(Arm("a", [0.2, "Q-values are not finite", None, 0.4]))
    (directory / "runs/arm-0/seed-1/curve.csv").write_text("step,score,greedy_score\n0,9,9\n")
    results = load(directory)
    row = results.summary.iloc[0]
    assert (row["seeds"], row["failed"], row["pending"]) == (2, 1, 1)
    assert (row["final"], row["steps"]) == (pytest.approx(0.3), 5000)
    assert set(results.curves["seed"]) == {0, 3}
    assert list(results.runs["status"]) == ["finished", "failed", "finished"]
    assert results.runs["error"][1] == "Q-values are not finite"
    assert np.isnan(results.runs["final"][1])


def test_different_kinds_of_score_are_not_compared(study):
    food = Arm("food", [5.0] * 5, record={"score_label": "mean return"})
    assert load(study(Arm("grid", [0.5] * 5), food)).summary["auc_beats_baseline"].isna().all()


def test_a_notebook_shows_names_as_text(study):
    results = load(study(Arm("<b>a</b>", [0.25, 0.75])))
    assert "&lt;b&gt;a" in results._repr_html_()
    assert "<b>a</b>" in repr(results)


@pytest.mark.parametrize(
    "content", ["", "step,sco", "step,score,greedy_score\n", "step,score,greedy_score\n0,1,1\n"]
)
def test_a_damaged_curve_is_named(study, content):
    directory = study(Arm("a", [0.5]))
    (directory / "runs/arm-0/seed-0/curve.csv").write_text(content)
    with pytest.raises(InputError, match=r"seed-0.curve\.csv is damaged"):
        load(directory)


@pytest.mark.parametrize(
    "name",
    [
        *("=1+1", "+a", "-a", "@SUM(A1)", " =a", "\t=a"),
        *("007", "1e5", "1-2", "$5", "3 pm", "SEPT2", "1-March", "true"),
    ],
)
def test_cells_that_a_spreadsheet_would_convert_stay_text(name):
    _, row = csv.reader(io.StringIO(csv_text(pd.DataFrame({"arm": [name], "score": [-0.5]}))))
    assert row == [f"'{name}", "-0.5"]


@pytest.mark.parametrize("name", ["linear:every=2,start=3", "a;=1+1", 'é "b"', "a\nb", "decay 5"])
def test_other_cells_are_unchanged_and_quoted(name):
    text = csv_text(pd.DataFrame({"arm": [name], "score": [0.1 + 0.2]}))
    assert text.startswith('arm,score\n"')
    assert list(csv.reader(io.StringIO(text)))[1] == [name, repr(0.1 + 0.2)]
