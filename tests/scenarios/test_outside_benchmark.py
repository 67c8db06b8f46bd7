from pathlib import Path

import pytest

from ecorl_ma.apps.reproduce.running import _studies
from ecorl_ma.apps.reproduce.scenario import Request
from ecorl_ma.experiment import Scores
from ecorl_ma.study.spec import declare
from scenarios import outside_benchmark as outside
from scenarios.shipped import SHIPPED

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.filterwarnings("ignore:.*is text, so students do not see it")


@pytest.mark.parametrize("task", outside.FILES)
def test_each_task_is_run_as_compare_runs_its_file_with_no_options(task):
    def facts(study):
        arms = [
            (a.teacher.label, a.student.label, a.episodic, a.reward, a.lesson_steps, a.worlds)
            for a in study.arms
        ]
        return arms, list(study.seeds), study.steps, study.eval_every, study.validation

    setups = [outside.setup(task, teacher) for teacher in outside.TEACHERS]
    [(_, ours)] = _studies({each: range(each.seeds) for each in setups}, Path(), by_seed=False)
    assert facts(ours) == facts(declare(setups[0].make_task, None))
    shipped = Scores.read(SHIPPED / "outside-benchmark.csv")
    assert {every for each in setups for every in shipped[each]["eval_every"]} == {ours.eval_every}


def test_its_doorkey_is_the_readmes():
    path = Path(outside.setup("DoorKey", "none").make_task)
    assert path.read_bytes() == (ROOT / "examples" / "doorkey.toml").read_bytes()


def test_an_added_teacher_gets_a_column_and_runs_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(outside, "FILES", {"MountainCar": outside.FILES["MountainCar"]})
    outside.scenario.run(Request(quick=True, out=tmp_path, workers=1, teachers=["fixed"], seeds=1))
    runs = Scores.read(tmp_path / "quick" / "outside-benchmark.csv")
    assert list(runs[outside.setup("MountainCar", "fixed")]["steps"]) == [1024]
    table = (tmp_path / "quick" / "outside-benchmark.md").read_text(encoding="utf-8")
    assert "| `auto` | `fixed` |" in table


def test_the_manual_has_the_table_that_the_shipped_scores_give(ecorl, tmp_path):
    assert ecorl("reproduce", "outside-benchmark", "--plot-only", "--out", "out").code == 0
    table = (tmp_path / "out" / "outside-benchmark.md").read_text(encoding="utf-8")
    assert table.count("\n") == 2 + 2 * len(outside.FILES)
    assert table in (ROOT / "docs" / "outside-benchmark.md").read_text(encoding="utf-8")
