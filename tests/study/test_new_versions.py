"""What a new version of a plug-in means for the studies that an older one stored."""

import functools
import inspect
from importlib.metadata import version

import gymnasium
import pytest
from study.helpers import results, rewrite, run

import ecorl_ma
import teachers
from ecorl_ma import InputError
from ecorl_ma.registry import fingerprint, resolve
from ecorl_ma.registry.sources import libraries_of
from ecorl_ma.study.job import Job, work
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import declare


@pytest.fixture
def add_option(monkeypatch):
    """Gives the `uniform` teacher an option `extra`, as a later version might."""
    construct = teachers.Uniform.__init__

    def add_option(default):
        @functools.wraps(construct)
        def later(self, *, extra=default, **options):
            construct(self, **options)
            self.extra = extra

        signature = inspect.signature(construct)
        extra = inspect.signature(later, follow_wrapped=False).parameters["extra"]
        later.__signature__ = signature.replace(parameters=[*signature.parameters.values(), extra])
        monkeypatch.setattr(teachers.Uniform, "__init__", later)
        fingerprint._our_defaults.cache_clear()

    yield add_option
    fingerprint._our_defaults.cache_clear()


FORMS = {"name": lambda: "uniform", "class": lambda: teachers.Uniform, "object": teachers.Uniform}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_new_option_changes_nothing_until_its_default_does(
    tmp_path, monkeypatch, add_option, form
):
    monkeypatch.chdir(tmp_path)
    out = run(None, form(), seeds=1)
    first = results(out)
    add_option(1)
    assert run(None, form(), seeds=2) == out
    assert first.items() < results(out).items()
    assert list(ecorl_ma.load(out).summary["seeds"]) == [2]
    add_option(2)
    with pytest.raises(InputError, match="teacher option extra was 1, is now 2"):
        run(out, form(), seeds=3)


def test_a_new_option_that_is_set_makes_another_arm(tmp_path, add_option, console):
    run(tmp_path, "uniform", seeds=1)
    add_option(1)
    run(tmp_path, ["uniform:extra=2", "uniform:extra=1"], seeds=1, how={"console": console})
    assert "1 run of 200 steps, 1 finished earlier" in console.file.getvalue()
    assert list(ecorl_ma.load(tmp_path).runs["arm"]) == ["uniform:extra=2", "uniform:extra=1"]


def test_a_new_option_does_not_split_a_teacher_in_two(tmp_path, add_option, ecorl, no_page):
    before = run(tmp_path / "before", ["none", "uniform"], seeds=1)
    add_option(1)
    after = run(tmp_path / "after", ["none", "uniform"], seeds=1, episodic=True)
    assert ecorl("report", before, after, "--out", tmp_path / "both").code == 0
    teachers = [arm.rpartition(" / ")[2] for arm in ecorl_ma.load(tmp_path / "both").runs["arm"]]
    assert teachers == ["none", "uniform"] * 2


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_runs_of_two_revisions_are_never_mixed(tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    out = run(None, form(), seeds=1)
    monkeypatch.setattr(teachers.Uniform, "revision", 2, raising=False)
    with pytest.raises(InputError, match="teacher revision was 1, is now 2"):
        run(out, form(), seeds=2, how={"keep_runs": True})
    assert run(None, form(), seeds=1) != out


def test_a_revised_teacher_inside_the_user_s_own_is_noticed(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "import teachers\nclass Mine:\n def __init__(self): self.inner = [teachers.Uniform()]\n"
        " def decide(self, report): return self.inner[0].decide(report)"
    )
    out = run(tmp_path / "out", f"{tmp_path}/mine.py:Mine", seeds=1)
    monkeypatch.setattr(teachers.Uniform, "revision", 2, raising=False)
    with pytest.raises(InputError, match="class Uniform is new or revised"):
        run(out, f"{tmp_path}/mine.py:Mine", seeds=2)


def test_a_new_option_that_is_set_to_none_makes_another_arm(tmp_path, add_option):
    run(tmp_path, "uniform", seeds=1)
    add_option(1)
    with pytest.raises(InputError, match="option extra was unset, is now None"):
        run(tmp_path, {"uniform": resolve("teacher", "uniform", {"extra": None})}, seeds=1)


def test_an_object_in_place_of_none_makes_another_arm(tmp_path, add_option):
    add_option(None)
    run(tmp_path, "uniform", seeds=1)
    given = {"uniform": resolve("teacher", "uniform", {"extra": range(3)})}
    with pytest.raises(InputError, match="option extra was None, is now a file or an object"):
        run(tmp_path, given, seeds=1, how={"keep_runs": True})


def test_another_version_of_the_env_s_library_counts_as_edited_code(tmp_path, no_page):
    (tmp_path / "pole.toml").write_text(
        'env = "CartPole-v1"\n[knobs.gravity]\nlow = 5\nhigh = 9.8\ndefault = 9.8\n'
    )
    options = {"task": str(tmp_path / "pole.toml"), "student": "random", "episodic": True}
    out = run(tmp_path / "out", seeds=1, **options)

    def downgrade(study):
        assert study["arms"][0]["task"]["libraries"] == {"gymnasium": version("gymnasium")}
        study["arms"][0]["task"]["libraries"]["gymnasium"] = "0.1"

    rewrite(out / "study.json", downgrade)
    with pytest.raises(InputError, match=r"gymnasium was 0\.1, is now .*--keep-runs"):
        run(out, seeds=2, **options)


def test_an_env_s_library_is_found_behind_gymnasium_s_wrappers():
    pytest.importorskip("minigrid")
    found = libraries_of(gymnasium.make("MiniGrid-Empty-5x5-v0"))
    assert found == {"minigrid": version("minigrid")}


def test_a_worker_with_another_version_of_the_env_s_library_fails_its_run():
    [arm] = declare("robot", "none").arms
    spec = RunSpec(arm, 0, 5, 5, ecorl_ma.Validation(), libraries={"gymnasium": "0.1"})
    work(Job(spec, None, 30), (events := []).append)
    assert f"has gymnasium {version('gymnasium')}, and the study 0.1" in events[-1].record.error
