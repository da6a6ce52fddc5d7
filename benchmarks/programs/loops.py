"""Train with Hugging Face's Trainer, or with a plain nn.Transformer loop, and print each update's target tokens.

Usage: loops.py trainer|plain FOLDER SETTINGS_AS_JSON. Batches hold rows of like length. A GPU is used if present.
"""

import json
import random
import sys
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

PAD, END = 1, 2
DEVICE = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"

Batch = tuple[Tensor, Tensor]


def read_batches(folder: Path, batch_tokens: int) -> tuple[list[Batch], int]:
    """And the size of the vocabulary."""
    ids: dict[str, int] = {}
    sides = [(folder / f"train.{side}").read_text(encoding="utf-8").splitlines() for side in ("src", "tgt")]
    rows = [[[*(ids.setdefault(each, len(ids) + 4) for each in line.split()), END] for line in side] for side in sides]
    groups: list[list[tuple[list[int], ...]]] = [[]]
    for pair in sorted(zip(*rows, strict=True), key=lambda pair: (max(map(len, pair)), len(pair[1]))):
        if (len(groups[-1]) + 1) * max(map(len, pair)) > batch_tokens:
            groups.append([])
        groups[-1].append(pair)
    random.Random(1).shuffle(groups)
    batches = [
        tuple(nn.utils.rnn.pad_sequence(list(map(torch.tensor, side)), True, PAD) for side in zip(*group, strict=True))
        for group in groups
    ]
    return batches, len(ids) + 4


def report(targets: Tensor) -> None:
    print(f"trained on {int((targets != PAD).sum())}", flush=True)


def by_trainer(batches: list[Batch], vocabulary: int, given: SimpleNamespace) -> None:
    import transformers

    class Rows(torch.utils.data.IterableDataset):
        def __iter__(self) -> Iterator[dict[str, Tensor]]:
            for source, target in batches:
                inputs = {
                    "input_ids": source,
                    "decoder_input_ids": target.roll(1, 1).index_fill(1, torch.tensor(0), END),
                }
                yield inputs | {"attention_mask": source != PAD, "labels": target.masked_fill(target == PAD, -100)}

    class Reporting(transformers.TrainerCallback):
        def on_step_end(self, _arguments: object, state: transformers.TrainerState, *_: object, **__: object) -> None:
            report(batches[state.global_step - 1][1])

    each = {"ffn_dim": given.ffn_width, "attention_heads": given.heads, "layerdrop": 0.0}
    config = (transformers.M2M100Config if given.pre_norm else transformers.MarianConfig)(
        **{f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in each.items()},
        encoder_layers=given.encoder_layers,
        decoder_layers=given.decoder_layers,
        d_model=given.width,
        dropout=given.dropout,
        attention_dropout=0.0,
        activation_function="relu",
        use_cache=False,
        vocab_size=vocabulary,
        pad_token_id=PAD,
        decoder_start_token_id=END,
    )
    arguments = transformers.Seq2SeqTrainingArguments(
        max_steps=len(batches),
        per_device_train_batch_size=1,
        label_smoothing_factor=0.1,
        bf16=given.precision == "bf16",
        fp16=given.precision == "fp16",
        use_cpu=DEVICE == "cpu",
        save_strategy="no",
        disable_tqdm=True,
    )
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    transformers.Seq2SeqTrainer(model, arguments, lambda rows: rows[0], Rows(), callbacks=[Reporting()]).train()


def by_plain_loop(batches: list[Batch], vocabulary: int, given: SimpleNamespace) -> None:
    half = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(given.precision)
    sizes = given.width, given.heads, given.encoder_layers, given.decoder_layers, given.ffn_width
    layers = nn.Transformer(*sizes, dropout=0.0, batch_first=True, norm_first=given.pre_norm)
    # Its one rate would also drop attention weights and activations, which the other programs do not.
    for name, module in layers.named_modules():
        if name.endswith(("dropout1", "dropout2", "dropout3")):
            module.p = given.dropout
    table, positions = nn.Embedding(vocabulary, given.width), nn.Embedding(1024, given.width)
    weights = list(nn.ModuleList([layers, table, positions]).to(DEVICE).parameters())
    optimizer, scaler = torch.optim.Adam(weights, 1e-4, fused=True), torch.GradScaler(enabled=half == torch.float16)
    for batch in batches:
        source, target = (each.to(DEVICE) for each in batch)
        inputs = [
            F.dropout(table(ids) + positions.weight[: ids.shape[1]], given.dropout)
            for ids in (source, target.roll(1, 1))
        ]
        masks = {f"{side}_key_padding_mask": source == PAD for side in ("src", "memory")}
        causal = nn.Transformer.generate_square_subsequent_mask(target.shape[1], torch.device(DEVICE))
        with torch.autocast(DEVICE, half, enabled=bool(half)):
            logits = F.linear(layers(*inputs, tgt_mask=causal, tgt_is_causal=True, **masks), table.weight)
            loss = F.cross_entropy(logits.flatten(0, 1), target.flatten(), ignore_index=PAD, label_smoothing=0.1)
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(weights, 1.0)
        scaler.step(optimizer)
        scaler.update()
        report(batch[1])


if __name__ == "__main__":
    loop, folder, settings = sys.argv[1], Path(sys.argv[2]), SimpleNamespace(**json.loads(sys.argv[3]))
    torch.backends.cuda.enable_cudnn_sdp(False)  # as in seqsmith: it is slow on each new shape
    all_batches, size = read_batches(folder, settings.batch_tokens)
    {"trainer": by_trainer, "plain": by_plain_loop}[loop](
        list(islice(cycle(all_batches), settings.updates)), size, settings
    )
