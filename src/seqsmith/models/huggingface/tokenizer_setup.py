"""Make a run's tokenizer from a pretrained one, or from the data: settle its roles and the ids round each text."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import tokenizers
import transformers
from transformers.utils import cached_file

from seqsmith.findings import Finding, Notify, UserError, warning
from seqsmith.models.huggingface.chat_form import ChatForm
from seqsmith.models.huggingface.languages import set_languages
from seqsmith.models.huggingface.loading import fetching
from seqsmith.models.huggingface.pieces import FastPieces, Pieces, SlowPieces
from seqsmith.models.huggingface.tokenizer import Framing, PretrainedTokenizer
from seqsmith.settings.field_types import ROLES, ROLES_IN_TEXT
from seqsmith.settings.schema import Pretrained

_USUAL_TOKENS = {"eos": "</s>", "pad": "<pad>", "unk": "<unk>", "bos": "<s>"}
# Between a decoder-only model's source and its answer, unless a sep token is given.
_SEPARATOR = "\n=>"
_TAG = re.compile(r"<[^<>\s]+>|\[[A-Z_]+\]")
# These count their positions from the id of the pad token.
_POSITIONS_FOLLOW_PAD = ("m2m_100", "nllb-moe", "fsmt", "xglm")
FEWEST_PIECES = 300  # every byte, the special tokens, and a few merges


def adopt_tokenizer(
    name: str,
    config: Any,
    settings: Pretrained,
    texts: Sequence[str],
    notify: Notify,
    *,
    table: int | None,
    separates: bool = True,
) -> tuple[PretrainedTokenizer, set[int]]:
    """The tokenizer, and the ids that pretraining knew: those it had before, within the `table` of embeddings.

    `texts` are a few from the data. Unless it `separates`, a decoder-only model simply continues its source.
    """
    with fetching("tokenizer", name, "" if not Path(name).exists() else "Name one with --tokenizer."):
        automatic = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        pieces = _truest_pieces(automatic, name, texts, notify)
    known = pieces.vocabulary()
    if len(known.keys() - {*automatic.all_special_tokens, "▁"}) < 2:
        raise UserError("model-unreadable", f"{name} holds no tokenizer.", "Name one with --tokenizer.")
    language_head = set_languages(automatic, settings, name)
    # A config may number another tokenizer's tokens: its ids count only where they name special ones.
    flagged = pieces.special_ids()
    special = {index: token for token, index in known.items() if index in flagged or looks_special(token)}
    _require_usable_roles(settings.roles, known.keys() - special.values(), config, automatic)
    framing = Framing(_settle_roles(automatic, config, special, table, settings.roles, notify))
    unflagged = {token for index, token in special.items() if index not in flagged}
    new = [token for token in dict.fromkeys(framing.roles.values()) if token not in known or token in unflagged]
    pieces.add(new, in_text=False)
    ids = pieces.vocabulary()
    end = ids[framing.roles["eos"]]

    def renumbered(frame: list[int]) -> list[int]:
        """Where a role got another token, its place in the frame goes with it."""
        moved = {
            getattr(automatic, f"{role}_token_id"): ids[framing.roles[role]]
            for role in ("bos", "eos")
            if role in framing.roles
        }
        return [moved.get(index, index) for index in frame]

    head, tail = map(renumbered, _frame(automatic, "text"))
    framing.source_head = head + language_head
    if config.is_encoder_decoder:
        framing.source_tail = tail if end in tail else [*tail, end]
        target_head, target_tail = map(renumbered, _frame(automatic, "text_target"))
        start = getattr(config, "decoder_start_token_id", None)
        if start is None or start not in special:
            start = ids[framing.roles["pad"]] if "t5" in config.model_type else end
        # mBART closes a target with its language, and starts the decoder from that.
        framing.decoder_prompt = target_tail[1:] or [start, *target_head]
    else:
        framing.source_tail = _separator(pieces, framing.roles) if separates else tail
    if settings.chat_template is not False and not settings.speakers:
        framing.chat = _own_chat_form(automatic, settings.roles)
    tokenizer = PretrainedTokenizer(pieces, framing, automatic.chat_template)
    return tokenizer, {index for index in known.values() if table is None or index < table}


def looks_special(token: str) -> bool:
    return bool(_TAG.fullmatch(token))


def _own_chat_form(automatic: Any, given: dict[str, str]) -> ChatForm | None:
    templates = automatic.chat_template
    if not (template := templates.get("default") if isinstance(templates, dict) else templates):
        return None
    own = {name: str(token) for name, token in automatic.special_tokens_map.items() if name.endswith("_token")}
    return ChatForm(template, own | {f"{role}_token": token for role, token in given.items()})


def learn_tokenizer(texts: Sequence[str], size: int, config: Any, settings: Pretrained) -> PretrainedTokenizer:
    """Byte-level BPE, which spells any text."""
    roles = {role: _USUAL_TOKENS[role] for role in ("pad", "eos", "bos")} | {"sep": "<sep>"} | settings.roles
    backend = tokenizers.Tokenizer(tokenizers.models.BPE())
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=list(dict.fromkeys(roles.values())),
        initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(texts, trainer)
    ids = {role: backend.get_vocab()[token] for role, token in roles.items()}
    framing = Framing(roles, source_tail=[ids["sep"]])
    if config.is_encoder_decoder:
        framing.source_tail, framing.decoder_prompt = [ids["eos"]], [ids["bos"]]
    return PretrainedTokenizer(FastPieces(backend.to_str()), framing)


def _truest_pieces(automatic: Any, name: str, texts: Sequence[str], notify: Notify) -> Pieces:
    """The automatic loader rebuilds a tokenizer from its model's class, which may not be how it was made."""
    if not automatic.is_fast:
        return SlowPieces(automatic)
    rebuilt = FastPieces(automatic.backend_tokenizer.to_str())
    file = cached_file(name, "tokenizer.json", _raise_exceptions_for_missing_entries=False)
    if file is None:
        return rebuilt
    written = FastPieces(Path(file).read_text(encoding="utf-8"))

    def returned(pieces: Pieces) -> int:
        return sum(pieces.decode(pieces.encode(text, target=True)).strip() == text.strip() for text in texts)

    if returned(written) <= returned(rebuilt):
        return rebuilt
    message = f"{type(automatic).__name__} garbles text that {name}'s own tokenizer.json spells, so that file is used."
    notify(Finding("tokenizer-rebuilt", "repaired", message))
    return written


def _require_usable_roles(given: dict[str, str], ordinary: Collection[str], config: Any, automatic: Any) -> None:
    for role, token in given.items():
        if token in ordinary and role not in ROLES_IN_TEXT:
            message = f"--special-tokens {role}={token}: that is an ordinary piece of text, which outputs may need."
            raise UserError("bad-setting", message, f"Give a token of its own, such as <{role}>.")
    if config.model_type in _POSITIONS_FOLLOW_PAD and given.get("pad", automatic.pad_token) != automatic.pad_token:
        message = f"A {config.model_type} model counts positions from its pad token, which therefore cannot change."
        raise UserError("bad-setting", message, "Leave pad out of --special-tokens.")


def compare_with_own(name: str, tokenizer: PretrainedTokenizer, notify: Notify) -> None:
    """A model read through another's tokenizer has learned other meanings for all its ids."""
    try:
        with fetching("tokenizer", name):
            own = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False).get_vocab()
    except UserError:
        return  # it has none, which is why one was named
    given = tokenizer.pieces.vocabulary()
    if len(own) > 10 and sum(given.get(token) == index for token, index in own.items()) < len(own) / 2:
        message = f"--tokenizer numbers most tokens differently from the one that {name} was trained with."
        notify(warning("foreign-tokenizer", message, "Pretraining is then of little use: leave --tokenizer out."))


def _settle_roles(
    automatic: Any, config: Any, special: dict[int, str], table: int | None, given: dict[str, str], notify: Notify
) -> dict[str, str]:
    """A role takes the user's token, or else the tokenizer's, the config's or the usual one that the model knows."""
    usable = {token for index, token in special.items() if table is None or index < table}
    roles = {}
    for role in ROLES:
        declared = getattr(automatic, f"{role}_token")
        in_config = getattr(config, f"{role}_token_id", None)
        candidates = [declared, special.get(in_config) if isinstance(in_config, int) else None, _USUAL_TOKENS.get(role)]
        if role == "sep" and not config.is_encoder_decoder:
            candidates = [None if declared == automatic.eos_token else declared]
        if token := given.get(role) or next((token for token in candidates if token in usable), None):
            roles[role] = token
    if "eos" not in roles:
        roles["eos"] = automatic.eos_token or _USUAL_TOKENS["eos"]
    if "eos" not in given and automatic.eos_token not in usable:
        problem = (
            f"ends text with {automatic.eos_token}, which the model does not know"
            if automatic.eos_token
            else "has no end token"
        )
        notify(Finding("end-token", "repaired", f"The tokenizer {problem}; outputs will end with {roles['eos']}."))
    # Padding is masked by length, never by id, so it may share the end token.
    return {"pad": roles["eos"]} | roles


def _frame(automatic: Any, side: str) -> tuple[list[int], list[int]]:
    """The ids that the tokenizer puts before and after a text."""
    body, whole = (automatic(**{side: "a 가 1"}, add_special_tokens=add)["input_ids"] for add in (False, True))
    start = next(at for at in range(len(whole) + 1) if whole[at : at + len(body)] == body)
    return whole[:start], whole[start + len(body) :]


def _separator(pieces: Pieces, roles: dict[str, str]) -> list[int]:
    if "sep" in roles:
        return [pieces.vocabulary()[roles["sep"]]]
    ids = pieces.encode(_SEPARATOR, target=False)
    return ids if _SEPARATOR.strip() in pieces.decode(ids) else [pieces.vocabulary()[roles["eos"]]]
