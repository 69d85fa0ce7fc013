"""Start Python on several MPI ranks, which talk over loopback only."""

import subprocess
import sys
from pathlib import Path

MPIEXEC = [Path(sys.executable).with_name("mpiexec"), "-hosts", "127.0.0.1", "-iface", "lo"]
MPIEXEC += ["-genv", "UCX_NET_DEVICES", "lo"]


def on_ranks(*arguments, count=2):
    """A job that hangs gets the status 124. `timeout` lets mpiexec stop the ranks."""
    command = ["timeout", "120", *MPIEXEC, "-n", str(count), sys.executable, *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
