// SPDX-License-Identifier: GPL-2.0
/* What a driver may count on at the edges: contexts, timeouts, its thread, and a wrong pool. */

#include <linux/sched/mm.h>

#include "variants.h"

VARIANT_PARAMS();

struct device_slots {
	struct probe *gate;	/* each worker_exit waits while it is held */
	atomic_t taken, exits;
};

static int take_slot(struct kpool *pool, void **context)
{
	struct device_slots *slots = kpool_data(pool);

	KUNIT_EXPECT_EQ(slots->gate->test, atomic_inc_return(&slots->taken), 1);
	return 0;
}

static void return_slot_slowly(struct kpool *pool, void *context)
{
	struct device_slots *slots = kpool_data(pool);

	atomic_inc(&slots->exits);
	wait_event(slots->gate->gate, !READ_ONCE(slots->gate->held));
	fsleep(2000);
	atomic_dec(&slots->taken);
}

static struct kpool *pool_of_one_slot(struct kunit *test, enum kpool_policy policy)
{
	static const struct kpool_hooks hooks = {
		.worker_start = take_slot, .worker_exit = return_slot_slowly,
	};
	struct device_slots *slots = kunit_kzalloc(test, sizeof(*slots), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, slots);
	slots->gate = held_probe(test, NULL);
	return POOL(test, 0, 1, 4, .policy = policy, .keep_alive_ms = 1, .hooks = &hooks,
		    .data = slots);
}

static void a_worker_counts_against_max_until_its_exit_hook_returns(struct kunit *test)
{
	struct kpool *pool = pool_of_one_slot(test, variant_of(test)->policy);
	struct device_slots *slots = kpool_data(pool);
	struct probe *next;

	finish(submitted(test, pool));
	AWAIT(test, atomic_read(&slots->exits));
	next = variant_submitted(test, pool);
	linger();
	EXPECT_UNTOUCHED(next);
	release(slots->gate);
	KUNIT_EXPECT_EQ(test, outcome_of_any(next), 0);
}

static void not_even_a_spare_thread_takes_the_place_of_one_that_exits(struct kunit *test)
{
	struct kpool *pool = pool_of_one_slot(test, KPOOL_ABORT);
	struct device_slots *slots = kpool_data(pool);

	finish(submitted(test, pool));
	AWAIT(test, atomic_read(&slots->exits));
	submitted(test, pool);
	msleep(150);
	KUNIT_EXPECT_EQ(test, stats(pool)->threads_created, 1);
}

static const long past[] = { -1, -HZ, LONG_MIN };

static void a_timeout_in_the_past_is_a_timeout_of_zero(struct kunit *test)
{
	struct kpool *pool = POOL(test, 3, 3, 0);
	struct probe *task = running(test, pool), *extra = new_probe(test, pool);
	struct probe *future = probe_of_kind(test, pool, FUTURE);
	struct probe *member = probe_of_kind(test, pool, GROUP_MEMBER);
	struct kpool_future *set = &future->future;
	struct kpool_group *group = member->data;
	int i, result;

	kpool_group_init(group, pool, KPOOL_GROUP_COLLECT);
	future->held = true;
	member->held = true;
	KUNIT_ASSERT_EQ(test, submit_any(future) ?: submit_any(member), 0);
	for (i = 0; i < ARRAY_SIZE(past); i++) {
		const int errors[] = {
			kpool_wait(pool, &task->task, past[i]),
			kpool_wait_killable(pool, &task->task, past[i]),
			kpool_await_termination(pool, past[i]),
			kpool_await_termination_killable(pool, past[i]),
			kpool_execute_timeout(pool, &extra->task, past[i]),
			kpool_future_get(set, past[i], &result),
			kpool_future_get_killable(set, past[i], &result),
			kpool_future_wait_all(&set, 1, past[i]),
			kpool_future_wait_any(&set, 1, past[i]),
			kpool_group_wait(group, past[i], NULL),
			PTR_ERR(kpool_group_next(group, past[i], &result)),
		};

		for (int j = 0; j < ARRAY_SIZE(errors); j++)
			KUNIT_EXPECT_EQ_MSG(test, errors[j], -ETIMEDOUT, "call %d, %ld", j, past[i]);
	}

	release(task);
	release(future);
	release(member);
	KUNIT_ASSERT_EQ(test, kpool_flush(pool), 0);
	KUNIT_EXPECT_EQ(test, kpool_wait(pool, &task->task, -1), 0);
	KUNIT_EXPECT_EQ(test, kpool_future_get(set, -1, &result), 0);
	KUNIT_EXPECT_EQ(test, kpool_future_wait_all(&set, 1, -1), 0);
	KUNIT_EXPECT_EQ(test, kpool_future_wait_any(&set, 1, -1), 0);
	KUNIT_EXPECT_PTR_EQ(test, kpool_group_next(group, -1, &result), &member->task);
	KUNIT_EXPECT_EQ(test, kpool_group_wait(group, -1, NULL), 0);
	KUNIT_EXPECT_EQ(test, kpool_execute_timeout(pool, &extra->task, -1), 0);
	kpool_shutdown(pool);
	KUNIT_ASSERT_EQ(test, do_await_termination(task), 0);
	KUNIT_EXPECT_EQ(test, kpool_await_termination(pool, -1), 0);
}

/* In its first run, with one more asked for. Its next period is an hour away. */
static struct probe *series_with_an_extra_run(struct kunit *test, enum kpool_policy policy)
{
	struct probe *series = held_probe(test, POOL(test, 1, 1, 0, .policy = policy));

	start_series(series, policy % 2, HOUR);
	AWAIT(test, series->runs);
	KUNIT_EXPECT_EQ(test, do_execute(series), 0);
	KUNIT_EXPECT_EQ(test, do_execute(series), -EBUSY);
	KUNIT_EXPECT_EQ(test, kpool_execute_atomic(series->pool, &series->task), -EBUSY);
	return series;
}

static void a_submit_in_the_run_of_a_series_adds_one_run(struct kunit *test)
{
	int i;

	for (i = 0; i < NR_POLICIES; i++) {
		struct probe *series = series_with_an_extra_run(test, variants[i].policy);

		release(series);
		AWAIT(test, series->runs == 2 && kpool_time_remaining(&series->delayed) > HOUR / 2);
		KUNIT_EXPECT_EQ(test, series->dones, 0);
		KUNIT_EXPECT_TRUE(test, kpool_cancel(series->pool, &series->task));
		KUNIT_EXPECT_EQ(test, series->runs, 2);
	}
}

static void a_cancel_or_a_shutdown_drops_that_run(struct kunit *test)
{
	struct probe *cancelled = series_with_an_extra_run(test, KPOOL_ABORT);
	struct probe *shut_out = series_with_an_extra_run(test, KPOOL_ABORT);

	KUNIT_EXPECT_FALSE(test, kpool_cancel(cancelled->pool, &cancelled->task));
	kpool_shutdown(shut_out->pool);
	finish(cancelled);
	finish(shut_out);
	EXPECT_RAN(cancelled, -ECANCELED);
	EXPECT_RAN(shut_out, -ECANCELED);
}

#define MEMALLOC_FLAGS (PF_MEMALLOC | PF_MEMALLOC_NOIO | PF_MEMALLOC_NOFS | PF_MEMALLOC_PIN)

struct thread_state {
	int nice;
	unsigned int policy, rt_priority, flags;
	unsigned long cpus;
};

static int note_thread(struct probe *probe)
{
	*(struct thread_state *)probe->data = (struct thread_state){
		.nice = current->policy == SCHED_NORMAL ? task_nice(current) : 0,
		.policy = current->policy,
		.rt_priority = current->rt_priority,
		.flags = current->flags & MEMALLOC_FLAGS,
		.cpus = cpumask_bits(&current->cpus_mask)[0] & cpumask_bits(cpu_online_mask)[0],
	};
	return 0;
}

static struct probe *noting_thread(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = acting(test, pool, note_thread, NULL);

	probe->data = kunit_kzalloc(test, sizeof(struct thread_state), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, probe->data);
	return probe;
}

static const struct thread_state *state_of_worker(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = noting_thread(test, pool);

	outcome_of(probe);
	return probe->data;
}

static void expect_same(struct kunit *test, const struct thread_state *now,
			const struct thread_state *before)
{
	KUNIT_EXPECT_EQ(test, now->nice, before->nice);
	KUNIT_EXPECT_EQ(test, now->policy, before->policy);
	KUNIT_EXPECT_EQ(test, now->rt_priority, before->rt_priority);
	KUNIT_EXPECT_EQ(test, now->flags, before->flags);
	KUNIT_EXPECT_EQ(test, now->cpus, before->cpus);
}

static int change_nice(struct probe *probe)
{
	sched_set_normal(current, 11);
	return 0;
}

static int change_policy(struct probe *probe)
{
	sched_set_fifo(current);
	return 0;
}

static int change_cpus(struct probe *probe)
{
	return set_cpus_allowed_ptr(current, current->nr_cpus_allowed > 1 ? cpumask_of(0) :
									    cpu_online_mask);
}

static int change_memalloc(struct probe *probe)
{
	current->flags ^= MEMALLOC_FLAGS;
	return 0;
}

/* The next task is queued already, so the worker goes straight on to it. */
static void expect_undone(struct kunit *test, struct probe *changer)
{
	static const action_t changes[] = { change_nice, change_policy, change_cpus, change_memalloc };
	const struct thread_state *before = state_of_worker(test, changer->pool);
	struct probe *next = noting_thread(test, changer->pool);
	int i;

	for (i = 0; i < 2 * ARRAY_SIZE(changes); i++) {
		changer->body = i % 2 ? NULL : changes[i / 2];
		changer->after = i % 2 ? changes[i / 2] : NULL;
		changer->held = true;
		KUNIT_ASSERT_EQ(test, submit_any(changer), 0);
		start(next);
		release(changer);
		KUNIT_EXPECT_EQ(test, outcome_of_any(changer), 0);
		finish(next);
		expect_same(test, next->data, before);
	}
}

/* A local pool's worker may move to the CPU of its next task, unless there is only one. */
static const struct cpumask *fixed_cpus(struct kunit *test)
{
	use_one_queue(test);
	return kind_of_pools(test) ? cpumask_of(raw_smp_processor_id()) : NULL;
}

static void what_a_task_does_to_its_thread_does_not_reach_the_next(struct kunit *test)
{
	struct kpool *pool = VARIANT_POOL(test, 1, 1, 2, .cpumask = fixed_cpus(test));

	expect_undone(test, variant_probe(test, pool));
}

static int set_thread_up(struct kpool *pool, void **context)
{
	set_user_nice(current, 5);
	current->flags |= PF_MEMALLOC_NOIO;
	return 0;
}

static void the_thread_goes_back_to_what_worker_start_or_a_retune_made_it(struct kunit *test)
{
	static const struct kpool_hooks hooks = { .worker_start = set_thread_up };
	struct kpool *pool = POOL(test, 1, 1, 2, .hooks = &hooks, .cpumask = fixed_cpus(test));
	struct probe *changer = probe_of_kind(test, pool, PLAIN_TASK);

	expect_undone(test, changer);
	KUNIT_EXPECT_EQ(test, state_of_worker(test, pool)->nice, 5);
	KUNIT_EXPECT_EQ(test, state_of_worker(test, pool)->flags, PF_MEMALLOC_NOIO);

	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_PRIORITY | KPOOL_SET_CPUMASK, .rt_priority = 7,
				     .cpumask = cpumask_of(0)), 0);
	expect_undone(test, changer);
	KUNIT_EXPECT_EQ(test, state_of_worker(test, pool)->rt_priority, 7);
	KUNIT_EXPECT_EQ(test, state_of_worker(test, pool)->cpus, BIT(0));
}

static void a_submitter_that_runs_a_task_keeps_its_own_settings(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_CALLER_RUNS, .nice = -4);
	struct probe *before = noting_thread(test, pool), *during = noting_thread(test, pool);
	unsigned int flags;

	running(test, pool);
	stay_on_cpu(test, 0);
	set_user_nice(current, 3);
	flags = memalloc_nofs_save();
	note_thread(before);
	KUNIT_EXPECT_EQ(test, do_execute(during), 0);
	expect_same(test, during->data, before->data);
	note_thread(during);
	expect_same(test, during->data, before->data);
	memalloc_nofs_restore(flags);
}

static void a_wait_on_the_wrong_pool_is_an_error(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 1), *wrong = POOL(test, 1, 1, 1);
	struct probe *probes[] = { running(test, pool), submitted(test, pool), new_probe(test, pool) };
	int i;

	KUNIT_ASSERT_EQ(test, kpool_schedule(pool, &probes[2]->delayed, HOUR), 0);
	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		KUNIT_EXPECT_EQ(test, kpool_wait(wrong, &probes[i]->task, GUARD), -EXDEV);
		KUNIT_EXPECT_EQ(test, kpool_wait_killable(wrong, &probes[i]->task, 0), -EXDEV);
	}
	finish(probes[0]);
	KUNIT_EXPECT_EQ(test, kpool_wait(wrong, &probes[0]->task, GUARD), 0);
}

static void a_synchronous_cancel_on_the_wrong_pool_finds_the_right_one(struct kunit *test)
{
	static const action_t cancels[] = { do_cancel_sync, disable_and_wait };
	struct kpool *pool = POOL(test, 1, 1, 1), *wrong = POOL(test, 1, 1, 1);
	int i;

	for (i = 0; i < ARRAY_SIZE(cancels); i++) {
		struct probe *busy = running(test, pool), *queued = submitted(test, pool);
		struct call *call;

		queued->pool = wrong;
		busy->pool = wrong;
		KUNIT_EXPECT_TRUE(test, cancels[i](queued));
		call = blocked_call(cancels[i], busy);
		release(busy);
		KUNIT_EXPECT_FALSE(test, result_of(call));
		EXPECT_RAN(busy, 0);
		EXPECT_UNTOUCHED(queued);
		EXPECT_COUNTS(test, pool, 1, 0, 0);
	}
}

static struct kunit_case cases[] = {
	VARIANT_CASE(a_worker_counts_against_max_until_its_exit_hook_returns),
	KUNIT_CASE(not_even_a_spare_thread_takes_the_place_of_one_that_exits),
	KUNIT_CASE(a_timeout_in_the_past_is_a_timeout_of_zero),
	KUNIT_CASE(a_submit_in_the_run_of_a_series_adds_one_run),
	KUNIT_CASE(a_cancel_or_a_shutdown_drops_that_run),
	VARIANT_CASE(what_a_task_does_to_its_thread_does_not_reach_the_next),
	KUNIT_CASE(the_thread_goes_back_to_what_worker_start_or_a_retune_made_it),
	KUNIT_CASE(a_submitter_that_runs_a_task_keeps_its_own_settings),
	KUNIT_CASE(a_wait_on_the_wrong_pool_is_an_error),
	KUNIT_CASE(a_synchronous_cancel_on_the_wrong_pool_finds_the_right_one),
	{}
};

SUITE(contracts, cases);
