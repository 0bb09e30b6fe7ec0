// SPDX-License-Identifier: GPL-2.0
/* Operations from another module: input and output, credentials, and unloading. */

#include "kpool_test.h"

#define PARAMETER(name) "/sys/module/kpool_test_ops/parameters/" name

FIXTURE(ops) {
};

FIXTURE_SETUP(ops)
{
	ASSERT_EQ(0, shell("modprobe kpool_test_ops"));
}

FIXTURE_TEARDOWN(ops)
{
	regain_root();
	if (!access(PARAMETER("unstuck"), F_OK)) {
		write_text(PARAMETER("unstuck"), "1");
		EXPECT_EQ(0, shell("rmmod kpool_test_ops"));
	}
	destroy(POOL);
}

static struct kpool_request named(const char *op, uint64_t cookie)
{
	return (struct kpool_request){ .op = op_id(op), .cookie = cookie };
}

static struct kpool_request echo(const void *input, uint32_t len)
{
	return (struct kpool_request){
		.op = op_id("echo"), .cookie = len, .input = ADDRESS(input), .input_len = len,
		.output_max = len,
	};
}

TEST(invalid_operations_are_refused)
{
	EXPECT_EQ(0, shell("modprobe kpool_test_ops try_invalid=1"));
	EXPECT_EQ(-ENOENT, op_id("a"));
	EXPECT_EQ(0, shell("rmmod kpool_test_ops"));
}

TEST_F(ops, are_listed_in_order)
{
	struct kpool_op_info info = ARGS(kpool_op_info, .flags = KPOOL_GET_NEXT);
	char names[256] = "";

	while (!control(KPOOL_IOC_GET_OP, &info))
		strcat(strcat(names, info.name), " ");
	EXPECT_STREQ("careless echo hash hog liar nop prodded sleep spin stuck wait whoami ", names);

	info = ARGS(kpool_op_info, .name = "hash");
	ASSERT_EQ(0, control(KPOOL_IOC_GET_OP, &info));
	EXPECT_EQ(KPOOL_OP_HASH, info.id);
	EXPECT_EQ(KPOOL_OP_NEEDS_FILE, info.op_flags);
	EXPECT_EQ(sizeof(struct kpool_hash_input), info.min_input);
	EXPECT_EQ(sizeof(struct kpool_hash_input), info.max_input);
	EXPECT_EQ(KPOOL_HASH_MAX_DIGEST, info.max_output);
	EXPECT_NE(NULL, strstr(info.summary, "digest"));
	EXPECT_EQ(KPOOL_OP_NOP, op_id("nop"));
	EXPECT_EQ(KPOOL_OP_SLEEP, op_id("sleep"));
	EXPECT_EQ(KPOOL_OP_SPIN, op_id("spin"));
}

TEST_F(ops, every_size_comes_back)
{
	static char input[KPOOL_MAX_INPUT], output[KPOOL_MAX_OUTPUT];
	int fd = fresh_pool(1, 0, KPOOL_ABORT);
	struct kpool_completion done;
	uint32_t len;

	for (len = 0; len < sizeof(input); len++)
		input[len] = len * 2654435761U >> 24;
	for (len = 1; len <= sizeof(input); len = len < 64 ? len + 1 : 2 * len) {
		ASSERT_EQ(0, execute(fd, echo(input, len), output, &done));
		ASSERT_EQ(len, (uint32_t)done.result);
		ASSERT_EQ(len, done.output_len);
		ASSERT_EQ(ADDRESS(output), done.output);
		ASSERT_EQ(0, memcmp(input, output, len));
		memset(output, 0, len);
	}
}

TEST_F(ops, input_is_copied_at_submit_and_output_packed_at_collection)
{
	int fd = fresh_pool(1, 4, KPOOL_ABORT);
	char input[] = "0123456789", output[32];
	struct kpool_completion done[3];
	struct kpool_execute args = exchange(NULL, 0, done, 3, 3);

	ASSERT_EQ(0, submit(fd, detached(blocker(0))));
	await_running("sleep", 1);
	ASSERT_EQ(0, submit(fd, echo(input, 3)));
	ASSERT_EQ(0, submit(fd, echo(input, 10)));
	ASSERT_EQ(0, submit(fd, echo(input, 5)));
	memset(input, 'x', sizeof(input));
	ASSERT_EQ(1, cancel(fd, 0));

	memset(output, '.', sizeof(output));
	args.output = ADDRESS(output);
	args.output_size = 2;
	EXPECT_EQ(-EMSGSIZE, call(fd, KPOOL_IOC_EXECUTE, &args));
	args.output_size = 28;
	ASSERT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(2, args.collected);
	EXPECT_EQ(ADDRESS(output + 8), done[1].output);
	EXPECT_EQ(0, memcmp("012.....0123456789..............", output, sizeof(output)));

	args.min_completions = 0;
	ASSERT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(1, args.collected);
	EXPECT_EQ(5, done[0].cookie);
}

/* Have @op claim @len bytes after it has written @text. Returns whether the rest is zero. */
static bool rest_is_zero(int fd, const char *op, const char *text, uint32_t len)
{
	struct kpool_request request = named(op, 0);
	static const char zeroes[4096];
	struct kpool_completion done;
	char output[4096];

	request.input = ADDRESS(text);
	request.input_len = strlen(text);
	request.output_max = len;
	return !execute(fd, request, output, &done) && done.output_len == len &&
	       !memcmp(zeroes, output + request.input_len, len - request.input_len);
}

TEST_F(ops, no_stale_byte_comes_out)
{
	static const char *const claimers[] = { "careless", "liar" };
	int fd = fresh_pool(1, 1, KPOOL_ABORT);
	char dirt[4096], output[4096];
	struct kpool_completion done;

	memset(dirt, 0x5a, sizeof(dirt));
	for (uint32_t len = 1; len <= sizeof(dirt); len *= 2) {
		for (size_t i = 0; i < ARRAY_SIZE(claimers); i++) {
			struct kpool_request request = echo(dirt, len < 1024 ? len : 1024);

			request.output_max = len;
			ASSERT_EQ(0, execute(fd, request, output, &done));
			ASSERT_TRUE(rest_is_zero(fd, claimers[i], "", len));
		}
	}

	/* Not even its own, unless the operation has said that it need not be zeroed. */
	ASSERT_TRUE(rest_is_zero(fd, "careless", "secret", 4096));
	EXPECT_TRUE(rest_is_zero(fd, "careless", "", 4096));
	/* And then never another submitter's. */
	ASSERT_TRUE(rest_is_zero(fd, "liar", "secret", 4096));
	EXPECT_EQ(0, reap(SPAWN(!rest_is_zero(fd, "liar", "", 4096))));
}

static int echo_often(int fd, struct kpool_request request)
{
	static char output[KPOOL_MAX_OUTPUT];
	struct kpool_completion done;
	int err = 0;

	for (int i = 0; i < 200 && !err; i++)
		err = execute(fd, request, output, &done);
	return err;
}

TEST_F(ops, a_suspend_that_gave_up_fails_no_run_in_its_caller)
{
	int fd = fresh_pool(1, 0, KPOOL_CALLER_RUNS);

	ASSERT_EQ(0, submit(fd, blocker(1)));
	ASSERT_EQ(0, submit(fd, named("prodded", 2)));
	EXPECT_EQ(0, result_of(fd, 2));
}

TEST_F(ops, unused_room_for_output_costs_nothing)
{
	struct kpool_request snug = echo("12345678", 8), roomy = snug;
	uint64_t snug_ns, roomy_ns;
	int fd;

	/* So that all of the work is this thread's, and none of it waiting. */
	fd = fresh_pool(1, 0, KPOOL_CALLER_RUNS);
	ASSERT_EQ(0, submit(fd, blocker(1)));
	await_running("sleep", 1);
	roomy.output_max = KPOOL_MAX_OUTPUT;
	snug_ns = LEAST_CPU_NS(5, 1, (void)0, ASSERT_EQ(0, echo_often(fd, snug)));
	roomy_ns = LEAST_CPU_NS(100, 3 * snug_ns, (void)0, ASSERT_EQ(0, echo_often(fd, roomy)));
	TH_LOG("%llu us with 8 bytes of room, %llu us with 1 MiB", snug_ns / 1000ULL, roomy_ns / 1000ULL);
	EXPECT_LT(roomy_ns, 3 * snug_ns);
}

TEST_F(ops, run_has_the_credentials_of_the_submit)
{
	struct kpool_request whoami = named("whoami", 1);
	int fd = fresh_pool(1, 4, KPOOL_ABORT);

	ASSERT_EQ(0, submit(fd, detached(blocker(0))));
	await_running("sleep", 1);
	ASSERT_EQ(0, submit(fd, whoami));
	ASSERT_EQ(0, become_nobody());
	ASSERT_EQ(0, submit(fd, whoami));
	ASSERT_EQ(0, regain_root());
	ASSERT_EQ(0, submit(fd, whoami));
	ASSERT_EQ(1, cancel(fd, 0));

	/* Twice the user, and 1 for CAP_SYS_ADMIN. */
	EXPECT_EQ(1, result_of(fd, 1));
	EXPECT_EQ(2 * NOBODY, result_of(fd, 1));
	EXPECT_EQ(1, result_of(fd, 1));
}

TEST_F(ops, an_interrupted_run_gives_eintr_and_no_output)
{
	struct kpool_request request = named("wait", 1);
	int fd = fresh_pool(1, 0, KPOOL_ABORT);
	struct kpool_completion done;

	request.output_max = 8;
	ASSERT_EQ(0, submit(fd, request));
	await_running("wait", 1);
	ASSERT_EQ(1, cancel(fd, 1));
	ASSERT_EQ(1, collect(fd, &done, 1, 1));
	EXPECT_EQ(-EINTR, done.result);
	EXPECT_EQ(0, done.output_len);
}

TEST_F(ops, each_prepared_job_is_released)
{
	struct kpool_request request = named("wait", 1);
	int fd = fresh_pool(1, 2, KPOOL_DISCARD);
	struct kpool_completion done[4];

	ASSERT_EQ(4, submit_many(fd, request, 4));
	EXPECT_EQ(-EAGAIN, submit_with(fd, request, KPOOL_EXECUTE_TRY));
	EXPECT_EQ(3, read_number(PARAMETER("live_jobs"), ""));
	ASSERT_EQ(3, cancel(fd, 1));
	ASSERT_EQ(4, collect(fd, done, 4, 4));
	EXPECT_EQ(0, read_number(PARAMETER("live_jobs"), ""));
}

TEST_F(ops, close_does_not_wait_for_a_run)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT), i;
	struct kpool_worker_entry entry;

	ASSERT_EQ(0, submit(fd, named("stuck", 1)));
	await_running("stuck", 1);
	/* More often than a task can be disabled. */
	for (i = 0; i <= UINT16_MAX; i++)
		ASSERT_EQ(1, cancel(fd, 1));
	close(fd);
	ASSERT_EQ(1, get_workers(POOL, &entry, 1));
	EXPECT_STREQ("stuck", entry.what);
	EXPECT_EQ(1, entry.interrupted);
}

TEST_F(ops, unload_ends_its_requests_and_no_others)
{
	struct kpool_request wait = named("wait", 1), old = named("whoami", 2);
	int fd = fresh_pool(2, 16, KPOOL_ABORT), gone = attach(POOL, 0), sum = 0, i;
	struct kpool_completion done[5];

	ASSERT_EQ(0, submit(fd, old));
	ASSERT_EQ(POLLIN, poll_for(fd, POLLIN, true));
	ASSERT_EQ(0, submit(fd, blocker(3)));
	ASSERT_EQ(0, submit(fd, wait));
	await_running("wait", 1);
	ASSERT_EQ(3, submit_many(fd, wait, 3));
	ASSERT_EQ(2, submit_many(gone, detached(wait), 2));
	close(gone);

	ASSERT_EQ(0, shell("rmmod kpool_test_ops"));
	EXPECT_EQ(1, result_of(fd, 2));
	ASSERT_EQ(4, collect(fd, done, 4, 5));
	for (i = 0; i < 4; i++)
		sum += done[i].result;
	EXPECT_EQ(-EINTR - 3 * ECANCELED, sum);
	EXPECT_EQ(1, COUNTER(active));
	EXPECT_EQ(5, COUNTER(cancelled));

	ASSERT_EQ(0, shell("modprobe kpool_test_ops"));
	EXPECT_EQ(-ENOENT, submit(fd, old));
}

TEST_F(ops, unload_reaches_submitters_that_wait_or_run)
{
	int fd = fresh_pool(1, 0, KPOOL_CALLER_RUNS);
	struct kpool_request wait = named("wait", 1);
	pid_t runner, waiter;

	ASSERT_EQ(0, submit(fd, blocker(0)));
	runner = SPAWN(submit(fd, wait));
	waiter = SPAWN(submit_with(fd, wait, KPOOL_EXECUTE_WAIT));
	WAIT_UNTIL(asleep(runner) && asleep(waiter));
	ASSERT_EQ(0, shell("rmmod kpool_test_ops"));
	EXPECT_EQ(0, reap(runner));
	EXPECT_EQ(-EINTR, result_of(fd, 1));
	EXPECT_EQ(ECANCELED, reap(waiter));
}

/* Returns 0 if every request that was taken completed, until the operation went. */
static int submit_until_gone(struct kpool_request request)
{
	struct kpool_completion done[8];
	int fd = attach(POOL, 0), taken;

	do {
		taken = submit_many(fd, request, 8);
		if (collect(fd, done, taken, 8) != taken)
			return 1;
	} while (taken);
	return submit(fd, request) != -ENOENT;
}

TEST_F(ops, unload_races_with_submitters)
{
	int round, i;

	for (round = 0; round < 5; round++) {
		struct kpool_request request = echo("text", 4);
		pid_t clients[3];

		request.output_max = 0;
		close(fresh_pool(2, 4, round % 2 ? KPOOL_CALLER_RUNS : KPOOL_BLOCK));
		for (i = 0; i < 3; i++)
			clients[i] = SPAWN(submit_until_gone(request));
		WAIT_UNTIL(COUNTER(completed) > 100);
		ASSERT_EQ(0, shell("rmmod kpool_test_ops && modprobe kpool_test_ops"));
		for (i = 0; i < 3; i++)
			EXPECT_EQ(0, reap(clients[i]));
	}
}

TEST(unloading_kpool_ends_detached_requests)
{
	int fd = fresh_pool(1, 4, KPOOL_ABORT);

	ASSERT_EQ(3, submit_many(fd, detached(blocker(1)), 3));
	EXPECT_NE(0, shell("rmmod kpool 2>/dev/null"));
	close(fd);
	EXPECT_EQ(0, shell("rmmod kpool"));
	ASSERT_EQ(0, shell("modprobe kpool"));
	EXPECT_EQ(-ENOENT, attach(POOL, 0));
}

TEST_HARNESS_MAIN
