"""Predict and evaluate with a checkpoint, or with several as an ensemble."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import torch

from seqsmith.data.pairs import Pair, split_features
from seqsmith.data.readers.contents import Kind
from seqsmith.data.readers.known import no_features
from seqsmith.data.readers.lines import is_text
from seqsmith.data.readers.turns import is_conversation, is_turn, turn_of, turns_of, unanswered
from seqsmith.display.attention import Attention
from seqsmith.display.reporter import Reporter
from seqsmith.findings import Finding, Notify, UserError, warning
from seqsmith.hardware import choose_hardware
from seqsmith.inference.aids import Aids
from seqsmith.inference.attention import attention_of
from seqsmith.inference.baseline import trivial_baseline
from seqsmith.inference.ctranslate2_predictor import CTranslate2Predictor, Engine
from seqsmith.inference.evaluation import Evaluation, evaluate
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.inference.notices import Oddities, quality_notices, smoothing_caveats, unspellable_notice
from seqsmith.inference.predictor import Prediction, Predictor
from seqsmith.inference.vote import Vote
from seqsmith.metrics.own import measurable
from seqsmith.metrics.scoring import suitable_metrics
from seqsmith.models.decoding.ensemble import Ensemble
from seqsmith.models.family import StoredRun
from seqsmith.models.network import Network
from seqsmith.models.registry import open_run, open_untuned
from seqsmith.runs.checkpoints import WEIGHTS
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_models, require_same_vocabulary
from seqsmith.runs.other_models import exported_run, untuned_name
from seqsmith.runs.record import BEST, Origin
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Machine, Scoring
from seqsmith.spilled import Spilled, in_blocks
from seqsmith.training.device_check import trusted_hardware

Runs = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Part = tuple[StoredRun, Callable[[], Network]]  # a run, and what loads its weights


def _network_predictor(parts: list[Part], machine: Machine, notify: Notify) -> Predictor:
    hardware = trusted_hardware(machine.device, None, notify)
    if hardware.device.type != "cpu":
        # Half precision is safe only if it is the one that the weights were trained in.
        proven = {run.recovered().settings.precision for run, _ in parts} == {hardware.precision}
        hardware = choose_hardware(str(hardware.device), machine.precision or (None if proven else "fp32"), notify)
        hardware = hardware.safe_for(parts[0][0].record.network, asked=bool(machine.precision), notify=notify)
    elif machine.precision not in (None, "fp32"):
        notify(warning("precision-unavailable", "A CPU predicts in fp32, whatever --precision says."))
    members = []
    for run, load in parts:
        record, safe = run.record, hardware.safe_for(run.record.network, asked=False, notify=notify)
        members.append(
            NetworkPredictor(run.tokenizer, record.length_cap, record.row_limits, load().to(safe.device), safe)
        )
    first, kinds = members[0], [(run.family, bool(run.settings.backwards)) for run, _ in parts]
    if len(set(kinds)) > 1:
        proposers = [members[kinds.index(kind)] for kind in dict.fromkeys(kinds)]
        limits = min((each.limits for each in members), key=lambda each: each.source_room(0))
        return Vote(first.tokenizer, first.cap, limits, members, proposers)
    if len(members) == 1:
        return first
    return NetworkPredictor(
        first.tokenizer, first.cap, first.limits, Ensemble([each.network for each in members]), hardware
    )


def _exported_predictor(run: StoredRun, machine: Machine, notify: Notify) -> Predictor:
    if not ((folder := run.folder.path.parent) / "model.bin").exists():
        return _network_predictor([(run, partial(run.family.load_export, run, folder))], machine, notify)
    if machine.precision:
        raise UserError(
            "bad-setting", "An exported model computes in the precision that it has.", "Leave --precision out."
        )
    cap, limits = run.record.length_cap, run.record.row_limits
    engine = Engine.load(folder, machine.device, torch.get_num_threads(), notify, decoder_only=limits.decoder_only)
    return CTranslate2Predictor(run.tokenizer, cap, limits, engine, run.record.forced)


def _paths(folders: Iterable[RunFolder]) -> list[Path]:
    return [each.path.resolve() for each in folders]


def _origin_of_all(leader: RunFolder, members: Sequence[Origin], steps: int) -> Origin:
    digest = hashlib.sha256("".join(each.sha256 for each in members).encode()).hexdigest()
    return Origin(leader.name, leader.record().id, f"step-{steps:06d}", digest)


def _tell_the_user(finding: Finding) -> None:
    Reporter().notice(finding)


class LoadedModel:
    """A model in memory. The commands and the public `Model` both work through it."""

    def __init__(
        self, run: Runs, machine: Machine, notify: Notify | None = None, like: RunFolder | None = None
    ) -> None:
        """An untuned model reads and decodes `like` that run."""
        self.notify, self._told = notify or _tell_the_user, set[str]()
        references = [run] if isinstance(run, str | os.PathLike) else list(run) or [""]
        exported = exported_run(references[0])
        self.predictor: Predictor
        self._vote: RunFolder | None = None
        if len(references) == 1 and exported:
            self.run, name = open_run(exported), exported.path.resolve().parent.name
            self.origins = [
                replace(each, run=f"{name} (exported from {each.run})") for each in self.run.record.exported
            ]
            self.predictor = _exported_predictor(self.run, machine, self.notify)
            self.smoothing = self.run.settings.label_smoothing
        elif len(references) == 1 and (untuned := untuned_name(references[0])):
            self.run, self.smoothing = open_untuned(untuned, like, self.notify), None
            self.origins = self.run.record.exported
            self.predictor = _network_predictor([(self.run, partial(self.run.network, None))], machine, self.notify)
        else:
            found = [each for reference in references for each in find_models(reference)]
            checkpoints = [folder.checkpoints.find(selector, self.notify) for folder, selector in found]
            parts = [(open_run(folder), each) for (folder, _), each in zip(found, checkpoints, strict=True)]
            self.run, self.origins = parts[0][0], [run.folder.origin(each) for run, each in parts]
            require_same_vocabulary([run.folder for run, _ in parts])
            loaders: list[Part] = [(run, partial(run.network, each.path / WEIGHTS)) for run, each in parts]
            self.predictor = _network_predictor(loaders, machine, self.notify)
            self.smoothing = max(run.settings.label_smoothing or 0 for run, _ in parts)
            leader = self.run.folder.leader()
            if leader and leader.kind() == BEST and _paths(leader.trained_runs()) == _paths(each for each, _ in found):
                self.origins = [_origin_of_all(leader, self.origins, sum(each.step for each in checkpoints))]
                self._vote = leader
        self.folder, self.settings, self.decoding = self.run.folder, self.run.settings, self.run.decoding
        self.known = self.run.known

    @property
    def name(self) -> str:
        return "+".join(f"{each.run}@{re.sub(r'(?<=step-)0+(?=.)', '', each.checkpoint)}" for each in self.origins)

    @property
    def reads_turns(self) -> bool:
        """Whether a conversation's earlier turns mean anything to it."""
        kind = dict(zip(self.known.names, self.known.kinds, strict=False)).get(self.known.source or "")
        return self.predictor.tokenizer.frames_chats or bool(self.known.speakers) or kind in (Kind.TURNS, Kind.CHATS)

    def memo(self) -> str:
        return (self._vote or self.folder).memo()

    def scoring(self, pairs: Sequence[Pair], given: dict[str, Any]) -> Scoring:
        own = measurable(self.settings.metric)
        metrics = given.get("metric") or [*own, *suitable_metrics(Spilled(pair.references for pair in pairs))]
        return parse(Scoring, {"rouge_units": self.settings.rouge_units} | given | {"metric": metrics})

    def is_one_input(self, given: object) -> bool:
        """A text, or the turns of one conversation."""
        return isinstance(given, str) or is_conversation(given, self.known.source)

    def inputs(self, text: str | Iterable[Any], features: str | Sequence[str] | None) -> list[Pair]:
        """One input, or several."""
        is_one = self.is_one_input(text) or not isinstance(text, Iterable)
        texts = list(map(self._as_pair, [text] if is_one else text))
        if features and not self.known.takes_features:
            raise UserError("bad-setting", "This run was trained without features.", "Leave them out.")
        if features is None and self.known.features:
            raise no_features("the input", fix="Give its features too, as in --features 'V;PST'.")
        if is_one and features is not None and not isinstance(features, str):
            if len(features) > 1 and any(len(split_features(each)) > 1 for each in features):
                message = f"There is one input, but {len(features)} sets of features."
                raise UserError("missing-features", message, "Give the input once for each set.")
            features = ";".join(features)
        tags = [features or ""] * len(texts) if features is None or isinstance(features, str) else features
        if len(tags) != len(texts):
            message = f"There are {len(texts)} inputs but {len(tags)} sets of features."
            raise UserError("missing-features", message, "Give one set for each input, or one string for all.")
        pairs = (pair._replace(features=split_features(each)) for pair, each in zip(texts, tags, strict=True))
        return self.folded(list(map(self.known.framed, pairs)))

    def inputs_for(self, pairs: Sequence[Pair], origin: str) -> list[Pair]:
        """For pairs that were not read by this model's columns."""
        if self.known.features and not any(pair.features for pair in pairs):
            raise no_features(origin, fix="Read it with --features; a board must be created anew for that.")
        return [self.known.framed(pair if self.known.takes_features else pair._replace(features=())) for pair in pairs]

    def folded(self, pairs: Sequence[Pair]) -> list[Pair]:
        folded = list(map(self.known.folded, pairs))
        for given, read in islice(((a.source, b.source) for a, b in zip(pairs, folded, strict=True) if a is not b), 1):
            message = f"Training saw some letters only in the other case, so {given!r:.40} is read as {read!r:.40}."
            self._tell_once(Finding("case-folded", "repaired", message, "The same goes for other inputs."))
        return folded

    def mention_smoothing(self) -> None:
        for finding in smoothing_caveats(self.smoothing):
            self._tell_once(finding)

    def oddities(self) -> Oddities:
        return Oddities(self.predictor, needs_features=bool(self.known.features))

    def predict(self, inputs: Sequence[Pair], given: dict[str, Any], aids: Aids | None = None) -> list[Prediction]:
        inputs, decoding = self.folded(inputs), self.decoding(given)
        predictions = self.predictor.predict(inputs, decoding, aids or Aids.of(decoding, self._tell_once))
        self._tell_of_inputs(inputs, predictions)
        return predictions

    def log_probabilities(self, pairs: Sequence[Pair]) -> list[float]:
        self.mention_smoothing()
        self.tell_of_targets(pairs := self.folded(pairs), [])
        return [sum(each.log_probabilities) for each in self.predictor.score_targets(pairs)]

    def attention(self, text: str, output: str | None, features: str | None, given: dict[str, Any]) -> Attention:
        if not isinstance(text, str) or not isinstance(output, str | None):
            raise UserError("not-text", "Attention is drawn for one input and one output.", "Give each as a string.")
        (pair,) = self.inputs([text], features)
        pair = pair._replace(references=() if output is None else tuple(texts_of([output])))
        self._tell_of_inputs([pair], [])
        if unknown := self.predictor.tokenizer_for(pair).unknown_in_target(pair.target):
            message = f"The vocabulary lacks {', '.join(map(repr, unknown[:8]))}, so those rows read <unk>."
            cure = "Write the output as the training targets are written, with the same spaces."
            self.notify(warning("unknown-target-symbols", message, cure))
        return attention_of(self.predictor, self.name, pair, self.decoding(given))

    def evaluate_pairs(
        self, pairs: Sequence[Pair], scoring: Scoring, decoding: dict[str, Any], *, decode: bool = False
    ) -> Evaluation:
        pairs, used = Spilled(chain.from_iterable(map(self.folded, in_blocks(pairs)))), self.decoding(decoding)
        result = evaluate(self.predictor, pairs, scoring, used, Aids.of(used, self._tell_once), decode=decode)
        result.scores.baseline = trivial_baseline(pairs, scoring, self.run.record.commonest_target)
        self.tell_of_targets(pairs, result.predictions)
        self._tell(quality_notices(pairs, result.predictions))
        return result

    def tell_of_targets(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> None:
        self._tell_of_inputs(pairs, predictions)
        unknown = Spilled(self.predictor.tokenizer_for(each).unknown_in_target(each.target) for each in pairs)
        self._tell(unspellable_notice(unknown, "targets", scored=bool(predictions)))

    def _as_pair(self, given: Any) -> Pair:
        if not isinstance(given, list | tuple) or not given or not all(map(is_turn, given)):
            return Pair(texts_of([given])[0])
        if (turns := turns_of(given)) is None:
            faulty = next(each for each in given if turn_of(each) is None)
            raise UserError("not-text", f"The turn {faulty!r:.60} is not text.", "Give each a role and a content.")
        return Pair("").with_turns(unanswered(turns) if self.known.speakers else turns)

    def _tell_of_inputs(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> None:
        self._tell(self.oddities().add(pairs, predictions).findings())

    def _tell_once(self, finding: Finding) -> None:
        if finding.code not in self._told:
            self._told.add(finding.code)
            self.notify(finding)

    def _tell(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.notify(finding)


def texts_of(given: str | Iterable[str]) -> list[str]:
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for item in texts:
        if not isinstance(item, str) or not is_text(item):
            raise UserError("not-text", f"{item!r:.60} is not text.", "Give a string or a list of strings.")
    return texts
