"""The report claims what was measured: with missing runs, costly probes, or nothing learned."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from report.test_words import HIGH, LOW, NEARLY, RAMP, said
from synthetic import Arm, arm_of, write_study

from ecorl_ma import Validation, compare, load
from ecorl_ma.report.answer import answer
from ecorl_ma.report.write import write_report
from ecorl_ma.results.statistics import Estimate
from ecorl_ma.results.summary import read_findings

AT_FLOOR = [0, 0.01, 0.02, 0.01, 0.03]
WORST = -50.0


def claims(findings):
    decided = findings.comparisons.query("verdict != 'undecided'")
    return set(decided[["measure", "group", "arm", "against", "verdict"]].itertuples(index=False))


def test_no_verdict_or_headline_is_lost_if_the_missing_runs_had_the_worst_scores(
    tmp_path, monkeypatch
):
    for interval in ("bootstrap_interval", "gain", "mean_improvement"):  # slow, and not judged
        monkeypatch.setattr(f"ecorl_ma.results.scores.{interval}", lambda *_: Estimate(1, 1, 1))
    rng, made, named = np.random.default_rng(0), 0, 0
    for case in range(12):
        tasks, seeds = "xyz"[: rng.integers(1, 4)], int(rng.integers(5, 9))
        batches = ()
        if case % 3 == 2:  # it adds seeds until it is decided, and is interrupted
            seeds, batches = 10, [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
        runs = {}
        for task in tasks:
            for teacher in "abc":
                scores = list(rng.normal(rng.choice([1, 1.3, 2, 3]), 0.2, seeds))
                # A baseline that is lost whole is replaced, which asks another question.
                lost = rng.choice([0, 0, 0, 1, 2, 4 if batches else seeds - (teacher == "a")])
                for seed in rng.choice(seeds, lost, replace=False):
                    scores[seed] = "oops" if rng.random() < 0.6 else None
                runs[teacher, task] = scores

        def findings(name, fill, runs=runs, case=case, batches=batches):
            arms = [arm_of(*key, list(map(fill, scores))) for key, scores in runs.items()]
            folder = tmp_path / f"{name}{case}"
            return read_findings(write_study(folder, arms, steps=500, batches=batches))

        found = findings("missing", lambda score: score)
        worst = findings("worst", lambda score: score if isinstance(score, float) else WORST)
        assert claims(found) <= claims(worst)
        made += len(claims(found))
        headline = answer(found)[0]
        assert ("failed" in headline) == any("oops" in scores for scores in runs.values())
        assert ("not ended" in headline) == any(None in scores for scores in runs.values())
        for winners, where in re.findall(r'([^;]*) beat "a"( in [^;.]*)?', headline):
            for teacher in re.findall('"(.)"', winners):
                named += 1
                won = worst.summary.query(
                    f"arm.str.endswith('{teacher}') and auc_verdict == 'higher'"
                )
                assert len(won) >= (
                    2 if "both" in where else int([*re.findall(r"\d", where), 1][0])
                )
                assert set(re.findall('"(.)"', where)) <= set(won["group"])
    assert made > 10 and named > 2  # or the cases would test nothing


def test_a_teacher_that_crashed_on_a_whole_task_wins_only_where_it_ran(study):
    scores = {"x": HIGH, "y": HIGH, "z": ["oops"] * 5}
    arms = [
        arm_of(t, k, LOW if t == "none" else scores[k]) for k in scores for t in ("none", "mine")
    ]
    findings = read_findings(study(*arms))
    assert answer(findings)[0] == (
        '"mine" beat "none" in "x" and "y"; every run of "z / mine" failed.'
    )
    assert set(findings.comparisons.query("kind == 'across groups'")["verdict"]) == {"undecided"}


def test_the_methods_of_a_stopped_study_say_so_and_promise_no_error_rate(study):
    methods = load(study(Arm("a", LOW), Arm("b", [*HIGH[:3], None, None]))).methods()
    assert "stopped before its end, with 2 runs still to do" in methods
    assert "error rate" not in methods


def test_the_methods_name_a_stand_in_baseline(study):
    arms = [Arm("a", ["oops"] * 5, "a"), Arm("b", LOW, "b"), Arm("c", HIGH, "c")]
    assert "the baseline, b (where every run of a failed)" in load(study(*arms)).methods()


@pytest.mark.parametrize(
    ("scores", "record", "learned"),
    [
        (AT_FLOOR, {}, False),
        ([0, 0, 0, 0, 0.9], {}, True),
        (AT_FLOOR, {"ceiling": None, "scores_success": True}, False),
        ([-210, -190, -205, -198, -195], {"ceiling": None, "floor": -200}, False),
        ([1001, 1002, 1003, 1002, 1001], {"ceiling": None, "floor": 1000}, True),
    ],
)
def test_a_study_in_which_nobody_learned_says_so_first(study, scores, record, learned):
    floor = record.get("floor", 0)
    text = said(study(Arm("a", [floor] * 5, record=record), Arm("b", scores, record=record)))
    assert text.startswith("No arm scored clearly above a random student.") != learned
    if not learned:
        assert "try more steps" in text and not re.search("would take|--max-seeds", text)


def test_a_group_in_which_nobody_learned_is_named(study):
    scores = {"x": (LOW, HIGH), "y": (AT_FLOOR, AT_FLOOR[::-1])}
    arms = [arm_of(t, k, s) for k in scores for t, s in zip("ab", scores[k], strict=True)]
    text = said(study(*arms))
    assert 'In "y", no arm scored clearly above a random student' in text
    assert "would take" not in text


@pytest.mark.parametrize(
    ("solves", "scores", "warned"), [(9, AT_FLOOR, 1), (1, AT_FLOOR, 0), (9, LOW, 0)]
)
def test_success_that_stays_in_training_is_pointed_out(study, solves, scores, warned):
    lessons = RAMP | {"episodes": 10, "solves": solves}
    text = said(study(Arm("a", scores, "linear", lessons, {"episodic": True})))
    assert text.count('"a" mostly succeeded in training') == warned


@pytest.mark.parametrize(("times", "outcome"), [(0.2, "holds"), (12, "does not hold")])
def test_a_lead_is_given_with_the_cost_of_its_probes(study, times, outcome):
    """The curves rise evenly, so with probes counted b's auc is 0.45 / (1 + times), against 0.2."""
    curves = {top: [np.linspace(0, top + n / 100, 11) for n in range(5)] for top in (0.4, 0.9)}
    probes = {"probe_steps": (np.arange(1, 11) * 500 * times).astype(int)}
    findings = read_findings(study(Arm("a", curves[0.4]), Arm("b", curves[0.9], lessons=probes)))
    assert answer(findings)[0] == '"b" beat "a".'
    assert answer(findings)[1].endswith(
        f'"b" took {times:.1f} times as many steps as training, and at equal total steps the lead '
        f"{outcome}."
    )
    assert findings.at_equal_steps.summary["auc"][1] == pytest.approx(0.46 / (1 + times), abs=0.04)


def test_scores_have_the_digits_that_show_their_order(study):
    arms = [Arm(str(x), [x + n / 1e5 for n in range(6)]) for x in (0.9701, 0.972, 0.9741)]
    rows = load(study(*arms)).table(measure="auc").splitlines()[2:5]
    assert [row.split(" | ")[2].split()[0] for row in rows] == ["0.970", "0.972", "0.974"]


def test_the_conclusion_tells_small_scores_apart(study):
    arms = [Arm(str(x), [x] * 5, record={"floor": 0, "ceiling": None}) for x in (0.006, 0.014)]
    assert "is 0.014, against 0.006: a difference of 0.008" in said(study(*arms))


def test_scores_near_the_largest_float_count_as_failed_and_are_pointed_out(study):
    directory = study(Arm("a", [1e308, 1e308]), Arm("b", [-1e308, 0.5]), steps=500)
    assert write_report(directory).summary["failed"].tolist() == [2, 1]
    page = html.unescape((directory / "report.html").read_text(encoding="utf-8"))
    assert 'scores of "a" and "b" are not finite numbers, or are beyond 1e+100' in page


def test_the_suites_table_counts_the_runs_that_failed(study, monkeypatch):
    def suites(run):
        return run.curve().assign(suite="far")

    monkeypatch.setattr("ecorl_ma.results.stored.StoredRun.suites", suites)
    record = {"suites": {"far": "far"}}
    directory = study(Arm("a", LOW, record=record), Arm("b", [*HIGH[:3], "x", "x"], record=record))
    rows = load(directory).suite_summary
    expected = pd.DataFrame({"seeds": [5, 3], "failed": [0, 2]})
    pd.testing.assert_frame_equal(rows[["seeds", "failed"]], expected)
    assert rows["auc_verdict"][1] == "undecided"
    assert re.search("─ far a 5 .* b 3 .*2 failed.* Scores on the suites", said(directory))


@pytest.mark.parametrize(("scores", "first"), [(NEARLY, True), (HIGH, False)])
def test_a_knob_without_effect_is_named_in_place_of_more_seeds(study, scores, first):
    record = {"idle_knobs": ["spawn_distance"]}
    directory = study(Arm("a", LOW, record=record), Arm("b", scores, "linear", RAMP, record))
    then = answer(read_findings(directory))[1]
    assert then.startswith('The teacher of "b" moved only spawn_distance, which made no') == first
    text = said(directory)
    assert "the knob spawn_distance made no difference" in text and "would take" not in text


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"validation": Validation(epsilon=0.2)}, "epsilon-greedy actions (epsilon = 0.2)"),
        ({"validation": Validation(sample=True)}, "greedy actions"),
        (
            {"validation": Validation(sample=True), "sampled": True},
            "actions sampled from the policy",
        ),
    ],
)
def test_the_report_says_how_validation_chose_actions(study, record, words):
    directory = study(Arm("a", LOW, record=record))
    assert f"Validation used {words}." in said(directory)
    assert f"100 steps, with {words};" in load(directory).methods()


def test_the_report_shows_where_the_time_went_if_the_runs_recorded_it(tmp_path, study, no_figures):
    assert "processor time" not in said(study(Arm("a", LOW)))
    options = {"steps": 500, "seeds": 2, "workers": 1, "progress": False}
    results = compare("robot", "none", "tabular-q", out=tmp_path / "timed", **options)
    parts = results.runs.filter(like="_seconds")
    assert parts.sum(axis=1).tolist() == pytest.approx(results.runs["seconds"].tolist(), abs=0.005)
    share = f"{parts['learner_seconds'].sum() / parts.to_numpy().sum():.0%}"
    assert f"learner {share}" in said(results.directory)
    page = (results.directory / "report.html").read_text(encoding="utf-8")
    assert re.search(f'data-heading="learner">{share}', page)


def test_a_suite_s_name_is_no_formula_in_a_run_s_table(tmp_path, no_page):
    options = {"steps": 500, "seeds": 1, "workers": 1, "progress": False}
    suites = {"=1+1": [{}], "a;=2": [{}]}
    results = compare("robot", "none", "random", suites=suites, out=tmp_path, **options)
    text = next(tmp_path.glob("runs/*/seed-0/suites.csv")).read_text()
    assert ",'=1+1," in text and '"a;=2"' in text
    assert results.suite_summary["suite"].tolist() == list(suites)
    assert results.suite_summary["seeds"].tolist() == [1, 1]


def test_a_failed_run_is_still_failed_after_its_retry_is_interrupted(tmp_path, no_page):
    def teacher(report):
        raise KeyboardInterrupt if (tmp_path / "runs.csv").exists() else RuntimeError("boom")

    options = {"steps": 500, "seeds": 1, "workers": 1, "progress": False, "out": tmp_path}
    with pytest.warns(UserWarning, match="boom"):
        compare("robot", teacher, "random", **options)
    with pytest.raises(KeyboardInterrupt):
        compare("robot", teacher, "random", **options)
    assert load(tmp_path).summary.loc[0, ["failed", "pending"]].tolist() == [1, 0]
