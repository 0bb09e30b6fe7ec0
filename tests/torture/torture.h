/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The torture module. Keepers make and end arenas, which are pools with ledgers of
 * their own; actors and their timers do random things to whichever are open; the
 * soloist has a pool to itself, where nobody else's wake-up can hide a lost one;
 * sprinters go for sheer numbers.
 */
#ifndef TORTURE_H
#define TORTURE_H

#include <linux/atomic.h>
#include <linux/bug.h>
#include <linux/cpumask.h>
#include <linux/hrtimer.h>
#include <linux/kpool.h>
#include <linux/prandom.h>
#include <linux/sched.h>
#include <linux/timer.h>

#define NR_ARENAS	3
#define NR_ACTORS	6
#define NR_SPRINTERS	3
#define NR_SHARED	8	/* jobs of an arena that everyone uses at once */
#define NR_UNTIMED	5	/* the first so many of which never get a deadline */
#define NR_NOMADS	4	/* jobs that go from arena to arena */
#define MAX_LOOSE	128	/* jobs of an arena that will free themselves */

/* Each is listed in main.c too. */
extern struct tallies {
	atomic_long_t accepted, refused, runs, cancelled, discarded, shut_out, moved, interrupted;
	atomic_long_t killed, from_hardirq, from_softirq, waits, flushes, futures, retunes;
	atomic_long_t snapshots, failed_starts, pools, solos, unregisters, failures;
	atomic_long_t local_pools, elastic_pools, batches, groups, collected, loops, promises, laps;
} tallies;

#define tally(name) atomic_long_inc(&tallies.name)

#define check(condition, format, ...)							\
do {											\
	if (WARN_ONCE(!(condition), "kpool_torture: " format "\n", ##__VA_ARGS__))	\
		tally(failures);							\
} while (0)

static inline u32 below(struct rnd_state *rng, u32 limit)
{
	return prandom_u32_state(rng) % limit;
}

static inline bool one_in(struct rnd_state *rng, u32 n)
{
	return !below(rng, n);
}

/*
 * What became of submits. A submit may end before it has returned, and a cancel
 * takes effect before it returns, so each count has a twin that runs ahead of it.
 */
struct ledger {
	atomic_t offered;	/* accepted, or being submitted */
	atomic_t accepted;
	atomic_t ending;	/* ended, or being cancelled */
	atomic_t ended;
	atomic_t unsure;	/* accepted ones that may only have added a run to a series */
};

enum job_kind {
	JOB_SHARED,	/* submitted, cancelled and waited for by everyone */
	JOB_TIMED,	/* the same, with delays and periods too */
	JOB_NOMAD,	/* of no arena; may run in two at once */
	JOB_PRIVATE,	/* of one actor, who frees it the moment that it may */
	JOB_LOOSE,	/* frees itself in done */
	JOB_BARE,	/* has no done, and frees itself in run */
};

/* Only a job that has both series and plain submits has a ledger that is not exact. */
enum job_timing { NO_SERIES, NO_PLAIN_SUBMITS, ANY_TIMING };

struct job {
	struct kpool_delayed_task delayed;
	enum job_kind kind;
	enum job_timing timing;
	bool serial;			/* in its arena's serial group */
	struct arena *arena;
	struct ledger *ledger;		/* ->own, unless the job frees itself */
	struct ledger own;
	struct task_struct *parent;	/* who made a job that frees itself */
	ktime_t not_before;
	u32 seed;
	atomic_t calls;
	atomic_t inside;		/* threads in its run or done */
	atomic_t fences;		/* callers past kpool_disable_sync() */
	/* Only the pool orders the accesses to these, which KCSAN checks. */
	bool ran;
	int result;
};

struct arena {
	struct kpool *pool;
	unsigned int users;		/* under the lock of its slot */
	unsigned int max_size, max_capacity;	/* no retune goes above these */
	bool lossless;			/* never drops a task, as JOB_BARE needs */
	bool open;			/* to programs and nomads, which skip its ledgers */
	bool local, ranked, loops;	/* has a queue for each CPU; priorities; kpool_for_each() */
	bool calm;			/* has a deep queue, and sees little but submits */
	bool hooked, shaky;		/* shaky: many of its threads fail to start */
	bool closing, stopping, closed;	/* before a shutdown, one that is "now", after */
	u32 seed;
	atomic_t calls;

	struct job shared[NR_SHARED];
	struct kpool_future future;
	struct kpool_group serial;
	struct ledger loose;
	atomic_t in_serial;
	atomic_t running, runs, failed, discarded, refused;
	atomic_t before, after, starts, failed_starts, exits, terminated;
};

struct actor {
	struct task_struct *thread;
	struct rnd_state rng;
	unsigned int index;		/* among those of its role */
	atomic_t idle_seconds;		/* since it last finished a step */

	struct hrtimer hard_timer;
	struct timer_list soft_timer;
	struct rnd_state hard_rng, soft_rng;
};

static inline struct kpool_task *task_of(struct job *job)
{
	return &job->delayed.task;
}

static inline int some_cpu(struct rnd_state *rng)
{
	return cpumask_local_spread(below(rng, nr_cpu_ids), NUMA_NO_NODE);
}

/* A generator for one call of a callback. */
static inline void fork_rng(struct rnd_state *rng, u32 seed, atomic_t *calls)
{
	prandom_seed_state(rng, (u64)seed * 2654435761U + atomic_inc_return(calls) * 40503ULL);
	prandom_u32_state(rng);
}

/* main.c */
void nap(struct rnd_state *rng, unsigned int max_us);

/* job.c */
enum submit_how {
	SUBMIT_ATOMIC,
	SUBMIT_ON_CPU,
	SUBMIT_POLICY,
	SUBMIT_TIMEOUT,
	SUBMIT_UNINTERRUPTIBLE,
	SUBMIT_DELAYED,
	SUBMIT_UNLESS_PENDING,
	SUBMIT_FIXED_RATE,
	SUBMIT_FIXED_DELAY,
};

enum cancel_how { CANCEL, CANCEL_SYNC, DISABLE, DISABLE_SYNC };

void job_init(struct job *job, enum job_kind kind, struct arena *arena, struct rnd_state *rng);
int job_submit(struct arena *arena, struct job *job, enum submit_how how, struct rnd_state *rng);
void job_submit_loose(struct arena *arena, enum submit_how how, struct rnd_state *rng);
void job_submit_batch(struct arena *arena, struct rnd_state *rng);
bool job_cancel(struct arena *arena, struct job *job, enum cancel_how how);
struct kpool *pool_or_null(struct arena *arena, struct job *job);
void give_priority(struct arena *arena, struct kpool_task *task, struct rnd_state *rng);
void pass_time(struct rnd_state *rng);
void check_wait_error(int err, long timeout);
int future_run(struct arena *arena, u32 seed);
void note_refusal(struct arena *arena, int err);
bool ledger_settled(struct ledger *ledger);
void ledger_audit(struct ledger *ledger);

/* arena.c */
struct arena *arena_get(unsigned int slot);
void arena_put(unsigned int slot, struct arena *arena);
void arena_retune(struct arena *arena, struct rnd_state *rng);
void arena_snapshot(struct arena *arena, struct kpool_stats *stats);
void arena_shut_down(struct arena *arena, struct rnd_state *rng);
void arenas_init(void);
void keeper_step(struct actor *keeper);

/* actions.c */
extern struct job nomads[NR_NOMADS];
void actor_start(struct actor *actor);
void actor_step(struct actor *actor);
void actor_stop(struct actor *actor);

/* futures.c */
struct kpool_future *place_bet(struct arena *arena, struct rnd_state *rng);
void settle_bets(struct kpool_future **futures, unsigned int count, struct rnd_state *rng);
void share_future(struct arena *arena, struct rnd_state *rng);
void race_for_promise(struct arena *arena, struct rnd_state *rng);

/* groups.c */
void use_group(struct arena *arena, struct rnd_state *rng);
void loop_in_parallel(struct arena *arena, struct rnd_state *rng);

/* op.c */
void registrar_step(struct actor *registrar);

/* solo.c */
void soloist_step(struct actor *soloist);

/* sprint.c; tracks_close() must follow tracks_open(), even if that fails */
int tracks_open(void);
void tracks_close(void);
void sprinter_step(struct actor *sprinter);

#endif /* TORTURE_H */
