// SPDX-License-Identifier: GPL-2.0
/* What a saturated pool does with one more task, and submitting with a time limit. */

#include "fixture.h"

static const enum kpool_policy policies[] = {
	KPOOL_ABORT, KPOOL_CALLER_RUNS, KPOOL_DISCARD, KPOOL_DISCARD_OLDEST, KPOOL_BLOCK,
};

static void describe_policy(const enum kpool_policy *policy, char *text)
{
	static const char *const names[] = {
		"abort", "caller_runs", "discard", "discard_oldest", "block",
	};

	strscpy(text, names[*policy], KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(policy, policies, describe_policy);

/* A pool of one worker and two slots, all taken. */
struct full {
	struct kpool *pool;
	struct probe *running, *head, *tail;
};

static struct full saturate(struct kunit *test, enum kpool_policy policy)
{
	struct full full = { .pool = FIFO_POOL(test, 1, 1, 2, .policy = policy) };

	full.running = running(test, full.pool);
	full.head = submitted_held(test, full.pool);
	full.tail = submitted_held(test, full.pool);
	return full;
}

static void abort_refuses_and_calls_nothing(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_ABORT);
	struct probe *extra = new_probe(test, full.pool);

	KUNIT_EXPECT_EQ(test, do_execute(extra), -EAGAIN);
	KUNIT_EXPECT_EQ(test, stats(full.pool)->rejected, 1);
	EXPECT_UNTOUCHED(extra);
	finish(full.running);
	KUNIT_EXPECT_EQ(test, do_execute(extra), 0);
}

static void caller_runs_in_the_submitter(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_CALLER_RUNS);
	struct probe *extra = new_probe(test, full.pool);

	extra->result = -EIO;
	start(extra);
	EXPECT_RAN(extra, -EIO);
	KUNIT_EXPECT_PTR_EQ(test, extra->thread, current);
	KUNIT_EXPECT_EQ(test, stats(full.pool)->caller_ran, 1);
	KUNIT_EXPECT_EQ(test, stats(full.pool)->failed, 0);
	EXPECT_COUNTS(test, full.pool, 1, 1, 2);
}

static void caller_run_is_waited_for_like_any_other(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_CALLER_RUNS);
	struct probe *first = running(test, pool), *extra = held_probe(test, pool);
	struct call *submit = blocked_call(do_execute, extra), *wait, *flush;

	finish(first);
	wait = blocked_call(do_wait, extra);
	flush = blocked_call(do_flush, extra);
	kpool_shutdown(pool);
	KUNIT_EXPECT_EQ(test, kpool_await_termination(pool, HZ / 20), -ETIMEDOUT);

	release(extra);
	KUNIT_EXPECT_EQ(test, result_of(submit), 0);
	KUNIT_EXPECT_EQ(test, result_of(wait), 0);
	KUNIT_EXPECT_EQ(test, result_of(flush), 0);
	KUNIT_EXPECT_EQ(test, do_await_termination(extra), 0);
}

static void caller_runs_nest_only_so_deep(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_CALLER_RUNS);
	struct probe *chain[KPOOL_MAX_NESTING + 1];
	int i;

	chain[KPOOL_MAX_NESTING] = new_probe(test, full.pool);
	for (i = KPOOL_MAX_NESTING - 1; i >= 0; i--)
		chain[i] = acting(test, full.pool, do_execute, chain[i + 1]);
	start(chain[0]);
	for (i = 0; i < KPOOL_MAX_NESTING - 1; i++)
		EXPECT_RAN(chain[i], 0);
	EXPECT_RAN(chain[KPOOL_MAX_NESTING - 1], -EAGAIN);
	EXPECT_UNTOUCHED(chain[KPOOL_MAX_NESTING]);
}

static void only_so_many_callers_run_at_once(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_CALLER_RUNS);
	struct probe *extra = new_probe(test, full.pool);
	struct call *last;
	int i;

	for (i = 0; i < KPOOL_MAX_CALLER_RUNS; i++)
		last = new_call(do_execute, held_probe(test, full.pool));
	AWAIT(test, stats(full.pool)->caller_ran == KPOOL_MAX_CALLER_RUNS);
	KUNIT_EXPECT_EQ(test, do_execute(extra), -EAGAIN);
	EXPECT_UNTOUCHED(extra);

	release(last->probe);
	KUNIT_EXPECT_EQ(test, result_of(last), 0);
	KUNIT_EXPECT_EQ(test, outcome_of(extra), 0);
}

static void discard_drops_the_new_task(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_DISCARD);

	EXPECT_DROPPED(submitted(test, full.pool), -ENOBUFS);
	EXPECT_UNTOUCHED(full.head);
	KUNIT_EXPECT_EQ(test, stats(full.pool)->discarded, 1);
	EXPECT_COUNTS(test, full.pool, 1, 1, 2);
}

static void discard_oldest_drops_the_head_of_the_queue(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_DISCARD_OLDEST);
	struct probe *extra = submitted(test, full.pool);

	EXPECT_DROPPED(full.head, -ENOBUFS);
	KUNIT_EXPECT_EQ(test, stats(full.pool)->discarded, 1);
	KUNIT_EXPECT_EQ(test, stats(full.pool)->largest_queued, 2);
	EXPECT_COUNTS(test, full.pool, 1, 1, 2);
	finish(full.running);
	finish(full.tail);
	finish(extra);
	EXPECT_RAN(extra, 0);
	KUNIT_EXPECT_GT(test, extra->run_order, full.tail->run_order);
}

static void discard_oldest_without_a_queue_drops_the_new_task(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_DISCARD_OLDEST);

	running(test, pool);
	EXPECT_DROPPED(submitted(test, pool), -ENOBUFS);
}

static void discards_never_nest(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_DISCARD_OLDEST);
	struct probe *other = new_probe(test, full.pool);

	/* One victim submits another task, and the next submits itself. */
	full.head->after = do_execute;
	full.head->target = other;
	full.tail->after = do_execute;
	submitted(test, full.pool);
	submitted(test, full.pool);

	KUNIT_EXPECT_EQ(test, full.head->after_result, -EAGAIN);
	KUNIT_EXPECT_EQ(test, full.tail->after_result, -EAGAIN);
	EXPECT_UNTOUCHED(other);
	EXPECT_COUNTS(test, full.pool, 1, 1, 2);
}

static void block_is_first_come_first_served(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_BLOCK);
	struct probe *late = new_probe(test, full.pool);
	struct call *first = blocked_call(do_execute, held_probe(test, full.pool));
	struct call *second = blocked_call(do_execute, held_probe(test, full.pool));

	/* The room is the first one's before it has woken up. */
	KUNIT_EXPECT_TRUE(test, kpool_cancel(full.pool, &full.tail->task));
	KUNIT_EXPECT_EQ(test, kpool_execute_atomic(full.pool, &late->task), -EAGAIN);
	KUNIT_EXPECT_EQ(test, result_of(first), 0);
	KUNIT_EXPECT_TRUE(test, still_blocked(second));

	finish(full.running);
	KUNIT_EXPECT_EQ(test, result_of(second), 0);
	EXPECT_COUNTS(test, full.pool, 1, 1, 2);
}

static void a_cancel_alone_lets_a_blocked_submitter_in(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_BLOCK);
	struct call *call;

	KUNIT_ASSERT_EQ(test, RETUNE(full.pool, KPOOL_SET_STALL, .stall_ms = KPOOL_STALL_NEVER), 0);
	call = blocked_call(do_execute, held_probe(test, full.pool));
	/* By then the pool's timer has stopped, and cannot make up for a missed event. */
	msleep(100);
	KUNIT_EXPECT_TRUE(test, kpool_cancel(full.pool, &full.tail->task));
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
}

/* If the victim were submitted again meanwhile, the queue would wait for this done. */
static void a_victims_done_cannot_wait_for_room(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_DISCARD_OLDEST);

	full.head->after = do_execute_timeout;
	full.head->target = new_probe(test, full.pool);
	submitted(test, full.pool);
	EXPECT_DROPPED(full.head, -ENOBUFS);
	KUNIT_EXPECT_EQ(test, full.head->after_result, -EDEADLK);
}

/* If it were submitted to a serial group meanwhile, the rest of that could take all the room. */
static void a_task_in_its_caller_cannot_wait_for_room(struct kunit *test)
{
	struct kpool *pool = saturate(test, KPOOL_CALLER_RUNS).pool;

	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, pool, do_execute_timeout, new_probe(test, pool))),
			-EDEADLK);
	KUNIT_EXPECT_EQ(test, stats(pool)->caller_ran, 1);
}

static void block_ends_when_the_submitter_is_killed(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_BLOCK);
	struct call *first = blocked_call(do_execute, new_probe(test, full.pool));
	struct call *second = blocked_call(do_execute, new_probe(test, full.pool));

	KUNIT_EXPECT_EQ(test, result_when_killed(first), -EINTR);
	KUNIT_EXPECT_EQ(test, stats(full.pool)->rejected, 1);
	finish(full.running);
	KUNIT_EXPECT_EQ(test, result_of(second), 0);
	EXPECT_UNTOUCHED(first->probe);
}

static void block_ends_at_shutdown(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_BLOCK);
	struct call *first = blocked_call(do_execute, new_probe(test, full.pool));
	struct call *second = blocked_call(do_execute, new_probe(test, full.pool));

	kpool_shutdown(full.pool);
	KUNIT_EXPECT_EQ(test, result_of(first), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, result_of(second), -ESHUTDOWN);
	EXPECT_UNTOUCHED(first->probe);
}

static void block_checks_the_task_again_when_room_comes(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_BLOCK);
	struct probe *disabled = new_probe(test, full.pool), *twice = new_probe(test, full.pool);
	struct call *refused = blocked_call(do_execute, disabled);
	struct call *first = blocked_call(do_execute, twice);
	struct call *second = blocked_call(do_execute, twice);

	kpool_disable(full.pool, &disabled->task);
	finish(full.running);
	KUNIT_EXPECT_EQ(test, result_of(refused), -ECANCELED);
	KUNIT_EXPECT_EQ(test, result_of(first), 0);
	KUNIT_EXPECT_EQ(test, result_of(second), -EBUSY);
}

static void a_worker_may_block_on_another_pool(struct kunit *test)
{
	struct full full = saturate(test, KPOOL_BLOCK);
	struct probe *feeder = acting(test, POOL(test, 1, 1, 0), do_execute,
				      new_probe(test, full.pool));

	start(feeder);
	AWAIT(test, feeder->runs);
	linger();
	KUNIT_EXPECT_EQ(test, feeder->dones, 0);
	finish(full.running);
	finish(feeder);
	EXPECT_RAN(feeder, 0);
}

static void atomic_submit_applies_no_policy(struct kunit *test)
{
	struct full full = saturate(test, *(const enum kpool_policy *)test->param_value);
	struct probe *extra = new_probe(test, full.pool);

	KUNIT_EXPECT_EQ(test, kpool_execute_atomic(full.pool, &extra->task), -EAGAIN);
	KUNIT_EXPECT_EQ(test, stats(full.pool)->rejected, 1);
	EXPECT_UNTOUCHED(extra);
	EXPECT_UNTOUCHED(full.head);
}

static void shutdown_refuses_openly(struct kunit *test)
{
	struct full full = saturate(test, *(const enum kpool_policy *)test->param_value);
	struct probe *extra = new_probe(test, full.pool);

	kpool_shutdown(full.pool);
	KUNIT_EXPECT_EQ(test, do_execute(extra), -ESHUTDOWN);
	EXPECT_UNTOUCHED(extra);
	EXPECT_UNTOUCHED(full.head);
}

static void a_running_task_is_accepted_when_full(struct kunit *test)
{
	struct full full = saturate(test, *(const enum kpool_policy *)test->param_value);

	KUNIT_EXPECT_EQ(test, do_execute(full.running), 0);
	EXPECT_COUNTS(test, full.pool, 1, 1, 3);
	release(full.running);
	finish(full.head);
	finish(full.tail);
	finish(full.running);
	KUNIT_EXPECT_EQ(test, full.running->runs, 2);
	KUNIT_EXPECT_GT(test, full.running->run_order, full.tail->run_order);
}

static void time_limit_waits_for_room(struct kunit *test)
{
	struct full full = saturate(test, *(const enum kpool_policy *)test->param_value);
	struct probe *extra = new_probe(test, full.pool);
	unsigned long before = jiffies;
	struct call *call;

	KUNIT_EXPECT_EQ(test, kpool_execute_timeout(full.pool, &extra->task, 0), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, kpool_execute_timeout(full.pool, &extra->task, 3), -ETIMEDOUT);
	KUNIT_EXPECT_GE(test, jiffies - before, 3);
	KUNIT_EXPECT_EQ(test, result_when_killed(blocked_call(do_execute_timeout, extra)), -EINTR);
	KUNIT_EXPECT_EQ(test, stats(full.pool)->rejected, 3);
	EXPECT_UNTOUCHED(extra);

	call = blocked_call(do_execute_timeout, extra);
	finish(full.running);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
	EXPECT_COUNTS(test, full.pool, 1, 1, 2);
}

static void time_limit_is_not_needed_with_room(struct kunit *test)
{
	struct probe *probe = new_probe(test, POOL(test, 1, 1, 0));

	KUNIT_EXPECT_EQ(test, kpool_execute_timeout(probe->pool, &probe->task, 0), 0);
	finish(probe);
	EXPECT_RAN(probe, 0);
	KUNIT_EXPECT_EQ(test, kpool_execute_timeout(probe->pool, &probe->task, -1), 0);
}

static void a_task_that_submits_itself_does_not_starve_a_blocked_submitter(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 0, .policy = KPOOL_BLOCK);
	struct probe *greedy = acting(test, pool, do_execute, NULL);
	struct probe *other = held_probe(test, pool);
	struct call *call;

	greedy->task.done = NULL;
	greedy->held = true;
	start(greedy);
	call = blocked_call(do_execute, other);
	release(greedy);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
	AWAIT(test, other->runs);
	KUNIT_EXPECT_EQ(test, greedy->runs, 1);
}

static int run_briefly(struct kpool_task *task)
{
	struct probe *probe = container_of(task, struct probe, task);

	ndelay(probe->runs++ % 64 * 32);
	return 0;
}

static void note_outcome(struct kpool_task *task, int result)
{
	container_of(task, struct probe, task)->outcome = result;
}

/* Whether or not the first has ended when the third comes, the third is not the oldest. */
static void discard_oldest_never_drops_the_newest_as_the_queue_moves_on(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1, .policy = KPOOL_DISCARD_OLDEST,
				  .cpumask = cpumask_of(cpumask_last(cpu_online_mask)));
	struct probe *probes[3];
	int round, i;

	stay_on_cpu(test, 0);
	for (i = 0; i < 3; i++) {
		probes[i] = new_probe(test, pool);
		kpool_task_init(&probes[i]->task, run_briefly, note_outcome);
	}
	for (round = 0; round < 500; round++) {
		for (i = 0; i < 3; i++) {
			start(probes[i]);
			ndelay(round % 61 * 16);
		}
		KUNIT_ASSERT_EQ(test, kpool_flush(pool), 0);
		KUNIT_ASSERT_EQ_MSG(test, probes[2]->outcome, 0, "round %d", round);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(discard_oldest_never_drops_the_newest_as_the_queue_moves_on),
	KUNIT_CASE(abort_refuses_and_calls_nothing),
	KUNIT_CASE(caller_runs_in_the_submitter),
	KUNIT_CASE(caller_run_is_waited_for_like_any_other),
	KUNIT_CASE(caller_runs_nest_only_so_deep),
	KUNIT_CASE(only_so_many_callers_run_at_once),
	KUNIT_CASE(discard_drops_the_new_task),
	KUNIT_CASE(discard_oldest_drops_the_head_of_the_queue),
	KUNIT_CASE(discard_oldest_without_a_queue_drops_the_new_task),
	KUNIT_CASE(discards_never_nest),
	KUNIT_CASE(block_is_first_come_first_served),
	KUNIT_CASE(a_cancel_alone_lets_a_blocked_submitter_in),
	KUNIT_CASE(a_victims_done_cannot_wait_for_room),
	KUNIT_CASE(a_task_in_its_caller_cannot_wait_for_room),
	KUNIT_CASE(block_ends_when_the_submitter_is_killed),
	KUNIT_CASE(block_ends_at_shutdown),
	KUNIT_CASE(block_checks_the_task_again_when_room_comes),
	KUNIT_CASE(a_worker_may_block_on_another_pool),
	KUNIT_CASE_PARAM(atomic_submit_applies_no_policy, policy_gen_params),
	KUNIT_CASE_PARAM(shutdown_refuses_openly, policy_gen_params),
	KUNIT_CASE_PARAM(a_running_task_is_accepted_when_full, policy_gen_params),
	KUNIT_CASE_PARAM(time_limit_waits_for_room, policy_gen_params),
	KUNIT_CASE(time_limit_is_not_needed_with_room),
	KUNIT_CASE(a_task_that_submits_itself_does_not_starve_a_blocked_submitter),
	{}
};

SUITE(policies, cases);
