"""`ecorl report DIR DIR2 --out DIR3`."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from study.helpers import interrupted_at_every_rename, results, run, snapshot

import ecorl_ma
from ecorl_ma.results.stored import read_study
from ecorl_ma.study.joining import join

pytestmark = pytest.mark.usefixtures("no_page")
BOTH = ["none", "uniform"]
FORMAT_1 = Path(__file__).parent / "formats" / "1"


def joined(out, *directories):
    return ecorl_ma.load(join([read_study(directory) for directory in directories], out))


def test_two_overlapping_halves_make_the_whole_study(tmp_path, ecorl):
    ours = run(tmp_path / "ours", BOTH, seeds=[0, 1])
    run(tmp_path / "theirs", {"nothing": "none", "any": "uniform"}, seeds=[1, 2])
    whole, before = run(tmp_path / "whole", BOTH, seeds=3), snapshot(ours)
    outcome = ecorl("report", "ours", "theirs", "--out", "joined")
    assert (outcome.code, "2 repeated runs counted once" in outcome.err) == (0, True)
    ours_and_theirs = ecorl_ma.load(tmp_path / "joined")
    pd.testing.assert_frame_equal(ours_and_theirs.curves, ecorl_ma.load(whole).curves)
    assert snapshot(ours) == before
    done = results(tmp_path / "joined")
    assert results(run(tmp_path / "joined", BOTH, seeds=3)) == done  # it is a study like any other
    assert "name its folder with --out" in ecorl("report", "ours", "theirs").err


def test_arms_of_one_name_and_other_settings_stay_apart(tmp_path):
    life = run(tmp_path / "life", seeds=[0])
    episodes = run(tmp_path / "episodes", seeds=[1], episodic=True)
    for _ in range(2):
        study = joined(tmp_path / "joined", life, episodes)
        runs = study.runs[["arm", "seed"]].to_numpy().tolist()
        assert runs == [["one life / none", 0], ["episodic / none", 1]]


@pytest.mark.parametrize(("theirs", "arms"), [("PACE = 1\n", 1), ("PACE = 2\n", 2)])
def test_code_is_compared_by_content_wherever_it_lies(theirs, arms, tmp_path):
    studies = []
    for seed, helper in enumerate(["PACE = 1\n", theirs]):
        (home := tmp_path / f"home-{seed}").mkdir()
        (home / "joining_pace.py").write_text(helper)
        (home / "mine.py").write_text("import joining_pace\ndef decide(report):\n    return {}\n")
        studies.append(run(home / "study", {"mine": f"{home}/mine.py:decide"}, seeds=[seed]))
    assert len(joined(tmp_path / "joined", *studies).summary) == arms


def test_a_paced_continuation_is_not_pooled_with_unbroken_runs(tmp_path):
    def study(name, **settings):
        how = {"keep_checkpoints": True}
        return run(tmp_path / name, ["none", "linear"], task="hunting", how=how, **settings)

    study("continued", seeds=[0], steps=80)
    both = joined(tmp_path / "joined", study("continued", seeds=[0]), study("unbroken", seeds=[1]))
    assert both.summary["seeds"].tolist() == [2, 1, 1]
    assert not list((tmp_path / "joined").rglob("*.bin"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"steps": 80}, "steps was 200, is now 80"),
        ({"eval_every": 20}, "eval_every was 40, is now 20"),
        ({"suites": "low:alpha=0.5"}, "different suites"),
        ({"seeds": [1000]}, "for tuning"),
    ],
)
def test_studies_that_cannot_be_one_are_refused(change, cause, tmp_path):
    ours, theirs = (
        run(tmp_path / "ours", seeds=1),
        run(tmp_path / "theirs", **{"seeds": 1} | change),
    )
    with pytest.raises(ecorl_ma.InputError, match=cause):
        joined(tmp_path / "joined", ours, theirs)
    assert not (tmp_path / "joined").exists()


def test_a_study_of_the_first_release_joins_a_new_one(tmp_path, ecorl):
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    as_then = "hidden=4,inventory_hidden=2,head_hidden=4,collect_steps=50,updates_per_step=0.125"
    student = f"--student=double-dqn:{as_then},learning_rate=0.001,tau=0.01"
    flags = ["--task=tool-making:size=5,recall=false", "--seeds=1", "--first-seed=2", "--workers=1"]
    ecorl("compare", "study.toml", student, *flags, "--out=new")
    old = ecorl_ma.load(tmp_path / "study")
    both = joined(tmp_path / "deeper" / "joined", tmp_path / "study", tmp_path / "new")
    assert both.summary["arm"].tolist() == old.summary["arm"].tolist()
    assert both.summary["seeds"].tolist() == [3, 3, 0, 2]


def test_a_stop_at_any_moment_leaves_a_study_that_the_command_finishes(tmp_path, monkeypatch):
    halves = [run(tmp_path / f"half-{seed}", seeds=[seed]) for seed in (0, 1)]
    scores = ecorl_ma.load(halves[1]).evaluate(workers=1, progress=False)
    out = tmp_path / "joined"

    def check():
        if (out / "study.json").exists():
            assert ecorl_ma.load(out).summary[["seeds", "pending"]].to_numpy().sum() == 2

    assert interrupted_at_every_rename(lambda: joined(out, *halves), check, monkeypatch) > 10
    assert results(out) == results(halves[0]) | results(halves[1])
    pd.testing.assert_frame_equal(ecorl_ma.load(out).transfer_scores, scores)
