// SPDX-License-Identifier: GPL-2.0
/*
 * The pool's lock, and what comes with it. Whoever holds it sees the whole load, and may
 * change anything; dropping it draws every consequence.
 */

#include <linux/export.h>

#include "admit.h"

/* At most so many threads or pollers are woken with IRQs off. They bring on the next. */
#define KPOOL_WAKE_BATCH	8

/* Afterwards a task is queued only if the pool may not grow, and blocked only if it is full. */
static void kpool_settle(struct kpool *pool)
{
	kpool_slots_fit(pool);
	if (unlikely(pool->admission.nr_blocked))
		kpool_admit_blocked(pool);
}

/* In any context. */
void kpool_lock(struct kpool *pool)
	__acquires(&pool->lock)
{
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	pool->irq_flags = flags;
	kpool_gather(pool);
	kpool_settle(pool);
}

/*
 * kpool_admit() for a submit that is not listed as blocked. The load may have counted a run of
 * this very task, which has ended since. That cannot come back now, so it is for a second sum to
 * say whether the pool must grow, or is full.
 */
int kpool_admit_or_recheck(struct kpool *pool, struct kpool_submit *submit)
{
	int err;

	submit->tentative = true;
	err = kpool_admit(pool, submit);
	submit->tentative = false;
	if (err != -EAGAIN)
		return err;
	kpool_gather(pool);
	kpool_settle(pool);
	return kpool_admit(pool, submit);
}

/* Whether a task waits for a thread that is yet to be made. */
bool kpool_lacks_threads(struct kpool *pool, const struct kpool_thread_counts *counts)
{
	const struct kpool_load *load = &pool->load;
	unsigned int coming = counts->starting - min(counts->starting, counts->spares);

	return pool->life.state < KPOOL_STOP &&
	       load->runnable > load->sleeping + load->searching + coming;
}

/* The threads that must not wait for memory, or behind other load, when a task comes. */
static unsigned int kpool_standing_threads(struct kpool *pool)
{
	const struct kpool_config *config = &pool->config;

	if (pool->life.state != KPOOL_RUNNING)
		return 0;
	if (config->rt_priority)
		return config->flags & KPOOL_CORE_TIMEOUT ? 1 : config->core_size ?: 1;
	return !!(config->flags & KPOOL_MEM_RECLAIM);
}

/* The longest asleep, on the shard that has most to spare. Those that CPUs keep go last. */
static void kpool_dismiss_one(struct kpool *pool)
{
	struct kpool_shard *shard, *fullest = kpool_shard_for(pool, -1);

	kpool_for_each_shard(shard, kpool_base(pool))
		if (READ_ONCE(shard->idle.sleeping) > READ_ONCE(fullest->idle.sleeping))
			fullest = shard;
	__kpool_shard_lock(fullest);
	if (fullest->idle.sleeping)
		kpool_idle_wake_oldest(&fullest->idle);
	__kpool_shard_unlock(fullest);
}

static void kpool_fit_threads(struct kpool *pool)
{
	struct kpool_threads *threads = &kpool_base(pool)->threads;
	unsigned int standing = kpool_standing_threads(pool), surplus;
	unsigned int core = pool->life.state == KPOOL_RUNNING ? pool->config.core_size : 0;
	const struct kpool_thread_limits limits = {
		.needed = max(standing, min(pool->slots.size, core)),
		.allowed = max(standing, pool->slots.size),
		.max = pool->config.max_size,
	};
	struct kpool_thread_counts counts;

	surplus = kpool_threads_limit(threads, &limits, &counts);
	if (kpool_lacks_threads(pool, &counts))
		kpool_threads_want(threads);
	for (surplus = min_t(unsigned int, surplus, KPOOL_WAKE_BATCH); surplus; surplus--)
		kpool_dismiss_one(pool);
}

/* Whether a pool that is shut down has nothing left to wait for. */
bool kpool_can_terminate(struct kpool *pool)
{
	const struct kpool_life *life = &pool->life;
	struct kpool_thread_counts counts;

	if (likely(life->state != KPOOL_SHUTDOWN && life->state != KPOOL_STOP) ||
	    atomic_read(&life->holds) || (pool->load.outstanding && !life->abandoned))
		return false;
	kpool_threads_count(&kpool_base(pool)->threads, &counts);
	return !counts.unjoined;
}

/* Returns whether the pool has missed a change meanwhile. */
static bool kpool_publish(struct kpool *pool)
{
	bool closed, notify;

	kpool_settle(pool);
	if (unlikely(waitqueue_active(&pool->room)) && kpool_room_left(pool))	/* joined under the lock */
		wake_up_nr(&pool->room, min_t(unsigned int, kpool_room_left(pool), KPOOL_WAKE_BATCH));
	kpool_fit_threads(pool);
	if (kpool_can_terminate(pool))
		queue_work(kpool_wq, &pool->life.terminator);

	closed = pool->life.state != KPOOL_RUNNING || pool->admission.nr_blocked ||
		 pool->monitor.quiet;
	notify = closed || pool->slots.size > pool->config.max_size ||
		 waitqueue_active(&pool->room);	/* as above */
	return kpool_grant(pool, !closed && !pool->drain.waiters, notify);
}

/* For the monitor, which has said itself whether the pool is quiet, and armed its timer. */
void kpool_unlock_quietly(struct kpool *pool)
	__releases(&pool->lock)
{
	/* Once is enough: the shards now tell of each change, or else the monitor finds it. */
	if (unlikely(kpool_publish(pool))) {
		pool->monitor.quiet = false;
		kpool_gather(pool);
		kpool_publish(pool);
	}
	if (!pool->monitor.quiet && pool->life.state < KPOOL_TIDYING)
		timer_reduce(&pool->monitor.timer,
			     jiffies + (pool->monitor.lull ? KPOOL_LULL_PERIOD : KPOOL_MONITOR_PERIOD));
	spin_unlock_irqrestore(&pool->lock, pool->irq_flags);
}

void kpool_unlock(struct kpool *pool)
	__releases(&pool->lock)
{
	pool->monitor.quiet = false;
	pool->monitor.lull = false;
	kpool_unlock_quietly(pool);
}

void kpool_watch(struct kpool_base *base)
{
	timer_reduce(&base->pool->monitor.timer, jiffies + KPOOL_MONITOR_PERIOD);
}

void kpool_rebalance(struct kpool_base *base)
{
	kpool_lock(base->pool);
	kpool_unlock(base->pool);
}

/**
 * kpool_prestart() - add idle workers ahead of the work
 * @pool: the pool
 * @count: at most this many, and none beyond core_size
 *
 * They count at once; their threads start a moment later.
 *
 * Context: Wherever wake_up() may be called.
 * Return: How many were added; 0 after a shutdown.
 */
unsigned int kpool_prestart(struct kpool *pool, unsigned int count)
{
	unsigned int added = 0;

	kpool_lock(pool);
	while (added < count && pool->slots.size < pool->config.core_size &&
	       pool->life.state == KPOOL_RUNNING) {
		kpool_add_worker(pool);
		added++;
	}
	kpool_unlock(pool);
	return added;
}
EXPORT_SYMBOL_GPL(kpool_prestart);
