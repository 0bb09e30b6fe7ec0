// SPDX-License-Identifier: GPL-2.0
/*
 * Credit: how bounds that are exact and pool-wide come to need no pool-wide count. The
 * room that is left is shared out among the shards, and a task that ends gives its room
 * back to its own. A shard that runs out has the pool gather all of it before a refusal.
 */

#include "pool.h"

/* Keeps the sums within an int, and is more than fits in memory. */
#define KPOOL_MAX_CREDIT	(1U << 28)

/* Under the shard's lock. */
void kpool_load_of(const struct kpool_shard *shard, struct kpool_load *load)
{
	*load = (struct kpool_load){
		.runnable = shard->queue.runnable,
		.running = shard->running,
		.following = shard->queue.following,
		.held = shard->queue.held,
		.ended = shard->queue.ended,
		.outstanding = shard->epochs.outstanding,
		.sleeping = shard->idle.sleeping,
		.searching = shard->idle.searching,
		.outcomes = shard->outcomes,
	};
}

/* Enter what has changed in @shard since @before, under the same hold of its lock. */
void kpool_recount(struct kpool *pool, struct kpool_shard *shard, const struct kpool_load *before)
{
	struct kpool_share *share = &kpool_part(shard)->share;
	struct kpool_load now;

	kpool_load_of(shard, &now);
#define KPOOL_RECOUNT(count)	(pool->load.count += now.count - before->count)
	KPOOL_RECOUNT(runnable);
	KPOOL_RECOUNT(running);
	KPOOL_RECOUNT(following);
	KPOOL_RECOUNT(held);
	KPOOL_RECOUNT(ended);
	KPOOL_RECOUNT(outstanding);
	KPOOL_RECOUNT(sleeping);
	KPOOL_RECOUNT(searching);
	KPOOL_RECOUNT(outcomes.completed);
	KPOOL_RECOUNT(outcomes.failed);
	KPOOL_RECOUNT(outcomes.discarded);
	KPOOL_RECOUNT(outcomes.cancelled);
	KPOOL_RECOUNT(outcomes.caller_ran);
#undef KPOOL_RECOUNT
	share->tasks += now.runnable + now.running - before->runnable - before->running;
	share->running += now.running - before->running;
	share->held += now.held - before->held;
	share->outstanding += now.outstanding - before->outstanding;
	share->usual = max(share->usual, share->tasks);
}

/* Of two times in jiffies that have passed, however long ago. */
static u32 kpool_later(u32 a, u32 b)
{
	u32 now = jiffies;

	return now - a < now - b ? a : b;
}

/*
 * Take all credit back, and add up the load. With several shards these are two rounds: once
 * none can take a task, their sum is no more than the pool had at one moment.
 */
void kpool_gather(struct kpool *pool)
{
	unsigned int peak_tasks = 0, peak_queued = 0;
	static const struct kpool_load nothing;
	u32 last_end = jiffies + 1 + S32_MAX;		/* long ago, to kpool_later() */
	struct kpool_shard *shard;

	lockdep_assert_held(&pool->lock);
	kpool_for_each_shard(shard, kpool_base(pool)) {
		if (pool->only || !shard->credit.open)
			continue;
		__kpool_shard_lock(shard);
		kpool_shard_revoke(shard);
		__kpool_shard_unlock(shard);
	}

	pool->load = (struct kpool_load){ .last_begin = last_end };
	kpool_for_each_shard(shard, kpool_base(pool)) {
		struct kpool_share *share = &kpool_part(shard)->share;
		unsigned int peak;

		kpool_shard_lock(shard);
		kpool_shard_revoke(shard);
		peak = kpool_shard_take_peak(shard);
		*share = (struct kpool_share){ .usual = max(share->usual, peak) };
		kpool_recount(pool, shard, &nothing);
		peak_tasks += peak;
		peak_queued = max(peak_queued, shard->peak_queued);
		last_end = kpool_later(last_end, shard->last_end);
		pool->load.last_begin = kpool_later(pool->load.last_begin, shard->last_begin);
		kpool_shard_unlock(shard);
	}
	kpool_slots_note(pool, peak_tasks, peak_queued, last_end);
}

/* Called every few ticks, so that credit goes where the load is now. */
void kpool_credit_age(struct kpool_shard *shard)
{
	struct kpool_share *share = &kpool_part(shard)->share;

	share->usual = max(share->usual / 2, share->tasks);
}

/*
 * How many more tasks admission would take without adding a worker, and of which kind.
 * Returns false if it would not even take one in place of a task that has ended.
 */
static bool kpool_spare_room(struct kpool *pool, unsigned int *tasks, unsigned int *held)
{
	const struct kpool_config *config = &pool->config;
	unsigned int capacity = min(config->queue_capacity, KPOOL_MAX_CREDIT);
	unsigned int size = pool->slots.size, backlog = kpool_nr_backlog(pool);
	unsigned int in_queue = capacity - min(capacity, backlog);
	int in_all = config->max_size + capacity - kpool_nr_tasks(pool) - pool->load.held;

	if (size < config->core_size || size > config->max_size || backlog > capacity || in_all < 0)
		return false;
	*held = pool->admission.groups ? in_queue / 2 : 0;
	*tasks = size - kpool_nr_active(pool);
	if (size >= kpool_slots_target(pool))
		*tasks += in_queue - *held;
	*held = clamp_t(int, in_all, 0, *held);
	*tasks = clamp_t(int, in_all - *held, 0, *tasks);
	return true;
}

static unsigned int kpool_share_lacks(const struct kpool_share *share)
{
	return share->usual - share->tasks;
}

/*
 * Lend the room that is left: to each shard what it usually needs, the rest evenly, and what
 * does not divide to this CPU's. Returns whether the pool has missed a change meanwhile.
 */
bool kpool_grant(struct kpool *pool, bool open, bool notify)
{
	unsigned int tasks = 0, held = 0, lacking = 0, count = 0, even, odd;
	struct kpool_shard *shard, *near = kpool_shard_for(pool, -1);
	bool lend = open && kpool_spare_room(pool, &tasks, &held), missed = false;

	kpool_for_each_shard(shard, kpool_base(pool)) {
		lacking += kpool_share_lacks(&kpool_part(shard)->share);
		count++;
	}
	even = (tasks - min(tasks, lacking)) / count;
	/* With too little for all, this CPU's comes first. */
	odd = min(tasks, kpool_share_lacks(&kpool_part(near)->share)) +
	      (tasks - min(tasks, lacking)) % count;
	tasks -= even * count + odd;

	kpool_for_each_shard(shard, kpool_base(pool)) {
		const struct kpool_share *share = &kpool_part(shard)->share;
		unsigned int more = shard == near ? odd : min(tasks, kpool_share_lacks(share));
		struct kpool_credit credit = {
			.open = open,
			.notify = notify,
			.tasks = share->tasks + even + more,
			.slots = pool->slots.size,
		};

		credit.total = lend ? credit.tasks + share->held + held / count : 0;
		tasks -= shard == near ? 0 : more;
		__kpool_shard_lock(shard);
		missed |= kpool_shard_tasks(shard) > credit.tasks ||
			  (notify && !shard->credit.notify &&
			   (kpool_shard_tasks(shard) != share->tasks || shard->queue.held != share->held ||
			    shard->epochs.outstanding != share->outstanding));
		kpool_shard_grant(shard, &credit);
		__kpool_shard_unlock(shard);
	}
	return missed;
}
