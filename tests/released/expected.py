"""What the release did, and how today's results are held to it."""

import json
import math
from pathlib import Path

import yaml
from released.copies import MADE_IN, in_a_copy

_FOLDER = Path(__file__).parent / "expected"


def observe(case):
    """What a case gives in a fresh copy of the stores, as plain values that do not say where the copy lay."""
    with in_a_copy():
        return _without_place(json.loads(json.dumps(case())))


def _without_place(value):
    if isinstance(value, dict):
        return {key: _without_place(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_place, value))
    for place in (str(Path.cwd()), MADE_IN):
        if isinstance(value, str) and value.startswith(place):
            return Path(value).relative_to(place).as_posix()
    return value


def save(name, values):
    text = yaml.safe_dump(values, allow_unicode=True, sort_keys=False, default_flow_style=None, width=120)
    _FOLDER.mkdir(exist_ok=True)
    (_FOLDER / f"{name}.yaml").write_bytes(f"# Recorded from the release by make_stores.py.\n{text}".encode())


def load(name):
    return yaml.safe_load((_FOLDER / f"{name}.yaml").read_bytes())


def differences(then, now, tolerance, place=""):
    """Keys may have been added since, and a number may be off by `tolerance`, or by that share of it above 1."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            if key in now:
                yield from differences(value, now[key], tolerance, f"{place}.{key}")
            else:
                yield f"{place}.{key} is gone"
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, tolerance, f"{place}[{index}]")
    elif not _is_same(then, now, tolerance):
        yield f"{place} was {then!r}, and is {now!r}"


def _is_same(then, now, tolerance):
    if isinstance(then, float) and isinstance(now, int | float):
        return math.isclose(then, now, rel_tol=tolerance, abs_tol=tolerance)
    return then == now
