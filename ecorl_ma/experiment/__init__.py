"""Public: what a scenario needs to declare its runs, judge their scores and draw its figures."""

from ecorl_ma.apps.reproduce.analysis import analysis
from ecorl_ma.apps.reproduce.declaration import experiment
from ecorl_ma.apps.reproduce.running import Runs
from ecorl_ma.apps.reproduce.scenario import Scenario
from ecorl_ma.apps.reproduce.scores import Scores
from ecorl_ma.apps.reproduce.setup import Setup
from ecorl_ma.mdp.records import Surfaces
from ecorl_ma.report.drawing import draw_curves, draw_heat_map
from ecorl_ma.report.rendering import print_table, table_text
from ecorl_ma.report.table import Cell, Table
from ecorl_ma.report.write import csv_text
from ecorl_ma.results.scores import Judgement, judge_scores
from ecorl_ma.results.significance import ERROR_RATE, holm
from ecorl_ma.results.statistics import (
    CONFIDENCE,
    RESAMPLES,
    Estimate,
    bootstrap_interval,
    final_score,
    gain,
    interquartile_mean,
    mean_improvement,
    probability_of_improvement,
)
from ecorl_ma.results.stored import StoredRun
from ecorl_ma.results.students import stored_student
from ecorl_ma.results.teaching import trained_within
from ecorl_ma.results.verdicts import Comparison, judge
from ecorl_ma.support.files import write_atomically
from ecorl_ma.support.style import COLORS, INK, MUTED, WIDTH, arm_colors, paper_style, save_figure
from ecorl_ma.support.text import number, printable, shown, wrapped
from ecorl_ma.worlds.grid import GridTask
from ecorl_ma.worlds.grid.state import Scene

__all__ = [
    "COLORS",
    "CONFIDENCE",
    "ERROR_RATE",
    "INK",
    "MUTED",
    "RESAMPLES",
    "WIDTH",
    "Cell",
    "Comparison",
    "Estimate",
    "GridTask",
    "Judgement",
    "Runs",
    "Scenario",
    "Scene",
    "Scores",
    "Setup",
    "StoredRun",
    "Surfaces",
    "Table",
    "analysis",
    "arm_colors",
    "bootstrap_interval",
    "csv_text",
    "draw_curves",
    "draw_heat_map",
    "experiment",
    "final_score",
    "gain",
    "holm",
    "interquartile_mean",
    "judge",
    "judge_scores",
    "mean_improvement",
    "number",
    "paper_style",
    "print_table",
    "printable",
    "probability_of_improvement",
    "save_figure",
    "shown",
    "stored_student",
    "table_text",
    "trained_within",
    "wrapped",
    "write_atomically",
]
