"""Tell what `--model` names."""

from pathlib import Path

from seqsmith.findings import Notify, UserError, require_extra, suggestion
from seqsmith.models.builder import OURS
from seqsmith.planning.size import SIZES
from seqsmith.runs.home import find_model, run_names
from seqsmith.settings.schema import TrainSettings
from seqsmith.workflows.starts.base import Start
from seqsmith.workflows.starts.ours import FromOurRun, FromScratch


def choose_start(settings: TrainSettings, notify: Notify) -> Start:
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

    hint = suggestion(name, [*SIZES, *run_names()])
    require_extra("pretrained", "transformers", f"{hint}--model {name}")
    from seqsmith.workflows.starts.huggingface import FromConfig, FromHuggingFace, FromHuggingFaceRun

    if parent:
        return FromHuggingFaceRun(settings, notify, *parent)
    path = Path(name).expanduser()
    if path.is_file():
        return FromConfig(settings, notify, path)
    return FromHuggingFace(settings, notify, str(path) if path.exists() else name, hint)
