"""Language tags, without which a multilingual model answers in whichever language it likes."""

from typing import Any

from seqsmith.findings import UserError, suggestion
from seqsmith.settings.schema import Pretrained


def set_languages(tokenizer: Any, settings: Pretrained, name: str) -> list[int]:
    """Tell a tokenizer that places its own tags which to place. Marian's tag is returned, to start each source."""
    marian = {code.strip("<>"): code for code in getattr(tokenizer, "supported_language_codes", None) or ()}
    if not marian and hasattr(tokenizer, "spm_source"):
        marian = {token.strip("<>"): token for token in tokenizer.get_vocab() if token[:2] + token[-2:] == ">><<"}
    if marian:
        return [tokenizer.convert_tokens_to_ids(marian[_known(settings.target_language, "target", list(marian), name)])]
    if hasattr(tokenizer, "set_tgt_lang_special_tokens"):
        codes = list(getattr(tokenizer, "lang_code_to_id", None) or tokenizer.extra_special_tokens)
        tokenizer.src_lang = _known(settings.source_language, "source", codes, name)
        tokenizer.tgt_lang = _known(settings.target_language, "target", codes, name)
    elif settings.source_language or settings.target_language:
        fix = "Leave out --source-language and --target-language. T5 takes its instruction as a --prefix."
        raise UserError("language-tags", f"{name} has no language tags.", fix)
    return []


def _known(code: str | None, side: str, codes: list[str], name: str) -> str:
    if code is not None and code in codes:
        return code
    problem = f"has no language {code!r}" if code else f"is multilingual, and must be told the {side} language"
    starting_alike = [each for each in codes if code and each.startswith(code)]
    fix = f"Give --{side}-language one of its {len(codes)} codes, such as {', '.join((starting_alike or codes)[:5])}."
    raise UserError("language-tags", f"{name} {problem}.", suggestion(code or "", codes) + fix)
