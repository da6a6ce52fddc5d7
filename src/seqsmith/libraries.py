"""Whether the libraries that seqsmith needs are installed, and new enough. The floors are those of pyproject.toml."""

from contextlib import suppress
from importlib.util import find_spec

from seqsmith.findings import UserError


def require_extra(extra: str, module: str, needed_by: str) -> None:
    if find_spec(module) is None:
        fix = f'''In seqsmith's folder, run: pip install ".[{extra}]"'''
        raise UserError("missing-extra", f"{needed_by} needs {module}, which is not installed.", fix)
    require_versions(needed_by, module)


def require_versions(needed_by: str, library: str | None = None) -> None:
    """Of one library, or else of all those that come with a plain install."""
    from importlib import metadata  # slow to import, and most commands never get here

    from packaging.requirements import Requirement

    with suppress(metadata.PackageNotFoundError):  # run from its source, seqsmith has no floors to read
        for needed in map(Requirement, metadata.requires("seqsmith") or ()):
            if needed.name == library if library else needed.marker is None:
                require_version(needed_by, f"{needed.name}{needed.specifier}")


def require_version(needed_by: str, wanted: str) -> None:
    """`wanted` is as pip takes it, such as torch>=2.10."""
    from importlib import metadata

    from packaging.requirements import Requirement

    needed = Requirement(wanted)
    found = next((each.version for each in metadata.distributions(name=needed.name)), None)
    if found and not needed.specifier.contains(found, prereleases=True):
        message = f"{needed_by} needs {wanted}, but {needed.name} {found} is installed."
        fix = f'Run: pip install --upgrade "{wanted}". In a notebook, then restart the kernel.'
        raise UserError("library-too-old", message, fix)
