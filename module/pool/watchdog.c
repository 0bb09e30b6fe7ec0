// SPDX-License-Identifier: GPL-2.0
/* The stall watchdog: it tells the kernel log when tasks wait and none begins. */

#include <linux/ctype.h>
#include <linux/slab.h>

#include "pool.h"

#define KPOOL_STALL_LINES	8

/* From the monitor. Returns the jiffies until it must look again, or MAX_JIFFY_OFFSET. */
unsigned long kpool_watchdog_check(struct kpool *pool)
{
	unsigned long limit = msecs_to_jiffies(pool->config.stall_ms ?: KPOOL_STALL_DEFAULT_MS);
	struct kpool_watchdog *watchdog = &pool->watchdog;
	u32 stuck, last_begin = pool->load.last_begin;

	if (pool->config.stall_ms == KPOOL_STALL_NEVER || !kpool_oldest_waiting(pool, &stuck)) {
		watchdog->stalled = false;
		return MAX_JIFFY_OFFSET;
	}
	stuck = min(stuck, (u32)jiffies - last_begin);
	if (stuck < limit)
		return limit - stuck;

	if (!watchdog->stalled || watchdog->stalled_begin != last_begin) {
		watchdog->stalled = true;
		watchdog->stalled_begin = last_begin;
		WRITE_ONCE(watchdog->stalled_for, stuck);
		queue_work(kpool_wq, &watchdog->report);
	}
	return MAX_JIFFY_OFFSET;
}

/* A submitter chose these bytes, and must not be able to forge a field or a line with them. */
static const char *kpool_as_text(char *text)
{
	char *c;

	for (c = text; *c; c++)
		if (!isascii(*c) || !isprint(*c) || *c == '"')
			*c = '?';
	return text;
}

static void kpool_report_worker(const char *pool, struct kpool_worker_info *info)
{
	struct kpool_origin *origin = &info->origin;

	if (origin->command[0])
		pr_warn("%s:   worker %d (%c) in %s for %u ms, submitter %d, uid %u, command \"%s\", cgroup \"%s\"\n",
			pool, info->pid, info->thread_state, info->what, info->elapsed_ms,
			info->submitter, from_kuid_munged(&init_user_ns, origin->uid),
			kpool_as_text(origin->command), kpool_as_text(origin->cgroup));
	else if (info->what[0])
		pr_warn("%s:   worker %d (%c) in %s for %u ms\n", pool, info->pid,
			info->thread_state, info->what, info->elapsed_ms);
	else
		pr_warn("%s:   worker %d (%c) %s\n", pool, info->pid, info->thread_state,
			info->state == KPOOL_WORKER_STARTING ? "is starting" :
			info->state == KPOOL_WORKER_EXITING ? "is exiting" : "has no task");
}

static void kpool_report_workers(struct kpool *pool)
{
	/* Reclaim may be what is stuck. */
	struct kpool_worker_info *info = kcalloc(KPOOL_STALL_LINES, sizeof(*info),
						 GFP_NOWAIT | __GFP_NOWARN);
	unsigned int count, i;

	if (!info)
		return;
	count = kpool_get_workers(pool, &init_pid_ns, info, KPOOL_STALL_LINES);
	for (i = 0; i < count && i < KPOOL_STALL_LINES; i++)
		kpool_report_worker(kpool_name(pool), &info[i]);
	if (count > i)
		pr_warn("%s:   and %u more workers\n", kpool_name(pool), count - i);
	kfree(info);
}

void kpool_watchdog_report(struct work_struct *work)
{
	struct kpool *pool = container_of(work, struct kpool, watchdog.report);
	struct kpool_stats stats;

	kpool_get_stats(pool, &stats);
	pr_warn("%s: stalled: no task has begun for %u ms; pool_size %u, active %u, queued %u, blocked %u, spawn_failures %llu\n",
		kpool_name(pool), jiffies_to_msecs(READ_ONCE(pool->watchdog.stalled_for)),
		stats.pool_size, stats.active, stats.queued, stats.blocked, stats.spawn_failures);
	kpool_report_workers(pool);

	/* Last, so that whoever sees the count finds the report in the log. */
	spin_lock_irq(&pool->lock);
	pool->watchdog.stalls++;
	spin_unlock_irq(&pool->lock);
}
