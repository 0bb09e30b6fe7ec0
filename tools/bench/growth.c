// SPDX-License-Identifier: GPL-2.0
/* How kpool's costs grow with its workers, its backlog and its capacity. */
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/sort.h>
#include <linux/vmstat.h>

#include "bench.h"

#define BENCH_BATCH	1000	/* operations that are timed together */
#define BENCH_BATCHES	9
#define BENCH_POOLS	256

struct bench_backlog {
	struct completion held;		/* once for each worker */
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

/* Each operation, while every worker is busy and at least run->tasks tasks are queued. */
int bench_backlog(struct bench_run *run)
{
	unsigned int i, workers = run->executor->workers;
	unsigned int count = workers + run->tasks + BENCH_BATCH;
	struct bench_backlog backlog = {};
	int err;

	if (!run->executor->pool)
		return -EINVAL;
	init_completion(&backlog.held);
	init_completion(&backlog.gate);
	init_completion(&backlog.timed);

	err = bench_make_jobs(run, count, bench_count_body);
	for (i = 0; i < count && !err; i++) {
		run->jobs[i].data = &backlog;
		if (i < workers)
			run->jobs[i].body = bench_hold_body;
		err = bench_submit(run->executor, &run->jobs[i], false);
		if (!err && i < workers)
			wait_for_completion(&backlog.held);
		cond_resched();
	}

	err = err ?: bench_churn(run, run->jobs + workers, count - workers);
	if (!err) {
		complete(&backlog.gate);
		wait_for_completion(&backlog.timed);
		bench_report(run, "completion", backlog.end - backlog.start, BENCH_BATCH);
	}
	complete_all(&backlog.gate);
	bench_flush(run->executor);
	return err ?: bench_check_jobs(run->jobs, count, 1);
}

/* All allocators draw on the page allocator, whose event counts are exact. */
static long bench_pages_taken(void)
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

/* The bytes of an empty pool whose capacity is run->tasks. */
int bench_memory(struct bench_run *run)
{
	struct kpool_config config = KPOOL_FIXED(run->executor->workers, run->tasks);
	static struct kpool *pools[2 * BENCH_POOLS];
	unsigned int made;
	long before = 0;
	int err = 0;

	for (made = 0; made < ARRAY_SIZE(pools); made++) {
		/* The first half uses up what the slab caches had spare. */
		if (made == BENCH_POOLS)
			before = bench_pages_taken();
		pools[made] = kpool_create(&config, "bench-%u", made);
		err = PTR_ERR_OR_ZERO(pools[made]);
		if (err)
			break;
	}
	bench_report(run, "pool", (s64)(bench_pages_taken() - before) * PAGE_SIZE, BENCH_POOLS);
	bench_report(run, "task", sizeof(struct kpool_task), 1);
	while (made--)
		kpool_destroy(pools[made]);
	return err;
}
