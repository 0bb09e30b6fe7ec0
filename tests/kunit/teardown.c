// SPDX-License-Identifier: GPL-2.0
/* Drains, shutdowns and destroys that have reason never to end, and end all the same. */

#include <linux/smp.h>

#include "variants.h"

VARIANT_PARAMS();

static int drain_and_destroy(struct probe *probe)
{
	forget_pool(probe->test, probe->pool);
	kpool_drain_and_destroy(probe->pool);
	return 0;
}

static int shut_down_and_await(struct probe *probe)
{
	kpool_shutdown(probe->pool);
	return do_await_termination(probe);
}

static int start_as_told(struct kpool *pool, void **context)
{
	struct probe *starts = kpool_data(pool);

	return READ_ONCE(starts->result);
}

static struct kpool *threadless_pool(struct kunit *test, struct probe *starts)
{
	static const struct kpool_hooks hooks = { .worker_start = start_as_told };

	starts->result = -ENODEV;
	return POOL(test, 1, 1, 8, .hooks = &hooks, .data = starts);
}

/* All at once, since each takes two seconds. */
static void tasks_that_no_thread_can_run_end_soon_after_a_shutdown(struct kunit *test)
{
	static const action_t ends[] = { do_destroy, shut_down_and_await, drain_and_destroy };
	struct probe *probes[ARRAY_SIZE(ends)][GROUP_MEMBER + 1], *starts = new_probe(test, NULL);
	struct call *calls[ARRAY_SIZE(ends)];
	struct kpool *bystander = threadless_pool(test, starts);
	struct probe *patient = submitted(test, bystander);
	int naps = 0, i, kind;

	for (i = 0; i < ARRAY_SIZE(ends); i++) {
		struct kpool *pool = threadless_pool(test, starts);

		for (kind = 0; kind <= GROUP_MEMBER; kind++) {
			probes[i][kind] = probe_of_kind(test, pool, kind);
			KUNIT_ASSERT_EQ(test, submit_any(probes[i][kind]), 0);
		}
		calls[i] = blocked_call(ends[i], probes[i][0]);
	}
	for (i = 0; i < ARRAY_SIZE(ends); i++) {
		/* Naps, and not the clock, which runs on while some CPU stands still. */
		while (!READ_ONCE(probes[i][0]->dones) && naps++ < 40) {
			msleep(100);
			kick_all_cpus_sync();
		}
		EXPECT_DROPPED(probes[i][PLAIN_TASK], -ECANCELED);
		KUNIT_EXPECT_EQ(test, result_of(calls[i]), 0);
		EXPECT_DROPPED(probes[i][DELAYED_TASK], -ECANCELED);
		EXPECT_DROPPED(probes[i][GROUP_MEMBER], -ECANCELED);
		KUNIT_EXPECT_EQ(test, do_get(probes[i][FUTURE]), -ECANCELED);
	}

	/* A pool that has not been shut down goes on trying. */
	EXPECT_UNTOUCHED(patient);
	WRITE_ONCE(starts->result, 0);
	finish(patient);
	EXPECT_RAN(patient, 0);
}

static int take_a_while_and_rearm(struct probe *probe)
{
	take_a_while(probe);
	return kpool_schedule(probe->pool, &probe->delayed, NSEC_PER_USEC);
}

static int take_a_while_and_submit(struct probe *probe)
{
	take_a_while(probe);
	return do_execute(probe);
}

static const struct load {
	const char *name;
	action_t body;
	bool fixed_rate;
} loads[] = {
	{ "fixed rate", take_a_while, true },
	{ "fixed delay", take_a_while },
	{ "delayed tasks that rearm", take_a_while_and_rearm },
	{ "series that submit", take_a_while_and_submit },
};

KUNIT_ARRAY_PARAM_DESC(load, loads, name);

/* Two tasks, one of which is due whenever the other runs. Returns the second. */
static struct probe *keep_busy(struct kunit *test, struct kpool *pool)
{
	const struct load *load = test->param_value;
	struct probe *probe;
	int i;

	for (i = 0; i < 2; i++) {
		probe = acting(test, pool, load->body, new_probe(test, pool));
		if (load->body == take_a_while_and_rearm)
			KUNIT_ASSERT_EQ(test, kpool_schedule(pool, &probe->delayed, 0), 0);
		else
			start_series(probe, load->fixed_rate, NSEC_PER_USEC);
	}
	AWAIT(test, probe->runs >= 2);
	return probe;
}

static void a_drain_ends_although_timers_keep_the_worker_busy(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 8);
	struct probe *busy = keep_busy(test, pool), *follow_up = new_probe(test, pool);
	struct probe *first = running(test, pool);
	struct call *drain = blocked_call(do_drain, first);
	int runs;

	first->body = do_execute;
	first->target = follow_up;
	release(first);
	KUNIT_EXPECT_EQ(test, result_of(drain), 0);
	EXPECT_RAN(follow_up, 0);
	KUNIT_EXPECT_EQ(test, result_of(new_call(do_flush, first)), 0);
	runs = READ_ONCE(busy->runs);
	AWAIT(test, busy->runs > runs + 1);
}

static void so_does_a_drain_before_a_destroy(struct kunit *test)
{
	struct probe *busy = keep_busy(test, POOL(test, 1, 1, 8));

	result_of(new_call(drain_and_destroy, busy));
	KUNIT_EXPECT_GE(test, busy->dones, 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&busy->inside), 0);
}

static void a_queued_series_does_not_run_after_a_shutdown(struct kunit *test)
{
	struct kpool *pool = VARIANT_POOL(test, 1, 1, 8);
	struct probe *busy = running(test, pool), *series[2], *once;
	int i;

	for (i = 0; i < 2; i++) {
		series[i] = new_probe(test, pool);
		start_series(series[i], i, HOUR);
	}
	once = variant_submitted(test, pool);
	EXPECT_COUNTS(test, pool, 1, 1, 3);
	kpool_shutdown(pool);
	EXPECT_COUNTS(test, pool, 1, 1, 1);
	release(busy);
	KUNIT_EXPECT_EQ(test, do_await_termination(busy), 0);
	for (i = 0; i < 2; i++)
		EXPECT_DROPPED(series[i], -ECANCELED);
	KUNIT_EXPECT_EQ(test, once->runs, 1);
}

/* The pool's one thread is in a done, so the series has its slot but cannot begin. */
static void nor_does_one_that_has_a_slot(struct kunit *test)
{
	struct probe *busy = new_probe(test, POOL(test, 1, 1, 0));
	struct probe *series = new_probe(test, busy->pool);

	busy->held_in_done = true;
	start(busy);
	AWAIT(test, busy->dones);
	start_series(series, true, HOUR);
	EXPECT_COUNTS(test, busy->pool, 1, 1, 0);
	kpool_shutdown(busy->pool);
	finish(busy);
	KUNIT_EXPECT_EQ(test, do_await_termination(busy), 0);
	EXPECT_DROPPED(series, -ECANCELED);
}

static int no_range(unsigned long first, unsigned long end, void *data)
{
	struct probe *probe = data;

	/* The caller's own range lasts until a worker has one, so that it then has to wait. */
	if (kpool_current_task() && !xchg(&probe->runs, 1))
		wait_event(probe->gate, !READ_ONCE(probe->held));
	while (!READ_ONCE(probe->runs) && !test_is_over(probe->test))
		cond_resched();
	return 0;
}

static int loop_in_parallel(struct probe *probe)
{
	return kpool_for_each(probe->pool, 2, 1, no_range, probe);
}

static void expect_not_freezable(action_t wait, struct probe *probe)
{
	struct call *call = blocked_call(wait, probe);

	KUNIT_EXPECT_FALSE_MSG(probe->test, READ_ONCE(call->thread->__state) & TASK_FREEZABLE,
			       "%ps", wait);
}

/* A waiter may hold a lock that a suspend needs, such as its device's during an unbind. */
static void no_wait_for_a_freezable_pool_can_be_frozen(struct kunit *test)
{
	static const action_t submits[] = { do_execute, do_execute_timeout, execute_unkillably };
	static const action_t waits[] = {
		do_flush, do_cancel_sync, disable_and_wait, do_drain, drain_and_destroy,
	};
	struct kpool *pool = POOL(test, 5, 5, 0, .policy = KPOOL_BLOCK, .flags = KPOOL_FREEZABLE);
	struct probe *probe;
	int i;

	for (i = 0; i <= GROUP_MEMBER; i++) {
		probe = probe_of_kind(test, pool, i);
		probe->held = true;
		expect_not_freezable(submit_and_wait, probe);
	}
	probe = running(test, pool);
	for (i = 0; i < ARRAY_SIZE(submits); i++)
		expect_not_freezable(submits[i], new_probe(test, pool));
	for (i = 0; i < ARRAY_SIZE(waits); i++)
		expect_not_freezable(waits[i], probe);

	probe = running(test, POOL(test, 2, 2, 0, .flags = KPOOL_FREEZABLE));
	if (num_online_cpus() > 1)
		expect_not_freezable(loop_in_parallel, held_probe(test, probe->pool));
	expect_not_freezable(do_await_termination, probe);
	expect_not_freezable(do_destroy, probe);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(tasks_that_no_thread_can_run_end_soon_after_a_shutdown),
	KUNIT_CASE_PARAM(a_drain_ends_although_timers_keep_the_worker_busy, load_gen_params),
	KUNIT_CASE_PARAM(so_does_a_drain_before_a_destroy, load_gen_params),
	VARIANT_CASE(a_queued_series_does_not_run_after_a_shutdown),
	KUNIT_CASE(nor_does_one_that_has_a_slot),
	KUNIT_CASE(no_wait_for_a_freezable_pool_can_be_frozen),
	{}
};

SUITE(teardown, cases);
