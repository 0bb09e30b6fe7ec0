// SPDX-License-Identifier: GPL-2.0
/*
 * The manager: one work item for each pool, which starts threads and joins those
 * that left. It may stall for as long as memory is short, so no task waits for it
 * while the pool has a thread.
 */

#include <linux/kthread.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "pool.h"

#define KPOOL_MIN_BACKOFF	DIV_ROUND_UP(HZ, 100)
#define KPOOL_MAX_BACKOFF	HZ

struct workqueue_struct *kpool_wq;

void kpool_kick_manager(struct kpool *pool)
{
	kpool_assert_locked(pool);
	mod_delayed_work(kpool_wq, &pool->manager, 0);
}

static bool kpool_backing_off(const struct kpool *pool)
{
	return pool->backoff && time_before(jiffies, pool->retry_at);
}

/* A thread has reached the worker loop, or with @err never will. */
void kpool_start_ended(struct kpool *pool, int err)
{
	pool->starting--;
	if (!err) {
		pool->threads++;
		pool->count.threads_created++;
		pool->backoff = 0;
	} else {
		pool->count.spawn_failures++;
		pool->spawn_error = err < 0 ? err : -EINVAL;
		/* Starts that fail together double the pause once. */
		if (!kpool_backing_off(pool)) {
			pool->backoff = clamp_t(unsigned long, 2 * pool->backoff,
						KPOOL_MIN_BACKOFF, KPOOL_MAX_BACKOFF);
			pool->retry_at = jiffies + pool->backoff;
		}
	}
	/* kpool_start() waits for a reclaim pool's first thread. */
	if (pool->fixed_flags & KPOOL_MEM_RECLAIM)
		wake_up_all(&pool->events);
}

static int kpool_create_thread(struct kpool *pool)
{
	struct kpool_worker *worker = kzalloc(sizeof(*worker), GFP_KERNEL);
	struct task_struct *thread;

	if (!worker)
		return -ENOMEM;
	thread = kthread_create(kpool_worker_main, worker, "kpool/%s:%u", pool->name,
				pool->next_worker_id);
	if (IS_ERR(thread)) {
		kfree(worker);
		return PTR_ERR(thread);
	}

	pool->next_worker_id++;
	worker->pool = pool;
	worker->run.thread = get_task_struct(thread);
	worker->run.on_worker = true;
	worker->stage = KPOOL_WORKER_STARTING;
	init_waitqueue_entry(&worker->wait, thread);
	wake_up_process(thread);
	return 0;
}

/* Each step does one thing, and returns false if there was nothing to do. */
static bool kpool_spawn_step(struct kpool *pool)
	__must_hold(&pool->idle.lock)
{
	int err;

	if (pool->threads + pool->starting >= pool->size)
		return false;
	if (kpool_backing_off(pool)) {
		queue_delayed_work(kpool_wq, &pool->manager,
				   max_t(long, pool->retry_at - jiffies, 1));
		return false;
	}

	pool->starting++;
	pool->unjoined++;
	kpool_unlock(pool);
	err = kpool_create_thread(pool);
	kpool_lock(pool);
	if (err) {
		pool->unjoined--;
		kpool_start_ended(pool, err);
	}
	return true;
}

static bool kpool_join_step(struct kpool *pool)
	__must_hold(&pool->idle.lock)
{
	struct kpool_worker *worker;

	worker = list_first_entry_or_null(&pool->leavers, struct kpool_worker, node);
	if (!worker)
		return false;
	list_del(&worker->node);
	kpool_unlock(pool);

	/* Returns only when the thread has left this module's code. */
	kthread_stop(worker->run.thread);
	put_task_struct(worker->run.thread);
	kfree(worker);
	cond_resched();

	kpool_lock(pool);
	pool->unjoined--;
	return true;
}

void kpool_manager(struct work_struct *work)
{
	struct kpool *pool = container_of(to_delayed_work(work), struct kpool, manager);

	kpool_lock(pool);
	/* Joins first: they free memory, and cannot pile up behind a stream of starts. */
	while (kpool_join_step(pool) || kpool_spawn_step(pool))
		;
	kpool_unlock(pool);
	kpool_try_terminate(pool);
}
