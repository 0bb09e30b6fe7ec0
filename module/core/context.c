// SPDX-License-Identifier: GPL-2.0
/* Finding the calling thread's contexts, and what a running task may ask about itself. */

#include <linux/export.h>
#include <linux/kthread.h>
#include <linux/sched/signal.h>

#include "context.h"

#define KPOOL_CONTEXT_BITS	8

/* A thread has nowhere to note its inline contexts, so they are hashed by it, newest first. */
static struct kpool_context_bucket {
	spinlock_t lock;		/* nests inside any other */
	struct hlist_head contexts;
} ____cacheline_aligned_in_smp kpool_context_buckets[BIT(KPOOL_CONTEXT_BITS)];

static struct kpool_context_bucket *kpool_own_bucket(void)
{
	return &kpool_context_buckets[hash_ptr(current, KPOOL_CONTEXT_BITS)];
}

void kpool_context_setup(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(kpool_context_buckets); i++)
		spin_lock_init(&kpool_context_buckets[i].lock);
}

/* The function of every worker's kthread, by which it is known for one. */
int kpool_context_thread(void *data)
{
	struct kpool_context *context = data;

	return context->main(context);
}

struct kpool_context *kpool_current_worker(void)
{
	if (!(current->flags & PF_KTHREAD) || !in_task() ||
	    kthread_func(current) != kpool_context_thread)
		return NULL;
	return kthread_data(current);
}

/* The innermost, or NULL. */
struct kpool_context *kpool_current_context(void)
{
	struct kpool_context_bucket *bucket = kpool_own_bucket();
	struct kpool_context *context;
	unsigned long flags;

	/* No barrier: only our own entries matter, and we added those ourselves. */
	if (data_race(hlist_empty(&bucket->contexts)) || !in_task())
		return kpool_current_worker();

	spin_lock_irqsave(&bucket->lock, flags);
	hlist_for_each_entry(context, &bucket->contexts, node)
		if (context->run.thread == current)
			break;
	spin_unlock_irqrestore(&bucket->lock, flags);
	return context ?: kpool_current_worker();
}

void kpool_context_enter(struct kpool_context *context, struct kpool_base *base)
{
	struct kpool_context_bucket *bucket = kpool_own_bucket();
	struct kpool_context *outer = kpool_current_context();
	unsigned long flags;

	*context = (struct kpool_context){
		.base = base,
		.outer = outer,
		.depth = outer ? outer->depth + 1 : 1,
		.discarding = outer && outer->discarding,
	};
	kpool_run_init(&context->run, current, false);
	spin_lock_irqsave(&bucket->lock, flags);
	hlist_add_head(&context->node, &bucket->contexts);
	spin_unlock_irqrestore(&bucket->lock, flags);
}

void kpool_context_leave(struct kpool_context *context)
{
	struct kpool_context_bucket *bucket = kpool_own_bucket();
	unsigned long flags;

	spin_lock_irqsave(&bucket->lock, flags);
	hlist_del(&context->node);
	spin_unlock_irqrestore(&bucket->lock, flags);
}

/* Whether the caller is a worker of that pool, or in one of its callbacks. */
bool kpool_inside(const struct kpool_base *base)
{
	struct kpool_context *context;

	kpool_for_each_context(context)
		if (context->base == base)
			return true;
	return false;
}

/**
 * kpool_interrupted() - whether the calling task was asked to stop
 *
 * For a task that is running in its submitter, a signal to that thread counts too,
 * unless the pool has %KPOOL_MEM_RECLAIM.
 *
 * Context: Any; false outside a task's run.
 * Return: True from the interrupt until the run returns.
 */
bool kpool_interrupted(void)
{
	struct kpool_context *context = kpool_current_context();
	unsigned int flags = context ? READ_ONCE(context->run.flags) : 0;

	if (flags & KPOOL_RUN_INTERRUPTED)
		return true;
	return (flags & KPOOL_RUN_BODY) && !context->run.on_worker && task_sigpending(current) &&
	       !(context->base->flags & KPOOL_MEM_RECLAIM);
}
EXPORT_SYMBOL_GPL(kpool_interrupted);

/**
 * kpool_current_task() - the task whose run or done the caller is in
 *
 * Context: Any.
 * Return: The task, which may have freed itself by now; or NULL.
 */
struct kpool_task *kpool_current_task(void)
{
	struct kpool_context *context = kpool_current_context();

	return context ? context->run.task : NULL;
}
EXPORT_SYMBOL_GPL(kpool_current_task);

/**
 * kpool_worker_context() - what the worker_start hook stored for this worker
 * @pool: the pool that the calling task was submitted to
 *
 * Context: Any.
 * Return: The context; NULL if the caller is not a worker of @pool, or is a task
 * that is running in its submitter, whose own task may be using the context.
 */
void *kpool_worker_context(struct kpool *pool)
{
	struct kpool_context *context = kpool_current_context();

	return context && context->base->pool == pool ? context->private : NULL;
}
EXPORT_SYMBOL_GPL(kpool_worker_context);
