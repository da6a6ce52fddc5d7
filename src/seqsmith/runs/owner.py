"""One writer for a run, also on drives that have no locks and among hosts that share a drive."""

import errno
import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from seqsmith.findings import UserError
from seqsmith.runs.files import PARTIAL_SUFFIX

LOCK_FILE, OWNER_FILE = ".lock", "owner.json"
BEAT_SECONDS = 5.0
# How many beats an owner on another host may miss: to be shown as running, and to be worth listening for.
_BEATS_SHOWN, _BEATS_HEEDED = 6, 120

# A notebook outlives its runs, and cannot remove its owner file from a drive that has dropped.
_held_here: set[str] = set()


@dataclass(frozen=True)
class Owner:
    host: str
    pid: int
    started: float  # a pid alone is used again
    folder: str
    token: str
    heartbeat: float

    @classmethod
    def of(cls, folder: Path) -> "Owner | None":
        try:
            return cls(**json.loads((folder / OWNER_FILE).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    @property
    def is_local(self) -> bool:
        return self.host == socket.gethostname()

    @property
    def missed_beats(self) -> float:
        return (time.time() - self.heartbeat) / BEAT_SECONDS

    def seems_alive(self, folder: Path) -> bool:
        """Certain on this host. For another, it goes by a clock that may differ from ours."""
        if not self.is_local:
            return self.missed_beats < _BEATS_SHOWN
        if self.pid == os.getpid() and self.token not in _held_here:
            return False
        try:
            process = psutil.Process(self.pid)
            same_process = abs(process.create_time() - self.started) < 2 and process.status() != psutil.STATUS_ZOMBIE
            # A copy of a live run carries the original's owner.
            return same_process and folder.samefile(self.folder)
        except (psutil.Error, OSError):
            return False


class Ownership:
    def __init__(self, folder: Path) -> None:
        self._folder, process = folder, psutil.Process()
        self._me = Owner(
            socket.gethostname(), process.pid, process.create_time(), str(folder.absolute()), uuid.uuid4().hex, 0
        )
        self._replacing = threading.Lock()
        _held_here.add(self._me.token)

    def confirm(self) -> None:
        """Before a save: while this process slept or hung, another host may have taken the run over."""
        with self._replacing:
            owner = Owner.of(self._folder)
            # Another owner that has come and gone leaves no file.
            removed = owner is None and self._folder.exists() and not (self._folder / OWNER_FILE).exists()
        if removed or (owner and owner.token != self._me.token):
            raise _in_use(self._folder, owner)

    def beat(self) -> None:
        aside = self._folder / f"{OWNER_FILE}.{self._me.token}{PARTIAL_SUFFIX}"
        try:
            aside.write_text(json.dumps(asdict(replace(self._me, heartbeat=time.time()))), encoding="utf-8")
            with self._replacing:
                aside.replace(self._folder / OWNER_FILE)
        finally:
            aside.unlink(missing_ok=True)

    def beat_until(self, done: threading.Event) -> None:
        while not done.wait(BEAT_SECONDS):
            # Trouble with the disk or a new owner is for the next save to report.
            with suppress(OSError, UserError):
                self.confirm()
                self.beat()

    def release(self) -> None:
        _held_here.discard(self._me.token)
        with suppress(OSError, UserError):
            self.confirm()
            (self._folder / OWNER_FILE).unlink()


@contextmanager
def owning(folder: Path) -> Iterator[Ownership]:
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder) as has_lock:
        _require_no_live_owner(folder)
        ownership, done = Ownership(folder), threading.Event()
        ownership.beat()
        if not has_lock:
            # Of two that start at once, the one that wrote last wins.
            time.sleep(BEAT_SECONDS / 10)
            ownership.confirm()
        heart = threading.Thread(target=ownership.beat_until, args=(done,), daemon=True)
        heart.start()
        try:
            yield ownership
        finally:
            done.set()
            heart.join()
            ownership.release()


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    # A soft lock would outlive a killed owner, and shut the run for good.
    lock = FileLock(folder / LOCK_FILE, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        raise _in_use(folder, Owner.of(folder)) from None
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL):
            raise
    try:
        yield lock.is_locked
    finally:
        with suppress(OSError):
            lock.release()


def _require_no_live_owner(folder: Path) -> None:
    owner = Owner.of(folder)
    if owner is None:
        return
    if owner.is_local:
        alive = owner.seems_alive(folder)
    else:
        # Listening needs no agreement between clocks, and tells a copied folder from a shared one.
        alive = False
        for _ in range(24 if owner.missed_beats < _BEATS_HEEDED else 0):
            time.sleep(BEAT_SECONDS / 10)
            if alive := Owner.of(folder) not in (owner, None):
                break
    if alive:
        raise _in_use(folder, owner)


def _in_use(folder: Path, owner: Owner | None) -> UserError:
    who = f"Process {owner.pid} on {owner.host}" if owner else "Another process"
    return UserError("run-in-use", f"{who} is training {os.fspath(folder)}.", "Wait for it, or stop it.")
