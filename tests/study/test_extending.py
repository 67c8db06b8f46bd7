"""A second command in the same folder adds to the study or is refused; it overwrites nothing."""

import json
import shutil

import pytest
from study.helpers import results, rewrite, run, snapshot

import ecorl_ma
from ecorl_ma import InputError


def test_more_seeds_and_arms_give_the_study_that_had_them_all_along(tmp_path, console):
    out = run(tmp_path / "out", "uniform", seeds=1)
    before = snapshot(out)
    del before[out / "study.json"]
    run(out, ["none", "uniform"], seeds=3, how={"console": console})
    assert "5 runs of 200 steps, 1 finished earlier" in console.file.getvalue()
    assert before.items() <= snapshot(out).items()
    assert list(ecorl_ma.load(out).summary["arm"]) == ["none", "uniform"]
    assert results(out) == results(run(tmp_path / "whole", ["none", "uniform"], seeds=3))


def test_arms_and_seeds_that_a_later_command_leaves_out_are_kept(tmp_path):
    run(tmp_path, "none", seeds=[0])
    run(tmp_path, "uniform", seeds=[7])
    found = ecorl_ma.load(tmp_path)
    assert found.runs[["arm", "seed"]].to_numpy().tolist() == [["none", 0], ["uniform", 7]]
    assert list(found.summary["pending"]) == [0, 0]


def test_another_spelling_or_name_is_the_same_arm(tmp_path, console):
    run(tmp_path, "fixed:alpha=0.5", seeds=1)
    run(tmp_path, {"half": "fixed: alpha = 5e-1"}, seeds=1, how={"console": console})
    assert "0 runs of 200 steps, 1 finished earlier" in console.file.getvalue()
    assert list(ecorl_ma.load(tmp_path).runs["arm"]) == ["half"]


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"steps": 400}, "steps was 200, is now 400"),
        ({"eval_every": 20}, "eval_every was 40, is now 20"),
        ({"lesson_steps": 40}, "lesson_steps was 20, is now 40"),
        ({"episodic": True}, "episodic was False, is now True"),
        ({"task": "robot:alpha=0.123"}, r"task option alpha was .*, is now 0\.123"),
        ({"student": "random"}, "student was tabular-q, is now random"),
        ({"validation": {"tasks": 4, "steps": 10}}, "validation tasks was 3, is now 4"),
        ({"seeds": [1000]}, "seeds from 1000 up are for tuning"),
    ],
)
def test_a_conflict_is_refused_with_the_difference(tmp_path, change, difference):
    before = snapshot(run(tmp_path, seeds=1))
    with pytest.raises(InputError, match=difference):
        run(tmp_path, **{"seeds": 1} | change)
    assert snapshot(tmp_path) == before


def test_a_plug_in_that_only_ever_failed_can_be_mended(tmp_path):
    for body in ("1 / 0", "{}"):
        (tmp_path / "mine.py").write_text(f"def go(report): return {body}")
        out = run(tmp_path / "out", f"{tmp_path}/mine.py:go", seeds=1)
    assert list(ecorl_ma.load(out).runs["status"]) == ["finished"]


def test_a_study_moves_with_its_files_and_names_no_home_folder(tmp_path, console):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/plan.csv").write_text("step,alpha\n0,0.5\n")
    run(tmp_path / "old/out", {"plan": "schedule:file=" + str(tmp_path / "old/plan.csv")}, seeds=1)
    (arm,) = json.loads((tmp_path / "old/out/study.json").read_text())["arms"]
    assert arm["teacher"]["options"]["file"] == "../plan.csv"
    new = shutil.move(tmp_path / "old", tmp_path / "new")
    run(new / "out", {"plan": new / "plan.csv"}, seeds=1, how={"console": console})
    assert "1 finished earlier" in console.file.getvalue()


def test_other_numerics_open_but_extend_only_on_request(tmp_path):
    (record,) = run(tmp_path, seeds=1).rglob("run.json")
    rewrite(record, lambda fields: fields.update(numerics=0))
    run(tmp_path, seeds=1)
    with pytest.raises(InputError, match=r"numerics version 0.*--mix-numerics"):
        run(tmp_path, seeds=2)
    run(tmp_path, seeds=2, how={"mix_numerics": True})
    assert len(ecorl_ma.load(tmp_path).runs) == 2


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match="holds other files and no study"):
        run(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["summary.csv"]


def test_arms_on_other_numbers_of_worlds_are_other_arms_and_are_not_compared(ecorl, no_page):
    flags = ["compare", "--task=robot", "--student=tabular-q", "--seeds=1", "--workers=1"]
    flags += ["--steps=24", "--lesson-steps=6", "--out=study"]
    assert ecorl(*flags, "--teacher=none").code == 0
    assert "worlds was unset, is now 3" in ecorl(*flags, "--teacher=none", "--worlds=3").err
    assert "a multiple of worlds=5" in ecorl(*flags, "--worlds=5").err
    assert ecorl(*flags, "--teacher=uniform", "--worlds=3").code == 0
    summary = ecorl_ma.load("study").summary
    assert list(summary["arm"]) == ["1 world / none", "3 worlds / uniform"]
    assert list(summary["group"]) == ["1 world", "3 worlds"]
