"""The network. One LSTM reads the source both ways, another the output so far, and together they choose each edit.

The second knows nothing of the edits that were made, so one pass serves every alignment.
"""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.data.tokenizers.symbols import EOS, PAD, UNK
from seqsmith.models.dropout import dropout
from seqsmith.models.network import Decoder, Loss, Network
from seqsmith.models.transducer.arrays import is_tag, source_arrays, target_arrays
from seqsmith.models.transducer.incremental import EditDecoder
from seqsmith.models.transducer.lattice import (
    IMPOSSIBLE,
    LogLikelihood,
    path_shares,
    prefix_log_probabilities,
    reaching,
)
from seqsmith.models.transfer import to_device

_EMBEDDING_SIZE, _MATCH_SIZE = 0.7, 0.5  # of their values


class Transducer(Network):
    """Ids below `first_symbol` are special or tags. Ids from `vocab_size` on are unknown symbols, which it can copy."""

    copies_unknown = True
    full_precision = True  # it is too small to gain from half, and sums many small probabilities
    longest_match = 4

    def __init__(self, width: int, vocab_size: int, first_symbol: int, rate: float = 0.0) -> None:
        super().__init__()
        self.first_symbol, self._rate = first_symbol, rate
        self.end_id, self.never_generated = EOS, [index for index in range(first_symbol) if index != EOS]
        half = max(1, width // 2)
        self.embedding = nn.Parameter(torch.randn(vocab_size, half) * _EMBEDDING_SIZE)
        self.embedding.detach()[UNK] = 0  # training seldom reaches it, so it starts out neutral
        self.ahead, self.behind, self.decoder = (_lstm(2 * half, width) for _ in range(3))
        self.from_source, self.from_output = nn.Linear(2 * width + half, width), nn.Linear(width, width)
        self.from_match = nn.Parameter(torch.randn(self.longest_match + 1, width) * _MATCH_SIZE)
        self.edit, self.symbol = nn.Linear(width, 4), nn.Linear(width, vocab_size)

    @property
    def vocabulary_size(self) -> int:
        return len(self.embedding)

    def hidden_matrices(self) -> list[nn.Parameter]:
        layers = self.ahead, self.behind, self.decoder, self.from_source, self.from_output
        return [each for layer in layers for each in layer.parameters() if each.ndim == 2]

    def forward(self, batch: Batch, smoothing: float = 0.0) -> Loss:
        edges, written = self._lattice(batch)
        nll = -cast(Tensor, LogLikelihood.apply(edges, written == EOS)).sum()
        return Loss(nll, nll.detach())

    def log_probabilities(self, batch: Batch) -> Tensor:
        edges, written = self._lattice(batch)
        prefixes = prefix_log_probabilities(edges, reaching(edges))
        return prefixes.diff(dim=0, prepend=torch.zeros_like(prefixes[:1])).T[written.T != PAD]

    def start_decoding(self, sources: Rows) -> Decoder:
        id_count = max(self.vocabulary_size, int(sources.ids.max()) + 1)
        return EditDecoder(self, to_device(source_arrays(sources, self.first_symbol), self.device), id_count)

    def attention(self, batch: Batch) -> dict[str, Tensor]:
        """Its alignment: the chance that each target symbol is written while each source symbol is read."""
        edges, written = self._lattice(batch)
        aligned = torch.zeros(len(written), len(batch.sources.ids))
        is_symbol = torch.from_numpy(~is_tag(batch.sources.ids, self.first_symbol))
        aligned[:, is_symbol] = path_shares(edges, written == EOS)[1][1:, :, 0].sum(0).to("cpu", aligned.dtype)
        return {"cross": aligned[None, None]}

    def encode(self, symbols: Tensor, has_tag: Tensor, mirrored: Tensor) -> tuple[Tensor, Tensor]:
        """A state for each source position, and one vector for each row's tags."""

        def mirror(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, mirrored).view_as(states)

        # At one size however many they are, so that a row of eight tags does not drown its letters.
        tags = has_tag.to(self.embedding.dtype) @ self.embedding[: self.first_symbol]
        tags = F.rms_norm(tags, tags.shape[-1:], eps=1e-6) * _EMBEDDING_SIZE
        inputs = self._inputs(symbols, tags)
        states = self._dropped(torch.cat([self.ahead(inputs)[0], mirror(self.behind(mirror(inputs))[0])], -1))
        return self.from_source(torch.cat([states, tags.expand(len(symbols), -1, -1)], -1)), tags

    def read_output(
        self, read: Tensor, tags: Tensor, memory: tuple[Tensor, ...] | None = None
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        states, memory = self.decoder(self._inputs(read, tags), memory)
        return self.from_output(self._dropped(states)), cast(tuple[Tensor, ...], memory)

    def match_lengths(self, read: Tensor, symbols: Tensor) -> Tensor:
        """For each cell, how many of the latest outputs equal the source symbols just passed.

        This tells it where a copied stem has ended, which a hundred examples would not teach it.
        """
        same = read[:, :, None] == F.pad(symbols.T[:, :-1], (1, 0), value=EOS)
        lengths, unbroken = same.long(), same
        for _ in range(self.longest_match - 1):
            unbroken = same & F.pad(unbroken[:-1, :, :-1], (1, 0, 0, 0, 1, 0), value=True)
            lengths += unbroken
        return lengths

    def choices(self, source: Tensor, output: Tensor, matches: Tensor, at_end: Tensor) -> tuple[Tensor, Tensor]:
        """Each cell's log-probabilities: of deleting, inserting, copying and substituting, as (4, ...); and of the
        symbol to insert or substitute, as (..., symbols), the unknown one first. At the source's end, deleting stops.
        """
        cells = (F.embedding(matches, self.from_match) + source).add_(output).tanh_()
        # The edits come first: over a short last dimension, softmax is not vectorised.
        edits = torch.addmm(self.edit.bias[:, None], self.edit.weight, cells.flatten(0, -2).T).view(4, *matches.shape)
        edits = torch.cat([edits[:2], edits[2:].masked_fill(at_end, IMPOSSIBLE)])
        weight, bias = (torch.cat([each[UNK, None], each[self.first_symbol :]]) for each in self.symbol.parameters())
        return edits.log_softmax(0), F.linear(cells, weight, bias).log_softmax(-1)

    def place_among_symbols(self, ids: Tensor) -> Tensor:
        return (ids - self.first_symbol + 1).clamp_min(0).masked_fill(ids >= self.vocabulary_size, 0)

    def _lattice(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Its edges, and the targets as columns. Only the cells that are no padding are computed."""
        arrays = source_arrays(batch.sources, self.first_symbol)
        symbols, has_tag, mirrored, written, read, cells, steps, places = to_device(
            arrays + target_arrays(batch.targets, arrays[0]), self.device
        )
        source, tags = self.encode(symbols, has_tag, mirrored)
        output, _ = self.read_output(read, tags)
        under_head, wanted = symbols.take(places), written.take(steps)
        at_end, ends = under_head == EOS, wanted == EOS
        (delete, insert, copy, substitute), of_symbols = self.choices(
            source.flatten(0, 1).index_select(0, places),
            output.flatten(0, 1).index_select(0, steps),
            self.match_lengths(read, symbols).take(cells),
            at_end,
        )
        symbol = of_symbols.gather(1, self.place_among_symbols(wanted)[:, None])[:, 0]
        symbol = symbol.masked_fill(ends | (wanted >= self.vocabulary_size), IMPOSSIBLE)
        stay = torch.where(ends & at_end, delete, insert + symbol)
        advance = torch.logaddexp(substitute + symbol, copy.masked_fill(under_head != wanted, IMPOSSIBLE))
        padded = F.pad(stay.new_full((2, written.numel() * len(symbols)), IMPOSSIBLE), (0, 0, 1, 0))
        edges = padded.index_copy(1, cells, torch.stack([delete, stay, advance]))
        return edges.view(3, *written.shape, -1), written

    def _inputs(self, ids: Tensor, tags: Tensor) -> Tensor:
        symbols = F.embedding(ids.masked_fill(ids >= self.vocabulary_size, UNK), self.embedding)
        return torch.cat([self._dropped(symbols, 0.5), self._dropped(tags.expand(len(ids), -1, -1), 0.33)], -1)

    def _dropped(self, values: Tensor, strength: float = 1.0) -> Tensor:
        return dropout(values, self._rate * strength * self.training)


def _lstm(inputs: int, width: int) -> nn.LSTM:
    lstm = nn.LSTM(inputs, width)
    lstm.get_parameter("bias_hh_l0").detach()[width : 2 * width] += 1  # it starts out forgetting little
    return lstm
