// SPDX-License-Identifier: GPL-2.0
/* What one client can hold, and what it leaves behind. */

#include <sys/resource.h>

#include "kpool_test.h"

TEST_F(pool, a_file_holds_only_so_many_requests)
{
	int fd = fresh_pool(1, 2 * KPOOL_MAX_REQUESTS, KPOOL_BLOCK), other = attach(POOL, 0);

	ASSERT_EQ(KPOOL_MAX_REQUESTS, submit_many(fd, nop(1), 2 * KPOOL_MAX_REQUESTS));
	WAIT_UNTIL(COUNTER(completed) == KPOOL_MAX_REQUESTS);
	EXPECT_EQ(-EBUSY, submit(fd, nop(2)));
	EXPECT_EQ(-EBUSY, submit_with(fd, detached(nop(2)), KPOOL_EXECUTE_WAIT));
	EXPECT_EQ(POLLIN, poll_for(fd, POLLIN | POLLOUT, false));

	EXPECT_EQ(0, submit(other, nop(3)));
	EXPECT_EQ(0, result_of(other, 3));
	EXPECT_EQ(0, result_of(fd, 1));
	EXPECT_EQ(1, submit_many(fd, nop(2), 2));
}

TEST_F(pool, detached_requests_count_while_in_flight)
{
	int fd = fresh_pool(1, 2 * KPOOL_MAX_REQUESTS, KPOOL_ABORT);

	ASSERT_EQ(KPOOL_MAX_REQUESTS, submit_many(fd, detached(blocker(1)), 2 * KPOOL_MAX_REQUESTS));
	EXPECT_EQ(KPOOL_MAX_REQUESTS, cancel(fd, 1));
	EXPECT_EQ(POLLOUT, poll_for(fd, POLLOUT, true));
	EXPECT_EQ(100, submit_many(fd, nop(2), 100));
}

/* Queue detached nops, with the cookies from 1 to @count. */
static int queue_numbered(int fd, int count)
{
	int err = 0;

	while (count && !err)
		err = submit(fd, detached(nop(count--)));
	return err;
}

static int cancel_numbered(int fd, int count)
{
	int found = 0;

	while (count)
		found += cancel(fd, count--);
	return found;
}

TEST_F(pool, a_cancel_costs_no_more_among_many_requests)
{
	int fd = fresh_pool(1, KPOOL_MAX_REQUESTS, KPOOL_ABORT);
	const int few = 256, others = KPOOL_MAX_REQUESTS - few - 1;
	uint64_t ns[2];

	ASSERT_EQ(0, submit(fd, blocker(0)));
	await_running("sleep", 1);
	for (int crowded = 0; crowded < 2; crowded++) {
		if (crowded)
			ASSERT_EQ(others, submit_many(fd, nop(few + 1), others));
		ns[crowded] = LEAST_CPU_NS(crowded ? 100 : 3, crowded ? 3 * ns[0] : 1,
					   ASSERT_EQ(0, queue_numbered(fd, few)),
					   ASSERT_EQ(few, cancel_numbered(fd, few)));
	}
	TH_LOG("%llu us alone, %llu us among others", ns[0] / 1000ULL, ns[1] / 1000ULL);
	EXPECT_LT(ns[1], 3 * ns[0]);
	EXPECT_EQ(others, COUNTER(queued));
	EXPECT_EQ(others, cancel(fd, few + 1));
	EXPECT_EQ(0, cancel(fd, few + 1));
}

TEST_F(pool, a_file_holds_only_so_many_bytes)
{
	static char buffer[KPOOL_MAX_INPUT];
	int fd = fresh_pool(1, 64, KPOOL_ABORT);
	struct kpool_request request = { .input = ADDRESS(buffer), .input_len = sizeof(buffer) };

	ASSERT_EQ(0, shell("modprobe kpool_test_ops"));
	request.op = op_id("echo");
	EXPECT_EQ(KPOOL_MAX_BYTES / KPOOL_MAX_INPUT, submit_many(fd, request, 64));
	request.input_len = 0;
	request.output_max = 1;
	EXPECT_EQ(-EBUSY, submit(fd, request));
	EXPECT_EQ(0, poll_for(fd, POLLOUT, false));

	EXPECT_EQ((int)sizeof(buffer), result_of(fd, 0));
	EXPECT_EQ((int)sizeof(buffer), result_of(fd, 0));
	EXPECT_EQ(POLLOUT, poll_for(fd, POLLOUT, false));
	EXPECT_EQ(0, shell("rmmod kpool_test_ops"));
}

TEST_F(pool, a_pool_has_only_so_many_clients)
{
	const struct rlimit files = { 2 * KPOOL_MAX_CLIENTS, 2 * KPOOL_MAX_CLIENTS };
	int fd = fresh_pool(1, 0, KPOOL_ABORT), i;

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &files));
	for (i = 1; i < KPOOL_MAX_CLIENTS; i++)
		ASSERT_LE(0, attach(POOL, 0));
	EXPECT_EQ(-EUSERS, attach(POOL, 0));
	EXPECT_EQ(0, shell("kpoolctl submit " POOL " nop 2>&1 | grep -q '4096 open files'"));
	EXPECT_LE(0, attach(KPOOL_DEFAULT_POOL, 0));

	/* A closed file does not count, whatever it has left behind. */
	ASSERT_EQ(0, submit(fd, detached(blocker(1))));
	close(fd);
	EXPECT_LE(0, attach(POOL, 0));
}

static int flood(void)
{
	const uint64_t ns = MS;
	int fd = attach(POOL, 0);

	while (fd >= 0)
		submit_many(fd, detached(timed(0, KPOOL_OP_SLEEP, &ns)), 64);
	return fd;
}

TEST_F(pool, a_flood_does_not_starve_a_client_that_waits)
{
	unsigned int policy;

	for (policy = KPOOL_ABORT; policy <= KPOOL_BLOCK; policy += KPOOL_BLOCK) {
		int fd = fresh_pool(2, 8, policy), i;
		pid_t flooder = SPAWN(flood());

		WAIT_UNTIL(COUNTER(queued) == 8);
		for (i = 0; i < 50; i++) {
			ASSERT_EQ(0, submit_with(fd, nop(1), KPOOL_EXECUTE_WAIT));
			ASSERT_EQ(0, result_of(fd, 1));
		}
		kill(flooder, SIGKILL);
		EXPECT_EQ(128 + SIGKILL, reap(flooder));
	}
}

/* Goes through every state that a client can be in, over and over. */
static int keep_busy(void)
{
	struct kpool_hash_input input = { .length = 100000, .algorithm = "sha256" };
	int file = open("/bin/busybox", O_RDONLY), i;
	struct kpool_completion done[16];
	char output[16 * 32];

	while (file >= 0) {
		int fd = attach(POOL, 0);

		for (i = 1; i < 8; i++) {
			struct kpool_request requests[] = {
				nop(0), hash_request(file, &input), nop(0), blocker(i),
			};
			struct kpool_execute args = exchange(requests, 4, done, 3, 16);

			args.output = ADDRESS(output);
			args.output_size = sizeof(output);
			call(fd, KPOOL_IOC_EXECUTE, &args);
			cancel(fd, i - 1 ?: UINT64_MAX);
		}
		close(fd);
	}
	return 1;
}

TEST_F(pool, a_killed_client_leaves_nothing)
{
	long users = read_number("/sys/module/kpool/refcnt", "");
	unsigned int policy, round;

	srand(1);
	for (policy = KPOOL_ABORT; policy <= KPOOL_BLOCK; policy++) {
		close(fresh_pool(3, 1, policy));
		for (round = 0; round < 20; round++) {
			uint64_t before = COUNTER(submitted);
			pid_t client = SPAWN(keep_busy());

			WAIT_UNTIL(COUNTER(submitted) > before);
			usleep(rand() % 20000);
			kill(client, SIGKILL);
			ASSERT_EQ(128 + SIGKILL, reap(client));
			EXPECT_EQ(0, COUNTER(queued));
			WAIT_UNTIL(!COUNTER(active));
		}
	}
	EXPECT_EQ(users, read_number("/sys/module/kpool/refcnt", ""));
}

TEST_HARNESS_MAIN
