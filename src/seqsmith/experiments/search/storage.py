"""Where a study is kept: a journal in the search's folder, or PostgreSQL for several machines."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy
from optuna.exceptions import StorageInternalError
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

from seqsmith.findings import UserError, without_passwords
from seqsmith.libraries import require_extra

_LOCK_NUMBER = 0x5E95317  # ours among PostgreSQL's advisory locks
_ENGINE_OPTIONS = {"pool_pre_ping": True, "connect_args": {"connect_timeout": 10}}


@dataclass(frozen=True)
class Storage:
    optuna: BaseStorage
    engine: sqlalchemy.Engine | None = None

    @property
    def is_shared(self) -> bool:
        return self.engine is not None

    def alone(self) -> AbstractContextManager[None]:
        """No other worker creates or claims a trial meanwhile."""
        return _locked(self.engine) if self.engine else nullcontext()


def open_journal(folder: Path) -> Storage:
    """Only the folder's owner may call it: it clears up what a killed owner left."""
    file = folder / "optuna.journal"
    file.with_name(f"{file.name}.lock").unlink(missing_ok=True)
    with file.open("ab+") as journal:
        journal.seek(0)
        journal.truncate(journal.read().rfind(b"\n") + 1)
    try:
        # The default lock is a symlink, which not every drive has.
        return Storage(JournalStorage(JournalFileBackend(str(file), JournalFileOpenLock(str(file)))))
    except (ValueError, KeyError) as error:
        raise UserError("damaged-run", f"{file} is damaged.", "Copy the search again, or give a new --out.") from error


def open_postgresql(address: str) -> Storage:
    try:
        url = sqlalchemy.make_url(address)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres") or "@" in (url.host or ""):
        fix = "Write postgresql://USER@HOST/DATABASE, with the password in PGPASSWORD. On one machine, leave it out."
        raise UserError("bad-setting", "--storage is not a PostgreSQL address.", fix)
    require_extra("postgresql", "psycopg", "--storage")
    url = url.set(drivername="postgresql+psycopg")
    engine = sqlalchemy.create_engine(url, **_ENGINE_OPTIONS)
    # Workers that start together would each create the tables.
    with reporting_storage_faults(), _locked(engine):
        return Storage(RDBStorage(url.render_as_string(hide_password=False), dict(_ENGINE_OPTIONS)), engine)


@contextmanager
def reporting_storage_faults() -> Iterator[None]:
    try:
        yield
    except (sqlalchemy.exc.SQLAlchemyError, StorageInternalError) as error:
        cause = getattr(error.__cause__ or error, "orig", None) or error.__cause__ or error
        reason = without_passwords(next(iter(str(cause).splitlines()), "")).rstrip(".")
        fix = "Check the server and --storage, then type the search again: no trial is lost."
        raise UserError("storage-failed", f"The study's database failed: {reason}.", fix) from None


@contextmanager
def _locked(engine: sqlalchemy.Engine) -> Iterator[None]:
    with engine.begin() as connection:
        connection.execute(sqlalchemy.select(sqlalchemy.func.pg_advisory_xact_lock(_LOCK_NUMBER)))
        yield
