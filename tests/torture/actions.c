// SPDX-License-Identifier: GPL-2.0
/* What actors, and the timers that they start, do to an arena. */

#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "../../module/compat.h"
#include "torture.h"

#define NR_FUTURES	4

struct job nomads[NR_NOMADS];

static struct job *some_job(struct arena *arena, struct rnd_state *rng)
{
	return &arena->shared[below(rng, NR_SHARED)];
}

static struct job *some_untimed_job(struct arena *arena, struct rnd_state *rng)
{
	return &arena->shared[below(rng, NR_UNTIMED)];
}

static enum submit_how some_timing(struct rnd_state *rng)
{
	return SUBMIT_DELAYED + below(rng, 4);
}

static enum submit_how some_way(struct rnd_state *rng)
{
	return one_in(rng, 2) ? SUBMIT_POLICY : below(rng, SUBMIT_DELAYED);
}

/* The @accepted submits that had returned before a wait began must be over after it. */
static void check_waited(struct job *job, int accepted, const char *call)
{
	check(atomic_read(&job->own.ending) + atomic_read(&job->own.unsure) - accepted >= 0,
	      "%s returned early", call);
}

/* Actions for any context */

static void submit_atomic(struct arena *arena, struct rnd_state *rng)
{
	enum submit_how how = one_in(rng, 3) ? SUBMIT_ON_CPU : SUBMIT_ATOMIC;

	if (one_in(rng, 2))
		job_submit(arena, some_job(arena, rng), how, rng);
	else if (one_in(rng, 8))
		job_submit_batch(arena, rng);
	else
		job_submit_loose(arena, how, rng);
}

static void arm(struct arena *arena, struct rnd_state *rng)
{
	job_submit(arena, &arena->shared[NR_UNTIMED + below(rng, NR_SHARED - NR_UNTIMED)],
		   some_timing(rng), rng);
}

static void cancel(struct arena *arena, struct rnd_state *rng)
{
	struct job *job = some_job(arena, rng);

	if (one_in(rng, 4)) {
		job_cancel(arena, job, DISABLE);
		check(job_submit(arena, job, SUBMIT_ATOMIC, rng), "a disabled task was accepted");
		kpool_enable(pool_or_null(arena, job), task_of(job));
	} else if (one_in(rng, 4)) {
		kpool_future_cancel(&arena->future, one_in(rng, 2));
	} else {
		job_cancel(arena, job, CANCEL);
	}
}

static void interrupt(struct arena *arena, struct rnd_state *rng)
{
	struct job *job = some_job(arena, rng);
	ktime_t left = kpool_time_remaining(&job->delayed);

	check(left >= 0 && left <= KPOOL_MAX_DELAY, "%lld ns remain", left);
	kpool_interrupt(pool_or_null(arena, job), task_of(job));
}

static void move_nomad(struct arena *arena, struct rnd_state *rng)
{
	struct job *job = &nomads[below(rng, NR_NOMADS)];

	if (!arena->open)
		return;
	if (one_in(rng, 3))
		job_cancel(arena, job, CANCEL);
	else
		job_submit(arena, job, one_in(rng, 4) ? some_timing(rng) : SUBMIT_ATOMIC, rng);
}

static void observe(struct arena *arena, struct rnd_state *rng)
{
	struct kpool_stats first, then;

	arena_snapshot(arena, &first);
	if (one_in(rng, 4))
		kpool_prestart(arena->pool, below(rng, 4));
	arena_snapshot(arena, &then);
	check(then.state >= first.state && then.submitted >= first.submitted &&
	      then.completed >= first.completed && then.cancelled >= first.cancelled,
	      "a counter or the state went back");
}

/* Actions that sleep */

static void submit(struct arena *arena, struct rnd_state *rng)
{
	if (arena->open && one_in(rng, 4))
		job_submit(arena, &nomads[below(rng, NR_NOMADS)], some_way(rng), rng);
	else
		job_submit(arena, some_job(arena, rng), some_way(rng), rng);
}

static void flood(struct arena *arena, struct rnd_state *rng)
{
	unsigned int left = 1 + below(rng, one_in(rng, 8) ? 64 : 4);
	enum submit_how how = some_way(rng);

	while (left--)
		job_submit_loose(arena, how, rng);
}

static int wait_for(struct arena *arena, struct job *job, long timeout, struct rnd_state *rng)
{
	int accepted = atomic_read_acquire(&job->own.accepted);
	struct kpool *pool = job->kind == JOB_NOMAD ? NULL : pool_or_null(arena, job);
	int err = (one_in(rng, 2) ? kpool_wait : kpool_wait_killable)(pool, task_of(job), timeout);

	tally(waits);
	check_wait_error(err, timeout);
	if (!err && job->kind != JOB_NOMAD)
		check_waited(job, accepted, "kpool_wait()");
	return err;
}

static void wait_shared(struct arena *arena, struct rnd_state *rng)
{
	struct job *job = one_in(rng, 8) ? &nomads[below(rng, NR_NOMADS)] : some_job(arena, rng);
	bool untimed = job->kind == JOB_SHARED && one_in(rng, 2);

	wait_for(arena, job, untimed ? MAX_SCHEDULE_TIMEOUT : below(rng, 2), rng);
}

static void flush_delayed(struct arena *arena, struct job *job)
{
	int accepted = atomic_read_acquire(&job->own.accepted);

	WRITE_ONCE(job->not_before, 0);
	check(!kpool_flush_delayed(pool_or_null(arena, job), &job->delayed), "a flush failed");
	if (job->kind != JOB_TIMED)
		check_waited(job, accepted, "kpool_flush_delayed()");
	tally(flushes);
}

static void hurry(struct arena *arena, struct rnd_state *rng)
{
	flush_delayed(arena, some_job(arena, rng));
}

static void wait_serial(struct arena *arena, struct rnd_state *rng)
{
	long timeout = one_in(rng, 2) ? MAX_SCHEDULE_TIMEOUT : below(rng, 2);

	check_wait_error(kpool_group_wait(&arena->serial, timeout, NULL), timeout);
}

static void cancel_sync(struct arena *arena, struct rnd_state *rng)
{
	struct job *job = some_job(arena, rng);
	int accepted = atomic_read_acquire(&job->own.accepted);

	job_cancel(arena, job, CANCEL_SYNC);
	check_waited(job, accepted, "kpool_cancel_sync()");
}

static void fence(struct arena *arena, struct rnd_state *rng)
{
	struct job *job = some_job(arena, rng);

	job_cancel(arena, job, DISABLE_SYNC);
	atomic_inc_return(&job->fences);
	check(!atomic_read(&job->inside), "kpool_disable_sync() returned early");
	nap(rng, 200);
	atomic_dec_return(&job->fences);
	kpool_enable(arena->pool, task_of(job));
}

static void flush_or_drain(struct arena *arena, struct rnd_state *rng)
{
	struct job *job = some_untimed_job(arena, rng);
	int accepted = atomic_read_acquire(&job->own.accepted);
	int err;

	if (one_in(rng, 8))
		err = kpool_drain(arena->pool);
	else
		err = (one_in(rng, 2) ? kpool_flush : kpool_flush_killable)(arena->pool);
	tally(flushes);
	check_wait_error(err, MAX_SCHEDULE_TIMEOUT);
	if (!err)
		check_waited(job, accepted, "kpool_flush() or its kin");
}

static void await(struct arena *arena, struct rnd_state *rng)
{
	int err = kpool_await_termination_killable(arena->pool, 1);

	check_wait_error(err, 1);
	check(err || atomic_read(&arena->terminated), "await_termination returned early");
}

/* Whichever call says that the job is over, it is freed at once. */
static void use_and_free(struct arena *arena, struct rnd_state *rng)
{
	struct job *job = kmalloc(sizeof(*job), GFP_KERNEL | __GFP_NOFAIL);
	bool delayed = one_in(rng, 3);

	job_init(job, JOB_PRIVATE, arena, rng);
	if (job_submit(arena, job, delayed ? SUBMIT_DELAYED : some_way(rng), rng))
		goto free;
	if (delayed)
		nap(rng, 2000);
	if (one_in(rng, 4))
		kpool_interrupt(arena->pool, task_of(job));

	if (one_in(rng, 3) && job_cancel(arena, job, CANCEL))
		check(!atomic_read(&job->calls), "a task was both called and cancelled");
	else if (delayed && one_in(rng, 3))
		flush_delayed(arena, job);
	else if (!delayed && one_in(rng, 4))
		check(!kpool_flush(arena->pool), "a flush failed");
	else if (one_in(rng, 4) || wait_for(arena, job, MAX_SCHEDULE_TIMEOUT, rng))
		job_cancel(arena, job, CANCEL_SYNC);
free:
	check(!kpool_pending(task_of(job)), "a task that has ended is pending");
	ledger_audit(&job->own);
	kfree(job);
}

#define NR_ATOMIC_ACTIONS 6

static const struct action {
	void (*act)(struct arena *arena, struct rnd_state *rng);
	unsigned int weight;
} actions[] = {
	{ submit_atomic, 24 }, { arm, 8 }, { cancel, 8 }, { interrupt, 6 }, { move_nomad, 6 },
	{ observe, 4 },

	{ submit, 24 }, { flood, 8 }, { wait_shared, 4 }, { cancel_sync, 4 }, { fence, 2 },
	{ flush_or_drain, 2 }, { await, 1 }, { use_and_free, 6 }, { share_future, 2 },
	{ arena_retune, 2 }, { hurry, 2 }, { wait_serial, 1 }, { use_group, 4 },
	{ loop_in_parallel, 2 }, { race_for_promise, 1 },
};

static void act(struct arena *arena, unsigned int choices, struct rnd_state *rng)
{
	unsigned int total = 0, pick, i;

	if (arena->calm && !one_in(rng, 8)) {
		if (choices == NR_ATOMIC_ACTIONS || one_in(rng, 3))
			submit_atomic(arena, rng);
		else
			(one_in(rng, 2) ? submit : flood)(arena, rng);
		return;
	}

	for (i = 0; i < choices; i++)
		total += actions[i].weight;
	pick = below(rng, total);
	for (i = 0; pick >= actions[i].weight; i++)
		pick -= actions[i].weight;
	actions[i].act(arena, rng);
}

static void act_in_timer(struct actor *actor, struct rnd_state *rng)
{
	unsigned int slot = below(rng, NR_ARENAS), left = 1 + below(rng, 4);
	struct arena *arena = arena_get(slot);

	check(!kpool_interrupted(), "kpool_interrupted() was true in a timer");
	if (one_in(rng, 8))
		send_sig(SIGKILL, actor->thread, 1);
	if (!arena)
		return;
	while (left--)
		act(arena, NR_ATOMIC_ACTIONS, rng);
	arena_put(slot, arena);
}

static enum hrtimer_restart hard_timer(struct hrtimer *timer)
{
	struct actor *actor = container_of(timer, struct actor, hard_timer);

	act_in_timer(actor, &actor->hard_rng);
	tally(from_hardirq);
	return HRTIMER_NORESTART;
}

static void soft_timer(struct timer_list *timer)
{
	struct actor *actor = container_of(timer, struct actor, soft_timer);

	act_in_timer(actor, &actor->soft_rng);
	tally(from_softirq);
}

void actor_start(struct actor *actor)
{
	allow_kernel_signal(SIGKILL);
	prandom_seed_state(&actor->hard_rng, prandom_u32_state(&actor->rng));
	prandom_seed_state(&actor->soft_rng, prandom_u32_state(&actor->rng));
	hrtimer_setup(&actor->hard_timer, hard_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	timer_setup(&actor->soft_timer, soft_timer, 0);
}

void actor_step(struct actor *actor)
{
	struct rnd_state *rng = &actor->rng;
	unsigned int slot = below(rng, NR_ARENAS), left = 1 + below(rng, 16), bets = 0;
	struct kpool_future *futures[NR_FUTURES];
	struct arena *arena = arena_get(slot);

	if (!arena) {
		nap(rng, 1000);
		return;
	}
	hrtimer_start(&actor->hard_timer, below(rng, NSEC_PER_MSEC), HRTIMER_MODE_REL);
	timer_reduce(&actor->soft_timer, jiffies + 1);
	while (left--) {
		act(arena, ARRAY_SIZE(actions), rng);
		if (signal_pending(current))
			flush_signals(current);
		cond_resched();
	}
	while (bets < NR_FUTURES && one_in(rng, bets ? 2 : 4))
		futures[bets++] = place_bet(arena, rng);
	arena_put(slot, arena);

	settle_bets(futures, bets, rng);
	/* Lets CPUs go idle, and only there does anybody spin. */
	if (one_in(rng, 8))
		nap(rng, 5000);
}

void actor_stop(struct actor *actor)
{
	hrtimer_cancel(&actor->hard_timer);
	timer_delete_sync(&actor->soft_timer);
}
