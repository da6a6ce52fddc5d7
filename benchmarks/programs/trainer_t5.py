"""Fine-tune t5-small for one epoch with Seq2SeqTrainer, and print the seconds of its loop.

Usage: trainer_t5.py DIALOGUES_JSON BATCH_SIZE LONGEST_SOURCE SAMPLING_STRATEGY PRECISION
"""

import json
import sys
from pathlib import Path

import transformers

file, batch_size, longest, strategy, precision = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained("google-t5/t5-small")
model = transformers.AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small")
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
    use_cpu=True,
    bf16=precision == "bf16",
)
trainer = transformers.Seq2SeqTrainer(model, arguments, transformers.DataCollatorForSeq2Seq(tokenizer, model), rows)
# One pass is left untimed, as seqsmith's rehearsal is.
with trainer.accelerator.autocast():
    model(**trainer.data_collator(rows[: int(batch_size)])).loss.backward()
model.zero_grad()
print(f"took {trainer.train().metrics['train_runtime']}")
