// SPDX-License-Identifier: GPL-2.0
/* One thread that is stuck stops no other, and no submitter waits for ever. */

#include "variants.h"

VARIANT_PARAMS();

static struct probe *stuck_in_done(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = new_probe(test, pool);

	probe->held_in_done = true;
	start(probe);
	AWAIT(test, probe->dones);
	return probe;
}

static void a_done_that_blocks_holds_up_no_task(struct kunit *test)
{
	struct kpool *pool = VARIANT_POOL(test, 0, 8, 0);
	struct probe *stuck = stuck_in_done(test, pool), *next = variant_submitted(test, pool);

	AWAIT(test, next->runs);
	KUNIT_EXPECT_PTR_NE(test, next->thread, stuck->thread);
	KUNIT_EXPECT_PTR_NE(test, next->thread, current);
	KUNIT_EXPECT_EQ(test, stats(pool)->largest_pool_size, 1);
}

static void dones_that_block_get_max_threads_and_no_more(struct kunit *test)
{
	struct kpool *pool = POOL(test, 0, 3, 0);
	struct probe *first = stuck_in_done(test, pool), *last;

	stuck_in_done(test, pool);
	stuck_in_done(test, pool);
	last = submitted(test, pool);
	msleep(120);
	EXPECT_UNTOUCHED(last);
	KUNIT_EXPECT_EQ(test, threads(pool), 3);
	finish(first);
	finish(last);
	EXPECT_RAN(last, 0);
}

static void a_done_may_submit_a_task_and_wait_for_it(struct kunit *test)
{
	struct probe *probe = new_probe(test, VARIANT_POOL(test, 0, 8, 0));

	probe->after = submit_and_wait;
	probe->target = variant_probe(test, probe->pool);
	probe->target->result = 7;
	outcome_of(probe);
	KUNIT_EXPECT_EQ(test, probe->after_result, 7);
}

/* The first thread to start waits while the pool's probe is held. */
static int slow_start(struct kpool *pool, void **context)
{
	struct probe *gate = kpool_data(pool);

	if (!xchg(&gate->runs, 1))
		wait_event(gate->gate, !READ_ONCE(gate->held));
	return 0;
}

static void a_worker_start_that_blocks_holds_up_no_task(struct kunit *test)
{
	static const struct kpool_hooks hooks = { .worker_start = slow_start };
	struct probe *gate = held_probe(test, NULL);
	struct probe *probe = submitted(test, POOL(test, 0, 8, 0, .hooks = &hooks, .data = gate));

	AWAIT(test, gate->runs && probe->dones);
}

static int rearm_itself(struct probe *probe)
{
	return test_is_over(probe->test) ? 0 : kpool_schedule(probe->pool, &probe->delayed, 0);
}

static void start_greedy(struct probe *probe, int how)
{
	static const action_t bodies[] = { submit_itself, rearm_itself, NULL };

	probe->body = how < ARRAY_SIZE(bodies) ? bodies[how] : take_a_while;
	if (!probe->body)
		probe->after = submit_itself;
	if (how < ARRAY_SIZE(bodies))
		start(probe);
	else
		start_series(probe, how % 2, NSEC_PER_USEC);
}

static const struct submitter {
	const char *name;
	enum task_kind kind;
	action_t submit;
} submitters[] = {
	{ "execute", PLAIN_TASK, do_execute },
	{ "timeout", PLAIN_TASK, do_execute_timeout },
	{ "uninterruptible", PLAIN_TASK, execute_unkillably },
	{ "future", FUTURE, submit_any },
	{ "group member", GROUP_MEMBER, submit_any },
};

KUNIT_ARRAY_PARAM_DESC(submitter, submitters, name);

static struct call *blocked_submitter(struct kunit *test, struct kpool *pool)
{
	const struct submitter *submitter = test->param_value;

	return blocked_call(submitter->submit, probe_of_kind(test, pool, submitter->kind));
}

static void tasks_that_keep_coming_back_starve_no_blocked_submitter(struct kunit *test)
{
	int how;

	for (how = 0; how < 5; how++) {
		struct kpool *pool = POOL(test, 1, 1, 1, .policy = KPOOL_BLOCK);
		struct probe *greedy[] = { held_probe(test, pool), new_probe(test, pool) };
		struct call *first, *second;

		start_greedy(greedy[0], how);
		AWAIT(test, greedy[0]->runs);
		start_greedy(greedy[1], how);
		first = blocked_submitter(test, pool);
		second = blocked_submitter(test, pool);
		release(greedy[0]);
		KUNIT_EXPECT_EQ(test, result_of(first), 0);
		KUNIT_EXPECT_EQ(test, result_of(second), 0);
		AWAIT(test, first->probe->runs && second->probe->runs);
		kpool_shutdown(pool);
	}
}

static void expect_deaf_to_signals(struct probe *busy, struct call *call)
{
	send_sig(SIGKILL, call->thread, 1);
	KUNIT_EXPECT_TRUE(busy->test, still_blocked(call));
	finish(busy);
	KUNIT_EXPECT_EQ(busy->test, result_of(call), 0);
	AWAIT(busy->test, call->probe->runs);
	KUNIT_EXPECT_EQ(busy->test, stats(busy->pool)->rejected, 0);
}

static void a_submit_to_a_reclaim_pool_ignores_signals(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_BLOCK, .flags = KPOOL_MEM_RECLAIM);
	struct probe *busy = running(test, pool);

	expect_deaf_to_signals(busy, blocked_submitter(test, pool));
}

static int execute_after_being_killed(struct probe *probe)
{
	send_sig(SIGKILL, current, 1);
	return do_execute(probe);
}

static int is_interrupted(struct probe *probe)
{
	return kpool_interrupted();
}

static void a_killed_submitter_loses_no_task_of_a_reclaim_pool(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_CALLER_RUNS,
				  .flags = KPOOL_MEM_RECLAIM);
	struct probe *busy = running(test, pool), *own = acting(test, pool, is_interrupted, NULL);

	KUNIT_EXPECT_EQ(test, result_of(new_call(execute_after_being_killed, own)), 0);
	EXPECT_RAN(own, false);

	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_POLICY, .policy = KPOOL_BLOCK), 0);
	expect_deaf_to_signals(busy, blocked_call(execute_after_being_killed, new_probe(test, pool)));
}

static void an_uninterruptible_submit_waits_under_every_policy(struct kunit *test)
{
	int i;

	for (i = 0; i < NR_POLICIES; i++) {
		struct probe *busy = running(test, POOL(test, 1, 1, 0, .policy = variants[i].policy));

		expect_deaf_to_signals(busy,
				       blocked_call(execute_unkillably, new_probe(test, busy->pool)));
	}
}

static void an_uninterruptible_submit_ends_at_a_deadlock_or_a_shutdown(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	struct probe *extra = new_probe(test, pool);
	struct call *call;

	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, pool, execute_unkillably, extra)),
			-EDEADLK);
	running(test, pool);
	call = blocked_call(execute_unkillably, extra);
	kpool_shutdown(pool);
	KUNIT_EXPECT_EQ(test, result_of(call), -ESHUTDOWN);
	EXPECT_UNTOUCHED(extra);
}

static void a_task_that_waits_for_its_child_gets_it_a_worker(struct kunit *test)
{
	struct kpool *pool = VARIANT_POOL(test, 1, 4, 8);
	struct probe *child = variant_probe(test, pool);

	child->result = 7;
	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, pool, submit_and_wait, child)), 7);
}

/* Each waits for the next, and returns its result. */
static int outcome_of_chain(struct kunit *test, struct kpool *pool, int length)
{
	struct probe *probe = variant_probe(test, pool), *parent;

	probe->result = 7;
	while (--length) {
		parent = variant_probe(test, pool);
		parent->body = submit_and_wait;
		parent->target = probe;
		probe = parent;
	}
	return submit_and_wait(acting(test, pool, NULL, probe));
}

static void the_wait_that_would_take_the_last_worker_is_refused(struct kunit *test)
{
	struct kpool *pool = VARIANT_POOL(test, 1, 4, 8);

	KUNIT_EXPECT_EQ(test, outcome_of_chain(test, pool, 4), 7);
	KUNIT_EXPECT_EQ(test, outcome_of_chain(test, pool, 5), -EDEADLK);
	KUNIT_EXPECT_EQ(test, kpool_flush(pool), 0);
	KUNIT_EXPECT_EQ(test, stats(pool)->completed, 9);
	KUNIT_EXPECT_LE(test, stats(pool)->largest_pool_size, 4);
	KUNIT_EXPECT_EQ(test, outcome_of_chain(test, VARIANT_POOL(test, 1, 1, 8), 2), -EDEADLK);
}

static int wait_for_all(struct probe *probe)
{
	struct kpool_future *future = &probe->target->future;

	return submit_any(probe) ?: kpool_future_wait_all(&future, 1, GUARD);
}

static int wait_for_any(struct probe *probe)
{
	struct kpool_future *future = &probe->target->future;

	return submit_any(probe) ?: kpool_future_wait_any(&future, 1, GUARD);
}

static int wait_for_next(struct probe *probe)
{
	struct kpool_group *group = probe->target->data;
	int result;

	kpool_group_init(group, probe->pool, KPOOL_GROUP_COLLECT);
	return submit_any(probe) ?: PTR_ERR_OR_ZERO(kpool_group_next(group, GUARD, &result));
}

static void so_do_the_waits_for_several(struct kunit *test)
{
	static const action_t waits[] = { wait_for_all, wait_for_any, wait_for_next };
	int i;

	for (i = 0; i < ARRAY_SIZE(waits); i++) {
		struct kpool *pool = POOL(test, 1, 4, 8);
		struct probe *child = probe_of_kind(test, pool, i < 2 ? FUTURE : GROUP_MEMBER);

		KUNIT_EXPECT_EQ(test, outcome_of(acting(test, pool, waits[i], child)), 0);
		KUNIT_EXPECT_EQ(test, child->runs, 1);
	}
}

static int start_when_released(struct kpool *pool, void **context)
{
	struct probe *gate = kpool_data(pool);

	wait_event(gate->gate, !READ_ONCE(gate->held));
	return 0;
}

static int do_nothing(struct kpool_task *task)
{
	return 0;
}

static void no_thread_is_made_for_a_burst_that_has_ended(struct kunit *test)
{
	static const struct kpool_hooks hooks = { .worker_start = start_when_released };
	struct kpool_task *tasks = kunit_kcalloc(test, 4096, sizeof(*tasks), GFP_KERNEL);
	struct probe *gate = held_probe(test, NULL);
	const struct kpool_config config = KPOOL_CACHED(4096, .hooks = &hooks, .data = gate);
	struct kpool *pool = new_pool(test, &config);
	unsigned int made;
	int i;

	KUNIT_ASSERT_NOT_NULL(test, tasks);
	for (i = 0; i < 4096; i++) {
		kpool_task_init(&tasks[i], do_nothing, NULL);
		KUNIT_ASSERT_EQ(test, kpool_execute(pool, &tasks[i]), 0);
	}
	release(gate);
	KUNIT_ASSERT_EQ(test, kpool_flush(pool), 0);
	made = threads(pool);
	msleep(100);
	/* One may have been on its way. */
	KUNIT_EXPECT_LE(test, threads(pool), made + 1);
	KUNIT_EXPECT_LE(test, stats(pool)->threads_created, made + 1);
	EXPECT_COUNTS(test, pool, 4096, 0, 0);
}

static struct relay {
	struct kpool_task legs[2];
	struct kpool *pool;
	unsigned long give_up;
	bool begun, stop;
} relay;

/* Not a probe, whose run has preemption points of its own. */
static int pass_on(struct kpool_task *task)
{
	int next = task == relay.legs;

	WRITE_ONCE(relay.begun, true);
	if (READ_ONCE(relay.stop) || time_after(jiffies, relay.give_up))
		return 0;
	return kpool_execute_on(relay.pool, next ? cpumask_last(cpu_online_mask) : 0,
				&relay.legs[next]);
}

static void a_worker_that_goes_from_queue_to_queue_shares_its_cpu(struct kunit *test)
{
	relay = (struct relay){
		.legs = { KPOOL_TASK_INIT(pass_on, NULL), KPOOL_TASK_INIT(pass_on, NULL) },
		.pool = POOL(test, 1, 1, 2, .cpumask = cpumask_of(0)),
		.give_up = jiffies + GUARD,
	};
	stay_on_cpu(test, 0);
	KUNIT_ASSERT_EQ(test, kpool_execute(relay.pool, relay.legs), 0);
	AWAIT(test, READ_ONCE(relay.begun));
	linger();
	WRITE_ONCE(relay.stop, true);
	KUNIT_EXPECT_TRUE(test, time_before(jiffies, relay.give_up));
	KUNIT_EXPECT_EQ(test, kpool_drain(relay.pool), 0);
}

static struct kunit_case cases[] = {
	VARIANT_CASE(a_done_that_blocks_holds_up_no_task),
	KUNIT_CASE(dones_that_block_get_max_threads_and_no_more),
	VARIANT_CASE(a_done_may_submit_a_task_and_wait_for_it),
	KUNIT_CASE(a_worker_start_that_blocks_holds_up_no_task),
	KUNIT_CASE_PARAM(tasks_that_keep_coming_back_starve_no_blocked_submitter,
			 submitter_gen_params),
	KUNIT_CASE_PARAM(a_submit_to_a_reclaim_pool_ignores_signals, submitter_gen_params),
	KUNIT_CASE(a_killed_submitter_loses_no_task_of_a_reclaim_pool),
	KUNIT_CASE(an_uninterruptible_submit_waits_under_every_policy),
	KUNIT_CASE(an_uninterruptible_submit_ends_at_a_deadlock_or_a_shutdown),
	VARIANT_CASE(a_task_that_waits_for_its_child_gets_it_a_worker),
	VARIANT_CASE(the_wait_that_would_take_the_last_worker_is_refused),
	KUNIT_CASE(so_do_the_waits_for_several),
	KUNIT_CASE(no_thread_is_made_for_a_burst_that_has_ended),
	KUNIT_CASE(a_worker_that_goes_from_queue_to_queue_shares_its_cpu),
	{}
};

SUITE(progress, cases);
