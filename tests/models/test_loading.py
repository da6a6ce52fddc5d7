"""What is fetched for a Hugging Face model, and what is not."""

import json
import shutil
from pathlib import Path

import pytest
import tiny_models
import torch
import transformers
from safetensors.torch import load_file
from tiny_models import ANSWERS, NAME, PAIRS

import seqsmith
from seqsmith.models.huggingface import loading


def test_a_model_that_also_reads_images_is_fine_tuned_for_text(tmp_path):
    whole = tiny_models.qwen3_5(tmp_path)
    whole.save_pretrained(tmp_path)
    told = []
    text = loading.fetch_model(str(tmp_path), loading.fetch_config(str(tmp_path)), told.append)
    assert told == []
    assert torch.equal(text.get_input_embeddings().weight, whole.get_input_embeddings().weight)
    run = seqsmith.train(PAIRS, model=tmp_path, add_tokens=NAME, steps=120, lr=0.005, precision="fp32", quiet=True)
    assert seqsmith.load(run).predict(list(ANSWERS)) == list(ANSWERS.values())


def test_a_quantized_model_is_refused(cli, toy_file, tiny):
    file = Path(shutil.copytree(tiny("llama"), "llama-4bit"), "config.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"quantization_config": {"quant_method": "gptq"}}))
    assert cli("train", toy_file, "--model=llama-4bit").is_refusal("llama-4bit is quantized")


def test_no_kernels_are_asked_for(tiny, monkeypatch):
    """transformers fetches them only for a GPU, so a CPU can show no more than the request."""
    asked, load = [], transformers.GPT2LMHeadModel.from_pretrained

    def noting(*arguments, **options):
        asked.append(options.get("use_kernels"))
        return load(*arguments, **options)

    monkeypatch.setattr(transformers.GPT2LMHeadModel, "from_pretrained", noting)
    run = seqsmith.train(PAIRS, model=tiny("gpt2"), steps=1, metric="loss", quiet=True)
    seqsmith.export(run, to="huggingface", out="exported")
    assert set(asked) == {False}


def test_a_repository_without_safetensors_starts_no_conversion(tiny, monkeypatch):
    weights = Path("pytorch_model.bin")
    torch.save(load_file(tiny("gpt2") / "model.safetensors"), weights)
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(transformers.GenerationMixin, "adjust_generation_fn", lambda *_, **__: None)
    hub = {
        "is_offline_mode": lambda: False,
        "cached_file": lambda _, file, **__: file if Path(file).exists() else None,
        "has_file": lambda _, file, **__: Path(file).exists(),
        "Thread": lambda **thread: pytest.fail(thread["name"]),
    }
    for name, imitation in hub.items():
        monkeypatch.setattr(transformers.modeling_utils, name, imitation)
    model = loading.fetch_model("somebody/old-gpt2", loading.fetch_config(str(tiny("gpt2"))), pytest.fail)
    assert torch.equal(model.transformer.wte.weight, torch.load(weights)["transformer.wte.weight"])


@pytest.mark.parametrize("name", ["t5", "gpt2"])
def test_lora_does_not_ask_peft_about_torchao(name, tiny, monkeypatch):
    def as_on_colab():
        raise ImportError("Found an incompatible version of torchao")

    monkeypatch.setattr("peft.tuners.lora.torchao.is_torchao_available", as_on_colab)
    assert seqsmith.check(PAIRS, model=tiny(name), lora=2, add_tokens=NAME, quiet=True).ok
