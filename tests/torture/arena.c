// SPDX-License-Identifier: GPL-2.0
/* Arenas: pools with random settings and hooks, from their creation to their audit. */

#include <linux/delay.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "torture.h"

/* What the user-space partner keeps to when it retunes an open arena. */
#define OPEN_MAX_SIZE		8
#define OPEN_MAX_CAPACITY	32
/*
 * Tasks that need no room: resubmitted, due, at the address of one that is still running,
 * of a blocked submitter whose turn has come, or put back by a lower max_size.
 */
#define OVERFILL(arena)		(NR_SHARED + 1 + NR_NOMADS + 5 * NR_ACTORS + 3 * (arena)->max_size)

#define SIZE_FIELDS		(KPOOL_SET_CORE_SIZE | KPOOL_SET_MAX_SIZE)

static struct slot {
	wait_queue_head_t unused;	/* its lock guards ->arena and that one's ->users */
	struct arena *arena;
} slots[NR_ARENAS];

void arenas_init(void)
{
	int i;

	for (i = 0; i < NR_ARENAS; i++)
		init_waitqueue_head(&slots[i].unused);
}

struct arena *arena_get(unsigned int slot)
{
	struct arena *arena;
	unsigned long flags;

	spin_lock_irqsave(&slots[slot].unused.lock, flags);
	arena = slots[slot].arena;
	if (arena)
		arena->users++;
	spin_unlock_irqrestore(&slots[slot].unused.lock, flags);
	return arena;
}

void arena_put(unsigned int slot, struct arena *arena)
{
	unsigned long flags;

	spin_lock_irqsave(&slots[slot].unused.lock, flags);
	if (!--arena->users)
		wake_up_locked(&slots[slot].unused);
	spin_unlock_irqrestore(&slots[slot].unused.lock, flags);
}

static void publish(struct slot *slot, struct arena *arena)
{
	spin_lock_irq(&slot->unused.lock);
	slot->arena = arena;
	spin_unlock_irq(&slot->unused.lock);
}

static void withdraw(struct slot *slot, struct arena *arena)
{
	DEFINE_WAIT(wait);
	unsigned int users;

	publish(slot, NULL);
	do {
		prepare_to_wait(&slot->unused, &wait, TASK_IDLE);
		spin_lock_irq(&slot->unused.lock);
		users = arena->users;
		spin_unlock_irq(&slot->unused.lock);
		if (users)
			schedule();
	} while (users);
	finish_wait(&slot->unused, &wait);
}

static enum kpool_policy some_policy(struct arena *arena, struct rnd_state *rng)
{
	static const enum kpool_policy policies[] = {
		KPOOL_ABORT, KPOOL_CALLER_RUNS, KPOOL_BLOCK, KPOOL_DISCARD, KPOOL_DISCARD_OLDEST,
	};

	return policies[below(rng, arena->lossless ? 3 : ARRAY_SIZE(policies))];
}

static void hook_before(struct kpool *pool, struct kpool_task *task)
{
	struct arena *arena = kpool_data(pool);

	atomic_inc(&arena->before);
}

static void hook_after(struct kpool *pool, struct kpool_task *task, int result)
{
	struct arena *arena = kpool_data(pool);

	check(!kpool_interrupted(), "an interrupt reached after_execute");
	if (atomic_inc_return(&arena->after) % 8 == 0)
		cond_resched();
}

static void hook_terminated(struct kpool *pool)
{
	struct arena *arena = kpool_data(pool);
	struct kpool_stats stats;

	check(atomic_inc_return(&arena->terminated) == 1, "terminated was called twice");
	check(atomic_read(&arena->starts) == atomic_read(&arena->exits),
	      "terminated was called before worker_exit");
	kpool_get_stats(pool, &stats);
	check(stats.state == KPOOL_TIDYING, "terminated was called in state %d", stats.state);
}

static enum kpool_policy hook_reject(struct kpool *pool, struct kpool_task *task)
{
	struct arena *arena = kpool_data(pool);
	struct rnd_state rng;

	fork_rng(&rng, arena->seed, &arena->calls);
	if (one_in(&rng, 4))
		nap(&rng, 200);
	check(!atomic_read(&arena->terminated), "reject was running at termination");
	return some_policy(arena, &rng);
}

static int hook_start(struct kpool *pool, void **context)
{
	struct arena *arena = kpool_data(pool);
	struct rnd_state rng;

	fork_rng(&rng, arena->seed, &arena->calls);
	if (one_in(&rng, 4))
		nap(&rng, 5000);
	/* A pool that gets no thread after its shutdown drops its tasks. */
	if (arena->shaky && one_in(&rng, 3) && !(arena->lossless && READ_ONCE(arena->closing))) {
		tally(failed_starts);
		atomic_inc(&arena->failed_starts);
		return -ENODEV;
	}
	*context = current;
	atomic_inc(&arena->starts);
	return 0;
}

static void hook_exit(struct kpool *pool, void *context)
{
	struct arena *arena = kpool_data(pool);
	struct rnd_state rng;

	fork_rng(&rng, arena->seed, &arena->calls);
	check(context == current, "worker_exit got another worker's context");
	if (one_in(&rng, 4))
		nap(&rng, 2000);
	atomic_inc(&arena->exits);
}

static void some_config(struct arena *arena, struct kpool_config *config, struct rnd_state *rng)
{
	config->max_size = 1 + below(rng, arena->max_size);
	config->core_size = below(rng, config->max_size + 1);
	if (arena->max_capacity == KPOOL_UNBOUNDED && one_in(rng, 2))
		config->queue_capacity = KPOOL_UNBOUNDED;
	else if (arena->calm)
		config->queue_capacity = 16 + below(rng, 17);
	else
		config->queue_capacity = below(rng, min(arena->max_capacity, 64U) + 1);
	config->keep_alive_ms = 1 + below(rng, one_in(rng, 4) ? 4 : 100);
	config->policy = some_policy(arena, rng);
	config->flags = prandom_u32_state(rng) & KPOOL_EAGER;
	if (one_in(rng, 3))
		config->flags |= KPOOL_CORE_TIMEOUT;
	else if (one_in(rng, 8))
		config->keep_alive_ms = 0;
	config->stall_ms = one_in(rng, 2) ? KPOOL_STALL_NEVER : one_in(rng, 8) ? 50 : 0;

	if (one_in(rng, 8))
		config->rt_priority = 1;
	else
		config->nice = (int)below(rng, 7) - 3;
	if (one_in(rng, 4))
		config->cpumask = cpumask_of(some_cpu(rng));
}

void arena_retune(struct arena *arena, struct rnd_state *rng)
{
	unsigned int fields = prandom_u32_state(rng) & (2 * KPOOL_SET_CPUMASK - 1);
	struct kpool_config config = {};
	int err;

	/* Settings that constrain each other go together, so that the result is valid. */
	if (fields & SIZE_FIELDS)
		fields |= SIZE_FIELDS;
	if (fields & (KPOOL_SET_KEEP_ALIVE | KPOOL_SET_CORE_TIMEOUT))
		fields |= KPOOL_SET_KEEP_ALIVE | KPOOL_SET_CORE_TIMEOUT;
	some_config(arena, &config, rng);
	err = kpool_set_config(arena->pool, &config, fields);
	check(!err, "a valid retune failed with %d", err);
	tally(retunes);

	kpool_get_config(arena->pool, &config);
	check(config.core_size <= config.max_size && config.data == arena, "torn settings");
}

void arena_snapshot(struct arena *arena, struct kpool_stats *s)
{
	kpool_get_stats(arena->pool, s);
	tally(snapshots);
	check(s->submitted == s->rejected + s->caller_ran + s->discarded + s->cancelled +
	      s->completed + s->active + s->queued, "the counters do not add up");
	check(s->active <= s->pool_size && s->active + s->idle == s->pool_size &&
	      s->pool_size <= s->largest_pool_size && s->failed <= s->completed &&
	      (arena->local || s->queued <= s->largest_queued),
	      "the counters contradict each other");
	check(s->largest_pool_size <= arena->max_size, "%u workers with a max of %u",
	      s->largest_pool_size, arena->max_size);
	check(s->largest_queued <= (u64)arena->max_capacity + OVERFILL(arena),
	      "%u queued with a capacity of %u", s->largest_queued, arena->max_capacity);
	check(s->state < KPOOL_TIDYING || (!s->pool_size && !s->queued),
	      "a pool ended with workers or tasks");
}

void arena_shut_down(struct arena *arena, struct rnd_state *rng)
{
	WRITE_ONCE(arena->closing, true);
	if (!arena->lossless && one_in(rng, 2)) {
		WRITE_ONCE(arena->stopping, true);
		kpool_shutdown_now(arena->pool);
	} else {
		kpool_shutdown(arena->pool);
	}
	/* Whoever sees this submits to a pool that is shut down. */
	smp_store_release(&arena->closed, true);
}

static int shared_future_run(struct kpool_task *task)
{
	struct arena *arena = container_of(task, struct arena, future.task);

	return future_run(arena, arena->seed);
}

static void choose_hooks(struct arena *arena, struct kpool_hooks *hooks, struct rnd_state *rng)
{
	hooks->terminated = hook_terminated;
	if (one_in(rng, 3))
		hooks->reject = hook_reject;
	if (!arena->hooked)
		return;
	hooks->before_execute = hook_before;
	hooks->after_execute = hook_after;
	hooks->worker_start = hook_start;
	hooks->worker_exit = hook_exit;
}

static struct arena *arena_create(unsigned int index, struct rnd_state *rng)
{
	static const unsigned int sizes[] = { 1, 1, 2, 3, 4, 8, 20 };
	static const unsigned int capacities[] = { 0, 1, 2, 4, 16, KPOOL_UNBOUNDED };
	struct arena *arena = kzalloc(sizeof(*arena), GFP_KERNEL | __GFP_NOFAIL);
	struct kpool_hooks hooks = {};
	struct kpool_config config = { .hooks = &hooks, .data = arena };
	int i;

	arena->seed = prandom_u32_state(rng);
	arena->open = one_in(rng, 2);
	arena->lossless = !arena->open && one_in(rng, 2);
	arena->hooked = one_in(rng, 2);
	arena->shaky = one_in(rng, 2);
	arena->max_size = arena->open ? OPEN_MAX_SIZE : sizes[below(rng, ARRAY_SIZE(sizes))];
	arena->max_capacity = arena->open ? OPEN_MAX_CAPACITY :
			      capacities[below(rng, ARRAY_SIZE(capacities))];
	arena->calm = one_in(rng, 3);
	if (arena->calm)
		arena->max_capacity = max_t(unsigned int, arena->max_capacity, OPEN_MAX_CAPACITY);
	arena->local = one_in(rng, 2);
	arena->ranked = one_in(rng, 3);
	arena->loops = one_in(rng, 3);
	for (i = 0; i < NR_SHARED; i++) {
		job_init(&arena->shared[i], i < NR_UNTIMED ? JOB_SHARED : JOB_TIMED, arena, rng);
		arena->shared[i].timing = i < NR_UNTIMED ? NO_SERIES : i - NR_UNTIMED;
	}
	kpool_future_init(&arena->future, shared_future_run);

	choose_hooks(arena, &hooks, rng);
	some_config(arena, &config, rng);
	config.flags |= prandom_u32_state(rng) &
			(KPOOL_NO_POLL | KPOOL_FREEZABLE | KPOOL_MEM_RECLAIM);
	if (arena->open)
		config.flags |= KPOOL_TUNABLE | KPOOL_USER_SUBMIT | KPOOL_USER_SHUTDOWN |
				KPOOL_USER_INTERRUPT;
	if (arena->local)
		config.flags |= KPOOL_LOCAL;
	config.elastic = one_in(rng, 4);

	arena->pool = kpool_create(&config, "torture-%u", index);
	if (!IS_ERR(arena->pool)) {
		kpool_group_init(&arena->serial, arena->pool, KPOOL_GROUP_SERIAL);
		atomic_long_add(arena->local, &tallies.local_pools);
		atomic_long_add(config.elastic, &tallies.elastic_pools);
		return arena;
	}

	check(PTR_ERR(arena->pool) == -ENODEV && (config.flags & KPOOL_MEM_RECLAIM) &&
	      !atomic_read(&arena->terminated), "kpool_create() failed with %pe", arena->pool);
	kfree(arena);
	return NULL;
}

/* Left alone, a pool finishes its tasks and shrinks to its core. */
static void let_settle(struct arena *arena)
{
	struct kpool_config config;
	struct kpool_stats stats;
	unsigned int floor;
	int i;

	/* Without the pool's lock, whose release would make up for a lost wake-up. */
	for (i = 0; i < NR_UNTIMED; i++)
		while (!ledger_settled(&arena->shared[i].own))
			msleep(20);
	while (!ledger_settled(&arena->loose))
		msleep(20);

	do {
		msleep(20);
		kpool_get_config(arena->pool, &config);
		floor = config.flags & KPOOL_CORE_TIMEOUT ? 0 : config.core_size;
		arena_snapshot(arena, &stats);
	} while (stats.pool_size > (floor ?: !!(config.flags & KPOOL_MEM_RECLAIM)));
}

/* The pool's counters against the arena's own. */
static void audit_counters(struct arena *arena)
{
	unsigned int runs = atomic_read(&arena->runs), failed = atomic_read(&arena->failed);
	struct kpool_stats s;

	arena_snapshot(arena, &s);
	check(s.state == KPOOL_TERMINATED, "await_termination returned in state %d", s.state);
	if (arena->hooked) {
		check(s.threads_created == atomic_read(&arena->starts) &&
		      s.spawn_failures == atomic_read(&arena->failed_starts),
		      "thread starts were miscounted");
		check(s.completed + s.caller_ran == atomic_read(&arena->before) &&
		      s.completed + s.caller_ran == atomic_read(&arena->after),
		      "a run lacked its hooks");
	}
	if (arena->open || arena->loops)
		return;
	check(s.completed + s.caller_ran == runs, "%u runs were counted as %llu and %llu", runs,
	      s.completed, s.caller_ran);
	check(s.failed <= failed && s.failed + s.caller_ran >= failed, "failures were miscounted");
	check(s.rejected == atomic_read(&arena->refused), "%d refusals were counted as %llu",
	      atomic_read(&arena->refused), s.rejected);
	check(s.discarded >= atomic_read(&arena->discarded), "discards were miscounted");
}

static void arena_destroy(struct arena *arena, bool drain)
{
	int i;

	WRITE_ONCE(arena->closing, true);
	(drain ? kpool_drain_and_destroy : kpool_destroy)(arena->pool);

	check(atomic_read(&arena->terminated) == 1, "terminated was not called");
	for (i = 0; i < NR_SHARED; i++)
		ledger_audit(&arena->shared[i].own);
	ledger_audit(&arena->loose);
	check(kpool_future_get(&arena->future, 0, NULL) != -ETIMEDOUT, "a future outlived its pool");
	kfree(arena);
	tally(pools);
}

/* One arena's life. It ends under load, with tasks but no callers, or at rest. */
void keeper_step(struct actor *keeper)
{
	struct slot *slot = &slots[keeper->index];
	struct rnd_state *rng = &keeper->rng;
	struct arena *arena = arena_create(keeper->index, rng);
	unsigned int ending = below(rng, 4);

	if (!arena)
		return;
	publish(slot, arena);
	nap(rng, one_in(rng, 2) ? 100000 : 1000000);
	if (ending < 2) {
		arena_shut_down(arena, rng);
		nap(rng, 5000);
	}
	withdraw(slot, arena);
	if (ending == 2 && !arena->open)
		let_settle(arena);

	if (one_in(rng, 2)) {
		arena_shut_down(arena, rng);
		check(!kpool_await_termination(arena->pool, MAX_SCHEDULE_TIMEOUT), "await failed");
		audit_counters(arena);
	}
	arena_destroy(arena, one_in(rng, 2));
}
