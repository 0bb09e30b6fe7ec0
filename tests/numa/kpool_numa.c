// SPDX-License-Identifier: GPL-2.0
/* Trials of a local pool on a machine with several nodes. One is made as the module loads. */

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/kpool.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/topology.h>

#define CPUS		16
#define WORKERS		5
#define ROOM		(WORKERS + 200)
#define EMPTY_POOLS	500

static char *trial = "";
static unsigned int right, tries;
module_param(trial, charp, 0);
MODULE_PARM_DESC(trial, "even, victim, thief or bounds");
module_param(right, uint, 0444);
MODULE_PARM_DESC(right, "How many tries went right");
module_param(tries, uint, 0444);
MODULE_PARM_DESC(tries, "How many were made");

struct job {
	struct kpool_task task;
	struct completion began;
	enum { BRIEF, SLEEPS, SPINS } kind;	/* the last two until the gate opens */
	int cpu, turn;
};

static struct kpool *pool;
static struct job jobs[CPUS][ROOM + 1];
static DECLARE_COMPLETION(gate);
static atomic_t turns, total;

static void judge(bool ok)
{
	right += ok;
	tries++;
}

static int job_run(struct kpool_task *task)
{
	struct job *job = container_of(task, struct job, task);
	int kind = job->kind;

	job->cpu = raw_smp_processor_id();
	job->turn = atomic_inc_return(&turns);
	complete(&job->began);
	while (kind == SPINS && !completion_done(&gate))
		cpu_relax();
	if (kind == SLEEPS)
		wait_for_completion(&gate);
	return 0;
}

static int submit(struct job *job, int kind, int cpu)
{
	kpool_task_init(&job->task, job_run, NULL);
	init_completion(&job->began);
	job->kind = kind;
	return kpool_execute_on(pool, cpu, &job->task);
}

/* Returns the CPU on which it began. */
static int begin(struct job *job, int kind, int cpu)
{
	if (WARN_ON(submit(job, kind, cpu)))
		return cpu;
	wait_for_completion(&job->began);
	return job->cpu;
}

static void let_all_end(void)
{
	complete_all(&gate);
	kpool_flush(pool);
	reinit_completion(&gate);
}

static DECLARE_COMPLETION(finished);
static DECLARE_COMPLETION(go);

static int thread_main(void *data)
{
	int (*load)(int cpu) = data;

	wait_for_completion(&go);
	atomic_add(load(raw_smp_processor_id()), &total);
	kthread_complete_and_exit(&finished, 0);
}

/* Returns the sum of what @load does on each CPU, all at once. */
static int on_every_cpu(int (*load)(int cpu))
{
	int started = 0, cpu;

	atomic_set(&total, 0);
	reinit_completion(&go);
	for (cpu = 0; cpu < CPUS; cpu++)
		started += !IS_ERR(kthread_run_on_cpu(thread_main, load, cpu, "kpool-numa/%u"));
	complete_all(&go);
	while (started--)
		wait_for_completion(&finished);
	return atomic_read(&total);
}

static int count_at_home(int cpu)
{
	int at_home = 0, i;

	for (i = 0; i < ROOM; i++)
		at_home += begin(&jobs[cpu][i], BRIEF, cpu) == cpu;
	return at_home;
}

static int hold_one_worker(int cpu)
{
	return begin(jobs[cpu], SLEEPS, cpu);
}

static void put_a_worker_on_each_cpu(void)
{
	on_every_cpu(hold_one_worker);
	let_all_end();
	msleep(50);
}

static void try_even_load(void)
{
	put_a_worker_on_each_cpu();
	right = on_every_cpu(count_at_home);
	tries = CPUS * ROOM;
}

/* The first CPU after @cpu that is, or is not, of its node. */
static int next_cpu(int cpu, bool near)
{
	int other = cpu;

	do
		other = (other + 1) % CPUS;
	while (other != cpu && (cpu_to_node(other) == cpu_to_node(cpu)) != near);
	return other;
}

/* The only worker comes free, and finds a task on each node. The far one is the older. */
static void try_victims(void)
{
	struct job *near = &jobs[0][1], *far = &jobs[0][2];
	int round, cpu;

	for (round = 0; round < 2 * CPUS; round++) {
		/* The worker may serve a queue from afar. Here, it is to be at its own. */
		cpu = begin(jobs[0], BRIEF, round % CPUS);
		let_all_end();
		msleep(20);
		while (begin(jobs[0], SLEEPS, cpu) != cpu) {
			cpu = jobs[0][0].cpu;
			let_all_end();
		}
		WARN_ON(submit(far, BRIEF, next_cpu(cpu, false)));
		WARN_ON(submit(near, BRIEF, next_cpu(cpu, true)));
		let_all_end();
		judge(near->turn < far->turn);
		msleep(20);
	}
}

/* A CPU is busy and gets one more task, while all others have an idle worker. */
static void try_thieves(void)
{
	int cpu, thief;

	for (cpu = 0; cpu < CPUS; cpu++) {
		put_a_worker_on_each_cpu();
		set_cpus_allowed_ptr(current, cpumask_of(next_cpu(cpu, false)));
		begin(&jobs[0][0], SPINS, cpu);
		thief = begin(&jobs[0][1], BRIEF, cpu);
		let_all_end();
		judge(cpu_to_node(thief) == cpu_to_node(cpu));
	}
}

static int submit_until_refused(int cpu)
{
	int taken = 0;

	while (taken <= ROOM && !submit(&jobs[cpu][taken], SLEEPS, cpu))
		taken++;
	return taken;
}

static void try_bounds(void)
{
	struct kpool_stats stats;
	int round, taken;

	for (round = 0; round < CPUS; round++) {
		atomic_set(&turns, 0);
		taken = on_every_cpu(submit_until_refused);
		while (atomic_read(&turns) < min(taken, WORKERS))
			msleep(20);
		kpool_get_stats(pool, &stats);
		judge(taken == ROOM && atomic_read(&turns) == WORKERS &&
		      stats.queued == ROOM - WORKERS && stats.largest_pool_size == WORKERS &&
		      stats.threads_created == WORKERS);
		let_all_end();
	}
}

static const struct {
	const char *name;
	void (*make)(void);
	struct kpool_config config;
} trials[] = {
	{ "even", try_even_load, KPOOL_FIXED(CPUS, CPUS, .flags = KPOOL_LOCAL) },
	{ "victim", try_victims, KPOOL_FIXED(1, 2, .flags = KPOOL_LOCAL) },
	{ "thief", try_thieves, KPOOL_FIXED(CPUS, 0, .flags = KPOOL_LOCAL) },
	{ "bounds", try_bounds, KPOOL_FIXED(WORKERS, ROOM - WORKERS, .flags = KPOOL_LOCAL) },
};

static struct kpool *empty[2][EMPTY_POOLS];

static int add_pools(const char *value, const struct kernel_param *param)
{
	bool local = *value == '1';
	const struct kpool_config config = KPOOL_FIXED(CPUS, 64, .flags = local ? KPOOL_LOCAL : 0);
	struct kpool *made;
	int i;

	for (i = 0; i < EMPTY_POOLS && !empty[local][i]; i++) {
		made = kpool_create(&config, "empty-%d-%d", local, i);
		if (IS_ERR(made))
			return PTR_ERR(made);
		empty[local][i] = made;
	}
	return 0;
}

module_param_call(add_pools, add_pools, NULL, NULL, 0200);
MODULE_PARM_DESC(add_pools, "Write 0 for 500 empty plain pools, or 1 for local ones");

static int __init numa_trial_init(void)
{
	int i;

	if (num_online_cpus() != CPUS)
		return -ENODEV;
	for (i = 0; i < ARRAY_SIZE(trials); i++) {
		if (strcmp(trials[i].name, trial))
			continue;
		pool = kpool_create(&trials[i].config, "numa");
		if (IS_ERR(pool))
			return PTR_ERR(pool);
		trials[i].make();
		kpool_destroy(pool);
	}
	return 0;
}
module_init(numa_trial_init);

static void __exit numa_trial_exit(void)
{
	int i;

	for (i = 0; i < 2 * EMPTY_POOLS; i++)
		if (empty[i % 2][i / 2])
			kpool_destroy(empty[i % 2][i / 2]);
}
module_exit(numa_trial_exit);

MODULE_DESCRIPTION("Trials of kpool's local pools on two nodes");
MODULE_LICENSE("GPL");
