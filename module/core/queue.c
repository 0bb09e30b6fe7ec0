// SPDX-License-Identifier: GPL-2.0
/* The worklist and the staging list, beyond the steps that every task takes. */

#include "queue.h"

static struct kpool_task *kpool_first_of(struct list_head *list)
{
	return list_first_entry_or_null(list, struct kpool_task, node);
}

/* Also to forget all tasks without touching one. */
void kpool_queue_init(struct kpool_queue *queue)
{
	unsigned int level;

	*queue = (struct kpool_queue){};
	for (level = 0; level < KPOOL_LEVELS; level++)
		INIT_LIST_HEAD(&queue->levels[level]);
	INIT_LIST_HEAD(&queue->parked);
	INIT_LIST_HEAD(&queue->holding);
}

/* The first level with a task, unless a later one has been passed over too often. */
struct list_head *kpool_queue_choose(struct kpool_queue *queue)
{
	unsigned int level, chosen = KPOOL_LEVELS;

	queue->mixed = false;
	for (level = 0; level < KPOOL_LEVELS; level++) {
		if (list_empty(&queue->levels[level])) {
			queue->passed_over[level] = 0;
			continue;
		}
		queue->mixed |= level != KPOOL_LEVEL_NORMAL;
		if (chosen == KPOOL_LEVELS ||
		    (chosen != KPOOL_LEVEL_AHEAD &&
		     queue->passed_over[level]++ >= KPOOL_MAX_PASSED_OVER))
			chosen = level;
	}
	queue->passed_over[chosen] = 0;
	return &queue->levels[chosen];
}

/* A task on the worklist turns out to be running. It keeps its place, but cannot begin. */
void kpool_queue_follow(struct kpool_queue *queue, struct kpool_task *task)
{
	task->flags |= KPOOL_TASK_FOLLOWS;
	queue->following++;
	queue->runnable--;
}

/* It is the turn of a task that follows its own run. With @pause, the rest wait too. */
void kpool_queue_park(struct kpool_queue *queue, struct kpool_task *task, bool pause)
{
	list_move_tail(&task->node, &queue->parked);
	task->place = KPOOL_AT_PARKED;
	if (pause) {
		task->flags |= KPOOL_TASK_PAUSES;
		queue->paused++;
	}
}

/* The run that @task followed has ended. It has lost no place. */
void kpool_queue_unfollow(struct kpool_queue *queue, struct kpool_task *task)
{
	queue->following--;
	queue->paused -= !!(task->flags & KPOOL_TASK_PAUSES);
	task->flags &= ~(KPOOL_TASK_FOLLOWS | KPOOL_TASK_PAUSES);
	if (task->place == KPOOL_AT_PARKED) {
		list_del(&task->node);
		kpool_queue_add(queue, task, KPOOL_LEVEL_AHEAD);
	} else {
		queue->runnable++;
	}
}

void kpool_queue_hold(struct kpool_queue *queue, struct kpool_task *task)
{
	list_add_tail(&task->node, &queue->holding);
	task->place = KPOOL_AT_HELD;
	queue->held++;
}

void kpool_queue_hold_done(struct kpool_queue *queue, struct kpool_task *task, int result)
{
	task->place = KPOOL_AT_ENDED;
	task->result = result;
	queue->held++;
	queue->ended++;
}

/* For a task that one of the counts has. */
void kpool_queue_remove(struct kpool_queue *queue, struct kpool_task *task)
{
	if (task->place == KPOOL_AT_ENDED) {
		queue->held--;
		queue->ended--;
	} else if (task->place == KPOOL_AT_HELD) {
		queue->held--;
		list_del(&task->node);
	} else {
		if (task->flags & KPOOL_TASK_FOLLOWS)
			kpool_queue_unfollow(queue, task);
		list_del(&task->node);
		queue->runnable--;
	}
}

/* No task begins any more. */
void kpool_queue_stop(struct kpool_queue *queue)
{
	queue->paused++;
}

/* Of all tasks that have not begun, the one that would be first; or NULL. */
struct kpool_task *kpool_queue_first(struct kpool_queue *queue)
{
	struct kpool_task *task = kpool_first_of(&queue->parked);
	unsigned int level;

	for (level = 0; level < KPOOL_LEVELS; level++)
		task = task ?: kpool_first_of(&queue->levels[level]);
	return task ?: kpool_first_of(&queue->holding);
}

/*
 * The oldest task of the lowest priority, among those that take room in the queue: the first
 * @ready runnable ones have a worker set aside instead, and followers need none. Or NULL.
 */
struct kpool_task *kpool_queue_victim(struct kpool_queue *queue, unsigned int ready)
{
	struct kpool_task *task, *victim = NULL;
	unsigned int level;

	for (level = 0; level < KPOOL_LEVELS; level++) {
		list_for_each_entry(task, &queue->levels[level], node) {
			if (task->flags & KPOOL_TASK_FOLLOWS)
				continue;
			if (!ready) {
				victim = task;
				break;
			}
			ready--;
		}
	}
	return victim ?: kpool_first_of(&queue->holding);
}

static bool kpool_age_of_first(struct list_head *list, u32 *age)
{
	struct kpool_task *task = kpool_first_of(list);

	if (task)
		*age = max(*age, (u32)jiffies - task->accepted);
	return task;
}

/* Whether a task has yet to begin. Raises *@age to the longest wait, in jiffies. */
bool kpool_queue_oldest(struct kpool_queue *queue, u32 *age)
{
	bool any = kpool_age_of_first(&queue->parked, age);
	unsigned int level;

	any |= kpool_age_of_first(&queue->holding, age);
	for (level = 0; level < KPOOL_LEVELS; level++)
		any |= kpool_age_of_first(&queue->levels[level], age);
	return any;
}

void kpool_staging_init(struct kpool_staging *staging)
{
	spin_lock_init(&staging->lock);
	INIT_LIST_HEAD(&staging->tasks);
}

/* Close it, without touching a task. */
void kpool_staging_forget(struct kpool_staging *staging)
{
	spin_lock(&staging->lock);
	INIT_LIST_HEAD(&staging->tasks);
	staging->lent = 0;
	WRITE_ONCE(staging->credits, 0);
	spin_unlock(&staging->lock);
}

/*
 * Move the staged tasks to the worklist, and lend anew what they leave of @room. A list that
 * had credits and used none is closed. Returns how many tasks there were.
 */
unsigned int kpool_staging_fetch(struct kpool_staging *staging, struct kpool_queue *queue,
				 unsigned int room, u32 epoch)
{
	unsigned int count, credits = 0;

	spin_lock(&staging->lock);
	list_splice_tail_init(&staging->tasks, &queue->levels[KPOOL_LEVEL_NORMAL]);
	count = staging->lent - staging->credits;
	if ((count || !staging->lent) && room >= count + KPOOL_STAGING_LEAST)
		credits = min_t(unsigned int, room - count, KPOOL_STAGING_MOST);
	staging->lent = credits;
	staging->epoch = epoch;
	WRITE_ONCE(staging->credits, credits);
	spin_unlock(&staging->lock);

	queue->runnable += count;
	return count;
}
