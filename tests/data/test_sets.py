import json
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from toy import SMALL, SMALL_FLAGS, inflections, reversals, write_tsv

import seqsmith
from seqsmith.data.batches.order import BatchOrder
from seqsmith.data.holding_out import joined_with_reverses
from seqsmith.data.pairs import Pair
from seqsmith.data.sets import DataSets
from seqsmith.data.spool import Spool
from seqsmith.data.stored import stored_pairs
from seqsmith.data.tokenizers.cutting import shortened
from seqsmith.data.tokenizers.symbols import Side, SymbolTokenizer
from seqsmith.models.registry import open_run
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.schema import Columns, Mixing


def split(*data, columns=None, **mixing):
    train = Spool(DataSets(data, columns or Columns(), Mixing(**mixing)), Path("spool"))
    valid = train.hold_out()
    return list(train), valid


@pytest.fixture(scope="module")
def two_languages(tmp_path_factory):
    """The same stems and tags. One language doubles the last letter of each form."""
    folder, rows = tmp_path_factory.mktemp("languages"), inflections(260)
    for name, ending in (("plain", 0), ("double", 1)):
        own = [(stem, form + form[-1] * ending, tag) for stem, form, tag in rows]
        write_tsv(folder / f"{name}-train.tsv", own[40:]), write_tsv(folder / f"{name}-dev.tsv", own[:40])
    return seqsmith.train(
        folder / "plain-train.tsv",
        mix=[folder / "double-train.tsv"],
        valid=[folder / "double-dev.tsv", folder / "plain-dev.tsv"],
        test=folder / "double-dev.tsv",
        features="3",
        tag_by_file=True,
        model="transducer",
        width=32,
        epochs=12,
        out=folder / "run",
        quiet=True,
    )


def test_a_tag_chooses_the_language(cli, two_languages):
    model = seqsmith.load(two_languages)
    assert model.predict(["kanu"] * 2, features=["plain-train;PST", "PST;double-train"]) == ["gekanut", "gekanutt"]
    with pytest.raises(seqsmith.UserError, match="plain-train, double-train"):
        model.predict("kanu", features="PST")
    write_tsv(Path("a.tsv"), [("kanu", "PST")])
    assert cli("predict", two_languages.path, "a.tsv", "--features=double-train").out == "gekanutt\n"
    assert cli("predict", two_languages.path, "a.tsv").is_refusal("--features plain-train")
    found = cli("evaluate", two_languages.path, two_languages.path.parent / "double-dev.tsv", "--json")
    assert (found.json["metrics"]["accuracy"] > 80, "gets the tag double-train" in found.err) == (True, True)


def test_each_set_is_scored_alone(two_languages):
    record = json.loads((two_languages.path / "run.json").read_text())
    assert {name: each["examples"] for name, each in record["sets"].items()} == {"plain-train": 40, "double-train": 40}
    mean = np.mean([each["metrics"]["accuracy"] for each in record["sets"].values()])
    assert mean == pytest.approx(record["best"]["accuracy"]) and mean > 80
    assert (
        "double-train  accuracy"
        in (two_languages.path / "log.txt").read_text(encoding="utf-8").partition("Finished")[2]
    )


def test_sets_are_named_by_what_tells_them_apart(cli):
    for name in ("de/train.tsv", "tr/train.tsv", "a.en", "a.de", "a.fr"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("x\ty\n" if "tsv" in name else "x\n")

    def tags(*arguments):
        return [each["features"] for each in cli("pairs", *arguments, "--tag-by-file").records]

    assert tags("de/train.tsv", "--mix", "tr/train.tsv") == [["de"], ["tr"]]
    assert tags("a.en", "a.de", "--mix", "a.en,a.fr") == [["en-de"], ["en-fr"]]
    assert cli("pairs", "de", "--tag-by-file").is_refusal("several data sets", "--mix")
    assert cli("check", "de", "--mix=tr", "--weights=1,2,3").is_refusal("3 numbers for 2 data sets")


def test_a_pair_and_its_reverse_never_straddle_a_split():
    pairs = reversals(400)
    for train, valid in (split(pairs + [each[::-1] for each in pairs]), split(pairs, both_directions=True)):
        assert len(train) + len(valid) == 800 and 50 < len(valid) < 90
        assert not {frozenset((p.source, p.target)) for p in train} & {frozenset((p.source, p.target)) for p in valid}


def test_links_through_reverses_are_followed_to_their_end():
    generator = random.Random(0)
    for _ in range(50):
        rows = [tuple(generator.sample(range(14), 2)) for _ in range(40)]
        hashes = [np.array([hash(row[::way]) for row in rows]) for way in (1, -1)]
        keys = joined_with_reverses(np.array([source for source, _ in rows], np.uint64), *hashes)
        groups = {source: {source} for source, _ in rows}
        for source, target in (row for row in rows if row[::-1] in rows):
            joined = groups[source] | groups[target]
            groups |= dict.fromkeys(joined, joined)
        assert keys.tolist() == [min(groups[source]) for source, _ in rows]


def test_a_group_and_a_conversation_stay_on_one_side():
    rows = [
        {"source": word, "target": text, "speaker": f"s{at % 40}"} for at, (word, text) in enumerate(reversals(400))
    ]
    speakers = {row["source"]: row["speaker"] for row in rows}
    train, valid = ({speakers[pair.source] for pair in side} for side in split(rows, group_by="speaker"))
    assert valid and not train & valid
    chats = [[{"role": role, "content": word} for role in ("user", "assistant") * 3] for word, _ in reversals(100)]
    train, valid = ({pair.target for pair in side} for side in split(chats))
    assert valid and not train & valid


def test_both_directions_are_asked_for_by_a_tag(cli):
    run = seqsmith.train(reversals(40), both_directions=True, steps=1, quiet=True, **SMALL)
    assert {pair.data_set for pair in stored_pairs(run.path / "data/valid.jsonl")} == {"forward", "reverse"}
    Path("a.txt").write_text("abc\nC B A\treverse\nabc\n")
    found, model = cli("predict", run.path, "a.txt", "--json").records, seqsmith.load(run)
    expected = [model.nbest("abc", 1)[0][1], model.nbest("C B A", 1, features="reverse")[0][1]]
    assert [each["score"] for each in found[:2]] == pytest.approx(expected, abs=1e-4)


def test_weights_are_shares_and_every_row_has_its_turn():
    weights = np.array([3 / 20] * 20 + [1 / 380] * 380)
    order = BatchOrder(np.full(400, 5), 1, tokens=100, weights=weights)
    drawn = Counter(row for step in range(8 * order.steps_per_epoch) for row in order.rows_at(step).tolist())
    assert (len(drawn), sum(count for row, count in drawn.items() if row < 20) / drawn.total()) == (
        400,
        pytest.approx(0.75, abs=0.01),
    )


def test_a_run_with_weights_resumes_exactly(cli):
    files = [write_tsv(Path(f"{size}.tsv"), reversals(size, seed=size)) for size in (30, 200)]
    flags = [
        files[0],
        "--mix",
        files[1],
        "--weights=3,1",
        "--steps=20",
        "--save-every=10",
        "--keep=all",
        "--batch-size=32",
        *SMALL_FLAGS,
    ]
    assert cli("train", *flags, "--out=run").status == 0
    corpus, last = open_run(RunFolder(Path("run"))).corpus(), Path("run/checkpoints/step-000020/model.safetensors")
    assert corpus.weights[corpus.weights > corpus.weights.min()].sum() / corpus.weights.sum() == pytest.approx(0.75)
    unbroken = last.read_bytes()
    (last.parent / "manifest.json").unlink()
    Path("run/run.json").write_text(Path("run/run.json").read_text().replace('"finished"', '"stopped"'))
    assert ("Going on from step" in cli("train", *flags, "--out=run").err, last.read_bytes() == unbroken) == (
        True,
        True,
    )


@pytest.mark.parametrize(
    ("room", "end", "kept"),
    [
        (40, "left", "system: S\nbot: bb\nuser: cccc"),
        (25, "left", "system: S\nuser: cccc"),
        (10, "left", "user: cc"),
        (10, "right", "system: "),
    ],
)
@pytest.mark.parametrize("as_text", [False, True])
def test_a_conversation_loses_its_oldest_turns(room, end, kept, as_text):
    pair = Pair("", features=("T",)).with_turns((("system", "S"), ("user", "a" * 20), ("bot", "bb"), ("user", "cccc")))
    tokenizer = SymbolTokenizer(Side("char"), Side("char"), ["T"], sorted(set(pair.source)), None)
    ids = shortened(tokenizer, pair._replace(turns=()) if as_text else pair, tokenizer.encode_source(pair), room, end)
    assert tokenizer.decode(ids) == f"T{kept}"


def test_a_run_on_chats_cuts_them_and_frames_a_bare_question():
    chats = [[{"role": role, "content": word} for role in ("user", "assistant") * 3] for word, _ in reversals(30)]
    run = seqsmith.train(chats, max_row_tokens=40, source_units="char", steps=1, quiet=True, **SMALL)
    stored, model = open_run(RunFolder(run.path)), seqsmith.load(run)
    sources = map(stored.tokenizer.decode, stored.corpus().batch(np.arange(len(stored.corpus()))).sources.lists())
    assert (run.settings["truncate"], {text.split("\n")[-1][:6] for text in sources}) == ("left", {"user: "})
    assert model.nbest("abc", 1) == model.nbest("user: abc", 1)


def test_mixed_tables_give_columns_of_the_same_name_the_same_role():
    Path("a.csv").write_text("ko,en\n사과 하나,one apple\n", encoding="utf-8")
    Path("b.csv").write_text("en,ko\ntwo pears,배 둘\n", encoding="utf-8")
    rows = DataSets(["a.csv", "b.csv"], Columns(), Mixing()).rows()
    assert [row.pair.target for row in rows] == ["one apple", "two pears"]


def test_both_directions_are_not_taken_for_sides_that_slipped():
    rng = random.Random(0)
    pairs = [("".join(rng.choices("abc", k=size)), "x" * (40 - size)) for size in rng.choices(range(2, 38), k=200)]
    found = seqsmith.check(pairs, both_directions=True, steps=1, **SMALL).findings
    assert "misaligned" not in [each.code for each in found]


def test_a_set_with_its_own_validation_file_does_not_teach_the_reverses_of_held_rows():
    pairs = [(f"word{number}", f"wort{number}") for number in range(100)]
    write_tsv(Path("there.tsv"), pairs), write_tsv(Path("back.tsv"), [pair[::-1] for pair in pairs])
    train = Spool(DataSets(["there.tsv", "back.tsv"], Columns(), Mixing(tag_by_file=True)), Path("spool"))
    valid = train.hold_out(but={"there"})
    assert {pair.data_set for pair in valid} == {"back"}
    assert {pair.target for pair in valid}.isdisjoint(pair.source for pair in train)
