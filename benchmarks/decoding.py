"""The speed of beam search, for our own Transformer and for pretrained models."""

import json
import os
import re
import statistics
from functools import partial
from pathlib import Path

import sacrebleu
from corpora import multi30k_lines, multi30k_subwords
from measuring import PROGRAMS, SEQSMITH, Bench, Figures, Finished, Results, alternate, run
from peers import fairseq_command, python_of
from races import generated_lines, train_translator
from throughput import Shape

_TINY = Shape(3, 2, 128, 512, 4, 0.0)
_DIALOGUES = 24


def beam(bench: Bench) -> Results:
    """Beam 5 on Multi30k's dev split. All have the same weights, which fairseq trained."""
    folder, checkpoint = multi30k_subwords(bench, 10_000), bench.kept / "translator.pt"
    if not checkpoint.exists():
        train_translator(folder, bench.scratch / "fairseq", _TINY, 2048, epochs=3)
        checkpoint.write_bytes((bench.scratch / "fairseq/checkpoint_last.pt").read_bytes())
    run(SEQSMITH, "fairseq import", checkpoint, "--data", folder / "bin", "--out run", cwd=bench.scratch)
    run(SEQSMITH, "export run --to ctranslate2 --out exported", cwd=bench.scratch)

    def figures(finished: Finished, outputs: list[str]) -> Figures:
        seconds = float(re.search(r"Translated .* sentences .*?in ([\d.]+)s", finished.text)[1])
        texts = [output.replace(" ", "").replace("▁", " ").strip() for output in outputs]
        bleu = sacrebleu.corpus_bleu(texts, multi30k_lines(bench, "valid")[1:]).score
        return {"sentences/s": len(outputs) / seconds, "peak GB": finished.gigabytes, "BLEU": bleu}

    def by_script(python: Path | str, engine: str, model: str, workers: int = 1) -> Figures:
        arguments = [python, PROGRAMS / "translate.py", engine, model, folder / "valid.src", "outputs", workers]
        finished = run(arguments, cwd=bench.scratch)
        return figures(finished, (bench.scratch / "outputs").read_text(encoding="utf-8").splitlines())

    def by_fairseq() -> Figures:
        flags = "--gen-subset valid --beam 5 --batch-size 64 --max-len-a 1.5 --max-len-b 10 --num-workers 0 --cpu"
        finished = run(fairseq_command("generate"), folder / "bin", flags, "--path", checkpoint)
        return figures(finished, generated_lines(finished))

    by_ctranslate2 = partial(by_script, python_of("ctranslate2"), "ctranslate2", "exported")
    programs = {
        "seqsmith": partial(by_script, SEQSMITH[0], "seqsmith", "run"),
        "fairseq": by_fairseq,
        "seqsmith, exported": partial(by_script, SEQSMITH[0], "seqsmith", "exported"),
        "CTranslate2": by_ctranslate2,
        "CTranslate2, a worker a core": partial(by_ctranslate2, os.cpu_count()),
    }
    return alternate(programs, bench.rounds)


def generate(bench: Bench) -> Results:
    """Beam 4 on SAMSum's first dev dialogues, beside transformers' own `generate` with two sizes of batch."""
    rows = json.loads((bench.data / "samsum/val.json").read_bytes())[:_DIALOGUES]
    texts = [f"summarize: {' '.join(row['dialogue'].split())}" for row in rows]
    (bench.scratch / "texts.json").write_text(json.dumps(texts))

    def measure(python: Path | str, arguments: str) -> Figures:
        finished = run([python, PROGRAMS / "generate.py", "texts.json", "outputs.json"], arguments, cwd=bench.scratch)
        outputs = json.loads((bench.scratch / "outputs.json").read_bytes())
        return {
            "dialogues/s": len(texts) / float(re.search(r"(?m)^took (.*)", finished.text)[1]),
            "peak GB": finished.gigabytes,
            "words an output": statistics.fmean(len(each.split()) for each in outputs),
        }

    programs = {}
    for model in ("google-t5/t5-small", "facebook/bart-base"):
        programs[f"{model}, seqsmith"] = partial(measure, SEQSMITH[0], f"seqsmith {model}")
        for size in (4, 12):
            by_generate = partial(measure, python_of("trainer"), f"transformers {model} {size}")
            programs[f"{model}, generate, {size} at a time"] = by_generate
    return alternate(programs, bench.rounds)
