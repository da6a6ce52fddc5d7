"""`seqsmith describe`, on the first release's stores wherever one is of the right kind."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import pytest
import yaml
from released.copies import STORES, in_a_copy
from toy import SMALL, inflections, reversals, write_tsv

import seqsmith
from seqsmith.describing.citing import cited, references
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import SCRIPT, LeaderRecord, Recovery, TrainingRecord

ROOT = Path(__file__).parents[2]
SOFTWARE = {"seqsmith", "paszke2019pytorch"}
MUON = {"jordan2024muon", "loshchilov2019decoupled"}
TRANSFORMER = {"vaswani2017attention", "szegedy2016rethinking"}
TRANSDUCER = {"makarov2018imitation", "graves2012sequence"}
QUICK = {"steps": 2, "device": "cpu", "precision": "fp32", "quiet": True}


@pytest.fixture(autouse=True)
def _stores(_own_folders):
    with in_a_copy():
        yield


def says(run, *phrases, never=(), cites=None):
    description = seqsmith.describe(run)
    text = description["methods"]
    assert [phrase for phrase in phrases if phrase not in text] == [], text
    assert [phrase for phrase in (*never, "None", "[@", "  ", " ,", " .") if phrase in text] == [], text
    assert re.findall(r"(?m)^@\w+\{(\w+),", description["bibtex"]) == description["citations"]
    assert cites is None or set(description["citations"]) == cites | SOFTWARE


def test_a_transformer():
    says(
        "finished",
        "from words.tsv. There were 96 rows for training, 4 rows for validation and 4 rows for testing.",
        "given separately. The test rows were the same as the validation rows.",
        "as their jamo), and targets into the symbols or words between spaces. The vocabulary had 18 tokens.",
        "Transformer (Vaswani et al., 2017) with 1 encoder layer and 1 decoder layer of width 16",
        "4,864 weights, which started at random",
        "rise to 0.02 over 10 steps",
        "label smoothing (Szegedy et al., 2016) of 0.1, dropout of 0.2, weight decay of 0.4",
        "300 steps (50 epochs) in 14 seconds (x86_64 CPU, 1 thread, fp32)",
        "best validation accuracy was used, from step 300; its weights were not averaged",
        "beam search of width 4",
        "On 4 test rows, accuracy was 100.00% of whole outputs, symbol error rate was 0.00% and loss was 0.075",
        "seqsmith 0.1.0 (The seqsmith authors, 2026) on PyTorch 2.13.0+cpu",
        never=["unfinished", "joined", "stem"],
        cites=TRANSFORMER | MUON,
    )


def test_the_command_prints_the_paragraph_or_the_references_or_both(cli):
    both = cli("describe", "finished", "--json").json
    assert both == seqsmith.describe(seqsmith.Run("finished"))
    assert cli("describe", "finished").out == both["methods"] + "\n"
    assert cli("describe", "finished", "--bibtex").out == both["bibtex"] + "\n"


def test_held_out_rows_features_and_adamw():
    says(
        "features",
        "88 rows for training and 8 rows for validation. The validation rows were held out",
        "features, from the column tags",
        "The budget was 60 epochs.",
        cites=TRANSFORMER | {"loshchilov2019decoupled"},
    )


def test_an_unfinished_run_with_subwords_and_joined_rows():
    says(
        "phrases-7654c0",
        "unfinished: it was stopped",
        "In 50% of the updates, the rows were joined",
        "The budget was 160 steps. The model trained for 151 steps",
        "from step 150",
        cites=TRANSFORMER | MUON | {"sennrich2016neural", "kudo2018sentencepiece", "nguyen2021data"},
    )


def test_an_extended_run_that_has_not_ended_gives_no_old_test_score():
    with RunFolder(Path("runs/finished")).editing(TrainingRecord) as record:
        record.status, record.earlier_budgets, record.recovery = "running", [{"steps": 9}], Recovery(2, {"lr": 0.002})
    says("finished", "was cut short", "changed 1 time", "back 2 times, to go on with lr 0.002", never=["On 4 test"])


def test_averaged_weights_are_told():
    manifest = Path("runs/finished/checkpoints/step-000300/manifest.json")
    manifest.write_text(manifest.read_text().replace('"averaged": false', '"averaged": true'))
    says("finished", "from step 300; it held a running average", never=["not averaged"])


def test_lora():
    says(
        "lora",
        "decoder-only network of the type gpt2",
        "from the pretrained model base/gpt2",
        "of rank 2 and the embeddings of 1 new token were trained",
        "no label smoothing, the model's own dropout",
        cites={"wolf2020transformers", "hu2022lora", "loshchilov2019decoupled"},
    )


def test_a_whole_fine_tune_and_a_bare_config(tiny):
    says(
        seqsmith.train(reversals(40), model=tiny("t5"), metric=["rougeL", "bleu"], **QUICK),
        "from data passed from Python",
        "encoder-decoder network of the type t5",
        "from the pretrained model t5.",
        "best validation ROUGE-L (Lin, 2004)",
        cites={"wolf2020transformers", "loshchilov2019decoupled", "lin2004rouge", "papineni2002bleu", "post2018call"},
    )
    run = seqsmith.train("data/phrases.tsv", model="runs/lora/model/config.json", **QUICK)
    says(run, "started at random", "learned from the training rows", never=["pretrained"])


def test_a_run_started_from_another():
    run = seqsmith.train("data/words.tsv", model="finished", **QUICK)
    says(run, "started from step 300 of the run finished", never=["weights, which started at random"])


def test_a_group_gives_the_mean_and_its_spread():
    losses = [member.best["loss"] for member in seqsmith.Run("group").members]
    says("group", "seed (1 and 2).", f"of 2 models, loss was {fmean(losses):.3f} ± {stdev(losses):.3f}")
    shutil.rmtree("runs/group/seed-2/checkpoints")
    says("group", "seed (1), of the 2 that were planned", never=["±"])


def test_a_search_tells_of_its_winner():
    says(
        "search",
        "over 2 trials (2 completed)",
        "trial-000, which had the best validation loss;",
        "rise to 0.016",
        "loss was 2.087",
        cites=TRANSFORMER | MUON | {"akiba2019optuna"},
    )


def test_an_average_has_its_own_score():
    run = seqsmith.average("group/seed-1", "group/seed-2", quiet=True)
    says(
        run,
        "mean of those at step 30 of the run group/seed-1 and step 30 of the run group/seed-2",
        "those of the first of these runs",
        f"loss was {run.best['loss']:.3f}",
        never=["running average", "trained for"],
    )


def test_fairseq_trained_here_or_imported(cli):
    says(
        "fairseq",
        "at most 256 tokens",
        "inverse square root",
        "layer normalization after each block, and no tied embeddings",
        "As fairseq counts it, the label smoothing was 0.1.",
        cites=TRANSFORMER | {"ott2019fairseq", "kingma2015adam"},
    )
    fixtures = STORES.parents[1] / "fairseq_fixtures"
    assert cli("fairseq", "import", fixtures / "pre-shared.pt", "--data", fixtures / "joined", "--out=in").status == 0
    says("in", "checkpoint pre-shared.pt", "does not record on what data", never=["optimizer", "smoothing", "budget"])


def test_a_rate_that_falls_at_each_plateau():
    file = Path("runs/fairseq/config.yaml")
    config = yaml.safe_load(file.read_text()) | {"schedule": "constant"}
    config["fairseq"] |= {"lr_shrink": 0.5, "lr_patience": 1, "lr_threshold": 0.2}
    file.write_text(yaml.safe_dump(config))
    says(
        "fairseq",
        "over 20 steps, and then be multiplied by 0.5 each time that the validation score went 2 epochs",
        "without beating its best by more than 20%.",
        never=["stay there"],
    )


def test_a_transducer_on_tagged_sets():
    rows = inflections(80)
    first, second = write_tsv(Path("tur.tsv"), rows[:40]), write_tsv(Path("aze.tsv"), rows[40:])
    mixing = {"mix": [second, rows[:20]], "tag_by_file": True, "weights": "3,1,1", "both_directions": True}
    run = seqsmith.train(first, features=3, model="transducer", made_up_stems=0.4, backwards=True, **mixing, **QUICK)
    says(
        run,
        "from tur.tsv and data passed from Python.",
        "(tur, aze or set-3)",
        "ratio 3:1:1",
        "from target to source",
        "from its end",
        "no label smoothing",
        "In 40% of the training rows",
        "for aze reverse",
        "trivial baseline",
        cites=TRANSDUCER | MUON | {"anastasopoulos2019pushing"},
    )


def test_dropped_rows_groups_and_a_sample_of_the_validation_rows():
    rows = [(source, target, source[0]) for source, target in reversals(100)]
    file = write_tsv(Path("rows.tsv"), [*rows, ("a" * 50, "A", "a")])
    settings = SMALL | QUICK | {"source": 1, "target": 2, "group_by": 3, "max_row_tokens": 20, "valid_rows": 3}
    says(
        seqsmith.train(file, beam=1, **settings),
        "the same value in the column 3 stayed together",
        "1 row was left out because it is too long",
        "greedy search.",
        "a fixed random sample of 3 validation rows",
    )


def test_a_vote():
    rows = inflections(70)
    run = seqsmith.train(rows[10:], test=rows[:10], features=3, model="best", width=16, devices=1, **QUICK)
    folder = RunFolder(run.path)
    accuracy = folder.record().test_metrics["accuracy"]
    says(
        run,
        "4 models had been trained",
        "2 of the models were each a neural transducer",
        "2 of the models were each a Transformer",
        "1 of these 2 read and wrote each row from its end",
        "differently for each model",
        "The budget was 2 steps for each model.",
        "last checkpoint; their weights were not averaged",
        "no length penalty",
        "highest mean log-probability",
        f"of 4 models, accuracy was {run.best['accuracy']:.2f} ±",
        f"On 10 test rows, accuracy was {accuracy:.2f}%",
        cites={"vaswani2017attention"} | TRANSDUCER | MUON | {"anastasopoulos2019pushing"},
    )
    record = folder.record_as(LeaderRecord)
    folder.write_record(replace(record, folded=False, best={"accuracy": 12.5}, voters=["member-1"]))
    says(run, "left out 3 of them", "validation rows, accuracy was 12.50%", never=["±", "proposed"])


def test_what_cannot_be_described(cli):
    Path("script").mkdir()
    RunFolder(Path("script")).write_record(LeaderRecord(kind=SCRIPT, given={}, status="finished"))
    assert cli("describe", "script").is_refusal("ran a script")
    assert cli("describe", "exports/ctranslate2").is_refusal("exported model")
    assert cli("describe", "finished@last").is_refusal("whole run")
    shutil.rmtree("runs/finished/checkpoints")
    assert cli("describe", "finished").is_refusal("no checkpoint yet")


def test_each_mark_has_its_reference_and_each_reference_is_used():
    source = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "src").rglob("*.py"))
    assert set(re.findall(r" \[@(\w+)\]", source)) == references().keys()
    assert all(entry.count("{") == entry.count("}") for entry in references().values())
    text = "A [@popovic2015chrf], b [@kingma2015adam], a [@popovic2015chrf], c [@mine]"
    assert cited(text)[0] == "A (Popović, 2015), b (Kingma and Ba, 2015), a, c [@mine]"


def test_the_citation_file_is_of_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    assert (citation["version"], citation["authors"]) == (seqsmith.__version__, [{"name": "The seqsmith authors"}])
