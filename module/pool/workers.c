// SPDX-License-Identifier: GPL-2.0
/* What each worker is doing, for operators and elastic pools. IRQs are off for one worker at a time. */

#include <linux/pid.h>

#include "pool.h"

/* Lock the shard that @worker serves, which keeps its run from beginning or ending. */
static struct kpool_shard *kpool_lock_worker(struct kpool_worker *worker)
	__acquires(shard)
{
	for (;;) {
		struct kpool_shard *shard = READ_ONCE(worker->context.shard);

		__kpool_shard_lock(shard);
		/* It may have left and come back, with a run under another lock in between. */
		if (shard == smp_load_acquire(&worker->context.shard))
			return shard;
		__kpool_shard_unlock(shard);
	}
}

static void kpool_describe_run(const struct kpool_run *run, struct pid_namespace *ns,
			       struct kpool_worker_info *info)
{
	bool body = run->flags & KPOOL_RUN_BODY;

	info->state = body ? KPOOL_WORKER_RUNNING : KPOOL_WORKER_FINISHING;
	info->interrupted = run->flags & KPOOL_RUN_INTERRUPTED;
	info->elapsed_ms = min_t(u64, jiffies64_to_msecs((u32)jiffies - run->began), UINT_MAX);
	if (body && (run->flags & KPOOL_TASK_REQUEST)) {
		struct kpool_labelled_task *task = container_of(run->task, typeof(*task), task);

		strscpy(info->what, task->what, sizeof(info->what));
		info->submitter = pid_nr_ns(task->origin->pid, ns);
		info->origin = *task->origin;
		info->origin.pid = NULL;
		return;
	}

	snprintf(info->what, sizeof(info->what), "%ps",
		 body || !run->done ? (void *)run->run : (void *)run->done);
	/* For want of a symbol, %ps prints the address. */
	if (str_has_prefix(info->what, "0x"))
		strscpy_pad(info->what, "?", sizeof(info->what));
}

static void kpool_describe_worker(struct kpool_worker *worker, struct pid_namespace *ns,
				  struct kpool_worker_info *info)
{
	struct kpool_run *run = &worker->context.run;
	struct kpool_shard *shard;

	memset(info, 0, sizeof(*info));
	info->pid = task_pid_nr_ns(run->thread, ns);
	info->thread_state = kpool_hint(task_state_to_char(run->thread));
	info->state = READ_ONCE(worker->stage);

	shard = kpool_lock_worker(worker);
	if (run->task)
		kpool_describe_run(run, ns, info);
	__kpool_shard_unlock(shard);
}

unsigned int kpool_get_workers(struct kpool *pool, struct pid_namespace *ns,
			       struct kpool_worker_info *info, unsigned int room)
{
	struct kpool_worker *worker;
	unsigned int count = 0;

	mutex_lock(&pool->manager.mutex);
	list_for_each_entry(worker, &pool->manager.workers, node) {
		/* One that has gone stays listed until it is joined. */
		if (!kpool_hint(pid_alive(worker->context.run.thread)))
			continue;
		if (count < room)
			kpool_describe_worker(worker, ns, &info[count]);
		count++;
		cond_resched();
	}
	mutex_unlock(&pool->manager.mutex);
	return count;
}

/* How @thread sleeps, or 0. As to a workqueue, a wait for one of PREEMPT_RT's spinlocks is no sleep. */
static unsigned int kpool_sleep_state(struct task_struct *thread)
{
	return READ_ONCE(thread->__state) & ~(TASK_WAKING | TASK_RTLOCK_WAIT);
}

static bool kpool_sleeps_in_task(struct kpool_worker *worker)
{
	struct kpool_run *run = &worker->context.run;
	unsigned int state = kpool_peek(run->task) ? kpool_sleep_state(run->thread) : 0;
	struct kpool_shard *shard;
	bool sleeps;

	/* A hint: if a sleep between two runs passes for one in them, that costs one worker. */
	if (!(state & TASK_NOLOAD))
		return state && kpool_peek(run->task);

	/* Few tasks sleep as an idle worker does. It may be the sleep after this one, or the one before. */
	shard = kpool_lock_worker(worker);
	/* The flag before the state; pairs with kpool_worker_was_handed(). */
	sleeps = run->task && !smp_load_acquire(&worker->sleeper.handed) && kpool_sleep_state(run->thread);
	__kpool_shard_unlock(shard);
	return sleeps;
}

/* Stops once @enough are awake. The newest workers are the likeliest to be. */
struct kpool_headcount kpool_count_heads(struct kpool *pool, unsigned int enough)
{
	struct kpool_headcount heads = {};
	struct kpool_worker *worker;

	mutex_lock(&pool->manager.mutex);
	list_for_each_entry_reverse(worker, &pool->manager.workers, node) {
		if (kpool_sleeps_in_task(worker))
			heads.asleep++;
		else if (READ_ONCE(worker->stage) == KPOOL_WORKER_IDLE && ++heads.awake == enough)
			break;
	}
	mutex_unlock(&pool->manager.mutex);
	return heads;
}

/* A driver that has not asked for interrupts is not written for short reads. */
static int kpool_interrupt_for_operator(struct kpool *pool, struct kpool_run *run)
{
	if (!(run->flags & KPOOL_RUN_BODY))
		return -EALREADY;
	if (!(run->flags & KPOOL_TASK_REQUEST) && !(kpool_base(pool)->flags & KPOOL_USER_INTERRUPT))
		return -EACCES;
	kpool_run_interrupt(run);
	return 0;
}

int kpool_interrupt_worker(struct kpool *pool, struct pid_namespace *ns, pid_t pid)
{
	struct kpool_worker *worker;
	struct kpool_shard *shard;
	int err = -ESRCH;

	mutex_lock(&pool->manager.mutex);
	list_for_each_entry(worker, &pool->manager.workers, node) {
		if (!pid || task_pid_nr_ns(worker->context.run.thread, ns) != pid)
			continue;
		shard = kpool_lock_worker(worker);
		err = kpool_interrupt_for_operator(pool, &worker->context.run);
		__kpool_shard_unlock(shard);
		break;
	}
	mutex_unlock(&pool->manager.mutex);
	return err;
}
