// SPDX-License-Identifier: GPL-2.0
/* The loads that every executor is given. Each reports nanoseconds for one task. */
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/jiffies.h>
#include <linux/kernel_stat.h>
#include <linux/sched/clock.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/sort.h>
#include <linux/tick.h>

#include "bench.h"
#include "module/compat.h"

#define BENCH_TASKS_PER_IRQ	64

static void bench_spin_body(struct bench_job *job)
{
	u64 end;

	/* So that time on the clock is time on the CPU. */
	preempt_disable();
	end = local_clock() + job->ns;
	while (local_clock() < end)
		barrier();
	preempt_enable();
}

/* With no slack to lengthen it, and no stray wake-up to shorten it. */
static void bench_sleep_ns(u64 ns)
{
	ktime_t end = ktime_add_ns(ktime_get(), ns);

	do
		set_current_state(TASK_UNINTERRUPTIBLE);
	while (schedule_hrtimeout(&end, HRTIMER_MODE_ABS));
}

static void bench_sleep_body(struct bench_job *job)
{
	bench_sleep_ns(job->ns);
}

/* Turns the time of the submit into the delay since. */
static void bench_latency_body(struct bench_job *job)
{
	job->ns = ktime_get_ns() - job->ns;
}

/* One submitter, which passes over its run->tasks jobs until the time is up. */
struct bench_stream {
	struct bench_run *run;
	struct bench_job *jobs;
	unsigned int passes;
	unsigned int next;
	int err;
	struct irq_work irq;
	struct task_struct *thread;
	struct completion ended;
} ____cacheline_aligned;

static void bench_submit_some(struct bench_stream *stream, unsigned int count, bool atomic)
{
	struct bench_executor *executor = stream->run->executor;
	unsigned int i, end = min(stream->next + count, stream->run->tasks);
	int err = 0;

	for (i = stream->next; i < end && !err; i++)
		err = bench_submit(executor, &stream->jobs[i], atomic);
	stream->next = i;
	stream->err = err;
}

static void bench_burst_pass(struct bench_stream *stream)
{
	bench_submit_some(stream, stream->run->tasks, false);
	bench_flush(stream->run->executor);
}

static void bench_irq_handler(struct irq_work *irq)
{
	bench_submit_some(container_of(irq, struct bench_stream, irq), BENCH_TASKS_PER_IRQ, true);
}

static void bench_irq_pass(struct bench_stream *stream)
{
	init_irq_work(&stream->irq, bench_irq_handler);
	while (stream->next < stream->run->tasks && !stream->err) {
		irq_work_queue(&stream->irq);
		irq_work_sync(&stream->irq);
	}
	bench_flush(stream->run->executor);
}

static void bench_round_trip_pass(struct bench_stream *stream)
{
	struct bench_executor *executor = stream->run->executor;
	struct bench_job *job = stream->jobs;

	stream->err = bench_submit(executor, job, false);
	if (!stream->err)
		bench_wait(executor, job);
	if (READ_ONCE(job->runs) != stream->passes + 1)
		stream->err = stream->err ?: -EIO;
}

static __always_inline void bench_repeat(struct bench_stream *stream,
					 void (*pass)(struct bench_stream *))
{
	unsigned long end = jiffies + msecs_to_jiffies(stream->run->ms);

	do {
		stream->next = 0;
		pass(stream);
		stream->passes++;
	} while (!stream->err && time_before(jiffies, end));
}

static int bench_check_stream(struct bench_stream *stream)
{
	return stream->err ?: bench_check_jobs(stream->jobs, stream->run->tasks, stream->passes);
}

static __always_inline int bench_throughput(struct bench_run *run,
					    void (*pass)(struct bench_stream *))
{
	struct bench_stream stream = { .run = run, .jobs = run->jobs };
	u64 start = ktime_get_ns();

	bench_repeat(&stream, pass);
	bench_report(run, "ns", ktime_get_ns() - start, (u64)stream.passes * run->tasks);
	return bench_check_stream(&stream);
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

static int bench_submitter(void *data)
{
	struct bench_stream *stream = data;

	bench_repeat(stream, bench_burst_pass);
	complete(&stream->ended);
	return 0;
}

int bench_every_cpu(struct bench_run *run)
{
	unsigned int cpu, cpus = num_online_cpus();
	struct bench_stream *streams;
	u64 start, passes = 0;
	int err;

	err = bench_make_jobs(run, cpus * run->tasks, NULL);
	if (err)
		return err;
	streams = kcalloc(cpus, sizeof(*streams), GFP_KERNEL);
	if (!streams)
		return -ENOMEM;

	for (cpu = 0; cpu < cpus; cpu++) {
		struct bench_stream *stream = &streams[cpu];
		struct task_struct *thread;

		stream->run = run;
		stream->jobs = run->jobs + cpu * run->tasks;
		init_completion(&stream->ended);
		thread = kthread_create(bench_submitter, stream, "kpool_bench/s%u", cpu);
		if (IS_ERR(thread)) {
			err = PTR_ERR(thread);
			goto out;
		}
		kthread_bind(thread, cpu);
		stream->thread = get_task_struct(thread);
	}

	start = ktime_get_ns();
	preempt_disable();
	for (cpu = 0; cpu < cpus; cpu++)
		wake_up_process(streams[cpu].thread);
	preempt_enable();
	for (cpu = 0; cpu < cpus; cpu++) {
		wait_for_completion(&streams[cpu].ended);
		passes += streams[cpu].passes;
	}
	bench_report(run, "ns", ktime_get_ns() - start, passes * run->tasks);
	for (cpu = 0; cpu < cpus; cpu++)
		err = err ?: bench_check_stream(&streams[cpu]);
out:
	for (cpu = 0; cpu < cpus && streams[cpu].thread; cpu++) {
		kthread_stop(streams[cpu].thread);
		put_task_struct(streams[cpu].thread);
	}
	kfree(streams);
	return err;
}

/* The remaining loads submit run->ms jobs, once each and a millisecond apart. */

static int bench_compare_delays(const void *a, const void *b)
{
	const struct bench_job *x = a, *y = b;

	return (x->ns > y->ns) - (x->ns < y->ns);
}

/* The jobs must have been flushed, and are of no more use afterwards. */
static int bench_report_delay(struct bench_run *run, unsigned int percentile)
{
	sort(run->jobs, run->ms, sizeof(*run->jobs), bench_compare_delays, NULL);
	bench_report(run, "ns", run->jobs[DIV_ROUND_UP(run->ms * percentile, 100) - 1].ns, 1);
	return bench_check_jobs(run->jobs, run->ms, 1);
}

static int bench_wakes(struct bench_run *run, struct completion *done)
{
	int err = bench_make_jobs(run, run->ms, bench_latency_body);
	unsigned int i;

	for (i = 0; i < run->ms && !err; i++) {
		struct bench_job *job = &run->jobs[i];

		bench_sleep_ns(NSEC_PER_MSEC);
		job->done = done;
		job->ns = ktime_get_ns();
		err = bench_submit(run->executor, job, false);
		if (!err)
			bench_wait(run->executor, job);
	}
	bench_flush(run->executor);
	return err ?: bench_report_delay(run, 50);
}

int bench_wake(struct bench_run *run)
{
	return bench_wakes(run, NULL);
}

int bench_wake_completion(struct bench_run *run)
{
	DECLARE_COMPLETION_ONSTACK(done);

	return bench_wakes(run, &done);
}

static struct bench_ticker {
	struct hrtimer timer;
	struct bench_run *run;
	unsigned int next;
	int err;
	struct completion ended;
} bench_ticker;

static enum hrtimer_restart bench_tick(struct hrtimer *timer)
{
	struct bench_ticker *ticker = container_of(timer, struct bench_ticker, timer);
	struct bench_job *job = &ticker->run->jobs[ticker->next++];

	job->ns = ktime_get_ns();
	ticker->err = bench_submit(ticker->run->executor, job, true);
	if (ticker->err || ticker->next == ticker->run->ms) {
		complete(&ticker->ended);
		return HRTIMER_NORESTART;
	}
	hrtimer_forward_now(timer, NSEC_PER_MSEC);
	return HRTIMER_RESTART;
}

static int bench_submit_from_timer(struct bench_run *run)
{
	struct bench_ticker *ticker = &bench_ticker;

	*ticker = (struct bench_ticker){ .run = run };
	init_completion(&ticker->ended);
	hrtimer_setup(&ticker->timer, bench_tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	hrtimer_start(&ticker->timer, NSEC_PER_MSEC, HRTIMER_MODE_REL_PINNED);
	wait_for_completion(&ticker->ended);
	hrtimer_cancel(&ticker->timer);
	bench_flush(run->executor);
	return ticker->err;
}

int bench_tail(struct bench_run *run)
{
	return bench_make_jobs(run, run->ms, bench_latency_body) ?:
	       bench_submit_from_timer(run) ?: bench_report_delay(run, 99);
}

/* A tickless kernel reads the clock whenever a CPU enters or leaves idle, interrupts included. */
static void bench_add_busy_us(void *sum)
{
	int cpu = smp_processor_id();

	atomic64_add(ktime_to_us(ktime_get()) - get_cpu_idle_time_us(cpu, NULL) -
		     get_cpu_iowait_time_us(cpu, NULL), sum);
}

static s64 bench_busy_ns(void)
{
	atomic64_t sum = ATOMIC64_INIT(0);

	on_each_cpu(bench_add_busy_us, &sum, true);
	return atomic64_read(&sum) * NSEC_PER_USEC;
}

int bench_trickle(struct bench_run *run)
{
	int err = bench_make_jobs(run, run->ms, NULL);
	s64 before;

	if (err)
		return err;
	if (get_cpu_idle_time_us(0, NULL) == (u64)-1)
		return -EOPNOTSUPP;

	/* What the warm-up left to be freed is no part of this. */
	rcu_barrier();
	before = bench_busy_ns();
	err = bench_submit_from_timer(run);
	bench_report(run, "ns", bench_busy_ns() - before, run->ms);
	return err ?: bench_check_jobs(run->jobs, run->ms, 1);
}
