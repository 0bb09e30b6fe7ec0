// SPDX-License-Identifier: GPL-2.0
/*
 * Workers and CPUs. This suite needs four CPUs. It runs on every boot, and is the
 * reason for the extra one with "preempt=none isolcpus=3".
 */

#include <linux/cpu.h>
#include <linux/sched/isolation.h>

#include "fixture.h"

static const struct cpumask *mask_of(struct kunit *test, unsigned long cpus)
{
	struct cpumask *mask = kunit_kzalloc(test, sizeof(*mask), GFP_KERNEL);

	KUNIT_ASSERT_GE(test, num_online_cpus(), 4);
	KUNIT_ASSERT_NOT_NULL(test, mask);
	cpumask_bits(mask)[0] = cpus;
	return mask;
}

static unsigned long cpus_of(struct probe *probe)
{
	return cpumask_bits(&probe->thread->cpus_mask)[0] & cpumask_bits(cpu_present_mask)[0];
}

static unsigned long not_isolated(void)
{
	return cpumask_bits(housekeeping_cpumask(HK_TYPE_DOMAIN))[0] &
	       cpumask_bits(cpu_present_mask)[0];
}

static int which_cpu(struct probe *probe)
{
	return raw_smp_processor_id();
}

static void the_mask_is_copied_and_obeyed(struct kunit *test)
{
	struct cpumask mask = *mask_of(test, BIT(2));
	struct probe *probe = acting(test, POOL(test, 1, 1, 0, .cpumask = &mask), which_cpu, NULL);
	struct kpool_config config;

	cpumask_setall(&mask);
	KUNIT_EXPECT_EQ(test, outcome_of(probe), 2);
	KUNIT_EXPECT_EQ(test, cpus_of(probe), BIT(2));

	/* What is read can be written back. */
	kpool_get_config(probe->pool, &config);
	KUNIT_EXPECT_TRUE(test, cpumask_equal(config.cpumask, cpumask_of(2)));
	KUNIT_EXPECT_EQ(test, kpool_set_config(probe->pool, &config, KPOOL_SET_CPUMASK), 0);
	KUNIT_EXPECT_EQ(test, cpus_of(probe), BIT(2));
}

static void a_new_mask_reaches_present_and_late_workers(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, 0, .cpumask = cpumask_of(0));
	struct probe *present = running(test, pool);

	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_CPUMASK, .cpumask = mask_of(test, 0x6)), 0);
	KUNIT_EXPECT_EQ(test, cpus_of(present), 0x6);
	KUNIT_EXPECT_EQ(test, cpus_of(running(test, pool)), 0x6);
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_CPUMASK, .cpumask = NULL), 0);
	KUNIT_EXPECT_EQ(test, cpus_of(present), not_isolated());
}

static void isolated_cpus_are_used_only_when_no_other_is_named(struct kunit *test)
{
	struct kpool *anywhere = POOL(test, 1, 1, 0);
	struct kpool *mixed = POOL(test, 1, 1, 0, .cpumask = mask_of(test, 0xc));
	struct kpool *meant = POOL(test, 1, 1, 0, .cpumask = mask_of(test, 0x8));

	kunit_info(test, "CPUs that are not isolated: %#lx\n", not_isolated());
	KUNIT_EXPECT_EQ(test, cpus_of(running(test, anywhere)), not_isolated());
	KUNIT_EXPECT_EQ(test, cpus_of(running(test, mixed)), 0xc & not_isolated());
	KUNIT_EXPECT_EQ(test, cpus_of(running(test, meant)), 0x8);
}

#ifdef CONFIG_HOTPLUG_CPU
static void bring_back_cpu2(void *unused)
{
	add_cpu(2);
}

static void the_mask_survives_hotplug(struct kunit *test)
{
	struct kpool *alone = POOL(test, 2, 2, 0, .cpumask = mask_of(test, BIT(2)));
	struct kpool *pair = POOL(test, 1, 1, 0, .cpumask = mask_of(test, BIT(1) | BIT(2)));
	struct probe *early = running(test, alone), *late;
	struct probe *paired = acting(test, pair, which_cpu, NULL);

	outcome_of(paired);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, bring_back_cpu2, NULL), 0);
	KUNIT_ASSERT_EQ(test, remove_cpu(2), 0);
	KUNIT_EXPECT_EQ(test, outcome_of(paired), 1);
	late = running(test, alone);
	KUNIT_EXPECT_EQ(test, cpus_of(early), not_isolated());
	KUNIT_EXPECT_EQ(test, cpus_of(late), not_isolated());

	KUNIT_ASSERT_EQ(test, add_cpu(2), 0);
	KUNIT_EXPECT_EQ(test, cpus_of(early), BIT(2));
	KUNIT_EXPECT_EQ(test, cpus_of(late), BIT(2));
	KUNIT_EXPECT_EQ(test, cpus_of(paired), BIT(1) | BIT(2));
}

static struct {
	struct probe *probe;
	const struct cpumask *pair;
	unsigned int arrivals;
	bool stop;
} mover;

static int stay_awake(struct probe *probe)
{
	while (!READ_ONCE(mover.stop) && !test_is_over(probe->test))
		cond_resched();
	return 0;
}

/* The scheduler takes CPUs in turn, so after 1 it picks 2. */
static int move_to_and_fro(unsigned int cpu)
{
	struct probe *probe = mover.probe;
	int i;

	for (i = 0; i < 4; i++) {
		RETUNE(probe->pool, KPOOL_SET_CPUMASK, .cpumask = cpumask_of(1));
		RETUNE(probe->pool, KPOOL_SET_CPUMASK, .cpumask = mover.pair);
		mover.arrivals += task_cpu(probe->thread) == 0;
	}
	return 0;
}

/* Take CPU 2 offline, and call @meanwhile before kpool hears of it. */
static int remove_cpu2_by_way_of(struct kunit *test, int (*meanwhile)(unsigned int cpu))
{
	int state, err;

	KUNIT_ASSERT_EQ(test, kunit_add_action(test, bring_back_cpu2, NULL), 0);
	state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "kpool:test", NULL, meanwhile);
	KUNIT_ASSERT_GT(test, state, 0);
	err = remove_cpu(2);
	cpuhp_remove_state_nocalls(state);
	return err;
}

static void a_worker_moves_although_a_cpu_of_its_new_mask_is_going(struct kunit *test)
{
	mover = (typeof(mover)){ .pair = mask_of(test, BIT(0) | BIT(2)) };
	mover.probe = acting(test, POOL(test, 1, 1, 0), stay_awake, NULL);
	start(mover.probe);
	AWAIT(test, mover.probe->runs);
	KUNIT_EXPECT_EQ(test, remove_cpu2_by_way_of(test, move_to_and_fro), 0);
	WRITE_ONCE(mover.stop, true);
	KUNIT_EXPECT_EQ(test, mover.arrivals, 4);
}

static DECLARE_COMPLETION(newcomer_started);
static struct kpool *newcomer_pool;

static int note_start(struct kpool *pool, void **private)
{
	complete(&newcomer_started);
	return 0;
}

static int start_worker_and_refuse(unsigned int cpu)
{
	kpool_prestart(newcomer_pool, 1);
	return wait_for_completion_timeout(&newcomer_started, GUARD) ? -EBUSY : -ETIME;
}

static void a_worker_that_starts_during_a_failed_hotplug_gets_its_mask(struct kunit *test)
{
	static const struct kpool_hooks hooks = { .worker_start = note_start };
	struct probe *probe;

	newcomer_pool = POOL(test, 1, 1, 0, .hooks = &hooks, .cpumask = mask_of(test, BIT(2)));
	KUNIT_ASSERT_EQ(test, remove_cpu2_by_way_of(test, start_worker_and_refuse), -EBUSY);
	AWAIT(test, idle_threads(newcomer_pool) == 1);
	probe = acting(test, newcomer_pool, which_cpu, NULL);
	KUNIT_EXPECT_EQ(test, outcome_of(probe), 2);
	KUNIT_EXPECT_EQ(test, cpus_of(probe), BIT(2));
}
#endif

static void failure14_idle_workers_add_no_load_and_never_wake(struct kunit *test)
{
	struct kpool *pool = POOL(test, 64, 64, 0);
	struct probe **probes = kunit_kcalloc(test, 64, sizeof(*probes), GFP_KERNEL);
	unsigned long switches = 0;
	int i;

	KUNIT_ASSERT_NOT_NULL(test, probes);
	for (i = 0; i < 64; i++)
		probes[i] = submitted_held(test, pool);
	for (i = 0; i < 64; i++)
		AWAIT(test, probes[i]->runs);
	for (i = 0; i < 64; i++)
		finish(probes[i]);
	AWAIT(test, idle_threads(pool) == 64);

	for (i = 0; i < 64; i++) {
		/* A polite sleep ends by itself. */
		AWAIT(test, READ_ONCE(probes[i]->thread->policy) == SCHED_NORMAL &&
			    task_state_to_char(probes[i]->thread) == 'I' &&
			    !READ_ONCE(probes[i]->thread->on_cpu) &&
			    !READ_ONCE(probes[i]->thread->on_rq));
		/* The very bit from which the scheduler works out the load average. */
		KUNIT_EXPECT_FALSE(test, (bool)probes[i]->thread->sched_contributes_to_load);
		switches += probes[i]->thread->nvcsw + probes[i]->thread->nivcsw;
	}
	msleep(300);
	for (i = 0; i < 64; i++)
		switches -= probes[i]->thread->nvcsw + probes[i]->thread->nivcsw;
	KUNIT_EXPECT_EQ(test, switches, 0);
}

/* Keeps its worker's CPU busy, and has no point of its own at which to be rescheduled. */
struct hog {
	struct kpool_task task;
	struct kpool *pool;
	unsigned long give_up;
	unsigned int runs;
	bool stop, gave_up;
};

static int hog_run(struct kpool_task *task)
{
	struct hog *hog = container_of(task, struct hog, task);

	udelay(100);
	WRITE_ONCE(hog->runs, hog->runs + 1);
	hog->gave_up = time_after(jiffies, hog->give_up);
	return READ_ONCE(hog->stop) || hog->gave_up ? 0 : kpool_execute_atomic(hog->pool, task);
}

static void failure14_a_cpu_bound_backlog_lets_others_run(struct kunit *test)
{
	struct hog *hog = kunit_kzalloc(test, sizeof(*hog), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, hog);
	kunit_info(test, "preemption: %s\n", preempt_model_none() ? "none" : "some");
	hog->pool = POOL(test, 1, 1, 1, .cpumask = mask_of(test, BIT(1)));
	hog->give_up = jiffies + GUARD / 2;
	kpool_task_init(&hog->task, hog_run, NULL);
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(0)), 0);
	KUNIT_ASSERT_EQ(test, kpool_execute(hog->pool, &hog->task), 0);
	AWAIT(test, READ_ONCE(hog->runs) > 100);

	/* The soft-lockup detector asks no more than this: that another thread gets the CPU. */
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(1)), 0);
	WRITE_ONCE(hog->stop, true);
	KUNIT_ASSERT_EQ(test, kpool_drain(hog->pool), 0);
	KUNIT_EXPECT_FALSE(test, hog->gave_up);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_mask_is_copied_and_obeyed),
	KUNIT_CASE(a_new_mask_reaches_present_and_late_workers),
	KUNIT_CASE(isolated_cpus_are_used_only_when_no_other_is_named),
#ifdef CONFIG_HOTPLUG_CPU
	KUNIT_CASE(the_mask_survives_hotplug),
	KUNIT_CASE(a_worker_moves_although_a_cpu_of_its_new_mask_is_going),
	KUNIT_CASE(a_worker_that_starts_during_a_failed_hotplug_gets_its_mask),
#endif
	KUNIT_CASE(failure14_idle_workers_add_no_load_and_never_wake),
	KUNIT_CASE(failure14_a_cpu_bound_backlog_lets_others_run),
	{}
};

PLAIN_SUITE(cpus, cases);
