"""The main job from end to end: compare, report, watch, list and load."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import ecorl_ma
from ecorl_ma.cli.app import app
from ecorl_ma.registry.loading import registered

pytestmark = pytest.mark.usefixtures("no_page")

TINY = ["--steps=250", "--lesson-steps=50", "--eval-every=100", "--validation=tasks=5,steps=10"]
HERE = ["--workers=1", "--out=my study"]


@pytest.fixture
def compare(ecorl):
    return lambda *arguments: ecorl("compare", *TINY, *HERE, *arguments)


def stored_runs(directory="my study"):
    return {path: path.read_bytes() for path in Path(directory).glob("runs/*/*/*")}


def test_compare_writes_what_it_prints_and_python_gives_the_same(compare):
    teachers = ["none", "linear:every=50", "fixed"]
    code, out, err = compare(
        "--task=hunting:size=5", *(f"--teacher={name}" for name in teachers), "--seeds=2"
    )
    assert code == 0
    assert "6 runs of 250 steps" in err
    assert out.index("\nnone") < out.index("\nlinear:every=") < out.index("\nfixed")
    assert Path(out.splitlines()[-1].removeprefix("Report: ")).is_file()

    loaded = ecorl_ma.load("my study")
    assert loaded.curves[["arm", "seed", "step"]].values.tolist() == [
        [arm, seed, step] for arm in teachers for seed in (0, 1) for step in (0, 100, 200, 250)
    ]
    summary = pd.read_csv("my study/summary.csv")
    pd.testing.assert_frame_equal(summary.loc[:, :"auc_high"], loaded.summary.loc[:, :"auc_high"])

    budget = {"steps": 250, "lesson_steps": 50, "eval_every": 100, "seeds": 2, "workers": 1}
    validation = {"tasks": 5, "steps": 10}
    results = ecorl_ma.compare("hunting", teachers, size=5, validation=validation, **budget)
    assert results.directory.parent == Path("studies")
    pd.testing.assert_frame_equal(
        *(r.runs.filter(regex="(?<!seconds)$") for r in (results, loaded))
    )


def test_the_bare_command_runs_the_demo(compare):
    assert compare("--seeds=1").code == 0
    arms = json.loads(Path("my study/study.json").read_text())["arms"]
    assert [arm["name"] for arm in arms] == ["none", "uniform", "linear", "auto"]
    task, student = arms[0]["task"], arms[0]["student"]
    assert (task["name"], student["name"], arms[0]["episodic"]) == (
        "tool-making",
        "double-dqn",
        False,
    )
    assert (task["options"]["resources"], task["options"]["dynamics"]) == (1, 0.05)


def test_a_student_that_learns_scores_between_the_floor_and_the_ceiling(compare):
    students = ["--student=tabular-q", "--student=planner"]
    assert compare("--task=robot", "--teacher=none", *students, "--seeds=1").code == 0
    results = ecorl_ma.load("my study")
    learner, planner = results.summary.itertuples()
    assert results.curves["score"].iloc[0] < 1
    assert learner.floor < learner.final <= planner.final == planner.ceiling == 1


@pytest.mark.parametrize("recall", [False, True])
def test_a_teacher_moves_on_in_a_life_and_one_without_grip_is_pointed_out(compare, recall):
    # In so large a room a random student never solves, so nothing respawns.
    task = f"--task=hunting:size=30,resources=1,recall={recall}"
    out = compare(task, "--student=random", "--teacher=linear:every=100", "--seeds=1").out
    (log,) = Path("my study").glob("runs/*/*/lessons.csv")
    lessons = pd.read_csv(log)
    assert lessons["set_spawn_distance"].tolist() == [2, 2, 3, 3, 4]
    assert lessons["episodes"].sum() == 0
    assert (lessons["spawn_max"] <= lessons["set_spawn_distance"]).all()
    assert lessons["spawns"][1:].any() == recall
    assert ("had almost no effect" in " ".join(out.split())) != recall


def test_report_and_watch_read_a_study_and_change_no_run(compare, ecorl):
    arms = ["--teacher=none", "--teacher=fixed", "--seeds=2", "--first-seed=7"]
    table = compare("--task=hunting:size=5", *arms).out
    before, summary = stored_runs(), Path("my study/summary.csv").read_bytes()
    Path("my study/summary.csv").unlink()
    assert ecorl("report", "my study") == (0, table, "")
    assert Path("my study/summary.csv").read_bytes() == summary

    chosen = ecorl("watch", "my study", "--arm=none", "--seed=8", "--tasks=2", "--out=a/b.GIF")
    assert chosen == (0, "none, seed 8: a/b.GIF\n", "")
    with Image.open("a/b.GIF") as gif:
        assert gif.n_frames >= 2
    assert stored_runs() == before

    shown, _, path = ecorl("watch", "my study", "--tasks=1").out.strip().partition(": ")
    assert (shown, Path(path).name) == ("fixed, seed 7", "watch.gif")
    assert "the nearest is 'fixed'" in ecorl("watch", "my study", "--arm=fix").err
    assert "its finished seeds: 7, 8" in ecorl("watch", "my study", "--seed=0").err


def test_a_failing_teacher_fails_its_own_runs_and_the_exit_code(compare):
    Path("mine.py").write_text("def late(report):\n    return {'alpha': 1 / (report.step < 100)}\n")
    arms = ["--teacher=mine.py:late", "--teacher=none", "--seeds=1"]
    code, _, err = compare("--task=robot", "--student=random", *arms)
    assert code == 1
    assert "teacher mine.py:late failed at step 100: ZeroDivisionError" in err
    assert "Traceback" not in err
    assert ecorl_ma.load("my study").runs["status"].tolist() == ["failed", "finished"]


def test_a_folder_of_the_users_own_files_is_left_alone(compare):
    Path("my study").mkdir()
    Path("my study/summary.csv").write_text("mine")
    code, _, err = compare("--task=robot", "--student=random")
    assert (code, err.count("\n")) == (2, 1)
    assert [path.read_text() for path in Path("my study").iterdir()] == ["mine"]


def test_a_folder_under_the_home_sign_is_found_again(ecorl, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    robot = ["--task=robot", "--student=random", "--teacher=none", "--seeds=1", "--workers=1"]
    assert ecorl("compare", *TINY, *robot, "--out=~/study").code == 0
    assert ecorl_ma.load("~/study").directory == tmp_path / "home" / "study"
    assert ecorl("watch", "~/study", "--tasks=1", "--out=~/clip.gif").code == 0
    assert (tmp_path / "home" / "clip.gif").is_file()


SPY = """
import json, pathlib, sys, threadpoolctl
{imports}

def spy(report):
    torch = sys.modules.get("torch")
    pools = {{pool["num_threads"] for pool in threadpoolctl.threadpool_info()}}
    seen = {{"torch": torch and torch.get_num_threads(), "pools": sorted(pools)}}
    pathlib.Path({out!r}).write_text(json.dumps(seen))
    return {{}}
"""


@pytest.mark.parametrize(("imports", "torch_threads"), [("", None), ("import torch", 1)])
def test_a_worker_runs_one_thread_and_imports_torch_only_if_need_be(
    imports, torch_threads, ecorl, tmp_path, monkeypatch
):
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.setenv(name, "2")
    Path("spy.py").write_text(SPY.format(imports=imports, out=str(tmp_path / "seen.json")))
    arguments = ["--teacher=spy.py:spy", "--student=double-dqn:collect_steps=100", "--seeds=1"]
    assert ecorl("compare", *TINY, *arguments, "--workers=2").code == 0
    assert json.loads(Path("seen.json").read_text()) == {"torch": torch_threads, "pools": [1]}


def test_the_imports_and_the_help_load_no_heavy_library(tmp_path):
    script = (
        "import atexit, sys, ecorl_ma.cli, students, teachers\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
        "ecorl_ma.cli.main()"
    )
    command = [sys.executable, "-c", script, "compare", "--help"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    heavy = {"torch", "pandas", "matplotlib", "numba", "scipy", "sklearn", "fastapi", "distributed"}
    assert done.stdout.startswith("Usage: ecorl compare")
    assert heavy & set(done.stderr.split()) == set()


def test_help_and_version(ecorl):
    assert ecorl("--version") == (0, f"ecorl-ma {ecorl_ma.__version__}\n", "")
    assert ecorl() == ecorl("-h")
    for command in app.registered_commands:
        name = command.name or command.callback.__name__.replace("_", "-")
        summary = command.callback.__doc__.partition("\n")[0]
        assert f"{name} {summary}" in " ".join(ecorl().out.split())
        assert ecorl(name, "--help").out.startswith(f"Usage: ecorl {name}")


def test_list_shows_every_plug_in_with_its_options(ecorl):
    code, out, _ = ecorl("list")
    names = [line.split()[0] for line in out.splitlines() if line[:2] == "  " != line[1:3]]
    assert code == 0
    assert names == [n for kind in ("task", "teacher", "student") for n in sorted(registered(kind))]
    assert "unavailable" not in out
    assert "widen_at=0.7" in ecorl("list", "teachers").out
    assert "hunting" not in ecorl("list", "teachers").out
    linear = " ".join(ecorl("list", "linear").out.split())
    assert linear.startswith("Teachers linear Ramps")
    assert linear.endswith("all together. options: every, knobs, start, stop, in_order=false")
    assert (
        "\n" + " " * 22 + "knobs: The knobs to control; by default" in ecorl("list", "linear").out
    )


def test_every_public_name_exists_and_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "interface.md").read_text(encoding="utf-8")
    assert all(hasattr(ecorl_ma, name) for name in ecorl_ma.__all__)
    assert [n for n in ecorl_ma.__all__ if f"`{n}`" not in manual and f"`{n}(" not in manual] == []
