"""One of the processes that `--devices N` starts. Its errors go to the launcher, which tells the first cause."""

import json
import os
import signal
import sys
from pathlib import Path

import torch

from seqsmith.findings import UserError
from seqsmith.runs.processes import set_up_own_process
from seqsmith.workflows.calls import Call
from seqsmith.workflows.resume import resume_from


def main() -> int:
    set_up_own_process()
    order = json.loads(sys.argv[1])
    torch.set_num_threads(max(1, torch.get_num_threads() // int(os.environ["WORLD_SIZE"])))
    if loopback := {"linux": "lo", "darwin": "lo0"}.get(sys.platform):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", loopback)
    given = {"rank_timeout": order["rank_timeout"]}
    try:
        resume_from(order["run"], given, Call(**{name: order[name] for name in ("quiet", "started", "fairseq_log")}))
    except UserError as error:
        Path(order["errors"], f"rank-{os.environ['RANK']}.json").write_text(json.dumps(error.args), encoding="utf-8")
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
