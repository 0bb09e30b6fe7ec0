// SPDX-License-Identifier: GPL-2.0
/*
 * Workers whose CPU a real-time thread has taken. They are real-time too, at a lower
 * priority, so they get none of the time that the scheduler keeps for ordinary threads.
 */

#include <uapi/linux/sched/types.h>

#include "variants.h"

#define TAKEN_CPU	1
#define FREE_CPU	2

VARIANT_PARAMS();

static int go_to_taken_cpu(int priority)
{
	const struct sched_attr attr = { .sched_policy = SCHED_FIFO, .sched_priority = priority };

	return set_cpus_allowed_ptr(current, cpumask_of(TAKEN_CPU)) ?:
	       sched_setattr_nocheck(current, &attr);
}

static int spin_while_held(struct probe *probe)
{
	int err = go_to_taken_cpu(probe->result);

	WRITE_ONCE(probe->runs, 1);
	while (!err && READ_ONCE(probe->held)) {
		udelay(20);
		cond_resched();
	}
	return err;
}

static struct call *take_cpu(struct kunit *test, int priority)
{
	struct probe *spinner = held_probe(test, NULL);
	struct call *call;

	stay_on_cpu(test, 0);
	spinner->result = priority;
	call = new_call(spin_while_held, spinner);
	AWAIT(test, spinner->runs);
	return call;
}

static void give_cpu_back(struct call *call)
{
	release(call->probe);
	KUNIT_EXPECT_EQ(call->probe->test, result_of(call), 0);
}

/* The first worker gets the free CPU, and all others the one that will be taken. */
static int pin_worker(struct kpool *pool, void **context)
{
	struct probe *starts = kpool_data(pool);

	return set_cpus_allowed_ptr(current, cpumask_of(xchg(&starts->runs, 1) ? TAKEN_CPU : FREE_CPU));
}

static void a_woken_worker_that_gets_no_cpu_holds_up_no_other(struct kunit *test)
{
	static const struct kpool_hooks hooks = { .worker_start = pin_worker };
	struct probe *probes[3];
	struct call *spinner;
	int round, i, idle = 0;
	struct kpool *pool;

	KUNIT_ASSERT_GE(test, num_online_cpus(), 4);
	pool = VARIANT_POOL(test, 3, 3, 0, .rt_priority = 1, .hooks = &hooks,
			    .data = new_probe(test, NULL));
	for (i = 0; i < 3; i++)
		probes[i] = running(test, pool);
	/* The workers that fall idle last are woken first. */
	for (round = 0; round < 2; round++) {
		for (i = 0; i < 3; i++) {
			if (cpumask_test_cpu(TAKEN_CPU, probes[i]->thread->cpus_ptr) != round)
				continue;
			finish(probes[i]);
			idle++;
			AWAIT(test, idle_threads(pool) == idle);
		}
	}

	spinner = take_cpu(test, 50);
	for (i = 0; i < 2; i++) {
		probes[i] = variant_submitted(test, pool);
		AWAIT(test, probes[i]->runs && !stats(pool)->active);
		KUNIT_EXPECT_EQ(test, task_cpu(probes[i]->thread), FREE_CPU);
	}
	give_cpu_back(spinner);
}

static int change_threads_and_look(struct probe *probe)
{
	struct kpool_config config;

	kpool_get_config(probe->pool, &config);
	return RETUNE(probe->pool, KPOOL_SET_PRIORITY, .rt_priority = 2) ?:
	       RETUNE(probe->pool, KPOOL_SET_MAX_SIZE, .max_size = 64) ?:
	       kpool_interrupt(probe->pool, &probe->task);
}

static void a_starting_worker_that_gets_no_cpu_holds_up_no_call(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 2, 0, .rt_priority = 1, .cpumask = cpumask_of(TAKEN_CPU));
	struct probe *busy = running(test, pool), *next;
	struct call *spinner = take_cpu(test, 50);

	next = submitted(test, pool);
	AWAIT(test, threads(pool) == 2);
	linger();
	KUNIT_EXPECT_EQ(test, result_of(new_call(change_threads_and_look, busy)), true);
	give_cpu_back(spinner);
	finish(next);
	EXPECT_RAN(next, 0);
}

static int count_if_real_time(struct kpool *pool, void **context)
{
	if (current->policy == SCHED_FIFO && current->rt_priority == 50)
		atomic_inc(kpool_data(pool));
	return 0;
}

static struct kpool *real_time_pool(struct kunit *test, unsigned int core, unsigned int flags,
				    unsigned int expected)
{
	static const struct kpool_hooks hooks = { .worker_start = count_if_real_time };
	atomic_t *started = kunit_kzalloc(test, sizeof(*started), GFP_KERNEL);
	struct kpool *pool;

	KUNIT_ASSERT_NOT_NULL(test, started);
	pool = POOL(test, core, 4, 0, .flags = flags, .rt_priority = 50, .hooks = &hooks,
		    .data = started, .cpumask = cpumask_of(TAKEN_CPU));
	KUNIT_EXPECT_EQ(test, atomic_read(started), expected);
	KUNIT_EXPECT_EQ(test, stats(pool)->threads_created, expected);
	EXPECT_COUNTS(test, pool, 0, 0, 0);
	return pool;
}

static void a_real_time_pool_has_its_core_threads_from_creation_on(struct kunit *test)
{
	struct kpool *pool = real_time_pool(test, 3, 0, 3);
	struct call *spinner;
	int i;

	real_time_pool(test, 0, 0, 1);
	real_time_pool(test, 3, KPOOL_CORE_TIMEOUT, 1);
	forbid_spares(test, pool, 3);
	linger();
	spinner = take_cpu(test, 1);
	for (i = 1; i <= 3; i++) {
		running(test, pool);
		EXPECT_COUNTS(test, pool, i, i, 0);
	}
	KUNIT_EXPECT_EQ(test, stats(pool)->threads_created, 3);
	give_cpu_back(spinner);
}

/* On PREEMPT_RT the submitter would lose its CPU with the lock held. */
#ifndef CONFIG_PREEMPT_RT
static int spin_when_woken(struct probe *probe)
{
	int err = go_to_taken_cpu(probe->result);

	WRITE_ONCE(probe->thread, current);
	wait_event(probe->gate, READ_ONCE(probe->dones) || test_is_over(probe->test));
	return err ?: spin_while_held(probe);
}

/* Turning IRQs on is no preemption point, so the spinner gets the CPU at the submit's unlock. */
static int wake_spinner_and_submit(struct probe *probe)
{
	struct probe *spinner = probe->data;
	int err = go_to_taken_cpu(1) ?: do_execute(probe) ?: do_wait(probe);

	while (!idle_threads(probe->pool) && !test_is_over(probe->test))
		cond_resched();
	local_irq_disable();
	WRITE_ONCE(spinner->dones, 1);
	wake_up_process(spinner->thread);
	local_irq_enable();
	return err ?: kpool_execute_atomic(probe->pool, &probe->task);
}

static void a_submitter_that_loses_its_cpu_strands_no_worker(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 4, .cpumask = cpumask_of(FREE_CPU));
	int round;

	stay_on_cpu(test, 0);
	for (round = 0; round < 5; round++) {
		struct probe *probe = new_probe(test, pool), *held = held_probe(test, NULL);
		struct call *spinner, *call;

		held->result = 50;
		spinner = new_call(spin_when_woken, held);
		AWAIT(test, READ_ONCE(held->thread));
		probe->data = held;
		call = new_call(wake_spinner_and_submit, probe);
		AWAIT(test, held->runs);
		KUNIT_EXPECT_EQ(test, outcome_of(new_probe(test, pool)), 0);
		give_cpu_back(spinner);
		KUNIT_EXPECT_EQ(test, result_of(call), 0);
		finish(probe);
	}
}
#endif

static struct kunit_case cases[] = {
#ifndef CONFIG_PREEMPT_RT
	KUNIT_CASE(a_submitter_that_loses_its_cpu_strands_no_worker),
#endif
	KUNIT_CASE(a_starting_worker_that_gets_no_cpu_holds_up_no_call),
	KUNIT_CASE(a_real_time_pool_has_its_core_threads_from_creation_on),
	{}
};

SUITE(cpus_taken, cases);

static int retune_default(struct probe *probe)
{
	return rewrite_setting("default", "nice");
}

static int keep_retuning_default(struct probe *probe)
{
	int err = go_to_taken_cpu(1);

	while (!err && READ_ONCE(probe->held)) {
		err = retune_default(probe);
		WRITE_ONCE(probe->runs, probe->runs + 1);
	}
	return err;
}

/* A throttled cgroup stops its threads just as the spinner does: wherever they happen to be. */
static void a_caller_that_gets_no_cpu_holds_no_lock_of_the_shared_pool(struct kunit *test)
{
	struct probe *caller = held_probe(test, NULL);
	struct call *call = new_call(keep_retuning_default, caller);
	int round;

	for (round = 0; round < 30; round++) {
		int runs = READ_ONCE(caller->runs);
		struct call *spinner;

		AWAIT(test, caller->runs > runs);
		spinner = take_cpu(test, 50);
		KUNIT_EXPECT_EQ(test, result_of(new_call(retune_default, caller)), 0);
		give_cpu_back(spinner);
	}
	release(caller);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
}

static struct kunit_case plain_cases[] = {
	KUNIT_CASE(a_caller_that_gets_no_cpu_holds_no_lock_of_the_shared_pool),
	VARIANT_CASE(a_woken_worker_that_gets_no_cpu_holds_up_no_other),
	{}
};

PLAIN_SUITE(cpus_taken_plain, plain_cases);

static void expect_served_from_another(struct kunit *test, s64 trickle_ms)
{
	struct kpool *pool = POOL(test, 4, 4, 0, .rt_priority = 1);
	struct probe *drop = new_probe(test, pool), *probe = new_probe(test, pool);
	struct call *spinner;
	ktime_t began;

	burst(test, pool, 4);
	AWAIT(test, idle_threads(pool) == 4);
	spinner = take_cpu(test, 50);
	for (began = ktime_get(); ms_since(began) < trickle_ms; usleep_range(1000, 2000)) {
		KUNIT_ASSERT_EQ(test, kpool_execute(pool, &drop->task), 0);
		KUNIT_ASSERT_EQ(test, kpool_wait(pool, &drop->task, GUARD), 0);
	}
	KUNIT_ASSERT_EQ(test, kpool_execute_on(pool, TAKEN_CPU, &probe->task), 0);
	AWAIT(test, probe->dones);
	KUNIT_EXPECT_NE(test, task_cpu(probe->thread), TAKEN_CPU);
	give_cpu_back(spinner);
}

static void the_queue_of_a_taken_cpu_is_served_from_another(struct kunit *test)
{
	expect_served_from_another(test, 0);
}

/* By then the pool looks only seldom. */
static void so_it_is_after_a_trickle(struct kunit *test)
{
	expect_served_from_another(test, 100);
}

static bool runs_on_free_cpu(struct probe *probe)
{
	KUNIT_ASSERT_EQ(probe->test, kpool_execute_on(probe->pool, FREE_CPU, &probe->task), 0);
	finish(probe);
	AWAIT(probe->test, idle_threads(probe->pool) == 2);
	return task_cpu(probe->thread) == FREE_CPU;
}

/* With a worker asleep on each of the two CPUs. */
static struct kpool *pool_on_both(struct kunit *test)
{
	static struct cpumask both;
	struct probe *probe;

	cpumask_or(&both, cpumask_of(TAKEN_CPU), cpumask_of(FREE_CPU));
	probe = new_probe(test, POOL(test, 2, 2, 0, .rt_priority = 1, .cpumask = &both));
	AWAIT(test, runs_on_free_cpu(probe));
	return probe->pool;
}

static struct probe *sent_to(struct probe *probe, int cpu)
{
	KUNIT_ASSERT_EQ(probe->test, kpool_execute_on(probe->pool, cpu, &probe->task), 0);
	return probe;
}

/* The free CPU's queue calls for the other's worker, but then does without, after @ms. */
static struct call *strand_a_thief(struct kunit *test, struct kpool *pool, unsigned int ms)
{
	struct call *spinner = take_cpu(test, 50);
	struct probe *busy = sent_to(held_probe(test, pool), FREE_CPU), *next;

	AWAIT(test, busy->runs);
	next = sent_to(new_probe(test, pool), FREE_CPU);
	AWAIT(test, !idle_threads(pool));
	fsleep(ms * USEC_PER_MSEC);
	finish(busy);
	finish(next);
	AWAIT(test, idle_threads(pool) == 1);
	return spinner;
}

static void a_thief_that_came_late_does_not_put_a_queue_out_of_use(struct kunit *test)
{
	struct probe *probe = new_probe(test, pool_on_both(test));

	give_cpu_back(strand_a_thief(test, probe->pool, 100));
	AWAIT(test, idle_threads(probe->pool) == 2);
	AWAIT(test, runs_on_free_cpu(probe));
}

/* Two are a backlog, for which the queue keeps asking for help. */
static void expect_two_to_run(struct kunit *test, struct kpool *pool, int cpu)
{
	struct probe *first = sent_to(new_probe(test, pool), cpu);
	struct probe *second = sent_to(new_probe(test, pool), cpu);

	AWAIT(test, first->dones && second->dones);
}

static void a_backlog_does_not_wait_for_a_thief_that_gets_no_cpu(struct kunit *test)
{
	struct kpool *pool = pool_on_both(test);
	struct call *spinner = strand_a_thief(test, pool, 0);

	expect_two_to_run(test, pool, FREE_CPU);
	give_cpu_back(spinner);
}

static void expect_a_spare_to_serve(struct kunit *test, int cpu)
{
	struct kpool *pool = pool_on_both(test);
	struct call *spinner = take_cpu(test, 50);
	struct probe *busy = sent_to(held_probe(test, pool), FREE_CPU), *next;

	AWAIT(test, busy->runs);
	resize(test, pool, 2, 3);
	next = sent_to(new_probe(test, pool), cpu);
	AWAIT(test, next->dones);
	give_cpu_back(spinner);
}

static void a_spare_comes_in_place_of_a_thief_that_gets_no_cpu(struct kunit *test)
{
	expect_a_spare_to_serve(test, FREE_CPU);
}

static void a_spare_keeps_off_the_cpu_that_is_taken(struct kunit *test)
{
	expect_a_spare_to_serve(test, TAKEN_CPU);
}

static int hog_free_cpu(struct probe *probe)
{
	int err = set_cpus_allowed_ptr(current, cpumask_of(FREE_CPU));

	WRITE_ONCE(probe->runs, 1);
	while (!err && READ_ONCE(probe->held))
		cond_resched();
	return err;
}

static void the_backlog_of_a_taken_cpu_is_served_even_from_a_busy_one(struct kunit *test)
{
	struct kpool *pool = pool_on_both(test);
	struct call *spinner = take_cpu(test, 50), *hog = new_call(hog_free_cpu, held_probe(test, NULL));

	AWAIT(test, hog->probe->runs);
	expect_two_to_run(test, pool, TAKEN_CPU);
	give_cpu_back(hog);
	give_cpu_back(spinner);
}

static struct kunit_case local_cases[] = {
	KUNIT_CASE(the_queue_of_a_taken_cpu_is_served_from_another),
	KUNIT_CASE(so_it_is_after_a_trickle),
	KUNIT_CASE(the_backlog_of_a_taken_cpu_is_served_even_from_a_busy_one),
	KUNIT_CASE(a_spare_comes_in_place_of_a_thief_that_gets_no_cpu),
	KUNIT_CASE(a_spare_keeps_off_the_cpu_that_is_taken),
	KUNIT_CASE(a_backlog_does_not_wait_for_a_thief_that_gets_no_cpu),
	KUNIT_CASE(a_thief_that_came_late_does_not_put_a_queue_out_of_use),
	{}
};

LOCAL_SUITE(cpus_taken_only, local_cases);
