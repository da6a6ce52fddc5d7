"""Between fairseq's symbols and text: joining subwords, SentencePiece, and Moses."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from seqsmith.data.fairseq.dictionary import FILLER, Dictionary
from seqsmith.data.tokenizers.subwords import SPACE_MARK
from seqsmith.data.tokenizers.symbols import BOS, EOS, UNK
from seqsmith.findings import UserError, unreadable
from seqsmith.libraries import require_extra

# The marks that stand for a space, by the name that --remove-bpe knows them by.
_SPACE_MARKS = {"sentencepiece": SPACE_MARK, "wordpiece": "_", "letter": "|", "_EOW": "_EOW"}
SUBWORD_STYLES = (*_SPACE_MARKS, "subword_nmt", "@@ ", "@@", "none")


def spelled(
    ids: Iterable[int],
    dictionary: Dictionary,
    style: str | None = None,
    unknown: str = "<unk>",
    by_place: Mapping[int, str] = {},
) -> str:
    """`by_place` may have a word of its own for each unknown symbol."""
    symbols = (
        by_place.get(place, unknown) if index == UNK else dictionary.symbols[index]
        for place, index in enumerate(ids)
        if index not in (BOS, EOS)
    )
    return join_subwords(" ".join(symbols), style)


def join_subwords(text: str, style: str | None) -> str:
    if style in _SPACE_MARKS:
        return text.replace(" ", "").replace(_SPACE_MARKS[style], " ").strip()
    if style in (None, "none"):
        return text
    return f"{text} ".replace("@@" if style == "@@" else "@@ ", "").rstrip()


def read_sentencepiece(file: str | Path, source: Dictionary) -> bytes:
    import sentencepiece

    try:
        model = Path(file).expanduser().read_bytes()
        pieces = sentencepiece.SentencePieceProcessor(model_proto=model or b"-")
    except OSError as error:
        raise unreadable(file, error.strerror) from None
    except (RuntimeError, ValueError):
        raise UserError("unreadable-file", f"{file} is not a SentencePiece model.", "Give the .model file.") from None
    symbols = [symbol for symbol, _ in source.entries if not symbol.startswith(FILLER)]
    if (known := sum(not pieces.is_unknown(pieces.piece_to_id(symbol)) for symbol in symbols)) < 0.9 * len(symbols):
        message = f"{file} has only {known:,} of the source dictionary's {len(symbols):,} symbols."
        raise UserError("bad-dictionary", message, "Give the SentencePiece model that the data was encoded with.")
    return model


def word_splitter(kind: str | None, language: str) -> Callable[[str], str]:
    if kind != "moses":
        return str
    require_extra("moses", "sacremoses", "Moses")
    from sacremoses import MosesTokenizer

    moses = MosesTokenizer(language)
    return lambda text: moses.tokenize(text, aggressive_dash_splits=True, return_str=True)


def word_joiner(kind: str | None, language: str) -> Callable[[str], str]:
    if kind != "moses":
        return str
    require_extra("moses", "sacremoses", "Moses")
    from sacremoses import MosesDetokenizer

    moses = MosesDetokenizer(language)
    return lambda text: moses.detokenize(text.split())
