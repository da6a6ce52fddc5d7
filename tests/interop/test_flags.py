"""fairseq's flags: how they are typed, how they are refused, and those that have no recorded output."""

import json
import re
from pathlib import Path

import pytest
from real_fairseq import FIXTURES, TINY, marked

from seqsmith.cli.fairseq.flags import COMMANDS, NO_EFFECT
from seqsmith.cli.fairseq.parsing import parse_flags
from seqsmith.findings import UserError

LSTM = "--arch lstm --optimizer adam --batch-size 8 --cpu"


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--sentence-avg --encoder-layerdrop 0.1", "--sentence-avg, --encoder-layerdrop"),
        ("--lr-scheduler cosine --lr-period-updates 5", "cosine"),
        ("--task language_modeling --tokens-per-sample 5", "language_modeling"),
        ("--arch fconv --encoder-layers [(8,3)] --decoder-out-embed-dim 8", "fconv"),
        ("--optimizer adafactor --decay-rate 1", "adafactor"),
        ("--lr 0.1,0.01", "not one number"),
        ("--decoder-attention-heads 3", "--heads 3 does not divide"),
        ("--decoder-embed-dim 32", "different widths"),
        ("--encoder-bidirectional", "no effect with --arch transformer"),
        ("--momentum 0.9", "no effect with --optimizer adam"),
        ("--lr-scheduler reduce_lr_on_plateau --disable-validation", "goes by the validation score"),
        ("--max-s 5", "--max-sentences or --max-source-positions"),
        ("--max-epcoh 5", "Did you mean --max-epoch?"),
        ("--label-smoothing 0.1", "needs --criterion"),
        ("--eval-bleu --best-checkpoint-metric bleu", "worst bleu"),
        ("""--eval-bleu-args '{"sampling": true}'""", "'sampling'"),
        ("--restore-file post-shared.pt", "--finetune-from-model"),
        ("--finetune-from-model post-shared.pt", "--activation was gelu"),
        ("--finetune-from-model lstm-blind.pt", "it is no transformer"),
        ("--max-source-positions 5", "--skip-invalid-size-inputs-valid-test"),
        ("--dropout 2", "--dropout cannot be"),
        (f"{LSTM} --encoder-layers 2", "--decoder-layers the same"),
        (f"{LSTM} --decoder-embed-dim 8 --share-decoder-input-output-embed", "8 and 512"),
        (f"{LSTM} --attention-dropout 0.1", "no effect with --arch lstm"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(fairseq, flags, phrase):
    assert fairseq(f"train {'joined' if LSTM in flags else TINY} --max-update 1 {flags}").is_refusal(phrase)
    assert not Path("checkpoints").exists()


@pytest.mark.parametrize(
    ("command", "flags"), json.loads((FIXTURES / "flags.json").read_bytes()).items(), ids=lambda each: each[:11]
)
def test_no_real_flag_that_we_lack_is_taken_for_another_or_gets_a_suggestion(command, flags):
    ours = {name for names in (*COMMANDS[command], *NO_EFFECT, "--help") for name in names.split()}
    for flag in sorted(set(flags.split()) - ours):
        with pytest.raises(UserError) as refusal:
            parse_flags(command, [flag])
        assert (f"does not support {flag}." in refusal.value.message, "mean" in refusal.value.fix) == (True, False)


def test_a_flag_may_be_cut_short_where_no_other_begins_so():
    typed = "bin -a lstm --optim=adam --encoder-hidden 7 --encoder-bi --max-up 3 --fix-batches --lr 2"
    flags = parse_flags("train", typed.split())
    assert (flags.encoder_hidden_size, flags.encoder_bidirectional, flags.max_update, flags.lr) == (7, True, 3, 2)


def test_every_flag_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/reference/fairseq.md").read_text(encoding="utf-8")
    manual += manual.replace("{encoder,decoder}", "encoder") + manual.replace("{encoder,decoder}", "decoder")
    flags = {name for table in (*COMMANDS.values(), NO_EFFECT) for names in table for name in names.split()}
    assert {flag for flag in flags if flag.startswith("--")} - set(re.findall(r"--[\w-]+", manual)) == set()


def test_the_log_file_gets_each_message(fairseq):
    printed = fairseq(f"train {TINY} --max-epoch 1 --log-file checkpoints/train.log").out.splitlines()
    kept = Path("checkpoints/train.log").read_text(encoding="utf-8").splitlines()
    assert kept == [line.split(" | ", 3)[3] for line in printed] != []


def test_samples_follow_the_seed_and_the_likeliest_token_alone_is_the_greedy_output(fairseq):
    def outputs(flags):
        return marked(fairseq(f"generate separate --path lstm-tied.pt --max-len-b 12 {flags}").out)

    drawn = outputs("--sampling --beam 3 --nbest 3")
    assert drawn == outputs("--sampling --beam 3 --nbest 3") != outputs("--sampling --beam 3 --nbest 3 --seed 2")
    assert len(drawn) == 3 * 16
    greedy = [line.split("\t")[2] for line in outputs("--beam 1")]
    for limit in ("--sampling-topk 1", "--sampling-topp 0.001"):
        assert [line.split("\t")[2] for line in outputs(f"--sampling --beam 1 {limit}")] == greedy
    assert fairseq("generate separate --path lstm-tied.pt --sampling-topk 5").is_refusal("Add --sampling")


def test_an_unknown_word_is_replaced_by_the_word_that_it_attended_to_or_by_its_translation(fairseq):
    dictionaries = "--srcdict separate/dict.src.txt --tgtdict separate/dict.tgt.txt"
    fairseq(f"preprocess -s src -t tgt --testpref text/test --dataset-impl raw --destdir raw {dictionaries}")
    Path("words.txt").write_text("b BEE\nc SEA\n")
    flags = "--path odd-sides.pt --unkpen -9 --max-len-b 4 --print-alignment"
    plain = fairseq(f"generate separate {flags}").out
    assert marked(fairseq(f"generate raw {flags}").out) == marked(plain)
    sources = Path("text/test.src").read_text(encoding="utf-8").splitlines()
    wanted = []
    for hypothesis, alignment in zip(marked(plain), marked(plain, "A-"), strict=True):
        (row, _, output), pairs = hypothesis.split("\t"), alignment.split("\t")[1].split()
        words = [sources[int(row[2:])].split()[int(pair.split("-")[0])] for pair in pairs]
        translated = [{"b": "BEE", "c": "SEA"}.get(word, word) for word in words]
        wanted.append([new if old == "<unk>" else old for old, new in zip(output.split(), translated, strict=True)])
    replaced = marked(fairseq(f"generate raw {flags} --replace-unk words.txt").out)
    assert [line.split("\t")[2].split() for line in replaced] == wanted
    assert "BEE" in "".join(replaced)
    assert fairseq(f"generate separate {flags} --replace-unk").is_refusal("--dataset-impl raw")
    assert fairseq("generate joined --path lstm-blind.pt --print-alignment").is_refusal("no attention")
