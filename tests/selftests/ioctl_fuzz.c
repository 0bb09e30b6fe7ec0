// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded random calls of every ioctl and writable sysfs file, from several threads.
 * Most calls are valid, or a few bits away from it. The kernel's own checkers judge
 * much of the outcome; this program checks that each request that was taken completes
 * once, that every snapshot adds up, and that no error is one of the kernel's private ones.
 *
 * Usage: [CALLS=N] [SEED=N] ioctl_fuzz
 */

#include <pthread.h>
#include <stddef.h>

#include "kpool_test.h"

#define THREADS	4
#define FILES	3
#define BATCH	8
#define PICK(array) ((array)[below(ARRAY_SIZE(array))])

/* Calls may spoil any byte of a name, but cannot reach a pool that is not one of these. */
static const char *const pools[] = { "fuzz-0", "fuzz-1", "fuzz-2" };

static long calls_wanted, calls_made, calls_passed, requests_taken, faults, threads_ended;
static uint32_t ops[8] = { KPOOL_OP_NOP, KPOOL_OP_NOP, KPOOL_OP_SLEEP, KPOOL_OP_SPIN, KPOOL_OP_HASH };
static const char *const cgroups[] = { "/", "/fuzz-0", "/fuzz-1" };
static int victims[4];
static char *unmapped;

static __thread unsigned short seed[3];
static __thread struct {
	int fd;
	long owed;	/* completions */
} files[FILES];

#define COUNT(counter, n) __atomic_fetch_add(&(counter), n, __ATOMIC_RELAXED)
#define REQUIRE(condition) \
	((condition) ? 0 : (ksft_print_msg("line %d: %s; errno %d\n", __LINE__, #condition, errno), COUNT(faults, 1)))

static uint32_t below(uint32_t limit)
{
	return nrand48(seed) % limit;
}

static uint32_t number(void)
{
	static const uint32_t edges[] = {
		63, 64, 1023, 1024, 1025, 4096, 4097, 1 << 20, (1 << 20) + 1, 1 << 24,
		(1 << 24) + 1, INT32_MAX, 1U << 31, UINT32_MAX,
	};

	return below(8) ? below(6) : PICK(edges);
}

/* Now and then, spoil a few words. */
static void spoil(void *object, size_t size)
{
	uint32_t *words = object;

	while (!below(6))
		words[below(size / 4)] ^= below(2) ? 1U << below(32) : number();
}

/* A spoilt address could be valid, and let the kernel write all over this program. */
static uint64_t address(const void *object)
{
	const uint64_t bad[] = { 0, ADDRESS(unmapped), UINT64_MAX, 1ULL << 63, -4096ULL };

	return below(40) ? ADDRESS(object) : PICK(bad);
}

/* Likewise a spoilt size of an array's elements. */
static uint32_t element_size(uint32_t size)
{
	const uint32_t bad[] = { 1, 23, 4097, UINT32_MAX };

	return below(40) ? size : PICK(bad);
}

static int fuzzed_call(int fd, unsigned long command, void *args)
{
	int err = call(fd, command, below(200) ? args : unmapped);

	COUNT(calls_made, 1);
	COUNT(calls_passed, !err);
	REQUIRE(err > -512);
	return err;
}

static void make_request(struct kpool_request *request, struct kpool_hash_input *input)
{
	static const char *const algorithms[] = { "sha256", "sha256", "md5", "hmac(md5)", "" };

	*input = (struct kpool_hash_input){ 0, number() % 65536, "" };
	/* Also a time to sleep or spin, some of them near the time limit. */
	input->offset = !below(4) ? forever : below(100000) + !below(8) * (MS - 100000);
	strcpy(input->algorithm, PICK(algorithms));
	*request = (struct kpool_request){
		.cookie = below(4), .op = PICK(ops), .fd = PICK(victims),
		.flags = !below(8) + below(3) * KPOOL_REQUEST_LOW, .time_limit_ms = !below(3),
		.output_max = below(4) ? 64 : below(2) ? 4096 : number(),
	};
	if (request->op == KPOOL_OP_SLEEP || request->op == KPOOL_OP_SPIN)
		request->input_len = 8;
	else if (request->op == KPOOL_OP_HASH || request->op == ops[5])
		request->input_len = sizeof(*input);
	spoil(request, sizeof(*request));
	request->input = address(input);
}

static void fuzz_execute(int slot)
{
	static __thread struct kpool_completion done[2 * KPOOL_MAX_BATCH];
	static __thread struct kpool_request requests[2 * KPOOL_MAX_BATCH];
	static __thread char output[8192];
	/* With 2, elements are twice as large, as a later header might have them. */
	uint32_t stride = 1 + !below(8);
	struct kpool_hash_input inputs[BATCH];
	struct kpool_execute args = exchange(NULL, below(BATCH), NULL, !below(4), below(4 * BATCH));
	uint32_t i;

	/* The rest of the array has operation 0, which is refused. */
	memset(requests, 0, 2 * BATCH * sizeof(*requests));
	for (i = 0; i < BATCH; i++)
		make_request(&requests[i * stride], &inputs[i]);
	if (stride > 1)
		spoil(&requests[1], sizeof(*requests));
	args.flags = below(3);
	args.timeout_ns = 1 + below(200000);
	args.output_size = below(8) ? sizeof(output) : below(64);
	spoil(&args, sizeof(args));
	args.request_size = element_size(stride * sizeof(*requests));
	args.completion_size = element_size(stride * sizeof(*done));
	args.requests = address(requests);
	args.completions = address(done);
	args.output = address(output);
	args.output_size %= sizeof(output) + 1;

	if (fuzzed_call(files[slot].fd, KPOOL_IOC_EXECUTE, &args))
		return;
	REQUIRE(args.submitted <= args.nr_requests && args.collected <= args.max_completions);
	REQUIRE((args.submitted == args.nr_requests) == !args.submit_error);
	COUNT(requests_taken, args.submitted);
	for (i = 0; i < args.submitted; i++)
		files[slot].owed += !(requests[i * stride].flags & KPOOL_REQUEST_DETACHED);
	for (i = 0; i < args.collected * stride; i++)
		REQUIRE(done[i].result > -512 && (done[i].result >= 0 || !done[i].output_len));
	files[slot].owed -= args.collected;
	REQUIRE(files[slot].owed >= 0);
}

/* See that exactly the completions that are owed come. */
static void audit(int slot)
{
	static __thread char output[KPOOL_MAX_OUTPUT];
	struct kpool_completion done;
	struct kpool_execute args = exchange(NULL, 0, &done, 1, 1);
	int fd = files[slot].fd, err = 0;

	args.output = ADDRESS(output);
	args.output_size = sizeof(output);
	fcntl(fd, F_SETFL, 0);
	call(fd, KPOOL_IOC_CANCEL, &ARGS(kpool_cancel, .flags = KPOOL_CANCEL_ALL));
	while (files[slot].owed > 0 && (!err || err == -EINTR)) {
		err = call(fd, KPOOL_IOC_EXECUTE, &args);
		files[slot].owed -= !err;
	}
	REQUIRE(!files[slot].owed && !(poll_for(fd, POLLIN, false) & POLLIN));
}

static void reopen(int slot)
{
	struct kpool_attach args = ARGS(kpool_attach);

	if (files[slot].fd && below(2))
		audit(slot);
	if (files[slot].fd)
		close(files[slot].fd);
	files[slot].fd = open(KPOOL_DEVICE, O_RDWR | (below(3) ? 0 : O_NONBLOCK));
	files[slot].owed = 0;
	strcpy(args.name, below(4) ? PICK(pools) : KPOOL_DEFAULT_POOL);
	spoil(&args, sizeof(args));
	fuzzed_call(files[slot].fd, KPOOL_IOC_ATTACH, &args);
}

static void check_snapshot(const struct kpool_counters *c)
{
	REQUIRE(c->submitted == c->rejected + c->caller_ran + c->discarded + c->cancelled +
				c->completed + c->active + c->queued);
	REQUIRE(c->active + c->idle == c->pool_size && c->failed <= c->completed);
}

static void make_limits(struct kpool_limits *limits)
{
	*limits = (struct kpool_limits){
		.nice = below(8) ? below(3) : number(), .time_limit_ms = number(),
		.has_group = 1, .group = number(), .cpus = { below(8) ? below(2) : number() },
	};
	strcpy(limits->cgroup, below(4) ? "" : PICK(cgroups));
	spoil(limits, offsetof(struct kpool_limits, cgroup) + 16);
	/* Real-time workers that spin would leave this program no CPU. */
	if (limits->rt_priority < 100)
		limits->rt_priority = 0;
}

/* A cgroup comes or goes, or the whole program moves. Any of that may be refused. */
static void fuzz_cgroups(void)
{
	char path[64];

	snprintf(path, sizeof(path), CGROUPS "%s", PICK(cgroups));
	if (below(2))
		rmdir(path);
	else
		enter_cgroup(path + strlen(CGROUPS));
}

static void fuzz_by_name(int fd)
{
	static const unsigned long commands[] = {
		KPOOL_IOC_GET_OP, KPOOL_IOC_GET_POOL, KPOOL_IOC_GET_POOL, KPOOL_IOC_CREATE,
		KPOOL_IOC_CREATE, KPOOL_IOC_SET, KPOOL_IOC_SET, KPOOL_IOC_PRESTART,
		KPOOL_IOC_GET_WORKERS, KPOOL_IOC_INTERRUPT, KPOOL_IOC_ATTACH, KPOOL_IOC_CANCEL_POOL,
	};
	static __thread struct kpool_worker_entry workers[KPOOL_MAX_WORKERS];
	static __thread struct kpool_origin_entry origins[KPOOL_MAX_WORKERS];
	unsigned long command = below(100) ? PICK(commands) : KPOOL_IOC_SHUTDOWN + !!below(4);
	union {
		struct kpool_attach any;
		struct kpool_op_info op;
		struct kpool_info info;
		struct kpool_setup setup;
		struct kpool_prestart prestart;
		struct kpool_shutdown shutdown;
		struct kpool_workers workers;
		struct kpool_interrupt interrupt;
		char room[4096];
	} args = { .room = "" };
	const char *name = PICK(pools);

	/* Larger than any of them, or for some in between their first size and today's. */
	args.any.size = below(4) ? 1024 : 232 + below(800);
	strcpy(args.any.name, name);
	if (command == KPOOL_IOC_CREATE || command == KPOOL_IOC_SET) {
		args.setup.fields = command == KPOOL_IOC_SET ? below(2 * KPOOL_SET_TIME_LIMIT) : 0;
		args.setup.settings = (struct kpool_settings){
			below(3), number(), number(), number(), below(5), below(16), number(), 0,
		};
		args.setup.settings.flags |= below(8) ? 0 : KPOOL_LOCAL << below(2);
	} else if (command == KPOOL_IOC_PRESTART) {
		args.prestart.count = number();
	} else if (command == KPOOL_IOC_GET_WORKERS) {
		args.workers.max_entries = number();
	} else if (command == KPOOL_IOC_INTERRUPT) {
		args.interrupt.pid = workers[below(2)].pid;
	} else if (command != KPOOL_IOC_ATTACH) {
		args.any.flags = below(4);
	}
	spoil(&args, 256);
	if (command == KPOOL_IOC_CREATE || command == KPOOL_IOC_SET)
		make_limits(&args.setup.limits);

	if (command == KPOOL_IOC_GET_WORKERS) {
		args.workers.entries = address(workers);
		args.workers.entry_size = element_size(sizeof(*workers));
		args.workers.origins = below(4) ? address(origins) : 0;
		args.workers.origin_size = below(4) ? element_size(sizeof(*origins)) : 0;
	}
	if (command == KPOOL_IOC_CREATE)
		strcpy(args.any.name, name);
	/* Thousands of threads would only run the guest out of memory. */
	if ((command == KPOOL_IOC_CREATE || command == KPOOL_IOC_SET) &&
	    args.setup.settings.core_size <= KPOOL_MAX_WORKERS)
		args.setup.settings.core_size %= 16;
	if (!fuzzed_call(fd, command, &args) && command == KPOOL_IOC_GET_POOL)
		check_snapshot(&args.info.counters);
}

static void fuzz_sysfs(void)
{
	static const char *const settings[] = {
		"core_size", "max_size", "queue_capacity", "keep_alive_ms", "policy", "eager",
		"core_timeout", "stall_ms", "nice", "time_limit_ms", "group", "cpus", "cgroup",
	};
	static const char *const pieces[] = {
		"0", "1", "2", "3", "-", "+", ".", "ms", "s", "m", "h", "\n", " ", "%n", "\xff",
		"abort", "Caller-Runs", "discard", "_oldest", "BLOCK", "4294967295", "99999999999",
		",", "/", "/..", "/fuzz-0", "all", "none",
	};
	char path[128], text[4096] = "";
	int fd, count = below(30) ? 1 + below(3) : 300;
	const char *setting = PICK(settings);

	/* As above, keep the core small. */
	for (count = setting == settings[0] ? 1 : count; count; count--)
		strcat(text, PICK(pieces));
	snprintf(path, sizeof(path), "/sys/class/kpool/%s/%s", PICK(pools), setting);
	fd = open(path, O_WRONLY);
	if (fd < 0)
		return;
	if (write(fd, text, strlen(text) + !below(8)) < 0)
		REQUIRE(errno == EINVAL || errno == ENODEV);
	else
		COUNT(calls_passed, 1);
	COUNT(calls_made, 1);
	close(fd);
}

static void *fuzz(void *thread_seed)
{
	int slot;

	memcpy(seed, &thread_seed, sizeof(seed));
	for (slot = 0; slot < FILES; slot++)
		reopen(slot);

	while (COUNT(calls_made, 0) < calls_wanted && !COUNT(faults, 0)) {
		struct kpool_cancel cancel = ARGS(kpool_cancel, .flags = !below(4), .cookie = below(4));
		uint32_t choice = below(100);

		slot = below(FILES);
		if (choice < 45) {
			fuzz_execute(slot);
		} else if (choice < 65) {
			spoil(&cancel, sizeof(cancel));
			fuzzed_call(files[slot].fd, KPOOL_IOC_CANCEL, &cancel);
		} else if (choice < 90) {
			fuzz_by_name(files[slot].fd);
		} else if (choice < 96) {
			if (below(20))
				fuzz_sysfs();
			else
				fuzz_cgroups();
		} else if (!below(4) || poll_for(files[slot].fd, POLLOUT, false) != POLLOUT) {
			reopen(slot);
		}
	}
	for (slot = 0; slot < FILES; slot++) {
		audit(slot);
		close(files[slot].fd);
	}
	COUNT(threads_ended, 1);
	return NULL;
}

/* The long form takes a while, so the guard against a hang is on progress. */
#define STALL_SECONDS 100
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 86400

TEST(random_calls)
{
	long first_seed = atol(getenv("SEED") ?: "1"), seen = 0, i;
	time_t progressed = time(NULL);
	pthread_t threads[THREADS];
	struct kpool_info shared;

	calls_wanted = atol(getenv("CALLS") ?: "20000");
	TH_LOG("seed %ld", first_seed);

	/* A spoilt request can name any operation, so none may be deaf to a cancel. */
	ASSERT_EQ(0, shell("modprobe kpool_test_ops unstuck=1"));
	ops[5] = op_id("echo");
	ops[6] = op_id("liar");
	ops[7] = op_id("wait");
	victims[0] = open("/bin/busybox", O_RDONLY);
	victims[1] = victims[0];
	victims[2] = open("/proc/version", O_RDONLY);
	victims[3] = open(KPOOL_DEVICE, O_RDWR);
	unmapped = mmap(NULL, 1 << 21, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore_signal }, NULL);
	for (i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, fuzz, (void *)((first_seed * THREADS + i) << 16));
	/* Signals land in every kind of wait, and so none of them lasts. */
	while (COUNT(threads_ended, 0) < THREADS) {
		usleep(4000);
		for (i = 0; i < THREADS; i++)
			pthread_kill(threads[i], SIGALRM);
		if (seen != COUNT(calls_made, 0))
			progressed = time(NULL);
		seen = COUNT(calls_made, 0);
		ASSERT_LT(time(NULL), progressed + STALL_SECONDS);
	}
	for (i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);

	for (i = 0; i < (long)ARRAY_SIZE(pools); i++)
		destroy(pools[i]);
	shared = pool_info(KPOOL_DEFAULT_POOL);
	check_snapshot(&shared.counters);
	EXPECT_GE(cancel_pool(KPOOL_DEFAULT_POOL), 0);
	EXPECT_EQ(0, enter_cgroup("/"));
	for (i = 1; i < (long)ARRAY_SIZE(cgroups); i++)
		remove_cgroup(cgroups[i]);
	EXPECT_EQ(0, shell("rmmod kpool_test_ops"));
	TH_LOG("%ld calls, of which %ld succeeded and took %ld requests", calls_made, calls_passed,
	       requests_taken);
	EXPECT_EQ(0, faults);
	/* A fuzzer whose calls all bounce off the first check tests nothing. */
	EXPECT_GT(calls_passed, calls_made / 4);
	EXPECT_GT(requests_taken, calls_made / 20);
}

TEST_HARNESS_MAIN
