"""A run's record in MLflow. The address comes from the environment, never from the run's folder."""

import os
import re
import time
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock

from seqsmith.runs.checkpoints import MANIFEST, WEIGHTS
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import home
from seqsmith.runs.listing import family_rows
from seqsmith.runs.record import BEST, GROUP, SEARCH

_ID_TAG = "seqsmith.id"
_STATUSES = {"finished": "FINISHED", "failed": "FAILED"}
_LONGEST_VALUE, _MOST_METRICS, _MOST_PARAMETERS = 500, 1000, 100
_QUICK_TO_GIVE_UP = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}


class MlflowTracker:
    def __init__(self, folder: RunFolder) -> None:
        for name, value in _QUICK_TO_GIVE_UP.items():
            os.environ.setdefault(name, value)
        self._mlflow, self._folder = import_module("mlflow"), folder
        address, local = os.environ.get("MLFLOW_TRACKING_URI"), home().absolute()
        local.mkdir(parents=True, exist_ok=True)
        # Runs that start together must not each make the database, or their study's record.
        with FileLock(local / ".mlflow.lock"):
            self._client = self._mlflow.MlflowClient(address or f"sqlite:///{(local / 'mlflow.db').as_posix()}")
            self._experiment = self._find_experiment(None if address else local / "mlflow-artifacts")
            run = self._find_run(folder)
        self._id = run.info.run_id
        self._client.update_run(self._id, status="RUNNING")
        self._send_settings(run.data.params)
        histories = (self._client.get_metric_history(self._id, key) for key in run.data.metrics)
        points = sorted((point for history in histories for point in history), key=lambda point: point.timestamp)
        self.sent = {(point.key, point.step): point.value for point in points}

    def send(self, values: dict[tuple[str, int], float]) -> None:
        now = int(time.time() * 1000)
        metrics = [
            self._mlflow.entities.Metric(re.sub(r"[^\w/ -]", "_", key), value, now, step)
            for (key, step), value in values.items()
        ]
        for start in range(0, len(metrics), _MOST_METRICS):
            self._client.log_batch(self._id, metrics=metrics[start : start + _MOST_METRICS])

    def finish(self) -> None:
        folder = self._folder
        record, row = folder.record(), family_rows(folder, folder.name)[0]
        results = {"best": record.best or ({row.metric: row.best} if row.metric else {})}
        results["test"] = record.test_metrics
        values = {(f"{kind}/{name}", row.step): each for kind in results for name, each in results[kind].items()}
        self.send(
            {point: value for point, value in values.items() if value is not None and value != self.sent.get(point)}
        )
        # Of a search, only the winner is worth the room.
        if folder.status() == "finished" and row.kind != GROUP and not folder.is_member_of(SEARCH, BEST):
            root = folder if row.kind == BEST else folder.chosen()
            for each in dict.fromkeys([root.path, *(run.path for run in folder.trained_runs())]):
                self._send_model(RunFolder(each), root.path)
            self._send_flavor()
        self._client.set_tag(self._id, "mlflow.note.content", folder.memo())
        self._client.set_terminated(self._id, _STATUSES.get(folder.status(), "KILLED"))

    def _find_experiment(self, artifacts: Path | None) -> str:
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or "seqsmith"
        found = self._client.get_experiment_by_name(name)
        return found.experiment_id if found else self._client.create_experiment(name, artifacts and artifacts.as_uri())

    def _find_run(self, folder: RunFolder) -> Any:
        identity = re.sub(r"\W", "", folder.record().id)
        if found := self._client.search_runs([self._experiment], f"tags.`{_ID_TAG}` = '{identity}'"):
            return found[0]
        tags = {_ID_TAG: identity, "mlflow.note.content": folder.memo()}
        if leader := folder.leader():
            tags["mlflow.parentRunId"] = self._find_run(leader).info.run_id
        return self._client.create_run(self._experiment, tags=tags, run_name=folder.name)

    def _send_settings(self, present: dict[str, str]) -> None:
        settings = {name: str(value)[:_LONGEST_VALUE] for name, value in self._folder.shown_settings().items()}
        new = [self._mlflow.entities.Param(name, value) for name, value in settings.items() if name not in present]
        for start in range(0, len(new), _MOST_PARAMETERS):
            self._client.log_batch(self._id, params=new[start : start + _MOST_PARAMETERS])
        # MLflow never changes a parameter, and a resume may.
        for name, value in settings.items():
            if present.get(name, value) != value:
                self._client.set_tag(self._id, f"now.{name}", value)

    def _send_flavor(self) -> None:
        """What makes that folder a model to `mlflow.pyfunc.load_model`."""
        if self._client.list_artifacts(self._id, "model"):
            model = self._mlflow.models.Model(artifact_path="model", run_id=self._id)
            self._mlflow.pyfunc.add_to_model(model, loader_module="seqsmith.api.mlflow_model")
            self._client.log_text(self._id, model.to_yaml(), "model/MLmodel")

    def _send_model(self, folder: RunFolder, root: Path) -> None:
        """A run's folder with the best weights and no data: once downloaded, `seqsmith.load` takes it."""
        best = folder.checkpoints.best()
        weights = [best.path / WEIGHTS, best.path / MANIFEST] if best else []
        files = [*folder.tokenizer.glob("*"), *folder.model.glob("*"), *weights, folder.config_file, folder.record_file]
        for file in files if best or folder.kind() == BEST else ():
            self._client.log_artifact(self._id, str(file), Path("model", file.parent.relative_to(root)).as_posix())
