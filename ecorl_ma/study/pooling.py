"""Which arms of two studies are the same, so that their runs are pooled."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ecorl_ma.results.factors import unused
from ecorl_ma.results.identity import changed_code, changed_settings
from ecorl_ma.results.records import AnyArm, ArmRecord, ImportedArm
from ecorl_ma.results.stored import EndedRun, StoredStudy

Item = TypeVar("Item")


@dataclass(eq=False)
class Pool:
    """An arm, and the run that it has for each seed."""

    arm: AnyArm
    runs: dict[int, EndedRun]


def pools_of(study: StoredStudy) -> list[Pool]:
    pools = {arm.folder: Pool(arm.model_copy(), {}) for arm in study.record.arms}
    for run in study.runs:
        if run.arm.folder in pools:
            pools[run.arm.folder].runs[run.record.seed] = run
    return list(pools.values())


def pool(pools: list[Pool], added: list[Pool]) -> dict[str, Pool]:
    """Add each arm to the same one in `pools`, or else to the list. Returns where each went."""
    same = paired(added, pools, _in_same_folder, lambda new, old: not _differences(old, new))
    namesakes = {each.arm.name: each for each in pools}
    taken = {each.arm.folder for each in pools}
    homes: dict[str, Pool] = {}
    for place, new in enumerate(added):
        if isinstance(new.arm, ImportedArm) and (host := homes.get(new.arm.beside or "")):
            new.arm.beside = host.arm.folder
        home = homes[new.arm.folder] = same.get(place, new)
        if home is not new:
            _take_runs(home, new)
            continue
        if namesake := namesakes.get(new.arm.name):
            why = "; ".join(_differences(namesake, new)[:3]) or "they are another arm"
            _remark(
                new.arm, f"Earlier runs named {new.arm.name!r} were not pooled with these: {why}."
            )
        new.arm.folder = unused(new.arm.folder, taken, "-")
        taken.add(new.arm.folder)
        pools.append(new)
    return homes


def paired(
    ours: list[Item], theirs: list[Item], *tests: Callable[[Item, Item], bool]
) -> dict[int, Item]:
    """By their places, a partner of their own for some of `ours`. The first test is tried first."""
    partners: dict[int, Item] = {}
    free = dict(enumerate(theirs))
    for test in tests:
        for place in (place for place in range(len(ours)) if place not in partners):
            found = next((key for key, other in free.items() if test(ours[place], other)), None)
            if found is not None:
                partners[place] = free.pop(found)
    return partners


def _in_same_folder(new: Pool, old: Pool) -> bool:
    return new.arm.folder == old.arm.folder and not _differences(old, new)


def _differences(one: Pool, other: Pool) -> list[str]:
    match one.arm, other.arm:
        case ImportedArm() as ours, ImportedArm() as theirs:
            # Nothing is known of their settings, so they are the same unless their runs disagree.
            shared = one.runs.keys() & other.runs.keys()
            apart = len({ours.beside, theirs.beside} - {None}) > 1
            unlike = not shared and (apart or ours.score_label != theirs.score_label)
            if unlike or [*ours.factors.values()] != [*theirs.factors.values()]:
                return ["they are of another group, or another kind of score"]
            agree = all(one.runs[s].record.files == other.runs[s].record.files for s in shared)
            return [] if agree else ["other curves"]
        case ArmRecord() as ours, ArmRecord() as theirs:
            if ours.stages != theirs.stages and (_may_be_paced(one) or _may_be_paced(other)):
                return ["they were not continued from the same steps"]
            # Either may be from the later version, which has more options.
            changes = _changes(ours, theirs)
            return changes and min(changes, _changes(theirs, ours), key=len)
    return ["only one of the two was imported"]


def _may_be_paced(each: Pool) -> bool:
    """Whether it was continued, and no finished run shows that this made no difference."""
    paced = [run.record.paced_by for run in each.runs.values() if run.record.status == "finished"]
    return isinstance(each.arm, ArmRecord) and bool(each.arm.stages) and (any(paced) or not paced)


def _changes(older: ArmRecord, newer: ArmRecord) -> list[str]:
    """As for a command's arm, from what a stored one still knows of its code."""
    plugins = {
        kind: plugin.model_copy(
            update={"beyond_digests": [n for n in plugin.sources or () if n not in plugin.digests]}
        )
        for kind, plugin in newer.plugins().items()
    }
    imported = {path: _hash_in(newer, path, own) for path, own in older.imported.items()}
    newer = newer.model_copy(update={**plugins, "imported": imported})
    return changed_settings(older, newer) + changed_code(older, newer)


def _hash_in(arm: ArmRecord, path: str, expected: str) -> str:
    """The arm's hash of a file. On another machine it lies at another path, among its namesakes."""
    if path in arm.imported:
        return arm.imported[path]
    alike = [digest for own, digest in arm.imported.items() if Path(own).name == Path(path).name]
    return alike[0] if alike and expected not in alike else expected


def _take_runs(home: Pool, new: Pool) -> None:
    arm = home.arm
    if isinstance(arm, ImportedArm) and isinstance(new.arm, ImportedArm):
        arm.beside = new.arm.beside or arm.beside
        if set(new.arm.seeds) >= set(arm.seeds):
            arm.notes = []  # they were about the earlier table
        elif set(new.arm.seeds).isdisjoint(arm.seeds):
            _remark(arm, f"Seeds from {new.arm.source} were added to those from {arm.source}.")
    arm.seeds = list(dict.fromkeys([*arm.seeds, *new.arm.seeds]))
    arm.notes = list(dict.fromkeys([*arm.notes, *new.arm.notes]))
    _remark(arm, *new.arm.history)
    for seed, run in new.runs.items():
        ours = home.runs.setdefault(seed, run)
        if ours is run or run.record.status == "failed":
            continue
        if ours.record.status == "failed":
            home.runs[seed] = run
        elif not ours.curve().equals(run.curve()):
            _remark(
                arm,
                f"Earlier runs of seed {seed} were in two of the joined studies with different "
                "scores, as on two kinds of processor. The first is used.",
            )


def _remark(arm: AnyArm, *sentences: str) -> None:
    arm.history = list(dict.fromkeys([*arm.history, *sentences]))
