// SPDX-License-Identifier: GPL-2.0
/* The five steps of admission, and the wake-ups that follow them. */

#include <linux/bottom_half.h>

#include "fixture.h"

static void no_worker_until_work_comes(struct kunit *test)
{
	struct kpool *pool = POOL(test, 4, 4, 4);

	linger();
	EXPECT_COUNTS(test, pool, 0, 0, 0);
	KUNIT_EXPECT_EQ(test, threads(pool), 0);
}

static void step1_adds_a_worker_below_core_even_if_one_is_idle(struct kunit *test)
{
	struct kpool *pool = POOL(test, 3, 5, 4);
	int i;

	for (i = 1; i <= 5; i++) {
		finish(submitted(test, pool));
		EXPECT_COUNTS(test, pool, min(i, 3), 0, 0);
	}
	AWAIT(test, threads(pool) == 3);
}

static void step2_takes_a_free_worker_and_no_queue_slot(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 4, 1);

	kpool_prestart(pool, 2);
	submitted_held(test, pool);
	submitted_held(test, pool);
	EXPECT_COUNTS(test, pool, 2, 2, 0);
	KUNIT_EXPECT_EQ(test, stats(pool)->largest_queued, 0);
}

static void step3_queues_in_order(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 4, 8);
	struct probe *first = running(test, pool), *queued[8];
	int i;

	for (i = 0; i < 8; i++) {
		queued[i] = submitted(test, pool);
		EXPECT_COUNTS(test, pool, 1, 1, i + 1);
	}
	finish(first);
	finish(queued[7]);
	for (i = 0; i < 8; i++) {
		EXPECT_RAN(queued[i], 0);
		KUNIT_EXPECT_GT(test, queued[i]->run_order,
				(i ? queued[i - 1] : first)->done_order);
	}
}

static void step3_adds_a_worker_if_there_is_none(struct kunit *test)
{
	struct kpool *pool = POOL(test, 0, 4, 2);

	running(test, pool);
	EXPECT_COUNTS(test, pool, 1, 1, 0);
	submitted(test, pool);
	EXPECT_COUNTS(test, pool, 1, 1, 1);
}

static void step4_adds_a_worker_for_a_task_that_passes_the_queue(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 2, 1);
	struct probe *queued;

	running(test, pool);
	queued = submitted(test, pool);
	running(test, pool);
	EXPECT_COUNTS(test, pool, 2, 2, 1);
	EXPECT_UNTOUCHED(queued);
}

static void step5_refuses_only_with_max_plus_capacity_in_hand(struct kunit *test)
{
	static const u8 active[] = { 1, 2, 3, 4, 4, 4, 4, 5, 6, 7 };
	struct kpool *pool = POOL(test, 4, 7, 3);
	int i;

	for (i = 0; i < ARRAY_SIZE(active); i++) {
		submitted_held(test, pool);
		EXPECT_COUNTS(test, pool, active[i], active[i], i + 1 - active[i]);
	}
	KUNIT_EXPECT_EQ(test, do_execute(new_probe(test, pool)), -EAGAIN);
	EXPECT_COUNTS(test, pool, 7, 7, 3);
}

static void capacity_zero_is_a_hand_off(struct kunit *test)
{
	struct kpool *pool = POOL(test, 0, 2, 0);
	struct probe *first = running(test, pool);

	running(test, pool);
	KUNIT_EXPECT_EQ(test, do_execute(new_probe(test, pool)), -EAGAIN);
	finish(first);
	running(test, pool);
	EXPECT_COUNTS(test, pool, 2, 2, 0);
}

static void eager_reuses_then_grows_then_queues(struct kunit *test)
{
	struct kpool *pool = POOL(test, 0, 2, 1, .flags = KPOOL_EAGER);

	finish(submitted(test, pool));
	submitted_held(test, pool);
	EXPECT_COUNTS(test, pool, 1, 1, 0);
	submitted_held(test, pool);
	EXPECT_COUNTS(test, pool, 2, 2, 0);
	submitted_held(test, pool);
	EXPECT_COUNTS(test, pool, 2, 2, 1);
	KUNIT_EXPECT_EQ(test, do_execute(new_probe(test, pool)), -EAGAIN);
}

static void unbounded_queue_never_grows_past_core(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 4, KPOOL_UNBOUNDED);
	struct probe *first = running(test, pool), *last;
	int i;

	for (i = 0; i < 300; i++)
		last = submitted(test, pool);
	EXPECT_COUNTS(test, pool, 1, 1, 300);
	finish(first);
	finish(last);
	KUNIT_EXPECT_EQ(test, stats(pool)->completed, 301);
}

static void prestart_stops_at_core(struct kunit *test)
{
	struct kpool *pool = POOL(test, 3, 5, 0);

	KUNIT_EXPECT_EQ(test, kpool_prestart(pool, 0), 0);
	KUNIT_EXPECT_EQ(test, kpool_prestart(pool, 1), 1);
	KUNIT_EXPECT_EQ(test, kpool_prestart(pool, UINT_MAX), 2);
	KUNIT_EXPECT_EQ(test, kpool_prestart(pool, 1), 0);
	EXPECT_COUNTS(test, pool, 3, 0, 0);
	AWAIT(test, idle_threads(pool) == 3);
}

/* All are submitted before any worker can run, so each must pass the wake-up on. */
static void a_burst_wakes_every_worker_it_needs(struct kunit *test)
{
	struct kpool *pool = POOL(test, 6, 6, 0, .cpumask = cpumask_of(0));
	struct probe *probes[6];
	int i, refused = 0;

	stay_on_cpu(test, 0);
	kpool_prestart(pool, 6);
	for (i = 0; i < 6; i++)
		probes[i] = held_probe(test, pool);
	AWAIT(test, idle_threads(pool) == 6);

	local_bh_disable();
	for (i = 0; i < 6; i++)
		refused |= kpool_execute_atomic(pool, &probes[i]->task);
	local_bh_enable();

	KUNIT_ASSERT_EQ(test, refused, 0);
	for (i = 0; i < 6; i++)
		AWAIT(test, probes[i]->runs);
}

/* A worker whose CPU stalls is passed over, so this asks for a streak that chance would not give. */
static bool the_newer_came_eight_times(struct kunit *test, struct kpool *pool)
{
	int i;

	for (i = 0; i < 8; i++) {
		struct probe *older = running(test, pool), *newer = running(test, pool), *next;

		finish(older);
		AWAIT(test, idle_threads(pool) == 1);
		finish(newer);
		AWAIT(test, idle_threads(pool) == 2);
		next = running(test, pool);
		finish(next);
		if (next->thread != newer->thread)
			return false;
	}
	return true;
}

static void the_newest_idle_worker_is_woken(struct kunit *test)
{
	/* Each CPU of a local pool has its own idle workers. */
	struct kpool *pool = POOL(test, 2, 2, 0, .cpumask = kind_of_pools(test) ? cpumask_of(0) : NULL);

	AWAIT(test, the_newer_came_eight_times(test, pool));
}

/* The gaps sweep across the moments at which a worker spins, gives up and sleeps. */
static void no_wake_up_is_lost_with_or_without_spinning(struct kunit *test)
{
	struct probe *spinner = new_probe(test, POOL(test, 2, 2, 0));
	struct probe *sleeper = new_probe(test, POOL(test, 2, 2, 0, .flags = KPOOL_NO_POLL));
	int i;

	for (i = 0; i < 300; i++) {
		outcome_of(spinner);
		udelay(i % 100);
	}
	for (i = 0; i < 300; i++) {
		outcome_of(sleeper);
		udelay(i % 100);
	}
	KUNIT_EXPECT_EQ(test, spinner->dones, 300);
	KUNIT_EXPECT_EQ(test, sleeper->dones, 300);
}

static void a_task_without_a_run_is_refused(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct kpool_task task = {};

	KUNIT_EXPECT_EQ(test, kpool_execute(pool, &task), -EINVAL);
	EXPECT_COUNTS(test, pool, 0, 0, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(no_worker_until_work_comes),
	KUNIT_CASE(step1_adds_a_worker_below_core_even_if_one_is_idle),
	KUNIT_CASE(step2_takes_a_free_worker_and_no_queue_slot),
	KUNIT_CASE(step3_queues_in_order),
	KUNIT_CASE(step3_adds_a_worker_if_there_is_none),
	KUNIT_CASE(step4_adds_a_worker_for_a_task_that_passes_the_queue),
	KUNIT_CASE(step5_refuses_only_with_max_plus_capacity_in_hand),
	KUNIT_CASE(capacity_zero_is_a_hand_off),
	KUNIT_CASE(eager_reuses_then_grows_then_queues),
	KUNIT_CASE(unbounded_queue_never_grows_past_core),
	KUNIT_CASE(prestart_stops_at_core),
	KUNIT_CASE(a_burst_wakes_every_worker_it_needs),
	KUNIT_CASE(the_newest_idle_worker_is_woken),
	KUNIT_CASE(no_wake_up_is_lost_with_or_without_spinning),
	KUNIT_CASE(a_task_without_a_run_is_refused),
	{}
};

SUITE(admission, cases);
