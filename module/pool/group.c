// SPDX-License-Identifier: GPL-2.0
/* The calls for groups. member.c has what becomes of their tasks. */

#include <linux/export.h>

#include "pool.h"

#define KPOOL_GROUP_FLAGS	(KPOOL_GROUP_SERIAL | KPOOL_GROUP_IN_ORDER | KPOOL_GROUP_COLLECT)

/**
 * kpool_group_init() - set up a group
 * @group: the group; it has no task that has not ended
 * @pool: where its tasks run
 * @flags: any of %KPOOL_GROUP_SERIAL, %KPOOL_GROUP_IN_ORDER and %KPOOL_GROUP_COLLECT
 *
 * A task of an in-order group must stay alive until its done, and one of a collecting
 * group until kpool_group_next() returns it or the group is freed. Until then it is
 * pending, even in its run.
 *
 * Context: Any.
 */
void kpool_group_init(struct kpool_group *group, struct kpool *pool, unsigned int flags)
{
	WARN_ONCE(flags & ~KPOOL_GROUP_FLAGS, "kpool: a group's flags have an unknown bit\n");
	*group = (struct kpool_group){
		.pool = pool,
		.shard = kpool_shard_for(pool, -1),
		.flags = flags,
	};
	INIT_LIST_HEAD(&group->members);
	INIT_LIST_HEAD(&group->collected);
	INIT_LIST_HEAD(&group->waiters);
}
EXPORT_SYMBOL_GPL(kpool_group_init);

/**
 * kpool_group_execute() - kpool_execute() in a group
 * @group: the group
 * @task: the task
 *
 * A task that waits its turn, to run or for its done, holds no worker and counts against
 * the pool's capacity.
 *
 * Context: As kpool_execute().
 * Return: As kpool_execute(). Also %-EXDEV if the task is pending outside the group, or
 * in a local pool still runs on another CPU than the group's tasks; and %-EAGAIN if
 * %KPOOL_CALLER_RUNS would have it pass others of a serial group, or under any policy but
 * %KPOOL_BLOCK if there is no room for it to wait behind others of an in-order group.
 */
int kpool_group_execute(struct kpool_group *group, struct kpool_task *task)
{
	return kpool_submit_task(group->pool, task, group, -1, &kpool_mode_policy);
}
EXPORT_SYMBOL_GPL(kpool_group_execute);

/**
 * kpool_group_execute_atomic() - kpool_execute_atomic() in a group
 * @group: the group
 * @task: the task
 *
 * Context: Wherever wake_up() may be called. Calls no callback.
 * Return: As kpool_group_execute(), but %-EAGAIN when saturated under every policy.
 */
int kpool_group_execute_atomic(struct kpool_group *group, struct kpool_task *task)
{
	return kpool_submit_task(group->pool, task, group, -1, &kpool_mode_atomic);
}
EXPORT_SYMBOL_GPL(kpool_group_execute_atomic);

/* On success, kpool_put() must follow. */
static int kpool_prepare_group_wait(struct kpool_group *group, long timeout)
{
	void *function = READ_ONCE(group->last_run);
	struct kpool_context *context;

	might_sleep();
	kpool_for_each_context(context)
		if (kpool_run_is_in(&context->run, group))
			return -EDEADLK;
	if (function)
		kpool_will_wait(group->pool, function, timeout);
	if (timeout > 0)
		kpool_check_reclaim(group->pool);
	kpool_get(group->pool);
	return 0;
}

/* 0 if none of the group's tasks is in a run, -EDEADLK if the caller is, and else -EBUSY. */
static int kpool_group_check_runs(struct kpool_shard *shard, struct kpool_group *group)
{
	struct kpool_run *run;
	int err = 0;

	kpool_for_each_run(run, &shard->busy) {
		if (run->group != group)
			continue;
		if (run->thread == current)
			return -EDEADLK;
		err = -EBUSY;
	}
	return err;
}

/*
 * A leaked pool has forgotten the group's tasks, and tells of none. Those in a run may be
 * using the caller's stack, so they are waited out. The rest count as cancelled.
 */
static int kpool_group_write_off(struct kpool_shard *shard, struct kpool_group *group, long *timeout)
	__must_hold(&shard->idle.queue.lock)
{
	int err;

	while ((err = kpool_group_check_runs(shard, group)) == -EBUSY) {
		if (*timeout <= 0)
			return -ETIMEDOUT;
		kpool_shard_unlock(shard);
		if (!schedule_timeout_uninterruptible(1))
			--*timeout;
		kpool_shard_lock(shard);
	}
	if (err)
		return err;
	INIT_LIST_HEAD(&group->members);
	group->first_error = group->first_error ?: -ECANCELED;
	return 0;
}

/*
 * Wait until the member @last and all before it have ended, or with NULL any. The group's
 * lock is dropped meanwhile, and *@shard is where that is afterwards.
 */
static int kpool_group_sleep(struct kpool_group *group, struct kpool_shard **shard,
			     struct list_head *last, long *timeout)
{
	struct kpool_group_waiter wait = { .waiter.thread = current, .last = last };
	struct kpool_context *context;
	int err;

	if (unlikely((*shard)->abandoned))
		return kpool_group_write_off(*shard, group, timeout);
	kpool_for_each_context(context)
		if (kpool_member_after(*shard, group, &context->run))
			return -EDEADLK;
	if (kpool_caller_stops(group->pool) && kpool_any_unbegun(group, last ?: group->members.prev) &&
	    (last || !kpool_any_to_collect(group)))
		return -EDEADLK;
	err = *timeout > 0 ? kpool_lend_worker(group->pool, &wait.waiter) : -ETIMEDOUT;
	if (err)
		return err;
	list_add_tail(&wait.node, &group->waiters);
	list_add_tail(&wait.in_part, &kpool_part(*shard)->group_waiters);
	kpool_begin_wait(*shard, &wait.waiter, *timeout);
	err = kpool_sleep(&wait.waiter, TASK_UNINTERRUPTIBLE, timeout);

	/* Also so that whoever ended the wait is done with the group. */
	*shard = kpool_lock_group(group);
	if (kpool_wait_ended(&wait.waiter))
		return unlikely((*shard)->abandoned) && !list_empty(&group->members) ?
		       kpool_group_write_off(*shard, group, timeout) : 0;
	list_del(&wait.node);
	list_del(&wait.in_part);
	kpool_give_up_wait(&wait.waiter);
	return err;
}

/**
 * kpool_group_wait() - wait until all of a group's tasks so far have ended
 * @group: the group
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT; a negative one has run out
 * @first_error: NULL, or where to store the first negative outcome since the last wait
 *	that asked for it, or else 0
 *
 * Later submits do not prolong the wait.
 *
 * Context: Process context; sleeps uninterruptibly, so all may be on the stack.
 * Return: 0; %-ETIMEDOUT; or %-EDEADLK from a task of the group, even one that has joined
 * it during this run, or as from kpool_wait().
 */
int kpool_group_wait(struct kpool_group *group, long timeout, int *first_error)
{
	int err = kpool_prepare_group_wait(group, timeout);
	struct kpool *pool = group->pool;
	struct kpool_shard *shard;

	if (err)
		return err;
	shard = kpool_lock_group(group);
	if (!list_empty(&group->members))
		err = kpool_group_sleep(group, &shard, group->members.prev, &timeout);
	if (!err && first_error) {
		*first_error = group->first_error;
		group->first_error = 0;
	}
	kpool_shard_unlock(shard);
	kpool_put(pool);
	return err;
}
EXPORT_SYMBOL_GPL(kpool_group_wait);

/**
 * kpool_group_next() - take the next task to have ended out of a collecting group
 * @group: the group
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT; a negative one has run out
 * @result: NULL, or where to store its outcome. Its done, if it has one, has been told.
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: The task, which is the caller's again; NULL if the group has none left; or an
 * ERR_PTR(): as from kpool_group_wait(), or %-EINVAL without %KPOOL_GROUP_COLLECT.
 */
struct kpool_task *kpool_group_next(struct kpool_group *group, long timeout, int *result)
{
	int err = group->flags & KPOOL_GROUP_COLLECT ? kpool_prepare_group_wait(group, timeout) :
						       -EINVAL;
	struct kpool *pool = group->pool;
	struct kpool_shard *shard;
	struct kpool_task *task;

	if (err)
		return ERR_PTR(err);
	shard = kpool_lock_group(group);
	while (!(task = kpool_group_collect(group, result)) && !list_empty(&group->members) && !err)
		err = kpool_group_sleep(group, &shard, NULL, &timeout);
	kpool_shard_unlock(shard);
	kpool_put(pool);
	return task ?: ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(kpool_group_next);

/* Returns whether it had not begun. The lock may be dropped meanwhile. */
static bool kpool_cancel_member(struct kpool_shard *shard, struct list_head *link,
				struct kpool_run *own, bool interrupt)
{
	struct kpool_task *task = kpool_member_unbegun(link);
	struct kpool_run *run;

	if (!task) {
		run = interrupt ? kpool_member_run(shard, link) : NULL;
		if (run)
			kpool_run_interrupt(run);
		return false;
	}
	kpool_shard_unlink(shard, task);
	task->flags |= KPOOL_TASK_UNWANTED;
	if (kpool_begin_drop(shard, own, task, -ECANCELED))
		kpool_complete(shard, own, -ECANCELED);
	return true;
}

/**
 * kpool_group_cancel() - end a group's tasks that have not begun
 * @group: the group, which takes new tasks afterwards
 * @interrupt: whether to interrupt those that are running
 *
 * The caller cannot know which tasks those were, so each has its done called, with
 * %-ECANCELED: from here, or in its turn. They are not collected. The running ones end
 * as usual; kpool_group_wait() waits for all.
 *
 * Context: Process context; may sleep. May call done.
 * Return: How many had not begun.
 */
unsigned int kpool_group_cancel(struct kpool_group *group, bool interrupt)
{
	struct kpool_group_waiter cursor = {};
	struct kpool *pool = group->pool;
	struct kpool_context context;
	unsigned int cancelled = 0;
	struct kpool_shard *shard;

	might_sleep();
	kpool_get(pool);
	kpool_context_enter(&context, kpool_base(pool));
	shard = kpool_lock_group(group);
	cursor.last = group->members.prev;
	list_add(&cursor.node, &group->waiters);

	/* Newest first, so that no worker is set free to begin one that is about to be cancelled. */
	while (cursor.last != &group->members && !shard->abandoned) {
		struct list_head *link = cursor.last;

		cursor.last = link->prev;
		cancelled += kpool_cancel_member(shard, link, &context.run, interrupt);
		kpool_shard_unlock_and_notify(shard);
		cond_resched();
		kpool_shard_lock(shard);
	}
	list_del(&cursor.node);
	kpool_shard_unlock(shard);
	kpool_context_leave(&context);
	kpool_put(pool);
	return cancelled;
}
EXPORT_SYMBOL_GPL(kpool_group_cancel);
