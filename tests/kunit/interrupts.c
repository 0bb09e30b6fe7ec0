// SPDX-License-Identifier: GPL-2.0
/* Interrupts reach one run, and nothing else. */

#include "fixture.h"

static bool interrupt(struct probe *probe)
{
	return kpool_interrupt(probe->pool, &probe->task);
}

static int any_trace_of_one(struct probe *probe)
{
	return kpool_interrupted() || signal_pending(current);
}

static void ends_a_killable_sleep(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 0);
	struct probe *probe = running(test, pool), *bystander = running(test, pool);

	KUNIT_EXPECT_TRUE(test, interrupt(probe));
	KUNIT_EXPECT_FALSE(test, kpool_interrupted());
	KUNIT_ASSERT_EQ(test, do_wait(probe), 0);
	EXPECT_RAN(probe, -EINTR);
	KUNIT_EXPECT_TRUE(test, probe->interrupted);
	finish(bystander);
	EXPECT_RAN(bystander, 0);
}

static int sleep_then_flush_signals(struct probe *probe)
{
	if (!schedule_timeout_interruptible(GUARD))
		return -ETIMEDOUT;
	flush_signals(current);
	return kpool_interrupted();
}

static void ends_an_interruptible_sleep_and_stays_true(struct kunit *test)
{
	struct probe *probe = acting(test, POOL(test, 1, 1, 0), sleep_then_flush_signals, NULL);

	start(probe);
	AWAIT(test, probe->runs && task_state_to_char(probe->thread) == 'S');
	KUNIT_EXPECT_TRUE(test, interrupt(probe));
	finish(probe);
	EXPECT_RAN(probe, true);
}

static void reaches_neither_done_nor_the_next_run(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *probe = running(test, pool);
	struct probe *next = acting(test, pool, any_trace_of_one, NULL);

	probe->after = any_trace_of_one;
	start(next);
	interrupt(probe);
	finish(next);
	KUNIT_EXPECT_EQ(test, probe->after_result, false);
	EXPECT_RAN(next, false);
}

static void misses_a_task_that_is_not_running(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *first = running(test, pool);
	struct probe *queued = acting(test, pool, any_trace_of_one, NULL);

	KUNIT_EXPECT_FALSE(test, interrupt(queued));
	start(queued);
	KUNIT_EXPECT_FALSE(test, interrupt(queued));

	first->held_in_done = true;
	first->after = any_trace_of_one;
	release(first);
	AWAIT(test, first->dones);
	KUNIT_EXPECT_FALSE(test, interrupt(first));
	finish(first);
	finish(queued);
	KUNIT_EXPECT_EQ(test, first->after_result, false);
	EXPECT_RAN(queued, false);
}

static int keep_interrupting(struct probe *probe)
{
	while (!test_is_over(probe->test)) {
		interrupt(probe);
		usleep_range(20, 50);
	}
	return 0;
}

static int fail_on_a_trace(struct probe *probe)
{
	KUNIT_EXPECT_FALSE(probe->test, any_trace_of_one(probe));
	return 0;
}

static void racing_with_the_end_of_a_run_leaks_nothing(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 1);
	struct probe *victim = new_probe(test, pool);
	struct probe *next = acting(test, pool, fail_on_a_trace, NULL);
	int i;

	victim->after = fail_on_a_trace;
	new_call(keep_interrupting, victim);
	for (i = 0; i < 300; i++) {
		start(victim);
		outcome_of(next);
	}
}

static void a_stray_signal_does_not_reach_the_next_run(struct kunit *test)
{
	struct probe *probe = acting(test, POOL(test, 1, 1, 0), any_trace_of_one, NULL);

	outcome_of(probe);
	AWAIT(test, idle_threads(probe->pool) == 1);
	send_sig(SIGKILL, probe->thread, 1);
	KUNIT_EXPECT_EQ(test, outcome_of(probe), false);
}

static void a_signal_as_from_user_space_is_ignored(struct kunit *test)
{
	struct probe *probe = running(test, POOL(test, 1, 1, 0));

	probe->body = any_trace_of_one;
	send_sig(SIGKILL, probe->thread, 0);
	send_sig(SIGTERM, probe->thread, 0);
	finish(probe);
	EXPECT_RAN(probe, false);
}

/* Returns whether a signal came with the interrupt. */
static int sleep_until_interrupted(struct probe *probe)
{
	while (!kpool_interrupted() && !test_is_over(probe->test))
		schedule_timeout_interruptible(1);
	return signal_pending(current);
}

static int execute_then_check_signal(struct probe *probe)
{
	return do_execute(probe) ?: signal_pending(current);
}

static struct call *run_in_caller(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = acting(test, pool, sleep_until_interrupted, NULL);
	struct call *call = new_call(execute_then_check_signal, probe);

	AWAIT(test, probe->runs);
	return call;
}

static void a_task_in_its_submitter_is_told_but_never_signalled(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_CALLER_RUNS);
	struct call *call;

	running(test, pool);
	call = run_in_caller(test, pool);
	KUNIT_EXPECT_TRUE(test, interrupt(call->probe));
	KUNIT_EXPECT_EQ(test, result_of(call), false);
	EXPECT_RAN(call->probe, false);

	call = run_in_caller(test, pool);
	kpool_shutdown_now(pool);
	KUNIT_EXPECT_EQ(test, result_of(call), false);
}

static void a_signal_to_the_submitter_interrupts_its_run_and_is_kept(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_CALLER_RUNS);

	running(test, pool);
	KUNIT_EXPECT_EQ(test, result_when_killed(run_in_caller(test, pool)), true);
}

static int discard_once_interrupted(struct probe *probe)
{
	return do_execute(probe) ?: kpool_interrupted() && fatal_signal_pending(current);
}

static void misses_the_done_of_a_task_that_the_run_discards(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_DISCARD);
	struct probe *probe = running(test, pool), *victim = new_probe(test, pool);

	victim->after = any_trace_of_one;
	victim->held_in_done = true;
	probe->stubborn = true;
	probe->body = discard_once_interrupted;
	probe->target = victim;
	interrupt(probe);
	release(probe);
	AWAIT(test, victim->dones);
	KUNIT_EXPECT_TRUE(test, interrupt(probe));
	finish(victim);
	finish(probe);
	KUNIT_EXPECT_EQ(test, victim->after_result, false);
	EXPECT_RAN(probe, true);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(ends_a_killable_sleep),
	KUNIT_CASE(ends_an_interruptible_sleep_and_stays_true),
	KUNIT_CASE(reaches_neither_done_nor_the_next_run),
	KUNIT_CASE(misses_a_task_that_is_not_running),
	KUNIT_CASE(racing_with_the_end_of_a_run_leaks_nothing),
	KUNIT_CASE(a_stray_signal_does_not_reach_the_next_run),
	KUNIT_CASE(a_signal_as_from_user_space_is_ignored),
	KUNIT_CASE(a_task_in_its_submitter_is_told_but_never_signalled),
	KUNIT_CASE(a_signal_to_the_submitter_interrupts_its_run_and_is_kept),
	KUNIT_CASE(misses_the_done_of_a_task_that_the_run_discards),
	{}
};

SUITE(interrupts, cases);
