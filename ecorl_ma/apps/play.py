"""`ecorl play`: playing a task with the keyboard, in a terminal or a window."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

import typer
from rich.console import Console
from rich.text import Text

from ecorl_ma.support.errors import EcorlError, InputError, import_extra
from ecorl_ma.training.view import StudentView
from ecorl_ma.training.window import Window

LEAVE = "escape"
_ARROWS = {"A": "up", "B": "down", "C": "right", "D": "left"}
_WINDOWS_ARROWS = {"H": "up", "P": "down", "M": "right", "K": "left"}
_TERMINAL_KEYS = (
    {start + end: key for start in ("\x1b[", "\x1bO") for end, key in _ARROWS.items()}
    | {start + end: key for start in "\x00\xe0" for end, key in _WINDOWS_ARROWS.items()}
    | dict.fromkeys("\x1b\x03\x04", LEAVE)
)
_KEYSTROKE = re.compile(r"\x1b\[[0-9;]*.|\x1bO.|[\x00\xe0].|.", re.DOTALL)
_LABELS = {"up": "↑", "down": "↓", "left": "←", "right": "→", " ": "Space"}
_REPEAT_DELAY_MS, _REPEAT_INTERVAL_MS = 200, 100


class Game:
    """One life under the keyboard, and its tally."""

    def __init__(self, env: StudentView, seed: int | None) -> None:
        self.env = env
        self.task = env.game.task
        if not self.task.keys:
            raise InputError("this task cannot be played: it declares no `keys` for its actions")
        env.reset(seed=seed)
        self.steps = self.solves = self.episodes = 0
        self.total_reward = 0.0
        self.news = "Press a key to take a step."

    def press(self, key: str) -> None:
        action = self.task.keys.get(key, self.task.keys.get(key.lower()))
        if action is None:
            return
        _, reward, terminated, truncated, info = self.env.step(action)
        self.steps += 1
        self.total_reward += reward
        self.solves += info["solved"]
        self.news = f"{self._name(action)}: reward {round(reward, 4):+g}"
        if info.get("masked_action"):
            self.news += ", not allowed here"
        if info["solved"]:
            self.news += ", solved!"
        if terminated or truncated:
            self.episodes += 1
            self.news += f" (episode {self.episodes} is over; this is the next)"
            self.env.reset()

    def tally(self) -> str:
        total = round(self.total_reward, 4)
        return f"steps {self.steps}   solves {self.solves}   total reward {total:.10g}"

    def key_help(self, width: int) -> str:
        """The keys in lines of at most `width`, never broken inside an entry."""
        entries = [f"{_LABELS.get(k, k)}: {self._name(a)}" for k, a in self.task.keys.items()]
        lines = entries[:1]
        for entry in [*entries[1:], "Esc: leave"]:
            joined = f"{lines[-1]}   {entry}"
            lines[-1:] = [joined] if len(joined) <= width else [lines[-1], entry]
        return "\n".join(lines)

    def _name(self, action: int) -> str:
        names = self.task.action_names
        return names[action] if action < len(names) else f"action {action}"


def keys_in(typed: str) -> list[str]:
    """The keys in one read from a terminal; a held key may put several there."""
    return [_TERMINAL_KEYS.get(stroke, stroke) for stroke in _KEYSTROKE.findall(typed)]


def play_in_terminal(game: Game) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise EcorlError("ecorl play reads the keyboard: run it in a terminal, or add --window")
    console = Console()

    def typed() -> Iterator[str]:
        while True:
            parts = [game.key_help(console.width), game.tally(), game.news]
            screen.update(Text("\n".join([*parts, game.env.world.text()]), no_wrap=True))
            yield from keys_in(typer.getchar()) or [LEAVE]  # nothing to read: the terminal closed

    with console.screen() as screen:
        _play(game, typed())


def play_in_window(game: Game) -> None:
    world = game.env.world
    if world.frame() is None:
        raise InputError("this task has no pictures: play it without --window")
    pygame = import_extra("pygame", "window")
    named = {getattr(pygame, f"K_{name.upper()}"): name for name in (*_ARROWS.values(), LEAVE)}

    def pressed() -> Iterator[str]:
        while True:
            if (frame := world.frame()) is not None:
                window.show(frame)
            pygame.display.set_caption(f"{game.tally()}   {game.news}")
            while (event := pygame.event.wait(_REPEAT_DELAY_MS)).type != pygame.KEYDOWN:
                if event.type == pygame.QUIT:
                    return
                pygame.display.flip()  # the window may have been covered
            yield named.get(event.key, event.unicode)

    with closing(Window("ecorl play", frames_per_second=60)) as window:
        if pygame.display.get_driver() == "offscreen":  # what SDL settles for without a display
            raise EcorlError("there is no display to open a window on: play without --window")
        typer.echo(game.key_help(Console().width))
        pygame.key.set_repeat(_REPEAT_DELAY_MS, _REPEAT_INTERVAL_MS)
        _play(game, pressed())


def _play(game: Game, keys: Iterable[str]) -> None:
    with suppress(KeyboardInterrupt, EOFError):  # Ctrl-C and Ctrl-D are ways to leave
        for key in keys:
            if key == LEAVE:
                return
            game.press(key)
