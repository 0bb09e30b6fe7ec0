// SPDX-License-Identifier: GPL-2.0
/* Thread attributes: the priority and the CPUs of a pool's workers. */

#include <linux/cpuhotplug.h>
#include <linux/sched/isolation.h>
#include <uapi/linux/sched/types.h>

#include "pool.h"

static enum cpuhp_state kpool_hotplug_state;
/* Neither nohz_full nor isolcpus: where kernel threads belong. */
static struct cpumask kpool_housekeeping;

void kpool_store_cpumask(struct kpool *pool, const struct cpumask *mask)
{
	if (!mask) {
		cpumask_copy(pool->cpus, &kpool_housekeeping);
		return;
	}
	if (mask != pool->asked_cpus)
		cpumask_copy(pool->asked_cpus, mask);
	/* A mask of isolated CPUs alone can only be meant. */
	if (!cpumask_and(pool->cpus, mask, &kpool_housekeeping))
		cpumask_copy(pool->cpus, mask);
}

/* The pool's CPUs, unless none of them is online and staying so. */
static const struct cpumask *kpool_usable_cpus(struct kpool *pool)
{
	int cpu;

	for_each_cpu_and(cpu, pool->cpus, cpu_online_mask)
		if (!cpu_dying(cpu))
			return pool->cpus;
	return &kpool_housekeeping;
}

void kpool_apply_attrs(struct kpool *pool, struct task_struct *thread, unsigned int fields)
{
	struct sched_attr attr = {
		.sched_policy = pool->config.rt_priority ? SCHED_FIFO : SCHED_NORMAL,
		.sched_priority = pool->config.rt_priority,
		.sched_nice = pool->config.nice,
	};

	lockdep_assert_held(&pool->mutex);
	if (fields & KPOOL_SET_PRIORITY)
		WARN_ON_ONCE(sched_setattr_nocheck(thread, &attr));
	/* Fails only if the last CPU has just gone; its return brings the mask back. */
	if (fields & KPOOL_SET_CPUMASK)
		set_cpus_allowed_ptr(thread, kpool_usable_cpus(pool));
}

/*
 * Left alone, the scheduler widens the mask of a thread whose last CPU goes, to
 * isolated CPUs too, and never narrows it again.
 */
static int kpool_follow_cpus(unsigned int cpu, struct hlist_node *node)
{
	struct kpool *pool = hlist_entry(node, struct kpool, hotplug);
	struct kpool_worker *worker;

	mutex_lock(&pool->mutex);
	if (pool->config.cpumask) {
		list_for_each_entry(worker, &pool->workers, node)
			kpool_apply_attrs(pool, worker->run.thread, KPOOL_SET_CPUMASK);
	}
	mutex_unlock(&pool->mutex);
	return 0;
}

int kpool_watch_cpus(struct kpool *pool)
{
	return cpuhp_state_add_instance_nocalls(kpool_hotplug_state, &pool->hotplug);
}

void kpool_unwatch_cpus(struct kpool *pool)
{
	cpuhp_state_remove_instance_nocalls(kpool_hotplug_state, &pool->hotplug);
}

int kpool_attr_init(void)
{
	int state;

	if (!cpumask_and(&kpool_housekeeping, housekeeping_cpumask(HK_TYPE_KTHREAD),
			 housekeeping_cpumask(HK_TYPE_DOMAIN)))
		cpumask_copy(&kpool_housekeeping, housekeeping_cpumask(HK_TYPE_KTHREAD));

	state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "kpool:online", kpool_follow_cpus,
					kpool_follow_cpus);
	if (state < 0)
		return state;
	kpool_hotplug_state = state;
	return 0;
}

void kpool_attr_exit(void)
{
	cpuhp_remove_multi_state(kpool_hotplug_state);
}
