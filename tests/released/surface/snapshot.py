"""The recorded public surface, and what counts as breaking it.

A surface maps each entry, such as `seqsmith export --to`, to its traits, such as `takes ctranslate2`. An entry's
name is its owner's name and one more word.
"""

from pathlib import Path

import yaml

# The one trait that may be lost and may not be gained.
REQUIRED = "required"
RECORD_COMMAND = "make surface"
FOLDER = Path(__file__).parent / "recorded"


def recorded(part):
    file = FOLDER / f"{part}.yaml"
    entries = yaml.safe_load(file.read_bytes()) if file.exists() else {}
    return {name: set(traits) for name, traits in entries.items()}


def breaks(before, now):
    """Each change that could break a user's script."""
    found = [f"{name} is gone" for name in before.keys() - now.keys()]
    for name, traits in now.items():
        had = before.get(name, set())
        found += [f"{name} has lost: {trait}" for trait in had - traits - {REQUIRED}]
        if REQUIRED in traits - had and name.rpartition(" ")[0] in before:
            found.append(f"{name} is now required")
    return sorted(found)


def unrecorded(before, now):
    return sorted(name for name, traits in now.items() if before.get(name) != traits)


def record(part, now):
    """Writes nothing if anything is broken, and gives those breaks."""
    if found := breaks(recorded(part), now):
        return found
    entries = {name: sorted(traits) for name, traits in now.items()}
    text = yaml.safe_dump(entries, allow_unicode=True, default_flow_style=None, width=1000)
    (FOLDER / f"{part}.yaml").write_bytes(f"# Made by `{RECORD_COMMAND}`. It may only grow.\n{text}".encode())
    return []
