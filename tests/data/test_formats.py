import gzip
import json
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from samples import CHAT, SAMPLES, SENTENCES, WORDS, archive, lines

from seqsmith.data.readers.known import KnownColumns
from seqsmith.data.readers.reader import PairReader
from seqsmith.settings.schema import Columns

ENTRIES = [(word, phones) for word, phones in WORDS[:-1]] + [("tav", "T AE1 V", "T AA1 V")]
EXCHANGES = [
    ("system: Be brief.\nuser: Hi", "Hello"),
    ("system: Be brief.\nuser: Hi\nassistant: Hello\nuser: Bye", "Ciao"),
]


def save(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def read(data, known=None, **columns):
    return [(pair.source, *pair.references) for pair in PairReader(data, Columns(**columns), known)]


@pytest.mark.parametrize("name", ["a.tmx", "a.xlf", "a.xliff", "a.po", "bars.txt"])
def test_translators_files_by_their_names_or_their_contents(name):
    assert read(save(name, SAMPLES[name])) == SENTENCES
    assert read(save("renamed", SAMPLES[name].replace("\n", "\r\n").encode("utf-16"))) == SENTENCES


def test_rows_of_such_files_are_counted_by_their_lines(cli):
    assert "fuzzy or obsolete (the first is a.po, line 5)" in cli("pairs", save("a.po", SAMPLES["a.po"])).err
    assert "the target is empty (the first is a.xlf, line 5)" in cli("pairs", save("a.xlf", SAMPLES["a.xlf"])).err
    plural = 'msgid "a day"\nmsgid_plural "days"\nmsgstr[0] "ein Tag"\nmsgstr[1] "Tage"\n'
    assert read(save("b.po", plural)) == [("a day", "ein Tag"), ("days", "Tage")]


def test_a_memory_of_three_languages_asks(cli):
    save("a.tmx", SAMPLES["a.tmx"].replace("</tu>", '<tuv xml:lang="fr"><seg>le chien dort bien</seg></tuv></tu>', 2))
    assert cli("pairs", "a.tmx").is_refusal("de (text), en (text), fr (text)", "--source de --target en")
    assert read("a.tmx", source="en", target="de")[0] == SENTENCES[0][::-1]


@pytest.mark.parametrize("entity", ['"text"', 'SYSTEM "secret.txt"'])
def test_xml_expands_and_fetches_nothing(cli, entity):
    save("secret.txt", "secret")
    text = SAMPLES["a.tmx"].replace('SYSTEM "tmx14.dtd"', f"[<!ENTITY e {entity}>]").replace("es regnet", "&e;")
    assert cli("pairs", save("a.tmx", text)).is_refusal("a.tmx, line 2", "entity")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cmudict.dict", SAMPLES["a.dict"]),
        ("cmudict-0.7b", ";;; # a licence\n" * 120 + lines("{0}  {1}", WORDS[::-1]) + "tav(1)  T AA1 V\n"),
        ("nltk", lines("{0} 1 {1}", WORDS) + "tav 2 T AA1 V\n"),
        ("sphinx.dic", lines("{0}\t{1}", WORDS) + "tav(2)\tT AA1 V\n"),
        ("lexicon.txt", lines("{0} {1}", WORDS) + "tav T AA1 V\n"),
        ("lexiconp.txt", lines("{0} 1.0 {1}", WORDS) + "tav 0.25 T AA1 V\n"),
        ("mfa.dict", lines("{0}\t1\t0.1\t1.0\t0.98\t{1}", WORDS) + "tav\tT AA1 V\n"),
        ("mfa.txt", lines("{0}\t0.99\t{1}", WORDS) + "tav\t0.5\tT AA1 V\n"),
        ("commas.tsv", lines("{0}\t{1}", WORDS).replace("T AE1 V", "T AE1 V, T AA1 V")),
        ("bars.csv", "word,phones\n" + lines("{0},{1}", WORDS).replace("T AE1 V", "T AE1 V | T AA1 V")),
        ("map.json", json.dumps({word: list(sounds) for word, *sounds in ENTRIES})),
        ("nltk.json", json.dumps({word: [each.split() for each in sounds] for word, *sounds in ENTRIES})),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_dictionaries(name, text):
    assert sorted(read(save(name, text))) == ENTRIES


def test_a_dictionarys_odd_words_and_phones():
    odd = [("#HASH", "HH AE1 SH"), (";SEMI", "S EH1 M IY0"), ("(PAREN", "P ER0 EH1 N"), ("earn", "3 n")]
    assert read(save("a", lines("{0}  {1}", WORDS + odd))) == WORDS + odd
    assert read(save("b", lines("{0} {1}", WORDS)), delimiter="space") == WORDS
    assert read(save("c.dict", SAMPLES["a.dict"]), source="2", target="1")[-2:] == [
        ("T AE1 V", "tav"),
        ("T AA1 V", "tav"),
    ]
    assert read(save("d.json", json.dumps({word: phones.split() for word, phones in WORDS}))) == WORDS
    assert read(save("e.tsv", "gam\t/gam/, /gamə/\nlum\t/lum/\n")) == [("gam", "/gam/", "/gamə/"), ("lum", "/lum/")]


def test_what_only_resembles_a_dictionary_is_not_read_as_one(cli):
    for text in (
        "the dog sleeps\nwe cook rice\nit rains today\n",
        "b i l k\nd o r n\nt a v\n",
        "오늘 비 와\n너는 어디 가\n밥은 잘 먹어\n",
    ):
        assert cli("pairs", save("a.txt", text)).is_refusal("too few for a pair")
    phrases = [("sun light", "s ʌ n | l aɪ t"), ("moonlight", "m u n | l aɪ t")]
    assert read(save("b.tsv", lines("{0}\t{1}", phrases))) == phrases


def test_stray_spaces_are_no_phones(cli):
    assert read(save("a.tsv", lines("{0}\t{1}", WORDS).replace("B IH1 L K", "B  IH1 L K "))) == WORDS
    assert "a.tsv, line 1 has a stray space" in cli("pairs", "a.tsv").err


def test_a_run_of_the_first_release_keeps_its_way_of_reading():
    rows = [("gam", "/gam/, /gamə/"), ("gam(2)", "/gum/ "), ("lum", "/lum/")]
    stored = KnownColumns(names=["1", "2"], source="1", target=["2"], header=False, delimiter="\t")
    assert read(save("a.tsv", lines("{0}\t{1}", rows)), stored) == rows


def test_conllu(cli):
    assert read(save("a.conllu", SAMPLES["a.conllu"])) == [("von", "von"), ("dem", "der"), ("Hunde", "Hund")]
    assert "--features" not in cli("pairs", "a.conllu").err
    found = cli("pairs", save("b.txt", SAMPLES["a.conllu"]), "--source=lemma", "--target=form", "--features=feats")
    assert found.records[1] == {"source": "der", "target": "dem", "features": ["Case=Dat", "Number=Sing"]}


def test_instructions_keep_every_row(cli):
    assert read(save("a.json", SAMPLES["orders.json"])) == [("Reverse it.\nab", "ba"), ("Say a.", "a")]
    assert read(save("b.csv", "instruction,context,response,category\nSum up.,Rain.,Wet,x\n")) == [
        ("Sum up.\nRain.", "Wet")
    ]
    assert read("a.json", template=r"{{{instruction}}}\n> {input}")[0][0] == "{Reverse it.}\n> ab"
    assert cli("pairs", "a.json", "--template={instrction}").is_refusal("Did you mean instruction?")


@pytest.mark.parametrize(
    "record",
    [
        json.loads(SAMPLES["chat.jsonl"]),
        [{"role": role, "content": text} for role, text in CHAT],
        {"id": "c1", "conversations": [{"from": role, "value": text} for role, text in CHAT]},
        {
            "system": CHAT[0][1],
            "messages": [{"role": r, "content": [{"type": "text", "text": t}]} for r, t in CHAT[1:]],
        },
        {"prompt": "Hi", "contents": [{"role": role, "parts": [{"text": text}]} for role, text in CHAT]},
    ],
)
def test_each_answer_of_a_chat_is_a_target(record):
    assert read(save("a.jsonl", json.dumps(record))) == read(save("a.json", json.dumps([record]))) == EXCHANGES
    assert read([record]) == EXCHANGES


def test_other_conversations(cli):
    turns = [{"role": role, "content": text} for role, text in CHAT]
    assert read([{"dialog": ["a", "b", "c"]}]) == [("a", "b"), ("a\nb", "c")]
    assert read([{"prompt": turns[:2], "completion": turns[2:3]}]) == EXCHANGES[:1]
    assert read([{"dialogue": turns[1:3], "summary": "Greetings"}]) == [("user: Hi\nassistant: Hello", "Greetings")]
    assert read([{"messages": turns}], source="messages.1.content", target="messages.-1.content") == [("Hi", "Ciao")]
    assert cli("pairs", save("a.jsonl", json.dumps({"chosen": turns, "rejected": turns}))).is_refusal("--source chosen")
    assert cli("pairs", save("b.jsonl", json.dumps({"chat": turns, "title": "Hello"}))).is_refusal("--target title")


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_an_archive_is_the_folder_that_it_holds(cli, name):
    sides = {f"x/c.de-en.{side}": lines(f"{{{at}}}", SENTENCES) for at, side in enumerate(("de", "en"))}
    save(name, archive(name, sides | {"README": "read me", "x/c.de-en.ids": "a\tb\n"}))
    assert (read(name), read(name, source="en")) == (SENTENCES, [pair[::-1] for pair in SENTENCES])
    save(name, archive(name, {f"../{split}.tsv": lines("{0}\t{1}", WORDS) + "x\n" for split in ("train", "dev")}))
    assert cli("pairs", name).is_refusal(f"{Path(name, 'train.tsv')} --valid {Path(name, 'dev.tsv')}")
    assert f"(the first is {Path(name, 'dev.tsv')}, line 5)" in cli("pairs", f"{name}/dev.tsv").err
    assert cli("pairs", save(name, Path(name).read_bytes()[:60])).is_refusal(f"Cannot unpack {name}")
    assert cli("pairs", save(name, archive(name, {"a.tsv": "\n" * 2**25}))).is_refusal("200 times its size")


def _workbook_with(change):
    book = openpyxl.Workbook()
    book.active.append((1, 2))
    book.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as plain:
        parts = {name: plain.read(name).decode() for name in plain.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    return save("a.xlsx", archive("a.zip", parts | {sheet: change(parts[sheet])}))


def test_small_files_that_would_take_for_ever_are_refused(cli):
    far = _workbook_with(lambda xml: xml.replace("</sheetData>", '<row r="2000000000"/></sheetData>'))
    assert cli("pairs", far).status == 2
    wide = _workbook_with(lambda xml: re.sub("(?=</row>)", "<c/>" * 5_000_000, xml))
    assert cli("pairs", wide).is_refusal("times its size")
    assert cli("pairs", save("a.json.gz", gzip.compress(b"[" + b"[]," * 2**21 + b"[]]"))).is_refusal("brackets")


def test_the_limit_of_a_line_is_in_bytes_and_a_long_cell_is_called_so(cli):
    assert cli("pairs", save("a.tsv", "가" * 400_000 + "\tb\n")).is_refusal("line 1 is over 1 MB")
    long = cli("pairs", save("a.csv", 'a,b\nc,"' + ("x" * 999 + "\n") * 1100 + '"\n'), "--delimiter=,")
    assert (long.status, "line 2 starts a cell over 1 MB" in long.err, "quote" in long.err) == (2, True, False)


@pytest.mark.parametrize(
    "odd",
    [("New York", "/nu/ /jɔrk/"), ("cat,bat", "c a t , b a t"), ("f(1)", "EH1 F W AH1 N"), ("half", "0.5 x + y")],
)
def test_one_odd_row_among_words_and_phones_is_read_as_it_stands(odd):
    assert read(save("a.tsv", lines("{}\t{}", [*WORDS * 3, odd]))) == [*WORDS * 3, odd]


@pytest.mark.parametrize(
    "text",
    [
        lines("{}\t{}", [(word, phones.replace(" ", "\t")) for word, phones in WORDS]),
        lines("{0} [{0}] {1}", WORDS),
        "; File: made up\n;\n" + lines("{} 1 {}", WORDS),
    ],
    ids=["a phone in each cell", "HTK", "numbered, with comments"],
)
def test_further_layouts_of_a_dictionary(text):
    assert read(save("lexicon.txt", text)) == WORDS


def test_a_variant_far_down_a_dictionary_is_found():
    many = [(f"bilk{'a' * at}", "B IH1 L K") for at in range(300)]
    assert read(save("a.dict", lines("{}\t{}", [*many, ("bilk(2)", "B IY1 L K")])))[0] == (
        "bilk",
        "B IH1 L K",
        "B IY1 L K",
    )


def test_a_map_from_words_to_records_keeps_its_words():
    assert read(save("a.json", json.dumps({word: {"ipa": phones, "pos": "n"} for word, phones in WORDS}))) == WORDS


@pytest.mark.parametrize(
    "record",
    [
        {
            "systemInstruction": {"role": "system", "parts": [{"text": CHAT[0][1]}]},
            "contents": [{"role": role, "parts": [{"text": text}]} for role, text in CHAT[1:]],
        },
        {
            "conversation": [
                {"system": "Be brief.", "input": "Hi", "output": "Hello"},
                {"input": "Bye", "output": "Ciao"},
            ]
        },
    ],
    ids=["Gemini", "XTuner"],
)
def test_rarer_shapes_of_a_chat(record):
    assert read(save("a.jsonl", json.dumps(record))) == EXCHANGES


def test_a_history_that_ends_with_a_question_is_a_source():
    record = {"history": [{"role": role, "content": text} for role, text in CHAT[:-1]], "label": "farewell"}
    assert read(save("a.jsonl", json.dumps(record))) == [(EXCHANGES[1][0], "farewell")]


def test_a_long_chat_keeps_its_system_prompt_and_its_last_fifty_questions():
    turns = [CHAT[0], *((("user", "assistant")[at % 2], f"turn {at}") for at in range(300))]
    source, target = read(save("a.jsonl", json.dumps([{"role": role, "content": text} for role, text in turns])))[-1]
    assert (source.split("\n")[:2], target) == (["system: Be brief.", "user: turn 200"], "turn 299")


def test_xliff_gives_its_marked_sentences_and_keeps_words_apart():
    def marked(*texts):
        return " ".join(f'<mrk mtype="seg" mid="{at}">{text}</mrk>' for at, text in enumerate(texts))

    units = (
        f"<trans-unit><source>Eins. Zwei.</source><seg-source>{marked('Eins.', 'Zwei.')}</seg-source>"
        f"<target>{marked('One.', 'Two.')}</target></trans-unit>"
        '<trans-unit translate="no"><source>ACME</source><target>ACME</target></trans-unit>'
        "<trans-unit><source>guten<ph>br</ph>Tag<x/></source><target>good <x/>day</target></trans-unit>"
    )
    assert read(save("a.xlf", f"<xliff><file>{units}</file></xliff>")) == [
        ("Eins.", "One."),
        ("Zwei.", "Two."),
        ("guten Tag", "good day"),
    ]


def test_a_language_is_found_without_its_country_and_id_may_be_indonesian():
    save("a.tmx", SAMPLES["a.tmx"].replace('"EN"', '"id"').replace('lang="de"', 'lang="de-DE"'))
    assert read("a.tmx") == read("a.tmx", source="de") == SENTENCES


@pytest.mark.parametrize(
    "line",
    ["<!a>" * 400, "a" + " # " * 300_000, "a\tb" + " " * 900_000 + "c"],
    ids=["declarations", "hashes", "spaces"],
)
def test_odd_lines_make_no_pattern_search_without_end(cli, line):
    assert cli("pairs", save("a.txt", f"{line}\n" + lines("{}\t{}", WORDS * 50))).out.count("B IH1 L K") == 50
