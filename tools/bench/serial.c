// SPDX-License-Identifier: GPL-2.0
/* An ordered queue for each of many objects: serial groups on one pool, or ordered workqueues. */
#include <linux/vmalloc.h>

#include "stream.h"

/* So many tasks go to each object in a pass, one to each in turn. */
#define BENCH_DEPTH	4

struct bench_queues {
	unsigned int count;
	struct kpool_group *groups;
	struct workqueue_struct **wqs;
};

struct bench_objects {
	struct bench_queues queues;
	struct bench_job *jobs;
	atomic_t unfinished;
	struct completion finished;
	bool disorder;
};

/* bench_close_queues() must follow, even after an error. */
static int bench_open_queues(struct bench_queues *queues, struct kpool *pool, unsigned int count)
{
	*queues = (struct bench_queues){};
	/* Not kmalloc(), which would round an array up to a power of two. */
	if (pool)
		queues->groups = vcalloc(count, sizeof(*queues->groups));
	else
		queues->wqs = vcalloc(count, sizeof(*queues->wqs));
	if (!queues->groups && !queues->wqs)
		return -ENOMEM;

	for (; queues->count < count; queues->count++) {
		if (pool) {
			kpool_group_init(&queues->groups[queues->count], pool, KPOOL_GROUP_SERIAL);
			continue;
		}
		queues->wqs[queues->count] = alloc_ordered_workqueue("kpool_bench", 0);
		if (!queues->wqs[queues->count])
			return -ENOMEM;
	}
	return 0;
}

static void bench_close_queues(struct bench_queues *queues)
{
	unsigned int i;

	for (i = 0; i < queues->count; i++) {
		if (queues->groups)
			kpool_group_wait(&queues->groups[i], MAX_SCHEDULE_TIMEOUT, NULL);
		else
			destroy_workqueue(queues->wqs[i]);
	}
	vfree(queues->groups);
	vfree(queues->wqs);
}

static void bench_serial_body(struct bench_job *job)
{
	struct bench_objects *objects = job->data;
	unsigned int count = objects->queues.count, index = job - objects->jobs;

	if (index >= count && job[-(long)count].runs != job->runs)
		objects->disorder = true;
	if (index >= (BENCH_DEPTH - 1) * count && atomic_dec_and_test(&objects->unfinished))
		complete(&objects->finished);
}

static void bench_serial_pass(struct bench_stream *stream)
{
	struct bench_objects *objects = stream->data;
	struct bench_queues *queues = &objects->queues;
	struct bench_job *job = objects->jobs;
	unsigned int depth, i;
	int err = 0;

	atomic_set(&objects->unfinished, queues->count);
	for (depth = 0; depth < BENCH_DEPTH; depth++) {
		for (i = 0; i < queues->count && !err; i++, job++) {
			if (queues->groups)
				err = kpool_group_execute(&queues->groups[i], &job->task);
			else if (!queue_work(queues->wqs[i], &job->work))
				err = -EBUSY;
		}
	}
	if (!err)
		wait_for_completion(&objects->finished);
	stream->err = err;
}

/* The time for one task, with run->tasks queues. */
int bench_serial(struct bench_run *run)
{
	struct bench_stream stream = { .run = run };
	unsigned int count = run->tasks, i;
	struct bench_objects objects = {};
	int err;

	if (!run->executor->pool && !run->executor->wq)
		return -EINVAL;
	run->tasks *= BENCH_DEPTH;
	err = bench_make_jobs(run, run->tasks, bench_serial_body);
	if (err)
		return err;
	for (i = 0; i < run->tasks; i++)
		run->jobs[i].data = &objects;
	objects.jobs = run->jobs;
	init_completion(&objects.finished);
	stream.jobs = run->jobs;
	stream.data = &objects;

	err = bench_open_queues(&objects.queues, run->executor->pool, count) ?:
	      bench_time(&stream, bench_serial_pass);
	bench_close_queues(&objects.queues);
	return err ?: objects.disorder ? -EILSEQ : bench_check_stream(&stream);
}

/* The memory of run->tasks queues, with a pool of their own. Neither side's threads count. */
int bench_serial_memory(struct bench_run *run)
{
	struct bench_executor briefs[2] = {};
	struct bench_queues queues[2] = {};
	long before = 0;
	int i, err = 0;

	/* The first set uses up what the allocators had spare. */
	for (i = 0; i < ARRAY_SIZE(queues) && !err; i++) {
		before = bench_pages_taken();
		if (run->executor->pool)
			err = bench_start_brief(&briefs[i], run->executor);
		err = err ?: bench_open_queues(&queues[i], briefs[i].pool, run->tasks);
	}
	bench_report(run, "bytes", (s64)(bench_pages_taken() - before) * PAGE_SIZE, 1);
	while (i--) {
		bench_close_queues(&queues[i]);
		bench_stop(&briefs[i]);
	}
	return err;
}
