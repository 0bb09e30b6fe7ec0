// SPDX-License-Identifier: GPL-2.0
/* kpool_drain_and_destroy(), beside kpool_destroy(). */

#include "teams.h"

static int drain_then_destroy(struct probe *probe)
{
	forget_pool(probe->test, probe->pool);
	kpool_drain_and_destroy(probe->pool);
	return 0;
}

/* Member 0 is running. It submits 1, whose done adds 2 to a group, which submits 3. */
static struct probe **chain(struct kunit *test)
{
	struct team *team = new_team(test, POOL(test, 1, 1, 8), KPOOL_GROUP_SERIAL);
	struct probe **links = team->members;
	int i;

	for (i = 0; i < 3; i++) {
		links[i]->target = links[i + 1];
		release(links[i + 1]);
	}
	links[0]->body = do_execute;
	links[1]->after = do_join;
	links[2]->body = do_execute;
	start(links[0]);
	AWAIT(test, links[0]->runs);
	return links;
}

static void follow_ups_run_before_the_pool_goes(struct kunit *test)
{
	struct probe **links = chain(test), *timed = new_probe(test, links[0]->pool);
	struct call *call;
	int i;

	KUNIT_ASSERT_EQ(test, kpool_schedule(timed->pool, &timed->delayed, HOUR), 0);
	call = blocked_call(drain_then_destroy, links[0]);
	KUNIT_EXPECT_EQ(test, do_execute(links[4]), -ECANCELED);
	release(links[0]);
	result_of(call);
	for (i = 0; i < 4; i++)
		EXPECT_RAN(links[i], 0);
	EXPECT_DROPPED(timed, -ECANCELED);

	kpool_drain_and_destroy(NULL);
	kpool_drain_and_destroy(ERR_PTR(-ENOMEM));
}

static void a_plain_destroy_refuses_them(struct kunit *test)
{
	struct probe **links = chain(test);
	struct call *call = new_call(do_destroy, acting(test, NULL, NULL, links[0]));

	AWAIT(test, stats(links[0]->pool)->state == KPOOL_SHUTDOWN);
	release(links[0]);
	result_of(call);
	EXPECT_RAN(links[0], -ESHUTDOWN);
	EXPECT_UNTOUCHED(links[1]);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(follow_ups_run_before_the_pool_goes),
	KUNIT_CASE(a_plain_destroy_refuses_them),
	{}
};

SUITE(follow_ups, cases);
