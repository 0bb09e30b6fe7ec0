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
	return SUBMIT_DELAYED + below(rng, 3);
}

static enum submit_how some_way(struct rnd_state *rng)
{
	return one_in(rng, 2) ? SUBMIT_POLICY : below(rng, SUBMIT_DELAYED);
}

/* The @accepted submits that had returned before a wait began must be over after it. */
static void check_waited(struct job *job, int accepted, const char *call)
{
	check(atomic_read(&job->own.ending) - accepted >= 0, "%s returned early", call);
}

static void check_wait_error(int err, long timeout)
{
	if (err == -EINTR) {
		check(fatal_signal_pending(current), "-EINTR without a signal");
		tally(killed);
	} else if (err) {
		check(err == -ETIMEDOUT && timeout != MAX_SCHEDULE_TIMEOUT, "a wait gave %d", err);
	}
}

/* Actions for any context */

static void submit_atomic(struct arena *arena, struct rnd_state *rng)
{
	if (one_in(rng, 2))
		job_submit(arena, some_job(arena, rng), SUBMIT_ATOMIC, rng);
	else
		job_submit_loose(arena, SUBMIT_ATOMIC, rng);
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
		kpool_enable(arena->pool, task_of(job));
	} else if (one_in(rng, 4)) {
		kpool_future_cancel(&arena->future, one_in(rng, 2));
	} else {
		job_cancel(arena, job, CANCEL);
	}
}

static void interrupt(struct arena *arena, struct rnd_state *rng)
{
	kpool_interrupt(arena->pool, task_of(some_job(arena, rng)));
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
	int err = (one_in(rng, 2) ? kpool_wait : kpool_wait_killable)(arena->pool, task_of(job),
								      timeout);

	tally(waits);
	check_wait_error(err, timeout);
	if (!err && job->kind != JOB_NOMAD)
		check_waited(job, accepted, "kpool_wait()");
	return err;
}

static void wait_shared(struct arena *arena, struct rnd_state *rng)
{
	struct job *job = one_in(rng, 8) ? &nomads[below(rng, NR_NOMADS)] : some_job(arena, rng);
	bool patient = job->kind == JOB_SHARED && one_in(rng, 2);

	wait_for(arena, job, patient ? MAX_SCHEDULE_TIMEOUT : below(rng, 2), rng);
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
	else if (!delayed && one_in(rng, 4))
		check(!kpool_flush(arena->pool), "a flush failed");
	else if (one_in(rng, 4) || wait_for(arena, job, MAX_SCHEDULE_TIMEOUT, rng))
		job_cancel(arena, job, CANCEL_SYNC);
free:
	ledger_audit(&job->own);
	kfree(job);
}

struct bet {
	struct kpool_future future;
	struct arena *arena;
	u32 seed;
	int expected;		/* the error that it must end with, if one is known */
	bool ran;
};

static int bet_run(struct kpool_task *task)
{
	struct bet *bet = container_of(task, struct bet, future.task);

	check(!bet->ran, "a future ran twice");
	bet->ran = true;
	return future_run(bet->arena, bet->seed);
}

static struct kpool_future *place_bet(struct arena *arena, struct rnd_state *rng)
{
	struct bet *bet = kzalloc(sizeof(*bet), GFP_KERNEL | __GFP_NOFAIL);

	bet->arena = arena;
	bet->seed = prandom_u32_state(rng);
	kpool_future_init(&bet->future, bet_run);
	bet->expected = kpool_submit(arena->pool, &bet->future);
	if (bet->expected)
		note_refusal(arena, bet->expected);
	else if (one_in(rng, 3) && kpool_future_cancel(&bet->future, one_in(rng, 2)))
		bet->expected = -ECANCELED;
	return &bet->future;
}

static void settle_bet(struct kpool_future *future, struct rnd_state *rng)
{
	struct bet *bet = container_of(future, struct bet, future);
	int result, err = kpool_future_get_killable(future, below(rng, 2), &result);

	check_wait_error(err, 1);
	if (err)
		check(!kpool_future_get(future, MAX_SCHEDULE_TIMEOUT, &result), "a get failed");

	if (bet->expected)
		check(result == bet->expected && !bet->ran, "a future that never began gave %d",
		      result);
	else if (bet->ran)
		check(result == (bet->seed & INT_MAX), "a future lost its result");
	else
		check(result == -ENOBUFS || result == -ECANCELED, "a future gave %d unrun", result);
	kfree(bet);
	tally(futures);
}

static void share_future(struct arena *arena, struct rnd_state *rng)
{
	int result, err = kpool_submit(arena->pool, &arena->future);

	if (err)
		note_refusal(arena, err);
	if (!kpool_future_get(&arena->future, below(rng, 2), &result))
		check(result < 0 || result == (arena->seed & INT_MAX), "a future lost its result");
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
	{ arena_retune, 2 },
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

	/* Their pool may be destroyed at any moment now. */
	if (one_in(rng, 2))
		check(!kpool_future_wait_all(futures, bets, MAX_SCHEDULE_TIMEOUT), "a wait failed");
	while (bets)
		settle_bet(futures[--bets], rng);
	/* Lets CPUs go idle, and only there does anybody poll. */
	if (one_in(rng, 8))
		nap(rng, 5000);
}

void actor_stop(struct actor *actor)
{
	hrtimer_cancel(&actor->hard_timer);
	timer_delete_sync(&actor->soft_timer);
}
