// SPDX-License-Identifier: GPL-2.0
/* The calls for delayed and periodic tasks. */

#include <linux/export.h>

#include "admit.h"

/* Here are the functions behind these. */
#undef kpool_schedule
#undef kpool_schedule_unless_pending
#undef kpool_schedule_at_fixed_rate
#undef kpool_schedule_with_fixed_delay

struct kpool_deadline {
	ktime_t delay, period;
	bool fixed_rate;
	bool unless_pending;
};

/* Claim @task, or find it ours already: 0, KPOOL_MOVED, or why it is refused. */
static int kpool_claim_to_arm(struct kpool_shard *shard, struct kpool_task *task, bool unless_pending)
{
	int err = kpool_task_check(task, kpool_task_state(task), shard->tag);

	if (err == -ESTALE || err == -EXDEV || (err == -EBUSY && unless_pending))
		return err;
	if (err == -EBUSY && (task->flags & KPOOL_TASK_MEMBER))
		return -EXDEV;
	return kpool_check_open(shard->base->pool) ?:
	       err == -EBUSY ? KPOOL_MOVED : kpool_task_claim(task, shard->tag);
}

/*
 * Give a claimed task its deadline; it is @moved if it was pending before.
 * Returns whether the tasks in hand have changed.
 */
static bool kpool_place_delayed(struct kpool_shard *shard, struct kpool_delayed_task *delayed,
				bool moved, ktime_t delay)
{
	struct kpool_task *task = &delayed->task;
	bool in_hand = moved && task->place != KPOOL_AT_TIMER, due = !delay;

	if (moved && !in_hand)
		kpool_timer_del(shard, delayed);
	if (delay || delayed->period || in_hand)
		kpool_timer_set(shard, delayed, delay);
	if (moved && task->place == KPOOL_AT_RUN) {
		delayed->moved = true;
		kpool_set_again(shard, task, due);
		return false;
	}
	kpool_series_mark(shard, task, delayed->period);
	/* Due before and due now: it keeps its place in the queue, and in a flush. */
	if (in_hand && due && task->place != KPOOL_AT_DROPPED)
		return false;

	if (in_hand) {
		kpool_withdraw(shard, task);
		kpool_pass_waits(shard, task, false);
	}
	if (due)
		kpool_fall_due(shard, task, kpool_caller_is_late(shard->base->pool));
	else
		kpool_timer_add(shard, delayed);
	return in_hand || due;
}

static int kpool_schedule_for(struct kpool *pool, struct kpool_delayed_task *delayed,
			      const struct kpool_deadline *deadline)
{
	struct kpool_task *task = &delayed->task;
	struct kpool_shard *shard;
	int ret;

	if (deadline->delay < 0 || deadline->delay > KPOOL_MAX_DELAY ||
	    deadline->period > KPOOL_MAX_DELAY)
		return -EINVAL;

	for (;;) {
		shard = kpool_lock_task(pool, task, kpool_shard_for(pool, -1));
		ret = kpool_claim_to_arm(shard, task, deadline->unless_pending);
		if (likely(ret >= 0))
			break;
		kpool_shard_unlock(shard);
		if (ret != -ESTALE)
			return kpool_refuse(pool, task, ret);
	}

	delayed->period = deadline->period;
	delayed->fixed_rate = deadline->fixed_rate;
	if (kpool_place_delayed(shard, delayed, ret == KPOOL_MOVED, deadline->delay))
		kpool_shard_unlock_and_notify(shard);
	else
		kpool_shard_unlock(shard);
	return ret;
}

/**
 * kpool_schedule() - submit a task after a delay
 * @pool: the pool
 * @delayed: the task
 * @delay: 0 to %KPOOL_MAX_DELAY, on the monotonic clock; see ms_to_ktime() and
 *	kpool_jiffies_to_ktime(). The compiler warns of a type that suggests jiffies.
 *
 * When it is due the task is admitted like any other, but never refused: a full
 * queue takes it all the same. A shutdown before then ends it with %-ECANCELED. It is
 * never early. In a stream of calls, a delay of a second or more may be 4 ms longer.
 *
 * If the task is pending on @pool already, due or not, that submit is moved to the
 * new time, and stops being periodic. One that is queued keeps its place if @delay is 0.
 *
 * Context: Wherever wake_up() may be called. Calls no callback.
 * Return: 0 for a new submit; %KPOOL_MOVED; %-EINVAL for a bad @delay; %-EXDEV if it is
 * pending in a group or on another pool; or %-ESHUTDOWN or %-ECANCELED as from
 * kpool_execute().
 */
int kpool_schedule(struct kpool *pool, struct kpool_delayed_task *delayed, ktime_t delay)
{
	return kpool_schedule_for(pool, delayed, &(struct kpool_deadline){ delay });
}
EXPORT_SYMBOL_GPL(kpool_schedule);

/**
 * kpool_schedule_unless_pending() - kpool_schedule() that leaves a pending task as it is
 * @pool: the pool
 * @delayed: the task
 * @delay: as for kpool_schedule()
 *
 * Context: Wherever wake_up() may be called. Calls no callback.
 * Return: As kpool_schedule(), but %-EBUSY in place of %KPOOL_MOVED.
 */
int kpool_schedule_unless_pending(struct kpool *pool, struct kpool_delayed_task *delayed,
				  ktime_t delay)
{
	return kpool_schedule_for(pool, delayed,
				  &(struct kpool_deadline){ delay, .unless_pending = true });
}
EXPORT_SYMBOL_GPL(kpool_schedule_unless_pending);

/**
 * kpool_schedule_at_fixed_rate() - run a task at regular times
 * @pool: the pool
 * @delayed: the task, which must not free itself in its run
 * @delay: until the first run, as for kpool_schedule()
 * @period: from one deadline to the next, 1 ns to %KPOOL_MAX_DELAY
 *
 * Runs never overlap, and deadlines that pass before a run has ended are skipped.
 * The series is one submit. It goes on whatever run returns, until a cancel or a
 * shutdown; unless a cancel returns true, done is then called, once, with
 * %-ECANCELED.
 *
 * Context: Wherever wake_up() may be called. Calls no callback.
 * Return: As kpool_schedule().
 */
int kpool_schedule_at_fixed_rate(struct kpool *pool, struct kpool_delayed_task *delayed,
				 ktime_t delay, ktime_t period)
{
	const struct kpool_deadline deadline = { delay, period, .fixed_rate = true };

	return period > 0 ? kpool_schedule_for(pool, delayed, &deadline) : -EINVAL;
}
EXPORT_SYMBOL_GPL(kpool_schedule_at_fixed_rate);

/**
 * kpool_schedule_with_fixed_delay() - run a task again and again, with pauses
 * @pool: the pool
 * @delayed: the task, which must not free itself in its run
 * @delay: until the first run, as for kpool_schedule()
 * @period: from the end of one run to the next deadline, 1 ns to %KPOOL_MAX_DELAY
 *
 * The series ends as that of kpool_schedule_at_fixed_rate() does.
 *
 * Context: Wherever wake_up() may be called. Calls no callback.
 * Return: As kpool_schedule().
 */
int kpool_schedule_with_fixed_delay(struct kpool *pool, struct kpool_delayed_task *delayed,
				    ktime_t delay, ktime_t period)
{
	const struct kpool_deadline deadline = { delay, period };

	return period > 0 ? kpool_schedule_for(pool, delayed, &deadline) : -EINVAL;
}
EXPORT_SYMBOL_GPL(kpool_schedule_with_fixed_delay);

static bool kpool_on_timer(struct kpool_shard *shard, struct kpool_task *task)
{
	return kpool_task_is_pending_on(task, shard->tag) && task->place == KPOOL_AT_TIMER;
}

/**
 * kpool_flush_delayed() - run a delayed task now, and wait for it
 * @pool: as for kpool_wait()
 * @delayed: the task, which the caller keeps alive meanwhile
 *
 * A task that waits for its deadline falls due. Then this waits for that one run and
 * its done, or for the one in progress: not for a new deadline, nor for the rest of a
 * series, which goes on.
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: 0; or %-EDEADLK or %-EXDEV as from kpool_wait().
 */
int kpool_flush_delayed(struct kpool *pool, struct kpool_delayed_task *delayed)
{
	struct kpool *found = pool ?: kpool_get_last(&delayed->task);
	struct kpool_shard *shard;

	if (found) {
		shard = kpool_lock_task(found, &delayed->task, NULL);
		/* After a shutdown, its caller sees to the deadlines. */
		if (kpool_on_timer(shard, &delayed->task) && kpool_state(found) == KPOOL_RUNNING) {
			kpool_timer_del(shard, delayed);
			kpool_fall_due(shard, &delayed->task, false);
		}
		kpool_shard_unlock_and_notify(shard);
		if (!pool)
			kpool_put(found);
	}
	return kpool_wait_for(pool, &delayed->task, TASK_UNINTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT,
			      KPOOL_WAIT_ONE_RUN);
}
EXPORT_SYMBOL_GPL(kpool_flush_delayed);

/**
 * kpool_time_remaining() - how long a delayed task has until its deadline
 * @delayed: the task, on any pool or none
 *
 * Context: Wherever wake_up() may be called.
 * Return: That time; 0 if it is due, in a run, or not pending.
 */
ktime_t kpool_time_remaining(struct kpool_delayed_task *delayed)
{
	struct kpool *pool = kpool_get_last(&delayed->task);
	struct kpool_shard *shard;
	ktime_t left = 0;

	if (!pool)
		return 0;
	shard = kpool_lock_task(pool, &delayed->task, NULL);
	if (kpool_on_timer(shard, &delayed->task))
		left = delayed->timer.expires - (delayed->relative ? 0 : ktime_get());
	kpool_shard_unlock(shard);
	kpool_put(pool);
	return max_t(ktime_t, left, 0);
}
EXPORT_SYMBOL_GPL(kpool_time_remaining);
