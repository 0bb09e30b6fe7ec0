// SPDX-License-Identifier: GPL-2.0
/* The five policies: what a saturated pool does with one more task. */

#include "run.h"

struct kpool_blocked {
	struct kpool_waiter waiter;
	struct list_head node;
	struct kpool_task *task;
	int result;
};

/*
 * Room goes to blocked submitters in the very step that makes it, so nobody can
 * get in ahead while they wake up. After a shutdown, this refuses them all.
 */
void kpool_admit_blocked(struct kpool *pool)
{
	struct kpool_blocked *blocked, *next;

	list_for_each_entry_safe(blocked, next, &pool->blocked, node) {
		blocked->result = kpool_admit(pool, blocked->task);
		if (blocked->result == -EAGAIN)
			break;
		list_del(&blocked->node);
		kpool_end_wait(&blocked->waiter);
	}
}

static int kpool_block(struct kpool *pool, struct kpool_task *task,
		       const struct kpool_patience *patience)
	__must_hold(&pool->idle.lock)
{
	struct kpool_blocked blocked = { .waiter.thread = current, .task = task };
	struct kpool_worker *worker = kpool_current_worker();
	int err;

	if (worker && worker->pool == pool)
		return -EDEADLK;

	list_add_tail(&blocked.node, &pool->blocked);
	kpool_unlock(pool);
	err = kpool_sleep(pool, &blocked.waiter, patience->state, patience->timeout);
	kpool_lock(pool);

	if (blocked.waiter.ended)
		return blocked.result;
	list_del(&blocked.node);
	return err;
}

static int kpool_caller_runs(struct kpool *pool, struct kpool_task *task)
	__must_hold(&pool->idle.lock)
{
	struct kpool_visit visit, *outer = kpool_current_visit();

	/* ->busy is sized for the workers, so each of these lengthens a search. */
	if (pool->callers == KPOOL_MAX_CALLER_RUNS || (outer && outer->depth >= KPOOL_MAX_NESTING))
		return -EAGAIN;
	if (!kpool_claim(pool, task))
		return -EXDEV;
	kpool_count_submit(pool, task);
	pool->count.caller_ran++;

	pool->callers++;
	kpool_enter(pool, &visit);
	kpool_begin(pool, &visit.run, task, KPOOL_RUN_BODY);
	kpool_finish(pool, &visit.run, kpool_call(pool, &visit.run));
	kpool_leave(&visit);
	pool->callers--;
	return 0;
}

static int kpool_discard(struct kpool *pool, struct kpool_task *task, bool oldest)
{
	struct kpool_visit visit, *outer = kpool_current_visit();
	struct kpool_task *victim = oldest ? kpool_first_queued(pool) : NULL;

	if (outer && outer->discarding)
		return -EAGAIN;
	if (!kpool_claim(pool, task))
		return -EXDEV;

	if (victim) {
		kpool_unlink(pool, victim);
		kpool_accept(pool, task, NULL);
	} else {
		victim = task;
		kpool_count_submit(pool, task);
	}
	pool->count.discarded++;

	kpool_enter(pool, &visit);
	visit.discarding = true;
	kpool_begin(pool, &visit.run, victim, KPOOL_RUN_DROPPED);
	kpool_finish(pool, &visit.run, -ENOBUFS);
	kpool_leave(&visit);
	return 0;
}

static enum kpool_policy kpool_ask_reject_hook(struct kpool *pool, struct kpool_task *task)
	__must_hold(&pool->idle.lock)
{
	struct kpool_visit visit;
	enum kpool_policy policy;

	/* The hook is the owner's code, which a destroy must wait for. */
	pool->holds++;
	kpool_enter(pool, &visit);
	kpool_unlock(pool);
	policy = pool->hooks.reject(pool, task);
	kpool_lock(pool);
	kpool_leave(&visit);
	pool->holds--;
	kpool_rebalance(pool);
	return policy;
}

/* Step 5 of admission. The caller holds a reference to @pool. */
int kpool_saturated(struct kpool *pool, struct kpool_task *task,
		    const struct kpool_patience *patience)
{
	enum kpool_policy policy = pool->config.policy;
	bool may_wait = patience->state != TASK_RUNNING;
	int err;

	if (patience->always_blocks) {
		policy = KPOOL_BLOCK;
	} else if (pool->hooks.reject) {
		policy = kpool_ask_reject_hook(pool, task);
		err = kpool_admit(pool, task);
		if (err != -EAGAIN)
			return err;
	}

	if (policy == KPOOL_BLOCK && may_wait)
		return kpool_block(pool, task, patience);
	/* A victim whose done is still running can have no other callback yet. */
	if (kpool_find_run(pool, task))
		return -EAGAIN;
	if (policy == KPOOL_CALLER_RUNS && may_wait)
		return kpool_caller_runs(pool, task);
	if (policy == KPOOL_DISCARD || policy == KPOOL_DISCARD_OLDEST)
		return kpool_discard(pool, task, policy == KPOOL_DISCARD_OLDEST);
	return -EAGAIN;
}
