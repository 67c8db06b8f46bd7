"""Stored runs are used again only for the code that made them."""

import importlib
import itertools
import runpy
import sys

import gymnasium
import pytest
from plugin_helpers import corridor, logged
from study.helpers import results, run, snapshot

import ecorl_ma
from ecorl_ma import InputError
from ecorl_ma.apps.watch import watch
from ecorl_ma.registry.loading import registered
from ecorl_ma.results.stored import read_study

PACE = "ALPHA = {}\ndef alpha(): return ALPHA\n"
TWO_WAYS = "choose another --out to start again, or pass --keep-runs"


class Project:
    """A user's folder. `restart` stands for starting Python again."""

    def __init__(self, folder):
        self.folder = folder
        self._edits = itertools.count(1)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # Python tells a stale .pyc by the second and the size alone.
        path.write_text(text + "\n" * next(self._edits))
        importlib.invalidate_caches()

    def restart(self):
        for name, module in list(sys.modules.items()):
            places = [getattr(module, "__file__", None), *vars(module).get("__path__", ())]
            if any(str(self.folder) in str(place) for place in places):
                sys.modules[name] = None
        for name in [name for name, module in sys.modules.items() if module is None]:
            del sys.modules[name]

    def script(self, text):
        """What a new run of this script calls `mine`."""
        self.restart()
        self.write("script.py", text)
        return runpy.run_path(str(self.folder / "script.py"))["mine"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path / "project")
    project.folder.mkdir()
    monkeypatch.chdir(project.folder)
    yield project
    project.restart()


@pytest.fixture
def on_path(project, monkeypatch):
    monkeypatch.syspath_prepend(project.folder)


def alphas(out):
    return [set(log) for log in logged(out, "alpha")]


FILES = {
    "beside it": ("pace.py", "import pace\ndef go(r): return {'alpha': pace.alpha()}"),
    "in a folder": (
        "utils/pace.py",
        "from utils.pace import alpha\ndef go(r): return {'alpha': alpha()}",
    ),
    "inside a function": (
        "utils/pace.py",
        "def go(r):\n from utils import pace\n return {'alpha': pace.ALPHA}",
    ),
    "by a relative import": (
        "kit/pace.py",
        "import kit\ndef go(r): return {'alpha': kit.ALPHA}",
    ),
    "beside a proxy class": (
        "pace.py",
        "import pace\nclass Proxy:\n __module__ = property(len)\n"
        "def go(r): return {'alpha': pace.ALPHA}",
    ),
    "by a computed name": (
        "pace.py",
        "import importlib\npace = importlib.import_module('pa' + 'ce')\n"
        "def go(r): return {'alpha': pace.ALPHA}",
    ),
}


@pytest.mark.parametrize(("helper", "source"), FILES.values(), ids=FILES)
def test_an_edited_helper_is_named_and_runs_anew_elsewhere(project, tmp_path, helper, source):
    project.write("kit/__init__.py", "from .pace import ALPHA")
    project.write("mine.py", source)
    project.write(helper, PACE.format(0.25))
    run(tmp_path / "out", "mine.py:go", seeds=1)
    project.write("unrelated.py", "")
    run(tmp_path / "out", "mine.py:go", seeds=1)
    before = snapshot(tmp_path / "out")

    project.write(helper, PACE.format(0.75))
    with pytest.raises(InputError, match=f"{helper} has changed.*{TWO_WAYS}"):
        run(tmp_path / "out", "mine.py:go", seeds=1)
    assert snapshot(tmp_path / "out") == before
    assert alphas(tmp_path / "out") == [{0.25}]
    assert alphas(run(tmp_path / "anew", "mine.py:go", seeds=1)) == [{0.75}]


SCRIPTS = {
    "a function": "import pace\ndef mine(r): return {'alpha': pace.alpha()}",
    "a constant": "import pace\nmine = lambda r: {'alpha': pace.ALPHA}",
    "an imported function": "from pace import alpha\ndef mine(r): return {'alpha': alpha()}",
    "a late import": "def mine(r):\n import pace\n return {'alpha': pace.ALPHA}",
    "a class": "import pace\nclass mine:\n def decide(self, r): return {'alpha': pace.alpha()}",
    "an object": "import pace\nclass T:\n def decide(self, r): return {'alpha': pace.ALPHA}\n"
    "mine = T()",
    "an option": "import functools, pace\ndef go(r, how): return {'alpha': how()}\n"
    "mine = functools.partial(go, how=lambda: pace.ALPHA)",
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_a_script_may_be_edited_but_not_what_its_teacher_uses(project, on_path, tmp_path, script):
    project.write("pace.py", PACE.format(0.25))
    run(tmp_path / "out", project.script(script), seeds=1)
    out = run(tmp_path / "out", project.script(f"SEEDS = 2\n{script}"), seeds=2)
    assert alphas(out) == [{0.25}] * 2
    project.write("pace.py", PACE.format(0.75))
    with pytest.raises(InputError, match=rf"pace\.py has changed.*{TWO_WAYS}"):
        run(out, project.script(script), seeds=2)


def test_an_editable_package_counts_as_the_user_s_code(project, on_path, tmp_path, request):
    project.write("theirs-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: theirs\nVersion: 1")
    project.write("theirs-1.dist-info/entry_points.txt", "[ecorl_ma.teachers]\nt = theirs:go")
    project.write("theirs.py", "def go(r): return {'alpha': 0.25}")
    registered.cache_clear()
    request.addfinalizer(registered.cache_clear)
    run(tmp_path / "out", "t", seeds=1)
    project.write("theirs.py", "def go(r): return {'alpha': 0.75}")
    project.restart()
    with pytest.raises(InputError, match=r"theirs\.py has changed"):
        run(tmp_path / "out", "t", seeds=1)


def test_a_registered_environment_s_module_counts(project, on_path, tmp_path, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Mine-v0", "my_env:Mine")
    monkeypatch.setitem(gymnasium.registry, "Mine-v0", spec)
    study = {"student": "random", "episodic": True, "seeds": 1}
    project.write("my_env.py", "from plugin_helpers import Corridor\nclass Mine(Corridor): pass")
    run(tmp_path / "out", **study | {"task": corridor("Mine-v0")})
    project.write("my_env.py", "from plugin_helpers import Corridor\nclass Mine(Corridor): x = 1")
    project.restart()
    with pytest.raises(InputError, match=r"my_env\.py has changed"):
        run(tmp_path / "out", **study | {"task": corridor("Mine-v0")})


@pytest.mark.parametrize(
    ("name", "change"), [("mine.py", "mine.py"), ("plan.csv", r"option file \(.*plan.csv\)")]
)
def test_runs_can_be_kept_knowingly_and_the_report_says_so(project, tmp_path, name, change):
    files = {"mine.py": "def go(r): return {}\n", "plan.csv": "step,alpha\n0,0.5\n"}
    for file, text in files.items():
        project.write(file, text)
    out, teachers = tmp_path / "out", ["mine.py:go", "plan.csv"]
    first = results(run(out, teachers, seeds=1))
    project.write(name, files[name])
    with pytest.raises(InputError, match=f"{change} has changed.*{TWO_WAYS}"):
        run(out, teachers, seeds=2)
    run(out, teachers, seeds=2, how={"keep_runs": True})
    run(out, teachers, seeds=3)
    assert first.items() <= results(out).items()
    assert list(ecorl_ma.load(out).summary["seeds"]) == [3, 3]
    assert (out / "study.json").read_text().count("were kept on request, although") == 1


def test_keeping_runs_never_covers_other_settings(tmp_path):
    run(tmp_path, {"mine": "fixed:alpha=0.25"}, seeds=1)
    with pytest.raises(InputError, match=r"alpha was 0\.25, is now 0\.75\): choose another --out$"):
        run(tmp_path, {"mine": "fixed:alpha=0.75"}, seeds=1, how={"keep_runs": True})


def test_a_module_that_was_edited_but_not_reloaded_is_refused(project, on_path, tmp_path):
    project.write("pace.py", PACE.format(0.25))
    teacher = project.script(SCRIPTS["a function"])
    run(tmp_path / "old", teacher, seeds=1)
    project.write("pace.py", PACE.format(0.75))
    with pytest.raises(InputError, match=r"pace\.py has changed since this process imported it"):
        run(tmp_path / "new", teacher, seeds=1)
    importlib.reload(sys.modules["pace"])
    assert alphas(run(tmp_path / "new", teacher, seeds=1)) == [{0.75}]


def test_two_helpers_of_one_name_are_not_taken_for_each_other(project, tmp_path):
    for folder, alpha in (("first", 0.25), ("second", 0.75)):
        project.write(f"{folder}/mine.py", FILES["beside it"][1] + f"  # {folder}")
        project.write(f"{folder}/pace.py", PACE.format(alpha))
        assert alphas(run(tmp_path / folder, f"{folder}/mine.py:go", seeds=1)) == [{alpha}]
    with pytest.raises(InputError, match="are both the module pace: rename one"):
        run(tmp_path / "both", ["first/mine.py:go", "second/mine.py:go"], seeds=1)


def test_workers_run_the_recorded_code_though_it_is_edited_meanwhile(project, tmp_path):
    project.write("utils/pace.py", PACE.format(0.25))
    project.write(
        "mine.py",
        f"def go(r):\n open('utils/pace.py', 'w').write({PACE.format(0.75)!r})\n"
        " from utils import pace\n return {'alpha': pace.ALPHA}",
    )
    assert alphas(run(tmp_path / "out", "mine.py:go", seeds=1, how={"workers": 2})) == [{0.25}]


def test_a_module_that_only_the_run_imports_counts(project, tmp_path):
    project.write("pace.py", PACE.format(0.25))
    project.write("mine.py", "def go(r): return {'alpha': __import__('pa' + 'ce').ALPHA}")
    out = run(tmp_path / "out", "mine.py:go", seeds=1)
    run(out, "mine.py:go", seeds=1)
    project.write("pace.py", PACE.format(0.75))
    with pytest.raises(InputError, match=rf"project/pace\.py has changed.*{TWO_WAYS}"):
        run(out, "mine.py:go", seeds=1)
    run(out, "mine.py:go", seeds=1, how={"keep_runs": True})
    assert alphas(run(out, "mine.py:go", seeds=2)) == [{0.25}, {0.75}]


def test_an_edited_function_in_a_script_is_refused(project, tmp_path):
    run(tmp_path / "out", project.script("def mine(r): return {'alpha': 0.25}"), seeds=1)
    with pytest.raises(
        InputError, match=f"teacher mine differs from the stored Python object.*{TWO_WAYS}"
    ):
        run(tmp_path / "out", project.script("def mine(r): return {'alpha': 0.75}"), seeds=1)


def test_watch_does_not_replay_a_policy_with_an_edited_helper(project, tmp_path):
    project.write("utils/pace.py", PACE.format(0.25))
    project.write(
        "mine.py",
        "from ecorl_ma.worlds.robot import Robot\nfrom utils import pace\n"
        "def task(): return Robot(alpha=pace.ALPHA)",
    )
    out = run(tmp_path / "out", task="mine.py:task", seeds=1)
    project.write("utils/pace.py", PACE.format(0.75))
    with pytest.raises(InputError, match=r"utils/pace\.py has changed since the study ran"):
        watch(out, None, None, 1)


LOAD = "json.loads(pathlib.Path('plan.json').read_text())"
READERS = {
    "at each lesson": f"def go(r): return {LOAD}",
    "on loading": f"PLAN = {LOAD}\ndef go(r): return PLAN",
    "in a helper": "import helper\ndef go(r): return helper.PLAN",
}


@pytest.mark.parametrize("source", READERS.values(), ids=READERS)
def test_a_data_file_counts_as_code_does(project, tmp_path, source):
    project.write("helper.py", f"import json, pathlib\nPLAN = {LOAD}")
    project.write("mine.py", f"import json, pathlib\n{source}")
    project.write("plan.json", '{"alpha": 0.25}')
    for seeds in (1, 2):
        out = run(tmp_path / "out", "mine.py:go", seeds=seeds)
    project.write("plan.json", '{"alpha": 0.75}')
    with pytest.raises(InputError, match=f"plan.json has changed.*{TWO_WAYS}"):
        run(out, "mine.py:go", seeds=2)
    assert alphas(run(tmp_path / "anew", "mine.py:go", seeds=1)) == [{0.75}]
    for how in ({"keep_runs": True}, {}):
        run(out, "mine.py:go", seeds=3, how=how)
    assert alphas(out) == [{0.25}, {0.25}, {0.75}]


def test_data_files_of_one_name_are_told_apart(project, tmp_path):
    for folder, alpha in (("easy", 0.25), ("hard", 0.75)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "alpha.txt").write_text(str(alpha))
    project.write(
        "mine.py",
        f"import pathlib\nFILES = sorted(pathlib.Path({str(tmp_path)!r}).glob('*/alpha.txt'))\n"
        "def go(r): return {'alpha': sum(float(file.read_text()) for file in FILES)}",
    )
    for seeds in (1, 2):
        out = run(tmp_path / "out", "mine.py:go", seeds=seeds)
    (arm,) = read_study(out).record.trained
    assert (arm.seeds, len(arm.imported), alphas(out)) == ([0, 1], 2, [{1}, {1}])


def test_a_plug_in_s_own_log_and_the_script_that_it_warns_from_are_no_data(project, tmp_path):
    mine = project.script(
        "import pathlib, traceback\n"
        "def mine(r):\n"
        "    with open('log', 'a') as log: log.write(''.join(traceback.format_stack()))\n"
        "    return {'alpha': 0.5} if pathlib.Path('log').read_text() else {}"
    )
    assert read_study(run(tmp_path / "out", mine, seeds=1)).record.trained[0].imported == {}


def test_a_file_that_changes_during_a_study_is_noted(project, tmp_path):
    project.write("plan.json", '{"alpha": 0.25}')
    project.write("next.json", '{"alpha": 0.75}')
    project.write(
        "mine.py",
        f"import json, os, pathlib\ndef go(r):\n plan = {LOAD}\n"
        " if r.step and os.path.exists('next.json'): os.replace('next.json', 'plan.json')\n"
        " return plan",
    )
    [arm] = read_study(run(tmp_path / "out", "mine.py:go", seeds=2)).record.trained
    assert "plan.json changed while the study ran" in arm.history[0]
