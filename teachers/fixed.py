from collections.abc import Mapping

from ecorl_ma import Context, InputError, Knob, LessonReport, Shaping
from ecorl_ma.options import KnobValue, checked
from ecorl_ma.plugins import check_shaping


class Fixed:
    """Holds knobs at constant values, as in fixed:spawn_distance=3.

    Args:
        **values: A value for each knob to hold. With none given, every knob that has an easy end is
            held there.
    """

    ignores_episodes = True

    @checked
    def __init__(self, **values: KnobValue) -> None:
        self.values = values

    def decide(self, report: LessonReport) -> Shaping:
        return self.values or _easy_ends(report.knobs)

    def check(self, context: Context) -> None:
        if not check_shaping(self.values or _easy_ends(context.knobs), context.knobs):
            raise InputError(f"no knob has an easy end, so set one of {', '.join(context.knobs)}")


def _easy_ends(knobs: Mapping[str, Knob]) -> Shaping:
    return {name: k.nearest(getattr(k, k.easy)) for name, k in knobs.items() if k.easy}
