/* SPDX-License-Identifier: GPL-2.0 */
/* A group with its probes, for the suites of groups. */
#ifndef KPOOL_KUNIT_TEAMS_H
#define KPOOL_KUNIT_TEAMS_H

#include "fixture.h"

#define TEAM_SIZE 6

/* Each of its @members is held at first, and has the team in its @data. */
struct team {
	struct kpool_group group;
	struct kunit *test;
	struct kpool *pool;
	unsigned int flags;
	struct probe *members[TEAM_SIZE];
	unsigned int joined;
};

struct team *new_team(struct kunit *test, struct kpool *pool, unsigned int flags);
/* Submit the next @count members, each from another CPU. They must be accepted. */
void join(struct team *team, unsigned int count);
/* End every hold and wait for the group. Returns its first error. */
int settle(struct team *team);

/*
 * Lists of members are strings of their numbers. These had their dones called in this order;
 * and kpool_group_next() gives these, with their outcomes, and then no more.
 */
void expect_done_order(struct team *team, const char *members);
void expect_collected(struct team *team, const char *members);

/* Actions on the target and its team. do_next() gives the outcome, or -ENOENT if none is left. */
int do_join(struct probe *probe);
int do_join_atomic(struct probe *probe);
int do_group_wait(struct probe *probe);
int do_next(struct probe *probe);

#endif /* KPOOL_KUNIT_TEAMS_H */
