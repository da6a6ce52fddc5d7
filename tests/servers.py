"""Our servers as real processes on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from processes import started, wait_until
from toy import command

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
POSTGRESQL = os.environ.get("SEQSMITH_TEST_POSTGRESQL")
needs_nginx = pytest.mark.skipif(not NGINX, reason="no nginx on the PATH")
needs_postgresql = pytest.mark.skipif(not POSTGRESQL, reason="no PostgreSQL: run `.ci/with-postgresql make test`")


@contextmanager
def serving(*arguments, program=command, **options):
    """Gives the address that it prints."""
    with started(program(*arguments, "--port=0"), stdout=subprocess.PIPE, **options) as process:
        address = process.stdout.readline().strip()
        assert address.startswith("http://"), process.stderr.read()
        yield address


@contextmanager
def behind_nginx(address):
    """Gives the server's address through a real proxy, which rewrites the Host and puts it under a path."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        server = f"server {{ listen 127.0.0.1:{port}; location /under/here/ {{ proxy_pass {address}; }} }}"
        http = f"http {{ access_log off; {paths} {server} }}"
        Path(folder, "nginx.conf").write_text(f"daemon off; master_process off; pid nginx.pid; events {{}} {http}")
        with started([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
            wait_until(Path(folder, "nginx.pid").exists, process)  # which it writes once it listens
            yield f"http://127.0.0.1:{port}/under/here/"
