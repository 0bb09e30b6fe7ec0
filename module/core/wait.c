// SPDX-License-Identifier: GPL-2.0
/* Sleeping until another thread says so, and the waiters of tasks. */

#include <linux/sched/signal.h>

#include "wait.h"

/* For a waiter that is off its list, and is not to be woken. */
void kpool_give_up_wait(struct kpool_waiter *waiter)
{
	if (waiter->counted)
		atomic_dec(waiter->counted);
}

/* @waiter is off its list. That list's lock is an RCU read side, which keeps the thread. */
void kpool_end_wait(struct kpool_waiter *waiter)
{
	struct task_struct *thread = waiter->thread;

	kpool_give_up_wait(waiter);
	/*
	 * Pairs with kpool_wait_ended(): the waiter then sees all that the task did,
	 * and we are done with its stack.
	 */
	if (atomic_xchg(&waiter->state, KPOOL_WAITER_ENDED) & KPOOL_WAITER_ASLEEP)
		wake_up_process(thread);
}

/*
 * Leaves the time that remains in *@timeout. After an error the waiter is still listed,
 * unless its list's lock shows that the wait has ended after all.
 *
 * The sleep is never freezable, even on a pool that is: the caller may hold a lock that
 * suspend needs, and a suspend that gives up does less harm than one that never resumes.
 */
int kpool_sleep(struct kpool_waiter *waiter, unsigned int state, long *timeout)
{
	int err = 0;

	while (!err && !kpool_wait_ended(waiter)) {
		__set_current_state(state);
		/* Its barrier puts that before the flag, for the wake-up that the flag brings. */
		if (atomic_fetch_or(KPOOL_WAITER_ASLEEP, &waiter->state) & KPOOL_WAITER_ENDED)
			break;
		if (signal_pending_state(state, current))
			err = -EINTR;
		else if (*timeout <= 0)
			err = -ETIMEDOUT;
		else
			*timeout = schedule_timeout(*timeout);
	}
	__set_current_state(TASK_RUNNING);
	return err;
}

static struct kpool_task_waiter *kpool_as_task_waiter(const struct rb_node *rb)
{
	return rb_entry(rb, struct kpool_task_waiter, rb);
}

static int kpool_compare_task(const void *task, const struct rb_node *rb)
{
	const void *other = kpool_as_task_waiter(rb)->task;

	return task < other ? -1 : task > other;
}

static bool kpool_task_waiter_less(struct rb_node *a, const struct rb_node *b)
{
	return kpool_compare_task(kpool_as_task_waiter(a)->task, b) < 0;
}

void kpool_wait_on_task(struct rb_root *waiters, struct kpool_task_waiter *wait,
			struct kpool_task *task)
{
	wait->task = task;
	task->flags |= KPOOL_TASK_WAITED;
	rb_add(&wait->rb, waiters, kpool_task_waiter_less);
}

void kpool_wait_on_run(struct kpool_task_waiter *wait, struct kpool_run *run)
{
	hlist_add_head(&wait->node, &run->waiters);
}

void kpool_leave_task_wait(struct rb_root *waiters, struct kpool_task_waiter *wait)
{
	if (wait->task)
		rb_erase(&wait->rb, waiters);
	else
		hlist_del(&wait->node);
	kpool_give_up_wait(&wait->waiter);
}

/* Move those who wait for the pending @task: @all of them, or those who wait for one run. */
void kpool_move_task_waits(struct rb_root *waiters, const struct kpool_task *task,
			   struct hlist_head *to, bool all)
{
	struct rb_node *rb = rb_find_first(task, waiters, kpool_compare_task);

	while (rb) {
		struct kpool_task_waiter *wait = kpool_as_task_waiter(rb);

		rb = rb_next_match(task, rb, kpool_compare_task);
		if (all || wait->one_run) {
			rb_erase(&wait->rb, waiters);
			wait->task = NULL;
			hlist_add_head(&wait->node, to);
		}
	}
}

void kpool_end_all_task_waits(struct rb_root *waiters)
{
	struct rb_node *rb;

	while ((rb = waiters->rb_node)) {
		rb_erase(rb, waiters);
		kpool_end_wait(&kpool_as_task_waiter(rb)->waiter);
	}
}

void kpool_end_task_waits(struct hlist_head *waiters)
{
	struct kpool_task_waiter *wait;
	struct hlist_node *next;

	hlist_for_each_entry_safe(wait, next, waiters, node) {
		hlist_del(&wait->node);
		kpool_end_wait(&wait->waiter);
	}
}
