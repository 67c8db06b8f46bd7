"""The maze's rules, levels and files, against answers worked out without them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.sparse import csgraph

import ecorl_ma
from ecorl_ma import InputError, Level
from ecorl_ma.support.files import InputFile
from ecorl_ma.worlds.maze import Maze

WEST, EAST, NORTH, SOUTH = range(4)
HOOK = "S.#\n#..\nG.#"
MAZE = Maze()


def started(layout, **options):
    game = ecorl_ma.parallel_env("maze", episodic=True, **options)
    observations, _ = game.reset(0, {"level": Level(0, layout=layout)})
    return game, observations["student"]


def step(game, action):
    return [each["student"] for each in game.step({"teacher": [0], "student": action})]


def as_text(view):
    marks = np.where(view.any(axis=2), np.array(list("#G123"))[view.argmax(axis=2)], ".")
    return " ".join(map("".join, marks))


def tiles(layout):
    return np.array([list(row) for row in layout.split("\n")])


def distance(layout):
    grid = tiles(layout)
    places = np.argwhere(grid != "#")
    adjacent = np.abs(places[:, None] - places).sum(axis=2) == 1
    marks = list(grid[grid != "#"])
    return csgraph.shortest_path(adjacent, indices=marks.index("S"))[marks.index("G")]


def test_the_view_shows_walls_the_goal_and_the_trail():
    game, view = started(HOOK)
    assert as_text(view) == "##### ##### ##1.# ###.. ##G.#"
    for action in (EAST, WEST, EAST, WEST, EAST, WEST, EAST, SOUTH):
        view, reward, terminated, *_ = step(game, action)
        assert (reward, terminated) == (0, False)
    assert as_text(view) == "##### #33## ##1.# #G.## #####"
    assert as_text(step(game, WEST)[0]) == as_text(view)  # a wall stops it
    assert as_text(step(game, SOUTH)[0]) == "#33## ##1.# #G1## ##### #####"
    assert as_text(step(game, NORTH)[0]) == "##### #33## ##2.# #G1## #####"


def test_without_the_trail_a_tile_always_looks_the_same():
    game, first = started(HOOK, trail=False)
    step(game, EAST)
    assert first.shape == (5, 5, 2)
    np.testing.assert_equal(step(game, WEST)[0], first)


def test_the_goal_pays_1_and_ends_the_episode_and_the_horizon_truncates():
    game, _ = started(HOOK)
    outcomes = [step(game, action)[1:4] for action in (EAST, SOUTH, SOUTH, WEST)]
    assert outcomes == [[0, False, False]] * 3 + [[1, True, False]]
    game, _ = started(HOOK)
    assert [step(game, WEST)[3] for _ in range(250)] == [False] * 249 + [True]


@given(st.integers(0, 2**32 - 1))
def test_a_batch_of_mazes_of_unlike_sizes_plays_as_single_worlds_do(seed):
    levels = [Level(seed, {"walls": 130}), Level(0, layout=HOOK), Level(0, layout="SG")]
    trials, worlds = MAZE.level_trials(levels, "sparse"), []
    for level in levels:
        worlds.append(ecorl_ma.parallel_env("maze", episodic=True))
        worlds[-1].reset(0, {"level": level})
    for actions in np.random.default_rng(seed).integers(4, size=(25, 3)):
        playing = np.flatnonzero(~trials.done)
        trials.step(actions)
        for row in playing:
            batched = trials.observations()[row], trials.rewards[row], trials.terminated[row]
            np.testing.assert_equal(step(worlds[row], actions[row])[:3], list(batched))


def test_the_number_of_walls_is_uniform_up_to_the_knob_and_some_levels_are_unsolvable():
    layouts = [MAZE.draw_layout(seed, {"walls": 4}) for seed in range(2000)]
    assert np.bincount([text.count("#") for text in layouts]) == pytest.approx([400] * 5, abs=60)
    for mark in "SG#":
        assert len({text.find(mark) for text in layouts} - {-1}) >= 160
    crowded = [Level(seed, {"walls": 130}) for seed in range(40)]
    features = [MAZE.level_features(level) for level in crowded]
    expected = [distance(MAZE.layout_of(level)) for level in crowded]
    assert [f["shortest_path"] if f["solvable"] else np.inf for f in features] == expected
    assert 5 < np.isinf(expected).sum() < 35


def test_the_planner_takes_a_shortest_path_through_every_validation_level():
    trials = MAZE.trials(np.arange(30, dtype=np.uint64), {}, 250)
    lengths = np.zeros(30)
    while not trials.done.all():
        lengths += ~trials.done
        trials.step(trials.planned_actions())
    assert trials.successes().all()
    assert list(lengths) == [distance(layout) for layout in trials.layouts]
    assert all(5 <= layout.count("#") <= 60 for layout in trials.layouts)


def test_perfect_mazes_are_trees_and_every_suite_is_solvable():
    suites = MAZE.suites()
    assert {name: len(set(s.levels)) for name, s in suites.items()} == {
        "perfect": 100,
        "drawn": 8,
        "worst": 500,
    }
    for level in suites["perfect"].levels:
        floor = tiles(level.layout) != "#"
        edges = (floor[1:] & floor[:-1]).sum() + (floor[:, 1:] & floor[:, :-1]).sum()
        assert (ndimage.label(floor)[1], floor.sum(), edges) == (1, 97, 96)
    run = ecorl_ma.Run("maze", student="planner", episodic=True, eval_every=0)
    assert [run.evaluate(name) for name in suites] == [1, 1, 1]


def test_an_edit_flips_one_tile_or_moves_the_goal():
    rng, kinds = np.random.default_rng(0), set()
    for _ in range(60):
        child = MAZE.edit(Level(0, layout=HOOK), rng).layout
        kinds.add(tuple(sorted(a + b for a, b in zip(HOOK, child, strict=True) if a != b)))
    assert kinds == {("#.",), (".#",), (".G", "G.")}
    assert MAZE.edit(Level(0, layout="SG"), rng).layout == "SG"


def test_the_picture_changes_with_a_move():
    game, _ = started(HOOK, render_mode="rgb_array")
    before = game.render()
    step(game, EAST)
    assert before.shape == game.render().shape == (140, 140, 3)
    assert (before != game.render()).any()


@pytest.mark.parametrize("layout", ["S.\n.G.", "S..", "SGG", "S G", "", "S\n\nG", ("S", "G")])
def test_a_layout_that_is_no_maze_is_refused(layout):
    with pytest.raises(InputError, match="rows of equal length"):
        started(layout)


def from_file(tmp_path, text, **options):
    (tmp_path / "mine.txt").write_bytes(text.encode())
    return Maze(file=tmp_path / "mine.txt", **options)


@pytest.mark.parametrize(
    "text",
    [
        HOOK,
        "\ufeff; a hook\r\n\r\nS.# \r\n#..\t\r\nG.#\r\n\r\n",
        "  s.#\r  #..\r  g.#",
        "#####\n#S.##\n##..#\n#G.##\n#####\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_maze(tmp_path, text):
    assert from_file(tmp_path, text).layout_of(Level(7)) == HOOK


def test_training_draws_from_a_files_mazes_and_places_what_they_leave_out(tmp_path):
    maze = from_file(tmp_path, f"{HOOK}\n\nS#\n..\n")
    assert {maze.layout_of(Level(seed)) for seed in range(40)} == {HOOK, "S#\nG.", "S#\n.G"}
    assert "S#\n#G" in {maze.layout_of(Level(seed, {"walls": 9})) for seed in range(40)}
    assert ecorl_ma.check_task(maze) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("; nothing\n", "holds no maze"),
        ("S.\n\nS.#\n#.\nG.#", "line 4: the row has 2 tiles, but line 3 has 3"),
        ("#####\n#S G#\n#####", "line 2: ' ' is not a tile"),
        ("SG\nSG", "2 of S: put a blank line between"),
        ("S#G", "no way from S to G"),
        ("S#.", "no room"),
        ("###\n###\n###", "no room"),
        ("." * 256, "more than 255"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_file(tmp_path, text)


def test_it_keeps_the_contract_of_a_task():
    assert ecorl_ma.check_task("maze") == []


def test_a_comment_between_rows_is_inside_a_maze_or_between_two_as_the_marks_show(tmp_path):
    def read(text):
        (file := tmp_path / "mine.txt").write_text(text)
        return [level.layout for level in Maze().read_levels(InputFile.read(file))]

    assert read("S.\n; the lower half\n.G") == ["S.\n.G"]
    assert read("; one\nSG\n; two\nGS") == ["SG", "GS"]
    with pytest.raises(InputError, match="line 2: this comment may lie inside one maze or between"):
        read("..\n; which?\n..")
