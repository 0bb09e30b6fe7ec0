// SPDX-License-Identifier: GPL-2.0
/* Waiting for a task, and seeing that a wait of any kind can end. */

#include <linux/export.h>
#include <linux/sched/signal.h>

#include "pool.h"

/* Memory may be needed to make the thread that the caller would wait for. */
void kpool_check_reclaim(struct kpool *pool)
{
	struct kpool_context *worker = kpool_current_worker();

	WARN_ONCE(worker && worker->run.task &&
		  (worker->base->flags & ~kpool_base(pool)->flags & KPOOL_MEM_RECLAIM),
		  "kpool: %s has KPOOL_MEM_RECLAIM, but its %ps waits for %s, which has not\n",
		  worker->base->name, worker->run.run, kpool_name(pool));
}

/*
 * Tell lockdep of a wait for tasks with this run @function, or with NULL for all of the pool.
 * Waits for one's own pool or function are judged by kpool_lend_worker() instead.
 */
void kpool_will_wait(struct kpool *pool, void *function, long timeout)
{
	struct kpool_context *context;
	struct lockdep_map map;

	might_sleep();
	if (!IS_ENABLED(CONFIG_LOCKDEP) || timeout <= 0)
		return;
	if (!function) {
		if (pool && !kpool_inside(kpool_base(pool)))
			kpool_map_wait(&kpool_base(pool)->map);
		return;
	}
	kpool_for_each_context(context)
		if (context->run.task && context->run.run == function)
			return;
	kpool_function_map(&map, function);
	kpool_map_wait(&map);
	/* With one worker, it is a wait for whatever else the pool runs. */
	if (pool && READ_ONCE(kpool_base(pool)->ordered) && !kpool_inside(kpool_base(pool)))
		kpool_map_wait(&kpool_base(pool)->map);
}

/*
 * The caller is about to wait for tasks that need the pool's workers. If it is one of them,
 * the pool may add another in its place; but the last that it can have must not wait.
 */
int kpool_lend_worker(struct kpool *pool, struct kpool_waiter *waiter)
{
	struct kpool_context *worker = kpool_current_worker();
	unsigned int most;

	if (likely(!worker) || worker->base->pool != pool || !worker->run.task)
		return 0;
	most = max(kpool_hint(pool->config.max_size), READ_ONCE(pool->slots.size));
	if (atomic_inc_return_relaxed(&pool->waiting) >= most) {
		atomic_dec(&pool->waiting);
		return -EDEADLK;
	}
	waiter->counted = &pool->waiting;
	return 0;
}

/* Under RCU: the shard that @task last went to, if the caller may spin for it. Or NULL. */
struct kpool_shard *kpool_shard_to_spin_on(const struct kpool_task *task)
{
	struct kpool_shard *shard = kpool_cpu_is_spare() ? kpool_shard_of(kpool_task_state(task)) : NULL;

	return shard && kpool_shard_may_spin(shard) ? shard : NULL;
}

/* @waiter is listed under the lock, which this drops. kpool_sleep() follows. */
void kpool_begin_wait(struct kpool_shard *shard, struct kpool_waiter *waiter, long timeout)
	__releases(shard)
{
	/* Once the wait is over the pool may be destroyed. RCU keeps its memory. */
	rcu_read_lock();
	kpool_shard_unlock(shard);
	if (unlikely(waiter->counted))
		kpool_rebalance(shard->base);
	if (timeout > 0)
		kpool_spin_for(shard, waiter);
	rcu_read_unlock();
}

static bool kpool_is_awaited(struct kpool_shard *shard, struct kpool_task *task)
{
	return kpool_task_is_pending_on(task, shard->tag) && task->place != KPOOL_AT_COLLECTED &&
	       !shard->abandoned;
}

static bool kpool_is_awaited_member(struct kpool_shard *shard, struct kpool_task *task)
{
	return kpool_is_awaited(shard, task) && (task->flags & KPOOL_TASK_MEMBER);
}

static bool kpool_caller_reaps(struct kpool *pool)
{
	struct kpool_context *context;

	kpool_for_each_context(context)
		if (context->base->pool == pool && context->reaping)
			return true;
	return false;
}

/* Whether the caller is in the midst of a stop, and so the only one to end what has not begun. */
bool kpool_caller_stops(struct kpool *pool)
{
	return unlikely(kpool_state(pool) == KPOOL_STOP) && kpool_caller_reaps(pool);
}

/* Whether the pending @task cannot end before the caller goes on with its shutdown. */
static bool kpool_is_callers_to_reap(struct kpool *pool, struct kpool_task *task)
{
	if (task->place == KPOOL_AT_TIMER)
		return kpool_caller_reaps(pool);
	if (!kpool_caller_stops(pool))
		return false;
	if (task->place != KPOOL_AT_RUN && task->place != KPOOL_AT_ENDED)
		return true;
	return (task->flags & KPOOL_TASK_MEMBER) &&
	       kpool_any_unbegun(task->member.group, &task->member.link);
}

/* Whether @task waits in a group for a run of the caller's. The lock may be dropped meanwhile. */
static bool kpool_caller_is_ahead(struct kpool_shard *shard, struct kpool_task *task)
{
	struct kpool_context *context;

	if (likely(!kpool_is_awaited_member(shard, task)))	/* only to save the lookup */
		return false;
	kpool_for_each_context(context)
		if (kpool_is_awaited_member(shard, task) && kpool_member_is_behind(shard, task, &context->run))
			return true;
	return false;
}

/* With the lock of kpool_lock_task(). */
int kpool_wait_and_unlock(struct kpool_shard *shard, struct kpool_task *task, unsigned int state,
			  long *timeout, unsigned int flags)
	__releases(shard)
{
	struct kpool_task_waiter wait = {
		.waiter.thread = current,
		.one_run = flags & KPOOL_WAIT_ONE_RUN,
	};
	bool ahead = kpool_caller_is_ahead(shard, task);	/* first: it may drop the lock */
	struct kpool_run *run = kpool_busy_find(&shard->busy, task);
	bool pending = kpool_is_awaited(shard, task);
	struct kpool *pool = shard->base->pool;
	int err = 0;

	/* A deadline is for a later run; but after a shutdown, it is about to be ended. */
	if (pending && wait.one_run &&
	    (task->place == KPOOL_AT_RUN ||
	     (task->place == KPOOL_AT_TIMER && kpool_state(pool) == KPOOL_RUNNING)))
		pending = false;
	if (pending && (task->flags & KPOOL_TASK_MEMBER) && kpool_member_ends_with_run(task))
		pending = false;

	if ((run && run->thread == current) || (pending && (ahead || kpool_is_callers_to_reap(pool, task))))
		err = -EDEADLK;
	else if (*timeout > 0 && (pending || (run && run->on_worker && !(flags & KPOOL_WAIT_BEGUN))))
		err = kpool_lend_worker(pool, &wait.waiter);
	if (err || (!pending && !run)) {
		kpool_shard_unlock(shard);
		return err;
	}

	if (pending)
		kpool_wait_on_task(&shard->waiters, &wait, task);
	else
		kpool_wait_on_run(&wait, run);
	kpool_begin_wait(shard, &wait.waiter, *timeout);
	err = kpool_sleep(&wait.waiter, state, timeout);
	if (likely(!err))
		return 0;

	/* A pool cannot end before the waits for its tasks have. */
	rcu_read_lock();
	if (!kpool_wait_ended(&wait.waiter)) {
		__kpool_shard_lock(shard);
		if (!kpool_wait_ended(&wait.waiter))
			kpool_leave_task_wait(&shard->waiters, &wait);
		__kpool_shard_unlock(shard);
	}
	rcu_read_unlock();
	return kpool_wait_ended(&wait.waiter) ? 0 : err;
}

bool kpool_has_task(struct kpool *pool, struct kpool_task *task)
{
	struct kpool_shard *shard = kpool_lock_task(pool, task, NULL);
	bool has = kpool_is_awaited(shard, task) || kpool_busy_find(&shard->busy, task);

	kpool_shard_unlock(shard);
	return has;
}

/* Whether the caller has named @pool for a task that is on another, and not on that one. */
bool kpool_misdirected(struct kpool *pool, struct kpool_task *task, const char *call)
{
	u64 state = kpool_task_state(task);
	struct kpool *other;
	bool wrong;

	if (likely(kpool_same_pool(state, pool->tag)))
		return false;
	other = kpool_get_last(task);
	if (!other)
		return false;
	wrong = other != pool && kpool_has_task(other, task) && !kpool_has_task(pool, task);
	if (wrong)
		pr_warn_ratelimited("%s: %s for %ps, which is on %s\n", kpool_name(pool), call,
				    task->run, kpool_name(other));
	kpool_put(other);
	return wrong;
}

int kpool_wait_for(struct kpool *named, struct kpool_task *task, unsigned int state, long timeout,
		   unsigned int flags)
{
	struct kpool *pool = named ?: kpool_get_last(task);
	int err;

	if (task->run)
		kpool_will_wait(pool, task->run, timeout);
	if (!pool)
		return 0;
	if (timeout > 0)
		kpool_check_reclaim(pool);

	if (named && kpool_misdirected(pool, task, "a wait"))
		return -EXDEV;
	/* A short task is then over before the caller has met its worker at the lock. */
	if (timeout > 0 && kpool_pending(task))
		kpool_spin_on_task(task, begin_spin, !kpool_pending(task));
	err = kpool_wait_and_unlock(kpool_lock_task(pool, task, NULL), task, state, &timeout, flags);
	if (!named)
		kpool_put(pool);
	return err;
}

/**
 * kpool_wait() - wait until a task's submits so far have ended
 * @pool: the pool, or NULL for the one that the task last went to, if any
 * @task: the task, which the caller keeps alive meanwhile
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT; a negative one has run out
 *
 * A submit has ended when its done has returned, or it was cancelled. For a
 * delayed task that includes the delay, and for a periodic one the whole series.
 * While a task waits for another of its pool, the pool may add a worker in its place.
 *
 * Context: Process context; sleeps uninterruptibly, so @task may be on the stack.
 * Return: 0; %-ETIMEDOUT; %-EXDEV if the task is on another pool; or %-EDEADLK if
 * only the caller could end them: it is that task, or ahead of it in a group, or the
 * last of max_size workers that does not wait for the pool.
 */
int kpool_wait(struct kpool *pool, struct kpool_task *task, long timeout)
{
	return kpool_wait_for(pool, task, TASK_UNINTERRUPTIBLE, timeout, 0);
}
EXPORT_SYMBOL_GPL(kpool_wait);

/**
 * kpool_wait_killable() - kpool_wait() that a fatal signal or an interrupt ends
 * @pool: as for kpool_wait()
 * @task: the task
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT
 *
 * Context: Process context; sleeps killably.
 * Return: As kpool_wait(), or %-EINTR; the task is then still the pool's.
 */
int kpool_wait_killable(struct kpool *pool, struct kpool_task *task, long timeout)
{
	return kpool_wait_for(pool, task, TASK_KILLABLE, timeout, 0);
}
EXPORT_SYMBOL_GPL(kpool_wait_killable);
