# SPDX-License-Identifier: GPL-2.0
"""Start User-Mode Linux, the kernel that runs as a process of the host."""

import itertools
import os
import shlex
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path


def command(image: Path, cpus: int, memory_mb: int, arguments: Sequence[str], work: Path) -> list[str]:
    """Boot work/initramfs with the serial ports that a QEMU guest has. No other device is attached."""
    words = [f"mem={memory_mb}M", f"ncpus={cpus}", "seccomp=on", "uml_dir=.", "initrd=initramfs",
             "ssl0=null,fd:2", "ssl1=fd:0,fd:3", "ssl2=null,fd:4", *arguments]
    # On exit it signals its whole process group, and on a panic it would dump core.
    apart = "setpriv --pdeathsig KILL prlimit --core=0 setsid"
    return ["sh", "-c", f'cd {shlex.quote(str(work))} && TMPDIR=/dev/shm exec {apart} "$@" '
            "3>&1 >>console 2>&1 4>returned", "-", str(image), *words]


def pin(process: "subprocess.Popen[bytes]", cpus: int) -> None:
    """Give each of the guest's CPUs a core of its own. Two on one core would wait out each other's idle polls."""
    while process.poll() is None:
        # The CPUs are the first threads to start.
        threads = os.listdir(f"/proc/{process.pid}/task")
        if len(threads) >= cpus and Path(f"/proc/{process.pid}/comm").read_text() == "linux\n":
            for thread, core in zip(threads[:cpus], itertools.cycle(sorted(os.sched_getaffinity(0)))):
                os.sched_setaffinity(int(thread), {core})
            return
        time.sleep(0.01)
