// SPDX-License-Identifier: GPL-2.0
/* One submit from its beginning to its end, on a worker or on a visiting thread. */

#include <linux/sched/signal.h>

#include "pool.h"
#include "trace.h"

/* @task is pending and on no list. From here on, only @run speaks for this submit. */
void kpool_begin(struct kpool *pool, struct kpool_run *run, struct kpool_task *task,
		 unsigned int run_flags)
{
	run->task = task;
	run->run = task->run;
	run->done = task->done;
	run->epoch = task->epoch;
	hlist_add_head(&run->node, kpool_bucket(pool, task));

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

/* Make the run of a periodic task its last. */
void kpool_stop_repeating(struct kpool_run *run)
{
	kpool_set_run_flags(run, KPOOL_RUN_LAST, KPOOL_RUN_REPEATS);
	kpool_move_task_waits(run->task, run);
	run->task->periodic = false;
	kpool_release(run->task);
}

/* Interrupts are sent under the lock and only to the body, so none comes after this. */
static void kpool_leave_body(struct kpool_run *run)
{
	kpool_set_run_flags(run, 0, KPOOL_RUN_BODY | KPOOL_RUN_INTERRUPTED);
	run->label = NULL;
	if (unlikely(task_sigpending(current)) && run->on_worker)
		flush_signals(current);
}

/* Call the task's run, between the hooks. */
int kpool_call(struct kpool *pool, struct kpool_run *run, unsigned long *flags)
	__must_hold(&pool->idle.lock)
{
	struct kpool_task *task = run->task;
	int result;

	kpool_unlock(pool, *flags);
	if (unlikely(pool->hooks.before_execute))
		pool->hooks.before_execute(pool, task);
	trace_kpool_start(pool, run);
	result = run->run(task);
	trace_kpool_end(pool, run, result);
	*flags = kpool_lock(pool);
	kpool_leave_body(run);

	if (unlikely(pool->hooks.after_execute)) {
		kpool_unlock(pool, *flags);
		pool->hooks.after_execute(pool, task, result);
		*flags = kpool_lock(pool);
	}
	return result;
}

/* A due submit that was accepted in @epoch has ended, in whatever way. */
inline void kpool_end_submit(struct kpool *pool, u32 epoch)
{
	pool->outstanding--;
	if (unlikely(!list_empty(&pool->flushers)))
		kpool_tell_flushers(pool, epoch);
}

static void kpool_report(struct kpool *pool, struct kpool_run *run, int result,
			 unsigned long *flags)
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

	kpool_rebalance(pool);
	kpool_unlock(pool, *flags);
	if (likely(run->on_worker))
		run->done(run->task, result);
	else
		kpool_call_done_unsignalled(run, result);
	*flags = kpool_lock(pool);
}

/*
 * The submit is counted under its outcome: call done, drop the busy record, and
 * let whatever waited for that go on.
 */
void kpool_finish(struct kpool *pool, struct kpool_run *run, int result, unsigned long *flags)
{
	struct kpool_task *task = run->task;

	for (;;) {
		kpool_report(pool, run, result, flags);
		hlist_del(&run->node);
		kpool_end_submit(pool, run->epoch);
		if (!hlist_empty(&run->waiters))
			kpool_end_task_waits(&run->waiters);

		/* The task is alive only if it is pending again. */
		if (likely(!(run->flags & KPOOL_RUN_FOLLOWED)))
			break;
		if (task->place == KPOOL_AT_PARKED) {
			/* Others have first call on the slot, and a lowered max on the worker. */
			kpool_rebalance(pool);
			kpool_unpark(pool, task);
			break;
		}
		/* A shutdown ended that submit, and left its done to us. */
		kpool_begin(pool, run, task, KPOOL_RUN_DROPPED);
		result = -ECANCELED;
	}
	run->task = NULL;
	kpool_rebalance(pool);
}
