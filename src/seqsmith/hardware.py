"""The device and the precision, chosen from the machine."""

import ctypes
import gc
import os
import platform
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import psutil
import torch

from seqsmith.findings import Finding, Notify, UserError, counted, warning
from seqsmith.runs.record import HardwareFacts, NetworkFacts

# Model types whose activations exceed the range of fp16.
OVERFLOWS_FP16 = ("t5", "mt5", "umt5", "longt5", "gemma3", "gemma3_text")
_HALF_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
_OUT_OF_MEMORY = (
    "out of memory", "can't allocate memory", "not enough memory", "bad_alloc", "ALLOC_FAILED", "Invalid buffer size",
)  # fmt: skip


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str = "fp32"
    count: int = 1  # how many such devices share the work

    def autocast(self) -> AbstractContextManager[Any]:
        if self.precision == "fp32":
            return nullcontext()
        return torch.autocast(self.device.type, _HALF_TYPES[self.precision])

    def for_predicting(self) -> "Hardware":
        """Decoding has too many shapes to gain from half precision on a CPU, which compiles a kernel for each."""
        return replace(self, precision="fp32") if self.device.type == "cpu" else self

    def safe_for(self, network: NetworkFacts, *, asked: bool, notify: Notify) -> "Hardware":
        if network.full_precision:
            if asked and self.precision != "fp32":
                notify(
                    warning("precision-unavailable", f"A {network.kind} computes in fp32, whatever --precision says.")
                )
            return replace(self, precision="fp32")
        if self.precision != "fp16" or network.type not in OVERFLOWS_FP16:
            return self
        safe = "bf16" if has_fast_bf16(self.device) else "fp32"
        if asked:
            notify(
                Finding("precision-unsafe", "repaired", f"{network.type} models overflow in fp16, so {safe} is used.")
            )
        return replace(self, precision=safe)

    def require_count(self, count: int) -> None:
        """On a CPU, each "device" is a process with its share of the cores."""
        present = {"cuda": torch.cuda.device_count(), "mps": 1}.get(self.device.type, count)
        if count > present:
            message = f"{count} devices were asked for, but this machine has {counted(present, 'GPU')}."
            raise UserError("no-such-device", message, "Lower --devices, or torchrun's --nproc-per-node.")

    def for_rank(self, local_rank: int) -> "Hardware":
        self.require_count(local_rank + 1)
        _set_up(self.device)
        if self.device.type != "cuda":
            return self
        torch.cuda.set_device(local_rank)
        return replace(self, device=torch.device("cuda", local_rank))

    def environment_for(self, slot: int, count: int) -> dict[str, str]:
        """For one of `count` processes that each train a run of their own."""
        environment = {"OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // count))}
        if count > 1 and self.device.type == "cuda":
            # Not --device, which would stay in the run's settings.
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            environment["CUDA_VISIBLE_DEVICES"] = visible.split(",")[slot] if visible else str(slot)
        return environment

    def facts(self) -> HardwareFacts:
        return HardwareFacts(str(self.device), self.name, self.precision)

    def seed(self, value: int) -> None:
        """Only the generators in use: `torch.manual_seed` visits every kind of device, slowly."""
        torch.default_generator.manual_seed(value)
        if self.device.type == "cuda":
            torch.cuda.default_generators[self.device.index or 0].manual_seed(value)
        elif self.device.type == "mps":
            torch.mps.manual_seed(value)

    def release_memory(self) -> None:
        if self.device.type != "cpu":
            gc.collect()  # a network and its optimizer hold each other
            torch.get_device_module(self.device).empty_cache()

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
            return torch.cuda.get_device_properties(self.device).multi_processor_count * 1e11 * self.count
        if self.device.type == "mps":
            return 5e11
        return (9e10 if self.precision == "bf16" else 6.5e10) * torch.get_num_threads() ** 0.7


def choose_hardware(device: str | None, precision: str | None, notify: Notify) -> Hardware:
    _set_up(chosen := _choose_device(device))
    return Hardware(chosen, _choose_precision(chosen, precision, notify))


def _set_up(device: torch.device) -> None:
    if device.type == "cpu":
        _keep_freed_memory()
        # PyTorch would keep its own hold on 1,024 bf16 kernels, beside oneDNN's cache: 0.8 GB for t5-small, to no gain.
        os.environ.setdefault("LRU_CACHE_CAPACITY", "1")
    elif device.type == "cuda":
        # cuDNN's attention, which an H100 would choose, makes a plan for each new shape, and most batches are one.
        torch.backends.cuda.enable_cudnn_sdp(False)


def present_devices() -> list[str]:
    """The best first."""
    cuda = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return [*cuda, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(sign in str(error) for sign in _OUT_OF_MEMORY)


def _choose_device(requested: str | None) -> torch.device:
    present = present_devices()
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
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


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
