// SPDX-License-Identifier: GPL-2.0
/*
 * Futures. The outcome is kept in the future and waited for by its address, so it
 * can be had after the pool is gone, and the future freed as soon as it is known.
 */

#include <linux/export.h>
#include <linux/sched/signal.h>
#include <linux/wait_bit.h>

#include "../core/core.h"

enum {
	KPOOL_FUTURE_NEW,
	KPOOL_FUTURE_PENDING,
	KPOOL_FUTURE_DONE,
};

static void kpool_future_resolve(struct kpool_task *task, int result)
{
	struct kpool_future *future = container_of(task, struct kpool_future, task);

	WRITE_ONCE(future->result, result);
	WRITE_ONCE(future->pool, NULL);	/* it may be gone by the next submit */
	/* Pairs with kpool_future_done(). From here on, @future is only an address. */
	smp_store_release(&future->state, KPOOL_FUTURE_DONE);
	/* The state before the check for waiters; pairs with the waiter's set_current_state(). */
	smp_mb();
	wake_up_var(future);
}

/**
 * kpool_future_init() - set up a future
 * @future: the future
 * @run: computes its result; it is passed &future->task, and must not free it
 *
 * Context: Any.
 */
void kpool_future_init(struct kpool_future *future, int (*run)(struct kpool_task *))
{
	*future = (struct kpool_future){ .state = KPOOL_FUTURE_NEW };
	kpool_task_init(&future->task, run, kpool_future_resolve);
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

	if (xchg(&future->state, KPOOL_FUTURE_PENDING) == KPOOL_FUTURE_PENDING)
		return -EBUSY;
	WRITE_ONCE(future->freezable, kpool_fixed_flags(pool) & KPOOL_FREEZABLE);
	WRITE_ONCE(future->pool, pool);

	err = kpool_execute(pool, &future->task);
	if (err)
		kpool_future_resolve(&future->task, err);
	return err;
}
EXPORT_SYMBOL_GPL(kpool_submit);

/**
 * kpool_future_done() - whether a future has its result
 * @future: the future
 *
 * Context: Any.
 * Return: True once its run has returned or never will; it may then be freed.
 */
bool kpool_future_done(const struct kpool_future *future)
{
	/* Pairs with kpool_future_resolve(). */
	return smp_load_acquire(&future->state) == KPOOL_FUTURE_DONE;
}
EXPORT_SYMBOL_GPL(kpool_future_done);

/* Leaves the time that remains in *@timeout. */
static int kpool_future_wait(struct kpool_future *future, unsigned int state, long *timeout)
{
	bool killed;

	might_sleep();
	if (*timeout < 0 || READ_ONCE(future->state) == KPOOL_FUTURE_NEW)
		return -EINVAL;
	if (kpool_future_done(future))
		return 0;
	if (kpool_would_deadlock(READ_ONCE(future->pool), &future->task))
		return -EDEADLK;

	if (READ_ONCE(future->freezable))
		state |= TASK_FREEZABLE;
	killed = ___wait_var_event(future, kpool_future_done(future) || !*timeout, state, 0, 0,
				   *timeout = schedule_timeout(*timeout));
	if (killed)
		return -EINTR;
	return *timeout || kpool_future_done(future) ? 0 : -ETIMEDOUT;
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
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT
 * @result: NULL, or where to store what its run returned, %-ENOBUFS (discarded),
 *	%-ECANCELED (cancelled or shut down), or the error of kpool_submit()
 *
 * Context: Process context; sleeps uninterruptibly, so @future may be on the stack.
 * Return: 0 with a result; %-ETIMEDOUT or %-EDEADLK as from kpool_wait(); or
 * %-EINVAL for a negative @timeout or a future that was never submitted.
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

/**
 * kpool_future_cancel() - cancel a future, or ask it to stop
 * @future: the future; unless it is done, the caller keeps its pool alive
 * @interrupt: whether to interrupt it if it is running
 *
 * A future that is running is done only when its run has returned, and has that
 * result. One whose kpool_submit() still waits for room is not the pool's yet, and
 * is left alone. Cancel futures with this, never with kpool_cancel() or its kin.
 *
 * Context: Wherever wake_up() may be called.
 * Return: True if it was taken back before it began; its result is then %-ECANCELED.
 */
bool kpool_future_cancel(struct kpool_future *future, bool interrupt)
{
	struct kpool *pool = READ_ONCE(future->pool);

	if (!pool || kpool_future_done(future))
		return false;
	if (kpool_cancel(pool, &future->task)) {
		kpool_future_resolve(&future->task, -ECANCELED);
		return true;
	}
	if (interrupt)
		kpool_interrupt(pool, &future->task);
	return false;
}
EXPORT_SYMBOL_GPL(kpool_future_cancel);
