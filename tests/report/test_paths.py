"""The figure of a teacher's path through two knobs."""

import numpy as np
import pandas as pd
import pytest
from synthetic import KNOBS, Arm, write_study

from ecorl_ma import Knob
from ecorl_ma.report.path_figure import path_of
from ecorl_ma.report.sections import draw_figure
from ecorl_ma.results.summary import read_findings

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

STAGE = Knob("stage", 0, 1, 0, increment=1, easy="high", integer=True)
RANGE = Knob("range", 1, 3, 3, increment=1, easy="low", integer=True)


def log(*lessons):
    table = pd.DataFrame(lessons, columns=["set_stage", "set_range", "solves", "episodes"])
    return table.assign(step=500 * table.index, steps=500)


def test_a_path_averages_the_runs_with_the_easiest_setting_lowest():
    runs = [log((1, 1, 30, 40)), log((1, 1, 1, 4)), log((1, 3, 2, 4)), log((0, 2, 0, 3))]
    path = path_of(runs, [STAGE, RANGE], 500)
    assert path[["height", "share", "per_episode", "per_1000_steps"]].to_numpy().tolist() == [
        [0.25, 0.5, 0.5, 31],  # the mean of 3/4 and 1/4, where pooling would give 31/44
        [0.75, 0.25, 0.5, 4],
        [1.5, 0.25, 0, 0],
    ]


def test_a_hard_setting_gets_no_credit_for_an_episode_that_began_at_an_easy_one():
    run = log((1, 1, 40, 40), (0, 3, 1, 3), (0, 3, 0, 2), (1, 1, 30, 31))
    path = path_of([run], [STAGE, RANGE], 2000)
    assert path["per_episode"].tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("episodes", "scale", "shown"), [(4, "share of episodes solved", 1), (0, "in 1,000 steps", 8)]
)
def test_only_teachers_that_moved_two_knobs_are_drawn(tmp_path, episodes, scale, shown):
    one = {"set_spawn_distance": np.arange(10).clip(2), "solves": 4, "episodes": episodes}
    two = one | {"set_dynamics": np.linspace(0, 1, 10)}
    arms = [Arm("one", [0.1], lessons=one), Arm("two", [0.2, "failed"], lessons=two)]
    assert draw_figure(read_findings(write_study(tmp_path / "a", arms[:1])), "paths") is None
    figure = draw_figure(read_findings(write_study(tmp_path / "b", arms)), "paths")
    figure.canvas.draw()
    plot, bar = figure.axes
    assert plot.get_title(loc="left") == "two (1 failed)" and scale in bar.get_xlabel()
    assert plot.get_ylabel() == KNOBS[0].name.replace("_", " ")
    assert set(plot.collections[0].get_array()) == {shown}


def test_episodes_in_several_worlds_are_not_credited_to_a_lessons_one_setting(tmp_path):
    lessons = {"set_spawn_distance": np.arange(10).clip(2), "solves": 4, "episodes": 4}
    lessons["set_dynamics"] = np.linspace(0, 1, 10)
    arm = Arm("many", [0.1], lessons=lessons, record={"episodic": True, "worlds": 4})
    [plot] = draw_figure(read_findings(write_study(tmp_path, [arm])), "paths").axes
    assert len(plot.collections[0].get_offsets()) == 10 and plot.collections[0].get_array() is None
