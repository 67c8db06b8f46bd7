"""The written report: its files, its page and its figures."""

import base64
import html
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image
from synthetic import Arm, write_study

from ecorl_ma import load
from ecorl_ma.core.knobs import Knob
from ecorl_ma.report.drawing import draw_curves
from ecorl_ma.report.panels import panels, references
from ecorl_ma.report.training_figures import relative_visits
from ecorl_ma.report.write import write_report
from ecorl_ma.results.stored import read_study
from ecorl_ma.results.summary import read_findings
from ecorl_ma.results.teaching import read_teaching

# matplotlib only warns when it gives up on a layout.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FIGURES = ["curves", "seeds", "chances", "costs", "teaching", "visits"]
ODD_NAME = "_<script>$a_$&先"
FOOD = {
    "score_label": "return in $\\x$",
    "floor": -0.1,
    "ceiling": None,
    "ceiling_label": None,
    "knobs": [Knob("wind", -1, 1, 0)],
    "notes": ["a <planar> re-creation"],
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    ramp = {"set_spawn_distance": np.arange(10) // 2 + 2, "probe_steps": 1234}
    arms = [
        Arm("none", [0.1, 0.2, 0.3], pictures=True),
        Arm(ODD_NAME, [0.6, 0.7, 0.9], "linear", ramp, pictures=True),
        Arm("=broken\x07", [0.5, "Error: <img src=x>", None]),
        Arm("food", [-3, 12, 20], "uniform", {"set_wind": np.linspace(-1, 1, 10)}, FOOD),
    ]
    return write_report(write_study(tmp_path_factory.mktemp("a study é"), arms)).directory


def test_tables_on_disk_are_the_results(report):
    for name in ("curves", "summary", "runs", "comparisons"):
        expected = getattr(load(report), name).replace("=broken\x07", "'=broken\x07")
        pd.testing.assert_frame_equal(
            pd.read_csv(report / f"{name}.csv"), expected, check_dtype=False
        )


def test_the_page_is_one_offline_file_with_every_figure_and_clip(report):
    page = (report / "report.html").read_text(encoding="utf-8")
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(link.startswith(("data:", "#")) for link in links)
    embedded = [base64.b64decode(link.split(",")[1]) for link in links if "base64" in link]
    svgs = [(report / f"figures/{name}.svg").read_bytes() for name in FIGURES]
    clips = [(report / f"runs/arm-{arm}/seed-0/clip.gif").read_bytes() for arm in (0, 1)]
    assert embedded == svgs + clips


def test_the_page_shows_what_users_wrote_as_text(report):
    page = (report / "report.html").read_text(encoding="utf-8")
    for written in (ODD_NAME, "Error: <img src=x>", "a <planar> re-creation"):
        assert written not in page
        assert written in html.unescape(page)
    for fact in ("1 failed", "1 pending", "1,234", "batch=64", "epsilon = 0.1", "ecorl-ma 0.1.0"):
        assert fact in page


@pytest.mark.parametrize("name", FIGURES)
def test_figures_show_names_as_text(report, name):
    texts = list(ElementTree.parse(report / f"figures/{name}.svg").getroot().itertext())
    assert ODD_NAME in texts
    assert (report / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_curves_show_missing_runs_and_each_task_s_own_scale(report):
    texts = list(ElementTree.parse(report / "figures/curves.svg").getroot().itertext())
    assert r"=broken\x07 (1 failed, 1 pending)" in texts
    assert (texts.count("random"), texts.count("ceiling")) == (2, 1)
    assert FOOD["score_label"] in texts
    pixels = np.array(Image.open(report / "figures/curves.png").convert("RGB"))
    assert (pixels == (0x00, 0x72, 0xB2)).all(axis=2).sum() > 1000


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_fits_a_phone_and_its_pictures_load(report):
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.goto((report / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 8


@pytest.mark.parametrize("seeds", [[None, None], ["oops", None]])
def test_a_study_with_no_finished_run_has_a_report(study, seeds):
    directory = write_report(study(Arm("a", seeds), Arm("b", [None, None]))).directory
    assert "No run has finished yet" in (directory / "report.html").read_text(encoding="utf-8")
    assert (directory / "curves.csv").read_text() == "arm,seed,step,score,greedy_score\n"


def test_a_rewrite_gives_the_same_bytes_whatever_the_user_s_matplotlib_settings(study):
    directory = write_report(study(Arm("a", [0.2, 0.4], lessons={"spawns": 0}))).directory
    before = {path: path.read_bytes() for path in directory.rglob("*.*")}
    script = """
import sys, matplotlib
matplotlib.rcParams.update({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"})
settings = dict(dict.items(matplotlib.rcParams))  # reading "backend" would import pyplot
from ecorl_ma.report.write import write_report
write_report(sys.argv[1])
assert dict(dict.items(matplotlib.rcParams)) == settings
assert "matplotlib.pyplot" not in sys.modules and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, directory], check=True)
    assert {path: path.read_bytes() for path in directory.rglob("*.*")} == before


def test_a_curve_is_the_interquartile_mean_inside_its_band(study):
    ramp = np.linspace(0, 1, 11)
    axes = Figure().subplots()
    draw_curves(axes, load(study(Arm("a", [ramp * k for k in (0, 1, 2, 6, 50)]))).curves)
    assert axes.lines[0].get_ydata() == pytest.approx(3 * ramp)
    assert axes.collections[0].get_paths()[0].contains_point((2500, 1.5))


def test_every_seed_of_many_arms_is_a_dot(study):
    results = load(study(*(Arm(f"arm {i}", [i, i + 0.5]) for i in range(11))))
    lines = results.figure("seeds").axes[0].lines
    dots = [x for line in lines if line.get_marker() == "o" for x in line.get_xdata()]
    assert dots == list(np.arange(22) / 2)


def test_many_arms_have_a_colour_each_and_the_baseline_in_every_panel(study):
    arms = [Arm(f"arm {i}", [0.5]) for i in range(30)]
    shown = panels(read_findings(study(*arms, baseline="arm 9")))
    assert [next(iter(panel.looks)) for panel in shown] == ["arm 9"] * 5
    colors = {(arm, look.color) for panel in shown for arm, look in panel.looks.items()}
    assert len(colors) == len({color for _, color in colors}) == 30
    for panel in shown:
        in_grey = {(look.line["linestyle"], look.line["marker"]) for look in panel.looks.values()}
        assert len(in_grey) == len(panel.looks)


def test_a_sweep_over_tasks_shows_only_the_levels_that_all_have(study):
    findings = read_findings(study(*(Arm(f"a{i}", [0.5], record={"floor": i}) for i in range(3))))
    assert references(findings.study.record.arms) == (None, 1)


def test_a_report_with_fewer_figures_removes_the_old_ones_but_not_the_user_s(report, tmp_path):
    directory = shutil.copytree(report, tmp_path / "copy")
    (directory / "figures/mine.pdf").write_text("")
    shutil.rmtree(directory / "runs")
    write_report(directory)
    assert [path.name for path in (directory / "figures").iterdir()] == ["mine.pdf"]


def test_spawn_distances_are_weighted_by_placements_and_absent_without_any(study):
    lessons = {
        "spawns": [1, 3, 0, 0] * 50,
        "spawn_mean": [2, 6, 0, 0] * 50,
        "spawn_max": [2, 9, 0, 0] * 50,
    }
    directory = study(Arm("a", [0.5], lessons=lessons), steps=100_000, eval_every=50_000)
    spawns = read_teaching(read_study(directory))["a"].spawns
    assert list(spawns.loc[0]) == [5, 9]
    assert spawns.loc[1000].isna().all()


def test_visits_are_relative_to_an_even_spread_over_the_floor():
    runs = [
        np.array([[[-1, 1, 0, 0]], [[-1, 0, 0, 0]]]),
        np.array([[[-1, 3, 2, 0]], [[-1, 0, 0, 0]]]),
    ]
    assert relative_visits(runs).tolist() == [[[-1, 2, 1, 0]], [[-1, 0, 0, 0]]]


def test_a_report_removes_the_tables_that_no_longer_have_rows(study, no_page):
    directory = study(Arm("a", [0.5]))
    (directory / "transfer.csv").write_text("evaluation,arm\ndropped,a\n")
    write_report(directory)
    tables = {path.stem for path in directory.glob("*.csv")}
    assert tables == {"curves", "summary", "runs", "comparisons"}
