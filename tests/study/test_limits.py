"""What is too large is refused before any work, and the default leaves room."""

from types import SimpleNamespace

import numpy as np
import pytest
from study.helpers import TINY

from ecorl_ma import InputError
from ecorl_ma.study.memory import workers_that_fit
from ecorl_ma.study.spec import declare
from ecorl_ma.support.files import MAX_INPUT_BYTES
from ecorl_ma.support.machine import memory_limit


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--seeds=1e9", "seeds"),
        ("--teacher=none --teacher=linear --seeds=10001", "over the limit of 20,000 runs"),
        ("--steps=2e9", "1000000000"),
        ("--steps=1e9 --lesson-steps=1", "limited to 10,000,000 lessons"),
        ("--steps=1e9 --eval-every=500", "limited to 1,000,000 validations"),
        ("--validation=tasks=1e5,steps=1e3", "limited to 10,000,000"),
        ("--task=hunting:size=257", "256"),
        ("--student=double-dqn:replay_size=1e13,memory=64 --steps=1e9", "but this machine has"),
        ("--workers=1025", "1024"),
        ("--teacher=huge.csv", "huge.csv is over the limit of 50 MB"),
        ("sweep.toml", "1,000,000,000 arms are over the limit of 2,000"),
    ],
)
def test_a_limit_is_one_line_and_leaves_no_folder(tmp_path, ecorl, flags, cause):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_INPUT_BYTES + 1)
    sweeps = "".join(f"sweep.{option} = {list(range(1000))}\n" for option in "abc")
    (tmp_path / "sweep.toml").write_text(f'[teacher]\nname = "fixed"\n{sweeps}')
    code, _, err = ecorl("compare", *flags.split())
    assert code == 2 and cause in err and err.count("\n") == 1
    assert not (tmp_path / "studies").exists()


@pytest.fixture
def machine(monkeypatch):
    """Sixteen cores and 4 GB."""
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=4 * 10**9))
    monkeypatch.setattr("loky.cpu_count", lambda: 16)


def study_of(replay_bytes, seeds=20):
    class Student:
        learn = policy = print

        def __init__(self):
            whole = np.zeros(replay_bytes, np.uint8)
            self.replay = {"views": [whole[:10], whole[10:]]}

    return declare("robot", "none", ["random", Student], **TINY | {"seeds": seeds})


def test_runs_at_once_are_limited_by_their_replays(machine):
    assert workers_that_fit(study_of(1000), None) == 16
    large = 500 * 10**6  # with a checkpoint's copy and the process itself, 1.2 GB
    assert workers_that_fit(study_of(large), None) == 3
    assert workers_that_fit(study_of(large, seeds=1), 8) == 8
    with pytest.raises(InputError, match=r"workers=4 is too many.*0\.5 GB.*4\.0 GB.*room for 3"):
        workers_that_fit(study_of(large), 4)


@pytest.mark.filterwarnings("ignore:This system does not have apparently enough memory")
def test_an_sb3_replay_over_the_machine_s_memory_is_refused(monkeypatch):
    memory = SimpleNamespace(total=10**9, available=10**9)
    monkeypatch.setattr("psutil.virtual_memory", lambda: memory)
    # Two observations of 155 bytes, an action of 8 and three floats of 4: 330 bytes a step.
    study = declare("hunting", "none", "sb3-dqn:buffer_size=4e6", **TINY)
    with pytest.raises(InputError, match=r"up to 1\.3 GB, and this machine has 1\.0 GB"):
        workers_that_fit(study, 1)


@pytest.mark.parametrize(
    ("membership", "limits", "expected"),
    [
        ("0::/", {"memory.max": "1000\n"}, 1000),  # in a container
        ("0::/jobs/7/step", {"jobs/7/memory.max": "2000", "jobs/7/step/memory.max": "max"}, 2000),
        ("3:cpu:/a\n4:memory:/job", {"memory/job/memory.limit_in_bytes": "3000"}, 3000),
        ("0::/mine", {"other/memory.max": "5", "memory.max": str(2**63)}, 4 * 10**9),
        (None, {}, 4 * 10**9),  # on Windows and macOS
    ],
)
def test_a_container_s_or_a_job_s_limit_counts(
    machine, tmp_path, monkeypatch, membership, limits, expected
):
    for name, text in (limits | ({"cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr("ecorl_ma.support.machine._CGROUPS", tmp_path)
    monkeypatch.setattr("ecorl_ma.support.machine._MEMBERSHIP", tmp_path / "cgroup")
    assert memory_limit() == expected


def test_slurm_s_limit_counts_where_it_sets_no_cgroup(machine, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "600")
    assert workers_that_fit(study_of(1000), None) == 3


def test_seeds_may_be_an_array_and_a_huge_range_is_never_listed():
    assert declare("robot", "none", seeds=np.arange(3, 5)).seeds == [3, 4]
    with pytest.raises(InputError, match="1,000,000,000,000 seeds are over the limit"):
        declare("robot", "none", seeds=range(10**12))
