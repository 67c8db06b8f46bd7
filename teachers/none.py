from ecorl_ma import LessonReport, Shaping


class NoShaping:
    """No curriculum: leaves every knob at its default. The usual baseline."""

    ignores_episodes = True

    def decide(self, report: LessonReport) -> Shaping:
        return {}
