"""Study directories with chosen contents, written without any training."""

import itertools
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import safetensors.numpy
from PIL import Image

from ecorl_ma.core.knobs import Knob
from ecorl_ma.core.task import Validation
from ecorl_ma.results.integrity import checksums
from ecorl_ma.results.records import Analysis, ArmRecord, PluginRecord, RunRecord, StudyRecord
from ecorl_ma.results.stored import run_folder

KNOBS = [Knob("spawn_distance", 2, 10, 10, 1, "low", True), Knob("dynamics", 0, 1, 0.05)]
LESSON_STEPS = 500


@dataclass
class Arm:
    name: str
    seeds: list
    """For each seed a constant score, a whole curve, an error's text, or None if pending."""
    teacher: str = "none"
    lessons: dict = field(default_factory=dict)
    """Columns that replace the lesson log's."""
    record: dict = field(default_factory=dict)
    """Fields that replace the ArmRecord's."""
    pictures: bool = False


def arm_of(teacher, task, seeds, **record):
    """An arm of a study that crosses tasks and teachers, named as such a study names it."""
    plugin = PluginRecord(name=task, label=task, options={})
    return Arm(f"{task} / {teacher}", seeds, teacher, record={"task": plugin, **record})


def write_study(directory, arms, *, steps=5000, eval_every=500, batches=(), **design):
    """With `batches`, an arm has the first, and any other in which one of its runs has ended."""
    records = [_record(arm, index) for index, arm in enumerate(arms)]
    plan, analyses = list(itertools.accumulate(map(len, batches))), []
    for seeds in batches or [list(range(max(len(arm.seeds) for arm in arms)))]:
        added = {}
        for arm, record in zip(arms, records, strict=True):
            if not analyses or any(s is not None for s in arm.seeds[seeds[0] : seeds[-1] + 1]):
                record.seeds, added[record.folder] = record.seeds + seeds, seeds
        analyses += [Analysis(added=added, plan=plan)] * bool(added)
    study = StudyRecord(
        versions={"ecorl-ma": "0.1.0"},
        steps=steps,
        eval_every=eval_every,
        arms=records,
        analyses=analyses,
        **design,
    )
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "study.json").write_text(study.model_dump_json(), encoding="utf-8")
    for arm, record in zip(arms, records, strict=True):
        for seed, scores in enumerate(arm.seeds):
            if scores is not None:
                _write_run(run_folder(directory, record, seed), study, arm, record, seed)
    return directory


def _record(arm, index):
    def plugin(name, **options):
        return PluginRecord(name=name, label=name, options=options)

    label = arm.name.rpartition(" / ")[2]
    fields = {
        "name": arm.name,
        "folder": f"arm-{index}",
        "task": plugin("tool-making", size=8, resources=1),
        # `start` is never shown, and makes teachers of other labels differ.
        "teacher": plugin(arm.teacher).model_copy(update={"label": label, "start": label}),
        "student": plugin("double-dqn", batch=64),
        "episodic": False,
        "reward": "sparse",
        "lesson_steps": LESSON_STEPS,
        "validation": Validation(),
        "knobs": KNOBS,
        "score_label": "share of validation tasks solved",
        "floor": 0.01,
        "ceiling": 1.0,
        "ceiling_label": "ceiling",
    }
    return ArmRecord(**fields | arm.record)


def _write_run(folder, study, arm, record, seed):
    folder.mkdir(parents=True, exist_ok=True)
    scores = arm.seeds[seed]
    if isinstance(scores, str):
        run = RunRecord(seed=seed, status="failed", error=scores)
    else:
        lessons = _lessons(study, arm, record)
        probes = lessons["probe_steps"].max()
        run = RunRecord(
            seed=seed, status="finished", steps=study.steps, probe_steps=probes, seconds=2
        )
        steps = [*range(0, study.steps, study.eval_every), study.steps]
        curve = pd.DataFrame({"step": steps, "score": scores, "greedy_score": scores})
        curve.to_csv(folder / "curve.csv", index=False, na_rep="nan")
        lessons.to_csv(folder / "lessons.csv", index=False)
        if arm.pictures:
            _write_pictures(folder, seed)
        run.files = checksums({path.name: path.read_bytes() for path in folder.glob("*.csv")})
    (folder / "run.json").write_text(run.model_dump_json(), encoding="utf-8")


def _lessons(study, arm, record):
    columns = {"step": range(0, study.steps, LESSON_STEPS), "steps": LESSON_STEPS}
    columns |= {"reward": 0.0, "solves": 0, "episodes": 0, "spawns": 50}
    columns |= {"spawn_mean": 2.0, "spawn_max": 2.0, "probe_steps": 0}
    columns |= {f"set_{knob.name}": knob.default for knob in record.knobs}
    return pd.DataFrame(columns | arm.lessons)


def _write_pictures(folder, seed):
    rng = np.random.default_rng(seed)
    visits = np.pad(rng.integers(0, 99, (4, 6, 6)), [(0, 0), (1, 1), (1, 1)], constant_values=-1)
    safetensors.numpy.save_file({"visits": visits}, folder / "visits.safetensors")
    if seed == 0:
        Image.new("RGB", (64, 64), "olive").save(folder / "clip.gif")
