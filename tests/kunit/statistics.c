// SPDX-License-Identifier: GPL-2.0
/* Counters, histograms and the stall watchdog. */

#include "fixture.h"

static void set_policy(struct kunit *test, struct kpool *pool, enum kpool_policy policy)
{
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_POLICY, .policy = policy), 0);
}

static void each_outcome_has_its_counter(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 6);
	struct probe *first = running(test, pool), *queued[6];
	const struct kpool_stats *s;
	int i;

	first->result = -EIO;
	for (i = 0; i < 6; i++)
		queued[i] = submitted(test, pool);
	for (i = 0; i < 2; i++)
		do_execute(new_probe(test, pool));
	set_policy(test, pool, KPOOL_CALLER_RUNS);
	for (i = 0; i < 5; i++)
		submitted(test, pool);
	set_policy(test, pool, KPOOL_DISCARD);
	for (i = 0; i < 6; i++)
		submitted(test, pool);
	for (i = 0; i < 3; i++)
		kpool_cancel(pool, &queued[i]->task);
	finish(first);
	finish(queued[5]);

	s = stats(pool);
	KUNIT_EXPECT_EQ(test, s->submitted, 20);
	KUNIT_EXPECT_EQ(test, s->failed, 1);
	KUNIT_EXPECT_EQ(test, s->rejected, 2);
	KUNIT_EXPECT_EQ(test, s->cancelled, 3);
	KUNIT_EXPECT_EQ(test, s->completed, 4);
	KUNIT_EXPECT_EQ(test, s->caller_ran, 5);
	KUNIT_EXPECT_EQ(test, s->discarded, 6);
	KUNIT_EXPECT_EQ(test, s->largest_queued, 6);
	KUNIT_EXPECT_EQ(test, s->largest_pool_size, 1);
}

static void the_age_is_that_of_the_oldest_waiting_task(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 2);
	struct probe *old;
	unsigned long before;
	unsigned int age;

	running(test, pool);
	KUNIT_EXPECT_EQ(test, stats(pool)->oldest_queued_ms, 0);
	old = submitted(test, pool);
	msleep(60);
	before = jiffies;
	submitted(test, pool);
	KUNIT_EXPECT_GE(test, stats(pool)->oldest_queued_ms, 60);
	kpool_cancel(pool, &old->task);
	age = stats(pool)->oldest_queued_ms;
	KUNIT_EXPECT_LE(test, age, jiffies_to_msecs(jiffies - before));
}

struct times {
	struct kpool_histogram wait, run;
};

static struct times *times_of(struct kunit *test, struct kpool *pool)
{
	struct times *times = kunit_kzalloc(test, sizeof(*times), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, times);
	kpool_get_histograms(pool, &times->wait, &times->run);
	return times;
}

static u64 count_from(const struct kpool_histogram *histogram, unsigned int bucket)
{
	u64 count = 0;

	while (bucket < KPOOL_HISTOGRAM_BUCKETS)
		count += histogram->buckets[bucket++];
	return count;
}

/* Of a histogram with one entry: it took @least_ms or more, and is in the right bucket. */
static void expect_one(struct kunit *test, const struct kpool_histogram *histogram,
		       unsigned int least_ms, ktime_t since)
{
	u64 us = div_u64(histogram->total_ns, NSEC_PER_USEC);

	KUNIT_EXPECT_EQ(test, count_from(histogram, 0), 1);
	KUNIT_EXPECT_GE(test, us, least_ms * USEC_PER_MSEC);
	KUNIT_EXPECT_LE(test, us, ktime_us_delta(ktime_get(), since) + CLOCK_LAG_MS * USEC_PER_MSEC);
	KUNIT_EXPECT_EQ(test, histogram->buckets[us ? ilog2(us) + 1 : 0], 1);
}

static void a_run_is_timed(struct kunit *test)
{
	ktime_t before = ktime_get();
	struct probe *probe = running(test, POOL(test, 1, 1, 0));

	KUNIT_EXPECT_EQ(test, count_from(&times_of(test, probe->pool)->run, 0), 0);
	spend(40);
	finish(probe);
	expect_one(test, &times_of(test, probe->pool)->run, 40, before);
	expect_one(test, &times_of(test, probe->pool)->wait, 0, before);
}

static void a_wait_is_timed(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *first = running(test, pool), *second = submitted(test, pool);
	struct times *times;

	spend(40);
	finish(first);
	finish(second);
	times = times_of(test, pool);
	KUNIT_EXPECT_EQ(test, count_from(&times->wait, 0), 2);
	KUNIT_EXPECT_GE(test, count_from(&times->wait, ilog2(40 * USEC_PER_MSEC) + 1), 1);
	KUNIT_EXPECT_GE(test, times->wait.total_ns, 40 * NSEC_PER_MSEC);
}

static int do_nothing(struct kpool_task *task)
{
	return 0;
}

static void a_flood_is_sampled_and_its_size_estimated(struct kunit *test)
{
	struct kpool_task *tasks = kunit_kcalloc(test, 4096, sizeof(*tasks), GFP_KERNEL);
	struct kpool *pool = POOL(test, 1, 1, 4096);
	struct probe *first = running(test, pool);
	struct times *times;
	int i;

	KUNIT_ASSERT_NOT_NULL(test, tasks);
	for (i = 0; i < 4096; i++) {
		kpool_task_init(&tasks[i], do_nothing, NULL);
		KUNIT_ASSERT_EQ(test, kpool_execute_atomic(pool, &tasks[i]), 0);
	}
	release(first);
	KUNIT_ASSERT_EQ(test, kpool_flush(pool), 0);
	times = times_of(test, pool);
	/* The two may differ: a wait of some ticks is counted exactly, and its run as a sample. */
	KUNIT_EXPECT_GE(test, count_from(&times->wait, 0), 4096 / 2);
	KUNIT_EXPECT_LE(test, count_from(&times->wait, 0), 4096 * 3 / 2);
	KUNIT_EXPECT_GE(test, count_from(&times->run, 0), 4096 / 2);
	KUNIT_EXPECT_LE(test, count_from(&times->run, 0), 4096 * 3 / 2);
}

static void set_stall(struct kunit *test, struct kpool *pool, unsigned int ms)
{
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_STALL, .stall_ms = ms), 0);
}

static void a_stall_is_reported_once_until_a_task_begins(struct kunit *test)
{
	struct kpool *pool = POOL(test, 9, 9, 2);
	struct probe *first = running(test, pool);
	unsigned long before;
	int i;

	for (i = 1; i < 9; i++)
		running(test, pool);
	set_stall(test, pool, 20);
	msleep(60);
	KUNIT_EXPECT_EQ_MSG(test, stats(pool)->stalls, 0, "long runs alone are no stall");

	before = jiffies;
	submitted_held(test, pool);
	submitted_held(test, pool);
	AWAIT(test, stats(pool)->stalls);
	KUNIT_EXPECT_GE(test, jiffies - before, msecs_to_jiffies(20));
	msleep(80);
	KUNIT_EXPECT_EQ(test, stats(pool)->stalls, 1);
	finish(first);
	AWAIT(test, stats(pool)->stalls == 2);
}

static void the_watchdog_can_be_turned_off_and_on(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *first = new_probe(test, pool);

	/* The worker is stuck in a done this time. */
	set_stall(test, pool, KPOOL_STALL_NEVER);
	first->held_in_done = true;
	start(first);
	AWAIT(test, first->dones);
	submitted(test, pool);
	msleep(60);
	KUNIT_EXPECT_EQ(test, stats(pool)->stalls, 0);
	set_stall(test, pool, 10);
	AWAIT(test, stats(pool)->stalls == 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_outcome_has_its_counter),
	KUNIT_CASE(the_age_is_that_of_the_oldest_waiting_task),
	KUNIT_CASE(a_run_is_timed),
	KUNIT_CASE(a_wait_is_timed),
	KUNIT_CASE(a_flood_is_sampled_and_its_size_estimated),
	KUNIT_CASE(a_stall_is_reported_once_until_a_task_begins),
	KUNIT_CASE(the_watchdog_can_be_turned_off_and_on),
	{}
};

SUITE(statistics, cases);
