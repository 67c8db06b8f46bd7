"""A stored study of each format still opens, a newer one is refused, and the manual has it all."""

import json
import re
import runpy
import shutil
from pathlib import Path

import pytest
from PIL import Image
from safetensors import safe_open
from study.helpers import DQN, TINY_FLAGS, results, run

import ecorl_ma
from ecorl_ma.results.records import (
    FORMAT,
    Analysis,
    ArmRecord,
    ImportedArm,
    PluginRecord,
    RunRecord,
    StudyRecord,
)
from ecorl_ma.results.stored import read_study

KEPT = Path(__file__).parent / "formats"


@pytest.fixture
def first_format(tmp_path):
    return shutil.copytree(KEPT / "1", tmp_path / "kept") / "study"


def test_each_format_has_a_kept_study():
    records = [json.loads(path.read_bytes()) for path in KEPT.glob("*/study/study.json")]
    assert sorted(record["format"] for record in records) == list(range(1, FORMAT + 1))


def test_format_1_gives_its_numbers(first_format):
    summary = ecorl_ma.load(first_format).summary.set_index("arm")
    assert list(summary.index) == ["none", "planned", "broken.py:decide", "uniform"]
    assert list(summary.loc["broken.py:decide", ["seeds", "failed", "pending"]]) == [0, 1, 1]
    # By hand, from the two curves of three points.
    assert list(summary.loc["uniform", ["final", "auc"]]) == pytest.approx([0.562586, 0.531736])
    planned = read_study(first_format).runs[2]
    assert list(planned.lessons()["set_spawn_distance"]) == [2, 2, 3, 3]
    assert planned.visits().clip(min=0).sum(axis=(1, 2)).tolist() == [50] * 4


def test_format_1_has_a_report_and_a_clip(first_format, ecorl):
    assert ecorl("report", first_format).code == 0
    page = (first_format / "report.html").read_text(encoding="utf-8")
    assert "RuntimeError: on purpose" in page and "data:image/gif" in page
    assert ecorl("watch", first_format, "--arm=planned", "--tasks=1", "--out=a.gif").code == 0
    with Image.open("a.gif") as gif:
        assert gif.n_frames > 1


@pytest.mark.parametrize("lost", [False, True], ids=["whole", "without study.json"])
def test_format_1_is_resumed_and_extended(first_format, ecorl, no_page, lost, monkeypatch):
    monkeypatch.setattr("students.TabularQ.revision", 1)  # or its runs are of another student
    before = results(first_format)
    if lost:
        (first_format / "study.json").unlink()
    command = ["compare", first_format.with_name("study.toml"), "--workers=1", "--seeds=3"]
    code, _, err = ecorl(*command, "--task=robot", "--teacher=uniform", "--student=tabular-q")
    assert code in (0, 1) and "1 run of 200 steps, 2 finished earlier" in err
    assert before.items() < results(first_format).items()
    assert ecorl_ma.load(first_format).summary.set_index("arm").loc["uniform", "seeds"] == 3


def test_format_1_is_refused_where_a_default_has_changed(first_format, ecorl):
    code, _, err = ecorl("compare", first_format.with_name("study.toml"), "--teacher=none")
    assert code == 2 and "student option learning_rate was 0.001, is now 0.0005" in err


def test_format_1_with_python_objects_is_extended_on_request(first_format, monkeypatch, no_page):
    monkeypatch.chdir(first_format.with_name("python"))
    monkeypatch.setattr("teachers.Linear.revision", 1)  # or its runs are of another teacher
    monkeypatch.setattr("students.TabularQ.revision", 1)
    study = runpy.run_path("declared.py")["STUDY"] | {"out": "study", "seeds": 2}
    before = results("study")
    with pytest.raises(ecorl_ma.InputError, match=r"builds it differently.*--keep-runs"):
        ecorl_ma.compare(**study)
    from_files = {name: study["teachers"][name] for name in ("file", "file with a folder")}
    only_unknown = r"\(in arm 'file with a folder', it is not known whether utils/below\.py [^;]*\)"
    with pytest.raises(ecorl_ma.InputError, match=f"{only_unknown}.*start again.*--keep-runs"):
        ecorl_ma.compare(**study | {"teachers": from_files})
    assert list(ecorl_ma.compare(**study, keep_runs=True).summary["seeds"]) == [2] * 7
    assert before.items() < results("study").items()


def test_format_2_gives_its_numbers():
    study = read_study(KEPT / "2/study")
    assert [list(run.curve()["step"]) for run in study.runs] == [[0, 100, 200]] * 2
    assert study.runs[0].record.visit_entropy == 2.935831777365845


def test_format_3_gives_its_numbers_and_its_log():
    summary = ecorl_ma.load(KEPT / "3/study").summary
    assert summary[["arm", "seeds", "auc"]].to_numpy().tolist() == [
        ["uniform", 2, 0.75],
        ["ppo", 1, 0.5],
    ]
    added = [analysis.added for analysis in read_study(KEPT / "3/study").record.log()]
    assert added == [{"uniform": [0]}, {"uniform": [1]}, {"ppo": [7]}]


@pytest.mark.parametrize("name", ["study.json", "run.json"])
@pytest.mark.parametrize(
    "command", [["report"], ["watch"], ["compare", "--task=robot", "--teacher=none", "--out"]]
)
def test_a_newer_format_is_refused_and_left_as_it_is(first_format, ecorl, name, command):
    path = next(first_format.rglob(name))
    path.write_text(newer := json.dumps({"format": FORMAT + 1, "unheard of": True}))
    code, _, err = ecorl(*command, first_format, *(TINY_FLAGS if "compare" in command else []))
    assert code == 2 and f"{name} has format {FORMAT + 1}" in err and "upgrade" in err
    assert path.read_text() == newer


def test_the_manual_names_every_file_column_and_field(tmp_path):
    manual = (KEPT.parents[2] / "docs/formats.md").read_text(encoding="utf-8")
    (folder,) = run(tmp_path, "none", DQN, "hunting", seeds=1).glob("runs/*/*")
    names = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    for record in (StudyRecord, Analysis, ArmRecord, ImportedArm, PluginRecord, RunRecord):
        names |= {name for name, field in record.model_fields.items() if not field.exclude}
    for table in folder.glob("*.csv"):
        names |= set(re.sub(r"set_\w+", "set_KNOB", table.read_text()).splitlines()[0].split(","))
    assert [name for name in names if f"`{name}`" not in manual] == []
    for name in ("weights", "visits"):
        with safe_open(folder / f"{name}.safetensors", "numpy") as arrays:
            assert arrays.metadata() == {"ecorl_ma_format": str(FORMAT)}
