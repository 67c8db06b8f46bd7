"""The report's sections after its table, in order. To add one, add an entry to `SECTIONS`.

An entry with a `draw` function is also written to figures/ and served by `Results.figure`.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from matplotlib.figure import Figure
from pydantic import Field

from ecorl_ma.report.level_figures import costs_figure, gallery_figure, levels_figure, suites_figure
from ecorl_ma.report.methods import methods
from ecorl_ma.report.notes_table import notes_table
from ecorl_ma.report.panels import panels
from ecorl_ma.report.path_figure import paths_figure
from ecorl_ma.report.score_figures import chances_figure, curves_figure, seeds_figure
from ecorl_ma.report.score_tables import suite_table, transfer_table
from ecorl_ma.report.setup import clips, setup
from ecorl_ma.report.sweep_figure import sweeps_figure
from ecorl_ma.report.timing import time_table
from ecorl_ma.report.training_figures import teaching_figure, visits_figure
from ecorl_ma.results.summary import Findings
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.options import check_value
from ecorl_ma.support.style import COLUMN_WIDTH, paper_style


@dataclass(frozen=True)
class Section:
    """A figure, or a part of the page. One whose function returns nothing is left out."""

    title: str
    caption: str = ""
    draw: Callable[[Findings, float], Figure | None] | None = None
    """Draws the figure at a width in inches."""
    content: Callable[[Findings], Any] | None = None
    """Returns what the template `templates/<name>.html` shows, where it is called `content`."""
    file: str = ""
    """For a `content` that is a `Table`, the file that has its numbers."""


SECTIONS = {
    "curves": Section(
        "Validation curves",
        "The interquartile mean over seeds, with a 95% bootstrap band at each step. The thin lines "
        "are the scores of a random student and, where the task has one, of its planner.",
        draw=curves_figure,
    ),
    "seeds": Section(
        "Every seed",
        "A dot is one run: its mean score over training (auc) on the left, and over the last tenth "
        "of training (final) on the right. The tick is the "
        "interquartile mean, and the bar its 95% interval. Thin lines are the scores of a random "
        "student and of the planner, where they are in range.",
        draw=seeds_figure,
    ),
    "chances": Section(
        "The chance of beating the baseline",
        "The probability of improvement: how often a run of this arm scores higher than a run of "
        "its baseline, counting a tie as half. The 95% intervals are not adjusted for multiple "
        "comparisons. A hollow dot means that the difference is not significant.",
        draw=chances_figure,
    ),
    "costs": Section(
        "What the probes cost",
        "The validation curves again, against all the steps that the student took: in training, "
        "and in its teacher's probes. Each point is at the mean total of the arm's runs.",
        draw=costs_figure,
    ),
    "suite_scores": Section("Suites", content=suite_table, file="suite_summary.csv"),
    "suites": Section(
        "Curves on the suites",
        "The interquartile mean over seeds, with a 95% bootstrap band at each step.",
        draw=suites_figure,
    ),
    "transfer": Section("Transfer", content=transfer_table, file="transfer.csv"),
    "sweeps": Section(
        "Score over the knobs",
        "The interquartile mean over seeds of the final students' scores, on the validation levels "
        "with these knobs set. Cells are evenly spaced, even where their values are not.",
        draw=sweeps_figure,
    ),
    "teaching": Section(
        "What the teachers did",
        "Each knob that a teacher moved is drawn as its median over seeds and lessons, with a band "
        "from the 10th to the 90th percentile. A knob with named choices has a row for each, where "
        "a band's thickness is that choice's share of the lessons. "
        "Spawns are the objects that were really placed. Their line is the mean distance from the "
        "student, the band reaches to the farthest, and a gap "
        "means that none was placed.",
        draw=teaching_figure,
    ),
    "reasons": Section("Why they did it", content=notes_table, file="runs/*/*/lessons.csv"),
    "gallery": Section(
        "The levels that were chosen",
        "From each arm's first seed: four training levels from each third of the run, taken at "
        "even intervals. So a level is as likely to be shown as its teacher was to choose it.",
        draw=gallery_figure,
    ),
    "levels": Section(
        "What the levels were like",
        "Means over a sample of the training episodes of all seeds. A mean leaves out the levels "
        "to which it does not apply, such as the shortest path of an unsolvable maze.",
        draw=levels_figure,
    ),
    "paths": Section(
        "Each teacher's path through two knobs",
        "A dot is a setting that the students trained at, over all finished seeds; higher is "
        "harder. Its size shows how much of that stretch of training they spent there, and its "
        "colour how often they succeeded there. With episodes in several worlds it is grey, since "
        "the log does not say at which setting each solve came. A teacher that moved more than two "
        "knobs is shown on the two with the fewest settings.",
        draw=paths_figure,
    ),
    "visits": Section(
        "Where the students went",
        "Steps spent at each place in each quarter of training, over all finished seeds. Walls are "
        "grey.",
        draw=visits_figure,
    ),
    "clips": Section(
        "The trained students",
        "Each arm's first seed, not its best, playing the first validation levels.",
        content=clips,
    ),
    "time": Section("Where the time went", content=time_table, file="runs.csv"),
    "methods": Section("Methods", content=methods),
    "setup": Section("Setup", content=setup),
}


@paper_style()
def draw_figure(findings: Findings, name: str, width: float = COLUMN_WIDTH) -> Figure | None:
    """A section's figure, if it has one with something to show."""
    draw = SECTIONS[name].draw
    return draw(findings, width) if draw else None


def named_figure(findings: Findings, name: str, width: float, panel: int | None) -> Figure:
    """The figure that a user asked for, or an error that says why there is none."""
    names = [name for name, section in SECTIONS.items() if section.draw]
    if name not in names:
        raise unknown("figure", name, names)
    width = check_value("width", width, Annotated[float, Field(ge=2.5, le=20)])
    if panel is not None:
        every = panels(findings)
        panel = check_value("panel", panel, Annotated[int, Field(ge=0, lt=len(every))])
        findings = copy.copy(findings)  # figures draw only the arms in `finished_runs`
        findings.finished_runs = {arm: findings.finished_runs[arm] for arm in every[panel].looks}
    if (figure := draw_figure(findings, name, width)) is None:
        raise InputError(f"the figure {name!r} has nothing to show for {findings.directory}")
    return figure
