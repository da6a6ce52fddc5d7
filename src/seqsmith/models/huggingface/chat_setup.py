"""Apply --speaker-tokens and --system to a new run's tokenizer."""

from collections.abc import Sequence
from dataclasses import replace

from seqsmith.data.pairs import SYSTEM, Pair
from seqsmith.data.roles import ASSISTANT, USER, role_of
from seqsmith.findings import UserError, suggestion
from seqsmith.models.huggingface.chat_form import ChatForm
from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer
from seqsmith.models.huggingface.tokenizer_setup import looks_special
from seqsmith.settings.schema import TrainSettings


def set_up_chats(tokenizer: PretrainedTokenizer, settings: TrainSettings, sample: Sequence[Pair]) -> None:
    form = tokenizer.framing.chat
    if settings.speakers:
        speakers = {role_of(speaker): token for speaker, token in settings.speakers.items()}
        _require_usable(speakers, tokenizer, sample)
        form = _speakers_form(speakers, tokenizer)
    if form:
        tokenizer.frame_chats(replace(form, system=form.system if settings.system is None else settings.system))
    elif settings.system or settings.chat_template:
        given = "--system" if settings.system else "--chat-template"
        message = f"{given} has no effect here: {settings.model} is not read through a chat template."
        raise UserError("bad-setting", message, "Leave it out, or add --speaker-tokens.")


def _speakers_form(speakers: dict[str, str], tokenizer: PretrainedTokenizer) -> ChatForm:
    framing, pieces = tokenizer.framing, tokenizer.pieces
    pieces.add([token for token in dict.fromkeys(speakers.values()) if token not in framing.in_text], in_text=False)
    head, tail = pieces.decode(framing.source_head), pieces.decode(framing.source_tail)
    if pieces.encode_marked(head) != framing.source_head:
        message = "--speaker-tokens writes a source as one text, in which this model's language tag has no spelling."
        raise UserError("bad-setting", message, "Leave it out: the turns are then `speaker: text` lines.")
    if framing.decoder_prompt:
        return ChatForm.of_speakers(speakers, head, "", tail)
    # A decoder-only model ends an earlier answer as it would have written it, and is cued by its own name.
    return ChatForm.of_speakers(speakers, head, framing.roles["eos"], speakers.get(ASSISTANT, tail))


def _require_usable(speakers: dict[str, str], tokenizer: PretrainedTokenizer, sample: Sequence[Pair]) -> None:
    heard = {SYSTEM, USER, ASSISTANT} | {role_of(speaker) for pair in sample for speaker, _ in pair.turns}
    known, special = tokenizer.pieces.vocabulary(), tokenizer.pieces.special_ids()
    for speaker, token in speakers.items():
        given = f"--speaker-tokens {speaker}={token}"
        if speaker not in heard:
            fix = suggestion(speaker, heard) + "`seqsmith pairs` shows the speakers."
            raise UserError("bad-setting", f"{given}: no turn in the data has that speaker.", fix)
        is_ordinary = token in known and known[token] not in special and not looks_special(token)
        if is_ordinary or token == tokenizer.framing.roles["eos"]:
            message = f"{given}: outputs need that token."
            raise UserError("bad-setting", message, f"Give a token of its own, such as <{speaker}>.")
