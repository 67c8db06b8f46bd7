"""Making a study of curves. docs/importing.md states the rules."""

import dataclasses
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from ecorl_ma.apps.importing.points import Numbers
from ecorl_ma.apps.importing.reading import Curves, read_source
from ecorl_ma.apps.importing.tables import named_columns
from ecorl_ma.apps.results import Results
from ecorl_ma.registry.fingerprint import fingerprint
from ecorl_ma.report.write import write_report
from ecorl_ma.results.identity import slug
from ecorl_ma.results.records import Analysis, AnyArm, ImportedArm, StudyRecord
from ecorl_ma.results.stored import read_study_record
from ecorl_ma.study.curves import Curve, write_curves
from ecorl_ma.study.joining import join
from ecorl_ma.study.merging import analysis_of
from ecorl_ma.study.spec import MAX_BATCHES, MAX_RUNS, check_size
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.files import user_path
from ecorl_ma.support.options import Count, check_value
from ecorl_ma.support.text import count

_MOST_NAMED = 6
_Batches = Annotated[list[Annotated[int, Field(ge=1, le=MAX_RUNS)]], Field(max_length=MAX_BATCHES)]


def import_curves(
    table: object,
    out: str | os.PathLike[str],
    *,
    columns: str | Mapping[str, str | Sequence[str]] | None = None,
    numbers: Numbers = None,
    steps: int | None = None,
    baseline: str | None = None,
    beside: str | None = None,
    batches: Sequence[int] = (),
    score_label: str = "imported score",
) -> Results:
    """Import learning curves made elsewhere as a study, and write its report.

    Args:
        table: A CSV file or a DataFrame with the columns arm, seed, step and score, or a chart's
            export from W&B or TensorBoard. Or a folder of such files, or of the evaluations.npz
            files of SB3's `EvalCallback`.
        out: A new folder, or a study to which the arms are added.
        columns: The table's own names for "arm", "seed", "step" and "score". Several columns of
            scores, or "*" for all the others, are an arm each.
        numbers: Whether names such as ppo_64 and ppo_128 are "seeds" of one arm, or two "arms".
        steps: Where the curves are cut; by default where they or the study in `out` end. In a table
            of final scores with a column for each arm, their step.
        baseline: The arm that the others are compared with, or a part of its name. By default the
            first.
        beside: In a study with several groups, an arm whose group the curves belong to.
        batches: If seeds were added until the arms were decided, the size of each planned batch.
        score_label: What the score measures, for the figures.

    Returns:
        The results of the study in `out`.
    """
    directory = add_curves(
        table, out, columns, numbers, steps, baseline, beside, batches, score_label
    )
    return Results(write_report(directory))


def add_curves(
    table: object,
    out: str | os.PathLike[str],
    columns: object,
    numbers: str | None,
    steps: int | str | None,
    baseline: str | None,
    beside: str | None,
    batches: Sequence[int | str],
    score_label: str,
    tell: Callable[[str], None] = lambda text: None,
) -> Path:
    """Write the curves as a study of their own, and join that into `out`."""
    out = user_path(out)
    host = read_study_record(out) if (out / "study.json").exists() else None
    wanted = check_value("steps", steps, Count | None) or (host.steps if host else None)
    sizes = check_value("batches", list(batches), _Batches)
    baseline = None if baseline is None else check_value("baseline", baseline, str)
    label = check_value("score_label", score_label, str)
    named, meaning = named_columns(columns or {}), check_value("numbers", numbers, Numbers)
    source, curves, factors, repeats = read_source(table, named, wanted, meaning)
    check_size(len(curves), sum(map(len, curves.values())))
    end, beside = _common_end(curves, wanted), _host_folder(host, beside)
    arms: list[AnyArm] = [
        ImportedArm(
            name=name,
            folder=f"{slug(name)}-{fingerprint(name)[:10]}",
            seeds=sorted(runs),
            score_label=label,
            notes=list(_notes(name, curves, end, repeats[name])),
            source=source,
            factors=factors[name],
            beside=beside,
        )
        for name, runs in curves.items()
    ]
    record = StudyRecord(
        versions={"ecorl-ma": version("ecorl-ma")},
        steps=end,
        eval_every=max(map(_interval, curves.values())) or end,
        arms=arms,
        analyses=_analyses(arms, sizes),
        baseline=baseline,
    )
    with tempfile.TemporaryDirectory(prefix="ecorl-import-") as scratch:
        study = write_curves(Path(scratch), record, curves)
        # So that a refusal names `out`, and not the scratch folder.
        return join([dataclasses.replace(study, directory=out)], out, tell, leading=True)


def _analyses(arms: list[AnyArm], batches: list[int]) -> list[Analysis]:
    """Each arm's seeds fill the batches in rising order."""
    plan, most = list(itertools.accumulate(batches)), max(len(arm.seeds) for arm in arms)
    if plan and most > plan[-1]:
        raise InputError(f"the batches hold {count(plan[-1], 'seed')}, and an arm has more")
    return [
        analysis_of(((arm.folder, seed) for arm in arms for seed in arm.seeds[start:end]), plan)
        for start, end in itertools.pairwise([0, *(plan or [most])])
    ]


def _interval(runs: dict[int, Curve]) -> int:
    """The usual steps between two scores of an arm."""
    gaps = np.concatenate([np.diff(sorted(curve)) for curve in runs.values()])
    return int(np.median(gaps)) if len(gaps) else 0


def _common_end(curves: Curves, wanted: int | None) -> int:
    """The last step of every curve. A run may start or end one of its arm's intervals apart."""
    firsts, lasts, slack = {}, {}, {}
    for arm, runs in curves.items():
        interval = _interval(runs)
        for seed, curve in runs.items():
            run = f"{arm!r} seed {seed}"
            firsts[run], lasts[run], slack[run] = min(curve), max(curve), interval
    longest = max(lasts.values())
    if short := {
        run: step for run, step in lasts.items() if step < (wanted or longest - slack[run])
    }:
        raise InputError(
            f"some runs end before step {wanted or longest:,}: {_named(short)}. Leave "
            f"them out, or cut all curves with --steps {min(short.values())} in a new --out"
        )
    end, start = wanted or min(lasts.values()), min(firsts.values())
    if late := {run: step for run, step in firsts.items() if step > min(start + slack[run], end)}:
        raise InputError(
            f"some runs have no score near step {min(start, end):,}, and begin later: "
            f"{_named(late)}. Add their early rows, or leave out those of the others"
        )
    if end == 0:
        raise InputError("the curves end at step 0: step is the number of training steps so far")
    return end


def _named(steps: dict[str, int]) -> str:
    return _some([f"{run} at {step:,}" for run, step in steps.items()])


def _some(items: Sequence[object]) -> str:
    more = f" and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(map(str, items[:_MOST_NAMED])) + more


def _notes(arm: str, curves: Curves, end: int, repeats: int) -> Iterator[str]:
    runs = curves[arm]
    if lacking := sorted({seed for each in curves.values() for seed in each} - runs.keys()):
        yield (
            f"It lacks seeds that other imported arms have ({_some(lacking)}), and is judged on "
            "its own. If those runs failed, what is left may look too good."
        )
    if longer := [seed for seed, scores in runs.items() if max(scores) > end]:
        yield f"Curves were cut at step {end:,} (seeds {_some(longer)})."
    if len({frozenset(step for step in scores if step < end) for scores in runs.values()}) > 1:
        yield "Its seeds were scored at different steps. Each run's measures use its own."
    if repeats:
        yield f"{count(repeats, 'repeated row')} counted once."


def _host_folder(host: StudyRecord | None, beside: str | None) -> str | None:
    folders = {arm.name: arm.folder for arm in host.trained} if host else {}
    if beside is not None and beside not in folders:
        raise unknown("trained arm in --out", beside, folders)
    return None if beside is None else folders[beside]
