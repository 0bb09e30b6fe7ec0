// SPDX-License-Identifier: GPL-2.0
/* Taking a task back, keeping it out, and asking it to stop. */

#include <linux/device.h>
#include <linux/export.h>

#include "pool.h"

/* With the lock of kpool_lock_task(). */
static bool kpool_take_back(struct kpool_shard *shard, struct kpool_task *task)
{
	if (!kpool_task_is_pending_on(task, shard->tag) ||
	    (unlikely(shard->abandoned) && !(task->flags & KPOOL_TASK_REQUEST)))
		return false;
	if (task->place == KPOOL_AT_RUN && (task->flags & KPOOL_TASK_SERIES)) {
		kpool_series_stop(shard, task);
		return false;
	}

	if (task->place == KPOOL_AT_TIMER) {
		kpool_timer_del(shard, kpool_as_delayed(task));
	} else {
		if (task->place > KPOOL_AT_DROPPED ||
		    ((task->flags & KPOOL_TASK_MEMBER) && !kpool_member_may_leave(task)))
			return false;
		kpool_withdraw(shard, task);
	}
	if (task->flags & KPOOL_TASK_MEMBER)
		kpool_member_leave(shard, task);
	kpool_series_mark(shard, task, false);
	kpool_pass_waits(shard, task, true);
	return true;
}

static bool kpool_cancel_and_unlock(struct kpool_shard *shard, struct kpool_task *task)
	__releases(shard)
{
	unsigned int outstanding = shard->epochs.outstanding;
	bool cancelled = kpool_take_back(shard, task);

	if (shard->epochs.outstanding != outstanding)
		kpool_shard_unlock_and_notify(shard);
	else
		kpool_shard_unlock(shard);
	return cancelled;
}

static bool kpool_cancel_on(struct kpool *pool, struct kpool_task *task)
{
	return kpool_cancel_and_unlock(kpool_lock_task(pool, task, NULL), task);
}

/* Make @call on @pool; or with NULL on the one that @task last went to, if there is one. */
static bool kpool_call_on(struct kpool *pool, struct kpool_task *task,
			  bool (*call)(struct kpool *pool, struct kpool_task *task))
{
	bool ret;

	if (pool)
		return call(pool, task);
	pool = kpool_get_last(task);
	if (!pool)
		return false;
	ret = call(pool, task);
	kpool_put(pool);
	return ret;
}

/* Whether it is running on another thread, or has a group that may keep it. */
static bool kpool_may_outlast_cancel(struct kpool_shard *shard, struct kpool_task *task)
{
	struct kpool_run *run = kpool_busy_find(&shard->busy, task);

	if (run)
		return run->thread != current;
	return kpool_task_is_pending_on(task, shard->tag) && (task->flags & KPOOL_TASK_MEMBER);
}

static bool kpool_cancel_sync_on(struct kpool *pool, struct kpool_task *task)
{
	struct kpool_shard *shard = kpool_lock_task(pool, task, NULL);
	long timeout = MAX_SCHEDULE_TIMEOUT;
	bool cancelled;
	int err;

	if (!kpool_may_outlast_cancel(shard, task))
		return kpool_cancel_and_unlock(shard, task);
	/* A destroy does not wait for this call, once the task has ended. */
	kpool_get(pool);
	kpool_shard_unlock(shard);

	kpool_task_disable(task);
	cancelled = kpool_cancel_on(pool, task);
	err = kpool_wait_and_unlock(kpool_lock_task(pool, task, NULL), task, TASK_UNINTERRUPTIBLE,
				    &timeout, KPOOL_WAIT_BEGUN);
	WARN_ONCE(err, "kpool: %s: %ps cannot be waited out by a task that its group has ahead of it\n",
		  kpool_name(pool), task->run);
	kpool_task_enable(task);
	kpool_put(pool);
	return cancelled;
}

/**
 * kpool_cancel() - take back a submit that has not begun
 * @pool: the pool, or NULL for the one that the task last went to, if any
 * @task: the task, which the caller keeps alive meanwhile
 *
 * Its place in the queue is free at once, and its done is not called. An earlier
 * submit of the same task may still be running. A periodic task that is in a run
 * has begun: that run is its last, and done follows with %-ECANCELED. The first task of
 * a %KPOOL_GROUP_IN_ORDER group counts as begun once the second has run.
 *
 * Context: Wherever wake_up() may be called. Calls no callback, and waits for none.
 * Return: True if a submit was taken back.
 */
bool kpool_cancel(struct kpool *pool, struct kpool_task *task)
{
	return kpool_call_on(pool, task, kpool_cancel_on);
}
EXPORT_SYMBOL_GPL(kpool_cancel);

/**
 * kpool_cancel_sync() - cancel a task, and wait out its run and done
 * @pool: as for kpool_cancel(). If the task is on another, the kernel log says so, and
 *	it is cancelled there.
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
	if (task->run)
		kpool_will_wait(NULL, task->run, MAX_SCHEDULE_TIMEOUT);
	if (pool && kpool_misdirected(pool, task, "a cancel"))
		pool = NULL;
	return kpool_call_on(pool, task, kpool_cancel_sync_on);
}
EXPORT_SYMBOL_GPL(kpool_cancel_sync);

/**
 * kpool_disable() - cancel a task, and refuse it until kpool_enable()
 * @pool: as for kpool_cancel()
 * @task: the task
 *
 * Submits to any pool fail with %-ECANCELED. Calls nest, up to 65535 deep.
 *
 * Context: Wherever wake_up() may be called.
 * Return: As kpool_cancel().
 */
bool kpool_disable(struct kpool *pool, struct kpool_task *task)
{
	kpool_task_disable(task);
	return kpool_cancel(pool, task);
}
EXPORT_SYMBOL_GPL(kpool_disable);

/**
 * kpool_disable_sync() - disable a task, and wait out its run and done
 * @pool: as for kpool_cancel_sync()
 * @task: the task
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: As kpool_cancel().
 */
bool kpool_disable_sync(struct kpool *pool, struct kpool_task *task)
{
	kpool_task_disable(task);
	return kpool_cancel_sync(pool, task);
}
EXPORT_SYMBOL_GPL(kpool_disable_sync);

static void kpool_devm_disable(void *task)
{
	kpool_disable_sync(NULL, task);
}

/**
 * devm_kpool_task_init() - set up a task that is stopped for good when a driver detaches
 * @dev: the device
 * @task: as for kpool_task_init()
 * @run: likewise
 * @done: likewise
 *
 * Managed resources go in reverse order: call this after acquiring what the task uses.
 *
 * Context: Process context; sleeps.
 * Return: 0, or %-ENOMEM.
 */
int devm_kpool_task_init(struct device *dev, struct kpool_task *task,
			 int (*run)(struct kpool_task *),
			 void (*done)(struct kpool_task *, int result))
{
	kpool_task_init(task, run, done);
	return devm_add_action(dev, kpool_devm_disable, task);
}
EXPORT_SYMBOL_GPL(devm_kpool_task_init);

/**
 * kpool_enable() - undo one kpool_disable()
 * @pool: the pool, or NULL
 * @task: the task; this does not submit it
 *
 * Context: Wherever wake_up() may be called.
 * Return: True if the task can be submitted again.
 */
bool kpool_enable(struct kpool *pool, struct kpool_task *task)
{
	return kpool_task_enable(task);
}
EXPORT_SYMBOL_GPL(kpool_enable);

static bool kpool_interrupt_on(struct kpool *pool, struct kpool_task *task)
{
	struct kpool_shard *shard = kpool_lock_task(pool, task, NULL);
	struct kpool_run *run = kpool_busy_find(&shard->busy, task);
	bool running = run && kpool_run_interrupt(run);

	kpool_shard_unlock(shard);
	return running;
}

/**
 * kpool_interrupt() - ask a running task to stop
 * @pool: as for kpool_cancel()
 * @task: the task, which the caller keeps alive meanwhile
 *
 * Its interruptible and killable sleeps end, and kpool_interrupted() is true for
 * the rest of that run. Neither reaches its done or a later run. A task that is
 * running in its submitter gets only kpool_interrupted(), never a signal.
 *
 * Context: Wherever wake_up() may be called.
 * Return: True if the task was running.
 */
bool kpool_interrupt(struct kpool *pool, struct kpool_task *task)
{
	return kpool_call_on(pool, task, kpool_interrupt_on);
}
EXPORT_SYMBOL_GPL(kpool_interrupt);
