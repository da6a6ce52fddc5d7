"""The runs that the dashboard may show. A request can name only those, and never a path of its own choosing."""

from contextlib import suppress

from seqsmith.findings import UserError
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import home, known_runs

_DEEPEST = 2  # a group of votes has members within members


class ListedRuns:
    def __init__(self) -> None:
        self._runs = [RunFolder(each.path.absolute()) for each in known_runs()]

    def find(self, name: str) -> RunFolder:
        """By its name or its whole path."""
        if len(found := self._named(name)) == 1:
            return found[0]
        if found:
            raise UserError("no-such-run", f"Several runs are named {name!r}.", "Choose one from the list of runs.")
        raise UserError(
            "no-such-run",
            f"There is no run {name!r}.",
            f"It may have been deleted. A copied run must be put into {home().absolute()}.",
        )

    def path_of(self, name: str, identity: str | None) -> str | None:
        """None if that run is gone, even if another has taken its name."""
        for each in self._named(name):
            with suppress(UserError):
                if each.record().id == identity:
                    return str(each.path)
        return None

    def _named(self, name: str, depth: int = _DEEPEST) -> list[RunFolder]:
        top, _, last = name.rpartition("/")
        leaders = self._named(top, depth - 1) if top and depth else []
        members = [member for each in leaders for member in each.members() if member.path.name == last]
        return [each for each in self._runs if name in (each.path.name, str(each.path))] or members
