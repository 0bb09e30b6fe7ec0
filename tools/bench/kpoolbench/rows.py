# SPDX-License-Identifier: GPL-2.0
"""What is measured, and what kpool must reach. Every figure is a cost: lower is better."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

WORKERS = 16
CPUS = 2
BURST = 1024
BATCH = 64
TREE_FILES = 512

# The guests: User-Mode Linux; a stock kernel in QEMU; the same on one CPU whose clock counts instructions.
NATIVE = "native"
STOCK = "stock"
COUNTED = "counted"

PLAIN = "plain pool"
LOCAL = "local pool"
NO_POLL = "KPOOL_NO_POLL"
SUBJECTS = (PLAIN, LOCAL, NO_POLL)

UNBOUND = "unbound workqueue"
PERCPU = "per-CPU workqueue"
KTHREAD = "kthread_worker"
HIGHPRI = "WQ_HIGHPRI workqueue"
FIFO = "SCHED_FIFO kthread_worker"
URING = "io_uring"
XARGS = "xargs -P2 sha256sum"
INLINE = "inline"
STOCK_CRYPT = "stock dm-crypt"
SAME_CPU_CRYPT = "stock with same_cpu_crypt"
ORDERED = "ordered workqueues"
PADATA = "padata"
LOOP = "plain loop"
# Whichever of the unbound and the per-CPU one is faster at the load.
WORKQUEUE = "better workqueue"


@dataclass(frozen=True)
class Entry:
    """One set-up of a contender. A contender is judged by its best entry."""
    contender: str
    name: str
    executor: str
    command: str
    workers: int = WORKERS


@dataclass(frozen=True)
class Floor:
    """The least speed of a kind of pool, as a multiple of a peer's."""
    subject: str
    factor: float
    peer: str


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    entries: Sequence[Entry]
    floors: Sequence[Floor] = ()
    guest: str = NATIVE
    unit: str = "ns"
    # The most that a figure may be, as a multiple of the same measure of its contender's first entry.
    growth_limit: float | None = None
    # The most that any figure may be.
    ceiling: float | None = None
    hogs: int = 0
    # Slow rows whose figures hardly vary stop after this many rounds.
    most_rounds: int | None = None
    # Rows that leave the CPUs idle feel the host most, and take this many times the rounds.
    rounds_factor: int = 1


# The executors of executors.c, by contender.
POOLS = {PLAIN: ["kpool"], LOCAL: ["local"]}
UNPOLLED = {NO_POLL: ["kpool-nopoll"]}
QUEUES = {UNBOUND: ["unbound", "unbound+cpu-scope"], PERCPU: ["percpu"]}
PARALLEL_QUEUES = QUEUES | {PERCPU: ["percpu", "percpu-spread"]}
DEFAULT_QUEUES = {UNBOUND: ["unbound"], PERCPU: ["percpu"]}
ONE_THREAD = {KTHREAD: ["kthread"]}
REAL_TIME = {PLAIN: ["kpool-fifo"], HIGHPRI: ["highpri-unbound", "highpri-percpu"], FIFO: ["fifo", "fifo-local"],
             UNBOUND: ["unbound"]}
ALONE = {INLINE: ["inline"]}
COMPLETION = "+completion"


def in_kernel(executors: dict[str, list[str]], load: str, tasks: int = 1, task_ns: int = 0,
              ms: int = 60, wait: str = "") -> list[Entry]:
    return [Entry(contender, name + wait, name, f"load {load}{wait} {tasks} {task_ns} {ms}")
            for contender, names in executors.items() for name in names]


def either_wait(executors: dict[str, list[str]], load: str, ms: int = 60) -> list[Entry]:
    """A peer's own call that waits for one task, and a completion that the task signals."""
    return in_kernel(executors, load, ms=ms) + in_kernel(executors, load, ms=ms, wait=COMPLETION)


def in_user_space(command: str) -> list[Entry]:
    return [Entry(contender, name, name, command) for contender, (name,) in (POOLS | UNPOLLED).items()]


def nops(batch: int) -> list[Entry]:
    return in_user_space(f"kpool-bench-nop kpool {batch} {WORKERS} 100") + [
        Entry(URING, mode, "inline", f"kpool-bench-nop {mode} {batch} {WORKERS} 100")
        for mode in ("uring", "uring-coop", "uring-defer", "uring-sqpoll")]


def hashes() -> list[Entry]:
    return in_user_space("hash_tree kpoolctl hash --pool bench") + [
        Entry(XARGS, f"xargs-n{files}", "inline", f"hash_tree -P{CPUS} -n{files} /usr/bin/sha256sum")
        for files in (TREE_FILES // CPUS, TREE_FILES // CPUS // 4)]


def floors(over_unbound: float) -> list[Floor]:
    return [Floor(PLAIN, over_unbound, UNBOUND), Floor(LOCAL, 0.95, WORKQUEUE)]


def of_both(factor: float, peer: str) -> list[Floor]:
    return [Floor(subject, factor, peer) for subject in POOLS]


def in_order(task_ns: int) -> list[Entry]:
    """padata finishes its jobs on one CPU: the submitter's, or another."""
    return in_kernel(POOLS, "in-order", BURST, task_ns) + [
        Entry(PADATA, load, "inline", f"load {load} {BURST} {task_ns} 60") for load in ("padata-near", "padata-far")]


def sized(load: str, sizes: Sequence[tuple[str, int, int]], ms: int = 0) -> list[Entry]:
    """Each kind of pool under one load, at each (label, workers, tasks)."""
    return [Entry(f"{contender}, {load}", f"{name}/{label}", name, f"settle load {load} {tasks} 0 {ms}", workers)
            for contender, (name,) in POOLS.items() for label, workers, tasks in sizes]


def counted(row: Row, growth_limit: float | None = None) -> Row:
    return replace(row, name=f"icount-{row.name}", guest=COUNTED, unit="instructions", most_rounds=3,
                   growth_limit=growth_limit)


EVERYDAY = [
    Row("burst", "bursts of 1,024 empty tasks",
        in_kernel(POOLS | UNPOLLED | PARALLEL_QUEUES | ONE_THREAD, "burst", BURST), floors(3)),
    Row("irq", "the same from interrupts", in_kernel(POOLS | PARALLEL_QUEUES, "irq", BURST), floors(2)),
    Row("allocate", "tasks that are allocated, and free themselves",
        in_kernel(POOLS | PARALLEL_QUEUES, "allocate", 16 * BURST), floors(2.5)),
    Row("resubmit", "a task that resubmits itself", in_kernel(POOLS | QUEUES, "resubmit", BURST), floors(2.5)),
    Row("completion", "submit, and wait on the driver's completion",
        in_kernel(POOLS | UNPOLLED | QUEUES, "round-trip", wait=COMPLETION), floors(1.2)),
    Row("round-trip", "submit, and `kpool_wait()`",
        in_kernel(POOLS | UNPOLLED, "round-trip") + either_wait(QUEUES, "round-trip"), floors(3)),
    Row("future", "submit a future, and get it",
        in_kernel(POOLS, "future") + either_wait(QUEUES, "round-trip"), floors(2.5)),
    Row("every-trip", "every CPU submits one and waits on a completion",
        in_kernel(POOLS | QUEUES, "every-trip"), floors(0.8)),
    Row("every-data", "the same, filling 16 KiB that the task reads",
        in_kernel(POOLS | QUEUES, "every-data"), floors(0.8)),
    Row("every-batch", "the same, 64 empty tasks at a time",
        in_kernel(POOLS | QUEUES, "every-batch", BATCH), floors(0.8)),
    Row("every-many", "the same with `kpool_execute_many()`",
        in_kernel(POOLS, "every-many", BATCH) + in_kernel(QUEUES, "every-batch", BATCH), [Floor(LOCAL, 1.5, PERCPU)]),
    Row("every-burst", "every CPU submits 1,024 and flushes", in_kernel(POOLS | QUEUES, "every-burst", BURST),
        floors(2)),
    Row("cpu", "one submitter, 50 µs of CPU each",
        in_kernel(POOLS | PARALLEL_QUEUES | {KTHREAD: ["kthread-spread"]}, "burst", BURST // 2, 50_000), floors(0.95)),
    Row("sleep", "tasks that sleep for 1 ms",
        in_kernel(POOLS | PARALLEL_QUEUES | {KTHREAD: ["kthread-many"]}, "sleep", BURST, 1_000_000), floors(0.95)),
    Row("wake", "from submit to start, after 1 ms idle",
        either_wait(POOLS | QUEUES, "wake"), floors(0.9), rounds_factor=4),
    Row("push-back", "pushing back a delayed task", in_kernel(POOLS | DEFAULT_QUEUES, "push-back", BURST),
        floors(1.5)),
    Row("time-limits", "scheduling 1,024 time limits, and cancelling them",
        in_kernel(POOLS | DEFAULT_QUEUES, "time-limits", BURST), floors(0.95)),
    Row("lifetime", "create, have 8 tasks running, destroy", in_kernel(POOLS | DEFAULT_QUEUES, "lifetime", 8),
        floors(1)),
    Row("trickle", "CPU time at 1,000 tasks a second, in % of the timer's",
        in_kernel(POOLS | QUEUES, "trickle", ms=1280),
        [Floor(PLAIN, 1 / 1.1, UNBOUND), Floor(LOCAL, 1 / 1.1, WORKQUEUE)], unit="percent", rounds_factor=4),
]

SERIAL_QUEUES = POOLS | {ORDERED: ["unbound"]}
LOOPS = POOLS | {LOOP: ["inline"]}
GROUPED = [
    Row("serial", "a task, with 1,000 serial groups", in_kernel(SERIAL_QUEUES, "serial", 1000), of_both(1.5, ORDERED)),
    Row("serial-memory", "the bytes of those groups, with their pool", in_kernel(SERIAL_QUEUES, "serial-memory", 1000),
        of_both(10, ORDERED), unit="bytes", most_rounds=3),
    Row("in-order", "an empty task of an in-order group", in_order(0), of_both(1, PADATA)),
    Row("in-order-work", "the same with 5 µs of CPU", in_order(5000), of_both(1, PADATA)),
    Row("for-each", "`kpool_for_each()` over 1 ms of work", in_kernel(LOOPS, "for-each", task_ns=1_000_000),
        of_both(1.7, LOOP)),
    Row("for-each-short", "the same over 2 µs", in_kernel(LOOPS, "for-each", task_ns=2000), of_both(1 / 1.5, LOOP)),
]
PRIORITY = Row("priority", "runs that begin before a high-priority task, behind 10,000",
               in_kernel(POOLS, "priority", 10_000, 5000), unit="runs", ceiling=WORKERS)

# In User-Mode Linux a hog is a process of the host, whose scheduler would be measured too.
HOGS = Row("hogs", "p99 from submit to start under 8 hogs, real-time pool", in_kernel(REAL_TIME, "tail", ms=400),
           [Floor(PLAIN, 10, HIGHPRI)], STOCK, hogs=8, most_rounds=5)

PROGRAMS = [
    Row("nop-batch", "`nop` from a program, batches of 64", nops(BATCH), [Floor(PLAIN, 1.5, URING)], STOCK),
    Row("nop-single", "`nop` from a program, one at a time", nops(1), [Floor(PLAIN, 1, URING)], STOCK),
    Row("hash", "`kpoolctl hash` of a cached tree", hashes(), [Floor(PLAIN, 0.9, XARGS)], STOCK),
]

CROSSOVER = Row("crossover", "bursts of short tasks, inline and handed off", [
    Entry(contender, f"{name}/{ns}ns", name, f"load burst {BURST} {ns} 40")
    for ns in (0, 100, 250, 500, 1000, 2000, 5000, 20_000)
    for contender, name in ((INLINE, "inline"), (PLAIN, "kpool"))])


# Time also has the cache misses of a larger size in it, so the tight limits are on instructions.
BACKLOG = Row("backlog", "an operation, as workers and queue grow",
              sized("backlog", [("16w/1000q", WORKERS, 1000), ("1024w/1000q", 1024, 1000),
                                ("16w/1000000q", WORKERS, 1_000_000)]) +
              sized("burst", [("16w/burst", WORKERS, BURST), ("1024w/burst", 1024, BURST)], ms=40), most_rounds=3)
FLUSHERS = Row("flushers", "a completion, as more threads flush",
               sized("flushers", [("1", WORKERS, 1), ("1000", WORKERS, 1000)]), growth_limit=2, most_rounds=5)
MANY_POOLS = Row("pools", "a pool, as more of them exist",
                 sized("pools", [("250", WORKERS, 250), ("4000", WORKERS, 4000)]), growth_limit=2, most_rounds=3)
IRQS_OFF = Row("irqs-off", "the longest time with IRQs off",
               sized("visit-workers", [("4096-workers", 4096, 1)]) +
               sized("fall-due", [("30000-due", WORKERS, 30_000)]), ceiling=1_000_000, most_rounds=3)
SCALING = [
    BACKLOG, FLUSHERS, MANY_POOLS, IRQS_OFF,
    Row("keep-alive", "threads for 1,000 round trips with `keep_alive_ms` 0",
        sized("no-keep-alive", [("1000", WORKERS, 1000)]), unit="threads", ceiling=100, most_rounds=5),
]

MEMORY = Row("memory", "an empty pool, as its capacity grows",
             sized("memory", [(f"capacity-{capacity}", WORKERS, capacity) for capacity in (16, 1 << 24)]),
             guest=STOCK, unit="bytes", growth_limit=1.05, most_rounds=5)

ONE_CPU = DEFAULT_QUEUES | ONE_THREAD
INSTRUCTIONS = [
    counted(Row("burst", "a task of a burst", in_kernel(POOLS | ONE_CPU | ALONE, "burst", BURST, ms=20))),
    counted(Row("round-trip", "submit one and wait",
                in_kernel(POOLS | ALONE, "round-trip", ms=8) + either_wait(ONE_CPU, "round-trip", ms=8))),
    counted(Row("push-back", "push back a delayed task",
                in_kernel(POOLS | DEFAULT_QUEUES, "push-back", BURST, ms=8))),
    counted(Row("time-limits", "schedule and cancel a time limit",
                in_kernel(POOLS | DEFAULT_QUEUES, "time-limits", BURST, ms=8))),
]
COUNTED_SCALING = [counted(BACKLOG, 1.3), counted(FLUSHERS, 1.3), counted(IRQS_OFF)]


def crypt_row(cipher: str, direction: str, kib: int, depth: int, cpus: int) -> Row:
    targets = [(LOCAL, "local", "crypt-local -"), (PLAIN, "kpool", "crypt-plain -"),
               (STOCK_CRYPT, "stock", "crypt -"), (SAME_CPU_CRYPT, "stock-same-cpu", "crypt same_cpu_crypt")]
    return Row(f"crypt-{cipher}-{direction}-{kib}k-x{depth}-{cpus}cpu",
               f"{cipher}, {direction}, {kib} KiB, {depth} at a time from {'one CPU' if cpus == 1 else 'each CPU'}",
               [Entry(contender, name, "inline", f"crypt {target} {cipher} {direction} {kib * 1024} {depth} {cpus} 40")
                for contender, name, target in targets],
               [Floor(LOCAL, 0.9, STOCK_CRYPT), Floor(LOCAL, 0.9, SAME_CPU_CRYPT)])


NULL_CRYPT, AES_CRYPT = ([crypt_row(cipher, direction, kib, depth, cpus) for direction in ("read", "write")
                          for kib, depth in ((4, 1), (4, 32), (256, 4)) for cpus in (1, CPUS)]
                         for cipher in ("null", "aes"))
DM_CRYPT = [*NULL_CRYPT, *AES_CRYPT]
# The least geometric mean of the local pool's speed over stock's default, with the null cipher.
NULL_CRYPT_MEAN = 1.2

GROUPS = {"everyday": EVERYDAY, "groups": [*GROUPED, PRIORITY],
          "special": [HOGS, CROSSOVER], "scaling": SCALING, "programs": [*PROGRAMS, MEMORY],
          "instructions": INSTRUCTIONS, "icount-scaling": COUNTED_SCALING, "dm-crypt": DM_CRYPT}
ROWS = {row.name: row for group in GROUPS.values() for row in group}
