/* SPDX-License-Identifier: GPL-2.0 */
/* Records of the runs in progress on a shard, all under its lock. */
#ifndef KPOOL_BUSY_H
#define KPOOL_BUSY_H

#include <linux/hash.h>
#include <linux/list.h>

#include "task.h"

/*
 * The busy record of a submit, from the start of run until done has returned. The
 * task may be freed meanwhile, so all that is needed of it is copied here.
 */
struct kpool_run {
	struct hlist_node node;		/* in a bucket */
	struct kpool_task *task;	/* only an address, unless it is pending; or NULL */
	int (*run)(struct kpool_task *task);
	void (*done)(struct kpool_task *task, int result);
	unsigned int flags;		/* KPOOL_TASK_*, KPOOL_RUN_*; read without the lock too */
	u32 epoch;
	int result;			/* what done is to be told */
	u32 began;			/* jiffies; these four only on a worker */
	u32 accepted, accepted_ns;
	u8 timing;
	bool on_worker;			/* constant; else it must never be signalled */
	struct task_struct *thread;	/* constant */
	struct hlist_head waiters;
	struct list_head next;		/* tasks whose done this thread is to call as well */
	struct kpool_group *group;	/* these two are the task's owner's */
	struct kpool_member member;
};

#define KPOOL_RUN_BODY		BIT(8)	/* in run, and so open to interrupts */
#define KPOOL_RUN_INTERRUPTED	BIT(9)	/* only ever with BODY */
#define KPOOL_RUN_MUTED		BIT(10)	/* its body is in another task's done: no signal */
#define KPOOL_RUN_DROPPED	BIT(11)	/* there is no run, only done */
#define KPOOL_RUN_FOLLOWED	BIT(12)	/* its task is in hand again, and waits for it */
#define KPOOL_RUN_KEEPS		BIT(13)	/* its task is still pending, at KPOOL_AT_RUN */
#define KPOOL_RUN_UNFINISHED	BIT(14)	/* the submit goes on when the record has gone */
#define KPOOL_RUN_OVERTOOK	BIT(15)	/* with DROPPED: no victim, but its done was held back */

#define KPOOL_BUSY_MIN_BITS	2

struct kpool_busy {
	struct hlist_head *buckets;	/* by the task's address */
	unsigned int bits;		/* written by the manager alone */
	struct hlist_head first_buckets[BIT(KPOOL_BUSY_MIN_BITS)];
};

static inline void kpool_run_init(struct kpool_run *run, struct task_struct *thread, bool on_worker)
{
	*run = (struct kpool_run){ .thread = thread, .on_worker = on_worker };
	INIT_LIST_HEAD(&run->next);
}

static inline void kpool_run_change(struct kpool_run *run, unsigned int set, unsigned int clear)
{
	WRITE_ONCE(run->flags, (run->flags & ~clear) | set);
}

static inline struct hlist_head *kpool_busy_bucket(struct kpool_busy *busy, const void *task)
{
	return &busy->buckets[hash_ptr(task, busy->bits)];
}

/* A break leaves only the bucket. */
#define kpool_for_each_run(run, busy)					\
	for (unsigned int __i = 0; __i < BIT((busy)->bits); __i++)	\
		hlist_for_each_entry(run, &(busy)->buckets[__i], node)

/* The memory of a running task may hold another by now, which its function tells apart. */
static __always_inline struct kpool_run *kpool_busy_find(struct kpool_busy *busy,
							 const struct kpool_task *task)
{
	struct kpool_run *run;

	hlist_for_each_entry(run, kpool_busy_bucket(busy, task), node)
		if (unlikely(run->task == task) && run->run == task->run)
			return run;
	return NULL;
}

/* For a record that may be of any shard, or not in use: its task, if that is in hand here again. */
static inline struct kpool_task *kpool_busy_follower(struct kpool_busy *busy, const struct kpool_run *of)
{
	struct kpool_run *run;

	hlist_for_each_entry(run, kpool_busy_bucket(busy, of->task), node)
		if (run == of && (run->flags & KPOOL_RUN_FOLLOWED))
			return run->task;
	return NULL;
}

static __always_inline void kpool_busy_add(struct kpool_busy *busy, struct kpool_run *run,
					   struct kpool_task *task, unsigned int flags)
{
	run->task = task;
	run->run = task->run;
	run->done = task->done;
	run->epoch = task->epoch;
	WRITE_ONCE(run->flags, task->flags | flags);
	hlist_add_head(&run->node, kpool_busy_bucket(busy, task));
}

/* From here on, no other task is taken for that of @run. */
static __always_inline void kpool_busy_hide(struct kpool_run *run)
{
	hlist_del_init(&run->node);
}

void kpool_busy_init(struct kpool_busy *busy);
void kpool_busy_free(struct kpool_busy *busy);
struct hlist_head *kpool_busy_rehash(struct kpool_busy *busy, struct hlist_head *buckets,
				     unsigned int bits);
bool kpool_run_interrupt(struct kpool_run *run);
bool kpool_run_mute(struct kpool_run *run, bool mute);
void kpool_run_abandon(struct kpool_run *run);

#endif /* KPOOL_BUSY_H */
