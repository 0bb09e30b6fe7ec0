// SPDX-License-Identifier: GPL-2.0
/* From a task to the pool and shard that it last went to, which may be gone; and references. */

#include <linux/bitfield.h>
#include <linux/export.h>
#include <linux/xarray.h>

#include "pool.h"

/* By id. A pool's memory is freed a grace period after it has left. */
static DEFINE_XARRAY_FLAGS(kpool_pools, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);
static u32 kpool_next_id;

/* Give a new pool its tag, and its first reference. */
int kpool_number(struct kpool *pool)
{
	u32 id;
	int err = xa_alloc_cyclic_irq(&kpool_pools, &id, pool, xa_limit_31b, &kpool_next_id,
				      GFP_KERNEL);

	if (err < 0)
		return err;
	pool->tag = FIELD_PREP(KPOOL_STATE_ID, id) |
		    FIELD_PREP(KPOOL_STATE_LOCAL, kpool_is_local(kpool_base(pool)));
	refcount_set(&pool->refs, 1);
	return 0;
}

void kpool_get(struct kpool *pool)
{
	refcount_inc(&pool->refs);
}

void kpool_put(struct kpool *pool)
{
	unsigned long flags;

	if (!refcount_dec_and_test(&pool->refs))
		return;
	xa_lock_irqsave(&kpool_pools, flags);
	__xa_erase(&kpool_pools, FIELD_GET(KPOOL_STATE_ID, pool->tag));
	xa_unlock_irqrestore(&kpool_pools, flags);
	queue_rcu_work(kpool_wq, &pool->free_work);
}

static struct kpool_shard *kpool_shard_in(struct kpool *pool, u64 state)
{
	return kpool_shard_for(pool, FIELD_GET(KPOOL_STATE_CPU, state));
}

/* Under RCU: the shard that a task's state names, or NULL. */
struct kpool_shard *kpool_shard_of(u64 state)
{
	struct kpool *pool = xa_load(&kpool_pools, FIELD_GET(KPOOL_STATE_ID, state));

	return pool && kpool_same_pool(state, pool->tag) ? kpool_shard_in(pool, state) : NULL;
}

/* A reference to the pool that @task last went to, or NULL. */
struct kpool *kpool_get_last(const struct kpool_task *task)
{
	struct kpool_shard *shard;
	struct kpool *pool;

	rcu_read_lock();
	shard = kpool_shard_of(kpool_task_state(task));
	pool = shard && refcount_inc_not_zero(&shard->base->pool->refs) ? shard->base->pool : NULL;
	rcu_read_unlock();
	if (!pool)
		smp_acquire__after_ctrl_dep();	/* its runs there; pairs with the last kpool_put() */
	return pool;
}

/* The task has been to another pool since, and so does not say where it runs in this one. */
static struct kpool_shard *kpool_find_running(struct kpool *pool, struct kpool_task *task)
{
	struct kpool_shard *shard;
	bool running;

	kpool_for_each_shard(shard, kpool_base(pool)) {
		__kpool_shard_lock(shard);
		running = kpool_busy_find(&shard->busy, task);
		__kpool_shard_unlock(shard);
		if (running)
			return shard;
	}
	return NULL;
}

static struct kpool_shard *kpool_guess_shard(struct kpool *pool, struct kpool_task *task,
					     u64 state, struct kpool_shard *wanted)
{
	if (pool->only || kpool_same_pool(state, pool->tag))
		return kpool_shard_in(pool, state);
	return (state & KPOOL_STATE_POOL ? kpool_find_running(pool, task) : NULL) ?:
	       wanted ?: kpool_shard_for(pool, -1);
}

/* See kpool_lock_task(). */
struct kpool_shard *kpool_chase_task(struct kpool *pool, struct kpool_task *task,
				     struct kpool_shard *wanted)
	__acquires(shard)
{
	for (;;) {
		u64 state = kpool_task_state(task);
		struct kpool_shard *shard = kpool_guess_shard(pool, task, state, wanted);

		kpool_shard_lock(shard);
		state = kpool_task_state(task);
		if (!kpool_same_pool(state, pool->tag))
			return shard;
		if (likely((state & KPOOL_STATE_SHARD) == shard->tag)) {
			if (likely(!wanted || wanted == shard) || kpool_busy_find(&shard->busy, task) ||
			    !kpool_task_move(task, state, wanted->tag))
				return shard;
			/* Only once, or two submitters could pass it to and fro. */
			wanted = NULL;
		}
		kpool_shard_unlock(shard);
	}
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
	return pool->manager.base.name;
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
	return pool->manager.base.flags;
}

enum kpool_state kpool_state(const struct kpool *pool)
{
	return smp_load_acquire(&pool->life.state);	/* see kpool_advance() */
}
