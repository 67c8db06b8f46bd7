"""Searches whose best setting is known, since the student's score is a formula of its knob."""

import runpy
import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from gymnasium.spaces import Box

import ecorl_ma
from ecorl_ma import InputError
from ecorl_ma.apps.tune.search import Search
from ecorl_ma.apps.tune.space import Space
from ecorl_ma.plugins import resolve
from ecorl_ma.registry.loading import load_registered, registered
from ecorl_ma.results.stored import read_study
from ecorl_ma.study import workers
from ecorl_ma.training.game import make_game

PLUG_INS = '''
import gymnasium, numpy as np
from gymnasium import spaces
import ecorl_ma

class Echo(gymnasium.Env):
    """Shows its knob, and pays what the student does."""
    observation_space = action_space = spaces.Box(0, 1, (1,), np.float64)
    level = 0.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.array([self.level]), {}

    def step(self, action):
        return np.array([self.level]), float(action[0]), True, False, {}

def echo():
    knobs = [ecorl_ma.Knob("level", 0, 1, 0)]
    return ecorl_ma.GymTask(Echo, knobs=knobs, success=0.5, score="return", horizon=1)

class Peaked:
    """After its first lesson, its score is 1 less the distance of that level from `peak`."""
    def __init__(self, peak: float = 0.3):
        self.peak, self.score = peak, 0.0

    def learn(self, env, steps):
        for _ in range(steps):
            self.score = 1 - abs(env.step(np.zeros(1))[0][0] - self.peak)
            env.reset()

    def policy(self):
        return self

    def act(self, observations, *, masks, starts):
        return np.full((len(starts), 1), self.score)

class Holds:
    def __init__(self, level: float = 1.0, fails_above: float = 1.0, probes: bool = False):
        if level > 1:
            raise ecorl_ma.InputError("no such level")
        self.level, self.fails_above, self.probes = level, fails_above, probes

    def decide(self, report):
        if self.level > self.fails_above:
            raise RuntimeError("too high")
        if self.probes and not report.step:
            report.probe({}, 2)
        return {"level": self.level}

    def ranges(self, context):
        return {"level": (0, 1)}
'''
HOLDS = "my code.py:Holds"
TINY = {"steps": 4, "lesson_steps": 2, "eval_every": 2, "validation": "tasks=1", "episodic": True}


@pytest.fixture
def tune(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my code.py").write_text(PLUG_INS)

    def search(teacher=HOLDS, **options):
        usual = TINY | {"out": "search", "workers": 1, "progress": False}
        return ecorl_ma.tune("my code.py:echo", teacher, "my code.py:Peaked", **usual | options)

    return search


def stored(folder="search"):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("runs/*/*/run.json")}


def test_a_search_finds_the_peak_within_its_runs_and_goes_on_when_given_more(tune):
    short, first_runs = tune(runs=12), stored()
    tuning = tune()
    history = tuning.history
    assert len(stored()) == len(history) == 24 and first_runs.items() <= stored().items()
    assert short.history.equals(history[:12]) and history.best[12] == short.best
    assert history.best[24] == tuning.best == f"{HOLDS}:level={tuning.options['level']}"
    assert tuning.options["level"] == pytest.approx(0.3, abs=0.051)
    assert history.candidate[1] == HOLDS and history.score[1] == pytest.approx(0.3 * 0.75)
    assert history.candidate.nunique() == 16
    for _, own in history.groupby("candidate"):
        assert own.seed.tolist() == list(range(1000, 1000 + len(own)))


def test_an_interrupted_search_on_workers_ends_as_one_in_this_process(tune, monkeypatch):
    expected, ended = tune(runs=13, out="whole"), []

    def interrupt(arm, seed, step, score):
        if ended.append(arm) or len(ended) == 11:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune(runs=13, on_validation=interrupt)
    kept, started, start = stored(), [], workers.Worker.__init__
    monkeypatch.setattr(workers.Worker, "__init__", lambda self: started.append(start(self)))
    assert tune(runs=13, workers=2).history.equals(expected.history)
    assert len(kept) == 3 and kept.items() <= stored().items() and len(stored()) == 13
    assert len(started) == 2


def test_a_failed_run_counts_once_and_the_search_goes_on(tune):
    tuning = tune(f"{HOLDS}:fails_above=0.6", runs=12)
    failed, before = tuning.history.dropna(subset="error"), stored()
    assert len(before) == 12 and len(failed) == 4 and failed.score.isna().all()
    assert tuning.options == {"fails_above": 0.6, "level": 0.25}
    assert "4 of the runs failed" in str(tuning) and "too high" in str(tuning)
    assert tune(f"{HOLDS}:fails_above=0.6", runs=12).best == tuning.best and stored() == before
    with pytest.raises(ecorl_ma.EcorlError, match=r"every candidate .* failed.*too high"):
        tune(f"{HOLDS}:fails_above=-1", runs=4, out="hopeless")


def test_probe_steps_come_out_of_the_budget_and_few_choices_get_more_seeds(tune):
    tuning = tune(f"{HOLDS}:level=0.3,probes=true", ranges={"probes": [True, False]}, runs=6)
    scores = tuning.history.groupby("candidate").score.agg(list).to_dict()
    # The curve is 0, 1, 1; after two probe steps it is 0, 0, 1.
    assert scores == {
        f"{HOLDS}:level=0.3,probes=true": [0.25] * 3,
        f"{HOLDS}:level=0.3,probes=false": [0.75] * 3,
    }


def test_with_no_teacher_a_student_is_tuned_and_a_class_has_no_command(tune):
    student = runpy.run_path("my code.py")["Peaked"]
    tuning = ecorl_ma.tune(
        "my code.py:echo",
        student=student,
        **TINY | {"ranges": {"peak": [0.5, 0.1]}, "measure": "final"},
        **{"runs": 6, "workers": 1, "progress": False},
    )
    assert (tuning.best, tuning.command) == ("Peaked:peak=0.1", None)
    assert tuning.history.score.max() == pytest.approx(0.9)


def test_the_printed_command_runs_the_same_arms_on_fresh_seeds(tune, ecorl, no_page):
    outcome = ecorl(
        *("tune", "--task", "my code.py:echo", "--student", "my code.py:Peaked:peak=0.5"),
        *("--teacher", HOLDS, "--range", "level=0.1,0.6", "--runs", 6, "--workers", 1),
        *("--steps", 4, "--lesson-steps", 2, "--eval-every", 2, "--validation", "tasks=1"),
        *("--episodic", "--out", "search"),
    )
    assert outcome.code == 0 and f"best: {HOLDS}:level=0.6\n" in outcome.out, outcome.err
    _, *words = shlex.split(outcome.out.splitlines()[-1])
    assert ecorl(*words, "--workers", 1, "--out", "confirmed").code == 0
    search, confirmed = (read_study(folder).record for folder in ("search", "confirmed"))
    folders = {arm.name: arm.folder for arm in search.arms}
    assert [a.folder for a in confirmed.arms] == [folders[HOLDS], folders[f"{HOLDS}:level=0.6"]]
    assert (confirmed.steps, confirmed.eval_every, confirmed.seeds) == (4, 2, [*range(10)])
    assert ecorl("report", "search").code == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranges": {"levle": (0, 1)}}, "the range levle=.*the nearest is 'level'"),
        ({"ranges": {"level": "1..0"}}, "the range level=1..0: its first end must be below"),
        ({"ranges": {"level": "0-1"}}, "the range level=0-1: write LOW..HIGH"),
        ({"ranges": {"level": "0...1"}}, "write LOW..HIGH"),
        ({"ranges": {"level": "0..high"}}, "level=high should be a number"),
        ({"ranges": {"level": (0, 0.5, 1)}}, "it needs two numbers"),
        ({"ranges": {"probes": (0, 1)}}, "the range probes=.*it needs two numbers"),
        ({"ranges": {"level": (0, 2)}}, "the range of level: .*no such level"),
        ({"teacher": f"{HOLDS}:level=1"}, "has nothing to search"),
        ({"teacher": [HOLDS, "linear"]}, "one task, teacher and student"),
        ({"runs": 3}, "runs=3 is out of range"),
        ({"first_seed": 0}, "tuning seeds begin at 1000"),
        ({"seeds": 3}, "seeds is an option of compare"),
        ({"factor": "task"}, "choose teacher or student"),
    ],
)
def test_bad_input_is_refused_by_name_before_anything_is_written(tune, options, message):
    with pytest.raises(InputError, match=message):
        tune(**options)
    assert not Path("search").exists()


def space_of(teacher, task="robot", **ranges):
    context = make_game(task, episodic=True).context(12_800, 0)
    return Space(resolve("teacher", teacher), context, ranges)


def test_a_lucky_first_seed_does_not_win():
    search = Search(space_of(lambda report, x=0: {}, x=[1, 2, 3, 4, 5, 6, 7]), 1000)
    for due in search.rounds(12):
        for each in due:
            x = each.plugin.options.get("x", 0)
            each.scores.append(9 * (-1) ** len(each.scores) if x == 2 else x)
    assert search.best().plugin.options == {"x": 7}


@pytest.mark.parametrize("runs", [4, 5, 13, 29])
def test_a_search_takes_just_its_runs_and_skips_what_the_teacher_refuses(runs):
    search = Search(space_of("mastery", widen_at="0.2..0.9", narrow_at="0..0.8"), 1000)
    taken = Counter()
    for due in search.rounds(runs):
        taken.update(due)
        for each in due:
            options = each.plugin.all_options()
            assert options["narrow_at"] < options["widen_at"]
            each.scores.append(options["widen_at"])
    assert taken.total() == runs and taken[search.best()] > 1


def test_the_option_and_its_default_decide_whether_a_range_is_whole():
    def teacher(report, count: int = 1, share: float = 0, plain=0.5, other=3): ...

    space = space_of(teacher, count="1e2..1e4", share="0..1", plain=(0, 1), other="0..5")
    assert list(map(str, space.ranges.values())) == [
        "100 to 10000 (whole numbers, log scale)",
        *("0.0 to 1.0", "0.0 to 1.0", "0 to 5 (whole numbers)"),
    ]
    point = {"count": 1234, "share": 0.1234, "plain": 0.99, "other": 4}
    assert space.at(point).label == "teacher:count=1200,share=0.12,plain=0.99,other=4"


def test_each_value_of_a_shipped_range_is_valid_and_can_be_spelled():
    usual = make_game("crafting", episodic=True).context(12_800, 0)
    shipped = [(kind, name) for kind in ("teacher", "student") for name in registered(kind)]
    tunable = [each for each in shipped if hasattr(load_registered(*each), "ranges")]
    for kind, name in tunable:
        continuous = name in ("sb3-sac", "sb3-td3")
        context = replace(usual, action_space=Box(-1, 1, (1,))) if continuous else usual
        plugin = resolve(kind, name)
        space = Space(plugin, context, plugin.check(context).ranges(context))
        assert len(candidates := next(Search(space, 1000).rounds(4))) == 2
        assert resolve(kind, candidates[1].plugin.label) == candidates[1].plugin
    assert ("teacher", "linear") in tunable
