"""A Hugging Face encoder-decoder or decoder-only model as one of our networks."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.data.batches.few_shapes import rounded_up
from seqsmith.findings import UserError
from seqsmith.models.huggingface.adapting import token_tables
from seqsmith.models.huggingface.cheap_dropout import CheapDropout
from seqsmith.models.huggingface.decoders import DecoderOnlySteps, EncoderDecoderSteps, RecomputedSteps
from seqsmith.models.huggingface.loading import position_limit
from seqsmith.models.huggingface.padding import head_bypassed, padded
from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer
from seqsmith.models.huggingface.verifying import BLOCKWISE_LOSS, CACHED_DECODING, CHEAP_DROPOUT, turn_off_unequal_paths
from seqsmith.models.loss import smoothed_loss, target_log_probabilities, with_fillers
from seqsmith.models.network import Decoder, Loss, Network
from seqsmith.models.output_layer import with_bias_folded_in
from seqsmith.models.transfer import to_device


class PretrainedNetwork(Network):
    pads = True

    def __init__(self, model: Any, tokenizer: PretrainedTokenizer, plain: Collection[str] = ()) -> None:
        """`plain` names the fast paths that this model must do without."""
        super().__init__()
        self.model, self.plain = model, set(plain)
        self.end_id, self.pad_id = tokenizer.end_id, tokenizer.role_ids["pad"]
        self.decoder_prompt = tokenizer.framing.decoder_prompt
        self.forced_ids = self.decoder_prompt[1:]
        self.never_generated = [*tokenizer.never_generated, *range(len(tokenizer), self.vocabulary_size)]
        self.dropout_strength = 1.0
        self._positions = position_limit(model.config)
        bias = self._bias
        self._has_bias = bias is not None and (bias.requires_grad or bool(bias.any()))

    @property
    def vocabulary_size(self) -> int:
        return min(map(len, token_tables(self.model)))

    def forward(self, batch: Batch, smoothing: float = 0.0) -> Loss:
        *inputs, targets = self._tensors(batch, few_shapes=self.few_shapes)
        if BLOCKWISE_LOSS not in self.plain:
            return Loss(*smoothed_loss(*self._states_and_head(inputs), targets, smoothing))
        logits = self._logits(inputs).float()
        objective = F.cross_entropy(logits, targets, reduction="sum", label_smoothing=smoothing)
        return Loss(objective, F.cross_entropy(logits.detach(), targets, reduction="sum"))

    def log_probabilities(self, batch: Batch) -> Tensor:
        if BLOCKWISE_LOSS in self.plain:
            return self.plain_log_probabilities(batch)
        *inputs, targets = self._tensors(batch)
        return target_log_probabilities(*self._states_and_head(inputs), targets)

    def plain_log_probabilities(self, batch: Batch) -> Tensor:
        *inputs, targets = self._tensors(batch)
        return -F.cross_entropy(self._logits(inputs).float(), targets, reduction="none")

    def start_decoding(self, sources: Rows) -> Decoder:
        if CACHED_DECODING in self.plain:
            return RecomputedSteps(self, sources)
        return EncoderDecoderSteps(self, sources) if self.decoder_prompt else DecoderOnlySteps(self, sources)

    def attention(self, batch: Batch) -> dict[str, Tensor]:
        (*inputs, answer, _), fast = self._tensors(batch), self.model.config._attn_implementation
        self._set_attention("eager")  # the only kind that gives its weights
        try:
            output = self._run(inputs, output_attentions=True)
        finally:
            self._set_attention(fast)
        found = [
            output.get(f"{kind}attentions")
            for kind in (("encoder_", "decoder_", "cross_") if self.decoder_prompt else [""])
        ]
        if not all(found):
            raise UserError(
                "model-unsupported", f"{self.model.config.model_type} models do not give their attention weights."
            )
        stacks, length = [torch.cat(layers) for layers in found], len(batch.sources.ids)
        encoder, decoder, cross = (
            stacks if self.decoder_prompt else (stacks[0], stacks[0], stacks[0][..., : length - 1])
        )
        return {
            "encoder": encoder[:, :, :length, :length],
            "decoder": decoder[:, :, answer][..., answer],
            "cross": cross[:, :, answer, :length],
        }

    def _set_attention(self, kind: str) -> None:
        # T5's two stacks each have a config of their own.
        for module in self.model.modules():
            if hasattr(module, "set_attn_implementation"):
                module.set_attn_implementation(kind)

    def hidden_matrices(self) -> list[nn.Parameter]:
        tables = [module.weight for module in self.modules() if isinstance(module, nn.Embedding)]
        others = set(map(id, [*tables, *token_tables(self.model)]))
        return [parameter for parameter in self.parameters() if parameter.ndim == 2 and id(parameter) not in others]

    def recompute_activations(self) -> None:
        if not self.model.supports_gradient_checkpointing:
            message = f"{self.model.config.model_type} models do not support --activation-checkpointing."
            raise UserError("bad-setting", message, "Leave it out, and lower --micro-batch-tokens instead.")
        # The second forward pass must draw its dropout as the first did. Not being reentrant, this also works
        # over frozen embeddings.
        options = {"use_reentrant": False, "context_fn": lambda: (nullcontext(), self._dropout_mode())}
        # transformers has renamed it.
        enable = getattr(self.model, "activation_checkpointing_enable", None)
        (enable or self.model.gradient_checkpointing_enable)(options)

    def weights(self) -> dict[str, Tensor]:
        """Under the model's own names, a tied tensor once; with LoRA, only what is trained."""
        distinct: dict[int, tuple[str, Tensor]] = {}
        for name, tensor in self.model.state_dict(keep_vars=True).items():
            if tensor.requires_grad or not self.adapters_only:
                distinct.setdefault(id(tensor), (name, tensor.detach()))
        return dict(distinct.values())

    def turn_off_unequal_paths(self, batch: Batch) -> list[str]:
        return turn_off_unequal_paths(self, batch)

    def plain_logits(self, batch: Batch) -> Tensor:
        """The model's own logits for the target tokens, row after row."""
        return self._logits(self._tensors(batch)[:-1])

    def _logits(self, inputs: list[Tensor]) -> Tensor:
        return self._run(inputs[:-1]).logits.flatten(0, 1).index_select(0, inputs[-1])

    def _states_and_head(self, inputs: list[Tensor]) -> tuple[Tensor, Tensor]:
        """What the head would multiply, taken at its door: so any scaling before it is the model's own."""
        with head_bypassed(self.model) as given:
            self._run(inputs[:-1])
        states, weight = given[0].flatten(0, 1).index_select(0, inputs[-1]), self.model.get_output_embeddings().weight
        return with_bias_folded_in(states, weight, self._bias) if self._has_bias else (states, weight)

    @property
    def _bias(self) -> Any:
        return getattr(self.model, "final_logits_bias", getattr(self.model.get_output_embeddings(), "bias", None))

    def _run(self, inputs: list[Tensor], **options: Any) -> Any:
        named = dict(zip(("input_ids", "attention_mask", "decoder_input_ids"), inputs, strict=False))
        with self._dropout_mode():
            return self.model(**named, **options, use_cache=False)

    def _tensors(self, batch: Batch, *, few_shapes: bool = False) -> list[Tensor]:
        """The model's inputs, the places that predict a target token, and those tokens. This is the only shift."""
        sources, targets = batch.sources.lists(), batch.targets.lists()
        prompts = [self.decoder_prompt] * len(targets) if self.decoder_prompt else sources
        read = [prompt + target[:-1] for prompt, target in zip(prompts, targets, strict=True)]
        filler_rows = [[self.end_id]] * (rounded_up(len(read), 4, 1) - len(read)) * few_shapes

        def matrices(rows: list[list[int]], steps_an_octave: int) -> list[np.ndarray]:
            length = max(map(len, rows))
            if few_shapes:
                room = rounded_up(length, steps_an_octave, 16)
                length = max(length, min(room, self._positions or room))
            return padded(Rows.of(rows + filler_rows), self.pad_id, length)

        # The decoder's padding is on the right, where a causal model never looks.
        ids, real = matrices(read, 2 if self.decoder_prompt else 4)
        inputs = [*matrices(sources, 4), ids] if self.decoder_prompt else [ids, np.ones_like(real)]
        firsts = [row * ids.shape[1] + len(prompt) - 1 for row, prompt in enumerate(prompts)]
        places = np.repeat(firsts, batch.targets.lengths) + batch.targets.positions
        count = rounded_up(len(places), 1, 256) if few_shapes else len(places)
        return to_device([*inputs, np.resize(places, count), with_fillers(batch.targets.ids, count)], self.device)

    def _dropout_mode(self) -> AbstractContextManager[Any]:
        cheap = self.training and self.device.type == "cpu" and CHEAP_DROPOUT not in self.plain
        return CheapDropout(self.dropout_strength) if cheap else nullcontext()
