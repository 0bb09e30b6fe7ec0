// SPDX-License-Identifier: GPL-2.0
/* Loads with a submitter bound to each CPU. Each reports nanoseconds for one task of any. */
#include <linux/sched/task.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "stream.h"

#define BENCH_WORDS	(SZ_16K / sizeof(u64))
#define BENCH_MAX_BATCH	64

struct bench_submitter {
	struct bench_stream stream;
	void (*pass)(struct bench_stream *stream);
	struct task_struct *thread;
	struct completion ended;
	struct kpool_task *batch[BENCH_MAX_BATCH];

	/* What the tasks touch. */
	struct completion done ____cacheline_aligned;
	atomic_t left;
	u64 words[BENCH_WORDS] ____cacheline_aligned;
};

static int bench_submitter(void *data)
{
	struct bench_submitter *submitter = data;

	bench_repeat(&submitter->stream, submitter->pass);
	complete(&submitter->ended);
	return 0;
}

static int bench_make_submitter(struct bench_submitter *submitter, struct bench_run *run,
				unsigned int cpu)
{
	struct bench_job *jobs = run->jobs + cpu * run->tasks;
	struct task_struct *thread;
	unsigned int i;

	submitter->stream = (struct bench_stream){ .run = run, .jobs = jobs, .data = submitter };
	init_completion(&submitter->ended);
	init_completion(&submitter->done);
	for (i = 0; i < run->tasks; i++) {
		jobs[i].data = submitter;
		if (i < BENCH_MAX_BATCH)
			submitter->batch[i] = &jobs[i].task;
	}

	thread = kthread_create(bench_submitter, submitter, "kpool_bench/s%u", cpu);
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	kthread_bind(thread, cpu);
	submitter->thread = get_task_struct(thread);
	return 0;
}

static int bench_race(struct bench_run *run, struct bench_submitter *submitters, unsigned int cpus)
{
	u64 start = ktime_get_ns(), passes = 0;
	unsigned int cpu;
	int err = 0;

	preempt_disable();
	for (cpu = 0; cpu < cpus; cpu++)
		wake_up_process(submitters[cpu].thread);
	preempt_enable();
	for (cpu = 0; cpu < cpus; cpu++) {
		wait_for_completion(&submitters[cpu].ended);
		passes += submitters[cpu].stream.passes;
	}
	bench_report(run, "ns", ktime_get_ns() - start, passes * run->tasks);
	bench_flush(run->executor);
	for (cpu = 0; cpu < cpus; cpu++)
		err = err ?: bench_check_stream(&submitters[cpu].stream);
	return err;
}

static int bench_on_every_cpu(struct bench_run *run, void (*pass)(struct bench_stream *),
			      void (*body)(struct bench_job *))
{
	unsigned int cpu, cpus = num_online_cpus();
	struct bench_submitter *submitters = kvcalloc(cpus, sizeof(*submitters), GFP_KERNEL);
	int err;

	if (!submitters)
		return -ENOMEM;
	err = bench_make_jobs(run, cpus * run->tasks, body);
	for (cpu = 0; cpu < cpus && !err; cpu++) {
		submitters[cpu].pass = pass;
		err = bench_make_submitter(&submitters[cpu], run, cpu);
	}
	err = err ?: bench_race(run, submitters, cpus);

	for (cpu = 0; cpu < cpus && submitters[cpu].thread; cpu++) {
		kthread_stop(submitters[cpu].thread);
		put_task_struct(submitters[cpu].thread);
	}
	kvfree(submitters);
	return err;
}

int bench_every_burst(struct bench_run *run)
{
	return bench_on_every_cpu(run, bench_burst_pass, NULL);
}

static void bench_trip_pass(struct bench_stream *stream)
{
	struct bench_submitter *submitter = stream->data;

	stream->jobs->done = &submitter->done;
	bench_round_trip_pass(stream);
}

int bench_every_trip(struct bench_run *run)
{
	return run->tasks == 1 ? bench_on_every_cpu(run, bench_trip_pass, NULL) : -EINVAL;
}

static void bench_sum_body(struct bench_job *job)
{
	struct bench_submitter *submitter = job->data;
	unsigned int i;
	u64 sum = 0;

	for (i = 0; i < BENCH_WORDS; i++)
		sum += submitter->words[i];
	job->ns = sum;
}

static void bench_data_pass(struct bench_stream *stream)
{
	struct bench_submitter *submitter = stream->data;

	memset64(submitter->words, stream->passes, BENCH_WORDS);
	bench_trip_pass(stream);
	if (stream->jobs->ns != (u64)stream->passes * BENCH_WORDS)
		stream->err = stream->err ?: -EIO;
}

int bench_every_data(struct bench_run *run)
{
	return run->tasks == 1 ? bench_on_every_cpu(run, bench_data_pass, bench_sum_body) : -EINVAL;
}

static void bench_count_down_body(struct bench_job *job)
{
	struct bench_submitter *submitter = job->data;

	if (atomic_dec_and_test(&submitter->left))
		complete(&submitter->done);
}

static void bench_batch_pass(struct bench_stream *stream)
{
	struct bench_submitter *submitter = stream->data;

	atomic_set(&submitter->left, stream->run->tasks);
	bench_submit_some(stream, stream->run->tasks, false);
	if (!stream->err)
		wait_for_completion(&submitter->done);
}

int bench_every_batch(struct bench_run *run)
{
	return bench_on_every_cpu(run, bench_batch_pass, bench_count_down_body);
}

static void bench_many_pass(struct bench_stream *stream)
{
	struct bench_submitter *submitter = stream->data;
	int taken, count = stream->run->tasks;

	atomic_set(&submitter->left, count);
	taken = kpool_execute_many(stream->run->executor->pool, submitter->batch, count);
	if (taken == count)
		wait_for_completion(&submitter->done);
	else
		stream->err = taken < 0 ? taken : -EAGAIN;
}

int bench_every_many(struct bench_run *run)
{
	if (!run->executor->pool || run->tasks > BENCH_MAX_BATCH)
		return -EINVAL;
	return bench_on_every_cpu(run, bench_many_pass, bench_count_down_body);
}
