// SPDX-License-Identifier: GPL-2.0
/* Changing a live pool's settings. */

#include "fixture.h"

static void each_field_changes_alone(struct kunit *test)
{
	const struct kpool_config wanted = {
		.core_size = 2, .max_size = 9, .queue_capacity = 7, .keep_alive_ms = 1234,
		.policy = KPOOL_BLOCK, .flags = KPOOL_EAGER | KPOOL_CORE_TIMEOUT,
		.stall_ms = 4321, .nice = 3, .cpumask = cpumask_of(0),
	};
	unsigned int field;

	for (field = 1; field <= KPOOL_SET_CPUMASK; field <<= 1) {
		struct kpool *pool = POOL(test, 1, 4, 1);
		struct kpool_config now;
		unsigned int changed;

		KUNIT_EXPECT_EQ(test, kpool_set_config(pool, &wanted, field), 0);
		kpool_get_config(pool, &now);
		changed = (now.core_size == 2) * KPOOL_SET_CORE_SIZE |
			  (now.max_size == 9) * KPOOL_SET_MAX_SIZE |
			  (now.queue_capacity == 7) * KPOOL_SET_QUEUE_CAPACITY |
			  (now.keep_alive_ms == 1234) * KPOOL_SET_KEEP_ALIVE |
			  (now.policy == KPOOL_BLOCK) * KPOOL_SET_POLICY |
			  !!(now.flags & KPOOL_EAGER) * KPOOL_SET_EAGER |
			  !!(now.flags & KPOOL_CORE_TIMEOUT) * KPOOL_SET_CORE_TIMEOUT |
			  (now.stall_ms == 4321) * KPOOL_SET_STALL |
			  (now.nice == 3) * KPOOL_SET_PRIORITY |
			  !!now.cpumask * KPOOL_SET_CPUMASK;
		KUNIT_EXPECT_EQ(test, changed, field);
	}
}

static void new_values_are_checked_against_the_old_ones(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 4, 0);

	KUNIT_EXPECT_EQ(test, RETUNE(pool, KPOOL_SET_CORE_SIZE, .core_size = 5), -EINVAL);
	KUNIT_EXPECT_EQ(test, RETUNE(pool, KPOOL_SET_MAX_SIZE, .max_size = 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, RETUNE(pool, KPOOL_SET_TIME_LIMIT << 1, .max_size = 1), -EINVAL);
	/* Together they move past each other, in either direction. */
	resize(test, pool, 6, 8);
	resize(test, pool, 1, 1);
}

static void raising_core_adds_workers_only_for_queued_tasks(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 8, 4);
	struct probe *queued[3];
	int i;

	running(test, pool);
	for (i = 0; i < 3; i++)
		queued[i] = submitted_held(test, pool);
	resize(test, pool, 2, 8);
	EXPECT_COUNTS(test, pool, 2, 2, 2);
	AWAIT(test, queued[0]->runs);
	resize(test, pool, 8, 8);
	EXPECT_COUNTS(test, pool, 4, 4, 0);
	AWAIT(test, queued[1]->runs && queued[2]->runs);
}

static void raising_max_adds_workers_only_when_eager(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 4);
	int i;

	for (i = 0; i < 4; i++)
		submitted_held(test, pool);
	resize(test, pool, 1, 2);
	EXPECT_COUNTS(test, pool, 1, 1, 3);
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_EAGER, .flags = KPOOL_EAGER), 0);
	EXPECT_COUNTS(test, pool, 2, 2, 2);
	resize(test, pool, 1, 3);
	EXPECT_COUNTS(test, pool, 3, 3, 1);
}

static void lowering_max_removes_idle_workers_now_and_busy_ones_later(struct kunit *test)
{
	struct kpool *pool = POOL(test, 5, 5, 1);
	struct probe *busy[3], *queued;
	int i;

	kpool_prestart(pool, 5);
	for (i = 0; i < 3; i++)
		busy[i] = running(test, pool);
	resize(test, pool, 1, 1);
	EXPECT_COUNTS(test, pool, 3, 3, 0);
	AWAIT(test, threads(pool) == 3);

	queued = submitted_held(test, pool);
	for (i = 0; i < 2; i++) {
		finish(busy[i]);
		EXPECT_RAN(busy[i], 0);
		EXPECT_COUNTS(test, pool, 2 - i, 2 - i, 1);
	}
	finish(busy[2]);
	AWAIT(test, queued->runs && threads(pool) == 1);
}

static void lowering_core_leaves_workers_to_the_keep_alive(struct kunit *test)
{
	struct kpool *pool = POOL(test, 3, 3, 0);

	kpool_prestart(pool, 3);
	resize(test, pool, 1, 3);
	linger();
	EXPECT_COUNTS(test, pool, 3, 0, 0);
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_KEEP_ALIVE, .keep_alive_ms = 50), 0);
	AWAIT(test, stats(pool)->pool_size == 1);
}

static void more_room_lets_blocked_submitters_in(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_BLOCK);
	struct call *first, *second;

	running(test, pool);
	first = blocked_call(do_execute, held_probe(test, pool));
	second = blocked_call(do_execute, held_probe(test, pool));
	resize(test, pool, 1, 2);
	EXPECT_COUNTS(test, pool, 2, 2, 0);
	KUNIT_EXPECT_EQ(test, result_of(first), 0);
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_QUEUE_CAPACITY, .queue_capacity = 1), 0);
	EXPECT_COUNTS(test, pool, 2, 2, 1);
	KUNIT_EXPECT_EQ(test, result_of(second), 0);
}

static void a_new_policy_applies_to_the_next_submit(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);

	running(test, pool);
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_POLICY, .policy = KPOOL_DISCARD), 0);
	EXPECT_DROPPED(submitted(test, pool), -ENOBUFS);
}

static void a_much_larger_max_loses_no_running_task_and_no_idle_time(struct kunit *test)
{
	struct kpool *pool = POOL(test, 0, 8, 0);
	struct probe *busy[5];
	unsigned long idle_from;
	int i;

	burst(test, pool, 8);
	idle_from = jiffies;
	for (i = 0; i < 5; i++)
		busy[i] = running(test, pool);
	resize(test, pool, 0, KPOOL_MAX_WORKERS);
	EXPECT_COUNTS(test, pool, 8, 5, 0);

	AWAIT(test, jiffies - idle_from > msecs_to_jiffies(20));
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_KEEP_ALIVE, .keep_alive_ms = 10), 0);
	EXPECT_COUNTS(test, pool, 5, 5, 0);
	for (i = 0; i < 5; i++) {
		KUNIT_EXPECT_TRUE(test, kpool_interrupt(pool, &busy[i]->task));
		AWAIT(test, busy[i]->dones);
	}
}

static void a_task_behind_its_own_run_obeys_a_lowered_max(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 0);
	struct probe *other = running(test, pool), *probe = held_probe(test, pool);

	/* With no done, the slot is still there when the task comes back for it. */
	probe->task.done = NULL;
	start(probe);
	AWAIT(test, probe->runs);
	start(probe);
	resize(test, pool, 1, 1);
	release(probe);
	AWAIT(test, stats(pool)->completed);
	EXPECT_COUNTS(test, pool, 1, 1, 1);
	finish(other);
	finish(probe);
	KUNIT_EXPECT_EQ(test, probe->runs, 2);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_field_changes_alone),
	KUNIT_CASE(new_values_are_checked_against_the_old_ones),
	KUNIT_CASE(raising_core_adds_workers_only_for_queued_tasks),
	KUNIT_CASE(raising_max_adds_workers_only_when_eager),
	KUNIT_CASE(lowering_max_removes_idle_workers_now_and_busy_ones_later),
	KUNIT_CASE(lowering_core_leaves_workers_to_the_keep_alive),
	KUNIT_CASE(more_room_lets_blocked_submitters_in),
	KUNIT_CASE(a_new_policy_applies_to_the_next_submit),
	KUNIT_CASE(a_much_larger_max_loses_no_running_task_and_no_idle_time),
	KUNIT_CASE(a_task_behind_its_own_run_obeys_a_lowered_max),
	{}
};

SUITE(retuning, cases);
