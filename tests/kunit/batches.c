// SPDX-License-Identifier: GPL-2.0
/* kpool_execute_many() and kpool_execute_on(), as ways of kpool_execute_atomic(). */

#include "variants.h"

struct batch {
	struct probe *probes[8];
	struct kpool_task *tasks[8];
};

static struct batch held_batch(struct kunit *test, struct kpool *pool)
{
	struct batch batch;
	int i;

	for (i = 0; i < ARRAY_SIZE(batch.tasks); i++) {
		batch.probes[i] = held_probe(test, pool);
		batch.tasks[i] = &batch.probes[i]->task;
	}
	return batch;
}

static void a_batch_runs_in_order(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 7);
	struct batch batch = held_batch(test, pool);
	int i;

	KUNIT_ASSERT_EQ(test, kpool_execute_many(pool, batch.tasks, 8), 8);
	EXPECT_COUNTS(test, pool, 1, 1, 7);
	for (i = 0; i < 8; i++) {
		finish(batch.probes[i]);
		KUNIT_EXPECT_EQ(test, batch.probes[i]->run_order, 2 * i + 1);
	}
}

static void a_batch_wakes_every_worker_it_needs(struct kunit *test)
{
	struct kpool *pool = POOL(test, 8, 8, 0);
	struct batch batch = held_batch(test, pool);
	unsigned long flags;
	int taken, i;

	burst(test, pool, 8);
	AWAIT(test, idle_threads(pool) == 8);
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		local_irq_save(flags);
	taken = kpool_execute_many(pool, batch.tasks, 8);
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		local_irq_restore(flags);
	KUNIT_ASSERT_EQ(test, taken, 8);
	for (i = 0; i < 8; i++)
		AWAIT(test, batch.probes[i]->runs);
}

static void neither_call_applies_a_policy(struct kunit *test)
{
	int i;

	for (i = 0; i < NR_POLICIES; i++) {
		struct kpool *pool = POOL(test, 1, 2, 3, .policy = variants[i].policy);
		struct batch batch = held_batch(test, pool);

		KUNIT_EXPECT_EQ(test, kpool_execute_many(pool, batch.tasks, 8), 5);
		KUNIT_EXPECT_EQ(test, kpool_execute_many(pool, batch.tasks + 5, 3), -EAGAIN);
		KUNIT_EXPECT_EQ(test, kpool_execute_on(pool, 0, batch.tasks[5]), -EAGAIN);
		EXPECT_COUNTS(test, pool, 2, 2, 3);
		KUNIT_EXPECT_EQ(test, stats(pool)->discarded, 0);
		KUNIT_EXPECT_FALSE(test, kpool_pending(batch.tasks[5]));
		EXPECT_UNTOUCHED(batch.probes[5]);
	}
}

static void a_batch_ends_at_the_first_task_that_is_refused(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 16);
	struct batch batch = held_batch(test, pool);

	running(test, pool);
	batch.tasks[2] = batch.tasks[0];
	kpool_disable(pool, batch.tasks[4]);
	KUNIT_EXPECT_EQ(test, kpool_execute_many(pool, batch.tasks, 8), 2);
	KUNIT_EXPECT_EQ(test, kpool_execute_many(pool, batch.tasks + 2, 6), -EBUSY);
	KUNIT_EXPECT_EQ(test, kpool_execute_many(pool, batch.tasks + 3, 5), 1);
	KUNIT_EXPECT_EQ(test, kpool_execute_many(pool, batch.tasks + 4, 4), -ECANCELED);
	EXPECT_COUNTS(test, pool, 1, 1, 3);
	kpool_shutdown(pool);
	KUNIT_EXPECT_EQ(test, kpool_execute_many(pool, batch.tasks + 5, 3), -ESHUTDOWN);
}

static void a_running_task_waits_for_itself_wherever_it_is_sent(struct kunit *test)
{
	struct kpool *pool = POOL(test, 8, 8, 8);
	struct batch batch = held_batch(test, pool);
	struct probe *sent = running(test, pool);
	int cpu;

	start(batch.probes[1]);
	AWAIT(test, batch.probes[1]->runs);
	KUNIT_ASSERT_EQ(test, kpool_execute_many(pool, batch.tasks, 3), 3);
	for_each_online_cpu(cpu) {
		KUNIT_EXPECT_EQ(test, kpool_execute_on(pool, cpu, &sent->task), 0);
		KUNIT_EXPECT_EQ(test, kpool_execute_on(pool, 0, &sent->task), -EBUSY);
		EXPECT_COUNTS(test, pool, stats(pool)->pool_size, 4, 2);
		KUNIT_EXPECT_TRUE(test, kpool_cancel(pool, &sent->task));
	}
	AWAIT(test, batch.probes[2]->runs);
	finish(batch.probes[1]);
	KUNIT_EXPECT_EQ(test, batch.probes[1]->runs, 2);
}

static void counts_and_cpus_are_checked(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 8);
	struct batch batch = held_batch(test, pool);

	KUNIT_EXPECT_EQ(test, kpool_execute_many(pool, batch.tasks, 0), 0);
	KUNIT_EXPECT_EQ(test, kpool_execute_many(pool, batch.tasks, KPOOL_MAX_BATCH + 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, kpool_execute_on(pool, -1, batch.tasks[0]), -EINVAL);
	KUNIT_EXPECT_EQ(test, kpool_execute_on(pool, nr_cpu_ids, batch.tasks[0]), -EINVAL);
	KUNIT_EXPECT_EQ(test, kpool_execute_on(pool, INT_MAX, batch.tasks[0]), -EINVAL);
	EXPECT_COUNTS(test, pool, 0, 0, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_batch_runs_in_order),
	KUNIT_CASE(a_batch_wakes_every_worker_it_needs),
	KUNIT_CASE(neither_call_applies_a_policy),
	KUNIT_CASE(a_batch_ends_at_the_first_task_that_is_refused),
	KUNIT_CASE(a_running_task_waits_for_itself_wherever_it_is_sent),
	KUNIT_CASE(counts_and_cpus_are_checked),
	{}
};

SUITE(batches, cases);
