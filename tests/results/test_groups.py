"""Each arm is judged against the baseline that differs from it only in what is compared."""

import numpy as np
import pytest
from synthetic import Arm, arm_of

from ecorl_ma import load
from ecorl_ma.core.task import Validation
from ecorl_ma.results.records import PluginRecord

FIVE = np.linspace(0, 0.04, 5)
TEN = np.linspace(0, 0.09, 10)


def student(label, **options):
    return PluginRecord(name="dqn", label=label, options=options)


def verdicts(directory):
    summary = load(directory).summary
    return summary[["arm", "baseline", "auc_verdict"]].fillna("").to_numpy().tolist()


def crossed(study, **design):
    """The fast student is better, and the teacher does nothing."""
    return study(
        *(
            Arm(f"{name} / {teacher}", list(FIVE + score), teacher, record={"student": learner})
            for name, score in (("slow", 0.1), ("fast", 0.8))
            for learner in [student(name, rate=score)]
            for teacher in ("none", "fixed")
        ),
        **design,
    )


def test_a_teacher_gets_no_credit_for_its_student(study):
    assert verdicts(crossed(study)) == [
        ["slow / none", "slow / none", ""],
        ["slow / fixed", "slow / none", "undecided"],
        ["fast / none", "fast / none", ""],
        ["fast / fixed", "fast / none", "undecided"],
    ]
    last = load(crossed(study)).summary.iloc[-1]
    assert (last["group"], last["auc_gain"], last["auc_beats_baseline"]) == ("fast", 0, 0.5)


@pytest.mark.parametrize("baseline", ["fast", "fast / fixed"])
def test_the_factor_and_the_baseline_can_be_chosen(study, baseline):
    assert verdicts(crossed(study, factor="student", baseline=baseline)) == [
        ["slow / none", "fast / none", "lower"],
        ["slow / fixed", "fast / fixed", "lower"],
        ["fast / none", "fast / none", ""],
        ["fast / fixed", "fast / fixed", ""],
    ]


def test_with_one_teacher_the_first_thing_that_varies_is_compared(study):
    arms = [arm_of("none", task, list(FIVE + score)) for task, score in (("a", 0), ("b", 0.5))]
    assert verdicts(study(*arms))[1] == ["b / none", "a / none", "higher"]


def test_each_task_has_a_verdict_and_scales_are_never_mixed(study):
    """The student's discount follows from the task, and it is still one student."""
    grid = {"student": student("dqn", discount=0.9)}
    food = {"student": student("dqn", discount=0.99), "score_label": "return"}
    results = load(
        study(
            arm_of("none", "grid", list(FIVE), **grid),
            arm_of("auto", "grid", list(FIVE + 0.5), **grid),
            arm_of("none", "food", list(1000 * FIVE + 15), **food),
            arm_of("auto", "food", list(1000 * FIVE - 500), **food),
        )
    )
    summary = results.summary
    assert list(summary["group"]) == ["grid", "grid", "food", "food"]
    assert list(summary["auc_verdict"].dropna()) == ["higher", "lower"]
    assert list(summary["auc_gain"].dropna()) == pytest.approx([0.5, -515])
    pooled = results.comparisons.query("kind == 'across groups' and measure == 'auc'")
    assert pooled[["arm", "against", "beats", "verdict"]].to_numpy().tolist() == [
        ["auto", "none", 0.5, "undecided"]
    ]


def test_arms_that_are_validated_differently_are_not_alike(study):
    other = Arm("auto", list(FIVE + 0.5), "auto", record={"validation": Validation(tasks=7)})
    first, second = verdicts(study(Arm("none", list(FIVE)), other))
    assert (first, second) == (["none", "none", ""], ["auto", "", ""])


def test_finals_that_differ_by_rounding_tie(study):
    def arm(name, *ends):
        return Arm(name, [[0.0] * 19 + list(ends)] * 5)

    directory = study(arm("a", 0.21, 0.22), arm("b", 0.27, 0.16), steps=10_000)
    results = load(directory)
    assert results.runs["final"].nunique() == 2
    row = results.summary.iloc[1]
    assert row["final_beats_baseline"] == 0.5
    assert row["final_verdict"] == "undecided"


@pytest.mark.parametrize(
    ("baseline_lost", "lost", "shift", "verdict"),
    [
        (0, 7, 0.5, "undecided"),  # the three survivors alone would win
        (0, 1, 0.5, "higher"),
        (0, 7, -0.5, "lower"),
        (0, 7, 0, "undecided"),  # failures alone are no evidence of a lower score
        (7, 0, -0.5, "undecided"),
    ],
)
def test_a_verdict_must_survive_the_failed_runs(study, baseline_lost, lost, shift, verdict):
    baseline = ["oops"] * baseline_lost + list(TEN)[baseline_lost:]
    arm = ["oops"] * lost + list(TEN + shift)[lost:]
    assert verdicts(study(Arm("a", baseline), Arm("b", arm)))[1] == ["b", "a", verdict]


def test_the_others_are_compared_when_the_baseline_fails(study):
    arms = [Arm("a", ["oops"] * 5), Arm("b", list(FIVE)), Arm("c", list(FIVE + 0.5))]
    assert verdicts(study(*arms)) == [["a", "b", ""], ["b", "b", ""], ["c", "b", "higher"]]


def test_auc_and_final_are_judged_separately(study):
    early = [[0.9] * 10 + [0.0]] * 5
    row = load(study(Arm("a", list(FIVE + 0.1)), Arm("b", early))).summary.iloc[1]
    assert (row["auc_verdict"], row["final_verdict"]) == ("higher", "lower")
