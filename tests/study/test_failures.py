"""Signals, dead workers and failing runs."""

import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest
from study.helpers import DQN, MISHAP_STEP, TINY, TINY_FLAGS, has_ended, results, run, wait_for

import ecorl_ma
from ecorl_ma.study.coordinator import ATTEMPTS, Coordinator, Ticket
from ecorl_ma.study.job import Checkpoint, Died
from ecorl_ma.study.progress import Display
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import declare


def command(puppet, out):
    return [
        *("compare", "--task", "robot", "--student", "tabular-q", *TINY_FLAGS),
        *("--teacher", "none", "--teacher", puppet.spelling, "--seeds", "2"),
        *("--checkpoint-seconds", "0", "--out", str(out)),
    ]


@pytest.fixture
def start(puppet, tmp_path):
    """Starts `ecorl compare` as a shell would, with a teacher that hangs."""
    started = []

    def start(workers):
        puppet.order("hang")
        arguments = [*command(puppet, tmp_path / "out"), f"--workers={workers}"]
        process = subprocess.Popen(
            [sys.executable, "-m", "ecorl_ma", *arguments],
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize(
    ("send", "number", "workers"),
    [
        (os.killpg, signal.SIGINT, 2),
        (os.kill, signal.SIGTERM, 2),
        (os.kill, signal.SIGKILL, 2),
        (os.killpg, signal.SIGINT, 1),
    ],
    ids=["Ctrl-C", "SIGTERM", "SIGKILL", "Ctrl-C in one process"],
)
def test_a_signal_leaves_no_process_and_the_study_resumes(
    start, puppet, tmp_path, ecorl, no_page, send, number, workers
):
    process = start(workers)
    puppet.hung(workers)
    family = psutil.Process(process.pid).children(recursive=True)
    send(process.pid, number)
    _, err = process.communicate(timeout=60)
    wait_for(lambda: all(map(has_ended, family)))
    if number != signal.SIGKILL:
        assert process.returncode == 130
        assert err.endswith("Stopped. Finished runs are kept: run the same command to resume.\n")
    assert "Traceback" not in err

    puppet.cancel("hang")
    assert ecorl(*command(puppet, "out"), "--workers=1").code == 0
    assert results(tmp_path / "out") == results(run(tmp_path / "calm", ["none", puppet.spelling]))


def test_ctrl_c_while_workers_load_prints_no_traceback(start):
    process = start(workers=2)

    def loading():
        children = psutil.Process(process.pid).children()
        workers = [child for child in children if "--pipe" in child.cmdline()]
        return len(workers) == 2 and all(w.cpu_times().user > 0.1 for w in workers) and workers

    workers = wait_for(loading)
    for worker in workers:  # the terminal signals them too, and they may hear it first
        worker.send_signal(signal.SIGINT)
    used = sum(worker.cpu_times().user for worker in workers)
    wait_for(lambda: sum(worker.cpu_times().user for worker in workers) > used + 0.1)
    process.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in err, "died" in err) == (130, False, False)


def test_a_running_study_has_a_report_and_admits_no_second_writer(start, puppet, ecorl, no_page):
    start(workers=1)
    puppet.hung()
    code, out, _ = ecorl("report", "out")
    assert code == 0 and "3 of 4 runs not yet finished" in " ".join(out.split())
    assert list(ecorl_ma.load("out").summary["pending"]) == [1, 2]
    code, _, err = ecorl(*command(puppet, "out"))
    assert (code, err) == (1, "error: another process is running the study in out\n")


def test_a_killed_worker_s_run_continues_from_its_checkpoint(tmp_path, puppet, console):
    calm = run(tmp_path / "calm", puppet.spelling, seeds=1)
    puppet.take_steps()
    puppet.order("hang")

    def kill():
        (worker,) = puppet.hung()
        worker.kill()
        puppet.cancel("hang")

    threading.Thread(target=kill, daemon=True).start()
    out = run(tmp_path / "out", puppet.spelling, seeds=1, how={"workers": 2, "console": console})
    assert "its worker died (signal 9: Killed" in console.file.getvalue()
    assert puppet.take_steps() == sorted([*range(0, 200, 20), MISHAP_STEP])
    assert results(out) == results(calm)


def test_a_run_that_keeps_killing_its_worker_fails_alone(puppet, ecorl, no_page):
    puppet.order("crash")
    code, out, _ = ecorl(*command(puppet, "out"), "--seeds=1", "--workers=2")
    assert code == 1 and "1 of 2 runs failed" in out
    assert puppet.take_steps().count(MISHAP_STEP) == ATTEMPTS
    runs = ecorl_ma.load("out").runs
    assert list(runs["status"]) == ["finished", "failed"]
    assert runs["error"][1].startswith("its worker died 3 times (signal 9")
    assert runs["error"][1].endswith("on the task robot")


def test_deaths_are_forgiven_while_the_run_gets_further(tmp_path):
    (arm,) = declare("robot", "none", "random").arms
    spec = RunSpec(arm, 0, 200, 40, ecorl_ma.Validation())
    coordinator = Coordinator([Ticket(spec, tmp_path)], Display(None, 1, 200), 0)
    for step in [20, 40, 60, 80, 80, 20]:
        assert coordinator.assign("worker")
        coordinator.handle("worker", Checkpoint(step, b"state"))
        coordinator.handle("worker", Died("pre-empted"))
    assert not coordinator.unfinished and '"failed"' in (tmp_path / "run.json").read_text()


def test_q_values_that_stop_being_finite_fail_their_runs_visibly(tmp_path, no_figures):
    students = {"sound": DQN, "diverges": f"{DQN},learning_rate=1e30"}
    with pytest.warns(UserWarning, match="2 runs failed.*stopped being finite"):
        found = ecorl_ma.compare("robot", "none", students, out=tmp_path, workers=1, **TINY)
    assert found.summary[["seeds", "failed"]].to_numpy().tolist() == [[2, 0], [0, 2]]
    assert found.summary["auc"].isna().tolist() == [False, True]
    assert set(found.curves["arm"]) == {"sound / none"}
    for name in ("report.html", "runs.csv"):
        assert "stopped being finite" in (tmp_path / name).read_text()


def test_a_failed_run_is_tried_again_by_the_next_command(tmp_path, puppet):
    puppet.order("raise")
    out = run(tmp_path / "out", puppet.spelling, seeds=1)
    assert "step 100: RuntimeError: told to" in ecorl_ma.load(out).runs["error"][0]
    assert 'raise RuntimeError("told to")' in next(out.rglob("traceback.txt")).read_text()
    puppet.cancel("raise"), puppet.order("interrupt")
    with pytest.raises(KeyboardInterrupt):
        run(out, puppet.spelling, seeds=1)
    assert ecorl_ma.load(out).runs["status"].tolist() == ["failed"]  # until an attempt ends
    puppet.cancel("interrupt")
    run(out, puppet.spelling, seeds=1)
    assert results(out) == results(run(tmp_path / "calm", puppet.spelling, seeds=1))


def test_ctrl_c_inside_compiled_code_is_no_failure(tmp_path):
    def teacher(report):
        try:
            raise KeyboardInterrupt
        except KeyboardInterrupt as interrupt:
            raise SystemError("returned a result with an exception set") from interrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, teacher)
    assert ecorl_ma.load(tmp_path).runs.empty


def test_a_module_that_workers_lack_fails_its_arm_with_the_cause(tmp_path, monkeypatch):
    module = type(sys)("only_here")
    monkeypatch.setitem(sys.modules, "only_here", module)
    exec("def decide(report): return {}", vars(module))
    out = run(tmp_path, [module.decide, "none"], seeds=1, how={"workers": 2})
    runs = ecorl_ma.load(out).runs
    assert list(runs["status"]) == ["failed", "finished"]
    assert "No module named 'only_here'" in runs["error"][0]
