// SPDX-License-Identifier: GPL-2.0
/* The calls that concern a task alone. */

#include <linux/export.h>

#include "task.h"

/**
 * kpool_task_init() - set up a task
 * @task: the task, on the stack or anywhere else; not pending on any pool
 * @run: does the work
 * @done: is told the outcome, or NULL
 *
 * Context: Any.
 */
void kpool_task_init(struct kpool_task *task, int (*run)(struct kpool_task *),
		     void (*done)(struct kpool_task *, int result))
{
	kpool_debug_init(task);
	*task = (struct kpool_task)KPOOL_TASK_INIT(run, done);
}
EXPORT_SYMBOL_GPL(kpool_task_init);

/**
 * kpool_task_set_priority() - choose which tasks this one begins ahead of
 * @task: the task; a submit that is in the queue already keeps its place
 * @priority: %KPOOL_PRIORITY_LOW, %KPOOL_PRIORITY_NORMAL (as at first) or
 *	%KPOOL_PRIORITY_HIGH
 *
 * Higher priorities begin first, and in order within one. But a priority that has
 * been passed over %KPOOL_MAX_PASSED_OVER times gets a turn, so none starves. In a
 * local pool this holds for each CPU's queue.
 *
 * Context: Any.
 */
void kpool_task_set_priority(struct kpool_task *task, enum kpool_priority priority)
{
	if (!WARN_ON_ONCE(priority < KPOOL_PRIORITY_LOW || priority > KPOOL_PRIORITY_HIGH))
		WRITE_ONCE(task->priority, priority);
}
EXPORT_SYMBOL_GPL(kpool_task_set_priority);

/**
 * kpool_pending() - whether a task is accepted, on any pool, and has not begun
 * @task: the task
 *
 * A delayed task is pending while it waits. A periodic one, and one of an in-order or
 * collecting group, is pending in its run too. For the rest, as with work_pending(),
 * smp_mb() between the caller's writes and a true answer lets the coming run see them.
 *
 * Context: Any.
 * Return: What was so a moment ago.
 */
bool kpool_pending(const struct kpool_task *task)
{
	return kpool_task_state(task) & KPOOL_STATE_PENDING;
}
EXPORT_SYMBOL_GPL(kpool_pending);
