/* SPDX-License-Identifier: GPL-2.0 */
/* Thread attributes: the priority, the CPUs and the cgroup of a pool's workers. */
#ifndef KPOOL_ATTR_H
#define KPOOL_ATTR_H

#include <linux/cpumask.h>
#include <linux/kpool.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "anchor.h"
#include "debug.h"

#define KPOOL_MEMALLOC_FLAGS	(PF_MEMALLOC | PF_MEMALLOC_NOFS | PF_MEMALLOC_NOIO | PF_MEMALLOC_PIN)

/* Of a pool. The lock guards the writes to this and to each worker's struct kpool_attr. */
struct kpool_attrs {
	spinlock_t lock;
	int nice;
	unsigned int rt_priority;
	bool bound;			/* the pool, or each worker, has CPUs of its own */
	bool movable;			/* constant: it may have an anchor */
	struct kpool_anchor *anchor;	/* its cgroup; under the manager's ->moving too */
	cpumask_var_t cpus;		/* those asked for, less the isolated ones */
	cpumask_var_t usable;		/* what workers get; read without the lock too */
	unsigned int nr_usable;		/* online ones; likewise */
};

/*
 * What one worker's thread should be like. The worker compares before each task, without
 * a lock, so that it never holds one that others need while it waits for a CPU.
 */
struct kpool_attr {
	unsigned int policy;
	int prio;			/* as task_struct.normal_prio */
	unsigned int memalloc;
	u32 slice;			/* that worker_start has asked for, or 0 */
	bool prompt;			/* see manners.h */
	bool own_cpus;			/* worker_start has chosen ->cpus */
	unsigned int retuned;		/* KPOOL_SET_*: what others have set since the thread began */
	int cpu;			/* that it is pinned to while that is usable, or -1 */
	cpumask_var_t cpus;
};

static inline bool kpool_cpu_usable(const struct kpool_attrs *attrs, int cpu)
{
	return kpool_hint(cpumask_test_cpu(cpu, attrs->usable));
}

/* For each task, where cpumask_equal() would be a call. */
static __always_inline bool kpool_same_cpus(const struct cpumask *a, const struct cpumask *b)
{
	unsigned long odd = cpumask_bits(a)[0] ^ cpumask_bits(b)[0];
	unsigned int word;

	for (word = 1; unlikely(word * BITS_PER_LONG < nr_cpu_ids); word++)
		odd |= cpumask_bits(a)[word] ^ cpumask_bits(b)[word];
	return !odd;
}

static __always_inline bool kpool_attr_differs(const struct kpool_attr *attr,
					       const struct task_struct *thread)
{
	return kpool_hint((thread->normal_prio ^ attr->prio) | (thread->policy ^ attr->policy) |
			 ((thread->flags & KPOOL_MEMALLOC_FLAGS) ^ attr->memalloc)) ||
	       !kpool_hint(kpool_same_cpus(&thread->cpus_mask, attr->cpus));
}

void kpool_find_housekeeping(void);
int kpool_attrs_init(struct kpool_attrs *attrs);
void kpool_attrs_free(struct kpool_attrs *attrs);
void kpool_attrs_set(struct kpool_attrs *attrs, const struct kpool_config *config,
		     unsigned int fields);
void kpool_attrs_follow_hotplug(struct kpool_attrs *attrs);

void kpool_attr_apply(struct kpool_attrs *attrs, struct kpool_attr *attr,
		      struct task_struct *thread, unsigned int fields);
void kpool_attr_pin(struct kpool_attrs *attrs, struct kpool_attr *attr, int cpu);
void kpool_attr_set_manners(struct kpool_attr *attr, bool polite, bool prompt);
void kpool_attr_begin(struct kpool_attrs *attrs, struct kpool_attr *attr);
void kpool_attr_adopt(struct kpool_attrs *attrs, struct kpool_attr *attr);
void kpool_attr_restore(struct kpool_attrs *attrs, struct kpool_attr *attr);

#endif /* KPOOL_ATTR_H */
