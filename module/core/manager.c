// SPDX-License-Identifier: GPL-2.0
/*
 * The manager: one work item that starts a pool's threads, and one that joins those that
 * left. Either may stall, for memory or for a CPU, so no task waits for them while the pool
 * has a thread, and neither waits for the other.
 */

#include <linux/cpuhotplug.h>
#include <linux/log2.h>
#include <linux/slab.h>

#include "manager.h"
#include "shard.h"

static enum cpuhp_state kpool_hotplug_state;

/* Any shard may come to have a record for each thread. Without the memory, it is only slower. */
static void kpool_grow_busy_tables(struct kpool_base *base)
{
	struct kpool_thread_counts counts;
	struct hlist_head *buckets;
	struct kpool_shard *shard;
	unsigned int bits;

	kpool_threads_count(&base->threads, &counts);
	bits = order_base_2(kpool_is_local(base) ? counts.alive / 4 : counts.alive * 2);
	kpool_for_each_shard(shard, base) {
		if (bits <= shard->busy.bits)
			continue;
		buckets = kcalloc(BIT(bits), sizeof(*buckets), GFP_KERNEL | __GFP_NOWARN);
		if (!buckets)
			return;
		__kpool_shard_lock(shard);
		buckets = kpool_busy_rehash(&shard->busy, buckets, bits);
		__kpool_shard_unlock(shard);
		kfree(buckets);
	}
}

/* Drivers' pools keep clear of this lock, under which cgroups allocate. */
static void kpool_moving_lock(struct kpool_manager *manager)
{
	if (manager->base.attrs.movable)
		mutex_lock(&manager->moving);
}

static void kpool_moving_unlock(struct kpool_manager *manager)
{
	if (manager->base.attrs.movable)
		mutex_unlock(&manager->moving);
}

static void kpool_start_thread(struct kpool_manager *manager, struct kpool_shard *home,
			       u32 generation)
{
	struct kpool_base *base = &manager->base;
	struct kpool_worker *worker;

	kpool_grow_busy_tables(base);
	worker = kpool_worker_create(home, manager->next_id, generation);
	if (IS_ERR(worker)) {
		kpool_thread_started(&base->threads, PTR_ERR(worker));
		kpool_thread_joined(&base->threads);
		return;
	}
	manager->next_id++;

	kpool_moving_lock(manager);
	if (base->attrs.anchor)
		worker->error = kpool_anchor_pull(base->attrs.anchor, worker->context.run.thread);
	/* Before it first runs, or a real-time worker would start behind all other load. */
	mutex_lock(&manager->mutex);
	list_add_tail(&worker->node, &manager->workers);
	kpool_attr_apply(&base->attrs, &worker->attr, worker->context.run.thread,
			 KPOOL_SET_PRIORITY | KPOOL_SET_CPUMASK);
	mutex_unlock(&manager->mutex);
	kpool_moving_unlock(manager);
	wake_up_process(worker->context.run.thread);
}

static void kpool_starter(struct work_struct *work)
{
	struct kpool_manager *manager = container_of(to_delayed_work(work), struct kpool_manager,
						     base.threads.starter);
	struct kpool_base *base = &manager->base;

	for (;;) {
		bool wanted;
		struct kpool_shard *home = base->ops->place_thread(base, &wanted);
		u32 generation;

		if (!kpool_thread_reserve(&base->threads, wanted, &generation))
			break;
		kpool_start_thread(manager, home, generation);
	}
}

static void kpool_joiner(struct work_struct *work)
{
	struct kpool_manager *manager = container_of(work, struct kpool_manager, base.threads.joiner);
	struct kpool_base *base = &manager->base;
	struct list_head *link;

	while ((link = kpool_thread_to_join(&base->threads))) {
		struct kpool_worker *worker = list_entry(link, struct kpool_worker, exited);

		kpool_moving_lock(manager);
		mutex_lock(&manager->mutex);
		list_del(&worker->node);
		mutex_unlock(&manager->mutex);
		kpool_moving_unlock(manager);
		kpool_worker_destroy(worker);
		kpool_thread_joined(&base->threads);
		cond_resched();
	}
	base->ops->rebalance(base);
}

/* Give every worker the pool's KPOOL_SET_PRIORITY or KPOOL_SET_CPUMASK. Needs the mutex. */
void kpool_manager_apply(struct kpool_manager *manager, unsigned int fields)
{
	struct kpool_worker *worker;

	lockdep_assert_held(&manager->mutex);
	if (!(fields & (KPOOL_SET_PRIORITY | KPOOL_SET_CPUMASK)))
		return;
	list_for_each_entry(worker, &manager->workers, node) {
		kpool_attr_apply(&manager->base.attrs, &worker->attr, worker->context.run.thread,
				 fields);
		cond_resched();
	}
}

/*
 * Take all workers to *@anchor, which becomes the pool's, and leave its old one there. On an
 * error, both stay as they were. Needs ->moving.
 */
int kpool_manager_move(struct kpool_manager *manager, struct kpool_anchor **anchor)
{
	struct kpool_attrs *attrs = &manager->base.attrs;
	struct kpool_worker *worker;
	int err = 0;

	lockdep_assert_held(&manager->moving);
	list_for_each_entry(worker, &manager->workers, node) {
		err = kpool_anchor_pull(*anchor, worker->context.run.thread);
		if (err)
			break;
	}
	if (err) {
		list_for_each_entry_continue_reverse(worker, &manager->workers, node)
			kpool_anchor_pull(attrs->anchor, worker->context.run.thread);
	} else {
		spin_lock(&attrs->lock);
		swap(attrs->anchor, *anchor);
		spin_unlock(&attrs->lock);
	}

	mutex_lock(&manager->mutex);
	kpool_manager_apply(manager, KPOOL_SET_CPUMASK);
	mutex_unlock(&manager->mutex);
	return err;
}

/*
 * Left alone, the scheduler widens the mask of a thread whose last CPU goes, to isolated
 * CPUs too, and never narrows it again.
 */
static int kpool_follow_cpus(unsigned int cpu, struct hlist_node *node)
{
	struct kpool_manager *manager = hlist_entry(node, struct kpool_manager, hotplug);

	mutex_lock(&manager->mutex);
	kpool_attrs_follow_hotplug(&manager->base.attrs);
	if (manager->base.attrs.bound)
		kpool_manager_apply(manager, KPOOL_SET_CPUMASK);
	mutex_unlock(&manager->mutex);
	return 0;
}

void kpool_manager_init(struct kpool_manager *manager)
{
	mutex_init(&manager->mutex);
	mutex_init(&manager->moving);
	INIT_LIST_HEAD(&manager->workers);
	kpool_threads_init(&manager->base.threads, kpool_starter, kpool_joiner);
}

int kpool_manager_start(struct kpool_manager *manager)
{
	int err = cpuhp_state_add_instance_nocalls(kpool_hotplug_state, &manager->hotplug);

	return err ?: kpool_follow_cpus(0, &manager->hotplug);
}

/* The pool has terminated. */
void kpool_manager_stop(struct kpool_manager *manager)
{
	kpool_threads_exit(&manager->base.threads);
	kpool_moving_lock(manager);
	kpool_anchor_lift(manager->base.attrs.anchor);
	manager->stopped = true;
	kpool_moving_unlock(manager);
	cpuhp_state_remove_instance_nocalls(kpool_hotplug_state, &manager->hotplug);
}

int kpool_manager_setup(void)
{
	int state;

	kpool_context_setup();
	kpool_find_housekeeping();
	kpool_wq = alloc_workqueue("kpool", WQ_UNBOUND, 0);
	if (!kpool_wq)
		return -ENOMEM;

	state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "kpool:online", kpool_follow_cpus,
					kpool_follow_cpus);
	if (state < 0) {
		destroy_workqueue(kpool_wq);
		return state;
	}
	kpool_hotplug_state = state;
	return 0;
}

void kpool_manager_teardown(void)
{
	cpuhp_remove_multi_state(kpool_hotplug_state);
	destroy_workqueue(kpool_wq);
}
