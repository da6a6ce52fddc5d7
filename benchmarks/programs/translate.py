"""Translate a file with beam 5, and print the seconds that it took once the model was loaded.

Usage: translate.py seqsmith|ctranslate2 MODEL FILE OUTPUT_FILE [WORKERS]. The lines are subwords between spaces.
"""

import os
import sys
import time
from pathlib import Path

engine, folder, file, output_file, *workers = sys.argv[1:]
lines = Path(file).read_text(encoding="utf-8").splitlines()
if engine == "seqsmith":
    import seqsmith

    model = seqsmith.load(folder, device="cpu")
    started = time.perf_counter()
    outputs = model.predict(lines, beam=5)
else:
    import ctranslate2

    count = int(workers[0])
    translator = ctranslate2.Translator(folder, inter_threads=count, intra_threads=os.cpu_count() // count)
    started = time.perf_counter()
    rows, waiting = sorted(([*line.split(), "</s>"] for line in lines), key=len), {}
    for batch in (rows[start : start + 64] for start in range(0, len(rows), 64)):
        # A limit that follows the source, as the others have: one runaway output would hold up its whole batch.
        limit = round(1.5 * len(batch[-1])) + 10
        results = translator.translate_batch(batch, beam_size=5, max_decoding_length=limit, asynchronous=True)
        waiting |= {tuple(row[:-1]): result for row, result in zip(batch, results, strict=True)}
    outputs = [" ".join(waiting[tuple(line.split())].result().hypotheses[0]) for line in lines]
print(f"Translated {len(lines)} sentences in {time.perf_counter() - started}s")
Path(output_file).write_text("".join(f"{output}\n" for output in outputs), encoding="utf-8")
