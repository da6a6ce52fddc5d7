"""The commands of the manual's tutorials, as they are written there, but with small budgets."""

import csv
from pathlib import Path

import chat_models
import manual
import openpyxl
import pytest

import seqsmith

PNG = b"\x89PNG"
SMALL = "--width 32 --device cpu --precision fp32"


@pytest.fixture
def follow(cli):
    return lambda name, *changes, **more: manual.follow(cli, f"docs/tutorials/{name}.md", *changes, **more)


def rows_of(file):
    if file.endswith(".xlsx"):
        names, *rows = openpyxl.load_workbook(file).active.values
        return [dict(zip(names, row, strict=True)) for row in rows]
    return list(csv.DictReader(Path(file).read_text(encoding="utf-8-sig").splitlines()))


def test_a_dictionary_for_an_aligner(follow):
    follow("dictionary", {"--time 1m": f"--steps 40 --devices 1 {SMALL}"})
    words, known = [row["word"] for row in rows_of("corpus-words.csv")], rows_of("lexicon.csv")
    review = [row for row in rows_of("review.xlsx") if row["rank"] == 1]
    assert [row["origin"] for row in review] == ["model"] * 14 + ["lexicon"] * 6
    assert all({"word": row["word"], "phones": row["prediction"]} in known for row in review[14:])
    lines = [line.split("\t") for line in Path("corpus.dict").read_text(encoding="utf-8").splitlines()]
    assert list(dict.fromkeys(word for word, _, _ in lines)) == words
    assert ["lapan", "1.00", "l a p a n"] in lines


def test_a_wug_study(follow):
    *_, ranked, attended, described = follow(
        "wug-study", {"--epochs 60 --save-every 20epoch": f"--steps 4 --save-every 2 {SMALL}"}
    ).results
    rows = rows_of("ranks.csv")
    assert len(rows) == 16 * 2 * 3 * 2
    assert {(row["seed"], row["step"]) for row in rows} == {(seed, step) for seed in "123" for step in "24"}
    assert {row["input_part"] for row in rows_of("attention.csv")} == {"vowel", "nasal", "other consonant", "end"}
    assert ("spearman" in ranked.out, "difference" in attended.out, "(1, 2 and 3)" in described.out) == (True,) * 3
    assert {Path(name).read_bytes()[:4] for name in ("ratings.png", "attention.png")} == {PNG}


def test_a_chatbot(follow, tmp_path):
    changes = {
        "HuggingFaceTB/SmolLM2-135M-Instruct": chat_models.save("chatml", tmp_path / "tiny-chat").name,
        "--steps 40": "--steps 2 --max-length 6 --valid-rows 2 --device cpu --precision fp32",
    }
    followed = follow("chatbot", changes, typed="Hello\nAnd tomorrow?\n")
    (_, talked, compared, *_), names = followed.results, followed.names
    assert (talked.out.count("\n"), "untuned" in compared.out) == (2, True)
    assert Path("bakery-adapters/adapter_model.safetensors").exists()
    # transformers keeps the half of a character at the length cap.
    assert names["plain"].rstrip("\N{REPLACEMENT CHARACTER}").strip() == names["ours"].strip() != ""


def test_translation(follow):
    changes = {"--time 1m": f"--steps 20 --valid-rows 4 {SMALL}", "--time 3m": "--steps 30"}
    _, trained, *_, guided = follow("translation", changes).results
    assert ("words → words" in trained.err, seqsmith.Run("translator").step) == (True, 30)
    assert len(Path("output.xx").read_text(encoding="utf-8").splitlines()) == 60
    assert {"term": "in the market", "translation": "tirgoda"} in rows_of("translation/glossary.csv")
    assert "tirgoda" in guided.out


def test_paradigms(follow):
    follow("paradigms", {"--epochs 30": f"--steps 2 {SMALL}"})
    assert len(rows_of("curve/predictions.csv")) == 3 * len(rows_of("forms.csv"))
    assert Path("curve/curve.png").read_bytes()[:4] == PNG
    cells, wide = {row["tags"] for row in rows_of("forms.csv")}, rows_of("paradigms.xlsx")
    assert (len(wide), set(wide[0])) == (5, {"lemma", "gloss", *cells})
    long = {(row["lemma"], row["features"]): row["prediction"] for row in rows_of("to-check.xlsx")}
    assert long == {(row["lemma"], cell): row[cell] for row in wide for cell in cells}


@pytest.mark.parametrize("pretrained", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_competition(follow, tiny, cli, pretrained):
    changes = {"--time 30s --trials 4": f"--steps 30 --trials 2 --valid-rows 4 {SMALL}"}
    if pretrained:  # the tiny Llama's tokenizer can spell Korean
        changes |= {"--source-units subword --target-units subword": f"--model '{tiny('llama')}'", "--width 32": ""}
    pairs, *_ = follow("competition", changes).results
    assert pairs.records[0]["source"].startswith("P01: 요즘 어떻게 지내? 화요일에")
    found = seqsmith.Run("tuned").search
    assert (found["metric"], [trial["state"] for trial in found["trials"]]) == ("overlap", ["COMPLETE"] * 2)
    assert found["best"]["value"] == max(trial["value"] for trial in found["trials"]) > 0
    assert [list(each["metrics"]) for each in seqsmith.Board("summaries").ranking] == [["overlap"]] * 2
    assert Path("submission.csv").read_bytes().startswith(b"id,summary")
    answers = cli("predict", "tuned", "competition/test", "--beam=5", "--no-repeat-ngram=3", "--json").records
    ids = [f"{number:05d}" for number in range(136, 144)]
    assert rows_of("submission.csv") == [
        {"id": name, "summary": each["prediction"]} for name, each in zip(ids, answers, strict=True)
    ]
