// SPDX-License-Identifier: GPL-2.0
/* Telling lone tasks from a stream, by what workers find when they wake. */

#include "../compat.h"
#include "manners.h"

/* After so many wake-ups in a row to a single task, workers are prompt. */
#define KPOOL_PROMPT_STREAK	8
/* One such wake-up is a reason for so many polite sleeps. */
#define KPOOL_POLITE_SLEEPS	64
/* One of those has paid for its two changes of policy if this much work has gathered. */
#define KPOOL_BATCH_NS		(8 * NSEC_PER_USEC)
/* What a task would have cost besides, roughly, with a wake-up to itself. */
#define KPOOL_WAKE_UP_NS	(2 * NSEC_PER_USEC)
/* Tasks that come further apart lose more by waiting than that. */
#define KPOOL_STREAM_GAP_NS	(50 * NSEC_PER_USEC)

static u64 kpool_tasks_so_far(const struct kpool_shard *shard)
{
	return shard->outcomes.completed + kpool_shard_tasks(shard);
}

/*
 * Only trying tells a stream from round trips. But the tasks of several CPUs would pass for one,
 * and those of an interrupt must not wait for whichever thread it has interrupted.
 */
static bool kpool_may_be_stream(struct kpool_shard *shard)
{
	return shard->manners.polite_left && (shard->cpu >= 0 || !kpool_idle_many_wakers(&shard->idle)) &&
	       (u32)jiffies - shard->manners.irq_woke_at > KPOOL_POLITE_TICKS;
}

void kpool_manner_choose(struct kpool_shard *shard, const struct kpool_attr *attr,
			 struct kpool_manner *manner)
{
	struct kpool_manners *manners = &shard->manners;
	bool may = KPOOL_POLICY_CHANGE_IS_SAFE && kpool_shard_may_spin(shard) &&
		   READ_ONCE(attr->policy) == SCHED_NORMAL;

	manner->prompt = may && shard->cpu >= 0 && manners->streak == KPOOL_PROMPT_STREAK &&
			 kpool_shard_tasks_are_short(shard);
	manner->timed = may && kpool_may_be_stream(shard) && !kpool_spin_skips(&manners->trials);
	manner->polite = manner->timed && manners->dense;
	if (manner->timed) {
		manners->polite_left--;
		manner->since = local_clock();
		manner->tasks = kpool_tasks_so_far(shard);
	}
}

static void kpool_judge_trial(struct kpool_shard *shard, const struct kpool_manner *manner)
{
	struct kpool_manners *manners = &shard->manners;
	s64 count = kpool_tasks_so_far(shard) - manner->tasks;
	u64 now = local_clock();

	manners->dense = count > 0 && now - manner->since <= count * KPOOL_STREAM_GAP_NS;
	if (manners->dense && !manner->polite)
		return;
	if (manners->dense && count > 1 && count * (shard->run_ns + KPOOL_WAKE_UP_NS) >= KPOOL_BATCH_NS)
		kpool_spin_hit(&manners->trials);
	else
		kpool_spin_miss(&manners->trials, now);
}

/* The worker has woken. As a rule, this writes nothing that other CPUs read. */
void kpool_manner_judge(struct kpool_shard *shard, const struct kpool_manner *manner)
{
	struct kpool_manners *manners = &shard->manners;
	unsigned int found = shard->queue.runnable;

	if (manner->timed)
		kpool_judge_trial(shard, manner);
	if (found == 1 && !manners->polite_left)
		manners->polite_left = KPOOL_POLITE_SLEEPS;
	if (shard->cpu >= 0 && found)
		manners->streak = found > 1 ? 0 : min(manners->streak + 1, KPOOL_PROMPT_STREAK);
}
