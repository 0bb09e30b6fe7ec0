// SPDX-License-Identifier: GPL-2.0
/* A pool as an object: its making, its references and its end. */

#include <linux/export.h>
#include <linux/slab.h>

#include "pool.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

const char KPOOL_LAYOUT;
EXPORT_SYMBOL_GPL(KPOOL_LAYOUT);

void kpool_get(struct kpool *pool)
{
	refcount_inc(&pool->refs);
}

void kpool_put(struct kpool *pool)
{
	if (!refcount_dec_and_test(&pool->refs))
		return;
	free_cpumask_var(pool->cpus);
	free_cpumask_var(pool->asked_cpus);
	kfree(pool->idle_since);
	kfree(pool->busy);
	kfree(pool);
}

struct kpool *kpool_alloc(const struct kpool_config *config, const char *name,
			  enum kpool_owner owner, const char **why)
{
	struct kpool *pool = kzalloc(sizeof(*pool), GFP_KERNEL);
	int err = -ENOMEM;

	if (!pool)
		return ERR_PTR(-ENOMEM);

	refcount_set(&pool->refs, 1);
	strscpy(pool->name, name, sizeof(pool->name));
	pool->owner = owner;
	mutex_init(&pool->mutex);
	init_waitqueue_head(&pool->idle);
	init_waitqueue_head(&pool->events);
	INIT_LIST_HEAD(&pool->line);
	pool->queue = &pool->line;
	spin_lock_init(&pool->intake.lock);
	INIT_LIST_HEAD(&pool->intake.tasks);
	INIT_LIST_HEAD(&pool->parked);
	INIT_LIST_HEAD(&pool->doomed);
	INIT_LIST_HEAD(&pool->blocked);
	INIT_LIST_HEAD(&pool->flushers);
	INIT_LIST_HEAD(&pool->workers);
	INIT_LIST_HEAD(&pool->leavers);
	timerqueue_init_head(&pool->deadlines);
	hrtimer_setup(&pool->deadline_timer, kpool_deadline_timer, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS);
	timer_setup(&pool->expiry_timer, kpool_expiry_timer, 0);
	INIT_DELAYED_WORK(&pool->manager, kpool_manager);
	INIT_DELAYED_WORK(&pool->watchdog, kpool_watchdog);

	if (zalloc_cpumask_var(&pool->cpus, GFP_KERNEL) &&
	    zalloc_cpumask_var(&pool->asked_cpus, GFP_KERNEL))
		err = kpool_init_config(pool, config, why);
	if (err) {
		kpool_put(pool);
		return ERR_PTR(err);
	}
	return pool;
}

/* Whether the first thread start has ended, and in *@err how. */
static bool kpool_first_start_ended(struct kpool *pool, int *err)
{
	bool ended;

	kpool_lock(pool);
	ended = pool->threads || pool->spawn_error;
	*err = pool->threads ? 0 : pool->spawn_error;
	kpool_unlock(pool);
	return ended;
}

int kpool_start(struct kpool *pool)
{
	int err = kpool_watch_cpus(pool);

	if (err || !(pool->fixed_flags & KPOOL_MEM_RECLAIM))
		return err;

	kpool_lock(pool);
	kpool_add_worker(pool);
	kpool_unlock(pool);
	___wait_event(pool->events, kpool_first_start_ended(pool, &err),
		      kpool_sleep_state(pool, TASK_UNINTERRUPTIBLE), 0, 0, schedule());
	if (err) {
		/* Its owner never gets this pool, and must not hear of its end. */
		pool->hooks.terminated = NULL;
		kpool_retire(pool);
	}
	return err;
}

/*
 * What may still be using a terminated pool, and why it is gone afterwards:
 *
 * - Workers, tasks in their submitter, done, the reject hook and shutdown calls
 *   all hold off termination.
 * - Whoever set TERMINATED may still hold the lock; taking it waits for that. A
 *   submitter that is past its last unlock touches only a task_struct.
 * - The timers and work items are cancelled here. Only a pool with a task or a
 *   worker arms them.
 * - Waiters and blocked submitters that have yet to wake up hold references.
 */
void kpool_retire(struct kpool *pool)
{
	kpool_shutdown(pool);
	kpool_await_termination(pool, MAX_SCHEDULE_TIMEOUT);
	kpool_lock(pool);
	kpool_unlock(pool);

	hrtimer_cancel(&pool->deadline_timer);
	timer_delete_sync(&pool->expiry_timer);
	cancel_delayed_work_sync(&pool->manager);
	cancel_delayed_work_sync(&pool->watchdog);
	kpool_unwatch_cpus(pool);
}

/**
 * kpool_name() - a pool's name
 * @pool: the pool
 *
 * Context: Any.
 * Return: The name, valid until the pool is destroyed.
 */
const char *kpool_name(const struct kpool *pool)
{
	return pool->name;
}
EXPORT_SYMBOL_GPL(kpool_name);

/**
 * kpool_data() - the data pointer that a pool was created with
 * @pool: the pool
 *
 * Context: Any.
 * Return: The data field of its struct kpool_config.
 */
void *kpool_data(const struct kpool *pool)
{
	return pool->config.data;
}
EXPORT_SYMBOL_GPL(kpool_data);

enum kpool_owner kpool_owner(const struct kpool *pool)
{
	return pool->owner;
}

unsigned int kpool_fixed_flags(const struct kpool *pool)
{
	return pool->fixed_flags;
}

wait_queue_head_t *kpool_events(struct kpool *pool)
{
	return &pool->events;
}

int kpool_subscribe(struct kpool *pool, struct wait_queue_entry *entry)
{
	if (!atomic_add_unless(&pool->subscribers, 1, KPOOL_MAX_CLIENTS))
		return -EUSERS;
	add_wait_queue(&pool->events, entry);
	return 0;
}

void kpool_unsubscribe(struct kpool *pool, struct wait_queue_entry *entry)
{
	remove_wait_queue(&pool->events, entry);
	atomic_dec(&pool->subscribers);
}

int kpool_core_init(void)
{
	int err;

	/* Not freezable: pools that are not must be able to grow during suspend. */
	kpool_wq = alloc_workqueue("kpool", WQ_UNBOUND, 0);
	if (!kpool_wq)
		return -ENOMEM;
	err = kpool_attr_init();
	if (err)
		destroy_workqueue(kpool_wq);
	return err;
}

void kpool_core_exit(void)
{
	kpool_attr_exit();
	destroy_workqueue(kpool_wq);
}
