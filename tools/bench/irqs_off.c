// SPDX-License-Identifier: GPL-2.0
/* How long kpool keeps IRQs off, as the worst delay of a fast timer on the caller's CPU. */
#include <linux/hrtimer.h>
#include <linux/slab.h>

#include "bench.h"
#include "module/compat.h"

#define BENCH_PROBE_NS		(50 * NSEC_PER_USEC)
/* Time enough to schedule one delayed task. */
#define BENCH_SCHEDULE_NS	(4 * NSEC_PER_USEC)

static struct {
	struct hrtimer timer;
	s64 worst;
} bench_probe;

static enum hrtimer_restart bench_probe_tick(struct hrtimer *timer)
{
	ktime_t now = ktime_get();

	bench_probe.worst = max(bench_probe.worst, now - hrtimer_get_expires(timer));
	hrtimer_forward(timer, now, BENCH_PROBE_NS);
	return HRTIMER_RESTART;
}

static void bench_probe_start(void)
{
	bench_probe.worst = 0;
	hrtimer_setup(&bench_probe.timer, bench_probe_tick, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_PINNED);
	hrtimer_start(&bench_probe.timer, BENCH_PROBE_NS, HRTIMER_MODE_REL_PINNED);
}

static void bench_probe_report(struct bench_run *run, const char *measure)
{
	bench_sleep_ns(2 * BENCH_PROBE_NS);
	hrtimer_cancel(&bench_probe.timer);
	bench_report(run, measure, bench_probe.worst, 1);
}

static long bench_visit_here(void *data)
{
	struct bench_run *run = data;
	struct kpool *pool = run->executor->pool;
	struct kpool_config config;
	struct kpool_stats stats;
	int err;

	kpool_get_config(pool, &config);
	config.nice++;
	config.keep_alive_ms++;
	bench_probe_start();
	kpool_get_stats(pool, &stats);
	err = kpool_set_config(pool, &config, KPOOL_SET_PRIORITY | KPOOL_SET_KEEP_ALIVE);
	bench_probe_report(run, "retune");

	bench_probe_start();
	kpool_shutdown_now(pool);
	err = err ?: kpool_await_termination(pool, MAX_SCHEDULE_TIMEOUT);
	bench_probe_report(run, "shutdown");
	return err;
}

/* The calls that concern every worker. The pool is shut down afterwards. */
int bench_visit_workers(struct bench_run *run)
{
	return run->executor->pool ? work_on_cpu(0, bench_visit_here, run) : -EINVAL;
}

static atomic_t bench_not_run;
static DECLARE_COMPLETION(bench_all_ran);

static int bench_due_task(struct kpool_task *task)
{
	if (atomic_dec_and_test(&bench_not_run))
		complete(&bench_all_ran);
	return 0;
}

static long bench_fall_due_here(void *data)
{
	struct bench_run *run = data;
	struct kpool *pool = run->executor->pool;
	struct kpool_delayed_task *tasks = kvcalloc(run->tasks, sizeof(*tasks), GFP_KERNEL);
	ktime_t due = ktime_get() + (u64)run->tasks * BENCH_SCHEDULE_NS;
	unsigned int count;
	int err = 0;

	if (!tasks)
		return -ENOMEM;
	atomic_set(&bench_not_run, run->tasks);
	bench_probe_start();
	for (count = 0; count < run->tasks && !err; count++) {
		kpool_task_init(&tasks[count].task, bench_due_task, NULL);
		err = kpool_schedule(pool, &tasks[count], max_t(s64, due - ktime_get(), 0));
		cond_resched();
	}
	if (!err)
		wait_for_completion(&bench_all_ran);
	bench_probe_report(run, "expiry");

	while (count--)
		kpool_cancel_sync(pool, &tasks[count].task);
	kvfree(tasks);
	return err;
}

/* run->tasks delayed tasks with one deadline. */
int bench_fall_due(struct bench_run *run)
{
	return run->executor->pool ? work_on_cpu(0, bench_fall_due_here, run) : -EINVAL;
}
