"""A branch's CSV gives the same run in an ordinary study, whatever happened along the way."""

import shutil
from pathlib import Path

import pytest
from teach_helpers import STUDENT, curve_of, decide, hand_over, run_alone, settle, teaching

from ecorl_ma.apps.teach import payloads
from ecorl_ma.registry.loading import registered
from ecorl_ma.study.run import files_of

ROOT = Path(__file__).parents[3]
TINY = {"steps": 96, "lesson_steps": 32, "eval_every": 32, "validation": "tasks=2,steps=4"}


@pytest.fixture(autouse=True)
def short_clips(monkeypatch):
    monkeypatch.setattr("ecorl_ma.apps.teach.look.CLIP_STEPS", 2)


def assert_replays(session, tmp_path, **options):
    teacher = f"schedule:file={session.folder.schedule(session.teaching.branch)}"
    replay = run_alone(tmp_path / "replay", teacher=teacher, **options)
    assert session.status().phase == "finished"
    assert session.teaching.branch.curve == curve_of(replay)
    # Short curves are flat, but the weights and the visits would show any difference.
    for name, content in files_of(session.folder.load_life(session.teaching).run).items():
        if name.endswith(".safetensors"):
            assert content == (replay.folder / name).read_bytes(), name


UNFIT = {"sb3-sac", "sb3-td3", "team"}  # they need continuous actions, or several agents


@pytest.mark.parametrize("student", sorted(registered("student").keys() - UNFIT))
def test_every_student_replays_after_looks_a_restart_and_going_back(student, tmp_path):
    quick = student + {"dqn": ":learning_starts=16", "ppo": ":n_epochs=1"}.get(student[-3:], "")
    own = {"double-dqn": STUDENT, "ppo": "ppo:rollout_steps=32,batch_size=16"}
    options = TINY | {"student": own.get(student, quick)}
    with teaching(tmp_path / "taught", **options) as session:
        decide(session, 1, spawn_distance=2)
        decide(session, 1, spawn_distance=6)
    with teaching(tmp_path / "taught", **options) as session:
        session.go_back(session.teaching.turn, 2)
        settle(session).look(pictures=False)
        hand_over(session, 2, "uniform")
        assert_replays(session, tmp_path, **options)


@pytest.mark.parametrize(
    ("task", "episodic", "knobs"),
    [
        ("hunting:layout=walls", True, {"spawn_distance": 3, "dynamics": 0.1 + 0.2}),
        ("food-collector", False, {"spawn_distance": 12.345, "dynamics": 1e-5}),
        ("robot", False, {"alpha": 0.9, "beta": 0}),
        (f"{ROOT}/examples/mountain_car.py:task", True, {"start": -0.25}),
    ],
    ids=["hunting", "food", "robot", "gym"],
)
def test_every_kind_of_task_is_shown_shaped_and_replayed(task, episodic, knobs, tmp_path):
    options = TINY | {"task": task, "episodic": episodic, "reward": "sparse"}
    with teaching(tmp_path / "taught", **options) as session:
        decide(session, 2, **knobs)
        texts, pictures = session.look(pictures=False), payloads.look(session.look(pictures=True))
        assert len(texts.training) == 3 and all(texts.validation) and texts.validation
        assert all("data:image/gif" in pictures[clip] for clip in ("training", "validation"))
        assert all(knob.description for knob in session.teaching.arm.knobs)
        decide(session, 1)
        assert_replays(session, tmp_path, **options)
    (lessons,) = tmp_path.glob("replay/runs/*/*/lessons.csv")
    header, first, *_ = (line.split(",") for line in lessons.read_text().splitlines())
    used = {name: float(first[header.index(f"set_{name}")]) for name in knobs}
    assert used == pytest.approx(knobs)


def test_a_probing_teacher_replays_without_its_probes_even_if_checkpoints_are_lost(tmp_path):
    options = {"steps": 590}
    with teaching(tmp_path / "taught", **options) as session:
        decide(session, 3, spawn_distance=4)
        hand_over(session, 6, "mastery:tasks=1")
        assert session.folder.load_life(session.teaching).run.curriculum.probes.spent > 0
    shutil.rmtree(tmp_path / "taught" / "checkpoints")
    with teaching(tmp_path / "taught", **options) as session:
        decide(session, 3, spawn_distance=3)
        assert_replays(session, tmp_path, **options)


def test_the_baseline_is_the_linear_teacher_on_the_same_seed(tmp_path):
    with teaching(tmp_path / "taught") as session:
        decide(session, 2, spawn_distance=2)
        while session.work():
            pass
        assert session.status().baseline == curve_of(run_alone(tmp_path / "linear"))
        assert len({score for _, score in session.status().baseline}) > 1


@pytest.mark.usefixtures("no_page")
def test_only_a_persons_schedule_is_said_to_have_seen_validation_scores(ecorl, tmp_path):
    with teaching(tmp_path / "taught") as session:
        decide(session, 1, spawn_distance=2)
    shutil.copy(ROOT / "scenarios" / "scripted_slow_schedule.csv", tmp_path / "scripted.csv")
    outcome = ecorl(
        *("compare", "--teacher=schedule:file=taught/branch-1.csv", "--teacher=scripted.csv"),
        *("--student=random", "--steps=500", "--seeds=1", "--workers=1", "--validation=tasks=2"),
    )
    text = " ".join(outcome.out.split())
    (note,) = [sentence for sentence in text.split(". ") if "seeing validation scores" in sentence]
    note = note[note.index('"') :]
    assert "branch-1.csv" in note and "scripted.csv" not in note
