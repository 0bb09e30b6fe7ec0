// SPDX-License-Identifier: GPL-2.0
/*
 * A pool's one periodic timer, for all that only the passing of time can show: a thread that
 * does not come, a worker that is not needed, a stall. Under a trickle it slows down, until a
 * shard has more than a lone task that is sure of its CPU. Once nothing moves the pool is quiet:
 * the shards report their next event, and the timer waits for a real deadline or not at all.
 */

#include "admit.h"

/* When tasks have had a slot and no thread for this long, a spare is started. */
#define KPOOL_SPARE_AFTER	(HZ / 10)
#define KPOOL_SPARE_DOUBLINGS	3U
/* A pool that is closing, and still fails to start a thread after this, gives up its tasks. */
#define KPOOL_GIVE_UP_AFTER	(2 * HZ)

/* One stuck thread must not stop the rest, whether it is starting, woken, or in a done. */
static void kpool_check_threads(struct kpool *pool)
{
	struct kpool_threads *threads = &kpool_base(pool)->threads;
	struct kpool_monitor *monitor = &pool->monitor;
	const struct kpool_load *load = &pool->load;
	bool unserved = kpool_any_ready(pool) && !load->sleeping;
	struct kpool_thread_counts counts;
	u64 begun;

	kpool_threads_count(threads, &counts);
	begun = load->outcomes.completed + load->running + counts.created;
	if (!monitor->unserved || !unserved || begun != monitor->begun)
		monitor->unserved_since = jiffies;
	monitor->unserved = unserved;
	monitor->begun = begun;

	if (jiffies - monitor->unserved_since >=
	    KPOOL_SPARE_AFTER << min(counts.spares, KPOOL_SPARE_DOUBLINGS)) {
		kpool_threads_add_spare(threads, load->running);
		monitor->unserved_since = jiffies;
	} else if (counts.spares && monitor->quiet && (!load->running || load->sleeping)) {
		kpool_threads_drop_spares(threads);
	}

	if (pool->life.closing && load->runnable && counts.error && !counts.alive &&
	    time_after(counts.failed_at, pool->life.closing_since + KPOOL_GIVE_UP_AFTER))
		queue_work(kpool_wq, &pool->life.stopper);
}

/* Whether it is worth looking at each tick: a thread or a poller should be on its way. */
static bool kpool_is_urgent(struct kpool *pool)
{
	bool queued = kpool_nr_tasks(pool) > pool->slots.size;

	WRITE_ONCE(pool->elastic.resting, false);
	return (queued && kpool_elastic_kick(pool, true)) || kpool_any_ready(pool) ||
	       (waitqueue_active(&pool->room) && kpool_room_left(pool));	/* under its lock */
}

static void kpool_look(struct kpool *pool)
{
	const struct kpool_outcomes *outcomes = &pool->load.outcomes;
	struct kpool_monitor *monitor = &pool->monitor;
	u64 moved = outcomes->completed + outcomes->cancelled;
	bool urgent = kpool_is_urgent(pool);
	struct kpool_shard *shard;
	unsigned long next;

	monitor->lull = !urgent;
	kpool_for_each_shard(shard, kpool_base(pool)) {
		kpool_shard_lock(shard);
		kpool_shard_check(shard);
		monitor->lull &= shard->unwatched;
		kpool_shard_unlock(shard);
		kpool_credit_age(shard);
	}
	kpool_fold_times(pool);
	monitor->quiet = !urgent && moved == monitor->moved;
	monitor->moved = moved;
	kpool_check_threads(pool);

	/* A thread outlasts a keep-alive of 0 by a moment, or each task would make a new one. */
	next = kpool_slots_expire(pool, KPOOL_SLOW_TICKS);
	/* The shards' peaks between two looks are added up, so rare looks would keep a surplus alive. */
	if (!pool->only && pool->slots.size > 1 && next < MAX_JIFFY_OFFSET)
		monitor->lull = false;
	next = min(next, kpool_watchdog_check(pool));
	if (urgent && (u32)jiffies - pool->load.last_begin < KPOOL_LULL_PERIOD + HZ)
		next = 1;
	if (next < MAX_JIFFY_OFFSET)
		timer_reduce(&monitor->timer, jiffies + next);
}

void kpool_monitor_tick(struct timer_list *timer)
{
	struct kpool *pool = container_of(timer, struct kpool, monitor.timer);

	kpool_lock(pool);
	if (pool->life.state < KPOOL_TIDYING)
		kpool_look(pool);
	kpool_unlock_quietly(pool);
}
