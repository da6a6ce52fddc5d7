"""Errors that are really provoked here; those of fairseq were, by fairseq_fixtures/make.py."""

import argparse
import dataclasses
import io
import json
import re
import sqlite3
import sys
import traceback
from pathlib import Path

import optuna
import pandas as pd
import pytest
import safetensors.torch
import torch
import transformers as hf
from toy import run_process

from seqsmith.explaining.catalogue import codes, errors
from seqsmith.explaining.telling import troubleshooting_page

ROOT = Path(__file__).parents[2]
NOISE = (
    "".join(f"\r{at:3d}%|██  | {at}/99 [00:{at:02d}<01:00, 1.5it/s]" for at in range(99)) + "\n{'loss': 1.5}\n" * 300
)
IDS = torch.tensor([[5, 6, 7]])


def gpt2():
    return hf.GPT2LMHeadModel(
        hf.GPT2Config(vocab_size=20, n_embd=8, n_layer=1, n_head=1, n_positions=8, bos_token_id=0, eos_token_id=0)
    )


def trainer(rows, **options):
    arguments = hf.TrainingArguments("out", use_cpu=True, max_steps=1, report_to=[], disable_tqdm=True)
    return hf.Trainer(args=arguments, train_dataset=rows, **options)


def search_without_the_resize():
    rows = [{"input_ids": [25], "labels": [25]}]
    trainer(rows, eval_dataset=rows, model_init=gpt2).hyperparameter_search(
        backend="optuna", n_trials=1, hp_space=lambda _: {}
    )


def tracker_given_a_missing_checkpoint():
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

    LocalArtifactRepository("artifacts").log_artifact("out/checkpoint-779")


def unscaling_half_weights():
    layer, scaler = torch.nn.Linear(2, 2).half(), torch.amp.GradScaler("cpu")
    scaler.scale(layer(torch.ones(2).half()).sum()).backward()
    scaler.unscale_(torch.optim.SGD(layer.parameters()))


def saved(value, keep=None):
    file = io.BytesIO()
    torch.save(value, file)
    return io.BytesIO(file.getvalue()[:keep])


def two_writers():
    first, second = (sqlite3.connect("study.db", timeout=0) for _ in range(2))
    first.execute("BEGIN EXCLUSIVE")
    second.execute("CREATE TABLE trials (x)")


def one_study_twice():
    storage = optuna.storages.InMemoryStorage()
    for _ in range(2):
        optuna.create_study(storage=storage, study_name="s")


def a_dataclass_like_fairseqs():
    inner = dataclasses.make_dataclass("CommonConfig", [])
    dataclasses.make_dataclass("FairseqConfig", [("common", inner, inner())])


PROVOKED = [
    (lambda _: gpt2()(IDS + 20), "token-id-out-of-range", "resize_token_embeddings(len(tokenizer))"),
    (lambda _: search_without_the_resize(), "token-id-out-of-range", "inside `model_init`"),
    (lambda _: gpt2()(IDS.repeat(1, 3)), "token-id-out-of-range", "truncation=True"),
    (lambda _: gpt2()(IDS, labels=IDS + 20), "label-out-of-range", "resize_token_embeddings"),
    (lambda _: tracker_given_a_missing_checkpoint(), "tracker-checkpoint-path", "HF_MLFLOW_LOG_ARTIFACTS"),
    (
        lambda _: hf.TrainingArguments(
            "o", eval_strategy="steps", eval_steps=200, save_steps=500, load_best_model_at_end=True
        ),
        "save-and-eval-steps",
        "save_steps",
    ),
    (lambda _: gpt2().requires_grad_(False)(IDS, labels=IDS).loss.backward(), "no-gradient-in-loss", "requires_grad"),
    (lambda _: trainer([{"input_ids": [5]}], model=gpt2()).train(), "no-loss", "labels"),
    (lambda _: gpt2()(IDS, labels=IDS).loss.item().backward(), "loss-is-no-tensor", ".item()"),
    (
        lambda _: torch.ones(1).cuda() if not torch.version.cuda else pytest.skip("a CUDA build"),
        "no-cuda",
        "is_available",
    ),
    (lambda _: bool(IDS[0]), "tensor-as-truth-value", ".any()"),
    (lambda _: torch.nn.CrossEntropyLoss(IDS, IDS), "tensor-as-truth-value", "CrossEntropyLoss()("),
    (lambda _: gpt2().generate(IDS[0], max_new_tokens=1), "no-batch-dimension", "unsqueeze(0)"),
    (lambda _: __import__("transformers.configuration_gpt2"), "name-moved", "release"),
    (lambda _: __import__("absent_package"), "package-missing", "pip install"),
    (lambda _: hf.AutoConfig.from_pretrained("./a/b/c"), "model-not-found", "config.json"),
    (lambda _: hf.AutoModelForSeq2SeqLM.from_config(gpt2().config), "wrong-auto-class", "AutoModelForCausalLM"),
    (lambda _: gpt2().load_state_dict({"module.w": IDS}), "weights-named-otherwise", "Remove `module.`"),
    (lambda _: torch.load(io.BytesIO(b"version 1 of a pointer"), weights_only=False), "not-a-checkpoint", "git lfs"),
    (lambda _: torch.nn.Embedding(9, 2)(IDS.float()), "wrong-number-type", ".long()"),
    (lambda _: torch.nn.Linear(2, 2)(IDS.float()), "layer-sizes-differ", "two shapes"),
    (lambda _: torch.nn.MultiheadAttention(5, 2), "heads-do-not-divide", "multiple"),
    (lambda _: torch.ones(2, 3).T.view(-1), "view-needs-a-copy", "reshape"),
    (lambda _: torch.ones(1, requires_grad=True).numpy(), "tensor-to-numpy", "detach"),
    (lambda _: torch.ones(1, requires_grad=True).exp().add_(1).backward(), "changed-in-place", "clone"),
    (lambda _: optuna.load_study(study_name="s", storage="sqlite:///s.db"), "study-not-found", "study_names"),
    (lambda _: optuna.create_study(storage="no address"), "storage-address", "sqlite:///"),
    (lambda _: optuna.create_study(directions=["minimize"] * 2).best_trial, "several-objectives", "best_trials"),
    (lambda _: optuna.create_study().optimize(lambda trial, data: 0, 1), "objective-signature", "lambda trial"),
    (lambda _: optuna.create_study().ask().suggest_float("lr", 0, 1, log=True), "space-impossible", "1e-6"),
    (lambda _: a_dataclass_like_fairseqs(), "fairseq-on-new-python", "seqsmith fairseq"),
    (lambda words: setattr(words, "pad_token", None) or words(["a", "a b"], padding=True), "no-pad-token", "pad_token"),
    (lambda words: words(["a", "a b c"], return_tensors="pt"), "ragged-batch", "DataCollatorForSeq2Seq"),
    (lambda words: words.decode([5, -100]), "decoding-minus-100", "-100"),
    (lambda words: words(["a", float("nan")]), "cell-is-not-text", "keep_default_na"),
    (lambda _: hf.TrainingArguments("o", evaluation_strategy="steps"), "renamed-argument", "eval_strategy"),
    (lambda _: unscaling_half_weights(), "half-precision-weights", "float32"),
    (lambda _: torch.multinomial(torch.full([2], torch.nan), 1), "sampling-probabilities", "bf16"),
    (lambda _: torch.empty(2**58), "memory-ran-out", "gradient_accumulation_steps"),
    (
        lambda _: Path("/dev/full").write_bytes(b"x") if sys.platform == "linux" else pytest.skip("no /dev/full"),
        "disk-full",
        "save_total_limit",
    ),
    (lambda _: torch.load(saved(IDS, 700)), "checkpoint-cut-short", "the one before"),
    (
        lambda _: safetensors.torch.load(safetensors.torch.save({"w": IDS})[:-1]),
        "checkpoint-cut-short",
        "the one before",
    ),
    (lambda _: torch.load(saved(argparse.Namespace())), "weights-only", "add_safe_globals"),
    (lambda _: gpt2().load_state_dict({"lm_head.weight": torch.ones(4, 2)}, False), "size-mismatch", "--srcdict"),
    (lambda _: safetensors.torch.save({"w": torch.ones(2, 3).T}), "cannot-save-tensor", "contiguous"),
    (lambda _: two_writers(), "study-locked", "JournalStorage"),
    (lambda _: one_study_twice(), "study-exists", "load_if_exists"),
    (lambda _: optuna.create_study().best_trial, "no-trial-completed", "first trial's error"),
    (lambda _: "한글".encode("cp949").decode(), "wrong-encoding", 'encoding="cp949"'),
    (lambda _: "한글!".encode().decode("cp949"), "wrong-encoding", 'encoding="utf-8"'),
    (lambda _: pd.read_csv(io.StringIO('a\tb\n"c\td\n'), sep="\t"), "table-unparsed", "QUOTE_NONE"),
]


def explained(cli, log, *flags):
    Path("train.log").write_bytes(log.encode())
    return cli("explain", "train.log", *flags)


@pytest.mark.parametrize(("provoke", "code", "cure"), PROVOKED, ids=[code for _, code, _ in PROVOKED])
def test_a_real_error_is_found_in_the_noise_with_its_likeliest_cure_first(cli, tiny, provoke, code, cure):
    with pytest.raises(Exception) as raised:
        provoke(hf.AutoTokenizer.from_pretrained(tiny("gpt2")))
    log = NOISE + "".join(traceback.format_exception(raised.value))
    first = explained(cli, log, "--json").json["faults"][0]
    assert (first["code"], cure in first["causes"][0]["cure"], first["line"] > 300) == (code, True, True)


@pytest.mark.parametrize(
    ("code", "log"),
    json.loads((ROOT / "tests/fairseq_fixtures/errors.json").read_bytes()).items(),
    ids=lambda text: text[:30],
)
def test_errors_of_real_fairseq(cli, code, log):
    assert explained(cli, log, "--json").json["faults"][0]["code"] == code


@pytest.mark.parametrize("file", sorted((Path(__file__).parent / "logs").glob("*.log")), ids=lambda file: file.stem)
def test_logs_rebuilt_from_public_reports(cli, file):
    """Each is named after its code. They are model-written and model-labelled."""
    result = cli("explain", file, "--json").json
    assert (result["faults"][0]["code"], result["unknown"]) == (file.stem.partition(".")[0], [])


@pytest.mark.parametrize(
    "message",
    [
        "ValueError: not enough values to unpack (expected 2, got 1)",
        "KeyError: 'gptj'",
        "KeyError: 'Record does not exist.'",
        "EOFError: Ran out of input",
        "FileNotFoundError: [Errno 2] No such file or directory: 'lexicon/dict.ice.txt'",
        "OverflowError: can't convert negative int to unsigned",
        "TypeError: build() got an unexpected keyword argument 'tokenizer'",
        "PermissionError: [Errno 13] Permission denied: '/data'",
        "ValueError: mutable default <class 'list'> for field rows is not allowed: use default_factory",
    ],
)
def test_a_message_that_any_program_can_raise_is_not_explained_by_another_tracebacks_frames(cli, message):
    frames = "generate configuration_auto load_study torch/serialization decode Trainer local_artifact_repo fairseq"
    earlier = "".join(f'  File "{name}.py", line 1, in {name}\n' for name in frames.split())
    header = "Traceback (most recent call last):\n"
    log = f'{header}{earlier}KeyboardInterrupt\n{header}  File "mine.py", line 3, in main\n{message}\n'
    result = explained(cli, log, "--json").json
    assert (result["faults"], result["unknown"][0]["text"]) == ([], message)


def test_causes_that_the_log_does_not_show_are_called_guesses(cli):
    error = "IndexError: index out of range in self\n"
    frame = '  File "modeling_bart.py", line 9, in forward\n    embed_pos = self.embed_positions(input)\n'
    assert [explained(cli, log, "--json").json["faults"][0]["guess"] for log in (error, frame + error)] == [True, False]
    assert ["guesses" in explained(cli, log).out for log in (error, frame + error)] == [True, False]


def test_a_gpus_echoes_come_after_their_root(cli):
    """No GPU here: these lines are typed as CUDA words them."""
    asserts = "".join(
        f"Indexing.cu:1146: block: [{at},0,0], thread: [0,0,0] Assertion `srcIndex < srcSelectDimSize` failed.\n"
        for at in range(500)
    )
    ending = "[rank0]: RuntimeError: CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`\n"
    text = explained(cli, NOISE + asserts + ending).out
    assert text.index("500 times") < text.index("resize_token_embeddings") < text.index("only a consequence")
    assert len(text.splitlines()) < 12
    assert "resize_token_embeddings" in explained(cli, ending).out


def test_harmless_notices_are_no_faults_and_the_unknown_is_said_to_be(cli):
    overflow = "".join(
        f"NOTE: gradient overflow detected, ignoring gradient, setting loss scale to: {2**at}.0\n" for at in (6, 5)
    )
    result = explained(cli, overflow + "epoch 001 | loss 9.1 | valid_best_loss 9\n", "--json").json
    assert (result["faults"], result["unknown"], result["harmless"][0]["count"]) == ([], [], 2)
    assert "No error" in explained(cli, overflow).out
    quoting = 'Traceback:\n  File "a.py", line 1\n    if "CUDA out of memory" in x:\nWidgetError: no widgets\n'
    text = explained(cli, overflow + quoting).out
    assert text.startswith("This error is not one that seqsmith knows:\n  line 6: WidgetError: no widgets")
    assert "Fault" not in text


def test_codes_pipes_and_failed_scripts(cli):
    assert "--max-row-tokens" in cli("explain", "rows-too-long").out
    assert cli("explain", "rows-to-long").is_refusal("Did you mean rows-too-long?")
    own = cli("pairs", "missing.tsv").err
    assert "[unreadable-file]" in run_process("explain", input=own).stdout
    assert (
        "requires_grad" in cli("explain", "element 0 of tensors does not require grad and does not have a grad_fn").out
    )
    Path("mine.py").write_text("b'\\xc7\\xd1'.decode()")
    assert 'encoding="cp949"' in cli("run", "mine.py").err
    assert "wrong-encoding" in cli("explain", "mine-1").out


def test_the_catalogue_has_exactly_the_codes_in_use_and_its_page_is_current():
    source = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "src").rglob("*.py"))
    used = set(re.findall(r'(?:UserError|Finding|warning)\(\s*"([a-z-]+)",', source))
    assert (used - codes().keys(), [code for code in codes() if f'"{code}"' not in source]) == (set(), [])
    assert not codes().keys() & errors().keys()
    assert (ROOT / "docs/reference/troubleshooting.md").read_text(encoding="utf-8") == troubleshooting_page()
