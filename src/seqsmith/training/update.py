"""One update of the weights, from a batch that may be computed in several parts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from seqsmith.data.batch import Batch
from seqsmith.hardware import Hardware
from seqsmith.models.network import Network
from seqsmith.training.optimizer import Optimizer

_STEPS_TO_DOUBLE_SCALE = 1000


@dataclass(frozen=True)
class Update:
    nll: float  # summed over the tokens, like the objective
    objective: float
    tokens: int
    gradient_norm: float

    @property
    def skipped(self) -> bool:
        return not math.isfinite(self.gradient_norm + self.objective)


@dataclass
class LossScale:
    """fp16 gradients underflow unless the loss is scaled up, as far as it can be without overflow."""

    value: float = 2.0**12
    good_steps: int = 0

    def adjust(self, *, overflowed: bool) -> None:
        self.good_steps = 0 if overflowed else self.good_steps + 1
        if overflowed:
            self.value /= 2
        elif self.good_steps % _STEPS_TO_DOUBLE_SCALE == 0:
            self.value *= 2


class Updater:
    def __init__(
        self, network: Network, optimizer: Optimizer, hardware: Hardware, smoothing: float, clip_norm: float
    ) -> None:
        self.network, self.optimizer, self.hardware = network, optimizer, hardware
        self._smoothing, self._clip_norm = smoothing, clip_norm
        self.scale = LossScale()

    def __call__(self, parts: Sequence[Batch], lr: float) -> Update:
        update = self.compute_gradients(parts)
        if not update.skipped:
            self.optimizer.step(lr)
        if self.hardware.precision == "fp16":
            self.scale.adjust(overflowed=update.skipped)
        return update

    def compute_gradients(self, parts: Sequence[Batch]) -> Update:
        """Leave in the parameters the clipped gradient of the mean loss over all the parts' target tokens."""
        parameters = self.optimizer.parameters.values()
        for parameter in parameters:
            parameter.grad = None
        scale = self.scale.value if self.hardware.precision == "fp16" else 1.0
        tokens = sum(len(part.targets.ids) for part in parts)
        sums = torch.zeros(2, device=self.hardware.device)
        for part in parts:
            with self.hardware.autocast():
                loss = self.network(part, self._smoothing)
            (loss.objective * (scale / tokens)).backward()
            sums += torch.stack([loss.nll, loss.objective.detach()])

        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients))) / scale
        nll, objective, gradient_norm = torch.cat([sums, norm[None]]).tolist()
        clip = min(1.0, self._clip_norm / (gradient_norm + 1e-6)) if self._clip_norm else 1.0
        if clip != 1 or scale != 1:
            torch._foreach_mul_(gradients, clip / scale)
        return Update(nll, objective, tokens, gradient_norm)
