"""Lists on the disk, and scoring in bounded memory by means of them."""

import gc
import random
import tracemalloc

import pytest
import sacrebleu
from toy import reversals, write_tsv

import seqsmith
from seqsmith import spilled
from seqsmith.api.score import score_files
from seqsmith.metrics.scoring import score
from seqsmith.spilled import Spilled


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(spilled, "BLOCK_ITEMS", 16)


def sentences(count, seed):
    generator = random.Random(seed)
    return [" ".join(generator.choices(["the", "cat", "sat", "on", "mats"], k=7)) for _ in range(count)]


def peak_bytes(work):
    gc.collect()
    gc.disable()  # so that the peak does not depend on when it would have run
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.parametrize("count", [0, 1, 16, 17, 32, 100])
def test_it_reads_as_a_list_does(count):
    plain = [(number, str(number)) for number in range(count)]
    items = Spilled(iter(plain))
    assert (len(items), list(items), items[3::5], items[::-1]) == (count, plain, plain[3::5], plain[::-1])
    assert [(each, items[-1]) for each in items] == [(each, plain[-1]) for each in plain]
    with pytest.raises(IndexError):
        items[count]


@pytest.mark.parametrize("with_a_second", [0, 40, 100])
def test_scores_and_signatures_over_many_blocks_are_sacrebleus(with_a_second):
    outputs, first, second = sentences(100, 0), sentences(100, 1), sentences(with_a_second, 2)
    streams = [first, second + [None] * (100 - len(second))][: 1 + bool(second)]
    found = score(outputs, [[text for text in row if text] for row in zip(*streams, strict=True)], ["bleu", "chrf"])
    for name, metric in {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF()}.items():
        assert found.metrics[name] == round(metric.corpus_score(outputs, streams).score, 4)
        assert found.signatures[name] == str(metric.get_signature())


def test_blocks_change_nothing_in_an_evaluation(trained, monkeypatch):
    model, rows = seqsmith.load(trained), reversals(70, seed=3)
    in_blocks = model.evaluate(rows)
    monkeypatch.setattr(spilled, "BLOCK_ITEMS", 4096)
    whole = model.evaluate(rows)
    for part in ("metrics", "calibration"):
        assert in_blocks[part] == pytest.approx(whole[part], abs=1e-3)


@pytest.mark.parametrize("command", ["score", "evaluate"])
def test_more_rows_take_next_to_no_more_memory(command, trained, tmp_path):
    model, scoring = seqsmith.load(trained), {"metric": ["accuracy", "ser", "chrf"]}

    def peak_for(count):
        file = write_tsv(tmp_path / "rows.tsv", reversals(50) * (count // 50))
        if command == "score":
            return peak_bytes(lambda: score_files(file, [file], None, scoring, lambda _: None))
        return peak_bytes(lambda: model.evaluate(file, metric="loss"))

    peak_for(50)  # for the imports
    # One of Python's own tables, such as that of its names, may happen to grow during a try.
    most = peak_for(1000) + 1000 * 300
    assert any(peak_for(2000) < most for _ in range(3))
