// SPDX-License-Identifier: GPL-2.0
/* Whether a pool takes a task, and where it goes. */

#include "admit.h"

/* What the first four steps can decide. */
enum kpool_step {
	KPOOL_TAKE,
	KPOOL_TAKE_AND_GROW,
	KPOOL_OVERTAKE_AND_GROW,
	KPOOL_SATURATED,
};

/* execute: the five steps. */
static enum kpool_step kpool_decide(struct kpool *pool)
{
	const struct kpool_config *config = &pool->config;
	unsigned int size = pool->slots.size, tasks = kpool_nr_tasks(pool);

	/* 1: below core, a worker is added even if others are idle. */
	if (size < config->core_size)
		return KPOOL_TAKE_AND_GROW;
	/* 2: a worker is free. */
	if (tasks < size)
		return KPOOL_TAKE;
	/* 3: the task waits in the queue. */
	if (kpool_nr_backlog(pool) < config->queue_capacity && size >= kpool_slots_target(pool))
		return KPOOL_TAKE;
	/* 4: below max, a worker is added and the task passes the queue. */
	if (size < config->max_size)
		return tasks > size ? KPOOL_OVERTAKE_AND_GROW : KPOOL_TAKE_AND_GROW;
	/* 5: the policy applies. */
	return KPOOL_SATURATED;
}

/* A free worker is of no use to a task that must wait its turn, to run or for its done. */
static enum kpool_step kpool_decide_for_group(struct kpool *pool, struct kpool_group *group)
{
	const struct kpool_config *config = &pool->config;

	pool->admission.groups |= !!(group->flags & KPOOL_GROUP_SERIAL);
	if (kpool_group_holds(group))
		return kpool_nr_backlog(pool) < config->queue_capacity ? KPOOL_TAKE : KPOOL_SATURATED;
	if ((group->flags & KPOOL_GROUP_IN_ORDER) && !list_empty(&group->members) &&
	    kpool_nr_tasks(pool) + pool->load.held >= (u64)config->max_size + config->queue_capacity)
		return KPOOL_SATURATED;
	return kpool_decide(pool);
}

/* For how many more tasks there is room, roughly; but 0 only if there is none. */
unsigned int kpool_room_left(struct kpool *pool)
{
	s64 room = (s64)pool->config.max_size + pool->config.queue_capacity -
		   kpool_nr_tasks(pool) - pool->load.held;

	return kpool_decide(pool) == KPOOL_SATURATED ? 0 : clamp_t(s64, room, 1, INT_MAX);
}

/* Whether the caller is a task that the drain in progress does not wait for. */
bool kpool_caller_is_late(struct kpool *pool)
{
	struct kpool_context *context;

	if (likely(!READ_ONCE(pool->drain.waiters)))
		return false;
	kpool_for_each_context(context)
		if (context->base == kpool_base(pool) && context->run.task)
			return (READ_ONCE(context->run.flags) & KPOOL_TASK_LATE) &&
			       (s32)(context->run.epoch - READ_ONCE(pool->drain.epoch)) >= 0;
	return false;
}

/* Under the shard's lock, for a task that has just entered it. */
void kpool_count_follow_up(struct kpool *pool, struct kpool_task *task, bool late)
{
	task->flags &= ~KPOOL_TASK_LATE;
	if (late)
		task->flags |= KPOOL_TASK_LATE;
	else if (READ_ONCE(pool->drain.waiters))
		atomic_inc(&pool->admission.follow_ups);
}

static int kpool_admit_locked(struct kpool *pool, struct kpool_shard *shard,
			      struct kpool_submit *submit)
{
	struct kpool_task *task = submit->task;
	int err = kpool_check(shard, task, submit->group);
	bool again = err == -EBUSY && kpool_may_run_again(task);
	enum kpool_step step = KPOOL_TAKE;

	if (err == -ESTALE || err == -EXDEV || (err == -EBUSY && !again))
		return err;
	/* Those that were blocked before a drain began get their turn. */
	if (!submit->waiter.thread || pool->life.state != KPOOL_RUNNING) {
		int closed = kpool_check_open(pool);

		if (closed)
			return closed;
	}
	if (again) {
		kpool_set_again(shard, task, true);
		return 0;
	}
	if (err)
		return err;

	if (!kpool_has_own_room(shard, task))
		step = submit->group ? kpool_decide_for_group(pool, submit->group) : kpool_decide(pool);
	if (submit->tentative ? step != KPOOL_TAKE : step == KPOOL_SATURATED && !submit->forced)
		return -EAGAIN;
	if (step == KPOOL_TAKE_AND_GROW || step == KPOOL_OVERTAKE_AND_GROW) {
		kpool_add_worker(pool);
		kpool_shard_set_slots(shard, pool->slots.size);
	}
	err = kpool_accept(shard, task, submit->group, step == KPOOL_OVERTAKE_AND_GROW || submit->first);
	if (err)
		return err;
	if (submit->waiter.thread)
		kpool_backdate(task, submit->since, submit->since_ns);
	kpool_count_follow_up(pool, task, submit->late);
	return 0;
}

/* Accept the task, or say why not: -EAGAIN if the pool is saturated. */
int kpool_admit(struct kpool *pool, struct kpool_submit *submit)
{
	struct kpool_shard *shard;
	struct kpool_load before;
	int err;

	lockdep_assert_held(&pool->lock);
	do {
		shard = kpool_lock_submit(pool, submit->task, submit->group, submit->wanted);
		kpool_load_of(shard, &before);
		err = kpool_admit_locked(pool, shard, submit);
		kpool_recount(pool, shard, &before);
		kpool_shard_unlock(shard);
	} while (err == -ESTALE);
	return err;
}

/*
 * Take in a task that kpool_admit() has just found no room for, and which the caller will
 * run or drop. With the lock of kpool_lock_submit() too.
 */
int kpool_admit_inline(struct kpool_shard *shard, struct kpool_submit *submit, bool to_run)
{
	struct kpool_group *group = submit->group;
	struct kpool_task *task = submit->task;
	int err = kpool_check(shard, task, group);

	/* A victim whose done is still running can have no other callback yet. */
	if (!err && (kpool_busy_find(&shard->busy, task) || (to_run && kpool_group_holds(group))))
		err = -EAGAIN;
	err = err ?: kpool_task_claim(task, shard->tag);
	if (err)
		return err == -ESTALE ? -EAGAIN : err;
	kpool_shard_enter(shard, task);
	if (group)
		kpool_group_join(group, task);
	kpool_count_follow_up(shard->base->pool, task, submit->late);
	return 0;
}

/* Count a submit that failed with @err, and return that. */
int kpool_refuse(struct kpool *pool, struct kpool_task *task, int err)
{
	if (err != -EBUSY) {
		atomic64_inc(&pool->admission.rejected);
		trace_kpool_reject(kpool_base(pool), task, err);
	}
	return err;
}

/*
 * Tasks that resubmit themselves or fall due need no room, and so could keep the pool full
 * for ever. The first blocked submitter waits only until all that is in hand has had a turn.
 */
static void kpool_begin_turn(struct kpool *pool)
{
	const struct kpool_load *load = &pool->load;

	pool->admission.turn = load->outcomes.completed +
			       (kpool_nr_tasks(pool) + load->following + load->held ?: 1);
}

/* The runs of others are no turn for tasks that a group holds, which would else pile up. */
static bool kpool_turn_has_come(struct kpool *pool)
{
	const struct kpool_load *load = &pool->load;

	return load->outcomes.completed >= pool->admission.turn && !load->ended &&
	       load->held <= pool->config.queue_capacity;
}

void kpool_block(struct kpool *pool, struct kpool_submit *submit)
{
	struct kpool_admission *admission = &pool->admission;

	submit->waiter.thread = current;
	submit->since = jiffies;
	submit->since_ns = kpool_clock(KPOOL_TIMED_EXACTLY);
	submit->first = !admission->nr_blocked && !kpool_nr_queued(pool);
	list_add_tail(&submit->node, &admission->blocked);
	if (!admission->nr_blocked++)
		kpool_begin_turn(pool);
}

void kpool_unblock(struct kpool *pool, struct kpool_submit *submit)
{
	if (list_is_first(&submit->node, &pool->admission.blocked))
		kpool_begin_turn(pool);
	list_del(&submit->node);
	pool->admission.nr_blocked--;
}

/*
 * Room goes to blocked submitters before anyone else can take it, so nobody gets in ahead
 * while they wake up. After a shutdown, this refuses them all.
 */
void kpool_admit_blocked(struct kpool *pool)
{
	struct kpool_submit *submit, *next;
	bool first = true;

	list_for_each_entry_safe(submit, next, &pool->admission.blocked, node) {
		submit->forced = first && kpool_turn_has_come(pool);
		submit->result = kpool_admit(pool, submit);
		if (submit->result != -EAGAIN) {
			kpool_unblock(pool, submit);
			kpool_end_wait(&submit->waiter);
		} else if (kpool_room_left(pool)) {
			/* A group's task that must wait its turn has no use for a free worker. */
			first = false;
		} else {
			break;
		}
	}
}
