"""A run's curves and settings for TensorBoard, in the run's own folder."""

import json
import time

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.text.metadata import create_summary_metadata
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.util.tensor_util import make_tensor_proto

from seqsmith.runs.folder import RunFolder


class TensorBoardTracker:
    def __init__(self, folder: RunFolder) -> None:
        self._folder, self.sent = folder, dict[tuple[str, int], float]()
        # Written anew from the journal, so that a resumed run has one curve.
        for earlier in folder.path.glob("tensorboard/events.out.tfevents.*.seqsmith"):
            earlier.unlink()
        self._writer = EventFileWriter(str(folder.path / "tensorboard"), filename_suffix=".seqsmith")
        self._send_text("settings", folder.shown_settings())

    def send(self, values: dict[tuple[str, int], float]) -> None:
        for (key, step), value in values.items():
            self._add(Summary.Value(tag=key, simple_value=value), step)
        self._writer.flush()

    def finish(self) -> None:
        if best := self._folder.chosen().checkpoints.best():
            self._send_text("best", {"checkpoint": str(best.path.absolute()), **best.metrics})
        self._writer.close()

    def _send_text(self, tag: str, values: dict[str, object]) -> None:
        # Indented, it is shown as it is and not as Markdown.
        text = "\n".join(f"    {name}: {json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
        metadata = create_summary_metadata(None, None)
        self._add(Summary.Value(tag=tag, metadata=metadata, tensor=make_tensor_proto(text.encode())), 0)

    def _add(self, value: Summary.Value, step: int) -> None:
        self._writer.add_event(Event(wall_time=time.time(), step=step, summary=Summary(value=[value])))
