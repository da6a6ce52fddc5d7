"""A pytest plugin that adds the device "sim". Its tensors hold a CPU's data, and refuse what a GPU's would.

A device cannot be taken away again, so this belongs in a process of its own.
"""

from contextlib import nullcontext
from functools import partial

import torch
from torch.utils._device import _device_constructors
from torch.utils.backend_registration import _DummyBackendModule, _setup_privateuseone_for_python_backend

from seqsmith import hardware

aten, CPU = torch.ops.aten, torch.device("cpu")
# These take their indices from the host too.
INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
CREATING = (
    aten.empty.memory_format,
    aten.empty_strided.default,
    aten.arange.default,
    aten.arange.start,
    aten.arange.start_step,
)


class Backend(_DummyBackendModule):
    """It draws from the CPU's generator."""

    def get_rng_state(self, device=None):
        return torch.get_rng_state()

    def set_rng_state(self, state, device=None):
        torch.set_rng_state(state)

    def empty_cache(self):
        pass

    def device(self, index):
        return nullcontext()

    def get_amp_supported_dtype(self):
        return [torch.float16, torch.bfloat16]


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        if values.dtype == torch.float64:
            raise TypeError("An Apple GPU has no float64.")
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, values.shape, device="sim:0", **layout)
        tensor.on_host = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return compute(operator, *args, **kwargs or {})

    def __repr__(self):
        return f"OnDevice({self.on_host})"

    def tolist(self):
        return self.cpu().tolist()


def compute(operator, *args, **kwargs):
    operands = (args[0], args[2:]) if operator.overloadpacket in INDEXING else (args, tuple(kwargs.values()))
    given = tensors_in(operands)
    if operator is not aten.copy_.default and any(not isinstance(each, OnDevice) and each.ndim for each in given):
        raise RuntimeError(f"{operator} got tensors on two devices.")
    result = operator(*lowered(args), **{name: lowered(value) for name, value in kwargs.items()})
    if operator is aten.copy_.default:
        return args[0]
    if kwargs.get("device") == CPU:
        return result
    changed = [each for each in given if isinstance(each, OnDevice)] if operator._schema.is_mutable else []
    return raised(result, {id(each.on_host): each for each in changed})


def tensors_in(value):
    if isinstance(value, list | tuple):
        return [tensor for each in value for tensor in tensors_in(each)]
    return [value] if isinstance(value, torch.Tensor) else []


def lowered(value):
    if isinstance(value, list | tuple):
        return [lowered(each) for each in value]
    return value.on_host if isinstance(value, OnDevice) else CPU if isinstance(value, torch.device) else value


def raised(value, changed_in_place):
    if isinstance(value, list | tuple):
        return type(value)(raised(each, changed_in_place) for each in value)
    if id(value) in changed_in_place:
        return changed_in_place[id(value)]
    return OnDevice(value) if isinstance(value, torch.Tensor) else value


def lstm_cell(input_gates, hidden_gates, cell, input_bias, hidden_bias):
    """The kernel that PyTorch expects of any device but the CPU."""
    admit, forget, new, show = (input_gates + hidden_gates + input_bias + hidden_bias).chunk(4, 1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * new.tanh()
    return show.sigmoid() * cell.tanh(), cell, input_gates


def pinned(tensor):
    copy = tensor.clone()
    copy.untyped_storage().simulated_pin = True
    return copy


def by_way_of_the_host(make, *args, device=None, **kwargs):
    return make(*args, **kwargs) if device is None else make(*args, device=CPU, **kwargs).to(device)


_setup_privateuseone_for_python_backend("sim", Backend())
LIBRARY = torch.library.Library("aten", "IMPL")
for creating in CREATING:
    LIBRARY.impl(creating, partial(compute, creating), "PrivateUse1")
LIBRARY.impl("_thnn_fused_lstm_cell", lstm_cell, "AutogradPrivateUse1")
LIBRARY.impl("_copy_from", lambda source, to, *_: compute(aten.copy_.default, to, source), "PrivateUse1")

torch.__future__.set_swap_module_params_on_conversion(True)  # or tied weights would come apart
torch.autograd.set_multithreading_enabled(False)
torch.Tensor.pin_memory, torch.Tensor.is_pinned = pinned, lambda each: hasattr(each.untyped_storage(), "simulated_pin")
_device_constructors()  # `with torch.device(...)` must go on knowing the real torch.tensor
torch.tensor = partial(by_way_of_the_host, torch.tensor)
hardware.present_devices = lambda: ["sim:0", "cpu"]
