// SPDX-License-Identifier: GPL-2.0
/* Delayed tasks that never fall due, on a pool or a workqueue. */
#include <linux/slab.h>

#include "stream.h"

#define BENCH_DELAY_SECONDS	30

union bench_timer {
	struct kpool_delayed_task delayed;
	struct delayed_work dwork;
};

/* A timer that did fire is found out by the next call on it. */
static int bench_idle_task(struct kpool_task *task)
{
	return 0;
}

static void bench_idle_work(struct work_struct *work)
{
}

/* Returns 0 if the timer was idle, or 1 if it was pending and has moved. */
static int bench_arm(struct bench_executor *executor, union bench_timer *timer, bool may_move)
{
	if (executor->pool)
		return kpool_schedule(executor->pool, &timer->delayed,
				      ktime_set(BENCH_DELAY_SECONDS, 0));
	if (may_move)
		return mod_delayed_work(executor->wq, &timer->dwork, BENCH_DELAY_SECONDS * HZ);
	return !queue_delayed_work(executor->wq, &timer->dwork, BENCH_DELAY_SECONDS * HZ);
}

static bool bench_disarm(struct bench_executor *executor, union bench_timer *timer)
{
	return executor->pool ? kpool_cancel(executor->pool, &timer->delayed.task) :
				cancel_delayed_work(&timer->dwork);
}

/* Only the first timer is used, run->tasks times. */
static void bench_push_back_pass(struct bench_stream *stream)
{
	unsigned int i;

	for (i = 0; i < stream->run->tasks; i++)
		if (bench_arm(stream->run->executor, stream->data, true) != (stream->passes || i))
			stream->err = -EIO;
}

static void bench_limits_pass(struct bench_stream *stream)
{
	struct bench_executor *executor = stream->run->executor;
	union bench_timer *timers = stream->data;
	unsigned int i;

	for (i = 0; i < stream->run->tasks; i++)
		if (bench_arm(executor, &timers[i], false))
			stream->err = -EIO;
	for (i = 0; i < stream->run->tasks; i++)
		if (!bench_disarm(executor, &timers[i]))
			stream->err = -EIO;
}

static int bench_with_timers(struct bench_run *run, void (*pass)(struct bench_stream *))
{
	struct bench_executor *executor = run->executor;
	struct bench_stream stream = { .run = run };
	union bench_timer *timers;
	unsigned int i;
	int err;

	if (!executor->pool && !executor->wq)
		return -EINVAL;
	timers = kvcalloc(run->tasks, sizeof(*timers), GFP_KERNEL);
	if (!timers)
		return -ENOMEM;
	for (i = 0; i < run->tasks; i++)
		if (executor->pool)
			kpool_task_init(&timers[i].delayed.task, bench_idle_task, NULL);
		else
			INIT_DELAYED_WORK(&timers[i].dwork, bench_idle_work);

	stream.data = timers;
	err = bench_time(&stream, pass);
	bench_disarm(executor, timers);
	bench_flush(executor);
	kvfree(timers);
	return err;
}

int bench_push_back(struct bench_run *run)
{
	return bench_with_timers(run, bench_push_back_pass);
}

int bench_time_limits(struct bench_run *run)
{
	return bench_with_timers(run, bench_limits_pass);
}
