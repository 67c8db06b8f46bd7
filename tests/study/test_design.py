"""--factor, --baseline and --max-seeds, from the command to the stored study."""

import contextlib
import inspect
import shutil
from pathlib import Path

import pandas as pd
import pytest
from study.helpers import TINY, TINY_FLAGS, results, run
from typer.main import get_command

import ecorl_ma
from ecorl_ma import InputError
from ecorl_ma.apps.watch import watch
from ecorl_ma.cli.app import app
from ecorl_ma.report.answer import answer
from ecorl_ma.report.setup import setup
from ecorl_ma.results.stored import read_study
from ecorl_ma.results.summary import read_findings
from ecorl_ma.study import store
from ecorl_ma.study.options import Options
from ecorl_ma.study.spec import declare, study_of
from ecorl_ma.study.study_file import read_study_file


def until_decided(sequential):
    """The random student scores below the planner, and the planner's twin never differs from it."""
    students = ["planner", "random", f"{sequential.parent}/twin.py:Twin"]
    return {"student": students, "seeds": 3, "max_seeds": 11}


@pytest.fixture(scope="module")
def sequential(tmp_path_factory):
    out = tmp_path_factory.mktemp("sequential") / "out"
    twin = "from students.references import Planner\nclass Twin(Planner): ...\n"
    out.with_name("twin.py").write_text(twin)
    return run(out, **until_decided(out))


def test_only_undecided_arms_get_more_seeds(sequential):
    summary = ecorl_ma.load(sequential).summary
    assert list(summary["seeds"]) == [11, 6, 11]
    assert list(summary["auc_verdict"][1:]) == ["lower", "undecided"]
    assert not summary["pending"].any()


def test_a_later_report_allows_for_the_repeated_analyses(sequential):
    # A sweep of 6 seeds by 11 tied ones has p = 1/12376. Holm doubles it; four looks treble it.
    p = ecorl_ma.load(sequential).comparisons.query("measure == 'auc'")["p"].iloc[0]
    assert 2.5 * 2 / 12376 < p < 4 * 2.1 / 12376


def test_an_interrupted_study_resumes_to_the_same_runs_and_log(sequential, monkeypatch):
    out = sequential.with_name("interrupted")
    pending = set()

    def check():
        if (out / "study.json").exists():
            pending.add(ecorl_ma.load(out).summary["pending"].sum())

    def stop_at_a_few(folder, record, files):
        if record.seed in (1, 4, 7) and (folder.parent.name[-1], record.seed) not in stopped:
            stopped.add((folder.parent.name[-1], record.seed))
            raise KeyboardInterrupt
        write_run(folder, record, files)

    stopped, write_run = set(), store.write_run
    monkeypatch.setattr(store, "write_run", stop_at_a_few)
    while True:
        with contextlib.suppress(KeyboardInterrupt):
            run(out, **until_decided(out))
            break
        check()
    assert len(stopped) >= 3 and min(pending) > 0
    assert results(out) == results(sequential)
    assert read_study(out).record.analyses == read_study(sequential).record.analyses


def test_a_plain_command_is_one_more_analysis(sequential, tmp_path):
    out = run(shutil.copytree(sequential, tmp_path / "out"), student="planner", seeds=[11])
    log = read_study(out).record.log()
    batches = [[0, 1, 2], [3, 4, 5], [6, 7, 8], [9, 10], [11]]
    assert [analysis.added["planner / none"] for analysis in log] == batches
    assert [analysis.plan for analysis in log] == [[3, 6, 9, 11]] * 4 + [[]]
    assert not ecorl_ma.load(out).summary["pending"].any()


def test_batches_follow_the_given_seeds_and_are_at_most_ten():
    assert declare("robot", "none", seeds=[7, 3], max_seeds=5).batches == [[7, 3], [8, 9], [10]]
    batches = declare("robot", "none", seeds=2, max_seeds=200).batches
    assert [len(batch) for batch in batches] == [2] + [22] * 9


def test_the_baseline_is_kept_and_may_be_a_stored_arm(tmp_path):
    run(tmp_path, {"plain": "none", "mixed": "uniform"}, seeds=1)
    run(tmp_path, "fixed:alpha=0.5", seeds=1, baseline="mixed")
    run(tmp_path, "fixed:alpha=0.6", seeds=1)
    assert list(ecorl_ma.load(tmp_path).summary["baseline"]) == ["mixed"] * 4


def test_arms_added_later_are_named_for_all_that_differs(tmp_path):
    run(tmp_path, "none", "tabular-q:epsilon=0.5", seeds=1)
    run(tmp_path, "uniform", episodic=True, seeds=1)
    findings = read_findings(tmp_path)
    names = ["one life / tabular-q:epsilon=0.5 / none", "episodic / tabular-q / uniform"]
    assert list(findings.summary["arm"]) == list(findings.curves["arm"].unique()) == names
    assert findings.summary["auc_verdict"].isna().all()
    assert answer(findings)[1].endswith(
        "also differs in episodic (episodic against one life) and student (tabular-q against "
        "tabular-q:epsilon=0.5)."
    )
    with pytest.raises(InputError, match="its finished seeds: 0"):
        watch(tmp_path, names[0], seed=9, tasks=1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"factor": "studnet"}, "unknown factor 'studnet'; the nearest is 'student'"),
        ({"factor": "lesson-steps"}, "lesson_steps is the same in every arm"),
        ({"baseline": "unifrom"}, "unknown baseline 'unifrom'; the nearest is 'uniform'"),
        ({"max_seeds": 1}, "max_seeds=1 is below seeds=2"),
        ({"max_seeds": 2.5}, "max_seeds=2.5"),
        ({"max_seeds": 1001}, "seeds from 1000 up are for tuning"),
    ],
)
def test_a_bad_design_is_refused_before_anything_is_written(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path / "out", ["none", "uniform"], **settings)
    assert not (tmp_path / "out").exists()


def test_the_command_a_study_file_and_python_declare_the_same(ecorl, no_page):
    Path("s.toml").write_text('max-seeds = 3\nfactor = "student"\nbaseline = "random"\n')
    shared = ["--task", "robot", "--teacher", "none", "--seeds", "2", "--workers", "1", *TINY_FLAGS]
    shared += ["--student", "planner", "--student", "random"]
    flags = ["--max-seeds", "3", "--factor", "student", "--baseline", "random"]
    assert ecorl("compare", *shared, *flags, "--out", "a").code == 0
    assert ecorl("compare", "s.toml", *shared, "--out", "b").code == 0
    design = {"max_seeds": 3, "factor": "student", "baseline": "random", "workers": 1}
    ecorl_ma.compare("robot", "none", ["planner", "random"], **TINY, **design, out="c")
    a, b, c = (pd.read_csv(f"{out}/summary.csv").drop(columns="seconds") for out in "abc")
    assert a.equals(b) and a.equals(c)
    assert (list(a["seeds"]), a["baseline"][0]) == ([3, 3], "random / none")


def test_the_setup_shows_the_values_used_for_options_left_unset(tmp_path):
    shared, _ = setup(read_findings(run(tmp_path, task="tool-making", seeds=1)))
    assert "size=8" in shared["task"] and "spawn_distance=10" in shared["task"]
    assert "discount=0.9," in shared["student"]
    assert not any("null" in text for text in shared.values())


def test_the_demo_s_arms_have_plain_names():
    demo = study_of(Options(**read_study_file(Path(__file__).parents[2] / "examples/demo.toml")))
    assert [arm.name for arm in demo.arms] == ["none", "linear", "auto"]
    assert demo.seeds[0] == 0


def test_the_flags_the_keywords_and_the_manual_have_the_same_options():
    flags = {flag for p in get_command(app).commands["compare"].params for flag in p.opts}
    flags = {flag[2:].replace("-", "_") for flag in flags if flag.startswith("--")}
    assert flags == set(inspect.signature(ecorl_ma.compare).parameters) - {
        "options",
        "on_validation",
    }
    manual = (Path(__file__).parents[2] / "docs/studies.md").read_text(encoding="utf-8")
    assert [flag for flag in flags if f"`--{flag.replace('_', '-')}`" not in manual] == []


def test_a_dry_run_from_python_takes_the_flags_names_and_writes_nothing(tmp_path):
    options = TINY | {"suite": "low:alpha=0.5", "dry_run": True, "out": tmp_path / "out"}
    planned = ecorl_ma.compare("robot", teacher=["none", "uniform"], student="random", **options)
    assert planned.summary[["arm", "pending"]].to_numpy().tolist() == [["none", 2], ["uniform", 2]]
    assert not (tmp_path / "out").exists()
    with pytest.raises(InputError, match="teacher is given twice"):
        ecorl_ma.compare("robot", "none", teachers="uniform", **options)
    with pytest.raises(InputError, match="'sedes'; the nearest is 'seeds'"):
        ecorl_ma.compare("robot", "none", sedes=3, **options)
