// SPDX-License-Identifier: GPL-2.0
/* Taking a task back, and keeping it out. */

#include "fixture.h"

static bool cancel(struct probe *probe)
{
	return kpool_cancel(probe->pool, &probe->task);
}

static void cancel_frees_the_slot_at_once_and_calls_nothing(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 3);
	struct probe *first = running(test, pool), *head = submitted(test, pool);
	struct probe *middle = submitted(test, pool), *tail = submitted(test, pool);
	struct call *wait = blocked_call(do_wait, middle);

	KUNIT_EXPECT_TRUE(test, cancel(middle));
	KUNIT_EXPECT_FALSE(test, cancel(middle));
	EXPECT_COUNTS(test, pool, 1, 1, 2);
	KUNIT_EXPECT_EQ(test, stats(pool)->cancelled, 1);
	KUNIT_EXPECT_EQ(test, result_of(wait), 0);

	finish(first);
	finish(tail);
	EXPECT_RAN(head, 0);
	EXPECT_UNTOUCHED(middle);
	KUNIT_EXPECT_EQ(test, outcome_of(middle), 0);
}

/* The pool's one thread is in a done, so the next task has its slot but cannot begin. */
static void cancelling_a_task_that_has_a_worker_passes_that_on(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 2);
	struct probe *first = running(test, pool), *ready = submitted(test, pool);
	struct probe *queued = submitted(test, pool);

	first->held_in_done = true;
	release(first);
	AWAIT(test, first->dones);
	EXPECT_COUNTS(test, pool, 1, 1, 1);
	KUNIT_EXPECT_TRUE(test, cancel(ready));
	EXPECT_COUNTS(test, pool, 1, 1, 0);
	finish(first);
	finish(queued);
	EXPECT_UNTOUCHED(ready);
	EXPECT_RAN(queued, 0);
}

static void cancel_leaves_a_run_alone(struct kunit *test)
{
	struct probe *probe = new_probe(test, POOL(test, 1, 1, 0));

	KUNIT_EXPECT_FALSE(test, cancel(probe));
	KUNIT_EXPECT_FALSE(test, do_cancel_sync(probe));
	probe = running(test, probe->pool);
	KUNIT_EXPECT_FALSE(test, cancel(probe));
	finish(probe);
	EXPECT_RAN(probe, 0);
	KUNIT_EXPECT_FALSE(test, cancel(probe));
}

static void cancel_takes_back_the_submit_behind_a_run(struct kunit *test)
{
	struct probe *probe = running(test, POOL(test, 1, 1, 0));
	struct call *wait;

	start(probe);
	wait = blocked_call(do_wait, probe);
	KUNIT_EXPECT_TRUE(test, cancel(probe));
	EXPECT_COUNTS(test, probe->pool, 1, 1, 0);
	KUNIT_EXPECT_TRUE(test, still_blocked(wait));
	release(probe);
	KUNIT_EXPECT_EQ(test, result_of(wait), 0);
	EXPECT_RAN(probe, 0);
}

static void cancel_after_a_stop_still_ends_the_submit_once(struct kunit *test)
{
	struct probe *probe = running(test, POOL(test, 1, 1, 0));

	probe->stubborn = true;
	start(probe);
	kpool_shutdown_now(probe->pool);
	KUNIT_EXPECT_TRUE(test, cancel(probe));
	finish(probe);
	EXPECT_RAN(probe, 0);
	KUNIT_EXPECT_EQ(test, stats(probe->pool)->cancelled, 1);
}

static void cancel_sync_waits_out_run_and_done_and_refuses_meanwhile(struct kunit *test)
{
	struct probe *probe = running(test, POOL(test, 1, 1, 1));
	struct call *call;

	probe->held_in_done = true;
	start(probe);
	call = blocked_call(do_cancel_sync, probe);
	KUNIT_EXPECT_EQ(test, do_execute(probe), -ECANCELED);
	KUNIT_EXPECT_EQ(test, kpool_schedule(probe->pool, &probe->delayed, HOUR), -ECANCELED);
	release(probe);
	AWAIT(test, probe->dones);
	KUNIT_EXPECT_TRUE(test, still_blocked(call));
	KUNIT_EXPECT_EQ(test, do_execute(probe), -ECANCELED);

	finish(probe);
	KUNIT_EXPECT_TRUE(test, result_of(call));
	EXPECT_RAN(probe, 0);
	KUNIT_EXPECT_EQ(test, outcome_of(probe), 0);
}

static void cancel_sync_from_the_task_itself_does_not_wait(struct kunit *test)
{
	struct probe *probe = running(test, POOL(test, 1, 1, 0));

	probe->body = do_cancel_sync;
	start(probe);
	finish(probe);
	EXPECT_RAN(probe, true);
}

static void disable_cancels_refuses_and_nests(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *first = running(test, pool), *probe = submitted(test, pool);

	KUNIT_EXPECT_TRUE(test, kpool_disable(pool, &probe->task));
	KUNIT_EXPECT_FALSE(test, kpool_disable_sync(pool, &probe->task));
	finish(first);
	KUNIT_EXPECT_EQ(test, do_execute(probe), -ECANCELED);
	KUNIT_EXPECT_EQ(test, kpool_execute_atomic(pool, &probe->task), -ECANCELED);
	KUNIT_EXPECT_EQ(test, kpool_schedule(pool, &probe->delayed, 0), -ECANCELED);

	KUNIT_EXPECT_FALSE(test, kpool_enable(pool, &probe->task));
	KUNIT_EXPECT_EQ(test, do_execute(probe), -ECANCELED);
	KUNIT_EXPECT_TRUE(test, kpool_enable(pool, &probe->task));
	EXPECT_UNTOUCHED(probe);
	/* One too many changes nothing. */
	KUNIT_EXPECT_TRUE(test, kpool_enable(pool, &probe->task));
	KUNIT_EXPECT_EQ(test, outcome_of(probe), 0);
}

static int do_disable_sync(struct probe *probe)
{
	return kpool_disable_sync(probe->pool, &probe->task);
}

static void disable_sync_waits_and_the_task_stays_out(struct kunit *test)
{
	struct probe *probe = running(test, POOL(test, 1, 1, 1));
	struct call *call = blocked_call(do_disable_sync, probe);

	probe->body = do_execute;
	release(probe);
	KUNIT_EXPECT_FALSE(test, result_of(call));
	EXPECT_RAN(probe, -ECANCELED);
	KUNIT_EXPECT_EQ(test, do_execute(probe), -ECANCELED);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(cancel_frees_the_slot_at_once_and_calls_nothing),
	KUNIT_CASE(cancelling_a_task_that_has_a_worker_passes_that_on),
	KUNIT_CASE(cancel_leaves_a_run_alone),
	KUNIT_CASE(cancel_takes_back_the_submit_behind_a_run),
	KUNIT_CASE(cancel_after_a_stop_still_ends_the_submit_once),
	KUNIT_CASE(cancel_sync_waits_out_run_and_done_and_refuses_meanwhile),
	KUNIT_CASE(cancel_sync_from_the_task_itself_does_not_wait),
	KUNIT_CASE(disable_cancels_refuses_and_nests),
	KUNIT_CASE(disable_sync_waits_and_the_task_stays_out),
	{}
};

SUITE(cancelling, cases);
