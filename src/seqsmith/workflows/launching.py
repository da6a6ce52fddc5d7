"""`--devices N`: start one process for each device, with torchrun's own launcher."""

import json
import logging
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from seqsmith.findings import UserError
from seqsmith.ranks import TIMED_OUT, rank_lost
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.stopping import Stopped, handlers_restored, stop_signals
from seqsmith.settings.schema import TrainSettings
from seqsmith.workflows.calls import Call


def launch(folder: RunFolder, settings: TrainSettings, call: Call) -> None:
    from torch.distributed.elastic.multiprocessing import DefaultLogsSpecs, SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher.api import LaunchConfig, elastic_launch

    # What went wrong is told once, by us.
    logging.getLogger("torch.distributed.elastic").setLevel(logging.CRITICAL)
    for name in [name for name in logging.root.manager.loggerDict if name.startswith("torch.distributed.elastic")]:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with TemporaryDirectory(prefix="seqsmith-") as scratch, handlers_restored():
        config = LaunchConfig(
            min_nodes=1,
            max_nodes=1,
            nproc_per_node=settings.devices or 1,
            max_restarts=0,
            run_id="seqsmith",
            rdzv_backend="c10d",
            rdzv_endpoint="127.0.0.1:0",
            local_addr="127.0.0.1",
            logs_specs=DefaultLogsSpecs(log_dir=scratch),
            signals_to_handle=",".join(each.name for each in stop_signals()),
        )
        order = {
            "run": str(folder.path),
            "started": call.started,
            "rank_timeout": settings.rank_timeout,
            "quiet": call.quiet,
            "fairseq_log": call.fairseq_log,
            "errors": scratch,
        }
        call.under_way(folder.path)
        try:
            elastic_launch(config, sys.executable)("-P", "-m", "seqsmith.workflows.worker", json.dumps(order))
        except SignalException as stop:
            raise Stopped(stop.sigval).as_exit() from None
        except ChildFailedError as failed:
            raise _first_cause({rank: each.exitcode for rank, each in failed.failures.items()}, Path(scratch)) from None


def _first_cause(statuses: dict[int, int], errors: Path) -> BaseException:
    """The ranks that are left also fail, each for having lost another. That is not the cause."""
    told = [UserError(*json.loads(file.read_bytes())) for file in sorted(errors.glob("rank-*.json"))]
    if causes := [error for error in told if error.code != "rank-lost" or TIMED_OUT in str(error)]:
        return causes[0]
    # After a failure, the launcher ends the others with SIGTERM.
    rank, status = min(statuses.items(), key=lambda item: (item[1] == -signal.SIGTERM, item[1] == 2))
    if status > 128:
        return Stopped(status - 128).as_exit()
    if status == 2 and told:
        return told[0]
    how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
    return rank_lost(f"Rank {rank} {how}.")
