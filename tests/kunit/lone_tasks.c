// SPDX-License-Identifier: GPL-2.0
/* What a driver can do with a task alone: define it, ask about it, and stop it, naming no pool. */

#include <kunit/device.h>
#include <linux/device.h>

#include "in_irq.h"

static int answer(struct kpool_task *task)
{
	return 42;
}

static atomic_t answers;

static void add_up(struct kpool_task *task, int result)
{
	atomic_add(result, &answers);
}

static void initialisers_need_no_call(struct kunit *test)
{
	static DEFINE_KPOOL_TASK(fixed, answer, add_up);
	static DEFINE_KPOOL_DELAYED_TASK(fixed_delayed, answer, add_up);
	DEFINE_KPOOL_TASK(local, answer, add_up);
	DEFINE_KPOOL_DELAYED_TASK(local_delayed, answer, add_up);
	struct kpool_future future = KPOOL_FUTURE_INIT(answer);
	struct kpool *pool = POOL(test, 1, 1, 8);
	int result = 0;

	atomic_set(&answers, 0);
	KUNIT_EXPECT_EQ(test, kpool_execute(pool, &fixed), 0);
	KUNIT_EXPECT_EQ(test, kpool_execute(pool, &local), 0);
	KUNIT_EXPECT_EQ(test, kpool_schedule(pool, &fixed_delayed, ns_to_ktime(1)), 0);
	KUNIT_EXPECT_EQ(test, kpool_schedule(pool, &local_delayed, HOUR), 0);
	KUNIT_EXPECT_EQ(test, kpool_submit(pool, &future), 0);
	KUNIT_EXPECT_EQ(test, kpool_wait(pool, &fixed_delayed.task, GUARD), 0);
	KUNIT_EXPECT_EQ(test, kpool_flush_delayed(pool, &local_delayed), 0);
	destroy_pool(test, pool);
	KUNIT_EXPECT_EQ(test, atomic_read(&answers), 4 * 42);
	KUNIT_EXPECT_EQ(test, kpool_future_get(&future, 0, &result), 0);
	KUNIT_EXPECT_EQ(test, result, 42);
}

static void a_task_is_pending_until_it_begins(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *busy = running(test, pool), *probe = held_probe(test, pool);

	KUNIT_EXPECT_FALSE(test, kpool_pending(&busy->task));
	KUNIT_EXPECT_FALSE(test, kpool_pending(&probe->task));
	start(probe);
	KUNIT_EXPECT_TRUE(test, kpool_pending(&probe->task));
	kpool_disable(pool, &probe->task);
	KUNIT_EXPECT_FALSE(test, kpool_pending(&probe->task));
	kpool_enable(pool, &probe->task);
	start(busy);
	KUNIT_EXPECT_TRUE(test, kpool_pending(&busy->task));
	finish(busy);
	KUNIT_EXPECT_FALSE(test, kpool_pending(&busy->task));

	/* A series is, even in its run. */
	KUNIT_ASSERT_EQ(test, kpool_schedule(pool, &probe->delayed, HOUR), 0);
	KUNIT_EXPECT_TRUE(test, kpool_pending(&probe->task));
	KUNIT_ASSERT_EQ(test, kpool_schedule_at_fixed_rate(pool, &probe->delayed, 0, HOUR), KPOOL_MOVED);
	AWAIT(test, probe->runs);
	KUNIT_EXPECT_TRUE(test, kpool_pending(&probe->task));
}

static int is_current(struct probe *probe)
{
	return kpool_current_task() == &probe->task;
}

static int has_no_task(struct probe *probe)
{
	return !kpool_current_task();
}

/* The pool is full, so the target runs inside this run. */
static int is_current_around_another(struct probe *probe)
{
	return is_current(probe) && !do_execute(probe) && is_current(probe) &&
	       (IS_ENABLED(CONFIG_PREEMPT_RT) || result_in_irq(has_no_task, probe));
}

static void the_current_task_is_the_innermost(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_CALLER_RUNS);
	struct probe *inner = acting(test, pool, is_current, NULL);
	struct probe *outer = acting(test, pool, is_current_around_another, inner);

	inner->after = is_current;
	outer->after = is_current;
	KUNIT_EXPECT_NULL(test, kpool_current_task());
	KUNIT_EXPECT_EQ(test, outcome_of(outer), true);
	EXPECT_RAN(inner, true);
	KUNIT_EXPECT_PTR_EQ(test, inner->thread, outer->thread);
	KUNIT_EXPECT_EQ(test, inner->after_result, true);
	KUNIT_EXPECT_EQ(test, outer->after_result, true);
}

static void expect_nothing_to_do(struct kunit *test, struct kpool_delayed_task *delayed)
{
	struct kpool_task *task = &delayed->task;

	KUNIT_EXPECT_FALSE(test, kpool_cancel(NULL, task));
	KUNIT_EXPECT_FALSE(test, kpool_cancel_sync(NULL, task));
	KUNIT_EXPECT_FALSE(test, kpool_interrupt(NULL, task));
	KUNIT_EXPECT_EQ(test, kpool_wait(NULL, task, GUARD), 0);
	KUNIT_EXPECT_EQ(test, kpool_wait_killable(NULL, task, GUARD), 0);
	KUNIT_EXPECT_EQ(test, kpool_flush_delayed(NULL, delayed), 0);
	KUNIT_EXPECT_EQ(test, kpool_time_remaining(delayed), 0);
	KUNIT_EXPECT_FALSE(test, kpool_disable(NULL, task));
	KUNIT_EXPECT_FALSE(test, kpool_disable_sync(NULL, task));
	KUNIT_EXPECT_FALSE(test, kpool_enable(NULL, task));
	KUNIT_EXPECT_TRUE(test, kpool_enable(NULL, task));
	KUNIT_EXPECT_FALSE(test, kpool_pending(task));
}

static void no_pool_is_needed_for_a_task_that_has_none(struct kunit *test)
{
	struct probe *probe = new_probe(test, POOL(test, 1, 1, 1));

	expect_nothing_to_do(test, &(struct kpool_delayed_task){});
	expect_nothing_to_do(test, &probe->delayed);
	KUNIT_EXPECT_EQ(test, outcome_of(probe), 0);
	expect_nothing_to_do(test, &probe->delayed);
	destroy_pool(test, probe->pool);
	expect_nothing_to_do(test, &probe->delayed);

	probe->pool = POOL(test, 1, 1, 1);
	kpool_disable(NULL, &probe->task);
	KUNIT_EXPECT_EQ(test, do_execute(probe), -ECANCELED);
}

static int cancel_anywhere(struct probe *probe)
{
	return kpool_cancel(NULL, &probe->task);
}

static void null_is_the_pool_that_the_task_last_went_to(struct kunit *test)
{
	struct probe *probe = new_probe(test, POOL(test, 1, 1, 1));
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct call *wait, *cancel;

	KUNIT_EXPECT_EQ(test, outcome_of(probe), 0);
	probe->pool = NULL;
	probe->held = true;
	KUNIT_ASSERT_EQ(test, kpool_execute(pool, &probe->task), 0);
	AWAIT(test, probe->runs == 2);
	KUNIT_ASSERT_EQ(test, kpool_execute(pool, &probe->task), 0);
	KUNIT_EXPECT_TRUE(test, result_in_irq(cancel_anywhere, probe));
	KUNIT_EXPECT_EQ(test, kpool_wait(NULL, &probe->task, 0), -ETIMEDOUT);
	wait = blocked_call(do_wait, probe);
	cancel = blocked_call(do_cancel_sync, probe);
	KUNIT_EXPECT_TRUE(test, kpool_interrupt(NULL, &probe->task));
	KUNIT_EXPECT_EQ(test, result_of(wait), 0);
	KUNIT_EXPECT_EQ(test, result_of(cancel), false);
	KUNIT_EXPECT_EQ(test, probe->outcome, -EINTR);
	KUNIT_EXPECT_EQ(test, probe->dones, 2);
}

static int detach(struct probe *probe)
{
	device_release_driver(probe->data);
	return 0;
}

static void a_managed_task_is_stopped_for_good_with_its_device(struct kunit *test)
{
	struct device *dev = kunit_device_register(test, "kpool-kunit");
	struct kpool *pool = POOL(test, 1, 1, 1);
	struct probe *busy = held_probe(test, pool), *timed = new_probe(test, pool);
	struct probe *probes[] = { busy, timed, new_probe(test, pool) };
	struct call *call;
	int i;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		struct kpool_task *task = &probes[i]->task;

		KUNIT_ASSERT_EQ(test, devm_kpool_task_init(dev, task, task->run, task->done), 0);
	}
	start(busy);
	AWAIT(test, busy->runs);
	KUNIT_ASSERT_EQ(test, kpool_schedule(pool, &timed->delayed, HOUR), 0);

	busy->data = dev;
	call = new_call(detach, busy);
	AWAIT(test, !kpool_pending(&timed->task));
	KUNIT_EXPECT_TRUE(test, still_blocked(call));
	release(busy);
	result_of(call);
	EXPECT_RAN(busy, 0);
	EXPECT_UNTOUCHED(timed);
	for (i = 0; i < ARRAY_SIZE(probes); i++)
		KUNIT_EXPECT_EQ(test, do_execute(probes[i]), -ECANCELED);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(initialisers_need_no_call),
	KUNIT_CASE(a_task_is_pending_until_it_begins),
	KUNIT_CASE(the_current_task_is_the_innermost),
	KUNIT_CASE(no_pool_is_needed_for_a_task_that_has_none),
	KUNIT_CASE(null_is_the_pool_that_the_task_last_went_to),
	KUNIT_CASE(a_managed_task_is_stopped_for_good_with_its_device),
	{}
};

SUITE(lone_tasks, cases);
