"""Our tokenizers as one `tokenizer.json`, which encodes as we do sources and decodes as we do targets."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import tokenizers
from tokenizers import Regex, decoders, models, normalizers, pre_tokenizers

from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.data.tokenizers.hangul import split_syllables
from seqsmith.data.tokenizers.subwords import SPACE_MARK
from seqsmith.data.tokenizers.symbols import UNK, SymbolTokenizer
from seqsmith.findings import UserError

_SYLLABLES = range(0xAC00, 0xD7A4)
_NEVER = -1e9  # the score of a symbol that SentencePiece does not have


def of_symbols(ours: SymbolTokenizer, names: Sequence[str]) -> tokenizers.Tokenizer:
    ids, units = {name: index for index, name in enumerate(names)}, ours.source.units
    whole = "|".join(map(_literal, sorted(ours.whole, key=len, reverse=True)))
    steps = [normalizers.Replace("\r\n", "\n"), normalizers.Replace(Regex(r"\A +| +\z"), ""), normalizers.NFC()]
    if ours.subwords and units == "subword":
        merges = _merges(ours.subwords.pieces)
        result = tokenizers.Tokenizer(models.BPE(ids, merges, unk_token=names[UNK], ignore_merges=bool(whole)))
        steps.append(normalizers.Prepend(" "))
        if whole:
            result.pre_tokenizer = pre_tokenizers.Split(Regex(whole), "isolated")
    else:
        result = tokenizers.Tokenizer(models.WordLevel(ids, names[UNK]))
        by_character = pre_tokenizers.Split(Regex("|".join(filter(None, (whole, r"[\s\S]")))), "isolated")
        result.pre_tokenizer = by_character if units == "char" else pre_tokenizers.Split(" ", "removed")
    if ours.source.jamo:
        # NFD splits more than Hangul, so the rest is put together again.
        letters = {name for name in names if len(name) == 1 and split_syllables(name) == name}
        kept = sorted({*ours.whole, *letters}, key=lambda text: (-len(_apart(text)), text))
        steps += [
            normalizers.NFD(),
            *(normalizers.Replace(_apart(text), text) for text in kept if _apart(text) != text),
        ]
    result.normalizer = normalizers.Sequence(steps)
    result.add_tokens([tokenizers.AddedToken(tag, normalized=False) for tag in names[UNK + 1 :][: len(ours.features)]])
    if ours.target.units != "word":
        ending = [decoders.Strip(" ", 1, 0)] if ours.target.units == "subword" else _joining(names) * ours.target.jamo
        result.decoder = decoders.Sequence([decoders.Fuse(), *ending])
    return result


def of_dictionaries(ours: DictionaryTokenizer, names: Sequence[str]) -> tokenizers.Tokenizer:
    ids = {name: index for index, name in enumerate(names)}
    if not ours.subwords:
        result = tokenizers.Tokenizer(models.WordLevel(ids, names[UNK]))
        result.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        return result
    from sentencepiece import sentencepiece_model_pb2

    proto: Any = sentencepiece_model_pb2.ModelProto.FromString(ours.subwords)
    scores = {each.piece: each.score for each in proto.pieces if each.type == each.NORMAL and each.piece in ids}
    kind, rules = proto.trainer_spec.model_type, proto.normalizer_spec
    if kind == proto.trainer_spec.UNIGRAM and not proto.trainer_spec.byte_fallback:
        result = tokenizers.Tokenizer(models.Unigram([(name, scores.get(name, _NEVER)) for name in names], UNK))
    elif kind == proto.trainer_spec.BPE and not proto.trainer_spec.byte_fallback:
        result = tokenizers.Tokenizer(models.BPE(ids, _merges(list(scores)), unk_token=names[UNK], fuse_unk=True))
    else:
        raise UserError(
            "not-exportable", "Only unigram and BPE SentencePiece models without byte fallback are carried."
        )
    steps: list[Any] = [normalizers.Precompiled(rules.precompiled_charsmap)] if rules.precompiled_charsmap else []
    if rules.remove_extra_whitespaces:
        steps += [normalizers.Replace(Regex(r"\A +| +\z"), ""), normalizers.Replace(Regex(" {2,}"), " ")]
    steps += [normalizers.Prepend(" ")] * rules.add_dummy_prefix
    result.normalizer = normalizers.Sequence([*steps, normalizers.Replace(" ", SPACE_MARK)])
    result.decoder = decoders.Sequence([decoders.Replace(SPACE_MARK, " "), decoders.Fuse(), decoders.Strip(" ", 1, 0)])
    return result


def _merges(pieces: Sequence[str]) -> list[tuple[str, str]]:
    """SentencePiece joins whichever two neighbours make its earliest piece."""
    known = set(pieces)
    halves = ((piece[:at], piece[at:]) for piece in pieces for at in range(1, len(piece)))
    return [(left, right) for left, right in halves if left in known and right in known]


def _joining(names: Sequence[str]) -> list[Any]:
    """The library's decoders have no NFC, so there is a rule for each syllable: those with a final first."""
    present, syllables = set(names), sorted(map(chr, _SYLLABLES), key=lambda each: -len(_apart(each)))
    return [decoders.Replace(_apart(each), each) for each in syllables if present.issuperset(_apart(each))]


def _apart(text: str) -> str:
    return unicodedata.normalize("NFD", text)


def _literal(text: str) -> str:
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)
