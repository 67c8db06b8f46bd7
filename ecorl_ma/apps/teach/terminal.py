"""Teaching at a prompt: a question for each knob, and commands that any question accepts."""

import time
from collections.abc import Sequence
from contextlib import suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

from ecorl_ma.apps.teach import text_views, wording
from ecorl_ma.apps.teach.answers import BadFields, lessons_knob, read_setting, suggest
from ecorl_ma.apps.teach.background import Background
from ecorl_ma.apps.teach.look import Look
from ecorl_ma.core.knobs import Knob
from ecorl_ma.support.errors import EcorlError, InputError, describe

FRAME_SECONDS = 0.15
HELP = """\
Enter keeps the value in brackets. Any question also takes:
  watch          the student in its training world, then on a validation level
  hand TEACHER   let a program choose, as in: hand mastery
  back N         try decision N another way; both branches are kept
  branch N       go to another branch
  quit           leave; the same command continues
Ctrl-C during training stops those lessons early."""


class _Command(Exception):
    """Leaves the questions when a command is typed instead of an answer."""


class Prompt:
    def __init__(self, background: Background) -> None:
        self._background = background
        self._session = background.session
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._look: Look | None = None
        self._typed: dict[str, str] = {}
        """The knobs' values that have been entered in this turn."""

    def run(self) -> None:
        """Until `quit` or the end of the input."""
        self._console.print(HELP, wording.goal(self._session.teaching), sep="\n\n", end="\n\n")
        for knob in self._session.teaching.arm.knobs:
            self._console.print(f"{wording.knob_label(knob.name)}: {wording.knob_help(knob)}")
        shown = None
        with suppress(EOFError):
            while True:
                self._wait()
                status = self._background.status
                if shown != status.teaching.turn:
                    shown, self._typed = status.teaching.turn, {}
                    self._show()
                try:
                    self._take_turn()
                except BadFields as error:
                    self._complain(" ".join(error.messages.values()))
                except EcorlError as error:
                    self._complain(describe(error))

    def _take_turn(self) -> None:
        try:
            while self._background.status.phase != "asking":
                self._read("back N, branch N, watch or quit: ")
            self._decide()
        except _Command as command:
            with suppress(_Command):  # a command typed during another cancels both
                self._obey(*command.args)

    def _decide(self) -> None:
        teaching = self._background.status.teaching
        offered, values = suggest(teaching), self._typed
        for knob in teaching.arm.knobs:
            values[knob.name] = typed = self._ask(knob, (offered.shaping | values)[knob.name])
            distances = self._look.spawn_distances if self._look else None
            if knob.name == "spawn_distance" and distances is not None:
                self._console.print(text_views.reach(distances, float(typed)))
        lessons = self._ask(lessons_knob(teaching), offered.lessons)
        self._background.call(self._session.decide, teaching.turn, lessons, values)

    def _obey(self, command: str, argument: str) -> None:
        teaching, call = self._background.status.teaching, self._background.call
        if command == "quit":
            raise EOFError
        if command == "watch":
            self._watch()
        elif command == "hand":
            if not argument:
                raise InputError("Name a teacher, as in: hand mastery")
            left = teaching.lessons_left
            lessons = self._ask(lessons_knob(teaching), left) if left else ""
            call(self._session.hand_over, teaching.turn, lessons, self._typed, argument)
        elif command in ("back", "branch"):
            if not argument.isdecimal():
                raise InputError(f"Give a number, as in: {command} 1")
            move = self._session.go_back if command == "back" else self._session.switch
            call(move, teaching.turn, int(argument))
        else:
            self._console.print(HELP)

    def _ask(self, knob: Knob, offered: float | str) -> str:
        usual = offered if isinstance(offered, str) else repr(float(offered)).removesuffix(".0")
        values = " / ".join(knob.choices) or f"{knob.low:.12g} to {knob.high:.12g}"
        question = f"{wording.knob_label(knob.name)}, {values}"
        while True:
            typed = self._read(f"{question} [{usual}]: ", knob.choices) or usual
            try:
                read_setting(knob, typed)
                return typed
            except InputError as error:
                self._complain(f"{error} Or type help.")

    def _read(self, question: str, choices: Sequence[str] = ()) -> str:
        """What was typed, unless it is a command. One of `choices` is never taken for one."""
        typed = input(question).strip()
        word, _, rest = typed.partition(" ")
        is_command = word.lower() in ("watch", "hand", "back", "branch", "quit", "help", "?")
        if is_command and typed not in choices:
            raise _Command(word.lower(), rest.strip())
        return typed

    def _wait(self) -> None:
        background = self._background
        with Live(console=self._console, transient=True, auto_refresh=False) as live:
            while background.status.phase in ("restoring", "training"):
                try:
                    live.update(Text(text_views.progress(background.status)), refresh=True)
                    time.sleep(0.05)
                except KeyboardInterrupt:
                    if background.status.phase != "training":
                        raise
                    background.call(self._session.stop, background.status.teaching.turn)

    def _show(self) -> None:
        status = self._background.status
        self._console.print()
        self._console.rule(Text(wording.headline(status)))
        self._look = None
        if status.phase != "failed":
            try:
                self._look = self._background.call(self._session.look, pictures=False)
                self._console.print(text_views.world_and_visits(self._look), "")
            except EcorlError as error:
                self._complain(describe(error))
        self._console.print(text_views.curves(status, self._console.width))
        self._console.print(text_views.decisions(status.teaching))
        if status.notice:
            self._complain(status.notice)

    def _watch(self) -> None:
        if not self._look:
            raise InputError("There is no student to watch.")
        clips = {"Training world": self._look.training, "Validation level": self._look.validation}
        with suppress(KeyboardInterrupt):
            for title, clip in clips.items():
                with Live(console=self._console, auto_refresh=False) as live:
                    for index, text in enumerate(clip or ["This task cannot be drawn as text."]):
                        live.update(Text(f"{title}, frame {index + 1}\n{text}"), refresh=True)
                        time.sleep(FRAME_SECONDS if self._console.is_terminal else 0)
                self._console.print()

    def _complain(self, message: str) -> None:
        self._console.print(message, style="red", soft_wrap=True)
