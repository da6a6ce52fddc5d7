"""Everything that changes as a run trains, and its way into and out of a checkpoint.

The order of the data and the dropout masks are not here: they follow from the seed and the step.
"""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from safetensors.torch import load_file
from torch import Tensor

from seqsmith.models.tensor_files import write_tensors
from seqsmith.runs.checkpoints import TRAINING_STATE, WEIGHTS, Checkpoint, Writer
from seqsmith.runs.files import json_text
from seqsmith.training.annealing import Annealer
from seqsmith.training.averaging import WeightAverage
from seqsmith.training.meter import Meter
from seqsmith.training.pacing import Plateau
from seqsmith.training.schedule import Schedule
from seqsmith.training.update import Updater

# Saving from a GPU holds one whole file in the host's memory.
_FILE_BYTES = 1 << 30


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    step_seconds: float = 0.0  # those of `seconds` that went to steps
    rate: float = 0.0
    events: int = 0
    skipped_steps: int = 0
    faulty_streak: int = 0
    validated_step: int = 0
    validated_at: float = 0.0
    budget: list[float | None] | None = None  # the steps and seconds that the schedule was aimed at
    closed: bool = False  # the last validation and the choice of weights are done

    @property
    def first_faulty_step(self) -> int:
        """Of the present streak; without one, the next step."""
        return self.step - self.faulty_streak + 1


@dataclass
class TrainingState:
    updater: Updater
    average: WeightAverage | None
    schedule: Schedule
    progress: Progress = field(default_factory=Progress)
    plateau: Plateau = field(default_factory=Plateau)
    annealer: Annealer = field(default_factory=Annealer)
    meter: Meter = field(default_factory=Meter)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for part in (self.updater.network.weights(), self._tensors()) for each in part.values())

    def files(self, *, copied: bool) -> dict[str, Writer]:
        """A checkpoint's files. Unless the tensors are `copied`, they must be written before training goes on.

        Within `average.applied()`, the weights and their average have changed places.
        """
        records = json_text({name: asdict(part) for name, part in self._records().items()}, indent=2)
        tensors = {WEIGHTS: self.updater.network.weights(), **_in_files(self._tensors())}
        writers = {file: partial(write_tensors, _copies(each) if copied else each) for file, each in tensors.items()}
        return {**writers, TRAINING_STATE: lambda file: file.write_bytes(records.encode())}

    def restore(self, checkpoint: Checkpoint) -> None:
        """The network must have been built with this checkpoint's weights."""
        files = checkpoint.path.glob("training*.safetensors")
        stored = {name: tensor for file in files for name, tensor in load_file(file).items()}
        for name, tensor in self._tensors().items():
            tensor.copy_(stored[name])
        if checkpoint.averaged and self.average:
            self.average.swap()
        records = json.loads((checkpoint.path / TRAINING_STATE).read_bytes())
        for name, part in self._records().items():
            vars(part).update(records.get(name, {}))  # an earlier release stored fewer

    def _records(self) -> dict[str, Any]:
        return {
            "progress": self.progress,
            "schedule": self.schedule.course,
            "plateau": self.plateau,
            "annealer": self.annealer,
            "loss_scale": self.updater.scale,
            "meter": self.meter,
        }

    def _tensors(self) -> dict[str, Tensor]:
        parts = {
            "optimizer": self.updater.optimizer.tensors(),
            "average": self.average.tensors() if self.average else {},
        }
        return {f"{part}.{name}": tensor for part, tensors in parts.items() for name, tensor in tensors.items()}


def _in_files(tensors: dict[str, Tensor]) -> dict[str, dict[str, Tensor]]:
    files, size = defaultdict[str, dict[str, Tensor]](dict), 0
    for name, tensor in tensors.items():
        files[f"training{-(size // _FILE_BYTES) or ''}.safetensors"][name] = tensor
        size += tensor.nbytes
    return files


def _copies(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: each.detach().to("cpu", copy=True) for name, each in tensors.items()}
