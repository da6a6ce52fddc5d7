"""Tiny random Hugging Face models, saved as real checkpoints are, quirks included."""

import io
import json
from itertools import product

import sentencepiece
import tokenizers
import torch
import transformers as hf
from toy import reversals

NAME = "#@이름#"
WORDS = ["".join(word) for letters in ("abcd", "efgh") for size in (2, 3) for word in product(letters, repeat=size)]
# The answer depends on the source, ends where it should, and holds an added token with no space before it.
PAIRS = [(word, f"A{NAME} B" if word[0] in "abcd" else f"{NAME}C") for word in WORDS]
ANSWERS = {"aba": f"A{NAME} B", "hgh": f"{NAME}C"}
TEXTS = [f"{source} {target} {source.upper()}." for source, target in reversals(300)]
SEQ2SEQ = {
    "d_model": 32,
    **{
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in [("layers", 1), ("attention_heads", 2), ("ffn_dim", 64)]
    },
    "max_position_embeddings": 64,
    "scale_embedding": True,
}
T5 = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
GPT2 = {"n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": 64}
LLAMA = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}


def _t5_tokenizer(folder):
    pieces = [
        "<pad>",
        "</s>",
        "<unk>",
        "▁",
        *sorted(set("".join(TEXTS) + "<>/s") - {" "}),
        "▁a",
        "▁A",
        "<extra_id_1>",
        "<extra_id_0>",
    ]
    hf.T5Tokenizer([(piece, -1.0) for piece in pieces], extra_ids=2).save_pretrained(folder)
    return len(pieces)


def bpe(special, *, byte_level, letters="=>"):
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token=None if byte_level else "<unk>"))
    backend.pre_tokenizer = (
        tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        if byte_level
        else tokenizers.pre_tokenizers.Metaspace()
    )
    backend.decoder = tokenizers.decoders.ByteLevel() if byte_level else tokenizers.decoders.Metaspace()
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet() if byte_level else list(letters)
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=len(alphabet) + 40, special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    backend.train_from_iterator(TEXTS, trainer)
    return backend


def _sentencepiece(folder, special):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS), model_writer=model, vocab_size=40, model_type="bpe", minloglevel=2
    )
    (folder / "pieces.spm").write_bytes(model.getvalue())
    pieces = [
        *special,
        *map(sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).id_to_piece, range(3, 40)),
    ]
    (folder / "vocab.json").write_text(json.dumps({piece: index for index, piece in enumerate(pieces)}))
    return str(folder / "pieces.spm"), str(folder / "vocab.json")


def t5(folder):
    """Its table is larger than its tokenizer."""
    return hf.T5ForConditionalGeneration(hf.T5Config(vocab_size=_t5_tokenizer(folder) + 3, **T5))


def mt5(folder):
    """Its output head is not its embeddings, though its config says that they are tied."""
    model = hf.MT5ForConditionalGeneration(hf.MT5Config(vocab_size=_t5_tokenizer(folder), **T5))
    model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight) / 5)
    return model


def kobart(folder):
    """Its tokenizer appends no end token, and its generation settings are not neutral."""
    backend = bpe(["<s>", "</s>", "<usr>", "<pad>", "<unk>"], byte_level=False)
    roles = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>", "unk_token": "<unk>"}
    hf.PreTrainedTokenizerFast(tokenizer_object=backend, **roles).save_pretrained(folder)
    ids = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 3, "decoder_start_token_id": 1}
    model = hf.BartForConditionalGeneration(hf.BartConfig(vocab_size=backend.get_vocab_size(), **ids, **SEQ2SEQ))
    model.generation_config.update(num_beams=4, no_repeat_ngram_size=1, min_length=15)
    return model


def kogpt2(folder):
    """Only a tokenizer.json, which the automatic loader takes for GPT-2's and gives an end token outside the table."""
    backend = bpe(["<s>", "</s>", "<usr>", "<pad>", "<unk>"], byte_level=False)
    backend.save(str(folder / "tokenizer.json"))
    return hf.GPT2LMHeadModel(
        hf.GPT2Config(vocab_size=backend.get_vocab_size(), bos_token_id=0, eos_token_id=1, pad_token_id=3, **GPT2)
    )


def _byte_level(folder):
    backend = bpe(["<|endoftext|>"], byte_level=True)
    roles = dict.fromkeys(("bos_token", "eos_token", "pad_token"), "<|endoftext|>")
    hf.PreTrainedTokenizerFast(tokenizer_object=backend, **roles).save_pretrained(folder)
    return {"vocab_size": backend.get_vocab_size(), "bos_token_id": 0, "eos_token_id": 0}


def gpt2(folder):
    """Padding is the end token."""
    return hf.GPT2LMHeadModel(hf.GPT2Config(**_byte_level(folder), **GPT2))


def llama(folder):
    """Stored in bfloat16."""
    return hf.LlamaForCausalLM(hf.LlamaConfig(**_byte_level(folder), **LLAMA)).bfloat16()


def gemma2(folder):
    """It squashes its logits after the head, which the blockwise loss cannot follow."""
    return hf.Gemma2ForCausalLM(
        hf.Gemma2Config(**_byte_level(folder), **LLAMA, head_dim=8, final_logit_softcapping=10.0, initializer_range=0.3)
    )


def qwen3_5(folder):
    """It reads images too, and the class for text takes only that part of its config."""
    text = _byte_level(folder) | LLAMA | {"head_dim": 32, "layer_types": ["full_attention"]}
    vision = {"depth": 1, "hidden_size": 8, "intermediate_size": 8, "num_heads": 1, "out_hidden_size": 32}
    return hf.Qwen3_5ForConditionalGeneration(hf.Qwen3_5Config(text_config=text, vision_config=vision))


def marian(folder):
    """A Python tokenizer, a tag for the target language, and a bias on the logits."""
    pieces, vocabulary = _sentencepiece(folder, ["</s>", "<unk>", ">>deu<<", ">>nld<<", "<pad>"])
    tokenizer = hf.MarianTokenizer(pieces, pieces, vocabulary)
    tokenizer.save_pretrained(folder)
    ids = {"eos_token_id": 0, "pad_token_id": 4, "decoder_start_token_id": 4, "forced_eos_token_id": 0}
    model = hf.MarianMTModel(hf.MarianConfig(vocab_size=len(tokenizer), **ids, **SEQ2SEQ))
    model.final_logits_bias.normal_()
    return model


def m2m100(folder):
    """A Python tokenizer with tags for both languages, and layers that drop out whole."""
    pieces, vocabulary = _sentencepiece(folder, ["<s>", "<pad>", "</s>", "<unk>"])
    hf.M2M100Tokenizer(vocabulary, pieces).save_pretrained(folder)
    return hf.M2M100ForConditionalGeneration(hf.M2M100Config(vocab_size=160, encoder_layerdrop=0.5, **SEQ2SEQ))


MAKERS = {maker.__name__: maker for maker in (t5, mt5, kobart, kogpt2, gpt2, llama, gemma2, marian, m2m100)}
LANGUAGES = {"marian": {"target_language": "deu"}, "m2m100": {"source_language": "en", "target_language": "ko"}}


def save(name, folder):
    if not folder.exists():
        folder.mkdir()
        torch.manual_seed(0)
        MAKERS[name](folder).save_pretrained(folder)
    return folder
