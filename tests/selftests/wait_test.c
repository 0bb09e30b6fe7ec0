// SPDX-License-Identifier: GPL-2.0
/* Every way to wait: what wakes poll, and what a signal does to each wait. */

#include <sys/epoll.h>

#include "kpool_test.h"

static int watch_edges(int fd, uint32_t events)
{
	int epoll = epoll_create1(0);

	epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = events | EPOLLET });
	return epoll;
}

static int next_edge(int epoll, bool wait)
{
	struct epoll_event event = {};

	epoll_wait(epoll, &event, 1, wait ? -1 : 0);
	return event.events;
}

TEST_F(pool, poll_follows_the_file)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT);
	pid_t helper;

	EXPECT_EQ(POLLOUT, poll_for(fd, POLLIN | POLLOUT, false));
	ASSERT_EQ(0, submit(fd, blocker(1)));
	EXPECT_EQ(0, poll_for(fd, POLLIN | POLLOUT, false));

	helper = ONCE_ASLEEP(cancel(fd, 1));
	EXPECT_EQ(POLLIN, poll_for(fd, POLLIN, true));
	EXPECT_EQ(1, reap(helper));
	EXPECT_GT(0, result_of(fd, 1));
	EXPECT_EQ(POLLOUT, poll_for(fd, POLLIN | POLLOUT, false));

	helper = ONCE_ASLEEP(destroy(POOL));
	EXPECT_EQ(POLLHUP, poll_for(fd, POLLIN, true));
	EXPECT_EQ(POLLHUP, poll_for(fd, POLLIN | POLLOUT, false));
	EXPECT_EQ(0, reap(helper));
}

/* The timeouts sweep across the moment at which the request ends. */
TEST_F(pool, a_call_that_got_what_it_waited_for_has_no_error)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT), i;

	for (i = 0; i < 1000; i++) {
		struct kpool_request request = nop(i);
		struct kpool_completion completion;
		struct kpool_execute args = exchange(&request, 1, &completion, 1, 1);

		args.timeout_ns = 1 + 100 * i;
		ASSERT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
		ASSERT_EQ(args.collected ? 0 : -ETIMEDOUT, args.collect_error);
		if (!args.collected)
			ASSERT_EQ(0, result_of(fd, i));
	}
}

TEST_F(pool, hang_up_comes_after_the_last_request)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT);
	pid_t helper;

	ASSERT_EQ(0, submit(fd, detached(blocker(1))));
	ASSERT_EQ(0, end_pool(POOL, KPOOL_IOC_SHUTDOWN, 0));
	EXPECT_EQ(0, poll_for(fd, POLLIN | POLLOUT, false));
	helper = ONCE_ASLEEP(cancel(fd, 1));
	EXPECT_EQ(POLLHUP, poll_for(fd, POLLIN, true));
	EXPECT_EQ(1, reap(helper));
}

TEST_F(pool, another_clients_room_is_an_edge)
{
	int holder = fresh_pool(1, 0, KPOOL_ABORT), fd = attach(POOL, O_NONBLOCK);
	int epoll = watch_edges(fd, EPOLLOUT), round;

	EXPECT_EQ(EPOLLOUT, next_edge(epoll, false));
	for (round = 0; round < 3; round++) {
		ASSERT_EQ(0, submit(holder, blocker(1)));
		ASSERT_EQ(-EAGAIN, submit(fd, nop(2)));
		EXPECT_EQ(0, next_edge(epoll, false));
		ASSERT_EQ(1, cancel(holder, 1));
		EXPECT_EQ(EPOLLOUT, next_edge(epoll, true));
	}
}

TEST_F(pool, each_drained_completion_is_an_edge)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT), epoll = watch_edges(fd, EPOLLIN), round;

	for (round = 0; round < 100; round++) {
		ASSERT_EQ(0, submit(fd, nop(1)));
		ASSERT_EQ(EPOLLIN, next_edge(epoll, true));
		ASSERT_EQ(0, result_of(fd, 1));
	}
}

TEST_F(pool, collecting_from_a_full_file_is_an_edge)
{
	int fd = fresh_pool(1, KPOOL_MAX_REQUESTS, KPOOL_ABORT), epoll;

	ASSERT_EQ(KPOOL_MAX_REQUESTS, submit_many(fd, nop(1), KPOOL_MAX_REQUESTS));
	epoll = watch_edges(fd, EPOLLOUT);
	EXPECT_EQ(0, next_edge(epoll, false));
	ASSERT_EQ(0, result_of(fd, 1));
	EXPECT_EQ(EPOLLOUT, next_edge(epoll, true));
}

TEST_F(pool, destroy_ends_every_wait)
{
	int fd = fresh_pool(1, 0, KPOOL_BLOCK), idle = attach(POOL, 0);
	struct kpool_completion done;
	pid_t collector, submitter;

	ASSERT_EQ(0, submit(fd, blocker(1)));
	collector = SPAWN(collect(idle, &done, 1, 1));
	submitter = SPAWN(submit(fd, nop(2)));
	WAIT_UNTIL(asleep(collector) && asleep(submitter));
	ASSERT_LE(0, destroy(POOL));
	EXPECT_EQ(ESHUTDOWN, reap(collector));
	EXPECT_EQ(ESHUTDOWN, reap(submitter));
}

TEST_F(pool, collector_sleeps_until_its_minimum)
{
	int fd = fresh_pool(1, 16, KPOOL_ABORT), i;
	struct kpool_completion done[8];
	pid_t collector = SPAWN(collect(fd, done, 8, 8));
	char status[64];
	long switches;

	snprintf(status, sizeof(status), "/proc/%d/status", collector);
	/* It shows as asleep before it switches out, and before two spinlocks that PREEMPT_RT may wait for. */
	WAIT_UNTIL(asleep(collector));
	switches = read_number(status, "\nvoluntary_ctxt_switches:") + 3;
	for (i = 1; i < 8; i++) {
		ASSERT_EQ(0, submit(fd, nop(i)));
		WAIT_UNTIL(COUNTER(completed) == (uint64_t)i && asleep(collector));
	}
	EXPECT_GE(switches, read_number(status, "\nvoluntary_ctxt_switches:"));
	ASSERT_EQ(0, submit(fd, nop(8)));
	EXPECT_EQ(8, reap(collector));
}

TEST_F(pool, signal_while_collecting)
{
	struct kpool_request request = blocker(1);
	int fd = fresh_pool(1, 0, KPOOL_ABORT);
	struct kpool_completion done;
	struct kpool_execute args = exchange(&request, 1, &done, 1, 1);
	pid_t helper;

	helper = signal_once_asleep(0);
	EXPECT_EQ(-EINTR, collect(fd, &done, 1, 1));
	reap(helper);

	/* After progress there is no restart, which would submit it again. */
	helper = signal_once_asleep(SA_RESTART);
	EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(1, args.submitted);
	EXPECT_EQ(-EINTR, args.collect_error);
	EXPECT_EQ(1, COUNTER(submitted));
	reap(helper);

	/* Nor with a time limit, which would start again. */
	args.nr_requests = 0;
	args.timeout_ns = forever;
	helper = signal_once_asleep(SA_RESTART);
	EXPECT_EQ(-EINTR, call(fd, KPOOL_IOC_EXECUTE, &args));
	reap(helper);
}

TEST_F(pool, waits_go_on_after_a_stop)
{
	int fd = fresh_pool(1, 0, KPOOL_BLOCK), idle = attach(POOL, 0), status, i;
	pid_t waiters[2];

	ASSERT_EQ(0, submit(fd, blocker(1)));
	waiters[0] = SPAWN(result_of(idle, 2));
	waiters[1] = SPAWN(submit(idle, nop(2)));
	for (i = 0; i < 2; i++) {
		WAIT_UNTIL(asleep(waiters[i]));
		kill(waiters[i], SIGSTOP);
		ASSERT_EQ(waiters[i], waitpid(waiters[i], &status, WUNTRACED));
		kill(waiters[i], SIGCONT);
	}
	ASSERT_EQ(1, cancel(fd, 1));
	EXPECT_EQ(0, reap(waiters[0]));
	EXPECT_EQ(0, reap(waiters[1]));
}

TEST_F(pool, signal_while_waiting_for_room)
{
	struct kpool_request requests[] = { blocker(1), nop(2), nop(3) };
	unsigned int flags;

	for (flags = 0; flags <= KPOOL_EXECUTE_WAIT; flags += KPOOL_EXECUTE_WAIT) {
		struct kpool_execute args = exchange(requests, 3, NULL, 0, 0);
		int fd = fresh_pool(1, 0, flags ? KPOOL_ABORT : KPOOL_BLOCK);
		pid_t helper = signal_once_asleep(SA_RESTART);

		args.flags = flags;
		EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
		EXPECT_EQ(1, args.submitted);
		EXPECT_EQ(-EINTR, args.submit_error);
		reap(helper);

		helper = signal_once_asleep(0);
		EXPECT_EQ(-EINTR, submit_with(fd, nop(2), flags));
		reap(helper);
		EXPECT_EQ(1, COUNTER(active) + COUNTER(queued) + COUNTER(completed));
	}
}

static int signal_inline_run(uint64_t nth)
{
	WAIT_UNTIL(COUNTER(caller_ran) == nth);
	return kill(getppid(), SIGUSR1);
}

TEST_F(pool, signal_interrupts_one_run_in_the_caller)
{
	struct kpool_hash_input input = { .length = KPOOL_HASH_TO_END, .algorithm = "sha256" };
	int fd = fresh_pool(1, 0, KPOOL_CALLER_RUNS), file = memfd_create("holes", 0);
	const uint64_t minute = KPOOL_MAX_SPIN_NS;
	struct kpool_request slow[] = {
		blocker(0), timed(0, KPOOL_OP_SPIN, &minute), hash_request(file, &input),
	};
	size_t i;

	ASSERT_EQ(0, ftruncate(file, 1LL << 44));
	ASSERT_EQ(0, submit(fd, blocker(1)));
	signal(SIGUSR1, ignore_signal);
	for (i = 0; i < ARRAY_SIZE(slow); i++) {
		struct kpool_request requests[] = { slow[i], slow[i] };
		struct kpool_execute args = exchange(requests, 2, NULL, 0, 0);
		pid_t helper = SPAWN(signal_inline_run(i + 1));

		EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
		EXPECT_EQ(1, args.submitted);
		EXPECT_EQ(-EINTR, args.submit_error);
		EXPECT_EQ(-EINTR, result_of(fd, 0));
		reap(helper);
	}
}

TEST_F(pool, signal_while_a_pool_ends)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT), quick = open(KPOOL_DEVICE, O_RDWR | O_NONBLOCK);
	pid_t helper;

	ASSERT_EQ(0, submit(fd, blocker(1)));
	await_running("sleep", 1);
	helper = signal_once_asleep(0);
	EXPECT_EQ(-EINTR, end_pool(POOL, KPOOL_IOC_SHUTDOWN, KPOOL_SHUTDOWN_WAIT));
	reap(helper);
	helper = signal_once_asleep(0);
	EXPECT_EQ(-EINTR, end_pool(POOL, KPOOL_IOC_DESTROY, 0));
	reap(helper);
	EXPECT_EQ(-EAGAIN, call(quick, KPOOL_IOC_DESTROY, &ARGS(kpool_shutdown, .name = POOL)));
	EXPECT_EQ(KPOOL_SHUTDOWN, COUNTER(state));

	helper = ONCE_ASLEEP(cancel(fd, 1));
	EXPECT_EQ(0, end_pool(POOL, KPOOL_IOC_DESTROY, 0));
	EXPECT_EQ(1, reap(helper));
	EXPECT_EQ(-ENOENT, attach(POOL, 0));
}

TEST_HARNESS_MAIN
