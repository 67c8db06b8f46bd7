"""However a set of runs comes together, the study has the same groups, scores and gains."""

import itertools
import json
import random
import shutil
import sys

import pandas as pd
import pytest
from study.helpers import rewrite, run

import ecorl_ma
from ecorl_ma.results.stored import read_study
from ecorl_ma.study.joining import join

pytestmark = pytest.mark.usefixtures("no_page")
TEACHERS = ["none", "uniform", "fixed:alpha=0.2"]
LESSONS = [10, 20]
SEEDS = [[0, 1], [2]]
SHORT = {"steps": 40, "eval_every": 20, "validation": {"tasks": 2, "steps": 9}}
COMPARED = [
    "arm",
    "group",
    "baseline",
    "seeds",
    "pending",
    "auc",
    "final",
    "auc_gain",
    "final_gain",
]


def curves(levels, seeds, steps=(0, 20, 40)):
    rows = [
        (arm, seed, step, level + seed / 100 + step / 1000)
        for arm, level in levels.items()
        for seed in seeds
        for step in steps
    ]
    return pd.DataFrame(rows, columns=["arm", "seed", "step", "score"])


def trained(teachers, seeds):
    return lambda out: run(out, teachers, seeds=seeds, lesson_steps=LESSONS, **SHORT)


def imported(levels, seeds):
    return lambda out: ecorl_ma.import_curves(curves(levels, seeds), out).directory


def joined(out, *directories):
    return join([read_study(directory) for directory in directories], out)


def outcome(directory):
    """Which arm comes first is the user's choice, so here the baseline is named."""
    run(directory, "none", seeds=[0], lesson_steps=LESSONS, baseline="none", **SHORT)
    summary = ecorl_ma.load(directory).summary
    return summary[COMPARED].sort_values("arm", ignore_index=True)


IMPORTS = [{f"{env} / {arm}": level} for env in "XY" for arm, level in (("none", 0), ("ppo", 1))]


@pytest.fixture(scope="module")
def at_once(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ecorl_ma.report.write._write_figures", lambda *_: {})
        out = trained(TEACHERS, [0, 1, 2])(tmp_path_factory.mktemp("at-once"))
        imported({arm: x for each in IMPORTS for arm, x in each.items()}, [0, 1, 2])(out)
        return outcome(out)


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_extending_joining_and_importing_gives_one_study(seed, at_once, tmp_path):
    rng = random.Random(seed)
    pieces = [trained([teacher], seeds) for teacher in TEACHERS for seeds in SEEDS]
    pieces += [imported(levels, seeds) for levels in IMPORTS for seeds in SEEDS]
    pieces += rng.sample(pieces, 2)  # these come twice
    rng.shuffle(pieces)
    new, studies = (tmp_path / str(number) for number in itertools.count()), []
    for piece in pieces:
        if studies and rng.random() < 0.6:
            piece(rng.choice(studies))
        else:
            studies.append(piece(next(new)))
    while len(studies) > 1:
        rng.shuffle(studies)
        first, *others = (studies.pop() for _ in range(rng.randint(2, min(3, len(studies)))))
        studies.append(
            joined(first, *others) if rng.random() < 0.5 else joined(next(new), first, *others)
        )
    logged = [each for analysis in read_study(studies[0]).record.analyses for each in analysis.runs]
    assert len(logged) == len(set(logged)) == 30
    pd.testing.assert_frame_equal(outcome(studies[0]), at_once)
    assert (at_once["group"].nunique(), at_once["auc_gain"].count()) == (4, 6)
    assert at_once["auc_gain"].nunique() > 2


def log_of(directory):
    return [analysis.added for analysis in read_study(directory).record.log()]


def test_every_way_of_adding_seeds_is_another_analysis(tmp_path):
    out = trained(["none"], [0])(tmp_path / "out")
    trained(["none"], [0, 1])(out)
    trained(["none"], [1])(out)  # nothing new
    shards = [trained(["none"], [seed])(tmp_path / str(seed)) for seed in (2, 3)]
    for _ in range(2):
        joined(out, *shards)
    assert [added["lessons of 10 / none"] for added in log_of(out)] == [[0], [1], [2, 3]]


def test_an_analysis_that_was_stopped_is_replaced_by_the_next(tmp_path):
    out = run(tmp_path, seeds=3, **SHORT)
    shutil.rmtree(next(out.glob("runs/*/seed-2")))
    assert log_of(run(out, seeds=4, **SHORT)) == [{"none": [0, 1, 2, 3]}]


def verdicts(results):
    judged = results.summary.dropna(subset="auc_verdict")
    return judged[["arm", "baseline", "auc_verdict"]].to_numpy().tolist()


def p_value(results):
    return results.comparisons.query("measure == 'auc'")["p"].item()


def test_seeds_that_are_imported_later_are_pooled_and_paid_for(tmp_path):
    levels = {"a": 0, "b": 1}
    at_once = ecorl_ma.import_curves(curves(levels, range(6)), tmp_path / "at-once")
    ecorl_ma.import_curves(curves(levels, range(3)), tmp_path / "later")
    later = ecorl_ma.import_curves(curves(levels, range(3, 6)), tmp_path / "later")
    assert (p_value(at_once), p_value(later)) == pytest.approx([2 / 924 / 0.96, 2 / 924 / 0.5])


def test_a_second_import_of_another_task_has_its_own_baseline(tmp_path):
    ecorl_ma.import_curves(curves({"pole / a": 400, "pole / b": 450}, range(6)), tmp_path)
    both = ecorl_ma.import_curves(curves({"arm / a": -900, "arm / b": -200}, range(6)), tmp_path)
    assert verdicts(both) == [["pole / b", "pole / a", "higher"], ["arm / b", "arm / a", "higher"]]


def test_two_studies_that_stopped_early_keep_their_verdict_when_joined(tmp_path):
    def until_decided(first_seed):
        options = SHORT | {
            "student": ["planner", "random"],
            "validation": {"tasks": 4, "steps": 20},
        }
        return run(
            tmp_path / str(first_seed), seeds=5, max_seeds=15, first_seed=first_seed, **options
        )

    halves = [until_decided(0), until_decided(100)]
    assert [ecorl_ma.load(half).summary["seeds"].tolist() for half in halves] == [[5, 5]] * 2
    both = ecorl_ma.load(joined(tmp_path / "both", *halves))
    assert verdicts(both) == [["random / none", "planner / none", "lower"]]
    assert p_value(both) < p_value(ecorl_ma.load(halves[0])) and not both.summary["pending"].any()


def test_longer_imported_curves_are_cut_when_they_are_joined(tmp_path):
    theirs = ecorl_ma.import_curves(curves({"a": 0}, [0], (0, 30, 60)), tmp_path / "theirs")
    both = ecorl_ma.load(
        joined(tmp_path / "both", theirs.directory, run(tmp_path / "ours", **SHORT))
    )
    cut = both.curves.query("arm == 'a'")
    assert (cut["step"].tolist(), cut["score"].tolist()) == (
        [0, 30, 40],
        pytest.approx([0, 0.03, 0.04]),
    )


def test_a_joined_study_is_extended_by_either_source_s_command(tmp_path):
    sources = [run(tmp_path / str(worlds), seeds=1, worlds=worlds, **SHORT) for worlds in (1, 2)]
    out = run(joined(tmp_path / "both", *sources), seeds=2, worlds=2, **SHORT)
    summary = ecorl_ma.load(out).summary
    assert summary[["arm", "seeds"]].to_numpy().tolist() == [
        ["1 world / none", 1],
        ["2 worlds / none", 2],
    ]


def test_tasks_that_differ_in_a_helper_package_are_not_one_group(tmp_path, monkeypatch):
    studies = []
    for alpha in (0.1, 0.9):
        (package := tmp_path / str(alpha) / "merging_rules").mkdir(parents=True)
        (package / "__init__.py").touch()
        (package / "odds.py").write_text(f"ALPHA = {alpha}\n")
        package.with_name("world.py").write_text(
            "from ecorl_ma.worlds.robot import Robot\nfrom merging_rules.odds import ALPHA\n"
            "def task():\n    return Robot(alpha=ALPHA)\n"
        )
        for module in ("merging_rules", "merging_rules.odds"):
            monkeypatch.delitem(sys.modules, module, raising=False)
        task = {"mine": f"{package.parent}/world.py:task"}
        studies.append(run(package.with_name("study"), TEACHERS[:2], task=task, seeds=1, **SHORT))
    summary = ecorl_ma.load(joined(tmp_path / "both", *studies)).summary
    assert summary["baseline"].tolist() == ["mine / none"] * 2 + ["mine #2 / none"] * 2


def test_imports_of_one_name_beside_two_groups_stay_apart(tmp_path):
    out = trained(TEACHERS[:2], [0])(tmp_path)
    hosts = [f"lessons of {steps} / none" for steps in LESSONS]
    for seed, host in enumerate(hosts):
        both = ecorl_ma.import_curves(curves({"ppo": 0}, [seed]), out, beside=host)
    assert both.summary["baseline"].tolist()[4:] == hosts


def test_an_import_stays_beside_its_arm_when_a_join_moves_that(tmp_path):
    first = trained(TEACHERS[:2], [0])(tmp_path / "first")
    second = shutil.copytree(first, tmp_path / "second")
    moved = read_study(second).record.arms[2]
    (second / "runs" / moved.folder).rename(second / "runs/elsewhere")

    def rename(study):
        study.update(json.loads(json.dumps(study).replace(moved.folder, "elsewhere")))

    rewrite(second / "study.json", rename)
    ecorl_ma.import_curves(curves({"ppo": 0}, [0]), second, beside=moved.name)
    summary = ecorl_ma.load(joined(tmp_path / "both", first, second)).summary
    assert summary["baseline"].iloc[-1] == moved.name


def test_planned_batches_are_still_told_after_an_arm_is_added(tmp_path):
    run(tmp_path, TEACHERS[:2], seeds=1, max_seeds=2, **SHORT)
    methods = ecorl_ma.import_curves(curves({"ppo": 0}, [0]), tmp_path).methods()
    assert "Seeds were planned in batches of 1 and 1" in methods
