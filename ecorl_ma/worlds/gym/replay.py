"""Checkpoints of envs such as Box2D's and MuJoCo's, whose pickles leave out their state."""

import copy
from numbers import Real
from typing import Any, NamedTuple

from gymnasium.utils.env_checker import data_equivalence

from ecorl_ma.support.batches import copied
from ecorl_ma.support.errors import EcorlError
from ecorl_ma.support.isolation import OwnGenerators


class _Episode(NamedTuple):
    attributes: dict[str, Any]
    seed: int | None
    options: dict[str, Any] | None
    actions: list[Any]


class Replay:
    """Records a bare env's present episode, to play it again in the copy that a pickle builds.

    It listens at the env's own methods, so the wrappers keep their state, and `apply` sees no
    further one.
    """

    def __init__(self, env: Any) -> None:
        self.env = env
        self._episodes: list[_Episode] = []
        self._last: Any = None
        vars(env).update(reset=self._reset, step=self._step)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_now": self._attributes()}

    def catch_up(self) -> None:
        """After unpickling, and once the knobs are set, bring the env to where it was."""
        now, episodes, last = vars(self).pop("_now"), self._episodes, self._last
        self._episodes = []
        with OwnGenerators(0):
            for attributes, seed, options, actions in episodes:
                vars(self.env).update(attributes)
                self._reset(seed=seed, options=options)
                for action in actions:
                    self._step(action)
        if not data_equivalence(self._last, last, exact=True):
            raise EcorlError("the env cannot be pickled, and does not repeat its episode")
        vars(self.env).update(now, reset=self._reset, step=self._step)

    def _attributes(self) -> dict[str, Any]:
        """What may last from one episode to the next: counters, settings and the generator."""
        plain = {k: v for k, v in vars(self.env).items() if isinstance(v, Real | str)}
        return plain | {"_np_random": copy.deepcopy(self.env._np_random)}

    def _reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        episode = _Episode(self._attributes(), seed, copy.deepcopy(options), [])
        physics, earlier = getattr(self.env, "world", None), self._episodes
        self._episodes = [episode]
        result = type(self.env).reset(self.env, seed=seed, options=options)
        episode.actions.clear()  # a reset may take steps of its own
        # A Box2D world that is used again, as BipedalWalker's is, depends on all of its past.
        if type(physics).__name__ == "b2World" and physics is vars(self.env).get("world"):
            self._episodes = [*earlier, episode]
        self._last = copied(result[0])
        return result

    def _step(self, action: Any) -> Any:
        self._episodes[-1].actions.append(copied(action))
        result = type(self.env).step(self.env, action)
        self._last = copied(result[0])
        return result
