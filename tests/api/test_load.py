import json
import math
import os
import select
import shutil
import subprocess
from pathlib import Path

import pytest
from systems import WINDOWS, needs_posix
from toy import command, reversals, run_process, train, write_tsv

import seqsmith


@pytest.fixture(scope="module")
def model(trained):
    return seqsmith.load(trained)


def test_one_line_out_for_each_line_in(trained):
    result = run_process("predict", trained.path, input="abcdef\n\nab\n  \nhgf")
    assert (result.returncode, result.stdout, result.stderr) == (0, "F E D C B A\n\nB A\n\nF G H\n", "")


def test_one_string_or_many_give_the_same_answers(model):
    words = [word for word, _ in reversals(30, seed=9)]
    assert model.predict(words) == [model.predict(word) for word in words]
    assert model.predict([]) == []


def test_json_has_the_best_and_the_nbest(cli, trained, model):
    (record,) = cli("predict", trained, write_tsv(Path("in.tsv"), [("abc", "ignored")]), "--nbest=3", "--json").records
    assert (record["prediction"], record["score"]) == ("C B A", record["nbest"][0]["score"])
    assert [each["prediction"] for each in record["nbest"]] == [text for text, _ in model.nbest("abc", 3)]


def test_sampling_varies_but_follows_a_seed_whatever_the_batch(model):
    options = {"sample": True, "temperature": 3, "seed": 7}
    drawn = model.predict(["abc"] * 10, **options)
    assert len(set(drawn)) > 1
    assert model.predict(["hgfed", "abc", "abc"], **options)[1:] == drawn[:2]
    assert model.predict(["abc"] * 10, **options | {"seed": 8}) != drawn


def test_cap_hits_unknown_symbols_and_long_inputs_are_told(model, capsys):
    assert model.predict(["abcd", "ab"], max_length=3, beam=1) == ["D C B", "B A"]
    assert "1 of 2 outputs reached the length cap" in capsys.readouterr().err
    model.predict(["aßc", "a" * 5000])
    told = capsys.readouterr().err
    assert "'ß'" in told
    assert "Cut 1 input" in told


def test_per_example_ranks_candidate_forms(cli, trained, model):
    data = write_tsv(Path("forms.tsv"), [("abc", "C B A"), ("abc", "C A B"), ("abc", "C B Ω")])
    result = cli("evaluate", trained, data, "--per-example=rows.jsonl", "--json")
    right, wrong, _ = rows = [json.loads(line) for line in Path("rows.jsonl").read_bytes().splitlines()]
    assert [row["correct"] for row in rows] == [True, False, False]
    assert right["symbols"] == ["C", "B", "A", "</s>"]
    assert right["log_probability"] == pytest.approx(sum(right["symbol_log_probabilities"]))
    assert wrong["log_probability"] < math.log(0.01) < right["log_probability"] < 0
    assert model.log_probability("abc", "C A B") == pytest.approx(wrong["log_probability"], abs=1e-4)
    assert result.json["metrics"]["loss"] == pytest.approx(-sum(row["log_probability"] for row in rows) / 12, abs=1e-5)
    assert "cannot spell 1 of 3 targets" in result.err


def test_evaluate_equals_predict_and_then_score(cli, trained):
    pairs = [(source, target + " A" * (number % 3)) for number, (source, target) in enumerate(reversals(40, seed=3))]
    data = write_tsv(Path("data.tsv"), pairs)
    Path("hyp").write_text(cli("predict", trained, data).out)
    scored = cli("score", "hyp", write_tsv(Path("ref"), [pair[1:] for pair in pairs]), "--json").json
    evaluated = cli("evaluate", trained, data, "--json").json
    assert evaluated["metrics"].pop("loss") > 0
    assert evaluated["metrics"] == scored["metrics"]


def test_postprocessing_and_escaped_newlines(cli, trained):
    Path("tidy.py").write_text("def stack(text):\n    return text.replace(' ', '\\n')\n")
    words = write_tsv(Path("words"), [("abc",)])
    assert cli("predict", trained, words, "--postprocess=tidy.py:stack").out == "C\\nB\\nA\n"
    assert cli("predict", trained, words, "--postprocess=tidy.py:other").is_refusal("names no function")


def test_missing_damaged_and_newer_runs_get_one_message(cli, trained, toy_file):
    copy = Path(shutil.copytree(trained.path, "home/korean"))
    assert cli("predict", "koraen", toy_file).is_refusal("no run 'koraen'", "Did you mean korean?")
    for file in copy.glob("checkpoints/*/model.safetensors"):
        file.write_bytes(file.read_bytes()[:-4] + b"oops")
    assert cli("predict", "korean", toy_file).is_refusal("model.safetensors is damaged")
    (copy / "run.json").write_text('{"format": 99}')
    assert cli("predict", "korean", toy_file).is_refusal("format 99", "Upgrade")


def test_candidates_are_ranked_in_one_call_and_a_mistyped_one_is_told(model, capsys):
    right, wrong, _ = model.log_probability("abc", ["C B A", "A B C", "CBA"])
    assert right == pytest.approx(model.log_probability("abc", "C B A"), abs=1e-5)
    assert right > wrong
    assert "lacks 'CBA'" in capsys.readouterr().err
    with pytest.raises(seqsmith.UserError, match="trained without features"):
        model.predict("abc", features="V;PST")


@needs_posix("pseudo-terminal; test_systems.py uses its console")
def test_a_terminal_gets_each_answer_before_the_next_line(trained):
    ours, theirs = os.openpty()
    with subprocess.Popen(command("predict", trained.path), stdin=theirs, stdout=theirs) as process:
        os.close(theirs)
        os.write(ours, b"abc\n")
        screen = b""
        while b"C B A" not in screen and select.select([ours], [], [], 60)[0]:
            screen += os.read(ours, 100)
        os.write(ours, b"\x04")
    assert (b"C B A" in screen, process.returncode) == (True, 0)


@needs_posix("pseudo-terminal")
def test_a_typed_chat_can_be_edited_and_outlives_a_line_that_is_not_text(trained):
    ours, theirs = os.openpty()
    environment = os.environ | {"LC_ALL": "C.UTF-8", "TERM": "xterm", "PYTHONIOENCODING": "utf-8:strict"}
    with subprocess.Popen(command("chat", trained.path), stdin=theirs, stdout=theirs, env=environment) as process:
        screen, left, up = b"", "\x1b[D", "\x1b[A"
        for keys in ("ab한\x7fc", "\udcb0\udca1", f"ab{left}d", up, "/exit"):
            shown = len(screen)
            while b"> " not in screen[shown:] and select.select([ours], [], [], 60)[0]:
                screen += os.read(ours, 1)
            os.write(ours, os.fsencode(keys + "\n"))
    os.close(theirs)
    assert (screen.count(b"C B A"), screen.count(b"B D A"), process.returncode) == (1, 2, 0)


def test_near_misses_get_the_right_hint(cli, trained, toy_file):
    assert cli("predict", trained, "abc").is_refusal("then type abc" if WINDOWS else "echo abc | seqsmith predict")
    assert cli("evaluate", toy_file, trained).is_refusal("the run comes first")
    assert cli("evaluate", trained, write_tsv(Path("words"), [("abc",)])).is_refusal("too few for a pair")
    assert cli("train", "--valid", toy_file, toy_file).is_refusal("--valid took both names")
    assert cli("resume", trained, "--lr=0.1").is_refusal("train --model RUN")
    Path("settings.yaml").write_text("learning_rate: 0.1\n")
    assert cli("train", "settings.yaml").is_refusal("--config settings.yaml")
    assert cli("train", toy_file, "--config=settings.yaml").is_refusal("Did you mean lr?")


def test_pairs_have_their_source_first_whatever_the_order_of_the_training_columns():
    pairs = reversals(40)
    model = seqsmith.load(train([{"id": 1, "target": b, "source": a} for a, b in pairs], steps=1, metric="loss"))
    as_records = [{"source": a, "target": b} for a, b in pairs]
    assert model.evaluate(pairs, metric="loss") == model.evaluate(as_records, metric="loss")
