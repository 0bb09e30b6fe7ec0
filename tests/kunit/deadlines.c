// SPDX-License-Identifier: GPL-2.0
/* Asking for a deadline, keeping it, and cutting it short. */

#include "fixture.h"

static int do_flush_delayed(struct probe *probe)
{
	return kpool_flush_delayed(probe->pool, &probe->target->delayed);
}

static void unless_pending_keeps_the_first_deadline(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *probe = held_probe(test, pool), *queued = new_probe(test, pool);
	struct kpool_delayed_task *delayed = &probe->delayed;

	KUNIT_EXPECT_EQ(test, kpool_schedule_unless_pending(pool, delayed, -HOUR), -EINVAL);
	KUNIT_EXPECT_EQ(test, kpool_schedule_unless_pending(pool, delayed, HOUR), 0);
	KUNIT_EXPECT_EQ(test, kpool_schedule_unless_pending(pool, delayed, 0), -EBUSY);
	KUNIT_EXPECT_EQ(test, kpool_schedule_unless_pending(pool, delayed, 2 * HOUR), -EBUSY);
	KUNIT_EXPECT_EQ(test, kpool_schedule_unless_pending(POOL(test, 1, 1, 1), delayed, 0), -EXDEV);
	KUNIT_EXPECT_GT(test, kpool_time_remaining(delayed), HOUR / 2);
	KUNIT_EXPECT_LE(test, kpool_time_remaining(delayed), HOUR);

	/* A task that is running is not pending, and one in the queue is. */
	KUNIT_EXPECT_EQ(test, kpool_schedule(pool, delayed, 0), KPOOL_MOVED);
	AWAIT(test, probe->runs);
	KUNIT_EXPECT_EQ(test, kpool_schedule_unless_pending(pool, delayed, HOUR), 0);
	start(queued);
	KUNIT_EXPECT_EQ(test, kpool_schedule_unless_pending(pool, &queued->delayed, HOUR), -EBUSY);
	KUNIT_EXPECT_EQ(test, stats(pool)->rejected, 0);
	release(probe);
	finish(queued);
	EXPECT_RAN(queued, 0);
}

static void time_remains_only_before_the_deadline(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *busy = running(test, pool), *probe = held_probe(test, pool);
	struct kpool_delayed_task *delayed = &probe->delayed;
	ktime_t before;

	KUNIT_EXPECT_EQ(test, kpool_time_remaining(delayed), 0);
	KUNIT_ASSERT_EQ(test, kpool_schedule(pool, delayed, HOUR), 0);
	before = kpool_time_remaining(delayed);
	AWAIT(test, kpool_time_remaining(delayed) < before);
	KUNIT_EXPECT_TRUE(test, kpool_cancel(pool, &probe->task));
	KUNIT_EXPECT_EQ(test, kpool_time_remaining(delayed), 0);

	KUNIT_ASSERT_EQ(test, kpool_schedule_with_fixed_delay(pool, delayed, 0, 2 * HOUR), 0);
	KUNIT_EXPECT_EQ(test, kpool_time_remaining(delayed), 0);
	release(busy);
	AWAIT(test, probe->runs);
	KUNIT_EXPECT_EQ(test, kpool_time_remaining(delayed), 0);
	release(probe);
	AWAIT(test, kpool_time_remaining(delayed) > HOUR);
	destroy_pool(test, pool);
	KUNIT_EXPECT_EQ(test, kpool_time_remaining(delayed), 0);
}

static void a_flush_runs_the_task_now_even_on_a_full_pool(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	struct probe *busy = running(test, pool), *probe = new_probe(test, pool);
	struct call *call;

	KUNIT_EXPECT_EQ(test, do_flush_delayed(probe), 0);
	EXPECT_UNTOUCHED(probe);
	KUNIT_ASSERT_EQ(test, kpool_schedule(pool, &probe->delayed, HOUR), 0);
	KUNIT_EXPECT_EQ(test, kpool_flush_delayed(POOL(test, 1, 1, 0), &probe->delayed), -EXDEV);
	call = blocked_call(do_flush_delayed, probe);
	EXPECT_COUNTS(test, pool, 1, 1, 1);
	release(busy);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
	EXPECT_RAN(probe, 0);
	KUNIT_EXPECT_FALSE(test, kpool_pending(&probe->task));
}

static int come_back_in_an_hour(struct probe *probe)
{
	return kpool_schedule(probe->pool, &probe->delayed, HOUR);
}

static void a_flush_waits_for_one_run_and_not_for_the_next_deadline(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	struct probe *again = acting(test, pool, come_back_in_an_hour, NULL);
	struct probe *series = new_probe(test, pool);
	struct call *call;
	int i;

	KUNIT_ASSERT_EQ(test, come_back_in_an_hour(again), 0);
	KUNIT_ASSERT_EQ(test, kpool_schedule_with_fixed_delay(pool, &series->delayed, HOUR, HOUR), 0);
	for (i = 1; i <= 2; i++) {
		KUNIT_EXPECT_EQ(test, kpool_flush_delayed(NULL, &again->delayed), 0);
		KUNIT_EXPECT_EQ(test, again->dones, i);
		KUNIT_EXPECT_EQ(test, do_flush_delayed(series), 0);
		KUNIT_EXPECT_EQ(test, series->runs, i);
		KUNIT_EXPECT_GT(test, kpool_time_remaining(&again->delayed), HOUR / 2);
		KUNIT_EXPECT_GT(test, kpool_time_remaining(&series->delayed), HOUR / 2);
	}

	/* A run in progress is the one. */
	series->held = true;
	call = blocked_call(do_flush_delayed, series);
	AWAIT(test, series->runs == 3);
	blocked_call(do_flush_delayed, series);
	release(series);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
	KUNIT_EXPECT_EQ(test, do_flush(series), 0);
	KUNIT_EXPECT_EQ(test, series->runs, 3);
	KUNIT_EXPECT_EQ(test, series->dones, 0);
}

static void a_flush_that_could_not_end_is_refused(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *timed = new_probe(test, pool);

	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, pool, do_flush_delayed, NULL)), -EDEADLK);
	KUNIT_ASSERT_EQ(test, come_back_in_an_hour(timed), 0);
	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, pool, do_flush_delayed, timed)), -EDEADLK);
	finish(timed);

	resize(test, pool, 1, 2);
	KUNIT_ASSERT_EQ(test, come_back_in_an_hour(timed), 0);
	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, pool, do_flush_delayed, timed)), 0);
	KUNIT_EXPECT_EQ(test, timed->dones, 2);
}

static void jiffies_become_a_time_that_is_always_valid(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, kpool_jiffies_to_ktime(0), 0);
	KUNIT_EXPECT_EQ(test, DIV_ROUND_CLOSEST_ULL(kpool_jiffies_to_ktime(HZ), NSEC_PER_MSEC), 1000);
	KUNIT_EXPECT_EQ(test, kpool_jiffies_to_ktime(-5UL), 0);
	KUNIT_EXPECT_GT(test, kpool_jiffies_to_ktime(MAX_SCHEDULE_TIMEOUT), 24 * HOUR);
	KUNIT_EXPECT_LE(test, kpool_jiffies_to_ktime(MAX_SCHEDULE_TIMEOUT), KPOOL_MAX_DELAY);
}

static void a_flush_waits_for_a_deadline_that_a_shutdown_has_yet_to_end(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 2);
	struct probe *first = new_probe(test, pool), *second = new_probe(test, pool);
	struct call *shutdown, *flush;

	first->held_in_done = true;
	KUNIT_ASSERT_EQ(test, kpool_schedule(pool, &first->delayed, HOUR), 0);
	KUNIT_ASSERT_EQ(test, kpool_schedule(pool, &second->delayed, 2 * HOUR), 0);
	shutdown = new_call(do_shutdown_now, first);
	AWAIT(test, first->dones);
	flush = blocked_call(do_flush_delayed, second);

	finish(first);
	KUNIT_EXPECT_EQ(test, result_of(flush), 0);
	EXPECT_DROPPED(second, -ECANCELED);
	KUNIT_EXPECT_EQ(test, result_of(shutdown), 2);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_flush_waits_for_a_deadline_that_a_shutdown_has_yet_to_end),
	KUNIT_CASE(unless_pending_keeps_the_first_deadline),
	KUNIT_CASE(time_remains_only_before_the_deadline),
	KUNIT_CASE(a_flush_runs_the_task_now_even_on_a_full_pool),
	KUNIT_CASE(a_flush_waits_for_one_run_and_not_for_the_next_deadline),
	KUNIT_CASE(a_flush_that_could_not_end_is_refused),
	KUNIT_CASE(jiffies_become_a_time_that_is_always_valid),
	{}
};

SUITE(deadlines, cases);
