// SPDX-License-Identifier: GPL-2.0
/* How kpool's costs grow with its workers, backlog, flushers, capacity and pools. */
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/vmstat.h>

#include "bench.h"

#define BENCH_BATCH	1000	/* operations that are timed together */
#define BENCH_BATCHES	9
#define BENCH_POOLS	256

struct bench_backlog {
	struct bench_executor *executor;
	unsigned int jobs;
	struct completion held;		/* once for each worker or flusher */
	struct completion gate;		/* lets one go on */
	struct completion timed;
	unsigned int seen;
	u64 start, end;
};

static void bench_hold_body(struct bench_job *job)
{
	struct bench_backlog *backlog = job->data;

	complete(&backlog->held);
	wait_for_completion(&backlog->gate);
}

/* Only one worker is free until the batch has been timed. */
static void bench_count_body(struct bench_job *job)
{
	struct bench_backlog *backlog = job->data;

	if (backlog->seen > BENCH_BATCH)
		return;
	if (!backlog->seen)
		backlog->start = ktime_get_ns();
	if (backlog->seen++ == BENCH_BATCH) {
		backlog->end = ktime_get_ns();
		complete(&backlog->timed);
	}
}

static int bench_compare_ns(const void *a, const void *b)
{
	const u64 *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

/* The median leaves out a batch during which another thread had the CPU. */
static void bench_report_batches(struct bench_run *run, const char *measure, u64 *ns)
{
	sort(ns, BENCH_BATCHES, sizeof(*ns), bench_compare_ns, NULL);
	bench_report(run, measure, ns[BENCH_BATCHES / 2], BENCH_BATCH);
}

/* Cancel tasks from all over the queue, and submit them again. */
static int bench_churn(struct bench_run *run, struct bench_job *queued, unsigned int count)
{
	unsigned int batch, i, stride = count / BENCH_BATCH;
	struct kpool *pool = run->executor->pool;
	u64 cancel_ns[BENCH_BATCHES], submit_ns[BENCH_BATCHES];

	for (batch = 0; batch < BENCH_BATCHES; batch++) {
		struct bench_job *jobs = queued + batch % stride;
		u64 start = ktime_get_ns(), middle;

		for (i = 0; i < BENCH_BATCH; i++)
			if (!kpool_cancel(pool, &jobs[i * stride].task))
				return -EIO;
		middle = ktime_get_ns();
		for (i = 0; i < BENCH_BATCH; i++)
			if (kpool_execute(pool, &jobs[i * stride].task))
				return -EIO;
		submit_ns[batch] = ktime_get_ns() - middle;
		cancel_ns[batch] = middle - start;
	}
	bench_report_batches(run, "submit", submit_ns);
	bench_report_batches(run, "cancel", cancel_ns);
	return 0;
}

/* Hold every worker in a task, and queue @queued more. bench_release() must follow. */
static int bench_jam(struct bench_run *run, struct bench_backlog *backlog, unsigned int queued)
{
	unsigned int i, workers = run->executor->workers;
	int err;

	*backlog = (struct bench_backlog){ .executor = run->executor, .jobs = workers + queued };
	init_completion(&backlog->held);
	init_completion(&backlog->gate);
	init_completion(&backlog->timed);

	err = run->executor->pool ? bench_make_jobs(run, backlog->jobs, bench_count_body) : -EINVAL;
	for (i = 0; i < backlog->jobs && !err; i++) {
		run->jobs[i].data = backlog;
		if (i < workers)
			run->jobs[i].body = bench_hold_body;
		err = bench_submit(run->executor, &run->jobs[i], false);
		if (!err && i < workers)
			wait_for_completion(&backlog->held);
		cond_resched();
	}
	return err;
}

/* Unless @err is set, time one worker's completions before the rest go on. */
static int bench_release(struct bench_run *run, struct bench_backlog *backlog, int err)
{
	if (!err) {
		complete(&backlog->gate);
		wait_for_completion(&backlog->timed);
		bench_report(run, "completion", backlog->end - backlog->start, BENCH_BATCH);
	}
	complete_all(&backlog->gate);
	bench_flush(run->executor);
	return err ?: bench_check_jobs(run->jobs, backlog->jobs, 1);
}

/* Each operation, while every worker is busy and at least run->tasks tasks are queued. */
int bench_backlog(struct bench_run *run)
{
	unsigned int queued = run->tasks + BENCH_BATCH;
	struct bench_backlog backlog;
	int err = bench_jam(run, &backlog, queued);

	err = err ?: bench_churn(run, run->jobs + run->executor->workers, queued);
	return bench_release(run, &backlog, err);
}

static int bench_flusher(void *data)
{
	struct bench_backlog *backlog = data;

	complete(&backlog->held);
	bench_flush(backlog->executor);
	return 0;
}

/* Completions while run->tasks threads wait in a flush. */
int bench_flushers(struct bench_run *run)
{
	struct task_struct **threads = kvcalloc(run->tasks, sizeof(*threads), GFP_KERNEL);
	struct bench_backlog backlog;
	unsigned int count;
	int err;

	if (!threads)
		return -ENOMEM;
	err = bench_jam(run, &backlog, 2 * BENCH_BATCH);
	for (count = 0; count < run->tasks && !err; count++) {
		threads[count] = kthread_create(bench_flusher, &backlog, "kpool_bench/f%u", count);
		err = PTR_ERR_OR_ZERO(threads[count]);
		if (err)
			break;
		wake_up_process(get_task_struct(threads[count]));
		wait_for_completion(&backlog.held);
	}
	/* For the last of them to fall asleep. */
	bench_sleep_ns(10 * NSEC_PER_MSEC);
	err = bench_release(run, &backlog, err);

	while (count--) {
		kthread_stop(threads[count]);
		put_task_struct(threads[count]);
	}
	kvfree(threads);
	return err;
}

/* All allocators draw on the page allocator, whose event counts are exact. */
long bench_pages_taken(void)
{
	static unsigned long events[NR_VM_EVENT_ITEMS];
	long pages = 0;
	int zone;

	rcu_barrier();
	all_vm_events(events);
	for (zone = 0; zone < MAX_NR_ZONES; zone++)
		pages += events[PGALLOC_NORMAL - ZONE_NORMAL + zone];
	return pages - events[PGFREE];
}

/* Fill pools[first] to pools[end - 1]. Those that could not be made stay NULL. */
static int bench_create_pools(struct bench_run *run, struct kpool **pools, unsigned int first,
			      unsigned int end, unsigned int capacity)
{
	struct kpool_config config = KPOOL_FIXED(run->executor->workers, capacity,
						 .flags = run->executor->flags);

	for (; first < end; first++) {
		struct kpool *pool = kpool_create(&config, "bench-%u", first);

		if (IS_ERR(pool))
			return PTR_ERR(pool);
		pools[first] = pool;
	}
	return 0;
}

static void bench_destroy_pools(struct kpool **pools, unsigned int count)
{
	while (count--)
		kpool_destroy(pools[count]);
}

/* The bytes of an empty pool whose capacity is run->tasks. */
int bench_memory(struct bench_run *run)
{
	struct kpool **pools = kcalloc(2 * BENCH_POOLS, sizeof(*pools), GFP_KERNEL);
	long before;
	int err;

	if (!pools)
		return -ENOMEM;
	/* The first half uses up what the slab caches had spare. */
	err = bench_create_pools(run, pools, 0, BENCH_POOLS, run->tasks);
	before = bench_pages_taken();
	err = err ?: bench_create_pools(run, pools, BENCH_POOLS, 2 * BENCH_POOLS, run->tasks);
	bench_report(run, "pool", (s64)(bench_pages_taken() - before) * PAGE_SIZE, BENCH_POOLS);
	bench_report(run, "task", sizeof(struct kpool_task), 1);
	bench_destroy_pools(pools, 2 * BENCH_POOLS);
	kfree(pools);
	return err;
}

/* The time to create and to destroy each of run->tasks pools that exist together. */
int bench_pools(struct bench_run *run)
{
	struct kpool **pools = kvcalloc(run->tasks, sizeof(*pools), GFP_KERNEL);
	u64 start = ktime_get_ns(), middle;
	int err;

	if (!pools)
		return -ENOMEM;
	err = bench_create_pools(run, pools, 0, run->tasks, 1);
	middle = ktime_get_ns();
	bench_destroy_pools(pools, run->tasks);
	bench_report(run, "create", middle - start, run->tasks);
	bench_report(run, "destroy", ktime_get_ns() - middle, run->tasks);
	kvfree(pools);
	return err;
}
