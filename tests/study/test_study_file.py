"""Study files: what they declare, as people save them, and under flags."""

import json

import pytest
from study.helpers import TINY_FLAGS, results, run, snapshot

from ecorl_ma import InputError
from ecorl_ma.study.options import Options
from ecorl_ma.study.spec import study_of
from ecorl_ma.study.study_file import read_study_file

CLEAN = """\
task = "robot"
student = "tabular-q"
seeds = 2
steps = 100000
lesson_steps = 250

[[teacher]]
name = "none"

[[teacher]]
name = "fixed"
label = "réglé"
sweep.alpha = [0.25, 0.5]
"""


def declared(tmp_path, content):
    path = tmp_path / "mon étude.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return study_of(Options(**read_study_file(path)))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("100000", "1e5"),
        CLEAN.replace("100000", "100_000"),
        CLEAN.replace("100000", '"1e5"'),
        CLEAN.replace("lesson_steps", "lesson-steps"),
        CLEAN.replace("[[teacher]]", "[[teachers]]"),
        CLEAN.replace("seeds = 2", "format = 1\nseeds = [0, 1]"),
    ],
)
def test_every_spelling_gives_the_same_study(tmp_path, text):
    study = declared(tmp_path, text)
    assert (list(study.seeds), study.steps) == ([0, 1], 100_000)
    assert [(arm.name, arm.teacher.options, arm.lesson_steps) for arm in study.arms] == [
        ("none", {}, 250),
        ("réglé:alpha=0.25", {"alpha": 0.25}, 250),
        ("réglé:alpha=0.5", {"alpha": 0.5}, 250),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "is not UTF-8"),
        (CLEAN.encode("utf-16"), "is not UTF-8"),
        (CLEAN.replace("100000", "100,000"), r"not valid TOML.*line 4"),
        (CLEAN.replace('"robot"', "“robot”"), r"not valid TOML.*line 1"),
        (CLEAN.replace("= 2\n", "=\xa02\n"), r"line 3.* in 'seeds =\\xa02'"),
        (CLEAN.replace("steps = 100000", "Steps = 1"), "key 'Steps'; the nearest is 'steps'"),
        (CLEAN.replace("[[teacher]]", "[[teachr]]"), "the nearest is 'teacher'"),
        ('teachers = "none"\n' + CLEAN, "teacher is given twice"),
        (CLEAN.replace("0.25, 0.5", "0,25, 0,5"), "sweep.alpha has 0 twice.*decimal point"),
        (CLEAN.replace("[0.25, 0.5]", "[]"), "sweep.alpha must be a list"),
        (CLEAN.replace("100000", "[1000, 2000]"), "steps takes one value"),
        (CLEAN.replace("seeds = 2", "lesson-steps = 1"), "lesson_steps is given twice"),
        (CLEAN + "alpha = 1", "alpha is both set and swept"),
        ('[teacher]\nname = "linear"\nevery = [1, 2]', r"write sweep\.every"),
        ('[teacher]\nname = "none"\nseeds = 3', r"seeds goes above the first \[table\]"),
        ("format = 2\n" + CLEAN, "has format 2, and this ecorl-ma reads up to 1"),
        ("# nothing yet", "it sets nothing"),
    ],
)
def test_what_cannot_be_read_for_sure_names_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"mon étude.toml.*{cause}"):
        declared(tmp_path, content)


def test_sweeps_cross_options_and_conditions(tmp_path):
    study = declared(
        tmp_path,
        """
        episodic = [false, true]
        teacher = "none"
        task = { name = "hunting", sweep = { size = [6, 8], dynamics = [0, 0.1] } }
        student = { name = "double-dqn", sweep.hidden = [[8], [8, 4]] }
        """,
    )
    found = [
        (arm.task.options["size"], arm.task.options["dynamics"], arm.episodic, *hidden)
        for arm in study.arms
        for hidden in arm.student.options.values()
    ]
    assert found == [
        (size, dynamics, episodic, *hidden)
        for size in (6, 8)
        for dynamics in (0, 0.1)
        for episodic in (False, True)
        for hidden in ([8], [8, 4])
    ]
    assert len({arm.name for arm in study.arms}) == 16


def test_flags_override_the_file_whose_paths_start_from_its_folder(tmp_path, ecorl, no_page):
    folder = tmp_path / "mes études"
    folder.mkdir()
    (folder / "plan d'été.csv").write_text("\ufeffStep;Alpha\r\n\r\n0;0,5\r\n1e2;0,25\r\n")
    (folder / "s.toml").write_text(
        'task = "robot"\nstudent = "missing.py:Gone"\nteacher = "plan d\'été.csv"\n'
        'steps = 9999\nseeds = 1\nepisodic = true\nworkers = 1\nout = "résultats"'
    )
    flags = [*TINY_FLAGS, "--student=tabular-q"]
    assert ecorl("compare", folder / "s.toml", *flags, "--one-life").code == 0
    stored = json.loads((folder / "résultats/study.json").read_text())
    assert (stored["steps"], stored["arms"][0]["episodic"]) == (200, False)

    (tmp_path / "plan.csv").write_text("step,alpha\n0,0.5\n100,0.25\n")
    flags += ["--task=robot", "--teacher=plan.csv", "--seeds=1", "--workers=1", "--out=clean"]
    assert ecorl("compare", *flags).code == 0
    assert list(results(folder / "résultats").values()) == list(results("clean").values())


def test_a_dry_run_lists_the_arms_and_writes_nothing(tmp_path, ecorl):
    (tmp_path / "s.toml").write_text(CLEAN)
    code, out, _ = ecorl("compare", "s.toml", "--dry-run", "--seeds=4", "--validation=tasks=2")
    assert (code, out.splitlines()[-2:]) == (
        0,
        ["réglé:alpha=0.5", "3 arms × 4 seeds: 12 runs of 100,000 steps"],
    )
    assert [path.name for path in tmp_path.iterdir()] == ["s.toml"]


@pytest.mark.parametrize(
    ("flag", "refusal"),
    [
        ("--baseline=none", ""),
        ("--baseline=None", "unknown baseline 'None'; the nearest is 'none'"),
        ("--steps=400", "steps was 200, is now 400"),
    ],
)
def test_a_dry_run_checks_against_the_stored_study(tmp_path, ecorl, flag, refusal):
    before = snapshot(stored := run(tmp_path / "stored", seeds=1))
    arm = ["--task=robot", "--student=tabular-q", "--teacher=uniform"]
    code, _, err = ecorl("compare", *arm, *TINY_FLAGS, flag, f"--out={stored}", "--dry-run")
    assert (code, refusal in err) == (2 if refusal else 0, True)
    assert snapshot(stored) == before
