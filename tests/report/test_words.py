"""Verdicts and warnings, as the terminal shows them."""

import io

import numpy as np
import pytest
from rich.console import Console
from synthetic import Arm, arm_of

from ecorl_ma.report.answer import answer
from ecorl_ma.report.terminal import print_summary
from ecorl_ma.results.summary import read_findings
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.text import number, wrapped

LOW = [0.1, 0.15, 0.2, 0.25, 0.3]
HIGH = [0.6, 0.65, 0.7, 0.75, 0.8]
MIXED = [0.05, 0.12, 0.22, 0.4, 0.7]
NEARLY = [0.17, 0.27, 0.28, 0.4, 0.5]
TOP = [0.9, 0.91, 0.92, 0.93, 0.94]
RAMP = {"set_spawn_distance": [2, 2, 3, 4, 5, 6, 7, 8, 9, 10]}


def printed(directory):
    console = Console(file=io.StringIO(), width=80)
    print_summary(read_findings(directory), console)
    return console.file.getvalue()


def said(directory):
    return " ".join(printed(directory).split())


@pytest.mark.parametrize(
    ("scores", "first", "second"),
    [
        ([LOW, HIGH], '"b" beat "a".', "is 0.70, against 0.20: a difference of 0.50 ["),
        ([HIGH, LOW], '"b" scored lower than "a".', "a difference of -0.50 ["),
        ([LOW, MIXED], 'No significant difference from "a" was found for "b".', "over 200 seeds"),
        (
            [LOW, NEARLY],
            'No significant difference from "a" was found for "b".',
            'about 35 seeds for "b"',
        ),
        (
            [LOW, [[score] * 10 + [0.9] for score in LOW]],
            'No significant difference from "a" was found for "b" over the whole of training.',
            'At the end of training, though, "b" beat the baseline.',
        ),
        ([LOW[:2], HIGH[:2]], "No significant difference", "too few seeds for 1 comparison"),
        (
            [LOW, *[HIGH] * 7],
            "No significant difference",
            "clearest difference needs 6 seeds per arm",
        ),
        ([LOW, HIGH, HIGH], '"b" and "c" both beat "a".', "The seeds cannot rank the two."),
        ([LOW, HIGH, TOP], '"b" and "c" both beat "a".', '"c" also beat every other arm.'),
        ([LOW, HIGH, TOP, TOP], '"b", "c" and "d" beat', 'which of "c" and "d" is best'),
        (
            [HIGH, TOP, LOW, HIGH],
            '"b" beat "a"; "c" scored lower; no significant difference was found for "d".',
            '(auc) of "b" is 0.92',
        ),
        ([["oops"] * 5, HIGH], "No arm can be compared", "finished runs of two arms"),
        ([["oops"] * 5, LOW, HIGH], '"c" beat "b"; every run of "a" failed.', "0.70, against 0.20"),
        ([[None], [None]], "No run has finished yet.", "again"),
        ([["oops"], ["oops"]], "Every run failed.", "errors"),
        ([LOW], '"a" ends at a score of 0.20.', "nothing is compared"),
    ],
)
def test_the_answer_is_two_sentences_and_comes_first(study, scores, first, second):
    directory = study(*map(Arm, "abcdefgh", scores))
    sentences = answer(read_findings(directory))
    assert sentences[0].startswith(first) and second in sentences[1]
    assert said(directory).startswith(" ".join(sentences))


def test_the_answer_for_groups_names_them_and_pools_them(study):
    scores = {"t1": [LOW, HIGH, HIGH], "t2": [LOW, HIGH, LOW]}
    arms = [arm_of(t, task, s) for task in scores for t, s in zip("abc", scores[task], strict=True)]
    assert answer(read_findings(study(*arms))) == (
        '"b" beat "a" in both groups; "c" beat "a" in "t1".',
        'Over all groups together, "b" beat the baseline.',
    )


def test_a_stand_in_for_a_failed_baseline_is_pointed_out(study):
    text = said(study(Arm("a", ["oops"] * 5), Arm("b", LOW), Arm("c", HIGH)))
    assert 'Every run of the baseline "a" failed, so "b" takes its place.' in text
    assert "a, seeds 0, 1, 2, 3, 4: oops" in text


@pytest.mark.parametrize(("seeds", "warned"), [(2, True), (9, True), (10, False)])
def test_intervals_are_called_narrow_under_ten_seeds(study, seeds, warned):
    assert ("too narrow" in said(study(Arm("a", list(np.linspace(0, 1, seeds)))))) == warned


def test_equal_seeds_are_not_certainty(study):
    assert "One of no width means" in said(study(Arm("a", [0.1] * 5), Arm("b", LOW)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_score_that_is_not_a_number_is_pointed_out_and_wins_nothing(study):
    text = said(study(Arm("a", LOW), Arm("b", [*HIGH[:4], np.nan])))
    assert 'scores of "b" are not finite' in text
    assert 'beat "a"' not in text


def test_arms_validated_differently_are_flagged(study):
    harder = Arm("b", LOW, record={"floor": 0.001})
    assert 'Validation differs between "a" and "b" (' in said(
        study(Arm("a", HIGH), harder, Arm("c", LOW))
    )


@pytest.mark.parametrize(
    ("teacher", "lessons", "warning"),
    [
        ("linear", RAMP, None),
        ("none", {"spawns": 0}, None),
        ("fixed", {"set_spawn_distance": 3}, None),
        ("linear", {"set_dynamics": np.linspace(0, 1, 10), "spawns": 0}, None),
        ("linear", {}, "left every knob at its default"),
        ("linear", RAMP | {"spawns": [30] + [0] * 8 + [1]}, "had almost no effect"),
        ("linear", RAMP | {"spawn_mean": 9.0}, "placed well beyond it"),
        ("mastery", {"set_spawn_distance": 2}, "never moved on from its first setting"),
    ],
)
def test_a_teacher_without_effect_is_pointed_out(study, teacher, lessons, warning):
    """Syllabus 0.7: a life without resets silently stayed at the first level."""
    text = said(study(Arm("a", LOW, teacher, lessons)))
    assert ('In 5 of 5 runs of "a", the teacher' in text) == (warning is not None)
    assert (warning or "") in text


def test_a_damaged_lesson_log_is_named(study):
    directory = study(Arm("a", [0.5]))
    (directory / "runs/arm-0/seed-0/lessons.csv").write_text("step,steps,rew")
    with pytest.raises(InputError, match=r"lessons\.csv is damaged"):
        printed(directory)


def test_names_errors_and_notes_are_text_in_the_terminal(study):
    arm = Arm("[/b]:smile:\x1b[2J", [0.5, "bad [red]x[/red]"], record={"notes": ["see [i]this"]})
    text = printed(study(arm))
    assert "\x1b" not in text
    assert text.count(r"[/b]:smile:\x1b[2J") >= 4
    assert all(part in text for part in ("bad [red]x[/red]", "see [i]this", "1 failed"))


def test_the_table_loses_nothing_in_eighty_columns(study):
    text = printed(
        study(Arm("Z" * 150, [-1234.5, -999.25, None]), Arm("b", [-120.5, -110.25, "x"]))
    )
    table = text[text.index("teacher") : text.index("Score: ")]
    assert max(map(len, text.splitlines())) <= 80
    assert table.count("Z") == 150
    assert "[-120.50," in table and "-110.25]" in table


def test_labels_break_between_options_and_keep_their_ends():
    assert wrapped("linear:every=20000,start=3", 20) == "linear:every=20000,\nstart=3"
    label = wrapped("first," + "middle," * 50 + "last", 20, lines=3)
    assert label.startswith("first") and label.endswith("last") and label.count("\n") == 2


def test_small_scores_do_not_read_as_zero():
    assert [number(x) for x in (0.002, -0.0, 0.456, 1234.4)] == ["0.002", "0.00", "0.46", "1234"]


def test_the_headline_keeps_the_words_that_tell_arms_apart(study):
    with_it, without = (f"PPO with curriculum and {no}reward shaping" for no in ("", "no "))
    arms = [Arm("PPO", HIGH, "a"), Arm(with_it, TOP, with_it), Arm(without, LOW, without)]
    assert answer(read_findings(study(*arms)))[0] == (
        f'"{with_it}" beat "PPO"; "{without}" scored lower.'
    )


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_report_is_printed_to_a_file_that_is_not_utf_8(
    study, ecorl, monkeypatch, no_page, encoding
):
    directory = study(Arm("ε ≥ 1", LOW), Arm("b", HIGH), Arm("c", HIGH))
    monkeypatch.setattr("sys.stdout", file := io.TextIOWrapper(io.BytesIO(), encoding))
    assert ecorl("report", directory).code == 0
    file.seek(0)
    text = file.read()
    assert r'beat "\u03b5 \u2265 1"' in text and "-" * 40 in text
