"""The device and the precision, chosen from the machine."""

import ctypes
import platform
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import psutil
import torch

from seqsmith.findings import Finding, Notify, UserError, counted, warning

# Model types whose activations exceed the range of fp16.
OVERFLOWS_FP16 = ("t5", "mt5", "umt5", "longt5")
_HALF_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str = "fp32"

    def autocast(self) -> AbstractContextManager[Any]:
        if self.precision == "fp32":
            return nullcontext()
        return torch.autocast(self.device.type, _HALF_TYPES[self.precision])

    def safe_for(self, model_type: str, *, asked: bool, notify: Notify) -> "Hardware":
        if self.precision != "fp16" or model_type not in OVERFLOWS_FP16:
            return self
        safe = "bf16" if has_fast_bf16(self.device) else "fp32"
        if asked:
            notify(Finding("precision-unsafe", "repaired", f"{model_type} models overflow in fp16, so {safe} is used."))
        return Hardware(self.device, safe)

    def own_randomness(self) -> AbstractContextManager[None]:
        """Whatever is drawn or seeded within leaves the random state as it was."""
        devices = [] if self.device.type == "cpu" else [self.device]
        return torch.random.fork_rng(devices, device_type="cuda" if not devices else self.device.type)

    def peak_memory(self) -> int:
        """Bytes on a CUDA device; elsewhere, the whole process's."""
        if self.device.type == "cuda":
            return torch.cuda.max_memory_allocated(self.device)
        if sys.platform == "win32":
            return psutil.Process().memory_info().peak_wset
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    @property
    def name(self) -> str:
        if self.device.type == "cuda":
            return torch.cuda.get_device_name(self.device)
        if self.device.type == "mps":
            return "Apple GPU"
        return f"{platform.machine()} CPU, {counted(torch.get_num_threads(), 'thread')}"

    @property
    def nominal_flops(self) -> float:
        """A rough training rate. It is not measured, so that one command always gets one plan."""
        if self.device.type == "cuda":
            return torch.cuda.get_device_properties(self.device).multi_processor_count * 1e11
        if self.device.type == "mps":
            return 5e11
        return 6.5e10 * torch.get_num_threads() ** 0.7


def choose_hardware(device: str | None, precision: str | None, notify: Notify) -> Hardware:
    chosen = _choose_device(device)
    if chosen.type == "cpu":
        _keep_freed_memory()
    return Hardware(chosen, _choose_precision(chosen, precision, notify))


def _choose_device(requested: str | None) -> torch.device:
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    name = {None: present[0], "cuda": "cuda:0"}.get(requested, requested)
    if name is None or name not in present:
        cpu_build = str(name).startswith("cuda") and torch.version.cuda is None
        reason = ": this PyTorch was built without CUDA" if cpu_build else ""
        raise UserError(
            "no-such-device",
            f"--device {requested} is not available{reason}. This machine offers {', '.join(present)}.",
            "Name one of those, or leave --device out.",
        )
    return torch.device(name)


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        # Emulation does not count, or a T4 would choose bf16.
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and getattr(torch.cpu, "_is_amx_tile_supported", lambda: False)()


def _choose_precision(device: torch.device, requested: str | None, notify: Notify) -> str:
    best = "bf16" if has_fast_bf16(device) else "fp16" if device.type == "cuda" else "fp32"
    if requested is None or requested in (best, "fp32"):
        return requested or best
    if requested == "bf16" and device.type == "cuda":
        notify(warning("precision-unavailable", f"This GPU has no bf16, so {best} is used."))
        return best
    if device.type == "cpu":
        message = f"This CPU has no fast {requested}: it will be slower than {best}."
        notify(warning("precision-slow", message, "Leave --precision out."))
    return requested


def _keep_freed_memory() -> None:
    """Stop glibc from handing large tensors back to the system, only to fault them in again next step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL("libc.so.6")
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 1 << 30)
