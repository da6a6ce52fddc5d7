"""Commands, flags, JSON keys, routes and Python names may be added, and never taken away."""

import pytest
from released.surface import flags, json_keys, snapshot
from released.surface.parts import PARTS, present
from released.surface.snapshot import RECORD_COMMAND, REQUIRED, breaks, recorded, unrecorded

BEFORE = {"export": set(), "export --to": {REQUIRED, "takes a"}, "export --int8": set()}


@pytest.mark.parametrize("part", PARTS)
def test_the_public_surface_only_grows(part):
    before, now = recorded(part), present(part)
    broken, added = breaks(before, now), unrecorded(before, now)
    assert not broken, "\n  ".join(["Users' scripts rely on the public surface, so undo this:", *broken])
    assert not added, "\n  ".join([f"If this is meant to be public for good, run `{RECORD_COMMAND}`:", *added])


def test_every_command_that_prints_json_has_an_example():
    printing = {" ".join(name.split()[1:-1]) for name in flags.entries() if name.endswith(" --json")}
    assert printing == set(json_keys.EXAMPLES), "Give each one an entry in EXAMPLES, in surface/json_keys.py."


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ({"export": set(), "export --to": {REQUIRED, "takes a"}}, ["export --int8 is gone"]),
        (BEFORE | {"export --to": {REQUIRED, "takes b"}}, ["export --to has lost: takes a"]),
        (BEFORE | {"export --int8": {REQUIRED}}, ["export --int8 is now required"]),
        (BEFORE | {"export --new": {REQUIRED}}, ["export --new is now required"]),
        (BEFORE | {"export --to": {"takes a", "takes b"}, "export --new": set()}, []),
        (BEFORE | {"new": set(), "new --out": {REQUIRED}}, []),
    ],
)
def test_only_a_change_that_breaks_nothing_can_be_recorded(now, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "FOLDER", tmp_path)
    snapshot.record("part", BEFORE)
    assert snapshot.record("part", now) == expected
    assert recorded("part") == (BEFORE if expected else now)
