/* SPDX-License-Identifier: GPL-2.0 */
/* The steps that every task takes, inline for the worker's loop. run.h has the rules. */
#ifndef KPOOL_STEP_H
#define KPOOL_STEP_H

#include <linux/sched/signal.h>

#include "run.h"

/* The steps that only some take, in run.c. */
void kpool_park(struct kpool_shard *shard, struct kpool_task *task);
void kpool_call_done(struct kpool_shard *shard, struct kpool_run *run);
bool kpool_hand_on(struct kpool_shard *shard, struct kpool_run *run);
void kpool_finish_next(struct kpool_shard *shard, struct kpool_run *run);

static inline const struct kpool_owner_ops *kpool_owner_of(const struct kpool_shard *shard,
							   const struct kpool_run *run)
{
	return shard->base->ops->owners[run->flags & KPOOL_TASK_OWNER];
}

/* The next task that can begin, off its list; or NULL, and the staging list is closed. */
static __always_inline struct kpool_task *kpool_take(struct kpool_shard *shard)
{
	struct kpool_queue *queue = &shard->queue;
	struct kpool_task *task;

	do {
		if (shard->staging_open && unlikely(kpool_queue_runs_dry(queue)))
			kpool_shard_fetch(shard, true);
		while (kpool_queue_has_work(queue)) {
			task = kpool_queue_head(queue);
			if (likely(!(task->flags & KPOOL_TASK_FOLLOWS))) {
				kpool_queue_take(queue, task);
				return task;
			}
			kpool_park(shard, task);
		}
	} while (shard->staging_open);
	return NULL;
}

/* From here on, only @run speaks for this submit. */
static __always_inline void __kpool_let_go(struct kpool_shard *shard, struct kpool_run *run,
					   struct kpool_task *task)
{
	if (unlikely(task->flags & KPOOL_TASK_WAITED))
		kpool_move_task_waits(&shard->waiters, task, &run->waiters, true);
	kpool_task_release(task);
}

/* @task is pending, in hand, and on no list. */
static __always_inline void kpool_begin(struct kpool_shard *shard, struct kpool_run *run,
					struct kpool_task *task, unsigned int flags)
{
	kpool_busy_add(&shard->busy, run, task, flags);
	if (unlikely(task->flags & KPOOL_TASK_OWNER) && kpool_owner_of(shard, run)->begin(shard, run)) {
		task->place = KPOOL_AT_RUN;
		kpool_run_change(run, KPOOL_RUN_KEEPS, 0);
		kpool_move_task_waits(&shard->waiters, task, &run->waiters, false);
	} else {
		__kpool_let_go(shard, run, task);
	}
}

/* What lockdep sees a callback hold. Not a request's: that may freeze, and nobody waits for it. */
struct kpool_callback {
	struct lockdep_map map;
	bool tracked;
	int lock_depth;
};

static __always_inline void kpool_callback_enter(struct kpool_callback *callback,
						 struct kpool_base *base, struct kpool_run *run)
{
	callback->tracked = IS_ENABLED(CONFIG_LOCKDEP) &&
			    !(READ_ONCE(run->flags) & KPOOL_TASK_REQUEST);
	if (callback->tracked) {
		kpool_function_map(&callback->map, run->run);
		kpool_map_hold(&base->map);
		kpool_map_hold(&callback->map);
	}
	callback->lock_depth = lockdep_depth(current);
}

static __always_inline void kpool_callback_leave(struct kpool_callback *callback,
						 struct kpool_base *base, void *function)
{
	kpool_check_return(base->name, function, callback->lock_depth);
	if (callback->tracked) {
		lock_map_release(&callback->map);
		lock_map_release(&base->map);
	}
}

/* Without the lock: call the task's run. kpool_after_run() must follow. */
static __always_inline int kpool_call_run(struct kpool_base *base, struct kpool_run *run)
{
	typeof(base->hooks.before_execute) before = READ_ONCE(base->hooks.before_execute);
	struct kpool_callback callback;
	int result;

	kpool_callback_enter(&callback, base, run);
	if (unlikely(before))
		before(base->pool, run->task);
	trace_kpool_start(base, run->task, run->run);
	result = run->run(run->task);
	trace_kpool_end(base, run, result);
	kpool_callback_leave(&callback, base, run->run);
	return result;
}

static __always_inline void kpool_after_run(struct kpool_shard *shard, struct kpool_run *run, int result)
	__acquires(&shard->idle.queue.lock)
{
	struct kpool_base *base = shard->base;
	typeof(base->hooks.after_execute) after;
	struct kpool_callback callback;

	kpool_shard_lock_to_work(shard);
	/* Interrupts are sent under the lock and only to the body, so none comes after this. */
	kpool_run_change(run, 0, KPOOL_RUN_BODY | KPOOL_RUN_INTERRUPTED);
	if (unlikely(task_sigpending(run->thread)) && run->on_worker)
		flush_signals(current);

	after = READ_ONCE(base->hooks.after_execute);
	if (unlikely(after)) {
		kpool_shard_unlock(shard);
		kpool_callback_enter(&callback, base, run);
		after(base->pool, run->task, result);
		kpool_callback_leave(&callback, base, after);
		kpool_shard_lock_to_work(shard);
	}
}

/* Drop the busy record, and let whatever waited for it go on. */
static __always_inline void kpool_end_run(struct kpool_shard *shard, struct kpool_run *run)
{
	kpool_busy_hide(run);
	if (likely(!(run->flags & (KPOOL_RUN_FOLLOWED | KPOOL_TASK_OWNER))) || kpool_hand_on(shard, run))
		kpool_epoch_leave(&shard->epochs, &shard->base->flushers, run->epoch);
	run->task = NULL;
	if (!hlist_empty(&run->waiters))
		kpool_end_task_waits(&run->waiters);
}

/* Call done, and end the submit. Returns whether the pool has heard of its end, before that done. */
static __always_inline bool kpool_finish(struct kpool_shard *shard, struct kpool_run *run)
{
	bool owned = run->flags & KPOOL_TASK_OWNER;
	bool call_done = (likely(!owned) || kpool_owner_of(shard, run)->finish(shard, run)) && run->done;

	if (call_done)
		kpool_call_done(shard, run);
	kpool_end_run(shard, run);
	return call_done && !owned;
}

/* The one way out. The submit of @run is counted under its outcome, which is in ->result. */
static __always_inline void __kpool_complete(struct kpool_shard *shard, struct kpool_run *run)
{
	bool heard = kpool_finish(shard, run);

	if (unlikely(!list_empty(&run->next))) {
		kpool_finish_next(shard, run);
		heard = false;
	}
	if (unlikely(kpool_shard_must_notify(shard)) &&
	    (!heard || shard->queue.runnable || !shard->epochs.outstanding)) {
		kpool_shard_unlock_and_notify(shard);
		kpool_shard_lock_to_work(shard);
	}
}

/* @task is from kpool_take(). The worker of @run need not be the caller. */
static __always_inline void kpool_begin_on_worker(struct kpool_shard *shard, struct kpool_run *run,
						  struct kpool_task *task)
{
	run->accepted = task->accepted;
	run->accepted_ns = task->accepted_ns;
	run->timing = task->timing;
	run->began = jiffies;
	WRITE_ONCE(shard->last_begin, run->began);
	shard->running++;
	kpool_begin(shard, run, task, KPOOL_RUN_BODY);
}

/*
 * The rest of that submit. The run is timed without the next wake-up and the wait for the lock,
 * which would make short tasks seem worth sharing.
 */
static __always_inline void kpool_run_on_worker(struct kpool_shard *shard, struct kpool_run *run)
	__acquires(&shard->idle.queue.lock)
{
	enum kpool_timing timing = run->timing;
	u32 start = jiffies, start_ns = kpool_clock(timing);
	int result = kpool_call_run(shard->base, run);
	u32 run_ns = kpool_clock(timing) - start_ns, now;

	kpool_after_run(shard, run, result);
	now = jiffies;
	if (kpool_worth_recording(timing, start - run->accepted))
		kpool_times_record(&shard->wait_times, timing, start - run->accepted,
				   start_ns - run->accepted_ns);
	if (kpool_worth_recording(timing, now - start))
		kpool_shard_learn(shard, kpool_times_record(&shard->run_times, timing, now - start, run_ns));
	shard->last_end = now;
	shard->running--;
	shard->outcomes.completed++;
	if (unlikely(result < 0))
		shard->outcomes.failed++;
	run->result = result;
	__kpool_complete(shard, run);
}

#endif /* KPOOL_STEP_H */
