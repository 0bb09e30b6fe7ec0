// SPDX-License-Identifier: GPL-2.0
/*
 * Sprinters share a plain and a local pool, and their tasks never sleep. So on real cores they
 * meet, millions of times, the windows that last for nanoseconds.
 */

#include <linux/completion.h>
#include <linux/cpu.h>
#include <linux/delay.h>

#include "torture.h"

#define SPRINT_DARTS		64
#define SPRINT_MAX_SIZE		6

/* Only the pool orders the accesses to a dart, and to its lap. */
struct dart {
	struct kpool_task task;
	struct lap *lap;
	bool inside;
	unsigned int encores;		/* times that it is yet to submit itself */
	unsigned int accepted, again, cancelled, runs, dones;
};

static struct lap {
	struct kpool *pool;
	struct kpool_group group;
	bool grouped, has_encores;
	unsigned int flags;		/* of the group */
	unsigned int run_ns;
	struct dart *last;		/* to have had its turn */
	atomic_t left;			/* submits that have not ended, and one for the sprinter */
	struct completion over;
	struct dart darts[SPRINT_DARTS];
	struct kpool_task *tasks[SPRINT_DARTS];
} laps[NR_SPRINTERS];

static struct track {
	struct kpool *pool;
	atomic64_t runs, cancelled;
} tracks[2];

static void take_turn(struct dart *dart)
{
	check(dart > dart->lap->last, "a group's tasks had their turns out of order");
	dart->lap->last = dart;
}

static int dart_run(struct kpool_task *task)
{
	struct dart *dart = container_of(task, struct dart, task);
	struct lap *lap = dart->lap;

	check(!dart->inside && dart->runs == dart->dones, "a task overlapped itself");
	check(READ_ONCE(current->policy) != SCHED_BATCH, "a task ran with the policy of a polite sleep");
	dart->inside = true;
	if (lap->flags & KPOOL_GROUP_SERIAL)
		take_turn(dart);
	if (dart->encores) {
		dart->encores--;
		dart->again++;
		atomic_inc(&lap->left);
		check(!kpool_execute_atomic(lap->pool, task), "a running task was refused");
	}
	if (lap->run_ns)
		ndelay(lap->run_ns);
	dart->inside = false;
	return ++dart->runs;
}

static void dart_done(struct kpool_task *task, int result)
{
	struct dart *dart = container_of(task, struct dart, task);
	struct lap *lap = dart->lap;

	check(!dart->inside && result == ++dart->dones, "done does not match its run");
	if (lap->flags & KPOOL_GROUP_IN_ORDER)
		take_turn(dart);
	if (atomic_dec_and_test(&lap->left))
		complete(&lap->over);
}

static void plan_lap(struct lap *lap, unsigned int count, struct rnd_state *rng)
{
	static const unsigned int kinds[] = { 0, KPOOL_GROUP_SERIAL, KPOOL_GROUP_IN_ORDER };
	bool ranked = one_in(rng, 4);
	struct dart *dart;

	lap->grouped = one_in(rng, 3);
	lap->has_encores = !lap->grouped && one_in(rng, 4);
	lap->flags = lap->grouped ? kinds[below(rng, ARRAY_SIZE(kinds))] : 0;
	/* Long enough to be stolen. */
	lap->run_ns = one_in(rng, 8) ? below(rng, 8 * NSEC_PER_USEC) : 0;
	lap->last = NULL;
	atomic_set(&lap->left, 1 + count);
	kpool_group_init(&lap->group, lap->pool, lap->flags);

	for (dart = lap->darts; dart < lap->darts + count; dart++) {
		memset_startat(dart, 0, encores);
		dart->encores = lap->has_encores ? below(rng, 3) : 0;
		kpool_task_set_priority(&dart->task, ranked ? KPOOL_PRIORITY_LOW + (int)below(rng, 3) :
							      KPOOL_PRIORITY_NORMAL);
	}
}

/* Returns how many of the darts from @first to @end were taken, which is at least one; or an error. */
static int throw_some(struct lap *lap, unsigned int first, unsigned int end, unsigned int way,
		      struct rnd_state *rng)
{
	if (lap->grouped)
		return kpool_group_execute(&lap->group, lap->tasks[first]) ?: 1;
	if (way == 0)
		return kpool_execute_many(lap->pool, lap->tasks + first, 1 + below(rng, end - first));
	if (way == 1)
		return kpool_execute_on(lap->pool, some_cpu(rng), lap->tasks[first]) ?: 1;
	return kpool_execute(lap->pool, lap->tasks[first]) ?: 1;
}

static void throw_darts(struct lap *lap, unsigned int count, struct rnd_state *rng)
{
	unsigned int next = 0, way = below(rng, 4);

	while (next < count) {
		int taken = throw_some(lap, next, count, way, rng);

		if (taken < 0) {
			/* The last lap's done may not have returned, on a CPU that is not the group's. */
			check(taken == -EAGAIN || (taken == -EXDEV && lap->grouped), "refused with %d", taken);
			tally(refused);
			atomic_dec(&lap->left);
			next++;
		}
		for (; taken > 0; taken--)
			lap->darts[next++].accepted++;
	}
}

static void cancel_darts(struct lap *lap, unsigned int count, struct rnd_state *rng)
{
	unsigned int tries = below(rng, count);

	while (tries--) {
		struct dart *dart = &lap->darts[below(rng, count)];

		if (kpool_cancel(lap->pool, &dart->task)) {
			dart->cancelled++;
			atomic_dec(&lap->left);
		}
	}
}

/* Half the time with no call into the pool, which could make up for a lost wake-up. */
static void await_lap(struct lap *lap, unsigned int count, struct rnd_state *rng)
{
	if (one_in(rng, 2) && !lap->has_encores) {
		if (one_in(rng, 2))
			kpool_flush(lap->pool);
		else if (lap->grouped)
			kpool_group_wait(&lap->group, MAX_SCHEDULE_TIMEOUT, NULL);
		else
			while (count--)
				kpool_wait(lap->pool, lap->tasks[count], MAX_SCHEDULE_TIMEOUT);
		check(atomic_read(&lap->left) == 1, "a wait returned early");
	}
	if (!atomic_dec_and_test(&lap->left))
		wait_for_completion(&lap->over);
	if (lap->grouped)
		kpool_group_wait(&lap->group, MAX_SCHEDULE_TIMEOUT, NULL);
}

static void run_lap(struct lap *lap, struct track *track, unsigned int count, struct rnd_state *rng)
{
	unsigned int runs = 0, cancelled = 0;
	struct dart *dart;

	plan_lap(lap, count, rng);
	throw_darts(lap, count, rng);
	if (one_in(rng, 4))
		cancel_darts(lap, count, rng);
	await_lap(lap, count, rng);

	for (dart = lap->darts; dart < lap->darts + count; dart++) {
		check(dart->accepted + dart->again == dart->dones + dart->cancelled &&
		      dart->runs == dart->dones, "a submit was lost or doubled");
		runs += dart->runs;
		cancelled += dart->cancelled;
	}
	atomic64_add(runs, &track->runs);
	atomic64_add(cancelled, &track->cancelled);
	atomic_long_add(runs + cancelled, &tallies.accepted);
	atomic_long_add(runs, &tallies.runs);
	atomic_long_add(cancelled, &tallies.cancelled);
	tally(laps);
}

/* Few workers must go from queue to queue, and little room must go from CPU to CPU. */
static void retune_track(struct track *track, struct rnd_state *rng)
{
	struct kpool_config config = KPOOL_FIXED(SPRINT_MAX_SIZE, below(rng, NR_SPRINTERS * SPRINT_DARTS));

	config.max_size = 1 + below(rng, SPRINT_MAX_SIZE);
	config.core_size = below(rng, config.max_size + 1);
	check(!kpool_set_config(track->pool, &config, KPOOL_SET_CORE_SIZE | KPOOL_SET_MAX_SIZE |
						       KPOOL_SET_QUEUE_CAPACITY), "a retune failed");
}

void sprinter_step(struct actor *sprinter)
{
	struct rnd_state *rng = &sprinter->rng;
	/* By the clock, so that sprinters are mostly on the same one. */
	struct track *track = &tracks[jiffies / (HZ / 4) % ARRAY_SIZE(tracks)];
	struct lap *lap = &laps[sprinter->index];
	/* Then each throws single darts from a CPU of its own, which a plain pool hands over. */
	bool singles = jiffies / (HZ / 2) % 3 == 0;
	unsigned long end = jiffies + (singles ? HZ / 10 : 2);

	if (one_in(rng, 4))
		retune_track(track, rng);
	lap->pool = track->pool;
	/* It stays where it is if that CPU is offline. One that is going would draw a warning. */
	cpus_read_lock();
	set_cpus_allowed_ptr(current, singles ? cpumask_of(sprinter->index % nr_cpu_ids) : cpu_possible_mask);
	cpus_read_unlock();
	while (time_before(jiffies, end)) {
		run_lap(lap, track, singles ? 1 : 1 + below(rng, one_in(rng, 2) ? 4 : SPRINT_DARTS), rng);
		cond_resched();
	}
	/* Or a dart could run on both tracks at once. */
	kpool_flush(lap->pool);
	nap(rng, jiffies_to_usecs(4));
}

int tracks_open(void)
{
	unsigned int i, j;

	for (i = 0; i < NR_SPRINTERS; i++) {
		init_completion(&laps[i].over);
		for (j = 0; j < SPRINT_DARTS; j++) {
			kpool_task_init(&laps[i].darts[j].task, dart_run, dart_done);
			laps[i].darts[j].lap = &laps[i];
			laps[i].tasks[j] = &laps[i].darts[j].task;
		}
	}
	for (i = 0; i < ARRAY_SIZE(tracks); i++) {
		const struct kpool_config config = KPOOL_FIXED(SPRINT_MAX_SIZE, SPRINT_DARTS,
			.flags = i ? KPOOL_LOCAL : 0, .stall_ms = KPOOL_STALL_NEVER);
		struct kpool *pool = kpool_create(&config, "sprint");

		if (IS_ERR(pool))
			return PTR_ERR(pool);
		tracks[i].pool = pool;
	}
	return 0;
}

void tracks_close(void)
{
	struct kpool_stats stats;
	struct track *track;

	for (track = tracks; track < tracks + ARRAY_SIZE(tracks) && track->pool; track++) {
		kpool_get_stats(track->pool, &stats);
		check(stats.completed == atomic64_read(&track->runs) &&
		      stats.cancelled == atomic64_read(&track->cancelled),
		      "a pool's counters differ from the sprinters'");
		kpool_destroy(track->pool);
	}
}
