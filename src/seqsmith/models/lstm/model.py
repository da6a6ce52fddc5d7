"""The network. Each step of the decoder reads the last token and its own last output, and attends to the source."""

from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.data.tokenizers.symbols import BOS, EOS, PAD, UNK
from seqsmith.models.dropout import dropout
from seqsmith.models.loss import smoothed_loss, target_log_probabilities
from seqsmith.models.lstm.time_order import TimeOrder
from seqsmith.models.network import Decoder, Loss, Network
from seqsmith.models.output_layer import exact_logits, with_bias_folded_in
from seqsmith.models.transfer import to_device
from seqsmith.settings.plan import LstmShape

_LARGEST_FIRST_WEIGHT = 0.1


class Dropouts(NamedTuple):
    encoder_in: float
    encoder_out: float
    decoder_in: float
    decoder_out: float


class Memory(NamedTuple):
    states: Tensor  # (rows, source tokens, width)
    mask: Tensor  # to add to the scores: (rows, 1, source tokens)


# The decoder's last output, and then each layer's hidden state and cell: all (hypotheses, width).
State = list[Tensor]


class Lstm(Network):
    full_precision = True  # its many small products gain little from half

    def __init__(self, shape: LstmShape, vocab_size: int, rates: Dropouts, source_size: int) -> None:
        super().__init__()
        self.shape, self._rates, width, layers = shape, rates, shape.decoder_width, shape.encoder_layers
        self.end_id, self.never_generated = EOS, [BOS, PAD, UNK]
        self.embedding = nn.Embedding(vocab_size, shape.target_embedding_width)
        self.source_embedding = None if shape.tie == "all" else nn.Embedding(source_size, shape.source_embedding_width)
        self.encoder = nn.LSTM(
            shape.source_embedding_width,
            shape.width,
            layers,
            dropout=rates.encoder_out * (layers > 1),
            bidirectional=not shape.one_way,
        )
        self.first_hidden, self.first_cell = (_resizing(shape.memory_width, width) for _ in range(2))
        self.decoder = nn.ModuleList(
            nn.LSTMCell(width + shape.target_embedding_width * (not layer), width) for layer in range(layers)
        )
        if not shape.without_attention:
            self.query = nn.Linear(width, shape.memory_width, bias=False)
            self.combination = nn.Linear(shape.memory_width + width, width, bias=False)
        self.to_output = _resizing(width, shape.output_width)
        self.head = nn.Linear(shape.output_width, vocab_size) if shape.tie == "none" else None
        for weight in self.parameters():
            nn.init.uniform_(weight, -_LARGEST_FIRST_WEIGHT, _LARGEST_FIRST_WEIGHT)
        for table in filter(None, (self.embedding, self.source_embedding)):
            table.weight.detach()[PAD] = 0

    @property
    def vocabulary_size(self) -> int:
        return len(self.embedding.weight)

    def hidden_matrices(self) -> list[nn.Parameter]:
        layers = [each for each in self.children() if each not in (self.embedding, self.source_embedding, self.head)]
        return [each for layer in layers for each in layer.parameters() if each.ndim == 2]

    def forward(self, batch: Batch, smoothing: float = 0.0) -> Loss:
        states, targets, _ = self.decode(batch)
        return Loss(*smoothed_loss(*self._without_bias(states), targets, smoothing))

    def log_probabilities(self, batch: Batch) -> Tensor:
        states, targets, _ = self.decode(batch)
        return target_log_probabilities(*self._without_bias(states), targets)

    def start_decoding(self, sources: Rows) -> Decoder:
        return _Decoder(self, sources)

    def attention(self, batch: Batch) -> dict[str, Tensor]:
        weights = self.decode(batch)[2]
        return {} if self.shape.without_attention else {"cross": torch.cat(weights).transpose(0, 1)[None]}

    def decode(self, batch: Batch) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The state from which each target token is predicted, those tokens, and each step's attention."""
        order, targets = TimeOrder.of(batch.targets), batch.targets.ids
        # Rows end with the token that the decoder starts from, so one roll shifts them all.
        memory, state, (read, wanted, back) = self.encode(
            batch.sources, order.rows, [np.roll(targets, 1)[order.tokens], targets, order.back]
        )
        outputs, weights = [], []
        for inputs in self._dropped(self.embedding(read), self._rates.decoder_in).split(order.counts):
            if len(inputs) < len(state[0]):  # the rows that have ended are the last ones
                memory = Memory(*(each[: len(inputs)] for each in memory))
                state = [each[: len(inputs)] for each in state]
            state, attended = self.step(inputs, state, memory)
            outputs.append(state[0])
            weights.append(attended)
        return self.output_states(torch.cat(outputs).index_select(0, back)), wanted, weights

    def encode(self, sources: Rows, rows: np.ndarray, arrays: list[np.ndarray]) -> tuple[Memory, State, list[Tensor]]:
        """The memory and the first state of these `rows`. The `arrays` go to the device in the same copy."""
        order, places, lengths = TimeOrder.of(sources), np.arange(sources.longest), sources.lengths[rows, None]
        # Padding repeats a row's last token: any finite value serves, since attention masks it.
        padded = order.back[sources.starts[rows, None] + np.minimum(places, lengths - 1)]
        mask = np.where(places < lengths, 0, -np.inf).astype(np.float32)
        own = [sources.ids[order.tokens], padded.ravel(), mask, np.argsort(order.rows)[rows]]
        ids, token_at, masked, rank, *others = to_device(own + arrays, self.device)
        inputs = self._dropped((self.source_embedding or self.embedding)(ids), self._rates.encoder_in)
        packed, last = self.encoder(PackedSequence(inputs, torch.tensor(order.counts, device="cpu")))
        states = self._dropped(packed.data, self._rates.encoder_out).index_select(0, token_at)
        # From (layers * directions, rows, width) to (layers, rows, directions * width).
        hidden, cell = (
            each.index_select(1, rank).unflatten(0, (len(self.decoder), -1)).transpose(1, 2).flatten(2) for each in last
        )
        hidden, cell = self.first_hidden(hidden), self.first_cell(cell)
        state = [torch.zeros_like(hidden[0]), *(each for both in zip(hidden, cell, strict=True) for each in both)]
        return Memory(states.view(*mask.shape, -1), masked[:, None]), state, others

    def step(self, inputs: Tensor, state: State, memory: Memory) -> tuple[State, Tensor]:
        """The next state, and the attention. A row's hypotheses are so many queries on its one memory."""
        inputs, layers = torch.cat([inputs, state[0]], 1), list[Tensor]()
        for layer, hidden, cell in zip(self.decoder, state[1::2], state[2::2], strict=True):
            layers += layer(self._dropped(inputs, self._rates.decoder_out * bool(layers)), (hidden, cell))
            inputs = layers[-2]
        output, weights = inputs, memory.mask
        if not self.shape.without_attention:
            queries = self.query(output).unflatten(0, (len(memory.states), -1))
            weights = torch.baddbmm(memory.mask, queries, memory.states.mT).softmax(-1)
            output = self.combination(torch.cat([weights.bmm(memory.states).flatten(0, 1), output], 1)).tanh()
        return [self._dropped(output, self._rates.decoder_out), *layers], weights

    def output_states(self, outputs: Tensor) -> Tensor:
        is_resized = isinstance(self.to_output, nn.Linear)
        return self._dropped(self.to_output(outputs), self._rates.decoder_out * is_resized)

    def logits(self, states: Tensor) -> Tensor:
        return exact_logits(states, *(self.head or self.embedding).parameters())

    def _without_bias(self, states: Tensor) -> tuple[Tensor, Tensor]:
        if self.head is None:
            return states, self.embedding.weight
        return with_bias_folded_in(states, self.head.weight, self.head.bias)

    def _dropped(self, values: Tensor, rate: float) -> Tensor:
        return dropout(values, rate * self.training)


class _Decoder:
    def __init__(self, network: Lstm, sources: Rows) -> None:
        self._network, starts = network, np.full((len(sources), 1), EOS)
        self._memory, self._state, (self._starts,) = network.encode(sources, np.arange(len(sources)), [starts])

    def step(self, tokens: Tensor | None) -> Tensor:
        network, tokens = self._network, self._starts if tokens is None else tokens
        self._state, _ = network.step(network.embedding(tokens.flatten()), self._state, self._memory)
        return cast(Tensor, network.logits(network.output_states(self._state[0])).unflatten(0, tokens.shape))

    def select(self, hypotheses: Tensor, rows: Tensor | None) -> None:
        self._state = [each.index_select(0, hypotheses) for each in self._state]
        if rows is not None:
            self._memory = Memory(*(each.index_select(0, rows) for each in self._memory))


def _resizing(inputs: int, outputs: int) -> nn.Module:
    return nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs)
