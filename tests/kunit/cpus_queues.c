// SPDX-License-Identifier: GPL-2.0
/* Where a local pool runs its tasks, and that its queues together behave as one pool. */

#include <linux/cpu.h>

#include "variants.h"

#define NR_TEST_CPUS 4

static int which_cpu(struct probe *probe)
{
	return current->nr_cpus_allowed == 1 ? raw_smp_processor_id() : -EINVAL;
}

static int execute_on(struct probe *probe, int cpu)
{
	return kpool_execute_on(probe->pool, cpu, &probe->task);
}

/* With a worker asleep on each CPU. */
static struct kpool *warm_pool(struct kunit *test, unsigned int capacity)
{
	struct kpool *pool = POOL(test, NR_TEST_CPUS, NR_TEST_CPUS, capacity);
	struct probe *probes[NR_TEST_CPUS];
	int cpu;

	for (cpu = 0; cpu < NR_TEST_CPUS; cpu++) {
		stay_on_cpu(test, cpu);
		probes[cpu] = running(test, pool);
	}
	for (cpu = 0; cpu < NR_TEST_CPUS; cpu++)
		finish(probes[cpu]);
	AWAIT(test, idle_threads(pool) == NR_TEST_CPUS);
	return pool;
}

/* A CPU that stalls is robbed, so what is asked for is a streak that chance would not give. */
static bool twenty_ran_on(struct probe *probe, int cpu, bool named)
{
	int i;

	for (i = 0; i < 20; i++) {
		KUNIT_ASSERT_EQ(probe->test, named ? execute_on(probe, cpu) : do_execute(probe), 0);
		finish(probe);
		if (probe->outcome != cpu)
			return false;
	}
	return true;
}

static void a_task_runs_on_its_submitters_cpu(struct kunit *test)
{
	struct probe *probe = acting(test, warm_pool(test, 0), which_cpu, NULL);
	int cpu;

	for (cpu = 0; cpu < NR_TEST_CPUS; cpu++) {
		stay_on_cpu(test, cpu);
		AWAIT(test, twenty_ran_on(probe, cpu, false));
	}
}

static void a_task_runs_on_the_cpu_that_it_is_sent_to(struct kunit *test)
{
	struct probe *probe = acting(test, warm_pool(test, 0), which_cpu, NULL);
	int cpu;

	stay_on_cpu(test, 0);
	for (cpu = 0; cpu < NR_TEST_CPUS; cpu++)
		AWAIT(test, twenty_ran_on(probe, cpu, true));
}

static void the_pools_mask_outranks_the_cpu_of_a_submit(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 0, .cpumask = cpumask_of(2));
	struct probe *probe = acting(test, pool, which_cpu, NULL);
	int cpu;

	for (cpu = 0; cpu < NR_TEST_CPUS; cpu++) {
		KUNIT_EXPECT_TRUE(test, twenty_ran_on(probe, 2, false));
		KUNIT_ASSERT_EQ(test, execute_on(probe, cpu), 0);
		finish(probe);
		KUNIT_EXPECT_EQ(test, probe->outcome, 2);
		stay_on_cpu(test, cpu);
	}
}

/* Keeps its CPU busy until each CPU has had such a task. */
static int spin_until_all_cpus_came(struct probe *probe)
{
	unsigned long *came = probe->data;

	set_bit(raw_smp_processor_id(), came);
	if (hweight_long(READ_ONCE(*came)) >= NR_TEST_CPUS || test_is_over(probe->test))
		return 0;
	udelay(200);
	return kpool_execute_on(probe->pool, 0, &probe->task);
}

static void expect_all_cpus_used(struct kunit *test, struct kpool *pool)
{
	unsigned long *came = kunit_kzalloc(test, sizeof(*came), GFP_KERNEL);
	int i;

	KUNIT_ASSERT_NOT_NULL(test, came);
	stay_on_cpu(test, 0);
	for (i = 0; i < 32; i++) {
		struct probe *probe = acting(test, pool, spin_until_all_cpus_came, NULL);

		probe->data = came;
		start(probe);
	}
	AWAIT(test, hweight_long(READ_ONCE(*came)) >= NR_TEST_CPUS);
	KUNIT_EXPECT_EQ(test, kpool_drain(pool), 0);
}

static void one_submitter_of_cpu_bound_tasks_uses_every_cpu(struct kunit *test)
{
	expect_all_cpus_used(test, warm_pool(test, 32));
	expect_all_cpus_used(test, POOL(test, NR_TEST_CPUS, NR_TEST_CPUS, 32));
	expect_all_cpus_used(test, new_pool(test, &(struct kpool_config)KPOOL_ELASTIC(64)));
}

static void tasks_behind_one_that_sleeps_are_taken_by_idle_workers(struct kunit *test)
{
	struct kpool *pool = warm_pool(test, 0);
	int i;

	stay_on_cpu(test, 1);
	for (i = 0; i < NR_TEST_CPUS; i++)
		running(test, pool);
	KUNIT_EXPECT_EQ(test, stats(pool)->threads_created, NR_TEST_CPUS);
}

static void one_worker_serves_every_cpus_queue_in_its_order(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 3 * NR_TEST_CPUS);
	struct probe *busy = running(test, pool), *probes[3 * NR_TEST_CPUS];
	int i;

	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		probes[i] = new_probe(test, pool);
		KUNIT_ASSERT_EQ(test, execute_on(probes[i], i % NR_TEST_CPUS), 0);
	}
	release(busy);
	for (i = 0; i < ARRAY_SIZE(probes); i++)
		AWAIT(test, probes[i]->dones);
	for (i = NR_TEST_CPUS; i < ARRAY_SIZE(probes); i++)
		KUNIT_EXPECT_GT(test, probes[i]->run_order, probes[i - NR_TEST_CPUS]->run_order);
	KUNIT_EXPECT_EQ(test, stats(pool)->threads_created, 1);
}

static void a_queue_that_never_empties_starves_no_other(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 8);
	struct probe *greedy, *probe = new_probe(test, pool);
	int cpu, i;

	stay_on_cpu(test, 0);
	for (i = 0; i < 3; i++) {
		greedy = acting(test, pool, submit_itself, NULL);
		start(greedy);
	}
	AWAIT(test, greedy->runs > 10);
	for (cpu = 0; cpu < NR_TEST_CPUS; cpu++) {
		KUNIT_ASSERT_EQ(test, execute_on(probe, cpu), 0);
		AWAIT(test, probe->dones > cpu);
		finish(probe);
	}
}

#define ROOM (3 + 21)

struct race {
	struct probe *probes[ROOM + 1];
	atomic_t *waiting;
	int cpu;
};

/* Returns how many the pool took before its first refusal. */
static int submit_until_refused(struct probe *probe)
{
	struct race *race = probe->data;
	int taken = 0;

	set_cpus_allowed_ptr(current, cpumask_of(race->cpu));
	atomic_dec(race->waiting);
	while (atomic_read(race->waiting) && !test_is_over(probe->test))
		cond_resched();
	while (taken <= ROOM && !do_execute(race->probes[taken]))
		taken++;
	return taken;
}

static void with_every_cpu_submitting_the_pool_takes_exactly_its_room(struct kunit *test)
{
	struct race *races = kunit_kcalloc(test, NR_TEST_CPUS, sizeof(*races), GFP_KERNEL);
	atomic_t *waiting = kunit_kzalloc(test, sizeof(*waiting), GFP_KERNEL);
	struct kpool *pool = POOL(test, 1, 3, ROOM - 3);
	struct call *calls[NR_TEST_CPUS];
	int round, cpu, i, taken;

	KUNIT_ASSERT_TRUE(test, races && waiting);
	/* Each round leaves the room spread over the queues in another way. */
	for (round = 0; round < 6; round++) {
		atomic_set(waiting, NR_TEST_CPUS);
		for (cpu = 0; cpu < NR_TEST_CPUS; cpu++) {
			for (i = 0; i <= ROOM; i++)
				races[cpu].probes[i] = held_probe(test, pool);
			races[cpu].waiting = waiting;
			races[cpu].cpu = cpu;
			races[cpu].probes[0]->data = &races[cpu];
			calls[cpu] = new_call(submit_until_refused, races[cpu].probes[0]);
		}
		for (cpu = 0, taken = 0; cpu < NR_TEST_CPUS; cpu++)
			taken += result_of(calls[cpu]);
		KUNIT_EXPECT_EQ(test, taken, ROOM);
		EXPECT_COUNTS(test, pool, 3, 3, ROOM - 3);
		for (i = 0; i < NR_TEST_CPUS * (ROOM + 1); i++)
			release(races[i % NR_TEST_CPUS].probes[i / NR_TEST_CPUS]);
		KUNIT_ASSERT_EQ(test, kpool_flush(pool), 0);
	}
	KUNIT_EXPECT_EQ(test, stats(pool)->largest_pool_size, 3);
}

static void one_cpu_gets_all_the_room_that_others_have_used_and_they_none(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 40);
	struct probe *probes[42], *extra = new_probe(test, pool);
	int round, i;

	for (i = 0; i < ARRAY_SIZE(probes); i++)
		probes[i] = new_probe(test, pool);
	stay_on_cpu(test, 0);
	/* Each CPU once; then two in quick turns, so that both seem to need all of the room. */
	for (round = 0; round < 60; round++) {
		int cpu = round < NR_TEST_CPUS ? round : round % 2;

		EXPECT_COUNTS(test, pool, round ? 2 : 0, 0, 0);
		for (i = 0; i < ARRAY_SIZE(probes); i++) {
			probes[i]->held = true;
			KUNIT_ASSERT_EQ(test, execute_on(probes[i], cpu), 0);
		}
		KUNIT_ASSERT_EQ(test, execute_on(extra, cpu ^ 1), -EAGAIN);
		for (i = 0; i < ARRAY_SIZE(probes); i++)
			release(probes[i]);
		KUNIT_ASSERT_EQ(test, kpool_flush(pool), 0);
	}
}

static void discard_oldest_looks_at_every_queue(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 2, .policy = KPOOL_DISCARD_OLDEST);
	struct probe *oldest = new_probe(test, pool), *newer;

	stay_on_cpu(test, 0);
	running(test, pool);
	KUNIT_ASSERT_EQ(test, execute_on(oldest, 2), 0);
	linger();
	newer = submitted(test, pool);
	submitted(test, pool);
	EXPECT_DROPPED(oldest, -ENOBUFS);
	EXPECT_UNTOUCHED(newer);
}

#ifdef CONFIG_HOTPLUG_CPU
static void bring_back_cpu2(void *unused)
{
	add_cpu(2);
}

static void the_tasks_of_a_cpu_that_goes_offline_run_elsewhere(struct kunit *test)
{
	struct kpool *pool = warm_pool(test, 4);
	struct probe *probe = acting(test, pool, which_cpu, NULL), *timed = new_probe(test, pool);
	struct probe *held[NR_TEST_CPUS + 2];
	int i;

	stay_on_cpu(test, 2);
	for (i = 0; i < ARRAY_SIZE(held); i++)
		held[i] = submitted_held(test, pool);
	KUNIT_ASSERT_EQ(test, kpool_schedule_at_fixed_rate(pool, &timed->delayed, 0, ms_to_ktime(5)), 0);
	stay_on_cpu(test, 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, bring_back_cpu2, NULL), 0);
	KUNIT_ASSERT_EQ(test, remove_cpu(2), 0);

	for (i = 0; i < ARRAY_SIZE(held); i++)
		release(held[i]);
	for (i = 0; i < ARRAY_SIZE(held); i++)
		AWAIT(test, held[i]->dones);
	AWAIT(test, timed->runs >= 3);
	do_cancel_sync(timed);
	KUNIT_ASSERT_EQ(test, execute_on(probe, 2), 0);
	AWAIT(test, probe->dones);

	KUNIT_ASSERT_EQ(test, add_cpu(2), 0);
	AWAIT(test, twenty_ran_on(probe, 2, true));
}
#endif

static struct kunit_case cases[] = {
	KUNIT_CASE(a_task_runs_on_its_submitters_cpu),
	KUNIT_CASE(a_task_runs_on_the_cpu_that_it_is_sent_to),
	KUNIT_CASE(the_pools_mask_outranks_the_cpu_of_a_submit),
	KUNIT_CASE(one_submitter_of_cpu_bound_tasks_uses_every_cpu),
	KUNIT_CASE(tasks_behind_one_that_sleeps_are_taken_by_idle_workers),
	KUNIT_CASE(one_worker_serves_every_cpus_queue_in_its_order),
	KUNIT_CASE(a_queue_that_never_empties_starves_no_other),
	KUNIT_CASE(with_every_cpu_submitting_the_pool_takes_exactly_its_room),
	KUNIT_CASE(one_cpu_gets_all_the_room_that_others_have_used_and_they_none),
	KUNIT_CASE(discard_oldest_looks_at_every_queue),
#ifdef CONFIG_HOTPLUG_CPU
	KUNIT_CASE(the_tasks_of_a_cpu_that_goes_offline_run_elsewhere),
#endif
	{}
};

LOCAL_SUITE(cpus_queues, cases);
