// SPDX-License-Identifier: GPL-2.0
/*
 * The smallest useful driver: a timer interrupt hands each tick to a pool, whose
 * workers may sleep. Loading it runs 100 ticks and logs the result.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/kpool.h>
#include <linux/module.h>

/* Only for hrtimer_setup() and its like on older kernels. */
#include "module/compat.h"

#define TICKS		100
#define TICK_MS		1

static struct kpool *pool;
static struct kpool_task ticks[TICKS];
static struct hrtimer timer;
static DECLARE_COMPLETION(last_tick);
static unsigned int fired, from_interrupt;

/* In a worker, and slower than the timer, so that ticks overlap. */
static int handle_tick(struct kpool_task *task)
{
	fsleep(3 * TICK_MS * USEC_PER_MSEC);
	return 0;
}

/* In the interrupt: no allocation, no sleep, and a full pool would say -EAGAIN. */
static enum hrtimer_restart timer_fired(struct hrtimer *hrtimer)
{
	struct kpool_task *task = &ticks[fired++];

	kpool_task_init(task, handle_tick, NULL);
	if (!kpool_execute_atomic(pool, task) && in_interrupt())
		from_interrupt++;

	if (fired == TICKS) {
		complete(&last_tick);
		return HRTIMER_NORESTART;
	}
	hrtimer_forward_now(hrtimer, ms_to_ktime(TICK_MS));
	return HRTIMER_RESTART;
}

static int __init kpool_timer_init(void)
{
	const struct kpool_config config = KPOOL_FIXED(4, TICKS);
	struct kpool_stats stats;

	pool = kpool_create(&config, "timer");
	if (IS_ERR(pool))
		return PTR_ERR(pool);

	hrtimer_setup(&timer, timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	hrtimer_start(&timer, ms_to_ktime(TICK_MS), HRTIMER_MODE_REL);
	wait_for_completion(&last_tick);
	hrtimer_cancel(&timer);
	kpool_flush(pool);

	kpool_get_stats(pool, &stats);
	pr_info("%u ticks submitted from a timer interrupt, %llu run by %u workers, %llu rejected\n",
		from_interrupt, stats.completed, stats.largest_pool_size, stats.rejected);
	return 0;
}

static void __exit kpool_timer_exit(void)
{
	kpool_destroy(pool);
}

module_init(kpool_timer_init);
module_exit(kpool_timer_exit);
MODULE_DESCRIPTION("kpool example: submitting from a timer interrupt");
MODULE_LICENSE("GPL");
