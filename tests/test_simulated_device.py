import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent


@pytest.mark.parametrize("name", ["agreement", pytest.param("runs", marks=pytest.mark.slow), "traffic"])
def test_the_device_tests_pass_on_a_simulated_device(name, tmp_path):
    file = TESTS / f"devices/test_{name}.py"
    options = ["-p", "simulated_device", "-k", "sim", "-q", "--tb=short", f"--basetemp={tmp_path / 'inner'}"]
    result = subprocess.run([sys.executable, "-m", "pytest", file, *options], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    assert " passed" in result.stdout
