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
    results = translator.translate_batch([[*line.split(), "</s>"] for line in lines], beam_size=5, max_batch_size=32)
    outputs = [" ".join(result.hypotheses[0]) for result in results]
print(f"Translated {len(lines)} sentences in {time.perf_counter() - started}s")
Path(output_file).write_text("".join(f"{output}\n" for output in outputs), encoding="utf-8")
