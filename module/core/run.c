// SPDX-License-Identifier: GPL-2.0
/* One submit from its beginning to its end, on a worker or on a visiting thread. */

#include "run.h"

/* Make the run of a periodic task its last. */
void kpool_stop_repeating(struct kpool_run *run)
{
	kpool_set_run_flags(run, KPOOL_RUN_LAST, KPOOL_RUN_REPEATS);
	kpool_move_task_waits(run->task, run);
	run->task->periodic = false;
	kpool_release(run->task);
}

static void kpool_report(struct kpool *pool, struct kpool_run *run, int result)
	__must_hold(&pool->idle.lock)
{
	if (unlikely(run->flags & KPOOL_RUN_REPEATS)) {
		if (pool->state == KPOOL_RUNNING) {
			kpool_repeat(pool, run->task);
			return;
		}
		kpool_stop_repeating(run);
	}
	if (!run->done)
		return;
	if (unlikely(run->flags & KPOOL_RUN_LAST))
		result = -ECANCELED;
	if (run->flags & KPOOL_RUN_ERRAND)
		hlist_del_init(&run->node);

	if (!kpool_backlogged(pool))
		kpool_rebalance(pool);
	kpool_unlock(pool);
	if (likely(run->on_worker))
		run->done(run->task, result);
	else
		kpool_call_done_unsignalled(run, result);
	kpool_lock_to_work(pool);
}

/*
 * The submit is counted under its outcome: call done, drop the busy record, and
 * let whatever waited for that go on.
 */
void kpool_finish(struct kpool *pool, struct kpool_run *run, int result)
{
	struct kpool_task *task = run->task;

	for (;;) {
		kpool_report(pool, run, result);
		kpool_end_run(pool, run);
		if (unlikely(run->flags & KPOOL_RUN_REFUSING))
			pool->refusers--;

		/* The task is alive only if it is pending again. */
		if (likely(!(run->flags & KPOOL_RUN_FOLLOWED)))
			break;
		if (task->place == KPOOL_AT_PARKED) {
			/* Others have first call on the slot, and a lowered max on the worker. */
			kpool_close_intake(pool);
			kpool_rebalance(pool);
			kpool_unpark(pool, task);
			break;
		}
		/* A shutdown ended that submit, and left its done to us. */
		kpool_begin(pool, run, task, KPOOL_RUN_DROPPED);
		result = -ECANCELED;
	}
	if (!kpool_backlogged(pool))
		kpool_rebalance(pool);
}
