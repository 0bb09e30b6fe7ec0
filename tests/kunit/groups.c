// SPDX-License-Identifier: GPL-2.0
/* What holds in every kind of group. Each case runs with each combination of the flags. */

#include <linux/slab.h>

#include "in_irq.h"
#include "teams.h"

static const struct kind {
	const char *name;
	unsigned int flags;
} kinds[] = {
	{ "plain", 0 },
	{ "serial", KPOOL_GROUP_SERIAL },
	{ "in order", KPOOL_GROUP_IN_ORDER },
	{ "collecting", KPOOL_GROUP_COLLECT },
#ifndef CONFIG_KASAN	/* where each pool takes long to make */
	{ "serial, in order", KPOOL_GROUP_SERIAL | KPOOL_GROUP_IN_ORDER },
	{ "serial, collecting", KPOOL_GROUP_SERIAL | KPOOL_GROUP_COLLECT },
	{ "in order, collecting", KPOOL_GROUP_IN_ORDER | KPOOL_GROUP_COLLECT },
#endif
	{ "all three", KPOOL_GROUP_SERIAL | KPOOL_GROUP_IN_ORDER | KPOOL_GROUP_COLLECT },
};

KUNIT_ARRAY_PARAM_DESC(kind, kinds, name);

static unsigned int flags_of(struct kunit *test)
{
	const struct kind *kind = test->param_value;

	return kind->flags;
}

static struct team *team_on(struct kunit *test, struct kpool *pool)
{
	return new_team(test, pool, flags_of(test));
}

/* One worker, at member 0; and members 1 and 2, which fill the queue. */
static struct team *full_team(struct kunit *test, enum kpool_policy policy)
{
	struct team *team = team_on(test, POOL(test, 1, 1, 2, .policy = policy));

	join(team, 1);
	AWAIT(test, team->members[0]->runs);
	join(team, 2);
	EXPECT_COUNTS(test, team->pool, 1, 1, 2);
	return team;
}

static void a_wait_ends_with_the_last_done_and_gives_the_first_error(struct kunit *test)
{
	struct team *team = team_on(test, POOL(test, 1, 1, 8));
	struct probe **members = team->members;
	int i, error = NO_OUTCOME;

	KUNIT_EXPECT_EQ(test, kpool_group_wait(&team->group, -1, NULL), 0);
	members[0]->result = 7;
	members[1]->result = -EIO;
	members[2]->result = -ENOSPC;
	members[3]->held_in_done = true;
	join(team, 4);
	for (i = 0; i < 4; i++)
		release(members[i]);
	AWAIT(test, members[3]->dones);
	for (i = -1; i <= 1; i++)
		KUNIT_EXPECT_EQ(test, kpool_group_wait(&team->group, i, &error), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, error, NO_OUTCOME);

	finish(members[3]);
	KUNIT_EXPECT_EQ(test, do_group_wait(members[0]), 0);
	KUNIT_EXPECT_EQ(test, settle(team), -EIO);
	KUNIT_EXPECT_EQ(test, settle(team), 0);
	for (i = 0; i < 4; i++)
		EXPECT_RAN(members[i], members[i]->result);
	expect_collected(team, "0123");
	EXPECT_COUNTS(test, team->pool, 1, 0, 0);
	KUNIT_EXPECT_EQ(test, stats(team->pool)->completed, 4);
	KUNIT_EXPECT_EQ(test, stats(team->pool)->failed, 2);
}

static void a_wait_is_for_the_tasks_of_the_group_so_far(struct kunit *test)
{
	struct team *team = team_on(test, POOL(test, 3, 3, 8));
	struct call *first, *both;

	running(test, team->pool);
	join(team, 1);
	first = blocked_call(do_group_wait, team->members[0]);
	KUNIT_ASSERT_EQ(test, result_in_irq(do_join_atomic, team->members[1]), 0);
	both = blocked_call(do_group_wait, team->members[0]);
	release(team->members[0]);
	KUNIT_EXPECT_EQ(test, result_of(first), 0);
	KUNIT_EXPECT_FALSE(test, READ_ONCE(both->returned));
	release(team->members[1]);
	KUNIT_EXPECT_EQ(test, result_of(both), 0);
	expect_collected(team, "01");
}

static void a_cancel_ends_what_has_not_begun(struct kunit *test)
{
	struct team *team = full_team(test, KPOOL_ABORT);
	struct probe **members = team->members;

	members[0]->result = 3;
	KUNIT_EXPECT_EQ(test, kpool_group_cancel(&team->group, false), 2);
	KUNIT_EXPECT_EQ(test, kpool_group_cancel(&team->group, false), 0);
	EXPECT_COUNTS(test, team->pool, 1, 1, 0);
	KUNIT_EXPECT_EQ(test, settle(team), -ECANCELED);
	EXPECT_RAN(members[0], 3);
	EXPECT_DROPPED(members[1], -ECANCELED);
	EXPECT_DROPPED(members[2], -ECANCELED);
	KUNIT_EXPECT_EQ(test, stats(team->pool)->cancelled, 2);
	if (team->flags & KPOOL_GROUP_IN_ORDER)
		expect_done_order(team, "012");
	expect_collected(team, "0");

	/* The group goes on, and this time the one that runs is interrupted. */
	members[1]->held = true;
	KUNIT_ASSERT_EQ(test, do_join(members[1]), 0);
	AWAIT(test, members[1]->runs);
	submitted(test, team->pool);
	KUNIT_EXPECT_EQ(test, kpool_group_cancel(&team->group, true), 0);
	KUNIT_EXPECT_EQ(test, do_group_wait(members[1]), 0);
	KUNIT_EXPECT_EQ(test, members[1]->outcome, -EINTR);
	KUNIT_EXPECT_EQ(test, stats(team->pool)->cancelled, 2);
	expect_collected(team, "1");
}

static void one_task_is_cancelled_like_any_other(struct kunit *test)
{
	struct team *team = team_on(test, POOL(test, 1, 1, 8));
	struct probe **members = team->members, *outsider = running(test, team->pool);
	struct call *first, *all;

	join(team, 1);
	first = blocked_call(do_group_wait, members[0]);
	join(team, 4);
	all = blocked_call(do_group_wait, members[0]);
	KUNIT_EXPECT_TRUE(test, kpool_cancel(team->pool, &members[4]->task));
	KUNIT_EXPECT_TRUE(test, kpool_cancel_sync(NULL, &members[2]->task));
	KUNIT_EXPECT_TRUE(test, kpool_disable(team->pool, &members[0]->task));
	KUNIT_EXPECT_EQ(test, result_of(first), 0);
	KUNIT_EXPECT_EQ(test, do_join(members[0]), -ECANCELED);
	EXPECT_COUNTS(test, team->pool, 1, 1, 2);
	KUNIT_EXPECT_FALSE(test, READ_ONCE(all->returned));

	release(outsider);
	KUNIT_EXPECT_EQ(test, settle(team), 0);
	KUNIT_EXPECT_EQ(test, result_of(all), 0);
	EXPECT_UNTOUCHED(members[0]);
	EXPECT_UNTOUCHED(members[2]);
	EXPECT_UNTOUCHED(members[4]);
	expect_done_order(team, "13");
	expect_collected(team, "13");
}

static void abort_refuses_and_block_waits(struct kunit *test)
{
	struct team *team = full_team(test, KPOOL_ABORT);
	struct probe **members = team->members;
	struct call *call;

	KUNIT_EXPECT_EQ(test, do_join(members[3]), -EAGAIN);
	KUNIT_EXPECT_EQ(test, do_execute(members[3]), -EAGAIN);
	KUNIT_ASSERT_EQ(test, RETUNE(team->pool, KPOOL_SET_POLICY, .policy = KPOOL_BLOCK), 0);
	KUNIT_EXPECT_EQ(test, do_join_atomic(members[3]), -EAGAIN);
	KUNIT_EXPECT_EQ(test, result_when_killed(blocked_call(do_join, members[3])), -EINTR);
	KUNIT_EXPECT_EQ(test, stats(team->pool)->rejected, 4);

	call = blocked_call(do_join, members[3]);
	release(members[0]);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
	EXPECT_COUNTS(test, team->pool, 1, 1, 2);
	KUNIT_EXPECT_EQ(test, settle(team), 0);
	expect_done_order(team, "0123");
	expect_collected(team, "0123");
}

static void a_discarded_task_has_its_outcome_in_the_group(struct kunit *test)
{
	struct team *team = full_team(test, KPOOL_DISCARD);

	if (team->flags & KPOOL_GROUP_IN_ORDER) {
		KUNIT_EXPECT_EQ(test, do_join(team->members[3]), -EAGAIN);
		KUNIT_EXPECT_EQ(test, settle(team), 0);
		expect_collected(team, "012");
		return;
	}
	join(team, 1);
	KUNIT_ASSERT_EQ(test, RETUNE(team->pool, KPOOL_SET_POLICY, .policy = KPOOL_DISCARD_OLDEST), 0);
	join(team, 1);
	EXPECT_COUNTS(test, team->pool, 1, 1, 2);
	KUNIT_EXPECT_EQ(test, stats(team->pool)->discarded, 2);

	KUNIT_EXPECT_EQ(test, settle(team), -ENOBUFS);
	EXPECT_DROPPED(team->members[1], -ENOBUFS);
	EXPECT_DROPPED(team->members[3], -ENOBUFS);
	EXPECT_RAN(team->members[4], 0);
	expect_done_order(team, "31024");
	expect_collected(team, "31024");
}

static void the_caller_runs_a_task_unless_it_must_wait_its_turn(struct kunit *test)
{
	struct team *team = full_team(test, KPOOL_CALLER_RUNS), *empty = team_on(test, team->pool);
	const char *order = "3012";
	struct probe *extra = team->members[3];

	release(empty->members[0]);
	join(empty, 1);
	KUNIT_EXPECT_PTR_EQ(test, empty->members[0]->thread, current);
	expect_collected(empty, "0");

	release(extra);
	if (team->flags & (KPOOL_GROUP_SERIAL | KPOOL_GROUP_IN_ORDER)) {
		KUNIT_EXPECT_EQ(test, do_join(extra), -EAGAIN);
		order = "012";
	} else {
		join(team, 1);
		KUNIT_EXPECT_PTR_EQ(test, extra->thread, current);
	}
	KUNIT_EXPECT_EQ(test, settle(team), 0);
	KUNIT_EXPECT_EQ(test, stats(team->pool)->caller_ran, 1 + extra->runs);
	expect_done_order(team, order);
	expect_collected(team, order);
}

static void a_flush_and_a_shutdown_see_every_task_through(struct kunit *test)
{
	struct team *team = full_team(test, KPOOL_ABORT);
	struct probe **members = team->members;
	struct call *flush = blocked_call(do_flush, members[0]);

	kpool_shutdown(team->pool);
	KUNIT_EXPECT_EQ(test, do_join(members[3]), -ESHUTDOWN);
	finish(members[0]);
	finish(members[1]);
	AWAIT(test, members[2]->runs);
	KUNIT_EXPECT_FALSE(test, READ_ONCE(flush->returned));
	release(members[2]);
	KUNIT_EXPECT_EQ(test, result_of(flush), 0);
	EXPECT_RAN(members[2], 0);
	KUNIT_EXPECT_EQ(test, do_await_termination(members[0]), 0);
	expect_collected(team, "012");
}

static void a_stop_ends_the_tasks_in_order(struct kunit *test)
{
	struct team *team = full_team(test, KPOOL_ABORT);
	const char *order = team->flags & KPOOL_GROUP_IN_ORDER ? "012" : "120";

	team->members[0]->stubborn = true;
	KUNIT_EXPECT_EQ(test, kpool_shutdown_now(team->pool), 2);
	KUNIT_EXPECT_EQ(test, settle(team), -ECANCELED);
	EXPECT_DROPPED(team->members[1], -ECANCELED);
	EXPECT_DROPPED(team->members[2], -ECANCELED);
	KUNIT_EXPECT_EQ(test, stats(team->pool)->cancelled, 2);
	expect_done_order(team, order);
	expect_collected(team, order);
}

static void misuse_gives_an_error(struct kunit *test)
{
	struct team *team = team_on(test, POOL(test, 4, 4, 8)), *other = team_on(test, team->pool);
	struct probe **members = team->members, *timed = new_probe(test, team->pool);

	members[0]->body = do_group_wait;
	members[0]->after = team->flags & KPOOL_GROUP_COLLECT ? do_next : do_group_wait;
	join(team, 1);
	KUNIT_EXPECT_EQ(test, settle(team), -EDEADLK);
	KUNIT_EXPECT_EQ(test, members[0]->after_result, -EDEADLK);
	expect_collected(team, "0");

	KUNIT_ASSERT_EQ(test, kpool_schedule(team->pool, &timed->delayed, HOUR), 0);
	KUNIT_EXPECT_EQ(test, kpool_group_execute(&team->group, &timed->task), -EXDEV);

	resize(test, team->pool, 1, 1);
	running(test, team->pool);
	join(team, 1);
	KUNIT_EXPECT_EQ(test, do_join(members[1]), -EBUSY);
	KUNIT_EXPECT_EQ(test, do_execute(members[1]), -EBUSY);
	KUNIT_EXPECT_EQ(test, kpool_group_execute(&other->group, &members[1]->task), -EXDEV);
	KUNIT_EXPECT_EQ(test, kpool_schedule(team->pool, &members[1]->delayed, 0), -EXDEV);
	start(members[2]);
	KUNIT_EXPECT_EQ(test, do_join(members[2]), -EXDEV);
	members[3]->task.run = NULL;
	KUNIT_EXPECT_EQ(test, do_join(members[3]), -EINVAL);
	KUNIT_EXPECT_EQ(test, kpool_group_wait(&other->group, 0, NULL), 0);
	EXPECT_COUNTS(test, team->pool, 1, 1, 2);
}

static int join_and_wait(struct probe *probe)
{
	return do_join(probe) ?: do_group_wait(probe);
}

static void a_worker_may_wait_for_a_group_unless_it_is_the_last(struct kunit *test)
{
	struct team *team = team_on(test, POOL(test, 1, 1, 8));

	settle(team);
	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, team->pool, join_and_wait, team->members[0])),
			-EDEADLK);
	resize(test, team->pool, 1, 2);
	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, team->pool, join_and_wait, team->members[1])), 0);
	EXPECT_RAN(team->members[1], 0);
}

static int join_and_wait_once(struct probe *probe)
{
	probe->body = NULL;
	return probe->after_result = join_and_wait(probe);
}

/* Behind another, a serial group holds it. */
static void a_task_that_has_joined_in_its_run_cannot_wait_for_the_group(struct kunit *test)
{
	struct kpool *pool = POOL(test, 3, 3, 8);
	int ahead;

	for (ahead = 0; ahead < 2; ahead++) {
		struct team *team = team_on(test, pool);
		struct probe *late = team->members[1];

		join(team, ahead);
		late->body = join_and_wait_once;
		release(late);
		KUNIT_ASSERT_EQ(test, do_execute(late), 0);
		AWAIT(test, late->dones);
		KUNIT_EXPECT_EQ(test, settle(team), 0);
		KUNIT_EXPECT_EQ(test, late->after_result, -EDEADLK);
		KUNIT_EXPECT_EQ(test, late->runs, 2);
		while (do_next(late) >= 0)
			;
	}
}

/* One thread's stream of tasks, each of which is freed as soon as it may be. */
struct stream {
	struct kpool_group group;
	struct kunit *test;
	unsigned int flags;
	atomic_t inside, dones;
};

struct item {
	struct kpool_task task;
	struct stream *stream;
	int number;
};

#define STREAM_LENGTH 100

static int item_run(struct kpool_task *task)
{
	struct item *item = container_of(task, struct item, task);
	struct stream *stream = item->stream;

	if (stream->flags & KPOOL_GROUP_SERIAL)
		KUNIT_EXPECT_EQ(stream->test, atomic_inc_return(&stream->inside), 1);
	if (item->number % 8 == 1)
		fsleep(20);
	return item->number;
}

static void item_done(struct kpool_task *task, int number)
{
	struct item *item = container_of(task, struct item, task);
	struct stream *stream = item->stream;
	int before = atomic_fetch_inc(&stream->dones);

	atomic_dec(&stream->inside);
	if (stream->flags & (KPOOL_GROUP_SERIAL | KPOOL_GROUP_IN_ORDER))
		KUNIT_EXPECT_EQ(stream->test, number, before);
	if (!(stream->flags & KPOOL_GROUP_COLLECT))
		kfree(item);
}

/* Returns how many dones were called. */
static int run_stream(struct probe *probe)
{
	struct stream stream = { .test = probe->test, .flags = flags_of(probe->test) };
	struct kpool_task *task;
	int i;

	kpool_group_init(&stream.group, probe->pool, stream.flags);
	for (i = 0; i < STREAM_LENGTH; i++) {
		struct item *item = kmalloc(sizeof(*item), GFP_KERNEL | __GFP_NOFAIL);

		*item = (struct item){ KPOOL_TASK_INIT(item_run, item_done), &stream, i };
		if (kpool_group_execute(&stream.group, &item->task))
			kfree(item);
	}
	while (!IS_ERR_OR_NULL(task = kpool_group_next(&stream.group, MAX_SCHEDULE_TIMEOUT, NULL)))
		kfree(container_of(task, struct item, task));
	return kpool_group_wait(&stream.group, MAX_SCHEDULE_TIMEOUT, NULL) ?: atomic_read(&stream.dones);
}

static void groups_share_a_pool_that_is_too_small_for_them(struct kunit *test)
{
	struct probe *probe = new_probe(test, POOL(test, 3, 3, 2, .policy = KPOOL_BLOCK));
	struct call *calls[3];
	int i;

	for (i = 0; i < ARRAY_SIZE(calls); i++)
		calls[i] = new_call(run_stream, probe);
	for (i = 0; i < ARRAY_SIZE(calls); i++)
		KUNIT_EXPECT_EQ(test, result_of(calls[i]), STREAM_LENGTH);
	EXPECT_COUNTS(test, probe->pool, 3, 0, 0);
	KUNIT_EXPECT_EQ(test, stats(probe->pool)->completed, ARRAY_SIZE(calls) * STREAM_LENGTH);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(a_wait_ends_with_the_last_done_and_gives_the_first_error, kind_gen_params),
	KUNIT_CASE_PARAM(a_wait_is_for_the_tasks_of_the_group_so_far, kind_gen_params),
	KUNIT_CASE_PARAM(a_cancel_ends_what_has_not_begun, kind_gen_params),
	KUNIT_CASE_PARAM(one_task_is_cancelled_like_any_other, kind_gen_params),
	KUNIT_CASE_PARAM(abort_refuses_and_block_waits, kind_gen_params),
	KUNIT_CASE_PARAM(a_discarded_task_has_its_outcome_in_the_group, kind_gen_params),
	KUNIT_CASE_PARAM(the_caller_runs_a_task_unless_it_must_wait_its_turn, kind_gen_params),
	KUNIT_CASE_PARAM(a_flush_and_a_shutdown_see_every_task_through, kind_gen_params),
	KUNIT_CASE_PARAM(a_stop_ends_the_tasks_in_order, kind_gen_params),
	KUNIT_CASE_PARAM(misuse_gives_an_error, kind_gen_params),
	KUNIT_CASE_PARAM(a_worker_may_wait_for_a_group_unless_it_is_the_last, kind_gen_params),
	KUNIT_CASE_PARAM(a_task_that_has_joined_in_its_run_cannot_wait_for_the_group, kind_gen_params),
	KUNIT_CASE_PARAM(groups_share_a_pool_that_is_too_small_for_them, kind_gen_params),
	{}
};

SUITE(groups, cases);
