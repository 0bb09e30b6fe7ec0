// SPDX-License-Identifier: GPL-2.0
/* Recording waits and runs. */

#include <linux/math64.h>
#include <linux/string.h>

#include "times.h"

/*
 * Something took @ticks, and if it was timed @ns. Those last for 2 s, and may be below 0
 * between two CPUs. Returns its time.
 */
u64 kpool_times_record(struct kpool_times *times, enum kpool_timing timing, u32 ticks, s32 ns)
{
	/* Jiffies stand still while the CPU that keeps them does. */
	bool sample = timing == KPOOL_TIMED_AS_SAMPLE && ticks < KPOOL_SLOW_TICKS &&
		      ns < (s32)(KPOOL_SLOW_TICKS * TICK_NSEC);
	u64 time = timing && ticks < 2 * HZ ? max(ns, 0) : jiffies64_to_nsecs(ticks);
	unsigned int bucket = fls64(div_u64(time, NSEC_PER_USEC));
	unsigned int weight = sample ? BIT(KPOOL_SAMPLE_BITS) : 1;

	times->buckets[min_t(unsigned int, bucket, KPOOL_HISTOGRAM_BUCKETS - 1)] += weight;
	times->total_ns += time * weight;
	times->max_ns = max3(times->max_ns, time, 1ULL);
	return time;
}

void kpool_times_fold(struct kpool_times *times, struct kpool_histogram *histogram, u64 *max_ns)
{
	unsigned int i;

	if (!times->max_ns)
		return;
	for (i = 0; i < KPOOL_HISTOGRAM_BUCKETS; i++)
		histogram->buckets[i] += times->buckets[i];
	histogram->total_ns += times->total_ns;
	*max_ns = max(*max_ns, times->max_ns);
	memset(times, 0, sizeof(*times));
}
