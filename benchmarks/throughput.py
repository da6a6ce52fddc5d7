"""Target tokens a second in training. Every program has the same model, Adam, and batches of the same budget."""

import json
import re
import shutil
import sys
from collections import Counter
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from corpora import multi30k_subwords, write_lines
from measuring import PROGRAMS, SEQSMITH, Bench, Figures, Finished, Results, alternate, in_each_precision, run
from peers import fairseq_command, python_of


@dataclass(frozen=True)
class Shape:
    encoder_layers: int
    decoder_layers: int
    width: int
    ffn_width: int
    heads: int
    dropout: float
    pre_norm: bool = True

    def fairseq_flags(self) -> str:
        each = [f"embed-dim={self.width}", f"ffn-embed-dim={self.ffn_width}", f"attention-heads={self.heads}"]
        each += ["normalize-before"] * self.pre_norm
        return (
            f"--arch transformer --encoder-layers {self.encoder_layers} --decoder-layers {self.decoder_layers} "
            f"--dropout {self.dropout} {' '.join(f'--encoder-{flag} --decoder-{flag}' for flag in each)} "
            "--optimizer adam --clip-norm 1 --criterion label_smoothed_cross_entropy --label-smoothing 0.1 "
            "--num-workers 0 --disable-validation"
        )

    def flops_a_token(self, vocabulary: int) -> int:
        """In the linear layers and the output, forward and back, for a target token and a source token."""
        attention, feed_forward = 4 * self.width**2, 2 * self.width * self.ffn_width
        layers = self.encoder_layers * (attention + feed_forward) + self.decoder_layers * (2 * attention + feed_forward)
        return 6 * (layers + vocabulary * self.width)


SMALL = Shape(4, 4, 128, 256, 4, 0.3)
BASE = Shape(6, 6, 512, 2048, 8, 0.1, pre_norm=False)  # transformer_wmt_en_de
_OURS = [*SEQSMITH, "fairseq", "train"]
_SUBWORDS = 10_000


@dataclass(frozen=True)
class Training:
    folder: Path  # holds train.src, train.tgt and bin/
    scratch: Path
    shape: Shape
    batch_tokens: int
    updates: int
    untimed: int  # the first updates, which are slow

    def by_seqsmith(self, precision: str, flags: str = "--cpu") -> Figures:
        return self.by_fairseq_flags(_OURS, flags if precision == "fp32" else f"{flags} --{precision}")

    def by_fairseq_flags(self, command: list[object], flags: str = "--cpu", parts: int = 1) -> Figures:
        """seqsmith and fairseq form the very same batches from these."""
        shutil.rmtree(self.scratch / "model", ignore_errors=True)
        batches = f"--max-tokens {self.batch_tokens // parts} --update-freq {parts} --max-update {self.updates}"
        others = "--share-all-embeddings --lr 1e-4 --no-save --save-dir model --log-format json --log-interval 1"
        finished = run(
            command, self.folder / "bin", self.shape.fairseq_flags(), batches, others, flags, cwd=self.scratch
        )
        return self._rate(finished, r'train_inner.*"wpb": "([\d.]+)"')

    def by_loop(self, python: Path | str, loop: str, precision: str) -> Figures:
        settings = asdict(self.shape) | {
            "batch_tokens": self.batch_tokens,
            "updates": self.updates,
            "precision": precision,
        }
        finished = run([python, PROGRAMS / "loops.py", loop, self.folder, json.dumps(settings)], cwd=self.scratch)
        return self._rate(finished, r"^trained on (\d+)")

    def by_eole(self, precision: str) -> Figures:
        files = {side: self.folder / f"train.{side}" for side in ("src", "tgt")}
        counts = Counter(token for file in files.values() for token in file.read_text(encoding="utf-8").split())
        write_lines(self.scratch / "vocabulary", (f"{token}\t{count}" for token, count in counts.most_common()))
        shape = self.shape
        config = {
            "data": {"train": {f"path_{side}": str(file) for side, file in files.items()}},
            "src_vocab": "vocabulary",
            "share_vocab": True,
            "report_every": 1,
            "seed": 1,
            "model": {
                "architecture": "transformer",
                "layers": shape.encoder_layers,
                "heads": shape.heads,
                "hidden_size": shape.width,
                "word_vec_size": shape.width,
                "transformer_ff": shape.ffn_width,
                "share_embeddings": True,
                "share_decoder_embeddings": True,
                "generator_bias": False,
            },
            "training": {
                "batch_type": "tokens",
                "batch_size": self.batch_tokens,
                "normalization": "tokens",
                "optim": "adam",
                "compute_dtype": precision,
                "learning_rate": 1e-4,
                "max_grad_norm": 1,
                "label_smoothing": 0.1,
                "dropout": [shape.dropout],
                "attention_dropout": [0.0],
                "log_attention_entropy": False,
                "train_steps": self.updates,
                "num_workers": 0,
                "bucket_size": 29_000,
                "model_path": "eole",
                "self_attn_backend": "pytorch",
                "param_init_method": "xavier_uniform",
            },
        }
        (self.scratch / "eole.yaml").write_text(json.dumps(config))
        finished = run(python_of("eole"), "-m eole.bin.main train --config eole.yaml", cwd=self.scratch)
        return self._rate(finished, r"bsz: *\d+/ *(\d+)/")

    def _rate(self, finished: Finished, tokens_pattern: str) -> Figures:
        """Each update prints its tokens, and is timed from outside by when that line comes."""
        found = [(at, float(match[1])) for at, line in finished.lines if (match := re.search(tokens_pattern, line))]
        (started, _), *timed = found[self.untimed - 1 :]
        rate = sum(tokens for _, tokens in timed) / (timed[-1][0] - started)
        return {"target tokens/s": rate, "untimed seconds": started - found[0][0], "peak GB": finished.gigabytes}


def _products(shape: Shape, precision: str) -> Figures:
    """The rate if a step were nothing but its matrix products, all as fast as the best one here."""
    flops = float(run([sys.executable, PROGRAMS / "products.py", precision]).text)
    return {"target tokens/s": flops / shape.flops_a_token(_SUBWORDS), "GFLOP/s": flops / 1e9}


def small(bench: Bench) -> Results:
    training = Training(multi30k_subwords(bench, _SUBWORDS), bench.scratch, SMALL, 4096, updates=18, untimed=6)
    programs = {
        **in_each_precision("seqsmith", training.by_seqsmith),
        "fairseq, fp32": partial(training.by_fairseq_flags, fairseq_command("train")),
        **in_each_precision("Eole", training.by_eole),
        **in_each_precision("Seq2SeqTrainer", partial(training.by_loop, python_of("trainer"), "trainer")),
        **in_each_precision("matrix products alone", partial(_products, SMALL)),
    }
    return alternate(programs, bench.rounds)


def base(bench: Bench) -> Results:
    training = Training(multi30k_subwords(bench, _SUBWORDS), bench.scratch, BASE, 8000, updates=4, untimed=1)
    programs = {
        **in_each_precision("seqsmith", training.by_seqsmith),
        "fairseq, fp32": partial(training.by_fairseq_flags, fairseq_command("train")),
        "fairseq, fp32, in four parts": partial(training.by_fairseq_flags, fairseq_command("train"), parts=4),
        **in_each_precision("matrix products alone", partial(_products, BASE)),
    }
    return alternate(programs, bench.rounds)
