// SPDX-License-Identifier: GPL-2.0
/*
 * A pool's size. No task is tied to a slot: of those that could use one, as many as there
 * are slots are active, and the rest are queued.
 *
 * Keep-alive belongs to the slots too, and not to any thread. Tasks take the lowest, so
 * under a trickle the high ones run out; and a burst uses all that it needs, even if one
 * quick thread ends up running every task of it.
 */

#include "pool.h"

/* Below this size, a worker is added rather than let a task wait in the queue. */
unsigned int kpool_slots_target(struct kpool *pool)
{
	const struct kpool_config *config = &pool->config;
	unsigned int least = config->elastic ? READ_ONCE(kpool_base(pool)->attrs.nr_usable) : 1;

	if (config->flags & KPOOL_EAGER)
		return config->max_size;
	/* A worker that waits for the queue does nothing to empty it. */
	return min(max(config->core_size, least) + atomic_read(&pool->waiting), config->max_size);
}

/* addWorker: one more, idle for now. Its thread follows when there is a use for it. */
void kpool_add_worker(struct kpool *pool)
{
	struct kpool_slots *slots = &pool->slots;

	lockdep_assert_held(&pool->lock);
	slots->idle_since[slots->size] = jiffies;
	WRITE_ONCE(slots->size, slots->size + 1);
	slots->largest_size = max(slots->largest_size, slots->size);
}

static void kpool_shrink(struct kpool_slots *slots, unsigned int size)
{
	if (size < slots->size)
		WRITE_ONCE(slots->size, size);
}

/* What the shards have seen since they were last asked. */
void kpool_slots_note(struct kpool *pool, unsigned int peak_tasks, unsigned int peak_queued,
		      u32 last_end)
{
	struct kpool_slots *slots = &pool->slots;
	unsigned long now = jiffies;
	unsigned int i;

	for (i = kpool_nr_active(pool); i < min(peak_tasks, slots->size); i++)
		slots->idle_since[i] = now - ((u32)now - last_end);
	slots->largest_queued = max(slots->largest_queued, peak_queued);
}

static bool kpool_must_grow(struct kpool *pool)
{
	unsigned int size = pool->slots.size;

	/* A task that may not be refused can overfill the queue. */
	return kpool_nr_tasks(pool) > size &&
	       (size < kpool_slots_target(pool) ||
		(size < pool->config.max_size && kpool_nr_backlog(pool) > pool->config.queue_capacity));
}

/* Bring the size in line with the load, the settings and the state. */
void kpool_slots_fit(struct kpool *pool)
{
	bool reclaim = kpool_base(pool)->flags & KPOOL_MEM_RECLAIM;
	struct kpool_slots *slots = &pool->slots;

	if (unlikely(pool->life.state >= KPOOL_STOP)) {
		kpool_shrink(slots, pool->load.running);
		return;
	}
	kpool_shrink(slots, max(pool->config.max_size, pool->load.running));
	while (kpool_must_grow(pool))
		kpool_add_worker(pool);
	slots->largest_queued = max(slots->largest_queued, kpool_nr_queued(pool));

	/* A pool that is shut down keeps no idle worker, but a reclaim pool's last to the end. */
	if (unlikely(pool->life.state == KPOOL_SHUTDOWN))
		kpool_shrink(slots, kpool_nr_tasks(pool) ?: reclaim && pool->load.outstanding);
}

/* Keep-alive takes no worker below this. */
static unsigned int kpool_floor(struct kpool *pool)
{
	unsigned int floor = pool->config.flags & KPOOL_CORE_TIMEOUT ? 0 : pool->config.core_size;

	return floor ?: !!(kpool_base(pool)->flags & KPOOL_MEM_RECLAIM);
}

/*
 * Remove the workers that have been idle for the keep-alive, and for @least jiffies. Returns
 * the jiffies until the next one has, or MAX_JIFFY_OFFSET.
 */
unsigned long kpool_slots_expire(struct kpool *pool, unsigned long least)
{
	unsigned int keep = max(kpool_floor(pool), kpool_nr_active(pool));
	struct kpool_slots *slots = &pool->slots;
	unsigned long keep_alive = least;

	/* One jiffy more, as the idle time began somewhere within one. */
	if (pool->config.keep_alive_ms)
		keep_alive = msecs_to_jiffies(pool->config.keep_alive_ms) + 1;
	while (slots->size > keep) {
		unsigned long idle = jiffies - slots->idle_since[slots->size - 1];

		if (idle < keep_alive)
			return min_t(unsigned long, keep_alive - idle, MAX_JIFFY_OFFSET);
		kpool_shrink(slots, slots->size - 1);
	}
	return MAX_JIFFY_OFFSET;
}

/* Take @idle_since if it has more @room. Returns the table that is not in use. */
unsigned long *kpool_slots_swap(struct kpool_slots *slots, unsigned long *idle_since,
				unsigned int room)
{
	if (idle_since && room > slots->room) {
		if (slots->size)
			memcpy(idle_since, slots->idle_since, slots->size * sizeof(*idle_since));
		swap(slots->idle_since, idle_since);
		WRITE_ONCE(slots->room, room);
	}
	return idle_since;
}
