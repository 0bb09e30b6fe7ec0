// SPDX-License-Identifier: GPL-2.0
/* A pool as an object: putting it together, and taking it apart. */

#include <linux/bitfield.h>
#include <linux/percpu.h>
#include <linux/slab.h>

#include "pool.h"

static const struct kpool_ops kpool_ops = {
	.rebalance = kpool_rebalance,
	.watch = kpool_watch,
	.want_help = kpool_want_help,
	.send_thief = kpool_send_thief,
	.find_victim = kpool_find_victim,
	.find_starved = kpool_find_starved,
	.place_thread = kpool_place_thread,
	.owners = {
		[KPOOL_TASK_SERIES] = &kpool_series_ops,
		[KPOOL_TASK_MEMBER] = &kpool_member_ops,
	},
};

static void kpool_free(struct kpool *pool)
{
	struct kpool_base *base = kpool_base(pool);
	struct kpool_shard *shard;

	kpool_for_each_shard(shard, base)
		kpool_busy_free(&shard->busy);
	if (pool->only) {
		free_percpu(pool->only->idle.kept);
		kfree(kpool_part(pool->only));
	} else {
		kfree(base->shards);
	}
	free_percpu(pool->parts);
	free_cpumask_var(pool->asking);
	free_cpumask_var(pool->asked_cpus);
	kpool_attrs_free(&base->attrs);
	kfree(pool->slots.idle_since);
	lockdep_unregister_key(&pool->key);
	kfree(pool);
}

static void kpool_free_work(struct work_struct *work)
{
	kpool_free(container_of(to_rcu_work(work), struct kpool, free_work));
}

static int kpool_alloc_shards(struct kpool *pool)
{
	struct kpool_base *base = kpool_base(pool);
	struct kpool_part *part;
	int cpu;

	if (!kpool_is_local(base)) {
		part = kzalloc(sizeof(*part), GFP_KERNEL);
		if (!part)
			return -ENOMEM;
		pool->only = &part->shard;
		base->shards = &pool->only;
		base->nr_shards = 1;
		part->shard.idle.kept = alloc_percpu(struct kpool_sleeper *);
		return part->shard.idle.kept ? 0 : -ENOMEM;
	}

	pool->parts = alloc_percpu(struct kpool_part);
	base->shards = kcalloc(nr_cpu_ids, sizeof(*base->shards), GFP_KERNEL);
	if (!pool->parts || !base->shards || !zalloc_cpumask_var(&pool->asking, GFP_KERNEL))
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		base->shards[cpu] = &per_cpu_ptr(pool->parts, cpu)->shard;
	base->nr_shards = nr_cpu_ids;
	return 0;
}

static void kpool_init_shards(struct kpool *pool)
{
	struct kpool_base *base = kpool_base(pool);
	unsigned int i;

	BUILD_BUG_ON(!FIELD_FIT(KPOOL_STATE_CPU, CONFIG_NR_CPUS - 1));
	for (i = 0; i < base->nr_shards; i++) {
		if (!base->shards[i])
			continue;
		kpool_shard_init(base->shards[i], base, pool->tag | FIELD_PREP(KPOOL_STATE_CPU, i),
				 pool->only ? -1 : i);
		kpool_timers_init(&kpool_part(base->shards[i])->timers);
		INIT_LIST_HEAD(&kpool_part(base->shards[i])->group_waiters);
	}
}

static void kpool_init(struct kpool *pool)
{
	struct kpool_base *base = kpool_base(pool);

	base->pool = pool;
	base->ops = &kpool_ops;
	lockdep_register_key(&pool->key);
	lockdep_init_map(&base->map, "(kpool)", &pool->key, 0);
	kpool_flushers_init(&base->flushers);
	kpool_manager_init(&pool->manager);

	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->admission.blocked);
	init_waitqueue_head(&pool->room);
	kpool_life_init(&pool->life);
	timer_setup(&pool->monitor.timer, kpool_monitor_tick, 0);
	INIT_WORK(&pool->watchdog.report, kpool_watchdog_report);
	INIT_WORK(&pool->elastic.work, kpool_elastic_work);
	INIT_RCU_WORK(&pool->free_work, kpool_free_work);
}

/* It has no name yet. */
struct kpool *kpool_alloc(const struct kpool_config *config, enum kpool_owner owner,
			  const char **why)
{
	struct kpool *pool;
	int err;

	*why = kpool_config_fault(config, owner);
	if (*why)
		return ERR_PTR(-EINVAL);
	pool = kzalloc(sizeof(*pool), GFP_KERNEL);
	if (!pool)
		return ERR_PTR(-ENOMEM);

	pool->owner = owner;
	kpool_init(pool);
	err = kpool_config_init(pool, config, why) ?: kpool_alloc_shards(pool) ?: kpool_number(pool);
	if (err) {
		kpool_free(pool);
		return ERR_PTR(err);
	}
	kpool_init_shards(pool);
	return pool;
}

/* Needs no kpool_retire() if it fails. */
int kpool_start(struct kpool *pool)
{
	bool reclaim = pool->config.flags & KPOOL_MEM_RECLAIM;
	int err = kpool_manager_start(&pool->manager);

	if (err || (!reclaim && !pool->config.rt_priority))
		return err;

	kpool_lock(pool);
	if (reclaim)
		kpool_add_worker(pool);
	kpool_unlock(pool);
	err = kpool_threads_await(&kpool_base(pool)->threads);
	if (!err || !reclaim)
		return 0;

	/* Its owner never gets this pool, and must not hear of its end. */
	spin_lock_irq(&pool->lock);
	kpool_base(pool)->hooks.terminated = NULL;
	spin_unlock_irq(&pool->lock);
	kpool_retire(pool);
	return err;
}

/*
 * What may still be using a terminated pool, and why that is safe:
 *
 * - Workers, tasks in their submitter, done and the reject hook all hold off termination.
 * - The timers and work items are cancelled here. Only a pool with a task or a worker
 *   arms them, under its lock or a shard's, and whoever set TERMINATED has armed its last
 *   once the lock is free.
 * - Submitters and waiters that are on their way out hold a reference, or are under RCU.
 */
void kpool_retire(struct kpool *pool)
{
	struct kpool_shard *shard;

	kpool_shutdown(pool);
	kpool_await_termination(pool, MAX_SCHEDULE_TIMEOUT);
	spin_lock_irq(&pool->lock);
	spin_unlock_irq(&pool->lock);

	kpool_for_each_shard(shard, kpool_base(pool))
		hrtimer_cancel(&kpool_part(shard)->timers.timer);
	timer_delete_sync(&pool->monitor.timer);
	cancel_work_sync(&pool->watchdog.report);
	cancel_work_sync(&pool->elastic.work);
	cancel_work_sync(&pool->life.stopper);
	cancel_work_sync(&pool->life.terminator);
	kpool_manager_stop(&pool->manager);
}
