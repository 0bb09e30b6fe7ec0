/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A place in the cgroup hierarchies. A module can move a thread only to where another one
 * is, and only a thread keeps a cgroup from being removed meanwhile. So an anchor is a
 * thread that sleeps there. NULL stands for the root.
 */
#ifndef KPOOL_ANCHOR_H
#define KPOOL_ANCHOR_H

#include <linux/rcupdate.h>
#include <linux/sched/task.h>

struct kpool_anchor {
	struct task_struct *thread;	/* NULL once it is lifted */
	char path[];			/* "" unless it was asked for by one */
};

/* Equal for two threads if they share their cgroup in every hierarchy. Only an address. */
static inline const void *kpool_cgroups_of(const struct task_struct *thread)
{
#ifdef CONFIG_CGROUPS
	return rcu_access_pointer(thread->cgroups);
#else
	return NULL;
#endif
}

static inline struct task_struct *kpool_anchor_thread(const struct kpool_anchor *anchor)
{
	return anchor ? anchor->thread : &init_task;
}

/* All of these sleep. kpool_anchor_at() returns an ERR_PTR() if it fails. */
int kpool_anchor_beside(struct task_struct *thread, struct kpool_anchor **anchor);
struct kpool_anchor *kpool_anchor_at(const char *path);
int kpool_anchor_pull(const struct kpool_anchor *anchor, struct task_struct *thread);
void kpool_anchor_lift(struct kpool_anchor *anchor);
void kpool_anchor_free(struct kpool_anchor *anchor);

#endif /* KPOOL_ANCHOR_H */
