import unicodedata
from pathlib import Path

import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

from seqsmith.metrics.scoring import score, suitable_metrics

OUTPUTS = ["The cat sat on the mat.", "A dog barks at the moon", "It rains"]
FIRST = ["The cat sat on the mat.", "The dog barks at the moon.", "It is raining today."]
SECOND = ["A cat sat on a mat.", "A dog barks at a moon", "It rains today"]


def lines(name, texts):
    Path(name).write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
    return name


def test_the_command_agrees_with_sacrebleu_on_several_references(cli):
    result = cli("score", lines("hyp", OUTPUTS), lines("a", FIRST), lines("b", SECOND), "--json").json
    assert result["examples"] == 3
    assert result["metrics"]["bleu"] == pytest.approx(sacrebleu.corpus_bleu(OUTPUTS, [FIRST, SECOND]).score, abs=1e-3)
    assert result["metrics"]["chrf"] == pytest.approx(sacrebleu.corpus_chrf(OUTPUTS, [FIRST, SECOND]).score, abs=1e-3)
    assert result["signatures"]["bleu"].startswith("nrefs:2|case:mixed|eff:no|tok:13a")


def test_accuracy_and_error_rate_take_the_nearest_reference():
    scores = score(["t͡s a", "k i t"], [["x y", "t͡s a"], ["k iː t ə"]], ["accuracy", "ser"])
    assert scores.metrics == pytest.approx({"accuracy": 50, "ser": 100 * 2 / 6}, abs=1e-3)
    assert scores.signatures["ser"] == "nrefs:var|case:mixed|norm:nfc|unit:word"


def test_unspaced_references_are_counted_in_characters():
    assert score(["walkd", ""], [["walked"], ["went"]], ["ser"]).metrics == {"ser": 50}


@pytest.mark.parametrize("text", ["오늘은 날씨가 아주 좋다", "今天天气很好我们去公园", "今日はいい天気ですね"])
def test_references_score_perfectly_against_themselves_in_any_script_and_form(text):
    scores = score([unicodedata.normalize("NFD", text)], [[text]], suitable_metrics([[text]]))
    assert scores.metrics == {"ser": 0} | dict.fromkeys(["accuracy", "bleu", "chrf", "rouge1", "rouge2", "rougeL"], 100)


def test_bleu_is_not_offered_for_single_words():
    assert suitable_metrics([["went"], ["walked"]]) == ["accuracy", "ser", "chrf"]


def test_unequal_files_are_refused_and_subword_marks_are_noticed(cli):
    assert cli("score", lines("hyp", OUTPUTS), lines("ref", FIRST[:2])).is_refusal("hyp has 3 lines", "ref has 2")
    assert "subword marks" in cli("score", lines("hyp", ["a@@ b c"]), lines("ref", ["ab c"])).err


@pytest.mark.parametrize("units", ["word", "stem"])
def test_rouge_equals_rouge_score_on_english(units):
    outputs = [*OUTPUTS, "", "Amanda's baking 12 cookies -- and_will bring Jerry some!", "the the the"]
    references = [
        *zip(FIRST, SECOND, strict=True),
        ["x"],
        ["Amanda baked 12 cookies, bringing some to Jerry."],
        ["the cat the"],
    ]
    names = ["rouge1", "rouge2", "rougeL"]
    judged = [RougeScorer(names, units == "stem").score_multi(*pair) for pair in zip(references, outputs, strict=True)]
    expected = {name: 100 * sum(each[name].fmeasure for each in judged) / len(judged) for name in names}
    assert score(outputs, references, names, units).metrics == pytest.approx(expected, abs=1e-3)


def test_rouge_keeps_vowel_signs_in_their_words_and_can_count_morphemes():
    assert score(["किताब पढ़ो"], [["किताब लिखो"]], ["rouge1"]).metrics == {"rouge1": 50}
    output, references = ["학교에 갔다"], [["학교를 갔다"]]
    assert score(output, references, ["rouge1"]).metrics == {"rouge1": 50}
    assert score(output, references, ["rouge1"], "morpheme").metrics == {"rouge1": 80}


def test_runs_are_compared_by_bleu_on_data_with_an_empty_answer(cli, trained):
    data = lines("test.tsv", ["abc\tA B C", "fed\t"])
    assert cli("compare", trained, f"{trained}@last", "--data", data, "--metric=bleu").status == 0
