from ecorl_ma import LessonReport, Shaping
from ecorl_ma.options import checked
from teachers.knobs import ControlsKnobs, KnobNames, draw


class Uniform(ControlsKnobs):
    """Domain randomisation: draws each knob uniformly from its range, for every lesson.

    Args:
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all.
    """

    needs_order = False
    ignores_episodes = True

    @checked
    def __init__(self, *, knobs: KnobNames = ()) -> None:
        self.knobs = knobs

    def decide(self, report: LessonReport) -> Shaping:
        knobs = self.controlled(report.knobs)
        return {knob.name: draw(knob, knob.low, knob.high, report.rng) for knob in knobs}
