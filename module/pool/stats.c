// SPDX-License-Identifier: GPL-2.0
/* What a pool tells about itself: counters and times. */

#include <linux/export.h>

#include "admit.h"
#include "tables.h"

#define KPOOL_COUNTER(member) {						\
	.name = #member,						\
	.offset = offsetof(struct kpool_stats, member),			\
	.size = sizeof_field(struct kpool_stats, member) +		\
		BUILD_BUG_ON_ZERO(sizeof_field(struct kpool_stats, member) !=	\
				  sizeof_field(struct kpool_counters, member)),	\
	.abi = offsetof(struct kpool_counters, member),			\
}

const struct kpool_counter kpool_counters[] = {
	KPOOL_COUNTER(pool_size),
	KPOOL_COUNTER(active),
	KPOOL_COUNTER(idle),
	KPOOL_COUNTER(queued),
	KPOOL_COUNTER(largest_pool_size),
	KPOOL_COUNTER(largest_queued),
	KPOOL_COUNTER(oldest_queued_ms),
	KPOOL_COUNTER(submitted),
	KPOOL_COUNTER(completed),
	KPOOL_COUNTER(failed),
	KPOOL_COUNTER(rejected),
	KPOOL_COUNTER(discarded),
	KPOOL_COUNTER(cancelled),
	KPOOL_COUNTER(caller_ran),
	KPOOL_COUNTER(threads_created),
	KPOOL_COUNTER(spawn_failures),
	KPOOL_COUNTER(stalls),
	KPOOL_COUNTER(blocked),
	KPOOL_COUNTER(max_wait_ns),
	KPOOL_COUNTER(max_run_ns),
	KPOOL_COUNTER(tenants),
	{}
};

/* Whether a task that is due or blocked has yet to begin; in *@age, the longest wait in jiffies. */
bool kpool_oldest_waiting(struct kpool *pool, u32 *age)
{
	struct kpool_submit *blocked = list_first_entry_or_null(&pool->admission.blocked,
								struct kpool_submit, node);
	struct kpool_shard *shard;
	bool any = blocked;

	*age = blocked ? (u32)jiffies - blocked->since : 0;
	kpool_for_each_shard(shard, kpool_base(pool)) {
		kpool_shard_lock(shard);
		any |= kpool_queue_oldest(&shard->queue, age);
		kpool_shard_unlock(shard);
	}
	return any;
}

void kpool_fold_times(struct kpool *pool)
{
	struct kpool_latency *latency = &pool->latency;
	struct kpool_shard *shard;

	lockdep_assert_held(&pool->lock);
	kpool_for_each_shard(shard, kpool_base(pool)) {
		__kpool_shard_lock(shard);
		kpool_times_fold(&shard->wait_times, &latency->wait, &latency->max_wait_ns);
		kpool_times_fold(&shard->run_times, &latency->run, &latency->max_run_ns);
		__kpool_shard_unlock(shard);
	}
}

/**
 * kpool_get_stats() - take a consistent snapshot of a pool's counters
 * @pool: the pool
 * @stats: filled in
 *
 * Context: Wherever wake_up() may be called.
 */
void kpool_get_stats(struct kpool *pool, struct kpool_stats *stats)
{
	const struct kpool_outcomes *outcomes = &pool->load.outcomes;
	struct kpool_thread_counts threads;
	u32 age;

	kpool_lock(pool);
	kpool_slots_expire(pool, 0);
	kpool_oldest_waiting(pool, &age);
	kpool_fold_times(pool);
	kpool_threads_count(&kpool_base(pool)->threads, &threads);
	*stats = (struct kpool_stats){
		.state = pool->life.state,
		.pool_size = pool->slots.size,
		.active = kpool_nr_active(pool),
		.idle = pool->slots.size - kpool_nr_active(pool),
		.queued = kpool_nr_queued(pool),
		.blocked = pool->admission.nr_blocked,
		.largest_pool_size = pool->slots.largest_size,
		.largest_queued = max(pool->slots.largest_queued, kpool_nr_queued(pool)),
		.oldest_queued_ms = min_t(u64, jiffies64_to_msecs(age), UINT_MAX),
		.completed = outcomes->completed,
		.failed = outcomes->failed,
		.rejected = atomic64_read(&pool->admission.rejected),
		.discarded = outcomes->discarded,
		.cancelled = outcomes->cancelled,
		.caller_ran = outcomes->caller_ran,
		.threads_created = threads.created,
		.spawn_failures = threads.failures,
		.stalls = pool->watchdog.stalls,
		.max_wait_ns = pool->latency.max_wait_ns,
		.max_run_ns = pool->latency.max_run_ns,
	};
	kpool_unlock(pool);
	stats->submitted = stats->rejected + stats->caller_ran + stats->discarded + stats->cancelled +
			   stats->completed + stats->active + stats->queued;
}
EXPORT_SYMBOL_GPL(kpool_get_stats);

/**
 * kpool_get_histograms() - read how long a pool's tasks waited and ran
 * @pool: the pool
 * @wait: filled in with the times from the submit to the start of the run
 * @run: filled in with the times of the runs on workers
 *
 * Each wait or run that lasts for two timer ticks counts exactly once, to within a tick.
 * Of the faster ones, the first 8 of each tick are timed; of the rest one in 64 is, and
 * counts 64 times. Times are as fine as the scheduler's clock.
 *
 * Context: Wherever wake_up() may be called.
 */
void kpool_get_histograms(struct kpool *pool, struct kpool_histogram *wait,
			  struct kpool_histogram *run)
{
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	kpool_fold_times(pool);
	*wait = pool->latency.wait;
	*run = pool->latency.run;
	spin_unlock_irqrestore(&pool->lock, flags);
}
EXPORT_SYMBOL_GPL(kpool_get_histograms);
