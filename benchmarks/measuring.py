"""Run programs in turns, and sum up what they took."""

import math
import os
import platform
import re
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from seqsmith.hardware import has_fast_bf16

PROGRAMS = Path(__file__).resolve().parent / "programs"
SEQSMITH = [sys.executable, "-m", "seqsmith"]
ENVIRONMENT = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": ""}

Figures = dict[str, float]
Results = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    data: Path
    kept: Path  # prepared data and models, which rows share
    scratch: Path  # emptied for each row
    rounds: int


@dataclass(frozen=True)
class Finished:
    lines: list[tuple[float, str]]  # of stdout and stderr, each with the second at which it came
    seconds: float
    gigabytes: float  # the most that was resident

    @property
    def text(self) -> str:
        return "".join(line for _, line in self.lines)


def run(*parts: object, cwd: Path | None = None) -> Finished:
    """A string is split as a shell would split it. A list's items, and anything else, stay whole."""
    command = [
        str(word)
        for part in parts
        for word in (shlex.split(part) if isinstance(part, str) else part if isinstance(part, list) else [part])
    ]
    watched, started = [sys.executable, "-S", PROGRAMS / "peak.py", *command], time.monotonic()
    with subprocess.Popen(
        watched, cwd=cwd, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    ) as process:
        *lines, (seconds, peak) = [(time.monotonic() - started, line) for line in process.stdout]
    finished = Finished(lines, seconds, int(peak) / 1e9 if peak.strip().isdecimal() else math.nan)
    if process.returncode:
        sys.exit(f"{finished.text[-4000:]}\nThis failed: {shlex.join(command)}")
    return finished


def cpu_name() -> str:
    described = file.read_text() if (file := Path("/proc/cpuinfo")).exists() else ""
    found = dict(re.findall(r"(?m)^(model name|cpu family|model)\s*: (.*)", described))
    name = ", ".join(f"{key} {value}" for key, value in found.items()) or platform.processor()
    abilities = torch.backends.cpu.get_cpu_capability() + " with bf16" * has_fast_bf16(torch.device("cpu"))
    return f"{torch.get_num_threads()} threads of {name} ({abilities})"


def in_each_precision(name: str, measure: Callable[[str], Figures]) -> dict[str, Callable[[], Figures]]:
    """Where seqsmith would choose bf16, a peer that can use it is given it too."""
    precisions = ["bf16", "fp32"] if has_fast_bf16(torch.device("cpu")) else ["fp32"]
    return {f"{name}, {precision}": partial(measure, precision) for precision in precisions}


def alternate(programs: Mapping[str, Callable[[], Figures]], rounds: int) -> Results:
    """Each program's figures in each round. In turns, so that a machine's drift falls on all alike."""
    results: Results = {name: [] for name in programs}
    for _ in range(rounds):
        for name, measure in programs.items():
            results[name].append(measure())
            print(f"{name}: {results[name][-1]}", file=sys.stderr, flush=True)
    return results


def table(results: Results) -> str:
    """Markdown: the median of each figure, with its range."""
    columns = list(dict.fromkeys(name for rounds in results.values() for name in rounds[0]))
    rows = [["program", *columns], ["---"] * (len(columns) + 1)]
    for program, rounds in results.items():
        rows.append([program, *(_spread([each[name] for each in rounds if name in each]) for name in columns)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _spread(values: list[float]) -> str:
    if not values:
        return ""
    least, median, most = (
        f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        for value in (min(values), statistics.median(values), max(values))
    )
    return median if least == most else f"{median} ({least} to {most})"
