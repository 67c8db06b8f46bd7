import gymnasium
import numpy as np
import pandas as pd
import pytest

import ecorl_ma
from ecorl_ma.apps.reproduce.scenario import Request
from ecorl_ma.experiment import Estimate, Scores, Setup
from scenarios import teacher_benchmark as benchmark
from scenarios.benchmark import probing, standings, statistics
from scenarios.benchmark.frozen_lake import frozen_lake
from scenarios.benchmark.settings import SETUPS
from scenarios.benchmark.standings import BASELINE, LINEARS, Setting


def test_the_lake_is_gymnasiums_own_unless_a_teacher_moves_the_start():
    world = frozen_lake().world(7, episodic=True, reward="sparse")
    other = frozen_lake().world(8, episodic=True, reward="sparse")
    world.shape({"start_distance": 14})
    other.shape({"start_distance": 2})
    original = gymnasium.make("FrozenLake8x8-v1")
    assert world.reset() == original.reset(seed=7)[0]
    assert {int(other.reset()) for _ in range(30)} == {47, 61}  # 54, between them, is a hole
    for action in np.random.default_rng(0).integers(4, size=300).tolist():
        tile, reward, _, _, *ended = world.step(action)
        assert (tile, reward, *ended) == original.step(action)[:4]
        if any(ended):
            assert world.reset() == original.reset()[0]


def test_probes_use_up_steps_without_training():
    lessons = pd.DataFrame({"step": [0, 10, 20], "steps": 10, "probe_steps": [5, 5, 25]})
    trained = probing.trained_within(lessons, np.array([0, 5, 10, 25, 30, 45, 50]))
    assert trained.tolist() == [0, 0, 5, 20, 20, 20, 25]


def test_counting_probes_stretches_the_curve(monkeypatch):
    run = {"setup": "a", "seed": 0, "steps": 20, "eval_every": 10, "curve": "0 0.4 1", "auc": 0.45}
    scores = Scores(pd.DataFrame([run | {"probe_steps": 20}]))
    monkeypatch.setattr(scores, "details", lambda: {"a": {"0": [0, 5, 10]}})
    (slowed,) = probing.with_probes_counted(scores).table.itertuples()
    assert (slowed.curve, slowed.auc) == ("0.0 0.2 0.4", pytest.approx(0.2))


def test_teachers_are_aggregated_only_over_settings_that_they_all_took(monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 10)
    monkeypatch.setattr(standings, "mean_improvement", lambda *_: Estimate(0, 0, 0))
    aucs = {
        "life": {"random": 0, "none": 1, BASELINE: 4},
        "episodes": {"random": 10, "none": 10, BASELINE: 15, "plr": 20, "mine": 30},
    }
    settings, rows = {}, []
    for name, teachers in aucs.items():
        arms = {teacher: Setup(name, teacher, episodic=name == "episodes") for teacher in teachers}
        rows += [(arms[t].name, seed, auc) for t, auc in teachers.items() for seed in range(6)]
        random, added = arms.pop("random"), {"mine": arms.pop("mine")} if "mine" in arms else {}
        settings[name] = Setting(random, arms, added)
    scores = Scores(pd.DataFrame(rows, columns=["setup", "seed", "auc"]))
    table = standings.standings(settings, {standings.TRAINING: scores})
    auc = {
        group: dict(rows[["teacher", "auc"]].values) for group, rows in table.groupby("settings")
    }
    assert auc["all"] == {"none": 0.125, BASELINE: 0.75}
    assert auc["episodic"] == {"none": 0, BASELINE: 0.5, "plr": 1, "mine": 2}
    verdicts = table[table["settings"] == "episodic"].set_index("teacher")["verdict"].dropna()
    assert verdicts.to_dict() == {"none": "lower", "plr": "higher", "mine": "higher"}


def test_catching_up_sets_auto_against_the_linear_that_is_named():
    untuned = LINEARS[0]
    aucs = {"a": {"auto": 2, untuned: 1, BASELINE: 3}, "b": {"auto": 2, untuned: 1, BASELINE: 2}}
    settings, rows = {}, []
    for name, teachers in aucs.items():
        arms = {teacher: Setup(name, teacher) for teacher in teachers}
        rows += [(arms[t].name, seed, auc) for t, auc in teachers.items() for seed in range(6)]
        settings[name] = Setting(Setup(name), arms, {})
    table = pd.DataFrame(rows, columns=["setup", "seed", "auc"]).assign(probe_steps=0, seconds=1)

    def against(linear):
        found = standings.catching_up(settings, Scores(table), linear).values()
        return [(row["beats_linear"], row.get("verdict")) for row in found]

    assert against(untuned) == [(1, None), (1, "higher"), (1, "higher")]
    assert against(BASELINE) == [(0.25, None), (0, "lower"), (0.5, "undecided")]


def test_an_added_level_teacher_takes_the_episodic_settings_only():
    added = ["sfl:size=10", "mastery"]
    life, episodes = (benchmark.setting(name, added) for name in ("walls", "maze"))
    assert list(life.added) == ["mastery (defaults)"]
    assert list(episodes.added) == ["sfl:size=10", "mastery (defaults)"]
    with pytest.raises(ecorl_ma.InputError, match="no-such"):
        benchmark.benchmark(["no-such"])


def test_a_quick_run_records_the_probes_and_writes_the_report(tmp_path, monkeypatch):
    monkeypatch.setattr("ecorl_ma.support.style.figure_bytes", lambda *_: b"")
    monkeypatch.setattr("ecorl_ma.apps.reproduce.setup._QUICK_SEEDS", 1)
    monkeypatch.setattr(benchmark, "SETUPS", {"lake": SETUPS["lake"]})
    monkeypatch.setattr(benchmark, "TEACHERS", ("none", "auto", "sfl:candidates=50"))
    written = benchmark.benchmark().run(Request(True, out=tmp_path, workers=1))
    assert all(path.exists() for path in written)
    scores = Scores.read(tmp_path / "quick" / "teacher-benchmark.csv")
    trained = {name.split(" / ")[-1]: run["0"] for name, run in scores.details().items()}
    assert trained["none"] == [0, 1000]
    assert trained["sfl:candidates=50"] == [0, 0]  # it first searches
