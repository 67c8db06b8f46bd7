"""What goes into a paper: the table, the figures and the paragraph of methods."""

import io
import re
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from synthetic import Arm, arm_of, write_study

from ecorl_ma import InputError, load
from ecorl_ma.report.labels import shortened

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FIVE = np.linspace(0.1, 0.3, 5)
ODD = r"[a]_b%c&d#e$f{g}~h^i\j|<k>--*"
LONG = "teachers/curriculum.py:Paced:warmup_steps=20000,smoothing={},knobs=spawn_distance,rate={}"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    arms = [Arm("none", list(FIVE)), Arm(ODD, list(FIVE + 0.5)), Arm("worse", list(FIVE - 0.5))]
    return load(write_study(tmp_path_factory.mktemp("paper"), arms))


def test_the_markdown_table_has_the_summary_s_numbers_and_names_stay_in_their_cell(results):
    header, _, *rows = (
        [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        for line in results.table().split("\n\n")[0].splitlines()
    )
    assert header == ["teacher", "seeds", "auc", "auc gain", "auc rank", "final", "final gain"]
    assert [re.sub(r"\\(.)", r"\1", row[0]) for row in rows] == ["none", ODD, "worse"]
    low, high = results.summary.loc[1, ["auc_gain_low", "auc_gain_high"]]
    assert rows[1][3:5] == [f"+0.50 [{low:.2f}, {high:.2f}] (**higher**)", "1"]


def test_the_latex_table_is_booktabs_with_names_escaped(results):
    latex = results.table(format="latex").replace(r"\allowbreak{}", "")
    assert [latex.count(f"\\{rule}rule") for rule in ("top", "mid", "bottom")] == [1, 1, 1]
    assert (
        r"{[}a{]}\_b\%c\&d\#e\$f\{g\}\textasciitilde{}h\textasciicircum{}i\textbackslash{}j"
        r"\textbar{}\textless{}k\textgreater{}{-}{-}{*} & 5 &"
    ) in latex
    assert r"+0.50$\uparrow$" in latex and r"$-$0.50$\downarrow$" in latex
    assert not re.search(r"(?<!\\)%", latex) and latex.isascii()
    assert r"\begin{table*}" in latex and r"\begin{table}" in results.table("latex", "auc")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_compiles_and_fits_the_pages_of_two_columns(results, study, tmp_path):
    names = ["ε=0.1, λ ≥ 2", "é ą 先 🙂", *(f"linear:every={n}000,start=3" for n in range(28))]
    many = load(study(*(Arm(name, [-n, 1 - n]) for n, name in enumerate(names)), steps=500))
    tables = "".join(each.table("latex", m) for each in (results, many) for m in ("auc", None))
    assert r"$\varepsilon$" in tables and tables.count("every=") == 2 * 28
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs}\setlength{\textwidth}{6.75in}"
        rf"\begin{{document}}{tables}\end{{document}}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-halt-on-error", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert b"Overfull" not in done.stdout and b"too large" not in done.stdout


def test_long_names_keep_the_parts_that_differ():
    names = [LONG.format(smoothing, rate) for smoothing in (0.9, 0.95) for rate in (1, 2)]
    assert list(shortened(["none", *names]).values()) == [
        "none",
        *(f"…smoothing={s},…rate={rate}" for s in (0.9, 0.95) for rate in (1, 2)),
    ]
    reordered = ["x" * 40 + ":a=1,b=2", "x" * 40 + ":b=2,a=1"]
    assert list(shortened(reordered).values()) == reordered


def test_a_shortened_name_keeps_whole_options_and_all_that_tells_it_apart():
    crossed = [
        f"tool-making:dynamics={d} / {s}" for d in (0.01, 0.1) for s in ("double-dqn", "ppo")
    ]
    assert list(shortened(crossed).values()) == crossed
    sizes = ["64", "64,64", "64,128"]
    labels = shortened(f"double-dqn:learning_rate=0.001,hidden={size}" for size in sizes)
    assert list(labels.values()) == [f"double-dqn:…hidden={size}" for size in sizes]


def test_one_panel_of_a_large_figure_fits_a_page(study):
    arms = [arm_of(t, f"task {n}", [n, n + 0.5]) for n in range(10) for t in ("none", "auto")]
    figure = load(study(*arms, steps=500)).figure("curves", panel=7)
    [axes] = figure.axes
    assert figure.get_figheight() < 3 and axes.get_legend().get_title().get_text() == "task 7"
    assert list(axes.lines[0].get_ydata()) == [7.25, 7.25]


@pytest.mark.parametrize("name", ["curves", "seeds", "chances", "teaching"])
def test_no_name_is_cut_off_in_a_column(study, name):
    teachers = ["none", "W" * 60 + "1", "W" * 60 + "2", LONG.format(0.9, 1)]
    task = "a-task-with-a-long-name:resources=1,dynamics=0.05,horizon=20,size=12,layout=walls"
    arms = [arm_of(teacher, label, [0.1, 0.2]) for label in (task, "b") for teacher in teachers]
    figure = load(study(*arms)).figure(name)
    FigureCanvasAgg(figure).draw()
    assert figure.get_figwidth() == 3.25
    words = [text for text in figure.findobj(Text) if re.search("[a-zW]{2}", text.get_text())]
    for box in (text.get_window_extent() for text in words if text.get_visible()):
        assert figure.bbox.contains(box.x0, box.y0) and figure.bbox.contains(box.x1, box.y1)
    shown = {text.get_text().replace("\n", "") for text in words}
    assert {*teachers[1:], task} <= shown
    assert not any("_" in axes.get_xlabel() + axes.get_ylabel() for axes in figure.axes)


def test_a_figure_saved_by_the_user_has_no_type_3_fonts(results):
    results.figure("curves").savefig(saved := io.BytesIO(), format="pdf")
    assert b"/FontFile2" in saved.getvalue() and b"/Type3" not in saved.getvalue()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.figure("curve"), "the nearest is 'curves'"),
        (lambda r: r.figure("visits"), "has nothing to show"),
        (lambda r: r.figure("curves", width=0), "width=0"),
        (lambda r: r.figure("curves", panel=1), "panel=1"),
        (lambda r: r.table("tex"), "the nearest is 'latex'"),
        (lambda r: r.table(measure="AUC"), "the nearest is 'auc'"),
    ],
)
def test_bad_requests_are_refused_in_words(results, call, message):
    with pytest.raises(InputError, match=message):
        call(results)


def test_the_methods_describe_this_study(results, study):
    plain = results.methods()
    assert "5 finished runs" in plain and "over the 3 comparisons" in plain
    assert not re.search("batches|failed|Across groups", plain)
    arms = [arm_of(teacher, task, [0.1, "oops"]) for task in "ab" for teacher in ("none", "auto")]
    other = load(study(*arms, batches=[[0], [1]])).methods()
    assert all(part in other for part in ("batches of 1 and 1", "4 runs failed", "Across groups"))


@pytest.mark.parametrize(("best", "in_view"), [(0.02, True), (0.3, False), (0.8, True)])
def test_a_distant_ceiling_is_named_so_that_the_curves_fill_the_plot(study, best, in_view):
    (axes,) = load(study(Arm("a", [best / 2, best]))).figure("curves").axes
    assert (axes.get_ylim()[1] > 1) == in_view
    assert ("ceiling at 1.00" in [text.get_text() for text in axes.texts]) != in_view
