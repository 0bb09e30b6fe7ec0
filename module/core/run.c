// SPDX-License-Identifier: GPL-2.0
/* Beginning a task, running it, and the one way in which a submit that began ends. */

#include <linux/sched/signal.h>

#include "context.h"
#include "run.h"

static const struct kpool_owner_ops *kpool_owner_of(const struct kpool_shard *shard,
						    const struct kpool_run *run)
{
	return shard->base->ops->owners[run->flags & KPOOL_TASK_OWNER];
}

static void kpool_park(struct kpool_shard *shard, struct kpool_task *task)
{
	struct kpool_run *run = kpool_busy_find(&shard->busy, task);

	/* An ordered pool has only one run, but the done of a dropped task may be elsewhere. */
	kpool_queue_park(&shard->queue, task,
			 READ_ONCE(shard->base->ordered) && (run->flags & KPOOL_RUN_DROPPED));
}

/* The next task that can begin, off its list; or NULL, and the staging list is closed. */
struct kpool_task *kpool_take(struct kpool_shard *shard)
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
__always_inline void kpool_let_go(struct kpool_shard *shard, struct kpool_run *run)
{
	if (unlikely(run->task->flags & KPOOL_TASK_WAITED))
		kpool_move_task_waits(&shard->waiters, run->task, &run->waiters, true);
	kpool_run_change(run, 0, KPOOL_RUN_KEEPS);
	kpool_task_release(run->task);
}

/* @task is pending, in hand, and on no list. */
static __always_inline void kpool_begin(struct kpool_shard *shard, struct kpool_run *run,
					struct kpool_task *task, unsigned int flags)
{
	kpool_busy_add(&shard->busy, run, task, flags);
	if (unlikely(run->flags & KPOOL_TASK_OWNER) && kpool_owner_of(shard, run)->begin(shard, run)) {
		task->place = KPOOL_AT_RUN;
		kpool_run_change(run, KPOOL_RUN_KEEPS, 0);
		kpool_move_task_waits(&shard->waiters, task, &run->waiters, false);
	} else {
		kpool_let_go(shard, run);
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

/* Call the task's run, between the hooks. */
static __always_inline int kpool_call_run(struct kpool_shard *shard, struct kpool_run *run)
	__must_hold(&shard->idle.queue.lock)
{
	struct kpool_base *base = shard->base;
	typeof(base->hooks.before_execute) before = READ_ONCE(base->hooks.before_execute);
	typeof(base->hooks.after_execute) after;
	struct kpool_task *task = run->task;
	struct kpool_callback callback;
	int result;

	kpool_shard_unlock(shard);
	kpool_callback_enter(&callback, base, run);
	if (unlikely(before))
		before(base->pool, task);
	trace_kpool_start(base, task, run->run);
	result = run->run(task);
	trace_kpool_end(base, run, result);
	kpool_callback_leave(&callback, base, run->run);
	kpool_shard_lock_to_work(shard);

	/* Interrupts are sent under the lock and only to the body, so none comes after this. */
	kpool_run_change(run, 0, KPOOL_RUN_BODY | KPOOL_RUN_INTERRUPTED);
	if (unlikely(task_sigpending(current)) && run->on_worker)
		flush_signals(current);

	after = READ_ONCE(base->hooks.after_execute);
	if (unlikely(after)) {
		kpool_shard_unlock(shard);
		kpool_callback_enter(&callback, base, run);
		after(base->pool, task, result);
		kpool_callback_leave(&callback, base, after);
		kpool_shard_lock_to_work(shard);
	}
	return result;
}

/* A done in an inline context may be inside a worker's task, whose interrupt is not for it. */
static bool kpool_mute_worker(bool mute)
{
	struct kpool_context *worker = kpool_current_worker();
	bool was_muted;

	if (!worker)
		return false;
	__kpool_shard_lock(worker->shard);
	was_muted = kpool_run_mute(&worker->run, mute);
	__kpool_shard_unlock(worker->shard);
	return was_muted;
}

/* The slot is free by now, and the pool hears of that first. */
static void kpool_call_done(struct kpool_shard *shard, struct kpool_run *run, int result)
	__must_hold(&shard->idle.queue.lock)
{
	typeof(run->done) done = run->done;
	struct kpool_callback callback;
	bool was_muted = false;

	if (run->flags & KPOOL_TASK_REQUEST)
		kpool_busy_hide(run);
	kpool_shard_unlock_and_notify(shard);

	if (unlikely(!run->on_worker))
		was_muted = kpool_mute_worker(true);
	kpool_callback_enter(&callback, shard->base, run);
	done(run->task, result);
	kpool_callback_leave(&callback, shard->base, done);
	if (unlikely(!run->on_worker))
		kpool_mute_worker(was_muted);
	kpool_shard_lock_to_work(shard);
}

/* The task is alive only because it is pending again. */
static void kpool_release_follower(struct kpool_shard *shard, struct kpool_run *run)
{
	if (run->task->place == KPOOL_AT_DROPPED)
		list_add(&run->task->node, &run->next);
	else
		kpool_queue_unfollow(&shard->queue, run->task);
}

/* Drop the busy record, and let whatever waited for it go on. */
static __always_inline void kpool_end_run(struct kpool_shard *shard, struct kpool_run *run,
					  int result)
{
	kpool_busy_hide(run);
	if (unlikely(run->flags & KPOOL_RUN_FOLLOWED))
		kpool_release_follower(shard, run);
	if (likely(!(run->flags & KPOOL_RUN_UNFINISHED))) {
		if (unlikely(run->flags & KPOOL_TASK_OWNER) && kpool_owner_of(shard, run)->end)
			kpool_owner_of(shard, run)->end(shard, run, result);
		kpool_epoch_leave(&shard->epochs, &shard->base->flushers, run->epoch);
	}
	run->task = NULL;
	if (!hlist_empty(&run->waiters))
		kpool_end_task_waits(&run->waiters);
}

/* The submit of @run is counted under its outcome. Call done, and end it. */
__always_inline void kpool_complete(struct kpool_shard *shard, struct kpool_run *run, int result)
{
	struct kpool_task *task;
	bool call_done;

	for (;;) {
		call_done = (likely(!(run->flags & KPOOL_TASK_OWNER)) ||
			     kpool_owner_of(shard, run)->finish(shard, run, &result)) && run->done;
		if (call_done)
			kpool_call_done(shard, run, result);
		kpool_end_run(shard, run, result);

		task = list_first_entry_or_null(&run->next, struct kpool_task, node);
		if (likely(!task))
			break;
		list_del(&task->node);
		result = task->result;
		kpool_begin(shard, run, task, KPOOL_RUN_DROPPED);
	}

	/* After a done, the pool has heard of the room already. */
	if (unlikely(kpool_shard_must_notify(shard)) &&
	    (!call_done || shard->queue.runnable || !shard->epochs.outstanding)) {
		kpool_shard_unlock_and_notify(shard);
		kpool_shard_lock_to_work(shard);
	}
}

static u32 kpool_clock(enum kpool_timing timing)
{
	return timing ? ktime_get_ns() : 0;
}

/* @task is from kpool_take(). */
void kpool_run_on_worker(struct kpool_shard *shard, struct kpool_run *run, struct kpool_task *task)
{
	enum kpool_timing timing = task->timing;
	u32 now = jiffies, began_ns = 0;
	int result;

	if (kpool_worth_recording(timing, now - task->accepted)) {
		began_ns = kpool_clock(timing);
		kpool_times_record(&shard->wait_times, timing, now - task->accepted,
				   began_ns - task->accepted_ns);
	}
	/* Not ours: the kernel has other reasons to send SIGKILL, such as RLIMIT_CPU. */
	if (unlikely(task_sigpending(current)))
		flush_signals(current);
	WRITE_ONCE(shard->last_begin, now);
	WRITE_ONCE(shard->running, shard->running + 1);

	kpool_begin(shard, run, task, KPOOL_RUN_BODY);
	result = kpool_call_run(shard, run);

	now = jiffies;
	if (kpool_worth_recording(timing, now - run->began))
		kpool_shard_learn(shard, kpool_times_record(&shard->run_times, timing,
							    now - run->began,
							    kpool_clock(timing) - began_ns));
	shard->last_end = now;
	WRITE_ONCE(shard->running, shard->running - 1);
	shard->outcomes.completed++;
	if (unlikely(result < 0))
		shard->outcomes.failed++;
	kpool_complete(shard, run, result);
}

/* @task has entered the shard, and is not running. */
void kpool_begin_inline(struct kpool_shard *shard, struct kpool_run *run, struct kpool_task *task)
{
	shard->outcomes.caller_ran++;
	kpool_begin(shard, run, task, KPOOL_RUN_BODY);
}

void kpool_run_inline(struct kpool_shard *shard, struct kpool_run *run)
{
	kpool_complete(shard, run, kpool_call_run(shard, run));
}

/*
 * @task, in hand and on no list, ends with @result and without a run: -ENOBUFS if it is
 * discarded, and else as cancelled. Returns whether kpool_complete() must follow. If not,
 * the task is busy, and the thread that has it calls this done after the earlier one.
 */
bool kpool_begin_drop(struct kpool_shard *shard, struct kpool_run *run, struct kpool_task *task,
		      int result)
{
	struct kpool_run *earlier = kpool_busy_find(&shard->busy, task);

	if (result == -ENOBUFS)
		shard->outcomes.discarded++;
	else if (task->place != KPOOL_AT_TIMER)
		shard->outcomes.cancelled++;

	if (!earlier) {
		kpool_begin(shard, run, task, KPOOL_RUN_DROPPED);
		return true;
	}
	task->place = KPOOL_AT_DROPPED;
	task->result = result;
	INIT_LIST_HEAD(&task->node);
	kpool_run_change(earlier, KPOOL_RUN_FOLLOWED, 0);
	return false;
}

/* The task of @run, which it keeps, waits for its done until it is put on some run's ->next. */
void kpool_hold_done(struct kpool_shard *shard, struct kpool_run *run, int result)
{
	kpool_queue_hold_done(&shard->queue, run->task, result);
	kpool_run_change(run, KPOOL_RUN_UNFINISHED, 0);
}

/* Take back a submit that is in hand and has not begun. The task stays claimed. */
void kpool_withdraw(struct kpool_shard *shard, struct kpool_task *task)
{
	shard->outcomes.cancelled += task->place != KPOOL_AT_DROPPED;
	kpool_shard_unlink(shard, task);
	kpool_epoch_leave(&shard->epochs, &shard->base->flushers, task->epoch);
}

/*
 * A claimed task will not run for now, or with @release not at all. Those who waited for
 * that are left with its earlier run, if it has one.
 */
void kpool_pass_waits(struct kpool_shard *shard, struct kpool_task *task, bool release)
{
	HLIST_HEAD(waiters);

	if (unlikely(task->flags & KPOOL_TASK_WAITED)) {
		struct kpool_run *run = kpool_busy_find(&shard->busy, task);

		kpool_move_task_waits(&shard->waiters, task, run ? &run->waiters : &waiters, release);
	}
	/* A woken waiter may reuse the task at once, so let go of it first. */
	if (release)
		kpool_task_release(task);
	kpool_end_task_waits(&waiters);
}
