"""Export a model, and check the result against the run before it is put in place."""

import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.data.pairs import Pair
from seqsmith.data.stored import stored_pairs
from seqsmith.findings import UserError, require_extra, warning
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.interop.exporting import cards
from seqsmith.metrics.scoring import comparable, score, suitable_metrics
from seqsmith.models.network import Network
from seqsmith.models.transformer.model import Transformer
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_model
from seqsmith.settings.schema import Machine
from seqsmith.workflows.calls import Call, answer_of, spawn
from seqsmith.workflows.using import EXPORTED_RUN, LoadedModel

_ROWS, _ROWS_IF_PRETRAINED = 200, 24
# Rounding may tip a near tie. More than this is a fault of the conversion.
_MOST_GREEDY_CHANGES = 0.02
_NOTABLE_CHANGES = 0.1

Outputs = tuple[list[str], list[str]]  # greedy, and with the run's own decoding


def export(run: str | os.PathLike[str], *, to: str, out: str | os.PathLike[str], int8: bool = False) -> dict[str, Any]:
    """`to` is "huggingface" or "ctranslate2". Gives what `seqsmith export --json` prints."""
    if to not in ("huggingface", "ctranslate2") or (int8 and to != "ctranslate2"):
        raise UserError(
            "bad-setting",
            f"Cannot export to {to}{' in int8' * int8}.",
            "There are huggingface, and ctranslate2 with or without --int8.",
        )
    require_extra(*(("pretrained", "transformers") if to == "huggingface" else (to, to)), f"--to {to}")
    place = Path(out).expanduser().absolute()
    if os.path.lexists(place) and (not place.is_dir() or any(place.iterdir())):
        raise UserError("out-not-empty", f"{out} already holds something.", "Give --out a new or empty folder.")
    find_model(run)
    job = _Export(LoadedModel(run, Machine(device="cpu", precision="fp32")), place.name)
    with reporting_disk_faults(place, starting=True):
        place.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=place.parent, prefix=".partial-") as scratch:
            folder = Path(scratch, "model")
            check = job.to_huggingface(folder) if to == "huggingface" else job.to_ctranslate2(folder, int8=int8)
            if place.exists():
                place.rmdir()
            folder.rename(place)
    return {"path": str(place)} | check


class _Export:
    def __init__(self, model: LoadedModel, name: str) -> None:
        assert isinstance(model.predictor, NetworkPredictor)
        self._model, self._name = model, name
        self._predictor: NetworkPredictor[Network] = model.predictor
        self._is_ours = isinstance(self._predictor.network, Transformer)
        pairs = [pair for pair in stored_pairs(model.folder.data / "valid.jsonl") if pair.source.strip()]
        self._pairs = pairs[: _ROWS if self._is_ours else _ROWS_IF_PRETRAINED] or _made_up_pairs(self._predictor)
        # One cap for all rows, so that an output which never ends is cut at the same place.
        self._greedy = {"beam": 1, "max_length": min(self._predictor.cap.longest + 4, 64), "no_repeat_ngram": 0}
        self._probes = [*self._pairs, _long_input(self._predictor, self._pairs[0])]
        self._own = _outputs(self._probes, self._greedy, model)

    def to_huggingface(self, folder: Path) -> dict[str, Any]:
        from seqsmith.interop.exporting.to_huggingface import PlainModel, typed_text, write_huggingface

        write_huggingface(self._predictor, self._model.decoding({}), folder)
        plain, texts = PlainModel(folder), [typed_text(self._predictor.tokenizer, pair) for pair in self._probes]
        greedy = plain.predict(
            texts, num_beams=1, max_new_tokens=self._greedy["max_length"] + plain.forced, no_repeat_ngram_size=0
        )
        self._require_parity(greedy)
        check = self._compare((greedy, plain.predict(texts[:-1])))
        if texts[0] != self._pairs[0].source:
            message = f"Its inputs need their tags or prefix in front, as in {texts[0][:60]!r}."
            self._model.notify(warning("export-input", message, "Its README.md shows how."))
        _write(
            folder / "README.md",
            cards.huggingface_card(self._facts(check), plain.auto_class, plain.forced, texts[0][:200]),
        )
        return check

    def to_ctranslate2(self, folder: Path, *, int8: bool) -> dict[str, Any]:
        # Only the exact form can show that the conversion is right.
        exact = folder.with_name("exact") if int8 else folder
        outputs = self._convert_and_try(exact, None)
        self._require_parity(outputs[0])
        check = self._compare(self._convert_and_try(folder, "int8") if int8 else outputs)
        _write(folder / "README.md", cards.ctranslate2_card(self._facts(check), self._pairs[0].source[:200]))
        return check

    def _convert_and_try(self, folder: Path, quantization: str | None) -> Outputs:
        from seqsmith.interop.exporting.to_ctranslate2 import OwnConverter, convert_pretrained

        network, run = self._predictor.network, self._model.folder
        if isinstance(network, Transformer):
            longest = max(self._predictor.limits.longest, self._predictor.cap.most)
            OwnConverter(network, self._predictor.tokenizer, longest).convert(str(folder), quantization=quantization)
        else:
            from seqsmith.interop.exporting.to_huggingface import write_huggingface

            if not (between := folder.with_name("huggingface")).exists():
                write_huggingface(self._predictor, self._model.decoding({}), between)
            convert_pretrained(between, run.record()["network"]["type"], folder, quantization)
        kept = RunFolder(folder / EXPORTED_RUN)
        shutil.copytree(run.tokenizer, kept.tokenizer)
        record = {name: run.record()[name] for name in ("columns", "network", "length_cap", "row_limits")}
        forced = getattr(network, "decoder_prompt", [])[1:]
        kept.update_record(status="finished", kind="export", exported=self._model.identity, forced=forced, **record)
        kept.write_config(self._model.settings.model_copy(update={"data": [], "valid": [], "test": []}), [])
        kept.write_memo(self._model.memo)
        # Apart: CTranslate2 and PyTorch each bring an OpenMP, and on macOS using both in one process has crashed.
        with spawn(partial(_outputs_of_export, folder, self._probes, self._greedy), Call()) as process:
            return answer_of(process)

    def _require_parity(self, greedy: list[str]) -> None:
        changed = _changes(self._own[0], greedy)
        if len(changed) > max(1, _MOST_GREEDY_CHANGES * len(greedy)):
            row = changed[0]
            message = (
                f"The export changes {len(changed)} of {len(greedy)} greedy outputs, so it is not kept: for "
                f"{self._probes[row].source[:50]!r} it gives {greedy[row][:50]!r}, not {self._own[0][row][:50]!r}."
            )
            raise UserError("export-differs", message, "The other --to may take this model.")

    def _compare(self, outputs: Outputs) -> dict[str, Any]:
        settings, references = self._model.settings, [pair.references for pair in self._pairs]
        names = [name for name in settings.metric if name != "loss"] or suitable_metrics(references)
        before, after = (
            score([text.strip() for text in each[1]], references, names, settings.rouge_units)
            for each in (self._own, outputs)
        )
        greedy, own = (len(_changes(*both)) for both in zip(self._own, outputs, strict=True))
        scores = {"before": before.metrics, "after": after.metrics} if any(references) else {"before": {}, "after": {}}
        if own > _NOTABLE_CHANGES * len(self._pairs) + 1:
            message = f"With the run's own decoding, the export changes {own} of {len(self._pairs)} outputs."
            fix = "Compare the scores: an undertrained model is the most sensitive to beam rules and int8."
            self._model.notify(warning("export-differs", message, fix))
        return {"examples": len(self._pairs), "changed_greedy": greedy, "changed": own} | scores

    def _facts(self, check: dict[str, Any]) -> dict[str, Any]:
        base = None if self._is_ours else Path(self._model.settings.model or "").name
        rows = self._model.folder.record()["rows"]["train"]
        return {"folder": self._name, "model": self._model.name, "base": base, "rows": rows, "check": check}


def _long_input(predictor: NetworkPredictor[Network], pair: Pair) -> Pair:
    """Engines cut inputs at lengths of their own."""
    room = predictor.limits.source_room(
        min(predictor.cap.most + 1, predictor.limits.target_room(predictor.limits.longest))
    )
    times = max(1, room // (len(predictor.tokenizer.encode_source(pair)) + 1))
    return pair._replace(source=" ".join([pair.source] * times))


def _outputs(probes: Sequence[Pair], greedy: dict[str, Any], model: LoadedModel) -> Outputs:
    """The last of the `probes` has no reference, and is only decoded greedily."""
    first, second = (
        model.predictor.predict(rows, model.decoding(given)) for rows, given in ((probes, greedy), (probes[:-1], {}))
    )
    return [each.text for each in first], [each.text for each in second]


def _outputs_of_export(folder: Path, pairs: Sequence[Pair], greedy: dict[str, Any], _call: Call) -> Outputs:
    return _outputs(pairs, greedy, LoadedModel(folder, Machine(device="cpu")))


def _changes(before: list[str], after: list[str]) -> list[int]:
    return [
        row
        for row, texts in enumerate(zip(before, after, strict=True))
        if len({comparable(each.strip()) for each in texts}) > 1
    ]


def _made_up_pairs(predictor: NetworkPredictor[Network]) -> list[Pair]:
    """A run that was imported with only its dictionaries has no rows, so its commonest symbols stand in."""
    tokenizer = predictor.tokenizer
    assert isinstance(tokenizer, DictionaryTokenizer)
    rows = (range(start, min(start + 5, tokenizer.source_size)) for start in range(4, min(28, tokenizer.source_size)))
    return [Pair(tokenizer.as_pair(ids, []).source) for ids in rows]


def _write(file: Path, text: str) -> None:
    file.write_bytes(text.encode())
