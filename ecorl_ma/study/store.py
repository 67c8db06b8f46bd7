"""Writing a study directory: one writer, whole files only, and no result ever overwritten."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from ecorl_ma.results.integrity import checksums
from ecorl_ma.results.records import RunRecord, StudyRecord
from ecorl_ma.results.stored import STUDY_FILES, read_record, read_study_record
from ecorl_ma.study.checkpoints import CHECKPOINT, FINAL_CHECKPOINT
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.files import claimed, write_atomically

TRACEBACK = "traceback.txt"


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Be the only writer of a folder that is empty or holds a study, even a damaged one."""
    signs = [name for name in STUDY_FILES if (directory / name).exists()]
    signs += ["runs"] if any(directory.glob("runs/*/seed-*")) else ["study.json"]
    with claimed(directory, signs[0], busy="another process is running the study"):
        _remove_leftovers(directory)
        yield


def write_study(directory: Path, study: StudyRecord) -> None:
    for name in STUDY_FILES:
        write_atomically(directory / name, study.model_dump_json(indent=1))


def write_run(folder: Path, record: RunRecord, files: dict[str, bytes]) -> None:
    """run.json comes last, so a run that failed before stays failed until this one has ended."""
    (folder / TRACEBACK).unlink(missing_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
    record = record.model_copy(update={"files": checksums(files)})
    write_atomically(folder / "run.json", record.model_dump_json(indent=1))
    (folder / CHECKPOINT).unlink(missing_ok=True)


def copy_run(source: Path, folder: Path) -> None:
    """Copy a run that has ended, unless `folder` has it. Its pickled checkpoints stay behind."""
    record = (source / "run.json").read_bytes()
    if (folder / "run.json").exists() and (folder / "run.json").read_bytes() == record:
        return
    (folder / TRACEBACK).unlink(missing_ok=True)
    for path in source.iterdir():
        if path.suffix in (".csv", ".safetensors", ".gif", ".png", ".txt"):
            write_atomically(folder / path.name, path.read_bytes())
    write_atomically(folder / "run.json", record)


def is_finished(folder: Path) -> bool:
    path = folder / "run.json"
    return path.exists() and read_record(path, RunRecord).status == "finished"


def with_work(directory: Path) -> set[str]:
    """The folders of the arms that have a finished run or a checkpoint."""
    signs = [f"runs/*/*/{n}" for n in ("curve.csv", "lessons.csv", CHECKPOINT, FINAL_CHECKPOINT)]
    signs.append(f"earlier/*/runs/*/*/{FINAL_CHECKPOINT}")
    return {path.parts[-3] for sign in signs for path in directory.glob(sign)}


def note_files(folder: Path, files: dict[str, str]) -> None:
    """Add to study.json the hashes of files that the run in `folder` has read."""
    directory = folder.parents[2]
    study = read_study_record(directory)
    (arm,) = (arm for arm in study.trained if arm.folder == folder.parent.name)
    before = arm.model_copy(deep=True)
    for path, digest in files.items():
        if not Path(path).is_file():  # only a cluster's worker has it
            continue
        if arm.imported.setdefault(_relative(path, directory), digest) != digest:
            edit = f"{Path(path).name} changed while the study ran, so its runs may be unalike."
            arm.history = list(dict.fromkeys([*arm.history, edit]))
    if arm != before:
        write_study(directory, study)


def moved(study: StudyRecord, source: Path | None, directory: Path) -> StudyRecord:
    """`study` with its paths, absolute or starting from `source`, as seen from `directory`."""

    def path(old: str) -> str:
        return _relative(str(source.resolve() / old) if source else old, directory)

    study = study.model_copy(deep=True)
    for arm in study.trained:
        arm.imported = {path(name): digest for name, digest in arm.imported.items()}
        for plugin in arm.plugins().values():
            plugin.file = plugin.file and path(plugin.file)
            for name in plugin.digests.keys() & plugin.options.keys():
                value = plugin.options[name]
                # An option that is a Python object has its name here, and no path.
                if isinstance(value, str) and not value.isidentifier():
                    plugin.options[name] = path(value)
    return study


def _relative(path: str, directory: Path) -> str:
    """A user's file as seen from the study, so that both can move and no home folder is named."""
    if Path(path).is_absolute():
        with suppress(ValueError):  # on another drive
            return Path(os.path.relpath(Path(path).resolve(), directory.resolve())).as_posix()
    return path


def _remove_leftovers(directory: Path) -> None:
    """Delete a killed writer's partial files. Reports take no lock, so check the writer's pid."""
    for folder in ("", "figures/", "runs/*/*/", "evaluations/*/", "evaluations/*/*/*/"):
        for partial in directory.glob(f"{folder}.*.partial"):
            writer = partial.name.split(".")[-2]
            if writer.isdecimal() and not psutil.pid_exists(int(writer)):
                partial.unlink(missing_ok=True)
    for checkpoint in directory.glob(f"runs/*/*/{CHECKPOINT}"):
        with suppress(InputError):  # damage is reported when the study is read
            if is_finished(checkpoint.parent):
                checkpoint.unlink()
