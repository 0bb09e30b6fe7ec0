// SPDX-License-Identifier: GPL-2.0
/* Settings: checking them, and changing them in one step. */

#include <linux/export.h>
#include <linux/log2.h>
#include <linux/slab.h>
#include <linux/stringify.h>

#include "pool.h"

#define KPOOL_LIVE_FLAGS	(KPOOL_EAGER | KPOOL_CORE_TIMEOUT)
#define KPOOL_ALL_FLAGS		(2 * KPOOL_USER_SHUTDOWN - 1)
#define KPOOL_SET_ALL		(2 * KPOOL_SET_CPUMASK - 1)

/* The two tables whose length follows max_size. They grow, and never shrink. */
struct kpool_slots {
	unsigned int bits;
	struct hlist_head *busy;
	unsigned long *idle_since;
};

static const char *kpool_config_fault(const struct kpool_config *config, enum kpool_owner owner)
{
	if (!config->max_size || config->max_size > KPOOL_MAX_WORKERS)
		return "max_size must be 1 to " __stringify(KPOOL_MAX_WORKERS);
	if (config->core_size > config->max_size)
		return "core_size must be 0 to max_size";
	if (config->queue_capacity > KPOOL_MAX_CAPACITY &&
	    (config->queue_capacity != KPOOL_UNBOUNDED || owner != KPOOL_OWNER_DRIVER))
		return "queue_capacity must be 0 to 16777216";
	if (!config->keep_alive_ms && (config->flags & KPOOL_CORE_TIMEOUT))
		return "keep_alive_ms must be above 0 with core_timeout";
	if ((unsigned int)config->policy > KPOOL_BLOCK)
		return "policy must be abort, caller_runs, discard, discard_oldest or block";
	if (config->flags & ~KPOOL_ALL_FLAGS)
		return "flags has an unknown bit";
	if (config->nice < MIN_NICE || config->nice > MAX_NICE)
		return "nice must be -20 to 19";
	if (config->rt_priority >= MAX_RT_PRIO)
		return "rt_priority must be 0 to 99";
	if (config->rt_priority && config->nice)
		return "nice must be 0 with an rt_priority";
	if (config->cpumask && !cpumask_intersects(config->cpumask, cpu_possible_mask))
		return "cpumask must name a CPU of this machine";
	return NULL;
}

static void kpool_merge(struct kpool_config *to, const struct kpool_config *from,
			unsigned int fields)
{
	unsigned int flags = (fields & KPOOL_SET_EAGER ? KPOOL_EAGER : 0) |
			     (fields & KPOOL_SET_CORE_TIMEOUT ? KPOOL_CORE_TIMEOUT : 0);

	to->flags = (to->flags & ~flags) | (from->flags & flags);
	if (fields & KPOOL_SET_CORE_SIZE)
		to->core_size = from->core_size;
	if (fields & KPOOL_SET_MAX_SIZE)
		to->max_size = from->max_size;
	if (fields & KPOOL_SET_QUEUE_CAPACITY)
		to->queue_capacity = from->queue_capacity;
	if (fields & KPOOL_SET_KEEP_ALIVE)
		to->keep_alive_ms = from->keep_alive_ms;
	if (fields & KPOOL_SET_POLICY)
		to->policy = from->policy;
	if (fields & KPOOL_SET_STALL)
		to->stall_ms = from->stall_ms;
	if (fields & KPOOL_SET_PRIORITY) {
		to->nice = from->nice;
		to->rt_priority = from->rt_priority;
	}
	if (fields & KPOOL_SET_CPUMASK)
		to->cpumask = from->cpumask;
}

static void kpool_free_slots(struct kpool_slots *slots)
{
	kfree(slots->busy);
	kfree(slots->idle_since);
}

static int kpool_alloc_slots(struct kpool_slots *slots, unsigned int max_size)
{
	slots->bits = order_base_2(clamp_t(unsigned int, max_size, 8, KPOOL_MAX_WORKERS));
	slots->busy = kcalloc(BIT(slots->bits), sizeof(*slots->busy), GFP_KERNEL);
	slots->idle_since = kcalloc(BIT(slots->bits), sizeof(*slots->idle_since), GFP_KERNEL);
	if (slots->busy && slots->idle_since)
		return 0;
	kpool_free_slots(slots);
	return -ENOMEM;
}

/* Move the pool to the larger tables in @slots, and leave the old ones there. */
static void kpool_swap_slots(struct kpool *pool, struct kpool_slots *slots)
{
	struct hlist_node *next;
	struct kpool_run *run;
	unsigned int i;

	for (i = 0; i < pool->size - pool->active; i++)
		slots->idle_since[i] = *kpool_idle_since(pool, i);
	pool->idle_oldest = 0;
	swap(pool->idle_since, slots->idle_since);
	swap(pool->busy, slots->busy);
	swap(pool->slot_bits, slots->bits);

	for (i = 0; i < BIT(slots->bits); i++)
		hlist_for_each_entry_safe(run, next, &slots->busy[i], node)
			hlist_add_head(&run->node, kpool_bucket(pool, run->task));
}

int kpool_init_config(struct kpool *pool, const struct kpool_config *config, const char **why)
{
	struct kpool_slots slots;

	*why = kpool_config_fault(config, pool->owner);
	if (*why)
		return -EINVAL;
	if (kpool_alloc_slots(&slots, config->max_size))
		return -ENOMEM;

	pool->slot_bits = slots.bits;
	pool->busy = slots.busy;
	pool->idle_since = slots.idle_since;
	pool->fixed_flags = config->flags & ~KPOOL_LIVE_FLAGS;
	pool->config = *config;
	kpool_store_cpumask(pool, config->cpumask);
	if (config->cpumask)
		pool->config.cpumask = pool->asked_cpus;
	if (config->hooks) {
		pool->hooks = *config->hooks;
		pool->config.hooks = &pool->hooks;
	}
	return 0;
}

static void kpool_commit(struct kpool *pool, struct kpool_config *config, unsigned int fields,
			 struct kpool_slots *slots)
{
	struct kpool_worker *worker;

	if (fields & KPOOL_SET_CPUMASK) {
		kpool_store_cpumask(pool, config->cpumask);
		if (config->cpumask)
			config->cpumask = pool->asked_cpus;
	}

	kpool_lock(pool);
	if (slots->bits > pool->slot_bits)
		kpool_swap_slots(pool, slots);
	kpool_merge(&pool->config, config, fields);
	if ((fields & KPOOL_SET_STALL) && pool->outstanding)
		kpool_arm_watchdog(pool);
	else if (fields & KPOOL_SET_STALL)
		pool->watchdog_armed = false;
	pool->expiry_armed = false;
	kpool_rebalance(pool);
	kpool_unlock(pool);

	list_for_each_entry(worker, &pool->workers, node)
		kpool_apply_attrs(pool, worker->run.thread, fields);
}

int kpool_retune(struct kpool *pool, const struct kpool_config *config, unsigned int fields,
		 const char **why)
{
	struct kpool_slots slots = {};
	struct kpool_config merged;

	*why = fields & ~KPOOL_SET_ALL ? "fields has an unknown bit" : NULL;
	if (*why)
		return -EINVAL;
	/* A stale length can only be too small, and then costs an allocation. */
	if ((fields & KPOOL_SET_MAX_SIZE) && config->max_size > BIT(data_race(pool->slot_bits)) &&
	    kpool_alloc_slots(&slots, config->max_size))
		return -ENOMEM;

	mutex_lock(&pool->mutex);
	merged = pool->config;
	kpool_merge(&merged, config, fields);
	*why = kpool_config_fault(&merged, pool->owner);
	if (!*why)
		kpool_commit(pool, &merged, fields, &slots);
	mutex_unlock(&pool->mutex);

	kpool_free_slots(&slots);
	return *why ? -EINVAL : 0;
}

/**
 * kpool_set_config() - change settings, all at once or not at all
 * @pool: the pool
 * @config: the new values
 * @fields: which to take from @config: %KPOOL_SET_CORE_SIZE and its kin
 *
 * Raising core_size adds workers for queued tasks; so does raising max_size in an
 * eager pool. Lowering max_size removes idle workers at once, and busy ones after
 * their task. Lowering queue_capacity drops nothing. Idle time already spent
 * counts towards a new keep-alive. Priority and CPUs apply to every worker before
 * this returns.
 *
 * Context: Process context; sleeps.
 * Return: 0; %-EINVAL, and the kernel log names the setting; or %-ENOMEM, only
 * when max_size rises.
 */
int kpool_set_config(struct kpool *pool, const struct kpool_config *config, unsigned int fields)
{
	const char *why;
	int err = kpool_retune(pool, config, fields, &why);

	if (err == -EINVAL)
		pr_notice_ratelimited("kpool: %s: %s\n", pool->name, why);
	return err;
}
EXPORT_SYMBOL_GPL(kpool_set_config);

/**
 * kpool_get_config() - read a pool's settings
 * @pool: the pool
 * @config: filled in; its cpumask and hooks point to the pool's own copies
 *
 * Context: Wherever wake_up() may be called.
 */
void kpool_get_config(struct kpool *pool, struct kpool_config *config)
{
	unsigned long flags = kpool_lock_irqsave(pool);

	*config = pool->config;
	kpool_unlock_irqrestore(pool, flags);
}
EXPORT_SYMBOL_GPL(kpool_get_config);
