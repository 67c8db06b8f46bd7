"""Arm names stay text from the study to the files that it writes."""

import csv
import html
import os
import re
from xml.etree import ElementTree

import pytest
from study.helpers import run

import ecorl_ma
from ecorl_ma.report.write import write_report

NAMES = ["../../up", "=1+1", "<b>x</b> & $a_$", "CON", "con", "_été 速い", "a\x1b[2Jb", "x" * 300]


def test_names_stay_text(tmp_path, console):
    teachers = {name: f"fixed:alpha=0.{index}" for index, name in enumerate(NAMES)}
    how = {"tensorboard": True, "console": console}
    out = run(tmp_path / "a/b/out", teachers, seeds=1, how=how)
    write_report(out)

    assert list(ecorl_ma.load(out).summary["arm"]) == NAMES
    assert "\x1b" not in console.file.getvalue()
    assert all(out in path.parents for path in tmp_path.rglob("*") if path.is_file())
    for parent in ("runs", "tensorboard"):
        folders = [path.name for path in (out / parent).iterdir()]
        assert len(folders) == len(NAMES)
        assert all(re.fullmatch(r"[a-z0-9][a-z0-9-]{6,99}", folder) for folder in folders)
    for table in ("summary", "runs", "curves"):
        with (out / f"{table}.csv").open(encoding="utf-8", newline="") as file:
            cells = dict.fromkeys(row["arm"] for row in csv.DictReader(file))
        assert list(cells) == [NAMES[0], "'=1+1", *NAMES[2:]]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "<b>x</b>" not in page and html.escape(NAMES[2]) in page
    labels = set(ElementTree.parse(out / "figures/curves.svg").getroot().itertext())
    assert {*NAMES[:6], r"a\x1b[2Jb"} <= labels


def test_a_file_name_in_another_encoding_is_refused_in_words(tmp_path):
    (plan := tmp_path / os.fsdecode(b"\xe9t\xe9.csv")).write_text("step,alpha\n0,0.5")
    with pytest.raises(ecorl_ma.InputError, match="its name or path is not UTF-8"):
        run(tmp_path / "out", plan)


def test_a_suite_s_name_stays_text_in_a_run_s_table(tmp_path):
    out = run(tmp_path, seeds=1, suites={"+wind": [{"alpha": 0.5}]})
    with next(out.glob("runs/*/*/suites.csv")).open(encoding="utf-8") as file:
        assert {row["suite"] for row in csv.DictReader(file)} == {"'+wind"}
    assert ecorl_ma.load(out).suite_summary[["suite", "seeds"]].to_numpy().tolist() == [
        ["+wind", 1]
    ]
