// SPDX-License-Identifier: GPL-2.0
/* Pools that size themselves: KPOOL_ELASTIC(), and the two that every driver shares. */

#include "fixture.h"

static struct kpool *elastic_pool(struct kunit *test, unsigned int workers)
{
	return new_pool(test, &(struct kpool_config)KPOOL_ELASTIC(workers));
}

static void it_grows_while_its_tasks_sleep_and_refuses_nothing(struct kunit *test)
{
	unsigned int most = 3 * num_online_cpus() + 1, i;
	struct kpool *pool = elastic_pool(test, most);
	struct probe *last;

	for (i = 0; i < most; i++)
		running(test, pool);
	for (i = 0; i < 100; i++)
		last = submitted(test, pool);
	linger();
	EXPECT_COUNTS(test, pool, most, most, 100);
	EXPECT_UNTOUCHED(last);
}

static void it_shrinks_to_nothing_and_grows_again(struct kunit *test)
{
	struct kpool *pool = elastic_pool(test, 64);
	unsigned int count = 2 * num_online_cpus() + 1;

	burst(test, pool, count);
	KUNIT_EXPECT_EQ(test, stats(pool)->largest_pool_size, count);
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_KEEP_ALIVE, .keep_alive_ms = 1), 0);
	AWAIT(test, !threads(pool));
	EXPECT_COUNTS(test, pool, 0, 0, 0);
	burst(test, pool, count);
}

static int compute(struct probe *probe)
{
	while (!READ_ONCE(probe->target->result) && !test_is_over(probe->test))
		cond_resched();
	return 0;
}

static int contend(struct probe *probe)
{
	static DEFINE_SPINLOCK(lock);

	while (!READ_ONCE(probe->target->result) && !test_is_over(probe->test)) {
		spin_lock(&lock);
		udelay(50);
		spin_unlock(&lock);
		udelay(5);	/* a guest's spinlock need not be fair */
		cond_resched();
	}
	return 0;
}

static void expect_no_growth(struct kunit *test, int (*body)(struct probe *probe))
{
	unsigned int cpus = num_online_cpus(), i;
	struct kpool *pool = elastic_pool(test, 8 * cpus);
	struct probe *stop = new_probe(test, pool);

	for (i = 0; i < 8 * cpus; i++)
		start(acting(test, pool, body, stop));
	AWAIT(test, stats(pool)->threads_created >= cpus);
	/* It looks again at each tick. */
	schedule_timeout_uninterruptible(5);
	KUNIT_EXPECT_EQ(test, stats(pool)->largest_pool_size, cpus);
	WRITE_ONCE(stop->result, 1);
}

static void it_does_not_grow_for_tasks_that_keep_the_cpus_busy(struct kunit *test)
{
	expect_no_growth(test, compute);
}

/* On PREEMPT_RT they give up their CPUs for it. */
static void it_does_not_grow_for_tasks_that_wait_for_a_spinlock(struct kunit *test)
{
	expect_no_growth(test, contend);
}

/* It looks just as its first workers begin, and must not take one of those for asleep. */
static void it_does_not_grow_for_a_worker_that_is_only_beginning(struct kunit *test)
{
	unsigned int cpus = num_online_cpus(), round, i;
	struct kpool *pool = elastic_pool(test, 8 * cpus);

	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_KEEP_ALIVE, .keep_alive_ms = 0), 0);
	for (round = 1; round <= 20; round++) {
		struct probe *stop = new_probe(test, pool), *probe;

		for (i = 0; i < 2 * cpus; i++) {
			probe = acting(test, pool, compute, stop);
			start(probe);
		}
		AWAIT(test, threads(pool) >= cpus);
		WRITE_ONCE(stop->result, 1);
		AWAIT(test, probe->dones && !threads(pool));
		KUNIT_ASSERT_EQ_MSG(test, stats(pool)->largest_pool_size, cpus, "round %u", round);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(it_grows_while_its_tasks_sleep_and_refuses_nothing),
	KUNIT_CASE(it_shrinks_to_nothing_and_grows_again),
	KUNIT_CASE(it_does_not_grow_for_tasks_that_keep_the_cpus_busy),
	KUNIT_CASE(it_does_not_grow_for_tasks_that_wait_for_a_spinlock),
	KUNIT_CASE(it_does_not_grow_for_a_worker_that_is_only_beginning),
	{}
};

SUITE(elastic, cases);

/* Returns whether its worker would freeze. */
static int let_go(struct probe *probe)
{
	release(probe->target);
	return !(current->flags & PF_NOFREEZE);
}

/* The fixture does not end these pools, so no task may be left on them. */
static void expect_system_pool(struct kunit *test, struct kpool *pool, const char *name, bool freezable)
{
	struct probe *probes[12];
	struct kpool_config config;
	int i, err = 0;

	kpool_get_config(pool, &config);
	KUNIT_EXPECT_STREQ(test, kpool_name(pool), name);
	KUNIT_EXPECT_EQ(test, config.flags, KPOOL_LOCAL | (freezable ? KPOOL_FREEZABLE : 0));
	KUNIT_EXPECT_EQ(test, config.queue_capacity, KPOOL_UNBOUNDED);

	/* Each lets the one before it go, so all must be running at once. */
	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		probes[i] = acting(test, pool, let_go, i ? probes[i - 1] : NULL);
		probes[i]->held = i < ARRAY_SIZE(probes) - 1;
	}
	for (i = 0; i < ARRAY_SIZE(probes); i++)
		KUNIT_EXPECT_EQ(test, kpool_execute_atomic(pool, &probes[i]->task), 0);
	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		err = err ?: kpool_wait(NULL, &probes[i]->task, GUARD);
		release(probes[i]);
		kpool_cancel_sync(NULL, &probes[i]->task);
		EXPECT_RAN(probes[i], freezable && IS_ENABLED(CONFIG_FREEZER));
	}
	KUNIT_EXPECT_EQ(test, err, 0);

	/* Now that it has been used it is shown, but not to be resized. */
	AWAIT(test, write_setting(pool, "max_size", "1") == -EACCES);
}

static void shared_pools_take_tasks_that_wait_for_one_another(struct kunit *test)
{
	expect_system_pool(test, kpool_system, "kpool-system", false);
	expect_system_pool(test, kpool_system_freezable, "kpool-freezable", true);
}

static struct kunit_case system_cases[] = {
	KUNIT_CASE(shared_pools_take_tasks_that_wait_for_one_another),
	{}
};

PLAIN_SUITE(system_pools, system_cases);
