"""Arrays to a device and back. A GPU idles at each plain copy and each read, so they are made few."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

_ALIGNMENT = 16  # bytes, which is what kernels read at once


def to_device(arrays: Sequence[np.ndarray], device: torch.device) -> list[Tensor]:
    """In one copy, which does not wait for the work that the device has yet to do."""
    if not arrays or device.type in ("cpu", "mps"):  # neither has memory of its own
        return [torch.from_numpy(np.ascontiguousarray(array)).to(device) for array in arrays]
    return unbundled(bundled(arrays).to(device, non_blocking=True), arrays)


def to_host(*tensors: Tensor) -> np.ndarray:
    """Tensors of one shape, stacked in one read. Whole numbers come as floats, which are exact up to 16 million."""
    return torch.stack(tensors).float().cpu().numpy()


def bundled(arrays: Sequence[np.ndarray]) -> Tensor:
    """The arrays' bytes end to end, in pinned memory."""
    bundle = torch.empty(_starts(arrays)[-1], dtype=torch.uint8).pin_memory()
    for part, array in zip(unbundled(bundle, arrays), arrays, strict=True):
        part.numpy()[...] = array
    return bundle


def unbundled(bundle: Tensor, like: Sequence[np.ndarray]) -> list[Tensor]:
    return [
        bundle[start : start + array.nbytes].view(getattr(torch, array.dtype.name)).view(array.shape)
        for start, array in zip(_starts(like), like, strict=False)
    ]


def _starts(arrays: Sequence[np.ndarray]) -> list[int]:
    return [0, *accumulate(array.nbytes + -array.nbytes % _ALIGNMENT for array in arrays)]
