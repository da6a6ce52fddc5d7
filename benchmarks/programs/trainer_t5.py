"""Fine-tune a T5 for one epoch with Seq2SeqTrainer, and print the seconds of its loop.

Usage: trainer_t5.py MODEL DEVICE DIALOGUES_JSON BATCH_SIZE LONGEST_SOURCE SAMPLING_STRATEGY PRECISION
"""

import json
import sys
from pathlib import Path

import torch
import transformers

name, device, file, batch_size, longest, strategy, precision = sys.argv[1:]
torch.backends.cuda.enable_cudnn_sdp(False)  # as in seqsmith: it is slow on each new shape
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, use_kernels=False)
rows = [
    tokenizer(f"summarize: {row['dialogue']}", text_target=row["summary"], truncation=True, max_length=int(longest))
    for row in json.loads(Path(file).read_bytes())
]
arguments = transformers.Seq2SeqTrainingArguments(
    per_device_train_batch_size=int(batch_size),
    num_train_epochs=1,
    train_sampling_strategy=strategy,
    save_strategy="no",
    disable_tqdm=True,
    use_cpu=device == "cpu",
    bf16=precision == "bf16",
)
trainer = transformers.Seq2SeqTrainer(model, arguments, transformers.DataCollatorForSeq2Seq(tokenizer, model), rows)
# One pass is left untimed, as seqsmith's rehearsal is.
with trainer.accelerator.autocast():
    model(**trainer.data_collator(rows[: int(batch_size)]).to(model.device)).loss.backward()
model.zero_grad()
print(f"took {trainer.train().metrics['train_runtime']}")
