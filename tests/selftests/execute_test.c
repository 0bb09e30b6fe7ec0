// SPDX-License-Identifier: GPL-2.0
/* Submitting, collecting, cancelling and closing. */

#include <pthread.h>

#include "kpool_test.h"

TEST(attach_once)
{
	struct kpool_attach args = ARGS(kpool_attach, .name = "absent");
	int fd = open(KPOOL_DEVICE, O_RDWR);

	EXPECT_EQ(-ENOTCONN, submit(fd, nop(1)));
	EXPECT_EQ(-ENOTCONN, cancel(fd, 1));
	EXPECT_EQ(POLLERR, poll_for(fd, POLLIN | POLLOUT, false));
	EXPECT_EQ(-ENOENT, call(fd, KPOOL_IOC_ATTACH, &args));
	strcpy(args.name, KPOOL_DEFAULT_POOL);
	EXPECT_EQ(0, call(fd, KPOOL_IOC_ATTACH, &args));
	EXPECT_EQ(-EISCONN, call(fd, KPOOL_IOC_ATTACH, &args));
	EXPECT_EQ(0, submit(fd, nop(1)));
	EXPECT_EQ(0, result_of(fd, 1));
}

TEST_F(pool, largest_batch_in_one_call_and_in_order)
{
	static struct kpool_completion done[KPOOL_MAX_BATCH];
	static struct kpool_request requests[KPOOL_MAX_BATCH];
	int fd = fresh_pool(1, KPOOL_MAX_BATCH, KPOOL_ABORT), i, round;

	for (round = 0; round < 3; round++) {
		struct kpool_execute args = exchange(requests, KPOOL_MAX_BATCH, done,
						     KPOOL_MAX_BATCH, KPOOL_MAX_BATCH);

		for (i = 0; i < KPOOL_MAX_BATCH; i++)
			requests[i] = nop(UINT64_MAX - i - round);
		ASSERT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
		ASSERT_EQ(KPOOL_MAX_BATCH, args.submitted);
		ASSERT_EQ(KPOOL_MAX_BATCH, args.collected);
		ASSERT_EQ(0, args.submit_error | args.collect_error);
		for (i = 0; i < KPOOL_MAX_BATCH; i++) {
			ASSERT_EQ(requests[i].cookie, done[i].cookie);
			ASSERT_EQ(0, done[i].result | done[i].output | done[i].output_len);
		}
	}
	EXPECT_EQ(3 * KPOOL_MAX_BATCH, COUNTER(completed));
}

/* A request may get the memory of the one before, whose worker has not yet let go of it. */
TEST_F(pool, requests_that_follow_a_completion_stay_in_order)
{
	int fd = fresh_pool(1, 2, KPOOL_ABORT), cookie;

	for (cookie = 0; cookie < 600; cookie += 2) {
		struct kpool_request requests[] = { nop(cookie), nop(cookie + 1) };
		struct kpool_completion done[2];
		struct kpool_execute args = exchange(requests, 2, done, 2, 2);

		ASSERT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
		ASSERT_EQ(2, args.collected);
		ASSERT_EQ(cookie, done[0].cookie);
	}
}

TEST_F(pool, bad_call_submits_nothing)
{
	struct kpool_request request = nop(1);
	struct kpool_completion done;
	struct kpool_execute good = exchange(&request, 1, &done, 1, 1), bad[6];
	int fd = fresh_pool(1, 1, KPOOL_ABORT);
	size_t i;

	for (i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = good;
	bad[0].flags = KPOOL_EXECUTE_TRY | KPOOL_EXECUTE_WAIT;
	bad[1].nr_requests = KPOOL_MAX_BATCH + 1;
	bad[2].max_completions = KPOOL_MAX_BATCH + 1;
	bad[3].min_completions = 2;
	bad[4].request_size -= 8;
	bad[5].completion_size -= 8;
	for (i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(-EINVAL, call(fd, KPOOL_IOC_EXECUTE, &bad[i]))
			TH_LOG("case %zu", i);
	EXPECT_EQ(0, COUNTER(submitted));
	EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &ARGS(kpool_execute)));
}

TEST_F(pool, bad_request_stops_the_batch)
{
	const uint64_t long_sleep = KPOOL_MAX_SLEEP_NS + 1, long_spin = KPOOL_MAX_SPIN_NS + 1;
	const struct {
		struct kpool_request request;
		int error;
	} cases[] = {
		{ { .op = 0 }, -ENOENT },
		{ { .op = UINT32_MAX, .output_max = 8 }, -ENOENT },
		{ { .op = KPOOL_OP_NOP, .flags = 8 }, -EINVAL },
		{ { .op = KPOOL_OP_NOP, .flags = KPOOL_REQUEST_LOW | KPOOL_REQUEST_HIGH }, -EINVAL },
		{ { .op = KPOOL_OP_NOP, .input_len = KPOOL_MAX_INPUT + 1 }, -EMSGSIZE },
		{ { .op = KPOOL_OP_NOP, .output_max = KPOOL_MAX_OUTPUT + 1 }, -EMSGSIZE },
		{ timed(0, KPOOL_OP_NOP, &forever), -EMSGSIZE },
		{ { .op = KPOOL_OP_SLEEP }, -EMSGSIZE },
		{ timed(0, KPOOL_OP_SLEEP, NULL), -EFAULT },
		{ timed(0, KPOOL_OP_SLEEP, &long_sleep), -ERANGE },
		{ timed(0, KPOOL_OP_SPIN, &long_spin), -ERANGE },
	};
	int fd = fresh_pool(1, 4, KPOOL_ABORT);
	size_t i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kpool_request requests[] = { nop(1), cases[i].request, nop(3) };
		struct kpool_execute args = exchange(requests, 3, NULL, 0, 0);

		EXPECT_EQ(cases[i].error, submit(fd, cases[i].request))
			TH_LOG("case %zu", i);
		ASSERT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
		EXPECT_EQ(1, args.submitted);
		EXPECT_EQ(cases[i].error, args.submit_error);
		EXPECT_EQ(0, result_of(fd, 1));
	}
	EXPECT_EQ(ARRAY_SIZE(cases), COUNTER(submitted));
}

TEST_F(pool, sleep_and_spin_take_their_time)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT), op;
	const uint64_t ns = 30 * MS;
	struct timespec start, end;

	for (op = KPOOL_OP_SLEEP; op <= KPOOL_OP_SPIN; op++) {
		clock_gettime(CLOCK_MONOTONIC, &start);
		ASSERT_EQ(0, submit(fd, timed(1, op, &ns)));
		EXPECT_EQ(0, result_of(fd, 1));
		clock_gettime(CLOCK_MONOTONIC, &end);
		EXPECT_GE((end.tv_sec - start.tv_sec) * 1000 * MS + end.tv_nsec - start.tv_nsec, ns);
	}
}

TEST_F(pool, abort_reports_the_rest_and_does_not_wait)
{
	struct kpool_request requests[] = { blocker(1), blocker(2), blocker(3), blocker(4) };
	struct kpool_completion done[4];
	struct kpool_execute args = exchange(requests, 4, done, 4, 4);
	int fd = fresh_pool(1, 1, KPOOL_ABORT);

	ASSERT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(2, args.submitted);
	EXPECT_EQ(-EAGAIN, args.submit_error);
	EXPECT_EQ(0, args.collected);
	EXPECT_EQ(-EAGAIN, submit(fd, nop(5)));
	EXPECT_EQ(2, COUNTER(rejected));
}

/* The memory of a request is used again while its done may still be returning. */
TEST_F(pool, bounds_hold_right_after_a_completion)
{
	struct kpool_request requests[] = { blocker(2), blocker(3) };
	int fd = fresh_pool(1, 0, KPOOL_ABORT), i;
	struct kpool_completion done;

	for (i = 0; i < 500; i++) {
		struct kpool_execute args = exchange(requests, 2, NULL, 0, 0);

		ASSERT_EQ(0, execute(fd, nop(1), NULL, &done));
		ASSERT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
		ASSERT_EQ(1, args.submitted);
		ASSERT_EQ(1, cancel(fd, 2));
		ASSERT_GT(0, result_of(fd, 2));
	}
	EXPECT_EQ(0, COUNTER(largest_queued));
}

TEST_F(pool, discarded_requests_complete)
{
	int fd = fresh_pool(1, 1, KPOOL_DISCARD);

	ASSERT_EQ(2, submit_many(fd, blocker(1), 2));
	EXPECT_EQ(0, submit(fd, nop(2)));
	EXPECT_EQ(-ENOBUFS, result_of(fd, 2));

	fd = fresh_pool(1, 1, KPOOL_DISCARD_OLDEST);
	ASSERT_EQ(2, submit_many(fd, blocker(1), 2));
	EXPECT_EQ(0, submit(fd, nop(2)));
	EXPECT_EQ(-ENOBUFS, result_of(fd, 1));
}

TEST_F(pool, caller_runs_in_the_call)
{
	int fd = fresh_pool(1, 0, KPOOL_CALLER_RUNS);
	struct kpool_completion done;

	ASSERT_EQ(0, submit(fd, blocker(1)));
	ASSERT_EQ(0, submit(fd, nop(2)));
	ASSERT_EQ(1, collect(fd, &done, 0, 1));
	EXPECT_EQ(2, done.cookie);
	EXPECT_EQ(1, COUNTER(caller_ran));
}

TEST_F(pool, try_and_nonblock_under_every_policy)
{
	unsigned int policy;

	for (policy = KPOOL_ABORT; policy <= KPOOL_BLOCK; policy++) {
		bool discards = policy == KPOOL_DISCARD || policy == KPOOL_DISCARD_OLDEST;
		int fd = fresh_pool(1, 1, policy), quick = attach(POOL, O_NONBLOCK);

		ASSERT_EQ(2, submit_many(fd, blocker(1), 2));
		EXPECT_EQ(-EAGAIN, submit_with(fd, nop(2), KPOOL_EXECUTE_TRY));
		EXPECT_EQ(-EAGAIN, submit_with(quick, nop(2), KPOOL_EXECUTE_WAIT));
		EXPECT_EQ(0, COUNTER(discarded));
		EXPECT_EQ(discards ? 0 : -EAGAIN, submit(quick, nop(2)));
		EXPECT_EQ(0, COUNTER(caller_ran));
	}
}

TEST_F(pool, wait_gets_room_under_every_policy)
{
	unsigned int policy;

	for (policy = KPOOL_ABORT; policy <= KPOOL_BLOCK; policy++) {
		int holder = fresh_pool(1, 0, policy), fd = attach(POOL, 0);
		pid_t helper;

		ASSERT_EQ(0, submit(holder, blocker(1)));
		helper = ONCE_ASLEEP(cancel(holder, 1));
		EXPECT_EQ(0, submit_with(fd, nop(2), KPOOL_EXECUTE_WAIT));
		EXPECT_EQ(0, result_of(fd, 2));
		EXPECT_EQ(1, reap(helper));
		EXPECT_EQ(0, COUNTER(rejected) + COUNTER(discarded) + COUNTER(caller_ran));
	}
}

TEST_F(pool, collecting_has_a_time_limit)
{
	int fd = fresh_pool(2, 0, KPOOL_ABORT), quick = attach(POOL, O_NONBLOCK);
	struct kpool_completion done[2];
	struct kpool_execute args = exchange(NULL, 0, done, 2, 2);

	args.timeout_ns = 10 * MS;
	EXPECT_EQ(0, collect(fd, done, 0, 2));
	EXPECT_EQ(-EAGAIN, collect(quick, done, 1, 2));
	EXPECT_EQ(-ETIMEDOUT, call(fd, KPOOL_IOC_EXECUTE, &args));

	ASSERT_EQ(0, submit(fd, nop(1)));
	ASSERT_EQ(POLLIN, poll_for(fd, POLLIN, true));
	EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(1, args.collected);
	EXPECT_EQ(-ETIMEDOUT, args.collect_error);

	ASSERT_EQ(2, submit_many(fd, timed(1, KPOOL_OP_SLEEP, &(uint64_t){ 20 * MS }), 2));
	args.timeout_ns = INT64_MAX;
	EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(2, args.collected);
}

TEST_F(pool, cancel_by_cookie)
{
	struct kpool_cancel args = ARGS(kpool_cancel, .cookie = 7);
	int fd = fresh_pool(1, 8, KPOOL_ABORT), other = attach(POOL, 0);

	ASSERT_EQ(0, submit(fd, blocker(7)));
	await_running("sleep", 1);
	ASSERT_EQ(2, submit_many(fd, blocker(7), 2));
	ASSERT_EQ(0, submit(fd, nop(8)));
	EXPECT_EQ(0, cancel(other, 7));
	EXPECT_EQ(0, cancel(fd, 9));

	ASSERT_EQ(0, call(fd, KPOOL_IOC_CANCEL, &args));
	EXPECT_EQ(2, args.cancelled);
	EXPECT_EQ(1, args.interrupted);
	WAIT_UNTIL(COUNTER(completed) == 2);
	EXPECT_EQ(2, COUNTER(cancelled));
	EXPECT_EQ(1, COUNTER(failed));
}

TEST_F(pool, cancel_all)
{
	struct kpool_cancel args = ARGS(kpool_cancel, .flags = KPOOL_CANCEL_ALL, .cookie = 1);
	const uint64_t minute = KPOOL_MAX_SPIN_NS;
	int fd = fresh_pool(1, 8, KPOOL_ABORT), sum = 0, i;
	struct kpool_completion done[3];

	ASSERT_EQ(0, submit(fd, timed(0, KPOOL_OP_SPIN, &minute)));
	await_running("spin", 1);
	ASSERT_EQ(0, submit(fd, blocker(1)));
	ASSERT_EQ(0, submit(fd, detached(blocker(2))));
	EXPECT_EQ(-EINVAL, call(fd, KPOOL_IOC_CANCEL, &args));
	args.cookie = 0;
	ASSERT_EQ(0, call(fd, KPOOL_IOC_CANCEL, &args));
	EXPECT_EQ(2, args.cancelled);
	EXPECT_EQ(1, args.interrupted);

	ASSERT_EQ(2, collect(fd, done, 2, 3));
	for (i = 0; i < 2; i++) {
		EXPECT_EQ(done[i].cookie ? -ECANCELED : -EINTR, done[i].result);
		sum += done[i].cookie;
	}
	EXPECT_EQ(1, sum);
}

TEST_F(pool, cancel_reaches_a_submit_that_waits_for_room)
{
	int fd = fresh_pool(1, 0, KPOOL_BLOCK);
	pid_t helper;

	ASSERT_EQ(0, submit(fd, blocker(1)));
	helper = ONCE_ASLEEP(cancel(fd, 2));
	EXPECT_EQ(-ECANCELED, submit(fd, nop(2)));
	EXPECT_EQ(0, reap(helper));
}

TEST_F(pool, cancel_and_shutdown_reach_a_run_in_the_caller)
{
	int holder = fresh_pool(1, 0, KPOOL_CALLER_RUNS), fd = attach(POOL, 0);
	pid_t helper;

	ASSERT_EQ(0, submit(holder, blocker(1)));
	helper = ONCE_ASLEEP(cancel(fd, 2));
	EXPECT_EQ(0, submit(fd, blocker(2)));
	EXPECT_EQ(-EINTR, result_of(fd, 2));
	EXPECT_EQ(1, reap(helper));

	await_running("sleep", 1);
	helper = ONCE_ASLEEP(destroy(POOL));
	EXPECT_EQ(0, submit(fd, blocker(3)));
	EXPECT_EQ(-EINTR, result_of(fd, 3));
	EXPECT_EQ(0, reap(helper));
}

TEST_F(pool, only_the_last_close_cancels)
{
	int fd = fresh_pool(1, 4, KPOOL_ABORT), copy = dup(fd);

	ASSERT_EQ(3, submit_many(fd, blocker(1), 3));
	await_running("sleep", 1);
	close(fd);
	EXPECT_EQ(0, reap(SPAWN(0)));
	EXPECT_EQ(2, COUNTER(queued));

	close(copy);
	EXPECT_EQ(2, COUNTER(cancelled));
	WAIT_UNTIL(COUNTER(failed) == 1);
}

TEST_F(pool, detached_requests_outlive_the_file)
{
	int holder = fresh_pool(1, 4, KPOOL_ABORT), fd = attach(POOL, 0);

	ASSERT_EQ(0, submit(holder, detached(nop(1))));
	ASSERT_EQ(0, submit(holder, nop(2)));
	EXPECT_EQ(0, result_of(holder, 2));

	ASSERT_EQ(0, submit(holder, blocker(3)));
	await_running("sleep", 1);
	ASSERT_EQ(3, submit_many(fd, detached(nop(4)), 3));
	close(fd);
	EXPECT_EQ(3, COUNTER(queued));
	close(holder);
	WAIT_UNTIL(COUNTER(completed) == 6);
	EXPECT_EQ(0, COUNTER(cancelled));
}

TEST_F(pool, completions_outlive_the_pool)
{
	int fd = fresh_pool(1, 4, KPOOL_ABORT);
	struct kpool_completion done[4];
	struct kpool_execute args = exchange(NULL, 0, done, 4, 4);

	ASSERT_EQ(3, submit_many(fd, blocker(1), 3));
	await_running("sleep", 1);
	EXPECT_EQ(2, destroy(POOL));
	ASSERT_LE(0, fresh_pool(1, 4, KPOOL_ABORT));

	EXPECT_EQ(-ESHUTDOWN, submit(fd, nop(2)));
	EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(3, args.collected);
	EXPECT_EQ(-ESHUTDOWN, args.collect_error);
	EXPECT_EQ(-EINTR - 2 * ECANCELED, done[0].result + done[1].result + done[2].result);
	EXPECT_EQ(-ESHUTDOWN, collect(fd, done, 1, 1));
}

#define THREADS	4
#define EACH	1000

static int shared_fd;
static int seen[THREADS * EACH];

/* Each thread collects as many as it submits, but not the same ones. */
static void *share_a_file(void *first)
{
	struct kpool_completion done[5];
	int i, j;

	for (i = 0; i < EACH; i += 5) {
		for (j = 0; j < 5; j++)
			if (submit(shared_fd, nop((long)first + i + j)))
				return "submit";
		cancel(shared_fd, (long)first + i + 4);
		if (collect(shared_fd, done, 5, 5) != 5)
			return "collect";
		for (j = 0; j < 5; j++)
			__atomic_fetch_add(&seen[done[j].cookie], 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

TEST_F(pool, threads_get_each_completion_once)
{
	pthread_t threads[THREADS];
	void *failure;
	long i;

	shared_fd = fresh_pool(2, 2, KPOOL_BLOCK);
	for (i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, share_a_file, (void *)(i * EACH)));
	for (i = 0; i < THREADS; i++) {
		pthread_join(threads[i], &failure);
		EXPECT_EQ(NULL, failure);
	}
	for (i = 0; i < THREADS * EACH; i++)
		ASSERT_EQ(1, seen[i]);
	EXPECT_EQ(THREADS * EACH, COUNTER(completed) + COUNTER(cancelled));
}

TEST_HARNESS_MAIN
