"""The PyTorch back end: the reference that the kernel is tested against."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

from students.networks.actions import Amounts
from students.networks.backend import not_finite
from students.networks.encoding import Layout
from students.networks.modules import TorchNetwork, Towers, usable_device
from students.networks.weights import Widths
from students.ppo.rollout import Samples
from students.ppo.settings import ADAM_EPSILON, Settings


def log_policy(logits: Tensor, masks: Tensor) -> Tensor:
    """Log-probabilities. A masked action's is very low but finite, so that 0 × log 0 is 0."""
    return logits.masked_fill(masks == 0, -1e30).log_softmax(dim=1)


def clipped_objective(ratios: Tensor, advantages: Tensor, clip_range: float) -> Tensor:
    """Equation 7 of Schulman et al. (2017), for each sample."""
    clipped = ratios.clamp(1 - clip_range, 1 + clip_range)
    return torch.minimum(ratios * advantages, clipped * advantages)


class TorchBackend:
    def __init__(
        self, layout: Layout, actor: Widths, critic: Widths, settings: Settings, device: str
    ):
        self._settings, self._rule, place = settings, layout.rule, usable_device(device)
        with torch.random.fork_rng(devices=[]):  # the student replaces these first weights
            modules = nn.ModuleList([Towers(actor), Towers(critic)]).to(place)
        self.actor, self.critic = (TorchNetwork(module, layout, place) for module in modules)
        self._normal = isinstance(layout.rule, Amounts)
        self._log_std = nn.Parameter(torch.zeros(layout.rule.parts * self._normal, device=place))
        self._parameters = [*modules.parameters(), self._log_std]
        self._adam = torch.optim.Adam(self._parameters, settings.learning_rate, eps=ADAM_EPSILON)

    @property
    def log_std(self) -> np.ndarray:
        return self._log_std.numpy(force=True)

    def load_log_std(self, log_std: np.ndarray) -> None:
        self._log_std.data.copy_(self.actor.tensor(log_std))

    @torch.no_grad()
    def sample(
        self,
        frames: np.ndarray,
        masks: np.ndarray,
        draws: np.ndarray,
        actions: np.ndarray,
        log_probabilities: np.ndarray,
    ) -> None:
        outputs, allowed = self.actor(frames), self.actor.tensor(masks)
        if not outputs.isfinite().all():
            raise not_finite("action probabilities")
        if self._normal:
            actions[:] = outputs.cpu().numpy() + np.exp(self.log_std) * draws
        else:
            for part, logs in enumerate(self._log_policies(outputs, allowed)):
                cumulative = np.exp(logs.cpu().numpy(), dtype=float).cumsum(axis=1)
                passed = cumulative > draws[:, [part]] * cumulative[:, -1:]
                actions[:, part] = passed.argmax(axis=1)
        taken, _ = self._judge(outputs, allowed, self.actor.tensor(actions))
        log_probabilities[:] = taken.cpu().numpy()

    def _log_policies(self, logits: Tensor, masks: Tensor) -> list[Tensor]:
        """One for each part of an action."""
        sizes, learned = np.diff(self._rule.edges).tolist(), self.actor.tensor(self._rule.learned)
        return list(map(log_policy, (logits * learned).split(sizes, 1), masks.split(sizes, 1)))

    def _judge(self, outputs: Tensor, masks: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Each action's log-probability, and the entropy of the policy that it is drawn from."""
        if self._normal:
            policy = torch.distributions.Normal(outputs, self._log_std.exp(), validate_args=False)
            return policy.log_prob(actions).sum(dim=1), policy.entropy().sum(dim=1)
        logs = torch.cat(self._log_policies(outputs, masks), dim=1)
        places = actions.long() + self.actor.tensor(self._rule.edges[:-1])
        return logs.gather(1, places).sum(dim=1), -(logs.exp() * logs).sum(dim=1)

    def train(self, samples: Samples, orders: np.ndarray, normalize: bool = False) -> None:
        size = self._settings.batch_size
        for order, start in itertools.product(orders, range(0, orders.shape[1], size)):
            batch = Samples(*(rows[order[start : start + size]] for rows in samples))
            self._adam.zero_grad()
            self.loss(batch, normalize).backward()
            norm = nn.utils.clip_grad_norm_(self._parameters, self._settings.max_grad_norm)
            if not norm.isfinite():
                raise not_finite("loss")
            self._adam.step()

    def loss(self, batch: Samples, normalize: bool) -> Tensor:
        """Equation 9 of Schulman et al. (2017), negated."""
        settings = self._settings
        masks, actions, old_logs, advantages, returns = map(self.actor.tensor, batch[1:])
        if normalize and len(advantages) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        logs, entropy = self._judge(self.actor(batch.frames), masks, actions)
        objective = clipped_objective(torch.exp(logs - old_logs), advantages, settings.clip_range)
        value_error = (self.critic(batch.frames)[:, 0] - returns) ** 2
        gain = objective + settings.entropy_weight * entropy - settings.value_weight * value_error
        return -gain.mean()
