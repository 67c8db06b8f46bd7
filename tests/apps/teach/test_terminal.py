import io
import shlex
import signal

import pytest
from teach_helpers import STUDENT, arguments, curve_of, process, run_alone, stored

from ecorl_ma.results.stored import read_study


@pytest.fixture
def at_the_prompt(ecorl, monkeypatch, tmp_path):
    def run(*lines, **options):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        outcome = ecorl(*arguments(tmp_path / "my teaching", **options), "--terminal")
        assert outcome.code == 0, outcome.err
        return outcome.out

    return run


@pytest.mark.usefixtures("no_page")
def test_a_whole_teaching_at_the_prompt_and_the_command_that_it_prints(at_the_prompt, ecorl):
    said = at_the_prompt("9", "3", "", "2", "watch", "", "0.5", "", "back 7", "hand mastry", "")
    for words in ("nearest is 6", "Validation level", "no decision 7", "nearest is 'mastery'"):
        assert words in said
    said = at_the_prompt("back 2", "", "0.3", "hand fixed:spawn_distance=5", "", "3", "quit")
    assert "Continuing" in said and "Finished" in said and "leaves branch 1 at decision 2" in said

    _, *command = shlex.split(said.splitlines()[-1])
    assert (
        ecorl(*command, "--first-seed=1000", "--seeds=1", "--workers=1", "--out=replay").code == 0
    )
    replay = read_study("replay").runs[1]
    folder = replay.folder.parents[3] / "my teaching"
    assert curve_of(replay) == list(map(tuple, stored(folder)["branches"][1]["curve"]))
    assert (folder / "branch-1.csv").read_text().endswith("0,3,0.05,person\n100,3,0.5,person\n")
    assert (
        (folder / "branch-2.csv")
        .read_text()
        .endswith("100,5,0.3,person via fixed:spawn_distance=5\n")
    )


GATED = """
import os, time
from students.double_dqn import DoubleDQN

class Gated(DoubleDQN):
    '''Says when it is in the middle of a decision, and is slow enough to be caught there.'''

    def learn(self, env, steps):
        begun = env.curriculum.clock > 0 and env.reset()[1]["shaping"]["dynamics"] == 0.5
        if begun and "SLOW" in os.environ:
            os.write(1, b"\\ntraining\\n")
            time.sleep(0.5)
        super().learn(env, steps)
"""


def test_ctrl_c_stops_lessons_early_and_a_killed_process_loses_nothing(
    at_the_prompt, tmp_path, monkeypatch
):
    (tmp_path / "gated.py").write_text(GATED)
    folder, student = (
        tmp_path / "my teaching",
        STUDENT.replace("double-dqn", f"{tmp_path}/gated.py:Gated"),
    )
    with monkeypatch.context() as patch:
        patch.setenv("SLOW", "1")
        with process(*arguments(folder, student=student), "--terminal") as running:

            def answer(lines, until):
                running.stdin.write(lines)
                running.stdin.flush()
                assert any(until in line for line in running.stdout)

            answer("2\n0.5\n12\n", until="training\n")
            running.send_signal(signal.SIGINT)
            answer("", until="decision 2")
            left = (600 - stored(folder)["branches"][0]["decisions"][0]["until"]) // 50
            answer(f"4\n0.5\n{left}\n", until="training\n")
    assert stored(folder)["branches"][0]["decisions"][1]["outcome"] is None

    assert "Finished" in at_the_prompt(student=student)
    replay = run_alone(tmp_path / "replay", teacher=str(folder / "branch-1.csv"), student=student)
    assert curve_of(replay) == list(map(tuple, stored(folder)["branches"][0]["curve"]))
