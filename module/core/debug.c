// SPDX-License-Identifier: GPL-2.0
/* Naming a driver's mistakes. */

#include <linux/bottom_half.h>
#include <linux/debugobjects.h>
#include <linux/export.h>
#include <linux/printk.h>
#include <linux/sched/task_stack.h>

#include "task.h"

/* A driver that was built for another layout of the public structures does not load. */
const char KPOOL_LAYOUT;
EXPORT_SYMBOL_GPL(KPOOL_LAYOUT);

#ifdef CONFIG_DEBUG_OBJECTS
static void *kpool_debug_hint(void *task)
{
	return ((struct kpool_task *)task)->run;
}

/* debugobjects looks at freed memory again and again, until it has no active object. */
static bool kpool_debug_forget(void *task, enum debug_obj_state state)
{
	kpool_debug_idle(task);
	return true;
}

/* A pending task is being set up, and that has been reported. Tell kpool_debug_init(). */
static bool kpool_debug_still_pending(void *task, enum debug_obj_state state)
{
	atomic64_or(KPOOL_STATE_PENDING, &((struct kpool_task *)task)->state);
	return false;
}

static const struct debug_obj_descr kpool_task_descr = {
	.name = "kpool_task",
	.debug_hint = kpool_debug_hint,
	.fixup_init = kpool_debug_still_pending,
	.fixup_free = kpool_debug_forget,
};

static void kpool_debug_track(struct kpool_task *task)
{
	if (object_is_on_stack(task))
		debug_object_init_on_stack(task, &kpool_task_descr);
	else
		debug_object_init(task, &kpool_task_descr);
}

/* A task that a pool has stays known, or both this and its end would be reported as well. */
void kpool_debug_init(struct kpool_task *task)
{
	atomic64_set(&task->state, 0);
	kpool_debug_track(task);
	if (!kpool_task_state(task))
		debug_object_free(task, &kpool_task_descr);
}

void kpool_debug_pending(struct kpool_task *task)
{
	kpool_debug_track(task);
	debug_object_activate(task, &kpool_task_descr);
}

void kpool_debug_idle(struct kpool_task *task)
{
	debug_object_deactivate(task, &kpool_task_descr);
	debug_object_free(task, &kpool_task_descr);
}
#endif

#ifdef CONFIG_LOCKDEP
/* Not inline: a class must always be given the very same name. */
void kpool_function_map(struct lockdep_map *map, void *function)
{
	lockdep_init_map(map, "(kpool task)", function, 0);
}
#endif

/* All but a lock can be undone, so that the thread may go on. */
void kpool_report_leak(const char *pool, void *function, int locks)
{
	bool irqs = irqs_disabled(), preemption = preempt_count(), rcu = rcu_preempt_depth();

	if (irqs)
		local_irq_enable();
	while (softirq_count())
		local_bh_enable();
	while (rcu_preempt_depth())
		rcu_read_unlock();
	preempt_count_set(0);

	pr_err_ratelimited("%s: %ps returned with%s%s%s%s\n", pool, function,
			   locks > 0 ? " a lock held" : locks ? " another's lock released" : "",
			   rcu ? " RCU held" : "", preemption ? " preemption off" : "",
			   irqs ? " IRQs off" : "");
}
