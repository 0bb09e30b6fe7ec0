// SPDX-License-Identifier: GPL-2.0
/* Suspend, a memory limit, destruction and unloading, each while the pool is in use. */

#include <glob.h>

#include "system.h"

#define CGROUP		"/sys/fs/cgroup/kpool-small"
#define MEMORY_LIMIT	"2M"

/* As far as pm_test goes at each level, and back. Fails if anything will not freeze. */
static int test_suspend(void)
{
	static const char *const levels[] = { "freezer", "devices" };
	int err = write_text("/sys/module/suspend/parameters/pm_test_delay", "0"), i;

	for (i = 0; !err && i < (long_form() ? ARRAY_SIZE(levels) : 1); i++)
		err = write_text("/sys/power/pm_test", levels[i]) ?:
		      write_text("/sys/power/state", "freeze");
	return write_text("/sys/power/pm_test", "none") ?: err;
}

/* Keeps a worker, and itself, spinning. Returns the first error. */
static int ping_pong(void)
{
	int fd = attach(POOL, 0), err;

	do
		err = round_trip(fd);
	while (!err);
	return err;
}

TEST_F(pool, suspend_with_idle_workers)
{
	int fd = fresh_pool(8, 0, KPOOL_ABORT);

	ASSERT_EQ(8, submit_many(fd, detached(nop(0)), 8));
	WAIT_UNTIL(COUNTER(threads_created) == 8 && COUNTER(idle) == 8);
	EXPECT_EQ(0, test_suspend());
	/* Every one of them has thawed. */
	ASSERT_EQ(8, submit_many(fd, blocker(0), 8));
	await_running("sleep", 8);
	EXPECT_EQ(8, COUNTER(threads_created));
}

TEST_F(pool, suspend_with_busy_workers_and_a_queue)
{
	const uint64_t minute = KPOOL_MAX_SPIN_NS;
	int fd = fresh_pool(2, 1, KPOOL_ABORT);

	ASSERT_EQ(0, submit(fd, blocker(1)));
	ASSERT_EQ(0, submit(fd, timed(2, KPOOL_OP_SPIN, &minute)));
	ASSERT_EQ(0, submit(fd, nop(3)));
	await_running("spin", 1);
	EXPECT_EQ(0, test_suspend());

	EXPECT_EQ(0, COUNTER(completed));
	EXPECT_EQ(1, cancel(fd, 2));
	EXPECT_EQ(-EINTR, result_of(fd, 2));
	EXPECT_EQ(0, result_of(fd, 3));
}

TEST_F(pool, suspend_with_spinning_threads)
{
	uint64_t completed;
	pid_t client;

	ASSERT_GE(fresh_pool(1, 0, KPOOL_ABORT), 0);
	client = SPAWN(ping_pong());
	WAIT_UNTIL(COUNTER(completed) > 20);
	EXPECT_EQ(0, test_suspend());

	completed = COUNTER(completed);
	WAIT_UNTIL(COUNTER(completed) > completed + 20);
	EXPECT_EQ(0, end_pool(POOL, KPOOL_IOC_DESTROY, 0));
	EXPECT_EQ(ESHUTDOWN, reap(client));
}

TEST_F(pool, suspend_with_blocked_threads)
{
	int fd = fresh_pool(1, 0, KPOOL_BLOCK), other = attach(POOL, 0);
	pid_t submitter, destroyer;

	ASSERT_EQ(0, submit(fd, blocker(1)));
	submitter = SPAWN(round_trip(other));
	WAIT_UNTIL(asleep(submitter));
	EXPECT_EQ(0, test_suspend());
	EXPECT_EQ(1, cancel(fd, 1));
	EXPECT_EQ(0, reap(submitter));

	ASSERT_EQ(0, submit(fd, blocker(2)));
	destroyer = SPAWN(end_pool(POOL, KPOOL_IOC_DESTROY, 0));
	WAIT_UNTIL(COUNTER(state) == KPOOL_SHUTDOWN && asleep(destroyer));
	EXPECT_EQ(0, test_suspend());
	EXPECT_EQ(1, cancel(fd, 2));
	EXPECT_EQ(0, reap(destroyer));
}

FIXTURE(small_cgroup) {
	int holder;
};

/* With its one worker held, the pool keeps all that it is given. */
FIXTURE_SETUP(small_cgroup)
{
	ASSERT_EQ(0, write_text("/sys/fs/cgroup/cgroup.subtree_control", "+memory"));
	ASSERT_EQ(0, mkdir(CGROUP, 0755));
	ASSERT_EQ(0, write_text(CGROUP "/memory.max", MEMORY_LIMIT));
	self->holder = fresh_pool(1, KPOOL_MAX_CAPACITY, KPOOL_ABORT);
	ASSERT_EQ(0, submit(self->holder, blocker(1)));
	await_running("sleep", 1);
}

FIXTURE_TEARDOWN(small_cgroup)
{
	destroy(POOL);
	rmdir(CGROUP);
}

/* Queues ten times what the cgroup can hold, and returns what stopped it. */
static int flood(const char *oom_score_adj)
{
	static struct kpool_request requests[KPOOL_MAX_BATCH];
	int fds[20], err, i;

	for (i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = attach(POOL, 0);
	for (i = 0; i < ARRAY_SIZE(requests); i++)
		requests[i] = nop(0);
	/* A page fault that finds no memory would be retried for ever. */
	err = mlockall(MCL_CURRENT) ?: write_text("/proc/self/oom_score_adj", oom_score_adj) ?:
	      write_text(CGROUP "/cgroup.procs", "0");

	for (i = 0; !err && i < ARRAY_SIZE(fds) * KPOOL_MAX_REQUESTS / KPOOL_MAX_BATCH; i++) {
		struct kpool_execute args = exchange(requests, KPOOL_MAX_BATCH, NULL, 0, 0);

		err = call(fds[i % ARRAY_SIZE(fds)], KPOOL_IOC_EXECUTE, &args) ?: args.submit_error;
	}
	return err;
}

static void expect_recovery(struct __test_metadata *_metadata, int holder)
{
	EXPECT_GT(COUNTER(cancelled), 0);
	EXPECT_EQ(0, COUNTER(queued));
	EXPECT_EQ(1, cancel(holder, 1));
	EXPECT_EQ(-EINTR, result_of(holder, 1));
	EXPECT_EQ(0, round_trip(holder));
}

TEST_F(small_cgroup, a_flood_is_killed)
{
	EXPECT_EQ(128 + SIGKILL, reap(SPAWN(flood("0"))));
	EXPECT_EQ(1, read_number(CGROUP "/memory.events", "oom_kill "));
	expect_recovery(_metadata, self->holder);
}

TEST_F(small_cgroup, a_flood_that_cannot_be_killed_is_refused)
{
	EXPECT_EQ(ENOMEM, reap(SPAWN(flood("-1000"))));
	expect_recovery(_metadata, self->holder);
}

/* These return the error that ends them. */
static int keep_reading(int fd)
{
	char text[4096];

	while (pread(fd, text, sizeof(text), 0) > 0)
		;
	return errno;
}

static int keep_writing(int fd)
{
	while (pwrite(fd, "2", 1, 0) == 1 && pwrite(fd, "64", 2, 0) == 2)
		;
	return errno;
}

TEST_F(pool, sysfs_files_held_open_across_destroy)
{
	int rounds = long_form() ? 20 : 2;

	while (rounds--) {
		int fd = fresh_pool(2, 4, KPOOL_ABORT);
		int snapshot = open(CLASS "/" POOL "/snapshot", O_RDONLY);
		int max_size = open(CLASS "/" POOL "/max_size", O_WRONLY);
		pid_t reader = SPAWN(keep_reading(snapshot));
		pid_t writer = SPAWN(keep_writing(max_size));
		pid_t client = SPAWN(ping_pong());

		WAIT_UNTIL(COUNTER(completed) > 10 && pool_info(POOL).settings.max_size == 64);
		ASSERT_EQ(0, end_pool(POOL, KPOOL_IOC_DESTROY, 0));
		EXPECT_EQ(ENODEV, reap(reader));
		EXPECT_EQ(ENODEV, reap(writer));
		EXPECT_EQ(ESHUTDOWN, reap(client));

		/* The old files must not reach a new pool of the same name. */
		close(fd);
		ASSERT_EQ(0, create(POOL, (struct kpool_settings){ .max_size = 1 }));
		EXPECT_EQ(ENODEV, keep_reading(snapshot));
		EXPECT_EQ(ENODEV, keep_writing(max_size));
		close(snapshot);
		close(max_size);
	}
}

static int count_workers(void)
{
	int count = 0, i;
	glob_t found;

	glob("/proc/[0-9]*/comm", 0, NULL, &found);
	for (i = 0; i < found.gl_pathc; i++)
		count += !strncmp(read_after(found.gl_pathv[i], ""), "kpool/", strlen("kpool/"));
	globfree(&found);
	return count;
}

/* Each unload meets starting threads, running and queued requests, and an open sysfs file. */
TEST_F_TIMEOUT(pool, load_and_unload, LONG_TIMEOUT)
{
	int rounds = long_form() ? 200 : 5, fd, named, state;

	TH_LOG("%d rounds", rounds);
	while (rounds--) {
		fd = attach(KPOOL_DEFAULT_POOL, 0);
		named = fresh_pool(2, 8, KPOOL_ABORT);
		state = open(CLASS "/" POOL "/state", O_RDONLY);
		ASSERT_EQ(10, submit_many(named, detached(blocker(0)), 10));
		if (rounds % 2)
			await_running("sleep", 2);
		ASSERT_EQ(32, submit_many(fd, detached(nop(0)), 32));
		ASSERT_EQ(-EWOULDBLOCK, unload_kpool());
		close(fd);
		close(named);

		ASSERT_EQ(0, unload_kpool());
		EXPECT_TRUE(kpool_is_gone());
		EXPECT_EQ(ENODEV, keep_reading(state));
		close(state);
		/* A thread that has been joined is listed for a moment longer. */
		WAIT_UNTIL(!count_workers());
		ASSERT_EQ(0, load_kpool());
	}
}

TEST_HARNESS_MAIN
