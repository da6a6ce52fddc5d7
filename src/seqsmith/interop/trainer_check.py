"""Our checks, applied to somebody's own Hugging Face Trainer. The Trainer is left as it was."""

import copy
import inspect
import math
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from seqsmith.findings import Finding, warning
from seqsmith.hardware import OVERFLOWS_FP16, Hardware
from seqsmith.interop.trainer_rows import Row, check_ids, check_labels, check_overlap, first_examples, id_rows

_COLLATED_ROWS = 64
_NO_GRADIENT = "This is what fails as `element 0 of tensors does not require grad and does not have a grad_fn`."


def check_trainer(trainer: Any) -> list[Finding]:
    """Errors first, in the order in which training would meet them."""
    with _randomness_kept(trainer.args.device):
        findings = list(_findings(trainer))
    return sorted(findings, key=lambda finding: finding.severity != "error")


def _findings(trainer: Any) -> Iterator[Finding]:
    if trainer.train_dataset is None:
        yield Finding("no-data", "error", "The Trainer has no train_dataset.", "Give it one.")
        return
    if isinstance(trainer.train_dataset, Iterator):
        message = "The train_dataset can be read only once, so it is not checked."
        yield warning("not-checked", message, "Check with a list of its first rows.")
        return
    # With model_init, each train() and each trial builds a new model, whatever was done to trainer.model.
    model = trainer.call_model_init() if trainer.model_init else trainer.model
    if not hasattr(model, "get_input_embeddings"):
        yield warning("not-checked", f"{type(model).__name__} is not a Hugging Face model, so it is not checked.")
        return
    tokenizer = trainer.processing_class or getattr(trainer.data_collator, "tokenizer", None)
    examples = first_examples(trainer.train_dataset)
    splits = trainer.eval_dataset if isinstance(trainer.eval_dataset, dict) else {"": trainer.eval_dataset}
    train = id_rows(examples)
    valid = [row for each in splits.values() if each is not None for row in id_rows(first_examples(each))]
    try:
        batch = _collate(trainer, model, examples[:2])
        collated = _rows_of(_collate(trainer, model, examples[:_COLLATED_ROWS]))
    except Exception as error:
        message = f"The data collator fails on the first rows. {_reason(error)}"
        yield Finding(
            "rehearsal-failed", "error", message, "Check the dataset's columns, and that there is a pad token."
        )
        return

    grow = "Call model.resize_token_embeddings(len(tokenizer)) after adding tokens"
    grow += ", inside model_init, which builds the model anew for each run and trial." if trainer.model_init else "."
    fatal = list(check_ids(train, "train_dataset", model, tokenizer, grow))
    fatal = fatal or list(check_ids(collated, "first batch", model, tokenizer, grow))
    fatal += check_ids(valid, "eval_dataset", model, tokenizer, grow)
    yield from fatal
    yield from _check_special_ids(model, tokenizer, grow, already_told=bool(fatal))
    # A bad id would poison a GPU for the rest of the process, so the model then does not run.
    if not fatal:
        yield from _check_gradients(trainer, model, batch)
    yield from check_labels(collated, tokenizer)
    yield from check_overlap(train, valid)
    yield from _check_arguments(trainer, model)


def _collate(trainer: Any, model: Any, examples: list[Any]) -> Any:
    base = model.get_base_model() if hasattr(model, "get_base_model") else model
    taken = {*inspect.signature(base.forward).parameters, "label", "label_ids", *trainer.label_names}
    if trainer.args.remove_unused_columns:
        examples = [
            {key: each[key] for key in each if key in taken} if isinstance(each, Mapping) else each for each in examples
        ]
    return trainer.data_collator(copy.deepcopy(examples))


def _rows_of(batch: Any) -> list[Row]:
    columns = {name: value for name, value in batch.items() if isinstance(value, torch.Tensor) and value.ndim == 2}
    return id_rows([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=False)])


def _check_special_ids(model: Any, tokenizer: Any, grow: str, *, already_told: bool) -> Iterator[Finding]:
    table = len(model.get_input_embeddings().weight)
    if tokenizer and len(tokenizer) > table and not already_told:
        message = f"The tokenizer has {len(tokenizer):,} tokens, but the model has embeddings for {table:,}."
        yield warning("id-out-of-range", f"{message} The first text that holds a later one will fail.", grow)
    stops = getattr(getattr(model, "generation_config", None), "eos_token_id", None)
    end = getattr(tokenizer, "eos_token_id", None)
    if end is not None and stops is not None and end not in np.ravel(stops):
        message = f"The tokenizer ends text with id {end}, but the model's generation config stops at {stops}."
        yield warning("end-token", message, "Set eos_token_id in model.config and model.generation_config.")


def _check_gradients(trainer: Any, model: Any, batch: Any) -> Iterator[Finding]:
    def no_gradient(cause: str, fix: str, shows_as: str = _NO_GRADIENT) -> Finding:
        return Finding("no-gradient", "error", f"{cause} {shows_as}".strip(), fix)

    if not any(parameter.requires_grad for parameter in model.parameters()):
        fix = "Set requires_grad = True on those to train; load a LoRA adapter with is_trainable=True."
        yield no_gradient("Every parameter of the model is frozen.", fix)
        return
    device = next(model.parameters()).device
    inputs = {name: value.to(device) if isinstance(value, torch.Tensor) else value for name, value in batch.items()}
    has_labels = any(inputs.get(name) is not None for name in ("labels", *trainer.label_names))
    try:
        with _training_mode(model), torch.enable_grad():
            loss = trainer.compute_loss(
                model, inputs, num_items_in_batch=trainer._get_num_items_in_batch([inputs], device)
            )
    except Exception as error:
        if has_labels:
            yield Finding("rehearsal-failed", "error", f"The first forward pass fails. {_reason(error)}")
        else:
            fix = "Name the targets' column `labels`, or use a collator that makes them."
            yield no_gradient("The batch has no labels, so there is no loss.", fix, "")
        return
    if not isinstance(loss, torch.Tensor):
        yield no_gradient(
            f"compute_loss returns a {type(loss).__name__}, not a tensor.", "Return the loss without .item().", ""
        )
    elif not loss.requires_grad and _checkpoints_frozen_inputs(model):
        fix = "Call model.enable_input_require_grads(), or pass use_reentrant=False in gradient_checkpointing_kwargs."
        yield no_gradient("Reentrant activation checkpointing over frozen embeddings cuts off all gradients.", fix)
    elif not loss.requires_grad:
        fix = (
            "Compute it from the model's outputs, with no detach(), no_grad(), argmax or torch.tensor(...) on the way."
        )
        yield no_gradient("The loss is detached from the model's parameters.", fix)
    elif not loss.isfinite().all():
        yield Finding(
            "loss-not-finite",
            "error",
            "The first loss is not finite.",
            "Check the labels, and load the model in float32.",
        )


def _checkpoints_frozen_inputs(model: Any) -> bool:
    functions = [getattr(module, "_gradient_checkpointing_func", None) for module in model.modules()]
    reentrant = any(getattr(function, "keywords", {}).get("use_reentrant") for function in functions)
    return reentrant and not model.get_input_embeddings().weight.requires_grad


def _check_arguments(trainer: Any, model: Any) -> Iterator[Finding]:
    args = trainer.args
    steps = args.max_steps
    if steps <= 0:
        rows_an_update = args.train_batch_size * args.gradient_accumulation_steps * args.world_size
        steps = math.ceil(args.num_train_epochs * math.ceil(len(trainer.train_dataset) / rows_an_update))
    if args.get_warmup_steps(steps) >= steps:
        message = f"Warm-up takes {args.get_warmup_steps(steps):,} steps, but the run has {steps:,}."
        yield warning("warmup-too-long", message, "The rate would never reach its peak: lower warmup_steps.")
    if args.fp16 and model.config.model_type in OVERFLOWS_FP16:
        yield warning(
            "precision-unsafe", "T5 models overflow in fp16, and their loss becomes NaN.", "Use bf16, or neither."
        )
    if any(parameter.requires_grad and parameter.element_size() < 4 for parameter in model.parameters()):
        message = "Weights that train are in half precision, where small updates round away and fp16 cannot unscale."
        yield warning("precision-unsafe", message, "Load the model with dtype=torch.float32.")


def _reason(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


@contextmanager
def _training_mode(model: Any) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    model.train()
    try:
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode


@contextmanager
def _randomness_kept(device: torch.device) -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with Hardware(device).own_randomness():
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
