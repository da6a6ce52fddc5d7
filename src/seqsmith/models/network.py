"""What training and inference ask of a network."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from seqsmith.data.batch import Batch, Rows


class Loss(NamedTuple):
    """Sums over a batch's target tokens, in nats."""

    objective: Tensor  # smoothed, with gradients
    nll: Tensor  # plain negative log-likelihood, for people to read
    tokens: int


class Decoder(Protocol):
    """A batch being decoded. Each of its rows holds the same number of hypotheses: at first, one."""

    def step(self, tokens: Tensor | None) -> Tensor:
        """Extend the hypotheses by `tokens` (rows, hypotheses), None at first; give the next logits."""

    def select(self, hypotheses: Tensor, rows: Tensor | None) -> None:
        """Go on with these hypotheses, numbered across all rows. `rows` names the rows left, if any ended."""


class Network(nn.Module, ABC):
    end_id: int
    never_generated: list[int]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def forward(self, batch: Batch, smoothing: float = 0.0) -> Loss: ...

    @abstractmethod
    def log_probabilities(self, batch: Batch) -> Tensor:
        """The log-probability of each target token, row after row."""

    @abstractmethod
    def start_decoding(self, sources: Rows) -> Decoder: ...

    @abstractmethod
    def hidden_matrices(self) -> list[nn.Parameter]:
        """The weights of the linear layers between the embeddings and the output: those that suit Muon."""
