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


def native(part: str, test: str, append: str = "", cpus: int = 2) -> list[str]:
    return ["--kernel", "native", "--cpus", str(cpus), "--with", f"tests/{part}", "--append", append, test]


def kunit(suite: str, cpus: int = 2) -> list[str]:
    return native("kunit", "tests/kunit", f"kpool_kunit.guard_seconds=5 kunit.filter_glob=kpool_{suite}", cpus)


def on_debug(arguments: list[str]) -> list[str]:
    return ["--kernel", "debug", *arguments[2:]]


TORTURE = native("torture", "torture.sh", "TORTURE_STALL=20")
CONFORMANCE = native("conformance", "conformance")

BUGS = [
    Bug("queue-bound-off-by-one", "pool/admit.c",
        "kpool_nr_backlog(pool) < config->queue_capacity && size",
        "kpool_nr_backlog(pool) <= config->queue_capacity && size", CONFORMANCE),
    Bug("submit-on-credit-wakes-nobody", "pool/submit.c",
        "kpool_unlock_after_submit(shard, err || mode->when_full == KPOOL_FULL_IGNORE ? NULL : task);",
        "__kpool_shard_unlock(shard);", on_debug(kunit("admission"))),
    Bug("wake-up-is-not-passed-on", "core/worker.c",
        "kpool_shard_unlock(context->shard);", "__kpool_shard_unlock(context->shard);", on_debug(kunit("admission"))),
    Bug("surplus-sleeper-is-handed-a-task", "core/hand_over.c",
        "(worker) || kpool_worker_is_called(worker) ||", "(worker) ||", kunit("many_wakers")),
    Bug("handed-task-runs-at-the-wrong-priority", "core/hand_over.c",
        "if (kpool_worker_must_yield(worker) || ", "if (", kunit("many_wakers")),
    Bug("handed-task-never-seems-asleep", "pool/workers.c",
        "!smp_load_acquire(&worker->sleeper.handed)", "!worker->sleeper.kept", kunit("many_wakers")),
    Bug("no-recheck-after-timeout", "pool/policy.c",
        "return kpool_wait_ended(&submit->waiter) ? submit->result : err;",
        "return err ?: submit->result;", TORTURE),
    Bug("no-recheck-after-reject-hook", "pool/policy.c",
        "submit->task);\n\t\terr = kpool_admit_or_recheck(pool, submit);", "submit->task);", kunit("hooks")),
    Bug("signal-outlives-its-run", "core/step.h",
        "flush_signals(current);", "barrier();", kunit("interrupts")),
    Bug("staged-task-overlaps-itself", "core/shard.c",
        "for (; busy && count; count--)", "for (; busy && false; count--)", kunit("backlog")),
    Bug("staging-list-stays-open", "core/shard.h",
        "if (unlikely(shard->staging_open))", "if (false)", kunit("backlog")),
    Bug("flush-misses-an-earlier-epoch", "core/flush.c",
        "if (epochs->in_closed > 1)", "if (false)", TORTURE),
    Bug("cancel-does-not-rebalance", "pool/cancel.c",
        "kpool_shard_unlock_and_notify(shard);", "kpool_shard_unlock(shard);", kunit("policies")),
    Bug("stop-forgets-parked-tasks", "core/queue.c",
        "*task = kpool_first_of(&queue->parked);", "*task = NULL;", TORTURE),
    # Only on one CPU is a grace period over before that timer has fired.
    Bug("timer-outlives-its-pool", "pool/pool.c",
        "timer_delete_sync(&pool->monitor.timer);", "", on_debug(kunit("states", 1))),
    Bug("failed-start-has-no-pause", "core/threads.c",
        "threads->retry_at = jiffies + threads->backoff;", "threads->retry_at = jiffies;", kunit("hooks")),
    Bug("detached-request-is-posted", "dev/request.c",
        "req->detached || ", "", TORTURE),
    Bug("failed-create-leaks", "pool/registry.c",
        "kpool_put(pool);\n\treturn ERR_PTR(err);", "return ERR_PTR(err);", on_debug(kunit("creation"))),
    Bug("steal-skips-a-starving-queue", "pool/steal.c",
        "|| !kpool_starves(shard))\n", "|| true)\n", kunit("cpus_queues_local", 4)),
    Bug("credit-is-lent-twice", "pool/credit.c",
        "tasks -= even * count + odd;", "tasks -= even * count;", kunit("cpus_queues_local", 4)),
    Bug("group-calls-dones-out-of-order", "pool/member.c",
        "if ((group->flags & KPOOL_GROUP_IN_ORDER) &&", "if ((group->flags & KPOOL_GROUP_SERIAL) &&", TORTURE),
    Bug("group-wait-loses-its-place", "pool/member.c",
        "kpool_repoint_waiters(group, link, link->prev);",
        "kpool_repoint_waiters(group, link, &group->members);", TORTURE),
    Bug("timer-forgets-unsorted-deadlines", "pool/timers.c",
        "min(delayed->timer.expires, timers->sort_at) : timers->sort_at;",
        "delayed->timer.expires : KTIME_MAX;", kunit("delayed")),
]
