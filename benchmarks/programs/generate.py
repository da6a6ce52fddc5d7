"""Summarise dialogues with beam 4, and print the seconds that it took once the model was loaded.

Usage: generate.py TEXTS_JSON OUTPUTS_JSON seqsmith|transformers MODEL [BATCH_SIZE]
"""

import json
import sys
import time
from pathlib import Path

BEAM, MOST_TOKENS = 4, 60

file, output_file, engine, name, *batch_size = sys.argv[1:]
texts = json.loads(Path(file).read_bytes())
if engine == "seqsmith":
    import seqsmith

    model = seqsmith.load(name, device="cpu")
    started = time.perf_counter()
    outputs = model.predict(texts, beam=BEAM, max_length=MOST_TOKENS)
else:
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, use_kernels=False)
    # The same search as ours, whatever the model's own settings ask for.
    search = {"num_beams": BEAM, "max_new_tokens": MOST_TOKENS + 1, "no_repeat_ngram_size": 0, "early_stopping": False}
    started, size, found = time.perf_counter(), int(batch_size[0]), {}
    by_length = sorted(texts, key=len)
    for batch in (by_length[start : start + size] for start in range(0, len(texts), size)):
        ids = model.generate(**tokenizer(batch, padding=True, return_tensors="pt"), **search)
        found |= zip(batch, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True)
    outputs = [found[text] for text in texts]
print(f"took {time.perf_counter() - started}")
Path(output_file).write_text(json.dumps(outputs))
