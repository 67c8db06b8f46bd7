import os
import select
import subprocess
import sys

import pygame
import pytest

import ecorl_ma
from ecorl_ma import EcorlError, InputError
from ecorl_ma.apps.play import Game, keys_in, play_in_window
from ecorl_ma.worlds.food import FoodCollector

COMMAND = [sys.executable, "-c", "import typer, ecorl_ma.cli.play as p; typer.run(p.play)"]


def game(task, **options):
    return Game(ecorl_ma.student_env(task, **options), seed=0)


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        ("\x1b[A\x1b[B\x1b[C\x1b[De", ["up", "down", "right", "left", "e"]),
        ("\x1bOA\x1bOD", ["up", "left"]),
        ("\xe0H\xe0K", ["up", "left"]),
        ("\x1b", ["escape"]),
        ("e\x03", ["e", "escape"]),
        ("\x1b[1;5D\x1b[3~", ["\x1b[1;5D", "\x1b[3~"]),  # neither Esc nor the letter D
    ],
)
def test_keys_as_terminals_send_them(typed, keys):
    assert keys_in(typed) == keys


@pytest.mark.parametrize("task", ["tool-making", "hunting", "food-collector", "robot"])
def test_keys_step_the_same_world_as_the_env(task):
    played, env = game(task), ecorl_ma.student_env(task)
    env.reset(seed=0)
    total = 0
    for key, action in list(played.task.keys.items()) * 5:
        played.press(key)
        total += env.step(action)[1]
        assert played.news.startswith(played.task.action_names[action])
    assert played.total_reward == total
    assert (played.env.world.state() == env.world.state()).all()
    assert max(map(len, played.key_help(60).splitlines())) <= 60


def test_other_keys_do_nothing_and_caps_lock_does_not_matter():
    played = game("food-collector")
    for key in ("z", "", "\x1b[3~", "A"):
        played.press(key)
    assert (played.steps, played.news) == (1, "left: reward +0")


def test_a_solve_is_counted_and_the_next_episode_starts_by_itself():
    played = game("food-collector:horizon=2", episodic=True)
    arenas = played.env.world.arenas
    arenas.discs["position"][0, 0] = arenas.records["position"][0]
    played.press(" ")
    assert played.news == "coast: reward +1, solved!"
    played.press(" ")
    assert "episode 1 is over" in played.news
    played.press(" ")
    assert played.tally() == "steps 3   solves 1   total reward 1"


def test_a_task_without_keys_says_so():
    keyless = FoodCollector()
    keyless.keys = {}
    with pytest.raises(InputError, match="no `keys`"):
        game(keyless)


@pytest.mark.parametrize("leave", [{"key": pygame.K_ESCAPE, "unicode": "\x1b"}, None])
def test_the_window_takes_keys_until_it_is_left(leave):
    played = game("food-collector")
    pygame.display.init()
    for key in ({"key": pygame.K_UP, "unicode": ""}, {"key": pygame.K_e, "unicode": "e"}, leave):
        event = pygame.event.Event(pygame.KEYDOWN, key) if key else pygame.event.Event(pygame.QUIT)
        pygame.event.post(event)
    play_in_window(played)
    assert (played.steps, played.news) == (2, "forward + turn right: reward +0")
    assert not pygame.display.get_init()


def test_without_a_display_it_does_not_wait_on_an_unseen_window(monkeypatch):
    pygame.display.quit()
    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")
    with pytest.raises(EcorlError, match="no display"):
        play_in_window(game("food-collector"))


def test_without_a_terminal_it_says_what_to_do():
    result = subprocess.run(COMMAND, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode
    assert "run it in a terminal, or add --window" in result.stderr


@pytest.mark.parametrize("leave", [b"\x1b", b"\x03"])
def test_in_a_real_terminal(leave):
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    process = subprocess.Popen(
        [*COMMAND, "--task", "robot"],
        stdin=theirs,
        stdout=theirs,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"},
    )

    def read_until(text):
        shown = b""
        while text not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 65536)

    def press(keys):
        while termios.tcgetattr(theirs)[3] & termios.ICANON:  # earlier input would be discarded
            assert process.poll() is None
            if select.select([ours], [], [], 0.01)[0]:
                os.read(ours, 65536)
        os.write(ours, keys)

    try:
        read_until(b"s: search")
        press(b"ww")
        read_until(b"steps 2")
        press(leave)
        read_until(b"steps 2   solves 0   total reward 0\r\n")
        assert process.wait(60) == 0
        assert termios.tcgetattr(theirs)[3] & termios.ECHO
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
