"""The traps of compiled code: caches, generators and denormal numbers."""

import importlib
import json
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from dqn_helpers import student_for

import ecorl_ma
from ecorl_ma.registry.loading import FileAttribute
from ecorl_ma.registry.modules import CarriedModules
from ecorl_ma.support.compiled import compiled, uniform
from ecorl_ma.support.files import InputFile


def test_a_kernel_compiles_where_no_cache_folder_can_be_made(tmp_path, monkeypatch):
    blocker = tmp_path / "__pycache__"  # a file, which stops even root from making the folder
    blocker.touch()
    monkeypatch.setenv("HOME", str(blocker))
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocker))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "kernel.py").write_text("def double(x):\n    return 2 * x\n")
    double = FileAttribute(InputFile.read(tmp_path / "kernel.py"), "double").load()
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(double)
    assert compiled(double)(4) == 8


KERNELS = {
    "__init__": "",
    "constants": "FACTOR = 2",
    "inner": "from .constants import FACTOR\n@compiled\ndef scale(x):\n    return FACTOR * x",
    "outer": "from kernels import inner\n@compiled\ndef run(x):\n    return inner.scale(x) + 1",
    "unrelated": "",
}


def test_a_cache_ends_with_an_edit_to_whatever_a_kernel_imports(tmp_path, monkeypatch):
    def write(name, source):
        header = "from ecorl_ma.support.compiled import compiled"
        (tmp_path / "kernels" / f"{name}.py").write_text(f"{header}\n{source}\n")

    def result_and_whether_cached():
        try:
            run = importlib.import_module("kernels.outer").run
            return run(10), bool(run.stats.cache_hits)
        finally:
            for name in [name for name in sys.modules if name.split(".")[0] == "kernels"]:
                del sys.modules[name]

    (tmp_path / "kernels").mkdir()
    for name, source in KERNELS.items():
        write(name, source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python's own cache misses quick edits
    assert result_and_whether_cached() == (21, False)
    write("unrelated", "FACTOR = 5")
    assert result_and_whether_cached() == (21, True)
    write("constants", "FACTOR = 3")
    assert result_and_whether_cached() == (31, False)
    write("inner", KERNELS["inner"].replace("*", "+"))
    assert result_and_whether_cached() == (14, False)


KERNEL = """
from ecorl_ma.plugins import compiled_with

@compiled_with()
def double(x):
    return 2 * x
"""


@pytest.fixture
def kernel_file(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "doubling.py").write_text(KERNEL)
    yield InputFile.read(tmp_path / "doubling.py")
    sys.modules.pop("doubling", None)


def test_a_kernel_runs_where_files_cannot_grow(kernel_file):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        result = importlib.import_module("doubling").double(4)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result == 8


def test_a_plug_in_and_the_same_file_as_a_module_have_caches_of_their_own(kernel_file):
    assert FileAttribute(kernel_file, "double").load()(4) == 8
    imported = importlib.import_module("doubling").double
    assert (imported(4), bool(imported.stats.cache_hits)) == (8, False)


def test_code_that_a_worker_was_sent_is_not_cached_as_the_edited_file(kernel_file, monkeypatch):
    kernel_file.path.write_text(KERNEL.replace("2 *", "3 *"))
    with monkeypatch.context() as as_a_worker:
        as_a_worker.setattr(sys, "meta_path", [*sys.meta_path])
        CarriedModules().add({"doubling": kernel_file})
        assert importlib.import_module("doubling").double(4) == 8
    del sys.modules["doubling"]
    assert importlib.import_module("doubling").double(4) == 12


def test_the_generator_is_splitmix64():
    # Its first outputs from a state of 0, of which a float takes the top 53 bits.
    outputs = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    stream = np.zeros(1, np.uint64)
    assert [uniform(stream) for _ in outputs] == [(bits >> 11) / 2**53 for bits in outputs]


def test_adams_moments_never_go_denormal_and_the_process_keeps_its_denormals():
    env = ecorl_ma.student_env("robot")
    env.reset(seed=0)
    # So fast a rate kills units, whose moments then only decay.
    student = student_for(env, backend="numba", updates_per_step=1, learning_rate=0.05)
    student.learn(env, 2000)
    adam = student._backend._learner.adam
    sizes = np.abs([adam.mean, adam.square])
    smallest_normal = np.finfo(np.float32).smallest_normal
    assert ((adam.mean == 0) & (adam.square > 0)).any()
    assert sizes[sizes > 0].min() >= smallest_normal
    assert smallest_normal / np.float32(2) > 0


PLAY = """
import numpy as np
import ecorl_ma

seen = []
for task, reward in [
    ("hunting:dynamics=0.2,recall=true,size=5", "distance"),
    ("crafting:size=5", "subgoal"),
    ("food-collector:food=9,dynamics=4", "distance"),
    ("maze", "sparse"),
]:
    options = {"episodic": True, "horizon": 40, "lesson_steps": 20, "reward": reward}
    options["validation"] = {"tasks": 2, "steps": 30}
    run = ecorl_ma.Run(task, "uniform", "planner", 0, 100, **options)
    run.train()
    seen += [*run.world.state().ravel().tolist(), run.lessons.total_reward, *run.curve[-1]]
"""


def test_the_worlds_play_the_same_with_the_compiler_turned_off():
    script = f"""{PLAY}
print(seen)
try:
    ecorl_ma.Run()
except ecorl_ma.InputError as error:
    print(error)
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-c", script]
    printed = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert printed.returncode == 0, printed.stderr
    interpreted, refusal = printed.stdout.splitlines()
    exec(PLAY, names := {})
    assert json.loads(interpreted) == pytest.approx(names["seen"], abs=1e-4)
    assert "add backend=torch" in refusal
