"""In a life, a teacher's settings reach a student that is stuck."""

import pytest

import ecorl_ma

LESSON = 10


def placed(task, shaping, **options):
    """The objects placed in the second lesson, in which the teacher first asks for `shaping`."""
    reports = []

    class Teacher:
        def decide(self, report):
            reports.append(report.last)
            return shaping if report.step else {}

    env = ecorl_ma.student_env(task, Teacher, lesson_steps=LESSON, **options)
    env.reset(seed=0)
    for _ in range(2 * LESSON + 1):
        env.step(0)
    return reports[-1].spawns.placed


@pytest.mark.parametrize(("task", "near"), [("hunting:size=12", 2), ("food-collector", 5)])
def test_far_objects_are_recalled_in_a_life_and_only_for_a_teacher(task, near):
    shaping = {"spawn_distance": near}
    assert placed(task, shaping) > 0
    assert placed(task, shaping, recall=False) == placed(task, shaping, episodic=True) == 0
    assert placed(task, {}, **shaping) == 0 < placed(task, {}, recall=True, **shaping)


def test_the_authors_recall_nothing():
    assert placed("hunting:size=12,rules=authors", {"spawn_distance": 2}) == 0


@pytest.mark.parametrize(("recall", "given"), [(None, 3), (False, 0)])
def test_a_raised_head_start_does_not_wait_for_a_solve(recall, given):
    def teacher(report):
        return {"head_start": 3 if report.step else 0}

    env = ecorl_ma.student_env(
        "crafting", teacher, lesson_steps=LESSON, recall=recall, render_mode="ansi"
    )
    env.reset(seed=0)
    for _ in range(LESSON + 1):
        *_, info = env.step(0)
    assert info["shaping"]["head_start"] == given
    assert ("carries axe" in env.render()) == bool(given)
