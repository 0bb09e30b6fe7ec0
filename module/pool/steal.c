// SPDX-License-Identifier: GPL-2.0
/*
 * Matching workers with shards. A shard that has work for more than its own workers asks
 * for help, and the nearest sleeper is sent. If there is none, the next worker to fall idle
 * finds the request. All reads of other shards are hints, which the monitor makes up for.
 */

#include <linux/topology.h>

#include "pool.h"

/* Further than any node. */
#define KPOOL_DISTANCE_BUSY	256
/* A CPU on which a thief has found other work is taken to have it for this long. */
#define KPOOL_BUSY_NS		NSEC_PER_MSEC

bool kpool_want_help(struct kpool_shard *shard)
{
	struct kpool *pool = shard->base->pool;

	if (shard->help && !shard->idle.sleeping && !shard->idle.searching) {
		kpool_threads_want(&shard->base->threads);
		kpool_elastic_kick(pool, false);
	}
	if (pool->only)
		return false;
	if (!shard->help) {
		cpumask_clear_cpu(shard->cpu, pool->asking);
		return false;
	}
	cpumask_set_cpu(shard->cpu, pool->asking);
	/* The request before the look for sleepers; pairs with kpool_idle_enter(). */
	smp_mb__after_atomic();
	return true;
}

static bool kpool_needs_help(const struct kpool_shard *shard)
{
	return READ_ONCE(shard->help) == KPOOL_HELP_NEEDED;
}

/* Nobody serves it, or those who do have begun nothing for a while. */
static bool kpool_starves(const struct kpool_shard *shard)
{
	return kpool_needs_help(shard) && (!kpool_peek(shard->running) ||
					   (u32)jiffies - READ_ONCE(shard->last_begin) > 1);
}

static unsigned int kpool_distance(const struct kpool_shard *a, const struct kpool_shard *b)
{
	return node_distance(cpu_to_node(a->cpu), cpu_to_node(b->cpu));
}

/* How many of the pool's threads want that CPU already. */
static unsigned int kpool_contenders(const struct kpool_shard *shard)
{
	return READ_ONCE(shard->idle.residents) - READ_ONCE(shard->idle.sleeping) +
	       READ_ONCE(shard->idle.stuck) * KPOOL_MAX_WORKERS;
}

/* Only a thread that is there can tell, and waking it has cost both CPUs. */
static bool kpool_was_busy(const struct kpool_shard *shard)
{
	return (u32)local_clock() - READ_ONCE(shard->idle.declined_at) < KPOOL_BUSY_NS;
}

/* The shard with a sleeper whose CPU has least to do, and of those the nearest. */
static struct kpool_shard *kpool_find_thief(struct kpool_shard *victim)
{
	struct kpool_shard *shard, *best = NULL;
	bool needed = kpool_needs_help(victim);
	unsigned int cost, least = UINT_MAX;
	int cpu;

	for_each_cpu_wrap(cpu, cpu_possible_mask, victim->cpu) {
		shard = victim->base->shards[cpu];
		if (shard == victim || !READ_ONCE(shard->idle.sleeping))
			continue;
		cost = kpool_contenders(shard);
		if (!needed && (cost || (kpool_shard_tasks_are_short(victim) && kpool_was_busy(shard))))
			continue;
		cost = min(cost, 2U * KPOOL_MAX_WORKERS) * KPOOL_DISTANCE_BUSY +
		       kpool_distance(victim, shard);
		if (cost < least) {
			best = shard;
			least = cost;
		}
		if (cost <= LOCAL_DISTANCE)
			break;
	}
	return best;
}

bool kpool_send_thief(struct kpool_shard *victim, u32 search)
{
	struct kpool_shard *home;

	while ((home = kpool_find_thief(victim))) {
		__kpool_shard_lock(home);
		if (home->idle.sleeping) {
			kpool_shard_unlock_to_wake(home, kpool_idle_send(&home->idle, victim, search), false);
			return true;
		}
		__kpool_shard_unlock(home);
	}
	if (kpool_starves(victim))
		kpool_threads_call_attention(&victim->base->threads);
	return false;
}

/* For an idle worker: the nearest that asks. Only one in need is worth a CPU with other work. */
struct kpool_shard *kpool_find_victim(struct kpool_shard *home)
{
	const struct cpumask *asking = home->base->pool->asking;
	struct kpool_shard *shard, *best = NULL;
	int cpu;

	if (likely(kpool_hint(cpumask_empty(asking))))
		return NULL;
	for_each_cpu_wrap(cpu, cpu_possible_mask, home->cpu) {
		shard = home->base->shards[cpu];
		if (shard != home && cpumask_test_cpu(cpu, asking) &&
		    (kpool_needs_help(shard) || single_task_running()) &&
		    (!best || kpool_distance(home, shard) < kpool_distance(home, best)))
			best = shard;
	}
	return best;
}

/*
 * For a worker that is busy at @from: the next that starves, so that all get their turn. Until
 * a shard is overdue, it is left to its own worker if that is away, and comes last from
 * another node.
 */
struct kpool_shard *kpool_find_starved(struct kpool_shard *from, struct kpool_shard *home)
{
	const struct cpumask *asking = from->base->pool->asking;
	struct kpool_shard *shard, *far = NULL;
	int cpu;

	if (kpool_hint(cpumask_empty(asking)))
		return NULL;
	for_each_cpu_wrap(cpu, cpu_possible_mask, from->cpu) {
		shard = from->base->shards[cpu];
		if (shard == from || !cpumask_test_cpu(cpu, asking) || !kpool_starves(shard))
			continue;
		if (shard == home || READ_ONCE(shard->overdue))
			return shard;
		if (READ_ONCE(shard->idle.away))
			continue;
		if (cpu_to_node(cpu) == numa_node_id())
			return shard;
		far = far ?: shard;
	}
	return far;
}

/* A CPU that is not taken, with the fewest workers; of those, one with work, or a near one. */
static unsigned int kpool_home_cost(struct kpool_shard *shard, struct kpool_shard *near)
{
	unsigned int cost = 2 * READ_ONCE(shard->idle.residents) + !kpool_peek(shard->queue.runnable);

	if (!kpool_cpu_usable(&shard->base->attrs, shard->cpu) || !cpu_online(shard->cpu))
		return UINT_MAX;
	cost += READ_ONCE(shard->idle.stuck) * 2 * KPOOL_MAX_WORKERS;
	return cost * KPOOL_DISTANCE_BUSY + kpool_distance(near, shard);
}

struct kpool_shard *kpool_place_thread(struct kpool_base *base, bool *wanted)
{
	struct kpool *pool = base->pool;
	struct kpool_shard *shard, *near = kpool_shard_for(pool, -1), *best = near;
	struct kpool_thread_counts counts;

	kpool_lock(pool);
	kpool_threads_count(&base->threads, &counts);
	*wanted = kpool_lacks_threads(pool, &counts);
	kpool_unlock(pool);
	if (pool->only)
		return best;

	kpool_for_each_shard(shard, base)
		if (kpool_peek(shard->queue.runnable) > kpool_peek(near->queue.runnable))
			near = shard;
	kpool_for_each_shard(shard, base)
		if (kpool_home_cost(shard, near) < kpool_home_cost(best, near))
			best = shard;
	return best;
}
