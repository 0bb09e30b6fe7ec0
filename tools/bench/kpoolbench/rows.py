# SPDX-License-Identifier: GPL-2.0
"""What is measured, and what kpool must reach. Every figure is a cost: lower is better."""

from collections.abc import Sequence
from dataclasses import dataclass

WORKERS = 16
CPUS = 2
BURST = 1024
TREE_FILES = 512

KPOOL = "kpool"
NO_POLL = "KPOOL_NO_POLL"
UNBOUND = "unbound workqueue"
PERCPU = "per-CPU workqueue"
KTHREAD = "kthread_worker"
HIGHPRI = "WQ_HIGHPRI workqueue"
FIFO = "SCHED_FIFO kthread_worker"
URING = "io_uring"
XARGS = "xargs -P2 sha256sum"
INLINE = "inline"
BEST = "best peer"
IDEAL = "ideal"


@dataclass(frozen=True)
class Entry:
    """One set-up of a contender. A contender is judged by its best entry."""
    contender: str
    name: str
    executor: str
    command: str
    workers: int = WORKERS


@dataclass(frozen=True)
class Target:
    """kpool's speed, as a multiple of a contender's."""
    level: str
    factor: float
    contender: str


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    entries: Sequence[Entry]
    targets: Sequence[Target] = ()
    unit: str = "ns"
    # The cost with no overhead at all.
    ideal: float = 0
    # Whether the inline entry measures the load's own cost, which is taken off the others.
    net: bool = False
    hogs: int = 0
    # Slow rows whose figures hardly vary stop after this many rounds.
    most_rounds: int | None = None


def must(factor: float, contender: str) -> Target:
    return Target("must", factor, contender)


def aim(factor: float, contender: str) -> Target:
    return Target("aim", factor, contender)


# The executors of executors.c, by contender.
OURS = {KPOOL: ["kpool"], NO_POLL: ["kpool-nopoll"]}
PEERS = {UNBOUND: ["unbound", "unbound+cpu-scope"], PERCPU: ["percpu"], KTHREAD: ["kthread"]}
PARALLEL_PEERS = PEERS | {PERCPU: ["percpu", "percpu-spread"]}
REAL_TIME = {KPOOL: ["kpool-fifo"], NO_POLL: ["kpool-fifo-nopoll"],
             HIGHPRI: ["highpri-unbound", "highpri-percpu"], FIFO: ["fifo", "fifo-local"], UNBOUND: ["unbound"]}
DEFAULTS = {UNBOUND: "unbound", PERCPU: "percpu", URING: "uring"}
ALONE = {INLINE: ["inline"]}
COMPLETION = "+completion"


def in_kernel(executors: dict[str, list[str]], load: str, tasks: int = 1, task_ns: int = 0,
              ms: int = 100, wait: str = "") -> list[Entry]:
    return [Entry(contender, name + wait, name, f"load {load}{wait} {tasks} {task_ns} {ms}")
            for contender, names in executors.items() for name in names]


def one_at_a_time(load: str) -> list[Entry]:
    return in_kernel(OURS | PEERS, load) + in_kernel(PEERS, load, wait=COMPLETION)


def in_user_space(command: str) -> list[Entry]:
    return [Entry(contender, name, name, command) for contender, (name,) in OURS.items()]


def nops(batch: int) -> list[Entry]:
    return in_user_space(f"kpool-bench-nop kpool {batch} {WORKERS} 100") + [
        Entry(URING, mode, "inline", f"kpool-bench-nop {mode} {batch} {WORKERS} 100")
        for mode in ("uring", "uring-coop", "uring-defer", "uring-sqpoll")]


def hashes() -> list[Entry]:
    return in_user_space("hash_tree kpoolctl hash --pool bench") + [
        Entry(XARGS, f"xargs-n{files}", "inline", f"hash_tree -P{CPUS} -n{files} /usr/bin/sha256sum")
        for files in (TREE_FILES // CPUS, TREE_FILES // CPUS // 4)]


COMPARISONS = [
    Row("burst", "bursts of 1,024 empty tasks", in_kernel(OURS | PARALLEL_PEERS, "burst", BURST),
        [must(3, UNBOUND), must(1.5, PERCPU), aim(1, KTHREAD)]),
    Row("every-cpu", "the same from every CPU", in_kernel(OURS | PEERS, "every-cpu", BURST),
        [must(2, UNBOUND), aim(1, PERCPU)]),
    Row("irq", "the same from interrupts", in_kernel(OURS | PARALLEL_PEERS, "irq", BURST),
        [must(2, UNBOUND), aim(1, PERCPU)]),
    Row("round-trip", "submit one and wait", one_at_a_time("round-trip"),
        [must(4, UNBOUND), must(1, PERCPU), aim(10, UNBOUND)]),
    Row("wake", "submit to start after 1 ms idle", one_at_a_time("wake"),
        [must(0.95, UNBOUND), aim(1, PERCPU)]),
    Row("cpu", "50 µs of CPU each",
        in_kernel(OURS | PEERS | {PERCPU: ["percpu-spread"], KTHREAD: ["kthread-spread", "kthread-many"]},
                  "burst", BURST, 50_000),
        [must(0.95, BEST), aim(0.97, IDEAL)], ideal=50_000 / CPUS),
    Row("sleep", "1 ms of sleep each",
        in_kernel(OURS | PARALLEL_PEERS | {KTHREAD: ["kthread-many"]}, "sleep", BURST, 1_000_000),
        [must(0.9, BEST), aim(1, IDEAL)], ideal=1_000_000 / WORKERS),
    Row("hogs", "p99 submit to start under 8 hogs", in_kernel(REAL_TIME, "tail", ms=400),
        [must(10, HIGHPRI), aim(1, FIFO)], hogs=8),
    Row("trickle", "CPU time at one task a millisecond", in_kernel(OURS | PEERS | ALONE, "trickle", ms=250),
        [must(1 / 1.1, UNBOUND), aim(1, UNBOUND)], net=True),
    Row("nop-batch", "nop from user space, batches of 64", nops(64), [must(1.5, URING), aim(3, URING)]),
    Row("nop-single", "nop from user space, one at a time", nops(1), [must(1, URING), aim(3, URING)]),
    Row("hash", "hash of a cached tree", hashes(), [must(0.9, XARGS), aim(1, XARGS)]),
]

CROSSOVER = Row("crossover", "bursts of short tasks, inline and handed off", [
    Entry(contender, f"{name}/{ns}ns", name, f"load burst {BURST} {ns} 40")
    for ns in (0, 100, 250, 500, 1000, 2000, 5000, 20_000)
    for contender, name in ((INLINE, "inline"), (KPOOL, "kpool"))])

# Each entry is compared with the first of its contender.
GROWTH_ENTRIES = [
    *(Entry("backlog", f"{workers}w/{tasks}q", "kpool", f"settle load backlog {tasks} 0 0", workers)
      for workers, tasks in ((WORKERS, 1000), (1024, 1000), (WORKERS, 1_000_000))),
    *(Entry("burst", f"{workers}w/burst", "kpool", f"settle load burst {BURST} 0 40", workers)
      for workers in (WORKERS, 1024))]
GROWTH_LIMIT = 1.3
GROWTH = Row("growth", "time as a pool grows", GROWTH_ENTRIES, most_rounds=3)

MEMORY_LIMIT = 1.05
TASK_BYTES_LIMIT = 64
MEMORY = Row("memory", "an empty pool", [
    Entry(KPOOL, f"capacity-{capacity}", "inline", f"settle load memory {capacity} 0 0")
    for capacity in (16, 1 << 24)],
    unit="bytes", most_rounds=1)

# These run in a second boot, on one CPU whose clock counts instructions.
COUNTED = "instructions"
ONE_CPU = {KPOOL: ["kpool"]} | PEERS | {UNBOUND: ["unbound"]}
INSTRUCTIONS = [
    Row("icount-burst", "instructions for each task of a burst",
        in_kernel(ONE_CPU | ALONE, "burst", BURST, ms=20), unit=COUNTED, most_rounds=3),
    Row("icount-round-trip", "instructions to submit one and wait",
        in_kernel(ONE_CPU | ALONE, "round-trip", ms=8) +
        in_kernel({name: ONE_CPU[name] for name in PEERS}, "round-trip", ms=8, wait=COMPLETION),
        unit=COUNTED, most_rounds=3),
]
COUNTED_GROWTH = Row("icount-growth", "instructions as a pool grows", GROWTH_ENTRIES, unit=COUNTED, most_rounds=3)

ROWS = {row.name: row for row in (*COMPARISONS, CROSSOVER, GROWTH, MEMORY, *INSTRUCTIONS, COUNTED_GROWTH)}
