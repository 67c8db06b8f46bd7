"""A stored file that is cut or altered gives the original result or "is damaged", never another."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from study.helpers import DQN, results, run
from teach_helpers import decide, teaching

import ecorl_ma
from ecorl_ma import InputError
from ecorl_ma.adapters.teacher_file import TeacherNetwork
from ecorl_ma.apps.reproduce.scenario import read_json, write_json
from ecorl_ma.apps.teach.records import Teaching
from ecorl_ma.experiment import Scores
from ecorl_ma.results.records import StudyRecord
from ecorl_ma.results.stored import read_record, read_study
from ecorl_ma.study.checkpoints import read_checkpoint, write_checkpoint
from ecorl_ma.support.errors import EcorlError
from ecorl_ma.support.files import InputFile
from scenarios.shipped import SHIPPED
from teachers.meta import WEIGHTS

FORMAT_1 = Path(__file__).parent / "formats/1/study"


def cut(content, rng):
    """At any byte, or at the end of a line."""
    end = rng.integers(len(content))
    return content[: end if rng.random() < 0.5 else content.rfind(b"\n", 0, end) + 1]


def drop_line(content, rng):
    lines = content.splitlines(keepends=True)
    del lines[rng.integers(len(lines))]
    return b"".join(lines)


def drop_bytes(content, rng):
    start = rng.integers(len(content))
    return content[:start] + content[start + rng.integers(1, 9) :]


def alter(content, rng):
    """Any byte, or a digit for another, which leaves the file well formed."""
    digits = [place for place, byte in enumerate(content) if 48 <= byte <= 57]
    changed = bytearray(content)
    if rng.random() < 0.5:
        changed[rng.integers(len(content))] ^= rng.integers(1, 256)
    else:
        place = rng.choice(digits)
        changed[place] = 48 + (content[place] - 48 + rng.integers(1, 10)) % 10
    return bytes(changed)


def refusals(path, read, harms=(cut, drop_line, drop_bytes, alter), times=25):
    """How often `read()` refuses a harmed `path`. Whenever it does not, it gives the original."""
    content, original, refused = path.read_bytes(), read(), 0
    rng = np.random.default_rng(0)
    try:
        for harm in harms * times:
            path.write_bytes(harm(content, rng))
            try:
                assert read() == original, harm.__name__
            except EcorlError as error:
                # A format's digit may be altered into a later one.
                assert "is damaged" in str(error) or "format" in str(error) or "newer" in str(error)
                refused += 1
    finally:
        path.write_bytes(content)
    return refused


def contents(directory):
    """All that the package reads from a study."""
    study = read_study(directory)
    files = [
        (path.name, path.read_bytes())
        for stored in study.runs
        for path in sorted(stored.folder.iterdir())
        if path.name != "run.json"
    ]
    return study.record, [stored.record for stored in study.runs], files


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return run(tmp_path_factory.mktemp("whole"), "linear", DQN, "hunting:size=6")


@pytest.fixture
def study(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "study")


def again(study, **how):
    return run(study, "linear", DQN, "hunting:size=6", how)


def test_every_file_of_a_run(study):
    paths = sorted(study.glob("runs/*/seed-0/*"))
    assert {path.suffix for path in paths} == {".json", ".csv", ".safetensors", ".gif"}
    for path in paths:
        assert refusals(path, lambda: contents(study)) > 80, path.name


def test_study_json_with_and_without_its_copy(study):
    assert refusals(study / "study.json", lambda: contents(study)) < 3
    assert refusals(study / "study-copy.json", lambda: contents(study)) == 0
    (study / "study-copy.json").unlink()
    assert refusals(study / "study.json", lambda: contents(study)) > 80


def test_format_1_notices_what_is_cut_or_lost(tmp_path):
    study = shutil.copytree(FORMAT_1, tmp_path / "study")
    for path in sorted(study.glob("runs/none-*/seed-0/*")):
        harms = (cut, drop_line) if path.suffix == ".csv" else (cut,)
        assert refusals(path, lambda: contents(study), harms, times=10) > 8, path.name


def test_a_checkpoint(tmp_path):
    write_checkpoint(tmp_path, "key", b"state 1\nstate 2\n")
    path = tmp_path / "checkpoint.bin"
    assert refusals(path, lambda: read_checkpoint(tmp_path, "key")) == 100


def test_a_scenario_s_scores_and_details(tmp_path):
    shipped = Scores.read(SHIPPED / "figure-12.csv")
    shipped.write(scores := tmp_path / "scores.csv")
    assert Scores.read(scores).table.equals(shipped.table.assign(format=2))
    assert refusals(scores, lambda: Scores.read(scores).table.to_csv(), times=15) > 50
    write_json(details := tmp_path / "scores.json", "details", {1: [0.5, 12, "a"], 10: None})
    assert refusals(details, lambda: read_json(details, "details")) > 80


def test_a_trained_teacher(tmp_path):
    path = tmp_path / "mine.safetensors"
    path.write_bytes(TeacherNetwork.read(InputFile.read(WEIGHTS)).to_bytes())
    assert refusals(path, lambda: TeacherNetwork.read(InputFile.read(path)).to_bytes()) > 95


def test_a_teaching(tmp_path):
    with teaching(tmp_path, student="random") as session:
        decide(session, 2, spawn_distance=3)
    path = tmp_path / "teaching.json"
    assert refusals(path, lambda: read_record(path, Teaching)) > 80


@pytest.mark.parametrize("name", ["run.json", "curve.csv", "lessons.csv", "weights.safetensors"])
def test_a_damaged_run_is_named_and_run_again_on_request(whole, study, console, name):
    (path,) = study.glob(f"runs/*/seed-1/{name}")
    path.write_bytes(harmed := path.read_bytes()[:-7])
    for command in (ecorl_ma.load, again):
        with pytest.raises(InputError, match=f"seed-1/{name} is damaged: .*--redo-damaged"):
            command(study)
    again(study, redo_damaged=True, console=console)
    assert "1 run of 200 steps, 1 finished earlier" in console.file.getvalue()
    assert results(study) == results(whole)
    assert [kept.read_bytes() for kept in study.glob(f"damaged/*/seed-1/{name}")] == [harmed]


def test_a_run_in_another_seed_s_place_and_a_lost_table_are_damage(study):
    first, second = sorted(study.glob("runs/*/*"))
    shutil.copytree(first, second, dirs_exist_ok=True)
    (first / "lessons.csv").unlink()
    with pytest.raises(InputError, match=r"lessons\.csv is damaged: it is missing.*\(2 runs are"):
        ecorl_ma.load(study)


def test_weights_may_be_deleted_and_line_ends_converted(whole, study):
    for path in study.glob("runs/*/*/*"):
        if path.suffix in (".csv", ".json"):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        else:
            path.unlink()
    assert ecorl_ma.load(study).curves.equals(ecorl_ma.load(whole).curves)


def test_a_lost_study_json_comes_back_with_its_design(study, console):
    kept = read_study(
        run(study, "linear", DQN, "hunting:size=6", seeds=3, baseline="linear")
    ).record
    assert len(kept.analyses) == 2
    (study / "study.json").unlink()
    assert read_study(study).record == kept
    again(study, console=console)
    assert "restored from its copy" in console.file.getvalue()
    assert "0 runs of 200 steps, 2 finished earlier" in console.file.getvalue()
    assert read_record(study / "study.json", StudyRecord) == kept


def test_without_its_copy_it_is_rebuilt_from_the_runs_and_says_what_is_lost(whole, study, console):
    (study / "study.json").write_text("{")
    (study / "study-copy.json").unlink()
    with pytest.raises(InputError, match=r"study\.json is damaged: .*command rebuilds it"):
        ecorl_ma.load(study)
    with pytest.raises(InputError, match="eval_every was 40, is now 20"):
        run(study, "linear", DQN, "hunting:size=6", eval_every=20)
    run(study, "linear", DQN, "hunting:size=6", {"console": console}, seeds=1)
    assert "0 runs of 200 steps, 1 finished earlier" in console.file.getvalue()
    assert ecorl_ma.load(study).curves.equals(ecorl_ma.load(whole).curves)
    assert "--max-seeds" in read_study(again(study)).record.arms[0].history[0]


@pytest.mark.parametrize("other", [{"steps": 80}, {"steps": 240}, {"eval_every": 100}])
def test_a_run_copied_in_from_a_study_of_other_steps_is_refused(tmp_path, other):
    ours, theirs = run(tmp_path / "ours"), run(tmp_path / "theirs", seeds=[1], **other)
    shutil.copytree(theirs / "runs", ours / "runs", dirs_exist_ok=True)
    with pytest.raises(InputError, match=r"seed-1.curve\.csv is damaged: .* 200 steps by 40"):
        ecorl_ma.load(ours)
