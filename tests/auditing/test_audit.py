import random
from pathlib import Path

import pytest
from toy import inflections, write_tsv

import seqsmith


def lexicon(count):
    """Each letter has its sound."""
    sounds = dict(zip("ptkmnslraeiou", "ptɡmnʃlɾaɛiɔu", strict=True))
    return [(stem, " ".join(map(sounds.get, stem))) for stem, _, _ in inflections(count)]


def test_clean_data_has_no_suspects():
    assert seqsmith.audit(lexicon(300)) == seqsmith.audit(inflections(300), features="3") == []


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda rows: rows[3], "duplicate of a.tsv, line 4"),
        (lambda rows: (rows[3][0], rows[4][1]), "conflict: a.tsv, line 4"),
        (lambda rows: ("ponumi", "ponumi"), "copy"),
        (lambda rows: ("po", " ".join(rows[at][1] for at in range(4))), "odd length ratio"),
        (lambda rows: ("p ɔ n u m i ʃ", "ponumis"), "swapped sides"),
        (lambda rows: ("<b>ponumis</b>", "p ɔ n u m i ʃ a ɾ a m"), "markup: '<b>'"),
        (lambda rows: ("ponumis", "p ɔ nu m i ʃ"), "one-off symbol in the target: 'nu'"),
        (lambda rows: ("konumis", "g ɔ n u m i ʃ"), "look-alike symbol in the target: 'g' (U+0067)"),
        (lambda rows: ("pоnumis", "p ɔ n u m i ʃ"), "look-alike symbol in the source"),
    ],
)
def test_each_kind_of_slip_is_found_by_its_line(cli, spoil, reason):
    rows = lexicon(200)
    found = cli("audit", write_tsv(Path("a.tsv"), [*rows[:50], spoil(rows), *rows[50:]]), "--json").json
    (record,) = [each for each in found if each["line"] == 51]
    assert (record["file"], record["source"], record["target"]) == ("a.tsv", *spoil(rows))
    assert (reason in record["reason"], len(found)) == (True, 2 if "conflict" in reason else 1)


def test_leaks_either_way_round(cli):
    rows = lexicon(50)
    valid = write_tsv(Path("dev.tsv"), [("zzz", "z"), rows[5], rows[9][::-1]])
    found = cli("audit", write_tsv(Path("a.tsv"), rows), "--valid", valid, "--json").json
    assert [(each["line"], each["reason"].rpartition(" in ")[2]) for each in found] == [
        (6, "dev.tsv, line 2"),
        (10, "dev.tsv, line 3"),
    ]


def test_the_rest_is_written_as_it_was(cli):
    rows = [("word", "ipa", "note"), *((*row, '=say "so"') for row in lexicon(60))]
    write_tsv(Path("a.tsv"), [*rows, rows[1]])
    assert cli("audit", "a.tsv", "--clean=b.tsv", "--out=suspects.csv").out == ""
    assert Path("b.tsv").read_bytes() == write_tsv(Path("expected"), rows).read_bytes()
    assert Path("suspects.csv").read_text(encoding="utf-8-sig").startswith("file,line,source,target,reason\na.tsv,62,")
    assert cli("audit", "a.tsv", "--clean=a.tsv").is_refusal("overwrite the data")


def test_train_names_the_lines_of_slips_even_in_rows_that_it_holds_out():
    rows = lexicon(120)
    for at in range(0, 120, 17):
        spoiled = [*rows[:at], (rows[at][0], "g a"), *rows[at + 1 :], (rows[1][0], "a")]
        found = {each.code: str(each) for each in seqsmith.check(spoiled, steps=1, width=16, quiet=True).findings}
        assert all(f"item {at + 1}" in found[code] for code in ("look-alikes", "rare-symbols"))
    assert "1 source came with several targets" in found["conflicting-targets"]


@pytest.mark.slow
def test_models_find_what_no_rule_can():
    rows, planted = lexicon(300), random.Random(0).sample(range(300), 3)
    for at in planted:
        rows[at] = (rows[at][0], rows[at][1][:-1] + ("u" if rows[at][1][-1] != "u" else "a"))
    assert seqsmith.audit(rows) == []
    assert {each["line"] - 1 for each in seqsmith.audit(rows, time="60s")[:6]} >= set(planted)


def test_forms_of_one_lemma_are_no_conflict_when_their_tags_are_not_named():
    rows = [(word, word + end, tags) for word, _ in lexicon(20) for end, tags in (("s", "N;PL"), ("a", "N;DU"))]
    Path("a.tsv").write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    assert not [row for row in seqsmith.audit("a.tsv", quiet=True) if "conflict" in row["reason"]]


def test_the_rest_is_not_written_under_the_name_of_another_format(cli):
    Path("a.tsv").write_text("a\tb\n", encoding="utf-8")
    assert cli("audit", "a.tsv", "--clean", "rest.tmx").is_refusal("rest.tmx", ".csv")
