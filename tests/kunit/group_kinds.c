// SPDX-License-Identifier: GPL-2.0
/* What each flag of a group adds. */

#include "teams.h"

static void a_serial_task_waits_for_the_done_before_it_and_holds_no_worker(struct kunit *test)
{
	struct team *team = new_team(test, POOL(test, 2, 2, 3), KPOOL_GROUP_SERIAL);
	struct probe **members = team->members;
	int i;

	members[0]->held_in_done = true;
	kpool_task_set_priority(&members[3]->task, KPOOL_PRIORITY_HIGH);
	join(team, 4);
	KUNIT_EXPECT_EQ(test, do_join(members[4]), -EAGAIN);
	KUNIT_EXPECT_EQ(test, outcome_of(new_probe(test, team->pool)), 0);
	EXPECT_COUNTS(test, team->pool, 2, 1, 3);

	release(members[0]);
	AWAIT(test, members[0]->dones);
	KUNIT_EXPECT_EQ(test, outcome_of(new_probe(test, team->pool)), 0);
	EXPECT_COUNTS(test, team->pool, 2, 0, 3);
	KUNIT_EXPECT_EQ(test, settle(team), 0);
	for (i = 1; i < 4; i++)
		KUNIT_EXPECT_GT(test, members[i]->run_order, members[i - 1]->done_order);
}

static void without_a_queue_a_serial_submit_waits_until_the_group_is_empty(struct kunit *test)
{
	struct team *team = new_team(test, POOL(test, 2, 2, 0, .policy = KPOOL_BLOCK), KPOOL_GROUP_SERIAL);
	struct probe *first = team->members[0];
	struct call *call;

	use_one_queue(test);
	running(test, team->pool);
	first->held_in_done = true;
	release(first);
	KUNIT_ASSERT_EQ(test, do_join(first), 0);
	AWAIT(test, first->dones);
	call = blocked_call(do_join, team->members[1]);

	/* By then the pool's timer has stopped, and cannot make up for a missed event. */
	msleep(100);
	KUNIT_EXPECT_FALSE(test, READ_ONCE(call->returned));
	finish(first);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
}

static void other_tasks_runs_do_not_let_a_stuck_serial_group_grow(struct kunit *test)
{
	struct team *team = new_team(test, POOL(test, 2, 2, 1, .policy = KPOOL_BLOCK), KPOOL_GROUP_SERIAL);
	struct probe *other = new_probe(test, team->pool);
	struct call *calls[3];
	int i;

	join(team, 2);
	AWAIT(test, team->members[0]->runs);
	for (i = 0; i < ARRAY_SIZE(calls); i++)
		calls[i] = blocked_call(do_join, team->members[2 + i]);
	for (i = 0; i < 20; i++)
		outcome_of(other);
	/* The first has had its turn. */
	KUNIT_EXPECT_EQ(test, stats(team->pool)->queued, 2);
	KUNIT_EXPECT_EQ(test, settle(team), 0);
	for (i = 0; i < ARRAY_SIZE(calls); i++)
		KUNIT_EXPECT_EQ(test, result_of(calls[i]), 0);
}

static void serial_groups_run_beside_each_other(struct kunit *test)
{
	struct kpool *pool = POOL(test, 0, 3, 8, .flags = KPOOL_EAGER);
	struct team *teams[3];
	int i;

	for (i = 0; i < ARRAY_SIZE(teams); i++) {
		teams[i] = new_team(test, pool, KPOOL_GROUP_SERIAL);
		join(teams[i], 2);
		AWAIT(test, teams[i]->members[0]->runs);
		EXPECT_COUNTS(test, pool, i + 1, i + 1, i + 1);
	}
	KUNIT_EXPECT_EQ(test, settle(teams[1]), 0);
	EXPECT_COUNTS(test, pool, 3, 2, 2);
}

static void a_running_serial_task_goes_to_the_end_when_it_is_submitted_again(struct kunit *test)
{
	struct team *team = new_team(test, POOL(test, 2, 2, 1), KPOOL_GROUP_SERIAL);

	join(team, 2);
	AWAIT(test, team->members[0]->runs);
	KUNIT_EXPECT_EQ(test, do_join(team->members[0]), 0);
	KUNIT_EXPECT_EQ(test, do_join(team->members[0]), -EBUSY);
	KUNIT_EXPECT_EQ(test, settle(team), 0);
	KUNIT_EXPECT_EQ(test, team->members[0]->dones, 2);
	expect_done_order(team, "10");
}

static void a_cancel_takes_the_second_submit_of_a_running_task(struct kunit *test)
{
	static const unsigned int kinds[] = { 0, KPOOL_GROUP_SERIAL };
	struct kpool *pool = POOL(test, 2, 2, 2);
	int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct team *team = new_team(test, pool, kinds[i]);
		struct probe *twice = team->members[0];

		join(team, 1);
		AWAIT(test, twice->runs);
		KUNIT_ASSERT_EQ(test, do_join(twice), 0);
		KUNIT_EXPECT_EQ(test, kpool_group_cancel(&team->group, false), 1);
		KUNIT_EXPECT_EQ(test, settle(team), -ECANCELED);
		KUNIT_EXPECT_EQ(test, twice->runs, 1);
		KUNIT_EXPECT_EQ(test, twice->dones, 2);
		KUNIT_EXPECT_EQ(test, twice->outcome, -ECANCELED);
	}
}

static void a_task_cannot_wait_for_one_that_is_behind_it(struct kunit *test)
{
	static const unsigned int kinds[] = { 0, KPOOL_GROUP_SERIAL, KPOOL_GROUP_IN_ORDER };
	struct kpool *pool = POOL(test, 3, 3, 2);
	int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct team *team = new_team(test, pool, kinds[i]);

		join(team, 2);
		team->members[0]->body = do_wait;
		team->members[0]->target = team->members[1];
		KUNIT_EXPECT_EQ(test, settle(team), kinds[i] ? -EDEADLK : 0);
	}
}

static int join_ahead_and_wait(struct probe *probe)
{
	struct team *team = probe->data;

	probe->body = NULL;
	return probe->after_result = do_join(probe) ?: do_join(team->members[1]) ?: do_wait(team->members[1]);
}

static void nor_for_one_behind_its_own_next_run(struct kunit *test)
{
	struct team *team = new_team(test, FIFO_POOL(test, 2, 2, 2), KPOOL_GROUP_SERIAL);
	struct probe *twice = team->members[0];

	twice->body = join_ahead_and_wait;
	release(twice);
	KUNIT_ASSERT_EQ(test, do_execute(twice), 0);
	AWAIT(test, twice->dones);
	KUNIT_EXPECT_EQ(test, twice->after_result, -EDEADLK);
	KUNIT_EXPECT_EQ(test, settle(team), 0);
}

#define LONG_GROUP 4096

static int do_nothing(struct kpool_task *task)
{
	return 0;
}

/* Returns the first answer that is not -EDEADLK, or that once it is told to stop. */
static int keep_waiting_for_the_last(struct probe *probe)
{
	int err;

	do
		err = kpool_wait(probe->pool, probe->data, 0);
	while (err == -EDEADLK && !READ_ONCE(probe->result) && !test_is_over(probe->test));
	return err;
}

static void the_search_of_a_long_group_lets_others_have_the_cpu(struct kunit *test)
{
	struct kpool *pool = POOL(test, 2, 2, LONG_GROUP, .cpumask = cpumask_of(0));
	struct kpool_task *tasks = kunit_kcalloc(test, LONG_GROUP, sizeof(*tasks), GFP_KERNEL);
	struct team *team = new_team(test, pool, KPOOL_GROUP_IN_ORDER);
	struct probe *second = team->members[1];
	int i;

	KUNIT_ASSERT_NOT_NULL(test, tasks);
	join(team, 2);
	for (i = 0; i < LONG_GROUP; i++) {
		kpool_task_init(&tasks[i], do_nothing, NULL);
		KUNIT_ASSERT_EQ(test, kpool_group_execute(&team->group, &tasks[i]), 0);
	}
	second->body = keep_waiting_for_the_last;
	second->data = &tasks[LONG_GROUP - 1];
	release(second);

	/* The search keeps its place in that list, and runs on this CPU. */
	AWAIT(test, data_race(!list_empty(&team->group.waiters)));
	WRITE_ONCE(second->result, 1);
	KUNIT_EXPECT_EQ(test, settle(team), -EDEADLK);
}

/* Member 0 is running; 2 and then 1 have run, and wait for their dones. */
static struct team *overtaken_team(struct kunit *test)
{
	struct team *team = new_team(test, POOL(test, 3, 3, 1), KPOOL_GROUP_IN_ORDER);
	int i;

	join(team, 3);
	for (i = 0; i < 3; i++) {
		team->members[i]->result = i;
		AWAIT(test, team->members[i]->runs);
	}
	for (i = 1; i < 3; i++) {
		release(team->members[3 - i]);
		AWAIT(test, stats(team->pool)->completed == i);
	}
	return team;
}

static void dones_come_in_order_whatever_ends_first(struct kunit *test)
{
	struct team *team = overtaken_team(test);
	struct probe **members = team->members;
	struct call *wait = blocked_call(do_wait, members[2]);
	struct call *cancel = blocked_call(do_cancel_sync, members[1]);
	int i;

	EXPECT_COUNTS(test, team->pool, 3, 1, 0);
	KUNIT_EXPECT_EQ(test, members[1]->dones + members[2]->dones, 0);
	KUNIT_EXPECT_EQ(test, do_join(members[0]), -EBUSY);
	KUNIT_EXPECT_EQ(test, do_join(members[2]), -EBUSY);
	KUNIT_EXPECT_FALSE(test, kpool_cancel(team->pool, &members[2]->task));
	KUNIT_EXPECT_EQ(test, kpool_group_cancel(&team->group, false), 0);

	release(members[0]);
	KUNIT_EXPECT_EQ(test, result_of(wait), 0);
	KUNIT_EXPECT_EQ(test, result_of(cancel), false);
	for (i = 0; i < 3; i++)
		EXPECT_RAN(members[i], i);
	expect_done_order(team, "012");
}

static void a_task_that_waits_for_its_done_takes_room(struct kunit *test)
{
	struct team *team = overtaken_team(test);
	struct call *call, *flush;

	release(team->members[3]);
	join(team, 1);
	AWAIT(test, stats(team->pool)->completed == 3);
	KUNIT_EXPECT_EQ(test, do_join(team->members[4]), -EAGAIN);
	KUNIT_ASSERT_EQ(test, RETUNE(team->pool, KPOOL_SET_POLICY, .policy = KPOOL_BLOCK), 0);
	flush = blocked_call(do_flush, team->members[0]);
	call = blocked_call(do_join, team->members[4]);

	release(team->members[0]);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
	KUNIT_EXPECT_EQ(test, result_of(flush), 0);
	EXPECT_RAN(team->members[3], 0);
	KUNIT_EXPECT_EQ(test, settle(team), 0);
	expect_done_order(team, "01234");
}

static void no_policy_lets_dones_wait_beyond_the_bounds(struct kunit *test)
{
	struct team *team = overtaken_team(test);
	enum kpool_policy policy;

	release(team->members[3]);
	release(team->members[4]);
	join(team, 1);
	AWAIT(test, stats(team->pool)->completed == 3);
	for (policy = KPOOL_ABORT; policy < KPOOL_BLOCK; policy++) {
		KUNIT_ASSERT_EQ(test, RETUNE(team->pool, KPOOL_SET_POLICY, .policy = policy), 0);
		KUNIT_EXPECT_EQ_MSG(test, do_join(team->members[4]), -EAGAIN, "policy %d", policy);
	}
	KUNIT_EXPECT_EQ(test, settle(team), 0);
	EXPECT_UNTOUCHED(team->members[4]);
}

static void an_in_order_task_is_pushed_out_only_if_that_makes_room(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 1, 1, 2, .policy = KPOOL_DISCARD_OLDEST);
	struct team *team = new_team(test, pool, KPOOL_GROUP_IN_ORDER);
	struct probe *outsider = running(test, pool), *next;

	join(team, 2);
	stay_on_cpu(test, cpumask_first(cpu_online_mask));
	next = submitted(test, pool);
	EXPECT_DROPPED(team->members[0], -ENOBUFS);
	KUNIT_ASSERT_TRUE(test, kpool_cancel(pool, &next->task));

	join(team, 1);
	finish(outsider);
	AWAIT(test, team->members[1]->runs);
	join(team, 1);
	next = submitted(test, pool);
	EXPECT_DROPPED(next, -ENOBUFS);
	KUNIT_EXPECT_EQ(test, settle(team), -ENOBUFS);
	EXPECT_RAN(team->members[2], 0);
	expect_done_order(team, "0123");
}

/* The group's second task has the slot of a worker that is in a done, until the new one passes it. */
static void a_task_that_passes_an_in_order_one_still_pushes_out_the_oldest(struct kunit *test)
{
	struct kpool *pool = FIFO_POOL(test, 2, 2, 1, .policy = KPOOL_DISCARD_OLDEST);
	struct team *team = new_team(test, pool, KPOOL_GROUP_IN_ORDER);
	struct probe *in_done = new_probe(test, pool), *urgent = new_probe(test, pool), *oldest;

	KUNIT_ASSERT_EQ(test, do_join(team->members[0]), 0);
	AWAIT(test, team->members[0]->runs);
	in_done->held_in_done = true;
	start(in_done);
	AWAIT(test, in_done->dones);
	KUNIT_ASSERT_EQ(test, do_join(team->members[1]), 0);
	oldest = submitted(test, pool);
	kpool_task_set_priority(&urgent->task, KPOOL_PRIORITY_HIGH);
	start(urgent);
	EXPECT_DROPPED(oldest, -ENOBUFS);
	EXPECT_COUNTS(test, pool, 2, 2, 1);
	finish(in_done);
	KUNIT_EXPECT_EQ(test, settle(team), 0);
}

static void a_task_that_has_run_keeps_its_result_through_a_stop(struct kunit *test)
{
	struct team *team = overtaken_team(test);

	KUNIT_EXPECT_EQ(test, kpool_shutdown_now(team->pool), 0);
	KUNIT_EXPECT_EQ(test, do_await_termination(team->members[0]), 0);
	EXPECT_RAN(team->members[0], -EINTR);
	EXPECT_RAN(team->members[2], 2);
	expect_done_order(team, "012");
}

static void the_task_that_other_dones_wait_for_cannot_be_taken_back(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 3);
	struct team *team = new_team(test, pool, KPOOL_GROUP_IN_ORDER);
	struct probe *outsider = running(test, pool), *between;

	kpool_task_set_priority(&team->members[0]->task, KPOOL_PRIORITY_LOW);
	release(team->members[1]);
	join(team, 2);
	/* On the group's queue, this holds the worker between the second task and the first. */
	stay_on_cpu(test, cpumask_first(cpu_online_mask));
	between = submitted_held(test, pool);
	finish(outsider);
	AWAIT(test, between->runs);
	KUNIT_EXPECT_EQ(test, team->members[1]->runs, 1);
	KUNIT_EXPECT_FALSE(test, kpool_cancel(pool, &team->members[0]->task));

	/* The group's cancel can, since it calls dones. */
	KUNIT_EXPECT_EQ(test, kpool_group_cancel(&team->group, false), 1);
	EXPECT_DROPPED(team->members[0], -ECANCELED);
	EXPECT_RAN(team->members[1], 0);
	expect_done_order(team, "01");
}

static void an_in_order_task_may_join_again_from_its_done(struct kunit *test)
{
	struct team *team = overtaken_team(test);
	struct probe *again = team->members[1];

	again->after = do_join;
	again->held = true;
	release(team->members[0]);
	AWAIT(test, again->runs == 2);
	again->after = NULL;
	KUNIT_EXPECT_EQ(test, settle(team), 0);
	expect_done_order(team, "021");
}

static void next_gives_each_task_once_as_it_ends(struct kunit *test)
{
	struct team *team = new_team(test, POOL(test, 3, 3, 0), KPOOL_GROUP_COLLECT);
	struct probe **members = team->members;
	struct call *calls[3];
	int i, sum = 0;

	KUNIT_EXPECT_NULL(test, kpool_group_next(&team->group, GUARD, NULL));
	members[0]->result = 100;
	members[1]->result = 10;
	members[2]->result = -EIO;
	members[2]->task.done = NULL;
	join(team, 3);
	for (i = -1; i <= 1; i++)
		KUNIT_EXPECT_EQ(test, PTR_ERR(kpool_group_next(&team->group, i, NULL)), -ETIMEDOUT);

	finish(members[2]);
	KUNIT_EXPECT_EQ(test, do_join(members[2]), -EBUSY);
	KUNIT_EXPECT_FALSE(test, kpool_cancel_sync(team->pool, &members[2]->task));
	EXPECT_COUNTS(test, team->pool, 3, 2, 0);
	KUNIT_EXPECT_EQ(test, do_next(members[0]), -EIO);

	/* Two tasks for three readers: the last hears that there is none left. */
	for (i = 0; i < ARRAY_SIZE(calls); i++)
		calls[i] = blocked_call(do_next, members[0]);
	release(members[1]);
	release(members[0]);
	for (i = 0; i < ARRAY_SIZE(calls); i++)
		sum += result_of(calls[i]);
	KUNIT_EXPECT_EQ(test, sum, 110 - ENOENT);
}

static void next_ends_when_the_last_task_is_cancelled(struct kunit *test)
{
	struct team *team = new_team(test, POOL(test, 1, 1, 2), KPOOL_GROUP_COLLECT);
	struct call *call;

	running(test, team->pool);
	join(team, 1);
	call = blocked_call(do_next, team->members[0]);
	KUNIT_EXPECT_TRUE(test, kpool_cancel(team->pool, &team->members[0]->task));
	KUNIT_EXPECT_EQ(test, result_of(call), -ENOENT);

	join(team, 2);
	call = blocked_call(do_next, team->members[0]);
	KUNIT_EXPECT_EQ(test, kpool_group_cancel(&team->group, true), 2);
	KUNIT_EXPECT_EQ(test, result_of(call), -ENOENT);
}

static void a_waiter_outlives_the_pool(struct kunit *test)
{
	struct team *team = new_team(test, POOL(test, 1, 1, 2), KPOOL_GROUP_COLLECT);
	struct call *wait, *next, *destroy;

	join(team, 1);
	wait = blocked_call(do_group_wait, team->members[0]);
	next = blocked_call(do_next, team->members[0]);
	destroy = blocked_call(do_destroy, team->members[0]);
	release(team->members[0]);
	KUNIT_EXPECT_EQ(test, result_of(destroy), 0);
	KUNIT_EXPECT_EQ(test, result_of(wait), 0);
	KUNIT_EXPECT_EQ(test, result_of(next), 0);
}

static void a_done_that_was_held_back_may_submit_its_task_to_a_full_pool(struct kunit *test)
{
	struct team *team = overtaken_team(test);
	struct probe *second = team->members[1];

	second->held_in_done = true;
	second->after = do_execute;
	release(team->members[0]);
	AWAIT(test, second->dones);
	while (!do_execute(held_probe(test, team->pool)))
		;
	WRITE_ONCE(second->held_in_done, false);
	release(second);
	AWAIT(test, READ_ONCE(second->after_result) != NO_OUTCOME);
	KUNIT_EXPECT_EQ(test, second->after_result, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_done_that_was_held_back_may_submit_its_task_to_a_full_pool),
	KUNIT_CASE(a_serial_task_waits_for_the_done_before_it_and_holds_no_worker),
	KUNIT_CASE(without_a_queue_a_serial_submit_waits_until_the_group_is_empty),
	KUNIT_CASE(other_tasks_runs_do_not_let_a_stuck_serial_group_grow),
	KUNIT_CASE(serial_groups_run_beside_each_other),
	KUNIT_CASE(a_running_serial_task_goes_to_the_end_when_it_is_submitted_again),
	KUNIT_CASE(a_cancel_takes_the_second_submit_of_a_running_task),
	KUNIT_CASE(a_task_cannot_wait_for_one_that_is_behind_it),
	KUNIT_CASE(nor_for_one_behind_its_own_next_run),
	KUNIT_CASE(the_search_of_a_long_group_lets_others_have_the_cpu),
	KUNIT_CASE(dones_come_in_order_whatever_ends_first),
	KUNIT_CASE(a_task_that_waits_for_its_done_takes_room),
	KUNIT_CASE(no_policy_lets_dones_wait_beyond_the_bounds),
	KUNIT_CASE(an_in_order_task_is_pushed_out_only_if_that_makes_room),
	KUNIT_CASE(a_task_that_passes_an_in_order_one_still_pushes_out_the_oldest),
	KUNIT_CASE(a_task_that_has_run_keeps_its_result_through_a_stop),
	KUNIT_CASE(the_task_that_other_dones_wait_for_cannot_be_taken_back),
	KUNIT_CASE(an_in_order_task_may_join_again_from_its_done),
	KUNIT_CASE(next_gives_each_task_once_as_it_ends),
	KUNIT_CASE(next_ends_when_the_last_task_is_cancelled),
	KUNIT_CASE(a_waiter_outlives_the_pool),
	{}
};

SUITE(group_kinds, cases);
