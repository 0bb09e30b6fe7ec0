// SPDX-License-Identifier: GPL-2.0
/*
 * Tasks that wait for a deadline. They are sorted under the pool's lock, and one
 * timer of the pool serves the earliest. No timer points to a task, so a cancel
 * has none to wait for, and a task that it returns can be freed at once.
 */

#include <linux/math64.h>

#include "pool.h"

/* So many tasks fall due in one interrupt, and the rest this much later. */
#define KPOOL_DUE_BATCH		128
#define KPOOL_DUE_PAUSE_NS	(20 * NSEC_PER_USEC)

struct kpool_delayed_task *kpool_next_delayed(struct kpool *pool)
{
	struct timerqueue_node *node = timerqueue_getnext(&pool->deadlines);

	return node ? container_of(node, struct kpool_delayed_task, timer) : NULL;
}

static void kpool_set_deadline(struct kpool *pool, struct kpool_delayed_task *delayed)
{
	delayed->moved = false;
	delayed->task.periodic = !!delayed->period;
	delayed->task.place = KPOOL_AT_TIMER;
	timerqueue_init(&delayed->timer);
	if (timerqueue_add(&pool->deadlines, &delayed->timer))
		hrtimer_start(&pool->deadline_timer, delayed->timer.expires, HRTIMER_MODE_ABS);
}

void kpool_fall_due(struct kpool *pool, struct kpool_delayed_task *delayed)
{
	timerqueue_del(&pool->deadlines, &delayed->timer);
	kpool_accept(pool, &delayed->task, kpool_find_run(pool, &delayed->task));
}

enum hrtimer_restart kpool_deadline_timer(struct hrtimer *timer)
{
	struct kpool *pool = container_of(timer, struct kpool, deadline_timer);
	unsigned long flags = kpool_lock_irqsave(pool);
	unsigned int batch = KPOOL_DUE_BATCH;
	struct kpool_delayed_task *delayed;
	ktime_t now = ktime_get();

	/* After a shutdown, its caller sees to the deadlines. */
	while (pool->state == KPOOL_RUNNING && (delayed = kpool_next_delayed(pool))) {
		ktime_t expires = delayed->timer.expires;

		if (expires > now || !batch--) {
			/* Not HRTIMER_RESTART, which would race with kpool_set_deadline(). */
			hrtimer_start(timer, expires > now ? expires :
				      ktime_get() + KPOOL_DUE_PAUSE_NS, HRTIMER_MODE_ABS);
			break;
		}
		kpool_fall_due(pool, delayed);
	}
	kpool_unlock_irqrestore(pool, flags);
	return HRTIMER_NORESTART;
}

/* The next deadline after @now: a fixed rate keeps its phase, and skips what it missed. */
static ktime_t kpool_next_period(const struct kpool_delayed_task *delayed, ktime_t now)
{
	ktime_t last = delayed->timer.expires;

	if (!delayed->fixed_rate)
		return now + delayed->period;
	return last + (div64_u64(now - last, delayed->period) + 1) * delayed->period;
}

/* A periodic task's run is over, and the series goes on. */
void kpool_repeat(struct kpool *pool, struct kpool_task *task)
{
	struct kpool_delayed_task *delayed = kpool_as_delayed(task);

	if (!delayed->moved)
		delayed->timer.expires = kpool_next_period(delayed, ktime_get());
	kpool_set_deadline(pool, delayed);
}

/* Claim @task, or find it ours already: 0, KPOOL_MOVED, or why it is refused. */
static int kpool_claim_to_arm(struct kpool *pool, struct kpool_task *task, struct kpool_run *run)
{
	int err = kpool_drain_refuses(pool) ? -ECANCELED : kpool_vet(pool, task, run);

	if (err == -EBUSY)
		return pool->state == KPOOL_RUNNING ? KPOOL_MOVED : -ESHUTDOWN;
	if (err)
		return err;
	return kpool_claim(pool, task) ? 0 : -EXDEV;
}

/* Give a claimed task the deadline that is in its timer node. */
static void kpool_arm_claimed(struct kpool *pool, struct kpool_delayed_task *delayed,
			      struct kpool_run *run, bool moved)
{
	bool due = delayed->timer.expires <= ktime_get();
	struct kpool_task *task = &delayed->task;

	if (moved && task->place == KPOOL_AT_REPEAT) {
		delayed->moved = true;
		return;
	}

	delayed->moved = false;
	task->periodic = !!delayed->period;
	if (moved) {
		/* Due before and due now: it keeps its place in the queue, and in a flush. */
		if (due && task->place != KPOOL_AT_TIMER)
			return;
		kpool_withdraw(pool, task, run);
		kpool_rebalance(pool);
	}
	if (due)
		kpool_accept(pool, task, run);
	else
		kpool_set_deadline(pool, delayed);
}

int kpool_arm(struct kpool *pool, struct kpool_delayed_task *delayed, ktime_t deadline,
	      ktime_t period, bool fixed_rate)
{
	struct kpool_task *task = &delayed->task;
	unsigned long flags = kpool_lock_irqsave(pool);
	struct kpool_run *run = kpool_find_run(pool, task);
	int ret = kpool_claim_to_arm(pool, task, run);

	if (ret < 0) {
		kpool_count_refusal(pool, task, ret);
	} else {
		/* Taking a node out of the tree compares no keys, so this may come first. */
		delayed->timer.expires = deadline;
		delayed->period = period;
		delayed->fixed_rate = fixed_rate;
		kpool_arm_claimed(pool, delayed, run, ret == KPOOL_MOVED);
	}
	kpool_unlock_irqrestore(pool, flags);
	return ret;
}
