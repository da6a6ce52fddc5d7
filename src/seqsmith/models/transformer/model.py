"""The encoder-decoder. By default one embedding table serves the source, the target and the output."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.data.batches.few_shapes import rounded_up, with_filler_rows
from seqsmith.data.tokenizers.symbols import BOS, EOS, PAD, UNK
from seqsmith.models.dropout import dropout
from seqsmith.models.loss import smoothed_loss, target_log_probabilities, with_fillers
from seqsmith.models.network import Decoder, Loss, Network
from seqsmith.models.transfer import to_device
from seqsmith.models.transformer.incremental import CachedDecoder
from seqsmith.models.transformer.inputs import Inputs, new_table
from seqsmith.models.transformer.inspection import attention_weights
from seqsmith.models.transformer.layers import DecoderLayer, Dropouts, EncoderLayer
from seqsmith.models.transformer.packing import Packing, side_arrays
from seqsmith.settings.plan import Architecture

_NO_DROPOUT = Dropouts()
_WIDEST_FOR_LANES = 256  # wider products share out well among PyTorch's own threads


class Transformer(Network):
    _recomputing = False

    def __init__(
        self, shape: Architecture, vocab_size: int, dropouts: Dropouts = _NO_DROPOUT, source_size: int | None = None
    ) -> None:
        super().__init__()
        self.shape, self.dropouts, width = shape, dropouts, shape.decoder.width
        self.end_id, self.never_generated = EOS, [BOS, PAD, UNK]
        self.suits_lanes = width <= _WIDEST_FOR_LANES
        self.learned_positions = shape.encoder_positions, shape.decoder_positions
        self.embedding = new_table(vocab_size, width)
        self.source_embedding = None if shape.tie == "all" else new_table(source_size or vocab_size, shape.width)
        self.head = nn.Parameter(torch.randn(vocab_size, width) * width**-0.5) if shape.tie == "none" else None
        self.encoder_inputs, self.decoder_inputs = Inputs(shape, shape.encoder), Inputs(shape, shape.decoder)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
        self.encoder_norm = nn.LayerNorm(shape.width) if shape.encoder.is_pre_norm else nn.Identity()
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.decoder_layers))
        self.decoder_norm = nn.LayerNorm(width) if shape.decoder.is_pre_norm else nn.Identity()

    @property
    def vocabulary_size(self) -> int:
        return len(self.embedding.weight)

    @property
    def source_table(self) -> nn.Embedding:
        return self.source_embedding or self.embedding

    @property
    def output_weight(self) -> Tensor:
        return self.embedding.weight if self.head is None else self.head

    def recompute_activations(self) -> None:
        self._recomputing = True

    def forward(self, batch: Batch, smoothing: float = 0.0) -> Loss:
        shortlist = batch.shortlist
        targets = np.searchsorted(shortlist.ids, batch.targets.ids) if shortlist else batch.targets.ids
        # In half precision a CPU compiles a kernel for each new count of tokens, which costs several products' time.
        if self.few_shapes or torch.is_autocast_enabled("cpu"):
            batch = with_filler_rows(batch, EOS, tokens_only=not self.few_shapes)
        *sides, wanted = to_device([*self._sides(batch), with_fillers(targets, len(batch.targets.ids))], self.device)
        head, offsets = self.output_weight, None
        if shortlist:
            ids, offsets = to_device([shortlist.ids, shortlist.log_weights], self.device)
            head = head.index_select(0, ids)
        return Loss(*smoothed_loss(self._states(sides), head, wanted, smoothing, offsets))

    def log_probabilities(self, batch: Batch) -> Tensor:
        *sides, targets = to_device([*self._sides(batch), batch.targets.ids], self.device)
        return target_log_probabilities(self._states(sides), self.output_weight, targets)

    def start_decoding(self, sources: Rows) -> Decoder:
        return CachedDecoder(self, sources)

    def attention(self, batch: Batch) -> dict[str, Tensor]:
        return attention_weights(self, batch)

    def hidden_matrices(self) -> list[nn.Parameter]:
        return [cast(nn.Parameter, module.weight) for module in self.modules() if isinstance(module, nn.Linear)]

    def decoder_layers(self) -> list[DecoderLayer]:
        return cast(list[DecoderLayer], list(self.decoder))

    def encode(self, side: list[Tensor]) -> tuple[Tensor, Packing]:
        """The source's states, and their packing for the decoder's heads."""
        heads, decoder_heads = self.shape.encoder.heads, self.shape.decoder.heads
        source = Packing(side, heads)
        hidden = self._embed(self.source_table, self.encoder_inputs, source)
        for layer in self.encoder:
            hidden = self._through(layer, hidden, source)
        return self.encoder_norm(hidden), source if heads == decoder_heads else Packing(side, decoder_heads)

    def decode(self, batch: Batch) -> Tensor:
        """The state from which each target token is predicted."""
        return self._states(to_device(self._sides(batch), self.device))

    def _sides(self, batch: Batch) -> list[np.ndarray]:
        # Rows end with the token that the decoder starts from, so one roll shifts them all.
        read = Rows(np.roll(batch.targets.ids, 1), batch.targets.lengths)
        return [array for rows in (batch.sources, read) for array in side_arrays(rows, self._room_for(rows.longest))]

    def _room_for(self, longest: int) -> int:
        return rounded_up(longest, 2) if self.few_shapes else longest

    def _states(self, sides: list[Tensor]) -> Tensor:
        half = len(sides) // 2
        (memory, source), target = self.encode(sides[:half]), Packing(sides[half:], self.shape.decoder.heads)
        hidden = self._embed(self.embedding, self.decoder_inputs, target)
        for layer in self.decoder:
            hidden = self._through(layer, hidden, target, memory, source)
        return self.decoder_norm(hidden)

    @property
    def _dropouts_now(self) -> Dropouts:
        return self.dropouts if self.training else _NO_DROPOUT

    def _through(self, layer: nn.Module, *inputs: Any) -> Tensor:
        if self._recomputing and self.training:
            return checkpoint(layer, *inputs, self.dropouts, use_reentrant=False)
        return layer(*inputs, self._dropouts_now)

    def _embed(self, table: nn.Embedding, inputs: Inputs, side: Packing) -> Tensor:
        positions = inputs.positions(side.longest, self.device).index_select(0, side.positions)
        return dropout(inputs(table(side.ids), positions), self._dropouts_now.hidden)
