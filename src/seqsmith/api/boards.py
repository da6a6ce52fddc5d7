"""The public face of a leaderboard."""

import os
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from seqsmith.data.pairs import Data, Pair
from seqsmith.data.readers.reader import PairReader
from seqsmith.data.spool import digest_of
from seqsmith.data.stored import pairs_text, stored_pairs
from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError
from seqsmith.metrics.own import is_own, require_at_hand, score_name, try_own_metrics, units_of, with_own_metrics
from seqsmith.metrics.scoring import score
from seqsmith.metrics.table import metric_named
from seqsmith.planning.metrics import choose_metrics
from seqsmith.runs.boards import BoardFolder
from seqsmith.settings.parsing import parse, parse_groups
from seqsmith.settings.schema import Columns, Decoding, Machine, Memo, Scoring


class Board:
    """A leaderboard under `$SEQSMITH_HOME`, given its name."""

    def __init__(self, name: str) -> None:
        self._folder = BoardFolder(name)
        self._record = self._folder.record()

    def __repr__(self) -> str:
        return f"<Board {self.name}: {self.metric} on {self._record['examples']:,} examples>"

    @classmethod
    def create(cls, name: str, data: Data, **settings: Any) -> "Board":
        """Fix a test set and its metrics, of which the first ranks. Keywords are the flags of `board create`."""
        folder, (columns, given) = BoardFolder(name), parse_groups(with_own_metrics(settings), Columns, Scoring)
        scoring, reader = Scoring(**given), PairReader(data, Columns(**columns), scoring=True)
        if "loss" in scoring.metric:
            message = "Losses over different vocabularies cannot be ranked."
            raise UserError("bad-setting", message, "Choose a --metric of the outputs.")
        pairs = reader.read_all(Reporter().notice)
        metrics = list(dict.fromkeys(scoring.metric)) or choose_metrics(pairs)
        # A missing extra or a faulty function shows now, not at the first submission.
        score([""], [[""]], [each for each in metrics if not is_own(each)], scoring.rouge_units)
        for finding in try_own_metrics(metrics, pairs):
            Reporter().notice(finding)
        record = {"metric": metrics, "rouge_units": scoring.rouge_units, "examples": len(pairs), "created": _now()}
        origin = {"data": reader.name, "columns": reader.columns.model_dump(), "digest": digest_of(pairs)}
        folder.create(record | origin, pairs_text(pairs))
        return cls(name)

    @property
    def name(self) -> str:
        return self._folder.name

    @property
    def metric(self) -> str:
        return score_name(self._record["metric"][0])

    @property
    def ranking(self) -> list[dict[str, Any]]:
        """What `seqsmith board show --json` prints: the submissions, best first. Equal scores share a rank."""
        entries = [entry | {"score": entry["metrics"][self.metric]} for entry in self._folder.entries()]
        entries.sort(key=lambda entry: entry["score"], reverse=not metric_named(self.metric).lower_is_better)
        scores = [entry["score"] for entry in entries]
        return [
            {"rank": scores.index(entry["score"]) + 1}
            | {name: "+".join(model[name] for model in entry["models"]) for name in ("run", "checkpoint")}
            | entry
            for entry in entries
        ]

    def submit(self, run: str | os.PathLike[str], **settings: Any) -> dict[str, Any]:
        """Predict, score and record. Keywords are the flags of `seqsmith submit`. Gives its row of the ranking."""
        from seqsmith.inference.aids import Aids
        from seqsmith.inference.loaded import LoadedModel

        metrics, settings = self._record["metric"], with_own_metrics(settings)
        given = parse(Scoring, {"metric": settings.pop("metric", None)}).metric
        require_at_hand(metrics, f"The board {self.name}", "For the new one, create another board.")
        for other in (each for each in given if each not in metrics):
            message = f"The board {self.name} does not measure {score_name(other)}, and its metrics never change."
            raise UserError("bad-setting", message, "Leave it out, or create another board.")
        decoding, machine, memo = parse_groups(settings, Decoding, Machine, Memo)
        pairs, model = self._test_pairs(), LoadedModel(run, Machine(**machine))
        used, inputs = model.decoding(decoding), model.inputs_for(pairs, f"the board {self.name}")
        aids = Aids.of(used, model.notify)
        outputs = [each.text for each in model.predict(inputs, decoding, aids)]
        references, sources = [pair.references for pair in pairs], [pair.source for pair in pairs]
        scores = score(outputs, references, metrics, self._record["rouge_units"], sources)
        entry = {
            "models": list(map(asdict, model.origins)),
            "metrics": scores.metrics,
            "signatures": scores.signatures,
            "symbols": scores.symbols,
            "units": units_of(metrics, references, self._record["rouge_units"]),
            "decoding": used.model_dump(exclude={"nbest"}),
            **aids.checksums,
            "memo": memo.get("memo", model.memo()),
            "submitted": _now(),
        }
        number = self._folder.add(entry, outputs)
        return next(row for row in self.ranking if row["number"] == number)

    def _test_pairs(self) -> list[Pair]:
        pairs = stored_pairs(self._folder.test_file)
        # A row with no answer is stored as one whose answer is empty.
        as_read = (each._replace(references=()) if each.references == ("",) else each for each in pairs)
        if self._record["digest"] not in (digest_of(pairs), digest_of(as_read)):
            message = f"{self._folder.test_file} has changed since the board was made."
            raise UserError("damaged-board", message, "Restore it, or create a new board.")
        return pairs


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
