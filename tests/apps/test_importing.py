"""`ecorl import`: curves from elsewhere."""

import numpy as np
import pandas as pd
import pytest
from study.helpers import interrupted_at_every_rename, run
from synthetic import Arm, arm_of

import ecorl_ma
from ecorl_ma.apps.importing.study import add_curves
from ecorl_ma.report.write import write_report

CLEAN = "arm,seed,step,score\nppo,1,0,0.25\nppo,1,2000,0.5\nsac é,1,0,0\nsac é,1,2000,1.5\n"


@pytest.fixture
def imported(tmp_path, no_page):
    def read(text, out="out", **options):
        (tmp_path / "curves.csv").write_bytes(text.encode())
        return ecorl_ma.import_curves(tmp_path / "curves.csv", tmp_path / out, **options)

    return read


def table(*runs):
    """From (arm, seed, {step: score})."""
    rows = [f"{arm},{seed},{k},{v}" for arm, seed, curve in runs for k, v in curve.items()]
    return "\n".join(["arm,seed,step,score", *rows])


def noisy(mean, seeds=8):
    rng = np.random.default_rng(int(mean * 100))
    return [mean + rng.normal(0, 0.1, 11) for _ in range(seeds)]


def crossed():
    means = {"none": 0.3, "linear": 0.6, "auto": 0.32}
    return [
        arm_of(teacher, task, noisy(mean + shift))
        for task, shift in (("near", 0), ("far", 0.2))
        for teacher, mean in means.items()
    ]


def sequential():
    return [Arm("none", noisy(0.3)), Arm("0.5", noisy(0.5, 4) + [None] * 4, "a")]


@pytest.mark.parametrize(
    ("arms", "design", "options"),
    [
        (crossed, {}, {}),
        (crossed, {"factor": "task", "baseline": "far"}, {"baseline": "far"}),
        (sequential, {"batches": [[0, 1, 2, 3], [4, 5, 6, 7]]}, {"batches": [4, 4]}),
    ],
)
def test_exported_curves_give_the_same_verdicts(arms, design, options, study, tmp_path, no_page):
    original = write_report(study(*arms(), **design))
    again = ecorl_ma.import_curves(original.directory / "curves.csv", tmp_path / "again", **options)
    pd.testing.assert_frame_equal(again.comparisons, original.comparisons)
    judged = [c for c in original.summary if c.startswith(("arm", "auc", "final", "base", "gr"))]
    pd.testing.assert_frame_equal(again.summary[judged], original.summary[judged])
    assert set(again.summary["origin"]) == {"imported"}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy runs\r\n\r\n" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        CLEAN.replace("2000", "2 000").replace("0.25", "25%").replace("step", "Step"),
        "arm,seed,step,score,loss\nppo,1,0,0.25,\nppo,1,2000,0.5,3\n"
        "sac é,1,0,0,NA\nsac é,1,2000,1.5,2\n",
        "".join(
            f"{n},{row}\n" for n, row in zip(["", 4, 5, 8, 9], CLEAN.splitlines(), strict=True)
        ),
        CLEAN.replace("\n", ",x\n").replace("score,x", "score,host") + "ppo,1,2e3,.5,y\n",
    ],
)
def test_a_table_is_read_however_it_was_saved(text, imported):
    summary = imported(text).summary
    assert summary[["arm", "auc", "final"]].to_numpy().tolist() == [
        ["ppo", 0.375, 0.5],
        ["sac é", 0.75, 1.5],
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "ppo,1,2000,0.6", "line 6: 'ppo', seed 1, step 2000 .* 0.5 in .*line 3"),
        (CLEAN.replace("2000", "2.000"), "line 3: step"),
        (CLEAN.replace("0.5", ""), "line 3: score '' is not a number"),
        (CLEAN.replace("0.5", "nan"), "line 3: score 'nan'"),
        (CLEAN.replace("ppo,1,2000", ",1,2000"), "line 3: the arm is empty"),
        (CLEAN + "PPO.,2,0,1\nPPO.,2,2000,1", "line 6: the arm 'PPO.' is 'ppo' in .*line 2"),
        (CLEAN + "Total,4,4000,2.25", "line 6: this is the only row of the arm 'Total'"),
        (CLEAN.replace("seed", "run"), "no column named seed.*--columns"),
        (CLEAN.replace("1.5", "1e308"), "line 5: the score at step 2000 is 1e.308"),
        (
            table(
                ("a", 0, dict.fromkeys(range(9), 1)), ("a", 1, {0: 1, 1: 1}), ("b", 0, {0: 0, 8: 0})
            ),
            "'a' seed 1 at 1",  # although b is scored seldom
        ),
        (CLEAN + "ppo,1,4000,1\nppo,1,6000,1", "'sac é' seed 1 at 2,000.*--steps 2000"),
        (table(("a", 0, {0: 1, 1: 1, 2: 1, 3: 1}), ("a", 1, {2: 1, 3: 1})), "'a' seed 1 at 2"),
    ],
)
def test_a_table_that_is_unclear_is_refused_with_the_cause(text, cause, imported, tmp_path):
    with pytest.raises(ecorl_ma.InputError, match=cause):
        imported(text)
    assert not (tmp_path / "out").exists()


def test_unequal_steps_are_scored_over_the_range_that_all_runs_cover(imported):
    """Each curve is score = step, so its mean from step 10 to step 28 is 19."""
    grids = [(0, 10, 20, 30), (10, 20, 28), (3, 13, 23, 33)]
    runs = [("a", seed, dict(zip(grid, grid, strict=True))) for seed, grid in enumerate(grids)]
    results = imported(table(*runs))
    assert results.runs[["auc", "final"]].to_numpy().tolist() == [[19, 28]] * 3
    x, y = results.figure().axes[0].lines[0].get_data()
    assert list(x) == list(y) == [10, 13, 20, 23, 28]
    assert imported(table(*runs), "cut", steps=20).runs["auc"].tolist() == [15] * 3


def test_groups_may_have_seeds_of_their_own(imported):
    runs = [
        (f"{task} / {arm}", first + seed, {10: score + seed / 100})
        for task, first in (("near", 0), ("far", 100))
        for arm, score in (("a", 0), ("b", 1))
        for seed in range(6)
    ]
    results = imported(table(*runs[:-1]))
    assert results.summary["auc_verdict"].dropna().tolist() == ["higher", "higher"]
    assert results.summary["seeds"].tolist() == [6, 6, 6, 5]


def test_a_data_frame_may_be_indexed_by_its_columns(imported, tmp_path):
    expected = imported(CLEAN).curves
    frame = expected.drop(columns="greedy_score").set_index(["arm", "seed"])
    pd.testing.assert_frame_equal(ecorl_ma.import_curves(frame, tmp_path / "b").curves, expected)


def test_sb3_logs_are_named_by_their_folders(tmp_path, no_page):
    for place, folder in enumerate(["a2c_3", "a2c_4/eval", "ppo/seed7", "ppo/8", "td3"]):
        (tmp_path / "logs" / folder).mkdir(parents=True)
        returns = [[place, place + 2], [10, 20]]
        np.savez(tmp_path / "logs" / folder / "evaluations", timesteps=[50, 100], results=returns)
    curves = ecorl_ma.import_curves(tmp_path / "logs", tmp_path / "out").curves
    first = curves.query("step == 50")[["arm", "seed", "score"]].to_numpy().tolist()
    assert first == [["a2c", 3, 1], ["a2c", 4, 2], ["ppo", 7, 3], ["ppo", 8, 4], ["td3", 0, 5]]
    np.savez(tmp_path / "logs/td3/evaluations", timesteps=[1], results=np.array([{}], object))
    with pytest.raises(ecorl_ma.InputError, match=r"td3.evaluations\.npz is not a log"):
        ecorl_ma.import_curves(tmp_path / "logs", tmp_path / "other")


def test_imported_arms_stand_beside_trained_ones_and_are_marked(study, ecorl, tmp_path):
    moved = {"set_dynamics": 0.5}
    directory = study(Arm("none", [0.1, 0.2, 0.3, 0.2, 0.1]), Arm("a", [0.2] * 5, "a", moved))
    runs = [("ppo", 1234 + seed, {1000: 0.8, 5000: 0.9, 9000: 0}) for seed in range(6)]
    (tmp_path / "ppo.csv").write_text(table(*runs))
    outcome = ecorl("import", "ppo.csv", "--out", directory)
    assert outcome.code == 0, outcome.err
    row = ecorl_ma.load(directory).summary.iloc[-1]
    expected = ["ppo", "imported", "none", "higher", 0, pytest.approx(0.85)]
    assert row[["arm", "origin", "baseline", "auc_verdict", "pending", "auc"]].tolist() == expected
    page = (directory / "report.html").read_text(encoding="utf-8")
    assert "mark imported" in page and "ppo.csv" in page and "cut at step 5,000" in page
    with pytest.raises(ecorl_ma.InputError, match="was imported"):
        ecorl_ma.load(directory).student("ppo")


def test_in_a_study_with_groups_the_user_chooses_one(study, imported):
    text = table(*[("ppo", seed, {0: 2, 5000: 2}) for seed in range(8)])
    study(*crossed())
    assert pd.isna(imported(text, "study").summary["baseline"].iloc[-1])
    assert imported(text, "study", beside="far / auto").summary["baseline"].iloc[-1] == "far / none"


def test_a_second_import_adds_seeds_and_never_mixes_other_curves(imported):
    imported(CLEAN)
    more = imported(CLEAN.replace("1.5", "1.6") + "ppo,2,0,0\nppo,2,2000,0")
    assert more.summary[["arm", "seeds"]].to_numpy().tolist() == [
        ["ppo", 2],
        ["sac é", 1],
        ["sac é #2", 1],
    ]


def test_arms_can_be_trained_beside_imported_ones(imported, tmp_path):
    imported(table(("theirs", 4242, {0: 0, 100: 1, 200: 1})))
    summary = ecorl_ma.load(run(tmp_path / "out")).summary.set_index("arm")
    assert summary["seeds"].to_dict() == {"theirs": 1, "none": 2}
    assert (summary["pending"].sum(), summary.loc["theirs", "baseline"]) == (0, "none")


def test_a_stop_at_any_moment_leaves_a_study_that_the_command_finishes(
    imported, tmp_path, monkeypatch
):
    expected, out = imported(CLEAN).curves, tmp_path / "stopped"

    def command():
        add_curves(tmp_path / "curves.csv", out, None, None, None, None, None, [1, 1], "score")

    def check():
        if (out / "study.json").exists():
            assert ecorl_ma.load(out).summary[["seeds", "pending"]].to_numpy().sum() == 2

    assert interrupted_at_every_rename(command, check, monkeypatch) == 6
    pd.testing.assert_frame_equal(ecorl_ma.load(out).curves, expected)
