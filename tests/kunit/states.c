// SPDX-License-Identifier: GPL-2.0
/* The five states: each way forward, and no way back. */

#include "fixture.h"

static int state_of(struct probe *probe)
{
	struct kpool_stats now;

	kpool_get_stats(probe->pool, &now);
	return now.state;
}

/* Holds the pool in TIDYING while the probe, which is never submitted, is held. */
static void hold_in_tidying(struct kpool *pool)
{
	struct probe *probe = kpool_data(pool);

	probe->runs++;
	wait_event(probe->gate, !READ_ONCE(probe->held));
}

static int do_shutdown(struct probe *probe)
{
	kpool_shutdown(probe->pool);
	return 0;
}

/* No way in, and no way back to an earlier state. */
static void expect_closed(struct kunit *test, struct kpool *pool, enum kpool_state state)
{
	struct probe *probe = new_probe(test, pool);
	u64 rejected = stats(pool)->rejected;

	KUNIT_EXPECT_EQ(test, stats(pool)->state, state);
	KUNIT_EXPECT_EQ(test, do_execute(probe), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, kpool_execute_atomic(pool, &probe->task), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, do_execute_timeout(probe), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, kpool_schedule(pool, &probe->delayed, HOUR), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, stats(pool)->rejected, rejected + 4);
	resize(test, pool, 8, 8);
	KUNIT_EXPECT_EQ(test, kpool_prestart(pool, 8), 0);
	kpool_shutdown(pool);
	if (state >= KPOOL_STOP)
		KUNIT_EXPECT_EQ(test, kpool_shutdown_now(pool), 0);

	KUNIT_EXPECT_EQ(test, stats(pool)->state, state);
	KUNIT_EXPECT_EQ(test, kpool_await_termination(pool, 0),
			state == KPOOL_TERMINATED ? 0 : -ETIMEDOUT);
	EXPECT_UNTOUCHED(probe);
}

static void running_stays_running_when_empty(struct kunit *test)
{
	struct kpool *pool = POOL(test, 0, 1, 0, .keep_alive_ms = 1);

	finish(submitted(test, pool));
	AWAIT(test, !threads(pool));
	KUNIT_EXPECT_EQ(test, kpool_await_termination(pool, 2), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, stats(pool)->state, KPOOL_RUNNING);
}

static void running_to_shutdown_to_terminated(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 2);
	struct probe *first = running(test, pool), *queued = submitted_held(test, pool);
	struct call *await = blocked_call(do_await_termination, first);

	kpool_shutdown(pool);
	finish(first);
	EXPECT_RAN(first, 0);
	AWAIT(test, queued->runs);
	expect_closed(test, pool, KPOOL_SHUTDOWN);
	KUNIT_EXPECT_TRUE(test, still_blocked(await));

	finish(queued);
	EXPECT_RAN(queued, 0);
	KUNIT_EXPECT_EQ(test, result_of(await), 0);
	expect_closed(test, pool, KPOOL_TERMINATED);
}

static void running_to_stop_to_terminated(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 3);
	struct probe *first = running(test, pool), *queued[3];
	int i;

	first->stubborn = true;
	for (i = 0; i < 3; i++)
		queued[i] = submitted(test, pool);
	KUNIT_EXPECT_EQ(test, kpool_shutdown_now(pool), 3);
	for (i = 0; i < 3; i++) {
		EXPECT_DROPPED(queued[i], -ECANCELED);
		KUNIT_EXPECT_EQ(test, queued[i]->done_order, first->run_order + 1 + i);
	}
	KUNIT_EXPECT_EQ(test, stats(pool)->cancelled, 3);
	AWAIT(test, first->interrupted);
	expect_closed(test, pool, KPOOL_STOP);

	finish(first);
	KUNIT_EXPECT_EQ(test, do_await_termination(first), 0);
	expect_closed(test, pool, KPOOL_TERMINATED);
}

static void shutdown_to_stop(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *first = running(test, pool), *queued = submitted(test, pool);

	first->stubborn = true;
	kpool_shutdown(pool);
	EXPECT_UNTOUCHED(queued);
	KUNIT_EXPECT_EQ(test, kpool_shutdown_now(pool), 1);
	EXPECT_DROPPED(queued, -ECANCELED);
	AWAIT(test, first->interrupted);
	expect_closed(test, pool, KPOOL_STOP);
}

static void expect_tidying_after(struct kunit *test, action_t close, bool with_worker)
{
	static const struct kpool_hooks hooks = { .terminated = hold_in_tidying };
	struct probe *hook = held_probe(test, NULL);
	struct kpool *pool = POOL(test, 1, 1, 0, .hooks = &hooks, .data = hook);
	struct call *call;

	hook->pool = pool;
	if (with_worker)
		finish(submitted(test, pool));
	call = new_call(close, hook);
	AWAIT(test, hook->runs);
	expect_closed(test, pool, KPOOL_TIDYING);
	EXPECT_COUNTS(test, pool, 0, 0, 0);

	release(hook);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
	KUNIT_EXPECT_EQ(test, do_await_termination(hook), 0);
	expect_closed(test, pool, KPOOL_TERMINATED);
	destroy_pool(test, pool);
	KUNIT_EXPECT_EQ(test, hook->runs, 1);
}

static void shutdown_to_tidying_to_terminated(struct kunit *test)
{
	expect_tidying_after(test, do_shutdown, false);
	expect_tidying_after(test, do_shutdown, true);
}

static void stop_to_tidying_to_terminated(struct kunit *test)
{
	expect_tidying_after(test, do_shutdown_now, false);
	expect_tidying_after(test, do_shutdown_now, true);
}

static void shutdown_sends_idle_workers_away(struct kunit *test)
{
	struct kpool *pool = POOL(test, 4, 4, 0);

	kpool_prestart(pool, 4);
	running(test, pool);
	AWAIT(test, idle_threads(pool) == 3);
	kpool_shutdown(pool);
	EXPECT_COUNTS(test, pool, 1, 1, 0);
	AWAIT(test, threads(pool) == 1);
}

static void termination_waits_for_done(struct kunit *test)
{
	struct probe *probe = new_probe(test, POOL(test, 1, 1, 0));

	probe->held_in_done = true;
	probe->after = state_of;
	start(probe);
	AWAIT(test, probe->dones);
	kpool_shutdown(probe->pool);
	linger();
	finish(probe);
	KUNIT_EXPECT_EQ(test, probe->after_result, KPOOL_SHUTDOWN);
}

static void shutdown_runs_a_task_that_waits_behind_itself(struct kunit *test)
{
	struct probe *probe = running(test, POOL(test, 1, 1, 0));

	start(probe);
	kpool_shutdown(probe->pool);
	finish(probe);
	KUNIT_EXPECT_EQ(test, probe->runs, 2);
	KUNIT_EXPECT_EQ(test, do_await_termination(probe), 0);
}

static void stop_ends_a_task_that_waits_behind_itself_after_its_run(struct kunit *test)
{
	struct probe *probe = running(test, POOL(test, 1, 1, 0));

	probe->stubborn = true;
	start(probe);
	KUNIT_EXPECT_EQ(test, kpool_shutdown_now(probe->pool), 1);
	KUNIT_EXPECT_EQ(test, probe->dones, 0);
	finish(probe);
	KUNIT_EXPECT_EQ(test, probe->runs, 1);
	KUNIT_EXPECT_EQ(test, probe->dones, 2);
	KUNIT_EXPECT_EQ(test, probe->outcome, -ECANCELED);
}

/* The worker is free, and the stop has yet to reach the last task. */
static void nothing_begins_while_a_stop_works_through_the_queue(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 3);
	struct probe *first = running(test, pool), *slow = submitted(test, pool);
	struct probe *taken = submitted(test, pool), *last = submitted(test, pool);
	struct call *stop;

	slow->held_in_done = true;
	stop = blocked_call(do_shutdown_now, first);
	AWAIT(test, slow->dones && first->dones);
	linger();
	KUNIT_EXPECT_TRUE(test, kpool_cancel(pool, &taken->task));
	finish(slow);
	KUNIT_EXPECT_EQ(test, result_of(stop), 2);
	EXPECT_UNTOUCHED(taken);
	EXPECT_DROPPED(last, -ECANCELED);
}

static int is_signalled(struct probe *probe)
{
	return signal_pending(current);
}

static int stop_and_be_interrupted(struct probe *probe)
{
	return do_shutdown_now(probe) == 1 && is_signalled(probe);
}

static void a_task_may_stop_its_own_pool(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *stopper = running(test, pool), *queued = submitted(test, pool);

	stopper->body = stop_and_be_interrupted;
	queued->after = is_signalled;
	finish(stopper);
	EXPECT_RAN(stopper, true);
	EXPECT_DROPPED(queued, -ECANCELED);
	KUNIT_EXPECT_EQ(test, queued->after_result, false);
	KUNIT_EXPECT_EQ(test, do_await_termination(stopper), 0);
}

static void destroy_runs_the_queue_and_lets_waiters_go(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1, .policy = KPOOL_BLOCK);
	struct probe *first = running(test, pool), *queued = submitted(test, pool);
	struct call *submit = blocked_call(do_execute, new_probe(test, pool));
	struct call *await = blocked_call(do_await_termination, first);
	struct call *wait = blocked_call(do_wait, queued);
	struct call *destroy = blocked_call(do_destroy, first);

	KUNIT_EXPECT_EQ(test, result_of(submit), -ESHUTDOWN);
	KUNIT_EXPECT_TRUE(test, still_blocked(destroy));
	release(first);
	result_of(destroy);
	EXPECT_RAN(first, 0);
	EXPECT_RAN(queued, 0);
	KUNIT_EXPECT_EQ(test, result_of(await), 0);
	KUNIT_EXPECT_EQ(test, result_of(wait), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(running_stays_running_when_empty),
	KUNIT_CASE(running_to_shutdown_to_terminated),
	KUNIT_CASE(running_to_stop_to_terminated),
	KUNIT_CASE(shutdown_to_stop),
	KUNIT_CASE(shutdown_to_tidying_to_terminated),
	KUNIT_CASE(stop_to_tidying_to_terminated),
	KUNIT_CASE(shutdown_sends_idle_workers_away),
	KUNIT_CASE(termination_waits_for_done),
	KUNIT_CASE(shutdown_runs_a_task_that_waits_behind_itself),
	KUNIT_CASE(stop_ends_a_task_that_waits_behind_itself_after_its_run),
	KUNIT_CASE(nothing_begins_while_a_stop_works_through_the_queue),
	KUNIT_CASE(a_task_may_stop_its_own_pool),
	KUNIT_CASE(destroy_runs_the_queue_and_lets_waiters_go),
	{}
};

SUITE(states, cases);
