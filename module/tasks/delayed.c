// SPDX-License-Identifier: GPL-2.0
/* Delayed and periodic tasks, on top of the core's deadlines. */

#include <linux/export.h>
#include <linux/ktime.h>

#include "../core/core.h"

static int kpool_schedule_checked(struct kpool *pool, struct kpool_delayed_task *delayed,
				  ktime_t delay, ktime_t period, bool fixed_rate)
{
	if (delay < 0 || delay > KPOOL_MAX_DELAY || period > KPOOL_MAX_DELAY)
		return -EINVAL;
	return kpool_arm(pool, delayed, ktime_get() + delay, period, fixed_rate);
}

/**
 * kpool_schedule() - submit a task after a delay
 * @pool: the pool
 * @delayed: the task
 * @delay: 0 to %KPOOL_MAX_DELAY, on the monotonic clock; see ms_to_ktime()
 *
 * When it is due the task is admitted like any other, but never refused: a full
 * queue takes it all the same. A shutdown before then ends it with %-ECANCELED.
 *
 * If the task is pending on @pool already, due or not, that submit is moved to the
 * new time, and stops being periodic. One that is queued keeps its place if @delay is 0.
 *
 * Context: Wherever wake_up() may be called. Calls no callback.
 * Return: 0 for a new submit; %KPOOL_MOVED; %-EINVAL for a bad @delay; or
 * %-ESHUTDOWN, %-ECANCELED or %-EXDEV as from kpool_execute().
 */
int kpool_schedule(struct kpool *pool, struct kpool_delayed_task *delayed, ktime_t delay)
{
	return kpool_schedule_checked(pool, delayed, delay, 0, false);
}
EXPORT_SYMBOL_GPL(kpool_schedule);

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
	return period > 0 ? kpool_schedule_checked(pool, delayed, delay, period, true) : -EINVAL;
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
	return period > 0 ? kpool_schedule_checked(pool, delayed, delay, period, false) : -EINVAL;
}
EXPORT_SYMBOL_GPL(kpool_schedule_with_fixed_delay);
