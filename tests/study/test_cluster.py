"""A real Dask scheduler and two worker processes, all on 127.0.0.1 and with no dashboard."""

import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client
from study.helpers import DQN, MISHAP_STEP, TINY, TINY_FLAGS, has_ended, results, run, wait_for

import ecorl_ma
from ecorl_ma.study import cluster as cluster_module
from ecorl_ma.study import execute
from ecorl_ma.study.progress import Display

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", "address.json")
        self.address = wait_for(self._address)
        # One as `dask worker` starts by default, under a nanny, and one without.
        for nanny in ("--nanny", "--no-nanny"):
            self._start("worker", self.address, "--nthreads", "1", nanny)
        self.client = Client(self.address, set_as_default=False)
        self.client.wait_for_workers(2, timeout=120)

    def _start(self, *arguments):
        process = psutil.Popen(
            [sys.executable, "-m", "dask", *arguments, *LOCAL],
            cwd=self.folder,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)},
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.processes.append(process)
        return process

    def _address(self):
        with suppress(OSError, ValueError):
            return json.loads((self.folder / "address.json").read_text())["address"]

    def close(self):
        self.client.close()
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Shared, since it takes seconds to start. The tests that break it come last."""
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


def meanwhile(action):
    threading.Thread(target=action, daemon=True).start()


def test_everything_listens_on_the_loopback_only(cluster):
    family = [p for top in cluster.processes for p in (top, *top.children(recursive=True))]
    listening = [c for p in family for c in p.net_connections() if c.status == "LISTEN"]
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}


def test_the_command_gives_the_local_result_though_workers_lack_the_user_s_files(
    cluster, tmp_path, ecorl, no_page, monkeypatch
):
    mine = {
        "pace.py": "def distance(step): return 2 + step // 80",
        "mine.py": "import pace\ndef go(r): return {'spawn_distance': pace.distance(r.step)}",
        "plan.csv": "step,spawn_distance\n0,2\n100,4",
    }
    for name, text in mine.items():
        (tmp_path / name).write_text(text)
    command = ["compare", "--task=hunting", f"--student={DQN}", *TINY_FLAGS, "--seeds=1"]
    command += ["--teacher=mine.py:go", "--teacher=plan.csv", "--checkpoint-seconds=0"]
    assert ecorl(*command, "--out=here", "--workers=1").code == 0

    def without_files(*arguments):
        for name in mine:
            (tmp_path / name).unlink()
        cluster_module.run_on_cluster(*arguments)

    monkeypatch.setattr(execute, "run_on_cluster", without_files)
    code, _, err = ecorl(*command, "--out=there", "--cluster", cluster.address)
    assert code == 0 and "[2/2]" in err
    assert (tmp_path / "there/curves.csv").read_text() == (tmp_path / "here/curves.csv").read_text()
    assert results(tmp_path / "there") == results(tmp_path / "here")


def test_a_script_s_own_module_travels_with_a_client_that_stays_open(
    cluster, tmp_path, monkeypatch, no_page
):
    (tmp_path / "my_teachers.py").write_text("def harder(report): return {'alpha': 0.25}")
    (tmp_path / "script.py").write_text("from my_teachers import harder")
    monkeypatch.syspath_prepend(tmp_path)
    teacher = runpy.run_path(tmp_path / "script.py")["harder"]
    settings = TINY | {"seeds": 1, "out": tmp_path / "there", "progress": False}
    seen = []
    settings["on_validation"] = lambda arm, seed, step, score: seen.append(step)
    found = ecorl_ma.compare("robot", teacher, "tabular-q", cluster=cluster.client, **settings)
    assert seen == list(range(0, 201, 40))
    assert results(found.directory) == results(run(tmp_path / "here", teacher, seeds=1))
    assert cluster.client.status == "running"


def test_a_worker_with_other_numerics_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "NUMERICS", 99)
    with pytest.raises(ecorl_ma.EcorlError, match=r"a worker has .*, but here .*numerics 99"):
        run(tmp_path, how={"cluster": cluster.client})
    assert ecorl_ma.load(tmp_path).runs.empty


def test_ctrl_c_ends_the_run_on_the_cluster_too(cluster, tmp_path, puppet):
    puppet.order("hang")
    hung = []
    meanwhile(lambda: (hung.extend(puppet.hung()), os.kill(os.getpid(), signal.SIGINT)))
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "out", puppet.spelling, seeds=1, how={"cluster": cluster.client})
    wait_for(lambda: has_ended(hung[0]))


def test_a_worker_killed_in_mid_run_changes_nothing(cluster, tmp_path, puppet, console):
    calm = run(tmp_path / "calm", puppet.spelling, DQN, "hunting")
    puppet.take_steps()
    puppet.order("hang")

    def kill_one_machine():
        machine = os.getpgid(puppet.hung(2)[0].pid)
        assert machine in [process.pid for process in cluster.processes[1:]]
        os.killpg(machine, signal.SIGKILL)
        puppet.cancel("hang")

    meanwhile(kill_one_machine)
    how = {"cluster": cluster.address, "workers": None, "console": console}
    out = run(tmp_path / "out", puppet.spelling, DQN, "hunting", how)
    assert console.file.getvalue().count("its worker died (the cluster lost it)") == 1
    assert len(cluster.client.nthreads()) == 1
    assert puppet.take_steps().count(0) == 2  # so it went on from a checkpoint
    assert results(out) == results(calm)


def test_a_lost_scheduler_is_named_and_the_study_resumes_anywhere(cluster, tmp_path, puppet):
    puppet.order("hang")
    hung = []

    def kill_scheduler():
        hung.extend(puppet.hung())
        wait_for(lambda: list(tmp_path.rglob("checkpoint.bin")))
        cluster.scheduler.kill()

    meanwhile(kill_scheduler)
    with pytest.raises(ecorl_ma.EcorlError, match=r"(scheduler was lost|shut down).* to resume"):
        run(tmp_path / "out", puppet.spelling, seeds=1, how={"cluster": cluster.address})
    wait_for(lambda: has_ended(hung[0]))
    puppet.cancel("hang")
    assert max(puppet.take_steps()) == MISHAP_STEP
    # Not in this process, where Dask's attempts to reconnect draw from the global `random`.
    apart = {"seeds": 1, "how": {"workers": 2}}
    out = run(tmp_path / "out", puppet.spelling, **apart)
    assert results(out) == results(run(tmp_path / "calm", puppet.spelling, **apart))


def test_ended_batch_jobs_are_replaced_and_an_empty_cluster_is_named(console, monkeypatch):
    monkeypatch.setattr(cluster_module, "UPKEEP_SECONDS", 0.01)
    scaled, threads = [], iter([{"a": 1}, {}, {}, {"b": 1}, {}])
    jobs = SimpleNamespace(job_cls=None, workers={"a": 0}, worker_spec={"a": 0, "b": 0})
    jobs.scale = lambda **size: (scaled.append(size), jobs.workers.update(b=0))
    client = SimpleNamespace(cluster=jobs, nthreads=lambda: next(threads))
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(cluster_module._upkeep(client, Display(console, 1, 1)))
    assert scaled == [{"jobs": 2}]
    assert console.file.getvalue().count("it has no workers; waiting") == 2


def test_no_scheduler_is_said_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ecorl_ma.InputError, match=f"no Dask scheduler answers at {address}"):
            run(tmp_path / "out", how={"cluster": address})
    assert not (tmp_path / "out").exists()
