// SPDX-License-Identifier: GPL-2.0
/* Loads that submit run->ms jobs, once each and about a millisecond apart. */
#include <linux/hrtimer.h>
#include <linux/sched/clock.h>
#include <linux/sort.h>
#include <trace/events/power.h>

#include "bench.h"
#include "module/compat.h"

/* With no slack to lengthen it, and no stray wake-up to shorten it. */
void bench_sleep_ns(u64 ns)
{
	ktime_t end = ktime_add_ns(ktime_get(), ns);

	do
		set_current_state(TASK_UNINTERRUPTIBLE);
	while (schedule_hrtimeout(&end, HRTIMER_MODE_ABS));
}

/* Turns the time of the submit into the delay since. */
static void bench_latency_body(struct bench_job *job)
{
	job->ns = ktime_get_ns() - job->ns;
}

static int bench_compare_delays(const void *a, const void *b)
{
	const struct bench_job *x = a, *y = b;

	return (x->ns > y->ns) - (x->ns < y->ns);
}

/*
 * The mean of the delays between two percentiles, which is finer than the clock.
 * The jobs must have been flushed, and are of no more use afterwards.
 */
static int bench_report_delay(struct bench_run *run, unsigned int low, unsigned int high)
{
	unsigned int first = DIV_ROUND_UP(run->ms * low, 100) - 1;
	unsigned int i, end = DIV_ROUND_UP(run->ms * high, 100);
	u64 sum = 0;

	sort(run->jobs, run->ms, sizeof(*run->jobs), bench_compare_delays, NULL);
	for (i = first; i < end; i++)
		sum += run->jobs[i].ns;
	bench_report(run, "ns", sum, end - first);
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
	return err ?: bench_report_delay(run, 25, 75);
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

/*
 * Not quite a millisecond, so that a timer passes evenly through the phases of the host's tick.
 * Arming it takes microseconds less whenever that tick is due first.
 */
#define BENCH_PERIOD_NS	(NSEC_PER_MSEC * 64 / 65)

static struct bench_ticker {
	struct hrtimer timer;
	struct bench_run *run;
	unsigned int next;
	int err;
	struct completion ended;
} bench_ticker;

/* Which timers have fired since this CPU left idle. */
#define BENCH_SUBMITTED	BIT(0)
#define BENCH_BARE	BIT(1)
static DEFINE_PER_CPU(unsigned int, bench_fired);

static enum hrtimer_restart bench_tick(struct hrtimer *timer)
{
	struct bench_ticker *ticker = container_of(timer, struct bench_ticker, timer);
	struct bench_job *job = &ticker->run->jobs[ticker->next++];

	this_cpu_or(bench_fired, BENCH_SUBMITTED);
	job->ns = ktime_get_ns();
	ticker->err = bench_submit(ticker->run->executor, job, true);
	if (ticker->err || ticker->next == ticker->run->ms) {
		complete(&ticker->ended);
		return HRTIMER_NORESTART;
	}
	hrtimer_forward_now(timer, BENCH_PERIOD_NS);
	return HRTIMER_RESTART;
}

static int bench_submit_from_timer(struct bench_run *run)
{
	struct bench_ticker *ticker = &bench_ticker;

	*ticker = (struct bench_ticker){ .run = run };
	init_completion(&ticker->ended);
	hrtimer_setup(&ticker->timer, bench_tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	hrtimer_start(&ticker->timer, BENCH_PERIOD_NS, HRTIMER_MODE_REL_PINNED);
	wait_for_completion(&ticker->ended);
	hrtimer_cancel(&ticker->timer);
	bench_flush(run->executor);
	return ticker->err;
}

int bench_tail(struct bench_run *run)
{
	return bench_make_jobs(run, run->ms, bench_latency_body) ?:
	       bench_submit_from_timer(run) ?: bench_report_delay(run, 99, 99);
}

/* Twice the longest that any executor polls. Beyond it, the host has taken the CPU away. */
#define BENCH_LONGEST_AWAKE_NS	(100 * NSEC_PER_USEC)

/*
 * A second timer fires between the submits, and does nothing. Its cost is the unit of the
 * figure, since the host's slow spells lengthen both.
 */
static struct bench_meter {
	struct hrtimer timer;
	unsigned int ticks, ms;
	atomic64_t bare_ns, other_ns;
	u64 bare, other;		/* those, at the last tick that counts */
} bench_meter;

static DEFINE_PER_CPU(u64, bench_awake_since);

/* In User-Mode Linux a CPU leaves idle before it handles the interrupt, so that counts too. */
static void bench_note_idle(void *data, unsigned int state, unsigned int cpu)
{
	u64 now = local_clock(), *since = this_cpu_ptr(&bench_awake_since);

	if (state != PWR_EVENT_EXIT && *since)
		atomic64_add(min_t(u64, now - *since, BENCH_LONGEST_AWAKE_NS),
			     this_cpu_read(bench_fired) == BENCH_BARE ? &bench_meter.bare_ns : &bench_meter.other_ns);
	this_cpu_write(bench_fired, 0);
	*since = state == PWR_EVENT_EXIT ? now : 0;
}

/* The first fifth does not count: the executor has been idle, and the trickle only begins. */
static enum hrtimer_restart bench_bare_tick(struct hrtimer *timer)
{
	struct bench_meter *meter = container_of(timer, struct bench_meter, timer);

	this_cpu_or(bench_fired, BENCH_BARE);
	if (meter->ticks++ == meter->ms / 5) {
		atomic64_set(&meter->bare_ns, 0);
		atomic64_set(&meter->other_ns, 0);
	}
	meter->bare = atomic64_read(&meter->bare_ns);
	meter->other = atomic64_read(&meter->other_ns);
	hrtimer_forward_now(timer, BENCH_PERIOD_NS);
	return meter->ticks < meter->ms ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

int bench_trickle(struct bench_run *run)
{
	struct bench_meter *meter = &bench_meter;
	int cpu, err = bench_make_jobs(run, run->ms, NULL);

	if (err)
		return err;
	/* What the warm-up left to be freed is no part of this. */
	rcu_barrier();
	for_each_possible_cpu(cpu)
		per_cpu(bench_awake_since, cpu) = 0;
	*meter = (struct bench_meter){ .ms = run->ms };
	hrtimer_setup(&meter->timer, bench_bare_tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	err = register_trace_cpu_idle(bench_note_idle, NULL);
	if (err)
		return err;

	hrtimer_start(&meter->timer, BENCH_PERIOD_NS / 2, HRTIMER_MODE_REL_PINNED);
	err = bench_submit_from_timer(run);
	hrtimer_cancel(&meter->timer);
	err = err ?: meter->bare ? 0 : -EBUSY;
	bench_report(run, "percent", 100 * (max(meter->other, meter->bare) - meter->bare), meter->bare);
	unregister_trace_cpu_idle(bench_note_idle, NULL);
	tracepoint_synchronize_unregister();
	return err ?: bench_check_jobs(run->jobs, run->ms, 1);
}
