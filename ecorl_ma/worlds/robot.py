"""The recycling robot as a task: it plays the table that the exact solver reads."""

import functools
import itertools
from collections.abc import Mapping
from fractions import Fraction
from types import MappingProxyType
from typing import Annotated, Any, NamedTuple

import numpy as np
from gymnasium import spaces
from pydantic import Field

from ecorl_ma.core.defaults import Defaults
from ecorl_ma.core.knobs import Knob
from ecorl_ma.core.task import Task, Validation
from ecorl_ma.core.world import Transition, Trials, World
from ecorl_ma.mdp import MDP, rational, recycling_robot
from ecorl_ma.mdp.model import DISCOUNT, cell_value, choices, pairs
from ecorl_ma.mdp.robot import DEFAULTS
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.options import Count, Share, checked
from ecorl_ma.worlds.tuned import SETTINGS

STATES = ("high", "low")
ACTIONS = ("search", "wait", "recharge")
HIGH, LOW = range(len(STATES))
WAIT = ACTIONS.index("wait")

_ALPHA = "The chance that a high battery stays high during a search."
_BETA = "The chance that a low battery lasts a search; if not, the robot must be rescued."
_MASKS = np.array(
    [[action in recycling_robot().actions[state] for action in ACTIONS] for state in STATES],
    dtype=np.int8,
)


class Robot(Task):
    """The recycling robot: a two-state MDP in which every policy is scored exactly.

    Args:
        alpha: The probability that a high battery stays high during a search.
        beta: The probability that a low battery lasts a search; if not, the robot is rescued.
        r_search: The reward for searching.
        r_wait: The reward for waiting.
        r_recharge: The reward for recharging.
        r_rescue: The reward for being rescued.
        gamma: The discount, which also defines the score.
        horizon: The time limit of an episode, in episodic training.
    """

    defaults = Defaults(
        student="tabular-q", settings=SETTINGS, steps=200, lesson_steps=5, eval_every=5
    )
    action_names = ACTIONS
    keys: Mapping[str, int] = MappingProxyType({name[0]: i for i, name in enumerate(ACTIONS)})
    validation = Validation(steps=1, epsilon=0.0)
    score_label = "exact value, from the worst policy (0) to the best (1)"
    planner_label = "ceiling"

    @checked
    def __init__(
        self,
        *,
        alpha: Share = DEFAULTS["alpha"],
        beta: Share = DEFAULTS["beta"],
        r_search: float = DEFAULTS["r_search"],
        r_wait: float = DEFAULTS["r_wait"],
        r_recharge: float = DEFAULTS["r_recharge"],
        r_rescue: float = DEFAULTS["r_rescue"],
        gamma: Annotated[float, Field(ge=0, lt=1)] = DEFAULTS["gamma"],
        horizon: Count = 200,
    ) -> None:
        self.mdp = recycling_robot(
            alpha=alpha,
            beta=beta,
            r_search=r_search,
            r_wait=r_wait,
            r_recharge=r_recharge,
            r_rescue=r_rescue,
            gamma=gamma,
        )
        self.knobs = {
            "alpha": Knob("alpha", 0, 1, alpha, description=_ALPHA),
            "beta": Knob("beta", 0, 1, beta, description=_BETA),
        }
        self.observation_space = spaces.Discrete(len(STATES))
        self.action_space = spaces.Discrete(len(ACTIONS))
        self.state_space = spaces.Box(HIGH, LOW, (1,), np.int64)
        self.discount = gamma
        self.horizon = horizon

    def world(self, seed: int, *, episodic: bool, reward: str) -> World:
        return RobotWorld(self.mdp, seed)

    def trials(self, seeds: np.ndarray, shaping: Mapping[str, float], steps: int) -> Trials:
        return RobotTrials(_policy_scores(self.mdp, **shaping), len(seeds))


class Branch(NamedTuple):
    probability: float
    next_state: int
    reward: float


class RobotWorld(World):
    def __init__(self, mdp: MDP, seed: int) -> None:
        self._mdp = mdp
        self._rng = np.random.default_rng(seed)
        self._branches = _branches(mdp)
        self._battery = HIGH
        self._steps = 0
        self._last: tuple[int, float] | None = None

    def shape(self, values: Mapping[str, float]) -> None:
        self._branches = _branches(self._mdp, **values)

    def reset(self) -> np.int64:
        self._battery = int(self._rng.integers(len(STATES)))
        self._steps, self._last = 0, None
        return np.int64(self._battery)

    def step(self, action: Any) -> Transition:
        taken = _allowed(self._battery, action)
        draw = self._rng.random()
        for branch in self._branches[self._battery, taken]:
            draw -= branch.probability
            if draw < 0:
                break
        self._battery = branch.next_state
        self._steps += 1
        self._last = taken, branch.reward
        return np.int64(self._battery), branch.reward, branch.reward, False, False, False

    def state(self) -> np.ndarray:
        return np.array([self._battery], dtype=np.int64)

    def action_mask(self) -> np.ndarray:
        return _MASKS[self._battery].copy()

    def frame(self) -> np.ndarray:
        return _draw(self._battery, self._caption())

    def text(self) -> str:
        gauge = "[####]" if self._battery == HIGH else "[#   ]"
        return f"{gauge} battery {STATES[self._battery]}\n{self._caption()}"

    def _caption(self) -> str:
        if self._last is None:
            return "step 0"
        action, reward = self._last
        return f"step {self._steps}: {ACTIONS[action]}, reward {reward:g}"


class RobotTrials(Trials):
    """Asks the policy for its action in each state, and looks up that policy's exact score."""

    def __init__(self, policy_scores: Mapping[tuple[int, ...], Fraction], count: int) -> None:
        self._policy_scores = policy_scores
        self._states = np.tile(np.arange(len(STATES), dtype=np.int64), count)
        self._actions = np.full_like(self._states, WAIT)
        self.done = np.zeros(len(self._states), dtype=bool)

    def observations(self) -> np.ndarray:
        return self._states.copy()

    def masks(self) -> np.ndarray:
        return _MASKS[self._states]

    def step(self, actions: np.ndarray) -> None:
        if not self.done.all():
            self._actions[:] = [_allowed(*pair) for pair in zip(self._states, actions, strict=True)]
            self.done[:] = True

    def scores(self) -> np.ndarray:
        return np.array(self._exact_scores(), dtype=float)

    def successes(self) -> np.ndarray:
        return np.array([score == 1 for score in self._exact_scores()], dtype=bool)

    def planned_actions(self) -> np.ndarray:
        best = max(self._policy_scores, key=self._policy_scores.__getitem__)
        return np.array(best)[self._states]

    def frame(self, row: int) -> np.ndarray:
        return _draw(int(self._states[row]), self._caption(row))

    def text(self, row: int) -> str:
        return f"battery {STATES[self._states[row]]}: {self._caption(row)}"

    def _caption(self, row: int) -> str:
        return f"chooses {ACTIONS[self._actions[row]]}" if self.done[row] else "to choose"

    def _exact_scores(self) -> list[Fraction]:
        policies = self._actions.reshape(-1, len(STATES)).tolist()
        return [self._policy_scores[tuple(policy)] for policy in policies]


def _allowed(state: int, action: Any) -> int:
    """A masked action acts as wait, so learners that ignore masks face the same optimum."""
    if not 0 <= action < len(ACTIONS):
        raise InputError(f"the robot's actions are 0 to {len(ACTIONS) - 1}, not {action}")
    return int(action) if _MASKS[state, int(action)] else WAIT


@functools.lru_cache(maxsize=256)
def _branches(mdp: MDP, **shaping: float) -> dict[tuple[int, int], list[Branch]]:
    values = mdp.with_parameters(**shaping).parameters
    return {
        (STATES.index(state), ACTIONS.index(action)): [
            Branch(
                float(cell_value(outcome.probability, values)),
                STATES.index(outcome.next_state),
                float(cell_value(outcome.reward, values)),
            )
            for outcome in outcomes
        ]
        for state, action, outcomes in pairs(mdp)
    }


@functools.lru_cache(maxsize=256)
def _policy_scores(mdp: MDP, **shaping: float) -> dict[tuple[int, ...], Fraction]:
    """Each policy's value from a uniform start, scaled from the worst (0) to the best (1)."""
    shaped = mdp.with_parameters(**shaping)
    policies = itertools.product(*(map(ACTIONS.index, names) for names in shaped.actions.values()))
    totals = {
        policy: sum(rational.evaluate(chosen, shaped.parameters[DISCOUNT])[0], Fraction(0))
        for policy, chosen in zip(policies, itertools.product(*choices(shaped)), strict=True)
    }
    worst, best = min(totals.values()), max(totals.values())
    return {
        policy: (total - worst) / (best - worst) if best > worst else Fraction(1)
        for policy, total in totals.items()
    }


def _draw(battery: int, caption: str) -> np.ndarray:
    return _picture(battery, caption).copy()


@functools.lru_cache(64)  # drawing text is slow, and a clip repeats a few pictures
def _picture(battery: int, caption: str) -> np.ndarray:
    from PIL import Image, ImageDraw

    ink = "#222831"
    image = Image.new("RGB", (288, 176), "#f6f4ee")
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((54, 44, 224, 124), radius=10, outline=ink, width=5)
    pen.rectangle((224, 70, 236, 98), fill=ink)
    bars, colour = (4, "#009e73") if battery == HIGH else (1, "#d55e00")
    for bar in range(bars):
        pen.rectangle((65 + 38 * bar, 55, 98 + 38 * bar, 113), fill=colour)
    pen.text((144, 24), f"battery {STATES[battery]}", fill=ink, anchor="mm", font_size=18)
    pen.text((144, 150), caption, fill=ink, anchor="mm", font_size=16)
    return np.array(image)
