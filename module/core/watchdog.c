// SPDX-License-Identifier: GPL-2.0
/*
 * The stall watchdog. A submit arms it, and it runs for as long as it finds tasks
 * waiting, so an idle pool has no timer.
 */

#include <linux/slab.h>

#include "pool.h"

#define KPOOL_STALL_LINES	8

static unsigned long kpool_stall_ticks(const struct kpool *pool)
{
	return msecs_to_jiffies(pool->config.stall_ms ?: KPOOL_STALL_DEFAULT_MS);
}

void kpool_arm_watchdog(struct kpool *pool)
{
	kpool_assert_locked(pool);
	pool->watchdog_armed = true;
	if (pool->config.stall_ms != KPOOL_STALL_NEVER)
		mod_delayed_work(kpool_wq, &pool->watchdog, kpool_stall_ticks(pool));
}

/* Returns for how many jiffies the pool has stalled, if that is news; else 0. */
static u32 kpool_check_stall(struct kpool *pool)
{
	unsigned long limit = kpool_stall_ticks(pool);
	u32 stuck;

	if (pool->config.stall_ms == KPOOL_STALL_NEVER || !kpool_oldest_waiting(pool, &stuck)) {
		pool->watchdog_armed = false;
		pool->stalled = false;
		return 0;
	}

	stuck = min(stuck, (u32)jiffies - pool->last_begin);
	queue_delayed_work(kpool_wq, &pool->watchdog, stuck < limit ? limit - stuck : limit);
	if (stuck < limit || (pool->stalled && pool->stalled_begin == pool->last_begin))
		return 0;

	pool->stalled = true;
	pool->stalled_begin = pool->last_begin;
	return stuck;
}

static void kpool_report_worker(struct kpool *pool, const struct kpool_worker_info *info)
{
	const struct kpool_origin *origin = &info->origin;

	if (origin->command[0])
		pr_warn("kpool: %s:   worker %d (%c) in %s for %u ms, submitter %d, uid %u, command \"%*pE\", cgroup \"%*pE\"\n",
			pool->name, info->pid, info->thread_state, info->what, info->elapsed_ms,
			info->submitter, from_kuid_munged(&init_user_ns, origin->uid),
			(int)strlen(origin->command), origin->command,
			(int)strlen(origin->cgroup), origin->cgroup);
	else if (info->what[0])
		pr_warn("kpool: %s:   worker %d (%c) in %s for %u ms\n", pool->name, info->pid,
			info->thread_state, info->what, info->elapsed_ms);
	else
		pr_warn("kpool: %s:   worker %d (%c) %s\n", pool->name, info->pid,
			info->thread_state, info->state == KPOOL_WORKER_STARTING ? "is starting" :
			info->state == KPOOL_WORKER_EXITING ? "is exiting" : "has no task");
}

static void kpool_report_stall(struct kpool *pool, u32 stuck)
{
	struct kpool_worker_info *info;
	struct kpool_stats stats;
	unsigned int count, i;

	kpool_get_stats(pool, &stats);
	pr_warn("kpool: %s: stalled: no task has begun for %u ms; pool_size %u, active %u, queued %u, spawn_failures %llu\n",
		pool->name, jiffies_to_msecs(stuck), stats.pool_size, stats.active, stats.queued,
		stats.spawn_failures);

	/* Reclaim may be what is stuck. */
	info = kcalloc(KPOOL_STALL_LINES, sizeof(*info), GFP_NOWAIT | __GFP_NOWARN);
	if (!info)
		return;
	count = kpool_get_workers(pool, info, KPOOL_STALL_LINES);
	for (i = 0; i < count && i < KPOOL_STALL_LINES; i++)
		kpool_report_worker(pool, &info[i]);
	if (count > i)
		pr_warn("kpool: %s:   and %u more workers\n", pool->name, count - i);
	kfree(info);
}

void kpool_watchdog(struct work_struct *work)
{
	struct kpool *pool = container_of(to_delayed_work(work), struct kpool, watchdog);
	u32 stuck;

	kpool_lock(pool);
	stuck = kpool_check_stall(pool);
	kpool_unlock(pool);
	if (!stuck)
		return;

	kpool_report_stall(pool, stuck);
	/* Last, so that whoever sees the count finds the report in the log. */
	kpool_lock(pool);
	pool->count.stalls++;
	kpool_unlock(pool);
}
