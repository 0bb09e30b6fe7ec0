/* SPDX-License-Identifier: GPL-2.0 */
/* The source is written for the newest kernel. This file fills in for older ones. */
#ifndef KPOOL_COMPAT_H
#define KPOOL_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/sched.h>
#include <linux/timer.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
#define timer_delete_sync del_timer_sync
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
/* Under another name, in case a stable kernel gains the real one. */
static inline void kpool_hrtimer_setup(struct hrtimer *timer,
				       enum hrtimer_restart (*function)(struct hrtimer *),
				       clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

static inline void kpool_hrtimer_setup_on_stack(struct hrtimer *timer,
						enum hrtimer_restart (*function)(struct hrtimer *),
						clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init_on_stack(timer, clock, mode);
	timer->function = function;
}

#define hrtimer_setup kpool_hrtimer_setup
#define hrtimer_setup_on_stack kpool_hrtimer_setup_on_stack
#endif

/* The member of struct platform_driver that takes a remove() with no result. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 11, 0)
#define platform_remove remove_new
#else
#define platform_remove remove
#endif

/* Until 6.5 a change of policy could wait for the cpusets' lock, and so for reclaim. */
#define KPOOL_POLICY_CHANGE_IS_SAFE	(LINUX_VERSION_CODE >= KERNEL_VERSION(6, 5, 0))

/* The time slice that the caller has asked for, or 0. */
static inline u64 kpool_own_slice(void)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
	if (READ_ONCE(current->se.custom_slice))
		return READ_ONCE(current->se.slice);
#endif
	return 0;
}

#endif /* KPOOL_COMPAT_H */
