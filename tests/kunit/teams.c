// SPDX-License-Identifier: GPL-2.0

#include "teams.h"

struct team *new_team(struct kunit *test, struct kpool *pool, unsigned int flags)
{
	struct team *team = kunit_kmalloc(test, sizeof(*team), GFP_KERNEL);
	int i;

	KUNIT_ASSERT_NOT_NULL(test, team);
	memset(team, 0x5a, sizeof(*team));
	kpool_group_init(&team->group, pool, flags);
	team->test = test;
	team->pool = pool;
	team->flags = flags;
	team->joined = 0;
	for (i = 0; i < TEAM_SIZE; i++) {
		team->members[i] = held_probe(test, pool);
		team->members[i]->data = team;
	}
	return team;
}

void join(struct team *team, unsigned int count)
{
	while (count--) {
		stay_on_cpu(team->test, cpumask_nth(team->joined % num_online_cpus(), cpu_online_mask));
		KUNIT_ASSERT_EQ(team->test, do_join(team->members[team->joined++]), 0);
	}
}

int settle(struct team *team)
{
	unsigned long since = jiffies;
	int i, first_error = NO_OUTCOME;

	for (i = 0; i < TEAM_SIZE; i++) {
		WRITE_ONCE(team->members[i]->held_in_done, false);
		release(team->members[i]);
	}
	KUNIT_ASSERT_EQ(team->test, kpool_group_wait(&team->group, GUARD, &first_error), 0);
	KUNIT_EXPECT_LT(team->test, jiffies - since, GUARD);
	return first_error;
}

void expect_done_order(struct team *team, const char *members)
{
	const char *number;
	int last = 0;

	for (number = members; *number; number++) {
		struct probe *member = team->members[*number - '0'];

		KUNIT_EXPECT_GT_MSG(team->test, member->done_order, last, "%c of %s", *number, members);
		last = member->done_order;
	}
}

void expect_collected(struct team *team, const char *members)
{
	const char *number;
	int result;

	if (!(team->flags & KPOOL_GROUP_COLLECT)) {
		KUNIT_EXPECT_EQ(team->test, do_next(team->members[0]), -EINVAL);
		return;
	}
	for (number = members; *number; number++) {
		struct probe *member = team->members[*number - '0'];

		KUNIT_EXPECT_TRUE(team->test, kpool_pending(&member->task));
		KUNIT_ASSERT_PTR_EQ_MSG(team->test, kpool_group_next(&team->group, 0, &result),
					&member->task, "%c of %s", *number, members);
		KUNIT_EXPECT_EQ(team->test, result, member->outcome);
		KUNIT_EXPECT_FALSE(team->test, kpool_pending(&member->task));
	}
	KUNIT_EXPECT_EQ(team->test, do_next(team->members[0]), -ENOENT);
}

static struct kpool_group *group_of(struct probe *probe)
{
	struct team *team = probe->target->data;

	return &team->group;
}

int do_join(struct probe *probe)
{
	return kpool_group_execute(group_of(probe), &probe->target->task);
}

int do_join_atomic(struct probe *probe)
{
	return kpool_group_execute_atomic(group_of(probe), &probe->target->task);
}

int do_group_wait(struct probe *probe)
{
	return kpool_group_wait(group_of(probe), probe->timeout, NULL);
}

int do_next(struct probe *probe)
{
	int result;
	struct kpool_task *task = kpool_group_next(group_of(probe), probe->timeout, &result);

	return task ? PTR_ERR_OR_ZERO(task) ?: result : -ENOENT;
}
