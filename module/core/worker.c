// SPDX-License-Identifier: GPL-2.0
/* A worker thread: it takes ready tasks until the pool has more threads than workers. */

#include <linux/export.h>
#include <linux/freezer.h>
#include <linux/kthread.h>
#include <linux/sched/signal.h>

#include "run.h"
#include "trace.h"

static void kpool_unlist_idle(struct kpool_worker *worker)
{
	list_del(&worker->wait.entry);
	WRITE_ONCE(worker->woken, true);
}

/*
 * An interrupt that has woken an idle CPU need not wake a second one for the worker.
 * This is the hint that workqueues give: the scheduler checks it, and may do otherwise.
 */
static void kpool_prefer_this_cpu(struct task_struct *thread)
{
#ifdef CONFIG_SMP
	int cpu = raw_smp_processor_id();

	if (is_idle_task(current) && cpumask_test_cpu(cpu, &thread->cpus_mask))
		WRITE_ONCE(thread->wake_cpu, cpu);
#endif
}

/*
 * Pick the newest idle worker to search. It is woken after the unlock, so that it
 * does not run into the lock; by then it may have seen ->woken, run the task and
 * gone, and the pool with it. RCU keeps its task_struct, and a stray wake-up harms
 * no sleeper.
 */
struct task_struct *kpool_recruit(struct kpool *pool)
	__acquires(RCU)
{
	struct kpool_worker *worker = list_first_entry(&pool->idle.head, struct kpool_worker,
						       wait.entry);

	kpool_unlist_idle(worker);
	pool->searching++;
	rcu_read_lock();
	return worker->run.thread;
}

void kpool_wake_recruit(struct task_struct *thread)
	__releases(RCU)
{
	kpool_prefer_this_cpu(thread);
	wake_up_process(thread);
	rcu_read_unlock();
}

/* The size fell. Sleeping threads leave first, oldest first; others when they notice. */
void kpool_dismiss_idle(struct kpool *pool)
{
	while (pool->threads > pool->size && !list_empty(&pool->idle.head)) {
		struct kpool_worker *worker = list_last_entry(&pool->idle.head, struct kpool_worker,
							      wait.entry);

		kpool_unlist_idle(worker);
		worker->dismissed = true;
		pool->threads--;
		wake_up_process(worker->run.thread);
	}
}

/* Sleep until woken to search, or dismissed. */
static void kpool_worker_sleep(struct kpool_worker *worker)
	__must_hold(&worker->pool->idle.lock)
{
	struct kpool *pool = worker->pool;

	WRITE_ONCE(worker->woken, false);
	__add_wait_queue_exclusive(&pool->idle, &worker->wait);
	kpool_unlock(pool);

	for (;;) {
		/* Its barrier pairs with that of wake_up_process(), which follows ->woken. */
		set_current_state(kpool_sleep_state(pool, TASK_IDLE));
		if (READ_ONCE(worker->woken))
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);

	kpool_lock_to_work(pool);
	if (!worker->dismissed)
		pool->searching--;
}

/*
 * Watch for a task for a moment. The worker counts as searching, so submitters
 * wake nobody; it looks at the list again under the lock whatever it saw here.
 */
static bool kpool_worker_poll(struct kpool *pool)
	__must_hold(&pool->idle.lock)
{
	if (pool->searching || (pool->fixed_flags & KPOOL_NO_POLL) ||
	    !kpool_poll_worthwhile(&pool->work_poll))
		return false;

	pool->searching++;
	kpool_unlock(pool);
	/* Only a hint, and no task is touched through it. */
	kpool_poll_until(&pool->work_poll, !data_race(list_empty(&pool->line)));
	kpool_lock(pool);
	pool->searching--;
	return true;
}

static bool kpool_worker_must_pause(const struct kpool *pool)
{
	return need_resched() || ((pool->fixed_flags & KPOOL_FREEZABLE) && freezing(current));
}

/* The next task, taken off the ready list; or NULL, and the thread no longer counts. */
static struct kpool_task *kpool_worker_next(struct kpool_worker *worker)
	__must_hold(&worker->pool->idle.lock)
{
	struct kpool *pool = worker->pool;
	struct kpool_task *task;
	bool polled = false;

	if (unlikely(kpool_worker_must_pause(pool))) {
		/*
		 * With tasks ready it is still searching, or each worker that preempts
		 * one would wake yet another. With none, a new task need not wait for it.
		 */
		bool searching = kpool_first_ready(pool);

		pool->searching += searching;
		kpool_unlock(pool);
		cond_resched();
		try_to_freeze();
		kpool_lock_to_work(pool);
		pool->searching -= searching;
	}

	while (likely(pool->threads <= pool->size)) {
		task = kpool_first_ready(pool);
		if (task) {
			list_del(&task->node);
			return task;
		}
		polled = !polled && kpool_worker_poll(pool);
		if (!polled) {
			kpool_worker_sleep(worker);
			if (worker->dismissed)
				return NULL;
		}
	}
	pool->threads--;
	return NULL;
}

static void kpool_worker_run(struct kpool_worker *worker, struct kpool_task *task)
	__must_hold(&worker->pool->idle.lock)
{
	struct kpool_run *run = &worker->run;
	struct kpool *pool = worker->pool;
	enum kpool_timing timing = task->timing;
	u64 began_ns = timing ? kpool_time_wait(pool, task) : 0;
	bool backlogged;
	int result;

	/* Not ours: the kernel has other reasons to send SIGKILL, such as RLIMIT_CPU. */
	if (unlikely(task_sigpending(current)))
		flush_signals(current);

	run->began = jiffies;
	pool->last_begin = run->began;
	kpool_begin(pool, run, task, KPOOL_RUN_BODY);
	result = kpool_call(pool, run);

	if (timing)
		kpool_time_run(pool, began_ns, timing);
	pool->count.completed++;
	if (unlikely(result < 0))
		pool->count.failed++;

	backlogged = kpool_backlogged(pool);
	if (backlogged) {
		/* The slot goes straight to the head of the queue. */
		kpool_promote_one(pool);
		pool->active--;
	} else {
		kpool_free_slot(pool);
	}
	if (run->done || unlikely(run->flags)) {
		kpool_finish(pool, run, result);
	} else {
		/* All that kpool_finish() would do for a task with nothing to follow. */
		kpool_end_run(pool, run);
		if (!backlogged)
			kpool_rebalance(pool);
	}
}

static int kpool_worker_set_up(struct kpool_worker *worker)
{
	struct kpool *pool = worker->pool;

	allow_kernel_signal(SIGKILL);
	mutex_lock(&pool->mutex);
	list_add_tail(&worker->node, &pool->workers);
	kpool_apply_attrs(pool, current, KPOOL_SET_PRIORITY | KPOOL_SET_CPUMASK);
	mutex_unlock(&pool->mutex);

	if (pool->fixed_flags & KPOOL_FREEZABLE)
		set_freezable();
	return pool->hooks.worker_start ? pool->hooks.worker_start(pool, &worker->context) : 0;
}

/* The pool outlives this thread, as it cannot terminate before the manager has joined it. */
int kpool_worker_main(void *data)
{
	struct kpool_worker *worker = data;
	struct kpool *pool = worker->pool;
	int err = kpool_worker_set_up(worker);
	struct kpool_task *task;

	kpool_lock(pool);
	kpool_start_ended(pool, err);
	if (!err) {
		trace_kpool_worker_start(pool);
		worker->stage = KPOOL_WORKER_IDLE;
		while ((task = kpool_worker_next(worker)))
			kpool_worker_run(worker, task);
		trace_kpool_worker_exit(pool);
	}
	worker->stage = KPOOL_WORKER_EXITING;
	kpool_unlock(pool);

	if (!err && pool->hooks.worker_exit)
		pool->hooks.worker_exit(pool, worker->context);

	mutex_lock(&pool->mutex);
	list_del(&worker->node);
	mutex_unlock(&pool->mutex);

	kpool_lock(pool);
	list_add_tail(&worker->node, &pool->leavers);
	kpool_kick_manager(pool);
	kpool_unlock(pool);
	return 0;
}

struct kpool_worker *kpool_current_worker(void)
{
	if (!in_task() || !(current->flags & PF_KTHREAD) ||
	    kthread_func(current) != kpool_worker_main)
		return NULL;
	return kthread_data(current);
}

/**
 * kpool_worker_context() - what the worker_start hook stored for this worker
 * @pool: the pool that the calling task was submitted to
 *
 * Context: Any.
 * Return: The context; NULL if the caller is not a worker of @pool, or is a task
 * that is running in its submitter, whose own task may be using the context.
 */
void *kpool_worker_context(struct kpool *pool)
{
	struct kpool_worker *worker = kpool_current_worker();

	return worker && worker->pool == pool && !kpool_current_visit() ? worker->context : NULL;
}
EXPORT_SYMBOL_GPL(kpool_worker_context);
