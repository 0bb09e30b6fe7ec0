// SPDX-License-Identifier: GPL-2.0
/*
 * The soloist is its pool's only user, so it knows the exact bounds. It waits on
 * completions of its own: a call into the pool could make up for a lost wake-up.
 */

#include <linux/completion.h>
#include <linux/slab.h>

#include "../../module/compat.h"
#include "torture.h"

#define SOLO_MAX_SIZE		4
#define SOLO_MAX_CAPACITY	24
#define SOLO_NOTES		(SOLO_MAX_SIZE + SOLO_MAX_CAPACITY + 1)
#define SOLO_ROUNDS		24

struct solo {
	struct kpool *pool;
	struct kpool_config config;
	struct completion began, gate, ended;
	atomic_t turn;
	struct hrtimer timer;
	struct note {
		struct kpool_task task;
		struct solo *solo;
	} notes[SOLO_NOTES];
	struct kpool_task *tasks[SOLO_NOTES];
};

static int note_run(struct kpool_task *task)
{
	struct note *note = container_of(task, struct note, task);
	struct solo *solo = note->solo;
	int turn = atomic_fetch_inc(&solo->turn);

	check(solo->config.max_size > 1 || (solo->config.flags & KPOOL_LOCAL) ||
	      note == &solo->notes[turn], "tasks ran out of order");
	complete(&solo->began);
	wait_for_completion(&solo->gate);
	return 0;
}

static void note_done(struct kpool_task *task, int result)
{
	complete(&container_of(task, struct note, task)->solo->ended);
}

static void begin_round(struct solo *solo)
{
	atomic_set(&solo->turn, 0);
	reinit_completion(&solo->began);
	reinit_completion(&solo->gate);
}

/* Returns how many of the notes from @first to @end it took, which is at least one; or an error. */
static int submit_some(struct solo *solo, unsigned int first, unsigned int end, struct rnd_state *rng)
{
	if (one_in(rng, 4))
		return kpool_execute_many(solo->pool, solo->tasks + first, 1 + below(rng, end - first));
	if (one_in(rng, 2))
		return kpool_execute_on(solo->pool, some_cpu(rng), solo->tasks[first]) ?: 1;
	return kpool_execute(solo->pool, solo->tasks[first]) ?: 1;
}

static unsigned int submit_notes(struct solo *solo, unsigned int count, struct rnd_state *rng)
{
	int taken = 0, more;

	while (taken < count && (more = submit_some(solo, taken, count, rng)) > 0)
		taken += more;
	return taken;
}

/* The pool takes max + capacity tasks and no more, and max of them get a thread. */
static void fill(struct solo *solo, struct rnd_state *rng)
{
	unsigned int room = solo->config.max_size + solo->config.queue_capacity, taken, i;

	begin_round(solo);
	taken = submit_notes(solo, room + 1, rng);
	check(taken == room, "a pool with room for %u took %u", room, taken);

	for (i = 0; i < min(taken, solo->config.max_size); i++)
		wait_for_completion(&solo->began);
	check(atomic_read(&solo->turn) == i, "more than %u tasks ran at once", i);
	complete_all(&solo->gate);
	for (i = 0; i < taken; i++)
		wait_for_completion(&solo->ended);
}

static void submit_first(struct solo *solo)
{
	check(!kpool_execute_atomic(solo->pool, &solo->notes[0].task), "an idle pool refused");
}

/* One task, while the workers spin, go to sleep or leave. */
static void lone_task(struct solo *solo)
{
	begin_round(solo);
	complete(&solo->gate);
	submit_first(solo);
	wait_for_completion(&solo->ended);
}

/* Submits race with workers that run out of tasks. */
static void stream(struct solo *solo, struct rnd_state *rng)
{
	unsigned int count = 1 + below(rng, solo->config.max_size + solo->config.queue_capacity), i;

	begin_round(solo);
	complete_all(&solo->gate);
	check(submit_notes(solo, count, rng) == count, "a pool with room refused");
	for (i = 0; i < count; i++)
		wait_for_completion(&solo->ended);
}

static enum hrtimer_restart solo_timer(struct hrtimer *timer)
{
	submit_first(container_of(timer, struct solo, timer));
	return HRTIMER_NORESTART;
}

/* The pool is destroyed as soon as its last task has run, maybe before that submit returns. */
static void finale(struct solo *solo)
{
	begin_round(solo);
	complete(&solo->gate);
	hrtimer_setup(&solo->timer, solo_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	hrtimer_start(&solo->timer, 100 * NSEC_PER_USEC, HRTIMER_MODE_REL);
	wait_for_completion(&solo->began);
	kpool_destroy(solo->pool);
	check(completion_done(&solo->ended), "kpool_destroy() returned before done");
	hrtimer_cancel(&solo->timer);
}

static void play(struct solo *solo, struct rnd_state *rng)
{
	int i;

	for (i = 0; i < SOLO_ROUNDS; i++) {
		if (one_in(rng, 2)) {
			lone_task(solo);
		} else {
			/* A task that is still in its done would be taken without needing room. */
			kpool_flush(solo->pool);
			if (one_in(rng, 2))
				fill(solo, rng);
			else
				stream(solo, rng);
		}
		/* Keep-alive ends within two ticks of its time. */
		if (one_in(rng, 2))
			nap(rng, one_in(rng, 2) ? 100 : jiffies_to_usecs(3));
		tally(solos);
	}
	finale(solo);
}

void soloist_step(struct actor *soloist)
{
	struct solo *solo = kzalloc(sizeof(*solo), GFP_KERNEL | __GFP_NOFAIL);
	struct kpool_config *config = &solo->config;
	struct rnd_state *rng = &soloist->rng;
	int i;

	config->max_size = 1 + below(rng, SOLO_MAX_SIZE);
	config->core_size = below(rng, config->max_size + 1);
	config->queue_capacity = below(rng, one_in(rng, 2) ? 4 : SOLO_MAX_CAPACITY + 1);
	config->keep_alive_ms = one_in(rng, 2) ? 1 : 60000;
	config->flags = prandom_u32_state(rng) &
			(KPOOL_EAGER | KPOOL_CORE_TIMEOUT | KPOOL_NO_POLL | KPOOL_MEM_RECLAIM |
			 KPOOL_LOCAL);
	config->elastic = one_in(rng, 4);
	init_completion(&solo->began);
	init_completion(&solo->gate);
	init_completion(&solo->ended);
	for (i = 0; i < ARRAY_SIZE(solo->notes); i++) {
		kpool_task_init(&solo->notes[i].task, note_run, note_done);
		solo->notes[i].solo = solo;
		solo->tasks[i] = &solo->notes[i].task;
	}

	solo->pool = kpool_create(config, "torture-solo");
	check(!IS_ERR(solo->pool), "kpool_create() failed with %pe", solo->pool);
	if (!IS_ERR(solo->pool))
		play(solo, rng);
	kfree(solo);
}
