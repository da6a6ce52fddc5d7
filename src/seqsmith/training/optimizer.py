"""AdamW, alone or beside Muon."""

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from seqsmith.hardware import has_fast_bf16
from seqsmith.models.network import Network
from seqsmith.training.muon import Muon

_BETAS, _EPSILON = (0.9, 0.98), 1e-8


class AdamW:
    """PyTorch's fused update without its Optimizer class, whose first use imports the compiler for seconds."""

    def __init__(self, parameters: dict[str, Tensor], weight_decay: float) -> None:
        self._parameters, self._weight_decay = parameters, weight_decay
        self._means = {name: torch.zeros_like(value) for name, value in parameters.items()}
        self._squares = {name: torch.zeros_like(value) for name, value in parameters.items()}
        self._steps = {name: value.new_zeros(()) for name, value in parameters.items()}

    def step(self, lr: float) -> None:
        gradients = {name: value.grad for name, value in self._parameters.items() if value.grad is not None}
        if not gradients:
            return
        values, means, squares, steps = (
            [part[name] for name in gradients] for part in (self._parameters, self._means, self._squares, self._steps)
        )
        adamw(
            values, list(gradients.values()), means, squares, [], steps,
            fused=True, amsgrad=False, maximize=False,
            beta1=_BETAS[0], beta2=_BETAS[1], eps=_EPSILON, lr=lr, weight_decay=self._weight_decay,
        )  # fmt: skip

    def tensors(self) -> dict[str, Tensor]:
        parts = {"mean": self._means, "square": self._squares, "steps": self._steps}
        return {f"{name}.{part}": value for part, values in parts.items() for name, value in values.items()}


class Optimizer:
    def __init__(self, network: Network, kind: str, weight_decay: float) -> None:
        trained: dict[str, Tensor] = {name: value for name, value in network.named_parameters() if value.requires_grad}
        for_muon = set(map(id, network.hidden_matrices())) if kind == "muon" else set()
        hidden = {name: value for name, value in trained.items() if id(value) in for_muon}
        others = {name: value for name, value in trained.items() if name not in hidden}
        # With adapters, a table is trained only for its new rows: decay would shrink the frozen ones too.
        decaying = (
            network.hidden_matrices() if network.adapters_only else [each for each in trained.values() if each.ndim > 1]
        )
        decaying_ids = set(map(id, decaying))
        decayed = {name for name, value in others.items() if id(value) in decaying_ids}
        self.parameters = trained
        self._parts: list[Muon | AdamW] = [
            Muon(hidden, weight_decay, torch.bfloat16 if has_fast_bf16(network.device) else torch.float32),
            AdamW({name: value for name, value in others.items() if name in decayed}, weight_decay),
            AdamW({name: value for name, value in others.items() if name not in decayed}, 0.0),
        ]

    @torch.no_grad()
    def step(self, lr: float) -> None:
        for part in self._parts:
            part.step(lr)

    def tensors(self) -> dict[str, Tensor]:
        """The state itself, not a copy: writing into these tensors restores it."""
        return {name: value for part in self._parts for name, value in part.tensors().items()}
