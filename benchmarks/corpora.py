"""The public data as each tool wants it."""

import gzip
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import sentencepiece
from measuring import SEQSMITH, Bench, run

_MULTI30K = {"train": "train", "valid": "val", "test": "test_2016_flickr"}


def write_lines(file: Path, lines: Iterable[str]) -> None:
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def binarize(folder: Path, flags: str) -> None:
    """From train.src, valid.tgt and so on into bin/. Our preprocess writes the same bytes as fairseq's."""
    run(
        SEQSMITH,
        "fairseq preprocess -s src -t tgt --trainpref train --validpref valid --destdir bin",
        flags,
        cwd=folder,
    )


def multi30k_files(bench: Bench, split: str) -> list[Path]:
    return [bench.data / f"multi30k/{_MULTI30K[split]}.{language}.gz" for language in ("en", "de")]


def multi30k_lines(bench: Bench, split: str) -> list[list[str]]:
    return [gzip.decompress(file.read_bytes()).decode().strip().split("\n") for file in multi30k_files(bench, split)]


def multi30k_subwords(bench: Bench, size: int) -> Path:
    folder = bench.kept / f"multi30k-{size}"
    if not (folder / "bin").exists():
        folder.mkdir(exist_ok=True)
        english, german = multi30k_lines(bench, "train")
        options = {"model_type": "bpe", "vocab_size": size, "character_coverage": 1.0, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(english + german), model_prefix=folder / "subwords", **options
        )
        subwords = sentencepiece.SentencePieceProcessor(str(folder / "subwords.model"))
        for split in _MULTI30K:
            for side, lines in zip(("src", "tgt"), multi30k_lines(bench, split), strict=True):
                write_lines(folder / f"{split}.{side}", map(" ".join, subwords.encode(lines, out_type=str)))
        binarize(folder, "--joined-dictionary")
    return folder


def korean_jamo(bench: Bench) -> Path:
    folder = bench.kept / "korean"
    if not (folder / "bin").exists():
        folder.mkdir(exist_ok=True)
        for split, name in (("train", "train"), ("valid", "dev")):
            lines = (bench.data / f"g2p/kor_{name}.tsv").read_text(encoding="utf-8").splitlines()
            rows = [line.split("\t") for line in lines]
            rows = [(" ".join(unicodedata.normalize("NFD", word)), phones) for word, phones in rows]
            write_lines(folder / f"{split}.src", (jamo for jamo, _ in rows))
            write_lines(folder / f"{split}.tgt", (phones for _, phones in rows))
            write_lines(folder / f"{split}.tsv", map("\t".join, rows))
        binarize(folder, "--tokenizer space --thresholdsrc 5 --thresholdtgt 5")
    return folder
