// SPDX-License-Identifier: GPL-2.0
/*
 * The file kpool_bench in debugfs takes one command for each write:
 *
 *   start EXECUTOR WORKERS	replace the executor
 *   LOAD TASKS TASK_NS MS	warm up for a quarter of MS, then measure
 *
 * and reads as the last load's result: words of the form MEASURE=TOTAL/COUNT.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/vmalloc.h>

#include "bench.h"

#define BENCH_MAX_JOBS		(1U << 21)
#define BENCH_MAX_TASK_NS	(10 * NSEC_PER_MSEC)
#define BENCH_MAX_MS		10000

static const struct bench_load {
	const char *name;
	int (*measure)(struct bench_run *run);
	bool untimed;		/* has no use for MS, and no warm-up */
} bench_loads[] = {
	{ "burst",			bench_burst },
	{ "sleep",			bench_sleep },
	{ "allocate",			bench_allocate },
	{ "resubmit",			bench_resubmit },
	{ "irq",			bench_irq },
	{ "round-trip",			bench_round_trip },
	{ "round-trip+completion",	bench_round_trip_completion },
	{ "future",			bench_future },
	{ "every-burst",		bench_every_burst },
	{ "every-trip",			bench_every_trip },
	{ "every-data",			bench_every_data },
	{ "every-batch",		bench_every_batch },
	{ "every-many",			bench_every_many },
	{ "push-back",			bench_push_back },
	{ "time-limits",		bench_time_limits },
	{ "lifetime",			bench_lifetime },
	{ "wake",			bench_wake },
	{ "wake+completion",		bench_wake_completion },
	{ "tail",			bench_tail },
	{ "trickle",			bench_trickle },
	{ "serial",			bench_serial },
	{ "in-order",			bench_in_order },
	{ "padata-near",		bench_padata_near },
	{ "padata-far",			bench_padata_far },
	{ "for-each",			bench_for_each },
	{ "serial-memory",		bench_serial_memory, true },
	{ "priority",			bench_priority, true },
	{ "backlog",			bench_backlog, true },
	{ "flushers",			bench_flushers, true },
	{ "memory",			bench_memory, true },
	{ "pools",			bench_pools, true },
	{ "no-keep-alive",		bench_no_keep_alive, true },
	{ "visit-workers",		bench_visit_workers, true },
	{ "fall-due",			bench_fall_due, true },
};

static DEFINE_MUTEX(bench_lock);
static struct bench_executor bench_executor;
static struct bench_run bench_last;
static struct dentry *bench_file;

int bench_make_jobs(struct bench_run *run, unsigned int count, void (*body)(struct bench_job *))
{
	unsigned int i;

	if (count > BENCH_MAX_JOBS)
		return -ERANGE;
	run->jobs = vzalloc(array_size(count, sizeof(*run->jobs)));
	if (!run->jobs)
		return -ENOMEM;

	for (i = 0; i < count; i++) {
		bench_job_init(run->executor, &run->jobs[i], i, body);
		run->jobs[i].ns = run->task_ns;
		cond_resched();
	}
	return 0;
}

int bench_check_jobs(const struct bench_job *jobs, unsigned int count, unsigned int runs)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		if (jobs[i].runs != runs) {
			pr_err("a task ran %u times, not %u\n", jobs[i].runs, runs);
			return -EIO;
		}
	}
	return 0;
}

void bench_report(struct bench_run *run, const char *measure, s64 total, u64 count)
{
	size_t used = strlen(run->result);

	snprintf(run->result + used, sizeof(run->result) - used, "%s=%lld/%llu ",
		 measure, total, count);
}

static int bench_measure(const struct bench_load *load, struct bench_run run, unsigned int ms)
{
	int err;

	run.ms = ms;
	err = load->measure(&run);
	bench_flush(run.executor);
	vfree(run.jobs);
	if (!err)
		bench_last = run;
	return err;
}

static int bench_command(const char *line)
{
	struct bench_run run = { .executor = &bench_executor };
	const struct bench_load *load = bench_loads;
	unsigned int workers, ms;
	char name[32];
	int err;

	if (sscanf(line, "start %31s %u", name, &workers) == 2) {
		if (!workers || workers > KPOOL_MAX_WORKERS)
			return -ERANGE;
		bench_stop(&bench_executor);
		/* What the last executor left to be freed is not the next one's cost. */
		rcu_barrier();
		err = bench_start(&bench_executor, name, workers);
		if (err)
			bench_stop(&bench_executor);
		return err;
	}

	if (sscanf(line, "%31s %u %u %u", name, &run.tasks, &run.task_ns, &ms) != 4)
		return -EINVAL;
	while (strcmp(load->name, name))
		if (++load == bench_loads + ARRAY_SIZE(bench_loads))
			return -ENOENT;
	if (!run.tasks || run.tasks > KPOOL_MAX_CAPACITY || run.task_ns > BENCH_MAX_TASK_NS ||
	    ms > BENCH_MAX_MS || (!ms && !load->untimed))
		return -ERANGE;
	if (!bench_executor.name)
		return -ENODEV;

	err = load->untimed ? 0 : bench_measure(load, run, DIV_ROUND_UP(ms, 4));
	return err ?: bench_measure(load, run, ms);
}

static ssize_t bench_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	char line[80] = "";
	int err;

	if (size >= sizeof(line))
		return -EINVAL;
	if (copy_from_user(line, from, size))
		return -EFAULT;

	mutex_lock(&bench_lock);
	err = bench_command(line);
	mutex_unlock(&bench_lock);
	return err ?: size;
}

static ssize_t bench_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	ssize_t done;

	mutex_lock(&bench_lock);
	done = simple_read_from_buffer(to, size, pos, bench_last.result, strlen(bench_last.result));
	mutex_unlock(&bench_lock);
	return done;
}

static const struct file_operations bench_fops = {
	.owner = THIS_MODULE,
	.read = bench_read,
	.write = bench_write,
};

static int __init bench_init(void)
{
	bench_file = debugfs_create_file(KBUILD_MODNAME, 0600, NULL, NULL, &bench_fops);
	return PTR_ERR_OR_ZERO(bench_file);
}
module_init(bench_init);

static void __exit bench_exit(void)
{
	debugfs_remove(bench_file);
	bench_stop(&bench_executor);
}
module_exit(bench_exit);

MODULE_DESCRIPTION("Measures kpool beside the kernel's other executors");
MODULE_LICENSE("GPL");
