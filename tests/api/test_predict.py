import json
import math
import os
import shutil
import subprocess
import threading
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest
from systems import needs_posix
from toy import command, reversals, run_process, write_tsv

import seqsmith
from seqsmith.answering import windows
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.models.decoding.search import Hypothesis
from seqsmith.outputs.tables import TABLE_SUFFIXES

WORDS = [word for word, _ in reversals(60, seed=5)]
READERS = {
    ".csv": lambda file: pd.read_csv(file, dtype={"item": str}),
    ".tsv": lambda file: pd.read_csv(file, sep="\t", dtype={"item": str}),
    ".xlsx": lambda file: pd.read_excel(file, dtype={"item": str}),
    ".jsonl": lambda file: pd.read_json(file, lines=True, dtype={"item": str}),
    ".parquet": pd.read_parquet,
}


@pytest.fixture
def words():
    Path("words.txt").write_text("\n".join(WORDS))
    return "words.txt"


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(windows, "_MOST_ROWS", 16)


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_a_table_has_the_users_columns_and_a_row_for_each_candidate(cli, trained, suffix):
    Path("sheet.csv").write_text("item,word,note\n007,abc,첫째\n008,hed,second\n", encoding="utf-8")
    assert cli("predict", trained.path, "sheet.csv", "--nbest=2", f"--out=a{suffix}").status == 0
    table, model = READERS[suffix](f"a{suffix}"), seqsmith.load(trained)
    assert list(table.columns) == ["item", "word", "note", "rank", "prediction", "score", "probability"]
    assert table.iloc[0, :5].tolist() == ["007", "abc", "첫째", 1, "C B A"]
    expected = [math.exp(model.log_probability(*row)) for row in zip(table.word, table.prediction, strict=True)]
    assert (table["rank"].tolist(), table.probability.tolist()) == ([1, 2, 1, 2], pytest.approx(expected, rel=1e-3))


def test_the_same_table_on_the_terminal_and_in_python(cli, trained):
    rows = seqsmith.load(trained).predict_table([{"word": "abc", "n": 1}], source="word", out="a.jsonl")
    assert (rows[0]["n"], rows[0]["prediction"], json.loads(Path("a.jsonl").read_text())) == (1, "C B A", rows[0])
    Path("a.txt").write_text("abc\n\n")
    lines = [line.split("\t")[:3] for line in cli("predict", trained.path, "a.txt", "--keep-columns").out.splitlines()]
    assert lines == [["source", "rank", "prediction"], ["abc", "1", "C B A"], ["", "1", ""]]


def test_a_frame_is_read_as_rows(trained):
    assert seqsmith.load(trained).predict(pd.DataFrame({"id": [7, 8], "word": ["abc", "de"]})) == ["C B A", "E D"]


def test_a_submission_keeps_its_ids_under_a_name_that_can_be_chosen(cli, trained):
    Path("a.jsonl").write_text(json.dumps({"header": {"dialogueID": "x7"}, "source": "abc"}))
    assert "column dialogueID" in cli("predict", trained.path, "a.jsonl", "--out=a.csv").err
    assert Path("a.csv").read_bytes() == b"dialogueID,prediction\r\nx7,C B A\r\n"
    cli("predict", trained.path, "a.jsonl", "--out=a.tsv", "--id=header.dialogueID", "--id-name=id", "--column=summary")
    assert Path("a.tsv").read_bytes() == b"id\tsummary\nx7\tC B A\n"


def test_a_folder(cli, trained):
    Path("in").mkdir()
    write_tsv(Path("in/1.tsv"), [("abc", "?")]), write_tsv(Path("in/2.tsv"), [("de", "?")])
    found = cli("predict", trained.path, "in", "--keep-columns", "--json").records
    assert [(Path(each["file"]).name, each["prediction"]) for each in found] == [("1.tsv", "C B A"), ("2.tsv", "E D")]


def test_control_characters_never_reach_the_terminal(cli, trained, words):
    Path("odd.py").write_text("def odd(text): return text + '\\t\\x1b[2J'")
    for flags, tabs in (([], 1), (["--nbest=2"], 3)):
        line = cli("predict", trained.path, words, "--postprocess=odd.py:odd", *flags).out.split("\n")[0]
        assert ("\x1b" in line, line.count("\t")) == (False, tabs)


@pytest.mark.parametrize("flags", [[], ["--sample", "--seed=1", "--temperature=3"]])
def test_windows_change_no_output_and_no_notice(cli, trained, monkeypatch, flags):
    Path("a.txt").write_text("\n".join([*WORDS, "abz", *WORDS, "zz"]))
    whole = cli("predict", trained.path, "a.txt", *flags)
    monkeypatch.setattr(windows, "_MOST_ROWS", 16)
    assert cli("predict", trained.path, "a.txt", *flags) == whole
    assert "2 inputs (the first is number 61)" in whole.err


def test_an_endless_pipe_is_answered_as_it_comes(trained):
    with subprocess.Popen(command("predict", trained.path), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"abc\n" * 600)
        process.stdin.flush()
        assert process.stdout.readline().strip() == b"C B A"
        process.kill()


def test_memory_does_not_grow_with_the_input(cli, trained, monkeypatch):
    monkeypatch.setattr(windows, "_MOST_ROWS", 128)
    monkeypatch.setattr(NetworkPredictor, "generate", lambda _, sources, *__: [[Hypothesis([5], -1.0)]] * len(sources))

    def peak(lines):
        Path("a.txt").write_text("abcdef\n" * lines)
        tracemalloc.start()
        cli("predict", trained.path, "a.txt", "--keep-columns", "--out=a.csv")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert Path("a.csv").read_text().count("\n") == lines + 1
        return most

    assert peak(500) + 300_000 > peak(6000)


@pytest.mark.parametrize("out", ["a.txt", "a.xlsx"])
def test_typed_again_after_a_stop_it_goes_on(cli, trained, words, small_windows, monkeypatch, out):
    decoded, generate = [], NetworkPredictor.generate

    def until_thirty(self, sources, *arguments):
        if 30 <= len(decoded) + len(sources) < 40 + len(sources) and not Path("stopped").exists():
            Path("stopped").touch()
            raise KeyboardInterrupt
        decoded.extend(sources)
        return generate(self, sources, *arguments)

    monkeypatch.setattr(NetworkPredictor, "generate", until_thirty)
    Path(out).write_text("old")
    stopped = cli("predict", trained.path, words, "--out", out)
    assert (stopped.status, "goes on from there" in stopped.err, Path(out).read_text()) == (130, True, "old")
    assert "were made before a stop" in cli("predict", trained.path, words, "--out", out).err
    found = Path(out).read_text().splitlines() if out == "a.txt" else pd.read_excel(out).prediction.tolist()
    assert (len(decoded), list(Path().glob(".*"))) == (len(WORDS), [])
    assert found == seqsmith.load(trained).predict(WORDS)


def test_what_was_kept_is_not_used_for_other_inputs_or_settings(cli, trained, words, small_windows):
    Path("fussy.py").write_text(
        f"def check(text):\n    assert text != {seqsmith.load(trained).predict(WORDS[-1])!r}\n    return 'x'"
    )
    assert cli("predict", trained.path, words, "--out=a.txt", "--postprocess=fussy.py:check").status == 2
    Path("fussy.py").write_text("def check(text): return text")
    assert "before a stop" not in cli("predict", trained.path, words, "--out=a.txt", "--postprocess=fussy.py:check").err
    assert "x" not in Path("a.txt").read_text()


def test_no_output_lands_on_an_input_or_in_a_run(cli, trained, words):
    run = shutil.copytree(trained.path, "run")
    Path("data").mkdir()
    pairs = write_tsv(Path("data/a.tsv"), reversals(5))
    os.link(words, "link.txt")
    weights = next(Path(run).glob("checkpoints/*/model.safetensors"))
    before = {file: file.read_bytes() for file in (pairs, weights, Path(words))}
    assert cli("evaluate", run, "data", "--per-example", pairs).is_refusal("overwrite the data")
    assert cli("evaluate", run, pairs, "--per-example=x.html", "--report=x.html").is_refusal("Two outputs")
    assert cli("predict", run, words, "--out=link.txt").is_refusal("overwrite the data")
    assert cli("evaluate", run, pairs, "--per-example", weights).is_refusal("inside the run")
    assert cli("predict", run, words, "--out=run/new.txt").is_refusal("inside the run")
    assert cli("export", run, "--to=huggingface", "--out=run/hf").is_refusal("inside the run")
    with Path(words).open() as piped:
        assert "overwrite the data" in run_process("predict", run, "--out", words, stdin=piped).stderr
    assert {file: file.read_bytes() for file in before} == before


@needs_posix("named pipes")
def test_a_named_pipe_is_written_once(cli, trained, words):
    os.mkfifo("pipe")
    found = []
    reader = threading.Thread(target=lambda: found.append(Path("pipe").read_text()))
    reader.start()
    assert cli("predict", trained.path, words, "--out=pipe").status == 0
    reader.join()
    assert found[0].splitlines() == seqsmith.load(trained).predict(WORDS)


def test_per_example_is_a_table_with_the_users_columns_and_every_reference(cli, trained):
    Path("a.csv").write_text("id,word,first,second\n007,abc,A B C,C B A\n")
    flags = ["--source=word", "--target=first", "--target=second"]
    cli("evaluate", trained.path, "a.csv", *flags, "--per-example=b.csv")
    cli("evaluate", trained.path, "a.csv", *flags, "--per-example=b.out")
    table, record = pd.read_csv("b.csv", dtype={"id": str}), json.loads(Path("b.out").read_text())
    assert table.iloc[0, :6].tolist() == ["007", "abc", "A B C", "C B A", "C B A", True]
    expected = seqsmith.load(trained).log_probability("abc", ["A B C", "C B A"])
    assert (record["id"], record["source"], record["reference_log_probabilities"]) == (
        "007",
        "abc",
        pytest.approx(expected, abs=1e-4),
    )


def test_listings_are_written_by_the_same_writer(cli, trained):
    cli("checkpoints", trained.path, "--out=a.xlsx")
    assert pd.read_excel("a.xlsx")["metrics.accuracy"].max() == trained.best["accuracy"]
    cli("pairs", write_tsv(Path("a.tsv"), reversals(3)), "--out=a.parquet")
    assert list(pd.read_parquet("a.parquet").itertuples(index=False, name=None)) == reversals(3)


def test_arguments_of_the_wrong_kind(trained):
    frame = pd.DataFrame(reversals(20), columns=["source", "target"])
    assert [each.code for each in seqsmith.check([frame, frame], quiet=True).findings] == ["not-a-table"]
    with pytest.raises(seqsmith.UserError, match="True"):
        seqsmith.load(trained).evaluate(frame, per_example=True)
