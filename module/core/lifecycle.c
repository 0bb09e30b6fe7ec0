// SPDX-License-Identifier: GPL-2.0
/* The five states: from a shutdown to termination. */

#include <linux/export.h>
#include <linux/sched/signal.h>

#include "run.h"
#include "trace.h"

static void kpool_advance(struct kpool *pool, enum kpool_state state)
{
	kpool_assert_locked(pool);
	if (pool->state >= state)
		return;
	/* Pairs with kpool_state(): who sees TERMINATED sees all that the pool did. */
	smp_store_release(&pool->state, state);
	trace_kpool_state(pool);
	wake_up_all(&pool->events);
}

enum kpool_state kpool_state(const struct kpool *pool)
{
	return smp_load_acquire(&pool->state);	/* see kpool_advance() */
}

static void kpool_terminate(struct kpool *pool)
	__must_hold(&pool->idle.lock)
{
	struct kpool_visit visit;

	kpool_advance(pool, KPOOL_TIDYING);
	if (pool->hooks.terminated) {
		kpool_unlock(pool);
		kpool_enter(pool, &visit);
		pool->hooks.terminated(pool);
		kpool_leave(&visit);
		kpool_lock(pool);
	}
	kpool_advance(pool, KPOOL_TERMINATED);
}

void kpool_try_terminate(struct kpool *pool)
{
	kpool_lock(pool);
	if (kpool_can_terminate(pool))
		kpool_terminate(pool);
	kpool_unlock(pool);
}

/*
 * Decide that a submit, on no list, ends with -ECANCELED. If the task is busy, the
 * thread that has it calls done, after the earlier one.
 */
static void kpool_doom(struct kpool *pool, struct kpool_task *task)
{
	struct kpool_run *run = kpool_find_run(pool, task);

	task->place = KPOOL_AT_DOOMED;
	INIT_LIST_HEAD(&task->node);
	if (run)
		kpool_set_run_flags(run, KPOOL_RUN_FOLLOWED, 0);
	else
		list_add_tail(&task->node, &pool->doomed);
}

/* Doom a ready, queued or parked task. Returns false for NULL. */
static bool kpool_doom_waiting(struct kpool *pool, struct kpool_task *task)
{
	if (!task)
		return false;
	kpool_unlink(pool, task);
	pool->count.cancelled++;
	kpool_doom(pool, task);
	return true;
}

/* Dispose of the earliest deadline. Returns whether its task was doomed. */
static bool kpool_close_deadline(struct kpool *pool, struct kpool_delayed_task *delayed,
				 ktime_t closed)
{
	if (pool->state == KPOOL_SHUTDOWN && delayed->timer.expires <= closed) {
		kpool_fall_due(pool, delayed);
		return false;
	}
	timerqueue_del(&pool->deadlines, &delayed->timer);
	delayed->task.epoch = pool->epoch;
	pool->outstanding++;
	kpool_doom(pool, &delayed->task);
	return true;
}

/*
 * What a stop must do at once, so that nothing begins after it. There is at most
 * one of each for a worker or a visitor; the queue, which may be long, stays put.
 */
static unsigned int kpool_stop(struct kpool *pool)
{
	unsigned int ended = 0, i;
	struct kpool_run *run;

	while (kpool_doom_waiting(pool, kpool_first_ready(pool) ?: kpool_first_of(&pool->parked)))
		ended++;
	for (i = 0; i < BIT(pool->slot_bits); i++)
		hlist_for_each_entry(run, &pool->busy[i], node)
			kpool_interrupt_run(run);
	return ended;
}

/* End, one at a time and in order, the tasks that the state no longer lets run. */
static unsigned int kpool_reap(struct kpool *pool)
	__must_hold(&pool->idle.lock)
{
	struct kpool_delayed_task *delayed;
	ktime_t closed = ktime_get();
	struct kpool_visit visit;
	struct kpool_task *task;
	unsigned int ended = 0;

	kpool_enter(pool, &visit);
	visit.reaping = true;
	for (;;) {
		task = kpool_first_of(&pool->doomed);
		delayed = kpool_next_delayed(pool);
		if (task) {
			list_del(&task->node);
			kpool_begin(pool, &visit.run, task, KPOOL_RUN_DROPPED);
			kpool_finish(pool, &visit.run, -ECANCELED);
		} else if (pool->state == KPOOL_STOP &&
			   kpool_doom_waiting(pool, kpool_first_queued(pool))) {
			ended++;
		} else if (delayed) {
			ended += kpool_close_deadline(pool, delayed, closed);
		} else {
			break;
		}
		kpool_unlock(pool);
		cond_resched();
		kpool_lock(pool);
	}
	kpool_leave(&visit);
	return ended;
}

static unsigned int kpool_close(struct kpool *pool, enum kpool_state state)
{
	unsigned int ended = 0;

	might_sleep();
	kpool_lock(pool);
	/* Keeps the pool from terminating, and so from being freed, while we are in it. */
	pool->holds++;
	if (pool->state < state) {
		kpool_advance(pool, state);
		if (state == KPOOL_STOP)
			ended = kpool_stop(pool);
		kpool_rebalance(pool);
		ended += kpool_reap(pool);
		kpool_rebalance(pool);
	}
	pool->holds--;
	if (kpool_can_terminate(pool))
		kpool_terminate(pool);
	kpool_unlock(pool);
	return ended;
}

/**
 * kpool_shutdown() - refuse new tasks, and let the accepted ones run
 * @pool: the pool
 *
 * Blocked submitters get %-ESHUTDOWN too. Delayed tasks that are not due, and
 * periodic ones, end with %-ECANCELED. This does not wait for the rest.
 *
 * Context: Process context; may sleep. May call done and the terminated hook.
 */
void kpool_shutdown(struct kpool *pool)
{
	kpool_close(pool, KPOOL_SHUTDOWN);
}
EXPORT_SYMBOL_GPL(kpool_shutdown);

/**
 * kpool_shutdown_now() - refuse new tasks, end the waiting ones, interrupt the rest
 * @pool: the pool
 *
 * Every task that has not begun ends with %-ECANCELED, in the order in which they
 * would have run. Their done is called from here; but for a task that is also
 * running, by its own thread after that run's done.
 *
 * Context: Process context; may sleep. May call done and the terminated hook.
 * Return: How many submits it ended.
 */
unsigned int kpool_shutdown_now(struct kpool *pool)
{
	return kpool_close(pool, KPOOL_STOP);
}
EXPORT_SYMBOL_GPL(kpool_shutdown_now);

int kpool_await_state(struct kpool *pool, unsigned int state, long timeout)
{
	DEFINE_WAIT(wait);
	int err = 0;

	might_sleep();
	if (timeout < 0)
		return -EINVAL;
	if (kpool_inside(pool))
		return -EDEADLK;

	kpool_get(pool);
	while (!err) {
		prepare_to_wait(&pool->events, &wait, kpool_sleep_state(pool, state));
		if (kpool_state(pool) == KPOOL_TERMINATED)
			break;
		if (signal_pending_state(state, current))
			err = -EINTR;
		else if (!timeout)
			err = -ETIMEDOUT;
		else
			timeout = schedule_timeout(timeout);
	}
	finish_wait(&pool->events, &wait);
	kpool_put(pool);
	return err;
}

/**
 * kpool_await_termination() - wait until a pool is %KPOOL_TERMINATED
 * @pool: the pool
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT
 *
 * By then it was shut down, every task has ended, every thread is gone and the
 * terminated hook has returned.
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: 0; %-ETIMEDOUT; %-EINVAL for a negative @timeout; or %-EDEADLK from a
 * task or callback of @pool.
 */
int kpool_await_termination(struct kpool *pool, long timeout)
{
	return kpool_await_state(pool, TASK_UNINTERRUPTIBLE, timeout);
}
EXPORT_SYMBOL_GPL(kpool_await_termination);

/**
 * kpool_await_termination_killable() - the same, but a fatal signal or an interrupt ends it
 * @pool: the pool
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT
 *
 * Context: Process context; sleeps killably.
 * Return: As kpool_await_termination(), or %-EINTR.
 */
int kpool_await_termination_killable(struct kpool *pool, long timeout)
{
	return kpool_await_state(pool, TASK_KILLABLE, timeout);
}
EXPORT_SYMBOL_GPL(kpool_await_termination_killable);
