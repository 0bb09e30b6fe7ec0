/* SPDX-License-Identifier: GPL-2.0 */
/* A worker thread. */
#ifndef KPOOL_WORKER_H
#define KPOOL_WORKER_H

#include <linux/freezer.h>

#include "context.h"
#include "shard.h"

/* Once the thread runs, only it writes these; but see kpool_hand_over(). */
struct kpool_worker {
	struct kpool_context context;	/* ->run.task is NULL between tasks */
	struct kpool_shard *home;	/* where it sleeps; in a local pool, its CPU's */
	struct kpool_attr attr;
	int attention;			/* the last of the pool's that it paid */
	u32 generation;			/* see kpool_threads_add_spare() */
	int error;			/* why it could not join the pool's cgroup */
	struct kpool_spin spin;
	enum kpool_worker_state stage;	/* STARTING, IDLE (at work or not), EXITING */
	struct list_head exited;
	struct list_head node;		/* the manager's */

	/* Under the home's lock. Its neighbours in the wait queue write to it too. */
	struct kpool_sleeper sleeper ____cacheline_aligned_in_smp;
};

/* What may keep it from beginning a task. Under the lock of the shard that it serves. */
static __always_inline bool kpool_worker_is_called(struct kpool_worker *worker)
{
	return atomic_read(&worker->context.base->threads.attention) != worker->attention;
}

static inline bool kpool_worker_may_find_task(struct kpool_worker *worker)
{
	const struct kpool_shard *shard = worker->context.shard;

	return shard->queue.runnable || shard->staging_open || kpool_worker_is_called(worker);
}

/* With no task to take, going to sleep gives up the CPU too, and saves coming back for that. */
static __always_inline bool kpool_worker_must_yield(struct kpool_worker *worker)
{
	struct task_struct *thread = worker->context.run.thread;
	unsigned long flags = read_task_thread_flags(thread);

	if (unlikely(flags & (_TIF_NEED_RESCHED | _TIF_SIGPENDING)) &&
	    ((flags & _TIF_SIGPENDING) || kpool_worker_may_find_task(worker)))
		return true;
	return freezing(thread) || kpool_attr_differs(&worker->attr, thread);
}

struct kpool_worker *kpool_worker_create(struct kpool_shard *home, unsigned int id, u32 generation);
void kpool_worker_destroy(struct kpool_worker *worker);

/* hand_over.c */
struct task_struct *kpool_hand_over(struct kpool_shard *shard, struct kpool_task *task);

#endif /* KPOOL_WORKER_H */
