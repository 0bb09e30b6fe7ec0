/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a task is, and the claim on it.
 *
 * task->state names the shard that the task last went to, by number, so that it may
 * outlive the pool. That is the only shard of that pool on which it can be pending or
 * running. While the task is pending, only holders of that shard's lock write its
 * other private fields.
 */
#ifndef KPOOL_TASK_H
#define KPOOL_TASK_H

#include <linux/bits.h>
#include <linux/kpool.h>

#include "debug.h"

#define KPOOL_STATE_PENDING	BIT_ULL(0)
#define KPOOL_STATE_DISABLE	BIT_ULL(1)
#define KPOOL_STATE_DISABLED	GENMASK_ULL(16, 1)	/* how often */
#define KPOOL_STATE_CPU		GENMASK_ULL(30, 17)	/* the shard's, in a local pool */
#define KPOOL_STATE_LOCAL	BIT_ULL(31)
#define KPOOL_STATE_ID		GENMASK_ULL(63, 32)	/* the pool's; 0 for none */
#define KPOOL_STATE_POOL	(KPOOL_STATE_ID | KPOOL_STATE_LOCAL)
#define KPOOL_STATE_SHARD	(KPOOL_STATE_POOL | KPOOL_STATE_CPU)

/* task->place, while it is pending. */
enum kpool_place {
	KPOOL_AT_STAGING,	/* on the staging list, or come from there */
	KPOOL_AT_WORKLIST,
	KPOOL_AT_PARKED,	/* had its turn, and waits for its own earlier run */
	KPOOL_AT_HELD,		/* waits for its owner to put it on the worklist */
	KPOOL_AT_DROPPED,	/* will not run; its done waits for its own earlier run */
	KPOOL_AT_RUN,		/* in a run, through which its owner keeps it pending */
	KPOOL_AT_ENDED,		/* has its result, and its owner holds back its done */
	KPOOL_AT_TIMER,		/* its owner's, and not in hand yet */
	KPOOL_AT_COLLECTED,	/* its owner's, and not in hand any more */
};

/* task->flags. A run begins with a copy. */
#define KPOOL_TASK_SERIES	BIT(0)	/* these two are its owner: see kpool_ops.owners */
#define KPOOL_TASK_MEMBER	BIT(1)
#define KPOOL_TASK_OWNER	(KPOOL_TASK_SERIES | KPOOL_TASK_MEMBER)
#define KPOOL_TASK_REQUEST	BIT(2)	/* see struct kpool_labelled_task */
#define KPOOL_TASK_FOLLOWS	BIT(3)	/* its earlier submit has not ended */
#define KPOOL_TASK_PAUSES	BIT(4)	/* parked, and no other task may pass it */
#define KPOOL_TASK_WAITED	BIT(5)	/* may have waiters */
#define KPOOL_TASK_LATE		BIT(6)	/* armed during a drain, which ignores it */
#define KPOOL_TASK_UNWANTED	BIT(7)	/* cancelled with its group */

static inline u64 kpool_task_state(const struct kpool_task *task)
{
	return atomic64_read(&task->state);
}

static inline bool kpool_same_pool(u64 state, u64 tag)
{
	return !((state ^ tag) & KPOOL_STATE_POOL);
}

static inline bool kpool_task_is_pending_on(const struct kpool_task *task, u64 tag)
{
	if ((kpool_task_state(task) & ~KPOOL_STATE_DISABLED) == (tag | KPOOL_STATE_PENDING))
		return true;
	/* Its last run may have ended under another shard's lock; pairs with kpool_task_move(). */
	smp_acquire__after_ctrl_dep();
	return false;
}

/* Why the shard @tag cannot claim a task in @state. -ESTALE: another of its pool has it. */
static __always_inline int kpool_task_check(const struct kpool_task *task, u64 state, u64 tag)
{
	if (unlikely(state && state != tag)) {
		if (kpool_same_pool(state, tag) && (state & KPOOL_STATE_SHARD) != tag)
			return -ESTALE;
		if (state & KPOOL_STATE_PENDING)
			return kpool_same_pool(state, tag) ? -EBUSY : -EXDEV;
		if (state & KPOOL_STATE_DISABLED)
			return -ECANCELED;
	}
	return likely(task->run) ? 0 : -EINVAL;
}

/*
 * Make a task pending, or say why not. Two pools' locks do not exclude each other, so
 * this acquires the private fields, and kpool_task_release() releases them.
 */
static __always_inline int kpool_task_claim(struct kpool_task *task, u64 tag)
{
	s64 state = kpool_task_state(task);

	do {
		int err = kpool_task_check(task, state, tag);

		if (unlikely(err))
			return err;
	} while (!atomic64_try_cmpxchg_acquire(&task->state, &state, tag | KPOOL_STATE_PENDING));
	kpool_debug_pending(task);
	return 0;
}

static __always_inline void kpool_task_release(struct kpool_task *task)
{
	kpool_debug_idle(task);
	task->flags &= KPOOL_TASK_REQUEST;
	/* Also before the run's reads, for a driver that goes by kpool_pending(). */
	atomic64_fetch_sub(KPOOL_STATE_PENDING, &task->state);
}

/* Under the lock of the shard that @state names, where it is not running. Releases its runs. */
static inline bool kpool_task_move(struct kpool_task *task, s64 state, u64 tag)
{
	return !(state & KPOOL_STATE_PENDING) &&
	       atomic64_try_cmpxchg(&task->state, &state, (state & KPOOL_STATE_DISABLED) | tag);
}

static inline void kpool_task_disable(struct kpool_task *task)
{
	s64 state = kpool_task_state(task);

	while (!WARN_ON_ONCE((state & KPOOL_STATE_DISABLED) == KPOOL_STATE_DISABLED) &&
	       !atomic64_try_cmpxchg(&task->state, &state, state + KPOOL_STATE_DISABLE))
		;
}

/* Returns whether that was the last disable, or there was none. */
static inline bool kpool_task_enable(struct kpool_task *task)
{
	s64 state = kpool_task_state(task);

	while ((state & KPOOL_STATE_DISABLED) &&
	       !atomic64_try_cmpxchg(&task->state, &state, state - KPOOL_STATE_DISABLE))
		;
	return (state & KPOOL_STATE_DISABLED) <= KPOOL_STATE_DISABLE;
}

#endif /* KPOOL_TASK_H */
