import json

import numpy as np
import pytest
from teach_helpers import begin, curve_of, decide, hand_over, run_alone, settle, stored, teaching

from ecorl_ma import EcorlError, InputError
from ecorl_ma.apps.teach.answers import BadFields, suggest
from ecorl_ma.apps.teach.folder import schedule_csv
from ecorl_ma.apps.teach.session import OutOfTurn
from ecorl_ma.apps.teach.wording import decision_rows

HEADER = "step,spawn_distance,dynamics,decided_by\n"


@pytest.fixture
def session(tmp_path):
    with teaching(tmp_path) as session:
        yield session


@pytest.fixture
def one_lesson_a_slice(monkeypatch):
    monkeypatch.setattr("ecorl_ma.apps.teach.life.SLICE_SECONDS", 0)


def test_a_decision_is_on_disk_before_any_training(session, tmp_path):
    begin(session, 3, spawn_distance=3, dynamics=0.25)
    record = stored(tmp_path)
    (decision,) = record["branches"][0]["decisions"]
    assert (record["format"], decision["until"], decision["outcome"]) == (3, 150, None)
    assert (tmp_path / "branch-1.csv").read_text() == HEADER + "0,3,0.25,person\n"


def test_going_back_keeps_both_branches_and_the_same_choice_gives_the_same_curve(session, tmp_path):
    decide(session, 4, spawn_distance=2)
    decide(session, 8, spawn_distance=5)
    first = session.teaching.branch
    session.go_back(session.teaching.turn, 2)
    assert settle(session).status().step == 200
    assert suggest(session.teaching) == ({"spawn_distance": 5, "dynamics": 0.05}, 8)
    decide(session, 8, spawn_distance=5)
    assert session.teaching.branch.curve == first.curve
    assert len({score for _, score in first.curve}) > 1

    session.go_back(session.teaching.turn, 1)
    decide(settle(session), 1, spawn_distance=4)
    assert (tmp_path / "branch-3.csv").read_text() == HEADER + "0,4,0.05,person\n"
    session.switch(session.teaching.turn, 1)
    assert settle(session).teaching.branch == first
    assert (tmp_path / "branch-1.csv").read_text().endswith("0,2,0.05,person\n200,5,0.05,person\n")


def test_a_branch_on_which_nothing_was_tried_is_not_kept(session):
    decide(session, 1)
    session.go_back(session.teaching.turn, 1)
    session.switch(session.teaching.turn, 1)
    assert [branch.number for branch in session.teaching.branches] == [1]


@pytest.mark.usefixtures("one_lesson_a_slice")
def test_stopping_early_asks_again_where_training_had_got_to(session):
    begin(session, 10)
    for _ in range(3):
        session.work()
    session.stop(session.teaching.turn)
    status = settle(session).status()
    assert (status.phase, status.step, status.teaching.lessons_left) == ("asking", 150, 9)
    assert [step for step, _ in status.curve] == [0, 100, 150]
    assert session.folder.load_life(session.teaching).run.step == 150
    decide(session, 2)
    stopped, whole = (row.choice for row in decision_rows(session.teaching))
    assert stopped.startswith("3 lessons (stopped early, of 10):") and "stopped" not in whole


@pytest.mark.usefixtures("one_lesson_a_slice")
def test_the_baseline_goes_on_from_where_it_was(tmp_path):
    with teaching(tmp_path) as session:
        decide(session, 1)
        for _ in range(8):
            session.work()
        before = session.status().baseline
    with teaching(tmp_path) as session:
        assert session.status().baseline == before and before[-1][0] == 400
        assert sum(iter(session.work, False)) == 4
        assert session.status().baseline == curve_of(run_alone(tmp_path / "linear"))


def test_a_value_that_was_typed_holds_when_the_person_hands_over(session):
    decide(session, 1, dynamics=0.5)
    hand_over(session, 2, "mastery:tasks=1", dynamics="0.3")
    assert {s.shaping["dynamics"] for s in session.teaching.branch.decisions[1].settings} == {0.3}


def test_a_stored_hand_over_runs_no_file(tmp_path):
    file, ran = tmp_path / "theirs.py", tmp_path / "ran"
    file.write_text(f"def decide(report):\n    open({str(ran)!r}, 'w').close()\n    return {{}}")
    with teaching(tmp_path / "taught") as session:
        decide(session, 1)
        session.hand_over(session.teaching.turn, "2", {}, f"{file}:decide")
    ran.unlink(missing_ok=True)
    with teaching(tmp_path / "taught") as session:
        assert "hand over again" in session.status().notice and not ran.exists()
        hand_over(session, 2, f"{file}:decide")
        assert session.status().step == 150 and ran.exists()


def test_a_program_teacher_has_the_lessons_handed_over_as_its_budget(session, tmp_path):
    decide(session, 2, spawn_distance=6)
    hand_over(session, 3, "linear")
    rows = [
        f"{step},{far},0.05,person via linear\n" for step, far in [(100, 2), (150, 4), (200, 6)]
    ]
    assert (tmp_path / "branch-1.csv").read_text() == "".join([HEADER, "0,6,0.05,person\n", *rows])


def test_knobs_that_a_program_does_not_set_stay_as_the_person_set_them(session, tmp_path):
    decide(session, 1, spawn_distance=3, dynamics=0.5)
    hand_over(session, 1, "linear")
    (tmp_path / "plan.csv").write_text("step,dynamics\n50,0.25\n100,\n")
    hand_over(session, 3, str(tmp_path / "plan.csv"))
    settings = [s.shaping for d in session.teaching.branch.decisions for s in d.settings]
    assert [s["dynamics"] for s in settings] == [0.5, 0.5, 0.5, 0.25, 0.05]
    assert {s["spawn_distance"] for s in settings[2:]} == {settings[1]["spawn_distance"]}


@pytest.mark.usefixtures("one_lesson_a_slice")
def test_the_replay_file_holds_a_hand_overs_lessons_so_far(session, tmp_path):
    session.hand_over(session.teaching.turn, "5", {}, "linear")
    session.work(), session.work()
    rows = HEADER + "0,2,0.05,person via linear\n50,3,0.05,person via linear\n"
    shown = session.status().teaching
    assert (tmp_path / "branch-1.csv").read_text() == schedule_csv(shown, shown.branch) == rows
    assert len(settle(session).teaching.branch.decisions[0].settings) == 4


def test_a_teacher_that_crashes_is_taken_back_and_nothing_else_is_lost(session, tmp_path_factory):
    file = tmp_path_factory.mktemp("code") / "mine.py"
    file.write_text("def crash(report):\n    return {'dynamics': 0 / (report.step - 50) ** 2}\n")
    decide(session, 2)
    before = session.teaching.branch
    hand_over(session, 4, f"{file}:crash")
    status = session.status()
    assert (status.phase, status.step, session.teaching.branch) == ("asking", 100, before)
    assert "Decision 2 was taken back" in status.notice and "ZeroDivisionError" in status.notice


def test_an_answer_counts_once(session):
    turn, values = session.teaching.turn, {"spawn_distance": "2", "dynamics": "0"}
    session.decide(turn, "1", values)
    for _ in ("while it trains", "at the next question"):
        with pytest.raises(OutOfTurn):
            session.decide(turn, "1", values)
        settle(session)
    assert len(session.teaching.branch.decisions) == 1


@pytest.mark.parametrize(
    ("lessons", "knobs", "field", "words"),
    [
        (1, {"spawn_distance": 7}, "knob-spawn_distance", "from 2 to 6; the nearest is 6"),
        (1, {"spawn_distance": 2.5}, "knob-spawn_distance", "a whole number"),
        (1, {"spawn_distance": "2,5"}, "knob-spawn_distance", "a whole number from 2 to 6."),
        (1, {"dynamics": "0,1"}, "knob-dynamics", "a point and no comma"),
        (1, {"dynamics": "nan"}, "knob-dynamics", "a number from 0 to 1"),
        ("", {}, "lessons", "from 1 to 12"),
        ("inf", {}, "lessons", "the nearest is 12"),
    ],
)
def test_a_bad_value_names_its_field_and_changes_nothing(session, lessons, knobs, field, words):
    before = session.teaching
    with pytest.raises(BadFields) as refused:
        begin(session, lessons, **knobs)
    assert list(refused.value.messages) == [field] and words in refused.value.messages[field]
    assert session.teaching == before


def test_the_preview_holds_the_tiles_two_or_more_steps_from_the_student(session):
    look = session.look(pictures=False)
    tiles = np.array([line.split() for line in look.training[0].splitlines()[:6]])
    ((y, x),) = np.argwhere(tiles == "@")
    for (row, column), tile in np.ndenumerate(tiles):
        steps = abs(row - y) + abs(column - x)
        expected = np.nan if tile == "#" or steps < 2 else steps
        np.testing.assert_equal(look.spawn_distances[row, column], expected)


def test_recent_visits_count_the_last_decision_only(session):
    decide(session, 3)
    decide(session, 2)
    look = session.look(pictures=False)
    assert (look.visits.clip(0).sum(), look.recent_visits.clip(0).sum()) == (250, 100)


def test_a_folder_that_is_in_use_or_holds_something_else_is_left_alone(tmp_path):
    def refusal(**options):
        before = (tmp_path / "teaching.json").read_bytes()
        with pytest.raises(EcorlError) as refused, teaching(tmp_path, **options):
            pass
        assert (tmp_path / "teaching.json").read_bytes() == before
        return str(refused.value)

    with teaching(tmp_path) as session:
        decide(session, 1)
        assert "another `ecorl teach` is running" in refusal()
    assert "steps was 600, is now 700" in refusal(steps=700)
    (tmp_path / "teaching.json").write_text(json.dumps(stored(tmp_path) | {"format": 99}))
    assert "has format 99" in refusal()
    (tmp_path / "teaching.json").write_text("{")
    assert "is damaged" in refusal()
    (tmp_path / "teaching.json").unlink()
    with pytest.raises(InputError, match="holds other files"), teaching(tmp_path):
        pass
