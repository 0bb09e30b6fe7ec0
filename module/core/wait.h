/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Waiters. One does not recheck a condition: whoever makes it true takes the waiter off its
 * list and ends the wait, under that list's lock.
 */
#ifndef KPOOL_WAIT_H
#define KPOOL_WAIT_H

#include <linux/rbtree.h>

#include "busy.h"

/* On the stack of the thread that waits. */
struct kpool_waiter {
	struct task_struct *thread;
	atomic_t *counted;	/* NULL, or lowered as soon as the wait is over */
	atomic_t state;
};

#define KPOOL_WAITER_ASLEEP	BIT(0)	/* or has been; else it needs no wake-up */
#define KPOOL_WAITER_ENDED	BIT(1)

/*
 * It hangs on what it waits for: the pending task, in its shard's tree, and then the busy
 * record. So the end of a task costs the same however many wait for others.
 */
struct kpool_task_waiter {
	struct kpool_waiter waiter;
	const struct kpool_task *task;	/* NULL once it is on a record */
	bool one_run;			/* waits for the next run, not for the whole submit */
	union {
		struct rb_node rb;
		struct hlist_node node;
	};
};

static inline bool kpool_wait_ended(struct kpool_waiter *waiter)
{
	if (!(atomic_read(&waiter->state) & KPOOL_WAITER_ENDED))
		return false;
	smp_acquire__after_ctrl_dep();	/* pairs with kpool_end_wait() */
	return true;
}

void kpool_end_wait(struct kpool_waiter *waiter);
void kpool_give_up_wait(struct kpool_waiter *waiter);
int kpool_sleep(struct kpool_waiter *waiter, unsigned int state, long *timeout);

void kpool_wait_on_task(struct rb_root *waiters, struct kpool_task_waiter *wait,
			struct kpool_task *task);
void kpool_wait_on_run(struct kpool_task_waiter *wait, struct kpool_run *run);
void kpool_leave_task_wait(struct rb_root *waiters, struct kpool_task_waiter *wait);
void kpool_move_task_waits(struct rb_root *waiters, const struct kpool_task *task,
			   struct hlist_head *to, bool all);
void kpool_end_all_task_waits(struct rb_root *waiters);
void kpool_end_task_waits(struct hlist_head *waiters);

#endif /* KPOOL_WAIT_H */
