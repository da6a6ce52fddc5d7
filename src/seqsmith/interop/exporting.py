"""Write a model for another tool, and check what that tool makes of it against the run."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.data.pairs import Pair
from seqsmith.data.stored import stored_pairs
from seqsmith.data.tokenizers.cutting import shortened
from seqsmith.data.tokenizers.tokenizer import tidy_source
from seqsmith.findings import UserError, warning
from seqsmith.inference.loaded import LoadedModel
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.inference.predictor import CUT_CHARACTER
from seqsmith.interop import cards
from seqsmith.metrics.own import measurable
from seqsmith.metrics.scoring import comparable, score, suitable_metrics
from seqsmith.metrics.table import needs_outputs
from seqsmith.models.network import Network
from seqsmith.processes.workers import answer_of, spawn
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.other_models import EXPORTED_RUN
from seqsmith.settings.schema import Files, Machine

_ROWS, _ROWS_IF_PRETRAINED = 200, 24
# Rounding may tip a near tie. More than this is a fault of the conversion.
_MOST_GREEDY_CHANGES = 0.02
_NOTABLE_CHANGES = 0.1
_NO_RULES = {"no_repeat_ngram": 0, "min_length": 0, "repetition_penalty": 1.0}
_NO_RULES_FOR_TRANSFORMERS = {"no_repeat_ngram_size": 0, "min_new_tokens": 0, "repetition_penalty": 1.0}

Outputs = tuple[list[str], list[str]]  # greedy, and with the run's own decoding


class Export:
    def __init__(self, model: LoadedModel, name: str) -> None:
        assert isinstance(model.predictor, NetworkPredictor)
        self._model, self._run, self._name = model, model.run, name
        self._predictor: NetworkPredictor[Network] = model.predictor
        self._base = self._run.family.base_model(model.settings)
        self._run.require_intact(valid := model.folder.valid_file)
        pairs = [pair for pair in stored_pairs(valid) if pair.source.strip()]
        self._pairs = pairs[: _ROWS_IF_PRETRAINED if self._base else _ROWS] or _made_up_pairs(self._predictor)
        # One cap for all rows, so that an output which never ends is cut at the same place.
        self._greedy = {"beam": 1, "max_length": min(self._predictor.cap.longest + 4, 64), **_NO_RULES}
        self._probes = [*self._pairs, _long_input(self._predictor, self._pairs[0])]
        self._own = _outputs(self._probes, self._greedy, model)

    def to_huggingface(self, folder: Path, *, adapters: bool) -> dict[str, Any]:
        from seqsmith.interop.huggingface_folder import PlainModel, write_huggingface

        form = write_huggingface(self._run, self._predictor.network, folder, adapters=adapters)
        plain = PlainModel(folder, decoder_only=self._predictor.limits.decoder_only, adapters=adapters)
        sources = [
            self._chat_in_our_ids(pair, plain.finds_special_token(pair.source)) or plain.encode(form.prompt(pair))
            for pair in self._probes
        ]
        options = {"num_beams": 1, "max_new_tokens": self._greedy["max_length"] + plain.forced}
        greedy = list(map(form.bare_answer, plain.predict(sources, **options, **_NO_RULES_FOR_TRANSFORMERS)))
        self._require_parity(greedy)
        check = self._compare((greedy, list(map(form.bare_answer, plain.predict(sources[:-1])))))
        example = form.prompt(first := self._pairs[0])
        typed = example if isinstance(example, str) else example[-1]["content"]
        if not tidy_source(first.source).endswith(tidy_source(typed)):
            message = f"Its inputs need their tags or prefix in front, as in {typed[:60]!r}."
            self._model.notify(warning("export-input", message, "Its README.md shows how."))
        card = cards.huggingface_card(self._facts(check), plain.auto_class, plain.forced, example, plain.reading)
        _write(folder / "README.md", card)
        self._keep_the_run_in(folder)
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
        run, network = self._run, self._predictor.network

        def as_huggingface() -> Path:
            from seqsmith.interop.huggingface_folder import write_huggingface

            if not (between := folder.with_name("huggingface")).exists():
                write_huggingface(run, network, between)
            return between

        run.family.ctranslate2_converter(run, network, as_huggingface).convert(str(folder), quantization=quantization)
        self._keep_the_run_in(folder)
        # Apart: CTranslate2 and PyTorch each bring an OpenMP, and on macOS using both in one process has crashed.
        with spawn(partial(_outputs_of_export, folder, self._probes, self._greedy)) as process:
            return answer_of(process)

    def _keep_the_run_in(self, folder: Path) -> None:
        """All but its weights and its data, so that we can predict with the export as with the run."""
        run, kept = self._run, RunFolder(folder / EXPORTED_RUN)
        shutil.copytree(run.folder.tokenizer, kept.tokenizer)
        kept.write_record(run.record.for_export(self._model.origins, forced=list(self._predictor.network.forced_ids)))
        kept.write_config(run.settings.model_copy(update={name: [] for name in Files.model_fields}), [])
        kept.write_memo(run.folder.memo())

    def _chat_in_our_ids(self, pair: Pair, spells_a_token: bool) -> list[int] | None:
        """transformers can neither shorten a chat within its frame, nor keep a special token in it as text."""
        predictor, tokenizer = self._predictor, self._predictor.tokenizer
        if not tokenizer.frames_chats:
            return None
        ids = tokenizer.encode_source(pair)
        room = predictor.limits.source_room(predictor.cap_for(len(ids), self._model.decoding(self._greedy)) + 1)
        is_special = spells_a_token or len(ids) > room
        return shortened(tokenizer, pair, ids, room, predictor.limits.truncate) if is_special else None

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
        names = list(filter(needs_outputs, measurable(settings.metric))) or suitable_metrics(references)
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
        base, rows = self._base, self._run.training.rows.train
        return {"folder": self._name, "model": self._model.name, "base": base, "rows": rows, "check": check}


def _long_input(predictor: NetworkPredictor[Network], pair: Pair) -> Pair:
    """Engines cut inputs at lengths of their own."""
    room = predictor.limits.source_room(
        min(predictor.cap.most + 1, predictor.limits.target_room(predictor.limits.longest))
    )
    times = max(1, room // (len(predictor.tokenizer.encode_source(pair)) + 1))
    return pair._replace(source=" ".join([pair.source] * times), turns=())


def _outputs(probes: Sequence[Pair], greedy: dict[str, Any], model: LoadedModel) -> Outputs:
    """The last of the `probes` has no reference, and is only decoded greedily."""
    first, second = (
        model.predictor.predict(rows, model.decoding(given)) for rows, given in ((probes, greedy), (probes[:-1], {}))
    )
    return [each.text for each in first], [each.text for each in second]


def _outputs_of_export(folder: Path, pairs: Sequence[Pair], greedy: dict[str, Any]) -> Outputs:
    return _outputs(pairs, greedy, LoadedModel(folder, Machine(device="cpu")))


def _changes(before: list[str], after: list[str]) -> list[int]:
    return [
        row
        for row, texts in enumerate(zip(before, after, strict=True))
        if len({comparable(each.rstrip(CUT_CHARACTER).strip()) for each in texts}) > 1
    ]


def _made_up_pairs(predictor: NetworkPredictor[Network]) -> list[Pair]:
    """A run that was imported with only its dictionaries has no rows, so its commonest symbols stand in."""
    tokenizer = predictor.tokenizer
    assert isinstance(tokenizer, DictionaryTokenizer)
    rows = (range(start, min(start + 5, tokenizer.source_size)) for start in range(4, min(28, tokenizer.source_size)))
    return [Pair(tokenizer.as_pair(ids, []).source) for ids in rows]


def _write(file: Path, text: str) -> None:
    file.write_bytes(text.encode())
