import io
import re
import runpy
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pandas as pd
import pytest

from ecorl_ma.experiment import Scores
from ecorl_ma.support import style
from scenarios.benchmark.settings import SETUPS
from scenarios.ecological import authors, setups
from scenarios.ecological.hypotheses import PUBLISHED
from scenarios.ecological.protocols import by_protocol
from scenarios.shipped import SHIPPED

RESULTS = Path(__file__).parents[2] / "docs" / "results.md"
TRAINING = [e.name for e in entry_points(group="ecorl_ma.scenarios") if "robot" not in e.name]
# Tests of their own run a part of these, which is quicker.
TRAINING = [name for name in TRAINING if not name.endswith(("level-teachers", "-benchmark"))]


@pytest.fixture
def reproduce(ecorl, monkeypatch, short_validation):
    monkeypatch.setattr("ecorl_ma.study.run.make_clip", lambda *_: None)  # most of a quick run
    monkeypatch.setattr("ecorl_ma.apps.reproduce.setup._QUICK_LESSONS", 1)
    monkeypatch.setattr(style, "figure_bytes", lambda *_: b"")  # figures are built, not rendered

    def run(*arguments):
        outcome = ecorl("reproduce", *arguments, "--workers", 1)
        assert outcome.code == 0, outcome.err
        return outcome

    return run


def small_png_only(figure, kind):
    """Rendered without the automatic layout, which takes most of the time."""
    content = io.BytesIO()
    if kind == "png":
        figure.set_layout_engine("none")
        figure.savefig(content, format="png", dpi=30)
    return content.getvalue()


@pytest.mark.parametrize("name", TRAINING)
def test_a_quick_run_stores_scores_and_draws(name, reproduce, tmp_path, monkeypatch):
    monkeypatch.setattr(style, "figure_bytes", small_png_only)
    outcome = reproduce(name, "--quick", "--out", "out")
    runs = pd.read_csv(tmp_path / "out" / "quick" / f"{name}.csv")
    assert re.search(rf"{len(runs)} of {len(runs)} runs to do: about \d+ min", outcome.err)
    assert runs[["final", "auc", "reward_rate", "visit_entropy"]].notna().all(axis=None)
    assert (tmp_path / "out" / "quick" / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_figures_are_listed_in_the_papers_order(ecorl):
    listed = re.findall(r"^figure-(\d+) ", ecorl("reproduce").out, re.MULTILINE)
    assert list(map(int, listed)) == list(range(3, 13))


def test_scenarios_share_identical_runs(reproduce):
    reproduce("figure-7", "--quick")
    assert "1 of 2 runs to do" in reproduce("figure-11", "--quick").err


def test_a_damaged_run_is_done_again_on_request(ecorl, reproduce, tmp_path):
    reproduce("figure-11", "--quick")
    next(tmp_path.rglob("curve.csv")).write_text("step")
    assert "--redo-damaged" in ecorl("reproduce", "figure-11", "--quick").err
    assert "1 of 2 runs to do" in reproduce("figure-11", "--quick", "--redo-damaged").err


@pytest.mark.filterwarnings("ignore:.*found in sys.modules:RuntimeWarning")
def test_a_scenario_runs_as_a_module(reproduce, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["figure_7", "--quick", "--workers", "1"])
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(SystemExit) as stop:
        runpy.run_module("scenarios.figure_7", run_name="__main__")
    assert not stop.value.code
    assert (tmp_path / "studies" / "reproduce" / "quick" / "figure-7.pdf").exists()


def test_an_added_teacher_is_all_that_the_benchmark_runs(reproduce, tmp_path, monkeypatch):
    monkeypatch.setattr("scenarios.teacher_benchmark.SETUPS", {"lake": SETUPS["lake"]})
    outcome = reproduce("teacher-benchmark", "--teacher", "linear:every=9", "--seeds", 1)
    assert "1 of 1 runs to do" in outcome.err
    name = "teacher-benchmark.csv"
    ours, shipped = (pd.read_csv(at / name) for at in (tmp_path / "studies/reproduce", SHIPPED))
    assert ours["setup"].iloc[-1].endswith("linear:every=9")
    pd.testing.assert_frame_equal(ours.iloc[:-1, :-1], shipped.iloc[:, :-1])


@pytest.mark.parametrize("name", sorted(path.stem for path in SHIPPED.glob("*.csv")))
def test_the_shipped_scores_are_a_full_run_on_the_reported_seeds(name):
    runs = pd.read_csv(SHIPPED / f"{name}.csv")
    runs = runs[~runs["setup"].str.contains("/ random /")]
    seeds = {"figure-11": 1, "figure-12": 1}.get(name, 10)
    for setup, each in runs.groupby("setup")["seed"]:
        second_batch = name == "figure-5-paper" and setup.startswith("tool-making")
        assert list(each) == list(range(20 if second_batch else seeds))
    assert runs["steps"].min() >= (25_000 if name.endswith("-benchmark") else 200_000)


@pytest.mark.parametrize("name", sorted(path.stem for path in SHIPPED.glob("[cfr]*.csv")))
def test_the_manual_has_the_verdicts_that_the_shipped_scores_give(name, reproduce, tmp_path):
    reproduce(name, "--plot-only", "--out", "out")
    manual = RESULTS.read_text(encoding="utf-8")
    assert (tmp_path / "out" / f"{name}.png").exists()
    assert f"(images/{name}.png)" in manual
    if name not in ("figure-11", "figure-12"):  # pictures alone
        *arms, claims = (tmp_path / "out" / f"{name}.md").read_text(encoding="utf-8").split("\n\n")
        assert claims in manual
        by_arm = RESULTS.with_name("results-by-arm.md").read_text(encoding="utf-8")
        assert all(table in by_arm for table in arms)


def test_the_benchmarks_page_has_the_tables_that_the_shipped_scores_give(reproduce, tmp_path):
    reproduce("teacher-benchmark", "--plot-only", "--out", "out")
    written = (tmp_path / "out" / "teacher-benchmark.md").read_text(encoding="utf-8")
    overall, _, by_setting, catching_up = (t for t in written.split("\n\n") if t.startswith("|"))
    page = RESULTS.with_name("teacher-benchmark.md").read_text(encoding="utf-8")
    assert all(table in page for table in (overall, by_setting, catching_up))


@pytest.mark.parametrize("label", PUBLISHED)
def test_the_manual_opens_with_the_means_of_the_shipped_scores(label):
    ours = by_protocol(Scores.read(SHIPPED / "figure-3-paper.csv")).values()
    runs = [scores[authors.conditions("tool-making")[label]] for scores in ours]
    runs.append(Scores.read(SHIPPED / "figure-3.csv")[setups.conditions("tool-making")[label]])
    means = [PUBLISHED[label], *(each["final"].mean() for each in runs)]
    row = " | ".join([label, *(f"{mean:.2f}" for mean in means)])
    assert f"| {row} |" in RESULTS.read_text(encoding="utf-8")
