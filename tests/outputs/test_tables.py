import csv
import json
import os
import shutil
import stat
import subprocess
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from systems import needs_posix

from seqsmith.data.readers.reader import PairReader
from seqsmith.findings import UserError
from seqsmith.outputs.cells import beside, is_formula
from seqsmith.outputs.files import OutputFile
from seqsmith.outputs.tables import TABLE_SUFFIXES, TableFile
from seqsmith.settings.schema import Columns

TEXTS = ["007", "한국어", '"quoted', "a\tb", "a\nb", "a, b", "1e3", "-ing", "_x0041_", "\x1b[31m"]
ROWS = [{"source": text, "target": "x", "rank": at, "score": -at / 2} for at, text in enumerate(TEXTS)]


def write(name, rows, **options):
    told = []
    TableFile(OutputFile(name), **options).write(rows, told.append)
    return [finding.code for finding in told]


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_every_format_gives_back_the_same_text(suffix):
    assert write(f"a{suffix}", ROWS) == []
    assert [pair.source for pair in PairReader(f"a{suffix}", Columns())] == TEXTS


def test_text_stays_text_and_numbers_stay_numbers():
    rows = [{"word": "=1+1", "more": {"id": "007"}, "p": 0.5}, {"word": "#N/A", "p": float("nan"), "late": [1]}]
    assert write("a.xlsx", rows) == write("a.parquet", rows) == []
    sheet = openpyxl.load_workbook("a.xlsx").active
    assert [cell.value for cell in sheet[1]] == ["word", "more.id", "p", "late"]
    assert [(cell.value, cell.data_type) for cell in (*sheet[2][:3], sheet[3][0])] == [
        ("=1+1", "s"),
        ("007", "s"),
        (0.5, "n"),
        ("#N/A", "s"),
    ]
    assert pd.read_parquet("a.parquet").loc[0, ["more.id", "p"]].tolist() == ["007", 0.5]


def test_excel_is_told_the_encoding_and_programs_are_spared_the_mark():
    write("people.csv", ROWS), write("ascii.csv", ROWS[:1]), write("programs.csv", ROWS, for_programs=True)
    marks = [
        Path(name).read_bytes().startswith(b"\xef\xbb\xbf") for name in ("people.csv", "ascii.csv", "programs.csv")
    ]
    assert marks == [True, False, False]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize(("suffix", "reader"), [(".csv", "read.csv"), (".tsv", "read.delim")])
def test_r_reads_it_with_no_options(suffix, reader):
    write(f"a{suffix}", ROWS)
    script = f'x <- {reader}("a{suffix}"); cat(names(x)[1], sum(x$score), x$source, sep="|")'
    shown = subprocess.check_output(["Rscript", "-e", script], env=os.environ | {"LC_ALL": "C.UTF-8"}).decode()
    assert shown.split("|") == ["source", "-22.5", *TEXTS]


@pytest.mark.parametrize("text", ["=1", "+1+1", "-2+3", "@A1", " =x", "\t=x", "-cmd|'x'!A0", "@SUM(a)", "-1*A2"])
def test_formulas_are_guarded_in_text_files(text):
    assert write("a.csv", [{text: text}]) == ["formula-escaped"]
    with Path("a.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [[f"'{text}"]] * 2
    assert (write("b.csv", [{"a": text}], verbatim=True), text in Path("b.csv").read_text()) == ([], True)


def test_affixes_and_numbers_are_no_formulas():
    assert not any(map(is_formula, ["-ing", "-았-", "+PL", "-5", "-0.25", "@ b aU t", "- 네 2개요", "a=b"]))


def test_a_users_column_is_never_lost_to_one_of_ours():
    assert beside({"score": 1, "input_score": 2}, {"score": 3}) == {
        "input_input_score": 1,
        "input_score": 2,
        "score": 3,
    }


cells = st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff\x1a"), max_size=6).map(
    lambda text: f"x{text}x"
)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(rows=st.lists(st.tuples(cells, cells), min_size=1, max_size=4), suffix=st.sampled_from(TABLE_SUFFIXES))
def test_any_text_comes_back(rows, suffix, tmp_path_factory):
    file = tmp_path_factory.getbasetemp() / f"any{suffix}"
    write(file, [{"source": source, "target": target} for source, target in rows])
    columns = Columns(quotes=True, header=True) if suffix in (".csv", ".tsv") else Columns()
    assert [(pair.source, pair.target) for pair in PairReader(file, columns)] == rows


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else():
    def rows():
        yield {"a": 1}
        raise OSError(28, "No space left on device")

    Path("a.jsonl").write_text("old")
    with pytest.raises(UserError, match="No space left"):
        write("a.jsonl", rows())
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"a.jsonl": "old"}


@needs_posix("modes and symbolic links")
def test_a_replaced_file_keeps_its_mode_and_its_link():
    Path("real.jsonl").touch(0o640)
    Path("link.jsonl").symlink_to("real.jsonl")
    write("link.jsonl", ROWS[:1])
    assert (json.loads(Path("real.jsonl").read_text()), stat.S_IMODE(Path("real.jsonl").stat().st_mode)) == (
        ROWS[0],
        0o640,
    )
