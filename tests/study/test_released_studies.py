"""Each kind of study that version 0.2.0 stored opens whole, with the numbers that it had then."""

import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest
from study.helpers import results, rewrite

import ecorl_ma
from ecorl_ma.report.cautions import cautions
from ecorl_ma.results.stored import read_study

KEPT = Path(__file__).parent / "formats/2"
MADE = runpy.run_path(str(KEPT / "made.py"))
TRAINED = ["continued", "continued/earlier/200", "evaluated", "file", "joined", "objects"]
TRAINED += ["sequential", "tuned"]
TABLES = ["summary", "comparisons", "suites", "suite_summary", "transfer", "transfer_scores"]


@pytest.fixture
def in_a_copy(tmp_path, monkeypatch, no_page):
    monkeypatch.chdir(shutil.copytree(KEPT, tmp_path / "kept"))


@pytest.mark.parametrize("name", sorted(path.parent.name for path in KEPT.glob("*/summary.csv")))
def test_its_tables_are_those_that_were_written_then(name):
    loaded = ecorl_ma.load(KEPT / name)
    for table in (table for table in TABLES if (KEPT / name / f"{table}.csv").exists()):
        then, now = pd.read_csv(KEPT / name / f"{table}.csv"), getattr(loaded, table)
        then = then.loc[:, ~then.columns.str.contains("beats_first")]
        # A p-value now leaves some of the error rate for later analyses, and the order has less.
        kept = then.columns.drop("p", errors="ignore")
        pd.testing.assert_frame_equal(now[kept], then[kept], check_dtype=False)
        if "p" in then:
            assert now["p"].tolist() == pytest.approx(then["p"].tolist(), rel=0.05)


@pytest.mark.parametrize("name", TRAINED)
def test_its_students_give_their_stored_scores(name):
    given = MADE["with_objects"]() if name == "objects" else {}
    loaded = ecorl_ma.load(KEPT / name, **{k: given[k] for k in given.keys() & {"task", "student"}})
    last = loaded.curves.query("arm != 'ppo'").groupby(["arm", "seed"])["score"].last()
    assert last.any()
    for (arm, seed), score in last.items():
        assert loaded.student(arm, seed).score() == pytest.approx(score, abs=1e-9)


@pytest.mark.parametrize("name", ["evaluated", "sequential"])
def test_its_command_trains_nothing_again(name, in_a_copy, monkeypatch):
    monkeypatch.setattr("teachers.Linear.revision", 1)  # or its runs are of another teacher
    before, summary = results(name), ecorl_ma.load(name).summary
    again = ecorl_ma.compare(**MADE["QUICK"] | MADE["STUDIES"][name], out=name)
    assert results(name) == before
    pd.testing.assert_frame_equal(again.summary, summary)


def test_runs_on_a_revised_task_are_left_alone(in_a_copy):
    before, options = results("objects"), MADE["QUICK"] | MADE["with_objects"]() | {"seeds": 2}
    with pytest.raises(ecorl_ma.InputError, match="task revision was 2"):
        ecorl_ma.compare(**options, keep_runs=True, out="objects")
    assert results("objects") == before


def test_a_kept_checkpoint_goes_on_or_its_run_is_made_again(in_a_copy):
    options = MADE["QUICK"] | MADE["STUDIES"]["continued"] | {"steps": 600, "teachers": "none"}
    continued = ecorl_ma.compare(**options, out="continued").student("none")
    unbroken = ecorl_ma.compare(**options, out="unbroken").student("none")
    for name, weights in unbroken.weights().items():
        assert (continued.weights()[name] == weights).all()


@pytest.mark.parametrize("sign", ["a knob in the label", "the validation scores"])
def test_an_evaluation_that_ignored_its_task_is_left_out_with_a_warning(sign, in_a_copy):
    before = ecorl_ma.load("evaluated")
    folder = Path(before._findings.evaluations[0].folder)
    if sign == "a knob in the label":
        rewrite(folder / "evaluation.json", lambda old: old.update(task="hunting:dynamics=0.3"))
    else:
        for run in read_study("evaluated").runs:
            last = [run.curve()["score"].iloc[-1]]
            path = folder / run.arm.folder / run.folder.name / "run.json"
            rewrite(path, lambda old, last=last: old.update(scores=last))
    after = ecorl_ma.load("evaluated")
    for table in (after.transfer, after.transfer_scores):
        assert set(table["evaluation"]) == {"sweep of dynamics"}
    assert any(folder.name in warning for warning in cautions(after._findings))
    assert "size=6" not in after.table("markdown", "transfer")
