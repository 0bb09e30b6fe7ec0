// SPDX-License-Identifier: GPL-2.0
/*
 * Waiting for tasks. A waiter hangs on what it waits for: the pending task, then
 * its busy record. So the end of a task costs the same however many wait for others.
 */

#include <linux/export.h>
#include <linux/sched/signal.h>

#include "pool.h"

struct kpool_task_waiter {
	struct kpool_waiter waiter;
	struct hlist_node node;
};

/* @waiter is off its list. The lock is an RCU read side, which keeps the thread. */
void kpool_end_wait(struct kpool_waiter *waiter)
{
	struct task_struct *thread = waiter->thread;

	/*
	 * Pairs with kpool_wait_ended(): the waiter then sees all that the task did,
	 * and we are done with its stack.
	 */
	smp_store_release(&waiter->ended, true);
	wake_up_process(thread);
}

static bool kpool_wait_ended(struct kpool_waiter *waiter)
{
	return smp_load_acquire(&waiter->ended);	/* see kpool_end_wait() */
}

/*
 * Without the lock, but with a reference. After an error the waiter is still
 * listed, unless the lock shows that the wait has ended after all.
 */
int kpool_sleep(struct kpool *pool, struct kpool_waiter *waiter, unsigned int state, long timeout)
{
	int err = 0;

	if (timeout && !(pool->fixed_flags & KPOOL_NO_POLL) &&
	    kpool_poll_worthwhile(&pool->wait_poll) &&
	    kpool_poll_until(&pool->wait_poll, kpool_wait_ended(waiter)))
		return 0;

	while (!err) {
		set_current_state(kpool_sleep_state(pool, state));
		if (kpool_wait_ended(waiter))
			break;
		if (signal_pending_state(state, current))
			err = -EINTR;
		else if (!timeout)
			err = -ETIMEDOUT;
		else
			timeout = schedule_timeout(timeout);
	}
	__set_current_state(TASK_RUNNING);
	return err;
}

void kpool_end_task_waits(struct hlist_head *waiters)
{
	struct kpool_task_waiter *wait;
	struct hlist_node *next;

	hlist_for_each_entry_safe(wait, next, waiters, node) {
		hlist_del(&wait->node);
		kpool_end_wait(&wait->waiter);
	}
}

void kpool_move_task_waits(struct kpool_task *task, struct kpool_run *run)
{
	struct kpool_task_waiter *wait;
	struct hlist_node *next;

	hlist_for_each_entry_safe(wait, next, &task->waiters, node) {
		hlist_del(&wait->node);
		hlist_add_head(&wait->node, &run->waiters);
	}
}

/* Whether only the caller could end the submits of @task. */
static bool kpool_waits_for_itself(struct kpool *pool, struct kpool_task *task,
				   const struct kpool_run *run)
{
	struct kpool_worker *worker;
	struct kpool_visit *visit;

	if (run && run->thread == current)
		return true;
	if (!kpool_is_pending(pool, task))
		return false;

	if (unlikely(pool->state != KPOOL_RUNNING))
		for (visit = kpool_current_visit(); visit; visit = visit->outer)
			if (visit->pool == pool && visit->reaping &&
			    (pool->state == KPOOL_STOP || task->place == KPOOL_AT_TIMER))
				return true;

	if (pool->threads > 1)
		return false;
	worker = kpool_current_worker();
	if (!worker || worker->pool != pool || worker->stage == KPOOL_WORKER_EXITING)
		return false;
	/* In done the slot is free, so the task was given this very thread. */
	return pool->config.max_size == 1 ||
	       (pool->size <= 1 && !(worker->run.flags & KPOOL_RUN_BODY));
}

bool kpool_would_deadlock(struct kpool *pool, struct kpool_task *task)
{
	bool deadlock;

	if (!kpool_inside(pool))
		return false;
	kpool_lock(pool);
	deadlock = kpool_waits_for_itself(pool, task, kpool_find_run(pool, task));
	kpool_unlock(pool);
	return deadlock;
}

int kpool_wait_and_unlock(struct kpool *pool, struct kpool_task *task, unsigned int state,
			  long timeout)
	__releases(&pool->idle.lock)
{
	struct kpool_task_waiter wait = { .waiter.thread = current };
	struct kpool_run *run = kpool_find_run(pool, task);
	bool pending = kpool_is_pending(pool, task);
	int err = kpool_waits_for_itself(pool, task, run) ? -EDEADLK : 0;

	if (err || (!pending && !run)) {
		kpool_unlock(pool);
		return err;
	}

	hlist_add_head(&wait.node, pending ? &task->waiters : &run->waiters);
	kpool_get(pool);
	kpool_unlock(pool);

	err = kpool_sleep(pool, &wait.waiter, state, timeout);
	if (err) {
		kpool_lock(pool);
		if (wait.waiter.ended)
			err = 0;
		else
			hlist_del(&wait.node);
		kpool_unlock(pool);
	}
	kpool_put(pool);
	return err;
}

static int kpool_wait_state(struct kpool *pool, struct kpool_task *task, unsigned int state,
			    long timeout)
{
	might_sleep();
	if (timeout < 0)
		return -EINVAL;
	kpool_lock(pool);
	return kpool_wait_and_unlock(pool, task, state, timeout);
}

/**
 * kpool_wait() - wait until a task's submits so far have ended
 * @pool: the pool
 * @task: the task, which the caller keeps alive meanwhile
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT
 *
 * A submit has ended when its done has returned, or it was cancelled. For a
 * delayed task that includes the delay, and for a periodic one the whole series.
 *
 * Context: Process context; sleeps uninterruptibly, so @task may be on the stack.
 * Return: 0; %-ETIMEDOUT; %-EINVAL for a negative @timeout; or %-EDEADLK if only
 * the caller could end them: it is that task, or the only worker that could run it.
 */
int kpool_wait(struct kpool *pool, struct kpool_task *task, long timeout)
{
	return kpool_wait_state(pool, task, TASK_UNINTERRUPTIBLE, timeout);
}
EXPORT_SYMBOL_GPL(kpool_wait);

/**
 * kpool_wait_killable() - kpool_wait() that a fatal signal or an interrupt ends
 * @pool: the pool
 * @task: the task
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT
 *
 * Context: Process context; sleeps killably.
 * Return: As kpool_wait(), or %-EINTR; the task is then still the pool's.
 */
int kpool_wait_killable(struct kpool *pool, struct kpool_task *task, long timeout)
{
	return kpool_wait_state(pool, task, TASK_KILLABLE, timeout);
}
EXPORT_SYMBOL_GPL(kpool_wait_killable);

/* Wait for the submits that are outstanding now. There is at least one. */
static int kpool_flush_locked(struct kpool *pool, unsigned int state)
	__must_hold(&pool->idle.lock)
{
	struct kpool_flusher flusher = {
		.waiter.thread = current,
		.epoch = pool->epoch++,
		.left = pool->outstanding,
	};
	int err;

	list_add_tail(&flusher.node, &pool->flushers);
	kpool_unlock(pool);
	err = kpool_sleep(pool, &flusher.waiter, state, MAX_SCHEDULE_TIMEOUT);
	kpool_lock(pool);

	if (flusher.waiter.ended)
		return 0;
	list_del(&flusher.node);
	return err;
}

static int kpool_flush_state(struct kpool *pool, unsigned int state, bool drain)
{
	int err = 0;

	might_sleep();
	if (kpool_inside(pool))
		return -EDEADLK;

	kpool_get(pool);
	kpool_lock(pool);
	pool->drainers += drain;
	while (pool->outstanding) {
		err = kpool_flush_locked(pool, state);
		if (err || !drain)
			break;
	}
	pool->drainers -= drain;
	kpool_unlock(pool);
	kpool_put(pool);
	return err;
}

/**
 * kpool_flush() - wait until every submit accepted so far has ended
 * @pool: the pool
 *
 * Later submits do not prolong the wait. Delayed tasks that are not due are not
 * waited for.
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: 0, or %-EDEADLK from a task or callback of @pool.
 */
int kpool_flush(struct kpool *pool)
{
	return kpool_flush_state(pool, TASK_UNINTERRUPTIBLE, false);
}
EXPORT_SYMBOL_GPL(kpool_flush);

/**
 * kpool_flush_killable() - kpool_flush() that a fatal signal or an interrupt ends
 * @pool: the pool
 *
 * Context: Process context; sleeps killably.
 * Return: As kpool_flush(), or %-EINTR.
 */
int kpool_flush_killable(struct kpool *pool)
{
	return kpool_flush_state(pool, TASK_KILLABLE, false);
}
EXPORT_SYMBOL_GPL(kpool_flush_killable);

/**
 * kpool_drain() - wait until a pool has no task, follow-ups included
 * @pool: the pool
 *
 * Meanwhile the pool's own tasks may submit, and any other submit that begins is
 * refused with %-ECANCELED. Submitters that were blocked already get their turn, and
 * delayed tasks still fall due. Afterwards the pool is open again.
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: 0, or %-EDEADLK from a task or callback of @pool.
 */
int kpool_drain(struct kpool *pool)
{
	return kpool_flush_state(pool, TASK_UNINTERRUPTIBLE, true);
}
EXPORT_SYMBOL_GPL(kpool_drain);
