# SPDX-License-Identifier: GPL-2.0
"""Realistic bugs, each one edit of the module, for tests/measure/plant."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bug:
    name: str
    file: str
    # Must stand exactly once in the file.
    right: str
    wrong: str
    # Arguments of tests/run for the quickest test that should notice.
    suspect: list[str]


def stock(part: str, test: str) -> list[str]:
    return ["--kernel", "6.12", "--with", f"tests/{part}", test]


def kunit(suite: str) -> list[str]:
    return ["--kernel", "debug", "--with", "tests/kunit", "--append", f"kunit.filter_glob=*{suite}", "tests/kunit"]


TORTURE = ["--append", "TORTURE_STALL=20", *stock("torture", "torture.sh")]
CONFORMANCE = stock("conformance", "conformance")

BUGS = [
    Bug("queue-bound-off-by-one", "core/pool.h",
        "pool->queued < pool->config.queue_capacity ||",
        "pool->queued <= pool->config.queue_capacity ||", CONFORMANCE),
    Bug("atomic-submit-wakes-nobody", "core/admit.c",
        "err);\n\tkpool_unlock_irqrestore(pool, flags);",
        "err);\n\tspin_unlock_irqrestore(&pool->idle.lock, flags);", TORTURE),
    Bug("wake-up-is-not-passed-on", "core/run.h",
        "int result;\n\n\tkpool_unlock(pool);",
        "int result;\n\n\tspin_unlock_irq(&pool->idle.lock);", TORTURE),
    Bug("no-recheck-after-timeout", "core/policy.c",
        "if (blocked.waiter.ended)", "if (!err)", TORTURE),
    Bug("no-recheck-after-reject-hook", "core/policy.c",
        "err = kpool_admit(pool, task);", "err = -EAGAIN;", kunit("hooks")),
    Bug("signal-outlives-its-run", "core/run.h",
        "flush_signals(current);", "barrier();", TORTURE),
    Bug("intake-does-not-park", "core/intake.c",
        "if (unlikely(run))", "if (false)", TORTURE),
    Bug("intake-is-never-emptied", "core/balance.c",
        "if (!pool->intake_open)", "if (true)", TORTURE),
    Bug("flush-counts-later-submits", "core/run.h",
        "(s32)(flusher->epoch - epoch) >= 0 && ", "", TORTURE),
    Bug("cancel-does-not-rebalance", "core/cancel.c",
        "kpool_end_task_waits(&waiters);\n\tkpool_rebalance(pool);",
        "kpool_end_task_waits(&waiters);", TORTURE),
    Bug("stop-forgets-parked-tasks", "core/lifecycle.c",
        " ?: kpool_first_of(&pool->parked)", "", kunit("states")),
    Bug("timer-outlives-its-pool", "core/pool.c",
        "timer_delete_sync(&pool->expiry_timer);", "", TORTURE),
    Bug("failed-start-is-not-retried", "core/manager.c",
        "queue_delayed_work(kpool_wq, &pool->manager,", "(void)(", TORTURE),
    Bug("detached-request-is-posted", "dev/request.c",
        "req->detached || ", "", TORTURE),
    Bug("failed-create-leaks", "registry.c",
        "free:\n\tkfree(entry);", "free:", kunit("creation")),
]
