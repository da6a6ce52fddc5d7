"""The example notebook in a real kernel, which is killed in mid-run as a lost Colab is."""

import threading
from pathlib import Path

import nbformat
import psutil
import pytest
from nbclient import execute
from nbclient.exceptions import DeadKernelError
from processes import saved_step, wait_for

from seqsmith.runs.owner import Owner

NOTEBOOK = Path(__file__).parents[2] / "examples/colab.ipynb"


@pytest.mark.slow
def test_the_colab_way():
    def lose_the_machine():
        wait_for(lambda: saved_step("drive/numbers") > 0)
        psutil.Process(Owner.of(Path("drive/numbers")).pid).kill()

    threading.Thread(target=lose_the_machine, daemon=True).start()
    cut_off = nbformat.read(NOTEBOOK, 4)
    with pytest.raises(DeadKernelError):
        execute(cut_off, timeout=300)
    assert "<progress" in str(cut_off.cells[5].outputs)

    *_, training, attention, laptop = (
        cell.outputs for cell in execute(nbformat.read(NOTEBOOK, 4), timeout=300).cells if cell.cell_type == "code"
    )
    assert "Going on from step" in "".join(each.get("text", "") for each in training if each.get("name") == "stdout")
    assert "숫자 읽기" in training[-1].data["text/html"]
    assert attention[-1].data["text/html"].startswith("<iframe")
    assert laptop[-1].data["text/plain"] == "['이천이십오', '칠천삼백십']"
