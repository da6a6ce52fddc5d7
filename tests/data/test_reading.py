import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import write_tsv

from seqsmith.data.pairs import Pair
from seqsmith.data.readers.inputs import read_inputs
from seqsmith.data.readers.reader import PairReader
from seqsmith.findings import UserError
from seqsmith.settings.schema import Columns

ROWS = [("null", "n ʌ l"), ('"quoted', "k, w"), ("007", "nan"), ("한국어", "a\u00a0b"), ("</s>", "<pad> ▁")]
RECORDS = [{"source": source, "target": target} for source, target in ROWS]


def read(data, known=None, **columns):
    return [(pair.source, pair.target) for pair in PairReader(data, Columns(**columns), known)]


def file(name, text):
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return Path(name)


def as_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


TSV = "".join(f"{source}\t{target}\n" for source, target in ROWS)
JSON_LINES = "\n".join(map(json.dumps, RECORDS))


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", TSV),
        ("no-extension", TSV),
        ("header.tsv", "Source\tTarget\n" + TSV),
        ("windows.tsv", "\ufeff" + TSV.replace("\n", "\r\n")),
        ("old-mac.tsv", TSV.replace("\n", "\r")),
        ("padded.tsv", TSV.replace("\n", "\t\t\n")),
        ("a.csv", as_csv(ROWS)),
        ("header.csv", as_csv([("Q", "A", "label"), *((*row, "0") for row in ROWS)])),
        ("semicolons.csv", as_csv(ROWS, delimiter=";")),
        ("a.json", json.dumps(RECORDS, indent=1)),
        ("one-line.json", json.dumps(RECORDS)),
        ("wrapped.json", json.dumps({"count": 5, "data": RECORDS})),
        ("lists.json", json.dumps(ROWS)),
        ("lines.json", JSON_LINES),
        ("a.jsonl", JSON_LINES),
        ("json-lines.txt", JSON_LINES),
    ],
)
def test_each_format_gives_the_same_pairs(name, text, suffix):
    assert read(file(name + suffix, text)) == ROWS


def test_aligned_files_keep_tabs_and_rare_line_breaks_as_text():
    sources = ["a\tb", "c\u2028d", "e\rf", "g\x0ch"]
    assert read([file("a.en", "\n".join(sources)), file("a.de.gz", "1\n2\n3\n4\n\n")]) == list(
        zip(sources, "1234", strict=True)
    )


def test_lists_of_pairs_and_of_records():
    assert read(ROWS) == read(RECORDS) == read(iter(ROWS)) == ROWS


def test_json_numbers_stay_as_typed():
    assert read(file("a.jsonl", '{"src": 1.50, "tgt": 1e3}')) == [("1.50", "1e3")]


def test_columns_by_name_number_and_path():
    table = file("a.csv", "id,en,de\n1,one,eins\n")
    assert read(table, source="de", target="EN") == read(table, source=3, target=2, header=True) == [("eins", "one")]
    nested = file("a.jsonl", '{"id": 1, "translation": {"en": "one", "de": "eins"}}')
    assert read(nested, source="translation.en", target="translation.de") == [("one", "eins")]


def test_features_and_several_references():
    table = file("a.tsv", "go\twent\tV;PST\tgoed\n")
    pairs = list(PairReader(table, Columns(features="3", target=["2", "4"])))
    assert pairs == [Pair("go", ("went", "goed"), ("V", "PST"))]


def test_a_first_row_of_data_is_not_taken_for_a_header():
    rows = [("a", "AH0"), ("about", "AH0 B AW1 T"), ("word", "W ER1 D"), ("source", "S AO1 R S")]
    assert read(write_tsv(Path("a.tsv"), rows)) == rows


def test_every_row_is_kept_or_counted_with_its_place():
    reader = PairReader(file("a.tsv", "a\tA\n\nb\t\n\tC\nd\tD\tE\nf\tF\ng\tG\nh\n"), Columns())
    assert [pair.source for pair in reader] == ["a", "f", "g"]
    assert reader.tally.dropped == {
        "blank": (1, "a.tsv, line 2"),
        "the target is empty": (2, "a.tsv, line 3"),
        "the source is empty": (1, "a.tsv, line 4"),
        "it has more than the table's 2 cells": (1, "a.tsv, line 5"),
    }


def test_scoring_drops_no_row():
    pairs = PairReader(file("a.tsv", "a\tA\nb\t\n\tC\n"), Columns(), scoring=True)
    assert [(pair.source, pair.target) for pair in pairs] == [("a", "A"), ("b", ""), ("", "C")]


def test_later_tables_follow_the_training_table():
    known = PairReader(file("train.csv", "en,de\none,eins\n"), Columns(source="de", target="en")).columns
    assert read(file("swapped.csv", "de,en\nzwei,two\n"), known) == [("zwei", "two")]
    assert read(file("bare.tsv", "two\tzwei\n"), known) == [("zwei", "two")]
    assert read(file("plain.jsonl", '{"target": "two", "source": "zwei"}'), known) == [("zwei", "two")]
    with pytest.raises(UserError, match="no column 'de'"):
        read(file("other.jsonl", '{"english": "two", "german": "zwei"}'), known)


def test_a_table_like_one_with_no_header_keeps_its_first_row():
    known = PairReader(file("train.tsv", TSV), Columns()).columns
    rows = [("Yes", "Ja"), *[("Good morning", "Guten Morgen")] * 5]
    assert read(write_tsv(Path("valid.tsv"), rows), known) == rows


def test_a_frame_saved_with_its_index():
    assert read(file("a.csv", ",en,de\n0,one,eins\n1,two,zwei\n2,six,sechs\n"))[0] == ("one", "eins")


def test_a_column_of_tags_that_is_not_used_is_mentioned(cli):
    assert "--features tags" in cli("pairs", file("a.csv", "lemma,form,tags\ngo,went,V;PST\n")).err


def test_a_list_of_turns_becomes_lines():
    turns = [
        {"participantID": "P01", "utterance": "#@이름# 안녕"},
        {"participantID": "P02", "utterance": "응", "turnID": 2},
    ]
    document = {"count": 1, "data": [{"header": {"id": "x"}, "body": {"dialogue": turns, "summary": "인사한다."}}]}
    path, expected = file("a.json", json.dumps(document)), [("P01: #@이름# 안녕\nP02: 응", "인사한다.")]
    assert read(path) == read(path, source="body.dialogue", target="body.summary") == expected


def test_inputs_keep_the_columns_that_training_did_not_use():
    known = PairReader(file("train.tsv", "7\tbe\twas\n"), Columns(source="2", target="3")).columns
    assert [each.pair for each in read_inputs(file("inputs", "8\tgo\n"), Columns(), known, print)] == [Pair("go")]


def test_a_run_that_learned_from_lines_reads_lines_unless_the_name_says_table():
    known, text = PairReader([file("a", "x\n"), file("b", "y\n")], Columns()).columns, '{"a": "b"}\tc'
    assert [each.pair for each in read_inputs(file("inputs", text), Columns(), known, print)] == [Pair(text)]
    assert [each.pair for each in read_inputs(file("inputs.tsv.gz", "go\twent"), Columns(), known, print)] == [
        Pair("go")
    ]


@pytest.mark.parametrize("text", ["go\twent\tV;PST\n", "go\tV;PST\n", "go\t\tV;PST\n"])
def test_inputs_may_leave_out_the_target(text):
    known = PairReader(file("train.tsv", "be\twas\tV;PST\n"), Columns(features="3")).columns
    assert [each.pair for each in read_inputs(file("inputs", text), Columns(), known, print)] == [
        Pair("go", (), ("V", "PST"))
    ]


@pytest.mark.parametrize(
    ("files", "flags", "phrases"),
    [
        ({"a.en": "a\nb\nc\n", "a.de": "A\n\nB\nC\n"}, [], ["a.en has 3 lines", "a.de has 4 lines", "Line 2"]),
        ({"a.csv": "en,de\na,b\n"}, ["--source=en", "--target=fr"], ["no column 'fr'", "en, de"]),
        ({"a.tsv": "a\tb\n"}, ["--features=3"], ["no column '3'", "2 columns"]),
        ({"a.jsonl": '{"x": "a", "y": "b", "z": "c"}'}, [], ["x (text), y (text)", "--source x --target y"]),
        ({"a.tsv": ""}, [], ["a.tsv is empty"]),
        ({"a.en": "a\n", "a.de": ""}, [], ["a.de is empty"]),
        ({"a.tsv": "source\ttarget\n"}, [], ["no pairs in a.tsv"]),
        ({"a.txt": "only\none\n"}, [], ["1 column", "two line-aligned files"]),
        ({"a.tsv": TSV, "b.tsv": TSV}, [], ["both tables", "--valid b.tsv"]),
        ({"a.csv": 'a,b\n"c,d\ne,f\n'}, [], ["a.csv, line 2"]),
        ({"a.json": '[{"a": 1,}]'}, [], ["a.json, line 1, column"]),
        ({"a.json": "[" * 100_000}, [], ["nested over 100 deep"]),
        ({"a.jsonl": '{"source": "a", "target": "b", "c": ' + "[" * 101 + "]" * 101 + "}"}, [], ["over 100 deep"]),
        ({"a.en": "a\nb\nc\n\n", "a.de": "A\nC\n\n"}, [], ["a.en has 3 lines", "a.de has 2 lines"]),
        ({"a.tsv": "a\tb\n" + "x" * 2**21}, [], ["line 2 is over 1 MB"]),
        ({}, ["missing.tsv"], ["Cannot read missing.tsv"]),
    ],
)
def test_bad_files_get_one_message(cli, files, flags, phrases):
    assert cli("pairs", *(file(name, text) for name, text in files.items()), *flags).is_refusal(*phrases)


def test_undecodable_and_damaged_files_are_refused_by_place(cli):
    Path("a.tsv").write_bytes(b"a\tb\n\x81\xff\tc\n")
    assert cli("pairs", "a.tsv").is_refusal("a.tsv, line 2", "UTF-8")
    Path("a.tsv.gz").write_bytes(gzip.compress(TSV.encode())[:-12])
    assert cli("pairs", "a.tsv.gz").is_refusal("damaged gzip")


cells = st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), min_size=1).filter(str.strip)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(rows=st.lists(st.tuples(cells, cells), min_size=1, max_size=5))
def test_any_text_survives_csv_and_json(rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")
    assert read(file(f"{folder}/a.csv", as_csv([("source", "target"), *rows])), header=True) == rows
    assert read(file(f"{folder}/a.jsonl", "\n".join(json.dumps(row, ensure_ascii=False) for row in rows))) == rows
