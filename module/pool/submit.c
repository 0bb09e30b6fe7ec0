// SPDX-License-Identifier: GPL-2.0
/* Submitting: by the cheapest of three locks that can give the answer. */

#include <linux/export.h>

#include "admit.h"

/* So many of a batch are taken in one go, with IRQs off. */
#define KPOOL_BATCH_HOLD	256

const struct kpool_submit_mode kpool_mode_policy = {
	KPOOL_FULL_POLICY, TASK_KILLABLE, MAX_SCHEDULE_TIMEOUT
};

const struct kpool_submit_mode kpool_mode_atomic = { KPOOL_FULL_REFUSE };

/* The pool's lock: all five steps of admission, on the whole load. */
static noinline int kpool_ask_pool(struct kpool *pool, struct kpool_task *task,
				   struct kpool_group *group, struct kpool_shard *wanted,
				   const struct kpool_submit_mode *mode)
{
	struct kpool_submit submit = {
		.task = task, .group = group, .wanted = wanted, .late = kpool_caller_is_late(pool),
	};
	int err;

	/* A destroy waits neither for those whose task is done, nor for those it turns away. */
	kpool_get(pool);
	kpool_lock(pool);
	err = kpool_admit_or_recheck(pool, &submit);
	if (err == -EAGAIN && mode->when_full >= KPOOL_FULL_POLICY)
		err = kpool_saturated(pool, &submit, mode);
	else
		kpool_unlock(pool);
	if (err && mode->when_full != KPOOL_FULL_IGNORE)
		kpool_refuse(pool, task, err);
	kpool_put(pool);
	return err;
}

static noinline const struct kpool_submit_mode *kpool_irqs_were_off(struct kpool_task *task)
{
	WARN_ONCE(1, "kpool: %ps was submitted with IRQs off, but not atomically\n", task->run);
	return &kpool_mode_atomic;
}

/* @task has just been accepted, and may begin at once; or it is NULL. */
static __always_inline void kpool_unlock_after_submit(struct kpool_shard *shard, struct kpool_task *task)
	__releases(&shard->idle.queue.lock)
{
	struct task_struct *handed = NULL;

	if (unlikely(kpool_idle_many_wakers(&shard->idle)) && task)
		handed = kpool_hand_over(shard, task);
	if (handed) {
		rcu_read_lock();
		kpool_shard_unlock_to_wake(shard, handed, true);
		rcu_read_unlock();
	} else if (unlikely(kpool_shard_piles_up(shard))) {
		kpool_shard_wake_and_unlock(shard);
	} else {
		kpool_shard_unlock(shard);
	}
}

/* Every kind of submit. */
__always_inline int kpool_submit_task(struct kpool *pool, struct kpool_task *task,
				      struct kpool_group *group, int cpu,
				      const struct kpool_submit_mode *mode)
{
	struct kpool_shard *shard, *wanted = kpool_shard_for(pool, cpu);
	int err;

	if (mode->when_full >= KPOOL_FULL_POLICY) {
		if (unlikely(irqs_disabled()))
			mode = kpool_irqs_were_off(task);
		else	/* Not might_sleep(), which would be a preemption point for each task. */
			lockdep_assert_preemption_enabled();
	}

	/* The staging list's lock: it would be queued, and a worker is sure to come. */
	if (!group && kpool_shard_stage(wanted, task, mode->when_full >= KPOOL_FULL_POLICY))
		return 0;

	/* The shard's: there is credit. After the unlock the task may be done, and the pool gone. */
	shard = kpool_lock_submit(pool, task, group, wanted);
	err = kpool_admit_on_credit(shard, task, group);
	if (likely(!err) && !group)
		kpool_shard_offer_staging(shard);
	kpool_unlock_after_submit(shard, err || mode->when_full == KPOOL_FULL_IGNORE ? NULL : task);
	if (likely(!err))
		return 0;

	if (err == -EAGAIN || err == -ESTALE)
		return kpool_ask_pool(pool, task, group, wanted, mode);
	return kpool_refuse(pool, task, err);
}

int kpool_execute_as(struct kpool *pool, struct kpool_task *task,
		     const struct kpool_submit_mode *mode)
{
	return kpool_submit_task(pool, task, NULL, -1, mode);
}

/**
 * kpool_execute() - submit a task, and apply the policy if there is no room
 * @pool: the pool
 * @task: the task
 *
 * A task that is running is accepted whatever the capacity and the policy. It takes
 * its place in the queue now, and runs again after its done: never on two threads at
 * once. For a periodic task in its run, that is one more run of the series.
 *
 * Context: Process context; may sleep. May run this task, or a discarded task's
 * done, before it returns.
 * Return: 0 if the submit will end, or has ended, as struct kpool_task
 * describes. Otherwise nothing is called, and the error is:
 * * %-EBUSY - the task is accepted already and has not begun
 * * %-EAGAIN - saturated, under %KPOOL_ABORT; a discard would nest; or a run
 *   in the caller would pass %KPOOL_MAX_NESTING or %KPOOL_MAX_CALLER_RUNS
 * * %-ESHUTDOWN - the pool is shut down
 * * %-ECANCELED - the task is disabled or being cancelled, or the pool drained
 * * %-EXDEV - the task is pending on another pool
 * * %-EINTR - the caller was killed while %KPOOL_BLOCK waited; never on a
 *   %KPOOL_MEM_RECLAIM pool, which ignores signals
 * * %-EDEADLK - %KPOOL_BLOCK would make one of the pool's own workers wait, or the run
 *   or done of one of its tasks on any thread
 * * %-EINVAL - the task has no run
 */
int kpool_execute(struct kpool *pool, struct kpool_task *task)
{
	return kpool_submit_task(pool, task, NULL, -1, &kpool_mode_policy);
}
EXPORT_SYMBOL_GPL(kpool_execute);

/**
 * kpool_execute_atomic() - submit a task without sleeping
 * @pool: the pool
 * @task: the task
 *
 * Context: Wherever wake_up() may be called. Calls no callback.
 * Return: As kpool_execute(), but %-EAGAIN when saturated under every policy.
 */
int kpool_execute_atomic(struct kpool *pool, struct kpool_task *task)
{
	return kpool_submit_task(pool, task, NULL, -1, &kpool_mode_atomic);
}
EXPORT_SYMBOL_GPL(kpool_execute_atomic);

/**
 * kpool_execute_timeout() - submit a task, waiting a limited time for room
 * @pool: the pool
 * @task: the task
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT; a negative one has run out
 *
 * Waits as %KPOOL_BLOCK does, whatever the pool's policy and reject hook.
 *
 * Context: Process context; sleeps killably, unless the pool has %KPOOL_MEM_RECLAIM.
 * Return: As kpool_execute(), or %-ETIMEDOUT.
 */
int kpool_execute_timeout(struct kpool *pool, struct kpool_task *task, long timeout)
{
	const struct kpool_submit_mode mode = { KPOOL_FULL_BLOCK, TASK_KILLABLE, timeout };

	return kpool_execute_as(pool, task, &mode);
}
EXPORT_SYMBOL_GPL(kpool_execute_timeout);

/**
 * kpool_execute_uninterruptible() - submit a task that must not be dropped
 * @pool: the pool
 * @task: the task
 *
 * Waits for room as %KPOOL_BLOCK does, whatever the pool's policy and reject hook, and
 * even if the caller is killed.
 *
 * Context: Process context; sleeps uninterruptibly.
 * Return: As kpool_execute(), but never %-EAGAIN or %-EINTR.
 */
int kpool_execute_uninterruptible(struct kpool *pool, struct kpool_task *task)
{
	static const struct kpool_submit_mode mode = {
		KPOOL_FULL_BLOCK, TASK_UNINTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT
	};

	return kpool_execute_as(pool, task, &mode);
}
EXPORT_SYMBOL_GPL(kpool_execute_uninterruptible);

/**
 * kpool_execute_on() - kpool_execute_atomic() on a given CPU's queue
 * @pool: the pool; unless it has %KPOOL_LOCAL, @cpu makes no difference
 * @cpu: a preference. A task that is still running stays where it is, and the workers of
 *	other CPUs take one that would else wait long.
 * @task: the task
 *
 * Context: Wherever wake_up() may be called. Calls no callback.
 * Return: As kpool_execute_atomic(); %-EINVAL for a CPU that this machine cannot have.
 */
int kpool_execute_on(struct kpool *pool, int cpu, struct kpool_task *task)
{
	if ((unsigned int)cpu >= nr_cpu_ids || !cpu_possible(cpu))
		return -EINVAL;
	return kpool_submit_task(pool, task, NULL, cpu, &kpool_mode_atomic);
}
EXPORT_SYMBOL_GPL(kpool_execute_on);

unsigned int kpool_offer(struct kpool *pool, struct kpool_task **tasks, unsigned int count)
{
	struct kpool_shard *shard, *wanted = kpool_shard_for(pool, -1);
	unsigned int taken = 0;
	int err = 0;

	while (!err && taken < count) {
		shard = kpool_lock_task(pool, tasks[taken], wanted);
		do {
			err = kpool_admit_on_credit(shard, tasks[taken], NULL);
		} while (!err && ++taken < count && shard == wanted && taken % KPOOL_BATCH_HOLD &&
			 kpool_is_near(tasks[taken], shard));
		kpool_unlock_after_submit(shard, err ? NULL : tasks[taken - 1]);
	}
	return taken;
}

/**
 * kpool_execute_many() - kpool_execute_atomic() for several tasks, with one lock and one wake-up
 * @pool: the pool
 * @tasks: the tasks, which are submitted in order until one is refused
 * @count: how many: 0 to %KPOOL_MAX_BATCH
 *
 * Context: Wherever wake_up() may be called. Calls no callback.
 * Return: How many were taken, or the error of the first if that was not; %-EINVAL
 * for a bad @count.
 */
int kpool_execute_many(struct kpool *pool, struct kpool_task **tasks, unsigned int count)
{
	unsigned int taken = 0;

	if (count > KPOOL_MAX_BATCH)
		return -EINVAL;
	while (taken < count) {
		int err;

		taken += kpool_offer(pool, tasks + taken, count - taken);
		if (taken == count)
			break;
		err = kpool_execute_atomic(pool, tasks[taken]);
		if (err)
			return taken ?: err;
		taken++;
	}
	return taken;
}
EXPORT_SYMBOL_GPL(kpool_execute_many);
