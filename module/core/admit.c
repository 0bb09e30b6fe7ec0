// SPDX-License-Identifier: GPL-2.0
/* Admission: what becomes of a submitted task, decided at once. */

#include <linux/export.h>

#include "intake.h"
#include "trace.h"

static __always_inline void kpool_count_queued(struct kpool *pool)
{
	if (++pool->queued > pool->largest_queued)
		pool->largest_queued = pool->queued;
}

static __always_inline void kpool_enqueue(struct kpool *pool, struct kpool_task *task)
{
	list_add_tail(&task->node, &pool->line);
	if (!kpool_first_queued(pool))
		pool->queue = &task->node;
	task->place = KPOOL_AT_QUEUE;
	kpool_count_queued(pool);
}

static __always_inline void kpool_make_ready(struct kpool *pool, struct kpool_task *task)
{
	list_add_tail(&task->node, pool->queue);
	task->place = KPOOL_AT_READY;
	pool->active++;
}

void kpool_park(struct kpool *pool, struct kpool_task *task, struct kpool_run *run)
{
	kpool_set_run_flags(run, KPOOL_RUN_FOLLOWED, 0);
	list_add_tail(&task->node, &pool->parked);
	task->place = KPOOL_AT_PARKED;
	kpool_count_queued(pool);
}

/* Whether to add a worker although the task could wait for one. */
static bool kpool_grows_early(const struct kpool *pool)
{
	return !pool->size || (pool->config.flags & KPOOL_EAGER);
}

/*
 * Steps 1 to 4 of admission. Step 5, saturation, is kpool_admit()'s -EAGAIN; a
 * task that may not be refused gets here all the same, and overfills the queue.
 */
static __always_inline void kpool_place(struct kpool *pool, struct kpool_task *task)
{
	const struct kpool_config *config = &pool->config;
	bool may_grow = pool->size < config->max_size;

	if (pool->size < config->core_size) {
		/* 1: below core, a worker is added even if others are idle. */
		kpool_add_worker(pool);
		kpool_make_ready(pool, task);
	} else if (pool->active < pool->size) {
		/* 2: a worker is free. */
		kpool_make_ready(pool, task);
	} else if (!may_grow ||
		   (pool->queued < config->queue_capacity && !kpool_grows_early(pool))) {
		/* 3: the task waits in the queue. */
		kpool_enqueue(pool, task);
	} else {
		/* 4: below max, a worker is added and the task passes the queue. */
		kpool_add_worker(pool);
		kpool_make_ready(pool, task);
	}
}

/* The run that a parked task waited for has ended. */
void kpool_unpark(struct kpool *pool, struct kpool_task *task)
{
	list_del(&task->node);
	pool->queued--;
	if (!kpool_first_queued(pool))
		kpool_place(pool, task);
	else
		kpool_enqueue(pool, task);
}

/* A claimed task is now in the pool's hands. The caller counts it somewhere too. */
__always_inline void kpool_count_submit(struct kpool *pool, struct kpool_task *task)
{
	pool->count.submitted++;
	pool->outstanding++;
	task->epoch = pool->epoch;
	trace_kpool_submit(pool, task);
}

/* Take in a claimed task, room or not. @run is its busy record, if it has one. */
__always_inline void kpool_accept(struct kpool *pool, struct kpool_task *task,
				  struct kpool_run *run)
{
	kpool_count_submit(pool, task);
	kpool_stamp(pool, task);
	if (unlikely(!pool->watchdog_armed))
		kpool_arm_watchdog(pool);

	if (unlikely(run))
		kpool_park(pool, task, run);
	else
		kpool_place(pool, task);
}

/* Every reason to refuse a task but lack of room. */
__always_inline int kpool_vet(struct kpool *pool, struct kpool_task *task,
			      const struct kpool_run *run)
{
	struct kpool *owner = READ_ONCE(task->pool);

	if (unlikely(owner))
		return owner == pool ? -EBUSY : -EXDEV;
	if (unlikely(pool->state != KPOOL_RUNNING))
		return -ESHUTDOWN;
	if (unlikely(READ_ONCE(task->disabled) || (run && (run->flags & KPOOL_RUN_REFUSING))))
		return -ECANCELED;
	return likely(task->run) ? 0 : -EINVAL;
}

/* Accept @task, or change nothing and say why not: -EAGAIN if the pool is saturated. */
__always_inline int kpool_admit(struct kpool *pool, struct kpool_task *task)
{
	struct kpool_run *run = kpool_find_run(pool, task);
	int err = kpool_vet(pool, task, run);

	if (unlikely(err))
		return err;
	/*
	 * A running task needs no room. A victim does, or by resubmitting itself
	 * from done it could grow the queue without end.
	 */
	if (unlikely(!kpool_room_left(pool)) && (!run || (run->flags & KPOOL_RUN_DROPPED)))
		return -EAGAIN;
	if (unlikely(!kpool_claim(pool, task)))
		return -EXDEV;
	kpool_accept(pool, task, run);
	return 0;
}

void kpool_count_refusal(struct kpool *pool, struct kpool_task *task, int err)
{
	if (err == -EBUSY)
		return;
	pool->count.submitted++;
	pool->count.rejected++;
	trace_kpool_reject(pool, task, err);
}

static __always_inline int kpool_offer(struct kpool *pool, struct kpool_task *task)
{
	int err = kpool_drain_refuses(pool) ? -ECANCELED : kpool_admit(pool, task);

	/* What became of this task will become of the next. */
	if (!err && task->place == KPOOL_AT_QUEUE)
		kpool_open_intake(pool);
	return err;
}

/* The rest of a submit that kpool_offer() did not take. */
static int kpool_decline(struct kpool *pool, struct kpool_task *task, int err,
			 const struct kpool_patience *patience)
	__releases(&pool->idle.lock)
{
	/* A destroy does not wait for the submitters that it turns away. */
	kpool_get(pool);
	if (err == -EAGAIN)
		err = kpool_saturated(pool, task, patience);
	if (err)
		kpool_count_refusal(pool, task, err);
	kpool_unlock(pool);
	kpool_put(pool);
	return err;
}

static int kpool_execute_with(struct kpool *pool, struct kpool_task *task,
			      const struct kpool_patience *patience)
{
	int err;

	/* Not might_sleep(), which would be a preemption point for each task. */
	lockdep_assert_preemption_enabled();
	if (kpool_intake_takes(pool, task, true))
		return 0;

	kpool_lock(pool);
	err = kpool_offer(pool, task);
	if (unlikely(err))
		return kpool_decline(pool, task, err, patience);
	/* The last touch: from here on, the task may be done and the pool destroyed. */
	kpool_unlock(pool);
	return 0;
}

/**
 * kpool_execute() - submit a task, and apply the policy if there is no room
 * @pool: the pool
 * @task: the task
 *
 * A task that is running is accepted whatever the capacity and the policy, and
 * runs again after its done: never on two threads at once.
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
 * * %-EINTR - the caller was killed while %KPOOL_BLOCK waited
 * * %-EDEADLK - %KPOOL_BLOCK would make one of the pool's own workers wait
 * * %-EINVAL - the task has no run
 */
int kpool_execute(struct kpool *pool, struct kpool_task *task)
{
	static const struct kpool_patience patience = { TASK_KILLABLE, MAX_SCHEDULE_TIMEOUT };

	return kpool_execute_with(pool, task, &patience);
}
EXPORT_SYMBOL_GPL(kpool_execute);

int kpool_execute_interruptible(struct kpool *pool, struct kpool_task *task)
{
	static const struct kpool_patience patience = { TASK_INTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT };

	return kpool_execute_with(pool, task, &patience);
}

int kpool_execute_nowait(struct kpool *pool, struct kpool_task *task)
{
	static const struct kpool_patience patience = { TASK_RUNNING };

	return kpool_execute_with(pool, task, &patience);
}

int kpool_execute_wait(struct kpool *pool, struct kpool_task *task)
{
	static const struct kpool_patience patience = {
		TASK_INTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT, .always_blocks = true
	};

	return kpool_execute_with(pool, task, &patience);
}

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
	unsigned long flags;
	int err;

	if (kpool_intake_takes(pool, task, false))
		return 0;

	flags = kpool_lock_irqsave(pool);
	err = kpool_offer(pool, task);
	if (unlikely(err))
		kpool_count_refusal(pool, task, err);
	kpool_unlock_irqrestore(pool, flags);
	return err;
}
EXPORT_SYMBOL_GPL(kpool_execute_atomic);

/**
 * kpool_execute_timeout() - submit a task, waiting a limited time for room
 * @pool: the pool
 * @task: the task
 * @timeout: jiffies, or %MAX_SCHEDULE_TIMEOUT
 *
 * Waits as %KPOOL_BLOCK does, whatever the pool's policy and reject hook.
 *
 * Context: Process context; sleeps killably.
 * Return: As kpool_execute(); %-ETIMEDOUT, or %-EINVAL for a negative @timeout.
 */
int kpool_execute_timeout(struct kpool *pool, struct kpool_task *task, long timeout)
{
	struct kpool_patience patience = { TASK_KILLABLE, timeout, .always_blocks = true };

	return timeout < 0 ? -EINVAL : kpool_execute_with(pool, task, &patience);
}
EXPORT_SYMBOL_GPL(kpool_execute_timeout);

/**
 * kpool_task_init() - set up a task
 * @task: the task; not pending on any pool
 * @run: does the work
 * @done: is told the outcome, or NULL
 *
 * Context: Any.
 */
void kpool_task_init(struct kpool_task *task, int (*run)(struct kpool_task *),
		     void (*done)(struct kpool_task *, int result))
{
	*task = (struct kpool_task){ .run = run, .done = done };
}
EXPORT_SYMBOL_GPL(kpool_task_init);

bool kpool_has_room(struct kpool *pool)
{
	unsigned long flags = kpool_lock_irqsave(pool);
	bool room = kpool_room_left(pool);

	if (!room)
		pool->room_wanted = true;
	kpool_unlock_irqrestore(pool, flags);
	return room;
}
