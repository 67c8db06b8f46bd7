"""Which stored arm a command means, and whether it may reuse that arm's runs."""

import dataclasses
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from ecorl_ma.registry.fingerprint import fingerprint
from ecorl_ma.registry.reads import digest_of
from ecorl_ma.results.factors import TRAINED_FACTORS, label, unused
from ecorl_ma.results.identity import changed_code, changed_settings, slug
from ecorl_ma.results.records import ArmRecord, StudyRecord
from ecorl_ma.results.stored import StoredStudy, read_study_record
from ecorl_ma.study.merging import different_study
from ecorl_ma.study.pooling import paired
from ecorl_ma.support.errors import InputError


def default_directory(given: StudyRecord, any_steps: bool) -> Path:
    """The study's default folder. It never depends on seeds, nor on steps if `any_steps`.

    It is named after its arms' folders. Those of an earlier version are used if they are there.
    """
    task = slug(given.trained[0].task.name)

    def named(stored: Sequence[ArmRecord]) -> Path:
        same = paired(given.trained, list(stored), _same)
        folders = [same.get(place, arm).folder for place, arm in enumerate(given.trained)]
        key = fingerprint([None if any_steps else given.steps, given.eval_every, folders])
        return Path("studies", f"{task}-{key[:6]}")

    if not named(()).exists():
        for earlier in sorted(Path("studies").glob(f"{task}-??????")):
            with suppress(InputError):
                if named(read_study_record(earlier).trained) == earlier:
                    return earlier
    return named(())


def reconciled(
    stored: StoredStudy, given: list[ArmRecord], has_work: Collection[str], keep_runs: bool
) -> tuple[StoredStudy, list[ArmRecord]]:
    """The stored study and the command's arms, with one record for each arm that is in both.

    That record has the command's labels and code, and the stored arm's folder and history.

    Args:
        stored: The study in the folder.
        given: The arms that the command declares.
        has_work: The folders of the arms that have a finished run or a checkpoint.
        keep_runs: Whether an arm keeps its runs although its code or files have changed.
    """
    arms = {arm.folder: arm for arm in stored.record.arms}
    meant = paired(given, stored.record.trained, _same_in_folder, _same, _takes_its_place)
    given, conflicts, edits = list(given), [], []
    for place, before in meant.items():
        now = given[place]
        if before.folder in has_work or _same(now, before):
            files = now.imported | _hashes_now(before, stored.directory)
            now = now.model_copy(update={"imported": files})
            conflicts += [f"in arm {before.name!r}, {c}" for c in changed_settings(before, now)]
            changes = changed_code(before, now) if before.folder in has_work else []
            edits += [f"in arm {before.name!r}, {change}" for change in changes]
            now = _successor(before, now, changes)
        else:  # there are no results to lose, as after a failure
            others = {arm.folder for key, arm in arms.items() if key != before.folder}
            now = now.model_copy(update={"folder": unused(now.folder, others, "-"), "seeds": []})
        arms[before.folder] = now
        given[place] = now.model_copy(update={"seeds": given[place].seeds})
    if conflicts:
        raise different_study(stored.directory, conflicts)
    if edits and not keep_runs:
        raise InputError(
            f"{stored.directory} may hold runs of other code ({'; '.join(edits[:4])}): "
            "choose another --out to start again, or pass --keep-runs if the edit does not affect "
            "results"
        )
    taken = {arm.folder for arm in arms.values()}
    for place in (place for place in range(len(given)) if place not in meant):
        # Its folder is taken if that arm kept its runs through an edit, which this one undoes.
        given[place] = given[place].model_copy(
            update={"folder": unused(given[place].folder, taken, "-")}
        )
    record = stored.record.model_copy(update={"arms": list(arms.values())})
    return dataclasses.replace(stored, record=record), given


def _same(now: ArmRecord, before: ArmRecord) -> bool:
    return not (changed_settings(before, now) or changed_code(before, now))


def _same_in_folder(now: ArmRecord, before: ArmRecord) -> bool:
    return now.folder == before.folder and _same(now, before)


def _takes_its_place(now: ArmRecord, before: ArmRecord) -> bool:
    """Whether a reader would take the two for one arm."""
    spelled_alike = all(
        label(factor, getattr(now, factor)) == label(factor, getattr(before, factor))
        for factor in TRAINED_FACTORS
        if factor != "validation"
    )
    named_alike = now.name == before.name or (spelled_alike and not now.fixed_name)
    return now.folder == before.folder or named_alike


def _successor(before: ArmRecord, now: ArmRecord, edits: list[str]) -> ArmRecord:
    kept = [f"Earlier runs were kept on request, although {edit}." for edit in edits]
    inherited = {
        "folder": before.folder,
        "seeds": before.seeds,
        "stages": before.stages,
        "defaulted": before.defaulted | now.defaulted,
        "history": list(dict.fromkeys(before.history + kept)),
        "fixed_name": now.fixed_name or (before.fixed_name and before.name == now.name),
    }
    return now.model_copy(update=inherited)


def _hashes_now(arm: ArmRecord, directory: Path) -> dict[str, str]:
    """Of the files that its runs have read."""
    return {name: digest_of(directory / name) for name in arm.imported}
