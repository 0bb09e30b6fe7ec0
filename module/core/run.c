// SPDX-License-Identifier: GPL-2.0
/* Runs in an inline context, tasks that end without one, and the rarer steps of step.h. */

#include "context.h"
#include "step.h"

void kpool_park(struct kpool_shard *shard, struct kpool_task *task)
{
	struct kpool_run *run = kpool_busy_find(&shard->busy, task);

	/* An ordered pool has only one run, but the done of a dropped task may be elsewhere. */
	kpool_queue_park(&shard->queue, task,
			 READ_ONCE(shard->base->ordered) && (run->flags & KPOOL_RUN_DROPPED));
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
void kpool_call_done(struct kpool_shard *shard, struct kpool_run *run)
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
	done(run->task, run->result);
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
	else if (run->task->place != KPOOL_AT_HELD)
		kpool_queue_unfollow(&shard->queue, run->task);
}

/* Tell those who come after a run that it is over. Returns whether its submit is, too. */
bool kpool_hand_on(struct kpool_shard *shard, struct kpool_run *run)
{
	if (run->flags & KPOOL_RUN_FOLLOWED)
		kpool_release_follower(shard, run);
	if (run->flags & KPOOL_RUN_UNFINISHED)
		return false;
	if ((run->flags & KPOOL_TASK_OWNER) && kpool_owner_of(shard, run)->end)
		kpool_owner_of(shard, run)->end(shard, run);
	return true;
}

/* End the tasks whose done has waited for that of @run. There may be millions. */
void kpool_finish_next(struct kpool_shard *shard, struct kpool_run *run)
	__must_hold(&shard->idle.queue.lock)
{
	struct kpool_task *task;

	while ((task = list_first_entry_or_null(&run->next, struct kpool_task, node))) {
		list_del(&task->node);
		run->result = task->result;
		kpool_begin(shard, run, task,
			    KPOOL_RUN_DROPPED | (task->place == KPOOL_AT_ENDED ? KPOOL_RUN_OVERTOOK : 0));
		kpool_shard_unlock(shard);
		cond_resched();
		kpool_shard_lock_to_work(shard);
		kpool_finish(shard, run);
	}
}

void kpool_complete(struct kpool_shard *shard, struct kpool_run *run, int result)
	__must_hold(&shard->idle.queue.lock)
{
	run->result = result;
	__kpool_complete(shard, run);
}

void kpool_let_go(struct kpool_shard *shard, struct kpool_run *run)
{
	kpool_run_change(run, 0, KPOOL_RUN_KEEPS);
	__kpool_let_go(shard, run, run->task);
}

/* @task has entered the shard, and is not running. */
void kpool_begin_inline(struct kpool_shard *shard, struct kpool_run *run, struct kpool_task *task)
{
	shard->outcomes.caller_ran++;
	kpool_begin(shard, run, task, KPOOL_RUN_BODY);
}

void kpool_run_inline(struct kpool_shard *shard, struct kpool_run *run)
{
	int result = kpool_call_run(shard->base, run);

	kpool_after_run(shard, run, result);
	kpool_complete(shard, run, result);
	kpool_shard_unlock(shard);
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
void kpool_hold_done(struct kpool_shard *shard, struct kpool_run *run)
{
	kpool_queue_hold_done(&shard->queue, run->task, run->result);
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
