"""What every public function does for a caller in Python: its messages, and arguments of the wrong type."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from toy import SMALL, reversals

import seqsmith
from seqsmith.caller import Caller
from seqsmith.settings.keywords import worded_for


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        (lambda run: seqsmith.search(reversals(20), space=lambda trial: 1), "space= cannot be of the type function"),
        (lambda run: seqsmith.train(reversals(20), config=5), "train cannot take 5 (int) as its `config`"),
        (lambda run: seqsmith.train(reversals(20), lr=np.ones(2)), "as its `lr`"),
        (lambda run: seqsmith.train(reversals(20), detach="no"), "as its `detach`. Give True or False."),
        (lambda run: seqsmith.load([run, None][::-1]), "as its `run`"),
        (lambda run: seqsmith.compare([run, 5]), "as its `runs`"),
        (lambda run: seqsmith.average(run, last="2"), "Give a whole number."),
        (lambda run: seqsmith.export(run, to="huggingface", out=None), "as its `out`"),
        (lambda run: seqsmith.Board(None), "Board cannot take None"),
        (lambda run: seqsmith.Board.create(1, reversals(5)), "Board.create cannot take 1"),
        (lambda run: seqsmith.load(run).evaluate(reversals(5), by=5), "Model.evaluate cannot take 5"),
        (lambda run: seqsmith.load(run).attention("abc").save(None), "Attention.save cannot take None"),
        (lambda run: run.wait("2m"), "Give a number."),
        (lambda run: setattr(run, "memo", len), "memo= cannot be"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(call, phrase, trained):
    with pytest.raises(seqsmith.UserError) as raised:
        call(trained)
    assert phrase in str(raised.value)


def test_a_fault_of_our_own_is_not_blamed_on_the_arguments(trained, monkeypatch):
    monkeypatch.setattr("seqsmith.api.compare.validation_scores", None)
    with pytest.raises(TypeError, match="not callable"):
        seqsmith.compare([trained, str(trained)])


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Lower --batch-size, or give --out a new folder.", "Lower batch_size=, or give out= a new folder."),
        ("Add --lora 8, --sample or --no-header.", "Add lora=8, sample=True or header=False."),
        ("Give --time, --epochs or --steps.", "Give time=, epochs= or steps=."),
        ("Train with --keep all --save-every 1epoch.", 'Train with keep="all", save_every="1epoch".'),
        ("Give --add-tokens '--lr' --add-tokens 'b'.", "Give add_tokens=['--lr', 'b']."),
        ("The run's --seed isn't the others' --seed (for now).", "The run's seed= isn't the others' seed= (for now)."),
        ("Cannot read my --lr data.tsv: give --model mine.", 'Cannot read my --lr data.tsv: give model="mine".'),
        ("Type `seqsmith resume a --time 2m` for '--lr x'.", None),
        ("Run: seqsmith train a.tsv --model best --time 2m", None),
        ("See models--lr, --lr.tsv and torchrun's --nproc-per-node.", None),
    ],
)
def test_only_our_own_flags_become_keywords(written, shown):
    assert worded_for(Caller(True, texts=("my --lr data.tsv", "mine", "a")), written) == (shown or written)


def test_python_hears_of_keywords_and_the_command_line_of_flags(cli, toy_file, capsys):
    with pytest.raises(seqsmith.UserError, match=r"^batch_size= cannot be 0"):
        seqsmith.train(toy_file, batch_size=0)
    assert seqsmith.check(toy_file, batch_size=0).findings[0].message.startswith("batch_size= cannot")
    assert "error: batch_size= cannot" in capsys.readouterr().err
    assert cli("train", toy_file, "--batch-size=0").is_refusal("--batch-size cannot")
    with pytest.raises(seqsmith.UserError, match="Choose a metric= of"):
        seqsmith.Board.create("board", toy_file, metric="loss")
    assert cli("board", "create", "board", toy_file, "--metric=loss").is_refusal("Choose a --metric of")


def test_a_detached_runs_warnings_name_keywords_too(capfd):
    rows = [(source, target, "V;PST") for source, target in reversals(40)]
    assert seqsmith.train(rows, steps=1, detach=True, **SMALL).wait().status == "finished"
    assert "add features=3" in capfd.readouterr().err


def test_a_model_names_keywords_though_its_class_was_never_named(trained):
    program = f"import seqsmith; seqsmith.load({str(trained)!r}).predict('abc', top_p=0.5)"
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False).stderr
    assert "top_p= and top_k= only change sampling: add sample=True" in said


def test_public_functions_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(seqsmith.train)) is seqsmith.train
