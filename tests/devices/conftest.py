"""These tests run on each GPU that the machine has, and on the simulated device if its plugin is loaded."""

import pytest

from seqsmith import hardware


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        present = [name for name in hardware.present_devices() if name in ("cuda:0", "mps", "sim:0")]
        absent = pytest.param(None, marks=pytest.mark.skip(reason="no GPU: test_simulated_device.py stands in"))
        metafunc.parametrize("device", present or [absent])


@pytest.fixture
def cuda(device):
    if device != "cuda:0":
        pytest.skip("needs CUDA")
    return device


@pytest.fixture(params=["fp32", "fp16", "bf16"])
def precision(request, device):
    if request.param != "fp32" and device != "cuda:0":
        pytest.skip("half precision needs CUDA")
    return request.param
