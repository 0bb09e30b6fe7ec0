# SPDX-License-Identifier: GPL-2.0
"""Every explicit ordering of the module, and how it is weakened.

A model catches each: its line in litmus/ has the comment "weaken: NAME", and gets the same edit as the module.
"""

import re
from dataclasses import dataclass

from bugs import Bug

# Each kind of ordering, and the same access without it.
WEAKER = {
    r"smp_store_release\(": "WRITE_ONCE(*",
    r"smp_load_acquire\(": "READ_ONCE(*",
    r"smp_(?:[rw]?mb\w*|acquire__after_ctrl_dep)\(": "barrier(",
    r"set_current_state\(": "__set_current_state(",
    r"wq_has_sleeper\(": "waitqueue_active(",
    r"(atomic\w*_(?:read|set))_(?:acquire|release)\(": r"\1(",
    r"(atomic\w*)_(?:acquire|release)\(": r"\1_relaxed(",
    r"(atomic\w*_dec)_and_test\(": r"0 == \1_return_relaxed(",
    r"(atomic\w*_(?:return|fetch_[a-z]+)|\w*xchg)\(": r"\1_relaxed(",
}
# Those too, and what else is ordered but has no rule there yet.
ORDERED = re.compile(r"\b(?:" + "|".join([
    *WEAKER, r"smp_(?:store_mb|cond_load_acquire)\(", r"\w*xchg\w*_(?:acquire|release)\(", r"test_and_\w+\(",
    r"atomic\w*_(?:and_test|unless\w*|not_zero|negative|if_positive)\(", r"\w+_bit_(?:unlock|acquire)\(",
    r"list_\w+_careful\(", r"rcu_assign_pointer\("]) + ")")


def weakened(text: str) -> str:
    for pattern, weaker in WEAKER.items():
        result, count = re.subn(rf"\b{pattern}", weaker, text, count=1)
        if count:
            return result
    raise ValueError(f"no rule weakens {text}")


@dataclass(frozen=True)
class Ordering:
    name: str
    file: str
    # Must stand exactly once in the file.
    text: str

    @property
    def bug(self) -> Bug:
        return Bug(self.name, self.file, self.text, weakened(self.text), [])


ORDERINGS = [
    Ordering("task-claim", "core/task.h", "atomic64_try_cmpxchg_acquire("),
    Ordering("task-release", "core/task.h", "atomic64_fetch_sub("),
    Ordering("task-move", "core/task.h", "atomic64_try_cmpxchg(&task->state, &state, (state &"),
    Ordering("task-is-pending", "core/task.h", "smp_acquire__after_ctrl_dep()"),
    Ordering("task-disable", "core/task.h", "atomic64_try_cmpxchg(&task->state, &state, state +"),
    Ordering("task-enable", "core/task.h", "atomic64_try_cmpxchg(&task->state, &state, state -"),
    Ordering("pool-gone", "pool/lookup.c", "smp_acquire__after_ctrl_dep()"),
    Ordering("group-move", "pool/member.c", "smp_store_release(&group->shard"),
    Ordering("group-is-on", "pool/pool.h", "smp_load_acquire(&group->shard"),
    Ordering("worker-move", "core/worker.c", "smp_store_release(&worker->context.shard"),
    Ordering("worker-lock", "pool/workers.c", "smp_load_acquire(&worker->context.shard"),
    Ordering("wait-end", "core/wait.c", "atomic_xchg("),
    Ordering("wait-ended", "core/wait.h", "smp_acquire__after_ctrl_dep()"),
    Ordering("wait-sleep", "core/wait.c", "atomic_fetch_or("),
    Ordering("worker-sleep", "core/idle.c", "xchg("),
    Ordering("hand-over", "core/idle.c", "smp_store_release(&sleeper->handed"),
    Ordering("handed", "core/worker.c", "smp_load_acquire(&worker->sleeper.handed"),
    Ordering("hand-taken", "core/worker.c", "smp_store_release(&worker->sleeper.handed"),
    Ordering("hand-count", "pool/workers.c", "smp_load_acquire(&worker->sleeper.handed"),
    Ordering("anchor-sleep", "core/anchor.c", "set_current_state(TASK_IDLE)"),
    Ordering("op-sleep", "ops/load.c", "set_current_state(TASK_INTERRUPTIBLE"),
    Ordering("help-ask", "pool/steal.c", "smp_mb__after_atomic()"),
    Ordering("future-resolve", "pool/future.c", "atomic_long_xchg("),
    Ordering("future-claim", "pool/future.c", "atomic_long_try_cmpxchg(&future->state, &state,\n"),
    Ordering("future-watch", "pool/future.c", "atomic_long_try_cmpxchg(&future->state, &state, watched)"),
    Ordering("future-done", "pool/future.c", "smp_acquire__after_ctrl_dep();\t/* pairs"),
    Ordering("future-waited", "pool/future.c", "smp_acquire__after_ctrl_dep();\t/* as in"),
    Ordering("state-advance", "pool/lifecycle.c", "smp_store_release(&pool->life.state"),
    Ordering("state-read", "pool/lookup.c", "smp_load_acquire(&pool->life.state"),
    Ordering("holds-close", "pool/lifecycle.c", "atomic_dec_return(&pool->life.holds"),
    Ordering("holds-leave", "pool/policy.c", "atomic_dec_and_test(&pool->life.holds"),
    Ordering("tenant-leave", "pool/tenants.h", "atomic_dec_return_release(&tenant->visits"),
    Ordering("tenant-close", "pool/tenants.c", "atomic_cmpxchg(&tenant->visits"),
    Ordering("client-attach", "dev/file.c", "smp_store_release(&client->pool"),
    Ordering("client-pool", "dev/client.h", "smp_load_acquire(&client->pool"),
]

# Counts that order nothing. The kernel has no relaxed form of these calls.
NOT_RELIED_ON = [
    ("pool/subscribe.c", "atomic_add_unless(&pool->subscribers"),
    ("pool/tenants.h", "atomic_inc_not_zero(&tenant->visits"),
]
