// SPDX-License-Identifier: GPL-2.0
/* The five states: from a shutdown to termination. */

#include <linux/export.h>
#include <linux/sched/signal.h>

#include "pool.h"

static void kpool_advance(struct kpool *pool, enum kpool_state state)
{
	lockdep_assert_held(&pool->lock);
	/* Pairs with kpool_state(): who sees TERMINATED sees all that the pool did. */
	smp_store_release(&pool->life.state, state);
	trace_kpool_state(kpool_base(pool), state);
	wake_up_all(&pool->life.events);
}

/* Whoever dropped the last hold may have left a task since the load was added up. */
static bool kpool_has_ended(struct kpool *pool)
{
	if (!kpool_can_terminate(pool))
		return false;
	kpool_gather(pool);
	return kpool_can_terminate(pool) && kpool_threads_close(&kpool_base(pool)->threads);
}

/* tryTerminate */
static void kpool_try_terminate(struct kpool *pool)
{
	void (*hook)(struct kpool *pool);
	struct kpool_context context;

	kpool_lock(pool);
	if (kpool_has_ended(pool)) {
		kpool_advance(pool, KPOOL_TIDYING);
		hook = kpool_base(pool)->hooks.terminated;
		if (hook) {
			kpool_unlock(pool);
			kpool_context_enter(&context, kpool_base(pool));
			hook(pool);
			kpool_context_leave(&context);
			kpool_lock(pool);
		}
		kpool_advance(pool, KPOOL_TERMINATED);
		kpool_flushers_end_all(&kpool_base(pool)->flushers);
	}
	kpool_unlock(pool);
}

static void kpool_note_closing(struct kpool_life *life)
{
	if (!life->closing)
		life->closing_since = jiffies;
	life->closing = true;
}

/* From now on, tasks that no thread can be started for are not kept for long. */
void kpool_begin_closing(struct kpool *pool)
{
	kpool_lock(pool);
	kpool_note_closing(&pool->life);
	kpool_unlock(pool);
}

/* One bucket at a time. If the table grows meanwhile, records only move to later ones. */
static void kpool_interrupt_all(struct kpool_shard *shard)
{
	struct kpool_run *run;
	unsigned int i;

	__kpool_shard_lock(shard);
	for (i = 0; i < BIT(shard->busy.bits); i++) {
		hlist_for_each_entry(run, &shard->busy.buckets[i], node)
			kpool_run_interrupt(run);
		__kpool_shard_unlock(shard);
		cond_resched();
		__kpool_shard_lock(shard);
	}
	__kpool_shard_unlock(shard);
}

/* A series ends wherever it is. Returns its task if that is in the queue, and now off its list. */
static struct kpool_task *kpool_end_series(struct kpool_shard *shard, struct kpool_task *task)
{
	if (task->place == KPOOL_AT_RUN) {
		kpool_series_stop(shard, task);
		return NULL;
	}
	kpool_series_mark(shard, task, false);
	if (task->place == KPOOL_AT_DROPPED)
		task->result = -ECANCELED;
	if (task->place >= KPOOL_AT_DROPPED)
		return NULL;
	kpool_shard_unlink(shard, task);
	return task;
}

/* Dispose of a deadline. Returns its task, in hand, unless that was due and is to run. */
static struct kpool_task *kpool_end_deadline(struct kpool_shard *shard,
					     struct kpool_delayed_task *delayed, ktime_t closed)
{
	kpool_timer_del(shard, delayed);
	if (delayed->timer.expires <= closed && !delayed->period) {
		kpool_fall_due(shard, &delayed->task, false);
		return NULL;
	}
	kpool_shard_enter(shard, &delayed->task);
	delayed->task.place = KPOOL_AT_TIMER;	/* so it is counted nowhere */
	return &delayed->task;
}

/* One step of kpool_reap(): false if there is none left, and else perhaps a *@task to drop. */
static bool kpool_reap_one(struct kpool_shard *shard, bool stop, ktime_t closed,
			   struct kpool_task **task)
{
	struct list_head *series = &kpool_part(shard)->timers.series;
	struct kpool_delayed_task *delayed;

	*task = stop ? kpool_queue_first(&shard->queue) : NULL;
	if (*task) {
		kpool_shard_unlink(shard, *task);
	} else if (!list_empty(series)) {
		*task = kpool_end_series(shard, &list_first_entry(series, typeof(*delayed), series)->task);
	} else {
		delayed = kpool_timer_first(shard);
		if (!delayed)
			return false;
		*task = kpool_end_deadline(shard, delayed, stop ? 0 : closed);
	}
	return true;
}

/* End, one at a time and in order, the tasks that the state no longer lets run. */
static unsigned int kpool_reap(struct kpool_shard *shard, struct kpool_run *run, ktime_t closed)
{
	struct kpool *pool = shard->base->pool;
	struct kpool_task *task;
	unsigned int ended = 0;

	kpool_shard_lock(shard);
	while (kpool_reap_one(shard, kpool_state(pool) == KPOOL_STOP, closed, &task)) {
		ended += !!task;
		if (task && kpool_begin_drop(shard, run, task, -ECANCELED))
			kpool_complete(shard, run, -ECANCELED);
		kpool_shard_unlock(shard);
		cond_resched();
		kpool_shard_lock(shard);
	}
	kpool_shard_unlock(shard);
	return ended;
}

/* Returns whether the pool was in an earlier state. */
static bool kpool_enter_state(struct kpool *pool, enum kpool_state state)
{
	struct kpool_shard *shard;
	bool moves;

	kpool_lock(pool);
	moves = pool->life.state < state;
	if (moves && state == KPOOL_STOP) {
		kpool_for_each_shard(shard, kpool_base(pool)) {
			kpool_shard_lock(shard);
			kpool_queue_stop(&shard->queue);
			kpool_shard_unlock(shard);
		}
		kpool_gather(pool);
	}
	if (moves) {
		kpool_note_closing(&pool->life);
		kpool_advance(pool, state);
	}
	kpool_unlock(pool);
	return moves;
}

static unsigned int kpool_close(struct kpool *pool, enum kpool_state state)
{
	struct kpool_context context;
	struct kpool_shard *shard;
	unsigned int ended = 0;

	might_sleep();
	kpool_get(pool);
	/* Keeps the pool from terminating while its delayed tasks are counted nowhere. */
	atomic_inc(&pool->life.holds);
	if (kpool_enter_state(pool, state)) {
		ktime_t closed = ktime_get();

		if (state == KPOOL_STOP) {
			kpool_for_each_shard(shard, kpool_base(pool))
				kpool_interrupt_all(shard);
		}
		kpool_context_enter(&context, kpool_base(pool));
		context.reaping = true;
		kpool_for_each_shard(shard, kpool_base(pool))
			ended += kpool_reap(shard, &context.run, closed);
		kpool_context_leave(&context);
	}
	/* Its barrier puts the state before the look at the holds; pairs with kpool_leave(). */
	atomic_dec_return(&pool->life.holds);
	kpool_try_terminate(pool);
	kpool_put(pool);
	return ended;
}

static void kpool_terminator(struct work_struct *work)
{
	kpool_try_terminate(container_of(work, struct kpool, life.terminator));
}

static void kpool_stopper(struct work_struct *work)
{
	struct kpool *pool = container_of(work, struct kpool, life.stopper);
	unsigned int ended = kpool_close(pool, KPOOL_STOP);

	if (ended)
		pr_warn("%s: no worker can be started, so %u tasks are cancelled\n", kpool_name(pool),
			ended);
}

void kpool_life_init(struct kpool_life *life)
{
	init_waitqueue_head(&life->events);
	INIT_WORK(&life->terminator, kpool_terminator);
	INIT_WORK(&life->stopper, kpool_stopper);
}

/*
 * Stop a pool whose owner is going, and may have freed its tasks: no hook, run or done
 * begins any more, and no task that waits is touched.
 */
void kpool_abandon(struct kpool *pool)
{
	struct kpool_hooks *hooks = &kpool_base(pool)->hooks;
	struct kpool_shard *shard;

	/* Not kpool_lock(), which would fetch the staged tasks. */
	spin_lock_irq(&pool->lock);
	WRITE_ONCE(hooks->before_execute, NULL);
	WRITE_ONCE(hooks->after_execute, NULL);
	WRITE_ONCE(hooks->worker_start, NULL);
	WRITE_ONCE(hooks->worker_exit, NULL);
	WRITE_ONCE(hooks->reject, NULL);
	hooks->terminated = NULL;
	WRITE_ONCE(pool->life.abandoned, true);
	if (pool->life.state < KPOOL_STOP)
		kpool_advance(pool, KPOOL_STOP);
	kpool_for_each_shard(shard, kpool_base(pool)) {
		__kpool_shard_lock(shard);
		kpool_timers_forget(&kpool_part(shard)->timers);
		kpool_shard_abandon(shard);
		kpool_end_group_waits(shard);
		kpool_shard_unlock(shard);
	}
	spin_unlock_irq(&pool->lock);
}

/**
 * kpool_shutdown() - refuse new tasks, and let the accepted ones run
 * @pool: the pool
 *
 * Blocked submitters get %-ESHUTDOWN too. Delayed tasks that are not due, and
 * periodic ones even if they are, end with %-ECANCELED. This does not wait for the
 * queued ones. Those are cancelled too if the pool has no thread, and can start none
 * for two seconds.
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

	kpool_will_wait(pool, NULL, timeout);
	if (kpool_inside(kpool_base(pool)))
		return -EDEADLK;
	if (timeout > 0)
		kpool_check_reclaim(pool);

	kpool_get(pool);
	while (!err) {
		prepare_to_wait(&pool->life.events, &wait, state);
		if (kpool_state(pool) == KPOOL_TERMINATED)
			break;
		if (signal_pending_state(state, current))
			err = -EINTR;
		else if (timeout <= 0)
			err = -ETIMEDOUT;
		else
			timeout = schedule_timeout(timeout);
	}
	finish_wait(&pool->life.events, &wait);
	kpool_put(pool);
	return err;
}

/**
 * kpool_await_termination() - wait until a pool is %KPOOL_TERMINATED
 * @pool: the pool
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT; a negative one has run out
 *
 * By then it was shut down, every task has ended, every thread is gone and the
 * terminated hook has returned.
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: 0; %-ETIMEDOUT; or %-EDEADLK from a task or callback of @pool.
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
