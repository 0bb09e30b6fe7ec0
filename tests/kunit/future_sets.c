// SPDX-License-Identifier: GPL-2.0
/* Futures that a driver completes itself, and waits for any one of several. */

#include "in_irq.h"

#define SET_SIZE 3

static struct probe *new_promise(struct kunit *test)
{
	struct probe *probe = new_probe(test, NULL);

	kpool_future_init(&probe->future, NULL);
	return probe;
}

static int do_complete(struct probe *probe)
{
	return kpool_future_complete(&probe->target->future, probe->result);
}

static int do_wait_any(struct probe *probe)
{
	return kpool_future_wait_any(probe->data, SET_SIZE, probe->timeout);
}

/* Not submitted; its body waits for any of the three. */
static struct probe *watcher(struct kpool *pool, struct probe *a, struct probe *b, struct probe *c)
{
	struct kpool_future **set = kunit_kcalloc(a->test, SET_SIZE, sizeof(*set), GFP_KERNEL);
	struct probe *probe = acting(a->test, pool, do_wait_any, NULL);

	KUNIT_ASSERT_NOT_NULL(a->test, set);
	set[0] = &a->future;
	set[1] = &b->future;
	set[2] = &c->future;
	probe->data = set;
	probe->timeout = 2 * GUARD;	/* so that result_of() notices a lost wake-up */
	return probe;
}

static struct probe *held_future(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = new_future(test, pool);

	probe->held = true;
	KUNIT_ASSERT_EQ(test, kpool_submit(pool, &probe->future), 0);
	return probe;
}

static void an_irq_completes_a_future_for_all_its_readers(struct kunit *test)
{
	struct probe *promise = new_promise(test), *other = new_promise(test);
	struct probe *task = acting(test, POOL(test, 1, 1, 0), do_get, promise);
	struct call *get = blocked_call(do_get, promise);
	struct call *any = blocked_call(do_wait_any, watcher(NULL, other, promise, other));

	start(task);
	KUNIT_EXPECT_EQ(test, kpool_future_get(&promise->future, -1, NULL), -ETIMEDOUT);
	promise->result = 42;
	KUNIT_EXPECT_TRUE(test, result_in_irq(do_complete, promise));
	KUNIT_EXPECT_TRUE(test, kpool_future_done(&promise->future));
	KUNIT_EXPECT_EQ(test, result_of(get), 42);
	KUNIT_EXPECT_EQ(test, result_of(any), 1);
	finish(task);
	EXPECT_RAN(task, 42);
}

static void the_first_of_several_endings_wins(struct kunit *test)
{
	struct probe *promise = new_promise(test);
	struct kpool_future *future = &promise->future;

	KUNIT_EXPECT_TRUE(test, kpool_future_complete(future, -EIO));
	KUNIT_EXPECT_FALSE(test, kpool_future_complete(future, 1));
	KUNIT_EXPECT_FALSE(test, kpool_future_cancel(future, true));
	KUNIT_EXPECT_EQ(test, do_get(promise), -EIO);

	kpool_future_init(future, NULL);
	KUNIT_EXPECT_FALSE(test, kpool_future_done(future));
	KUNIT_EXPECT_TRUE(test, kpool_future_cancel(future, false));
	KUNIT_EXPECT_FALSE(test, kpool_future_complete(future, 1));
	KUNIT_EXPECT_EQ(test, do_get(promise), -ECANCELED);
}

static void a_submitted_future_is_the_pools_to_complete(struct kunit *test)
{
	struct probe *probe = held_future(test, POOL(test, 1, 1, 0));

	KUNIT_EXPECT_FALSE(test, kpool_future_complete(&probe->future, 1));
	probe->result = 2;
	release(probe);
	KUNIT_EXPECT_EQ(test, do_get(probe), 2);
	KUNIT_EXPECT_FALSE(test, kpool_future_complete(&probe->future, 3));
	KUNIT_EXPECT_EQ(test, kpool_submit(probe->pool, &new_promise(test)->future), -EINVAL);
}

static void any_future_of_any_pool_ends_the_wait(struct kunit *test)
{
	struct probe *slow = held_future(test, FIFO_POOL(test, 1, 1, 1));
	struct probe *quick = held_future(test, POOL(test, 1, 1, 0));
	struct probe *queued = held_future(test, slow->pool), *promise = new_promise(test);
	struct probe *set = watcher(NULL, promise, slow, quick);
	struct call *call = blocked_call(do_wait_any, set);
	struct call *other = blocked_call(do_wait_any, watcher(NULL, slow, queued, promise));
	long timeout;

	for (timeout = -1; timeout <= 1; timeout++)
		KUNIT_EXPECT_EQ(test, kpool_future_wait_any(set->data, SET_SIZE, timeout), -ETIMEDOUT);
	release(quick);
	KUNIT_EXPECT_EQ(test, result_of(call), 2);
	KUNIT_EXPECT_TRUE(test, kpool_future_cancel(&queued->future, false));
	KUNIT_EXPECT_EQ(test, result_of(other), 1);

	/* Of several that are done, the lowest. */
	do_complete(promise);
	KUNIT_EXPECT_EQ(test, kpool_future_wait_any(set->data, SET_SIZE, 0), 0);
}

static void a_set_that_could_never_end_is_refused(struct kunit *test)
{
	struct probe *promise = new_promise(test);
	struct probe *set = watcher(NULL, promise, promise, new_future(test, NULL));

	KUNIT_EXPECT_EQ(test, do_wait_any(set), -EINVAL);
	KUNIT_EXPECT_EQ(test, kpool_future_wait_any(set->data, 0, GUARD), -EINVAL);
	KUNIT_EXPECT_EQ(test, kpool_future_wait_any(set->data, KPOOL_MAX_BATCH + 1, GUARD), -EINVAL);
}

/* Submits the target, which is in its set, and then waits. */
static int submit_and_watch(struct probe *probe)
{
	return kpool_submit(probe->pool, &probe->target->future) ?: do_wait_any(probe);
}

/* Its set has a child in the same pool, and @other unless that is NULL. */
static struct probe *parent(struct kunit *test, struct kpool *pool, struct probe *other)
{
	struct probe *child = new_future(test, pool);
	struct probe *probe = watcher(pool, other ?: child, child, child);

	probe->body = submit_and_watch;
	probe->target = child;
	return probe;
}

static void a_worker_waits_for_its_own_pool_only_if_that_can_end(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 8);
	struct probe *promise = new_promise(test), *mixed;

	KUNIT_EXPECT_EQ(test, outcome_of(parent(test, pool, NULL)), -EDEADLK);

	mixed = parent(test, pool, promise);
	start(mixed);
	AWAIT(test, mixed->runs && stats(pool)->queued);
	do_complete(promise);
	finish(mixed);
	EXPECT_RAN(mixed, 0);

	resize(test, pool, 1, 2);
	KUNIT_EXPECT_EQ(test, outcome_of(parent(test, pool, NULL)), 0);
}

static void a_future_cannot_wait_for_itself_alone(struct kunit *test)
{
	struct probe *self = new_future(test, POOL(test, 4, 4, 0));

	self->data = watcher(NULL, self, self, self)->data;
	self->body = do_wait_any;
	KUNIT_ASSERT_EQ(test, kpool_submit(self->pool, &self->future), 0);
	KUNIT_EXPECT_EQ(test, do_get(self), -EDEADLK);
}

static void a_done_cannot_wait_for_a_set_that_its_stop_has_yet_to_end(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 2);
	struct probe *queued = new_future(test, pool), *dropped = watcher(pool, queued, queued, queued);

	running(test, pool);
	dropped->after = do_wait_any;
	start(dropped);
	KUNIT_ASSERT_EQ(test, kpool_submit(pool, &queued->future), 0);
	KUNIT_EXPECT_EQ(test, kpool_shutdown_now(pool), 2);
	KUNIT_EXPECT_EQ(test, dropped->after_result, -EDEADLK);
}

/* At one real-time priority on one CPU, the woken worker cannot run before the other sleeps. */
static void a_worker_whose_set_has_ended_no_longer_counts_as_waiting(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 2, 2, 2, .rt_priority = 1, .cpumask = cpumask_of(0));
	struct probe *future = held_future(test, pool), *set = watcher(pool, future, future, future);
	struct probe *next = acting(test, pool, do_wait, new_probe(test, pool));

	AWAIT(test, future->runs);
	start(set);
	AWAIT(test, set->runs && (READ_ONCE(set->thread->__state) & TASK_NORMAL));
	start(next);
	start(next->target);
	release(future);
	finish(next);
	EXPECT_RAN(next, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_done_cannot_wait_for_a_set_that_its_stop_has_yet_to_end),
	KUNIT_CASE(a_worker_whose_set_has_ended_no_longer_counts_as_waiting),
	KUNIT_CASE(an_irq_completes_a_future_for_all_its_readers),
	KUNIT_CASE(the_first_of_several_endings_wins),
	KUNIT_CASE(a_submitted_future_is_the_pools_to_complete),
	KUNIT_CASE(any_future_of_any_pool_ends_the_wait),
	KUNIT_CASE(a_set_that_could_never_end_is_refused),
	KUNIT_CASE(a_worker_waits_for_its_own_pool_only_if_that_can_end),
	KUNIT_CASE(a_future_cannot_wait_for_itself_alone),
	{}
};

SUITE(future_sets, cases);
