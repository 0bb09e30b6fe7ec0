// SPDX-License-Identifier: GPL-2.0
/* Waits for a group's tasks, from a done that a stop has called. */

#include "teams.h"

/* Stops a pool in which two members run and one is queued, behind a task with this @done. */
static struct call *stop_with_done(struct kunit *test, unsigned int flags, action_t done, int member)
{
	struct team *team = new_team(test, FIFO_POOL(test, 2, 2, 2), flags);
	struct probe *dropped = new_probe(test, team->pool);
	int i;

	for (i = 0; i < 2; i++) {
		team->members[i]->stubborn = true;
		KUNIT_ASSERT_EQ(test, do_join(team->members[i]), 0);
		AWAIT(test, team->members[i]->runs);
	}
	dropped->after = done;
	dropped->target = team->members[member];
	start(dropped);
	KUNIT_ASSERT_EQ(test, do_join(team->members[2]), 0);
	return new_call(do_shutdown_now, dropped);
}

static void a_done_in_a_stop_waits_out_a_member_that_runs(struct kunit *test)
{
	static const unsigned int kinds[] = { KPOOL_GROUP_COLLECT, KPOOL_GROUP_IN_ORDER };
	int i;

	for (i = 0; i < 2 * ARRAY_SIZE(kinds); i++) {
		struct call *stop = stop_with_done(test, kinds[i / 2], do_cancel_sync, i % 2);
		struct team *team = stop->probe->target->data;

		AWAIT(test, stop->probe->dones);
		KUNIT_EXPECT_TRUE(test, still_blocked(stop));
		release(team->members[0]);
		release(team->members[1]);
		KUNIT_EXPECT_EQ(test, result_of(stop), 2);
		KUNIT_EXPECT_EQ(test, stop->probe->after_result, false);
	}
}

static void but_not_for_a_group_that_the_stop_has_yet_to_end(struct kunit *test)
{
	struct call *stop = stop_with_done(test, 0, do_group_wait, 0);

	KUNIT_EXPECT_EQ(test, result_of(stop), 2);
	KUNIT_EXPECT_EQ(test, stop->probe->after_result, -EDEADLK);
}

static void a_done_in_a_stop_may_collect_a_member_that_runs(struct kunit *test)
{
	struct call *stop = stop_with_done(test, KPOOL_GROUP_COLLECT, do_next, 1);

	stop->probe->target->result = 7;
	AWAIT(test, stop->probe->dones);
	KUNIT_EXPECT_TRUE(test, still_blocked(stop));
	release(stop->probe->target);
	KUNIT_EXPECT_EQ(test, result_of(stop), 2);
	KUNIT_EXPECT_EQ(test, stop->probe->after_result, 7);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_done_in_a_stop_waits_out_a_member_that_runs),
	KUNIT_CASE(but_not_for_a_group_that_the_stop_has_yet_to_end),
	KUNIT_CASE(a_done_in_a_stop_may_collect_a_member_that_runs),
	{}
};

SUITE(group_stops, cases);
