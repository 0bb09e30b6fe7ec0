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
	bool tentative;			/* it gets in only if that changes nothing else */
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

/* From here on, under the shard's lock. */

/* A running task does. A victim does not, or it could resubmit itself from done without end. */
static __always_inline bool kpool_has_own_room(struct kpool_shard *shard, struct kpool_task *task)
{
	struct kpool_run *run = kpool_busy_find(&shard->busy, task);

	return unlikely(run) && (!(run->flags & KPOOL_RUN_DROPPED) || (run->flags & KPOOL_RUN_OVERTOOK));
}

/* Every reason to refuse that lies in the task. */
static __always_inline int kpool_check(struct kpool_shard *shard, struct kpool_task *task,
				       struct kpool_group *group)
{
	int err = kpool_task_check(task, kpool_task_state(task), shard->tag);

	if (!group)
		return err;
	if (err == -EBUSY && (task->flags & KPOOL_TASK_MEMBER) && task->member.group == group)
		return err;
	return err == -EBUSY || (!err && !kpool_group_is_on(group, shard)) ? -EXDEV : err;
}

/* The one way in, for a task that has been found room for. */
static __always_inline int kpool_accept(struct kpool_shard *shard, struct kpool_task *task,
					struct kpool_group *group, bool ahead)
{
	int err = kpool_task_claim(task, shard->tag);

	if (unlikely(err))
		return err;
	kpool_shard_enter(shard, task);
	if (unlikely(kpool_group_holds(group)))
		kpool_shard_hold(shard, task);
	else
		kpool_shard_enqueue(shard, task, ahead ? KPOOL_LEVEL_AHEAD : kpool_level_of(task));
	if (group)
		kpool_group_join(group, task);
	return 0;
}

/* Whether a pending task is in a run of its series, and no other run is asked for yet. */
static inline bool kpool_may_run_again(struct kpool_task *task)
{
	return (task->flags & KPOOL_TASK_SERIES) && task->place == KPOOL_AT_RUN &&
	       !kpool_as_delayed(task)->moved && !kpool_as_delayed(task)->again;
}

/* Ask for one more run of a series that is in one, or take that back. Flushes count it at once. */
static inline void kpool_set_again(struct kpool_shard *shard, struct kpool_task *task, bool again)
{
	struct kpool_delayed_task *delayed = kpool_as_delayed(task);

	if (again && !delayed->again)
		task->epoch = kpool_epoch_enter(&shard->epochs, 1);
	else if (!again && delayed->again)
		kpool_epoch_leave(&shard->epochs, &shard->base->flushers, task->epoch);
	delayed->again = again;
}

/* -EAGAIN: it is for kpool_admit() to say. */
static __always_inline int kpool_admit_on_credit(struct kpool_shard *shard, struct kpool_task *task,
						 struct kpool_group *group)
{
	int err = kpool_check(shard, task, group);

	if (unlikely(err))
		return err == -EXDEV || (err == -EBUSY && !kpool_may_run_again(task)) ? err : -EAGAIN;
	if (unlikely(!shard->credit.open) ||
	    (unlikely(!kpool_shard_has_credit(shard, kpool_group_holds(group))) &&
	     !kpool_has_own_room(shard, task)))
		return -EAGAIN;
	return kpool_accept(shard, task, group, false);
}

void kpool_count_follow_up(struct kpool *pool, struct kpool_task *task, bool late);

/* Under the pool's lock. */
int kpool_admit(struct kpool *pool, struct kpool_submit *submit);
int kpool_admit_inline(struct kpool_shard *shard, struct kpool_submit *submit, bool to_run);
unsigned int kpool_room_left(struct kpool *pool);
void kpool_block(struct kpool *pool, struct kpool_submit *submit);
void kpool_unblock(struct kpool *pool, struct kpool_submit *submit);
void kpool_admit_blocked(struct kpool *pool);

/* Under no lock. */
bool kpool_caller_is_late(struct kpool *pool);
int kpool_refuse(struct kpool *pool, struct kpool_task *task, int err);

#endif /* KPOOL_ADMIT_H */
