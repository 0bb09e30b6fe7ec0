// SPDX-License-Identifier: GPL-2.0
/*
 * Futures. The outcome is kept in the future, and so is who waits for it. So it
 * can be had after the pool is gone, and the future freed as soon as it is known.
 */

#include <linux/export.h>
#include <linux/sched/signal.h>

#include "pool.h"

/* future->state; 0 while it is new. */
#define KPOOL_FUTURE_PENDING	BIT(0)
#define KPOOL_FUTURE_DONE	BIT(1)
#define KPOOL_FUTURE_CROWDED	BIT(2)	/* it has further waiters, in kpool_crowd */
#define KPOOL_FUTURE_THREAD	(~7UL)	/* the task_struct of its first waiter */

/* A future has room for one waiter. The others share this, with workers that wait for any. */
static DECLARE_WAIT_QUEUE_HEAD(kpool_crowd);

/* A wait for any of some futures, which may be one. */
struct kpool_set_waiter {
	struct wait_queue_entry wait;	/* ->private is set while it is in kpool_crowd */
	struct kpool_future *const *futures;
	unsigned int count;
	struct kpool_waiter lent;	/* see kpool_lend_worker(); under kpool_crowd's lock */
};

static void kpool_future_resolve(struct kpool_task *task, int result)
{
	struct kpool_future *future = container_of(task, struct kpool_future, task);
	unsigned long state;

	WRITE_ONCE(future->result, result);
	/* The waiter may see the state and exit before it is woken. */
	rcu_read_lock();
	/* Releases the result to kpool_future_done(). From here on, @future is only an address. */
	state = atomic_long_xchg(&future->state, KPOOL_FUTURE_DONE);
	if (state & KPOOL_FUTURE_THREAD)
		wake_up_process((struct task_struct *)(state & KPOOL_FUTURE_THREAD));
	rcu_read_unlock();
	if (state & KPOOL_FUTURE_CROWDED)
		__wake_up(&kpool_crowd, TASK_NORMAL, 0, future);
}

/* Make it pending, unless it is so already or has one of the flags @not. */
static bool kpool_future_claim(struct kpool_future *future, long not)
{
	long state = atomic_long_read(&future->state);

	do {
		if (state & (KPOOL_FUTURE_PENDING | not))
			return false;
	} while (!atomic_long_try_cmpxchg(&future->state, &state,
					  (state & ~KPOOL_FUTURE_DONE) | KPOOL_FUTURE_PENDING));
	return true;
}

static bool kpool_is_first_waiter(long state)
{
	return (state & KPOOL_FUTURE_THREAD) == (unsigned long)current;
}

/* Ask for a wake-up, unless it is done. Returns its state; with a full barrier, if not done. */
static long kpool_future_watch(struct kpool_future *future, bool in_crowd)
{
	long state = atomic_long_read(&future->state), watched;

	do {
		if (state & KPOOL_FUTURE_DONE)
			return state;
		if (in_crowd)
			watched = state | KPOOL_FUTURE_CROWDED;
		else
			watched = state & KPOOL_FUTURE_THREAD ? state : state | (unsigned long)current;
	} while (!atomic_long_try_cmpxchg(&future->state, &state, watched));
	return watched;
}

static void kpool_future_unwatch(struct kpool_future *future)
{
	long state = atomic_long_read(&future->state);

	while (kpool_is_first_waiter(state) &&
	       !atomic_long_try_cmpxchg_relaxed(&future->state, &state, state & ~KPOOL_FUTURE_THREAD))
		;
}

static int kpool_wake_set(struct wait_queue_entry *wait, unsigned int mode, int sync, void *future)
{
	struct kpool_set_waiter *set = container_of(wait, struct kpool_set_waiter, wait);
	unsigned int i;

	for (i = 0; i < set->count; i++) {
		if (set->futures[i] != future)
			continue;
		/* At once, since its worker may be the next to wait; unless this is of an earlier run. */
		if (kpool_future_done(future)) {
			kpool_give_up_wait(&set->lent);
			set->lent.counted = NULL;
		}
		return default_wake_function(wait, mode, sync, NULL);
	}
	return 0;
}

static void kpool_join_crowd(struct kpool_set_waiter *set)
{
	init_waitqueue_func_entry(&set->wait, kpool_wake_set);
	set->wait.private = current;
	add_wait_queue(&kpool_crowd, &set->wait);
}

/* The first that is done; -EAGAIN with a wake-up asked of each; or -EBUSY if that takes the crowd. */
static int kpool_watch_set(const struct kpool_set_waiter *set)
{
	unsigned int i;

	for (i = 0; i < set->count; i++) {
		long state = kpool_future_watch(set->futures[i], set->wait.private);

		if (state & KPOOL_FUTURE_DONE)
			return i;
		if (!kpool_is_first_waiter(state) && !set->wait.private)
			return -EBUSY;
	}
	return -EAGAIN;
}

static bool kpool_caller_is_abandoned(void)
{
	struct kpool_context *context;

	kpool_for_each_context(context)
		if (READ_ONCE(context->base->pool->life.abandoned))
			return true;
	return false;
}

/* Whether a future has no result, and a leaked pool has forgotten it. */
static bool kpool_future_is_lost(struct kpool_future *future)
{
	struct kpool *pool = kpool_get_last(&future->task);
	bool lost = pool && READ_ONCE(pool->life.abandoned) && !kpool_has_task(pool, &future->task);

	if (pool)
		kpool_put(pool);
	return lost && !kpool_future_done(future);
}

/*
 * The sleep of a leaked pool's task. Such a pool resolves no future, since that may have been
 * freed. One that is waited for has not, so its waiter does it, once no run can be using it.
 */
static void kpool_poll_set(const struct kpool_set_waiter *set, long *timeout)
{
	unsigned int i;

	if (!schedule_timeout(1))
		--*timeout;
	for (i = 0; i < set->count; i++)
		if (kpool_future_is_lost(set->futures[i]))
			kpool_future_resolve(&set->futures[i]->task, -ECANCELED);
}

static int kpool_sleep_once(const struct kpool_set_waiter *set, unsigned int state, long *timeout)
{
	if (signal_pending_state(state, current))
		return -EINTR;
	if (*timeout <= 0)
		return -ETIMEDOUT;
	if (unlikely(kpool_caller_is_abandoned()))
		kpool_poll_set(set, timeout);
	else
		*timeout = schedule_timeout(*timeout);
	return 0;
}

/* The index of the first that is done, or an error. Leaves the time that remains in *@timeout. */
static int kpool_sleep_for_set(struct kpool_set_waiter *set, unsigned int state, long *timeout)
{
	unsigned int i;
	int ret;

	do {
		/* kpool_future_watch() has the barrier. */
		__set_current_state(state);
		ret = kpool_watch_set(set);
		if (ret == -EBUSY)
			kpool_join_crowd(set);
		else if (ret == -EAGAIN)
			ret = kpool_sleep_once(set, state, timeout) ?: ret;
	} while (ret == -EAGAIN || ret == -EBUSY);
	__set_current_state(TASK_RUNNING);

	if (set->wait.private)
		remove_wait_queue(&kpool_crowd, &set->wait);
	for (i = 0; i < set->count; i++)
		kpool_future_unwatch(set->futures[i]);
	smp_acquire__after_ctrl_dep();	/* as in kpool_future_done() */
	return ret;
}

/**
 * kpool_future_init() - set up a future
 * @future: the future
 * @run: computes its result; it is passed &future->task, and must not free it. With
 *	NULL, the future is never submitted, and waits for kpool_future_complete().
 *
 * Context: Any.
 */
void kpool_future_init(struct kpool_future *future, int (*run)(struct kpool_task *))
{
	kpool_task_init(&future->task, run, NULL);
	atomic_long_set(&future->state, 0);
}
EXPORT_SYMBOL_GPL(kpool_future_init);

/**
 * kpool_submit() - kpool_execute() for a future
 * @pool: the pool
 * @future: the future; new, or done and now to be used again
 *
 * If the pool refuses it, the future is done, with that error as its result.
 *
 * Context: As kpool_execute().
 * Return: As kpool_execute(); %-EBUSY, which changes nothing, until it is done.
 */
int kpool_submit(struct kpool *pool, struct kpool_future *future)
{
	int err;

	if (!kpool_future_claim(future, 0))
		return -EBUSY;
	future->task.done = kpool_future_resolve;
	err = kpool_execute(pool, &future->task);
	if (err)
		kpool_future_resolve(&future->task, err);
	return err;
}
EXPORT_SYMBOL_GPL(kpool_submit);

/**
 * kpool_future_complete() - give a future its result, in place of a run
 * @future: a new future, as a rule one without a run
 * @result: what its readers get
 *
 * Of several calls, such as an IRQ handler's and a time limit's, the first wins.
 *
 * Context: Wherever wake_up() may be called.
 * Return: False, and nothing has changed, if another call has won or it was submitted. That
 * call may still be using @future, until kpool_future_done() is true.
 */
bool kpool_future_complete(struct kpool_future *future, int result)
{
	if (!kpool_future_claim(future, KPOOL_FUTURE_DONE))
		return false;
	kpool_future_resolve(&future->task, result);
	return true;
}
EXPORT_SYMBOL_GPL(kpool_future_complete);

/**
 * kpool_future_done() - whether a future has its result
 * @future: the future
 *
 * Context: Any.
 * Return: True once its run has returned or never will; it may then be freed.
 */
bool kpool_future_done(const struct kpool_future *future)
{
	if (!(atomic_long_read(&future->state) & KPOOL_FUTURE_DONE))
		return false;
	smp_acquire__after_ctrl_dep();	/* pairs with kpool_future_resolve() */
	return true;
}
EXPORT_SYMBOL_GPL(kpool_future_done);

static bool kpool_future_never_submitted(const struct kpool_future *future)
{
	return future->task.run &&
	       !(atomic_long_read(&future->state) & (KPOOL_FUTURE_PENDING | KPOOL_FUTURE_DONE));
}

/* A wait from inside a pool, or under lockdep, is the task's first: that can judge it. */
static int kpool_future_judge(struct kpool_future *future, unsigned int state, long *timeout)
{
	bool inside = kpool_current_context();
	struct kpool *pool;
	int err = 0;

	might_sleep();
	if ((!inside && !IS_ENABLED(CONFIG_LOCKDEP)) || !future->task.run)
		return 0;
	pool = kpool_get_last(&future->task);
	kpool_will_wait(pool, future->task.run, *timeout);
	if (!pool)
		return 0;
	if (*timeout > 0)
		kpool_check_reclaim(pool);
	if (kpool_inside(kpool_base(pool)) && !kpool_future_done(future))
		err = kpool_wait_and_unlock(kpool_lock_task(pool, &future->task, NULL),
					    &future->task, state, timeout, KPOOL_WAIT_ONE_RUN);
	kpool_put(pool);
	return kpool_future_done(future) ? 0 : err;
}

/* Leaves the time that remains in *@timeout. */
static int kpool_future_wait(struct kpool_future *future, unsigned int state, long *timeout)
{
	struct kpool_set_waiter set = { .futures = &future, .count = 1 };
	int err = kpool_future_never_submitted(future) ? -EINVAL :
							 kpool_future_judge(future, state, timeout);

	if (err)
		return err;
	if (*timeout > 0)
		kpool_spin_on_task(&future->task, wait_spin, kpool_future_done(future));
	return kpool_sleep_for_set(&set, state, timeout);
}

static int kpool_future_get_state(struct kpool_future *future, unsigned int state, long timeout,
				  int *result)
{
	int err = kpool_future_wait(future, state, &timeout);

	if (!err && result)
		*result = READ_ONCE(future->result);
	return err;
}

/**
 * kpool_future_get() - wait for a future's result
 * @future: the future; its pool may have been destroyed
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT; a negative one has run out
 * @result: NULL, or where to store what its run returned, %-ENOBUFS (discarded),
 *	%-ECANCELED (cancelled or shut down), or the error of kpool_submit()
 *
 * Context: Process context; sleeps uninterruptibly, so @future may be on the stack.
 * Return: 0 with a result; %-ETIMEDOUT or %-EDEADLK as from kpool_wait(); or
 * %-EINVAL for a future that has a run, and was never submitted.
 */
int kpool_future_get(struct kpool_future *future, long timeout, int *result)
{
	return kpool_future_get_state(future, TASK_UNINTERRUPTIBLE, timeout, result);
}
EXPORT_SYMBOL_GPL(kpool_future_get);

/**
 * kpool_future_get_killable() - kpool_future_get() that a fatal signal or an interrupt ends
 * @future: the future
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT
 * @result: as for kpool_future_get()
 *
 * Context: Process context; sleeps killably.
 * Return: As kpool_future_get(), or %-EINTR; the future is then still the pool's.
 */
int kpool_future_get_killable(struct kpool_future *future, long timeout, int *result)
{
	return kpool_future_get_state(future, TASK_KILLABLE, timeout, result);
}
EXPORT_SYMBOL_GPL(kpool_future_get_killable);

/**
 * kpool_future_wait_all() - wait until every future of a set is done
 * @futures: the futures, of any pools
 * @count: how many
 * @timeout: jiffies for all of them together, or %MAX_SCHEDULE_TIMEOUT
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: 0 whatever their results, or the first error as from kpool_future_get().
 */
int kpool_future_wait_all(struct kpool_future *const *futures, unsigned int count, long timeout)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < count && !err; i++)
		err = kpool_future_wait(futures[i], TASK_UNINTERRUPTIBLE, &timeout);
	return err;
}
EXPORT_SYMBOL_GPL(kpool_future_wait_all);

/* The caller is in its run, or in a stop that has yet to end it. */
static bool kpool_only_caller_ends(const struct kpool_future *future)
{
	const struct kpool_task *task = &future->task;
	struct kpool_context *context;

	kpool_for_each_context(context) {
		struct kpool *pool = context->base->pool;

		if (context->run.task == task && context->run.run == task->run)
			return true;
		if (kpool_same_pool(kpool_task_state(task), pool->tag) && kpool_pending(task) &&
		    kpool_caller_stops(pool))
			return true;
	}
	return false;
}

/* As kpool_wait() would judge it, if no future of the set can end without the caller's pool. */
static int kpool_lend_for_set(struct kpool_set_waiter *set)
{
	struct kpool_context *worker = kpool_current_worker();
	unsigned int i, own = 0, itself = 0;
	int err = 0;

	for (i = 0; i < set->count; i++) {
		itself += kpool_only_caller_ends(set->futures[i]);
		own += worker && kpool_same_pool(kpool_task_state(&set->futures[i]->task),
						 worker->base->pool->tag);
	}
	if (itself == set->count)
		return -EDEADLK;
	if (!own)
		return 0;

	kpool_join_crowd(set);
	spin_lock_irq(&kpool_crowd.lock);
	if (kpool_watch_set(set) == -EAGAIN)
		err = kpool_lend_worker(worker->base->pool, &set->lent);
	spin_unlock_irq(&kpool_crowd.lock);
	kpool_rebalance(worker->base);
	return own == set->count ? err : 0;
}

/**
 * kpool_future_wait_any() - wait until one future of a set is done
 * @futures: the futures, of any pools or none
 * @count: how many: 1 to %KPOOL_MAX_BATCH
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT; a negative one has run out
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: The index of the first that is done; %-EINVAL for a bad @count; or an error as
 * from kpool_future_get().
 */
int kpool_future_wait_any(struct kpool_future *const *futures, unsigned int count, long timeout)
{
	struct kpool_set_waiter set = { .futures = futures, .count = count };
	bool alike = true, waits = timeout > 0;
	unsigned int i;
	int ret, err;

	might_sleep();
	if (!count || count > KPOOL_MAX_BATCH)
		return -EINVAL;
	for (i = 0; i < count; i++) {
		if (kpool_future_never_submitted(futures[i]))
			return -EINVAL;
		waits &= !kpool_future_done(futures[i]);
		alike &= futures[i]->task.run == futures[0]->task.run;
	}
	/* Lockdep cannot be told of a choice. */
	if (alike && futures[0]->task.run)
		kpool_will_wait(NULL, futures[0]->task.run, timeout);

	err = waits ? kpool_lend_for_set(&set) : 0;
	if (err)
		timeout = 0;
	ret = kpool_sleep_for_set(&set, TASK_UNINTERRUPTIBLE, &timeout);
	kpool_give_up_wait(&set.lent);
	return ret < 0 && err ? err : ret;
}
EXPORT_SYMBOL_GPL(kpool_future_wait_any);

/**
 * kpool_future_cancel() - cancel a future, or ask it to stop
 * @future: the future
 * @interrupt: whether to interrupt it if it is running
 *
 * A future that is running is done only when its run has returned, and has that
 * result. One whose kpool_submit() still waits for room is not the pool's yet, and
 * is left alone. Cancel futures with this, never with kpool_cancel() or its kin.
 *
 * Context: Wherever wake_up() may be called.
 * Return: True if it was taken back before it began, or had no run and no result yet;
 * its result is then %-ECANCELED.
 */
bool kpool_future_cancel(struct kpool_future *future, bool interrupt)
{
	if (!future->task.run)
		return kpool_future_complete(future, -ECANCELED);
	if (kpool_future_done(future))
		return false;
	if (kpool_cancel(NULL, &future->task)) {
		kpool_future_resolve(&future->task, -ECANCELED);
		return true;
	}
	if (interrupt)
		kpool_interrupt(NULL, &future->task);
	return false;
}
EXPORT_SYMBOL_GPL(kpool_future_cancel);
