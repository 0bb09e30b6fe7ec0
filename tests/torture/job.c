// SPDX-License-Identifier: GPL-2.0
/* Jobs: tasks that keep a ledger, check how they are called, and call back into the pool. */

#include <linux/delay.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "torture.h"

#define MAX_BATCH 12

static struct job *job_of(struct kpool_task *task)
{
	return container_of(task, struct job, delayed.task);
}

static void ledger_end(struct ledger *ledger)
{
	int ended = atomic_inc_return(&ledger->ended);

	check(ended - atomic_read(&ledger->offered) <= 0, "a submit ended twice");
}

bool ledger_settled(struct ledger *ledger)
{
	int ended = atomic_read_acquire(&ledger->ended);

	return ended == atomic_read(&ledger->offered);
}

void ledger_audit(struct ledger *ledger)
{
	int accepted = atomic_read(&ledger->accepted), ended = atomic_read(&ledger->ended);

	check(accepted >= ended && accepted - ended <= atomic_read(&ledger->unsure),
	      "%d submits were accepted and %d ended", accepted, ended);
}

void note_refusal(struct arena *arena, int err)
{
	if (err == -EBUSY)
		return;
	tally(refused);
	atomic_inc(&arena->refused);

	if (err == -ESHUTDOWN) {
		check(READ_ONCE(arena->closing) || arena->open, "-ESHUTDOWN from a running pool");
	} else if (err == -EINTR) {
		check(fatal_signal_pending(current), "-EINTR without a signal");
		tally(killed);
	} else {
		check(err == -EAGAIN || err == -ECANCELED || err == -ETIMEDOUT ||
		      err == -EDEADLK || (err == -EXDEV && arena->open), "refused with %d", err);
	}
}

void check_wait_error(int err, long timeout)
{
	if (err == -EINTR) {
		check(fatal_signal_pending(current), "-EINTR without a signal");
		tally(killed);
	} else if (err) {
		check(err == -ETIMEDOUT && timeout != MAX_SCHEDULE_TIMEOUT, "a wait gave %d", err);
	}
}

/* Now and then NULL, for the pool that the job last went to. */
struct kpool *pool_or_null(struct arena *arena, struct job *job)
{
	return (atomic_read(&job->calls) + job->seed) % 4 ? arena->pool : NULL;
}

void give_priority(struct arena *arena, struct kpool_task *task, struct rnd_state *rng)
{
	if (!arena || arena->ranked)
		kpool_task_set_priority(task, KPOOL_PRIORITY_LOW + (int)below(rng, 3));
}

static ktime_t some_delay(struct job *job, struct rnd_state *rng)
{
	if (job->kind != JOB_PRIVATE && one_in(rng, 16))
		return KPOOL_MAX_DELAY;
	return one_in(rng, 4) ? 0 : below(rng, 2 * NSEC_PER_MSEC);
}

static int call_submit(struct kpool *pool, struct job *job, enum submit_how how,
		       struct rnd_state *rng)
{
	ktime_t delay, period;

	if (job->serial)
		return (how < SUBMIT_POLICY ? kpool_group_execute_atomic :
					      kpool_group_execute)(&job->arena->serial, task_of(job));
	if (how == SUBMIT_ATOMIC)
		return kpool_execute_atomic(pool, task_of(job));
	if (how == SUBMIT_ON_CPU)
		return kpool_execute_on(pool, some_cpu(rng), task_of(job));
	if (how == SUBMIT_UNINTERRUPTIBLE)
		return kpool_execute_uninterruptible(pool, task_of(job));
	if (how == SUBMIT_POLICY)
		return kpool_execute(pool, task_of(job));
	if (how == SUBMIT_TIMEOUT)
		return kpool_execute_timeout(pool, task_of(job), below(rng, 3));

	delay = some_delay(job, rng);
	period = 1 + below(rng, NSEC_PER_MSEC);
	if (job->kind == JOB_PRIVATE)
		job->not_before = ktime_get() + delay;
	if (how == SUBMIT_DELAYED)
		return kpool_schedule(pool, &job->delayed, delay);
	if (how == SUBMIT_UNLESS_PENDING)
		return kpool_schedule_unless_pending(pool, &job->delayed, delay);
	if (how == SUBMIT_FIXED_RATE)
		return kpool_schedule_at_fixed_rate(pool, &job->delayed, delay, period);
	return kpool_schedule_with_fixed_delay(pool, &job->delayed, delay, period);
}

static enum submit_how allowed_way(struct job *job, enum submit_how how)
{
	if (job->timing == NO_SERIES && how >= SUBMIT_FIXED_RATE)
		return SUBMIT_DELAYED;
	if (job->timing == NO_PLAIN_SUBMITS && how < SUBMIT_DELAYED)
		return SUBMIT_UNLESS_PENDING;
	return how;
}

int job_submit(struct arena *arena, struct job *job, enum submit_how how, struct rnd_state *rng)
{
	bool closed = smp_load_acquire(&arena->closed);	/* see arena_shut_down() */
	struct ledger *ledger = job->ledger;
	bool unsure, serial = job->serial;
	int ret;

	how = allowed_way(job, how);
	unsure = job->timing == ANY_TIMING && how < SUBMIT_DELAYED;
	atomic_inc_return(&ledger->offered);
	ret = call_submit(arena->pool, job, how, rng);
	check(!closed || ret < 0, "a pool took a task after its shutdown");
	check(ret != -EINTR || how != SUBMIT_UNINTERRUPTIBLE || serial,
	      "a signal ended an uninterruptible submit");
	if (!ret) {
		atomic_add(unsure, &ledger->unsure);
		atomic_inc_return(&ledger->accepted);
		tally(accepted);
		return 0;
	}

	atomic_dec(&ledger->offered);
	if (ret == KPOOL_MOVED && how >= SUBMIT_DELAYED && how != SUBMIT_UNLESS_PENDING)
		tally(moved);
	else
		note_refusal(arena, ret);
	return ret;
}

static struct job *new_loose_job(struct arena *arena, struct rnd_state *rng)
{
	struct job *job;

	if (atomic_read(&arena->loose.offered) - atomic_read(&arena->loose.ended) >= MAX_LOOSE)
		return NULL;
	job = kmalloc(sizeof(*job), GFP_NOWAIT | __GFP_NOWARN);
	if (!job)
		return NULL;
	job_init(job, arena->lossless && one_in(rng, 2) ? JOB_BARE : JOB_LOOSE, arena, rng);
	job->ledger = &arena->loose;
	return job;
}

void job_submit_loose(struct arena *arena, enum submit_how how, struct rnd_state *rng)
{
	struct job *job = new_loose_job(arena, rng);

	if (!job)
		return;
	job->serial = !arena->calm && one_in(rng, 4);
	job->parent = how == SUBMIT_POLICY || (job->serial && how > SUBMIT_POLICY) ? current : NULL;
	if (job_submit(arena, job, how, rng))
		kfree(job);
}

void job_submit_batch(struct arena *arena, struct rnd_state *rng)
{
	int wanted = 1 + below(rng, MAX_BATCH), count = 0, taken;
	struct kpool_task *tasks[MAX_BATCH];
	struct job *job;

	while (count < wanted && (job = new_loose_job(arena, rng)))
		tasks[count++] = task_of(job);
	atomic_add_return(count, &arena->loose.offered);
	taken = kpool_execute_many(arena->pool, tasks, count);
	check(taken <= count && (taken || !count), "%d tasks of %d were taken", taken, count);
	/* What stops a batch halfway is not told. */
	if (taken < count)
		note_refusal(arena, taken < 0 ? taken : -EAGAIN);
	taken = max(taken, 0);
	atomic_add_return(taken, &arena->loose.accepted);
	atomic_sub(count - taken, &arena->loose.offered);
	while (count > taken)
		kfree(job_of(tasks[--count]));
	tally(batches);
}

bool job_cancel(struct arena *arena, struct job *job, enum cancel_how how)
{
	static bool (*const calls[])(struct kpool *, struct kpool_task *) = {
		[CANCEL] = kpool_cancel,
		[CANCEL_SYNC] = kpool_cancel_sync,
		[DISABLE] = kpool_disable,
		[DISABLE_SYNC] = kpool_disable_sync,
	};

	atomic_inc_return(&job->ledger->ending);
	if (!calls[how](pool_or_null(arena, job), task_of(job))) {
		atomic_dec(&job->ledger->ending);
		return false;
	}
	ledger_end(job->ledger);
	tally(cancelled);
	return true;
}

void pass_time(struct rnd_state *rng)
{
	switch (below(rng, 16)) {
	case 0:
		schedule_timeout_killable(1);
		break;
	case 1:
		nap(rng, 300);
		break;
	case 2:
		cond_resched();
		break;
	case 3 ... 5:
		udelay(below(rng, 60));
		break;
	}
}

/* What a task's run or done may do to its own pool. Less than one submit follows on average. */
static void meddle(struct job *job, struct rnd_state *rng)
{
	bool shared = job->kind == JOB_SHARED || job->kind == JOB_TIMED;
	struct arena *arena = job->arena;
	struct kpool *pool = arena->pool;
	unsigned int choice = below(rng, 32);

	/* Anything but a submit closes the pool's staging list. */
	if (arena->calm && choice > 8 && !one_in(rng, 8))
		return;

	switch (choice) {
	case 0 ... 4:
		if (shared)
			job_submit(arena, job, below(rng, job->kind == JOB_TIMED ?
						     SUBMIT_FIXED_DELAY + 1 : SUBMIT_DELAYED), rng);
		break;
	case 5 ... 8:
		job_submit_loose(arena, below(rng, SUBMIT_DELAYED), rng);
		break;
	case 9:
		job_cancel(arena, &arena->shared[below(rng, NR_SHARED)], CANCEL);
		break;
	case 10:
		if (shared)
			job_cancel(arena, job, CANCEL_SYNC);
		break;
	case 11:
		check(kpool_wait(pool, task_of(job), MAX_SCHEDULE_TIMEOUT) == -EDEADLK &&
		      kpool_flush(pool) == -EDEADLK && kpool_drain(pool) == -EDEADLK &&
		      kpool_await_termination(pool, MAX_SCHEDULE_TIMEOUT) == -EDEADLK,
		      "a task waited for itself");
		break;
	case 12:
		if (one_in(rng, 8))
			arena_retune(arena, rng);
		else if (one_in(rng, 256))
			arena_shut_down(arena, rng);
		break;
	}
}

static void job_enter(struct job *job)
{
	check(atomic_inc_return(&job->inside) == 1, "a task overlapped itself");
	check(!atomic_read(&job->fences), "a task was called while it was disabled");
	check(!atomic_read(&job->arena->terminated), "a task was called after termination");
}

/* False if the job is, or may be, running in its submitter. */
static bool on_worker(struct job *job)
{
	return str_has_prefix(current->comm, "kpool/") && job->parent != current;
}

static int count_run(struct arena *arena, int result)
{
	tally(runs);
	atomic_inc(&arena->runs);
	if (result < 0)
		atomic_inc(&arena->failed);
	if (kpool_interrupted())
		tally(interrupted);
	return result;
}

static int job_run(struct kpool_task *task)
{
	struct job *job = job_of(task);
	struct arena *arena = job->arena;
	bool worker = on_worker(job);
	struct rnd_state rng;
	int result;

	fork_rng(&rng, job->seed, &job->calls);
	job_enter(job);
	check(!job->ran || job->kind == JOB_TIMED, "two runs had no done between them");
	check(ktime_get() >= READ_ONCE(job->not_before), "a delayed task ran early");
	check(kpool_current_task() == task, "a run is not the current task");
	if (job->serial)
		check(atomic_inc_return(&arena->in_serial) == 1, "two serial tasks ran at once");
	if (worker) {
		check(atomic_inc_return(&arena->running) <= arena->max_size,
		      "more than %u tasks ran at once", arena->max_size);
		check(!!kpool_worker_context(arena->pool) == arena->hooked, "wrong worker context");
	}

	pass_time(&rng);
	meddle(job, &rng);
	/* So that no series lasts for ever, which would starve a drain. */
	if (job->kind == JOB_TIMED && one_in(&rng, 4))
		job_cancel(arena, job, CANCEL);

	if (worker) {
		/* Nobody knows the address of these, so only a stop interrupts them. */
		if (job->kind >= JOB_LOOSE && (kpool_interrupted() || signal_pending(current)))
			check(READ_ONCE(arena->stopping) || arena->open, "a stray interrupt");
		atomic_dec(&arena->running);
	}
	if (job->serial)
		atomic_dec_return(&arena->in_serial);
	result = count_run(arena, one_in(&rng, 4) ? -EIO : below(&rng, 1000));
	job->ran = true;
	job->result = result;
	atomic_dec_return(&job->inside);

	if (job->kind == JOB_BARE) {
		kfree(job);
		ledger_end(&arena->loose);
	}
	return result;
}

static void check_outcome(struct job *job, int result)
{
	struct arena *arena = job->arena;

	if (result == -ENOBUFS) {
		tally(discarded);
		atomic_inc(&arena->discarded);
	} else if (result == -ECANCELED) {
		tally(shut_out);
	}
	/* A series has runs, and then may end in any way. */
	if (job->kind == JOB_TIMED && (result == -ENOBUFS || result == -ECANCELED))
		return;

	if (job->ran)
		check(result == job->result, "done got %d for %d", result, job->result);
	else if (result == -ECANCELED)
		check(READ_ONCE(arena->closing) || arena->open, "-ECANCELED without a shutdown");
	else
		check(result == -ENOBUFS && !arena->lossless, "done got %d without a run", result);
}

static void job_done(struct kpool_task *task, int result)
{
	struct job *job = job_of(task);
	struct ledger *ledger = job->ledger;
	struct rnd_state rng;

	fork_rng(&rng, job->seed, &job->calls);
	job_enter(job);
	check_outcome(job, result);
	check(!kpool_interrupted(), "an interrupt reached done");
	if (job->ran && job->kind != JOB_TIMED && on_worker(job))
		check(!signal_pending(current), "a signal reached done");
	job->ran = false;

	if (one_in(&rng, 4))
		pass_time(&rng);
	meddle(job, &rng);
	atomic_dec_return(&job->inside);

	if (job->kind == JOB_LOOSE)
		kfree(job);
	atomic_inc_return(&ledger->ending);
	ledger_end(ledger);
}

static int nomad_run(struct kpool_task *task)
{
	struct job *job = job_of(task);
	struct rnd_state rng;

	fork_rng(&rng, job->seed, &job->calls);
	tally(runs);
	pass_time(&rng);
	return 0;
}

static void nomad_done(struct kpool_task *task, int result)
{
	ledger_end(job_of(task)->ledger);
}

/* The body of a future, whose result follows from its seed. */
int future_run(struct arena *arena, u32 seed)
{
	struct rnd_state rng;

	fork_rng(&rng, seed, &arena->calls);
	pass_time(&rng);
	return count_run(arena, seed & INT_MAX);
}

void job_init(struct job *job, enum job_kind kind, struct arena *arena, struct rnd_state *rng)
{
	*job = (struct job){
		.kind = kind,
		.arena = arena,
		.ledger = &job->own,
		.seed = prandom_u32_state(rng),
	};
	if (kind == JOB_NOMAD)
		kpool_task_init(task_of(job), nomad_run, nomad_done);
	else
		kpool_task_init(task_of(job), job_run, kind == JOB_BARE ? NULL : job_done);
	give_priority(arena, task_of(job), rng);
}
