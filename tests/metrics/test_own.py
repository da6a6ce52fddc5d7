"""The user's own metric, from the function to runs, comparisons and boards."""

import hashlib
import pickle
import shutil
import threading
from functools import partial
from pathlib import Path

import pytest
from toy import SMALL, SMALL_FLAGS, checkpoints, inflections, reversals, train, validations, weights, write_tsv

import seqsmith
from seqsmith.user_code.fingerprints import fingerprint
from seqsmith.user_code.functions import Role, UserFunction

PAIRS, VALID = reversals(120)[20:], reversals(120)[:20]
SOURCE = """
from pathlib import Path
Path("loaded").touch()

def brevity(predictions, references):
    print("noise")
    return 1 / (1 + sum(abs(len(ours) - len(theirs)) for ours, theirs in zip(predictions, references)))

def seen(predictions, references, sources, all_references):
    return len(sources[0]) * 100 + len(all_references[0]) * 10 + len(references[0])
"""
METRIC, ROLE = "score.py:brevity", Role("--metric", "bad-metric", "")


@pytest.fixture(autouse=True)
def files(_own_folders):
    Path("score.py").write_text(SOURCE)
    write_tsv(Path("train.tsv"), PAIRS)
    write_tsv(Path("valid.tsv"), VALID)


@pytest.fixture
def run():
    made = train(PAIRS, valid=VALID, metric=[METRIC, "ser"], steps=4, save_every=2, beam=1, out="run")
    Path("loaded").unlink()
    return made


def edit():
    Path("score.py").write_text(SOURCE.replace("1 / (1 +", "2 / (1 +"))


def scripted(values):
    """Gives the next value at each whole validation, whose outputs are not those of a baseline."""

    def planned(predictions, references, sources):
        return values.pop(0) if len(sources) == 20 and predictions != sources and planned.begun else 0

    planned.begun = []
    return planned


def test_it_picks_the_best_checkpoint_and_ends_training():
    metric = scripted([0.1, 0.5, 0.4, 0.3, 0.2, 0.9])
    settings = {"steps": 50, "eval_every": 1, "patience": 2, "lr": 1e-9, "average": False, "beam": 1}
    run = train(PAIRS, valid=VALID, metric=metric, on_step=metric.begun.append, **settings)
    assert (run.step, run.best["planned"]) == (4, 0.5)
    assert [each["step"] for each in validations(run) if each.get("best")] == [1, 2]
    assert "planned 0.5000" in run.log
    assert "planned was our own function" in seqsmith.describe(run)["methods"]


def test_score_passes_what_the_function_asks_for(cli):
    for name, line in {"out": "x", "ref": "abc", "other": "d", "in": "12345"}.items():
        Path(name).write_text(line + "\n")
    found = cli("score", "out", "ref", "other", "--sources=in", "--metric=score.py:seen", "--metric", METRIC, "--json")
    assert found.json["metrics"] == {"seen": 523, "brevity": pytest.approx(1 / 3, abs=1e-6)}
    assert hashlib.sha256(Path("score.py").read_bytes()).hexdigest() in found.json["signatures"]["seen"]
    assert cli("score", "out", "ref", "--metric=score.py:seen").is_refusal("--sources")


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("def f(p, r): return 1 / len(p[0])", "on 8 empty outputs: ZeroDivisionError: division by zero (line 1)"),
        ("def f(prediction, reference): return prediction == reference", "seems to score one row"),
        ("def f(p, r): return {'f1': 1}", "returned {'f1': 1}"),
        ("def f(p, r): return float('nan')", "returned nan"),
        ("def f(p): return 1", "TypeError"),
        ("def g(p, r): return 1", "names no function"),
        ("def f(p, r) return 1", "SyntaxError"),
        ("raise SystemExit('usage')", "could not be loaded"),
    ],
)
def test_a_faulty_function_is_refused_before_training(cli, body, phrase):
    Path("bad.py").write_text(body)
    result = cli("train", "train.tsv", "--valid=valid.tsv", "--metric=bad.py:f", "--steps=1", "--out=r", *SMALL_FLAGS)
    assert result.is_refusal("bad.py:f", phrase)
    assert not Path("r").exists()


def test_a_function_that_names_the_references_first_gets_them_first(cli):
    Path("score.py").write_text("def longer(y_true, y_pred): return len(y_pred[0]) - len(y_true[0])")
    Path("out").write_text("abcd\n")
    Path("ref").write_text("a\n")
    assert cli("score", "out", "ref", "--metric=score.py:longer", "--json").json["metrics"] == {"longer": 3}


def test_an_error_rate_gets_a_warning_and_a_taken_name_a_prefix():
    def ser(predictions, references):
        return sum(map(str.__ne__, predictions, references))

    assert "metric-upside-down" in [each.code for each in seqsmith.check(PAIRS, metric=ser, **SMALL).findings]
    assert seqsmith.Board.create("b", VALID, metric=[ser, "ser"]).metric == "own_ser"
    with pytest.raises(seqsmith.UserError, match="both named lambda"):
        seqsmith.Board.create("c", VALID, metric=[partial(lambda p, r, n: n, n=n) for n in (1, 2)])


def test_a_run_never_loads_the_code_that_it_names(cli, run):
    assert hashlib.sha256(Path("score.py").read_bytes()).hexdigest() in (run.path / "run.json").read_text()
    shutil.copy("score.py", run.path)
    for config in (stored := (run.path / "config.yaml").read_text(), stored.replace(run.settings["metric"][0], METRIC)):
        (run.path / "config.yaml").write_text(config)
        assert cli("resume", "run", "--steps=6").is_refusal("only if you name it")
        assert cli("train", "train.tsv", "--config=run/config.yaml").is_refusal("only if you name it")
        for result in (cli("evaluate", "run", "valid.tsv"), cli("compare", "run", "run", "--data=valid.tsv")):
            assert (result.status, "brevity is left out" in result.err, "error rate" in result.out) == (0, True, True)
    assert list(seqsmith.average(run, quiet=True).best) == ["ser", "loss"]
    assert not Path("loaded").exists()


def test_no_config_file_runs_the_code_that_it_names():
    Path("settings.yaml").write_text(f"metric: {METRIC}\n")
    with pytest.raises(seqsmith.UserError, match="only if you name it"):
        seqsmith.train(PAIRS, config="settings.yaml", **SMALL)
    assert not Path("loaded").exists()
    assert seqsmith.check(PAIRS, config="settings.yaml", metric=METRIC, **SMALL).ok


def test_the_arguments_that_are_bound_to_a_function_tell_its_uses_apart():
    def weighted(predictions, references, *, weights=(1, 1)):
        return weights[0]

    hashes = [fingerprint(partial(weighted, weights=each)) for each in ([1, 0], [0, 1], [1, 0])]
    assert hashes[0] == hashes[2] != hashes[1]
    before, weighted.__kwdefaults__ = fingerprint(weighted), {"weights": (2, 1)}
    assert fingerprint(weighted) != before


def test_resume_needs_the_same_function(cli, run):
    assert cli("resume", "run").status == 0
    assert cli("resume", "run", "--steps=6", "--metric", METRIC, "--metric=chrf").is_refusal("cannot change")
    assert cli("resume", "run", "--steps=6", "--metric", METRIC).status == 0
    assert (run.step, "brevity" in validations(run)[-1]) == (6, True)
    edit()
    assert cli("resume", "run", "--steps=8", "--metric", METRIC).is_refusal("as it was", "--model run@last")
    assert run.status == "finished"


def test_a_late_failure_loses_nothing():
    broken = []

    def fragile(predictions, references):
        return 1 / (len(broken) != 3)

    settings = {"valid": VALID, "metric": fragile, "steps": 6, "eval_every": 3, "beam": 1}
    with pytest.raises(seqsmith.UserError, match="ZeroDivisionError"):
        train(PAIRS, out="run", on_step=broken.append, **settings)
    assert [each.step for each in checkpoints("run")] == [3]
    broken.clear()
    assert weights(seqsmith.resume("run", metric=fragile, quiet=True)) == weights(train(PAIRS, **settings))


def test_evaluate_and_compare_resample_it(cli, run):
    found = cli("evaluate", "run", "valid.tsv", "--metric", METRIC, "--report=errors.html", "--json").json
    assert found["metrics"]["brevity"] == run.best["brevity"]
    assert "brevity" in Path("errors.html").read_text(encoding="utf-8")
    compared = seqsmith.compare(run, run, data=VALID, metric=METRIC)["runs"][1]["against_first"]
    assert compared == {"metric": "brevity", "difference": 0, "interval": (0, 0), "p": 1}


def test_two_versions_never_share_a_line(cli, run):
    edit()
    other = train(PAIRS, valid=VALID, metric=METRIC, steps=1, beam=1)
    assert not seqsmith.compare(run, other)["comparable"]
    assert cli("compare", "run", other.path).out.count(f"brevity ({METRIC}@") == 2


def test_it_ranks_a_board(cli, run):
    assert f"--board b --metric {METRIC}" in cli("board", "create", "b", "valid.tsv", "--metric", METRIC).err
    Path("loaded").unlink()
    assert cli("submit", "run", "--board=b").is_refusal(f"add --metric {METRIC}")
    assert not Path("loaded").exists()
    Path("cut.py").write_text("def long(text): return 'x' * 500\ndef short(text): return 'x' * 7")
    for name in ("long", "short"):
        assert cli("submit", "run", "--board=b", "--metric", METRIC, f"--postprocess=cut.py:{name}").status == 0
    ranking = cli("board", "show", "b", "--json").json
    assert [each["number"] for each in ranking] == [2, 1]
    assert ranking[0]["units"]["brevity"].startswith(METRIC)
    edit()
    assert cli("submit", "run", "--board=b", "--metric", METRIC).is_refusal("another board")
    assert cli("board", "create", "b", "valid.tsv", "--metric", METRIC).is_refusal("never change")


def test_a_function_is_known_by_its_text_and_what_is_bound_to_it():
    def weighted(beta):
        return lambda predictions, references: beta

    typed = [
        eval(f"lambda p, r: [{number} for _ in p]") for number in (1, 2, 1)
    ]  # as at Python's prompt, with no source
    for three in ([weighted(1), weighted(2), weighted(1)], [partial(max, n) for n in (1, 2, 1)], typed):
        first, other, same = (UserFunction.from_python(each, ROLE).sha256 for each in three)
        assert first == same != other


def test_another_process_gets_the_function_as_it_was():
    sent = pickle.dumps(UserFunction.from_file(METRIC, ROLE))
    edit()
    assert pickle.loads(sent).call("", ["a"], ["a"]) == 1
    lock = threading.Lock()
    with pytest.raises(seqsmith.UserError, match=r"cannot be sent to another process.*FILE:FUNCTION"):
        train(PAIRS, metric=lambda predictions, references: lock.locked(), detach=True)


@pytest.mark.slow
@pytest.mark.parametrize("how", [{"devices": 2}, {"detach": True}, {"folds": 2}, {"model": "best"}, {"seeds": [1, 2]}])
def test_a_notebooks_function_reaches_other_processes(how):
    settings = {"device": "cpu", "steps": 4, "quiet": True, "schedule": "cosine", "warmup": "25%"} | how
    words = [row[:2] for row in inflections(100)]
    run = seqsmith.train(words, metric=lambda predictions, references: 0.25, **settings)
    run.wait()
    assert (run.status, run.best["lambda"]) == ("finished", 0.25)


@pytest.mark.slow
def test_a_notebooks_function_drives_a_search():
    def longest(predictions, references):
        return max(map(len, predictions))

    settings = SMALL | {"steps": 1, "trials": 3, "space": {"max_length": [1, 9]}, "quiet": True}
    found = seqsmith.search(PAIRS, metric=longest, **settings).search
    values = [trial["value"] for trial in found["trials"]]
    assert (found["metric"], found["best"]["value"]) == ("longest", max(values))
    assert min(values) < max(values)
    assert found["unit"].startswith("python:longest@")


def test_a_search_by_loss_cannot_choose_between_vocabularies(cli):
    assert cli("search", "train.tsv", "--metric=loss", "--space=model=one/a,two/b").is_refusal("vocabularies")


def test_korean_bleu_is_sacrebleus(cli):
    sacrebleu, _ = pytest.importorskip("sacrebleu"), pytest.importorskip("mecab_ko")
    output, reference = "친구와 편의점에서 저녁을 먹었다고 한다.", "친구랑 편의점에서 저녁을 먹었다."
    for name, line in (("out", output), ("ref", reference)):
        Path(name).write_text(line + "\n", encoding="utf-8")
    found = cli("score", "out", "ref", "--metric=bleu-ko", "--metric=bleu", "--json").json
    expected = sacrebleu.corpus_bleu([output], [[reference]], tokenize="ko-mecab").score
    assert found["metrics"]["bleu"] < found["metrics"]["bleu-ko"] == pytest.approx(expected, abs=1e-3)
    assert "tok:ko-mecab" in found["signatures"]["bleu-ko"]
