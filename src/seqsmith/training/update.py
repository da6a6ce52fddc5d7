"""One update of the weights, from a batch that may be computed in several parts and on several ranks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from seqsmith.data.batches.batch import Batch
from seqsmith.hardware import Hardware
from seqsmith.models.network import Network
from seqsmith.settings.plan import Recipe
from seqsmith.training.optimizer import Optimizer, Rule

_STEPS_TO_DOUBLE_SCALE = 1000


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


@dataclass(frozen=True)
class Update:
    nll: float  # summed over the tokens, like the objective
    objective: float
    tokens: int
    gradient_norm: float
    overflow: bool = False  # of the loss scale alone, which is routine

    @property
    def skipped(self) -> bool:
        return not math.isfinite(self.gradient_norm + self.objective)


class Updater:
    def __init__(
        self, network: Network, optimizer: Optimizer, hardware: Hardware, smoothing: float, clip_norm: float
    ) -> None:
        self.network, self.optimizer, self.hardware = network, optimizer, hardware
        self._smoothing, self._clip_norm = smoothing, clip_norm
        self.scale = LossScale()

    @classmethod
    def of(cls, network: Network, recipe: Recipe, hardware: Hardware) -> Self:
        network.few_shapes = hardware.device.type == "mps"  # it keeps code and buffers for each shape
        optimizer = Optimizer(network, Rule.of(recipe), hardware.precision)
        return cls(network, optimizer, hardware, recipe.label_smoothing, recipe.clip_norm)

    def accumulate(self, parts: Iterable[Batch], tokens: int) -> Tensor:
        """Make the gradients of the parts' summed loss, divided once by `tokens`. Gives summed NLL and objective."""
        self.clear_gradients()
        sums = torch.zeros(2, device=self.hardware.device)
        for part in parts:
            with self.hardware.autocast():
                loss = self.network(part, self._smoothing)
            (loss.objective * (self._scale / tokens)).backward()
            sums += torch.stack([loss.nll, loss.objective.detach()])
        return sums

    def clear_gradients(self) -> None:
        for parameter in self.optimizer.parameters.values():
            parameter.grad = None

    def apply(self, sums: Tensor, tokens: int, lr: float) -> Update:
        """Unscale and clip the gradients, and step unless they or the loss are not finite."""
        gradients, scale = self._gradients, self._scale
        norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)), dim=0, keepdim=True)
        nll, objective, scaled_norm = torch.cat([sums, norm]).tolist()  # the step's one wait for the device
        gradient_norm = scaled_norm / scale
        overflow = scale > 1 and math.isfinite(objective) and not math.isfinite(gradient_norm)
        update = Update(nll, objective, tokens, gradient_norm, overflow)
        if self.hardware.precision == "fp16" and math.isfinite(objective):
            self.scale.adjust(overflowed=update.skipped)
        if not update.skipped:
            clip = min(1.0, self._clip_norm / (gradient_norm + 1e-6)) if self._clip_norm else 1.0
            if clip != 1 or scale != 1:
                torch._foreach_mul_(gradients, clip / scale)
            self.optimizer.step(lr)
        return update

    @property
    def _gradients(self) -> list[Tensor]:
        return [each.grad for each in self.optimizer.parameters.values() if each.grad is not None]

    @property
    def _scale(self) -> float:
        return self.scale.value if self.hardware.precision == "fp16" else 1.0
