"""Checks of a Hugging Face Trainer's rows, on the CPU: their ids, lengths and labels."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from torch.utils.data import IterableDataset

from seqsmith.findings import Finding, Severity, counted, warning
from seqsmith.models.huggingface.loading import position_limit

IGNORED = -100
_MOST_ROWS, _MOST_STREAMED_ROWS = 100_000, 1000
_ID_COLUMNS = ("input_ids", "labels", "decoder_input_ids")

Row = dict[str, np.ndarray]


def first_examples(dataset: Any) -> list[Any]:
    if isinstance(dataset, IterableDataset) or not hasattr(dataset, "__len__"):
        return list(islice(dataset, _MOST_STREAMED_ROWS))
    return [dataset[index] for index in range(min(_MOST_ROWS, len(dataset)))]


def id_rows(examples: Sequence[Any]) -> list[Row]:
    """The id columns of those examples that are already tokenized."""
    rows = [
        {name: np.asarray(each[name]).ravel() for name in _ID_COLUMNS if name in each}
        for each in examples
        if isinstance(each, Mapping)
    ]
    return [{name: ids for name, ids in row.items() if ids.dtype.kind in "iu" and ids.size} for row in rows]


def check_ids(rows: Sequence[Row], split: str, model: Any, tokenizer: Any, grow: str) -> Iterator[Finding]:
    table, positions = len(model.get_input_embeddings().weight), position_limit(model.config)
    outside = [
        (number, name, int(index))
        for number, row in enumerate(rows)
        for name, ids in row.items()
        for index in ids[(ids >= table) | ((ids < 0) & ((ids != IGNORED) | (name != "labels")))][:1]
    ]
    if outside:
        number, name, index = outside[0]
        token = f" ({tokenizer.convert_ids_to_tokens(index)})" if tokenizer and 0 <= index < len(tokenizer) else ""
        message = (
            f"Row {number} of the {split} holds id {index}{token} in {name}, but the model has embeddings for ids 0 to "
            f"{table - 1}. This is what fails as `index out of range`, or on a GPU as `device-side assert triggered`."
        )
        yield Finding("id-out-of-range", "error", message, grow if index >= 0 else "Only labels may hold -100.")
    long = [
        number for number, row in enumerate(rows) if positions and any(len(ids) > positions for ids in row.values())
    ]
    if long:
        message = (
            f"The {split} has {counted(len(long), 'row')} over the model's {positions} positions, first row {long[0]}."
        )
        yield Finding("rows-too-long", "error", message, f"Tokenize with truncation=True, max_length={positions}.")


def check_labels(rows: Sequence[Row], tokenizer: Any) -> Iterator[Finding]:
    """`rows` come from the collator, so their labels are those that the loss sees."""
    labels = [row["labels"][row["labels"] != IGNORED] for row in rows if "labels" in row]
    if empty := sum(not len(ids) for ids in labels):
        message = f"In {empty} of {counted(len(labels), 'row')} every label is -100, so nothing is learned from them."
        severity: Severity = "error" if empty == len(labels) else "warning"
        yield Finding(
            "no-supervised-tokens", severity, message, "Cut source and target separately, so that the target stays."
        )
    labels = [ids for ids in labels if len(ids)]
    end, pad = getattr(tokenizer, "eos_token_id", None), getattr(tokenizer, "pad_token_id", None)
    if labels and end is not None and not any(end in ids for ids in labels):
        cause = "pad and end share an id, and the collator masks by id" if pad == end else "the tokenizer appends none"
        fix = (
            "Give padding a token of its own, or mask it by length."
            if pad == end
            else "Append tokenizer.eos_token_id to each target."
        )
        yield warning(
            "never-stops", f"No label is the end token, so the model will not learn to stop: probably {cause}.", fix
        )
    if pad is not None and any(len(ids) > 2 and ids[-1] == ids[-2] == pad for ids in labels):
        fix = "Set those labels to -100, or leave padding to DataCollatorForSeq2Seq."
        yield warning(
            "padding-in-loss", "Padding counts in the loss, which then looks low while outputs are empty.", fix
        )


def check_overlap(train: Sequence[Row], valid: Sequence[Row]) -> Iterator[Finding]:
    seen = {tuple(row["input_ids"].tolist()) for row in train if "input_ids" in row}
    shared = sum(tuple(row["input_ids"].tolist()) in seen for row in valid if "input_ids" in row)
    if shared > len(valid) / 200:
        message = f"{shared:,} of {len(valid):,} inputs of the eval_dataset are also in the train_dataset."
        yield warning("split-overlap", message, "The scores will flatter the model; split the data by source.")
