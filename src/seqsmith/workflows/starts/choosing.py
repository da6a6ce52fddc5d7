"""Tell what `--model` names."""

from pathlib import Path
from typing import Any

from seqsmith.findings import Notify, UserError, require_extra, suggestion
from seqsmith.models.builder import OURS
from seqsmith.planning.size import SIZES
from seqsmith.runs.home import find_model, run_names
from seqsmith.settings.schema import TrainSettings
from seqsmith.workflows.starts.base import Start
from seqsmith.workflows.starts.ours import FromOurRun, FromScratch


def choose_start(settings: TrainSettings, notify: Notify) -> Start[Any]:
    if settings.fairseq:
        from seqsmith.workflows.starts.fairseq import FromFairseqData

        return FromFairseqData(settings, notify)
    name = settings.model
    if name is None or name in SIZES:
        return FromScratch(settings, notify)
    try:
        parent = find_model(name)
    except UserError as error:
        if error.code != "no-such-run":
            raise
        parent = None
    if parent and parent[0].record()["network"]["kind"] == OURS:
        return FromOurRun(settings, notify, *parent)

    if name.endswith(".pt") and Path(name).is_file():
        fix = f"Make a run of it first: seqsmith fairseq import {name} --data BIN"
        raise UserError("model-unreadable", f"{name} is a checkpoint without its dictionaries.", fix)
    hint = suggestion(name, [*SIZES, *run_names()])
    require_extra("pretrained", "transformers", f"{hint}--model {name}")
    from seqsmith.workflows.starts.huggingface import FromConfig, FromHuggingFace, FromHuggingFaceRun

    if parent:
        return FromHuggingFaceRun(settings, notify, *parent)
    path = Path(name).expanduser()
    if path.is_file():
        return FromConfig(settings, notify, path)
    return FromHuggingFace(settings, notify, str(path) if path.exists() else name, hint)
