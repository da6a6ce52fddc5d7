"""Fine-tune a T5 for one epoch with Seq2SeqTrainer, and print the seconds of its loop.

Usage: trainer_t5.py MODEL DEVICE DIALOGUES_JSON BATCH_SIZE LONGEST_SOURCE SAMPLING_STRATEGY PRECISION [SECONDS OUT]

With SECONDS, the rate falls to zero by the clock instead, training stops there, and the model is saved to OUT.
"""

import json
import sys
import time
from pathlib import Path

import torch
import transformers

name, device, file, batch_size, longest, strategy, precision, *timed = sys.argv[1:]
started = time.monotonic()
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


def share_left(_step: int = 0) -> float:
    return max(0.0, 1 - (time.monotonic() - started) / float(timed[0]))


class Deadline(transformers.TrainerCallback):
    def on_step_end(
        self, _arguments: object, _state: object, control: transformers.TrainerControl, **_: object
    ) -> None:
        control.should_training_stop = not share_left()


if timed:
    trainer.create_optimizer()
    trainer.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(trainer.optimizer, share_left)
    trainer.add_callback(Deadline())
print(f"took {trainer.train().metrics['train_runtime']}")
print(f"steps {trainer.state.global_step}")
for part in (model, tokenizer) if timed else ():
    part.save_pretrained(timed[1])
