// SPDX-License-Identifier: GPL-2.0
/*
 * Interrupts. SIGKILL is the only thing that ends a killable sleep, so that is
 * what a worker gets; it allows the signal from the kernel alone. Whether a run
 * was interrupted is a flag of the run, whatever becomes of the signal.
 */

#include <linux/export.h>
#include <linux/sched/signal.h>

#include "pool.h"

bool kpool_interrupt_run(struct kpool_run *run)
{
	if (!(run->flags & KPOOL_RUN_BODY))
		return false;

	kpool_set_run_flags(run, KPOOL_RUN_INTERRUPTED, 0);
	if (!run->on_worker)	/* A submitter may be a process, which the signal would kill. */
		wake_up_process(run->thread);
	else if (!(run->flags & KPOOL_RUN_MUTED))
		send_sig(SIGKILL, run->thread, 1);
	return true;
}

/* Hold back the calling worker's signal, or let it through. Returns the old setting. */
static bool kpool_mute(struct kpool_worker *worker, bool mute)
{
	struct kpool_run *run = &worker->run;
	bool was_muted;

	kpool_lock(worker->pool);
	was_muted = run->flags & KPOOL_RUN_MUTED;
	kpool_set_run_flags(run, mute ? KPOOL_RUN_MUTED : 0, KPOOL_RUN_MUTED);
	if (mute)
		flush_signals(current);
	else if (run->flags & KPOOL_RUN_INTERRUPTED)
		kpool_interrupt_run(run);
	kpool_unlock(worker->pool);
	return was_muted;
}

/* A visitor may itself be a task on a worker, whose interrupt is not meant for this done. */
void kpool_call_done_unsignalled(struct kpool_run *run, int result)
{
	struct kpool_worker *worker = kpool_current_worker();
	bool was_muted = worker && kpool_mute(worker, true);

	run->done(run->task, result);
	if (worker)
		kpool_mute(worker, was_muted);
}

/**
 * kpool_interrupt() - ask a running task to stop
 * @pool: the pool
 * @task: the task
 *
 * Its interruptible and killable sleeps end, and kpool_interrupted() is true for
 * the rest of that run. Neither reaches its done or a later run. A task that is
 * running in its submitter gets only kpool_interrupted(), never a signal.
 *
 * Context: Wherever wake_up() may be called.
 * Return: True if the task was running.
 */
bool kpool_interrupt(struct kpool *pool, struct kpool_task *task)
{
	unsigned long flags = kpool_lock_irqsave(pool);
	struct kpool_run *run = kpool_find_run(pool, task);
	bool running = run && kpool_interrupt_run(run);

	kpool_unlock_irqrestore(pool, flags);
	return running;
}
EXPORT_SYMBOL_GPL(kpool_interrupt);

/**
 * kpool_interrupted() - whether the calling task was asked to stop
 *
 * For a task that is running in its submitter, a signal to that thread counts too.
 *
 * Context: Any; false outside a task's run.
 * Return: True from the interrupt until the run returns.
 */
bool kpool_interrupted(void)
{
	struct kpool_visit *visit = kpool_current_visit();
	struct kpool_worker *worker;

	if (visit) {
		unsigned int flags = READ_ONCE(visit->run.flags);

		return (flags & KPOOL_RUN_INTERRUPTED) ||
		       ((flags & KPOOL_RUN_BODY) && task_sigpending(current));
	}
	worker = kpool_current_worker();
	return worker && (READ_ONCE(worker->run.flags) & KPOOL_RUN_INTERRUPTED);
}
EXPORT_SYMBOL_GPL(kpool_interrupted);

int kpool_interrupt_worker(struct kpool *pool, pid_t pid)
{
	struct kpool_worker *worker;
	int err = -ESRCH;

	mutex_lock(&pool->mutex);
	list_for_each_entry(worker, &pool->workers, node) {
		if (!pid || task_pid_vnr(worker->run.thread) != pid)
			continue;
		kpool_lock(pool);
		err = kpool_interrupt_run(&worker->run) ? 0 : -EALREADY;
		kpool_unlock(pool);
		break;
	}
	mutex_unlock(&pool->mutex);
	return err;
}
