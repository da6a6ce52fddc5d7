"""Any network, reading and writing from the end of a row. It errs elsewhere than one that starts at the beginning."""

import numpy as np
from torch import Tensor, nn

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.models.network import Decoder, Loss, Network
from seqsmith.models.transfer import to_device


class Backwards(Network):
    """Batches and results are in the usual order. Only what it decodes comes reversed."""

    backwards = True

    def __init__(self, inner: Network) -> None:
        super().__init__()
        self.inner, self.copies_unknown = inner, inner.copies_unknown
        self.end_id, self.never_generated = inner.end_id, inner.never_generated
        self.suits_lanes, self.full_precision = inner.suits_lanes, inner.full_precision
        self.learned_positions = inner.learned_positions

    @property
    def vocabulary_size(self) -> int:
        return self.inner.vocabulary_size

    def forward(self, batch: Batch, smoothing: float = 0.0) -> Loss:
        self.inner.few_shapes = self.few_shapes
        return self.inner(_reversed_batch(batch), smoothing)

    def log_probabilities(self, batch: Batch) -> Tensor:
        (order,) = to_device([_mirror(batch.targets)], self.device)
        return self.inner.log_probabilities(_reversed_batch(batch))[order]

    def start_decoding(self, sources: Rows) -> Decoder:
        return self.inner.start_decoding(_reversed(sources))

    def attention(self, batch: Batch) -> dict[str, Tensor]:
        source, target = _mirror(batch.sources), _mirror(batch.targets)
        read = np.append(0, target[:-1] + 1)  # the start token stays first
        orders = {"encoder": (source, source), "decoder": (target, read), "cross": (target, source)}
        found = self.inner.attention(_reversed_batch(batch))
        return {kind: each.cpu()[:, :, orders[kind][0]][..., orders[kind][1]] for kind, each in found.items()}

    def hidden_matrices(self) -> list[nn.Parameter]:
        return self.inner.hidden_matrices()

    def recompute_activations(self) -> None:
        self.inner.recompute_activations()

    def weights(self) -> dict[str, Tensor]:
        return self.inner.weights()


def _mirror(rows: Rows) -> np.ndarray:
    """The order that reverses each row, but for its end token."""
    last, places = np.repeat(rows.lengths - 1, rows.lengths), rows.positions
    return np.arange(len(places)) + np.where(places < last, last - 1 - 2 * places, 0)


def _reversed(rows: Rows) -> Rows:
    return Rows(rows.ids[_mirror(rows)], rows.lengths)


def _reversed_batch(batch: Batch) -> Batch:
    return Batch(_reversed(batch.sources), _reversed(batch.targets), batch.shortlist)
