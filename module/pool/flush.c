// SPDX-License-Identifier: GPL-2.0
/* Waiting for all of a pool's tasks. */

#include <linux/export.h>

#include "pool.h"

/* Wait for the submits that are outstanding now. The pool's lock is dropped. */
static int kpool_flush_and_unlock(struct kpool *pool, unsigned int state)
	__releases(&pool->lock)
{
	struct kpool_flushers *flushers = &kpool_base(pool)->flushers;
	struct kpool_shard *shard, *near = kpool_shard_for(pool, -1);
	long timeout = MAX_SCHEDULE_TIMEOUT;
	struct kpool_flusher flusher;
	int err;

	kpool_flush_begin(flushers, &flusher);
	kpool_for_each_shard(shard, kpool_base(pool)) {
		kpool_shard_lock(shard);
		kpool_flush_add(flushers, &shard->epochs);
		kpool_shard_unlock(shard);
	}
	kpool_flushers_count(flushers, flusher.epoch, -1);
	if (unlikely(pool->life.state == KPOOL_TERMINATED))
		kpool_flushers_end_all(flushers);
	spin_unlock_irq(&pool->lock);

	kpool_spin_for(near, &flusher.waiter);
	err = kpool_sleep(&flusher.waiter, state, &timeout);
	return err && kpool_flush_give_up(flushers, &flusher) ? err : 0;
}

static int kpool_prepare_flush(struct kpool *pool)
{
	kpool_will_wait(pool, NULL, MAX_SCHEDULE_TIMEOUT);
	if (kpool_inside(kpool_base(pool)))
		return -EDEADLK;
	kpool_check_reclaim(pool);
	kpool_get(pool);
	return 0;
}

static int kpool_flush_state(struct kpool *pool, unsigned int state)
{
	int err = kpool_prepare_flush(pool);

	if (err)
		return err;
	/* Only to keep flushes apart: the shards keep their credit. */
	spin_lock_irq(&pool->lock);
	err = kpool_flush_and_unlock(pool, state);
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
	return kpool_flush_state(pool, TASK_UNINTERRUPTIBLE);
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
	return kpool_flush_state(pool, TASK_KILLABLE);
}
EXPORT_SYMBOL_GPL(kpool_flush_killable);

/* Only the pool's own tasks may submit, until the end of the drain or of the pool. */
void kpool_begin_drain(struct kpool *pool)
{
	kpool_lock(pool);
	WRITE_ONCE(pool->drain.epoch, kpool_base(pool)->flushers.epoch + 1);
	WRITE_ONCE(pool->drain.waiters, pool->drain.waiters + 1);
	kpool_unlock(pool);
}

/* Whether a flush has left nothing that a drain must wait for. Takes the lock, and keeps it. */
static bool kpool_drained(struct kpool *pool, int follow_ups)
	__acquires(&pool->lock)
{
	spin_lock_irq(&pool->lock);
	return atomic_read(&pool->admission.follow_ups) == follow_ups && !pool->admission.nr_blocked;
}

/**
 * kpool_drain() - wait until a pool has no task, follow-ups included
 * @pool: the pool
 *
 * Meanwhile the pool's own tasks may submit, and any other submit that begins is
 * refused with %-ECANCELED. Submitters that were blocked already get their turn, and
 * delayed tasks still fall due. But a series, or a task that gives itself a new delay,
 * might never end: what is armed during the drain runs as usual, and is not waited
 * for. Afterwards the pool is open again.
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: 0, or %-EDEADLK from a task or callback of @pool.
 */
int kpool_drain(struct kpool *pool)
{
	int follow_ups, err = kpool_prepare_flush(pool);

	if (err)
		return err;
	kpool_begin_drain(pool);
	spin_lock_irq(&pool->lock);
	do {
		follow_ups = atomic_read(&pool->admission.follow_ups);
		kpool_flush_and_unlock(pool, TASK_UNINTERRUPTIBLE);
		cond_resched();
	} while (!kpool_drained(pool, follow_ups));
	WRITE_ONCE(pool->drain.waiters, pool->drain.waiters - 1);
	spin_unlock_irq(&pool->lock);
	kpool_put(pool);
	return 0;
}
EXPORT_SYMBOL_GPL(kpool_drain);
