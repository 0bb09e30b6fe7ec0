/* SPDX-License-Identifier: GPL-2.0 */
/* Admission: what becomes of a submitted task, decided at once. */
#ifndef KPOOL_ADMIT_H
#define KPOOL_ADMIT_H

#include "pool.h"

/* A submit that its shard could not take on credit. On the submitter's stack. */
struct kpool_submit {
	struct kpool_task *task;
	struct kpool_group *group;	/* or NULL */
	struct kpool_shard *wanted;
	bool late;			/* see KPOOL_TASK_LATE */
	bool forced;			/* it gets in, room or not */

	/* Once it is blocked. */
	struct kpool_waiter waiter;
	struct list_head node;
	bool first;			/* no task was queued then, so none is ahead of it */
	u32 since, since_ns;
	int result;
};

static __always_inline struct kpool_shard *kpool_lock_submit(struct kpool *pool,
							     struct kpool_task *task,
							     struct kpool_group *group,
							     struct kpool_shard *wanted)
	__acquires(shard)
{
	return group ? kpool_lock_member(group, task) : kpool_lock_task(pool, task, wanted);
}

/* Under the shard's lock. -EAGAIN or -ESTALE: it is for kpool_admit() to say. */
int kpool_admit_on_credit(struct kpool_shard *shard, struct kpool_task *task,
			  struct kpool_group *group);
void kpool_count_follow_up(struct kpool *pool, struct kpool_task *task, bool late);

/* Under the pool's lock. */
int kpool_admit(struct kpool *pool, struct kpool_submit *submit);
struct kpool_shard *kpool_admit_inline(struct kpool *pool, struct kpool_submit *submit, bool to_run)
	__acquires(shard);
unsigned int kpool_room_left(struct kpool *pool);
void kpool_block(struct kpool *pool, struct kpool_submit *submit);
void kpool_unblock(struct kpool *pool, struct kpool_submit *submit);
void kpool_admit_blocked(struct kpool *pool);

/* Under no lock. */
bool kpool_caller_is_late(struct kpool *pool);
int kpool_refuse(struct kpool *pool, struct kpool_task *task, int err);

#endif /* KPOOL_ADMIT_H */
