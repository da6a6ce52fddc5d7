"""A real Trainer fails, and `check_trainer` has named the cause before."""

import copy

import pytest
import torch
import transformers as hf
from torch.testing import assert_close
from toy import reversals

import seqsmith

NO_GRAD = "element 0 of tensors does not require grad"


@pytest.fixture
def parts(tiny):
    return hf.AutoModelForSeq2SeqLM.from_pretrained(tiny("mt5")), hf.AutoTokenizer.from_pretrained(tiny("mt5"))


def trainer_for(model, tokenizer, extra="", kind=hf.Trainer, rows=None, model_init=None, **arguments):
    rows = rows or [dict(tokenizer(source + extra, text_target=target)) for source, target in reversals(8)]
    arguments = {"max_steps": 2, "per_device_train_batch_size": 4, "use_cpu": True, "save_strategy": "no"} | arguments
    options = {"train_dataset": rows, "processing_class": tokenizer, "model_init": model_init}
    return kind(model, hf.TrainingArguments("out", **arguments), hf.DataCollatorForSeq2Seq(tokenizer), **options)


def first(trainer):
    report = seqsmith.check_trainer(trainer, quiet=True)
    return report.findings[0].code, str(report.findings[0])


def test_a_sound_trainer_passes_and_is_left_as_it_was(parts):
    trainer = trainer_for(*parts)
    weights, state = copy.deepcopy(trainer.model.state_dict()), torch.get_rng_state()
    assert seqsmith.check_trainer(trainer).findings == []
    assert_close((trainer.model.state_dict(), torch.get_rng_state()), (weights, state), atol=0, rtol=0)
    assert not trainer.model.training
    assert trainer.optimizer is None
    assert all(parameter.grad is None for parameter in trainer.model.parameters())
    assert trainer.train().global_step == 2


def test_tokens_added_without_growing_the_table(parts):
    parts[1].add_tokens(["#@이름#"])
    trainer = trainer_for(*parts, extra="#@이름#")
    code, text = first(trainer)
    assert (code, "(#@이름#)" in text, "resize_token_embeddings" in text) == ("id-out-of-range", True, True)
    with pytest.raises(IndexError, match="index out of range"):
        trainer.train()


def test_a_table_grown_outside_model_init(parts, tiny):
    tokenizer = parts[1]
    tokenizer.add_tokens(["#@이름#"])
    trainer = trainer_for(
        None, tokenizer, "#@이름#", model_init=lambda: hf.AutoModelForSeq2SeqLM.from_pretrained(tiny("mt5"))
    )
    trainer.model.resize_token_embeddings(len(tokenizer))
    assert "inside model_init" in first(trainer)[1]
    with pytest.raises(IndexError, match="index out of range"):
        trainer.train()


class Detaching(hf.Trainer):
    def compute_loss(self, model, inputs, **_):
        return model(**inputs).loss.detach()


class ReturningFloat(hf.Trainer):
    def compute_loss(self, model, inputs, **_):
        return model(**inputs).loss.item()


class Outdated(hf.Trainer):
    def compute_loss(self, model, inputs, return_outputs=False):
        return model(**inputs).loss


def test_compute_loss_is_called_as_the_trainer_calls_it(parts):
    assert "num_items_in_batch" in first(trainer_for(*parts, kind=Outdated))[1]


def freeze_all(model):
    model.requires_grad_(False)


def checkpoint_over_frozen_embeddings(model):
    model.requires_grad_(False).encoder.block.requires_grad_()
    enable = getattr(model, "activation_checkpointing_enable", None) or model.gradient_checkpointing_enable
    enable({"use_reentrant": True})
    model.disable_input_require_grads()


@pytest.mark.filterwarnings("ignore:None of the inputs have requires_grad")
@pytest.mark.parametrize(
    ("spoil", "kind", "cause", "failure"),
    [
        (freeze_all, hf.Trainer, "Every parameter of the model is frozen", NO_GRAD),
        (checkpoint_over_frozen_embeddings, hf.Trainer, "checkpointing over frozen embeddings", NO_GRAD),
        (id, Detaching, "The loss is detached", NO_GRAD),
        (id, ReturningFloat, "returns a float", "float"),
    ],
)
def test_each_cause_of_a_loss_without_gradient_is_told_apart(parts, spoil, kind, cause, failure):
    spoil(parts[0])
    trainer = trainer_for(*parts, kind=kind)
    code, text = first(trainer)
    assert (code, cause in text) == ("no-gradient", True)
    with pytest.raises((RuntimeError, AttributeError), match=failure):
        trainer.train()


def test_rows_without_labels(tiny):
    model, tokenizer = (
        hf.AutoModelForCausalLM.from_pretrained(tiny("gpt2")),
        hf.AutoTokenizer.from_pretrained(tiny("gpt2")),
    )
    trainer = trainer_for(model, tokenizer, rows=[dict(tokenizer("abc"))] * 8)
    assert "no labels" in first(trainer)[1]
    with pytest.raises(ValueError, match="did not return a loss"):
        trainer.train()


def test_rows_longer_than_the_positions_and_an_end_token_that_is_masked(tiny):
    model, tokenizer = (
        hf.AutoModelForCausalLM.from_pretrained(tiny("gpt2")),
        hf.AutoTokenizer.from_pretrained(tiny("gpt2")),
    )
    trainer = trainer_for(model, tokenizer, rows=[{"input_ids": [5] * length + [0]} for length in (3, 5, 99)])
    trainer.data_collator = hf.DataCollatorForLanguageModeling(tokenizer, mlm=False)
    too_long, never_stops = seqsmith.check_trainer(trainer).findings
    assert (too_long.code, "first row 2" in too_long.message) == ("rows-too-long", True)
    assert (never_stops.code, "share an id" in never_stops.message) == ("never-stops", True)


def test_quiet_faults_are_warnings(parts):
    rows = [
        dict(parts[1](source, text_target=target, padding="max_length", max_length=20))
        for source, target in reversals(8)
    ]
    trainer = trainer_for(*parts, rows=rows, warmup_steps=500)
    trainer.eval_dataset = rows[:2]
    report = seqsmith.check_trainer(trainer)
    assert report.ok
    assert [finding.code for finding in report.findings] == ["padding-in-loss", "split-overlap", "warmup-too-long"]
