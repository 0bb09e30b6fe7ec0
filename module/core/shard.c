// SPDX-License-Identifier: GPL-2.0
/* Tasks coming into a shard and leaving it unrun, and finding a worker for them. */

#include "context.h"
#include "shard.h"

/* Until they prove short. */
static void kpool_assume_long_tasks(struct kpool_shard *shard)
{
	shard->run_ns = KPOOL_STEAL_NS;
	kpool_shard_learn(shard, KPOOL_STEAL_NS);
}

void kpool_shard_init(struct kpool_shard *shard, struct kpool_base *base, u64 tag, int cpu)
{
	shard->base = base;
	shard->tag = tag;
	shard->cpu = cpu;
	shard->credit.notify = true;
	shard->last_begin = jiffies;
	shard->last_end = jiffies;
	kpool_idle_init(&shard->idle);
	kpool_queue_init(&shard->queue);
	kpool_staging_init(&shard->staging);
	kpool_busy_init(&shard->busy);
	kpool_assume_long_tasks(shard);
}

void kpool_shard_hold(struct kpool_shard *shard, struct kpool_task *task)
{
	kpool_assert_locked(shard);
	kpool_shard_mark_followed(shard, task);
	kpool_queue_hold(&shard->queue, task);
	kpool_shard_need_watch(shard);
	kpool_note_peaks(shard);
}

/* The credit that is left, but never past the peak so far, which so stays exact. */
static unsigned int kpool_staging_room(const struct kpool_shard *shard)
{
	const struct kpool_credit *credit = &shard->credit;
	int most = min3((int)credit->tasks, (int)(credit->total - shard->queue.held),
			(int)(credit->slots + shard->peak_queued - kpool_shard_set_aside(shard)));

	return max_t(int, most - kpool_shard_tasks(shard), 0);
}

/* Move the staged tasks to the worklist. The list closes unless @keep_open and it had any. */
void kpool_shard_fetch(struct kpool_shard *shard, bool keep_open)
{
	const struct kpool_queue *queue = &shard->queue;
	bool busy = shard->epochs.outstanding != queue->runnable + queue->following + queue->held;
	struct list_head *link = &shard->queue.levels[KPOOL_LEVEL_NORMAL];
	unsigned int count;

	kpool_assert_locked(shard);
	count = kpool_staging_fetch(&shard->staging, &shard->queue,
				    keep_open ? kpool_staging_room(shard) : 0, shard->epochs.open);
	shard->staging_open = shard->staging.lent;
	kpool_epoch_enter(&shard->epochs, count);

	/* Their submitters could not see whether they were still running. */
	for (; busy && count; count--) {
		link = link->prev;
		kpool_shard_check_busy(shard, list_entry(link, struct kpool_task, node));
	}
	kpool_note_peaks(shard);
}

void kpool_shard_open_staging(struct kpool_shard *shard)
{
	if (kpool_staging_room(shard) >= KPOOL_STAGING_LEAST)
		kpool_shard_fetch(shard, true);
}

/* Take a task that has not begun off its list. It stays claimed, and in its epoch. */
void kpool_shard_unlink(struct kpool_shard *shard, struct kpool_task *task)
{
	struct kpool_run *run = kpool_busy_find(&shard->busy, task);

	kpool_assert_locked(shard);
	if (unlikely(shard->abandoned))
		return;
	if (run)
		kpool_run_change(run, 0, KPOOL_RUN_FOLLOWED);
	if (task->place == KPOOL_AT_DROPPED)
		list_del(&task->node);
	else
		kpool_queue_remove(&shard->queue, task);
	shard->last_end = jiffies;
}

static enum kpool_help kpool_help_due(const struct kpool_shard *shard)
{
	const struct kpool_idle *idle = &shard->idle;
	bool stuck = shard->cpu >= 0 && idle->stuck;

	if (!kpool_queue_has_work(&shard->queue))
		return KPOOL_HELP_NONE;
	if (idle->searching || (idle->sleeping && !stuck))
		return shard->cpu >= 0 && kpool_shard_tasks(shard) >= shard->steal_at ?
		       KPOOL_HELP_WANTED : KPOOL_HELP_NONE;
	/* Short tasks stay with a worker that is at them, rather than go to a busy CPU. */
	if (shard->cpu >= 0 && !stuck && kpool_idle_any_awake(idle) && kpool_shard_tasks_are_short(shard))
		return KPOOL_HELP_WANTED;
	return KPOOL_HELP_NEEDED;
}

/* Tell the pool if more help is due than it knows of, or none. Returns whether to send for it. */
static bool kpool_ask_for_help(struct kpool_shard *shard)
{
	enum kpool_help help = kpool_help_due(shard);

	if (help == shard->help || (help < shard->help && kpool_queue_has_work(&shard->queue)))
		return false;
	WRITE_ONCE(shard->help, help);
	return shard->base->ops->want_help(shard);
}

/*
 * A worker that was woken while every CPU was busy may be waiting behind this one, although
 * another CPU has fallen idle since: the scheduler looks again only at its next tick. With
 * tasks that are long, one more wake-up finds that CPU for next to nothing.
 */
static bool kpool_searcher_lags(const struct kpool_shard *shard)
{
	return shard->cpu < 0 && shard->queue.runnable > shard->idle.searching &&
	       kpool_shard_tasks(shard) >= shard->steal_at &&
	       shard->running < READ_ONCE(shard->base->attrs.nr_usable) &&
	       !single_task_running() && kpool_current_worker();
}

/* Whether one wake-up will do all that there is to do, since this CPU is free for the worker. */
static bool kpool_wake_is_sure(const struct kpool_shard *shard)
{
	int cpu = raw_smp_processor_id();

	return kpool_shard_tasks(shard) == 1 && shard->idle.sleeping &&
	       (shard->cpu < 0 || shard->cpu == cpu) && kpool_cpu_usable(&shard->base->attrs, cpu) &&
	       (is_idle_task(current) || (kpool_may_spin() && single_task_running()));
}

/*
 * Under RCU, for a @thread that is off the wait queue, and which nobody else will wake. After
 * the unlock it does not run into the lock, but the caller must not be preempted in between.
 * PREEMPT_RT cannot unlock like that.
 */
void kpool_shard_unlock_to_wake(struct kpool_shard *shard, struct task_struct *thread, bool here)
	__releases(&shard->idle.queue.lock)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		kpool_idle_wake(thread, here);
		__kpool_shard_unlock(shard);
		return;
	}
	preempt_disable();
	__kpool_shard_unlock(shard);
	kpool_idle_wake(thread, here);
	preempt_enable();
}

/* Once the lock is dropped, the task may be done and the pool destroyed. RCU keeps its memory. */
void kpool_shard_wake_and_unlock(struct kpool_shard *shard)
	__releases(&shard->idle.queue.lock)
{
	struct kpool_idle *idle = &shard->idle;

	if (shard->staging_open)
		kpool_shard_fetch(shard, true);
	/* With work there will be a searcher or a call for help, which lets it stay open. */
	if (shard->staging_open && !kpool_queue_has_work(&shard->queue))
		kpool_shard_fetch(shard, false);
	if (unlikely(shard->unwatched) && shard->queue.runnable && !kpool_wake_is_sure(shard))
		kpool_shard_need_watch(shard);

	rcu_read_lock();
	while (unlikely(kpool_ask_for_help(shard))) {
		u32 search = kpool_search_begin(idle, KPOOL_THIEF);

		__kpool_shard_unlock(shard);
		if (shard->base->ops->send_thief(shard, search))
			goto out;
		__kpool_shard_lock(shard);
		kpool_search_end(idle, search, KPOOL_ABSENT_THIEF);
	}

	if (kpool_queue_has_work(&shard->queue) && idle->sleeping &&
	    (!idle->searching || kpool_searcher_lags(shard) || kpool_shard_piles_up(shard))) {
		struct task_struct *thread = kpool_idle_pick(idle)->wait.private;
		bool here = kpool_idle_many_wakers(idle);

		/* An interrupt's handler may be a real-time thread. */
		if ((!here || shard->cpu >= 0) && (!in_task() || !kpool_may_spin()))
			shard->manners.irq_woke_at = jiffies;
		kpool_shard_unlock_to_wake(shard, thread, here);
	} else {
		__kpool_shard_unlock(shard);
	}
out:
	rcu_read_unlock();
}

/* After a change that took no credit. */
void kpool_shard_unlock_and_notify(struct kpool_shard *shard)
	__releases(&shard->idle.queue.lock)
{
	bool notify = kpool_shard_must_notify(shard);

	rcu_read_lock();
	kpool_shard_unlock(shard);
	if (notify)
		shard->base->ops->rebalance(shard->base);
	rcu_read_unlock();
}

/* Take no task until the next grant. */
void kpool_shard_revoke(struct kpool_shard *shard)
{
	shard->credit.open = false;
}

/* The most tasks that it has had since the last time. */
unsigned int kpool_shard_take_peak(struct kpool_shard *shard)
{
	unsigned int peak = max(shard->peak_tasks, kpool_shard_tasks(shard));

	shard->peak_tasks = kpool_shard_tasks(shard);
	return peak;
}

/* The queue has been longer than @most only for want of a discard that was decided already. */
void kpool_shard_cap_peak(struct kpool_shard *shard, unsigned int most)
{
	kpool_shard_lock(shard);
	shard->peak_queued = min(shard->peak_queued, most);
	kpool_shard_unlock(shard);
}

void kpool_shard_grant(struct kpool_shard *shard, const struct kpool_credit *credit)
{
	kpool_assert_locked(shard);
	shard->credit = *credit;
}

/* A run took this long. One that was merely preempted must not count for much. */
void kpool_shard_learn(struct kpool_shard *shard, u64 run_ns)
{
	u32 usual = shard->run_ns;

	run_ns = min_t(u64, run_ns, KPOOL_STEAL_NS);
	shard->run_ns = run_ns < usual ? (usual + run_ns) / 2 : min_t(u32, run_ns, 4 * usual + 100);
	if (shard->run_ns < KPOOL_STEAL_MIN_RUN_NS)
		shard->steal_at = UINT_MAX;
	else
		shard->steal_at = max_t(u32, KPOOL_STEAL_NS / shard->run_ns, KPOOL_STEAL_MIN_TASKS);
}

/* Help has come, or has been long in coming. The unlock asks for more, if that is due. */
void kpool_shard_ask_again(struct kpool_shard *shard)
{
	if (!shard->help)
		return;
	WRITE_ONCE(shard->help, KPOOL_HELP_NONE);
	shard->base->ops->want_help(shard);
}

/*
 * Called every few ticks, to find what no event tells: that a thread does not come. If it leaves
 * ->unwatched set, the next call can wait until the shard asks for it.
 */
void kpool_shard_check(struct kpool_shard *shard)
{
	u32 age = 0;

	kpool_idle_check(&shard->idle);
	WRITE_ONCE(shard->overdue, kpool_queue_has_work(&shard->queue) &&
				   kpool_queue_oldest(&shard->queue, &age) && age >= KPOOL_SLOW_TICKS);
	/* However short the tasks were, these have waited long enough for another CPU. */
	if (shard->overdue)
		kpool_assume_long_tasks(shard);
	kpool_shard_ask_again(shard);
	shard->unwatched = !shard->epochs.outstanding && shard->peak_tasks <= 1;
}

/* Forget every task that has not begun, without touching one, and begin no more. */
void kpool_shard_abandon(struct kpool_shard *shard)
{
	struct kpool_run *run;

	kpool_shard_revoke(shard);
	shard->abandoned = true;
	shard->staging_open = false;
	kpool_staging_forget(&shard->staging);
	kpool_queue_init(&shard->queue);
	kpool_queue_stop(&shard->queue);
	kpool_end_all_task_waits(&shard->waiters);
	kpool_for_each_run(run, &shard->busy)
		kpool_run_abandon(run);
}
