// SPDX-License-Identifier: GPL-2.0
/*
 * Tasks that wait for a deadline. They are under their shard's lock, and one timer of the
 * shard serves the earliest. No timer points to a task, so a cancel has none to wait for,
 * and a task that it returns can be freed at once.
 *
 * Most deadlines are time limits, which are moved or cancelled long before they are due. So
 * one that is later than the timer is not even sorted until the timer has come that far.
 */

#include <linux/math64.h>

#include "admit.h"

/* These bound the time with IRQs off: so many are sorted at once, and so many fall due. */
#define KPOOL_MAX_UNSORTED	2048
#define KPOOL_DUE_BATCH		128
/* Before the next batch, the CPU gets as long as the last one took, and at least this. */
#define KPOOL_DUE_PAUSE_NS	(50 * NSEC_PER_USEC)

/* Past so many deadlines in a tick, those of a long delay may be late by the slack. */
#define KPOOL_EXACT_READS	8
#define KPOOL_LONG_DELAY	NSEC_PER_SEC
#define KPOOL_LONG_SLACK	(4 * NSEC_PER_MSEC)

static struct kpool_timers *kpool_timers_of(struct kpool_shard *shard)
{
	return &kpool_part(shard)->timers;
}

static void kpool_arm(struct kpool_timers *timers, ktime_t expires)
{
	timers->armed = expires;
	if (expires != KTIME_MAX)
		hrtimer_start(&timers->timer, expires, HRTIMER_MODE_ABS);
}

static void kpool_sort(struct kpool_timers *timers)
{
	ktime_t now = timers->any_relative ? ktime_get() : 0;
	struct kpool_delayed_task *delayed;

	list_for_each_entry(delayed, &timers->unsorted, task.node) {
		delayed->timer.expires += delayed->relative ? now : 0;
		delayed->relative = false;
		delayed->sorted = true;
		timerqueue_init(&delayed->timer);
		timerqueue_add(&timers->sorted, &delayed->timer);
	}
	INIT_LIST_HEAD(&timers->unsorted);
	timers->nr_unsorted = 0;
	timers->any_relative = false;
	timers->sort_at = KTIME_MAX;
}

static void kpool_sort_by(struct kpool_timers *timers, ktime_t time)
{
	timers->sort_at = min(timers->sort_at, time);
	if (unlikely(time < timers->armed))
		kpool_arm(timers, time);
}

/*
 * Give a task, which is not in the tree, its deadline. Reading the clock costs more than all
 * the rest. So in a stream of long time limits, each keeps its bare delay until the timer's
 * next reading, which comes within the slack: it is never early.
 */
void kpool_timer_set(struct kpool_shard *shard, struct kpool_delayed_task *delayed, ktime_t delay)
{
	struct kpool_timers *timers = kpool_timers_of(shard);

	if (timers->read_at != (u32)jiffies) {
		timers->read_at = jiffies;
		timers->reads = 0;
	}
	delayed->relative = delay >= KPOOL_LONG_DELAY && !delayed->period &&
			    delayed->task.place != KPOOL_AT_RUN &&
			    (timers->any_relative || timers->reads == KPOOL_EXACT_READS);
	delayed->timer.expires = delay;
	if (delayed->relative)
		return;
	delayed->timer.expires += ktime_get();
	timers->reads += timers->reads < KPOOL_EXACT_READS;
}

/* For a claimed task that is nowhere, and has its deadline. */
void kpool_timer_add(struct kpool_shard *shard, struct kpool_delayed_task *delayed)
{
	struct kpool_timers *timers = kpool_timers_of(shard);

	if (unlikely(timers->nr_unsorted == KPOOL_MAX_UNSORTED))
		kpool_sort(timers);
	delayed->task.place = KPOOL_AT_TIMER;
	delayed->armed_epoch = shard->epochs.open;
	delayed->sorted = false;
	list_add_tail(&delayed->task.node, &timers->unsorted);
	timers->nr_unsorted++;

	if (!delayed->relative) {
		kpool_sort_by(timers, delayed->timer.expires);
	} else if (unlikely(!timers->any_relative)) {
		timers->any_relative = true;
		kpool_sort_by(timers, ktime_get() + KPOOL_LONG_SLACK);
	}
}

/* The timer is left as it is, and may fire for nothing. */
void kpool_timer_del(struct kpool_shard *shard, struct kpool_delayed_task *delayed)
{
	struct kpool_timers *timers = kpool_timers_of(shard);

	if (delayed->sorted) {
		timerqueue_del(&timers->sorted, &delayed->timer);
	} else {
		list_del(&delayed->task.node);
		timers->nr_unsorted--;
	}
}

static struct kpool_delayed_task *kpool_first_sorted(struct kpool_timers *timers)
{
	struct timerqueue_node *node = timerqueue_getnext(&timers->sorted);

	return node ? container_of(node, struct kpool_delayed_task, timer) : NULL;
}

/* The one with the earliest deadline, or NULL. */
struct kpool_delayed_task *kpool_timer_first(struct kpool_shard *shard)
{
	kpool_sort(kpool_timers_of(shard));
	return kpool_first_sorted(kpool_timers_of(shard));
}

/* Take in a claimed task that is nowhere, room or not. The unlock must notify. */
void kpool_fall_due(struct kpool_shard *shard, struct kpool_task *task, bool late)
{
	kpool_shard_enter(shard, task);
	kpool_shard_enqueue(shard, task, kpool_level_of(task));
	kpool_count_follow_up(shard->base->pool, task, late);
}

static bool kpool_armed_in_drain(struct kpool *pool, const struct kpool_delayed_task *delayed)
{
	return READ_ONCE(pool->drain.waiters) &&
	       (s32)(delayed->armed_epoch - READ_ONCE(pool->drain.epoch)) >= 0;
}

/* Returns when to come again. */
static ktime_t kpool_fire(struct kpool_shard *shard)
{
	struct kpool_timers *timers = kpool_timers_of(shard);
	unsigned int batch = KPOOL_DUE_BATCH;
	struct kpool_delayed_task *delayed;
	ktime_t now = ktime_get(), then;

	if (timers->sort_at <= now)
		kpool_sort(timers);
	while ((delayed = kpool_first_sorted(timers)) && delayed->timer.expires <= now) {
		if (!batch--) {
			then = ktime_get();
			return then + max_t(ktime_t, then - now, KPOOL_DUE_PAUSE_NS);
		}
		kpool_timer_del(shard, delayed);
		kpool_fall_due(shard, &delayed->task, kpool_armed_in_drain(shard->base->pool, delayed));
	}
	return delayed ? min(delayed->timer.expires, timers->sort_at) : timers->sort_at;
}

static enum hrtimer_restart kpool_timer_fn(struct hrtimer *timer)
{
	struct kpool_part *part = container_of(timer, struct kpool_part, timers.timer);
	struct kpool_shard *shard = &part->shard;

	kpool_shard_lock(shard);
	/* After a shutdown, its caller sees to the deadlines. */
	if (kpool_state(shard->base->pool) == KPOOL_RUNNING)
		kpool_arm(&part->timers, kpool_fire(shard));	/* HRTIMER_RESTART would race */
	kpool_shard_unlock_and_notify(shard);
	return HRTIMER_NORESTART;
}

/* Without touching a task. */
void kpool_timers_forget(struct kpool_timers *timers)
{
	timerqueue_init_head(&timers->sorted);
	INIT_LIST_HEAD(&timers->unsorted);
	INIT_LIST_HEAD(&timers->series);
	timers->nr_unsorted = 0;
	timers->sort_at = KTIME_MAX;
	timers->armed = KTIME_MAX;
}

void kpool_timers_init(struct kpool_timers *timers)
{
	kpool_timers_forget(timers);
	hrtimer_setup(&timers->timer, kpool_timer_fn, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
}

/* Make a claimed task one of a series, or not. */
void kpool_series_mark(struct kpool_shard *shard, struct kpool_task *task, bool periodic)
{
	if (periodic == !!(task->flags & KPOOL_TASK_SERIES))
		return;
	task->flags ^= KPOOL_TASK_SERIES;
	if (periodic)
		list_add_tail(&kpool_as_delayed(task)->series, &kpool_timers_of(shard)->series);
	else
		list_del(&kpool_as_delayed(task)->series);
}

/* Make the run that @task is in the last of its series. */
void kpool_series_stop(struct kpool_shard *shard, struct kpool_task *task)
{
	kpool_set_again(shard, task, false);
	kpool_series_mark(shard, task, false);
	kpool_let_go(shard, kpool_busy_find(&shard->busy, task));
}

/* The whole series is one submit, so the task stays pending. */
static bool kpool_series_begin(struct kpool_shard *shard, struct kpool_run *run)
{
	kpool_as_delayed(run->task)->moved = false;
	kpool_as_delayed(run->task)->again = false;
	return true;
}

/* The next deadline after @now: a fixed rate keeps its phase, and skips what it missed. */
static ktime_t kpool_next_period(const struct kpool_delayed_task *delayed, ktime_t now)
{
	ktime_t last = delayed->timer.expires;

	if (!delayed->fixed_rate)
		return now + delayed->period;
	if (now < last)		/* It was made to run early. */
		return last;
	return last + (div64_u64(now - last, delayed->period) + 1) * delayed->period;
}

/* It falls due, but stays in the flush epoch in which it was asked for. */
static void kpool_run_again(struct kpool_shard *shard, struct kpool_task *task)
{
	u32 asked = task->epoch;

	kpool_fall_due(shard, task, READ_ONCE(shard->base->pool->drain.waiters));
	kpool_epoch_leave(&shard->epochs, &shard->base->flushers, task->epoch);
	task->epoch = asked;
}

static bool kpool_series_finish(struct kpool_shard *shard, struct kpool_run *run)
{
	struct kpool_delayed_task *delayed = kpool_as_delayed(run->task);
	struct kpool *pool = shard->base->pool;

	if ((run->flags & KPOOL_RUN_KEEPS) && kpool_state(pool) != KPOOL_RUNNING)
		kpool_series_stop(shard, run->task);
	if (!(run->flags & KPOOL_RUN_KEEPS)) {
		run->result = -ECANCELED;
		return true;
	}

	/* It goes in behind the tasks that are staged. */
	if (shard->staging_open)
		kpool_shard_fetch(shard, false);
	kpool_series_mark(shard, run->task, delayed->period);
	if (delayed->again) {
		kpool_run_again(shard, run->task);
	} else {
		if (!delayed->moved)
			delayed->timer.expires = kpool_next_period(delayed, ktime_get());
		kpool_timer_add(shard, delayed);
	}
	return false;
}

const struct kpool_owner_ops kpool_series_ops = {
	.begin = kpool_series_begin,
	.finish = kpool_series_finish,
};
