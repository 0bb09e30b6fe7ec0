// SPDX-License-Identifier: GPL-2.0
/* Loads of one submitter. Each reports nanoseconds for one task. */
#include <linux/hrtimer.h>
#include <linux/percpu.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>

#include "module/compat.h"
#include "stream.h"

#define BENCH_TASKS_PER_IRQ	64

static __always_inline int bench_throughput(struct bench_run *run,
					    void (*pass)(struct bench_stream *))
{
	struct bench_stream stream = { .run = run, .jobs = run->jobs };

	return bench_time(&stream, pass) ?: bench_check_stream(&stream);
}

void bench_spin_ns(u64 ns)
{
	u64 end;

	if (!ns)
		return;
	/* So that time on the clock is time on the CPU. */
	preempt_disable();
	end = local_clock() + ns;
	while (local_clock() < end)
		barrier();
	preempt_enable();
}

static void bench_spin_body(struct bench_job *job)
{
	bench_spin_ns(job->ns);
}

static void bench_sleep_body(struct bench_job *job)
{
	bench_sleep_ns(job->ns);
}

int bench_burst(struct bench_run *run)
{
	return bench_make_jobs(run, run->tasks, run->task_ns ? bench_spin_body : NULL) ?:
	       bench_throughput(run, bench_burst_pass);
}

int bench_sleep(struct bench_run *run)
{
	return bench_make_jobs(run, run->tasks, bench_sleep_body) ?:
	       bench_throughput(run, bench_burst_pass);
}

/* A timer is the one interrupt that every architecture can raise at will. */
struct bench_irq {
	struct hrtimer timer;
	struct bench_stream *stream;
	bool handled;
};

static enum hrtimer_restart bench_irq_handler(struct hrtimer *timer)
{
	struct bench_irq *irq = container_of(timer, struct bench_irq, timer);

	bench_submit_some(irq->stream, BENCH_TASKS_PER_IRQ, true);
	WRITE_ONCE(irq->handled, true);
	return HRTIMER_NORESTART;
}

static void bench_irq_pass(struct bench_stream *stream)
{
	static struct bench_irq irq;

	irq.stream = stream;
	hrtimer_setup(&irq.timer, bench_irq_handler, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	while (stream->next < stream->run->tasks && !stream->err) {
		irq.handled = false;
		hrtimer_start(&irq.timer, 0, HRTIMER_MODE_REL_PINNED);
		while (!READ_ONCE(irq.handled))
			cpu_relax();
		hrtimer_cancel(&irq.timer);
	}
	bench_flush(stream->run->executor);
}

int bench_irq(struct bench_run *run)
{
	return bench_make_jobs(run, run->tasks, NULL) ?: bench_throughput(run, bench_irq_pass);
}

static int bench_round_trips(struct bench_run *run, struct completion *done)
{
	int err = run->tasks == 1 ? bench_make_jobs(run, 1, NULL) : -EINVAL;

	if (err)
		return err;
	run->jobs->done = done;
	err = bench_throughput(run, bench_round_trip_pass);
	bench_flush(run->executor);
	return err;
}

int bench_round_trip(struct bench_run *run)
{
	return bench_round_trips(run, NULL);
}

int bench_round_trip_completion(struct bench_run *run)
{
	DECLARE_COMPLETION_ONSTACK(done);

	return bench_round_trips(run, &done);
}

static void bench_future_pass(struct bench_stream *stream)
{
	struct bench_job *job = stream->jobs;
	int result = 0;

	kpool_future_init(&job->future, bench_run_task);
	stream->err = kpool_submit(stream->run->executor->pool, &job->future) ?:
		      kpool_future_get(&job->future, MAX_SCHEDULE_TIMEOUT, &result) ?: result;
}

int bench_future(struct bench_run *run)
{
	if (!run->executor->pool || run->tasks != 1)
		return -EINVAL;
	return bench_make_jobs(run, 1, NULL) ?: bench_throughput(run, bench_future_pass);
}

static DEFINE_PER_CPU(u64, bench_freed);

static void bench_free_body(struct bench_job *job)
{
	this_cpu_inc(bench_freed);
	kfree(job);
}

static u64 bench_count_freed(void)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += per_cpu(bench_freed, cpu);
	return sum;
}

/* The flush only bounds the memory in use, so a pass should be long. */
static void bench_allocate_pass(struct bench_stream *stream)
{
	struct bench_executor *executor = stream->run->executor;
	unsigned int i;

	for (i = 0; i < stream->run->tasks && !stream->err; i++) {
		struct bench_job *job = kmalloc(sizeof(*job), GFP_KERNEL);

		if (!job) {
			stream->err = -ENOMEM;
			break;
		}
		bench_job_init(executor, job, i, bench_free_body);
		stream->err = bench_submit(executor, job, false);
		if (stream->err)
			kfree(job);
	}
	bench_flush(executor);
}

int bench_allocate(struct bench_run *run)
{
	struct bench_stream stream = { .run = run };
	u64 before = bench_count_freed();

	return bench_time(&stream, bench_allocate_pass) ?:
	       bench_count_freed() - before == (u64)stream.passes * run->tasks ? 0 : -EIO;
}

/* Each pass is run->tasks runs of one job. */
static void bench_resubmit_body(struct bench_job *job)
{
	struct bench_stream *stream = job->data;

	if (++stream->next < stream->run->tasks) {
		int err = bench_submit(stream->run->executor, job, false);

		if (!err)
			return;
		stream->err = err;
	}
	complete(stream->data);
}

static void bench_resubmit_pass(struct bench_stream *stream)
{
	int err = bench_submit(stream->run->executor, stream->jobs, false);

	if (err)
		stream->err = err;
	else
		wait_for_completion(stream->data);
}

int bench_resubmit(struct bench_run *run)
{
	DECLARE_COMPLETION_ONSTACK(done);
	struct bench_stream stream = { .run = run, .data = &done };
	int err;

	if (run->executor->kind == BENCH_INLINE)
		return -EINVAL;
	err = bench_make_jobs(run, 1, bench_resubmit_body);
	if (err)
		return err;
	stream.jobs = run->jobs;
	run->jobs->data = &stream;
	return bench_time(&stream, bench_resubmit_pass) ?:
	       bench_check_jobs(run->jobs, 1, stream.passes * run->tasks);
}
