// SPDX-License-Identifier: GPL-2.0
/*
 * The tenants of "default": their requests stay in their cgroup, and out of each other's way.
 *
 * Usage: [TENANTS=N] tenants_test
 */

#include <sched.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "kpool_test.h"

#define SHARED		KPOOL_DEFAULT_POOL
#define TOTAL(field)	(pool_info(SHARED).counters.field)
#define A		"/tenant-a"
#define B		"/tenant-b"
#define WORKERS		2
#define CAPACITY	3

static int retune(unsigned int fields, struct kpool_settings settings, struct kpool_limits limits)
{
	return control(KPOOL_IOC_SET, &ARGS(kpool_setup, .name = SHARED, .fields = fields,
					    .settings = settings, .limits = limits));
}

static int resize(unsigned int workers, unsigned int capacity)
{
	return retune(KPOOL_SET_CORE_SIZE | KPOOL_SET_MAX_SIZE | KPOOL_SET_QUEUE_CAPACITY,
		      (struct kpool_settings){ 1, workers, capacity }, (struct kpool_limits){});
}

/* Wait for a worker that runs a request, and return its PID. */
static int await_worker(void)
{
	struct kpool_worker_entry entries[16];

	for (;; usleep(1000))
		for (int i = get_workers(SHARED, entries, ARRAY_SIZE(entries)) - 1; i >= 0; i--)
			if (entries[i].state == KPOOL_WORKER_RUNNING)
				return entries[i].pid;
}

static bool is_in(int pid, const char *cgroup)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
	return !strcmp(strtok(read_after(path, "0::"), "\n") ?: "", cgroup);
}

/* The CPU that it is confined to, or -1. */
static int only_cpu_of(int pid)
{
	cpu_set_t cpus;
	int cpu = 0;

	if (sched_getaffinity(pid, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) != 1)
		return -1;
	while (!CPU_ISSET(cpu, &cpus))
		cpu++;
	return cpu;
}

/* A new file, with which the caller has taken every worker and place that it can get. */
static int jam(struct __test_metadata *_metadata)
{
	struct kpool_request request = blocker(0);
	int fd = attach(SHARED, 0);

	request.flags = KPOOL_REQUEST_HIGH;
	EXPECT_EQ(POLLOUT, poll_for(fd, POLLOUT, false));
	EXPECT_EQ(WORKERS + CAPACITY, submit_many(fd, request, 100));
	EXPECT_EQ(0, poll_for(fd, POLLOUT, false));
	return fd;
}

static void expect_served(struct __test_metadata *_metadata)
{
	struct kpool_request request = nop(1);
	int fd = attach(SHARED, 0);

	request.flags = KPOOL_REQUEST_LOW;
	ASSERT_EQ(0, submit(fd, request));
	EXPECT_EQ(0, result_of(fd, 1));
	close(fd);
}

FIXTURE(tenants) {
	struct kpool_info before;
};

FIXTURE_SETUP(tenants)
{
	WAIT_UNTIL(!TOTAL(tenants));
	self->before = pool_info(SHARED);
	ASSERT_EQ(0, resize(WORKERS, CAPACITY));
}

FIXTURE_TEARDOWN(tenants)
{
	regain_root();
	enter_cgroup("/");
	cancel_pool(SHARED);
	EXPECT_EQ(0, retune(2 * KPOOL_SET_TIME_LIMIT - 1, self->before.settings, self->before.limits));
	remove_cgroup(A);
	remove_cgroup(B);
}

TEST_F(tenants, a_request_runs_in_its_submitters_cgroup_and_is_counted)
{
	int fd = attach(SHARED, 0), pid;

	/* One file, and a new cgroup for each request. */
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, enter_cgroup(i ? B : A));
		ASSERT_EQ(0, submit(fd, blocker(i)));
		pid = await_worker();
		EXPECT_TRUE(is_in(pid, i ? B : A));
		EXPECT_EQ(1, TOTAL(active));
		EXPECT_EQ(0, control(KPOOL_IOC_INTERRUPT,
				     &ARGS(kpool_interrupt, .name = SHARED, .pid = pid)));
		EXPECT_EQ(-EINTR, result_of(fd, i));
	}

	/* The file is still open, and what it did is still counted. */
	ASSERT_EQ(0, enter_cgroup("/"));
	remove_cgroup(A);
	remove_cgroup(B);
	WAIT_UNTIL(!TOTAL(tenants));
	EXPECT_EQ(self->before.counters.submitted + 2, TOTAL(submitted));
	EXPECT_EQ(self->before.counters.failed + 2, TOTAL(failed));

	ASSERT_EQ(0, enter_cgroup(B));
	ASSERT_EQ(0, submit(fd, blocker(2)));
	EXPECT_TRUE(is_in(await_worker(), B));
}

TEST_F(tenants, a_detached_request_is_charged_after_its_submitter_has_gone)
{
	static const uint64_t a_minute = KPOOL_MAX_SPIN_NS;
	long used;

	ASSERT_EQ(0, reap(SPAWN(enter_cgroup(A) ?:
				submit(attach(SHARED, 0), detached(timed(0, KPOOL_OP_SPIN, &a_minute))))));
	used = read_number(CGROUPS A "/cpu.stat", "usage_usec ");
	WAIT_UNTIL(read_number(CGROUPS A "/cpu.stat", "usage_usec ") > used + 20000);
	EXPECT_EQ(-1, rmdir(CGROUPS A));
	EXPECT_EQ(1, cancel_pool(SHARED));
}

TEST_F(tenants, workers_follow_the_cpuset_whatever_the_pool_asks_for)
{
	int fd = attach(SHARED, 0), last = sysconf(_SC_NPROCESSORS_ONLN) - 1;
	char text[16];

	ASSERT_EQ(0, write_cgroup("", "cgroup.subtree_control", "+cpuset"));
	ASSERT_EQ(0, enter_cgroup(A));
	for (int i = 0; i < 4; i++) {
		snprintf(text, sizeof(text), "%d", i % 2 ? 0 : last);
		ASSERT_EQ(0, write_cgroup(A, "cpuset.cpus", text));
		if (i == 2)
			ASSERT_EQ(0, retune(KPOOL_SET_CPUMASK, self->before.settings,
					    (struct kpool_limits){ .cpus = { 1 } }));
		ASSERT_EQ(0, submit(fd, blocker(i)));
		EXPECT_EQ(atoi(text), only_cpu_of(await_worker()));
		EXPECT_EQ(1, cancel(fd, i));
		EXPECT_EQ(-EINTR, result_of(fd, i));
	}
	EXPECT_EQ(0, write_cgroup("", "cgroup.subtree_control", "-cpuset"));
}

TEST_F(tenants, no_cgroup_or_user_jams_another)
{
	int of_nobody = attach(SHARED, 0), of_a;

	jam(_metadata);
	ASSERT_EQ(0, enter_cgroup(A));
	expect_served(_metadata);
	of_a = jam(_metadata);

	ASSERT_EQ(0, become_nobody());
	ASSERT_EQ(0, submit(of_nobody, nop(1)));
	EXPECT_EQ(0, result_of(of_nobody, 1));
	ASSERT_EQ(0, regain_root());
	ASSERT_EQ(0, enter_cgroup(B));
	expect_served(_metadata);

	EXPECT_EQ(2 * WORKERS, TOTAL(active));
	EXPECT_EQ(2 * CAPACITY, TOTAL(queued));
	EXPECT_EQ(self->before.counters.rejected + 2, TOTAL(rejected));
	ONCE_ASLEEP(cancel_pool(SHARED));
	EXPECT_EQ(POLLOUT, poll_for(of_a, POLLOUT, true));
}

TEST_F(tenants, pollers_hear_when_a_file_passes_to_root)
{
	struct epoll_event event = { .events = EPOLLOUT };
	int epoll = epoll_create1(0), fd;

	ASSERT_EQ(0, enter_cgroup(A));
	fd = jam(_metadata);
	ASSERT_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	EXPECT_EQ(0, epoll_wait(epoll, &event, 1, 0));
	ASSERT_EQ(0, enter_cgroup("/"));
	ASSERT_EQ(0, submit(fd, blocker(1)));
	EXPECT_EQ(1, epoll_wait(epoll, &event, 1, 0));
}

TEST_F(tenants, settings_reach_those_that_are_at_work)
{
	int fd;

	ASSERT_EQ(0, enter_cgroup(A));
	fd = jam(_metadata);
	ASSERT_EQ(0, write_text("/sys/class/kpool/" SHARED "/policy", "discard"));
	ASSERT_EQ(0, submit(fd, nop(1)));
	EXPECT_EQ(-ENOBUFS, result_of(fd, 1));

	ASSERT_EQ(0, retune(KPOOL_SET_PRIORITY, self->before.settings, (struct kpool_limits){ .nice = 7 }));
	EXPECT_EQ(7, getpriority(PRIO_PROCESS, await_worker()));
	ASSERT_EQ(0, resize(WORKERS + CAPACITY, 0));
	EXPECT_EQ(0, TOTAL(queued));
	EXPECT_EQ(-EINVAL, write_text("/sys/class/kpool/" SHARED "/cgroup", A));
}

TEST_F(tenants, many_cgroups_share_a_bounded_number_of_workers)
{
	const int wanted = atoi(getenv("TENANTS") ?: "12");
	const int admitted = wanted < KPOOL_MAX_USER_TENANTS ? wanted : KPOOL_MAX_USER_TENANTS;
	int fd = attach(SHARED, 0), taken = 0;
	struct kpool_counters total;
	char cgroup[32];

	/* The first may have all that is to be shared, but only until others come. */
	ASSERT_EQ(0, resize(KPOOL_MAX_WORKERS, 0));
	for (int i = 0; i < wanted; i++) {
		snprintf(cgroup, sizeof(cgroup), "/tenant-%d", i);
		ASSERT_EQ(0, enter_cgroup(cgroup));
		ASSERT_EQ(i < admitted ? 0 : -EUSERS, submit(fd, blocker(0)));
		taken += (i < admitted) + submit_many(fd, blocker(0), 3);
	}
	total = pool_info(SHARED).counters;
	EXPECT_EQ(admitted, total.tenants);
	EXPECT_EQ(taken, total.active + total.queued);
	EXPECT_LE(total.active, admitted + KPOOL_MAX_EXTRA_WORKERS);
	if (3 * admitted <= KPOOL_MAX_EXTRA_WORKERS)
		EXPECT_EQ(4 * admitted, taken);
	WAIT_UNTIL(TOTAL(threads_created) >= self->before.counters.threads_created + TOTAL(active));
	TH_LOG("%d tenants have %d workers", admitted, total.active);

	ASSERT_EQ(0, enter_cgroup("/"));
	EXPECT_EQ(taken, cancel(fd, 0));
	for (int i = 0; i < wanted; i++) {
		snprintf(cgroup, sizeof(cgroup), "/tenant-%d", i);
		remove_cgroup(cgroup);
	}
}

TEST_HARNESS_MAIN
