// SPDX-License-Identifier: GPL-2.0
/* Every file of /sys/class/kpool/NAME, as docs/sysfs.md describes it. */
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

#include "pool_fixture.h"

#define CLASS	"/sys/class/kpool/"
#define HERE	CLASS POOL "/"
#define PAGE	4096

static const struct setting {
	const char *path;
	const char *good[16];	/* pairs: what is written, and what is then read */
	const char *bad[12];
	bool not_on_drivers;
	const char *good_here;	/* one of always_bad */
} settings[] = {
	{ HERE "core_size", { "0", "0", "2\n", "2" }, { "3", "4097" } },
	{ HERE "max_size", { "4096", "4096", "010", "10", "2", "2" }, { "0", "1", "4097" } },
	{ HERE "queue_capacity", { "16777216", "16777216", "0", "0" },
	  { "16777217", "4294967295", "1k" } },
	{ HERE "keep_alive_ms",
	  { "0", "0", "4294967295", "4294967295", "500ms", "500", "1.5s\n", "1500", "2m", "120000",
	    "1h", "3600000" },
	  { "0.5", "0.0001s", "1194h", "1.s", "1..5s", "s", "1 s", "1x", "1ss" } },
	{ HERE "policy",
	  { "Caller-Runs", "caller_runs", "DISCARD", "discard", "discard-oldest\n",
	    "discard_oldest", "block", "block", "abort", "abort" },
	  { "0", "abor", "aborts", "discard oldest", "discard_oldest_" }, true },
	{ HERE "eager", { "1", "1", "0", "0" }, { "2" } },
	{ HERE "core_timeout", { "1", "1", "0", "0" }, { "2" } },
	{ HERE "stall_ms", { "4294967295", "4294967295", "90s", "90000", "0", "0" }, { "1.5" } },
	/* More would start threads, which change the snapshot. */
	{ HERE "rt_priority", { "00", "0", "0\n", "0" }, { "100" }, true },
	{ HERE "nice", { "-20", "-20", "19", "19", "0", "0" }, { "-21", "20" }, true, "-1" },
	{ HERE "cpus", { "0\n", "0", "all", "all" }, { "1-0", "0-9999", "," }, true, "1 1" },
	{ HERE "time_limit_ms", { "1.5s", "1500", "0", "0" }, { "1.5" }, true },
	{ HERE "group", { "0", "0", "4294967294", "4294967294", "none\n", "none" },
	  { "4294967295" }, true },
	{ HERE "cgroup", { "/\n", "/", "/", "/" }, { "/missing", "/..", "/cgroup.procs" }, true },
};

static const char *const always_bad[] = {
	"\n", " ", "-1", "x", "1 1", "1\n1", "0x1", "4294967296", "18446744073709551617", "\xff",
	NULL
};

/* Without its last newline; good until the next call. */
static const char *reread(int fd)
{
	static char text[PAGE];
	ssize_t length = pread(fd, text, sizeof(text), 0);

	if (length <= 0 || text[length - 1] != '\n')
		return length < 0 ? strerror(errno) : "no newline";
	text[length - 1] = '\0';
	return text;
}

static const char *get(const char *path)
{
	int fd = open(path, O_RDONLY);
	const char *text = reread(fd);

	close(fd);
	return text;
}

static int put_bytes(const char *path, const char *bytes, size_t length)
{
	int fd = open(path, O_WRONLY);
	int err = fd >= 0 && write(fd, bytes, length) == (ssize_t)length ? 0 : -errno;

	close(fd);
	return err;
}

static int put(const char *path, const char *text)
{
	return put_bytes(path, text, strlen(text));
}

static int mode_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? -1 : (int)(status.st_mode & 07777);
}

static uint64_t tasks_in(const struct kpool_latency *latency, int first_bucket)
{
	uint64_t count = 0;

	for (int i = first_bucket; i < KPOOL_HISTOGRAM_BUCKETS; i++)
		count += latency->buckets[i];
	return count;
}

static void expect_refused(struct __test_metadata *_metadata, const struct setting *s,
			   const char *const *values)
{
	for (; *values; values++) {
		if (s->good_here && !strcmp(*values, s->good_here))
			continue;
		EXPECT_EQ(-EINVAL, put(s->path, *values))
			TH_LOG("%s: %s", s->path, *values);
	}
}

POOL_TEST(good_and_bad_values)
{
	char digits[PAGE];

	memset(digits, '9', sizeof(digits));
	for (const struct setting *s = settings; s < settings + ARRAY_SIZE(settings); s++) {
		char *before;

		EXPECT_EQ(0644, mode_of(s->path));
		for (const char *const *good = s->good; *good; good += 2) {
			EXPECT_EQ(0, put(s->path, good[0])) TH_LOG("%s: %s", s->path, good[0]);
			EXPECT_STREQ(good[1], get(s->path));
		}

		before = strdup(get(HERE "snapshot"));
		expect_refused(_metadata, s, s->bad);
		expect_refused(_metadata, s, always_bad);
		EXPECT_EQ(-EINVAL, put_bytes(s->path, "1\0x", 3));
		EXPECT_EQ(-EINVAL, put_bytes(s->path, digits, sizeof(digits)));
		EXPECT_STREQ(before, get(HERE "snapshot"));
		free(before);
	}
}

POOL_TEST(core_timeout_needs_a_keep_alive)
{
	EXPECT_EQ(0, put(HERE "keep_alive_ms", "0"));
	EXPECT_EQ(-EINVAL, put(HERE "core_timeout", "1"));
	EXPECT_EQ(0, put(HERE "keep_alive_ms", "1"));
	EXPECT_EQ(0, put(HERE "core_timeout", "1"));
	EXPECT_EQ(-EINVAL, put(HERE "keep_alive_ms", "0"));
}

POOL_TEST(the_log_names_the_range)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	char record[PAGE] = "";

	ASSERT_EQ(0, lseek(log, 0, SEEK_END));
	/* The message is rate-limited, and other tests may have used up the allowance. */
	while (!strstr(record, "kpool: " POOL ": max_size must be 1 to 4096")) {
		if (read(log, record, sizeof(record) - 1) > 0)
			continue;
		usleep(100000);
		ASSERT_EQ(-EINVAL, put(HERE "max_size", "5000"));
	}
}

POOL_TEST(a_write_takes_effect)
{
	ASSERT_EQ(3, submit_sleeps(self->fd, 3, &an_hour, NULL));
	EXPECT_STREQ("2", get(HERE "stats/queued"));
	EXPECT_EQ(0, put(HERE "core_size", "2"));
	EXPECT_STREQ("1", get(HERE "stats/queued"));
	await_running(self->control, 2);
}

POOL_TEST(snapshot_has_each_file)
{
	char snapshot[PAGE], line[PAGE];
	size_t files = 0, lines = 0;
	glob_t paths;

	ASSERT_EQ(0, set_max_size(self->control, 1));
	ASSERT_EQ(1, submit_sleeps(self->fd, 1, &an_hour, NULL));
	await_running(self->control, 1);
	ASSERT_EQ(0, set_max_size(self->control, 2));
	ASSERT_EQ(5, submit_sleeps(self->fd, 6, &an_hour, NULL));
	await_running(self->control, 2);
	ASSERT_EQ(4, kpool_pool_shutdown(self->control, POOL,
					 KPOOL_SHUTDOWN_NOW | KPOOL_SHUTDOWN_WAIT));
	snprintf(snapshot, sizeof(snapshot), "\n%s\n", get(HERE "snapshot"));
	EXPECT_NE(NULL, strstr(snapshot, "\npool_size 0\nactive 0\nidle 0\nqueued 0\n"
		"largest_pool_size 2\nlargest_queued 4\noldest_queued_ms 0\nsubmitted 7\n"
		"completed 2\nfailed 2\nrejected 1\ndiscarded 0\ncancelled 4\ncaller_ran 0\n"
		"threads_created 2\nspawn_failures 0\nstalls 0\n")) TH_LOG("%s", snapshot);

	ASSERT_EQ(0, glob(HERE "{*,stats/*,latency/*}", GLOB_BRACE | GLOB_MARK, NULL, &paths));
	for (char **path = paths.gl_pathv; *path; path++) {
		const char *name = strrchr(*path, '/') + 1;
		bool setting = false;

		if (!*name || !strcmp(name, "uevent") || !strcmp(name, "snapshot"))
			continue;
		snprintf(line, sizeof(line), "\n%s %s\n", name, get(*path));
		EXPECT_NE(NULL, strstr(snapshot, line)) TH_LOG("%s", line);
		for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
			setting |= !strcmp(*path, settings[i].path);
		if (!setting) {
			EXPECT_EQ(0444, mode_of(*path));
			EXPECT_EQ(-EACCES, put(*path, "0"));
		}
		files++;
	}
	for (const char *c = snapshot + 1; *c; c++)
		lines += *c == '\n';
	EXPECT_EQ(42, files);
	EXPECT_EQ(files, lines);
}

POOL_TEST(snapshots_add_up_under_load)
{
	struct kpool_snapshot now = {};
	pid_t child = fork();

	while (!child) {
		struct kpool_completion completions[8];
		const uint64_t ns = 0;

		submit_sleeps(self->fd, 8, &ns, NULL);
		kpool_cancel_cookie(self->fd, 3);
		kpool_collect(self->fd, completions, 1, 8, NULL, 0);
	}
	while (now.submitted < 2000 && __test_passed(_metadata)) {
		EXPECT_EQ(0, kpool_read_snapshot(POOL, &now));
		EXPECT_EQ(now.submitted, now.rejected + now.caller_ran + now.discarded +
					 now.cancelled + now.completed + now.active + now.queued);
		EXPECT_EQ(now.pool_size, now.active + now.idle);
	}
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

POOL_TEST(histograms)
{
	/* The scheduler's clock stands still while a guest's tick is late. */
	const uint64_t lag = 100000000, ns = 20000000 + lag;
	struct kpool_completion completions[3];
	struct kpool_snapshot now;

	ASSERT_EQ(3, submit_sleeps(self->fd, 3, &ns, NULL));
	ASSERT_EQ(3, kpool_collect(self->fd, completions, 3, 3, NULL, 0));
	ASSERT_EQ(0, kpool_read_snapshot(POOL, &now));

	/* Bucket 15 starts at 16.4 ms. */
	EXPECT_EQ(3, tasks_in(&now.run, 0));
	EXPECT_EQ(3, tasks_in(&now.run, 15));
	EXPECT_GE(now.run.total_ns, 3 * (ns - lag));
	EXPECT_LE(now.run.total_ns, 3 * kpool_latency_quantile(&now.run, 1));
	EXPECT_EQ(3, tasks_in(&now.wait, 0));
}

POOL_TEST(waiting_shows_as_age_and_then_in_the_histogram)
{
	struct kpool_snapshot now = {};

	ASSERT_EQ(2, submit_sleeps(self->fd, 2, &an_hour, NULL));
	await_running(self->control, 1);
	/* The age is in jiffies, which may have stood still at the submit. */
	for (; now.oldest_queued_ms < 200; usleep(1000))
		ASSERT_EQ(0, kpool_read_snapshot(POOL, &now));
	ASSERT_EQ(0, put(HERE "core_size", "2"));
	await_running(self->control, 2);
	EXPECT_STREQ("0", get(HERE "stats/oldest_queued_ms"));
	ASSERT_EQ(0, kpool_pool_shutdown(self->control, POOL,
					 KPOOL_SHUTDOWN_NOW | KPOOL_SHUTDOWN_WAIT));

	/* Bucket 17 starts at 65.5 ms. */
	ASSERT_EQ(0, kpool_read_snapshot(POOL, &now));
	EXPECT_GE(tasks_in(&now.wait, 17), 1);
	EXPECT_GE(now.wait.total_ns, 65536000);
}

POOL_TEST(state_can_be_polled)
{
	struct pollfd state = { .fd = open(HERE "state", O_RDONLY), .events = POLLPRI };
	const char *now;

	EXPECT_STREQ("running", reread(state.fd));
	ASSERT_EQ(1, submit_sleeps(self->fd, 1, &an_hour, NULL));
	await_running(self->control, 1);
	EXPECT_EQ(0, poll(&state, 1, 0));

	ASSERT_EQ(0, kpool_pool_shutdown(self->control, POOL, 0));
	ASSERT_EQ(1, poll(&state, 1, -1));
	EXPECT_TRUE(state.revents & POLLPRI);
	EXPECT_STREQ("shutdown", reread(state.fd));
	EXPECT_EQ(0, poll(&state, 1, 0));

	ASSERT_EQ(1, kpool_cancel_all(self->fd));
	do {
		ASSERT_EQ(1, poll(&state, 1, -1));
		now = reread(state.fd);
	} while (!strcmp(now, "tidying"));
	EXPECT_STREQ("terminated", now);
}

POOL_TEST(files_held_open_across_destroy)
{
	struct pollfd state = { .fd = open(HERE "state", O_RDONLY), .events = POLLPRI };
	int setting = open(HERE "max_size", O_RDWR), snapshot = open(HERE "snapshot", O_RDONLY);

	EXPECT_STREQ("running", reread(state.fd));
	ASSERT_EQ(0, kpool_pool_destroy(self->control, POOL, 0));
	EXPECT_EQ(-1, mode_of(HERE));
	EXPECT_EQ(1, poll(&state, 1, -1));

	/* They do not come to mean a new pool of the same name. */
	ASSERT_EQ(0, kpool_pool_create(self->control, POOL, &pool_settings, NULL));
	EXPECT_STREQ(strerror(ENODEV), reread(state.fd));
	EXPECT_STREQ(strerror(ENODEV), reread(snapshot));
	EXPECT_EQ(-ENODEV, write(setting, "3", 1) < 0 ? -errno : 0);
	EXPECT_STREQ("2", get(HERE "max_size"));
}

POOL_TEST(only_root_writes)
{
	ASSERT_EQ(0, seteuid(65534));
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		EXPECT_EQ(-EACCES, put(settings[i].path, settings[i].good[0]));
	EXPECT_STREQ("user", get(HERE "owner"));
	ASSERT_EQ(0, seteuid(0));
}

POOL_TEST(a_driver_chooses_what_root_may_write)
{
	ASSERT_EQ(0, system("modprobe kpool_owner"));
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const char *name = settings[i].path + strlen(HERE), *value = settings[i].good[2];
		char path[PATH_MAX];

		snprintf(path, sizeof(path), CLASS "owner.tunable/%s", name);
		EXPECT_EQ(settings[i].not_on_drivers ? -EACCES : 0, put(path, value)) TH_LOG("%s", path);
		snprintf(path, sizeof(path), CLASS "owner.stuck/%s", name);
		EXPECT_EQ(0444, mode_of(path));
		EXPECT_EQ(0, chmod(path, 0644));
		EXPECT_EQ(-EPERM, put(path, value));
	}
	EXPECT_STREQ("driver", get(CLASS "owner.stuck/owner"));
	EXPECT_STREQ("4294967295", get(CLASS "owner.stuck/queue_capacity"));
	EXPECT_EQ(0, system("rmmod kpool_owner"));
}

TEST_HARNESS_MAIN
