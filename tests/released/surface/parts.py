"""Today's public surface, in the parts that are recorded."""

from released.copies import in_a_copy
from released.surface import flags, json_keys, python_names, routes

PARTS = {"flags": flags, "json_keys": json_keys, "python_names": python_names, "routes": routes}


def present(part):
    with in_a_copy():
        return dict(PARTS[part].entries())
