/* SPDX-License-Identifier: GPL-2.0 */
/* The tasks that wait on a shard: the worklist, and the staging list at its tail. */
#ifndef KPOOL_QUEUE_H
#define KPOOL_QUEUE_H

#include <linux/spinlock.h>

#include "task.h"
#include "times.h"

/* Credits: the most bounds the time that fetching takes. Fewer than the least would not pay. */
#define KPOOL_STAGING_MOST	256
#define KPOOL_STAGING_LEAST	8

/* The parts of the worklist, in the order in which they are served. */
enum kpool_level {
	KPOOL_LEVEL_AHEAD,	/* has had its turn, or a worker was added for it */
	KPOOL_LEVEL_HIGH,
	KPOOL_LEVEL_NORMAL,
	KPOOL_LEVEL_LOW,
	KPOOL_LEVELS,
};

/* Under the shard's lock. */
struct kpool_queue {
	unsigned int runnable;		/* need only a worker; read without the lock too */
	unsigned int following;		/* with KPOOL_TASK_FOLLOWS: on the worklist, or parked */
	unsigned int held;		/* at KPOOL_AT_HELD or KPOOL_AT_ENDED */
	unsigned int ended;		/* the latter */
	u16 paused;			/* reasons for which no task may begin */
	bool mixed;			/* a level other than the normal one may be in use */
	u8 passed_over[KPOOL_LEVELS];
	struct list_head levels[KPOOL_LEVELS];
	struct list_head parked;
	struct list_head holding;	/* at KPOOL_AT_HELD */
};

/*
 * While a submit needs neither a decision nor a wake-up, the shard lends the staging list
 * some of its credits. Submitters then queue there, and write no cache line that workers
 * do, who fetch the tasks in batches. Nobody can tell the difference, since taking the
 * shard's lock for anything but beginning or ending a task closes it first.
 *
 * Its lock nests inside the shard's.
 */
struct kpool_staging {
	spinlock_t lock;
	unsigned int credits;		/* tasks that it may yet take; 0 while closed */
	unsigned int lent;		/* ->credits when ->tasks was empty; under both locks */
	u32 epoch;			/* a flush closes the list first */
	u32 serial;			/* of its last task */
	struct kpool_sampler sampler;	/* under the shard's lock instead, while closed */
	struct list_head tasks;
};

static inline enum kpool_level kpool_level_of(const struct kpool_task *task)
{
	return KPOOL_LEVEL_NORMAL - READ_ONCE(task->priority);
}

static __always_inline bool kpool_queue_has_work(const struct kpool_queue *queue)
{
	return queue->runnable && likely(!queue->paused);
}

/* Whether a staged task could be the next. */
static __always_inline bool kpool_queue_runs_dry(const struct kpool_queue *queue)
{
	return !kpool_queue_has_work(queue) || list_empty(&queue->levels[KPOOL_LEVEL_NORMAL]);
}

static __always_inline void kpool_queue_add(struct kpool_queue *queue, struct kpool_task *task,
					    enum kpool_level level)
{
	list_add_tail(&task->node, &queue->levels[level]);
	task->place = KPOOL_AT_WORKLIST;
	if (unlikely(level != KPOOL_LEVEL_NORMAL))
		queue->mixed = true;
	queue->runnable++;
}

struct list_head *kpool_queue_choose(struct kpool_queue *queue);

/* The task whose turn it is, in a queue that has work. It must be taken or parked. */
static __always_inline struct kpool_task *kpool_queue_head(struct kpool_queue *queue)
{
	struct list_head *level = &queue->levels[KPOOL_LEVEL_NORMAL];

	if (unlikely(queue->mixed))
		level = kpool_queue_choose(queue);
	return list_first_entry(level, struct kpool_task, node);
}

/* For the task of kpool_queue_head(), if it is runnable. */
static __always_inline void kpool_queue_take(struct kpool_queue *queue, struct kpool_task *task)
{
	__list_del(task->node.prev, task->node.next);
	queue->runnable--;
}

/* Only a hint: it has credits, and is the tail of the task's level. */
static __always_inline bool kpool_staging_may_take(const struct kpool_staging *staging,
						   const struct kpool_task *task)
{
	return READ_ONCE(staging->credits) && READ_ONCE(task->priority) == KPOOL_PRIORITY_NORMAL;
}

/* Under the staging list's lock, for a claimed task and while there are credits. */
static __always_inline void kpool_staging_add(struct kpool_staging *staging,
					      struct kpool_task *task)
{
	WRITE_ONCE(staging->credits, staging->credits - 1);
	task->place = KPOOL_AT_STAGING;
	task->epoch = staging->epoch;
	kpool_stamp(&staging->sampler, task, ++staging->serial);
	list_add_tail(&task->node, &staging->tasks);
}

void kpool_queue_init(struct kpool_queue *queue);
void kpool_queue_follow(struct kpool_queue *queue, struct kpool_task *task);
void kpool_queue_park(struct kpool_queue *queue, struct kpool_task *task, bool pause);
void kpool_queue_unfollow(struct kpool_queue *queue, struct kpool_task *task);
void kpool_queue_hold(struct kpool_queue *queue, struct kpool_task *task);
void kpool_queue_hold_done(struct kpool_queue *queue, struct kpool_task *task, int result);
void kpool_queue_remove(struct kpool_queue *queue, struct kpool_task *task);
void kpool_queue_stop(struct kpool_queue *queue);
struct kpool_task *kpool_queue_first(struct kpool_queue *queue);
struct kpool_task *kpool_queue_victim(struct kpool_queue *queue, unsigned int ready);
bool kpool_queue_oldest(struct kpool_queue *queue, u32 *age);

void kpool_staging_init(struct kpool_staging *staging);
void kpool_staging_forget(struct kpool_staging *staging);
unsigned int kpool_staging_fetch(struct kpool_staging *staging, struct kpool_queue *queue,
				 unsigned int room, u32 epoch);

#endif /* KPOOL_QUEUE_H */
