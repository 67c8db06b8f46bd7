import numpy as np
import pytest
from grid_helpers import EXAMPLE, life, planned_score, stock
from hypothesis import given
from hypothesis import strategies as st

from ecorl_ma.support.errors import InputError
from ecorl_ma.support.files import InputFile
from ecorl_ma.worlds.grid import GridTask

CLEAN = EXAMPLE.read_text()
MAP = CLEAN[CLEAN.index("map =") : CLEAN.index("[kinds]")]


def task_from(text, **options):
    return GridTask(file=InputFile("mine.toml", text.encode()), **options)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("#...#...#\n#.......#", "#...#...#\n#......#", r"map row 6 \(line 11\): it has 8 tiles"),
        ('"""\n#########', '"""\n########', r"map row 1 \(line 6\): it has 8 tiles"),
        (
            '"""\n#########\n#.......#\n#.',
            '"""\n#########\n#.#.....#\n##',
            "row 2, column 2 .* walled off",
        ),
        ("#.......#\n#.......#\n###", "#......##\n#.....#.#\n###", "row 7, column 8 .* walled off"),
        ("#...#...#", "#...#....", r"row 4, column 9 \(line 9\): the border"),
        ("#...#...#", "#.@.#...#", "row 4, column 3 .* '@' is not"),
        (MAP, 'map = "####\\n#..#\\n####"\n', "map: no floor tiles are 3 steps apart"),
        (MAP, "map = 8\n", "map: write it as rows"),
        ('"wood", "metal"', '"wood", "food"', "recipes.axe: .* axe takes food takes axe"),
        ('"wood", "metal"', '"wood", "axe"', "recipes.axe: .* cycle: axe takes axe"),
        ('"wood", "metal"', '"wod", "metal"', "recipes.axe: unknown kind 'wod'; .* is 'wood'"),
        ('"wood", "metal"', '"wood"', "recipes.axe: a recipe is a list of two"),
        ('"wood", "metal"', '"wood", ["metal"]', "recipes.axe: unknown kind"),
        ('"wood", "metal"', '"deer", "axe"', "recipes.food: food cannot be made: these make axe"),
        ("axe = [", "ax = [", "recipes: unknown kind 'ax'"),
        ("axe = {}", "axe = { portable = false }", "recipes.food: food cannot be made: neither"),
        ('food = ["axe", "deer"]', "", "goal: food cannot be made"),
        ("food = {}", "food = { portable = false }", "goal: food is not portable"),
        ('goal = "food"', 'goal = "fod"', "goal: unknown kind 'fod'"),
        ('goal = "food"', "", "goal = … is missing"),
        ("wood = { spawns = true,", "wood = { supply = 0,", "kinds.wood: food cannot be made"),
        ("wood = { spawns = true,", "wood = { supply = 99,", "map: it has room for 39 objects"),
        ("axe = {}", "axe = { spawns = true }", "kinds.axe: spawns does not apply"),
        ("moves = true", "move = true", "kinds.deer: unknown setting 'move'; .* is 'moves'"),
        ("moves = true", "moves = 0.2", "kinds.deer: moves=0.2"),
        ("axe = {}", 'axe = { colour = "gren" }', "kinds.axe: unknown colour 'gren'; .* 'green'"),
        ("axe = {}", 'axe = { letter = "@" }', "kinds.axe: letter must be"),
        ("axe = {}", "axe = true", "kinds.axe: write its settings in braces"),
        ("[recipes]", "[recipe]", "unknown key 'recipe'"),
        ("axe = {}", "axe = {", "not valid TOML: .* line 19"),
    ],
)
def test_a_faulty_file_gets_one_line_with_the_file_and_the_place(old, new, message):
    assert old in CLEAN
    with pytest.raises(InputError, match=rf"^mine\.toml.*{message}") as raised:
        task_from(CLEAN.replace(old, new, 1))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n    "),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(MAP, MAP.replace("#", "# ").replace(".", ". ")),
    ],
    ids=["bom", "crlf", "indented", "double-spaced", "spaced tiles"],
)
def test_a_file_as_people_save_it_gives_the_same_task(saved):
    assert np.array_equal(life(task_from(saved)).state(), life(task_from(CLEAN)).state())


def recipe_file(raw, recipes):
    kinds = "\n".join(f"{name} = {{}}" for name in [*raw, *recipes])
    lines = "\n".join(f"{product} = {list(pair)}" for product, pair in recipes.items())
    return f'goal = "{list(recipes)[-1]}"\n{MAP}[kinds]\n{kinds}\n[recipes]\n{lines}'


def test_the_supply_is_what_the_goal_takes():
    recipes = {"plank": ("log", "log"), "board": ("plank", "nail"), "boat": ("board", "plank")}
    task = task_from(recipe_file(["log", "nail", "weed"], recipes), resources=2)
    assert [stock(life(task).state(), kind) for kind in range(2, 8)] == [8, 2, 2, 0, 0, 0]
    assert planned_score(task, epsilon=0) == 1


@given(st.data())
def test_the_planner_solves_any_set_of_recipes(data):
    raw, recipes = ["a", "b", "c"], {}
    for product in "pqrs":
        names = [*raw, *recipes]
        pairs = [(x, y) for x in names for y in names if x <= y and (x, y) not in recipes.values()]
        recipes[product] = data.draw(st.sampled_from(pairs))
    task = task_from(recipe_file(raw, recipes), head_start=True)
    head_start = data.draw(st.sampled_from(task.knobs["head_start"].settings()))
    for shaping in ({}, {"head_start": head_start}):
        assert planned_score(task, tasks=20, epsilon=0, shaping=shaping) == 1


def test_dynamics_needs_a_kind_that_it_acts_on():
    still = recipe_file(["a", "b"], {"c": ("a", "b")})
    assert list(task_from(still).knobs) == ["spawn_distance"]
    with pytest.raises(InputError, match="has no effect"):
        task_from(still, dynamics=0.1)


def test_own_kinds_get_their_own_letters_and_colours():
    text = recipe_file(["stick", "stone"], {"spear": ("stick", "stone")})
    world = life(task_from(text.replace("stone = {}", 'stone = { colour = "#ff00ff" }')))
    assert world.text().splitlines()[-1] == "S stick, T stone, P spear"
    assert (world.frame() == (255, 0, 255)).all(axis=2).any()
