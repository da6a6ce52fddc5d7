"""Compare a device with the CPU before trusting it. Apple's GPUs have had kernels that are wrong in silence."""

from functools import cache

import torch
from torch import Tensor

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.findings import Finding, Notify
from seqsmith.hardware import Hardware, choose_hardware
from seqsmith.models.decoding.search import beam_search
from seqsmith.models.transformer.model import Transformer
from seqsmith.settings.plan import Architecture
from seqsmith.settings.schema import Decoding
from seqsmith.training.optimizer import Optimizer, Rule
from seqsmith.training.update import Updater

_BATCH = Batch(Rows.of([[5, 6, 7, 8, 2], [9, 2], [4, 4, 10, 2]]), Rows.of([[8, 7, 2], [9, 9, 11, 5, 2], [2]]))
_DOUBTED = ("mps",)


def trusted_hardware(device: str | None, precision: str | None, notify: Notify) -> Hardware:
    hardware = choose_hardware(device, precision, notify)
    if hardware.device.type in _DOUBTED and (fault := disagreement_with_cpu(hardware.device)):
        message = f"The {hardware.name} disagrees with the CPU in {fault}, so the CPU is used."
        notify(Finding("device-mismatch", "repaired", message, "A newer PyTorch or macOS may cure it."))
        return choose_hardware("cpu", precision, notify)
    return hardware


@cache
def disagreement_with_cpu(device: torch.device) -> str | None:
    """The first of the loss, the update and decoding in which they differ."""
    expected = _results(torch.device("cpu"))
    try:
        actual = _results(device)
    except (RuntimeError, TypeError) as error:
        return f"that it fails ({str(error).splitlines()[0]})"
    for stage, values in expected.items():
        if not (actual[stage] - values).norm() <= 0.05 * values.norm():
            return stage
    return None


def _results(device: torch.device) -> dict[str, Tensor]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        network = Transformer(Architecture(1, 1, 32, 64, 2), 12).to(device)
    with torch.no_grad():
        found = beam_search(network, _BATCH.sources, [4] * 3, Decoding(beam=2))
    # Biases are left out: some have no gradient but rounding, which Adam would magnify.
    matrices = [parameter for parameter in network.parameters() if parameter.ndim == 2]
    before = torch.cat([matrix.detach().flatten() for matrix in matrices])
    updater = Updater(network, Optimizer(network, Rule("muon", 0.1)), Hardware(device), 0.1, 1.0)
    sums = updater.accumulate([_BATCH], 9)
    updater.apply(sums, 9, lr=0.01)
    after = torch.cat([matrix.detach().flatten() for matrix in matrices])
    scores = torch.tensor([hypotheses[0].score for hypotheses in found])
    return {"the loss": sums.cpu(), "an update": (after - before).cpu(), "decoding": scores}
