// SPDX-License-Identifier: GPL-2.0
/*
 * Failures that other thread pools have shipped, by number. The fourteenth is in
 * cpus.c, since it needs a kernel without preemption.
 */

#include <linux/hrtimer.h>
#include <linux/slab.h>

#include "fixture.h"
#include "module/compat.h"

/* For three keep-alives, in which nothing reads the counters. Returns the pool's size. */
static unsigned int trickle(struct probe *drop)
{
	int i;

	for (i = 0; i < 3 * 400 / 20; i++) {
		outcome_of(drop);
		fsleep(20 * USEC_PER_MSEC);
	}
	return stats(drop->pool)->pool_size;
}

static void failure01_a_trickle_keeps_no_surplus_alive(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 8, 0, .keep_alive_ms = 400);
	struct probe *drop = new_probe(test, pool);

	burst(test, pool, 8);
	/* While the timer's CPU stalls, drops on several others pass for a burst. */
	AWAIT(test, trickle(drop) <= 2);
	AWAIT(test, !outcome_of(drop) && threads(pool) <= 2);
}

static void failure01_bursts_within_the_keep_alive_make_no_threads(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 8, 0, .keep_alive_ms = 400);
	unsigned long since = jiffies, previous = since;
	int in_time = 0;

	burst(test, pool, 8);
	while (in_time < 10) {
		u64 created = stats(pool)->threads_created;
		unsigned long began;

		msleep(80);
		began = jiffies;
		burst(test, pool, 8);
		/* A round in which the machine stalled for a keep-alive shows nothing. */
		if (jiffies - previous < msecs_to_jiffies(400)) {
			KUNIT_ASSERT_EQ(test, stats(pool)->threads_created, created);
			in_time++;
		}
		previous = began;
		KUNIT_ASSERT_LT(test, jiffies - since, 3 * GUARD);
	}
}

static void failure02_workers_that_expire_together_stop_at_core(struct kunit *test)
{
	struct kpool *pool = POOL(test, 3, 6, 0, .keep_alive_ms = 10);
	int round;

	for (round = 0; round < 5; round++) {
		burst(test, pool, 6);
		AWAIT(test, stats(pool)->pool_size <= 3 && threads(pool) <= 3);
		linger();
		EXPECT_COUNTS(test, pool, 3, 0, 0);
		KUNIT_EXPECT_EQ(test, threads(pool), 3);
	}
}

static void failure03_a_submit_at_the_last_workers_expiry_runs(struct kunit *test)
{
	struct probe *probe = new_probe(test, POOL(test, 0, 1, 4, .keep_alive_ms = 1));
	int i;

	/* From well before the expiry until after it, and then right on its heels. */
	for (i = 0; i < 32; i++) {
		outcome_of(probe);
		fsleep(i * jiffies_to_usecs(4) / 32);
	}
	for (i = 0; i < 32; i++) {
		unsigned long since = jiffies;

		outcome_of(probe);
		while (stats(probe->pool)->pool_size && jiffies - since < GUARD)
			cond_resched();
		udelay(i * i);
	}
	KUNIT_EXPECT_EQ(test, probe->dones, 64);
}

static void failure04_submit_and_wait_is_never_rejected(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	struct probe *tasks[] = { new_probe(test, pool), new_probe(test, pool) };
	struct probe *futures[] = { new_future(test, pool), new_future(test, pool) };
	int i;

	/* In turns, since a task that is still running would be accepted anyway. */
	for (i = 0; i < 300; i++)
		outcome_of(tasks[i % 2]);
	for (i = 0; i < 300; i++) {
		KUNIT_ASSERT_EQ(test, kpool_submit(pool, &futures[i % 2]->future), 0);
		KUNIT_ASSERT_EQ(test, do_get(futures[i % 2]), 0);
	}
}

static void failure04_idle_workers_take_a_burst(struct kunit *test)
{
	struct kpool *pool = POOL(test, 8, 8, 1);
	struct probe *probes[9];
	int i;

	for (i = 0; i < 9; i++)
		probes[i] = held_probe(test, pool);
	kpool_prestart(pool, 8);
	AWAIT(test, idle_threads(pool) == 8);
	for (i = 0; i < 9; i++)
		start(probes[i]);
	EXPECT_COUNTS(test, pool, 8, 8, 1);
}

static void failure05_an_eager_pool_grows_no_more_than_it_needs(struct kunit *test)
{
	struct kpool *pool = POOL(test, 20, 50, 100, .flags = KPOOL_EAGER);
	struct probe *probes[30];
	int i;

	for (i = 0; i < 30; i++)
		probes[i] = submitted_held(test, pool);
	for (i = 0; i < 30; i++)
		AWAIT(test, probes[i]->runs);
	linger();
	EXPECT_COUNTS(test, pool, 30, 30, 0);
	AWAIT(test, threads(pool) == 30);
}

static void failure06_lowering_the_capacity_drops_nothing(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 8);
	struct probe *probes[9], *extra = new_probe(test, pool);
	int i;

	for (i = 0; i < 9; i++)
		probes[i] = submitted_held(test, pool);
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_QUEUE_CAPACITY, .queue_capacity = 4), 0);
	for (i = 0; i < 9; i++) {
		if (i <= 5)
			KUNIT_EXPECT_EQ(test, do_execute(extra), 8 - i < 4 ? 0 : -EAGAIN);
		finish(probes[i]);
		EXPECT_RAN(probes[i], 0);
	}
}

static int set_the_same(struct kpool *pool)
{
	struct kpool_config config;

	kpool_get_config(pool, &config);
	return kpool_set_config(pool, &config, 2 * KPOOL_SET_CPUMASK - 1);
}

static void failure06_the_same_values_restart_no_idle_clock(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 4, 0, .keep_alive_ms = 400);

	burst(test, pool, 4);
	AWAIT(test, !set_the_same(pool) && stats(pool)->pool_size == 1);
}

/* A future that is or will be dropped, with each kind of waiter on it. */
static void expect_all_woken(struct kunit *test, enum kpool_policy policy, action_t drop,
			     int result)
{
	struct kpool *pool = POOL(test, 1, 1, 1, .policy = policy);
	struct probe *first = running(test, pool), *victim = new_future(test, pool);
	struct call *calls[4];
	int i;

	KUNIT_ASSERT_EQ(test, kpool_submit(pool, &victim->future), 0);
	for (i = 0; i < 4; i++)
		calls[i] = blocked_call(i % 2 ? do_wait : do_get, victim);
	first->stubborn = true;
	drop(new_probe(test, pool));
	for (i = 0; i < 4; i++)
		KUNIT_EXPECT_EQ(test, result_of(calls[i]), i % 2 ? 0 : result);
	KUNIT_EXPECT_EQ(test, victim->runs, 0);
}

static void failure07_a_dropped_task_wakes_every_waiter(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_DISCARD);
	struct probe *newest = new_future(test, pool);

	expect_all_woken(test, KPOOL_DISCARD_OLDEST, do_execute, -ENOBUFS);
	expect_all_woken(test, KPOOL_ABORT, do_shutdown_now, -ECANCELED);

	running(test, pool);
	KUNIT_EXPECT_EQ(test, kpool_submit(pool, &newest->future), 0);
	KUNIT_EXPECT_EQ(test, do_get(newest), -ENOBUFS);
	KUNIT_EXPECT_EQ(test, do_wait(newest), 0);
}

static void failure08_waiting_for_oneself_is_an_error(struct kunit *test)
{
	static const action_t waits[] = { do_wait, do_flush, do_drain, do_await_termination };
	struct kpool *roomy = POOL(test, 2, 2, 0);
	struct kpool *full = POOL(test, 1, 1, 0, .policy = KPOOL_CALLER_RUNS);
	struct probe *probe;
	int i;

	/* From run and from done, on a worker and in the submitter. */
	running(test, full);
	for (i = 0; i < 2 * ARRAY_SIZE(waits); i++) {
		probe = acting(test, i % 2 ? full : roomy, waits[i / 2], NULL);
		probe->after = probe->body;
		KUNIT_EXPECT_EQ(test, outcome_of(probe), -EDEADLK);
		KUNIT_EXPECT_EQ(test, probe->after_result, -EDEADLK);
	}

	probe = new_future(test, roomy);
	probe->body = do_get;
	KUNIT_ASSERT_EQ(test, kpool_submit(roomy, &probe->future), 0);
	KUNIT_EXPECT_EQ(test, do_get(probe), -EDEADLK);
}

static void failure08_blocking_on_ones_own_pool_is_an_error(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_BLOCK);
	struct probe *extra = new_probe(test, pool);

	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, pool, do_execute, extra)), -EDEADLK);
	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, pool, do_execute_timeout, extra)), -EDEADLK);
	EXPECT_UNTOUCHED(extra);
}

struct counted {
	struct kpool_delayed_task delayed;
	atomic_t *runs;
};

static int count_run(struct kpool_task *task)
{
	atomic_inc(container_of(task, struct counted, delayed.task)->runs);
	return 0;
}

/* The pause before the cancel homes in on the moment at which either may win. */
static void failure09_cancel_at_the_deadline_then_free(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	atomic_t *runs = kunit_kzalloc(test, sizeof(*runs), GFP_KERNEL);
	ktime_t delay = 200 * NSEC_PER_USEC;
	int ran = 0, cancelled = 0, pause_us = 200;
	unsigned long since = jiffies;

	KUNIT_ASSERT_NOT_NULL(test, runs);
	while (ran < 100 || cancelled < 100) {
		struct counted *counted = kmalloc(sizeof(*counted), GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, counted);
		counted->runs = runs;
		kpool_task_init(&counted->delayed.task, count_run, NULL);
		KUNIT_ASSERT_EQ(test, kpool_schedule(pool, &counted->delayed, delay), 0);
		if (pause_us)
			usleep_range(pause_us, pause_us);
		if (kpool_cancel(pool, &counted->delayed.task)) {
			cancelled++;
			pause_us += pause_us / 8 + 10;
		} else {
			ran++;
			/* On a slow machine, the cancel can lose without any pause. */
			if (!pause_us)
				delay += 20 * NSEC_PER_USEC;
			pause_us = max(pause_us - pause_us / 8 - 10, 0);
			KUNIT_ASSERT_EQ(test, kpool_wait(pool, &counted->delayed.task, GUARD), 0);
		}
		kfree(counted);
		KUNIT_ASSERT_LT(test, jiffies - since, 3 * GUARD);
	}
	destroy_pool(test, pool);
	KUNIT_EXPECT_EQ(test, atomic_read(runs), ran);
}

static DEFINE_MUTEX(shared_mutex);

static int take_the_mutex(struct probe *probe)
{
	guard(mutex)(&shared_mutex);
	return 0;
}

static int do_cancel(struct probe *probe)
{
	return kpool_cancel(probe->pool, &probe->task);
}

static int cancel_holding_the_mutex(struct probe *probe)
{
	guard(mutex)(&shared_mutex);
	if (do_execute(probe))
		return -EIO;
	while (!READ_ONCE(probe->runs) && !test_is_over(probe->test))
		fsleep(200);
	/* Not the run, which waits for us; but the submit behind it. */
	return !do_cancel(probe) && !do_execute(probe) && do_cancel(probe);
}

static void failure10_cancel_under_the_tasks_lock_returns(struct kunit *test)
{
	struct probe *probe = acting(test, POOL(test, 1, 1, 0), take_the_mutex, NULL);

	probe->after = take_the_mutex;
	KUNIT_EXPECT_EQ(test, result_of(new_call(cancel_holding_the_mutex, probe)), true);
	finish(probe);
	EXPECT_RAN(probe, 0);
}

static int rearm_soon(struct probe *probe)
{
	return kpool_schedule(probe->pool, &probe->delayed, 50 * NSEC_PER_USEC);
}

static void failure10_cancel_sync_stops_a_task_that_rearms_itself(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 0);
	int i;

	for (i = 0; i < 40; i++) {
		struct probe *probe = new_probe(test, pool);

		*(i % 2 ? &probe->body : &probe->after) = i % 4 < 2 ? do_execute : rearm_soon;
		start(probe);
		AWAIT(test, probe->runs >= 3);
		do_cancel_sync(probe);
		KUNIT_EXPECT_EQ(test, kpool_wait(pool, &probe->task, 0), 0);
		KUNIT_EXPECT_EQ(test, probe->runs, probe->dones);
	}
}

/* Each start waits while the pool's probe is held, and then has that probe's result. */
static int troubled_start(struct kpool *pool, void **context)
{
	struct probe *starts = kpool_data(pool);

	starts->runs++;
	wait_event(starts->gate, !READ_ONCE(starts->held));
	return test_is_over(starts->test) ? 0 : READ_ONCE(starts->result);
}

static const struct kpool_hooks troubled_hooks = { .worker_start = troubled_start };

static void drain_on_one_thread(struct kunit *test, unsigned int flags, bool stall)
{
	struct probe *starts = new_probe(test, NULL), *probes[8];
	struct kpool *pool = POOL(test, 0, 4, 4, .flags = flags, .hooks = &troubled_hooks,
				  .data = starts);
	int i;

	forbid_spares(test, pool, 1);
	if (!(flags & KPOOL_MEM_RECLAIM))
		finish(submitted(test, pool));
	resize(test, pool, 0, 4);
	starts->held = stall;
	starts->result = stall ? 0 : -ENOMEM;
	for (i = 0; i < 8; i++)
		probes[i] = submitted_held(test, pool);
	EXPECT_COUNTS(test, pool, 4, 4, 4);
	AWAIT(test, stall ? starts->runs > 1 : stats(pool)->spawn_failures);

	for (i = 0; i < 8; i++)
		release(probes[i]);
	KUNIT_EXPECT_EQ(test, result_of(new_call(do_flush, probes[0])), 0);
	KUNIT_EXPECT_EQ(test, stats(pool)->threads_created, 1);

	/* When the trouble is over, the missing threads come. */
	WRITE_ONCE(starts->result, 0);
	release(starts);
	burst(test, pool, 4);
	KUNIT_EXPECT_EQ(test, stats(pool)->threads_created, 4);
}

static void failure11_live_workers_drain_all_when_starts_stall_or_fail(struct kunit *test)
{
	drain_on_one_thread(test, 0, true);
	drain_on_one_thread(test, 0, false);
}

static void failure11_a_reclaim_pool_needs_no_start(struct kunit *test)
{
	drain_on_one_thread(test, KPOOL_MEM_RECLAIM, true);
	drain_on_one_thread(test, KPOOL_MEM_RECLAIM, false);
}

static void failure11_destroy_during_a_slow_start_is_clean(struct kunit *test)
{
	int stop;

	for (stop = 0; stop <= 1; stop++) {
		struct probe *starts = held_probe(test, NULL);
		struct kpool *pool = POOL(test, 1, 1, 0, .hooks = &troubled_hooks, .data = starts,
					  .stall_ms = 10);
		struct probe *probe = submitted(test, pool);
		struct call *destroy;

		AWAIT(test, starts->runs && stats(pool)->stalls);
		if (stop)
			KUNIT_EXPECT_EQ(test, kpool_shutdown_now(pool), 1);
		destroy = blocked_call(do_destroy, probe);
		KUNIT_EXPECT_TRUE(test, still_blocked(destroy));
		release(starts);
		result_of(destroy);
		KUNIT_EXPECT_EQ(test, probe->runs, !stop);
		KUNIT_EXPECT_EQ(test, probe->outcome, stop ? -ECANCELED : 0);
	}
}

struct device_events {
	struct hrtimer timer;
	struct probe *handler;
	int raised, until, handled, refused, accepted;
	bool not_hard;
};

static enum hrtimer_restart raise_event(struct hrtimer *timer)
{
	struct device_events *events = container_of(timer, struct device_events, timer);
	int err;

	events->not_hard |= !in_hardirq();
	WRITE_ONCE(events->raised, events->raised + 1);
	err = kpool_execute_atomic(events->handler->pool, &events->handler->task);
	events->accepted += !err;
	events->refused += err && err != -EBUSY;
	if (events->raised == events->until)
		return HRTIMER_NORESTART;
	hrtimer_forward_now(timer, 300 * NSEC_PER_USEC);
	return HRTIMER_RESTART;
}

/* Looks first and dawdles afterwards, so that events arrive which this run has missed. */
static int handle_events(struct probe *probe)
{
	struct device_events *events = probe->data;

	WRITE_ONCE(events->handled, READ_ONCE(events->raised));
	udelay(probe->runs % 8 * 100);
	return 0;
}

static void lose_no_event(struct kunit *test, struct kpool *pool)
{
	struct device_events *events = kunit_kzalloc(test, sizeof(*events), GFP_KERNEL);
	int round;

	KUNIT_ASSERT_NOT_NULL(test, events);
	events->handler = acting(test, pool, handle_events, NULL);
	events->handler->data = events;
	hrtimer_setup(&events->timer, raise_event, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	for (round = 0; round < 60; round++) {
		events->until += 1 + round % 8;
		hrtimer_start(&events->timer, 0, HRTIMER_MODE_REL);
		AWAIT(test, READ_ONCE(events->raised) == events->until);
		hrtimer_cancel(&events->timer);
		finish(events->handler);
		KUNIT_ASSERT_EQ(test, events->handled, events->raised);
	}
	KUNIT_EXPECT_EQ(test, events->refused, 0);
	KUNIT_EXPECT_EQ(test, events->handler->dones, events->accepted);
	/* There, handlers are threads. */
	KUNIT_EXPECT_EQ(test, events->not_hard, IS_ENABLED(CONFIG_PREEMPT_RT));
}

static void failure12_a_submit_for_each_interrupt_loses_no_event(struct kunit *test)
{
	lose_no_event(test, POOL(test, 1, 1, 0));
	lose_no_event(test, POOL(test, 4, 4, 0));
}

struct crowd {
	atomic_t inside, peak;
};

static int join_the_crowd(struct probe *probe)
{
	struct crowd *crowd = probe->data;
	int now = atomic_inc_return(&crowd->inside), peak = atomic_read(&crowd->peak);

	while (now > peak && !atomic_try_cmpxchg(&crowd->peak, &peak, now))
		;
	fsleep(500);
	atomic_dec(&crowd->inside);
	return 0;
}

/* Goes round a ring of probes, on the CPU that the first one's result names. */
static int flood_from_one_cpu(struct probe *probe)
{
	struct kunit *test = probe->test;

	KUNIT_EXPECT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(probe->result)), 0);
	for (; !test_is_over(test); probe = probe->target) {
		if (kpool_execute_atomic(probe->pool, &probe->task))
			fsleep(200);
	}
	return 0;
}

static void failure13_retuning_under_a_flood_never_exceeds_max(struct kunit *test)
{
	struct crowd *crowd = kunit_kzalloc(test, sizeof(*crowd), GFP_KERNEL);
	struct kpool *pool = POOL(test, 0, 1, 2);
	int cpu, i;

	KUNIT_ASSERT_NOT_NULL(test, crowd);
	for_each_online_cpu(cpu) {
		struct probe *first = acting(test, pool, join_the_crowd, NULL), *last = first;

		first->data = crowd;
		for (i = 1; i < 8; i++) {
			last = acting(test, pool, join_the_crowd, last);
			last->data = crowd;
		}
		first->target = last;
		first->result = cpu;
		new_call(flood_from_one_cpu, first);
	}
	for (i = 0; i < 60; i++) {
		u64 completed = stats(pool)->completed;

		resize(test, pool, i % 2, 1 + i * 3 % 4);
		AWAIT(test, stats(pool)->completed >= completed + 4);
	}
	resize(test, pool, 4, 4);
	AWAIT(test, atomic_read(&crowd->peak) >= 4);
	KUNIT_EXPECT_EQ(test, atomic_read(&crowd->peak), 4);
	KUNIT_EXPECT_EQ(test, stats(pool)->largest_pool_size, 4);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(failure01_a_trickle_keeps_no_surplus_alive),
	KUNIT_CASE(failure01_bursts_within_the_keep_alive_make_no_threads),
	KUNIT_CASE(failure02_workers_that_expire_together_stop_at_core),
	KUNIT_CASE(failure03_a_submit_at_the_last_workers_expiry_runs),
	KUNIT_CASE(failure04_submit_and_wait_is_never_rejected),
	KUNIT_CASE(failure04_idle_workers_take_a_burst),
	KUNIT_CASE(failure05_an_eager_pool_grows_no_more_than_it_needs),
	KUNIT_CASE(failure06_lowering_the_capacity_drops_nothing),
	KUNIT_CASE(failure06_the_same_values_restart_no_idle_clock),
	KUNIT_CASE(failure07_a_dropped_task_wakes_every_waiter),
	KUNIT_CASE(failure08_waiting_for_oneself_is_an_error),
	KUNIT_CASE(failure08_blocking_on_ones_own_pool_is_an_error),
	KUNIT_CASE(failure09_cancel_at_the_deadline_then_free),
	KUNIT_CASE(failure10_cancel_under_the_tasks_lock_returns),
	KUNIT_CASE(failure10_cancel_sync_stops_a_task_that_rearms_itself),
	KUNIT_CASE(failure11_live_workers_drain_all_when_starts_stall_or_fail),
	KUNIT_CASE(failure11_a_reclaim_pool_needs_no_start),
	KUNIT_CASE(failure11_destroy_during_a_slow_start_is_clean),
	KUNIT_CASE(failure12_a_submit_for_each_interrupt_loses_no_event),
	KUNIT_CASE(failure13_retuning_under_a_flood_never_exceeds_max),
	{}
};

SUITE(failures, cases);
