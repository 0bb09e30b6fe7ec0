/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared by the tests of /dev/kpool. They make the ioctls themselves, so that no
 * library stands between a test and the ABI. Helpers return a negative errno.
 */
#ifndef KPOOL_TEST_H
#define KPOOL_TEST_H

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>

#include <linux/kpool.h>

#include "kselftest_harness.h"

/* Only a guard against hangs: a loaded, emulated debug kernel is very slow. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 300

#define POOL		"selftest"
#define NOBODY		65534
#define MS		1000000ULL
#define ADDRESS(p)	((uint64_t)(uintptr_t)(p))
#define ARGS(type, ...)	((struct type){ .size = sizeof(struct type), __VA_ARGS__ })

/* For a state that is sure to come. If it does not, the harness's time limit fails the test. */
#define WAIT_UNTIL(condition) do { } while (!(condition) && (usleep(1000), true))

static const uint64_t forever = KPOOL_MAX_SLEEP_NS;

static inline int call(int fd, unsigned long command, void *args)
{
	return ioctl(fd, command, args) ? -errno : 0;
}

static inline __printf(1, 2) int shell(const char *format, ...)
{
	char command[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	return system(command);
}

static inline int write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	int err = fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;

	close(fd);
	return err;
}

/* What follows the first @key in a small file, until the next call; "" if there is none. */
static inline char *read_after(const char *path, const char *key)
{
	static char text[16384];
	int fd = open(path, O_RDONLY);
	ssize_t len = read(fd, text, sizeof(text) - 1);
	char *found;

	close(fd);
	text[len > 0 ? len : 0] = 0;
	found = strstr(text, key);
	return found ? found + strlen(key) : "";
}

static inline long read_number(const char *path, const char *key)
{
	const char *text = read_after(path, key);

	return *text ? atol(text) : -1;
}

/*
 * The least CPU time, in ns, that this thread needs for @statement in @tries, or the first that is
 * below @bound. A stall of the host counts as CPU time, but can only add to it.
 */
#define LEAST_CPU_NS(tries, bound, prepare, statement) ({			\
	uint64_t __least = UINT64_MAX, __ns;					\
										\
	for (int __i = 0; __i < (tries) && __least >= (bound); __i++) {		\
		prepare;							\
		__ns = thread_cpu_ns();						\
		statement;							\
		__ns = thread_cpu_ns() - __ns;					\
		__least = __ns < __least ? __ns : __least;			\
	}									\
	__least;								\
})

static inline uint64_t thread_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

/* Processes */

static inline bool asleep(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	return *read_after(path, ") ") == 'S';
}

/* A child's exit status, or 128 and its signal. */
static inline int reap(pid_t pid)
{
	int status;

	while (waitpid(pid, &status, 0) < 0)
		if (errno != EINTR)
			return -errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Evaluate @expression in a child, whose exit status is its magnitude. Gives the PID. */
#define SPAWN(expression) ({				\
	pid_t __child = fork();				\
							\
	if (!__child)					\
		_exit(abs(expression));			\
	__child;					\
})

static inline bool await_parents_sleep(void)
{
	WAIT_UNTIL(asleep(getppid()));
	return true;
}

/* SPAWN(), but only once the caller has fallen asleep in its next call. */
#define ONCE_ASLEEP(expression) SPAWN(await_parents_sleep() ? (expression) : 0)

static inline void ignore_signal(int number)
{
}

/* Have the caller's next sleep interrupted by a handler with @sa_flags. */
static inline pid_t signal_once_asleep(int sa_flags)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore_signal, .sa_flags = sa_flags },
		  NULL);
	return ONCE_ASLEEP(kill(getppid(), SIGUSR1));
}

/* Until regain_root(), have no capability and no group. */
static inline int become_nobody(void)
{
	return setgroups(0, NULL) ?: setegid(NOBODY) ?: seteuid(NOBODY);
}

static inline int regain_root(void)
{
	return seteuid(0) ?: setegid(0);
}

/* Cgroups, by their path in /proc/PID/cgroup */

#define CGROUPS "/sys/fs/cgroup"

static inline int write_cgroup(const char *cgroup, const char *file, const char *text)
{
	char path[128];

	snprintf(path, sizeof(path), CGROUPS "%s/%s", cgroup, file);
	return write_text(path, text);
}

/* Makes it if need be. */
static inline int enter_cgroup(const char *cgroup)
{
	char path[128];

	snprintf(path, sizeof(path), CGROUPS "%s", cgroup);
	mkdir(path, 0755);
	return write_cgroup(cgroup, "cgroup.procs", "0");
}

/* Waits for its last thread to leave. */
static inline void remove_cgroup(const char *cgroup)
{
	char path[128];

	snprintf(path, sizeof(path), CGROUPS "%s", cgroup);
	WAIT_UNTIL(!rmdir(path) || errno != EBUSY);
}

/* Pools. These open the device for themselves. */

static inline int control(unsigned long command, void *args)
{
	int fd = open(KPOOL_DEVICE, O_RDWR);
	int err = fd < 0 ? -errno : call(fd, command, args);

	close(fd);
	return err;
}

static inline int attach(const char *name, int open_flags)
{
	struct kpool_attach args = ARGS(kpool_attach);
	int fd = open(KPOOL_DEVICE, O_RDWR | open_flags), err;

	if (fd < 0)
		return -errno;
	strcpy(args.name, name);
	err = call(fd, KPOOL_IOC_ATTACH, &args);
	if (err)
		close(fd);
	return err ?: fd;
}

static inline int create(const char *name, struct kpool_settings settings)
{
	struct kpool_setup args = ARGS(kpool_setup, .settings = settings);

	strcpy(args.name, name);
	return control(KPOOL_IOC_CREATE, &args);
}

/* @command is KPOOL_IOC_SHUTDOWN or KPOOL_IOC_DESTROY. Returns how many tasks it ended. */
static inline int end_pool(const char *name, unsigned long command, unsigned int flags)
{
	struct kpool_shutdown args = ARGS(kpool_shutdown, .flags = flags);

	strcpy(args.name, name);
	return control(command, &args) ?: (int)args.ended;
}

static inline int destroy(const char *name)
{
	return end_pool(name, KPOOL_IOC_DESTROY, KPOOL_SHUTDOWN_NOW);
}

/* Returns how many requests it cancelled or interrupted. */
static inline int cancel_pool(const char *name)
{
	struct kpool_cancel_pool args = ARGS(kpool_cancel_pool);

	strcpy(args.name, name);
	return control(KPOOL_IOC_CANCEL_POOL, &args) ?: (int)(args.cancelled + args.interrupted);
}

/* Make POOL anew, with a fixed number of workers, and attach to it. */
static inline int fresh_pool(unsigned int workers, unsigned int capacity, unsigned int policy)
{
	struct kpool_settings settings = {
		.core_size = workers, .max_size = workers, .queue_capacity = capacity,
		.policy = policy,
	};

	destroy(POOL);
	return create(POOL, settings) ?: attach(POOL, 0);
}

static inline struct kpool_info pool_info(const char *name)
{
	struct kpool_info args = ARGS(kpool_info);

	strcpy(args.name, name);
	control(KPOOL_IOC_GET_POOL, &args);
	return args;
}

#define COUNTER(field) (pool_info(POOL).counters.field)

static inline int get_workers(const char *name, struct kpool_worker_entry *entries, int room)
{
	struct kpool_workers args = ARGS(kpool_workers, .entries = ADDRESS(entries),
					 .entry_size = sizeof(*entries), .max_entries = room);

	strcpy(args.name, name);
	return control(KPOOL_IOC_GET_WORKERS, &args) ?: (int)args.nr_entries;
}

/* Wait until @count workers of POOL are inside the operation @what. */
static inline void await_running(const char *what, int count)
{
	struct kpool_worker_entry entries[16];
	int running, i;

	do {
		usleep(1000);
		running = 0;
		for (i = get_workers(POOL, entries, ARRAY_SIZE(entries)) - 1; i >= 0; i--)
			running += !strcmp(entries[i].what, what);
	} while (running != count);
}

/* Requests */

static inline int op_id(const char *name)
{
	struct kpool_op_info args = ARGS(kpool_op_info);

	strcpy(args.name, name);
	return control(KPOOL_IOC_GET_OP, &args) ?: (int)args.id;
}

static inline struct kpool_request nop(uint64_t cookie)
{
	return (struct kpool_request){ .cookie = cookie, .op = KPOOL_OP_NOP };
}

/* @op is KPOOL_OP_SLEEP or KPOOL_OP_SPIN. */
static inline struct kpool_request timed(uint64_t cookie, uint32_t op, const uint64_t *ns)
{
	return (struct kpool_request){
		.cookie = cookie, .op = op, .input = ADDRESS(ns), .input_len = sizeof(*ns),
	};
}

/* A request that holds its worker until it is interrupted. */
static inline struct kpool_request blocker(uint64_t cookie)
{
	return timed(cookie, KPOOL_OP_SLEEP, &forever);
}

static inline struct kpool_request detached(struct kpool_request request)
{
	request.flags |= KPOOL_REQUEST_DETACHED;
	return request;
}

static inline struct kpool_request hash_request(int file, const struct kpool_hash_input *input)
{
	return (struct kpool_request){
		.op = KPOOL_OP_HASH, .fd = file, .input = ADDRESS(input),
		.input_len = sizeof(*input), .output_max = KPOOL_HASH_MAX_DIGEST,
	};
}

static inline struct kpool_execute exchange(const struct kpool_request *requests, uint32_t count,
					    struct kpool_completion *completions, uint32_t min,
					    uint32_t max)
{
	return ARGS(kpool_execute, .requests = ADDRESS(requests), .nr_requests = count,
		    .request_size = sizeof(*requests), .completions = ADDRESS(completions),
		    .completion_size = sizeof(*completions), .min_completions = min,
		    .max_completions = max);
}

static inline int submit_with(int fd, struct kpool_request request, unsigned int flags)
{
	struct kpool_execute args = exchange(&request, 1, NULL, 0, 0);

	args.flags = flags;
	return call(fd, KPOOL_IOC_EXECUTE, &args);
}

static inline int submit(int fd, struct kpool_request request)
{
	return submit_with(fd, request, 0);
}

/* Submit @request @count times, or until it is refused. Returns how many were taken. */
static inline int submit_many(int fd, struct kpool_request request, int count)
{
	static struct kpool_request requests[KPOOL_MAX_BATCH];
	struct kpool_execute args;
	int taken = 0, i;

	for (i = 0; i < KPOOL_MAX_BATCH; i++)
		requests[i] = request;
	do {
		i = count - taken;
		args = exchange(requests, i < KPOOL_MAX_BATCH ? i : KPOOL_MAX_BATCH, NULL, 0, 0);
		call(fd, KPOOL_IOC_EXECUTE, &args);
		taken += args.submitted;
	} while (taken < count && args.submitted && !args.submit_error);
	return taken;
}

static inline int collect(int fd, struct kpool_completion *completions, uint32_t min, uint32_t max)
{
	struct kpool_execute args = exchange(NULL, 0, completions, min, max);

	return call(fd, KPOOL_IOC_EXECUTE, &args) ?: (int)args.collected;
}

/* Wait for the next completion, and return its result if it has @cookie; else 1. */
static inline int result_of(int fd, uint64_t cookie)
{
	struct kpool_completion completion;

	return collect(fd, &completion, 1, 1) == 1 && completion.cookie == cookie ?
	       completion.result : 1;
}

/* Submit and collect one request. Returns the refusal, or 0 and fills in @completion. */
static inline int execute(int fd, struct kpool_request request, void *output,
			  struct kpool_completion *completion)
{
	struct kpool_execute args = exchange(&request, 1, completion, 1, 1);

	args.output = ADDRESS(output);
	args.output_size = request.output_max;
	return call(fd, KPOOL_IOC_EXECUTE, &args) ?: args.collect_error;
}

/* Returns how many requests it cancelled or interrupted. */
static inline int cancel(int fd, uint64_t cookie)
{
	struct kpool_cancel args = ARGS(kpool_cancel, .cookie = cookie);

	return call(fd, KPOOL_IOC_CANCEL, &args) ?: (int)(args.cancelled + args.interrupted);
}

/* Wait for one of @events, or with @wait false just look. */
static inline int poll_for(int fd, short events, bool wait)
{
	struct pollfd entry = { .fd = fd, .events = events };

	return poll(&entry, 1, wait ? -1 : 0) < 0 ? -errno : entry.revents;
}

/* The tests of this fixture make POOL with fresh_pool(), and need not clean up. */
FIXTURE(pool) {
};

FIXTURE_SETUP(pool)
{
	destroy(POOL);
}

FIXTURE_TEARDOWN(pool)
{
	regain_root();
	destroy(POOL);
}

#endif /* KPOOL_TEST_H */
