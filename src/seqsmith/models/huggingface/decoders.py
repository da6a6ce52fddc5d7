"""Step a Hugging Face model for our own search, so that no checkpoint's generation settings apply."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.models.huggingface.padding import head_on_last_position, padded
from seqsmith.models.transfer import to_device

if TYPE_CHECKING:
    from seqsmith.models.huggingface.network import PretrainedNetwork


class _Cached:
    def __init__(self, network: PretrainedNetwork, sources: Rows, *, left: bool) -> None:
        self._model, self._rows = network.model, len(sources)
        self._ids, self._mask = to_device(padded(sources, network.pad_id, sources.longest, left=left), network.device)
        self._cache: Any = None
        # transformers has renamed it.
        self._cache_name = (
            "cache" if "cache" in inspect.signature(self._model.forward).parameters else "past_key_values"
        )

    def _next_logits(self, **inputs: Any) -> Tensor:
        with head_on_last_position(self._model):
            output = self._model(**inputs, **{self._cache_name: self._cache}, use_cache=True)
        self._cache = output[self._cache_name]
        return output.logits.view(self._rows, -1, output.logits.shape[-1])


class EncoderDecoderSteps(_Cached):
    def __init__(self, network: PretrainedNetwork, sources: Rows) -> None:
        super().__init__(network, sources, left=False)
        self._prompt = torch.tensor([network.decoder_prompt] * len(sources), device=network.device)
        self._memory = self._model.get_encoder()(input_ids=self._ids, attention_mask=self._mask)[0]

    def step(self, tokens: Tensor | None) -> Tensor:
        return self._next_logits(
            encoder_outputs=BaseModelOutput(last_hidden_state=self._memory),
            attention_mask=self._mask,
            decoder_input_ids=self._prompt if tokens is None else tokens.reshape(-1, 1),
        )

    def select(self, hypotheses: Tensor, rows: Tensor | None) -> None:
        self._cache.self_attention_cache.reorder_cache(hypotheses)
        # A row's hypotheses hold the same source, which is by far the larger part: it moves only when rows do.
        if rows is not None or len(hypotheses) != len(self._mask):
            self._cache.cross_attention_cache.reorder_cache(hypotheses)
            self._memory, self._mask = self._memory[hypotheses], self._mask[hypotheses]
        self._rows = self._rows if rows is None else len(rows)


class DecoderOnlySteps(_Cached):
    """Sources are padded on the left, and their positions counted from their own first token."""

    def __init__(self, network: PretrainedNetwork, sources: Rows) -> None:
        super().__init__(network, sources, left=True)

    def step(self, tokens: Tensor | None) -> Tensor:
        if tokens is not None:
            self._ids = tokens.reshape(-1, 1)
            self._mask = torch.nn.functional.pad(self._mask, (0, 1), value=True)
        positions = (self._mask.cumsum(1) - 1).clamp_min(0)[:, -self._ids.shape[1] :]
        return self._next_logits(input_ids=self._ids, attention_mask=self._mask, position_ids=positions)

    def select(self, hypotheses: Tensor, rows: Tensor | None) -> None:
        self._cache.reorder_cache(hypotheses)
        self._mask = self._mask[hypotheses]
        self._rows = self._rows if rows is None else len(rows)


class RecomputedSteps:
    """Slow but sure, for a model whose cache does not give what training computes."""

    def __init__(self, network: PretrainedNetwork, sources: Rows) -> None:
        self._network, self._rows = network, len(sources)
        self._sources = sources.lists()
        self._outputs: list[list[int]] = [[] for _ in self._sources]

    def step(self, tokens: Tensor | None) -> Tensor:
        if tokens is not None:
            self._outputs = [[*ids, token] for ids, token in zip(self._outputs, tokens.flatten().tolist(), strict=True)]
        targets = Rows.of([[*ids, self._network.end_id] for ids in self._outputs])
        logits = self._network.plain_logits(Batch(Rows.of(self._sources), targets))
        return logits[np.cumsum(targets.lengths) - 1].view(self._rows, -1, logits.shape[-1])

    def select(self, hypotheses: Tensor, rows: Tensor | None) -> None:
        self._sources, self._outputs = (
            [side[at] for at in hypotheses.tolist()] for side in (self._sources, self._outputs)
        )
        self._rows = self._rows if rows is None else len(rows)
