// SPDX-License-Identifier: GPL-2.0
/* Futures: tasks that keep their result. */

#include <linux/slab.h>

#include "fixture.h"

static struct probe *held_future(struct kunit *test, struct kpool *pool, int result)
{
	struct probe *probe = new_future(test, pool);

	probe->held = true;
	probe->result = result;
	KUNIT_ASSERT_EQ(test, kpool_submit(pool, &probe->future), 0);
	return probe;
}

static int do_get_killable(struct probe *probe)
{
	int result;

	return kpool_future_get_killable(&probe->future, MAX_SCHEDULE_TIMEOUT, &result) ?: result;
}

static void the_result_is_kept_for_everyone_and_outlives_the_pool(struct kunit *test)
{
	struct probe *probe = held_future(test, POOL(test, 1, 1, 0), 42);
	struct call *first = blocked_call(do_get, probe);
	struct call *second = blocked_call(do_get_killable, probe);

	KUNIT_EXPECT_FALSE(test, kpool_future_done(&probe->future));
	release(probe);
	KUNIT_EXPECT_EQ(test, result_of(first), 42);
	KUNIT_EXPECT_EQ(test, result_of(second), 42);

	destroy_pool(test, probe->pool);
	KUNIT_EXPECT_TRUE(test, kpool_future_done(&probe->future));
	KUNIT_EXPECT_FALSE(test, kpool_future_cancel(&probe->future, true));
	KUNIT_EXPECT_EQ(test, kpool_future_get(&probe->future, 0, NULL), 0);
	KUNIT_EXPECT_EQ(test, do_get(probe), 42);
}

static void a_result_is_not_mistaken_for_an_error_of_the_wait(struct kunit *test)
{
	struct probe *probe = held_future(test, POOL(test, 1, 1, 0), -ETIMEDOUT);
	unsigned long before = jiffies;
	int result = 1;

	KUNIT_EXPECT_EQ(test, kpool_future_get(&probe->future, -1, &result), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, kpool_future_get(&probe->future, 0, &result), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, kpool_future_get(&probe->future, 4, &result), -ETIMEDOUT);
	KUNIT_EXPECT_GE(test, jiffies - before, 4);
	KUNIT_EXPECT_EQ(test, result, 1);
	release(probe);
	KUNIT_EXPECT_EQ(test, kpool_future_get(&probe->future, GUARD, &result), 0);
	KUNIT_EXPECT_EQ(test, result, -ETIMEDOUT);
}

static void only_the_killable_get_ends_on_a_fatal_signal(struct kunit *test)
{
	struct probe *probe = held_future(test, POOL(test, 1, 1, 0), 5);
	struct call *plain = blocked_call(do_get, probe);

	KUNIT_EXPECT_EQ(test, result_when_killed(blocked_call(do_get_killable, probe)), -EINTR);
	send_sig(SIGKILL, plain->thread, 1);
	KUNIT_EXPECT_TRUE(test, still_blocked(plain));
	release(probe);
	KUNIT_EXPECT_EQ(test, result_of(plain), 5);
}

static void a_new_future_has_nothing_to_give(struct kunit *test)
{
	struct probe *probe = new_future(test, NULL);

	KUNIT_EXPECT_FALSE(test, kpool_future_done(&probe->future));
	KUNIT_EXPECT_FALSE(test, kpool_future_cancel(&probe->future, true));
	KUNIT_EXPECT_EQ(test, do_get(probe), -EINVAL);
}

static void a_future_is_busy_until_done_and_then_reusable(struct kunit *test)
{
	struct probe *probe = held_future(test, POOL(test, 1, 1, 0), 1);

	AWAIT(test, probe->runs);
	KUNIT_EXPECT_EQ(test, kpool_submit(probe->pool, &probe->future), -EBUSY);
	KUNIT_EXPECT_FALSE(test, kpool_future_done(&probe->future));
	release(probe);
	KUNIT_EXPECT_EQ(test, do_get(probe), 1);

	probe->result = 2;
	KUNIT_EXPECT_EQ(test, kpool_submit(probe->pool, &probe->future), 0);
	KUNIT_EXPECT_EQ(test, do_get(probe), 2);
	KUNIT_EXPECT_EQ(test, probe->runs, 2);
}

static void a_refused_future_is_done_with_the_error(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	struct probe *probe = new_future(test, pool);

	running(test, pool);
	KUNIT_EXPECT_EQ(test, kpool_submit(pool, &probe->future), -EAGAIN);
	KUNIT_EXPECT_EQ(test, do_get(probe), -EAGAIN);
	kpool_shutdown(pool);
	KUNIT_EXPECT_EQ(test, kpool_submit(pool, &probe->future), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, do_get(probe), -ESHUTDOWN);
}

static void cancel_before_the_run_wakes_waiters(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *first = running(test, pool), *probe = held_future(test, pool, 1);
	struct call *get = blocked_call(do_get, probe);

	KUNIT_EXPECT_TRUE(test, kpool_future_cancel(&probe->future, true));
	KUNIT_EXPECT_FALSE(test, kpool_future_cancel(&probe->future, true));
	KUNIT_EXPECT_EQ(test, result_of(get), -ECANCELED);
	EXPECT_COUNTS(test, pool, 1, 1, 0);
	finish(first);
	EXPECT_RAN(first, 0);
	KUNIT_EXPECT_EQ(test, probe->runs, 0);
}

static void cancel_during_the_run_interrupts_on_request_and_is_done_only_after(struct kunit *test)
{
	struct probe *probe = held_future(test, POOL(test, 1, 1, 0), 9);

	probe->stubborn = true;
	AWAIT(test, probe->runs);
	KUNIT_EXPECT_FALSE(test, kpool_future_cancel(&probe->future, false));
	linger();
	KUNIT_EXPECT_FALSE(test, probe->interrupted);
	KUNIT_EXPECT_FALSE(test, kpool_future_cancel(&probe->future, true));
	AWAIT(test, probe->interrupted);
	KUNIT_EXPECT_FALSE(test, kpool_future_done(&probe->future));
	release(probe);
	KUNIT_EXPECT_EQ(test, do_get(probe), 9);
}

static int wait_for_three(struct probe *probe)
{
	return kpool_future_wait_all(probe->data, 3, probe->timeout);
}

static void wait_all_spans_pools_and_ignores_results(struct kunit *test)
{
	struct kpool_future **set = kunit_kcalloc(test, 3, sizeof(*set), GFP_KERNEL);
	struct probe *probes[3];
	struct call *call;
	int i;

	KUNIT_ASSERT_NOT_NULL(test, set);
	for (i = 0; i < 3; i++) {
		probes[i] = held_future(test, POOL(test, 1, 1, 0), -EIO);
		set[i] = &probes[i]->future;
	}
	KUNIT_EXPECT_EQ(test, kpool_future_wait_all(set, 0, 0), 0);
	KUNIT_EXPECT_EQ(test, kpool_future_wait_all(set, 3, -1), -ETIMEDOUT);
	probes[0]->data = set;
	call = blocked_call(wait_for_three, probes[0]);

	release(probes[1]);
	release(probes[0]);
	KUNIT_EXPECT_EQ(test, kpool_future_wait_all(set, 2, GUARD), 0);
	KUNIT_EXPECT_EQ(test, kpool_future_wait_all(set, 3, 2), -ETIMEDOUT);
	KUNIT_EXPECT_TRUE(test, still_blocked(call));
	release(probes[2]);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
}

static int answer(struct kpool_task *task)
{
	return 42;
}

/* KASAN is the judge. */
static void a_future_may_be_freed_as_soon_as_it_is_done(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 2);
	int i, result;

	for (i = 0; i < 100; i++) {
		struct kpool_future *future = kmalloc(sizeof(*future), GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, future);
		kpool_future_init(future, answer);
		KUNIT_ASSERT_EQ(test, kpool_submit(pool, future), 0);
		KUNIT_ASSERT_EQ(test, kpool_future_get(future, GUARD, &result), 0);
		kfree(future);
		KUNIT_EXPECT_EQ(test, result, 42);
	}
}

static void a_future_may_move_on_when_its_pool_is_gone(struct kunit *test)
{
	struct probe *probe = held_future(test, POOL(test, 1, 1, 0), 1);

	release(probe);
	destroy_pool(test, probe->pool);
	probe->pool = POOL(test, 1, 1, 1);
	running(test, probe->pool);
	KUNIT_ASSERT_EQ(test, kpool_submit(probe->pool, &probe->future), 0);
	KUNIT_EXPECT_TRUE(test, kpool_future_cancel(&probe->future, false));
	KUNIT_EXPECT_EQ(test, do_get(probe), -ECANCELED);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_result_is_kept_for_everyone_and_outlives_the_pool),
	KUNIT_CASE(a_result_is_not_mistaken_for_an_error_of_the_wait),
	KUNIT_CASE(only_the_killable_get_ends_on_a_fatal_signal),
	KUNIT_CASE(a_new_future_has_nothing_to_give),
	KUNIT_CASE(a_future_is_busy_until_done_and_then_reusable),
	KUNIT_CASE(a_refused_future_is_done_with_the_error),
	KUNIT_CASE(cancel_before_the_run_wakes_waiters),
	KUNIT_CASE(cancel_during_the_run_interrupts_on_request_and_is_done_only_after),
	KUNIT_CASE(wait_all_spans_pools_and_ignores_results),
	KUNIT_CASE(a_future_may_be_freed_as_soon_as_it_is_done),
	KUNIT_CASE(a_future_may_move_on_when_its_pool_is_gone),
	{}
};

SUITE(futures, cases);
