"""Fetch a model's config and weights by name or folder, quietly and never with remote code."""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import logging

from seqsmith.findings import Notify, UserError, counted, warning

# Keys by which a config could have code fetched or run.
_UNSAFE_KEYS = ("auto_map", "custom_pipelines", "quantization_config")


@contextmanager
def quietly() -> Iterator[None]:
    """What matters among transformers' notices, we say in the user's terms."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(logging.CRITICAL)
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def fetching(what: str, name: str, fix: str = "") -> Iterator[None]:
    try:
        with quietly():
            yield
    except UserError:
        raise
    except Exception as error:
        if Path(name).exists() or not isinstance(error, OSError):
            reason = " ".join(str(error).split()).split(". ")[0][:200].rstrip(".")
            fix = fix or "Give a folder that `save_pretrained` wrote; for random weights, give its config.json."
            raise UserError("model-unreadable", f"Cannot load the {what} in {name}: {reason}.", fix) from error
        message = f"Cannot get the {what} {name}: it is not a folder here, and it could not be downloaded."
        fix += "Check its spelling and the network, run `hf auth login` if it is gated, or give a folder that holds it."
        raise UserError("model-unavailable", message, fix) from error


def fetch_config(name: str, hint: str = "") -> Any:
    with fetching("model", name, "" if Path(name).exists() else hint):
        values = transformers.PretrainedConfig.get_config_dict(name)[0]
        if values.get("quantization_config"):
            fix = "Give the model that it was made from. With --lora, training that one needs far less memory."
            raise UserError("model-unsupported", f"{name} is quantized, and such weights cannot be trained.", fix)
        return config_from(values, name)


def stored_config(file: Path) -> Any:
    with fetching("model", str(file)):
        return config_from(json.loads(file.read_bytes()), str(file))


def config_from(values: dict[str, Any], name: str) -> Any:
    kind = values.get("model_type")
    if kind not in transformers.CONFIG_MAPPING:
        reason = f"its type {kind!r} is not built into transformers" if kind else "no config.json names its model_type"
        fix = "Choose a standard architecture, or upgrade transformers. Code that comes with a model is never run."
        raise UserError("model-unsupported", f"Cannot use {name}: {reason}.", fix)
    safe = {key: value for key, value in values.items() if key not in _UNSAFE_KEYS and "_implementation" not in key}
    config = transformers.CONFIG_MAPPING[kind].from_dict(safe)
    if config.is_encoder_decoder:
        generates = type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
    else:
        reads_both_ways = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
        generates = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and not reads_both_ways
    if not generates:
        fix = "Choose an encoder-decoder such as T5 or BART, or a decoder-only model such as GPT-2."
        raise UserError("model-unsupported", f"{name} is a {kind} model, which does not turn text into text.", fix)
    # A model that also reads images, such as Qwen3.5, may have a class for its text part alone.
    text = config.get_text_config()
    return text if type(text) is model_class(config).config_class else config


def model_class(config: Any) -> Any:
    seq2seq, causal = transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING, transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    return (seq2seq if config.is_encoder_decoder else causal)[type(config)]


def load_model(name: str | Path | None, config: Any, **options: Any) -> Any:
    """In float32 whatever the checkpoint's type, or small updates would round away.

    On a GPU, transformers would by default download kernels and run them.
    """
    return model_class(config).from_pretrained(name, config=config, dtype=torch.float32, use_kernels=False, **options)


def fetch_model(name: str, config: Any, notify: Notify) -> Any:
    # For a repository without safetensors, transformers would have the Hub convert it, and download it a second time.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    with fetching("weights of the model", name):
        model, report = load_model(name, config, output_loading_info=True)
    if missing := sorted(report["missing_keys"]):
        message = f"{name} lacks {counted(len(missing), 'tensor')}, such as {missing[0]}: they start at random."
        notify(warning("weights-missing", message, "Check that this is the checkpoint you meant."))
    return model


def position_limit(config: Any) -> int | None:
    """T5's positions are relative, so the number in its config is no limit."""
    if hasattr(config, "relative_attention_num_buckets"):
        return None
    return getattr(config.get_text_config(), "max_position_embeddings", None)
