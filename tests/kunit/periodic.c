// SPDX-License-Identifier: GPL-2.0
/* Fixed-rate and fixed-delay tasks. A series is one submit. */

#include "fixture.h"

#define MS(ms)	ms_to_ktime(ms)

static const struct kind {
	const char *name;
	typeof(kpool_schedule_at_fixed_rate) *schedule;
} kinds[] = {
	{ "fixed rate", kpool_schedule_at_fixed_rate },
	{ "fixed delay", kpool_schedule_with_fixed_delay },
};

KUNIT_ARRAY_PARAM_DESC(kind, kinds, name);

static int repeat(struct probe *probe, ktime_t delay, ktime_t period)
{
	const struct kind *kind = probe->test->param_value;

	return kind->schedule(probe->pool, &probe->delayed, delay, period);
}

/* A series whose first run is being held. */
static struct probe *in_first_run(struct kunit *test, struct kpool *pool, ktime_t period)
{
	struct probe *probe = held_probe(test, pool);

	KUNIT_ASSERT_EQ(test, repeat(probe, 0, period), 0);
	AWAIT(test, probe->runs);
	return probe;
}

/* A series that has had one run, and has its next in an hour. */
static struct probe *between_runs(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = in_first_run(test, pool, HOUR);

	release(probe);
	KUNIT_ASSERT_EQ(test, do_flush(probe), 0);
	return probe;
}

static void periods_are_checked(struct kunit *test)
{
	struct probe *probe = new_probe(test, POOL(test, 1, 1, 0));

	KUNIT_EXPECT_EQ(test, repeat(probe, 0, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, repeat(probe, 0, -1), -EINVAL);
	KUNIT_EXPECT_EQ(test, repeat(probe, 0, KPOOL_MAX_DELAY + 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, repeat(probe, -1, 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, repeat(probe, KPOOL_MAX_DELAY, KPOOL_MAX_DELAY), 0);
}

static void goes_on_after_errors_and_never_runs_early(struct kunit *test)
{
	struct probe *probe = new_probe(test, POOL(test, 2, 2, 0));
	ktime_t before = ktime_get();

	probe->result = -EIO;
	KUNIT_ASSERT_EQ(test, repeat(probe, MS(30), MS(10)), 0);
	AWAIT(test, probe->runs >= 5);
	KUNIT_EXPECT_GE(test, ms_since(before), 30 + 4 * 10);
	KUNIT_EXPECT_EQ(test, probe->dones, 0);
	KUNIT_EXPECT_GE(test, stats(probe->pool)->failed, 4);
	KUNIT_EXPECT_EQ(test, do_execute(between_runs(test, POOL(test, 1, 1, 0))), -EBUSY);
}

static void runs_never_overlap(struct kunit *test)
{
	struct kpool *pool = POOL(test, 4, 4, 4);
	struct probe *probe = in_first_run(test, pool, MS(1));

	linger();
	KUNIT_EXPECT_EQ(test, probe->runs, 1);
	EXPECT_COUNTS(test, pool, 1, 1, 0);
	release(probe);
	AWAIT(test, probe->runs >= 20);
}

static void cancel_between_runs_ends_it_without_done(struct kunit *test)
{
	struct probe *probe = between_runs(test, POOL(test, 1, 1, 0));
	struct call *wait = blocked_call(do_wait, probe);

	KUNIT_EXPECT_TRUE(test, kpool_cancel(probe->pool, &probe->task));
	KUNIT_EXPECT_EQ(test, result_of(wait), 0);
	EXPECT_RAN(probe, NO_OUTCOME);
	/* It is a plain task again. */
	KUNIT_EXPECT_EQ(test, outcome_of(probe), 0);
}

static void cancel_in_a_run_makes_it_the_last(struct kunit *test)
{
	struct probe *probe = in_first_run(test, POOL(test, 1, 1, 0), MS(1));
	struct call *wait = blocked_call(do_wait, probe);

	KUNIT_EXPECT_FALSE(test, kpool_cancel(probe->pool, &probe->task));
	KUNIT_EXPECT_TRUE(test, still_blocked(wait));
	release(probe);
	KUNIT_EXPECT_EQ(test, result_of(wait), 0);
	linger();
	EXPECT_RAN(probe, -ECANCELED);
	KUNIT_EXPECT_EQ(test, outcome_of(probe), 0);
}

static void it_may_cancel_itself(struct kunit *test)
{
	struct probe *probe = acting(test, POOL(test, 1, 1, 0), do_cancel_sync, NULL);

	KUNIT_ASSERT_EQ(test, repeat(probe, 0, MS(1)), 0);
	finish(probe);
	EXPECT_RAN(probe, -ECANCELED);
}

static void shutdown_ends_it_in_a_run_in_the_queue_or_between_runs(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	struct probe *resting = between_runs(test, pool), *busy = in_first_run(test, pool, MS(1));
	struct probe *due = new_probe(test, pool);

	KUNIT_ASSERT_EQ(test, repeat(due, 0, MS(1)), 0);
	kpool_shutdown(pool);
	EXPECT_RAN(resting, -ECANCELED);
	release(busy);
	KUNIT_EXPECT_EQ(test, do_await_termination(busy), 0);
	EXPECT_RAN(busy, -ECANCELED);
	EXPECT_DROPPED(due, -ECANCELED);
}

static void an_interrupt_or_a_discard_costs_only_one_run(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1, .policy = KPOOL_DISCARD_OLDEST);
	struct probe *busy = in_first_run(test, pool, MS(1)), *due = new_probe(test, pool);

	KUNIT_ASSERT_EQ(test, repeat(due, 0, MS(1)), 0);
	submitted(test, pool);
	KUNIT_EXPECT_EQ(test, stats(pool)->discarded, 1);
	KUNIT_EXPECT_TRUE(test, kpool_interrupt(pool, &busy->task));
	AWAIT(test, busy->runs == 2);
	release(busy);
	AWAIT(test, due->runs);
	KUNIT_EXPECT_EQ(test, busy->dones + due->dones, 0);
}

static void rearming_changes_the_period_in_a_run_or_between_runs(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 0);
	struct probe *resting = between_runs(test, pool), *busy = in_first_run(test, pool, MS(1));

	KUNIT_EXPECT_EQ(test, repeat(resting, 0, MS(1)), KPOOL_MOVED);
	KUNIT_EXPECT_EQ(test, repeat(busy, HOUR, MS(1)), KPOOL_MOVED);
	release(busy);
	AWAIT(test, resting->runs >= 20);
	EXPECT_RAN(busy, NO_OUTCOME);
}

static void a_plain_schedule_leaves_one_more_run(struct kunit *test)
{
	struct probe *probe = in_first_run(test, POOL(test, 1, 1, 0), HOUR);

	probe->result = 5;
	KUNIT_EXPECT_EQ(test, kpool_schedule(probe->pool, &probe->delayed, 0), KPOOL_MOVED);
	finish(probe);
	KUNIT_EXPECT_EQ(test, probe->runs, 2);
	KUNIT_EXPECT_EQ(test, probe->dones, 1);
	KUNIT_EXPECT_EQ(test, probe->outcome, 5);
}

/* The first run ends, and the second is held. */
static int hold_next_run(struct probe *probe)
{
	WRITE_ONCE(probe->held, probe->runs == 1);
	return 0;
}

static void a_flush_waits_for_an_extra_run_that_was_asked_for_before_it(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	int moved;

	for (moved = 0; moved < 2; moved++) {
		struct probe *probe = in_first_run(test, pool, HOUR);
		struct call *earlier = blocked_call(do_flush, probe), *later;

		probe->body = hold_next_run;
		KUNIT_ASSERT_EQ(test, moved ? repeat(probe, 0, HOUR) : do_execute(probe),
				moved ? KPOOL_MOVED : 0);
		later = blocked_call(do_flush, probe);
		release(probe);
		AWAIT(test, probe->runs == 2);
		KUNIT_EXPECT_EQ(test, result_of(earlier), 0);
		KUNIT_EXPECT_TRUE(test, still_blocked(later));
		release(probe);
		KUNIT_EXPECT_EQ(test, result_of(later), 0);
	}
}

static void a_flush_does_not_wait_for_an_extra_run_that_is_taken_back(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 0);
	struct probe *moved = in_first_run(test, pool, HOUR), *ended = in_first_run(test, pool, HOUR);
	struct call *flush;

	KUNIT_ASSERT_EQ(test, do_execute(moved), 0);
	KUNIT_ASSERT_EQ(test, do_execute(ended), 0);
	flush = blocked_call(do_flush, moved);
	KUNIT_EXPECT_EQ(test, repeat(moved, HOUR, HOUR), KPOOL_MOVED);
	KUNIT_EXPECT_FALSE(test, kpool_cancel(pool, &ended->task));
	release(moved);
	release(ended);
	KUNIT_EXPECT_EQ(test, result_of(flush), 0);
	EXPECT_RAN(moved, NO_OUTCOME);
	EXPECT_RAN(ended, -ECANCELED);
}

static void missed_periods_do_not_burst(struct kunit *test)
{
	struct probe *probe = in_first_run(test, POOL(test, 1, 1, 0), MS(20));
	ktime_t released;

	msleep(6 * 20);
	released = ktime_get();
	release(probe);
	AWAIT(test, probe->runs >= 5);
	KUNIT_EXPECT_GE(test, ms_since(released), 3 * 20);
}

struct pace {
	ktime_t ended;
	unsigned int short_pauses;
};

/* Takes most of a period of 40 ms, and counts the pauses before it that were shorter than one. */
static int slow_run(struct probe *probe)
{
	struct pace *pace = probe->data;

	pace->short_pauses += pace->ended && ms_since(pace->ended) < 40;
	msleep(20);
	pace->ended = ktime_get();
	return 0;
}

static struct probe *paced(struct kunit *test)
{
	struct probe *probe = acting(test, POOL(test, 1, 1, 0), slow_run, NULL);

	probe->data = kunit_kzalloc(test, sizeof(struct pace), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, probe->data);
	return probe;
}

static void fixed_delay_counts_from_the_end_of_a_run(struct kunit *test)
{
	struct probe *probe = paced(test);
	struct pace *pace = probe->data;

	kpool_schedule_with_fixed_delay(probe->pool, &probe->delayed, 0, MS(40));
	AWAIT(test, probe->runs >= 5);
	KUNIT_EXPECT_EQ(test, pace->short_pauses, 0);
}

static void fixed_rate_counts_from_the_deadline(struct kunit *test)
{
	struct probe *probe = paced(test);
	struct pace *pace = probe->data;

	kpool_schedule_at_fixed_rate(probe->pool, &probe->delayed, 0, MS(40));
	AWAIT(test, pace->short_pauses >= 3);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(periods_are_checked, kind_gen_params),
	KUNIT_CASE_PARAM(goes_on_after_errors_and_never_runs_early, kind_gen_params),
	KUNIT_CASE_PARAM(runs_never_overlap, kind_gen_params),
	KUNIT_CASE_PARAM(cancel_between_runs_ends_it_without_done, kind_gen_params),
	KUNIT_CASE_PARAM(cancel_in_a_run_makes_it_the_last, kind_gen_params),
	KUNIT_CASE_PARAM(it_may_cancel_itself, kind_gen_params),
	KUNIT_CASE_PARAM(shutdown_ends_it_in_a_run_in_the_queue_or_between_runs, kind_gen_params),
	KUNIT_CASE_PARAM(an_interrupt_or_a_discard_costs_only_one_run, kind_gen_params),
	KUNIT_CASE_PARAM(rearming_changes_the_period_in_a_run_or_between_runs, kind_gen_params),
	KUNIT_CASE_PARAM(a_plain_schedule_leaves_one_more_run, kind_gen_params),
	KUNIT_CASE_PARAM(a_flush_waits_for_an_extra_run_that_was_asked_for_before_it, kind_gen_params),
	KUNIT_CASE_PARAM(a_flush_does_not_wait_for_an_extra_run_that_is_taken_back, kind_gen_params),
	KUNIT_CASE_PARAM(missed_periods_do_not_burst, kind_gen_params),
	KUNIT_CASE(fixed_delay_counts_from_the_end_of_a_run),
	KUNIT_CASE(fixed_rate_counts_from_the_deadline),
	{}
};

SUITE(periodic, cases);
