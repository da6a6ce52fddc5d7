"""A Hugging Face encoder-decoder or decoder-only model as one of our networks."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seqsmith.data.batch import Batch, Rows
from seqsmith.findings import UserError
from seqsmith.models.huggingface.adapting import token_tables
from seqsmith.models.huggingface.cheap_dropout import CheapDropout
from seqsmith.models.huggingface.decoders import DecoderOnlySteps, EncoderDecoderSteps, RecomputedSteps
from seqsmith.models.huggingface.padding import head_reading, padded
from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer
from seqsmith.models.huggingface.verifying import BLOCKWISE_LOSS, CACHED_DECODING, CHEAP_DROPOUT, turn_off_unequal_paths
from seqsmith.models.loss import smoothed_loss, target_log_probabilities
from seqsmith.models.network import Decoder, Loss, Network


class PretrainedNetwork(Network):
    pads = True

    def __init__(self, model: Any, tokenizer: PretrainedTokenizer, plain: Collection[str] = ()) -> None:
        """`plain` names the fast paths that this model must do without."""
        super().__init__()
        self.model, self.plain = model, set(plain)
        self.end_id, self.pad_id = tokenizer.end_id, tokenizer.role_ids["pad"]
        self.decoder_prompt = tokenizer.framing.decoder_prompt
        self.never_generated = [*tokenizer.never_generated, *range(len(tokenizer), self.vocabulary_size)]
        self.dropout_strength = 1.0

    @property
    def vocabulary_size(self) -> int:
        return min(map(len, token_tables(self.model)))

    def forward(self, batch: Batch, smoothing: float = 0.0) -> Loss:
        targets = torch.from_numpy(batch.targets.ids).to(self.device)
        if BLOCKWISE_LOSS not in self.plain:
            return Loss(*smoothed_loss(*self._states_and_head(batch), targets, smoothing), len(targets))
        logits = self.plain_logits(batch).float()
        objective = F.cross_entropy(logits, targets, reduction="sum", label_smoothing=smoothing)
        return Loss(objective, F.cross_entropy(logits.detach(), targets, reduction="sum"), len(targets))

    def log_probabilities(self, batch: Batch) -> Tensor:
        if BLOCKWISE_LOSS in self.plain:
            return self.plain_log_probabilities(batch)
        return target_log_probabilities(
            *self._states_and_head(batch), torch.from_numpy(batch.targets.ids).to(self.device)
        )

    def plain_log_probabilities(self, batch: Batch) -> Tensor:
        targets = torch.from_numpy(batch.targets.ids).to(self.device)
        return -F.cross_entropy(self.plain_logits(batch).float(), targets, reduction="none")

    def start_decoding(self, sources: Rows) -> Decoder:
        if CACHED_DECODING in self.plain:
            return RecomputedSteps(self, sources)
        return EncoderDecoderSteps(self, sources) if self.decoder_prompt else DecoderOnlySteps(self, sources)

    def attention(self, batch: Batch) -> dict[str, Tensor]:
        (inputs, predicting), fast = self._inputs(batch), self.model.config._attn_implementation
        self._set_attention("eager")  # the only kind that gives its weights
        try:
            output = self.model(**inputs, output_attentions=True, use_cache=False)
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
        answer = predicting[0].nonzero()[:, 0]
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
        self.model.activation_checkpointing_enable(options)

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
        inputs, predicting = self._inputs(batch)
        with self._dropout_mode():
            return self.model(**inputs, use_cache=False).logits[predicting]

    def _states_and_head(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """What the head would multiply, taken at its door: so any scaling before it is the model's own."""
        inputs, predicting = self._inputs(batch)
        with self._dropout_mode(), head_reading(self.model, slice(0)) as given:
            self.model(**inputs, use_cache=False)
        head = self.model.get_output_embeddings()
        states, bias = given[0][predicting], getattr(self.model, "final_logits_bias", getattr(head, "bias", None))
        if bias is None or not (bias.requires_grad or bias.any()):
            return states, head.weight
        return F.pad(states, (0, 1), value=1.0), torch.cat([head.weight, bias.view(-1, 1)], dim=1)

    def _inputs(self, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """The model's inputs, and a mask of the positions that predict a target token. This is the only shift."""
        sources, targets = batch.sources.lists(), batch.targets.lists()
        prompts = [self.decoder_prompt] * len(targets) if self.decoder_prompt else sources
        read = Rows.of([prompt + target[:-1] for prompt, target in zip(prompts, targets, strict=True)])
        ids, real = padded(read, self.pad_id, self.device, few_shapes=self.few_shapes)
        first = torch.tensor([len(prompt) - 1 for prompt in prompts], device=self.device)
        predicting = real & (torch.arange(ids.shape[1], device=self.device) >= first[:, None])
        # The decoder's padding is on the right, where a causal model never looks.
        if not self.decoder_prompt:
            return {"input_ids": ids, "attention_mask": torch.ones_like(real)}, predicting
        source_ids, source_mask = padded(batch.sources, self.pad_id, self.device, few_shapes=self.few_shapes)
        return {"input_ids": source_ids, "attention_mask": source_mask, "decoder_input_ids": ids}, predicting

    def _dropout_mode(self) -> AbstractContextManager[Any]:
        cheap = self.training and self.device.type == "cpu" and CHEAP_DROPOUT not in self.plain
        return CheapDropout(self.dropout_strength) if cheap else nullcontext()
