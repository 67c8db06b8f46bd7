from ecorl_ma import Context, InputError, LessonReport, Shaping
from ecorl_ma.adapters.teacher_codec import TeacherCodec
from ecorl_ma.adapters.teacher_file import TeacherNetwork
from ecorl_ma.options import FileOption, InputFile, checked
from ecorl_ma.plugins import check_ordered
from teachers.knobs import ControlsKnobs, KnobNames


class Saved(ControlsKnobs):
    """Runs a teacher that was trained and saved by ecorl train-teacher.

    Each decision lasts as many steps as it did when the teacher was trained, or proportionally
    fewer in a shorter run.

    Args:
        file: The teacher's .safetensors file.
        knobs: The knobs to control; by default those that it was trained on.
    """

    @checked
    def __init__(self, *, file: FileOption, knobs: KnobNames = ()) -> None:
        self._network = TeacherNetwork.read(InputFile.read(file))
        self.knobs = knobs or self._network.about.knobs
        self._next_decision = 0.0

    def decide(self, report: LessonReport) -> Shaping:
        about = self._network.about
        if report.step == 0:
            # Saved curricula hold it under this name.
            self._seat = TeacherCodec(self.controlled(report.knobs), about.actions)
        elif report.step < self._next_decision:
            report.note(f"keeps its choice until step {self._next_decision:.0f}")
            return self._shaping
        shortened = min(1, _needed(report.budget) / about.budget)
        self._next_decision = report.step + about.decision_steps * shortened
        seen = self._seat.observe(report)
        easy, middle, hard = (seen[-3:] + 1) / 2
        report.note(f"chose: success {easy:.2f}, {middle:.2f}, {hard:.2f} (easy to hard)")
        self._shaping: Shaping = self._seat.act(self._network.act(seen))
        return self._shaping

    def check(self, context: Context) -> None:
        _needed(context.budget)
        knobs, outputs = self.controlled(context.knobs), len(self._network.layers[-1][1])
        if self._network.about.actions == "menu" or outputs < len(knobs):
            check_ordered(knobs)  # it moves them all together, from easy to hard
        if self._network.about.actions == "box" and outputs not in (1, len(knobs)):
            raise InputError(f"it sets {outputs} knobs, not {len(knobs)}: name them with knobs=…")


def _needed(budget: int | None) -> int:
    if budget is None:
        raise InputError("it observes how much of the training is over, so pass steps=…")
    return budget
