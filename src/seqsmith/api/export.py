"""Export a model. It is put in place only once it has been checked."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from seqsmith.findings import UserError
from seqsmith.inference.loaded import LoadedModel
from seqsmith.interop.exporting import Export
from seqsmith.libraries import require_extra
from seqsmith.models.family import not_exportable
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.files import follow_umask
from seqsmith.runs.held_files import move
from seqsmith.runs.home import find_model, find_models, refuse_place_in_run
from seqsmith.runs.record import BEST
from seqsmith.settings.schema import Machine

# The extra that each form needs, and a module of it.
_NEEDS = {"huggingface": ("pretrained", "transformers"), "peft": ("lora", "peft"), "ctranslate2": ("ctranslate2",) * 2}


def export(run: str | os.PathLike[str], *, to: str, out: str | os.PathLike[str], int8: bool = False) -> dict[str, Any]:
    """`to` is "huggingface", "peft" or "ctranslate2". Gives what `seqsmith export --json` prints."""
    if to not in _NEEDS or (int8 and to != "ctranslate2"):
        raise UserError(
            "bad-setting",
            f"Cannot export to {to}{' in int8' * int8}.",
            "There are huggingface, peft, and ctranslate2 with or without --int8.",
        )
    require_extra(*_NEEDS[to], f"--to {to}")
    place = Path(out).expanduser().absolute()
    refuse_place_in_run(place)
    if os.path.lexists(place) and (not place.is_dir() or any(place.iterdir())):
        raise UserError("out-not-empty", f"{out} already holds something.", "Give --out a new or empty folder.")
    (first, _), *others = find_models(run)
    if others and first.is_member_of(BEST):
        raise not_exportable(to, "a vote of several models")
    find_model(run)  # refuses any other ensemble
    job = Export(LoadedModel(run, Machine(device="cpu", precision="fp32")), place.name)
    with reporting_disk_faults(place, starting=True):
        place.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=place.parent, prefix=".partial-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch, "model")
            if to == "ctranslate2":
                check = job.to_ctranslate2(folder, int8=int8)
            else:
                check = job.to_huggingface(folder, adapters=to == "peft")
            follow_umask(*folder.iterdir())
            if place.exists():
                place.rmdir()
            move(folder, place)
    return {"path": str(place)} | check
