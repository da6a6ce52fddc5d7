import json
import shutil
from pathlib import Path

import pytest
import yaml
from toy import SMALL_FLAGS, checkpoints, reversals, train, validations, weights, write_tsv

import seqsmith
from seqsmith.data.stored import stored_pairs
from seqsmith.inference import validators


def test_it_learns_a_rule_and_evaluate_repeats_the_validation_score(trained):
    assert trained.status == "finished"
    assert trained.best["accuracy"] >= 95
    metrics = seqsmith.load(trained).evaluate(trained.path.parent / "valid.tsv")["metrics"]
    assert {name: metrics[name] for name in trained.best} == pytest.approx(trained.best, abs=1e-4)


def test_validation_comes_first_and_last_and_the_better_weights_are_kept(trained):
    first, *_, plain, averaged = validations(trained)
    assert (first["step"], plain["step"], averaged["step"], averaged["averaged"]) == (0, 400, 400, True)
    winner = max(plain, averaged, key=lambda event: (event["accuracy"], -event["loss"]))
    last = checkpoints(trained)[-1]
    assert (last.averaged, last.metrics["loss"]) == (winner["averaged"], winner["loss"])


def test_a_run_is_plain_files_and_works_wherever_it_is_copied(trained):
    files = [path for path in trained.path.rglob("*") if path.is_file()]
    assert {path.name for path in files} - {".lock"} == {
        *("run.json", "config.yaml", "memo.txt", "metrics.jsonl", "log.txt", "vocabulary.json", "target_symbols.json"),
        *("train.ids", "train.lengths", "valid.jsonl", "test.jsonl"),
        *("model.safetensors", "training.safetensors", "training.json", "manifest.json"),
    }
    assert not any(path.is_symlink() for path in files)
    assert json.loads((trained.path / "run.json").read_bytes())["format"] == 1
    shutil.copytree(trained.path, "home/다른 곳")
    assert seqsmith.load("다른 곳").predict("abc") == "C B A"


def test_the_stored_config_repeats_the_run_bit_for_bit(cli, toy_file):
    run = train(toy_file, steps=12, dropout=0.1, seed=5)
    config = yaml.safe_load((run.path / "config.yaml").read_bytes())
    assert "lr" in config["automatic"]
    assert "dropout" not in config["automatic"]
    assert cli("train", "--config", run.path / "config.yaml", "--out", "again").status == 0
    assert weights("again") == weights(run)
    assert weights(train(toy_file, steps=12, dropout=0.1, seed=6)) != weights(run)


def test_a_new_best_is_saved_whatever_the_save_interval(toy_file):
    run = train(toy_file, steps=30, eval_every=7, save_every=20, keep="all", metric="loss")
    bests = {event["step"] for event in validations(run) if event.get("best")}
    assert 7 in bests
    assert {checkpoint.step for checkpoint in checkpoints(run)} == bests | {20, 30}


def test_every_epoch_can_be_kept_and_loaded(toy_file):
    run = train(toy_file, epochs=3, batch_size=100, keep="all", save_every="1epoch")
    assert [(checkpoint.epoch, checkpoint.step) for checkpoint in checkpoints(run)] == [(1, 3), (2, 6), (3, 9)]
    assert weights(run, "epoch-2") == weights(run, "step-6") != weights(run, "last")
    assert "step-6" in repr(seqsmith.load(f"{run.name}@epoch-2"))
    with pytest.raises(seqsmith.UserError, match="no checkpoint @epoch-4"):
        seqsmith.load(f"{run.name}@epoch-4")


@pytest.mark.parametrize("budget", [{}, {"steps": 5000}])
def test_a_plateau_ends_training_and_the_best_outlives_later_checkpoints(budget):
    pairs = reversals(60)
    unlearnable = [(source, target) for (source, _), (_, target) in zip(pairs[:20], pairs[20:40], strict=True)]
    run = train(pairs[40:], valid=unlearnable, metric="loss", eval_every=10, patience=2, warmup=5, keep=1, **budget)
    (plateau,) = (event for event in run.events if event["event"] == "plateau")
    assert run.step == plateau["end"] < 500
    assert (plateau["end"] > plateau["step"]) == (not budget)
    best = min(validations(run)[1:], key=lambda event: event["loss"])
    assert [checkpoint.step for checkpoint in checkpoints(run)] == [best["step"], run.step]


@pytest.mark.usefixtures("tenth_of_a_second_a_step")
def test_a_time_budget_decays_the_rate_and_records_where(toy_file):
    run = train(toy_file, time="20s", warmup=5)
    decay = json.loads((run.path / "run.json").read_bytes())["decay"]
    rates = [event["lr"] for event in run.events if event["event"] == "train"]
    assert 50 < decay["start"] < 60 < 175 < decay["end"] == run.step < 200
    assert rates[0] == run.settings["lr"] > rates[1] > rates[2] > 10 * rates[-1]


@pytest.mark.parametrize("stalled", [1, 2], ids=["the first look", "a whole validation"])
def test_a_stall_while_scoring_does_not_cost_half_the_budget(toy_file, stalled, tenth_of_a_second_a_step, monkeypatch):
    compute, calls = validators.compute_outputs, []

    def stalling(*arguments):
        calls.append(None)
        tenth_of_a_second_a_step[0] += 3 * (len(calls) == stalled)
        return compute(*arguments)

    monkeypatch.setattr(validators, "compute_outputs", stalling)
    assert 150 < train(toy_file, time="20s", eval_every=60, beam=1).step < 170


@pytest.mark.parametrize(
    ("seconds_a_validation", "given", "between"), [(0.1, {}, 2), (1.3, {}, 1), (1.3, {"eval_every": "10s"}, 2)]
)
def test_only_validations_that_nobody_asked_for_give_way_to_steps(
    toy_file, seconds_a_validation, given, between, tenth_of_a_second_a_step, monkeypatch
):
    compute = validators.compute_outputs

    def slowly(predictor, pairs, *arguments):
        tenth_of_a_second_a_step[0] += seconds_a_validation * len(pairs) / 20
        return compute(predictor, pairs, *arguments)

    monkeypatch.setattr(validators, "compute_outputs", slowly)
    run = train(toy_file, time="30s", beam=1, valid_rows=20, **given)
    assert sum(0 < each["step"] < run.step for each in validations(run)) == between
    assert given or 0.1 * run.step >= 0.75 * 30


def test_a_flag_over_a_stored_config_has_the_rest_planned_again(toy_file):
    first = seqsmith.train(toy_file, steps=2, quiet=True)
    plan = seqsmith.check(config=first.path / "config.yaml", model="tiny", optimizer="adamw", quiet=True).plan
    assert (first.settings["width"], plan["width"]) == (64, 128)
    assert plan["lr"] < first.settings["lr"] / 2


def test_a_run_starts_from_another_with_its_vocabulary_grown(trained):
    pairs = [(source + "ß", "Ω " + target, "NEW") for source, target in reversals(100)]
    child = seqsmith.train(pairs, features=3, model=trained, steps=1, lr=1e-9, quiet=True)
    model = seqsmith.load(child)
    assert json.loads((child.path / "run.json").read_bytes())["parent"]["run"] == "run"
    assert model.predict(["abc", "hgfe"], features="") == ["C B A", "E F G H"]
    assert model.log_probability("abß", "Ω B A", features="NEW") != model.log_probability(
        "abß", "Ж B A", features="NEW"
    )
    with pytest.raises(seqsmith.UserError, match="width= has no effect here"):
        seqsmith.train(pairs, model=trained, width=32)


def test_the_held_out_split_is_grouped_by_source_and_ignores_the_seed():
    pairs = [(source, target + ending) for source, target in reversals(100) for ending in ("", " A")]
    first, second = (stored_pairs(train(pairs, steps=1, seed=seed).path / "data/valid.jsonl") for seed in (1, 2))
    assert first == second
    assert len(first) == 2 * len({pair.source for pair in first}) == 16


def test_tiny_data(capsys):
    with pytest.raises(seqsmith.UserError, match="only 9 pairs"):
        train(reversals(9))
    assert seqsmith.train(reversals(20), steps=2, source_units="subword").status == "finished"
    assert "Only 18 pairs" in capsys.readouterr().err


def test_a_few_long_rows_are_dropped_and_counted(cli):
    data = write_tsv(Path("long.tsv"), [*reversals(100), ("a" * 1100, "A")])
    result = cli("train", data, "--valid", data, "--steps=1", "--metric=loss", *SMALL_FLAGS)
    assert "Left out 1 of 101 rows for being over 1,024 tokens (the first is long.tsv, line 101)" in result.err
    assert "100 to train, 101 to validate, 1 left out" in result.err


def test_features_are_learned_and_remembered(cli):
    rows = [(word, word[0] + end, tag) for word, _ in reversals(200) for tag, end in (("V;PST", "ed"), ("N;PL", "s"))]
    run = train(write_tsv(Path("forms"), rows), features=3, steps=200, test="forms")
    assert json.loads((run.path / "run.json").read_bytes())["test"]["metrics"]["accuracy"] > 90
    assert seqsmith.load(run).predict(["cab", "cab"], features=["V;PST", "N;PL"]) == ["ced", "cs"]
    assert cli("predict", run, write_tsv(Path("new"), [("cab", "N;PL")])).out == "cs\n"
    assert cli("predict", run, write_tsv(Path("bare"), [("cab",)])).is_refusal("trained with features")
    mixed = write_tsv(Path("mixed"), [("cab", "N;PL"), ("cab",)])
    assert cli("predict", run, mixed).is_refusal("mixed, line 2 has none")
    some = cli("predict", run, write_tsv(Path("some"), [*[("cab", "N;PL")] * 30, ("cab", "")]))
    assert "none for 1 input (number 31)" in some.err


def test_a_finished_run_is_left_alone_and_another_is_refused(cli, toy_file):
    arguments = ["train", toy_file, "--steps=3", "--out=run", *SMALL_FLAGS]
    assert cli(*arguments).status == 0
    before = Path("run/metrics.jsonl").read_bytes(), weights("run")
    assert "already finished" in cli(*arguments).err
    assert cli(*arguments, "--lr=0.5").is_refusal("--lr was", "now 0.5")
    write_tsv(toy_file, reversals(200))
    assert cli(*arguments).is_refusal("the training data differs")
    assert (Path("run/metrics.jsonl").read_bytes(), weights("run")) == before


def test_out_refuses_a_folder_with_other_things(cli, toy_file):
    assert cli("train", toy_file, "--out", toy_file.parent).is_refusal("not a run")
    assert list(toy_file.parent.iterdir()) == [toy_file]
