"""Files as people really save them give the same pairs as a clean one, or one message that names the flag."""

import csv
import gzip
import io
import json
import os
import sys
import unicodedata
import zipfile
from datetime import datetime, time
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from fuzzing import fuzz
from hypothesis import given, settings
from hypothesis import strategies as st
from processes import limited
from systems import WINDOWS, needs_posix
from toy import SMALL_FLAGS, reversals, run_process, write_tsv

import seqsmith
from seqsmith.data.readers.inputs import read_inputs
from seqsmith.data.readers.reader import PairReader
from seqsmith.settings.config_file import with_config
from seqsmith.settings.schema import Columns

KOREAN = [
    ("안녕하세요", "반가워요, 정말"),
    ("007", "null"),
    ('그가 "네" 했다', "1e3"),
    ("똠방각하", "책 이름이다"),
    ("밥 먹었니?", "응"),
]
WESTERN = [
    ("Größe", "size"),
    ("café crème", "“coffee”"),
    ("Äpfel und Öl", "apples – oil"),
    ("007", "null"),
    ("año", "5 €"),
]
HEADER = [("Q", "A")]


def table(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def bare(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def save(name, content, encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return name


def pairs(cli, *arguments):
    return [(row["source"], row["target"]) for row in cli("pairs", *arguments).records]


def read(data, **columns):
    return [(pair.source, pair.target) for pair in PairReader(data, Columns(**columns))]


@pytest.mark.parametrize("newline", ["\r\n", "\r", "\n"])
@pytest.mark.parametrize(
    ("rows", "encoding", "said"),
    [
        *((KOREAN, name, "") for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        (KOREAN, "cp949", "CP949"),
        (KOREAN[:3], "euc-kr", "CP949"),
        (WESTERN, "cp1252", "Windows-1252"),
    ],
)
def test_encodings_and_line_ends(cli, rows, encoding, said, newline):
    file = save("a.csv", table(HEADER + rows, lineterminator=newline), encoding)
    assert pairs(cli, file) == rows
    assert (f"is read as {said}" in cli("pairs", file).err) == bool(said)


def test_an_encoding_is_found_however_late_it_shows_and_in_a_pipe():
    rows = [("a", "b")] * 70_000 + KOREAN
    assert read(save("a.tsv.gz", gzip.compress(bare(rows).encode("cp949")))) == rows
    with Path(save("a.tsv", bare(KOREAN), "cp949")).open("rb") as piped:
        assert "안녕하세요" in run_process("pairs", "-" if WINDOWS else "/dev/stdin", stdin=piped).stdout


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("привет мир\thello\nспасибо\tthanks\n", "cp1251"),
        ("こんにちは\thello\n日本語です\tJapanese\n", "shift_jis"),
        ("miłość\tlove\nksiążka\tbook\n", "cp1250"),
    ],
)
def test_other_encodings_are_refused_not_garbled(cli, text, encoding):
    assert cli("pairs", save("a.tsv", text, encoding)).is_refusal("a.tsv, line 1", "--encoding")
    assert bare(pairs(cli, "a.tsv", "--encoding", encoding)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("你好世界\thello\n谢谢你的帮助\tthanks\n", "gbk"), ("grüßen\tgreet\nMädchen\tgirl\n", "mac_roman")],
)
def test_a_guess_that_may_be_wrong_shows_a_line_and_the_flag_that_corrects_it(cli, text, encoding):
    said = cli("pairs", save("a.tsv", text, encoding)).err
    assert ("line 1 is '" in said, "give --encoding" in said) == (True, True)
    assert bare(pairs(cli, "a.tsv", "--encoding", encoding)) == text


def test_damaged_utf8_is_not_taken_for_another_encoding(cli):
    assert cli("pairs", save("a.tsv", bare(WESTERN).encode() + b"caf\xe9\tx\n")).is_refusal("line 6 is not UTF-8")


def test_decomposed_sources_are_the_same_pairs(cli):
    rows = [(unicodedata.normalize("NFD", source), target) for source, target in [("단어", "발음"), *KOREAN]]
    assert pairs(cli, save("a.tsv", bare(rows))) == KOREAN


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("semicolons.csv", table(HEADER + KOREAN, delimiter=";")),
        ("semicolons.tsv", table(KOREAN, delimiter=";")),
        ("commas.txt", table(KOREAN)),
        ("tabs.csv", table(KOREAN, delimiter="\t")),
        ("bare-tabs.csv", bare(KOREAN)),
        ("excel.txt", table(KOREAN, delimiter="\t")),
        ("r.tsv", table(HEADER + KOREAN, delimiter="\t", quoting=csv.QUOTE_ALL)),
        ("hint.csv", "sep=;\n" + table(KOREAN, delimiter=";")),
        ("spaced.csv", table(HEADER + KOREAN, quoting=csv.QUOTE_ALL).replace('","', '", "')),
        ("case.csv", table([(" Source  Text", "TARGET_TEXT "), *KOREAN])),
        ("languages.csv", table([("id", "ko", "en"), *((str(7 * at), *row) for at, row in enumerate(KOREAN))])),
        ("titled.csv", "대화 자료, 2024\n".replace(",", "") + ",\n" + table(HEADER + KOREAN)),
        ("notes.csv", table([("Exported by", "me"), ("Date", "today"), (), *HEADER, *KOREAN])),
        ("index.csv", table([("", "x", "y"), *((str(3 * at), *row) for at, row in enumerate(KOREAN))])),
        (
            "r-default.tsv",
            '"단어"\t"발음"\n'
            + bare([f'"{cell}"' for cell in (at, q.replace('"', '\\"'), a)] for at, (q, a) in enumerate(KOREAN, 1)),
        ),
        ("meta.json", json.dumps({"source": "ko", "target": "en", "data": [{"Q": q, "A": a} for q, a in KOREAN]})),
        ("grouped.csv", table([("from", "to"), *HEADER, *KOREAN])),
        ("comments.tsv", "# made by a script\n#\tversion 2\n" + bare(HEADER + KOREAN)),
        ("gaps.csv", table([*HEADER, (), *KOREAN[:2], ("", ""), *KOREAN[2:], (), ()])),
        ("trailing.csv", table([(*row, "", "") for row in HEADER + KOREAN])),
        ("indented.csv", table([("", *row) for row in KOREAN])),
        ("numbered.tsv", bare((str(at), *row) for at, row in enumerate(KOREAN, 1))),
        ("joined.csv", "\ufeff" + table(HEADER + KOREAN[:2]) + "\ufeff" + table(HEADER + KOREAN[2:]) + "\x1a"),
        ("guarded.csv", table(HEADER + KOREAN).replace("007", '="007"')),
        ("deep.json", json.dumps({"meta": {"v": 1}, "result": {"items": [{"Q": q, "A": a} for q, a in KOREAN]}})),
        ("by-id.json", json.dumps({f"x{at}": {"src": q, "tgt": a} for at, (q, a) in enumerate(KOREAN)})),
        *(
            (f"{how}.json", pd.DataFrame(KOREAN, columns=["Q", "A"]).to_json(orient=how))
            for how in ("columns", "split", "index")
        ),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_tables(cli, name, text):
    assert pairs(cli, save(name, text)) == KOREAN


def test_quotes_in_tsv_are_text_unless_a_program_put_them_there(cli):
    spoken = [('"Go', "Geh"), ("on", "weiter"), ('now."', '"jetzt"'), ('"Yes, sir."', '"Ja"'), ("5'3\"", '""')]
    assert pairs(cli, save("a.tsv", bare(spoken))) == spoken
    lines = [("one\ntwo", "eins"), ("three", "drei\nvier"), ("five", "fünf")]
    assert pairs(cli, save("b.tsv", table(lines, delimiter="\t"))) == lines
    assert pairs(cli, save("c.tsv", '"a"\t"b"\n'), "--no-quotes") == [('"a"', '"b"')]
    assert cli("pairs", save("d.csv", '"Go" on,Geh\n')).is_refusal("line 1", "--no-quotes")


def test_what_is_ambiguous_names_its_flag(cli):
    assert cli("pairs", save("a.csv", "a,b;c\nd,e;f\n")).is_refusal("commas or by semicolons", "--delimiter")
    assert pairs(cli, "a.csv", "--delimiter=;")[0] == ("a,b", "c")
    assert pairs(cli, save("b.txt", "a b ||| c\n"), "--delimiter", " ||| ") == [("a b", "c")]
    assert "--header" in cli("pairs", save("c.csv", "word,Wort\ndog,Hund\n")).err
    both = json.dumps({"train": [{"Q": "a", "A": "b"}], "test": [{"Q": "c", "A": "d"}]})
    assert cli("pairs", save("d.json", both)).is_refusal("train, test", "--sheet")
    assert pairs(cli, "d.json", "--sheet=test") == [("c", "d")]
    assert cli("pairs", save("e.csv", "Q,A,A\none,two,six\n")).is_refusal("several columns named 'A'")
    assert pairs(cli, save("f.tsv", "x\ty\nu\tv\na\tb\n"), "--skip-rows=2") == [("a", "b")]


def test_the_flags_and_the_header_hold_for_all_splits(cli):
    rows = [(f"я{source}", target) for source, target in reversals(40)]
    train, valid = (
        save(name, table([("x", "y"), *part], delimiter="~"), "cp1251")
        for name, part in (("t", rows[9:]), ("v", rows[:9]))
    )
    flags = ["--delimiter=~", "--encoding=cp1251", "--header", "--steps=1", *SMALL_FLAGS]
    assert cli("check", train, "--valid", valid, *flags, "--json").json["plan"]["rows"]["valid"] == 9


def test_workbooks_are_read_as_they_are_shown(cli):
    book = openpyxl.Workbook()
    for row in [
        ("Title",),
        (),
        ("Q", "A"),
        ("007", "null"),
        (7, 1.5),
        (3.0, True),
        (datetime(2024, 1, 31), "a\nb"),
        ("#NAME?", "x"),
    ]:
        book.active.append(row)
    book.active["A5"].number_format = "000"
    book.create_sheet("empty")
    book.save("a.xlsx")
    assert pairs(cli, "a.xlsx") == [("007", "null"), ("007", "1.5"), ("3", "TRUE"), ("2024-01-31", "a\nb")]
    assert "a cell is not text (the first is a.xlsx, row 8)" in cli("pairs", "a.xlsx").err
    book["empty"].append(("x", "y"))
    book.save("misnamed.csv")
    assert cli("pairs", "misnamed.csv").is_refusal("Sheet, empty", "--sheet")
    assert pairs(cli, "misnamed.csv", "--sheet=empty") == [("x", "y")]
    assert cli("pairs", save("old.xls", b"\xd0\xcf\x11\xe0" + bytes(99))).is_refusal("old Office")
    assert cli("pairs", save("cut.xlsx", Path("a.xlsx").read_bytes()[:999])).is_refusal("damaged workbook")


def test_parquet_frames_and_datasets():
    import datasets

    frame = pd.DataFrame(KOREAN, columns=["src", "tgt"])
    frame.to_parquet("a.parquet")
    dataset = datasets.Dataset.from_list([{"translation": {"ko": source, "xx": target}} for source, target in KOREAN])
    assert read("a.parquet") == read(frame) == read(pd.DataFrame(KOREAN)) == read(frame.to_dict("list")) == KOREAN
    assert read(dataset.with_format("numpy"), source="ko", target="xx") == KOREAN
    with pytest.raises(seqsmith.UserError, match="one split"):
        read(datasets.DatasetDict(train=dataset))
    careless = PairReader(pd.read_csv(save("a.csv", table(HEADER + KOREAN))), Columns())
    assert (len(list(careless)), "keep_default_na" in str(careless.findings[0])) == (4, True)


def test_a_folder_is_one_set_unless_it_mixes_splits(cli):
    save("자료 모음/1.csv", table(HEADER + KOREAN[:2]), "cp949")
    save("자료 모음/2/b.jsonl", "\n".join(json.dumps({"A": a, "Q": q}) for q, a in KOREAN[2:4]))
    save("자료 모음/3.json", json.dumps({"Q": KOREAN[4][0], "A": KOREAN[4][1], "turns": [{"x": 1}]}))
    for name in ("README.md", ".DS_Store", "~$1.xlsx", "notes.txt"):
        save(f"자료 모음/{name}", "not data")
    assert pairs(cli, "자료 모음") == KOREAN
    assert "no table: notes.txt" in cli("pairs", "자료 모음").err
    for split in ("train", "dev"):
        save(f"splits/kor_{split}.tsv", bare(KOREAN))
    assert cli("pairs", "splits").is_refusal("mixes splits", f"--valid splits{os.sep}kor_dev.tsv")


def test_what_would_be_misread_in_silence_is_told(cli):
    assert cli("pairs", save("a.csv", table(WESTERN * 2).encode("cp1252") + "café,x\n".encode())).is_refusal("line 11")
    assert cli("pairs", save("b.tsv", "a\tb\n" * 300 + 'c\t"one\ntwo"\n'), "--header").err.count("--quotes") == 1
    assert pairs(cli, save("c.csv", "Hund,Hunde,N;NOM;PL;DEF\nTag,Tage,N;ACC;PL;DEF\n"))[0] == ("Hund", "Hunde")
    assert pairs(cli, save("d.tsv", "a\t b\nc\t d\n")) == [("a", " b"), ("c", " d")]
    assert "[list-targets]" in cli("pairs", save("e.jsonl", '{"word": "ab", "phones": ["a", "b"]}')).err
    assert cli("pairs", save("f.json", '{"train": [{"Q": "a", "A": "b"}]}'), "--sheet=test").is_refusal(
        "no list 'test'"
    )
    assert cli(
        "pairs", Path(save("g/TrainData.tsv", "a\tb\n") and save("g/newstest2014.tsv", "a\tb\n")).parent
    ).is_refusal("mixes")


def test_later_inputs_are_cut_as_the_training_table_was():
    known = PairReader(save("train.txt", "a ||| b\n"), Columns(delimiter=" ||| ")).columns
    for text in ("c ||| d\n", "c\n"):
        assert next(read_inputs(Path(save("test.txt", text)), Columns(), known, print)).pair.source == "c"


@pytest.mark.parametrize(
    ("value", "shown", "text"),
    [
        (0.5, "0%", "50%"),
        (2.5, "0", "3"),
        (1.005, "0.00", "1.01"),
        (0.285, "0%", "29%"),
        (-5, "000", "-005"),
        (-1234.5, '"$"#,##0', "-$1,235"),
        (-0.001, "0.0", "0.0"),
        (1e30, "0", "1" + "0" * 30),
        (1000, '#,##0"원"', "1,000원"),
        (1012345678, "000\\-0000\\-0000", "010-1234-5678"),
        (time(3, 5), "h:mm", "3:05"),
    ],
)
def test_number_formats(value, shown, text):
    book = openpyxl.Workbook()
    book.active.append((value, "x"))
    book.active["A1"].number_format = shown
    book.save("a.xlsx")
    assert read("a.xlsx") == [(text, "x")]


def test_numbered_references_need_no_flags(cli):
    record = {"fname": "x", "dialogue": "d", "summary1": "a", "topic1": "t", "summary2": "b"}
    assert cli("pairs", save("a.jsonl", json.dumps(record))).records[0]["references"] == ["a", "b"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp949"])
def test_config_files_as_people_type_them(encoding):
    text = (
        "# 설정\r\nLR:5e-4\r\nbatch-tokens = 2,048\t# 크기\r\nsteps: 1e4\r\nmemo: “첫 시도”\r\nmetric:\r\n\t- ser\r\n"
    )
    found = with_config(Path(save("a.yaml", text, encoding)), {})
    assert (found.lr, found.batch_tokens, found.steps, found.memo, found.metric) == (
        5e-4,
        2048,
        10_000,
        "첫 시도",
        ["ser"],
    )
    with pytest.raises(seqsmith.UserError, match="in quotes"):
        with_config(Path(save("b.yaml", "add_tokens: #@이름#\n")), {})


def test_hangul_and_spaces_in_paths_in_an_ascii_locale():
    write_tsv(Path("내 자료.tsv"), [("질문", "답"), *reversals(30)])
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = run_process(
        "train", "내 자료.tsv", "--source=질문", "--steps=1", "--out=첫 실험", "-m", "메모", *SMALL_FLAGS, env=plain
    )
    assert result.returncode == 0, result.stderr
    assert (seqsmith.Run("첫 실험").memo, seqsmith.Run("첫 실험").settings["target"]) == ("메모", ["답"])


def _endless(name, piece, megabytes):
    """Gzip members may follow each other, so a huge file takes no time to make."""
    return save(name, gzip.compress(piece * (2**20 // len(piece))) * megabytes)


def _zip_bomb():
    with zipfile.ZipFile("bomb.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.filelist[0].file_size = 2**31
    return "bomb.xlsx"


def _laughs():
    lines = [f"k{at}: &k{at} [{', '.join([f'*k{at - 1}' if at else 'x'] * 9)}]" for at in range(12)]
    return save("laughs.yaml", "\n".join([*lines, "metric: *k11"]))


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (lambda: ["pairs", _endless("a.tsv.gz", b"x", 4000)], "line 1 is over 1 MB"),
        (lambda: ["pairs", _endless("a.json.gz", b" " * 1023 + b"1\n", 4000)], "read whole"),
        (lambda: ["pairs", _endless("a.json.gz", b"[", 4000)], "over 256 MB"),
        (lambda: ["pairs", _endless("a.jsonl.gz", b"[" * 65535 + b"\n", 4000)], "over 100 deep"),
        (
            lambda: [
                "pairs",
                save("a.csv.gz", gzip.compress(b'a,"') + Path(_endless("b", b"x" * 99 + b"\n", 4000)).read_bytes()),
            ],
            "line 1",
        ),
        pytest.param(lambda: ["pairs", "/dev/zero"], "line 1", marks=needs_posix("/dev/zero")),
        (lambda: ["pairs", _zip_bomb()], "over 1 GB"),
    ],
)
def test_past_a_limit_the_refusal_needs_little_memory_and_time(arguments, phrase):
    # Elsewhere memory cannot be capped like this, and only the refusal is tested.
    capped = limited(AS=3 << 29, CPU=30) if sys.platform == "linux" else None
    result = run_process(*arguments(), preexec_fn=capped)
    assert (result.returncode, phrase in result.stderr, "Traceback" in result.stderr) == (2, True, False), (
        result.stderr[-300:]
    )


def test_a_config_file_can_neither_explode_nor_run_code(cli):
    assert cli("check", "--config", _laughs()).is_refusal("alias")
    assert cli("check", "--config", save("big.yaml", bytes(2**21)) if WINDOWS else "/dev/zero").is_refusal("over 1 MB")
    cli("check", "--config", save("code.yaml", "memo: !!python/object/apply:os.mkdir [made]"))
    assert not Path("made").exists()


# Their long ends keep them from looking like phones, which are tidied.
words = st.text(st.sampled_from("ab가힣é0 ,;\"'#=<\\"), min_size=1, max_size=8).map(lambda text: f"xxxxx{text}xxxxx")
tables = st.lists(st.tuples(words, words), min_size=1, max_size=6)
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@quick
@given(
    rows=tables,
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8-sig", "utf-16"]),
    everything=st.booleans(),
)
def test_whatever_a_spreadsheet_saves_comes_back(rows, delimiter, encoding, everything, tmp_path_factory):
    text = table(HEADER + rows, delimiter=delimiter, quoting=csv.QUOTE_ALL if everything else csv.QUOTE_MINIMAL)
    assert read(save(tmp_path_factory.getbasetemp() / "any.csv", text, encoding)) == rows


@quick
@given(rows=tables)
def test_bare_tsv_comes_back(rows, tmp_path_factory):
    assert read(save(tmp_path_factory.getbasetemp() / "any.tsv", bare(rows))) == rows


def test_damaged_files_of_every_format_give_pairs_or_a_message(tmp_path):
    assert len(list(fuzz(tmp_path, range(600)))) == 600


@pytest.mark.parametrize(
    ("quoted", "targets"),
    [(',"x, y"', ["b", "x, y", "f"]), (', "x,y"', ["b", "x,y", "f"]), ('," x, y"', [" b", " x, y", " f"])],
)
def test_spaces_after_commas_are_padding_unless_a_quoted_cell_keeps_one(cli, quoted, targets):
    Path("a.csv").write_text(f"src, tgt\na, b\nc{quoted}\ne, f\n")
    assert [json.loads(line)["target"] for line in cli("pairs", "a.csv").out.splitlines()] == targets
