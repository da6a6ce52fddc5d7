"""Everything that changes as a run trains, and its way into and out of a checkpoint."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from seqsmith.models.builder import read_weights
from seqsmith.runs.checkpoints import TRAINING_STATE, TRAINING_TENSORS, WEIGHTS, Checkpoint
from seqsmith.runs.files import json_text
from seqsmith.training.averaging import WeightAverage
from seqsmith.training.pacing import Clock, Plateau
from seqsmith.training.schedule import Schedule
from seqsmith.training.update import Updater


@dataclass
class Progress:
    step: int = 0
    skipped_steps: int = 0
    best_merit: list[float] | None = None


@dataclass
class TrainingState:
    updater: Updater
    average: WeightAverage | None
    schedule: Schedule
    clock: Clock
    progress: Progress = field(default_factory=Progress)
    plateau: Plateau = field(default_factory=Plateau)

    def files(self) -> dict[str, bytes]:
        """A checkpoint's content. Within `average.applied()`, the weights and their average change places."""
        records = {name: asdict(part) for name, part in self._records().items()} | {"seconds": self.clock.seconds}
        return {
            WEIGHTS: serialize(self.updater.network.weights()),
            TRAINING_TENSORS: serialize(self._tensors() | self._random_state()),
            TRAINING_STATE: json_text(records, indent=2).encode(),
        }

    def restore(self, checkpoint: Checkpoint) -> None:
        self.updater.network.load_weights(read_weights(checkpoint.path / WEIGHTS))
        stored = load_file(checkpoint.path / TRAINING_TENSORS)
        for name, tensor in self._tensors().items():
            tensor.copy_(stored[name])
        if checkpoint.averaged and self.average:
            self.average.swap()
        device = self.updater.hardware.device
        torch.set_rng_state(stored["random.cpu"])
        if device.type != "cpu" and f"random.{device.type}" in stored:
            torch.get_device_module(device).set_rng_state(stored[f"random.{device.type}"], device)
        records = json.loads((checkpoint.path / TRAINING_STATE).read_bytes())
        for name, part in self._records().items():
            vars(part).update(records[name])
        self.clock.earlier = records["seconds"]

    def _records(self) -> dict[str, Any]:
        return {
            "progress": self.progress,
            "schedule": self.schedule,
            "plateau": self.plateau,
            "loss_scale": self.updater.scale,
        }

    def _tensors(self) -> dict[str, Tensor]:
        parts = {
            "optimizer": self.updater.optimizer.tensors(),
            "average": self.average.tensors() if self.average else {},
        }
        return {f"{part}.{name}": tensor for part, tensors in parts.items() for name, tensor in tensors.items()}

    def _random_state(self) -> dict[str, Tensor]:
        device = self.updater.hardware.device
        states = {"random.cpu": torch.get_rng_state()}
        if device.type != "cpu":
            states[f"random.{device.type}"] = torch.get_device_module(device).get_rng_state(device)
        return states


def serialize(tensors: dict[str, Tensor]) -> bytes:
    # Copies, since safetensors refuses views and tensors that share memory.
    copies = {
        name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
    return save(copies)
