"""The whole command's time to a given dev score. A schedule that decays needs a run of its own for each budget."""

import json
import re
import statistics
import sys
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from tempfile import mkdtemp

import sacrebleu
from corpora import korean_jamo, multi30k_files, multi30k_lines, multi30k_subwords
from measuring import SEQSMITH, Bench, Figures, Finished, Results, run
from peers import fairseq_command, python_of
from throughput import Shape

import seqsmith

_SIGMORPHON = Shape(4, 4, 128, 512, 4, 0.1).fairseq_flags() + (
    " --share-decoder-input-output-embed --attention-dropout 0.1 --activation-dropout 0.1 --lr 1e-3 --batch-size 256"
    " --lr-scheduler inverse_sqrt --warmup-init-lr 1e-7 --warmup-updates 1000 --seed 1917 --cpu"
)
_UPDATES, _UPDATES_A_POINT = 2000, 250
_BLEU = 33
_ACCURACY_FIGURE, _BLEU_FIGURE = "dev accuracy", "dev BLEU"


def korean(bench: Bench) -> Results:
    folder = korean_jamo(bench)
    results = _sigmorphon_recipe(bench, folder)
    (goal,) = results[f"fairseq, {_UPDATES} updates"]
    files = [[bench.data / f"g2p/kor_{split}.tsv"] for split in ("train", "dev")]
    ours, _ = _ours_until(
        bench, *files, "accuracy", _ACCURACY_FIGURE, goal[_ACCURACY_FIGURE], (15, 20, 25, 30, 45, 60, 90), "best"
    )
    return _with_crossings(
        results | ours | _yoyodyne_lstm(bench, folder, goal), _ACCURACY_FIGURE, goal[_ACCURACY_FIGURE]
    )


def icelandic(bench: Bench) -> Results:
    """800 words. The goal is the best dev score of Yoyodyne's two monotonic models."""
    files = [bench.data / f"g2p/ice_{split}.tsv" for split in ("train", "dev")]
    aligning = run(
        python_of("yoyodyne").with_name("maxwell-train"),
        "--target_sep ' ' --epochs 3 --output edits.pkl --train",
        files[0],
        cwd=bench.scratch,
    )
    encoder = {"class_path": "yoyodyne.models.modules.LSTMEncoder", "init_args": {"hidden_size": 200}}
    shape = {"source_encoder": encoder, "decoder_hidden_size": 200}
    data = {"train": str(files[0]), "val": str(files[1]), "target_sep": " ", "batch_size": 16}
    results: Results = {}
    for name, more, before in (("Transducer", {"sed_path": "edits.pkl"}, aligning.seconds), ("HardAttention", {}, 0)):
        model = {"class_path": f"yoyodyne.models.{name}LSTMModel", "init_args": shape | more}
        for point, (figures,) in _yoyodyne(bench, model, data, seconds=180, stopping={"patience": 10}).items():
            results[point.replace(",", f" {name},")] = [figures | {"seconds": figures["seconds"] + before}]
    goal = max(each[_ACCURACY_FIGURE] for (each,) in results.values())
    ours, _ = _ours_until(bench, files[:1], files[1:], "accuracy", _ACCURACY_FIGURE, goal, (15, 20, 30, 60), "best")
    return _with_crossings(results | ours, _ACCURACY_FIGURE, goal)


def multi30k(bench: Bench) -> Results:
    files = [multi30k_files(bench, split) for split in ("train", "valid")]
    results, plan = _ours_until(bench, *files, "bleu", _BLEU_FIGURE, _BLEU, (40, 50, 60, 90, 120, 180))
    folder = multi30k_subwords(bench, plan["vocab_size"])
    shape = Shape(**{field.name: plan[field.name] for field in fields(Shape) if field.name in plan})
    for epochs in (4, 6, 8, 12, 16):
        out = bench.scratch / f"fairseq-{epochs}"
        figures = train_translator(folder, out, shape, plan["batch_tokens"], epochs)
        outputs = _generate(folder, out / "checkpoint_last.pt", "--remove-bpe sentencepiece")
        figures[_BLEU_FIGURE] = sacrebleu.corpus_bleu(outputs, multi30k_lines(bench, "valid")[1:]).score
        results[f"fairseq, {epochs} epochs"] = [_shown(figures)]
        if figures[_BLEU_FIGURE] >= _BLEU:
            break
    return _with_crossings(results, _BLEU_FIGURE, _BLEU)


def _with_crossings(results: Results, figure: str, goal: float) -> Results:
    """Add when each tool first gets there, on a straight line between its medians before and after."""
    before: dict[str, tuple[float, float]] = {}
    crossings: Results = {}
    for program, rounds in results.items():
        tool = program.partition(",")[0]
        seconds, score = (statistics.median(each[key] for each in rounds) for key in ("seconds", figure))
        if score < goal:
            before[tool] = seconds, score
        elif (name := f"{tool} at {goal:.3g}") not in crossings:
            earlier, lower = before.get(tool, (seconds, 0))
            crossings[name] = [{"seconds": earlier + (seconds - earlier) * (goal - lower) / (score - lower)}]
    return results | crossings


def train_translator(folder: Path, out: Path, shape: Shape, batch_tokens: int, epochs: int) -> Figures:
    """fairseq with the nearest that it has to our schedule, at the rate that we give AdamW."""
    sides = [(folder / f"train.{side}").read_text(encoding="utf-8").splitlines() for side in ("src", "tgt")]
    tokens = sum(1 + max(len(line.split()) for line in pair) for pair in zip(*sides, strict=True))
    # Its budget counts padding, and ours does not.
    most_tokens, updates = round(1.25 * batch_tokens), epochs * tokens // batch_tokens
    rate = 0.0025 * (128 / shape.width) ** 0.5
    finished = run(
        fairseq_command("train"),
        folder / "bin",
        shape.fairseq_flags(),
        f"--share-all-embeddings --adam-betas '(0.9, 0.98)' --weight-decay 0.1 --lr {rate}",
        f"--lr-scheduler polynomial_decay --warmup-updates {updates // 10} --total-num-update {updates}",
        f"--max-update {updates} --max-tokens {most_tokens} --no-epoch-checkpoints --cpu --save-dir",
        out,
    )
    return {"seconds": finished.seconds, "peak GB": finished.gigabytes}


def _ours_until(
    bench: Bench,
    train: list[Path],
    valid: list[Path],
    metric: str,
    figure: str,
    goal: float,
    budgets: Iterable[int],
    model: str = "auto",
) -> tuple[Results, dict]:
    """Larger and larger budgets, a seed for each round, until the median gets there. Also the last one's settings."""
    results: Results = {}
    for seconds in budgets:
        rounds = results[f"seqsmith, --time {seconds}s"] = []
        for seed in range(1, bench.rounds + 1):
            out = Path(mkdtemp(dir=bench.scratch))
            flags = f"--model {model} --time {seconds}s --seed {seed} --precision fp32 --device cpu --out"
            finished = run(SEQSMITH, "train", train, "--valid", valid, flags, out, cwd=bench.scratch)
            scores = run(SEQSMITH, "evaluate", [f"{out}@last"], valid, "--beam 5 --json").text
            score = json.loads(scores[scores.index('{"examples"') :].splitlines()[0])["metrics"][metric]
            rounds.append(_shown({"seconds": finished.seconds, "peak GB": finished.gigabytes, figure: score}))
        if statistics.median(each[figure] for each in rounds) >= goal:
            break
    return results, seqsmith.Run(out).settings


def _sigmorphon_recipe(bench: Bench, folder: Path) -> Results:
    flags = (
        f"--max-update {_UPDATES} --save-interval-updates {_UPDATES_A_POINT} --no-epoch-checkpoints --save-interval 999"
    )
    finished = run(fairseq_command("train"), folder / "bin", _SIGMORPHON, flags, cwd=bench.scratch)
    targets, results = (folder / "valid.tgt").read_text(encoding="utf-8").splitlines(), {}
    for seconds, line in finished.lines:
        if saved := re.search(r"Saved checkpoint (\S+_(\d+)\.pt)", line):
            outputs = _generate(folder, bench.scratch / saved[1], "")
            accuracy = 100 * statistics.fmean(map(str.__eq__, outputs, targets))
            figures = {"seconds": seconds, "peak GB": finished.gigabytes, _ACCURACY_FIGURE: accuracy}
            results[f"fairseq, {saved[2]} updates"] = [_shown(figures)]
    return results


def _generate(folder: Path, checkpoint: Path, flags: str) -> list[str]:
    flags += " --gen-subset valid --beam 5 --cpu --path"
    return generated_lines(run(fairseq_command("generate"), folder / "bin", flags, checkpoint))


def generated_lines(finished: Finished) -> list[str]:
    """The outputs of fairseq-generate, in the order of its inputs."""
    outputs = {int(row): output for row, output in re.findall(r"(?m)^D-(\d+)\t.*\t(.*)", finished.text)}
    return [outputs[row] for row in range(len(outputs))]


def _yoyodyne_lstm(bench: Bench, folder: Path, goal: Figures) -> Results:
    """With attention, until it gets there or has had fairseq's time."""
    encoder = {"class_path": "yoyodyne.models.modules.LSTMEncoder", "init_args": {"hidden_size": 256}}
    model = {
        "class_path": "yoyodyne.models.SoftAttentionLSTMModel",
        "init_args": {"source_encoder": encoder, "decoder_hidden_size": 256, "label_smoothing": 0.1},
    }
    data = {"train": str(folder / "train.tsv"), "val": str(folder / "valid.tsv"), "source_sep": " ", "target_sep": " "}
    stopping = {"patience": 999, "stopping_threshold": goal[_ACCURACY_FIGURE] / 100 - 1e-4}
    return _yoyodyne(bench, model, data, goal["seconds"], stopping)


def _yoyodyne(bench: Bench, model: dict, data: dict, seconds: float, stopping: dict) -> Results:
    """A point for each new best. Its validation is greedy."""
    stopping = stopping | {"monitor": "val_accuracy", "mode": "max", "verbose": True}
    config = {
        "seed_everything": 1,
        "data": data | {"model_dir": "yoyodyne"},
        "model": model,
        "trainer": {
            "accelerator": "cpu",
            "max_time": {"seconds": round(seconds)},
            "gradient_clip_val": 3,
            "enable_progress_bar": False,
            "num_sanity_val_steps": 0,
            "callbacks": [{"class_path": "lightning.pytorch.callbacks.EarlyStopping", "init_args": stopping}],
        },
        "checkpoint": {"monitor": "val_accuracy", "mode": "max", "verbose": True},
    }
    (bench.scratch / "yoyodyne.yaml").write_text(json.dumps(config))
    finished = run(python_of("yoyodyne").with_name("yoyodyne"), "fit --config yoyodyne.yaml", cwd=bench.scratch)
    return {
        f"Yoyodyne, {int(best[1]) + 1} epochs": [
            {"seconds": moment, "peak GB": finished.gigabytes, _ACCURACY_FIGURE: round(100 * float(best[2]), 2)}
        ]
        for moment, line in finished.lines
        if (best := re.search(r"Epoch (\d+), .*'val_accuracy' reached ([\d.]+)", line))
    }


def _shown(figures: Figures) -> Figures:
    print(figures, file=sys.stderr, flush=True)
    return figures
