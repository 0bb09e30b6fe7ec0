// SPDX-License-Identifier: GPL-2.0
/* The five policies: what a saturated pool does with one more task. Each drops the pool's lock. */

#include "admit.h"

/*
 * Whether the queue may be waiting for the caller. That need not be a worker: the done of a dropped
 * task can pause it (see kpool_park()), and any task may come to head a group that takes the room.
 */
static bool kpool_caller_makes_room(struct kpool *pool)
{
	struct kpool_context *context;

	kpool_for_each_context(context)
		if (context->base->pool == pool && (context->run.on_worker || context->run.task))
			return true;
	return false;
}

static int kpool_wait_for_room(struct kpool *pool, struct kpool_submit *submit,
			       const struct kpool_submit_mode *mode)
	__releases(&pool->lock)
{
	unsigned int state = mode->state;
	long timeout = mode->timeout;
	int err;

	if (kpool_caller_makes_room(pool)) {
		kpool_unlock(pool);
		return -EDEADLK;
	}
	/* What a killed process has written must still reach the disk. */
	if (state == TASK_KILLABLE && (kpool_base(pool)->flags & KPOOL_MEM_RECLAIM))
		state = TASK_UNINTERRUPTIBLE;

	kpool_block(pool, submit);
	kpool_unlock(pool);
	if (timeout > 0) {
		kpool_check_reclaim(pool);
		kpool_spin_for(submit->wanted, &submit->waiter);
	}
	err = kpool_sleep(&submit->waiter, state, &timeout);
	if (err) {
		kpool_lock(pool);
		if (!kpool_wait_ended(&submit->waiter))
			kpool_unblock(pool, submit);
		kpool_unlock(pool);
	}
	return kpool_wait_ended(&submit->waiter) ? submit->result : err;
}

/* The pool is not to terminate, even if it is abandoned, while a caller is in its owner's code. */
static void kpool_enter(struct kpool *pool, struct kpool_context *context)
{
	atomic_inc(&pool->life.holds);
	kpool_context_enter(context, kpool_base(pool));
}

static void kpool_leave(struct kpool *pool, struct kpool_context *context)
{
	kpool_context_leave(context);
	/* Its barrier pairs with kpool_close()'s: one of the two sees that the pool can end. */
	if (atomic_dec_and_test(&pool->life.holds) && kpool_state(pool) != KPOOL_RUNNING)
		kpool_rebalance(kpool_base(pool));
}

static int kpool_caller_runs(struct kpool *pool, struct kpool_submit *submit)
	__releases(&pool->lock)
{
	struct kpool_context context, *outer = kpool_current_context();
	struct kpool_shard *shard = kpool_lock_submit(pool, submit->task, submit->group,
						      submit->wanted);
	int err = -EAGAIN;

	/* The busy tables are sized for the workers, so each of these lengthens a search. */
	if (atomic_read(&pool->callers) < KPOOL_MAX_CALLER_RUNS &&
	    (!outer || outer->depth < KPOOL_MAX_NESTING))
		err = kpool_admit_inline(shard, submit, true);
	if (err) {
		kpool_shard_unlock(shard);
		kpool_unlock(pool);
		return err;
	}
	atomic_inc(&pool->callers);
	kpool_enter(pool, &context);
	kpool_begin_inline(shard, &context.run, submit->task);
	kpool_shard_unlock(shard);
	kpool_unlock(pool);

	kpool_run_inline(shard, &context.run);
	kpool_leave(pool, &context);
	atomic_dec(&pool->callers);
	return 0;
}

/* A task of an in-order group keeps its room until the dones before it have been called. */
static bool kpool_drop_makes_no_room(struct kpool_task *task)
{
	return (task->flags & KPOOL_TASK_MEMBER) &&
	       (task->member.group->flags & KPOOL_GROUP_IN_ORDER) &&
	       !list_is_first(&task->member.link, &task->member.group->members);
}

/* The first of the queue proper, after @spared. Those before it have a slot, and only lack a thread. */
static struct kpool_task *kpool_victim_in(struct kpool *pool, struct kpool_shard *shard, unsigned int spared)
{
	/* Tasks go on beginning after the load is added up. */
	unsigned int counted = kpool_part(shard)->share.running;
	unsigned int running = pool->load.running - counted + max(shard->running, counted);
	struct kpool_task *task;

	task = kpool_queue_victim(&shard->queue, pool->slots.size - min(pool->slots.size, running) + spared);
	return task && !kpool_drop_makes_no_room(task) ? task : NULL;
}

/* The shard with the oldest task of the lowest priority, or NULL. */
static struct kpool_shard *kpool_find_oldest(struct kpool *pool)
{
	struct kpool_shard *shard, *oldest = NULL;
	s64 worst = S64_MIN;

	kpool_for_each_shard(shard, kpool_base(pool)) {
		struct kpool_task *task;
		s64 rank;

		kpool_shard_lock(shard);
		task = kpool_victim_in(pool, shard, 0);
		rank = task ? ((s64)kpool_level_of(task) << 32) + ((u32)jiffies - task->accepted) : S64_MIN;
		kpool_shard_unlock(shard);
		if (rank > worst) {
			worst = rank;
			oldest = shard;
		}
	}
	return oldest;
}

/* Accept the new task beyond the capacity, for the moment until the oldest goes. */
static int kpool_overfill(struct kpool *pool, struct kpool_submit *submit)
{
	struct kpool_shard *shard;
	int err;

	submit->forced = true;
	err = kpool_admit(pool, submit);
	kpool_for_each_shard(shard, kpool_base(pool))
		kpool_shard_cap_peak(shard, pool->slots.largest_queued);
	kpool_gather(pool);
	return err;
}

/* With @shard as it is now, under its lock: tasks go on ending after the load is added up. */
static bool kpool_is_overfull(struct kpool *pool, struct kpool_shard *shard)
{
	const struct kpool_share *share = &kpool_part(shard)->share;
	unsigned int tasks = kpool_nr_tasks(pool) - share->tasks + kpool_shard_tasks(shard);
	unsigned int held = pool->load.held - share->held + shard->queue.held;

	return tasks - min(tasks, pool->slots.size) + held > pool->config.queue_capacity;
}

/*
 * After kpool_overfill(). There is none if the queue has moved on: that makes the room, now or with
 * a done. The new task may have taken the slot of one that cannot go, which then hides the oldest.
 */
static struct kpool_task *kpool_final_victim(struct kpool *pool, struct kpool_shard *shard)
{
	if (!kpool_is_overfull(pool, shard))
		return NULL;
	return kpool_victim_in(pool, shard, 0) ?: kpool_victim_in(pool, shard, 1);
}

static int kpool_discard(struct kpool *pool, struct kpool_submit *submit, bool oldest)
	__releases(&pool->lock)
{
	struct kpool_shard *shard = oldest ? kpool_find_oldest(pool) : NULL;
	struct kpool_task *victim = submit->task;
	struct kpool_context context;
	bool ours;
	int err;

	/* The queue or the task's group may have emptied meanwhile. Blocked submitters refill both. */
	if (!shard && (oldest || submit->group) && !pool->admission.nr_blocked) {
		err = kpool_admit_or_recheck(pool, submit);
		if (err != -EAGAIN) {
			kpool_unlock(pool);
			return err;
		}
	}

	if (shard) {
		err = kpool_overfill(pool, submit);
		kpool_shard_lock(shard);
		victim = err ? NULL : kpool_final_victim(pool, shard);
		if (victim)
			kpool_shard_unlink(shard, victim);
	} else {
		shard = kpool_lock_submit(pool, victim, submit->group, submit->wanted);
		err = kpool_admit_inline(shard, submit, false);
	}
	if (err) {
		kpool_shard_unlock(shard);
		kpool_unlock(pool);
		return err;
	}

	kpool_enter(pool, &context);
	context.discarding = true;
	ours = victim && kpool_begin_drop(shard, &context.run, victim, -ENOBUFS);
	kpool_shard_unlock(shard);
	kpool_gather(pool);
	kpool_unlock(pool);

	if (ours) {
		kpool_shard_lock_to_work(shard);
		kpool_complete(shard, &context.run, -ENOBUFS);
		kpool_shard_unlock(shard);
	}
	kpool_leave(pool, &context);
	return 0;
}

static enum kpool_policy kpool_ask_reject_hook(struct kpool *pool, struct kpool_task *task)
	__must_hold(&pool->lock)
{
	typeof(pool->config.hooks->reject) hook = READ_ONCE(kpool_base(pool)->hooks.reject);
	struct kpool_context context;
	enum kpool_policy policy;

	kpool_enter(pool, &context);
	kpool_unlock(pool);
	policy = hook(pool, task);
	kpool_leave(pool, &context);
	kpool_lock(pool);
	return policy;
}

/*
 * Whether a new task of @group would wait for its done, even if it were dropped or run by its
 * submitter. Under the pool's lock no task joins, so a group that is seen empty stays so.
 */
static bool kpool_done_needs_room(struct kpool_group *group)
{
	return group && (group->flags & KPOOL_GROUP_IN_ORDER) &&
	       !kpool_hint(list_empty(&group->members));
}

/* Step 5 of admission. The caller holds a reference to @pool. */
int kpool_saturated(struct kpool *pool, struct kpool_submit *submit,
		    const struct kpool_submit_mode *mode)
	__releases(&pool->lock)
{
	struct kpool_context *outer = kpool_current_context();
	enum kpool_policy policy = pool->config.policy;
	bool may_wait = mode->state != TASK_RUNNING;
	int err = -EAGAIN;

	if (mode->when_full == KPOOL_FULL_BLOCK) {
		policy = KPOOL_BLOCK;
	} else if (kpool_base(pool)->hooks.reject) {
		policy = kpool_ask_reject_hook(pool, submit->task);
		err = kpool_admit_or_recheck(pool, submit);
		if (err != -EAGAIN)
			policy = KPOOL_ABORT;
	}

	if (policy == KPOOL_BLOCK && may_wait)
		return kpool_wait_for_room(pool, submit, mode);
	/* Once its task is accepted, the group may be gone. */
	if (err == -EAGAIN && kpool_done_needs_room(submit->group))
		policy = KPOOL_ABORT;
	if (policy == KPOOL_CALLER_RUNS && may_wait)
		return kpool_caller_runs(pool, submit);
	/* A discard never causes another. */
	if ((policy == KPOOL_DISCARD || policy == KPOOL_DISCARD_OLDEST) && !(outer && outer->discarding))
		return kpool_discard(pool, submit, policy == KPOOL_DISCARD_OLDEST);
	kpool_unlock(pool);
	return err;
}
