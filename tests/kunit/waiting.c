// SPDX-License-Identifier: GPL-2.0
/* Waiting for a task, for all so far, for all to come, and for the end. */

#include "fixture.h"

static int do_wait_killable(struct probe *probe)
{
	return kpool_wait_killable(probe->target->pool, &probe->target->task, MAX_SCHEDULE_TIMEOUT);
}

static int do_flush_killable(struct probe *probe)
{
	return kpool_flush_killable(probe->pool);
}

static int do_await_killable(struct probe *probe)
{
	return kpool_await_termination_killable(probe->pool, MAX_SCHEDULE_TIMEOUT);
}

static void nothing_to_wait_for(struct kunit *test)
{
	struct probe *probe = new_probe(test, POOL(test, 1, 1, 0));

	KUNIT_EXPECT_EQ(test, kpool_wait(probe->pool, &probe->task, 0), 0);
	KUNIT_EXPECT_EQ(test, do_flush(probe), 0);
	KUNIT_EXPECT_EQ(test, do_drain(probe), 0);
}

static void timeouts_are_checked_and_served_in_full(struct kunit *test)
{
	static const action_t waits[] = { do_wait, do_await_termination };
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *probes[] = { running(test, pool), NULL };
	int i;

	probes[1] = submitted(test, pool);
	for (i = 0; i < 4; i++) {
		struct probe *probe = probes[i % 2];
		unsigned long before = jiffies;

		probe->timeout = -1;
		KUNIT_EXPECT_EQ(test, waits[i / 2](probe), -ETIMEDOUT);
		probe->timeout = 0;
		KUNIT_EXPECT_EQ(test, waits[i / 2](probe), -ETIMEDOUT);
		probe->timeout = 4;
		KUNIT_EXPECT_EQ(test, waits[i / 2](probe), -ETIMEDOUT);
		KUNIT_EXPECT_GE(test, jiffies - before, 4);
	}
}

static void every_waiter_waits_through_queue_run_and_done(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *first = running(test, pool), *probe = submitted_held(test, pool);
	struct call *calls[4];
	int i;

	probe->held_in_done = true;
	calls[0] = blocked_call(do_wait, probe);
	calls[1] = blocked_call(do_wait_killable, probe);
	finish(first);
	AWAIT(test, probe->runs);
	calls[2] = blocked_call(do_wait, probe);
	release(probe);
	AWAIT(test, probe->dones);
	calls[3] = blocked_call(do_wait, probe);

	for (i = 0; i < 4; i++)
		KUNIT_EXPECT_TRUE(test, still_blocked(calls[i]));
	finish(probe);
	for (i = 0; i < 4; i++)
		KUNIT_EXPECT_EQ(test, result_of(calls[i]), 0);
}

static int hold_the_next_run(struct probe *probe)
{
	probe->held = probe->runs == 1 && !test_is_over(probe->test);
	return 0;
}

static void a_wait_covers_the_submits_so_far_and_no_later_one(struct kunit *test)
{
	struct probe *probe = running(test, POOL(test, 1, 1, 0));
	struct call *early = blocked_call(do_wait, probe), *late;

	probe->after = hold_the_next_run;
	start(probe);
	late = blocked_call(do_wait, probe);
	release(probe);
	KUNIT_EXPECT_EQ(test, result_of(early), 0);
	KUNIT_EXPECT_TRUE(test, still_blocked(late));
	release(probe);
	KUNIT_EXPECT_EQ(test, result_of(late), 0);
	KUNIT_EXPECT_EQ(test, probe->dones, 2);
}

static void a_flush_covers_the_submits_so_far_and_no_later_one(struct kunit *test)
{
	struct kpool *pool = POOL(test, 4, 4, 0);
	struct probe *first = running(test, pool), *second = running(test, pool), *third;
	struct call *early = blocked_call(do_flush, first), *late;

	third = running(test, pool);
	late = blocked_call(do_flush_killable, first);
	/* Later tasks that end do not stand in for earlier ones. */
	finish(submitted(test, pool));
	finish(submitted(test, pool));
	finish(second);
	KUNIT_EXPECT_TRUE(test, still_blocked(early));
	finish(first);
	KUNIT_EXPECT_EQ(test, result_of(early), 0);
	KUNIT_EXPECT_TRUE(test, still_blocked(late));
	finish(third);
	KUNIT_EXPECT_EQ(test, result_of(late), 0);
}

static void a_flush_counts_cancels_and_waits_for_done(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *first = running(test, pool), *queued = submitted(test, pool);
	struct call *flush = blocked_call(do_flush, first);

	first->held_in_done = true;
	kpool_cancel(pool, &queued->task);
	release(first);
	KUNIT_EXPECT_TRUE(test, still_blocked(flush));
	finish(first);
	KUNIT_EXPECT_EQ(test, result_of(flush), 0);
}

static void killable_waits_end_on_a_fatal_signal_and_leave_the_task(struct kunit *test)
{
	static const action_t waits[] = { do_wait_killable, do_flush_killable, do_await_killable };
	struct probe *probe = running(test, POOL(test, 1, 1, 0));
	int i;

	for (i = 0; i < ARRAY_SIZE(waits); i++)
		KUNIT_EXPECT_EQ(test, result_when_killed(blocked_call(waits[i], probe)), -EINTR);
	finish(probe);
	EXPECT_RAN(probe, 0);
	kpool_shutdown(probe->pool);
	KUNIT_EXPECT_EQ(test, result_of(new_call(do_await_killable, probe)), 0);
}

static void other_waits_ignore_it(struct kunit *test)
{
	static const action_t waits[] = {
		do_wait, do_flush, do_drain, do_cancel_sync, do_await_termination,
	};
	struct probe *probe = running(test, POOL(test, 1, 1, 0));
	struct call *calls[ARRAY_SIZE(waits)];
	int i;

	for (i = 0; i < ARRAY_SIZE(waits); i++) {
		calls[i] = blocked_call(waits[i], probe);
		send_sig(SIGKILL, calls[i]->thread, 1);
		KUNIT_EXPECT_TRUE(test, still_blocked(calls[i]));
	}
	kpool_shutdown(probe->pool);
	release(probe);
	for (i = 0; i < ARRAY_SIZE(waits); i++)
		KUNIT_EXPECT_EQ(test, result_of(calls[i]), 0);
}

static void a_task_may_wait_for_another_until_it_is_interrupted(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 0);
	struct probe *other = running(test, pool);
	struct probe *waiter = acting(test, pool, do_wait_killable, other);

	start(waiter);
	AWAIT(test, waiter->runs);
	kpool_interrupt(pool, &waiter->task);
	finish(waiter);
	EXPECT_RAN(waiter, -EINTR);

	start(waiter);
	finish(other);
	finish(waiter);
	KUNIT_EXPECT_EQ(test, waiter->outcome, 0);
}

static void a_task_may_flush_another_pool(struct kunit *test)
{
	struct probe *other = submitted(test, POOL(test, 1, 1, 0));

	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, POOL(test, 1, 1, 0), do_flush, other)), 0);
	EXPECT_RAN(other, 0);
}

static void drain_lets_in_follow_ups_and_nothing_else(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 4);
	struct probe *first = running(test, pool), *second = new_probe(test, pool);
	struct probe *third = held_probe(test, pool), *outsider = new_probe(test, pool);
	struct call *drain = blocked_call(do_drain, first);

	KUNIT_EXPECT_EQ(test, do_execute(outsider), -ECANCELED);
	KUNIT_EXPECT_EQ(test, do_execute_timeout(outsider), -ECANCELED);
	KUNIT_EXPECT_EQ(test, kpool_execute_atomic(pool, &outsider->task), -ECANCELED);
	KUNIT_EXPECT_EQ(test, kpool_schedule(pool, &outsider->delayed, 0), -ECANCELED);
	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, POOL(test, 1, 1, 0), do_execute, outsider)),
			-ECANCELED);

	first->body = do_execute;
	first->target = second;
	second->after = do_execute;
	second->target = third;
	release(first);
	AWAIT(test, third->runs);
	KUNIT_EXPECT_TRUE(test, still_blocked(drain));
	release(third);
	KUNIT_EXPECT_EQ(test, result_of(drain), 0);
	EXPECT_RAN(third, 0);
	KUNIT_EXPECT_EQ(test, outcome_of(outsider), 0);
}

static void two_drains_both_end_and_a_shutdown_outranks_them(struct kunit *test)
{
	struct probe *probe = running(test, POOL(test, 1, 1, 1));
	struct call *first = blocked_call(do_drain, probe), *second = blocked_call(do_drain, probe);

	kpool_shutdown(probe->pool);
	KUNIT_EXPECT_EQ(test, do_execute(new_probe(test, probe->pool)), -ESHUTDOWN);
	release(probe);
	KUNIT_EXPECT_EQ(test, result_of(first), 0);
	KUNIT_EXPECT_EQ(test, result_of(second), 0);
}

static void the_only_worker_cannot_wait_for_a_queued_task(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *waiter = running(test, pool);

	waiter->body = do_wait;
	waiter->target = submitted(test, pool);
	finish(waiter);
	EXPECT_RAN(waiter, -EDEADLK);
}

static void a_done_cannot_wait_for_what_the_same_stop_has_yet_to_end(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 2, 2, 2);
	struct probe *head;

	running(test, pool);
	running(test, pool);
	head = submitted(test, pool);
	head->after = do_wait;
	head->target = submitted(test, pool);
	KUNIT_EXPECT_EQ(test, kpool_shutdown_now(pool), 2);
	KUNIT_EXPECT_EQ(test, head->after_result, -EDEADLK);
}

static int execute_and_wait(struct probe *probe)
{
	return do_execute(probe) ?: do_wait(probe);
}

static void a_done_may_wait_for_the_task_that_got_its_slot(struct kunit *test)
{
	struct probe *probe = new_probe(test, POOL(test, 0, 4, 0));

	probe->after = execute_and_wait;
	probe->target = new_probe(test, probe->pool);
	outcome_of(probe);
	KUNIT_EXPECT_EQ(test, probe->after_result, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(nothing_to_wait_for),
	KUNIT_CASE(timeouts_are_checked_and_served_in_full),
	KUNIT_CASE(every_waiter_waits_through_queue_run_and_done),
	KUNIT_CASE(a_wait_covers_the_submits_so_far_and_no_later_one),
	KUNIT_CASE(a_flush_covers_the_submits_so_far_and_no_later_one),
	KUNIT_CASE(a_flush_counts_cancels_and_waits_for_done),
	KUNIT_CASE(killable_waits_end_on_a_fatal_signal_and_leave_the_task),
	KUNIT_CASE(other_waits_ignore_it),
	KUNIT_CASE(a_task_may_wait_for_another_until_it_is_interrupted),
	KUNIT_CASE(a_task_may_flush_another_pool),
	KUNIT_CASE(drain_lets_in_follow_ups_and_nothing_else),
	KUNIT_CASE(two_drains_both_end_and_a_shutdown_outranks_them),
	KUNIT_CASE(the_only_worker_cannot_wait_for_a_queued_task),
	KUNIT_CASE(a_done_cannot_wait_for_what_the_same_stop_has_yet_to_end),
	KUNIT_CASE(a_done_may_wait_for_the_task_that_got_its_slot),
	{}
};

SUITE(waiting, cases);
