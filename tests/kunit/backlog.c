// SPDX-License-Identifier: GPL-2.0
/*
 * A plain pool whose queue has been deep before takes tasks on its staging list while all
 * of its workers are busy. Nobody may be able to tell. Nearly any call but a submit closes
 * that list, so each test makes its point with the first one.
 */

#include <linux/trace_events.h>

#include "fixture.h"
#include "module/core/task.h"

#define DEPTH	24

struct backlog {
	struct kpool *pool;
	struct probe *running[2];
	/* Two tasks on the worklist, and one behind them on the staging list. */
	struct probe *head, *opener, *fast;
	unsigned int submitted;
};

/* The pool's timer may close the list between two submits. Then all three are taken back. */
static bool stage(struct backlog *b)
{
	start(b->head);
	start(b->opener);
	start(b->fast);
	b->submitted += 3;
	if (READ_ONCE(b->fast->task.place) == KPOOL_AT_STAGING)
		return true;
	kpool_cancel(b->pool, &b->head->task);
	kpool_cancel(b->pool, &b->opener->task);
	kpool_cancel(b->pool, &b->fast->task);
	return false;
}

/* Two busy workers, and three tasks behind them. */
static struct backlog backlog(struct kunit *test, unsigned int capacity)
{
	struct backlog b = { .pool = POOL(test, 2, 2, capacity), .submitted = DEPTH + 3 };
	int i;

	for (i = 0; i < 2; i++)
		b.running[i] = running(test, b.pool);
	for (i = 0; i < DEPTH; i++)
		b.fast = submitted(test, b.pool);
	finish(b.running[0]);
	finish(b.fast);

	b.running[0] = running(test, b.pool);
	b.head = new_probe(test, b.pool);
	b.opener = new_probe(test, b.pool);
	b.fast = held_probe(test, b.pool);
	AWAIT(test, stage(&b));
	return b;
}

/* After a call that has closed the list. */
static void reopen(struct kunit *test, struct kpool *pool)
{
	struct backlog more = {
		.pool = pool,
		.head = new_probe(test, pool),
		.opener = new_probe(test, pool),
		.fast = new_probe(test, pool),
	};

	AWAIT(test, stage(&more));
}

static void stop_tracing(void *unused)
{
	trace_set_clr_event("kpool", NULL, 0);
}

static void tracepoints_do_not_change_the_path(struct kunit *test)
{
	struct backlog b;

	KUNIT_ASSERT_EQ(test, kunit_add_action(test, stop_tracing, NULL), 0);
	KUNIT_ASSERT_EQ(test, trace_set_clr_event("kpool", NULL, 1), 0);
	b = backlog(test, DEPTH);
	release(b.running[0]);
	finish(b.fast);
	EXPECT_RAN(b.fast, 0);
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
	EXPECT_COUNTS(test, b.pool, 2, 2, 0);
}

static void the_capacity_is_exact(struct kunit *test)
{
	struct backlog b = backlog(test, DEPTH);
	int i;

	for (i = 3; i < DEPTH; i++)
		submitted(test, b.pool);
	KUNIT_EXPECT_EQ(test, do_execute(new_probe(test, b.pool)), -EAGAIN);
	EXPECT_COUNTS(test, b.pool, 2, 2, DEPTH);
}

static void the_counters_and_the_peak_are_exact(struct kunit *test)
{
	struct backlog b = backlog(test, 2 * DEPTH);
	struct probe *last;
	int i;

	KUNIT_EXPECT_EQ(test, stats(b.pool)->submitted, b.submitted);
	for (i = 3; i < DEPTH + 3; i++)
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
	EXPECT_COUNTS(test, b.pool, 2, 2, 2);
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

	reopen(test, b.pool);
	KUNIT_EXPECT_EQ(test, do_execute(disabled), -ECANCELED);
	reopen(test, b.pool);
	KUNIT_EXPECT_EQ(test, kpool_execute(b.pool, &abroad->task), -EXDEV);
	reopen(test, b.pool);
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
	reopen(test, b.pool);
	KUNIT_EXPECT_EQ(test, do_execute(b.running[0]), -ECANCELED);
}

static void shutdown_refuses_and_a_stop_ends_them_all(struct kunit *test)
{
	struct backlog b = backlog(test, DEPTH);

	kpool_shutdown(b.pool);
	KUNIT_EXPECT_EQ(test, do_execute(new_probe(test, b.pool)), -ESHUTDOWN);

	b = backlog(test, DEPTH);
	KUNIT_EXPECT_EQ(test, kpool_shutdown_now(b.pool), 3);
	EXPECT_DROPPED(b.fast, -ECANCELED);
	KUNIT_EXPECT_GT(test, b.fast->done_order, b.opener->done_order);
}

static void a_retune_applies_at_once(struct kunit *test)
{
	struct backlog b = backlog(test, DEPTH);

	KUNIT_ASSERT_EQ(test, RETUNE(b.pool, KPOOL_SET_QUEUE_CAPACITY, .queue_capacity = 3), 0);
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
	EXPECT_COUNTS(test, b.pool, 2, 1, 1);
	finish(b.running[0]);
	KUNIT_EXPECT_EQ(test, b.running[0]->runs, 2);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(tracepoints_do_not_change_the_path),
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

PLAIN_SUITE(backlog, cases);
