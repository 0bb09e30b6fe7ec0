/* SPDX-License-Identifier: GPL-2.0 */
/* The submitter's side of the intake, inline for the submit calls. See intake.c. */
#ifndef KPOOL_INTAKE_H
#define KPOOL_INTAKE_H

#include "pool.h"
#include "trace.h"

/* Hashing the count keeps the choice from falling into step with a load's rhythm. */
static __always_inline enum kpool_timing kpool_choose_timing(struct kpool_intake *intake, u32 now)
{
	if (unlikely(intake->sample_tick != now)) {
		intake->sample_tick = now;
		intake->sample_exact = KPOOL_SAMPLE_EXACT;
	}
	if (unlikely(intake->sample_exact)) {
		intake->sample_exact--;
		return KPOOL_TIMED_EXACTLY;
	}
	return hash_32(++intake->sample_count, KPOOL_SAMPLE_BITS) ? KPOOL_UNTIMED :
								   KPOOL_TIMED_AS_SAMPLE;
}

/* Note when a task was accepted, whichever way it came in. */
static __always_inline void kpool_stamp(struct kpool *pool, struct kpool_task *task)
{
	u32 now = jiffies;
	enum kpool_timing timing = kpool_choose_timing(&pool->intake, now);

	task->timing = timing;
	task->accepted = now;
	if (unlikely(timing))
		task->accepted_ns = ktime_get_ns();
}

/* Queue @task if the intake is open and nothing about it needs a decision. No lock is held. */
static __always_inline bool kpool_intake_takes(struct kpool *pool, struct kpool_task *task,
					       bool may_sleep)
{
	struct kpool_intake *intake = &pool->intake;
	unsigned long flags;
	bool taken;

	/* Only a hint, and read again below. The tracepoint wants the books. */
	if (!READ_ONCE(intake->credits) || trace_kpool_submit_enabled())
		return false;

	if (may_sleep && unlikely(spin_is_locked(&intake->lock)))
		kpool_step_aside(pool, &intake->lock);
	spin_lock_irqsave(&intake->lock, flags);
	taken = intake->credits && !READ_ONCE(task->disabled) && task->run &&
		kpool_claim(pool, task);
	if (likely(taken)) {
		WRITE_ONCE(intake->credits, intake->credits - 1);
		task->epoch = pool->epoch;
		task->place = KPOOL_AT_QUEUE;
		kpool_stamp(pool, task);
		list_add_tail(&task->node, &intake->tasks);
	}
	spin_unlock_irqrestore(&intake->lock, flags);
	return taken;
}

#endif /* KPOOL_INTAKE_H */
