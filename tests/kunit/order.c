// SPDX-License-Identifier: GPL-2.0
/* Tasks that are submitted again, or lie where a running one does: their order, and their room. */

#include <linux/slab.h>

#include "variants.h"

VARIANT_PARAMS();

static struct kpool *ordered_pool(struct kunit *test, enum kpool_policy policy)
{
	use_one_queue(test);
	return new_pool(test, &(struct kpool_config)KPOOL_ORDERED(8, .policy = policy));
}

/* Submits a task behind the second submit of @again, and lets all run. */
static void expect_second_run_first(struct kunit *test, struct probe *again)
{
	struct probe *behind = variant_submitted(test, again->pool);

	finish(again);
	KUNIT_EXPECT_EQ(test, outcome_of_any(behind), 0);
	KUNIT_EXPECT_EQ(test, again->runs, 2);
	KUNIT_EXPECT_LT(test, again->run_order, behind->run_order);
}

static void a_task_submitted_in_its_run_keeps_its_place(struct kunit *test)
{
	struct probe *again = running(test, ordered_pool(test, variant_of(test)->policy));

	if (variant_of(test)->kind == DELAYED_TASK)
		KUNIT_ASSERT_EQ(test, kpool_schedule(again->pool, &again->delayed, 0), 0);
	else
		start(again);
	expect_second_run_first(test, again);
}

static void a_new_task_in_the_memory_that_a_done_freed_keeps_its_place(struct kunit *test)
{
	struct probe *again = new_probe(test, ordered_pool(test, variant_of(test)->policy));

	again->held_in_done = true;
	start(again);
	AWAIT(test, again->dones);
	kpool_task_init(&again->task, again->task.run, again->task.done);
	start(again);
	expect_second_run_first(test, again);
}

static void a_task_submitted_again_does_not_pass_the_queue_either(struct kunit *test)
{
	struct probe *again = running(test, ordered_pool(test, variant_of(test)->policy));
	struct probe *ahead = variant_submitted(test, again->pool);

	start(again);
	expect_second_run_first(test, again);
	KUNIT_EXPECT_LT(test, ahead->run_order, again->run_order);
}

#define NR_TICKETS 4000

struct ticket {
	struct kpool_future future;
	struct turns *turns;
	int number;
};

struct turns {
	int next, out_of_turn;
};

static int take_turn(struct kpool_task *task)
{
	struct ticket *ticket = container_of(task, struct ticket, future.task);

	ticket->turns->out_of_turn += ticket->number != ticket->turns->next++;
	return 0;
}

static void free_ticket(struct kpool_task *task, int result)
{
	kfree(container_of(task, struct ticket, future.task));
}

static void expect_all_in_turn(struct kunit *test, struct kpool *pool, struct turns *turns)
{
	KUNIT_EXPECT_EQ(test, kpool_flush(pool), 0);
	KUNIT_EXPECT_EQ(test, turns->next, NR_TICKETS);
	KUNIT_EXPECT_EQ(test, turns->out_of_turn, 0);
}

static void a_stream_of_tasks_that_free_themselves_stays_in_order(struct kunit *test)
{
	struct turns *turns = kunit_kzalloc(test, sizeof(*turns), GFP_KERNEL);
	struct kpool *pool = ordered_pool(test, KPOOL_BLOCK);
	int i;

	KUNIT_ASSERT_NOT_NULL(test, turns);
	for (i = 0; i < NR_TICKETS; i++) {
		struct ticket *ticket = kmalloc(sizeof(*ticket), GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, ticket);
		*ticket = (struct ticket){ .turns = turns, .number = i };
		kpool_task_init(&ticket->future.task, take_turn, free_ticket);
		KUNIT_ASSERT_EQ(test, kpool_execute(pool, &ticket->future.task), 0);
	}
	expect_all_in_turn(test, pool, turns);
}

/* The future that was done last, whose worker may not have let go of it yet, is used first. */
static void futures_that_are_reused_at_once_stay_in_order(struct kunit *test)
{
	struct ticket *tickets = kunit_kcalloc(test, 4, sizeof(*tickets), GFP_KERNEL);
	struct turns *turns = kunit_kzalloc(test, sizeof(*turns), GFP_KERNEL);
	struct kpool *pool = ordered_pool(test, KPOOL_ABORT);
	int i;

	KUNIT_ASSERT_TRUE(test, tickets && turns);
	for (i = 0; i < NR_TICKETS; i++) {
		struct ticket *ticket = &tickets[i & 4 ? 3 - i % 4 : i % 4];

		*ticket = (struct ticket){ .turns = turns, .number = i };
		kpool_future_init(&ticket->future, take_turn);
		KUNIT_ASSERT_EQ(test, kpool_submit(pool, &ticket->future), 0);
		if (i % 4 != 3)
			continue;
		KUNIT_ASSERT_EQ(test, kpool_future_get(&ticket->future, GUARD, NULL), 0);
		KUNIT_ASSERT_EQ(test, turns->next, i + 1);
	}
	expect_all_in_turn(test, pool, turns);
}

/* A probe, and what its task's memory is used for before the probe gets it. */
struct tenant {
	struct probe *probe;
	struct kpool_future saved;
	int result;
};

static struct tenant *tenant;

static int hand_over_memory_and_wait(struct kpool_task *task)
{
	struct probe *probe = tenant->probe;

	probe->future = tenant->saved;
	WRITE_ONCE(tenant->result, submit_and_wait(probe));
	return 0;
}

static void a_task_may_wait_for_another_function_at_its_address(struct kunit *test)
{
	struct probe *probe = variant_probe(test, VARIANT_POOL(test, 2, 2, 0));

	tenant = kunit_kzalloc(test, sizeof(*tenant), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, tenant);
	*tenant = (struct tenant){ probe, probe->future, NO_OUTCOME };
	probe->result = 7;
	kpool_task_init(&probe->task, hand_over_memory_and_wait, NULL);
	start(probe);
	AWAIT(test, READ_ONCE(tenant->result) != NO_OUTCOME);
	KUNIT_EXPECT_EQ(test, tenant->result, 7);
	KUNIT_EXPECT_EQ(test, probe->runs, 1);
}

static int never_submitted(struct kpool_task *task)
{
	return 0;
}

static void calls_on_another_function_at_its_address_leave_a_run_alone(struct kunit *test)
{
	struct probe *old = running(test, POOL(test, 1, 1, 0));

	kpool_task_init(&old->task, never_submitted, NULL);
	KUNIT_EXPECT_EQ(test, kpool_wait(old->pool, &old->task, 0), 0);
	KUNIT_EXPECT_FALSE(test, kpool_interrupt(old->pool, &old->task));
	KUNIT_EXPECT_FALSE(test, result_of(new_call(do_cancel_sync, old)));
	release(old);
	KUNIT_EXPECT_EQ(test, do_flush(old), 0);
	EXPECT_RAN(old, 0);
}

static void tasks_submitted_in_their_runs_take_no_room(struct kunit *test)
{
	struct kpool *pool = VARIANT_POOL(test, 3, 3, 2);
	struct probe *again[3], *more[2], *extra = new_probe(test, pool);
	int i;

	for (i = 0; i < 3; i++) {
		again[i] = running(test, pool);
		start(again[i]);
	}
	for (i = 0; i < 2; i++) {
		more[i] = variant_probe(test, pool);
		KUNIT_ASSERT_EQ(test, result_of(new_call(submit_any, more[i])), 0);
		EXPECT_UNTOUCHED(more[i]);
	}
	EXPECT_COUNTS(test, pool, 3, 3, 5);
	KUNIT_EXPECT_EQ(test, kpool_execute_atomic(pool, &extra->task), -EAGAIN);

	for (i = 0; i < 3; i++)
		release(again[i]);
	KUNIT_EXPECT_EQ(test, kpool_flush(pool), 0);
	KUNIT_EXPECT_EQ(test, stats(pool)->completed, 8);
}

/* However their runs and submits interleave. */
static void a_pool_with_room_for_all_its_tasks_never_refuses_one(struct kunit *test)
{
	struct kpool *pool = POOL(test, 3, 3, 2);
	struct probe *probes[5];
	int i, err;

	for (i = 0; i < 5; i++)
		probes[i] = new_probe(test, pool);
	for (i = 0; i < 5000; i++) {
		err = kpool_execute_atomic(pool, &probes[i % 5]->task);
		if (err == -EBUSY)
			cond_resched();
		else
			KUNIT_ASSERT_EQ(test, err, 0);
	}
}

/* That takes the credit away, so a submit asks the pool just as this run ends. */
static int read_counters(struct kpool_task *task)
{
	struct probe *probe = container_of(task, struct probe, task);
	struct kpool_stats counters;

	kpool_get_stats(probe->pool, &counters);
	ndelay(probe->runs++ % 64 * 16);
	return 0;
}

static void resubmit_as_runs_end(struct kunit *test, unsigned int max)
{
	int cpu = cpumask_last(cpu_online_mask), i, err;
	struct kpool *pool = POOL(test, 1, max, 0, .cpumask = cpumask_of(cpu));
	struct probe *probe = new_probe(test, pool);

	stay_on_cpu(test, 0);
	kpool_task_init(&probe->task, read_counters, NULL);
	for (i = 0; i < 500; i++) {
		unsigned long since = jiffies;

		while (kpool_pending(&probe->task) && jiffies - since < GUARD)
			cond_resched();
		ndelay(i % 61 * 16);
		err = kpool_execute_on(pool, cpu, &probe->task);
		KUNIT_ASSERT_EQ_MSG(test, err, 0, "submit %d", i);
	}
	KUNIT_EXPECT_EQ(test, stats(pool)->largest_pool_size, 1);
}

static void a_run_that_has_just_ended_takes_no_room_from_its_own_task(struct kunit *test)
{
	resubmit_as_runs_end(test, 1);
	resubmit_as_runs_end(test, 2);
}

static struct kunit_case cases[] = {
	VARIANT_CASE(a_task_submitted_in_its_run_keeps_its_place),
	VARIANT_CASE(a_new_task_in_the_memory_that_a_done_freed_keeps_its_place),
	VARIANT_CASE(a_task_submitted_again_does_not_pass_the_queue_either),
	KUNIT_CASE(a_stream_of_tasks_that_free_themselves_stays_in_order),
	KUNIT_CASE(futures_that_are_reused_at_once_stay_in_order),
	VARIANT_CASE(a_task_may_wait_for_another_function_at_its_address),
	KUNIT_CASE(calls_on_another_function_at_its_address_leave_a_run_alone),
	VARIANT_CASE(tasks_submitted_in_their_runs_take_no_room),
	KUNIT_CASE(a_pool_with_room_for_all_its_tasks_never_refuses_one),
	KUNIT_CASE(a_run_that_has_just_ended_takes_no_room_from_its_own_task),
	{}
};

SUITE(order, cases);
