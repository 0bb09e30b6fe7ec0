// SPDX-License-Identifier: GPL-2.0
/* A request's priority and time limit, and batches that the pool takes in one go. */

#include "kpool_test.h"

static struct kpool_request flagged(uint64_t cookie, uint32_t flags)
{
	struct kpool_request request = nop(cookie);

	request.flags = flags;
	return request;
}

static struct kpool_request limited(struct kpool_request request, uint32_t ms)
{
	request.time_limit_ms = ms;
	return request;
}

TEST_F(pool, higher_priorities_begin_first)
{
	const struct kpool_request requests[] = {
		flagged(5, KPOOL_REQUEST_LOW), nop(3), flagged(1, KPOOL_REQUEST_HIGH), nop(4),
		flagged(2, KPOOL_REQUEST_HIGH), flagged(6, KPOOL_REQUEST_LOW),
	};
	struct kpool_execute args = exchange(requests, ARRAY_SIZE(requests), NULL, 0, 0);
	int fd = fresh_pool(1, 8, KPOOL_ABORT);

	ASSERT_EQ(0, submit(fd, blocker(0)));
	await_running("sleep", 1);
	ASSERT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	ASSERT_EQ(1, cancel(fd, 0));
	EXPECT_EQ(-EINTR, result_of(fd, 0));
	for (int cookie = 1; cookie <= 6; cookie++)
		EXPECT_EQ(0, result_of(fd, cookie));
}

TEST_F(pool, a_batch_stops_where_the_pool_is_full)
{
	int fd = fresh_pool(1, 21, KPOOL_ABORT);

	ASSERT_EQ(0, submit(fd, blocker(0)));
	EXPECT_EQ(21, submit_many(fd, nop(1), 64));
	EXPECT_EQ(1, COUNTER(rejected));
	EXPECT_EQ(21, cancel(fd, 1));
}

static int cancel_behind_blocked(int fd)
{
	WAIT_UNTIL(COUNTER(blocked));
	return cancel(fd, 3) ?: cancel(fd, 0) - 1;
}

TEST_F(pool, a_cancel_does_not_see_what_is_behind_a_blocked_request)
{
	const struct kpool_request requests[] = { nop(1), nop(2), nop(3) };
	struct kpool_execute args = exchange(requests, ARRAY_SIZE(requests), NULL, 0, 0);
	int fd = fresh_pool(1, 1, KPOOL_BLOCK);
	pid_t child;

	ASSERT_EQ(0, submit(fd, blocker(0)));
	await_running("sleep", 1);
	child = SPAWN(cancel_behind_blocked(fd));
	EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(3, args.submitted);
	EXPECT_EQ(0, reap(child));
}

TEST_F(pool, a_run_that_passes_its_limit_fails)
{
	static const uint64_t a_minute = KPOOL_MAX_SPIN_NS;
	int fd = fresh_pool(1, 8, KPOOL_ABORT);

	ASSERT_EQ(0, submit(fd, limited(blocker(1), 5)));
	ASSERT_EQ(0, submit(fd, limited(timed(2, KPOOL_OP_SPIN, &a_minute), 5)));
	ASSERT_EQ(0, submit(fd, limited(nop(3), UINT32_MAX)));
	EXPECT_EQ(-ETIMEDOUT, result_of(fd, 1));
	EXPECT_EQ(-ETIMEDOUT, result_of(fd, 2));
	EXPECT_EQ(0, result_of(fd, 3));
	EXPECT_EQ(2, COUNTER(failed));
}

TEST_F(pool, the_limit_holds_for_a_run_in_the_caller)
{
	int fd = fresh_pool(1, 0, KPOOL_CALLER_RUNS);

	ASSERT_EQ(0, submit(fd, blocker(0)));
	ASSERT_EQ(0, submit(fd, limited(blocker(1), 5)));
	EXPECT_EQ(-ETIMEDOUT, result_of(fd, 1));
	EXPECT_EQ(1, COUNTER(caller_ran));
}

TEST_HARNESS_MAIN
