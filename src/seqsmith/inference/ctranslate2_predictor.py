"""A predictor that runs an exported model with CTranslate2."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqsmith.findings import Finding, Notify, UserError
from seqsmith.inference.predictor import Ids, Predictor
from seqsmith.libraries import require_extra
from seqsmith.models.decoding.sampling import temperature_and_top_p
from seqsmith.models.decoding.search import Hypothesis
from seqsmith.models.decoding.terms import NO_TERMS, Terms
from seqsmith.settings.schema import Decoding

_ROWS_AT_ONCE = 64
_LARGEST_TO_LOAD_TWICE = 1 << 27  # bytes
_GPU_NEEDS = "For a GPU, CTranslate2 needs the libraries of CUDA 12."


@dataclass(frozen=True)
class Engine:
    model: Any
    crew: Any  # the same with a worker a core, if it is small: such a model cannot keep several cores busy
    source_names: list[str]
    target_names: list[str]
    decoder_only: bool

    @classmethod
    def load(cls, folder: Path, device: str | None, threads: int, notify: Notify, *, decoder_only: bool) -> "Engine":
        require_extra("ctranslate2", "ctranslate2", f"The exported model {folder}")
        import ctranslate2

        if device is None and ctranslate2.get_cuda_device_count():
            try:
                return cls.load(folder, "cuda", threads, notify, decoder_only=decoder_only)
            except UserError as error:
                on_cpu = cls.load(folder, "cpu", threads, notify, decoder_only=decoder_only)
                notify(Finding("device-mismatch", "repaired", f"{error.message} The CPU is used.", _GPU_NEEDS))
                return on_cpu
        kind, _, index = (device or "cpu").partition(":")
        engine = ctranslate2.Generator if decoder_only else ctranslate2.Translator
        try:
            model = crew = engine(str(folder), kind, device_index=int(index or 0), intra_threads=threads)
            if model.device == "cpu" and threads > 1 and (folder / "model.bin").stat().st_size < _LARGEST_TO_LOAD_TWICE:
                crew = engine(str(folder), "cpu", inter_threads=threads, intra_threads=1)
            names = [json.loads(file.read_bytes()) for file in sorted(folder.glob("*vocabulary.json"))]
            if kind != "cpu":  # it looks for the GPU's libraries only at its first product
                model.score_batch(*[[each[:2]] for each in ([names[0]] if decoder_only else [names[0], names[-1]])])
            return cls(model, crew, names[0], names[-1], decoder_only)
        except (RuntimeError, ValueError, IndexError, OSError) as error:
            message = f"CTranslate2 cannot load {folder} on {kind}: {str(error).rstrip('.')}."
            fix = "Export it again." if kind == "cpu" else f"{_GPU_NEEDS} Or give --device cpu."
            raise UserError("model-unreadable", message, fix) from None


@dataclass(frozen=True)
class CTranslate2Predictor(Predictor):
    engine: Engine
    forced: list[int]  # what every output starts with, such as a language's tag

    def generate(
        self, sources: Ids, caps: list[int], decoding: Decoding, terms: Terms = NO_TERMS
    ) -> list[list[Hypothesis]]:
        if decoding.glossary:
            fix = "Give --glossary to the run that it was exported from."
            raise UserError("bad-setting", "CTranslate2 cannot search for outputs that hold a glossary's terms.", fix)
        ids = {name: index for index, name in enumerate(self.engine.target_names)}
        found: dict[int, list[Hypothesis]] = {}
        order, options = sorted(range(len(sources)), key=lambda row: len(sources[row])), self._options(decoding)
        batches = [order[start : start + _ROWS_AT_ONCE] for start in range(0, len(order), _ROWS_AT_ONCE)]
        # Each worker has a random generator of its own, so a crew's samples would not follow from the seed.
        model = self.engine.model if decoding.sample or len(batches) < 2 else self.engine.crew

        def decode(rows: list[int]) -> None:
            cap = max(caps[row] for row in rows)
            results = self._run(model, [sources[row] for row in rows], min(decoding.min_length, cap), cap, options)
            for row, (outputs, scores) in zip(rows, results, strict=True):
                ranked = sorted(zip(outputs, scores, strict=True), key=lambda each: -each[1])
                found[row] = [Hypothesis([ids[name] for name in names][: caps[row]], score) for names, score in ranked]

        with ThreadPoolExecutor(model.num_generators if self.engine.decoder_only else model.num_translators) as pool:
            list(pool.map(decode, reversed(batches)))  # the longest first, so that the workers end together
        return [found[row] for row in range(len(sources))]

    def log_probabilities(self, sources: Ids, targets: Ids) -> list[list[float]]:
        engine, options = self.engine, {"max_batch_size": _ROWS_AT_ONCE // 4, "max_input_length": 0}
        if engine.decoder_only:
            whole = [self._named(source + target) for source, target in zip(sources, targets, strict=True)]
            results = engine.model.score_batch(whole, **options)
        else:
            # It adds the end token by itself.
            named = [self._named(self.forced + target[:-1]) for target in targets]
            results = engine.model.score_batch([self._source(ids) for ids in sources], named, **options)
        return [result.log_probs[-len(target) :] for result, target in zip(results, targets, strict=True)]

    def _options(self, decoding: Decoding) -> dict[str, Any]:
        banned = [index for index in self.tokenizer.never_generated if index not in self.forced]
        banned += range(len(self.tokenizer), len(self.engine.target_names))
        options = {
            "beam_size": 1 if decoding.sample else max(decoding.beam, decoding.nbest),
            "num_hypotheses": decoding.nbest,
            "length_penalty": decoding.length_penalty,
            "no_repeat_ngram_size": decoding.no_repeat_ngram,
            "repetition_penalty": decoding.repetition_penalty,
            "suppress_sequences": [self._named([index]) for index in banned if index < len(self.engine.target_names)],
            "end_token": [self.tokenizer.end_id],
            "return_scores": True,
        }
        if not decoding.sample:
            return options
        import ctranslate2

        ctranslate2.set_random_seed((random.getrandbits(32) if decoding.seed is None else decoding.seed) % 2**32)
        temperature, top_p = temperature_and_top_p(decoding)
        top_k = decoding.top_k if (decoding.top_k or 0) < len(self.engine.target_names) else None
        return options | {"sampling_topk": top_k or 0, "sampling_topp": top_p, "sampling_temperature": temperature}

    def _run(
        self, model: Any, sources: Ids, least: int, cap: int, options: dict[str, Any]
    ) -> list[tuple[list[list[str]], list[float]]]:
        named = [self._source(ids) for ids in sources]
        if self.engine.decoder_only:
            # One at a time: in a batch, the longer prompts' tails would count as output.
            options = options | {"min_length": least, "max_length": cap, "include_prompt_in_result": False}
            results = [model.generate_batch([tokens], **options)[0] for tokens in named]
            return [(result.sequences, result.scores) for result in results]
        prefixes, skipped = [self._named(self.forced)] * len(sources) if self.forced else None, len(self.forced)
        lengths = {"max_input_length": 0, "min_decoding_length": least + skipped, "max_decoding_length": cap + skipped}
        results = model.translate_batch(named, prefixes, **lengths, **options)
        return [([tokens[skipped:] for tokens in result.hypotheses], result.scores) for result in results]

    def _source(self, ids: list[int]) -> list[str]:
        return [self.engine.source_names[index] for index in ids]

    def _named(self, ids: list[int]) -> list[str]:
        return [self.engine.target_names[index] for index in ids]
