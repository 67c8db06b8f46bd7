"""Adding what a command declares to the study in its folder."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ecorl_ma.results.records import NUMERICS, ArmRecord, StudyRecord
from ecorl_ma.results.stored import StoredStudy, refuse_damaged
from ecorl_ma.study import continuing, recovery, store
from ecorl_ma.study.merging import analysis_of, merge, no_study
from ecorl_ma.study.options import Execution
from ecorl_ma.study.reuse import reconciled
from ecorl_ma.study.spec import Study
from ecorl_ma.support.errors import InputError

Wanted = Mapping[str, Sequence[int]]
"""By their folders, some arms of a study and the seeds to run of each."""


class Opening:
    """A command, checked against what its folder holds. Nothing is written before `write`.

    Attributes:
        study: The study with the command's arms and seeds.
        wanted: The command's arms in their order, each with its first batch and any later one that
            an earlier attempt began; or else with its own `seeds`.
    """

    def __init__(
        self,
        declared: Study,
        given: StudyRecord,
        directory: Path,
        execution: Execution,
        tell: Callable[[str], None] = lambda text: None,
        seeds: Sequence[Sequence[int]] | None = None,
    ) -> None:
        given = store.moved(given, None, directory)
        self._tell = tell
        self._found = stored = recovery.found_in(directory, given, tell)
        if not execution.redo_damaged:
            refuse_damaged(stored)
        has_work = store.with_work(directory)
        old = stored.record
        if not has_work and (old.steps, old.eval_every) != (given.steps, given.eval_every):
            stored = no_study(directory)
        elif given.steps > old.steps:
            _check_starts_stay(declared, directory)
            stored = continuing.with_more_steps(stored, given.steps)
        stored, arms = reconciled(stored, given.trained, has_work, execution.keep_runs)
        begun = {arm.folder: arm.seeds for arm in stored.record.arms}
        for place, arm in enumerate(arms):
            due = {*declared.batches[0], *begun.get(arm.folder, ())}
            arm.seeds = list(seeds[place]) if seeds else [s for s in declared.seeds if s in due]
        command = as_part(directory, given, arms, declared.plan)
        self.study, [folders] = merge(stored, [command], leading=True)
        self.wanted: Wanted = {folders[arm.folder]: arm.seeds for arm in arms}
        if not execution.mix_numerics:
            self._check_numerics()

    def write(self) -> None:
        found, directory = self._found, self.study.directory
        continuing.set_earlier_runs_aside(directory, found.record)  # if a kill left that half done
        for folder in found.damaged:
            self._tell(f"the damaged run in {folder} is moved to {recovery.set_aside(folder)}")
        if len(self.study.record.earlier_steps) > len(found.record.earlier_steps):
            kept = continuing.keep_earlier_record(found)
            self._tell(
                f"its runs are continued, and the study of {kept.name} steps is kept in {kept}"
            )
        store.write_study(directory, self.study.record)
        continuing.set_earlier_runs_aside(directory, self.study.record)

    def unfinished(self) -> int:
        """The number of runs that the command has to do at first."""
        done = {(r.arm.folder, r.record.seed) for r in self.study.runs if not r.record.error}
        return sum((arm, seed) not in done for arm, seeds in self.wanted.items() for seed in seeds)

    def _check_numerics(self) -> None:
        finished = (run.record for run in self._found.trained_runs if not run.record.error)
        if (others := {run.numerics for run in finished} - {NUMERICS}) and self.unfinished():
            raise InputError(
                f"{self.study.directory} has runs of numerics version {min(others)}, and this "
                f"ecorl-ma has {NUMERICS}: choose another --out, or pass --mix-numerics to extend "
                "it all the same"
            )


def as_part(
    directory: Path, study: StudyRecord, arms: list[ArmRecord], plan: Sequence[int]
) -> StoredStudy:
    """These arms as a part to merge: their seeds are still to be run, and then analysed."""
    analysis = analysis_of(((arm.folder, seed) for arm in arms for seed in arm.seeds), plan)
    return StoredStudy(directory, study.model_copy(update={"arms": arms, "analyses": [analysis]}))


def _check_starts_stay(declared: Study, directory: Path) -> None:
    if any(arm.start and arm.start.directory == directory.resolve() for arm in declared.arms):
        raise InputError(
            f"more steps would continue the runs in {directory} that this command starts from: "
            "choose another --out"
        )
