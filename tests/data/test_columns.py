from itertools import permutations
from pathlib import Path

import openpyxl
import pytest
from samples import WORDS
from toy import write_tsv

from seqsmith.data.readers.inputs import read_inputs
from seqsmith.data.readers.reader import PairReader
from seqsmith.findings import UserError
from seqsmith.settings.schema import Columns

CELLS = [("ed", "V;PST"), ("s", "V;PRS;3;SG"), ("ing", "V;V.PTCP;PRS")]
FORMS = [(word, word + ending, tags) for word, _ in WORDS for ending, tags in CELLS]
LEXICON = [(word + ending, f"{phones} AH0") for word, phones in WORDS for ending, _ in CELLS]
OTHERS = {
    "counts": lambda at: str(900 - at * 37 % 11),
    "shares": lambda at: f"0.{at * 7 % 10}",
    "ids": lambda at: f"w_{at * 3:04}",
    "classes": lambda at: ("noun", "verb")[at % 2],
}


def table(rows, name="a.tsv"):
    Path(name).write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return name


def read(data, known=None):
    return [(pair.source, pair.target) for pair in PairReader(data, Columns(), known)]


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("other", OTHERS)
@pytest.mark.parametrize("header", [False, True])
def test_words_and_phones_are_found_beside_any_other_column(cli, other, place, header):
    rows = [(*row[:place], OTHERS[other](at), *row[place:]) for at, row in enumerate(LEXICON)]
    found = cli("pairs", table([("first", "second", "third")] * header + rows), "--header" if header else "--no-header")
    assert [(each["source"], each["target"]) for each in found.records] == LEXICON
    is_dictionary = (other, place, header) == ("shares", 1, False)
    assert ("Not used" in found.err, "--features" in found.err) == (not is_dictionary, False)


@pytest.mark.parametrize("order", [order for order in permutations(range(3)) if order.index(0) < order.index(1)])
def test_tags_in_any_column_are_used_or_offered(cli, order):
    found = cli("pairs", table([[row[at] for at in order] for row in FORMS]))
    assert [(each["source"], each["target"]) for each in found.records] == [row[:2] for row in FORMS]
    if order[-1] == 2:
        assert ("features" in found.records[0], "add --features 3." in found.err) == (False, True)
    else:
        assert found.records[0]["features"] == ["V", "PST"]


def test_a_lemma_that_repeats_through_a_long_paradigm_is_no_label():
    rows = [("kirja", f"kirja{a}{b}", f"note on {a}, {b} and so on") for a in "aeiou" for b in "nst"]
    assert read(table(rows)) == [row[:2] for row in rows]


def test_numbers_are_a_source_where_nothing_else_is():
    rows = [("12", "twelve", "cardinal"), ("3", "three", "cardinal"), ("40", "forty", "cardinal")]
    assert read(table(rows)) == [row[:2] for row in rows]


def test_where_it_is_not_clear_it_asks(cli):
    glossed = [(word, f"a kind of {word[::-1]}", phones) for word, phones in WORDS]
    assert cli("pairs", table(glossed)).is_refusal("2 (text), 3 (phones)", "--source 1 --target 3")
    assert cli("pairs", table([("id", "sentence"), ("a1", "it rains")])).is_refusal("--source")


def test_a_sheet_of_stimuli_is_not_scored_by_the_places_of_its_columns():
    known = PairReader(write_tsv(Path("train.tsv"), LEXICON), Columns()).columns
    stored = known.model_copy(update={"edition": 1, "kinds": []})
    sheet = table([("item", "word", "class"), *((str(at), word, "ab"[at % 2]) for at, (word, _) in enumerate(LEXICON))])
    for columns in (known, stored):
        with pytest.raises(UserError, match="--target"):
            read(sheet, columns)
        assert [each.pair.source for each in read_inputs(sheet, Columns(), columns, print)] == [w for w, _ in LEXICON]
    answered = table([("item", "word", "heard"), *((str(at), *row) for at, row in enumerate(LEXICON))])
    assert read(answered, known) == LEXICON


def test_two_tables_are_told_of_mix(cli):
    assert cli("pairs", table(FORMS), table(FORMS, "b.tsv"), "--features=3").is_refusal("--mix b.tsv")


def test_a_run_remembers_its_sheet():
    book = openpyxl.Workbook()
    book.active.append(("some", "notes"))
    book.create_sheet("words").append(WORDS[0])
    book.save("a.xlsx")
    assert read("a.xlsx", PairReader("a.xlsx", Columns(sheet="words")).columns) == WORDS[:1]


@pytest.mark.parametrize("tags", [("v.pst", "v.prs.3sg", "v.ptcp"), ("past", "3sg", "gerund")])
def test_labels_between_a_lemma_and_its_form_are_tags_however_they_are_spelled(tags):
    rows = [(word, tag, word + ending) for word, _ in WORDS for tag, (ending, _) in zip(tags, CELLS, strict=True)]
    found = [(pair.source, *pair.features, pair.target) for pair in PairReader(table(rows), Columns())]
    assert found == rows


@pytest.mark.parametrize(
    "rows",
    [
        [(word, ("good", "bad")[at % 2], f"seen on page {at} only") for at, (word, _) in enumerate(LEXICON)],
        [(lemma, form, phones) for (lemma, form, _), (_, phones) in zip(FORMS, LEXICON, strict=True)],
    ],
    ids=["a class and a note", "a form and its phones"],
)
def test_the_first_two_columns_stay_the_pair_where_they_make_one(rows):
    assert read(table(rows)) == [row[:2] for row in rows]


def test_times_are_no_text():
    assert read(table([(f"2024-03-{at + 1:02} 10:15:00", *row) for at, row in enumerate(LEXICON)])) == LEXICON


def test_the_only_row_with_capitals_may_be_a_header(cli):
    assert "could be a header: One, Many" in cli("pairs", table([("One", "Many"), *(row[:2] for row in FORMS)])).err


def test_a_dictionarys_usual_names_are_a_header(cli):
    assert len(cli("pairs", table([("Headword", "IPA"), *LEXICON])).records) == len(LEXICON)


def test_advice_leaves_a_given_role_alone(cli):
    table([("note", "spelling", "said"), *((f"of {word}", word, phones) for word, phones in LEXICON)])
    assert cli("pairs", "a.tsv", "--header", "--target", "said").is_refusal("Name the source with --source")


def known_from(rows, **columns):
    reader = PairReader(table(rows, "train.tsv"), Columns(**columns))
    list(reader)
    return reader.columns


def test_a_later_table_may_have_its_tags_in_another_place_or_lack_its_answers():
    known = known_from(FORMS, features="3")
    assert read(table([(lemma, tags, form) for lemma, form, tags in FORMS]), known) == [row[:2] for row in FORMS]
    with pytest.raises(UserError, match="inputs and tags, but no answers"):
        read(table([(lemma, tags) for lemma, _, tags in FORMS]), known)


def test_a_column_named_word_is_the_input_wherever_it_stands():
    table([("gloss", "word"), *((f"a kind of {word[::-1]}", word) for word, _ in LEXICON)])
    inputs = read_inputs("a.tsv", Columns(), known_from(LEXICON), lambda _: None)
    assert [each.pair.source for each in inputs] == [word for word, _ in LEXICON]
