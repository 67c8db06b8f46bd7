"""Starting the command again: after quitting, after an edit, and on a folder of format 1."""

import shlex
import shutil
from pathlib import Path

import pytest
from teach_helpers import decide, settle, stored, teaching

from ecorl_ma import InputError
from ecorl_ma.apps.teach import wording
from ecorl_ma.apps.teach.opening import open_session

TASK = """
import gymnasium
import ecorl_ma

class Paid(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    metadata = {"render_modes": ["rgb_array"]}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, 1.0, True, False, {}

    def render(self):
        raise RuntimeError("no screen")

task = ecorl_ma.GymTask(
    Paid,
    knobs=[ecorl_ma.Knob("x", 0, 1, 0)],
    apply=lambda env, shaping: None,
    success=lambda *result: False,
    score="return",
    horizon=1,
)
"""
OWN = {
    "task": "mine.py:task",
    "student": "random",
    "episodic": True,
    "reward": "sparse",
    "validation": "tasks=2,epsilon=0.1",
}


@pytest.fixture(autouse=True)
def own_task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(TASK)


def test_whole_number_knobs_go_on_from_the_checkpoint():
    with teaching("taught") as session:
        decide(session, 2, spawn_distance=5)
    with open_session({}, "taught") as session:
        assert session.folder.load_life(session.teaching).run.step == 100


def test_after_an_edit_the_earlier_teaching_is_named_and_can_be_kept():
    with teaching(None, **OWN) as session:
        decide(session, 1), decide(session, 2)
        first = session.folder.path
    Path("mine.py").write_text(TASK.replace("1.0", "3.0"))
    with teaching(None, **OWN) as session:
        assert session.folder.path != first
        notice = session.status().notice
        assert "mine.py has changed" in notice and f"--out {first} --keep-decisions" in notice
    with pytest.raises(InputError, match="--keep-decisions"), teaching(first, **OWN):
        pass
    with teaching(first, keep_decisions=True, **OWN) as session:
        assert [d.outcome.score for d in session.teaching.branch.decisions] == [3, 3]
        assert "trained again" in session.status().notice


def test_an_edited_helper_is_noticed():
    Path("utils").mkdir()
    Path("utils/pay.py").write_text("PAY = 1.0")
    Path("mine.py").write_text("from utils.pay import PAY" + TASK.replace("1.0", "PAY"))
    with teaching(None, **OWN) as session:
        decide(session, 1)
    Path("utils/pay.py").write_text("PAY = 20.0")
    with pytest.raises(InputError, match=r"utils/pay\.py has changed"), teaching(None, **OWN):
        pass


def test_an_env_that_fails_to_draw_is_shown_as_text_with_the_cause():
    with teaching("taught", **OWN) as session:
        look = session.look(pictures=True)
    assert "no screen" in look.legend and isinstance(look.training, list)


def test_the_replay_command_works_from_another_folder(ecorl, monkeypatch):
    Path("my plan.csv").write_text("step,x\n0,1\n")
    with teaching("taught", **OWN | {"task": "mine.py", "teacher": "my plan.csv"}) as session:
        decide(session, 1)
        command = wording.replay_command(session.teaching, session.folder)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    outcome = ecorl(*shlex.split(command)[1:], "--dry-run")
    assert outcome.code == 0, outcome.err


def test_the_robot_starts_with_something_to_learn_unless_a_seed_is_chosen(monkeypatch):
    robot = {"task": "robot", "student": "double-dqn", "steps": 1000}
    monkeypatch.setattr("ecorl_ma.apps.teach.opening.FIRST_TUNING_SEED", 0)
    with open_session(robot, "any") as session:
        status = settle(session).status()
        assert status.curve[0][1] < 1 and f"this is seed {status.teaching.seed}" in status.notice
    with open_session(robot | {"seed": 0}, "chosen") as session:
        assert settle(session).status().curve == [(0, 1)]
        decide(session, 1)
    with open_session(robot, "chosen") as session:
        assert session.teaching.seed == 0


def test_a_task_s_own_defaults_start_it_at_the_first_try_and_its_goal_is_told():
    pendulum = Path(__file__).parents[3] / "examples/pendulum.py"
    with open_session({"task": f"{pendulum}:task"}, "taught") as session:
        decide(settle(session), 1)
        assert session.status().phase == "asking" and session.look(pictures=False).validation
        goal = wording.goal(session.teaching)
    assert "balance" in goal and "a high mean return" in goal


def test_the_default_baseline_fits_choices_that_have_no_order():
    Path("mine.py").write_text(TASK.replace('"x", 0, 1, 0', '"x", choices=["a", "b"]'))
    with teaching("taught", **OWN, teacher=None) as session:
        assert session.teaching.arm.teacher.name == "uniform"


@pytest.mark.parametrize(("seed", "taught", "first"), [(None, 1000, 0), (3, 3, 1000)])
def test_the_replay_has_other_levels_and_ends_with_the_decisions(seed, taught, first):
    with teaching("taught", **OWN, seed=seed) as session:
        decide(session, 3)
        assert session.teaching.seed == taught
        command = wording.replay_command(session.teaching, session.folder)
    assert f"--steps 150 --first-seed {first} " in command


def test_the_same_command_continues_though_its_defaults_have_changed(monkeypatch):
    with monkeypatch.context() as then:
        then.setattr("ecorl_ma.apps.teach.opening.FIRST_TUNING_SEED", 1005)
        with teaching(None, **OWN, seed=None) as session:
            decide(session, 1)
    with teaching(None, **OWN, seed=7) as session:
        decide(session, 2)
    with teaching(None, **OWN, seed=None) as session:
        assert (session.teaching.seed, session.status().step) == (1005, 50)
    with pytest.raises(InputError, match="name it with --task"):
        open_session({}, session.folder.path).__enter__()


@pytest.mark.parametrize("options", [{}, OWN], ids=["grid", "gym"])
def test_a_teaching_of_format_1_continues(options):
    shutil.copytree(Path(__file__).parent / "format_1", "studies")
    with teaching(None, **options) as session:
        folder = Path(__file__).parent / "format_1" / session.folder.path.name
        old = stored(folder)["branches"][0]
        branch = session.teaching.branch
        assert [list(point) for point in branch.curve] == old["curve"]
        assert [list(d.outcome) for d in branch.decisions] == [
            d["outcome"] for d in old["decisions"]
        ]
        decide(session, 1)
        assert session.status().step == 300


def test_a_teaching_of_format_2_continues_with_its_branches():
    old = stored(shutil.copytree(Path(__file__).parent / "format_2", Path("taught")))
    with teaching("taught") as session:
        curves = [[list(point) for point in branch.curve] for branch in session.teaching.branches]
        assert curves == [branch["curve"] for branch in old["branches"]] and len(curves) == 2
        decide(session, 1)
        assert session.status().step == 250
