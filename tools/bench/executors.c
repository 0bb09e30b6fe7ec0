// SPDX-License-Identifier: GPL-2.0
/*
 * kpool and its peers behind one interface. It dispatches with a switch, since
 * an indirect call for each task would blur the differences between them.
 */
#include <linux/cpumask.h>
#include <linux/delay.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "bench.h"

/* What sched_set_fifo() gives the peers. */
#define BENCH_RT_PRIORITY	(MAX_RT_PRIO / 2)

static const struct bench_executor bench_executors[] = {
	{ "inline",		BENCH_INLINE },
	{ "kpool",		BENCH_KPOOL },
	{ "local",		BENCH_KPOOL, .flags = KPOOL_LOCAL },
	{ "kpool-nopoll",	BENCH_KPOOL, .flags = KPOOL_NO_POLL },
	{ "kpool-fifo",		BENCH_KPOOL, .fifo = true },
	{ "unbound",		BENCH_WORKQUEUE, .flags = WQ_UNBOUND | WQ_SYSFS },
	{ "percpu",		BENCH_WORKQUEUE, BENCH_LOCAL, WQ_PERCPU },
	{ "percpu-spread",	BENCH_WORKQUEUE, BENCH_SPREAD, WQ_PERCPU },
	{ "highpri-unbound",	BENCH_WORKQUEUE, .flags = WQ_HIGHPRI | WQ_UNBOUND },
	{ "highpri-percpu",	BENCH_WORKQUEUE, BENCH_LOCAL, WQ_HIGHPRI | WQ_PERCPU },
	{ "kthread",		BENCH_KTHREAD },
	{ "kthread-spread",	BENCH_KTHREAD, BENCH_SPREAD },
	{ "kthread-many",	BENCH_KTHREAD, BENCH_MANY },
	{ "fifo",		BENCH_KTHREAD, .fifo = true },
	{ "fifo-local",		BENCH_KTHREAD, BENCH_LOCAL, .fifo = true },
};

static __always_inline void bench_job_run(struct bench_job *job)
{
	struct completion *done = job->done;

	job->runs++;
	/* It may free the job. */
	if (job->body)
		job->body(job);
	if (done)
		complete(done);
}

int bench_run_task(struct kpool_task *task)
{
	bench_job_run(container_of(task, struct bench_job, task));
	return 0;
}

static void bench_run_work(struct work_struct *work)
{
	bench_job_run(container_of(work, struct bench_job, work));
}

static void bench_run_kwork(struct kthread_work *kwork)
{
	bench_job_run(container_of(kwork, struct bench_job, kwork));
}

static int bench_create_pool(struct bench_executor *executor, const char *name)
{
	/* The loads in user space attach to this pool too. */
	struct kpool_config config = KPOOL_FIXED(executor->workers, KPOOL_MAX_CAPACITY,
		.flags = executor->flags | KPOOL_USER_SUBMIT,
		.rt_priority = executor->fifo ? BENCH_RT_PRIORITY : 0);
	struct kpool *pool = kpool_create(&config, "%s", name);

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	executor->pool = pool;
	return 0;
}

static int bench_prestart(struct bench_executor *executor)
{
	struct kpool *pool = executor->pool;
	struct kpool_stats stats;

	kpool_prestart(pool, executor->workers);
	do {
		fsleep(USEC_PER_MSEC);
		kpool_get_stats(pool, &stats);
	} while (stats.threads_created < executor->workers && !stats.spawn_failures);
	return stats.spawn_failures ? -EAGAIN : 0;
}

static int bench_start_workqueue(struct bench_executor *executor)
{
	/* The limit of a per-CPU workqueue counts for each CPU that is used. */
	int max_active = executor->layout == BENCH_SPREAD ?
			 DIV_ROUND_UP(executor->workers, executor->lanes) : executor->workers;

	executor->wq = alloc_workqueue("kpool_bench", executor->flags, max_active);
	return executor->wq ? 0 : -ENOMEM;
}

static int bench_start_kworkers(struct bench_executor *executor)
{
	bool bound = executor->layout == BENCH_LOCAL || executor->layout == BENCH_SPREAD;
	unsigned int lane;
	int err = 0;

	executor->kworkers = kcalloc(executor->lanes, sizeof(*executor->kworkers), GFP_KERNEL);
	if (!executor->kworkers)
		return -ENOMEM;

	for (lane = 0; lane < executor->lanes && !err; lane++) {
		struct kthread_worker *kworker = kthread_create_worker(0, "kpool_bench/%u", lane);

		if (IS_ERR(kworker))
			return PTR_ERR(kworker);
		executor->kworkers[lane] = kworker;

		/* A thread may reset its own mask when it first runs. */
		wake_up_process(kworker->task);
		kthread_flush_worker(kworker);
		if (executor->fifo)
			sched_set_fifo(kworker->task);
		if (bound)
			err = set_cpus_allowed_ptr(kworker->task, cpumask_of(lane));
	}
	return err;
}

/* After an error too, bench_stop() must follow. */
int bench_start(struct bench_executor *executor, const char *name, unsigned int workers)
{
	unsigned int i = 0;

	while (strcmp(bench_executors[i].name, name))
		if (++i == ARRAY_SIZE(bench_executors))
			return -ENOENT;
	/* Lanes are CPU numbers, so those must have no gaps. */
	if (cpumask_last(cpu_online_mask) >= num_online_cpus())
		return -ENXIO;

	*executor = bench_executors[i];
	executor->workers = workers;
	executor->lanes = executor->layout == BENCH_SINGLE ? 1 :
			  executor->layout == BENCH_MANY ? workers : num_online_cpus();

	switch (executor->kind) {
	case BENCH_KPOOL:
		return bench_create_pool(executor, "bench") ?: bench_prestart(executor);
	case BENCH_WORKQUEUE:
		return bench_start_workqueue(executor);
	case BENCH_KTHREAD:
		return bench_start_kworkers(executor);
	default:
		return 0;
	}
}

/* A second pool or workqueue like @model, made the cheapest way. bench_stop() must follow. */
int bench_start_brief(struct bench_executor *executor, const struct bench_executor *model)
{
	*executor = *model;
	executor->pool = NULL;
	executor->wq = NULL;
	if (model->pool)
		return bench_create_pool(executor, "bench-brief");
	executor->flags &= ~WQ_SYSFS;
	return bench_start_workqueue(executor);
}

void bench_stop(struct bench_executor *executor)
{
	unsigned int lane;

	if (executor->pool)
		kpool_destroy(executor->pool);
	if (executor->wq)
		destroy_workqueue(executor->wq);
	for (lane = 0; executor->kworkers && lane < executor->lanes; lane++)
		if (executor->kworkers[lane])
			kthread_destroy_worker(executor->kworkers[lane]);
	kfree(executor->kworkers);
	memset(executor, 0, sizeof(*executor));
}

void bench_job_init(struct bench_executor *executor, struct bench_job *job, unsigned int index,
		    void (*body)(struct bench_job *job))
{
	job->body = body;
	job->done = NULL;
	job->runs = 0;
	job->lane = index % executor->lanes;
	if (executor->kind == BENCH_KPOOL)
		kpool_task_init(&job->task, bench_run_task, NULL);
	else if (executor->kind == BENCH_WORKQUEUE)
		INIT_WORK(&job->work, bench_run_work);
	else
		kthread_init_work(&job->kwork, bench_run_kwork);
}

int bench_submit(struct bench_executor *executor, struct bench_job *job, bool atomic)
{
	unsigned int lane = job->lane;

	switch (executor->kind) {
	case BENCH_KPOOL:
		if (atomic)
			return kpool_execute_atomic(executor->pool, &job->task);
		return kpool_execute(executor->pool, &job->task);
	case BENCH_WORKQUEUE:
		if (executor->layout != BENCH_SPREAD)
			lane = WORK_CPU_UNBOUND;
		return queue_work_on(lane, executor->wq, &job->work) ? 0 : -EBUSY;
	case BENCH_KTHREAD:
		/* Only for jobs that stay on one CPU: a kthread_work keeps to its worker. */
		if (executor->layout == BENCH_LOCAL)
			lane = raw_smp_processor_id();
		return kthread_queue_work(executor->kworkers[lane], &job->kwork) ? 0 : -EBUSY;
	default:
		bench_job_run(job);
		return 0;
	}
}

/* A wait that ends early shows as a refused submit, or as a job that did not run. */
void bench_wait(struct bench_executor *executor, struct bench_job *job)
{
	if (job->done)
		wait_for_completion(job->done);
	else if (executor->kind == BENCH_KPOOL)
		kpool_wait(executor->pool, &job->task, MAX_SCHEDULE_TIMEOUT);
	else if (executor->kind == BENCH_WORKQUEUE)
		flush_work(&job->work);
	else if (executor->kind == BENCH_KTHREAD)
		kthread_flush_work(&job->kwork);
}

void bench_flush(struct bench_executor *executor)
{
	unsigned int lane;

	if (executor->kind == BENCH_KPOOL)
		kpool_flush(executor->pool);
	else if (executor->kind == BENCH_WORKQUEUE)
		flush_workqueue(executor->wq);
	else if (executor->kind == BENCH_KTHREAD)
		for (lane = 0; lane < executor->lanes; lane++)
			kthread_flush_worker(executor->kworkers[lane]);
	else
		cond_resched();
}
