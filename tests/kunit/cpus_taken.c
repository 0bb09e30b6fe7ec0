// SPDX-License-Identifier: GPL-2.0
/* Workers and callers whose CPU a real-time thread has taken. */

#include <linux/file.h>
#include <linux/fs.h>

#include "taken.h"
#include "variants.h"

VARIANT_PARAMS();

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

/* On PREEMPT_RT the caller could lose its CPU with a lock of the allocator's. */
#ifndef CONFIG_PREEMPT_RT
/* With a file that is open already, as a caller that stops in sysfs's open holds up all others. */
static struct probe *retuner(struct kunit *test)
{
	struct probe *probe = held_probe(test, NULL);

	probe->data = open_file_of("default", "nice", O_RDWR);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, probe->data);
	return probe;
}

static int retune_default(struct probe *probe)
{
	char value[32];
	ssize_t ret = kernel_read(probe->data, value, sizeof(value), &(loff_t){ 0 });

	if (ret > 0)
		ret = kernel_write(probe->data, value, ret, &(loff_t){ 0 });
	return ret > 0 ? 0 : ret ?: -ENODATA;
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
	struct probe *caller = retuner(test), *other = retuner(test);
	struct call *call = new_call(keep_retuning_default, caller);
	int round;

	for (round = 0; round < 30; round++) {
		int runs = READ_ONCE(caller->runs);
		struct call *spinner;

		AWAIT(test, caller->runs > runs);
		spinner = take_cpu(test, 50);
		KUNIT_EXPECT_EQ(test, result_of(new_call(retune_default, other)), 0);
		give_cpu_back(spinner);
	}
	release(caller);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
	__fput_sync(caller->data);
	__fput_sync(other->data);
}
#endif

static struct kunit_case plain_cases[] = {
#ifndef CONFIG_PREEMPT_RT
	KUNIT_CASE(a_caller_that_gets_no_cpu_holds_no_lock_of_the_shared_pool),
#endif
	VARIANT_CASE(a_woken_worker_that_gets_no_cpu_holds_up_no_other),
	{}
};

PLAIN_SUITE(cpus_taken_plain, plain_cases);
