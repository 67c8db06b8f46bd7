"""What `on_validation`, TensorBoard and W&B are given. W&B runs offline, and reaches no host."""

import json
import os
import struct
import sys

import pytest
from numpy.testing import assert_allclose
from study.helpers import MISHAP_STEP, TINY, results, run
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ecorl_ma
from ecorl_ma import EcorlError
from ecorl_ma.results.stored import read_study

STEPS = list(range(0, 201, 40))
COLUMNS = [("validation/score", "curve", "score"), ("knobs/alpha", "lessons", "set_alpha")]


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "wandb's own"))
    yield
    if wandb := sys.modules.get("wandb"):
        wandb.teardown()


def wandb_records(path):
    """A .wandb file: a header of 7 bytes, then records in LevelDB's log format."""
    from wandb.proto.wandb_internal_pb2 import Record

    content, start = path.read_bytes(), 7
    assert len(content) < 2**15  # one block, so no record is split
    while start < len(content):
        _, size, _ = struct.unpack_from("<IHB", content, start)
        yield Record.FromString(content[start + 7 : (start := start + 7 + size)])


def test_a_resumed_run_gives_every_logger_each_point_once_and_changes_no_result(tmp_path, puppet):
    seen = []

    def stop_half_way(*point):
        seen.append(point)
        if point[2] == 160:
            raise KeyboardInterrupt

    how = {"tensorboard": True, "wandb": "mine", "on_validation": stop_half_way}
    puppet.order("interrupt")
    for _ in ("by the teacher", "in the function"):
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path / "out", puppet.spelling, seeds=1, how=how)
        (puppet.folder / "interrupt").unlink(missing_ok=True)
    for _ in ("resumed", "finished already"):
        out = run(tmp_path / "out", puppet.spelling, seeds=1, how=how)
    assert results(out) == results(run(tmp_path / "plain", puppet.spelling, seeds=1))
    assert not (tmp_path / "plain/tensorboard").exists()

    (folder,), (stored,) = out.glob("tensorboard/*/seed-0"), read_study(out).runs
    assert [point[:3] for point in seen] == [(stored.arm.name, 0, step) for step in STEPS]
    assert [point[3] for point in seen] == pytest.approx(list(stored.curve()["score"]))
    events = EventAccumulator(str(folder)).Reload()
    files = sorted(out.glob("wandb/offline*/*.wandb"), key=os.path.getmtime)
    records = [record for path in files for record in wandb_records(path)]
    starts = [record.run for record in records if record.HasField("run")]
    assert len(starts) > 1 and len({(start.run_id, start.project) for start in starts}) == 1
    *stopped, last = (record.exit.exit_code for record in records if record.HasField("exit"))
    assert all(stopped) and last == 0
    rows = [
        {item.key or item.nested_key[0]: json.loads(item.value_json) for item in r.history.item}
        for r in records
    ]
    for tag, table, column in COLUMNS:
        expected = getattr(stored, table)()[["step", column]].to_numpy()
        assert_allclose([(p.step, p.value) for p in events.Scalars(tag)], expected, 1e-6)
        assert_allclose([(r["step"], r[tag]) for r in rows if tag in r], expected, 1e-6)


@pytest.mark.usefixtures("no_page")
def test_the_function_is_called_here_and_live_and_once_though_a_worker_dies(tmp_path, puppet):
    seen = []

    def log(arm, seed, step, score):
        seen.append((arm, seed, step, os.getpid()))
        if step == 0 and puppet.hung():  # the run is still under way
            (worker,) = puppet.hung()
            worker.kill()
            puppet.cancel("hang")

    puppet.order("hang")
    options = TINY | {"seeds": [7], "workers": 2, "out": tmp_path / "out", "on_validation": log}
    ecorl_ma.compare("robot", {"mine": puppet.spelling}, "tabular-q", **options)
    assert puppet.take_steps().count(MISHAP_STEP) == 2
    assert seen == [("mine", 7, step, os.getpid()) for step in STEPS]


@pytest.mark.parametrize("error", [ZeroDivisionError("oh"), SystemExit("oh")], ids=repr)
def test_a_logger_that_fails_is_reported_once_and_loses_nothing(tmp_path, error):
    def fail(*point):
        raise error

    with pytest.warns(UserWarning, match="on_validation failed.*: oh") as warned:
        out = run(tmp_path / "out", how={"on_validation": fail, "tensorboard": True})
    assert len(warned) == 1 and len(list(out.glob("tensorboard/*/*/events.*"))) == 2
    assert results(out) == results(run(tmp_path / "plain"))


@pytest.mark.parametrize(
    ("how", "missing", "words"),
    [
        ({"tensorboard": True}, "tensorboard", r"pip install .*\[tensorboard\]"),
        ({"wandb": "mine"}, "wandb", r"pip install .*\[wandb\]"),
        ({"wandb": "me/mine"}, None, "Invalid project name"),
        ({"on_validation": lambda score: None}, None, "arm, seed, step, score"),
        ({"on_validation": "print"}, None, "must be a function"),
    ],
)
def test_a_logger_that_cannot_work_is_refused_first(tmp_path, monkeypatch, how, missing, words):
    if missing:
        monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(EcorlError, match=words):
        run(tmp_path / "out", how=how)
    assert not (tmp_path / "out").exists()
