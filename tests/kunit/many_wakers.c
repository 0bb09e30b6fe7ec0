// SPDX-License-Identifier: GPL-2.0
/* A plain pool to which several CPUs submit in turn, so that each keeps a sleeper for its tasks. */

#include <linux/sched/signal.h>
#include <linux/wait_bit.h>

#include "fixture.h"

#define WORKERS		48
#define WARM_UP_TURNS	16

/* Or the only one. With more, the scheduler would wake each worker on a third. */
static struct cpumask two_cpus;

/* Returns the probe of the last turn. The test is then on the CPU where its worker sleeps. */
static struct probe *take_turns(struct kunit *test, struct kpool *pool)
{
	struct probe *probe;
	int turn;

	kpool_prestart(pool, WORKERS);
	for (turn = 0; turn < WARM_UP_TURNS; turn++) {
		AWAIT(test, idle_threads(pool) == WORKERS);
		stay_on_cpu(test, cpumask_nth(turn % cpumask_weight(&two_cpus), &two_cpus));
		probe = new_probe(test, pool);
		KUNIT_ASSERT_EQ(test, outcome_of(probe), 0);
	}
	AWAIT(test, idle_threads(pool) == WORKERS);
	stay_on_cpu(test, task_cpu(probe->thread));
	return probe;
}

static bool exits_held;

/* A worker that leaves sends for the next that is to. */
static void hold_exit(struct kpool *pool, void *context)
{
	wait_var_event_timeout(&exits_held, !READ_ONCE(exits_held), GUARD);
}

static struct kpool *warm_pool_of(struct kunit *test, unsigned int most)
{
	static const struct kpool_hooks hooks = { .worker_exit = hold_exit };
	struct kpool *pool;

	WRITE_ONCE(exits_held, false);
	cpumask_or(&two_cpus, cpumask_of(0), cpumask_of(num_online_cpus() > 1));
	pool = POOL(test, WORKERS, most, WORKERS, .flags = KPOOL_NO_POLL, .cpumask = &two_cpus,
		    .hooks = &hooks, .elastic = most > WORKERS);
	take_turns(test, pool);
	return pool;
}

static struct kpool *warm_pool(struct kunit *test)
{
	return warm_pool_of(test, WORKERS);
}

static bool begins_in_its_submit(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = held_probe(test, pool);
	bool begun;

	take_turns(test, pool);
	start(probe);
	begun = !kpool_pending(&probe->task) && !READ_ONCE(probe->runs);
	if (begun) {
		KUNIT_EXPECT_FALSE(test, kpool_cancel(pool, &probe->task));
		KUNIT_EXPECT_TRUE(test, kpool_interrupt(pool, &probe->task));
		KUNIT_ASSERT_EQ(test, do_wait(probe), 0);
	}
	finish(probe);
	EXPECT_RAN(probe, begun ? -EINTR : 0);
	return begun;
}

static void a_task_that_is_handed_over_can_be_interrupted_at_once(struct kunit *test)
{
	struct kpool *pool = warm_pool(test);

	AWAIT(test, begins_in_its_submit(test, pool) || num_online_cpus() == 1);
}

static void one_cpu_gets_the_sleepers_that_others_keep(struct kunit *test)
{
	struct kpool *pool = warm_pool(test);

	burst(test, pool, WORKERS);
	KUNIT_EXPECT_EQ(test, stats(pool)->threads_created, WORKERS);
}

static void a_sleeper_that_is_one_too_many_is_handed_nothing(struct kunit *test)
{
	struct kpool *pool = warm_pool(test);
	struct probe *first = running(test, pool), *second;

	stay_on_cpu(test, task_cpu(first->thread) ? 0 : cpumask_last(&two_cpus));
	WRITE_ONCE(exits_held, true);
	resize(test, pool, 1, 1);
	second = submitted(test, pool);
	smp_store_mb(exits_held, false);	/* before the look for waiters */
	wake_up_var(&exits_held);
	AWAIT(test, threads(pool) == 1);
	KUNIT_EXPECT_TRUE(test, kpool_pending(&second->task));
	finish(first);
	finish(second);
	EXPECT_RAN(second, 0);
}

/* In the same state as a worker that has yet to wake for its task. */
static int sleep_idly(struct probe *probe)
{
	wait_event_idle(probe->target->gate, !READ_ONCE(probe->target->held));
	return 0;
}

static void an_elastic_pool_sees_that_handed_tasks_sleep(struct kunit *test)
{
	struct kpool *pool = warm_pool_of(test, WORKERS + 1);
	struct probe *gate = held_probe(test, pool), *probe;
	int i;

	for (i = 0; i < WORKERS + 1; i++) {
		stay_on_cpu(test, cpumask_nth(i % cpumask_weight(&two_cpus), &two_cpus));
		/* With one CPU, a single sleeper that it misses keeps it from growing. */
		if (i == WORKERS)
			KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_CPUMASK, .cpumask = cpumask_of(0)), 0);
		probe = acting(test, pool, sleep_idly, gate);
		start(probe);
		AWAIT(test, probe->runs);
	}
	EXPECT_COUNTS(test, pool, WORKERS + 1, WORKERS + 1, 0);
	release(gate);
}

static int own_nice(struct probe *probe)
{
	return task_nice(current);
}

static void a_priority_from_outside_is_undone_before_the_run(struct kunit *test)
{
	struct kpool *pool = warm_pool(test);

	set_user_nice(take_turns(test, pool)->thread, 5);
	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, pool, own_nice, NULL)), 0);
}

static int is_signalled(struct probe *probe)
{
	return signal_pending(current);
}

static void a_stray_signal_does_not_reach_the_run(struct kunit *test)
{
	struct kpool *pool = warm_pool(test);

	send_sig(SIGKILL, take_turns(test, pool)->thread, 1);
	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, pool, is_signalled, NULL)), false);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_task_that_is_handed_over_can_be_interrupted_at_once),
	KUNIT_CASE(one_cpu_gets_the_sleepers_that_others_keep),
	KUNIT_CASE(a_sleeper_that_is_one_too_many_is_handed_nothing),
	KUNIT_CASE(an_elastic_pool_sees_that_handed_tasks_sleep),
	KUNIT_CASE(a_priority_from_outside_is_undone_before_the_run),
	KUNIT_CASE(a_stray_signal_does_not_reach_the_run),
	{}
};

PLAIN_SUITE(many_wakers, cases);
