// SPDX-License-Identifier: GPL-2.0
/*
 * A pool whose queue has been deep before takes tasks by a faster way while all of
 * its workers are busy. Nobody may be able to tell. Nearly any call but a submit
 * closes that way, so each test makes its point with the first one.
 */

#include "fixture.h"

#define DEPTH	24

struct backlog {
	struct kpool *pool;
	struct probe *running[2];
	/* The task that opened the fast way, and the one that then took it. */
	struct probe *opener, *fast;
};

/* Two busy workers, and two tasks behind them. */
static struct backlog backlog(struct kunit *test, unsigned int capacity)
{
	struct backlog b = { .pool = POOL(test, 2, 2, capacity) };
	int i;

	for (i = 0; i < 2; i++)
		b.running[i] = running(test, b.pool);
	for (i = 0; i < DEPTH; i++)
		b.fast = submitted(test, b.pool);
	finish(b.running[0]);
	finish(b.fast);

	b.running[0] = running(test, b.pool);
	b.opener = submitted(test, b.pool);
	b.fast = submitted_held(test, b.pool);
	return b;
}

static void order_is_kept_and_workers_find_the_tasks_unaided(struct kunit *test)
{
	struct backlog b = backlog(test, 3 * DEPTH);
	struct probe *probes[2 * DEPTH];
	int i;

	for (i = 0; i < 2 * DEPTH; i++) {
		probes[i] = new_probe(test, b.pool);
		KUNIT_ASSERT_EQ(test, i % 2 ? do_execute(probes[i]) :
				kpool_execute_atomic(b.pool, &probes[i]->task), 0);
	}
	release(b.running[0]);
	release(b.fast);
	AWAIT(test, probes[2 * DEPTH - 1]->dones);
	for (i = 0; i < 2 * DEPTH; i++)
		KUNIT_EXPECT_EQ(test, probes[i]->run_order, b.fast->done_order + 1 + 2 * i);
}

static void a_worker_that_falls_idle_gets_the_next_task(struct kunit *test)
{
	struct backlog b = backlog(test, DEPTH);

	release(b.running[0]);
	release(b.fast);
	AWAIT(test, b.fast->dones && idle_threads(b.pool) == 1);
	running(test, b.pool);
	EXPECT_BOOKS(test, b.pool, 2, 2, 0);
}

static void the_capacity_is_exact(struct kunit *test)
{
	struct backlog b = backlog(test, DEPTH);
	int i;

	for (i = 2; i < DEPTH; i++)
		submitted(test, b.pool);
	KUNIT_EXPECT_EQ(test, do_execute(new_probe(test, b.pool)), -EAGAIN);
	EXPECT_BOOKS(test, b.pool, 2, 2, DEPTH);
}

static void the_counters_and_the_peak_are_exact(struct kunit *test)
{
	struct backlog b = backlog(test, 2 * DEPTH);
	struct probe *last;
	int i;

	KUNIT_EXPECT_EQ(test, stats(b.pool)->submitted, DEPTH + 5);
	for (i = 2; i < DEPTH + 3; i++)
		last = submitted(test, b.pool);
	release(b.running[0]);
	release(b.fast);
	AWAIT(test, last->dones);
	KUNIT_EXPECT_EQ(test, stats(b.pool)->largest_queued, DEPTH + 3);
	KUNIT_EXPECT_EQ(test, stats(b.pool)->completed, 2 * DEPTH + 5);
}

static void cancel_finds_the_task(struct kunit *test)
{
	struct backlog b = backlog(test, DEPTH);

	KUNIT_EXPECT_TRUE(test, kpool_cancel(b.pool, &b.fast->task));
	EXPECT_BOOKS(test, b.pool, 2, 2, 1);
	finish(b.running[0]);
	finish(submitted(test, b.pool));
	EXPECT_UNTOUCHED(b.fast);
}

static void expect_to_wait(struct kunit *test, action_t wait)
{
	struct backlog b = backlog(test, DEPTH);
	struct call *call = blocked_call(wait, b.fast);

	release(b.running[0]);
	release(b.running[1]);
	AWAIT(test, b.fast->runs);
	KUNIT_EXPECT_TRUE(test, still_blocked(call));
	release(b.fast);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
}

static void waits_and_flushes_cover_the_task(struct kunit *test)
{
	expect_to_wait(test, do_wait);
	expect_to_wait(test, do_flush);
}

static void the_usual_refusals_apply(struct kunit *test)
{
	struct backlog b = backlog(test, DEPTH);
	struct kpool *other = POOL(test, 1, 1, 0);
	struct probe *disabled = new_probe(test, b.pool), *abroad = new_probe(test, other);
	struct kpool_task empty = {};

	KUNIT_EXPECT_EQ(test, kpool_execute(other, &b.fast->task), -EXDEV);
	KUNIT_EXPECT_EQ(test, do_execute(b.fast), -EBUSY);
	kpool_disable(b.pool, &disabled->task);
	kpool_schedule(other, &abroad->delayed, HOUR);

	submitted(test, b.pool);
	KUNIT_EXPECT_EQ(test, do_execute(disabled), -ECANCELED);
	submitted(test, b.pool);
	KUNIT_EXPECT_EQ(test, kpool_execute(b.pool, &abroad->task), -EXDEV);
	submitted(test, b.pool);
	KUNIT_EXPECT_EQ(test, kpool_execute(b.pool, &empty), -EINVAL);
}

static void a_follow_up_during_a_drain_lets_no_outsider_in(struct kunit *test)
{
	struct backlog b = backlog(test, DEPTH);

	blocked_call(do_drain, b.fast);
	b.running[0]->body = do_execute;
	b.running[0]->target = new_probe(test, b.pool);
	release(b.running[0]);
	AWAIT(test, b.fast->runs);
	EXPECT_RAN(b.running[0], 0);
	KUNIT_EXPECT_EQ(test, do_execute(new_probe(test, b.pool)), -ECANCELED);
}

static void cancel_sync_keeps_the_task_out(struct kunit *test)
{
	struct backlog b = backlog(test, DEPTH);

	blocked_call(do_cancel_sync, b.running[0]);
	submitted(test, b.pool);
	KUNIT_EXPECT_EQ(test, do_execute(b.running[0]), -ECANCELED);
}

static void shutdown_refuses_and_a_stop_ends_them_all(struct kunit *test)
{
	struct backlog b = backlog(test, DEPTH);

	kpool_shutdown(b.pool);
	KUNIT_EXPECT_EQ(test, do_execute(new_probe(test, b.pool)), -ESHUTDOWN);

	b = backlog(test, DEPTH);
	KUNIT_EXPECT_EQ(test, kpool_shutdown_now(b.pool), 2);
	EXPECT_DROPPED(b.fast, -ECANCELED);
	KUNIT_EXPECT_GT(test, b.fast->done_order, b.opener->done_order);
}

static void a_retune_applies_at_once(struct kunit *test)
{
	struct backlog b = backlog(test, DEPTH);

	KUNIT_ASSERT_EQ(test, RETUNE(b.pool, KPOOL_SET_QUEUE_CAPACITY, .queue_capacity = 2), 0);
	KUNIT_EXPECT_EQ(test, do_execute(new_probe(test, b.pool)), -EAGAIN);

	b = backlog(test, DEPTH);
	resize(test, b.pool, 5, 5);
	AWAIT(test, b.fast->runs);
	running(test, b.pool);
}

static void a_running_task_still_waits_for_itself(struct kunit *test)
{
	struct backlog b = backlog(test, DEPTH);
	struct probe *behind;

	start(b.running[0]);
	behind = submitted(test, b.pool);
	release(b.running[1]);
	release(b.fast);
	AWAIT(test, behind->dones);
	KUNIT_EXPECT_EQ(test, b.running[0]->runs, 1);
	EXPECT_BOOKS(test, b.pool, 2, 1, 1);
	finish(b.running[0]);
	KUNIT_EXPECT_EQ(test, b.running[0]->runs, 2);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(order_is_kept_and_workers_find_the_tasks_unaided),
	KUNIT_CASE(a_worker_that_falls_idle_gets_the_next_task),
	KUNIT_CASE(the_capacity_is_exact),
	KUNIT_CASE(the_counters_and_the_peak_are_exact),
	KUNIT_CASE(cancel_finds_the_task),
	KUNIT_CASE(waits_and_flushes_cover_the_task),
	KUNIT_CASE(the_usual_refusals_apply),
	KUNIT_CASE(a_follow_up_during_a_drain_lets_no_outsider_in),
	KUNIT_CASE(cancel_sync_keeps_the_task_out),
	KUNIT_CASE(shutdown_refuses_and_a_stop_ends_them_all),
	KUNIT_CASE(a_retune_applies_at_once),
	KUNIT_CASE(a_running_task_still_waits_for_itself),
	{}
};

SUITE(backlog, cases);
