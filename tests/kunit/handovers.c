// SPDX-License-Identifier: GPL-2.0
/* Tight loops through the places where no lock orders two threads, for KCSAN and for real cores. */

#include "fixture.h"

#define LOOP_TIME	(IS_ENABLED(CONFIG_KCSAN) ? 3 * HZ : HZ / 2)

#define for_a_while() \
	for (unsigned long __end = jiffies + LOOP_TIME; time_before(jiffies, __end); cond_resched())

static atomic_t runs;

static int count_run(struct kpool_task *task)
{
	return atomic_inc_return(&runs);
}

/* One worker, on another CPU than the test if there is one. */
static struct kpool *far_pool(struct kunit *test, unsigned int flags)
{
	stay_on_cpu(test, cpumask_first(cpu_online_mask));
	return POOL(test, 1, 1, 1, .flags = flags,
		    .cpumask = cpumask_of(cpumask_last(cpu_online_mask)));
}

/* The second pool takes it, and gives it back, while the first one's worker still has its lock. */
static void a_task_passes_between_two_pools(struct kunit *test)
{
	struct kpool *first = far_pool(test, 0), *second = far_pool(test, 0);
	DEFINE_KPOOL_TASK(task, count_run, NULL);
	int to_run = 0;

	atomic_set(&runs, 0);
	/* So KCSAN delays only the worker. It still reports what this thread runs into. */
	kcsan_nestable_atomic_begin();
	for_a_while() {
		if (kpool_execute(second, &task))
			continue;
		to_run += !kpool_cancel(second, &task);
		to_run += !kpool_execute(first, &task);
	}
	kcsan_nestable_atomic_end();
	destroy_pool(test, first);
	destroy_pool(test, second);
	KUNIT_EXPECT_GT(test, to_run, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&runs), to_run);
}

/* The task ends as its waiter falls asleep. A wait that is not woken succeeds too, but late. */
static void a_waiter_is_woken(struct kunit *test)
{
	struct kpool *pool = far_pool(test, KPOOL_NO_POLL);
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
	struct kpool *pool = far_pool(test, KPOOL_NO_POLL);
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

static DECLARE_COMPLETION(at_gate);
static DECLARE_COMPLETION(gate);

static int wait_at_gate(struct kpool_task *task)
{
	complete(&at_gate);
	wait_for_completion(&gate);
	return 0;
}

/* The discard comes as a worker begins the task before its victim. Another queue has one running. */
static void a_local_pool_discards_as_a_task_begins(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 1, .flags = KPOOL_LOCAL, .policy = KPOOL_DISCARD_OLDEST);
	int far = cpumask_last(cpu_online_mask), rounds = 0, refused = 0, i;
	struct kpool_task tasks[4];

	stay_on_cpu(test, cpumask_first(cpu_online_mask));
	for (i = 0; i < ARRAY_SIZE(tasks); i++)
		kpool_task_init(&tasks[i], wait_at_gate, NULL);
	for_a_while() {
		reinit_completion(&at_gate);
		reinit_completion(&gate);
		refused += !!kpool_execute(pool, &tasks[0]);
		wait_for_completion_timeout(&at_gate, GUARD);
		refused += !!kpool_execute_on(pool, far, &tasks[1]);
		refused += !!kpool_execute_on(pool, far, &tasks[2]);
		ndelay(rounds++ % 128 * 20);
		refused += !!kpool_execute(pool, &tasks[3]);
		complete_all(&gate);
		kpool_flush(pool);
	}
	KUNIT_EXPECT_EQ(test, refused, 0);
	KUNIT_EXPECT_EQ(test, stats(pool)->discarded, rounds);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_task_passes_between_two_pools),
	KUNIT_CASE(a_waiter_is_woken),
	KUNIT_CASE(a_worker_is_woken),
	KUNIT_CASE(a_local_pool_discards_as_a_task_begins),
	{}
};

PLAIN_SUITE(handovers, cases);
