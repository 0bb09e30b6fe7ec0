// SPDX-License-Identifier: GPL-2.0
/* Creating, retuning, inspecting and ending pools, and who may. */

#include "kpool_test.h"

static int set(const char *name, unsigned int fields, struct kpool_settings settings)
{
	struct kpool_setup args = ARGS(kpool_setup, .fields = fields, .settings = settings);

	strcpy(args.name, name);
	return control(KPOOL_IOC_SET, &args);
}

static int prestart(const char *name, unsigned int count)
{
	struct kpool_prestart args = ARGS(kpool_prestart, .count = count);

	strcpy(args.name, name);
	return control(KPOOL_IOC_PRESTART, &args) ?: (int)args.started;
}

static int interrupt(pid_t pid)
{
	return control(KPOOL_IOC_INTERRUPT, &ARGS(kpool_interrupt, .name = POOL, .pid = pid));
}

TEST_F(pool, settings_come_back)
{
	struct kpool_settings settings = {
		.core_size = 2, .max_size = 3, .queue_capacity = 4, .keep_alive_ms = 5,
		.policy = KPOOL_DISCARD, .stall_ms = 60006,
		.flags = KPOOL_EAGER | KPOOL_CORE_TIMEOUT | KPOOL_NO_POLL,
	};
	struct kpool_info info;

	ASSERT_EQ(0, create(POOL, settings));
	EXPECT_EQ(-EEXIST, create(POOL, settings));
	info = pool_info(POOL);
	settings.flags |= KPOOL_FREEZABLE;
	EXPECT_EQ(0, memcmp(&settings, &info.settings, sizeof(settings)));
	EXPECT_EQ(0, info.driver);

	ASSERT_EQ(0, set(POOL, KPOOL_SET_CORE_SIZE | KPOOL_SET_MAX_SIZE | KPOOL_SET_EAGER,
			 (struct kpool_settings){ .core_size = 8, .max_size = 9 }));
	info = pool_info(POOL);
	settings.core_size = 8;
	settings.max_size = 9;
	settings.flags &= ~KPOOL_EAGER;
	EXPECT_EQ(0, memcmp(&settings, &info.settings, sizeof(settings)));
	EXPECT_EQ(-ENOENT, set("absent", 0, settings));
}

static const struct {
	struct kpool_limits limits;
	const char *named;
} bad_limits[] = {
	{ { .nice = -21, .cgroup = "/missing" }, "nice" },
	{ { .rt_priority = 100 }, "rt_priority" },
	{ { .group = 1 }, "group" },
	{ { .has_group = 2 }, "group" },
	{ { .has_group = 1, .group = UINT32_MAX }, "group" },
	{ { .reserved = 1 }, "reserved" },
	{ { .cpus[15] = 1ULL << 63 }, "cpus" },
	{ { .nice = 1, .cgroup = "/missing" }, "cgroup" },
	{ { .cgroup = { [0 ... KPOOL_CGROUP_MAX] = '/' } }, "cgroup" },
};

TEST_F(pool, a_bad_setting_is_named_and_changes_nothing)
{
	static const struct {
		struct kpool_settings settings;
		const char *named;
	} cases[] = {
		{ { .max_size = 0 }, "max_size" },
		{ { .max_size = KPOOL_MAX_WORKERS + 1 }, "max_size" },
		{ { .max_size = 2, .core_size = 3 }, "core_size" },
		{ { .max_size = 2, .queue_capacity = KPOOL_MAX_CAPACITY + 1 }, "queue_capacity" },
		{ { .max_size = 2, .queue_capacity = UINT32_MAX }, "queue_capacity" },
		{ { .max_size = 2, .policy = KPOOL_BLOCK + 1 }, "policy" },
		{ { .max_size = 2, .flags = KPOOL_CORE_TIMEOUT }, "keep_alive_ms" },
		{ { .max_size = 2, .flags = KPOOL_MEM_RECLAIM }, "flags" },
		{ { .max_size = 2, .reserved = 1 }, "reserved" },
	};
	struct kpool_info before, after;
	size_t i;

	ASSERT_LE(0, fresh_pool(1, 1, KPOOL_ABORT));
	before = pool_info(POOL);
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kpool_setup args = ARGS(kpool_setup, .name = "refused",
					       .settings = cases[i].settings);

		EXPECT_EQ(-EINVAL, control(KPOOL_IOC_CREATE, &args));
		EXPECT_EQ(0, strncmp(args.why, cases[i].named, strlen(cases[i].named)))
			TH_LOG("%s", args.why);

		args = ARGS(kpool_setup, .name = POOL, .fields = 2 * KPOOL_SET_STALL - 1,
			    .settings = cases[i].settings);
		EXPECT_EQ(-EINVAL, control(KPOOL_IOC_SET, &args));
		EXPECT_EQ(0, strncmp(args.why, cases[i].named, strlen(cases[i].named)))
			TH_LOG("%s", args.why);
	}
	EXPECT_EQ(-EINVAL, set(POOL, KPOOL_SET_TIME_LIMIT << 1, before.settings));
	for (i = 0; i < ARRAY_SIZE(bad_limits); i++) {
		struct kpool_setup args = ARGS(kpool_setup, .name = POOL, .limits = bad_limits[i].limits,
					       .fields = KPOOL_SET_PRIORITY | KPOOL_SET_CGROUP);

		EXPECT_EQ(-EINVAL, control(KPOOL_IOC_SET, &args));
		EXPECT_NE(NULL, strstr(args.why, bad_limits[i].named)) TH_LOG("%s", args.why);
	}
	after = pool_info(POOL);
	EXPECT_EQ(0, memcmp(&before, &after, sizeof(before)));
	EXPECT_EQ(-ENOENT, attach("refused", 0));
}

TEST(names)
{
	static const char *const bad[] = { "", ".", "..", "-a", "a/b", "a b", "a\n", "%s", "\xc3\xa9" };
	const struct kpool_settings one = { .max_size = 1 };
	char longest[KPOOL_NAME_MAX + 1] = "0_.:@+-";
	size_t i;

	for (i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(-EINVAL, create(bad[i], one));
	memset(longest + strlen(longest), 'Z', KPOOL_NAME_MAX - strlen(longest));
	EXPECT_EQ(0, create(longest, one));
	EXPECT_EQ(0, destroy(longest));
}

TEST(pools_are_listed_in_order_and_limited)
{
	const struct kpool_settings one = { .max_size = 1 };
	struct kpool_info info = ARGS(kpool_info, .flags = KPOOL_GET_NEXT);
	char name[KPOOL_NAME_MAX + 1];
	int made, err, listed = 0;

	for (made = 0; made <= KPOOL_MAX_USER_POOLS; made++) {
		sprintf(name, "many%d", made);
		err = create(name, one);
		if (err)
			break;
	}
	EXPECT_EQ(-ENOSPC, err);

	for (name[0] = 0; !(err = control(KPOOL_IOC_GET_POOL, &info)); strcpy(name, info.name)) {
		EXPECT_GT(0, strcmp(name, info.name));
		listed += !info.driver;
	}
	EXPECT_EQ(-ENOENT, err);
	EXPECT_EQ(KPOOL_MAX_USER_POOLS, listed);

	while (made--) {
		sprintf(name, "many%d", made);
		EXPECT_EQ(0, destroy(name));
	}
}

TEST_F(pool, counters_are_those_of_sysfs)
{
	int fd = fresh_pool(2, 3, KPOOL_ABORT);
	struct kpool_counters counters;

	ASSERT_EQ(2, prestart(POOL, 2));
	ASSERT_EQ(0, submit(fd, nop(1)));
	ASSERT_EQ(0, result_of(fd, 1));
	ASSERT_EQ(4, submit_many(fd, blocker(2), 4));
	ASSERT_EQ(1, submit_many(fd, blocker(3), 2));
	ASSERT_EQ(1, cancel(fd, 3));
	await_running("sleep", 2);
	counters = pool_info(POOL).counters;

#define EXPECT_COUNTER(field, value) do {						\
	EXPECT_EQ(value, counters.field);						\
	EXPECT_EQ(value, read_number("/sys/class/kpool/" POOL "/stats/" #field, ""));	\
} while (0)
	EXPECT_COUNTER(pool_size, 2);
	EXPECT_COUNTER(active, 2);
	EXPECT_COUNTER(idle, 0);
	EXPECT_COUNTER(queued, 2);
	EXPECT_COUNTER(largest_pool_size, 2);
	EXPECT_COUNTER(largest_queued, 3);
	EXPECT_COUNTER(submitted, 7);
	EXPECT_COUNTER(completed, 1);
	EXPECT_COUNTER(rejected, 1);
	EXPECT_COUNTER(cancelled, 1);
	EXPECT_COUNTER(threads_created, 2);
	WAIT_UNTIL(COUNTER(oldest_queued_ms) > 0);
}

TEST_F(pool, prestart)
{
	ASSERT_LE(0, fresh_pool(3, 0, KPOOL_ABORT));
	EXPECT_EQ(1, prestart(POOL, 1));
	EXPECT_EQ(2, prestart(POOL, UINT32_MAX));
	EXPECT_EQ(0, prestart(POOL, 1));
	EXPECT_EQ(3, COUNTER(idle));
	EXPECT_EQ(-ENOENT, prestart("absent", 1));
}

TEST_F(pool, shutdown_drains_and_keeps_the_name)
{
	int fd = fresh_pool(1, 1, KPOOL_ABORT);

	ASSERT_EQ(0, submit(fd, blocker(1)));
	ASSERT_EQ(0, submit(fd, nop(2)));
	await_running("sleep", 1);
	EXPECT_EQ(0, end_pool(POOL, KPOOL_IOC_SHUTDOWN, 0));
	EXPECT_EQ(KPOOL_SHUTDOWN, COUNTER(state));
	EXPECT_EQ(-ESHUTDOWN, submit(fd, nop(3)));

	ASSERT_EQ(1, cancel(fd, 1));
	EXPECT_EQ(0, end_pool(POOL, KPOOL_IOC_SHUTDOWN, KPOOL_SHUTDOWN_WAIT));
	EXPECT_EQ(KPOOL_TERMINATED, COUNTER(state));
	EXPECT_EQ(-EINTR, result_of(fd, 1));
	EXPECT_EQ(0, result_of(fd, 2));
	EXPECT_EQ(0, destroy(POOL));
	EXPECT_EQ(-ENOENT, destroy(POOL));
}

TEST_F(pool, several_destroy_at_once)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT), i;
	pid_t destroyers[4];

	ASSERT_EQ(0, submit(fd, blocker(1)));
	for (i = 0; i < 4; i++) {
		destroyers[i] = SPAWN(end_pool(POOL, KPOOL_IOC_DESTROY, 0) ?:
				      attach(POOL, 0) != -ENOENT);
		WAIT_UNTIL(asleep(destroyers[i]));
	}
	ASSERT_EQ(1, cancel(fd, 1));
	for (i = 0; i < 4; i++)
		EXPECT_EQ(0, reap(destroyers[i]));
	EXPECT_NE(0, access("/sys/class/kpool/" POOL, F_OK));
}

TEST(default_cannot_be_ended)
{
	EXPECT_EQ(-EACCES, end_pool(KPOOL_DEFAULT_POOL, KPOOL_IOC_SHUTDOWN, 0));
	EXPECT_EQ(-EACCES, destroy(KPOOL_DEFAULT_POOL));
	EXPECT_EQ(KPOOL_RUNNING, pool_info(KPOOL_DEFAULT_POOL).counters.state);
	EXPECT_TRUE(pool_info(KPOOL_DEFAULT_POOL).settings.flags & KPOOL_FREEZABLE);
}

TEST(sleepers_do_not_jam_default)
{
	int sleepers = pool_info(KPOOL_DEFAULT_POOL).settings.core_size + 1;
	int fd = attach(KPOOL_DEFAULT_POOL, 0);

	ASSERT_EQ(sleepers, submit_many(fd, blocker(1), sleepers));
	ASSERT_EQ(0, submit(fd, nop(2)));
	ASSERT_EQ(0, pool_info(KPOOL_DEFAULT_POOL).counters.queued);
	EXPECT_EQ(0, result_of(fd, 2));
}

TEST_F(pool, workers_are_listed_and_interrupted)
{
	struct kpool_workers count = ARGS(kpool_workers, .name = POOL,
					  .entry_size = sizeof(struct kpool_worker_entry));
	int fd = fresh_pool(2, 0, KPOOL_ABORT);
	struct kpool_worker_entry entries[3], *busy, *idle;

	ASSERT_EQ(2, prestart(POOL, 2));
	ASSERT_EQ(0, submit(fd, blocker(1)));
	WAIT_UNTIL(COUNTER(threads_created) == 2);
	await_running("sleep", 1);
	EXPECT_EQ(0, control(KPOOL_IOC_GET_WORKERS, &count));
	EXPECT_EQ(2, count.nr_workers);
	EXPECT_EQ(0, count.nr_entries);
	EXPECT_EQ(1, get_workers(POOL, entries, 1));
	EXPECT_EQ(-EINVAL, get_workers(POOL, entries, KPOOL_MAX_WORKERS + 1));
	EXPECT_EQ(-ENOENT, get_workers("absent", entries, 1));
	count.entry_size--;
	EXPECT_EQ(-EINVAL, control(KPOOL_IOC_GET_WORKERS, &count));

	ASSERT_EQ(2, get_workers(POOL, entries, 3));
	busy = &entries[entries[1].state == KPOOL_WORKER_RUNNING];
	idle = &entries[busy == entries];
	EXPECT_STREQ("sleep", busy->what);
	EXPECT_EQ(getpid(), busy->submitter);
	EXPECT_EQ(KPOOL_WORKER_IDLE, idle->state);

	EXPECT_EQ(-ESRCH, interrupt(getpid()));
	EXPECT_EQ(-ESRCH, interrupt(0));
	EXPECT_EQ(-EALREADY, interrupt(idle->pid));
	EXPECT_EQ(0, interrupt(busy->pid));
	EXPECT_EQ(-EINTR, result_of(fd, 1));
	ASSERT_EQ(0, destroy(POOL));
	EXPECT_EQ(-ENOENT, interrupt(busy->pid));
}

TEST_F(pool, cancel_reaches_every_client_of_one_pool)
{
	struct kpool_cancel_pool args = ARGS(kpool_cancel_pool, .name = POOL);
	int fd = fresh_pool(1, 4, KPOOL_ABORT), gone = attach(POOL, 0);
	int bystander = attach(KPOOL_DEFAULT_POOL, 0);

	ASSERT_EQ(0, submit(gone, detached(blocker(1))));
	await_running("sleep", 1);
	ASSERT_EQ(0, submit(gone, detached(blocker(2))));
	close(gone);
	ASSERT_EQ(0, submit(fd, nop(3)));
	ASSERT_EQ(0, submit(bystander, blocker(4)));

	ASSERT_EQ(0, control(KPOOL_IOC_CANCEL_POOL, &args));
	EXPECT_EQ(2, args.cancelled);
	EXPECT_EQ(1, args.interrupted);
	EXPECT_EQ(-ECANCELED, result_of(fd, 3));
	ASSERT_EQ(0, submit(fd, nop(5)));
	EXPECT_EQ(0, result_of(fd, 5));
	EXPECT_EQ(1, cancel(bystander, 4));
}

TEST_F(pool, managing_needs_privilege)
{
	static const unsigned long commands[] = {
		KPOOL_IOC_CREATE, KPOOL_IOC_SET, KPOOL_IOC_PRESTART, KPOOL_IOC_SHUTDOWN,
		KPOOL_IOC_DESTROY, KPOOL_IOC_GET_WORKERS, KPOOL_IOC_INTERRUPT,
		KPOOL_IOC_CANCEL_POOL,
	};
	int fd = fresh_pool(1, 0, KPOOL_ABORT);
	struct stat node;
	size_t i;

	ASSERT_EQ(0, stat(KPOOL_DEVICE, &node));
	EXPECT_EQ(S_IFCHR | 0600, node.st_mode);
	ASSERT_EQ(0, become_nobody());
	EXPECT_EQ(-EACCES, attach(POOL, 0));

	/* Even through a file that root opened. */
	for (i = 0; i < ARRAY_SIZE(commands); i++)
		EXPECT_EQ(-EPERM, call(fd, commands[i], &ARGS(kpool_shutdown, .name = POOL)));
	EXPECT_EQ(0, call(fd, KPOOL_IOC_GET_POOL, &ARGS(kpool_info, .name = POOL)));
	EXPECT_EQ(0, call(fd, KPOOL_IOC_GET_OP, &ARGS(kpool_op_info, .name = "nop")));
	EXPECT_EQ(0, submit(fd, nop(1)));
	EXPECT_EQ(0, result_of(fd, 1));
}

FIXTURE(driver) {
};

FIXTURE_SETUP(driver)
{
	ASSERT_EQ(0, shell("modprobe kpool_test_ops"));
}

FIXTURE_TEARDOWN(driver)
{
	EXPECT_EQ(0, shell("rmmod kpool_test_ops"));
}

TEST_F(driver, closed_pool_can_only_be_looked_at)
{
	const char *name = "selftest-closed";
	struct kpool_worker_entry entry;

	EXPECT_EQ(1, pool_info(name).driver);
	EXPECT_EQ(0, get_workers(name, &entry, 1));
	EXPECT_EQ(-EACCES, attach(name, 0));
	EXPECT_EQ(-EACCES, set(name, KPOOL_SET_MAX_SIZE, (struct kpool_settings){ .max_size = 2 }));
	EXPECT_EQ(-EACCES, prestart(name, 1));
	EXPECT_EQ(-EACCES, control(KPOOL_IOC_CANCEL_POOL,
				   &ARGS(kpool_cancel_pool, .name = "selftest-closed")));
	EXPECT_EQ(-EACCES, end_pool(name, KPOOL_IOC_SHUTDOWN, 0));
	EXPECT_EQ(-EACCES, destroy(name));
}

TEST_F(driver, open_pool_allows_what_it_says)
{
	const char *name = "selftest-open";
	int fd = attach(name, 0);

	EXPECT_EQ(0, set(name, KPOOL_SET_MAX_SIZE, (struct kpool_settings){ .max_size = 2 }));
	EXPECT_EQ(-EACCES, set(name, KPOOL_SET_POLICY, (struct kpool_settings){}));
	EXPECT_EQ(-EINVAL, set(name, KPOOL_SET_QUEUE_CAPACITY,
			       (struct kpool_settings){ .queue_capacity = UINT32_MAX }));
	EXPECT_EQ(1, prestart(name, 1));
	EXPECT_EQ(0, submit(fd, nop(1)));
	EXPECT_EQ(0, result_of(fd, 1));
	EXPECT_EQ(-EACCES, destroy(name));
	EXPECT_EQ(0, end_pool(name, KPOOL_IOC_SHUTDOWN, KPOOL_SHUTDOWN_WAIT));
	EXPECT_EQ(-ESHUTDOWN, submit(fd, nop(2)));
}

TEST_F(driver, settings_that_were_read_can_be_set)
{
	const unsigned int fields = (2 * KPOOL_SET_STALL - 1) & ~KPOOL_SET_POLICY;
	const char *name = "selftest-endless";
	struct kpool_settings settings = pool_info(name).settings, after;

	ASSERT_EQ(KPOOL_TUNABLE | KPOOL_MEM_RECLAIM, settings.flags);
	ASSERT_EQ(UINT32_MAX, settings.queue_capacity);
	settings.max_size++;
	settings.flags |= KPOOL_EAGER;
	EXPECT_EQ(0, set(name, fields, settings));
	after = pool_info(name).settings;
	EXPECT_EQ(0, memcmp(&settings, &after, sizeof(after)));

	settings.flags |= KPOOL_USER_SUBMIT;
	EXPECT_EQ(-EINVAL, set(name, fields, settings));
}

TEST(no_request_keeps_a_driver_from_leaving)
{
	const char *name = "selftest-open";
	struct kpool_completion done[2];
	struct kpool_worker_entry entry;
	int fd;

	ASSERT_EQ(0, shell("modprobe kpool_test_ops"));
	fd = attach(name, 0);
	ASSERT_EQ(0, submit(fd, blocker(1)));
	ASSERT_EQ(0, submit(fd, blocker(2)));
	WAIT_UNTIL(get_workers(name, &entry, 1) == 1 && entry.state == KPOOL_WORKER_RUNNING);
	ASSERT_EQ(0, shell("rmmod kpool_test_ops"));
	EXPECT_EQ(POLLIN | POLLHUP, poll_for(fd, POLLIN, false));
	EXPECT_EQ(2, collect(fd, done, 0, 2));
}

static int write_until_refused(int fd, const char *text)
{
	while (pwrite(fd, text, strlen(text), 0) > 0)
		;
	return errno;
}

TEST(a_write_to_sysfs_that_meets_a_destroy_finds_no_device)
{
	const char *path = "/sys/class/kpool/" POOL "/cgroup";

	ASSERT_EQ(0, enter_cgroup("/racing") ?: enter_cgroup("/"));
	for (int i = 0; i < 10; i++) {
		pid_t writer;
		int fd;

		ASSERT_EQ(0, create(POOL, (struct kpool_settings){ .max_size = 1 }));
		fd = open(path, O_WRONLY);
		writer = SPAWN(write_until_refused(fd, "/racing"));
		WAIT_UNTIL(*read_after(path, "/racing"));
		EXPECT_EQ(0, destroy(POOL));
		EXPECT_EQ(ENODEV, reap(writer));
		close(fd);
	}
	remove_cgroup("/racing");
}

TEST_HARNESS_MAIN
