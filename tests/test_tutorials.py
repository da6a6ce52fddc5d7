"""The commands of the manual's tutorials, as they are written there, but with small budgets."""

import csv
import io
import json
import re
import shlex
import shutil
from pathlib import Path

import chat_models
import openpyxl
import pytest

import seqsmith

ROOT = Path(__file__).parents[1]
PNG = b"\x89PNG"


def blocks_of(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S))


@pytest.fixture
def follow(cli):
    def commands_of(page, smaller, size="--width 32", models=()):
        shutil.copytree(ROOT / "examples/sheets", ".", dirs_exist_ok=True)
        text = blocks_of(page, "sh")
        for written, instead in smaller.items():
            assert written in text
            text = text.replace(written, f"{instead} {size} --device cpu --precision fp32")
        for published, tiny in models:
            text = text.replace(published, tiny)
        results = [cli(*shlex.split(line.removeprefix("seqsmith "))) for line in text.splitlines()]
        assert [each.err for each in results if each.status or "[header-unsure]" in each.err] == []
        return results

    return commands_of


def rows_of(file):
    if file.endswith(".xlsx"):
        names, *rows = openpyxl.load_workbook(file).active.values
        return [dict(zip(names, row, strict=True)) for row in rows]
    return list(csv.DictReader(Path(file).read_text(encoding="utf-8-sig").splitlines()))


def test_a_dictionary_for_an_aligner(follow):
    follow("dictionary.md", {"--time 1m": "--steps 40 --devices 1"})
    words, known = [row["word"] for row in rows_of("corpus-words.csv")], rows_of("lexicon.csv")
    review = [row for row in rows_of("review.xlsx") if row["rank"] == 1]
    assert [row["origin"] for row in review] == ["model"] * 14 + ["lexicon"] * 6
    assert all({"word": row["word"], "phones": row["prediction"]} in known for row in review[14:])
    lines = [line.split("\t") for line in Path("corpus.dict").read_text(encoding="utf-8").splitlines()]
    assert list(dict.fromkeys(word for word, _, _ in lines)) == words
    assert ["lapan", "1.00", "l a p a n"] in lines


def test_a_wug_study(follow):
    *_, ranked, attended, described = follow(
        "wug-study.md", {"--epochs 60 --save-every 20epoch": "--steps 4 --save-every 2"}
    )
    rows = rows_of("ranks.csv")
    assert len(rows) == 16 * 2 * 3 * 2
    assert {(row["seed"], row["step"]) for row in rows} == {(seed, step) for seed in "123" for step in "24"}
    assert {row["input_part"] for row in rows_of("attention.csv")} == {"vowel", "nasal", "other consonant", "end"}
    assert ("spearman" in ranked.out, "difference" in attended.out, "(1, 2 and 3)" in described.out) == (True,) * 3
    assert {Path(name).read_bytes()[:4] for name in ("ratings.png", "attention.png")} == {PNG}


def test_a_chatbot(follow, tmp_path, monkeypatch):
    model = chat_models.save("chatml", tmp_path / "tiny-chat")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Hello\nAnd tomorrow?\n")))
    small = {"--steps 40": "--steps 2 --max-length 6 --valid-rows 2"}
    _, talked, compared, *_ = follow("chatbot.md", small, "", [("HuggingFaceTB/SmolLM2-135M-Instruct", model.name)])
    assert (talked.out.count("\n"), "untuned" in compared.out) == (2, True)
    assert Path("bakery-adapters/adapter_model.safetensors").exists()
    page = (ROOT / "docs/chatbot.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), scope := {})
    # transformers keeps the half of a character at the length cap.
    assert scope["plain"].rstrip("\N{REPLACEMENT CHARACTER}").strip() == scope["ours"].strip() != ""


def test_paradigms(follow):
    follow("paradigms.md", {"--epochs 30": "--steps 2"})
    assert len(rows_of("curve/predictions.csv")) == 3 * len(rows_of("forms.csv"))
    assert Path("curve/curve.png").read_bytes()[:4] == PNG
    cells, wide = {row["tags"] for row in rows_of("forms.csv")}, rows_of("paradigms.xlsx")
    assert (len(wide), set(wide[0])) == (5, {"lemma", "gloss", *cells})
    long = {(row["lemma"], row["features"]): row["prediction"] for row in rows_of("to-check.xlsx")}
    assert long == {(row["lemma"], cell): row[cell] for row in wide for cell in cells}


def write_conversations(folder, numbers, *, summaries=True):
    """Made up, in AI Hub's layout and in two files. Gives their ids."""
    foods, records = ["김밥", "라면", "국수", "만두", "피자"], []
    for number in numbers:
        said = [f"#@이름# {number}시에 {foods[number % 5]} 먹을래?", '좋아, "꼭" 가자 #@이모티콘#']
        turns = [
            {"utterance": text, "utteranceID": f"U{at}", "participantID": f"P0{at}"} for at, text in enumerate(said, 1)
        ]
        body = {"dialogue": turns} | ({"summary": f"#@이름#, {foods[number % 5]} 약속"} if summaries else {})
        records.append({"header": {"dialogueInfo": {"topic": "식음료", "dialogueID": f"{number:05d}"}}, "body": body})
    Path(folder).mkdir()
    for name, part in (("개인.json", records[:2]), ("식음료.json", records[2:])):
        content = json.dumps({"numberOfItems": len(part), "data": part}, ensure_ascii=False, indent=4)
        Path(folder, name).write_text(content, encoding="utf-8")
    return [each["header"]["dialogueInfo"]["dialogueID"] for each in records]


@pytest.mark.parametrize("pretrained", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_competition(follow, tiny, cli, pretrained):
    write_conversations("train", range(40))
    write_conversations("valid", range(40, 45))
    ids = write_conversations("test", [93, 7, 51, 88, 60], summaries=False)
    Path("score.py").write_text(blocks_of("competition.md", "python"), encoding="utf-8")
    # The tiny GPT-2's tokenizer can spell Korean.
    model = f"--model {shlex.quote(str(tiny('gpt2')))}" if pretrained else "--width 32"
    smaller = {"--model gogamza/kobart-base-v2 --epochs 3 --trials 8": "--steps 30 --trials 2"}
    pairs, *_ = follow("competition.md", smaller, size=model)
    assert pairs.records[0]["source"].startswith("P01: #@이름# 40시에 김밥 먹을래?\nP02: ")
    found = seqsmith.Run("tuned").search
    assert (found["metric"], [trial["state"] for trial in found["trials"]]) == ("overlap", ["COMPLETE"] * 2)
    assert found["best"]["value"] == max(trial["value"] for trial in found["trials"]) > 0
    assert [list(each["metrics"]) for each in seqsmith.Board("summaries").ranking] == [["overlap"]] * 2
    assert Path("submission.csv").read_bytes().startswith(b"id,summary")
    answers = cli("predict", "tuned", "test", "--beam=5", "--no-repeat-ngram=3", "--json").records
    assert rows_of("submission.csv") == [
        {"id": name, "summary": each["prediction"]} for name, each in zip(ids, answers, strict=True)
    ]
