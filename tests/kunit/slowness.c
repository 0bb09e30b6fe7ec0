// SPDX-License-Identifier: GPL-2.0
/* What an operator must not miss in the figures: blocked submitters, and slow waits and runs. */

#include "fixture.h"

/* A slow run takes so long, and so lands in this bucket or a later one. */
#define SLOW_MS		50
#define SLOW_BUCKET	16
#define SLOW_BUCKET_NS	(NSEC_PER_USEC << (SLOW_BUCKET - 1))

struct slow_ones {
	u64 waits, runs;
};

static struct slow_ones slow_ones(struct kunit *test, struct kpool *pool)
{
	struct kpool_histogram *both = kunit_kcalloc(test, 2, sizeof(*both), GFP_KERNEL);
	struct slow_ones slow = {};
	int i;

	KUNIT_ASSERT_NOT_NULL(test, both);
	kpool_get_histograms(pool, &both[0], &both[1]);
	for (i = SLOW_BUCKET; i < KPOOL_HISTOGRAM_BUCKETS; i++) {
		slow.waits += both[0].buckets[i];
		slow.runs += both[1].buckets[i];
	}
	return slow;
}

/* Besides, the first task of all may have waited long for its thread. */
static void expect_slow_waits(struct kunit *test, struct kpool *pool, unsigned int count)
{
	u64 waits = slow_ones(test, pool).waits;

	KUNIT_EXPECT_GE(test, waits, count);
	KUNIT_EXPECT_LE(test, waits, count + 1);
}

static void blocked_submitters_are_counted_aged_and_reported(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_BLOCK);
	struct probe *busy = running(test, pool);
	struct call *calls[4];
	int i;

	for (i = 0; i < 4; i++) {
		calls[i] = blocked_call(i % 2 ? do_execute : do_execute_timeout, new_probe(test, pool));
		KUNIT_EXPECT_EQ(test, stats(pool)->blocked, i + 1);
	}
	EXPECT_COUNTS(test, pool, 1, 1, 0);
	KUNIT_EXPECT_EQ(test, stats(pool)->submitted, 1);
	spend(SLOW_MS);
	KUNIT_EXPECT_GE(test, stats(pool)->oldest_queued_ms, SLOW_MS);
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_STALL, .stall_ms = 20), 0);
	AWAIT(test, stats(pool)->stalls);

	release(busy);
	for (i = 0; i < 4; i++) {
		KUNIT_EXPECT_EQ(test, result_of(calls[i]), 0);
		finish(calls[i]->probe);
	}
	KUNIT_EXPECT_EQ(test, stats(pool)->blocked, 0);
	KUNIT_EXPECT_EQ(test, stats(pool)->oldest_queued_ms, 0);
	expect_slow_waits(test, pool, 4);
	KUNIT_EXPECT_GE(test, stats(pool)->max_wait_ns, SLOW_MS * NSEC_PER_MSEC);
}

static void a_submitter_that_gives_up_is_no_longer_blocked(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_BLOCK);
	struct probe *extra = new_probe(test, pool);
	struct call *call;

	running(test, pool);
	KUNIT_EXPECT_EQ(test, kpool_execute_timeout(pool, &extra->task, 2), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, result_when_killed(blocked_call(do_execute, extra)), -EINTR);
	KUNIT_EXPECT_EQ(test, stats(pool)->blocked, 0);
	KUNIT_EXPECT_EQ(test, stats(pool)->oldest_queued_ms, 0);
	call = blocked_call(do_execute, extra);
	kpool_shutdown(pool);
	KUNIT_EXPECT_EQ(test, result_of(call), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, stats(pool)->blocked, 0);
}

static int be_quick(struct kpool_task *task)
{
	return 0;
}

static void submit_quick_ones(struct kunit *test, struct kpool *pool, int count)
{
	struct kpool_task *tasks = kunit_kcalloc(test, count, sizeof(*tasks), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, tasks);
	while (count--) {
		kpool_task_init(&tasks[count], be_quick, NULL);
		KUNIT_ASSERT_EQ(test, kpool_execute(pool, &tasks[count]), 0);
	}
}

/* Returns how many microseconds it took. */
static int be_slow(struct probe *probe)
{
	spend(SLOW_MS);
	return ktime_us_delta(ktime_get(), probe->began);
}

static void each_slow_run_among_many_quick_ones_is_recorded_once(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, KPOOL_UNBOUNDED);
	ktime_t before = ktime_get(), rest = 0;
	struct probe *slow[5];
	int i;

	for (i = 0; i < 5; i++) {
		submit_quick_ones(test, pool, 700 + i);
		slow[i] = acting(test, pool, be_slow, NULL);
		start(slow[i]);
	}
	KUNIT_ASSERT_EQ(test, kpool_flush(pool), 0);
	for (i = 0; i < 5; i++)
		rest -= slow[i]->outcome * NSEC_PER_USEC;
	rest += ktime_get() - before;

	/* A quick one is slow too if the machine stalls in it, but that takes time. */
	KUNIT_EXPECT_GE(test, slow_ones(test, pool).runs, 5);
	KUNIT_EXPECT_LE(test, slow_ones(test, pool).runs,
			5 + div_u64(rest + CLOCK_LAG_NS, SLOW_BUCKET_NS - TICK_NSEC));
	KUNIT_EXPECT_GE(test, stats(pool)->max_run_ns, SLOW_MS * NSEC_PER_MSEC);
	KUNIT_EXPECT_LE(test, stats(pool)->max_run_ns, ktime_get() - before + CLOCK_LAG_NS);
}

static void each_slow_wait_in_a_flood_is_recorded_once(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, KPOOL_UNBOUNDED);
	ktime_t before = ktime_get();
	struct probe *busy = running(test, pool);

	submit_quick_ones(test, pool, 1001);
	spend(SLOW_MS);
	release(busy);
	KUNIT_ASSERT_EQ(test, kpool_flush(pool), 0);
	expect_slow_waits(test, pool, 1001);
	KUNIT_EXPECT_GE(test, stats(pool)->max_wait_ns, SLOW_MS * NSEC_PER_MSEC);
	KUNIT_EXPECT_LE(test, stats(pool)->max_wait_ns, ktime_get() - before + CLOCK_LAG_NS);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(blocked_submitters_are_counted_aged_and_reported),
	KUNIT_CASE(a_submitter_that_gives_up_is_no_longer_blocked),
	KUNIT_CASE(each_slow_run_among_many_quick_ones_is_recorded_once),
	KUNIT_CASE(each_slow_wait_in_a_flood_is_recorded_once),
	{}
};

SUITE(slowness, cases);
