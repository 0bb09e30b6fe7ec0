// SPDX-License-Identifier: GPL-2.0
/* Giving workers their priority and their CPUs, and keeping them so. */

#include <linux/sched/isolation.h>
#include <linux/sched/prio.h>
#include <uapi/linux/sched/types.h>

#include "../compat.h"
#include "attr.h"

/* Below the default of any machine, which is all that it takes to preempt. */
#define KPOOL_PROMPT_SLICE_NS	(500 * NSEC_PER_USEC)

/* Neither nohz_full nor isolcpus: where kernel threads belong. */
static struct cpumask kpool_housekeeping;

void kpool_find_housekeeping(void)
{
	if (!cpumask_and(&kpool_housekeeping, housekeeping_cpumask(HK_TYPE_KTHREAD),
			 housekeeping_cpumask(HK_TYPE_DOMAIN)))
		cpumask_copy(&kpool_housekeeping, housekeeping_cpumask(HK_TYPE_KTHREAD));
}

int kpool_attrs_init(struct kpool_attrs *attrs)
{
	spin_lock_init(&attrs->lock);
	return zalloc_cpumask_var(&attrs->cpus, GFP_KERNEL) &&
	       zalloc_cpumask_var(&attrs->usable, GFP_KERNEL) ? 0 : -ENOMEM;
}

void kpool_attrs_free(struct kpool_attrs *attrs)
{
	kpool_anchor_free(attrs->anchor);
	free_cpumask_var(attrs->usable);
	free_cpumask_var(attrs->cpus);
}

/* Either may be in use without a lock. A reader that gets a mix compares again later. */
static void kpool_copy_mask(struct cpumask *to, const struct cpumask *from)
{
	kpool_hint((cpumask_copy(to, from), 0));
}

static bool kpool_cpu_stays(int cpu)
{
	return cpu_online(cpu) && !cpu_dying(cpu);
}

static unsigned int kpool_count_staying(const struct cpumask *cpus)
{
	unsigned int count = 0;
	int cpu;

	for_each_cpu(cpu, cpus)
		count += kpool_cpu_stays(cpu);
	return count;
}

/* Workers get the pool's CPUs, unless none of them is online and staying so. */
void kpool_attrs_follow_hotplug(struct kpool_attrs *attrs)
{
	spin_lock(&attrs->lock);
	kpool_copy_mask(attrs->usable,
			kpool_count_staying(attrs->cpus) ? attrs->cpus : &kpool_housekeeping);
	WRITE_ONCE(attrs->nr_usable, kpool_count_staying(attrs->usable) ?: 1);
	spin_unlock(&attrs->lock);
}

void kpool_attrs_set(struct kpool_attrs *attrs, const struct kpool_config *config,
		     unsigned int fields)
{
	const struct cpumask *asked = config->cpumask ?: &kpool_housekeeping;

	spin_lock(&attrs->lock);
	attrs->nice = config->nice;
	attrs->rt_priority = config->rt_priority;
	WRITE_ONCE(attrs->bound, config->cpumask || (config->flags & KPOOL_LOCAL));
	/* A mask of isolated CPUs alone can only be meant. */
	if ((fields & KPOOL_SET_CPUMASK) && !cpumask_and(attrs->cpus, asked, &kpool_housekeeping))
		cpumask_copy(attrs->cpus, asked);
	spin_unlock(&attrs->lock);
	kpool_attrs_follow_hotplug(attrs);
}

static void kpool_set_priority(const struct kpool_attr *attr, struct task_struct *thread, bool polite)
{
	unsigned int policy = READ_ONCE(attr->policy);
	int prio = READ_ONCE(attr->prio);
	struct sched_attr sched = {
		.sched_policy = polite && policy == SCHED_NORMAL ? SCHED_BATCH : policy,
		.sched_priority = prio < MAX_RT_PRIO ? MAX_RT_PRIO - 1 - prio : 0,
		.sched_nice = prio < MAX_RT_PRIO ? 0 : PRIO_TO_NICE(prio),
		.sched_runtime = READ_ONCE(attr->slice) ?: READ_ONCE(attr->prompt) * KPOOL_PROMPT_SLICE_NS,
	};

	sched_setattr_nocheck(thread, &sched);
}

/*
 * To move a kernel thread, the scheduler may pick a CPU that is going. It then leaves the thread
 * outside its mask, of which PREEMPT_RT warns. So go by way of one that stays. If there is none,
 * hotplug brings another mask, or the worker tries again before its next task. A CPU may yet begin
 * to go meanwhile: a worker must not take the hotplug lock, whose writer may be waiting for it.
 */
static void kpool_set_cpus(const struct kpool_attr *attr, struct task_struct *thread)
{
	bool going = false, inside = false;
	int cpu, staying = -1;

	for_each_possible_cpu(cpu) {
		if (!cpu_online(cpu) || !kpool_hint(cpumask_test_cpu(cpu, attr->cpus)))
			continue;
		inside |= cpu == task_cpu(thread);
		if (kpool_cpu_stays(cpu))
			staying = cpu;
		else
			going = true;
	}
	if (going && !inside && (staying < 0 || set_cpus_allowed_ptr(thread, cpumask_of(staying))))
		return;
	set_cpus_allowed_ptr(thread, attr->cpus);
}

static void kpool_choose_cpus(struct kpool_attrs *attrs, struct kpool_attr *attr)
{
	bool pinned = attr->cpu >= 0 && kpool_cpu_usable(attrs, attr->cpu) &&
		      kpool_cpu_stays(attr->cpu);
	const struct cpumask *cpuset = attrs->anchor ? &attrs->anchor->thread->cpus_mask : NULL;

	attr->own_cpus = false;
	if (!cpuset)
		kpool_copy_mask(attr->cpus, pinned ? cpumask_of(attr->cpu) : attrs->usable);
	else if (!data_race(cpumask_and(attr->cpus, attrs->usable, cpuset)))	/* as in kpool_copy_mask() */
		kpool_copy_mask(attr->cpus, cpuset);
}

/* Give a worker the pool's attributes: KPOOL_SET_PRIORITY, KPOOL_SET_CPUMASK. */
void kpool_attr_apply(struct kpool_attrs *attrs, struct kpool_attr *attr,
		      struct task_struct *thread, unsigned int fields)
{
	spin_lock(&attrs->lock);
	if (thread != current)
		attr->retuned |= fields;
	if (fields & KPOOL_SET_PRIORITY) {
		WRITE_ONCE(attr->policy, attrs->rt_priority ? SCHED_FIFO : SCHED_NORMAL);
		WRITE_ONCE(attr->prio, attrs->rt_priority ? MAX_RT_PRIO - 1 - attrs->rt_priority :
							    NICE_TO_PRIO(attrs->nice));
	}
	if (fields & KPOOL_SET_CPUMASK)
		kpool_choose_cpus(attrs, attr);
	spin_unlock(&attrs->lock);

	if (fields & KPOOL_SET_PRIORITY)
		kpool_set_priority(attr, thread, false);
	if (fields & KPOOL_SET_CPUMASK)
		kpool_set_cpus(attr, thread);
}

/* The thread goes there before its next task. */
void kpool_attr_pin(struct kpool_attrs *attrs, struct kpool_attr *attr, int cpu)
{
	spin_lock(&attrs->lock);
	attr->cpu = cpu;
	kpool_choose_cpus(attrs, attr);
	spin_unlock(&attrs->lock);
}

/* For the calling worker's sleep, before which it must not undo a retune; see manners.h. */
void kpool_attr_set_manners(struct kpool_attr *attr, bool polite, bool prompt)
{
	unsigned int policy;
	int prio;

	WRITE_ONCE(attr->prompt, prompt);
	do {
		policy = READ_ONCE(attr->policy);
		prio = READ_ONCE(attr->prio);
		kpool_set_priority(attr, current, polite);
	} while (policy != READ_ONCE(attr->policy) || prio != READ_ONCE(attr->prio));
}

/* For the calling worker, before worker_start. A new thread may have reset its own mask. */
void kpool_attr_begin(struct kpool_attrs *attrs, struct kpool_attr *attr)
{
	spin_lock(&attrs->lock);
	attr->retuned = 0;
	spin_unlock(&attrs->lock);
	if (!kpool_attr_differs(attr, current))
		return;
	kpool_attr_apply(attrs, attr, current, KPOOL_SET_PRIORITY | KPOOL_SET_CPUMASK);

	/* One that hotplug has kept it from leaving must not pass for the hook's choice. */
	spin_lock(&attrs->lock);
	if (!kpool_hint(kpool_same_cpus(attr->cpus, &current->cpus_mask)))
		attr->retuned |= KPOOL_SET_CPUMASK;
	spin_unlock(&attrs->lock);
}

/* It is to stay as worker_start has left it, but for a retune, which may still be on its way. */
void kpool_attr_adopt(struct kpool_attrs *attrs, struct kpool_attr *attr)
{
	spin_lock(&attrs->lock);
	if (!(attr->retuned & KPOOL_SET_PRIORITY)) {
		WRITE_ONCE(attr->policy, kpool_hint(current->policy));
		WRITE_ONCE(attr->prio, kpool_hint(current->normal_prio));
	}
	WRITE_ONCE(attr->slice, kpool_own_slice());
	attr->memalloc = current->flags & KPOOL_MEMALLOC_FLAGS;
	if (!(attr->retuned & KPOOL_SET_CPUMASK)) {
		attr->own_cpus = !kpool_hint(kpool_same_cpus(attr->cpus, &current->cpus_mask));
		kpool_copy_mask(attr->cpus, &current->cpus_mask);
	}
	spin_unlock(&attrs->lock);
}

/*
 * A cpuset changes the masks of its threads in the order in which they came, the anchor's
 * first. A partition changes those of all other kernel threads alike, kthreadd's too.
 */
static void kpool_follow_cpuset(struct kpool_attrs *attrs, struct kpool_attr *attr)
{
	const struct cpumask *common;

	spin_lock(&attrs->lock);
	rcu_read_lock();
	common = &rcu_dereference(current->real_parent)->cpus_mask;
	if (attrs->anchor) {
		kpool_choose_cpus(attrs, attr);
	} else if (!attrs->bound && !attr->own_cpus && kpool_hint(cpumask_equal(&current->cpus_mask, common))) {
		kpool_hint(cpumask_and(attr->cpus, attrs->usable, common));
		if (cpumask_empty(attr->cpus))
			kpool_copy_mask(attr->cpus, common);
	}
	rcu_read_unlock();
	spin_unlock(&attrs->lock);
}

/* Undo what a task, or anyone else, did to the calling worker. */
void kpool_attr_restore(struct kpool_attrs *attrs, struct kpool_attr *attr)
{
	int tries;

	current->flags = (current->flags & ~KPOOL_MEMALLOC_FLAGS) | attr->memalloc;
	kpool_follow_cpuset(attrs, attr);
	/* The first may undo a retune that came meanwhile. */
	for (tries = 0; tries < 2 && kpool_attr_differs(attr, current); tries++) {
		kpool_set_priority(attr, current, false);
		kpool_set_cpus(attr, current);
		if (attrs->movable)
			kpool_follow_cpuset(attrs, attr);
	}
}
