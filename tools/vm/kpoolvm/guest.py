# SPDX-License-Identifier: GPL-2.0
"""Boot a guest, and judge what happened in it."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import emulator, initramfs, uml
from .build import Build
from .host import Failure, need, tail
from .kernels import BUILT, Kernel

# The first line of anything that the kernel prints only when something is wrong.
REPORT = re.compile(
    r"^\[[ \d.]+\] (?:-+\[ cut here|WARNING:|(?:watchdog: )?BUG:|\[ BUG|BUG \S+ \(|kernel BUG|Oops|"
    r"UBSAN:|Kernel panic|(?:rcu: )?INFO: (?:task|rcu|trying)|sysfs: cannot create|ODEBUG:|"
    r"irq \d+: nobody cared|Initramfs unpacking failed)", re.MULTILINE)
REPORT_LINES = 150


@dataclass
class Options:
    # An empty command is an interactive shell, which has no time limit.
    command: Sequence[str] = ()
    cpus: int = 2
    memory_mb: int = 1024
    append: str = ""
    timeout: float | None = 600
    files: Sequence[tuple[Path, str]] = ()
    out: Path | None = None
    load: bool = True
    qemu: Sequence[str] = ()
    show_console: bool = False
    # For timing in User-Mode Linux.
    pin: bool = False


@dataclass
class Outcome:
    # The command's exit status, if it got as far as exiting.
    status: int | None = None
    # Kernel reports, leaks, a timeout: what fails a run whatever the command said.
    faults: list[str] = field(default_factory=list)


def write_through(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def accelerator(kernel: Kernel, options: Options) -> list[str]:
    # Some virtual machines have a /dev/kvm that opens but cannot run an ordinary guest.
    if os.access("/dev/kvm", os.R_OK | os.W_OK) and "-icount" not in options.qemu and \
            re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()):
        return ["-accel", "kvm", "-cpu", "host"]
    return ["-accel", "tcg" if "-icount" in options.qemu else "tcg,thread=multi",
            # SMAP catches stray uses of user pointers, but is slow to emulate.
            "-cpu", "qemu64,+smap,+smep" if kernel.flavour in BUILT else "qemu64"]


def kernel_arguments(kernel: Kernel, options: Options) -> list[str]:
    arguments = ["console=ttyS0", "quiet", "printk.time=1", "printk.devkmsg=on", "log_buf_len=4M",
                 "no_console_suspend", "panic=-1", "oops=panic", "sysctl.kernel.hung_task_panic=1"]
    # A data race harms no later report, so one run may as well show them all.
    if kernel.flavour != "kcsan":
        arguments.append("panic_on_warn=1")
    else:
        # The default, one access in 4,000, is meant for a kernel that is checked throughout.
        arguments.append("kcsan.skip_watch=50")
    return [*arguments, *options.append.split()]


def uml_command(kernel: Kernel, options: Options, work: Path) -> list[str]:
    if options.qemu:
        raise Failure(f"the kernel {kernel.flavour} does not run in QEMU")
    return uml.command(kernel.image, options.cpus, options.memory_mb, kernel_arguments(kernel, options), work)


def pc(kernel: Kernel, options: Options) -> list[str]:
    need("qemu-system-x86")
    accel = accelerator(kernel, options)
    program = [emulator.PROGRAM] if "kvm" in accel else emulator.command()
    return [*program, *accel]


def arm_board() -> list[str]:
    need("qemu-system-arm")
    # The board takes up to two serial lines for ports of its own. The next three become ttyS0 to ttyS2.
    ports = [word for line in (2, 3, 4) for word in ("-device", f"pci-serial,chardev=serial{line}")]
    return ["qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72",
            "-serial", "null", "-serial", "null", *ports]


def qemu_command(kernel: Kernel, options: Options, work: Path) -> list[str]:
    if kernel.arch == "arm64":
        machine, clock = arm_board(), []
    else:
        machine, clock = pc(kernel, options), ["tsc=reliable", "no_timer_check"]
    return [*machine, "-nodefaults", "-nic", "none",
            "-display", "none", "-no-reboot", "-smp", str(options.cpus), "-m", str(options.memory_mb),
            "-kernel", str(kernel.image), "-initrd", str(work / "initramfs"),
            "-append", " ".join([*clock, *kernel_arguments(kernel, options)]),
            "-serial", f"file:{work}/console",
            "-serial", "stdio" if options.command else "mon:stdio",
            "-serial", f"file:{work}/returned", *options.qemu]


@contextlib.contextmanager
def running(command: Sequence[str], stdin: int | None, stdout: int | None) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, stdin=stdin, stdout=stdout) as process:
        try:
            yield process
        finally:
            process.kill()


def emulate(kernel: Kernel, options: Options, work: Path, sink: Callable[[bytes], None]) -> list[str]:
    """Boot work/initramfs, and return the timeout as a fault if there was one."""
    command = (uml_command if kernel.arch == "um" else qemu_command)(kernel, options, work)
    if not options.command:
        subprocess.run(command)
        return []

    expired = threading.Event()
    with running(command, subprocess.DEVNULL, subprocess.PIPE) as machine:
        def expire() -> None:
            expired.set()
            machine.kill()

        timer = threading.Timer(options.timeout or threading.TIMEOUT_MAX, expire)
        timer.daemon = True
        timer.start()
        if options.pin and kernel.arch == "um":
            uml.pin(machine, options.cpus)
        assert machine.stdout
        while data := os.read(machine.stdout.fileno(), 65536):
            sink(data)
        timer.cancel()
    return [f"timed out after {options.timeout:g} s"] if expired.is_set() else []


def reports(console: Path) -> list[str]:
    text = console.read_text(errors="replace")
    if first := REPORT.search(text):
        return ["\n".join(["the kernel reported:", *text[first.start():].splitlines()[:REPORT_LINES]])]
    return []


def judge(work: Path, options: Options, faults: list[str]) -> Outcome:
    report = reports(work / "console")
    faults = faults + report

    if subprocess.run(["tar", "-xzmf", "returned"], cwd=work, stderr=subprocess.DEVNULL).returncode or \
            not (work / "verdict").exists():
        if not report:
            faults.append(f"the guest did not finish; its console ends:\n{tail(work / 'console', 30)}")
        return Outcome(None, faults)

    if options.out:
        shutil.copytree(work / "out", options.out, dirs_exist_ok=True)
    if (work / "verdict/faults").exists():
        faults.append((work / "verdict/faults").read_text(errors="replace").rstrip())
    status = work / "verdict/status"
    return Outcome(int(status.read_text()) if status.exists() else None, faults)


def keep_coverage(work: Path, build: Build) -> None:
    """Put the counters beside their objects, where gcov looks for them."""
    counters = work / "verdict/gcov" / build.directory.relative_to("/")
    if counters.exists():
        shutil.copytree(counters, build.directory, dirs_exist_ok=True)


def run(kernel: Kernel, build: Build, options: Options,
        sink: Callable[[bytes], None] = write_through) -> Outcome:
    """Run a command in a new guest. The console is kept in the build directory."""
    with tempfile.TemporaryDirectory(prefix="kpool-vm.") as name, contextlib.ExitStack() as stack:
        work = Path(name)
        root = work / "root"
        initramfs.populate(root, kernel, build, options.files)
        if options.command:
            (root / "command").write_text(f"{shlex.join(options.command)}\n")
        if not options.load:
            (root / "no-load").touch()
        initramfs.pack(root, work / "initramfs")

        console = work / "console"
        console.touch()
        # A link while the guest runs, so that it can be followed; afterwards the file itself.
        kept = build.directory / "console.log"
        kept.unlink(missing_ok=True)
        kept.symlink_to(console)
        stack.callback(shutil.copy, console, kept)
        stack.callback(kept.unlink, missing_ok=True)
        if options.show_console:
            stack.enter_context(running(["tail", "-s0.1", "-f", str(console)], None, sys.stderr.fileno()))

        outcome = judge(work, options, emulate(kernel, options, work, sink))
        keep_coverage(work, build)
    return outcome
