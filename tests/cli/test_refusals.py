"""Bad input is refused before any work: one line, exit code 2, and nothing left behind."""

import shlex

import pytest

import ecorl_ma
from ecorl_ma import InputError

REFUSALS = {
    "compar": "unknown command 'compar'; the nearest is 'compare'",
    "--verison": "unknown option '--verison'; the nearest is '--version'",
    "compare --teachers none": "unknown option '--teachers'; the nearest is '--teacher'",
    "compare --eval_every=500": "unknown option '--eval_every'; the nearest is '--eval-every'",
    "compare --teacher": "option '--teacher' requires an argument",
    "compare --episodic=yes": "option '--episodic' does not take a value",
    "compare --task tool_making": "unknown task 'tool_making'; the nearest is 'tool-making'",
    "compare --task hunting:dynamic=1": "unknown option 'dynamic'; the nearest is 'dynamics'",
    "compare --task hunting:dynamics=2": "dynamics=2 is out of range; the nearest valid value is 1",
    "compare --task hunting:dynamics=true": "dynamics=true should be a number",
    "compare --task hunting:layout=wall": "unknown layout 'wall'; the nearest is 'walls'",
    "compare --task hunting:spawn_distance=1": "outside 2 to 10; the nearest valid value is 2",
    "compare --task hunting:resources=99": "room for 35; the nearest valid value is 17",
    "compare --task lost.toml": "cannot read lost.toml",
    "compare --task robot --reward distance": "unknown reward 'distance'; the nearest is 'sparse'",
    "compare --reward one_time": "unknown reward 'one_time'; the nearest is 'one-time'",
    "compare --teacher none --teacher Linear": "unknown teacher 'Linear'; the nearest is 'linear'",
    "compare --teacher linear:evry=5": "unknown option 'evry'; the nearest is 'every'",
    "compare --teacher none --teacher fixed:spawn_distance=11": "the nearest valid value is 10",
    "compare --teacher none --teacher none": "are the same: drop one",
    "compare --teacher lost.py:Mine": "cannot read lost.py",
    "compare --student doubledqn": "unknown student 'doubledqn'; the nearest is 'double-dqn'",
    "compare --student double-dqn:preset=papr": "unknown preset 'papr'; the nearest is 'paper'",
    "compare --seeds 0": "seeds=0 is out of range; the nearest valid value is 1",
    "compare --seeds 0-4": "seeds=0-4 should be a whole number",
    "compare --seeds 100000000000000000000": "seeds=100000000000000000000 is out of range",
    "compare --first-seed 998": "seeds from 1000 up are for tuning",
    "compare --steps 300.000": "steps=300.000 is ambiguous: write 300000 or 300",
    "compare --eval-every 700 --lesson-steps 500": "lessons of 500 steps; the nearest is 500",
    "compare --workers 0": "workers=0 is out of range; the nearest valid value is 1",
    "compare --workers two": "workers",
    "compare --validation task=5": "unknown option 'task'; the nearest is 'tasks'",
    "report": "missing argument 'DIR…'; see ecorl report --help",
    "report nowhere": "nowhere is not a study",
    "watch nowhere": "nowhere is not a study",
    "watch nowhere --tasks 0": "'--tasks': it should be greater than or equal to 1",
    "watch nowhere --out clip.mp4": "must end in .gif",
    "list teacher": "unknown name 'teacher'; the nearest is 'teachers'",
    "play --task huntin": "unknown task 'huntin'; the nearest is 'hunting'",
    "solve robot --swep beta=0:1": "unknown option '--swep'; the nearest is '--sweep'",
    "reproduce robot-figure": "unknown scenario 'robot-figure'",
}


@pytest.fixture(autouse=True)
def _no_training(monkeypatch):
    monkeypatch.setattr("ecorl_ma.study.store.locked", lambda *_: pytest.fail("it was accepted"))


@pytest.mark.parametrize("line", REFUSALS)
def test_the_command_line(line, ecorl, tmp_path):
    code, out, err = ecorl(*shlex.split(line))
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("error: ")
    assert REFUSALS[line] in err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", ["compare", "check"])
@pytest.mark.parametrize(
    ("kind", "name", "text"),
    [("task", "mine.toml", "gaol = 1"), ("teacher", "mine.csv", "step,dynamics\n0,7\n")],
)
def test_a_faulty_file_is_named_once(command, kind, name, text, ecorl, tmp_path):
    (tmp_path / name).write_text(text)
    code, _, err = ecorl(command, f"--{kind}", name)
    assert (code, err.count(name)) == (2, 1)
    assert err.startswith(f"error: {kind} {name}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"teachr": "linear"}, "'teachr'; the nearest is 'teacher'"),
        ({"seed": 3}, "'seed'; the nearest is 'seeds'"),
        ({"dynamic": 0.1}, "'dynamic'; the nearest is 'dynamics'"),
        (
            {"teachers": "linear:size=9", "size": 9},
            r"\(choices: every, knobs, start, stop, in_order\)",
        ),
        ({"teachers": []}, "at least one task, teacher and student"),
        ({"teachers": [3]}, "not a class, a function or an object with decide"),
        ({"seeds": [1, 1]}, "no seed twice"),
    ],
)
def test_python(arguments, message, tmp_path):
    with pytest.raises(InputError, match=message):
        ecorl_ma.compare(out=tmp_path / "study", **arguments)
    assert list(tmp_path.iterdir()) == []
