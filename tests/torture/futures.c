// SPDX-License-Identifier: GPL-2.0
/* Futures: bets, which one actor owns; an arena's shared one; and promises, which have no task. */

#include <linux/slab.h>

#include "../../module/compat.h"
#include "torture.h"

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

struct kpool_future *place_bet(struct arena *arena, struct rnd_state *rng)
{
	struct bet *bet = kzalloc(sizeof(*bet), GFP_KERNEL | __GFP_NOFAIL);

	bet->arena = arena;
	bet->seed = prandom_u32_state(rng);
	kpool_future_init(&bet->future, bet_run);
	give_priority(arena, &bet->future.task, rng);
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

/* Their pool may be destroyed at any moment. */
void settle_bets(struct kpool_future **futures, unsigned int count, struct rnd_state *rng)
{
	int first;

	if (one_in(rng, 3))
		check(!kpool_future_wait_all(futures, count, MAX_SCHEDULE_TIMEOUT), "a wait failed");
	while (count && one_in(rng, 2)) {
		first = kpool_future_wait_any(futures, count, MAX_SCHEDULE_TIMEOUT);
		check(first >= 0 && first < count && kpool_future_done(futures[first]),
		      "kpool_future_wait_any() gave %d", first);
		if (first < 0)
			break;
		settle_bet(futures[first], rng);
		futures[first] = futures[--count];
	}
	while (count)
		settle_bet(futures[--count], rng);
}

void share_future(struct arena *arena, struct rnd_state *rng)
{
	int result, err = kpool_submit(arena->pool, &arena->future);

	if (err)
		note_refusal(arena, err);
	if (!kpool_future_get(&arena->future, below(rng, 2), &result))
		check(result < 0 || result == (arena->seed & INT_MAX), "a future lost its result");
}

#define PROMISED 7

struct promise {
	struct kpool_future future;
	struct hrtimer timer;
	bool kept;
};

static enum hrtimer_restart keep_promise(struct hrtimer *timer)
{
	struct promise *promise = container_of(timer, struct promise, timer);

	promise->kept = kpool_future_complete(&promise->future, PROMISED);
	return HRTIMER_NORESTART;
}

/* An IRQ completes it while its owner cancels it or waits for it. One of them wins. */
void race_for_promise(struct arena *arena, struct rnd_state *rng)
{
	struct promise *promise = kzalloc(sizeof(*promise), GFP_KERNEL | __GFP_NOFAIL);
	struct kpool_future *future = &promise->future;
	bool cancelled = false;
	int result = 0;

	kpool_future_init(future, NULL);
	hrtimer_setup(&promise->timer, keep_promise, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	hrtimer_start(&promise->timer, below(rng, 100 * NSEC_PER_USEC), HRTIMER_MODE_REL);
	pass_time(rng);
	if (one_in(rng, 2))
		cancelled = kpool_future_cancel(future, one_in(rng, 2));
	else if (one_in(rng, 2))
		check(!kpool_future_wait_any(&future, 1, MAX_SCHEDULE_TIMEOUT), "a wait failed");
	check(!kpool_future_get(future, MAX_SCHEDULE_TIMEOUT, &result), "a get failed");
	hrtimer_cancel(&promise->timer);
	check(cancelled != promise->kept && result == (cancelled ? -ECANCELED : PROMISED),
	      "a promise gave %d", result);
	kfree(promise);
	tally(promises);
}
