"""What the release wrote still opens, lists, predicts and goes on training as it did then."""

import re

import pytest
from released.cases import CASES
from released.copies import MADE_IN, MADE_ON, checksums, stored_files
from released.expected import differences, load, observe

# Wider than the curves': these models train faster, and most have ReLU's kink, so rounding moves them by up to 5e-5.
TOLERANCE = 3e-4
EXPECTED = load("cases")
# The trial needs a process of its own.
MARKS = {"add a trial": pytest.mark.slow}
# In a binary file any byte may stand before a path, so the usual roots count wherever they are.
ABSOLUTE_PATH = re.compile(rb"(?:(?<![\w.])/[a-zA-Z]{3,}/|/(?:home|Users|root|tmp|var|opt|usr)/|[A-Z]:\\+\w{4})[ -~]*")


@pytest.mark.parametrize("name", [pytest.param(name, marks=MARKS.get(name, ())) for name in CASES | EXPECTED])
def test_as_under_the_release(name):
    found = list(differences(EXPECTED[name], observe(CASES[name]), TOLERANCE))
    assert not found, "\n  ".join([f"{name!r} differs from the release:", *found])


def test_every_stored_byte_is_the_releases():
    assert checksums() == load("checksums")


def test_the_stores_name_no_machine():
    """A user's name could only be part of a path."""
    content = b"\n".join(stored_files().values())
    hosts = re.findall(rb'"(?:host|worker)": ?\[?"(.*?)"', content)
    assert {host.decode() for host in hosts} == {MADE_ON}
    assert ABSOLUTE_PATH.findall(content.replace(MADE_IN.encode(), b"here")) == []
