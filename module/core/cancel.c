// SPDX-License-Identifier: GPL-2.0
/* Taking a task back, and keeping it out. */

#include <linux/export.h>

#include "run.h"

/* Take a ready, queued or parked task off its list and out of that count. */
void kpool_unlink(struct kpool *pool, struct kpool_task *task)
{
	if (pool->queue == &task->node)
		pool->queue = task->node.next;
	list_del(&task->node);
	if (task->place == KPOOL_AT_READY)
		kpool_free_slot(pool);
	else
		pool->queued--;
}

/*
 * Leave a pending task claimed, with its waiters, but nowhere. It is not at
 * KPOOL_AT_REPEAT. kpool_rebalance() must follow.
 */
void kpool_withdraw(struct kpool *pool, struct kpool_task *task, struct kpool_run *run)
{
	if (task->place == KPOOL_AT_TIMER) {
		timerqueue_del(&pool->deadlines, &kpool_as_delayed(task)->timer);
		return;
	}

	if (task->place == KPOOL_AT_DOOMED) {
		list_del(&task->node);
	} else {
		kpool_unlink(pool, task);
		pool->count.cancelled++;
	}
	if (run)
		kpool_set_run_flags(run, 0, KPOOL_RUN_FOLLOWED);
	kpool_end_submit(pool, task->epoch);
}

static bool kpool_cancel_locked(struct kpool *pool, struct kpool_task *task, struct kpool_run *run)
{
	HLIST_HEAD(waiters);

	if (!kpool_is_pending(pool, task))
		return false;
	if (task->place == KPOOL_AT_REPEAT) {
		kpool_stop_repeating(run);
		return false;
	}

	kpool_withdraw(pool, task, run);
	if (run)
		kpool_move_task_waits(task, run);
	/* A woken waiter may reuse the task at once, so let go of it first. */
	hlist_move_list(&task->waiters, &waiters);
	task->periodic = false;
	kpool_release(task);
	kpool_end_task_waits(&waiters);
	kpool_rebalance(pool);
	return true;
}

/* Before the cancel, which lets blocked submitters in: one of them may hold this task. */
static void kpool_count_disable(struct kpool_task *task)
{
	if (!WARN_ON_ONCE(task->disabled == U16_MAX))
		WRITE_ONCE(task->disabled, task->disabled + 1);
}

static bool kpool_cancel_and_return(struct kpool *pool, struct kpool_task *task, bool disable)
{
	unsigned long flags = kpool_lock_irqsave(pool);
	bool cancelled;

	if (disable)
		kpool_count_disable(task);
	cancelled = kpool_cancel_locked(pool, task, kpool_find_run(pool, task));
	kpool_unlock_irqrestore(pool, flags);
	return cancelled;
}

static bool kpool_cancel_and_wait(struct kpool *pool, struct kpool_task *task, bool disable)
{
	struct kpool_run *run;
	bool cancelled;

	might_sleep();
	kpool_lock(pool);
	if (disable)
		kpool_count_disable(task);
	run = kpool_find_run(pool, task);
	if (!run || run->thread == current) {
		cancelled = kpool_cancel_locked(pool, task, run);
		kpool_unlock(pool);
		return cancelled;
	}

	pool->refusers += !(run->flags & KPOOL_RUN_REFUSING);
	kpool_set_run_flags(run, KPOOL_RUN_REFUSING, 0);
	cancelled = kpool_cancel_locked(pool, task, run);
	kpool_wait_and_unlock(pool, task, TASK_UNINTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
	return cancelled;
}

/**
 * kpool_cancel() - take back a submit that has not begun
 * @pool: the pool
 * @task: the task, which the caller keeps alive meanwhile
 *
 * Its place in the queue is free at once, and its done is not called. An earlier
 * submit of the same task may still be running. A periodic task that is in a run
 * has begun: that run is its last, and done follows with %-ECANCELED.
 *
 * Context: Wherever wake_up() may be called. Calls no callback, and waits for none.
 * Return: True if a submit was taken back.
 */
bool kpool_cancel(struct kpool *pool, struct kpool_task *task)
{
	return kpool_cancel_and_return(pool, task, false);
}
EXPORT_SYMBOL_GPL(kpool_cancel);

/**
 * kpool_cancel_sync() - cancel a task, and wait out its run and done
 * @pool: the pool
 * @task: the task, which the caller keeps alive meanwhile
 *
 * Meanwhile the task is refused with %-ECANCELED, so this stops one that submits
 * itself again. From the task itself, this is kpool_cancel().
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: As kpool_cancel().
 */
bool kpool_cancel_sync(struct kpool *pool, struct kpool_task *task)
{
	return kpool_cancel_and_wait(pool, task, false);
}
EXPORT_SYMBOL_GPL(kpool_cancel_sync);

/**
 * kpool_disable() - cancel a task, and refuse it until kpool_enable()
 * @pool: the pool; all calls that disable or enable one task name the same
 * @task: the task
 *
 * Submits fail with %-ECANCELED. Calls nest, up to 65535 deep.
 *
 * Context: Wherever wake_up() may be called.
 * Return: As kpool_cancel().
 */
bool kpool_disable(struct kpool *pool, struct kpool_task *task)
{
	return kpool_cancel_and_return(pool, task, true);
}
EXPORT_SYMBOL_GPL(kpool_disable);

/**
 * kpool_disable_sync() - disable a task, and wait out its run and done
 * @pool: the pool
 * @task: the task
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: As kpool_cancel().
 */
bool kpool_disable_sync(struct kpool *pool, struct kpool_task *task)
{
	return kpool_cancel_and_wait(pool, task, true);
}
EXPORT_SYMBOL_GPL(kpool_disable_sync);

/**
 * kpool_enable() - undo one kpool_disable()
 * @pool: the pool
 * @task: the task; this does not submit it
 *
 * Context: Wherever wake_up() may be called.
 * Return: True if the task can be submitted again.
 */
bool kpool_enable(struct kpool *pool, struct kpool_task *task)
{
	unsigned long flags = kpool_lock_irqsave(pool);
	bool enabled = task->disabled <= 1;

	if (task->disabled)
		WRITE_ONCE(task->disabled, task->disabled - 1);
	kpool_unlock_irqrestore(pool, flags);
	return enabled;
}
EXPORT_SYMBOL_GPL(kpool_enable);
