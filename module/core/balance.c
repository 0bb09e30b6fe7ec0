// SPDX-License-Identifier: GPL-2.0
/*
 * The books: how many workers a pool has, and which tasks may go ahead.
 *
 * Keep-alive belongs to the books too, and not to any thread. ->idle_since is a
 * ring with one time for each of the size - active idle slots, oldest first. A
 * task always takes the newest, so under a trickle the old ones run out; and a
 * burst uses all the slots it needs, even if one quick thread ends up running
 * every task of it.
 */

#include <linux/export.h>

#include "pool.h"

/* One more worker, idle for now. The manager makes its thread. */
void kpool_add_worker(struct kpool *pool)
{
	*kpool_idle_since(pool, pool->size - pool->active) = jiffies;
	pool->size++;
	pool->largest_size = max(pool->largest_size, pool->size);
	if (pool->threads + pool->starting < pool->size)
		kpool_kick_manager(pool);
}

/* Remove the longest idle workers until @size are left, or none of them is idle. */
static void kpool_shrink(struct kpool *pool, unsigned int size)
{
	size = max(size, pool->active);
	if (size >= pool->size)
		return;
	pool->idle_oldest += pool->size - size;
	pool->size = size;
	kpool_dismiss_idle(pool);
}

/* Keep-alive takes no worker below this. */
static unsigned int kpool_floor(const struct kpool *pool)
{
	unsigned int floor = pool->config.flags & KPOOL_CORE_TIMEOUT ? 0 : pool->config.core_size;

	return floor ?: !!(pool->fixed_flags & KPOOL_MEM_RECLAIM);
}

static bool kpool_has_spare_worker(const struct kpool *pool)
{
	return pool->active < pool->size && pool->size > kpool_floor(pool);
}

static void kpool_expire(struct kpool *pool)
{
	/* One jiffy more, as the idle time began somewhere within one. */
	unsigned long keep_alive = pool->config.keep_alive_ms ?
				   msecs_to_jiffies(pool->config.keep_alive_ms) + 1 : 0;

	while (kpool_has_spare_worker(pool)) {
		unsigned long since = *kpool_idle_since(pool, 0);

		if (jiffies - since < keep_alive) {
			pool->expiry_armed = true;
			mod_timer(&pool->expiry_timer, since + keep_alive);
			return;
		}
		kpool_shrink(pool, pool->size - 1);
	}
}

void kpool_expiry_timer(struct timer_list *timer)
{
	struct kpool *pool = container_of(timer, struct kpool, expiry_timer);
	unsigned long flags = kpool_lock_irqsave(pool);

	pool->expiry_armed = false;
	kpool_rebalance(pool);
	kpool_unlock_irqrestore(pool, flags);
}

/* Whether a worker is added for a task that is in the queue already. */
static bool kpool_below_target(const struct kpool *pool)
{
	if (pool->config.flags & KPOOL_EAGER)
		return pool->size < pool->config.max_size;
	return pool->size < pool->config.core_size || !pool->size;
}

static void kpool_promote(struct kpool *pool)
{
	while (pool->active < pool->size || kpool_below_target(pool)) {
		if (!kpool_first_queued(pool)) {
			if (!pool->intake_open)
				return;
			/* Until it yields a task or closes. */
			kpool_empty_intake(pool, true);
			continue;
		}
		if (pool->active == pool->size)
			kpool_add_worker(pool);
		kpool_promote_one(pool);
	}
}

/* A pool that is shut down keeps no idle worker, but a reclaim pool's last to the end. */
static void kpool_wind_down(struct kpool *pool)
{
	kpool_shrink(pool, (pool->fixed_flags & KPOOL_MEM_RECLAIM) && !kpool_drained(pool));
	if (kpool_can_terminate(pool))
		kpool_kick_manager(pool);
}

/*
 * Every cancel, retune and change of state ends here, and so does a completion unless
 * kpool_backlogged(). Afterwards, and until a stop, the queue is empty or every worker
 * is active; and a submitter is blocked only if there is no room.
 */
void kpool_rebalance(struct kpool *pool)
{
	kpool_assert_locked(pool);

	if (unlikely(pool->size > pool->config.max_size))
		kpool_shrink(pool, pool->config.max_size);
	if (likely(pool->state < KPOOL_STOP))
		kpool_promote(pool);
	if (unlikely(!list_empty(&pool->blocked)))
		kpool_admit_blocked(pool);
	if (unlikely(pool->room_wanted) && kpool_room_left(pool)) {
		pool->room_wanted = false;
		wake_up_all(&pool->events);
	}

	if (unlikely(pool->state != KPOOL_RUNNING))
		kpool_wind_down(pool);
	else if (!pool->expiry_armed && kpool_has_spare_worker(pool))
		kpool_expire(pool);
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
	unsigned long flags = kpool_lock_irqsave(pool);
	unsigned int added = 0;

	while (added < count && pool->size < pool->config.core_size &&
	       pool->state == KPOOL_RUNNING) {
		kpool_add_worker(pool);
		added++;
	}
	kpool_rebalance(pool);
	kpool_unlock_irqrestore(pool, flags);
	return added;
}
EXPORT_SYMBOL_GPL(kpool_prestart);
