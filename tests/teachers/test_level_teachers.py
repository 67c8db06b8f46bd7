"""What PLR, robust PLR, ACCEL and SFL have a student play."""

import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from plugin_helpers import Walker, corridor

import ecorl_ma
from ecorl_ma import InputError, Run
from ecorl_ma.conformance import hypercube
from ecorl_ma.worlds.maze import Maze
from teachers import ACCEL, PLR, SFL, RobustPLR

SMALL = {
    "plr": "plr:size=6",
    "robust-plr": "robust-plr:size=6,batch=4",
    "accel": "accel:size=6,batch=4",
    "sfl": "sfl:candidates=8,size=3,every=100",
}


class Wanderer:
    """Walks at random, and notes the maze that it really sees at the start of each episode."""

    def __init__(self):
        self.rng, self.mazes, self.ended = np.random.default_rng(0), [], True

    def learn(self, env, steps):
        for _ in range(steps):
            if self.ended:
                env.reset()
                self.mazes.append(env.world.text())
            _, _, terminated, truncated, _ = env.step(self.rng.integers(4))
            self.ended = terminated or truncated

    def policy(self):
        return self

    def act(self, observations, *, masks, starts):
        return self.rng.integers(4, size=len(starts))

    def values(self, observations, *, masks, starts):
        return observations.mean(axis=(1, 2, 3))


def watched(teacher, steps=1000, task="maze:horizon=4"):
    """The run, the levels chosen for training, and the probes' episodes, a list for each call."""
    chosen, probed = [], []

    class Watched:
        def next_level(self, report):
            play = report.probe.play_levels

            def noted(levels, repeats):
                probed.append(play(levels, repeats))
                return probed[-1]

            report.probe.play_levels = noted
            chosen.append(teacher.next_level(report))
            del report.probe.play_levels
            return chosen[-1]

    run = Run(task, Watched, Wanderer, steps=steps, episodic=True, eval_every=0)
    run.train()
    return run, chosen, probed


def levels_of(probed):
    return [episode.level for episodes in probed for episode in episodes]


@pytest.mark.parametrize(
    "teacher", [PLR(size=6), RobustPLR(size=6), ACCEL(size=6), SFL(candidates=8, size=3)], ids=type
)
def test_every_episode_is_on_the_level_chosen_and_not_only_its_first(teacher):
    run, chosen, probed = watched(teacher, steps=400)
    trials = Maze().level_trials(chosen, "sparse")
    assert run.student.mazes == [trials.text(row) for row in range(len(chosen))]
    assert max(Counter(chosen).values()) > 2
    spent = sum(episode.steps for episodes in probed for episode in episodes)
    assert run.curriculum.probes.spent == spent


def test_plr_replays_only_once_the_buffer_is_half_full_and_then_at_its_rate():
    _, chosen, probed = watched(PLR(size=40, replay=0.75), steps=1600)
    replayed = [level in chosen[:place] for place, level in enumerate(chosen)]
    assert not any(replayed[:20])
    assert any(replayed[20:24])
    assert np.mean(replayed[20:]) == pytest.approx(0.75, abs=0.06)
    assert probed == []


def test_robust_plr_trains_only_on_levels_that_it_has_probed():
    _, chosen, probed = watched(RobustPLR(size=20, batch=8, replay=0.8), steps=1600)
    assert set(chosen) <= set(levels_of(probed))
    new_per_replay = len(levels_of(probed[2:])) / len(chosen)  # two batches fill it half
    assert new_per_replay == pytest.approx(0.2 / 0.8, abs=0.07)


def test_accel_starts_from_empty_rooms_and_probes_an_edit_of_each_replayed_level():
    _, chosen, probed = watched(ACCEL(size=4, batch=2, replay=1, edits=1), steps=200)
    assert [level.layout.count("#") for level in levels_of(probed[:1])] == [0, 0]
    children = levels_of(probed[1:])
    assert len(children) >= len(chosen) - 2
    for parent, child in zip(chosen, children, strict=False):
        changed = {a + b for a, b in zip(parent.layout, child.layout, strict=True) if a != b}
        assert changed in ({".#"}, {"#."}, {"G.", ".G"})
    assert max(level.layout.count("#") for level in chosen) > 2


def test_accel_ignores_the_tasks_setting_unless_told_to_start_there():
    def levels(walls, **options):
        return watched(ACCEL(size=4, batch=2, **options), 40, f"maze:horizon=4,walls={walls}")[1]

    assert levels(15) == levels(130)
    assert levels(130, start="task")[0].shaping == {"walls": 130}


def test_sfl_keeps_the_levels_solved_nearest_half_the_time_and_plays_them_at_its_rate(tmp_path):
    (tmp_path / "small.txt").write_text("....\n....\n")
    teacher = SFL(candidates=40, repeats=6, size=5, every=600, replay=0.3)
    _, chosen, probed = watched(teacher, 1200, f"maze:file={tmp_path / 'small.txt'},horizon=6")
    assert len(probed) == 2
    solves = Counter()
    for episode in probed[1]:
        solves[episode.level] += episode.solved
    off_half = {level: abs(count - 3) for level, count in solves.items()}
    kept = teacher.buffer.distribution()
    assert sorted(off_half[level] for level in kept) == sorted(off_half.values())[:5]
    assert list(kept.values()) == pytest.approx([0.2] * 5)
    candidates = set(levels_of(probed))
    assert np.mean([level in candidates for level in chosen]) == pytest.approx(0.3, abs=0.08)


def lengths(teacher, task=None, steps=400, **options):
    """The run on the corridor, and the lengths of the levels that it trained on."""
    run = Run(task or corridor(), teacher, Valuing, 0, steps, eval_every=0, **options)
    run.train()
    return run, {level.shaping["length"] for _, level in run.curriculum.levels.sample}


class Valuing(Walker):
    def values(self, observations, *, masks, starts):
        return np.zeros(len(starts))


def test_new_levels_run_from_the_easy_end_to_the_tasks_own_setting():
    assert lengths("plr")[1] == {1, 2, 3, 4, 5}
    assert lengths("plr:knobs=none")[1] == {5}
    no_easy_end = corridor(knobs=[ecorl_ma.Knob("length", 1, 6, default=5, integer=True)])
    assert lengths("plr", no_easy_end)[1] == {1, 2, 3, 4, 5, 6}


@pytest.mark.parametrize(("steps", "size"), [(64, 20), (3200, 100), (10**6, 4000)])
def test_the_buffer_holds_a_quarter_of_the_budgets_full_episodes(steps, size):
    assert Run(corridor(), "plr", Valuing, steps=steps, eval_every=0).teacher.buffer.size == size


@pytest.mark.parametrize(
    ("teacher", "note"),
    [
        ("plr:size=400", b"new levels only: "),
        ("accel:batch=4", b"replays by mna: scores run from"),
        ("sfl:candidates=8,size=3", b"of 8 levels tried, 0 never solved and 8 always"),
    ],
)
def test_it_says_why(teacher, note):
    assert note in lengths(teacher, steps=40)[0].lessons.csv()


def test_a_curriculum_that_was_saved_with_randomise_resumes_with_knobs():
    def new_env():
        env = ecorl_ma.student_env(corridor(), "plr:knobs=length", episodic=True)
        ecorl_ma.attach_policy(env, Valuing())
        return env

    (old := new_env()).reset(seed=0)
    vars(old.teacher)["randomise"] = vars(old.teacher).pop("knobs")
    old.curriculum._setup = lambda: "teacher plr:randomise=length on the knobs length"
    (new := new_env()).curriculum.resume(old.curriculum.snapshot())
    new.reset()
    assert new.teacher.knobs == ("length",)


@pytest.mark.parametrize("teacher", SMALL.values())
def test_it_resumes_exactly(teacher):
    options = {"steps": 300, "episodic": True, "eval_every": 0, "lesson_steps": 50, "horizon": 6}
    student = "double-dqn:collect_steps=50,replay_size=1000,discount=0.9"
    whole, cut = (Run("maze", teacher, student, **options) for _ in range(2))
    whole.train()
    cut.train(133)
    cut = pickle.loads(pickle.dumps(cut))
    cut.train()
    assert cut.curriculum.levels.sample == whole.curriculum.levels.sample
    assert cut.teacher.buffer.distribution() == whole.teacher.buffer.distribution()
    np.testing.assert_equal(cut.student.weights(), whole.student.weights())


@pytest.mark.parametrize("student", ["double-dqn:replay_size=100,", "tabular-q:", "sb3-ppo:"])
def test_episodes_carry_the_students_own_discount(student):
    class Reads:
        def next_level(self, report):
            self.discounts = [e.discount for e in report.probe_levels([report.draw_level()])]

    option = "gamma" if "sb3" in student else "discount"
    run = Run("maze:horizon=2", Reads, f"{student}{option}=0.7", episodic=True, eval_every=0)
    assert run.teacher.discounts == [0.7]


@pytest.mark.parametrize("teacher", SMALL.values())
def test_it_keeps_the_contract_on_a_task_without_layouts(teacher):
    cautions = ecorl_ma.check_teacher(teacher, "hunting", steps=300, episodic=True, lesson_steps=20)
    assert all("may probe for" in caution for caution in cautions)


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        ("sfl:size=30,candidates=20", "size=30 levels cannot be kept of candidates=20"),
        ("robust-plr:replay=0", "must be above 0"),
        ("plr:score=regret", "unknown score"),
        ("plr:knobs=wall", "unknown knob 'wall'"),
    ],
)
def test_options_that_cannot_work_are_refused(teacher, message):
    with pytest.raises(InputError, match=message):
        Run("maze", teacher, Wanderer, episodic=True)


def test_the_hypercube_unlocks_the_next_cells_at_the_75th_episode():
    corner = "fixed:x1=0.05,x2=0,x3=0.7"
    assert hypercube(corner, irrelevant=1, episodes=74) == 0.01
    assert hypercube(corner, irrelevant=1, episodes=75) == 0.04


def test_the_hypercube_pays_competence_up_to_100_and_nothing_in_a_locked_cell_or_for_probes():
    rewards = []

    class Teacher:
        def decide(self, report):
            rewards.extend(episode.reward for episode in report.episodes)
            report.probe({"x1": 0}, 1)
            return {"x1": 0.1 if report.step in (0, 103) else 0}

    assert hypercube(Teacher, dimensions=1, episodes=105) == 0.2
    assert rewards == pytest.approx([0, *np.arange(1, 101) / 100, 1, 1, 0.01])


def test_the_hypercube_command_takes_a_users_teacher(ecorl, tmp_path):
    (tmp_path / "mine.py").write_text("def walk(r):\n    return {'x1': r.step // 75 / 10}\n")
    arguments = ["--teacher", "mine.py:walk", "--teacher", "none", "--dimensions", 1]
    outcome = ecorl("hypercube", *arguments, "--episodes", 300)
    assert outcome.out == "mine.py:walk: 50% unlocked\nnone: 10% unlocked\n"


@pytest.mark.parametrize("teacher", ["plr:size=2", "sfl:candidates=2,size=1,repeats=2"])
def test_the_minigrid_example_replays_levels_under_ppo(teacher):
    example = Path(__file__).parents[2] / "examples" / "minigrid_levels.py"
    options = {"steps": 100, "lesson_steps": 100, "max_cycles": 10, "eval_every": 0}
    run = Run(f"{example}:task", teacher, "sb3-ppo", episodic=True, **options)
    run.train()
    assert max(Counter(level for _, level in run.curriculum.levels.sample).values()) > 1
