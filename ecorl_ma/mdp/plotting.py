"""One function that plots any result. It imports matplotlib only when it is called."""

import os

from ecorl_ma.mdp.model import MDP
from ecorl_ma.mdp.records import figure_record
from ecorl_ma.mdp.sweeps import PolicyMap, Sweep


def plot(result: MDP | Sweep | PolicyMap, path: str | os.PathLike[str]) -> None:
    """Draw an MDP's transition graph, a sweep's Q-values or a map.

    Args:
        result: An MDP, or what `sweep` or `policy_map` returned.
        path: The file to write: .png, .svg or .pdf.
    """
    from ecorl_ma.mdp import figures

    file = figures.figure_path(path)
    figures.save(figure_record(result), file)
