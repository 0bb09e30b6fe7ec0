// SPDX-License-Identifier: GPL-2.0
/* Workers' names, priorities and part in suspend. */

#include "fixture.h"

static void expect_priority(struct probe *probe, int nice, unsigned int rt_priority)
{
	struct task_struct *thread = probe->thread;

	KUNIT_EXPECT_EQ(probe->test, thread->policy, rt_priority ? SCHED_FIFO : SCHED_NORMAL);
	KUNIT_EXPECT_EQ(probe->test, thread->rt_priority, rt_priority);
	if (!rt_priority)
		KUNIT_EXPECT_EQ(probe->test, task_nice(thread), nice);
}

static void names_show_the_pool(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);

	KUNIT_EXPECT_STREQ(test, running(test, pool)->thread->comm, "kpool/ku0:0");
	resize(test, pool, 2, 2);
	KUNIT_EXPECT_STREQ(test, running(test, pool)->thread->comm, "kpool/ku0:1");
}

static void priority_comes_from_the_pool_and_not_the_submitter(struct kunit *test)
{
	set_user_nice(current, -5);
	expect_priority(running(test, POOL(test, 1, 1, 0)), 0, 0);
	expect_priority(running(test, POOL(test, 1, 1, 0, .nice = -20)), -20, 0);
	expect_priority(running(test, POOL(test, 1, 1, 0, .nice = 7)), 7, 0);
	expect_priority(running(test, POOL(test, 1, 1, 0, .rt_priority = 1)), 0, 1);
	expect_priority(running(test, POOL(test, 1, 1, 0, .rt_priority = 99)), 0, 99);
}

static void a_new_priority_reaches_busy_idle_and_late_workers(struct kunit *test)
{
	struct kpool *pool = POOL(test, 3, 3, 0, .nice = 4);
	struct probe *busy = running(test, pool), *idle = running(test, pool), *late;

	finish(idle);
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_PRIORITY, .rt_priority = 30), 0);
	expect_priority(busy, 0, 30);
	expect_priority(idle, 0, 30);
	running(test, pool);
	late = running(test, pool);
	expect_priority(late, 0, 30);

	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_PRIORITY, .nice = -3), 0);
	expect_priority(busy, -3, 0);
	expect_priority(late, -3, 0);
}

static bool can_be_frozen_asleep(struct task_struct *thread)
{
	return READ_ONCE(thread->__state) & TASK_FREEZABLE;
}

/* A suspend would have to freeze whoever loaded this module, so the torture test makes those. */
static void expect_freezable(struct kunit *test, bool freezable)
{
	static const action_t waits[] = { do_wait, do_flush, do_await_termination, do_get };
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_BLOCK,
				  .flags = freezable ? KPOOL_FREEZABLE : 0);
	struct probe *probe = submitted(test, pool);
	struct call *call;
	int i;

	finish(probe);
	KUNIT_EXPECT_EQ(test, !(probe->thread->flags & PF_NOFREEZE),
			freezable && IS_ENABLED(CONFIG_FREEZER));
	AWAIT(test, idle_threads(pool) == 1);
	KUNIT_EXPECT_EQ(test, can_be_frozen_asleep(probe->thread), freezable);

	probe = new_future(test, pool);
	probe->held = true;
	KUNIT_ASSERT_EQ(test, kpool_submit(pool, &probe->future), 0);
	for (i = 0; i < ARRAY_SIZE(waits); i++) {
		call = blocked_call(waits[i], probe);
		KUNIT_EXPECT_EQ(test, can_be_frozen_asleep(call->thread), false);
	}
	call = blocked_call(do_execute, new_probe(test, pool));
	KUNIT_EXPECT_EQ(test, can_be_frozen_asleep(call->thread), false);
}

static void a_freezable_pool_can_be_frozen_but_not_its_waiters(struct kunit *test)
{
	expect_freezable(test, true);
}

static void other_pools_run_on(struct kunit *test)
{
	expect_freezable(test, false);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(names_show_the_pool),
	KUNIT_CASE(priority_comes_from_the_pool_and_not_the_submitter),
	KUNIT_CASE(a_new_priority_reaches_busy_idle_and_late_workers),
	KUNIT_CASE(a_freezable_pool_can_be_frozen_but_not_its_waiters),
	KUNIT_CASE(other_pools_run_on),
	{}
};

SUITE(threads, cases);
