"""What training and inference ask of a network."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.findings import UserError


class Loss(NamedTuple):
    """Sums over a batch's target tokens, in nats."""

    objective: Tensor  # smoothed, with gradients
    nll: Tensor  # plain negative log-likelihood, for people to read


class Decoder(Protocol):
    """A batch being decoded. Each of its rows holds the same number of hypotheses: at first, one."""

    def step(self, tokens: Tensor | None) -> Tensor:
        """Extend the hypotheses by `tokens` (rows, hypotheses), None at first; give the next logits."""

    def select(self, hypotheses: Tensor, rows: Tensor | None) -> None:
        """Go on with these hypotheses, numbered across all rows. `rows` names the rows left, if any ended."""


class Generator(nn.Module, ABC):
    """All that inference needs."""

    end_id: int
    never_generated: list[int]
    backwards = False  # whether it decodes from the end of the output
    copies_unknown = False  # whether it takes source ids beyond its vocabulary, and can write them
    suits_lanes = False  # whether several threads may decode with it at once, and gain by that

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def log_probabilities(self, batch: Batch) -> Tensor:
        """The log-probability of each target token, row after row."""

    @abstractmethod
    def start_decoding(self, sources: Rows) -> Decoder: ...


class Network(Generator):
    adapters_only = False  # whether all else is frozen, but for the embeddings of new tokens
    pads = False  # whether it computes the padding of a batch too
    few_shapes = False  # whether `forward` rounds a batch's sizes up
    full_precision = False  # whether it always computes in fp32
    learned_positions: tuple[int | None, int | None] = None, None  # the source's and the target's, if it has any
    forced_ids: Sequence[int] = ()  # what every output is made to start with, such as a language's tag

    @property
    @abstractmethod
    def vocabulary_size(self) -> int: ...

    @abstractmethod
    def forward(self, batch: Batch, smoothing: float = 0.0) -> Loss:
        """It copies the batch to the device once, and never waits for the device."""

    def plain_log_probabilities(self, batch: Batch) -> Tensor:
        """As `log_probabilities`, by no path that has yet to be verified."""
        return self.log_probabilities(batch)

    def attention(self, batch: Batch) -> dict[str, Tensor]:
        """For one row, any "encoder", "decoder" and "cross" weights that it has: (layers, heads, queries, keys)."""
        return {}

    @abstractmethod
    def hidden_matrices(self) -> list[nn.Parameter]:
        """The weights of the linear layers between the embeddings and the output: those that suit Muon."""

    def recompute_activations(self) -> None:
        """Turn on activation checkpointing, if it has any."""

    def turn_off_unequal_paths(self, batch: Batch) -> list[str]:
        """Compare any fast paths that could differ with the plain computation, and name those turned off."""
        return []

    def weights(self) -> dict[str, Tensor]:
        """What a checkpoint holds: the tensors themselves, not copies."""
        return dict(self.state_dict())

    def load_weights(self, tensors: Mapping[str, Tensor]) -> None:
        own = self.weights()
        if {name: each.shape for name, each in own.items()} != {name: each.shape for name, each in tensors.items()}:
            message = "The checkpoint's weights do not fit the run's settings and vocabulary."
            raise UserError("damaged-run", message, "Undo any edit to the run's files, or copy it again.")
        for name, tensor in own.items():
            tensor.copy_(tensors[name])

    def count_weights(self) -> dict[str, int]:
        sizes = [(parameter.numel(), parameter.requires_grad) for parameter in self.parameters()]
        return {"all": sum(size for size, _ in sizes), "trained": sum(size for size, trained in sizes if trained)}

    def weight_scale(self) -> float:
        return statistics.median(matrix.detach().square().mean().sqrt().item() for matrix in self.hidden_matrices())
