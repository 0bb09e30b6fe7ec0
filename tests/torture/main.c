// SPDX-License-Identifier: GPL-2.0
/* The torture's threads. It runs from load to unload, and then logs its tallies. */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/debug.h>
#include <linux/sched/signal.h>

#include "torture.h"

static unsigned int seed = 1;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "Fixes each thread's choices, though not how the threads interleave");

static unsigned int stall = 100;
module_param(stall, uint, 0444);
MODULE_PARM_DESC(stall, "Seconds that one step of a thread may take before the kernel panics");

struct tallies tallies;

static const struct role {
	const char *name;
	unsigned int count;
	void (*start)(struct actor *actor);
	void (*step)(struct actor *actor);
	void (*stop)(struct actor *actor);
} roles[] = {
	{ "keeper", NR_ARENAS, .step = keeper_step },
	{ "actor", NR_ACTORS, actor_start, actor_step, actor_stop },
	{ "sprinter", NR_SPRINTERS, .step = sprinter_step },
	{ "soloist", 1, .step = soloist_step },
	{ "registrar", 1, .step = registrar_step },
};

static struct member {
	struct actor actor;
	const struct role *role;
	bool gone;
} cast[NR_ARENAS + NR_ACTORS + NR_SPRINTERS + 2];

static unsigned int cast_size;
static struct task_struct *monitor;

void nap(struct rnd_state *rng, unsigned int max_us)
{
	unsigned int us = below(rng, max_us) + 1;

	usleep_range(us, us + 1);
}

static int member_main(void *data)
{
	struct member *member = data;
	struct actor *actor = &member->actor;

	if (member->role->start)
		member->role->start(actor);
	while (!kthread_should_stop()) {
		member->role->step(actor);
		atomic_set(&actor->idle_seconds, 0);
		cond_resched();
	}
	if (member->role->stop)
		member->role->stop(actor);
	return 0;
}

/* A thread that is stuck cannot be stopped, so there is no way on but a panic. */
static void report_stall(struct member *member)
{
	struct task_struct *process, *thread;

	rcu_read_lock();
	for_each_process_thread(process, thread)
		if (str_has_prefix(thread->comm, "kpool/") || str_has_prefix(thread->comm, "torture"))
			sched_show_task(thread);
	rcu_read_unlock();
	panic("kpool_torture: seed %u: %s %u has stalled", seed, member->role->name,
	      member->actor.index);
}

/* Counts its own wake-ups and not the clock, which runs on while a guest is paused. */
static int monitor_main(void *unused)
{
	struct member *member;

	while (!kthread_should_stop()) {
		for (member = cast; member < cast + cast_size; member++)
			if (!READ_ONCE(member->gone) &&
			    atomic_inc_return(&member->actor.idle_seconds) > stall)
				report_stall(member);
		schedule_timeout_idle(HZ);
	}
	return 0;
}

static int start_member(const struct role *role, unsigned int index)
{
	struct member *member = &cast[cast_size];
	struct task_struct *thread;

	thread = kthread_create(member_main, member, "torture-%s%u", role->name, index);
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	member->role = role;
	member->actor.index = index;
	member->actor.thread = thread;
	prandom_seed_state(&member->actor.rng, (u64)seed * 1000003 + ++cast_size * 7919);
	wake_up_process(thread);
	return 0;
}

/* Keepers go first, so that the last arenas too end under load. */
static void stop_cast(void)
{
	struct member *member;

	for (member = cast; member < cast + cast_size; member++) {
		kthread_stop(member->actor.thread);
		WRITE_ONCE(member->gone, true);
	}
	tracks_close();
}

static int __init torture_init(void)
{
	const struct role *role;
	struct rnd_state rng;
	int err, i;

	pr_info("seed %u\n", seed);
	prandom_seed_state(&rng, seed);
	arenas_init();
	for (i = 0; i < NR_NOMADS; i++) {
		job_init(&nomads[i], JOB_NOMAD, NULL, &rng);
		nomads[i].timing = i ? NO_SERIES : NO_PLAIN_SUBMITS;
	}

	err = tracks_open();
	for (role = roles; role < roles + ARRAY_SIZE(roles); role++)
		for (i = 0; i < role->count && !err; i++)
			err = start_member(role, i);
	if (!err) {
		monitor = kthread_run(monitor_main, NULL, "torture-monitor");
		err = PTR_ERR_OR_ZERO(monitor);
	}
	if (err)
		stop_cast();
	return err;
}
module_init(torture_init);

#define TALLY(name) { #name, &tallies.name }

static void report_tallies(void)
{
	static const struct {
		const char *name;
		atomic_long_t *count;
	} all[] = {
		TALLY(accepted), TALLY(refused), TALLY(runs), TALLY(cancelled), TALLY(discarded),
		TALLY(shut_out), TALLY(moved), TALLY(interrupted), TALLY(killed),
		TALLY(from_hardirq), TALLY(from_softirq), TALLY(waits), TALLY(flushes),
		TALLY(futures), TALLY(retunes), TALLY(snapshots), TALLY(failed_starts),
		TALLY(pools), TALLY(solos), TALLY(unregisters), TALLY(local_pools),
		TALLY(elastic_pools), TALLY(batches), TALLY(groups), TALLY(collected), TALLY(loops),
		TALLY(promises), TALLY(laps), TALLY(failures),
	};
	char line[800];
	int len = 0, i;

	for (i = 0; i < ARRAY_SIZE(all); i++)
		len += scnprintf(line + len, sizeof(line) - len, " %s=%ld", all[i].name,
				 atomic_long_read(all[i].count));
	pr_info("ended:%s\n", line);
}

static void __exit torture_exit(void)
{
	int i;

	stop_cast();
	kthread_stop(monitor);
	for (i = 0; i < NR_NOMADS; i++)
		ledger_audit(&nomads[i].own);
	report_tallies();
}
module_exit(torture_exit);

MODULE_DESCRIPTION("Torture test for kpool");
MODULE_LICENSE("GPL");
