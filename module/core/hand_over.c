// SPDX-License-Identifier: GPL-2.0
/*
 * While several CPUs wake workers, a submitter begins a lone task on behalf of its CPU's sleeper.
 * That saves the worker a turn at the lock, and no other CPU's worker can come first.
 */

#include <linux/sched/isolation.h>

#include "step.h"
#include "worker.h"

static bool kpool_waits_alone(const struct kpool_shard *shard, const struct kpool_task *task)
{
	const struct kpool_queue *queue = &shard->queue;

	return task->place == KPOOL_AT_WORKLIST && queue->runnable == 1 && !queue->following &&
	       !queue->paused && !shard->staging_open && !shard->help;
}

/* No other worker can take a task that is begun. So this one must get this CPU, or be moved to another. */
static bool kpool_worker_is_sure_to_run(struct kpool_worker *worker)
{
	return kpool_may_spin() && READ_ONCE(worker->context.run.thread->nr_cpus_allowed) > 1 &&
	       housekeeping_cpu(worker->sleeper.cpu, HK_TYPE_DOMAIN);
}

/* Under the lock that has accepted @task. Returns NULL, or a thread for kpool_shard_unlock_to_wake(). */
struct task_struct *kpool_hand_over(struct kpool_shard *shard, struct kpool_task *task)
{
	struct kpool_sleeper *sleeper = kpool_idle_kept(&shard->idle);
	struct kpool_worker *worker;

	if (!sleeper || !kpool_waits_alone(shard, task))
		return NULL;
	worker = container_of(sleeper, struct kpool_worker, sleeper);
	if (kpool_worker_must_yield(worker) || kpool_worker_is_called(worker) ||
	    !kpool_worker_is_sure_to_run(worker))
		return NULL;

	kpool_begin_on_worker(shard, &worker->context.run, kpool_take(shard));
	kpool_idle_hand_over(&shard->idle, sleeper);
	return worker->context.run.thread;
}
