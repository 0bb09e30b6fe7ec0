// SPDX-License-Identifier: GPL-2.0
/* kpool_for_each() */

#include <linux/bitmap.h>

#include "fixture.h"

#define ITEMS 1000

struct loop {
	struct kunit *test;
	struct kpool *pool;
	unsigned long count, min_chunk;
	DECLARE_BITMAP(seen, ITEMS);
	atomic_long_t covered;
	atomic_t calls;
	struct task_struct *caller;
	atomic_t helping;		/* ranges that began in a helper */
	bool slow;
};

static int visit(unsigned long first, unsigned long end, void *data)
{
	struct loop *loop = data;

	might_sleep();
	KUNIT_EXPECT_LT(loop->test, first, end);
	KUNIT_EXPECT_LE(loop->test, end, loop->count);
	KUNIT_EXPECT_GE(loop->test, end - first, min(loop->min_chunk, loop->count));
	atomic_inc(&loop->calls);
	atomic_long_add(end - first, &loop->covered);
	for (; first < min_t(unsigned long, end, ITEMS); first++)
		KUNIT_EXPECT_FALSE(loop->test, test_and_set_bit(first, loop->seen));
	return 0;
}

static int run_loop(struct loop *loop, int (*fn)(unsigned long, unsigned long, void *))
{
	loop->caller = current;
	return kpool_for_each(loop->pool, loop->count, loop->min_chunk, fn, loop);
}

static void expect_covered(struct loop *loop, int (*fn)(unsigned long, unsigned long, void *))
{
	KUNIT_EXPECT_EQ(loop->test, run_loop(loop, fn), 0);
	KUNIT_EXPECT_EQ(loop->test, (unsigned long)atomic_long_read(&loop->covered), loop->count);
}

static void the_ranges_cover_the_loop_once(struct kunit *test)
{
	static const unsigned long sizes[] = { 0, 1, 2, 7, 64, ITEMS, ULONG_MAX };
	struct kpool *pool = POOL(test, 4, 4, 4);
	int i, j;

	for (i = 0; i < ARRAY_SIZE(sizes); i++)
		for (j = 0; j < ARRAY_SIZE(sizes); j++)
			expect_covered(&(struct loop){ test, pool, sizes[i], sizes[j] }, visit);
	KUNIT_EXPECT_EQ(test, kpool_for_each(pool, 1, 1, NULL, NULL), -EINVAL);
	EXPECT_COUNTS(test, pool, stats(pool)->pool_size, 0, 0);
}

#define WAIT_FOR(condition) do {					\
	unsigned long __since = jiffies;				\
									\
	while (!(condition) && keep_waiting(__since))			\
		;							\
} while (0)

/* The caller's first range lasts until a helper has begun, whose first outlasts all the rest. */
static int visit_together(unsigned long first, unsigned long end, void *data)
{
	struct loop *loop = data;

	if (num_online_cpus() == 1)
		return visit(first, end, data);
	if (current == loop->caller) {
		WAIT_FOR(atomic_read(&loop->helping));
	} else if (atomic_inc_return(&loop->helping) == 1) {
		WAIT_FOR(atomic_long_read(&loop->covered) == loop->count - (end - first));
		fsleep(USEC_PER_MSEC);
	}
	return visit(first, end, data);
}

static void workers_help_and_are_waited_for(struct kunit *test)
{
	struct loop loop = { test, POOL(test, 16, 16, 16), ITEMS, 1 };

	expect_covered(&loop, visit_together);
	KUNIT_EXPECT_EQ(test, atomic_read(&loop.helping) > 0, num_online_cpus() > 1);
	KUNIT_EXPECT_LT(test, stats(loop.pool)->submitted, num_online_cpus());
	EXPECT_COUNTS(test, loop.pool, stats(loop.pool)->pool_size, 0, 0);
}

static int visit_slowly_now(unsigned long first, unsigned long end, void *data)
{
	struct loop *loop = data;

	if (!loop->slow)
		return 0;
	if (first)
		return visit_together(first, end, data);
	fsleep(USEC_PER_MSEC);
	return visit(first, end, data);
}

static void a_loop_that_used_to_be_short_gets_help_when_it_is_not(struct kunit *test)
{
	struct loop loop = { test, POOL(test, 4, 4, 4), ITEMS, 1 };
	int i;

	for (i = 0; i < 20; i++)
		KUNIT_EXPECT_EQ(test, run_loop(&loop, visit_slowly_now), 0);
	loop.slow = true;
	expect_covered(&loop, visit_slowly_now);
	KUNIT_EXPECT_EQ(test, atomic_read(&loop.helping) > 0, num_online_cpus() > 1);
}

static int fail_at_once(unsigned long first, unsigned long end, void *data)
{
	visit(first, end, data);
	return first ? -ENOSPC : 5;
}

static int fail_at_the_end(unsigned long first, unsigned long end, void *data)
{
	return visit_together(first, end, data) ?: end == ITEMS ? -EIO : 0;
}

static void the_first_error_ends_the_loop(struct kunit *test)
{
	struct kpool *pool = POOL(test, 4, 4, 4);
	struct loop late = { test, pool, ITEMS, 1 }, early = late, alone = late;

	KUNIT_EXPECT_EQ(test, run_loop(&late, fail_at_the_end), -EIO);
	KUNIT_EXPECT_EQ(test, atomic_long_read(&late.covered), ITEMS);
	KUNIT_EXPECT_NE(test, run_loop(&early, fail_at_once), 0);
	KUNIT_EXPECT_LE(test, atomic_read(&early.calls), num_online_cpus());
	kpool_shutdown(pool);
	KUNIT_EXPECT_EQ(test, run_loop(&alone, fail_at_once), 5);
	KUNIT_EXPECT_EQ(test, atomic_read(&alone.calls), 1);
}

static int visit_and_nap(unsigned long first, unsigned long end, void *data)
{
	if (!first)
		fsleep(100);
	return visit(first, end, data);
}

static void a_jammed_pool_leaves_the_loop_to_its_caller(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	enum kpool_policy policy;
	struct probe *queued;

	running(test, pool);
	expect_covered(&(struct loop){ test, pool, ITEMS }, visit_and_nap);
	EXPECT_COUNTS(test, pool, 1, 1, 0);

	/* A helper is not worth a policy. */
	queued = submitted(test, pool);
	for (policy = 0; !RETUNE(pool, KPOOL_SET_POLICY, .policy = policy); policy++)
		expect_covered(&(struct loop){ test, pool, ITEMS }, visit_and_nap);
	KUNIT_EXPECT_EQ(test, policy, 5);
	EXPECT_UNTOUCHED(queued);
	KUNIT_EXPECT_EQ(test, stats(pool)->rejected + stats(pool)->caller_ran, 0);
}

static int visit_by_loops(unsigned long first, unsigned long end, void *data)
{
	struct loop *outer = data;

	expect_covered(&(struct loop){ outer->test, outer->pool, 50 }, visit_and_nap);
	return visit(first, end, data);
}

static int run_nested(struct probe *probe)
{
	expect_covered(&(struct loop){ probe->test, probe->pool, 8 }, visit_by_loops);
	return 0;
}

static void loops_nest_and_run_in_tasks(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 8);
	unsigned int workers;

	for (workers = 1; workers <= 3; workers++) {
		struct probe *probe = acting(test, pool, run_nested, NULL);

		resize(test, pool, workers, workers);
		start(probe);
		run_nested(probe);
		finish(probe);
		EXPECT_RAN(probe, 0);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_ranges_cover_the_loop_once),
	KUNIT_CASE(workers_help_and_are_waited_for),
	KUNIT_CASE(a_loop_that_used_to_be_short_gets_help_when_it_is_not),
	KUNIT_CASE(the_first_error_ends_the_loop),
	KUNIT_CASE(a_jammed_pool_leaves_the_loop_to_its_caller),
	KUNIT_CASE(loops_nest_and_run_in_tasks),
	{}
};

SUITE(loops, cases);
