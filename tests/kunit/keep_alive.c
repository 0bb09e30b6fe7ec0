// SPDX-License-Identifier: GPL-2.0
/* When idle workers leave. */

#include "fixture.h"

static void workers_above_core_leave_after_the_keep_alive(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 2, 0, .keep_alive_ms = 60);
	struct probe *first = running(test, pool), *second = running(test, pool);
	unsigned long idle_from = jiffies;

	finish(first);
	finish(second);
	AWAIT(test, stats(pool)->pool_size < 2);
	KUNIT_EXPECT_GE(test, jiffies - idle_from, msecs_to_jiffies(60));
	AWAIT(test, threads(pool) == 1);
	msleep(120);
	EXPECT_COUNTS(test, pool, 1, 0, 0);
	KUNIT_EXPECT_EQ(test, stats(pool)->largest_pool_size, 2);
}

static void each_worker_has_its_own_clock(struct kunit *test)
{
	struct kpool *pool = POOL(test, 0, 2, 0, .keep_alive_ms = 80);
	struct probe *first = running(test, pool), *second = running(test, pool);
	unsigned long idle_from;

	finish(first);
	msleep(40);
	idle_from = jiffies;
	finish(second);
	AWAIT(test, !stats(pool)->pool_size);
	KUNIT_EXPECT_GE(test, jiffies - idle_from, msecs_to_jiffies(80));
}

static void a_busy_worker_never_expires_and_none_is_labelled_core(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 2, 0, .keep_alive_ms = 1);
	struct probe *first = running(test, pool), *second = running(test, pool);

	linger();
	EXPECT_COUNTS(test, pool, 2, 2, 0);
	finish(first);
	AWAIT(test, threads(pool) == 1);
	finish(second);
	forbid_spares(test, pool, 1);
	KUNIT_EXPECT_PTR_EQ(test, running(test, pool)->thread, second->thread);
}

static void core_timeout_empties_the_pool(struct kunit *test)
{
	struct kpool *pool = POOL(test, 3, 3, 0, .keep_alive_ms = 5, .flags = KPOOL_CORE_TIMEOUT);

	burst(test, pool, 3);
	AWAIT(test, !threads(pool));
	EXPECT_COUNTS(test, pool, 0, 0, 0);
	KUNIT_EXPECT_EQ(test, outcome_of(new_probe(test, pool)), 0);
}

static void prestarted_workers_expire_too(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 0, .keep_alive_ms = 5, .flags = KPOOL_CORE_TIMEOUT);

	KUNIT_EXPECT_EQ(test, kpool_prestart(pool, 2), 2);
	AWAIT(test, !stats(pool)->pool_size);
}

static void zero_lets_a_worker_go_at_once_but_not_before_the_queue_is_empty(struct kunit *test)
{
	struct kpool *pool = POOL(test, 0, 1, 1);
	struct probe *first = running(test, pool), *queued = submitted_held(test, pool);

	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_KEEP_ALIVE, .keep_alive_ms = 0), 0);
	finish(first);
	EXPECT_COUNTS(test, pool, 1, 1, 0);
	finish(queued);
	EXPECT_COUNTS(test, pool, 0, 0, 0);
}

static void the_longest_keep_alives_do_not_wrap(struct kunit *test)
{
	static const unsigned int longest[] = { INT_MAX, INT_MAX + 1U, UINT_MAX };
	struct kpool *pool = POOL(test, 0, 1, 0);
	int i;

	finish(submitted(test, pool));
	for (i = 0; i < ARRAY_SIZE(longest); i++) {
		KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_KEEP_ALIVE,
					     .keep_alive_ms = longest[i]), 0);
		linger();
		EXPECT_COUNTS(test, pool, 1, 0, 0);
	}
}

static void idle_time_already_spent_counts(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 3, 0);
	unsigned long idle_from;

	burst(test, pool, 3);
	idle_from = jiffies;
	AWAIT(test, jiffies - idle_from > msecs_to_jiffies(40));
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_KEEP_ALIVE, .keep_alive_ms = 30), 0);
	EXPECT_COUNTS(test, pool, 1, 0, 0);
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_CORE_TIMEOUT, .flags = KPOOL_CORE_TIMEOUT), 0);
	EXPECT_COUNTS(test, pool, 0, 0, 0);
}

static void a_reclaim_pool_keeps_one_worker_from_start_to_end(struct kunit *test)
{
	struct kpool *pool = POOL(test, 0, 3, 0, .keep_alive_ms = 1,
				  .flags = KPOOL_MEM_RECLAIM | KPOOL_CORE_TIMEOUT);
	struct probe *probe;

	EXPECT_COUNTS(test, pool, 1, 0, 0);
	KUNIT_EXPECT_EQ(test, stats(pool)->threads_created, 1);
	burst(test, pool, 3);
	AWAIT(test, threads(pool) == 1);
	linger();
	EXPECT_COUNTS(test, pool, 1, 0, 0);

	/* Not even between the two runs of a task in a pool that is shut down. */
	forbid_spares(test, pool, 1);
	probe = running(test, pool);
	probe->held_in_done = true;
	start(probe);
	kpool_shutdown(pool);
	release(probe);
	AWAIT(test, probe->dones);
	EXPECT_COUNTS(test, pool, 1, 0, 1);
	finish(probe);
	KUNIT_EXPECT_EQ(test, stats(pool)->threads_created, 3);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(workers_above_core_leave_after_the_keep_alive),
	KUNIT_CASE(each_worker_has_its_own_clock),
	KUNIT_CASE(a_busy_worker_never_expires_and_none_is_labelled_core),
	KUNIT_CASE(core_timeout_empties_the_pool),
	KUNIT_CASE(prestarted_workers_expire_too),
	KUNIT_CASE(zero_lets_a_worker_go_at_once_but_not_before_the_queue_is_empty),
	KUNIT_CASE(the_longest_keep_alives_do_not_wrap),
	KUNIT_CASE(idle_time_already_spent_counts),
	KUNIT_CASE(a_reclaim_pool_keeps_one_worker_from_start_to_end),
	{}
};

SUITE(keep_alive, cases);
