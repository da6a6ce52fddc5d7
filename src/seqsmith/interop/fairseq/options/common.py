"""What the Transformer's and the LSTM's options share."""

from collections.abc import Mapping
from typing import Any

from seqsmith.findings import UserError

Values = Mapping[str, Any]
SIDES = ("encoder", "decoder")


def both(**values: Any) -> dict[str, Any]:
    return {f"{side}_{name}": value for side in SIDES for name, value in values.items()}


def tie_of(options: Values) -> str:
    if options.get("share_all_embeddings"):
        return "all"
    return "decoder" if options.get("share_decoder_input_output_embed") else "none"


def tie_options(tie: str) -> dict[str, bool]:
    return {"share_all_embeddings": tie == "all", "share_decoder_input_output_embed": tie != "none"}


def unsupported(what: str) -> UserError:
    return UserError("fairseq-unsupported", f"{what} is not supported.", "docs/reference/fairseq.md lists what is.")
