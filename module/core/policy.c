// SPDX-License-Identifier: GPL-2.0
/* The five policies: what a saturated pool does with one more task. */

#include "pool.h"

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

/* The caller holds a reference to @pool. */
int kpool_block(struct kpool *pool, struct kpool_task *task, unsigned int sleep_state,
		long timeout, unsigned long *flags)
	__must_hold(&pool->idle.lock)
{
	struct kpool_blocked blocked = { .waiter.thread = current, .task = task };
	struct kpool_worker *worker = kpool_current_worker();
	int err;

	if (worker && worker->pool == pool)
		return -EDEADLK;

	list_add_tail(&blocked.node, &pool->blocked);
	kpool_unlock(pool, *flags);
	err = kpool_sleep(pool, &blocked.waiter, sleep_state, timeout);
	*flags = kpool_lock(pool);

	if (blocked.waiter.ended)
		return blocked.result;
	list_del(&blocked.node);
	return err;
}

static int kpool_caller_runs(struct kpool *pool, struct kpool_task *task, unsigned long *flags)
{
	struct kpool_visit visit, *outer = kpool_current_visit();

	if (outer && outer->depth >= KPOOL_MAX_NESTING)
		return -EAGAIN;
	if (!kpool_claim(pool, task))
		return -EXDEV;
	kpool_count_submit(pool, task);
	pool->count.caller_ran++;

	kpool_enter(pool, &visit);
	kpool_begin(pool, &visit.run, task, KPOOL_RUN_BODY);
	kpool_finish(pool, &visit.run, kpool_call(pool, &visit.run, flags), flags);
	kpool_leave(&visit);
	return 0;
}

static int kpool_discard(struct kpool *pool, struct kpool_task *task, bool oldest,
			 unsigned long *flags)
{
	struct kpool_visit visit, *outer = kpool_current_visit();
	struct kpool_task *victim = task;

	if (outer && outer->discarding)
		return -EAGAIN;
	if (!kpool_claim(pool, task))
		return -EXDEV;

	if (oldest && !list_empty(&pool->queue)) {
		victim = list_first_entry(&pool->queue, struct kpool_task, node);
		kpool_unlink(pool, victim);
		kpool_accept(pool, task, NULL);
	} else {
		kpool_count_submit(pool, task);
	}
	pool->count.discarded++;

	kpool_enter(pool, &visit);
	visit.discarding = true;
	kpool_begin(pool, &visit.run, victim, KPOOL_RUN_DROPPED);
	kpool_finish(pool, &visit.run, -ENOBUFS, flags);
	kpool_leave(&visit);
	return 0;
}

/* Step 5 of admission. The caller holds a reference to @pool. */
int kpool_saturated(struct kpool *pool, struct kpool_task *task, unsigned int sleep_state,
		    unsigned long *flags)
	__must_hold(&pool->idle.lock)
{
	enum kpool_policy policy = pool->config.policy;
	bool may_wait = sleep_state != TASK_RUNNING;

	if (pool->hooks.reject) {
		struct kpool_visit visit;
		int err;

		/* The hook is the owner's code, which a destroy must wait for. */
		pool->holds++;
		kpool_enter(pool, &visit);
		kpool_unlock(pool, *flags);
		policy = pool->hooks.reject(pool, task);
		*flags = kpool_lock(pool);
		kpool_leave(&visit);
		pool->holds--;
		kpool_rebalance(pool);

		err = kpool_admit(pool, task);
		if (err != -EAGAIN)
			return err;
	}

	if (policy == KPOOL_BLOCK && may_wait)
		return kpool_block(pool, task, sleep_state, MAX_SCHEDULE_TIMEOUT, flags);
	/* A victim whose done is still running can have no other callback yet. */
	if (kpool_find_run(pool, task))
		return -EAGAIN;
	if (policy == KPOOL_CALLER_RUNS && may_wait)
		return kpool_caller_runs(pool, task, flags);
	if (policy == KPOOL_DISCARD || policy == KPOOL_DISCARD_OLDEST)
		return kpool_discard(pool, task, policy == KPOOL_DISCARD_OLDEST, flags);
	return -EAGAIN;
}
