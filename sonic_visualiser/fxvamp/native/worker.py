"""The process that the shim starts: `python -m fxvamp.native.worker HOME`."""

import os
import signal
import sys
import threading
import time
from pathlib import Path

lazy from fxplugins import Registry, configure_process
lazy from fxvamp.native.analysis import serve_request
lazy from fxvamp.native.protocol import SOCKET_DESCRIPTOR

_POLL_SECONDS = 0.25


def _exit_with_host(host_pid: int) -> None:
    """Kill this process group when the host exits, since a blocked analysis would not see the socket close."""
    while os.getppid() == host_pid:
        time.sleep(_POLL_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


def main() -> None:
    threading.Thread(target=_exit_with_host, args=[os.getppid()], daemon=True).start()
    # Standard output may carry the host's own results.
    sys.stdout = sys.stderr
    os.set_inheritable(SOCKET_DESCRIPTOR, False)
    source = os.fdopen(SOCKET_DESCRIPTOR, "rb")
    sink = os.fdopen(SOCKET_DESCRIPTOR, "wb", closefd=False)
    with configure_process():
        serve_request(source, sink, Registry(Path(sys.argv[1])))
    # A normal exit would retry flushing the reply, which fails if the host has closed the socket.
    os._exit(0)


if __name__ == "__main__":
    main()
