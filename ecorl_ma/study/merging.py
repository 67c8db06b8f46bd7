"""The one way in which a study grows, whether by a command, a batch of seeds, a join or an import.

Nothing is written here: the merged study's runs still lie in the folders that they came from.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ecorl_ma.results.factors import with_names
from ecorl_ma.results.groups import Design
from ecorl_ma.results.records import Analysis, ImportedArm, StudyRecord
from ecorl_ma.results.stored import StoredStudy, ended_run
from ecorl_ma.study.pooling import pool, pools_of
from ecorl_ma.study.spec import check_size, check_tuning_apart
from ecorl_ma.support.errors import InputError, unknown

Run = tuple[str, int]
"""An arm's folder and a seed."""


class Merged(NamedTuple):
    study: StoredStudy
    folders: list[dict[str, str]]
    """For each part, the folder that each of its arms has in `study`, by the one that it had."""


def merge(study: StoredStudy, parts: Sequence[StoredStudy], *, leading: bool = False) -> Merged:
    """`study` with the arms, runs and analyses of `parts`. What it has already counts once.

    Args:
        study: It may have no arms yet.
        parts: What is added. A command is a part whose runs have not ended.
        leading: Whether the parts' choice of factor and baseline overrides the study's. So does the
            order of their arms, if they have them all.
    """
    folders = []
    for part in parts:
        study, new_folders = _with_part(study, part, leading)
        folders.append(new_folders)
    log = _moved_log(study.record, {arm.folder: arm.folder for arm in study.record.arms})
    ended = {(run.arm.folder, run.record.seed) for run in study.runs}
    for runs, plan in _together(map(_moved_log, (part.record for part in parts), folders)):
        log = _logged(log, runs, plan, ended)
    record = study.record.model_copy(update={"analyses": log})
    return Merged(StoredStudy(study.directory, record, study.runs), folders)


def no_study(directory: Path) -> StoredStudy:
    """What a folder holds before its first merge."""
    return StoredStudy(directory, StudyRecord(steps=0, eval_every=0))


def analysis_of(runs: Iterable[Run], plan: Sequence[int] = ()) -> Analysis:
    added = defaultdict(list)
    for folder, seed in sorted(runs):
        added[folder].append(seed)
    return Analysis(added=added, plan=list(plan))


def _with_part(
    study: StoredStudy, part: StoredStudy, leading: bool
) -> tuple[StoredStudy, dict[str, str]]:
    _check_alike(study, part)
    old, new = study.record, part.record
    pools = pools_of(study)
    homes = pool(pools, pools_of(part))
    if leading and len(homes) == len(pools):
        pools = list(homes.values())
    # Imported arms go last, so that the baseline is a trained arm unless the user says otherwise.
    pools.sort(key=lambda each: isinstance(each.arm, ImportedArm))
    folders = {folder: home.arm.folder for folder, home in homes.items()}
    setting = new if not old.arms or (new.trained and (leading or not old.trained)) else old
    record = with_names(
        StudyRecord(
            versions=setting.versions,
            steps=setting.steps,
            eval_every=setting.eval_every,
            arms=[each.arm for each in pools],
            analyses=old.analyses,
            factor=(new.factor or old.factor) if leading else (old.factor or new.factor),
            earlier_steps=old.earlier_steps,
        )
    )
    check_size(len(record.arms), sum(len(arm.seeds) for arm in record.arms))
    check_tuning_apart([seed for arm in record.trained for seed in arm.seeds])
    _check_factor(record)
    chosen = [_baseline(old, record, {}), _baseline(new, record, folders, must_exist=leading)]
    record.baseline = next(filter(None, reversed(chosen) if leading else chosen), None)
    runs = [
        ended_run(arm, each.runs[seed].record, each.runs[seed].folder)
        for arm, each in zip(record.arms, pools, strict=True)
        for seed in arm.seeds
        if seed in each.runs
    ]
    return StoredStudy(study.directory, record, runs), folders


def _check_alike(study: StoredStudy, part: StoredStudy) -> None:
    old, new = study.record, part.record
    shared = ["steps"] * bool(old.arms) + ["eval_every"] * bool(old.trained and new.trained)
    conflicts = [
        f"{name} was {getattr(old, name)}, is now {getattr(new, name)}"
        for name in shared
        if getattr(old, name) != getattr(new, name)
    ]
    if old.trained and new.trained and old.suites != new.suites:
        names = (", ".join(record.suites) or "none" for record in (old, new))
        conflicts.append("they have different suites: {} and {}".format(*names))
    ours, theirs = ({run.record.numerics for run in s.trained_runs} for s in (study, part))
    if ours and theirs and ours.isdisjoint(theirs):
        conflicts.append("their runs have different numerics versions")
    if conflicts and part.directory == study.directory:
        raise different_study(study.directory, conflicts)
    if conflicts:
        raise InputError(f"{part.directory} does not fit the study before it: {conflicts[0]}")


def different_study(directory: Path, conflicts: Sequence[str], advice: str = "") -> InputError:
    return InputError(
        f"{directory} holds a different study ({'; '.join(conflicts[:4])}): "
        f"choose another --out{advice}"
    )


def _check_factor(study: StudyRecord) -> None:
    if (
        study.factor
        and study.arms[1:]
        and len({p.value for p in Design(study).places.values()}) == 1
    ):
        raise InputError(
            f"factor {study.factor} is the same in every arm, so it cannot be compared"
        )


def _baseline(
    chooser: StudyRecord, merged: StudyRecord, folders: dict[str, str], must_exist: bool = False
) -> str | None:
    """The value in `merged` of the baseline that `chooser` names, perhaps by an arm's old name."""
    if chooser.baseline is None:
        return None
    design = Design(merged.model_copy(update={"baseline": chooser.baseline}))
    names = {arm.folder: arm.name for arm in merged.arms}
    renamed = [
        names[folders.get(arm.folder, arm.folder)]
        for arm in chooser.arms
        if arm.name == chooser.baseline
    ]
    for spelling in (chooser.baseline, *renamed):
        if spelling in design.baseline_choices:
            return design.baseline_choices[spelling]
    if must_exist:
        error = unknown("baseline", chooser.baseline, {p.value: p for p in design.places.values()})
        raise InputError(f"{error}. The study compares by {design.factor}, which --factor changes")
    return None


def _moved_log(study: StudyRecord, folders: dict[str, str]) -> list[Analysis]:
    old_folders = {new: old for old, new in folders.items()}
    return [new for old in study.analyses if (new := old.renamed(old_folders)).added]


def _together(logs: Iterable[list[Analysis]]) -> Iterable[tuple[set[Run], tuple[int, ...]]]:
    """Parts that are added at once share their first analysis, their second, and so on."""
    for analyses in itertools.zip_longest(*logs):
        by_plan: dict[tuple[int, ...], set[Run]] = defaultdict(set)
        for analysis in filter(None, analyses):
            by_plan[tuple(analysis.plan)].update(analysis.runs)
        yield from ((runs, plan) for plan, runs in by_plan.items())


def _logged(
    log: list[Analysis], runs: set[Run], plan: Sequence[int], ended: Collection[Run]
) -> list[Analysis]:
    """The log with an analysis of `runs`, unless none of them is new.

    An analysis that still waits for runs has not taken place, so the new one replaces it. That is
    why resuming a study costs nothing.
    """

    def unlogged(log: list[Analysis]) -> set[Run]:
        return runs.difference(*(analysis.runs for analysis in log))

    if not unlogged(log) and runs.issubset(ended):
        return log
    if log and not set(log[-1].runs).issubset(ended):
        log, runs = log[:-1], runs | set(log[-1].runs).intersection(ended)
    return [*log, analysis_of(added, plan)] if (added := unlogged(log)) else log
