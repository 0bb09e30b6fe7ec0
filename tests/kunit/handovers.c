// SPDX-License-Identifier: GPL-2.0
/* Tight loops through the places where no lock orders two threads, for KCSAN and for real cores. */

#include "fixture.h"

#define LOOP_TIME	(HZ / 2)

#define for_a_while() \
	for (unsigned long __end = jiffies + LOOP_TIME; time_before(jiffies, __end); cond_resched())

static atomic_t runs;

static int count_run(struct kpool_task *task)
{
	return atomic_inc_return(&runs);
}

static void a_task_passes_between_two_pools(struct kunit *test)
{
	struct kpool *pools[] = { POOL(test, 1, 1, 1), POOL(test, 1, 1, 1) };
	DEFINE_KPOOL_TASK(task, count_run, NULL);
	int accepted = 0;

	atomic_set(&runs, 0);
	for_a_while()
		accepted += !kpool_execute_atomic(pools[accepted % 2], &task);
	destroy_pool(test, pools[0]);
	destroy_pool(test, pools[1]);
	KUNIT_EXPECT_EQ(test, atomic_read(&runs), accepted);
}

/* The task ends as its waiter falls asleep. A wait that is not woken succeeds too, but late. */
static void a_waiter_is_woken(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1, .flags = KPOOL_NO_POLL);
	DEFINE_KPOOL_TASK(task, count_run, NULL);
	struct kpool_future future = KPOOL_FUTURE_INIT(count_run);
	unsigned long since = jiffies;
	int rounds = 0, result = 0;

	atomic_set(&runs, 0);
	for_a_while() {
		KUNIT_EXPECT_EQ(test, kpool_execute(pool, &task), 0);
		ndelay(rounds % 128 * 50);
		KUNIT_EXPECT_EQ(test, kpool_wait(pool, &task, GUARD), 0);
		KUNIT_EXPECT_EQ(test, kpool_submit(pool, &future), 0);
		ndelay(rounds % 128 * 50);
		KUNIT_EXPECT_EQ(test, kpool_future_get(&future, GUARD, &result), 0);
		rounds++;
	}
	KUNIT_EXPECT_LT(test, jiffies - since, GUARD);
	destroy_pool(test, pool);
	KUNIT_EXPECT_EQ(test, result, 2 * rounds);
}

/* Each submit comes as the worker falls asleep. */
static void a_worker_is_woken(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1, .flags = KPOOL_NO_POLL);
	DEFINE_KPOOL_TASK(task, count_run, NULL);
	unsigned long since = jiffies;
	int rounds = 0;

	atomic_set(&runs, 0);
	for_a_while() {
		KUNIT_EXPECT_EQ(test, kpool_execute(pool, &task), 0);
		rounds++;
		while (atomic_read(&runs) < rounds && jiffies - since < GUARD)
			cond_resched();
		ndelay(rounds % 128 * 5);
	}
	KUNIT_EXPECT_EQ(test, atomic_read(&runs), rounds);
	destroy_pool(test, pool);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_task_passes_between_two_pools),
	KUNIT_CASE(a_waiter_is_woken),
	KUNIT_CASE(a_worker_is_woken),
	{}
};

PLAIN_SUITE(handovers, cases);
