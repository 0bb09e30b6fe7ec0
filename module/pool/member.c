// SPDX-License-Identifier: GPL-2.0
/*
 * A task's life in a group. All of a group's tasks are on one shard, whose lock guards the
 * group; it moves only while it is empty. Its list has each submit, in order, until that has
 * ended: through the task while that is pending, and then through the busy record.
 */

#include "pool.h"

#define KPOOL_GROUP_KEEPS	(KPOOL_GROUP_IN_ORDER | KPOOL_GROUP_COLLECT)
/* So many members are looked at in one go, with IRQs off. */
#define KPOOL_WALK_BATCH	256

struct kpool_shard *kpool_lock_group(struct kpool_group *group)
	__acquires(shard)
{
	for (;;) {
		struct kpool_shard *shard = READ_ONCE(group->shard);

		kpool_shard_lock(shard);
		if (likely(kpool_group_is_on(group, shard)))
			return shard;
		kpool_shard_unlock(shard);
	}
}

/* Move the group to @to if it is empty. Returns where it is. */
static struct kpool_shard *kpool_group_move(struct kpool_group *group, struct kpool_shard *to)
{
	struct kpool_shard *from = kpool_lock_group(group);

	if (list_empty(&group->members) && list_empty(&group->collected) &&
	    list_empty(&group->waiters))
		smp_store_release(&group->shard, to);	/* see kpool_group_is_on() */
	else
		to = from;
	kpool_shard_unlock(from);
	return to;
}

/* kpool_lock_task() for a submit to @group. If that is elsewhere, the task cannot join it. */
struct kpool_shard *kpool_lock_member(struct kpool_group *group, struct kpool_task *task)
	__acquires(shard)
{
	struct kpool_shard *wanted = READ_ONCE(group->shard), *shard;
	struct kpool_shard *near = kpool_shard_for(group->pool, -1);

	if (wanted != near && kpool_hint(list_empty(&group->members)))
		wanted = kpool_group_move(group, near);
	for (;;) {
		shard = kpool_lock_task(group->pool, task, wanted);
		if (likely(kpool_group_is_on(group, shard)) || kpool_pending(task))
			return shard;
		kpool_shard_unlock(shard);

		wanted = kpool_group_move(group, shard);
		if (wanted != shard) {
			shard = kpool_lock_task(group->pool, task, wanted);
			if (kpool_group_is_on(group, shard) || kpool_busy_find(&shard->busy, task))
				return shard;
			kpool_shard_unlock(shard);
		}
	}
}

/* For a task that has just been claimed. */
void kpool_group_join(struct kpool_group *group, struct kpool_task *task)
{
	task->flags |= KPOOL_TASK_MEMBER;
	task->member.group = group;
	list_add_tail(&task->member.link, &group->members);
	if (IS_ENABLED(CONFIG_LOCKDEP))
		WRITE_ONCE(group->last_run, task->run);
}

/* The pending task that has this place in a group's list; NULL for a busy record. */
static struct kpool_task *kpool_member_task(struct list_head *link)
{
	struct kpool_member *member = list_entry(link, struct kpool_member, link);

	return member->group ? container_of(member, struct kpool_task, member) : NULL;
}

/* The task after @link, if there is one and it is at @place. */
static struct kpool_task *kpool_next_at(struct kpool_group *group, struct list_head *link,
					enum kpool_place place)
{
	struct kpool_task *task = link->next != &group->members ? kpool_member_task(link->next) : NULL;

	return task && task->place == place ? task : NULL;
}

/* The task at @link, if it may yet run. */
struct kpool_task *kpool_member_unbegun(struct list_head *link)
{
	struct kpool_task *task = kpool_member_task(link);

	return task && task->place <= KPOOL_AT_HELD ? task : NULL;
}

/* The busy record at @link, or that of the task there; NULL if it has none. */
struct kpool_run *kpool_member_run(struct kpool_shard *shard, struct list_head *link)
{
	struct kpool_task *task = kpool_member_task(link);

	if (!task)
		return list_entry(link, struct kpool_run, member.link);
	return task->place == KPOOL_AT_RUN ? kpool_busy_find(&shard->busy, task) : NULL;
}

/* The place of the task of @run, one of the caller's, if that has been submitted to @group since. */
struct list_head *kpool_member_after(struct kpool_shard *shard, struct kpool_group *group,
				     struct kpool_run *run)
{
	struct kpool_task *task = kpool_busy_follower(&shard->busy, run);

	return task && (task->flags & KPOOL_TASK_MEMBER) && task->member.group == group ?
	       &task->member.link : NULL;
}

/*
 * Whether the member @task cannot end before the caller's @run has. There may be millions to look
 * through, so the lock may be dropped meanwhile; but only a run in the group keeps that alive.
 */
bool kpool_member_is_behind(struct kpool_shard *shard, struct kpool_task *task,
			    struct kpool_run *run)
	__must_hold(&shard->idle.queue.lock)
{
	struct kpool_group *group = task->member.group;
	bool inside = kpool_run_is_in(run, group);
	struct kpool_group_waiter cursor = {};
	unsigned int seen = 0;

	if (inside)
		cursor.last = run->flags & KPOOL_RUN_KEEPS ? &run->task->member.link : &run->member.link;
	else
		cursor.last = kpool_member_after(shard, group, run);
	if (!cursor.last || !(group->flags & (KPOOL_GROUP_SERIAL | KPOOL_GROUP_IN_ORDER)))
		return false;
	if (list_is_first(cursor.last, &group->members))
		return true;
	list_add(&cursor.node, &group->waiters);
	while (!shard->abandoned && cursor.last != &task->member.link &&
	       cursor.last != &group->members) {
		cursor.last = cursor.last->next;
		if (++seen % KPOOL_WALK_BATCH || cursor.last == &group->members)
			continue;
		if (!inside)
			break;
		kpool_shard_unlock(shard);
		cond_resched();
		kpool_shard_lock(shard);
	}
	list_del(&cursor.node);
	return cursor.last == &task->member.link;
}

/*
 * Whether a member up to @last has not begun. With IRQs off it looks only so far, and at @last:
 * members begin in order, but for a few that were passed over, and those are the oldest.
 */
bool kpool_any_unbegun(struct kpool_group *group, struct list_head *last)
{
	struct list_head *link = &group->members;
	unsigned int seen = 0;

	while (link != last) {
		link = ++seen < KPOOL_MAX_WORKERS ? link->next : last;
		if (kpool_member_unbegun(link))
			return true;
	}
	return false;
}

/* Whether a member is on its way to be collected, even if no other begins. Likewise. */
bool kpool_any_to_collect(struct kpool_group *group)
{
	unsigned int seen = 0;
	struct list_head *link;

	list_for_each(link, &group->members) {
		struct kpool_task *task = kpool_member_task(link);
		bool begun = !kpool_member_unbegun(link);

		if (task && begun && !(task->flags & KPOOL_TASK_UNWANTED))
			return true;
		if ((!begun && (group->flags & KPOOL_GROUP_IN_ORDER)) || ++seen == KPOOL_MAX_WORKERS)
			break;
	}
	return false;
}

/* Whether @task has begun and will end with its busy record, for no other's done comes first. */
bool kpool_member_ends_with_run(struct kpool_task *task)
{
	struct kpool_group *group = task->member.group;

	return task->place == KPOOL_AT_RUN &&
	       (!(group->flags & KPOOL_GROUP_IN_ORDER) || list_is_first(&task->member.link, &group->members));
}

static void kpool_repoint_waiters(struct kpool_group *group, struct list_head *from,
				  struct list_head *to)
{
	struct kpool_group_waiter *wait;

	list_for_each_entry(wait, &group->waiters, node)
		if (wait->last == from)
			wait->last = to;
}

static void kpool_end_group_wait(struct kpool_group_waiter *wait)
{
	list_del(&wait->node);
	list_del(&wait->in_part);
	kpool_end_wait(&wait->waiter);
}

/* The shard has been abandoned, which the waiters see for themselves. */
void kpool_end_group_waits(struct kpool_shard *shard)
{
	struct kpool_group_waiter *wait, *next;

	list_for_each_entry_safe(wait, next, &kpool_part(shard)->group_waiters, in_part)
		kpool_end_group_wait(wait);
}

static void kpool_wake_group(struct kpool_group *group)
{
	bool news = !list_empty(&group->collected) || list_empty(&group->members);
	struct kpool_group_waiter *wait, *next;

	list_for_each_entry_safe(wait, next, &group->waiters, node)
		if (wait->waiter.thread && (wait->last ? wait->last == &group->members : news))
			kpool_end_group_wait(wait);
}

/* kpool_wake_group() must follow. */
static void kpool_unlist(struct kpool_shard *shard, struct kpool_group *group,
			 struct list_head *link)
{
	struct kpool_task *next;

	kpool_repoint_waiters(group, link, link->prev);
	list_del(link);
	next = kpool_next_at(group, &group->members, KPOOL_AT_HELD);
	if (next) {
		kpool_shard_unlink(shard, next);
		kpool_shard_enqueue(shard, next, kpool_level_of(next));
	}
}

/* A cancel calls no done, so it cannot take the one task that others' dones wait for. */
bool kpool_member_may_leave(struct kpool_task *task)
{
	struct kpool_group *group = task->member.group;

	return !list_is_first(&task->member.link, &group->members) ||
	       !kpool_next_at(group, &task->member.link, KPOOL_AT_ENDED);
}

/* Its submit has been taken back. */
void kpool_member_leave(struct kpool_shard *shard, struct kpool_task *task)
{
	kpool_unlist(shard, task->member.group, &task->member.link);
	kpool_wake_group(task->member.group);
}

static void kpool_pass_to_record(struct kpool_run *run)
{
	kpool_repoint_waiters(run->group, &run->task->member.link, &run->member.link);
	list_replace(&run->task->member.link, &run->member.link);
}

static bool kpool_member_begin(struct kpool_shard *shard, struct kpool_run *run)
{
	run->group = run->task->member.group;
	if (run->task->place == KPOOL_AT_ENDED)
		kpool_shard_unlink(shard, run->task);
	if (run->group->flags & KPOOL_GROUP_KEEPS)
		return true;
	kpool_pass_to_record(run);
	return false;
}

static bool kpool_member_finish(struct kpool_shard *shard, struct kpool_run *run)
{
	struct kpool_group *group = run->group;

	if (!(run->flags & KPOOL_RUN_KEEPS))
		return true;
	if ((group->flags & KPOOL_GROUP_IN_ORDER) &&
	    !list_is_first(&run->task->member.link, &group->members)) {
		kpool_hold_done(shard, run);
		return false;
	}
	if (!(group->flags & KPOOL_GROUP_COLLECT) || (run->flags & KPOOL_TASK_UNWANTED)) {
		kpool_pass_to_record(run);
		kpool_let_go(shard, run);
	}
	return true;
}

static void kpool_member_end(struct kpool_shard *shard, struct kpool_run *run)
{
	struct kpool_group *group = run->group;
	struct kpool_task *task = run->task;

	if (run->result < 0 && !group->first_error)
		group->first_error = run->result;

	if (run->flags & KPOOL_RUN_KEEPS) {
		kpool_unlist(shard, group, &task->member.link);
		list_add_tail(&task->member.link, &group->collected);
		task->place = KPOOL_AT_COLLECTED;
		task->result = run->result;
		kpool_move_task_waits(&shard->waiters, task, &run->waiters, true);
		/* Its driver need not ask for it before freeing it with the group. */
		kpool_debug_idle(task);
	} else {
		kpool_unlist(shard, group, &run->member.link);
	}

	task = kpool_next_at(group, &group->members, KPOOL_AT_ENDED);
	if (task)
		list_add_tail(&task->node, &run->next);
	kpool_wake_group(group);
}

const struct kpool_owner_ops kpool_member_ops = {
	.begin = kpool_member_begin,
	.finish = kpool_member_finish,
	.end = kpool_member_end,
};

/* Give the first of the tasks that have ended back to the driver, or NULL. */
struct kpool_task *kpool_group_collect(struct kpool_group *group, int *result)
{
	struct kpool_task *task = list_first_entry_or_null(&group->collected, struct kpool_task,
							   member.link);

	if (!task)
		return NULL;
	if (result)
		*result = task->result;
	list_del(&task->member.link);
	kpool_debug_pending(task);
	kpool_task_release(task);
	return task;
}
