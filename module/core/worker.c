// SPDX-License-Identifier: GPL-2.0
/*
 * A worker thread: it takes tasks until the pool has too many threads. It holds the lock of
 * the shard that it serves, but for callbacks and sleep.
 */

#include <linux/delay.h>
#include <linux/freezer.h>
#include <linux/kthread.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "../compat.h"
#include "manners.h"
#include "step.h"
#include "worker.h"

/* How often a thief that stands by looks whether its victim still gets on. */
#define KPOOL_STAND_BY_US	8

static void kpool_worker_move(struct kpool_worker *worker, struct kpool_shard *to)
	__must_hold(worker->context.shard)
{
	struct kpool_shard *from = worker->context.shard;

	if (from == to)
		return;
	if (from == worker->home)
		kpool_idle_count_away(&from->idle, 1);
	smp_store_release(&worker->context.shard, to);	/* pairs with kpool_lock_worker() */
	kpool_shard_unlock(from);
	kpool_shard_lock_to_work(to);
	if (to == worker->home)
		kpool_idle_count_away(&to->idle, -1);
}

/* A thief takes no task away: it works at the victim's queue until that is empty. */
static void kpool_worker_steal(struct kpool_worker *worker, struct kpool_shard *victim)
{
	kpool_worker_move(worker, victim);
	kpool_shard_ask_again(victim);
}

/* Workers spread evenly, but where they are too few for that, they go where the work is. */
static bool kpool_is_better_home(struct kpool_shard *shard, struct kpool_shard *home)
{
	const struct kpool_attrs *attrs = &home->base->attrs;

	if (!kpool_cpu_usable(attrs, shard->cpu) || !cpu_online(shard->cpu) || shard->idle.stuck)
		return false;
	return !kpool_cpu_usable(attrs, home->cpu) || !cpu_online(home->cpu) ||
	       READ_ONCE(home->idle.residents) > shard->idle.residents + 1 ||
	       (!shard->idle.residents && (u32)jiffies - READ_ONCE(home->last_begin) > 1);
}

/* The shard that it has served is empty. */
static void kpool_worker_go_home(struct kpool_worker *worker)
	__must_hold(worker->context.shard)
{
	struct kpool_shard *shard = worker->context.shard, *home = worker->home;

	if (!kpool_is_better_home(shard, home)) {
		kpool_worker_move(worker, home);
		return;
	}
	kpool_idle_count_resident(&shard->idle, 1);
	worker->home = shard;
	kpool_shard_unlock(shard);

	__kpool_shard_lock(home);
	kpool_idle_count_away(&home->idle, -1);
	kpool_idle_count_resident(&home->idle, -1);
	__kpool_shard_unlock(home);
	kpool_attr_pin(&shard->base->attrs, &worker->attr, shard->cpu);
	kpool_shard_lock_to_work(shard);
}

/* It was woken for another shard. If that can do without, it must not take a busy CPU. */
static void kpool_worker_answer(struct kpool_worker *worker, struct kpool_shard *victim)
{
	bool spare = !worker->home->queue.runnable && single_task_running();
	bool stays;

	if (!spare)
		WRITE_ONCE(worker->home->idle.declined_at, local_clock());
	kpool_worker_move(worker, victim);
	stays = spare || victim->help == KPOOL_HELP_NEEDED;
	kpool_search_end(&victim->idle, worker->sleeper.sent_search,
			 stays ? KPOOL_THIEF : KPOOL_ABSENT_THIEF);
	if (stays)
		kpool_shard_ask_again(victim);
	else
		kpool_worker_move(worker, worker->home);
}

/*
 * Tasks that cost more to move than to run get a thief only in case one of them blocks. So it
 * leaves them to the victim's own worker, for as long as that goes on ending them.
 */
static void kpool_worker_stand_by(struct kpool_worker *worker, struct kpool_shard *victim)
	__must_hold(&victim->idle.queue.lock)
{
	while (victim->run_ns < KPOOL_STEAL_MIN_RUN_NS && victim->queue.runnable &&
	       kpool_idle_any_awake(&victim->idle) && kpool_shard_may_spin(victim) && kpool_may_spin() &&
	       kpool_cpu_is_spare() && !kpool_worker_is_called(worker)) {
		u32 search = kpool_search_begin(&victim->idle, KPOOL_THIEF);
		u64 completed = victim->outcomes.completed;

		kpool_shard_unlock(victim);
		udelay(KPOOL_STAND_BY_US);
		kpool_shard_lock_to_work(victim);
		kpool_search_end(&victim->idle, search, KPOOL_THIEF);
		if (victim->outcomes.completed == completed)
			break;
	}
}

/* For a listed sleeper. Returns early, with a shard that asks for help, if there is one. */
static struct kpool_shard *kpool_worker_block(struct kpool_worker *worker, bool polite)
	__releases(worker->home)
{
	struct kpool_shard *home = worker->home, *victim;
	struct kpool_base *base = home->base;
	/* The freezer must wake one that may be handed a task, so that it runs that first. */
	bool freezable = (base->flags & KPOOL_FREEZABLE) && !worker->sleeper.kept;
	bool woken = worker->sleeper.woken;

	/* Under the lock, and so before any wake-up that is meant for it. No unlock sleeps. */
	if (likely(!woken))
		__set_current_state(freezable ? TASK_IDLE | TASK_FREEZABLE : TASK_IDLE);
	kpool_shard_unlock(home);
	victim = kpool_is_local(base) ? base->ops->find_victim(home) : NULL;
	if (unlikely(victim || woken))
		__set_current_state(TASK_RUNNING);
	else if (unlikely(polite))
		schedule_timeout(KPOOL_POLITE_TICKS);
	else
		schedule();
	return victim;
}

/* Sleep at home until there may be something to do. Returns as kpool_worker_block() does. */
static struct kpool_shard *kpool_worker_sleep(struct kpool_worker *worker, struct kpool_manner *manner)
	__releases(worker->home)
{
	struct kpool_shard *home = worker->home, *victim;

	kpool_manner_choose(home, &worker->attr, manner);
	kpool_idle_enter(&home->idle, &worker->sleeper);
	if (manner->polite || manner->prompt != worker->attr.prompt) {
		kpool_shard_unlock(home);
		kpool_attr_set_manners(&worker->attr, manner->polite, manner->prompt);
		kpool_shard_lock_to_work(home);
	}
	victim = kpool_worker_block(worker, manner->polite);
	if (manner->polite)
		kpool_attr_set_manners(&worker->attr, false, manner->prompt);
	return victim;
}

/* After a sleep in which it was handed no task: go to the shard that it is to serve. */
static void kpool_worker_get_up(struct kpool_worker *worker, struct kpool_shard *victim)
{
	struct kpool_sleeper *sleeper = &worker->sleeper;
	struct kpool_shard *home = worker->home;

	kpool_idle_leave(&home->idle, sleeper);
	if (unlikely(sleeper->sent_to))
		kpool_worker_answer(worker, sleeper->sent_to);
	else if (unlikely(victim) && !home->queue.runnable)
		kpool_worker_steal(worker, victim);
	if (unlikely(worker->context.shard != home))
		kpool_worker_stand_by(worker, worker->context.shard);
}

/*
 * Watch for a task for a moment. The worker counts as searching, so submitters wake nobody.
 * A local shard's submitters are on this very CPU, so there is nothing to watch.
 */
static bool kpool_worker_spin(struct kpool_worker *worker)
	__must_hold(worker->context.shard)
{
	struct kpool_shard *shard = worker->home;
	u32 search;

	if (shard->cpu >= 0 || shard->idle.searching || !kpool_shard_may_spin(shard) ||
	    !kpool_spin_worthwhile(&worker->spin))
		return false;

	search = kpool_search_begin(&shard->idle, KPOOL_RESIDENT);
	kpool_shard_unlock(shard);
	kpool_spin_until(&worker->spin, kpool_peek(shard->queue.runnable));
	__kpool_shard_lock(shard);
	kpool_search_end(&shard->idle, search, KPOOL_RESIDENT);
	return true;
}

static void kpool_worker_yield(struct kpool_worker *worker)
	__must_hold(worker->context.shard)
{
	struct kpool_shard *shard = worker->context.shard;
	enum kpool_searcher who = shard == worker->home ? KPOOL_RESIDENT : KPOOL_THIEF;
	/*
	 * With tasks waiting it is still searching, or each worker that preempts one would
	 * wake yet another. With none, a new task need not wait for it.
	 */
	bool searching = shard->queue.runnable;
	u32 search = searching ? kpool_search_begin(&shard->idle, who) : 0;

	kpool_shard_unlock(shard);
	if (kpool_attr_differs(&worker->attr, current))
		kpool_attr_restore(&shard->base->attrs, &worker->attr);
	/* Not ours: the kernel has other reasons to send SIGKILL, such as RLIMIT_CPU. */
	if (task_sigpending(current))
		flush_signals(current);
	cond_resched();
	try_to_freeze();
	kpool_shard_lock_to_work(shard);
	if (searching)
		kpool_search_end(&shard->idle, search, who);
}

/* Returns false if the worker is one too many. */
static bool kpool_worker_attend(struct kpool_worker *worker)
{
	struct kpool_base *base = worker->context.base;
	struct kpool_shard *starved = NULL;

	if (kpool_is_local(base))
		starved = base->ops->find_starved(worker->context.shard, worker->home);
	if (starved)
		kpool_worker_steal(worker, starved);
	worker->attention = atomic_read(&base->threads.attention);
	return kpool_thread_may_stay(&base->threads, &worker->generation);
}

/* Whether it wakes to a run that a submitter has begun for it. */
static bool kpool_worker_was_handed(struct kpool_worker *worker)
{
	/* Pairs with kpool_idle_hand_over(). */
	if (!worker->sleeper.kept || !smp_load_acquire(&worker->sleeper.handed))
		return false;
	smp_store_release(&worker->sleeper.handed, false);	/* pairs with kpool_sleeps_in_task() */
	return true;
}

/* getTask: begin the next run, or have it handed over. Returns false if the worker is to leave. */
static bool kpool_get_task(struct kpool_worker *worker)
	__releases(worker->context.shard)
{
	struct kpool_context *context = &worker->context;
	struct kpool_manner manner;
	struct kpool_shard *victim;
	struct kpool_task *task;
	bool spun = false;

	for (;;) {
		if (unlikely(kpool_worker_must_yield(worker)))
			kpool_worker_yield(worker);
		if (unlikely(kpool_worker_is_called(worker)) && !kpool_worker_attend(worker)) {
			kpool_worker_move(worker, worker->home);
			kpool_shard_unlock(worker->home);
			return false;
		}

		task = kpool_take(context->shard);
		if (likely(task)) {
			kpool_begin_on_worker(context->shard, &context->run, task);
			break;
		}

		if (context->shard != worker->home) {
			kpool_worker_go_home(worker);
			continue;
		}
		spun = !spun && kpool_worker_spin(worker);
		if (spun)
			continue;

		victim = kpool_worker_sleep(worker, &manner);
		if (kpool_worker_was_handed(worker))
			return true;
		kpool_shard_lock_to_work(worker->home);
		if (unlikely(kpool_worker_was_handed(worker)))
			break;
		kpool_manner_judge(worker->home, &manner);
		kpool_worker_get_up(worker, victim);
	}
	kpool_shard_unlock(context->shard);
	return true;
}

/* runWorker */
static void kpool_run_worker(struct kpool_worker *worker)
{
	struct kpool_context *context = &worker->context;

	WRITE_ONCE(worker->stage, KPOOL_WORKER_IDLE);
	kpool_shard_lock_to_work(worker->home);
	/* Under the lock, or the task that it is about to take would seem to lack a thread. */
	kpool_thread_started(&context->base->threads, 0);
	trace_kpool_worker_start(context->base);
	kpool_shard_ask_again(worker->home);
	while (kpool_get_task(worker))
		kpool_run_on_worker(context->shard, &context->run);
	trace_kpool_worker_exit(context->base);
}

static int kpool_worker_set_up(struct kpool_worker *worker)
{
	struct kpool_base *base = worker->context.base;
	typeof(base->hooks.worker_start) hook = READ_ONCE(base->hooks.worker_start);
	int err;

	allow_kernel_signal(SIGKILL);
	if (base->flags & KPOOL_FREEZABLE)
		set_freezable();
	kpool_attr_begin(&base->attrs, &worker->attr);
	if (!hook)
		return 0;

	err = hook(base->pool, &worker->context.private);
	if (kpool_attr_differs(&worker->attr, current) || kpool_own_slice())
		kpool_attr_adopt(&base->attrs, &worker->attr);
	return err;
}

static void kpool_worker_count(struct kpool_worker *worker, int change)
{
	kpool_shard_lock(worker->home);
	kpool_idle_count_resident(&worker->home->idle, change);
	kpool_shard_unlock(worker->home);
}

/* The pool outlives this thread, as it cannot terminate before the manager has joined it. */
static int kpool_worker_main(struct kpool_context *context)
{
	struct kpool_worker *worker = container_of(context, struct kpool_worker, context);
	struct kpool_base *base = context->base;
	int err = worker->error ?: kpool_worker_set_up(worker);
	typeof(base->hooks.worker_exit) hook;

	if (err)
		kpool_thread_started(&base->threads, err);
	else
		kpool_run_worker(worker);

	WRITE_ONCE(worker->stage, KPOOL_WORKER_EXITING);
	kpool_worker_count(worker, -1);
	if (!err) {
		hook = READ_ONCE(base->hooks.worker_exit);
		if (hook)
			hook(base->pool, context->private);
		kpool_thread_gone(&base->threads);
		base->ops->rebalance(base);
	}
	kpool_thread_exited(&base->threads, &worker->exited);
	return 0;
}

/* A worker whose thread has yet to get its attributes, and to be woken. */
struct kpool_worker *kpool_worker_create(struct kpool_shard *home, unsigned int id, u32 generation)
{
	struct kpool_worker *worker = kzalloc(sizeof(*worker), GFP_KERNEL);
	struct kpool_base *base = home->base;
	struct task_struct *thread;

	if (!worker || !zalloc_cpumask_var(&worker->attr.cpus, GFP_KERNEL)) {
		kfree(worker);
		return ERR_PTR(-ENOMEM);
	}
	thread = kthread_create_on_node(kpool_context_thread, &worker->context,
					home->cpu < 0 ? NUMA_NO_NODE : cpu_to_node(home->cpu),
					"kpool/%s:%u", base->name, id);
	if (IS_ERR(thread)) {
		free_cpumask_var(worker->attr.cpus);
		kfree(worker);
		return ERR_CAST(thread);
	}
	/* Only for the flag that it sets, which keeps cpusets from changing the real mask. */
	if (READ_ONCE(base->attrs.bound) && !base->attrs.movable)
		kthread_bind(thread, raw_smp_processor_id());

	kpool_run_init(&worker->context.run, get_task_struct(thread), true);
	init_waitqueue_entry(&worker->sleeper.wait, thread);
	worker->context.base = base;
	worker->context.shard = home;
	worker->context.main = kpool_worker_main;
	worker->home = home;
	worker->attr.cpu = home->cpu;
	worker->attention = atomic_read(&base->threads.attention) - 1;
	worker->generation = generation;
	worker->stage = KPOOL_WORKER_STARTING;
	kpool_worker_count(worker, 1);
	return worker;
}

/* For one that has exited. Returns only when its thread has left this module's code. */
void kpool_worker_destroy(struct kpool_worker *worker)
{
	kthread_stop(worker->context.run.thread);
	put_task_struct(worker->context.run.thread);
	free_cpumask_var(worker->attr.cpus);
	kfree(worker);
}
