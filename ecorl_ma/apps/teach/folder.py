"""The folder of one teaching: `teaching.json`, a CSV for each branch, and checkpoints."""

import pickle
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import cloudpickle

from ecorl_ma.apps.teach.life import Life, TaughtLife
from ecorl_ma.apps.teach.records import Branch, Change, Decision, Teaching, stored_value
from ecorl_ma.registry.fingerprint import fingerprint
from ecorl_ma.results.identity import changed_code, changed_settings, differences, identity
from ecorl_ma.results.stored import read_record
from ecorl_ma.study.checkpoints import read_checkpoint, write_checkpoint
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.files import claimed, write_atomically
from ecorl_ma.support.text import text_cell

RECORD = "teaching.json"
KEPT_CHECKPOINTS = 10

_BUDGET = {"seed", "steps", "eval_every"}
_TRAINED_AGAIN = (
    "The task or the student has changed since these decisions were made, so they are trained "
    "again. Another branch shows its old scores until you go to it."
)


def setup_of(teaching: Teaching) -> dict[str, Any]:
    """All that decides a branch's curve, apart from its decisions."""
    facts = {k: v for k, v in identity(teaching.arm).items() if not k.startswith("teacher")}
    return facts | teaching.model_dump(include=_BUDGET)


def default_folder(teaching: Teaching) -> Path:
    """The same for the same setup, even if its task or student has had a new revision since."""
    path = Path("studies", f"teach-{fingerprint(sorted(setup_of(teaching).items()))[:6]}")
    if (path / RECORD).exists():
        return path
    alike = (other for other, stored in stored_teachings() if not any(changes(stored, teaching)))
    return next(alike, path)


def stored_teachings() -> Iterator[tuple[Path, Teaching]]:
    """The default folders in which a decision was made, newest first."""
    records = Path("studies").glob(f"teach-*/{RECORD}")
    for record in sorted(records, key=lambda path: -path.stat().st_mtime):
        with suppress(InputError):  # a damaged one is reported when it is opened
            if (stored := read_record(record, Teaching)).turn > 1:
                yield record.parent, stored


def changes(stored: Teaching, given: Teaching) -> tuple[list[str], list[str]]:
    """The settings and the user's files that differ, leaving out the baseline and revisions."""
    arm = stored.arm.model_copy(update={"teacher": given.arm.teacher}, deep=True)
    for old, new in ((arm.task, given.arm.task), (arm.student, given.arm.student)):
        old.revision = new.revision
        if old.sources is None:  # format 1 did not record them
            old.sources = new.sources
    settings = differences(*(teaching.model_dump(include=_BUDGET) for teaching in (stored, given)))
    return settings + changed_settings(arm, given.arm), changed_code(arm, given.arm)


def schedule_csv(teaching: Teaching, branch: Branch) -> str:
    """What the `schedule` teacher replays. Numbers keep every digit, so the replay is exact."""
    knobs = [knob.name for knob in teaching.arm.knobs]
    lines = [["step", *knobs, "decided_by"]]
    for decision in branch.decisions:
        author = f"person via {decision.teacher}" if decision.teacher else "person"
        for step, shaping in decision.settings:
            cells = [_cell(shaping[name]) for name in knobs]
            lines.append([str(step), *cells, text_cell(author) if {*author} & {*',"'} else author])
    return "".join(",".join(line) + "\n" for line in lines)


def _cell(value: float | str) -> str:
    return text_cell(value) if isinstance(value, str) else repr(float(value)).removesuffix(".0")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._checkpoints = path / "checkpoints"

    def locked(self) -> AbstractContextManager[None]:
        return claimed(self.path, RECORD, busy="another `ecorl teach` is running")

    def stored(self) -> Teaching | None:
        return read_record(self.path / RECORD, Teaching) if (self.path / RECORD).exists() else None

    def continued(self, given: Teaching, keep_decisions: bool) -> tuple[Teaching, str]:
        """What is stored here, if `given` has the same setup, and what the person must be told.

        The baseline may be another. With `keep_decisions`, the user's code may have been edited.
        """
        if not (stored := self.stored()):
            return given, ""
        settings, edits = changes(stored, given)
        if edits and stored.arm.knobs != given.arm.knobs:
            settings.append("its knobs have changed")
        if settings:
            raise InputError(
                f"{self.path} holds a different teaching ({'; '.join(settings[:4])}): "
                "choose another --out"
            )
        if edits and not keep_decisions:
            raise InputError(
                f"{self.path} holds a teaching from before an edit ({'; '.join(edits[:4])}): "
                "add --keep-decisions to go on with it, or choose another --out"
            )
        old, new = stored.arm, given.arm
        teaching = stored.changed(arm=new, numerics=given.numerics)
        revised = (old.task.revision, old.student.revision) != (
            new.task.revision,
            new.student.revision,
        )
        if edits or revised or stored.numerics != given.numerics:
            branches = [branch.changed(curve=[]) for branch in stored.branches]
            return teaching.changed(branches=branches, baseline=[]), _TRAINED_AGAIN
        if changed_settings(old, new) or changed_code(old, new):
            teaching = teaching.changed(baseline=[])
        return teaching, ""

    def schedule(self, branch: Branch) -> Path:
        return self.path / f"branch-{branch.number}.csv"

    def write_record(self, teaching: Teaching) -> None:
        write_atomically(self.path / RECORD, teaching.model_dump_json(indent=1))

    def write_schedule(self, teaching: Teaching, branch: Branch) -> None:
        if branch.has_schedule:
            write_atomically(self.schedule(branch), schedule_csv(teaching, branch))
        else:
            self.schedule(branch).unlink(missing_ok=True)

    def save_life(self, teaching: Teaching, life: TaughtLife) -> None:
        """One checkpoint for each of the latest decisions, holding the last state within it."""
        decisions = [d for d in teaching.branch.decisions if d.step < life.run.step]
        if not decisions:
            return
        key = _key(teaching, decisions)
        write_checkpoint(self._checkpoints / str(decisions[-1].turn), key, cloudpickle.dumps(life))
        by_age = sorted(self._checkpoints.glob("[0-9]*"), key=lambda path: path.stat().st_mtime)
        for old in by_age[:-KEPT_CHECKPOINTS]:
            shutil.rmtree(old, ignore_errors=True)

    def load_life(self, teaching: Teaching) -> TaughtLife | None:
        """The latest usable checkpoint on the way to the current branch's end."""
        decisions = teaching.branch.decisions
        for count in range(len(decisions), 0, -1):
            last, key = decisions[count - 1], _key(teaching, decisions[:count])
            # Whatever is wrong with a checkpoint, training again gives the same state.
            with suppress(Exception):
                state = read_checkpoint(self._checkpoints / str(last.turn), key)
                if state and (life := pickle.loads(state)).run.step <= last.until:
                    return life
        return None

    def save_baseline(self, teaching: Teaching, life: Life) -> None:
        state = cloudpickle.dumps(life)
        write_checkpoint(self._checkpoints / "baseline", _baseline_key(teaching), state)

    def load_baseline(self, teaching: Teaching) -> Life | None:
        with suppress(Exception):
            if state := read_checkpoint(self._checkpoints / "baseline", _baseline_key(teaching)):
                return pickle.loads(state)
        return None


def _baseline_key(teaching: Teaching) -> str:
    arm = teaching.arm
    return _key(teaching, []) + repr([sorted(identity(arm).items()), arm.teacher.sources])


def _key(teaching: Teaching, decisions: Sequence[Decision]) -> str:
    def as_floats(settings: list[Change]) -> list[tuple[int, list[tuple[str, float]]]]:
        """A whole number comes back from `teaching.json` as a float."""
        return [
            (step, sorted((k, stored_value(v)) for k, v in held.items())) for step, held in settings
        ]

    choices = [(d.turn, d.step, d.teacher or as_floats(d.settings)) for d in decisions]
    code = teaching.arm.task.sources, teaching.arm.student.sources
    return repr([teaching.numerics, sorted(setup_of(teaching).items()), code, choices])
