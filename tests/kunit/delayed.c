// SPDX-License-Identifier: GPL-2.0
/* Tasks that wait for a deadline. */

#include "fixture.h"

static int schedule_in(struct probe *probe, ktime_t delay)
{
	return kpool_schedule(probe->pool, &probe->delayed, delay);
}

static struct probe *scheduled(struct kunit *test, struct kpool *pool, ktime_t delay)
{
	struct probe *probe = new_probe(test, pool);

	KUNIT_ASSERT_EQ(test, schedule_in(probe, delay), 0);
	return probe;
}

static void each_runs_once_and_not_before_its_time(struct kunit *test)
{
	static const int delays[] = { 60, 20, 0, 40, 1 };
	struct kpool *pool = FIFO_POOL(test, 1, 1, 0);
	struct probe *distant = scheduled(test, pool, HOUR), *probes[ARRAY_SIZE(delays)];
	ktime_t before = ktime_get();
	int i;

	for (i = 0; i < ARRAY_SIZE(delays); i++)
		probes[i] = scheduled(test, pool, ms_to_ktime(delays[i]));
	for (i = 0; i < ARRAY_SIZE(delays); i++) {
		finish(probes[i]);
		EXPECT_RAN(probes[i], 0);
		KUNIT_EXPECT_GE(test, probes[i]->began - before, ms_to_ktime(delays[i]));
	}
	KUNIT_EXPECT_GT(test, probes[3]->run_order, probes[1]->run_order);
	EXPECT_UNTOUCHED(distant);
}

/* The timer is set for an earlier one, and has to go on to this one by itself. */
static void a_later_deadline_that_comes_while_the_timer_runs_is_kept(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	struct probe *first = scheduled(test, pool, ms_to_ktime(1)), *last;

	scheduled(test, pool, ms_to_ktime(60));
	finish(first);
	last = scheduled(test, pool, ms_to_ktime(70));
	AWAIT(test, last->dones);
}

static void a_task_that_is_not_due_takes_nothing_and_holds_up_no_flush(struct kunit *test)
{
	struct probe *probe = scheduled(test, POOL(test, 1, 1, 0), HOUR);

	EXPECT_COUNTS(test, probe->pool, 0, 0, 0);
	KUNIT_EXPECT_EQ(test, do_flush(probe), 0);
	KUNIT_EXPECT_EQ(test, do_drain(probe), 0);
	KUNIT_EXPECT_EQ(test, kpool_wait(probe->pool, &probe->task, 2), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, do_execute(probe), -EBUSY);
	KUNIT_EXPECT_EQ(test, stats(probe->pool)->submitted, 0);
}

static void delays_are_checked(struct kunit *test)
{
	struct probe *probe = new_probe(test, POOL(test, 1, 1, 0));

	KUNIT_EXPECT_EQ(test, schedule_in(probe, -1), -EINVAL);
	KUNIT_EXPECT_EQ(test, schedule_in(probe, KPOOL_MAX_DELAY + 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, schedule_in(probe, KTIME_MAX), -EINVAL);
	KUNIT_EXPECT_EQ(test, schedule_in(probe, KPOOL_MAX_DELAY), 0);
	linger();
	EXPECT_UNTOUCHED(probe);
}

static void cancel_takes_it_back_and_leaves_the_next(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *first = running(test, pool), *probe = scheduled(test, pool, HOUR), *next;
	struct call *wait = blocked_call(do_wait, probe);

	/* Due by now or not, it cannot have begun. */
	schedule_in(probe, ms_to_ktime(20));
	next = scheduled(test, pool, ms_to_ktime(40));
	KUNIT_EXPECT_TRUE(test, kpool_cancel(pool, &probe->task));
	KUNIT_EXPECT_EQ(test, result_of(wait), 0);
	finish(first);
	finish(next);
	EXPECT_UNTOUCHED(probe);
}

static void rearming_moves_the_deadline_earlier(struct kunit *test)
{
	struct probe *probe = scheduled(test, POOL(test, 1, 1, 0), HOUR);
	struct call *wait = blocked_call(do_wait, probe);

	KUNIT_EXPECT_EQ(test, schedule_in(probe, ms_to_ktime(1)), KPOOL_MOVED);
	KUNIT_EXPECT_EQ(test, result_of(wait), 0);
	EXPECT_RAN(probe, 0);
}

static void rearming_moves_it_later_even_out_of_the_queue(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *first = running(test, pool), *probe = scheduled(test, pool, ms_to_ktime(10));

	KUNIT_EXPECT_EQ(test, schedule_in(probe, HOUR), KPOOL_MOVED);
	linger();
	EXPECT_COUNTS(test, pool, 1, 1, 0);
	KUNIT_EXPECT_EQ(test, schedule_in(probe, 0), KPOOL_MOVED);
	EXPECT_COUNTS(test, pool, 1, 1, 1);
	KUNIT_EXPECT_EQ(test, schedule_in(probe, HOUR), KPOOL_MOVED);
	EXPECT_COUNTS(test, pool, 1, 1, 0);
	finish(first);
	linger();
	EXPECT_UNTOUCHED(probe);

	schedule_in(probe, 0);
	finish(probe);
	EXPECT_RAN(probe, 0);
}

static void a_due_task_is_never_refused(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 0, .policy = KPOOL_DISCARD);
	struct probe *first = running(test, pool), *now = scheduled(test, pool, 0);
	struct probe *soon = scheduled(test, pool, ms_to_ktime(1));

	AWAIT(test, stats(pool)->queued == 2);
	finish(first);
	finish(soon);
	EXPECT_RAN(now, 0);
	EXPECT_RAN(soon, 0);
}

static void one_that_falls_due_in_its_own_run_waits_for_it(struct kunit *test)
{
	struct probe *probe = running(test, POOL(test, 2, 2, 0));

	KUNIT_EXPECT_EQ(test, schedule_in(probe, ms_to_ktime(1)), 0);
	AWAIT(test, stats(probe->pool)->queued == 1);
	linger();
	KUNIT_EXPECT_EQ(test, probe->runs, 1);
	finish(probe);
	KUNIT_EXPECT_EQ(test, probe->dones, 2);
}

static void hundreds_fall_due_together(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 0);
	struct probe **probes = kunit_kcalloc(test, 300, sizeof(*probes), GFP_KERNEL);
	ktime_t deadline;
	int i;

	KUNIT_ASSERT_NOT_NULL(test, probes);
	for (i = 0; i < 300; i++)
		probes[i] = new_probe(test, pool);
	deadline = ktime_get() + ms_to_ktime(100);
	for (i = 0; i < 300; i++)
		KUNIT_ASSERT_EQ(test, schedule_in(probes[i], max(deadline - ktime_get(), 0LL)), 0);
	AWAIT(test, stats(pool)->completed == 300);
}

static void shutdown_ends_what_is_not_due_and_runs_what_is(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	struct probe *first = running(test, pool), *later = scheduled(test, pool, 2 * HOUR);
	struct probe *sooner = scheduled(test, pool, HOUR), *due = scheduled(test, pool, 0);
	struct call *wait = blocked_call(do_wait, later);

	kpool_shutdown(pool);
	EXPECT_DROPPED(sooner, -ECANCELED);
	EXPECT_DROPPED(later, -ECANCELED);
	KUNIT_EXPECT_LT(test, sooner->done_order, later->done_order);
	KUNIT_EXPECT_EQ(test, result_of(wait), 0);
	KUNIT_EXPECT_EQ(test, schedule_in(due, HOUR), -ESHUTDOWN);
	finish(first);
	finish(due);
	EXPECT_RAN(due, 0);
}

static void shutdown_now_ends_both(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 0);
	struct probe *first = running(test, pool), *later = scheduled(test, pool, HOUR);
	struct probe *due = scheduled(test, pool, 0);

	first->stubborn = true;
	schedule_in(first, HOUR);
	KUNIT_EXPECT_EQ(test, kpool_shutdown_now(pool), 3);
	EXPECT_DROPPED(due, -ECANCELED);
	EXPECT_DROPPED(later, -ECANCELED);
	KUNIT_EXPECT_LT(test, due->done_order, later->done_order);
	finish(first);
	KUNIT_EXPECT_EQ(test, first->dones, 2);
	KUNIT_EXPECT_EQ(test, first->outcome, -ECANCELED);
}

static void a_task_still_falls_due_during_a_drain(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	struct probe *first = running(test, pool), *probe = scheduled(test, pool, ms_to_ktime(30));
	struct call *drain = blocked_call(do_drain, first);

	AWAIT(test, stats(pool)->queued == 1);
	release(first);
	KUNIT_EXPECT_EQ(test, result_of(drain), 0);
	EXPECT_RAN(probe, 0);
}

static void rearming_a_queued_task_for_now_keeps_its_place_and_its_flush(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 2);
	struct probe *first = running(test, pool), *head = scheduled(test, pool, 0);
	struct call *flush = blocked_call(do_flush, head);
	struct probe *tail = submitted(test, pool);

	head->held = true;
	KUNIT_EXPECT_EQ(test, schedule_in(head, 0), KPOOL_MOVED);
	finish(first);
	KUNIT_EXPECT_TRUE(test, still_blocked(flush));
	release(head);
	finish(tail);
	EXPECT_RAN(head, 0);
	KUNIT_EXPECT_LT(test, head->run_order, tail->run_order);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_runs_once_and_not_before_its_time),
	KUNIT_CASE(a_later_deadline_that_comes_while_the_timer_runs_is_kept),
	KUNIT_CASE(a_task_that_is_not_due_takes_nothing_and_holds_up_no_flush),
	KUNIT_CASE(delays_are_checked),
	KUNIT_CASE(cancel_takes_it_back_and_leaves_the_next),
	KUNIT_CASE(rearming_moves_the_deadline_earlier),
	KUNIT_CASE(rearming_moves_it_later_even_out_of_the_queue),
	KUNIT_CASE(a_due_task_is_never_refused),
	KUNIT_CASE(one_that_falls_due_in_its_own_run_waits_for_it),
	KUNIT_CASE(hundreds_fall_due_together),
	KUNIT_CASE(shutdown_ends_what_is_not_due_and_runs_what_is),
	KUNIT_CASE(shutdown_now_ends_both),
	KUNIT_CASE(a_task_still_falls_due_during_a_drain),
	KUNIT_CASE(rearming_a_queued_task_for_now_keeps_its_place_and_its_flush),
	{}
};

SUITE(delayed, cases);
