/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How long a shard's tasks wait and run. Reading the clock costs as much as a short task,
 * so only a sample is timed. But jiffies cost nothing, and catch every slow one.
 */
#ifndef KPOOL_TIMES_H
#define KPOOL_TIMES_H

#include <linux/hash.h>
#include <linux/kpool.h>
#include <linux/sched/clock.h>

/* task->timing */
enum kpool_timing {
	KPOOL_UNTIMED,
	KPOOL_TIMED_EXACTLY,	/* one of the first KPOOL_SAMPLE_EXACT of its tick */
	KPOOL_TIMED_AS_SAMPLE,	/* stands for 2^KPOOL_SAMPLE_BITS of the rest */
};

#define KPOOL_SAMPLE_EXACT	8
#define KPOOL_SAMPLE_BITS	6
#define KPOOL_SLOW_TICKS	2

struct kpool_sampler {
	u32 tick;
	u32 exact;		/* tasks yet to be timed in that tick */
};

/* What has come since kpool_times_fold(), which the pool's timer calls while anything does. */
struct kpool_times {
	u64 total_ns;
	u64 max_ns;
	u32 buckets[KPOOL_HISTOGRAM_BUCKETS];
};

/* Hashing the task's @serial number keeps the choice from falling into step with a load's rhythm. */
static __always_inline enum kpool_timing kpool_sample(struct kpool_sampler *sampler, u32 now, u32 serial)
{
	if (unlikely(sampler->tick != now)) {
		sampler->tick = now;
		sampler->exact = KPOOL_SAMPLE_EXACT;
	}
	if (unlikely(sampler->exact)) {
		sampler->exact--;
		return KPOOL_TIMED_EXACTLY;
	}
	return hash_32(serial, KPOOL_SAMPLE_BITS) ? KPOOL_UNTIMED : KPOOL_TIMED_AS_SAMPLE;
}

/* The scheduler's clock is the cheapest, and its readings delay the start of a task. */
static __always_inline u32 kpool_clock(enum kpool_timing timing)
{
	return unlikely(timing) ? local_clock() : 0;
}

/* A task's wait begins. */
static __always_inline void kpool_stamp(struct kpool_sampler *sampler, struct kpool_task *task, u32 serial)
{
	u32 now = jiffies;
	enum kpool_timing timing = kpool_sample(sampler, now, serial);

	task->timing = timing;
	task->accepted = now;
	if (unlikely(timing))
		task->accepted_ns = kpool_clock(timing);
}

/* Its wait began earlier than its submit was accepted. */
static inline void kpool_backdate(struct kpool_task *task, u32 since, u32 since_ns)
{
	task->accepted = since;
	task->accepted_ns = since_ns;
}

static __always_inline bool kpool_worth_recording(enum kpool_timing timing, u32 ticks)
{
	return unlikely(timing | ticks / KPOOL_SLOW_TICKS);
}

u64 kpool_times_record(struct kpool_times *times, enum kpool_timing timing, u32 ticks, s32 ns);
void kpool_times_fold(struct kpool_times *times, struct kpool_histogram *histogram, u64 *max_ns);

#endif /* KPOOL_TIMES_H */
