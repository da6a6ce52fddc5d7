"""Search, with real Optuna, real trial processes and a real PostgreSQL."""

import shutil
import uuid
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from optuna.trial import TrialState
from processes import ended, training, wait_until
from servers import POSTGRESQL, needs_postgresql
from toy import SMALL, SMALL_FLAGS, weights

import seqsmith
from seqsmith.data.tokenizers.symbols import SymbolTokenizer
from seqsmith.experiments.search import study as studies
from seqsmith.experiments.search.space import default_space, describe, largest_budget, parse_space
from seqsmith.experiments.search.storage import open_journal, open_postgresql
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import TrainSettings

PLAN = TrainSettings(metric=["ser"])
SPACE = parse_space(["lr=1e-4..1e-1:log"], TrainSettings())


def test_a_search_starts_from_the_plan_survives_a_failure_and_loads_as_its_winner(cli, toy_file, monkeypatch):
    encodings, save = [], SymbolTokenizer.save
    monkeypatch.setattr(SymbolTokenizer, "save", lambda *arguments: (encodings.append(1), save(*arguments)))
    flags = [toy_file, "--steps=40", "--metric=ser", *SMALL_FLAGS]
    search = ["search", *flags, "--space=lr=1e-5..1e-1:log", "--space=heads=2,5", "--devices=2", "--out=s", "--json"]
    results = cli(*search, "--trials=4").json
    assert len(encodings) == 1
    trials, plan = results["trials"], cli("check", *flags, "--json").json["plan"]
    assert trials[0]["params"] == {"lr": plan["lr"], "heads": plan["heads"]}
    assert [trial["state"] for trial in trials] == ["FAIL" if t["params"]["heads"] == 5 else "COMPLETE" for t in trials]
    complete = [trial for trial in trials if trial["state"] == "COMPLETE"]
    assert 1 < len(complete) < 4
    assert [trial["value"] for trial in complete] == [seqsmith.Run(trial["run"]).best["ser"] for trial in complete]
    assert results["best"] == min(complete, key=lambda trial: (trial["value"], seqsmith.Run(trial["run"]).best["loss"]))

    shutil.move("s", "moved")
    winner = Path("moved", Path(results["best"]["run"]).name)
    assert repr(seqsmith.load("moved")) == repr(seqsmith.load(winner))
    again = seqsmith.train(config="moved/config.yaml", out="again", quiet=True)
    assert weights(again) == weights(winner)
    assert cli("rm", winner).is_refusal("winner")
    assert cli("train", *flags, "--out=moved").is_refusal("another kind of run: search")
    shutil.move("moved", "s")
    assert cli(*search, "--trials=4").json == results
    assert cli(*search, "--trials=4", "--dropout=0").is_refusal("--dropout was not given, now 0")


def test_a_killed_search_typed_again_goes_on_with_the_trial_it_was_in(cli, toy_file):
    search = ["search", toy_file, "--trials=1", "--steps=150", "--save-every=20", "--out=s", *SMALL_FLAGS]
    with training(*search) as process:
        wait_until(lambda: list(Path("s").glob("trial-000/checkpoints/step-*0")), process)
        process.kill()
        with Path("s/optuna.journal").open("ab") as journal:
            journal.write(b'{"op_code":')
        Path("s/optuna.journal.lock").touch()
        process.wait()
        assert seqsmith.Run("s").status == "lost"
        (trial,) = cli(*search, "--json").json["trials"]
    assert (trial["state"], "Going on from step" in seqsmith.Run(trial["run"]).log) == ("COMPLETE", True)


def test_a_hopeless_trial_is_pruned_by_the_ordinary_stop(toy_file, monkeypatch):
    monkeypatch.setattr(studies, "_TRIALS_BEFORE_PRUNING", 1)
    settings = SMALL | {"steps": 300, "eval_every": 10, "metric": "loss"}
    run = seqsmith.search(toy_file, trials=2, space={"lr": [1e-7]}, quiet=True, **settings)
    first, second = run.search["trials"]
    assert (first["state"], second["state"], run.best["loss"]) == ("COMPLETE", "PRUNED", first["value"])
    assert (run.members[1].status, 40 <= run.members[1].step < 300) == ("stopped", True)


@pytest.mark.parametrize(
    ("space", "phrase"),
    [
        ("lr", "gives no values"),
        ("learning_rate=1,2", "Did you mean lr?"),
        ("lr=1e-2..1e-4", "lower end comes first"),
        ("dropout=0..0.3:log", "above 0"),
        ("dropout=0.1,2", "less than 1"),
        ("optimizer=adamw..muon", "no range"),
        ("metric=bleu,chrf", "same in every trial"),
        ("width=32,64", "given twice"),
    ],
)
def test_a_bad_space_is_refused_before_any_work(cli, space, phrase):
    assert cli("search", "absent.tsv", "--width=32", "--space", space).is_refusal(phrase)


def test_the_default_space_suits_the_model_and_leaves_out_what_is_pinned():
    ours = parse(TrainSettings, {"lr": 0.003, "batch_tokens": 512, "dropout": 0.1, "width": 64})
    space = default_space(ours, {"dropout"}, from_scratch=True)
    assert (describe(space["lr"]), describe(space["width"])) == ("0.001..0.009:log", "48,64,96")
    assert "dropout" not in space
    pretrained = parse(TrainSettings, {"lr": 0.001, "batch_size": 8})
    assert list(default_space(pretrained, {"batch_size"}, from_scratch=False)) == ["lr", "label_smoothing"]


def test_a_searched_budget_binds_the_first_trial_too(toy_file):
    run = seqsmith.search(toy_file, space="epochs=1..2", trials=1, metric="loss", quiet=True, **SMALL)
    assert (run.search["trials"][0]["params"], run.checkpoints[-1]["epoch"]) == ({"epochs": 2}, 2)
    assert largest_budget(parse_space(["time=90s,2m,30s", "steps=10,9"], PLAN)) == {"time": "2m", "steps": 10}


def test_nothing_mattered_if_the_trials_within_the_space_all_tie(tmp_path):
    with studies.quiet_optuna():
        study = studies.Study(open_journal(tmp_path), "s", "", PLAN, SPACE)
        while trial := study.take_trial(5, {"lr": 0.5}, []):
            study.end(trial, TrialState.COMPLETE, 0.0 if trial.number else 50.0)
        assert study.importances() == {}


def test_importances_name_the_setting_that_mattered(tmp_path):
    space = SPACE | parse_space(["dropout=0..0.5"], TrainSettings())
    with studies.quiet_optuna():
        study = studies.Study(open_journal(tmp_path), "s", "", PLAN, space)
        while trial := study.take_trial(20, {"lr": 1e-3, "dropout": 0.1}, []):
            study.end(trial, TrialState.COMPLETE, trial.params["lr"])
        shares = study.importances()
    assert shares["lr"] > shares["dropout"]


@needs_postgresql
def test_workers_share_one_study_and_no_password_is_kept(toy_file):
    search = ["search", toy_file, "--trials=3", "--steps=30", f"--storage={POSTGRESQL}", f"--study={uuid.uuid4()}"]
    with ExitStack() as stack:
        workers = [stack.enter_context(training(*search, *SMALL_FLAGS, f"--out={out}")) for out in "aab"]
        statuses, said = zip(*map(ended, workers), strict=True)
    assert statuses == (0, 0, 0), said
    started = [text.count(" starts: ") for text in said]
    assert (sum(started), sum(map(bool, started)) > 1) == (3, True)
    first, second = seqsmith.Run("a"), seqsmith.Run("b")
    assert [trial["state"] for trial in first.search["trials"]] == ["COMPLETE"] * 3
    assert first.best == second.best
    assert first.best["accuracy"] == max(trial["value"] for trial in first.search["trials"])
    everything = [
        *(text.encode() for text in said),
        *(each.read_bytes() for each in Path().rglob("*") if each.is_file()),
    ]
    assert not any(urlsplit(POSTGRESQL).password.encode() in content for content in everything)


@needs_postgresql
def test_a_trial_is_taken_over_only_once_its_machine_falls_silent(monkeypatch):
    with studies.quiet_optuna():
        name = str(uuid.uuid4())
        theirs, ours = (studies.Study(open_postgresql(POSTGRESQL), name, "", PLAN, SPACE) for _ in range(2))
        trial = theirs.take_trial(1, {"lr": 1e-3}, [])
        monkeypatch.setattr(studies, "SILENCE_SECONDS", -1)
        for beat in range(2):
            theirs.note(trial, worker=["another-host", 1, 0, beat])
            assert ours.take_trial(1, {}, []) is None
        assert ours.take_trial(1, {}, []).user_attrs["settings"] == {"lr": 1e-3}


@needs_postgresql
def test_a_wrong_password_is_one_message_that_does_not_show_it(cli, toy_file):
    result = cli("search", toy_file, "--storage", POSTGRESQL.replace(urlsplit(POSTGRESQL).password, "hunter2"))
    assert result.is_refusal("password authentication failed")
    assert ("hunter2" in result.err, Path("home").exists()) == (False, False)
