/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of a run that every task takes, inline for the worker's loop. run.c has the rest. */
#ifndef KPOOL_RUN_H
#define KPOOL_RUN_H

#include <linux/sched/signal.h>

#include "pool.h"
#include "trace.h"

/* @task is pending and on no list. From here on, only @run speaks for this submit. */
static __always_inline void kpool_begin(struct kpool *pool, struct kpool_run *run,
					struct kpool_task *task, unsigned int run_flags)
{
	run->task = task;
	run->run = task->run;
	run->done = task->done;
	run->epoch = task->epoch;
	hlist_add_head(&run->node, kpool_bucket(pool, task));

	if (task->errand)
		run_flags |= KPOOL_RUN_ERRAND;
	if (unlikely(task->periodic)) {
		/* The whole series is one submit, so the task stays pending. */
		task->place = KPOOL_AT_REPEAT;
		run_flags |= KPOOL_RUN_REPEATS;
	} else {
		if (!hlist_empty(&task->waiters))
			kpool_move_task_waits(task, run);
		kpool_release(task);
	}
	WRITE_ONCE(run->flags, run_flags);
}

/* Interrupts are sent under the lock and only to the body, so none comes after this. */
static __always_inline void kpool_leave_body(struct kpool_run *run)
{
	kpool_set_run_flags(run, 0, KPOOL_RUN_BODY | KPOOL_RUN_INTERRUPTED);
	if (unlikely(task_sigpending(current)) && run->on_worker)
		flush_signals(current);
}

/* Call the task's run, between the hooks. */
static __always_inline int kpool_call(struct kpool *pool, struct kpool_run *run)
	__must_hold(&pool->idle.lock)
{
	struct kpool_task *task = run->task;
	int result;

	kpool_unlock(pool);
	if (unlikely(pool->hooks.before_execute))
		pool->hooks.before_execute(pool, task);
	trace_kpool_start(pool, run);
	result = run->run(task);
	trace_kpool_end(pool, run, result);
	kpool_lock_to_work(pool);
	kpool_leave_body(run);

	if (unlikely(pool->hooks.after_execute)) {
		kpool_unlock(pool);
		pool->hooks.after_execute(pool, task, result);
		kpool_lock_to_work(pool);
	}
	return result;
}

/* A due submit that was accepted in @epoch has ended, in whatever way. */
static __always_inline void kpool_end_submit(struct kpool *pool, u32 epoch)
{
	struct kpool_flusher *flusher, *next;

	pool->outstanding--;
	list_for_each_entry_safe(flusher, next, &pool->flushers, node) {
		if ((s32)(flusher->epoch - epoch) >= 0 && unlikely(!--flusher->left)) {
			list_del(&flusher->node);
			kpool_end_wait(&flusher->waiter);
		}
	}
}

/*
 * Whether tasks wait for a worker and nothing else is afoot. Until its settings change,
 * kpool_rebalance() has nothing to do for such a pool.
 */
static __always_inline bool kpool_backlogged(struct kpool *pool)
{
	return kpool_first_queued(pool) && pool->active == pool->size &&
	       pool->size <= pool->config.max_size && pool->state == KPOOL_RUNNING &&
	       !pool->room_wanted && list_empty(&pool->blocked);
}

/* Drop the busy record, and let whoever waited for it go on. */
static __always_inline void kpool_end_run(struct kpool *pool, struct kpool_run *run)
{
	hlist_del_init(&run->node);
	run->task = NULL;
	kpool_end_submit(pool, run->epoch);
	if (!hlist_empty(&run->waiters))
		kpool_end_task_waits(&run->waiters);
}

#endif /* KPOOL_RUN_H */
