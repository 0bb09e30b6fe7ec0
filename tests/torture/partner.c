// SPDX-License-Identifier: GPL-2.0
/*
 * The torture's partner: clients, a killer of clients, a tenant, an administrator
 * and a reader of sysfs, at work until standard input ends.
 * Usage: torture-partner SEED STALL_SECONDS
 */

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <sys/wait.h>

#include "partner.h"

struct shared *shared;

#define CGROUPS		"/sys/fs/cgroup"
#define NR_CGROUPS	4

static int control;
/* Set in the tenant's process. */
static bool only_default;
static unsigned int stall_seconds;

static const char *const own_pools[] = { "partner-0", "partner-1" };

const char *some_pool(void)
{
	static const char *const others[] = { "torture-0", "torture-1", "torture-2", "default" };

	if (only_default)
		return KPOOL_DEFAULT_POOL;
	return one_in(2) ? own_pools[below(2)] : others[below(ARRAY_SIZE(others))];
}

static void on_signal(int signal)
{
}

/* Now and then a signal comes in the middle of a session. */
static void client(void)
{
	struct sigaction action = { .sa_handler = on_signal };
	struct itimerspec when = { .it_value.tv_nsec = one_in(2) ? below(20000000) : 0 };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	timer_t timer;

	sigaction(SIGUSR1, &action, NULL);
	check(!timer_create(CLOCK_MONOTONIC, &event, &timer), "timer_create: %m");
	timer_settime(timer, 0, &when, NULL);
	client_session();
	timer_delete(timer);
}

static void killer(void)
{
	unsigned long taken = shared->taken;
	unsigned int seed = random();
	pid_t victim = fork();
	int status;

	check(victim >= 0, "fork: %m");
	if (!victim) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		srandom(seed);
		for (;;)
			client_session();
	}
	/* Long enough for it to be at work, however slow the machine. */
	do
		usleep(below(100000));
	while (shared->taken < taken + 64 && !shared->stop);
	kill(victim, SIGKILL);
	waitpid(victim, &status, 0);
	check(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL, "a victim failed");
	shared->kills++;
}

/* Good until the next call. */
static const char *cgroup_path(unsigned int number, const char *file)
{
	static char path[64];

	snprintf(path, sizeof(path), CGROUPS "/partner-%u%s", number, file);
	return path;
}

static void move_to(const char *procs)
{
	int fd = open(procs, O_WRONLY);

	check(fd >= 0 && write(fd, "0", 1) == 1, "%s: %m", procs);
	close(fd);
}

/* Leaves requests behind in cgroups, and removes each as soon as their workers have gone. */
static void tenant(void)
{
	unsigned int number = below(NR_CGROUPS), pause;

	only_default = true;
	mkdir(cgroup_path(number, ""), 0755);
	move_to(cgroup_path(number, "/cgroup.procs"));
	client();
	move_to(CGROUPS "/cgroup.procs");
	for (pause = below(8); pause && !shared->stop; pause--) {
		usleep(below(50000));
		for (number = 0; number < NR_CGROUPS; number++)
			shared->cgroups += !rmdir(cgroup_path(number, ""));
	}
}

/* The cgroup may be missing, or go at this moment. */
static void set_limits(const char *pool)
{
	struct kpool_limits limits = { .nice = below(3), .cpus = { below(2) } };
	char why[KPOOL_WHY_SIZE];
	int ret;

	if (one_in(2))
		snprintf(limits.cgroup, sizeof(limits.cgroup), "%s",
			 cgroup_path(below(NR_CGROUPS), "") + strlen(CGROUPS));
	ret = kpool_pool_set_limited(control, pool, &(struct kpool_settings){}, &limits,
				     KPOOL_SET_PRIORITY | KPOOL_SET_CPUMASK | KPOOL_SET_CGROUP, why);
	check(!ret || !strncmp(why, "cgroup must", 11), "limits: %s %s", strerror(-ret), why);
}

static struct kpool_settings some_settings(void)
{
	unsigned int max_size = 1 + below(MAX_SIZE);

	return (struct kpool_settings){
		.core_size = below(max_size + 1),
		.max_size = max_size,
		.queue_capacity = below(MAX_CAPACITY + 1),
		.keep_alive_ms = 1 + below(100),
		.policy = below(KPOOL_BLOCK + 1),
		.flags = random() & (KPOOL_EAGER | KPOOL_CORE_TIMEOUT),
	};
}

static int open_file(const char *pool, const char *file, int flags)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/class/kpool/%s/%s", pool, file);
	return open(path, flags);
}

static void write_setting(const char *pool)
{
	static const struct {
		const char *file;
		unsigned int min, max;
	} settings[] = {
		{ "core_size", 0, MAX_SIZE / 2 }, { "max_size", 1, MAX_SIZE }, { "eager", 0, 1 },
		{ "queue_capacity", 0, MAX_CAPACITY }, { "keep_alive_ms", 1, 100 },
		{ "core_timeout", 0, 1 },
	};
	unsigned int i = below(ARRAY_SIZE(settings));
	int fd = open_file(pool, settings[i].file, O_WRONLY);

	if (fd < 0) {
		check(errno == ENOENT || errno == ENODEV || errno == EACCES, "open: %m");
		return;
	}
	if (dprintf(fd, "%u", settings[i].min + below(settings[i].max - settings[i].min + 1)) > 0)
		shared->writes++;
	else
		check(errno == EINVAL || errno == ENODEV, "%s: %m", settings[i].file);
	close(fd);
}

static void interrupt_worker(const char *pool, bool really)
{
	struct kpool_worker_entry workers[4];
	int ret = kpool_pool_workers(control, pool, workers, ARRAY_SIZE(workers));

	check(ret >= 0 || ret == -ENOENT, "workers: %s", strerror(-ret));
	if (ret <= 0 || !really)
		return;
	ret = kpool_pool_interrupt(control, pool, workers[0].pid);
	check(!ret || ret == -ESRCH || ret == -EALREADY, "interrupt: %s", strerror(-ret));
}

static void administrator(void)
{
	const char *own = own_pools[below(2)], *any = some_pool();
	struct kpool_settings settings = some_settings();
	unsigned int how = one_in(2) ? KPOOL_SHUTDOWN_NOW : 0;
	int ret = kpool_pool_create(control, own, &settings, NULL);

	if (ret == -EEXIST)
		ret = kpool_pool_set(control, own, &settings, KPOOL_SET_STALL - 1, NULL);
	check(!ret, "create or set: %s", strerror(-ret));
	check(kpool_pool_prestart(control, own, below(3)) >= 0, "prestart failed");
	if (strcmp(any, KPOOL_DEFAULT_POOL))
		write_setting(any);
	if (one_in(4) && !access(CGROUPS "/cgroup.procs", F_OK))
		set_limits(own);
	interrupt_worker(own, true);
	interrupt_worker(any, false);
	if (one_in(8))
		check(kpool_pool_cancel(control, own) >= 0, "cancel failed");
	usleep(below(30000));

	if (one_in(16)) {
		ret = kpool_pool_shutdown(control, any, how);
		check(ret >= 0 || ret == -ENOENT || ret == -EACCES, "shutdown: %s", strerror(-ret));
	}
	if (one_in(6)) {
		ret = kpool_pool_destroy(control, own, how);
		check(ret >= 0, "destroy: %s", strerror(-ret));
		shared->destroys++;
	}
}

static void check_snapshot(const char *pool)
{
	struct kpool_snapshot s;
	int err = kpool_read_snapshot(pool, &s);

	if (err == -ENOENT || err == -ENODEV)
		return;
	check(!err, "snapshot: %s", strerror(-err));
	check(s.submitted == s.rejected + s.caller_ran + s.discarded + s.cancelled + s.completed +
	      s.active + s.queued, "the counters of %s do not add up", pool);
	/* Every request is a new task, so only a lower max_size can overfill a queue. */
	if (pool == own_pools[0] || pool == own_pools[1])
		check(s.largest_pool_size <= MAX_SIZE && s.largest_queued < MAX_CAPACITY + MAX_SIZE,
		      "%s passed a bound", pool);
	shared->snapshots++;
}

/* Keeps a file open, and reads it, until its pool has been destroyed. */
static void reader(void)
{
	static const char *const files[] = {
		"state", "snapshot", "policy", "stats/queued", "latency/run_histogram",
	};
	static int held = -1;
	const char *pool = some_pool();
	char text[4096];

	check_snapshot(pool);
	if (held < 0 && strcmp(pool, KPOOL_DEFAULT_POOL))
		held = open_file(pool, files[below(ARRAY_SIZE(files))], O_RDONLY);
	if (held >= 0 && pread(held, text, sizeof(text), 0) <= 0) {
		check(errno == ENODEV, "a file that was held open: %m");
		close(held);
		held = -1;
		shared->stale_files++;
	}
	usleep(below(20000));
}

/* A step that stalls is ended by SIGALRM, and so fails. */
static void start(void (*step)(void), unsigned int seed)
{
	pid_t pid = fork();

	check(pid >= 0, "fork: %m");
	if (pid)
		return;
	srandom(seed);
	while (!shared->stop) {
		alarm(stall_seconds);
		step();
	}
	exit(0);
}

static bool all_succeeded(void)
{
	bool good = true;
	int status;

	while (wait(&status) > 0) {
		if (WIFSIGNALED(status))
			printf("# a process %s\n", WTERMSIG(status) == SIGALRM ? "stalled" : "died");
		good &= !status;
	}
	return good;
}

int main(int argc, char **argv)
{
	static void (*const steps[])(void) = { client, client, killer, administrator, reader };
	FILE *file = fopen(HASHED_FILE, "w");
	unsigned int i;
	bool good;

	setlinebuf(stdout);
	check(argc == 3, "usage: %s SEED STALL_SECONDS", argv[0]);
	stall_seconds = atoi(argv[2]);
	check(file && fputs("abc", file) >= 0 && !fclose(file), HASHED_FILE ": %m");
	control = kpool_open(NULL, 0);
	check(control >= 0, KPOOL_DEVICE ": %s", strerror(-control));
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	check(shared != MAP_FAILED, "mmap: %m");

	for (i = 0; i < ARRAY_SIZE(steps); i++)
		start(steps[i], strtoul(argv[1], NULL, 0) * ARRAY_SIZE(steps) + i);
	if (!access(CGROUPS "/cgroup.procs", F_OK))
		start(tenant, ~strtoul(argv[1], NULL, 0));
	while (getchar() != EOF)
		;
	shared->stop = true;
	good = all_succeeded();

	alarm(stall_seconds);
	for (i = 0; i < ARRAY_SIZE(own_pools); i++)
		kpool_pool_destroy(control, own_pools[i], 0);
	for (i = 0; i < NR_CGROUPS; i++) {
		while (rmdir(cgroup_path(i, "")) && errno == EBUSY)
			usleep(10000);
	}
	unlink(HASHED_FILE);
	printf("# partner: taken=%lu completed=%lu cancels=%lu kills=%lu sysfs_reads=%lu",
	       shared->taken, shared->completed, shared->cancels, shared->kills, shared->snapshots);
	printf(" sysfs_writes=%lu destroys=%lu stale_files=%lu", shared->writes, shared->destroys,
	       shared->stale_files);
	printf(" timeouts=%lu cgroups=%lu\n", shared->timeouts, shared->cgroups);
	return !good;
}
