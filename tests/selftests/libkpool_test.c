// SPDX-License-Identifier: GPL-2.0
/* Every function of libkpool, through the shared library. */
#include <pthread.h>
#include <sys/mman.h>

#include "pool_fixture.h"

#define THREADS		4
#define PER_THREAD	200

POOL_TEST(open)
{
	char too_long[KPOOL_NAME_MAX + 2] = "";
	struct kpool_completion completion;
	int fd;

	memset(too_long, 'a', KPOOL_NAME_MAX + 1);
	EXPECT_EQ(-ENOENT, kpool_open("absent", 0));
	EXPECT_EQ(-EINVAL, kpool_open(too_long, 0));
	EXPECT_EQ(-EINVAL, kpool_open(POOL, O_TRUNC));

	fd = kpool_open(POOL, O_NONBLOCK);
	EXPECT_EQ(self->fd + 1, fd) TH_LOG("a failed open kept its descriptor");
	EXPECT_EQ(FD_CLOEXEC, fcntl(fd, F_GETFD));
	EXPECT_EQ(-EAGAIN, kpool_collect(fd, &completion, 1, 1, NULL, 0));
	EXPECT_EQ(-ENOTCONN, kpool_cancel_all(self->control));
}

POOL_TEST(operations)
{
	struct kpool_op_info op = {};
	unsigned int seen = 0;
	int err;

	while (!(err = kpool_op_next(self->control, &op)))
		seen |= op.id <= KPOOL_OP_HASH ? 1 << op.id : 0;
	EXPECT_EQ(-ENOENT, err);
	EXPECT_EQ(0x1e, seen);
	EXPECT_EQ(0, kpool_op_find(self->control, "hash", &op));
	EXPECT_EQ(-ENOENT, kpool_op_find(self->control, "absent", &op));
	EXPECT_EQ(KPOOL_OP_HASH, op.id);
}

POOL_TEST(a_batch_of_each_operation)
{
	/* The start of the SHA-256 of "abc", from FIPS 180. */
	static const uint8_t digest[] = { 0xba, 0x78, 0x16, 0xbf, 0x8f, 0x01, 0xcf, 0xea };
	const struct kpool_hash_input range = { 1, 3, "sha256" };
	int file = memfd_create("abc", 0), stop = 1;
	struct kpool_completion completions[4];
	uint8_t output[KPOOL_HASH_MAX_DIGEST];
	struct kpool_request requests[4];
	uint64_t ns = 1000, cookies = 0;

	ASSERT_EQ(5, write(file, "-abc-", 5));
	kpool_prep_nop(&requests[0], 1);
	kpool_prep_sleep(&requests[1], 2, &ns);
	kpool_prep_spin(&requests[2], 4, &ns);
	kpool_prep_hash(&requests[3], 1ULL << 63, file, &range);
	ASSERT_EQ(4, kpool_submit(self->fd, requests, 4, 0, &stop));
	EXPECT_EQ(0, stop);
	close(file);

	ASSERT_EQ(4, kpool_collect(self->fd, completions, 4, 4, output, sizeof(output)));
	for (int i = 0; i < 4; i++) {
		cookies += completions[i].cookie;
		EXPECT_EQ(0, completions[i].result);
		ASSERT_EQ(completions[i].cookie >> 63 ? 32 : 0, completions[i].output_len);
		if (completions[i].output_len)
			EXPECT_EQ(0, memcmp(kpool_output(&completions[i]), digest, sizeof(digest)));
	}
	EXPECT_EQ((1ULL << 63) + 7, cookies);
	EXPECT_EQ(0, kpool_collect(self->fd, completions, 0, 4, NULL, 0));
}

POOL_TEST(a_short_submit_tells_why)
{
	int stop;

	EXPECT_EQ(6, submit_sleeps(self->fd, 8, &an_hour, &stop));
	EXPECT_EQ(-EAGAIN, stop);
	EXPECT_EQ(-EAGAIN, submit_sleeps(self->fd, 1, &an_hour, NULL));
}

POOL_TEST(a_size_does_not_wrap)
{
	struct kpool_request request;

	kpool_prep(&request, 0, KPOOL_OP_NOP, "", SIZE_MAX / 2 + 1, 0);
	EXPECT_EQ(-EMSGSIZE, kpool_submit(self->fd, &request, 1, 0, NULL));
}

POOL_TEST(exchange)
{
	struct kpool_completion completion;
	struct kpool_request request;
	struct kpool_batch batch = {
		.requests = &request, .nr_requests = 1,
		.completions = &completion, .min_completions = 1, .max_completions = 1,
	};

	kpool_prep_nop(&request, 7);
	EXPECT_EQ(0, kpool_exchange(self->fd, &batch));
	EXPECT_EQ(1, batch.submitted);
	EXPECT_EQ(1, batch.collected);
	EXPECT_EQ(7, completion.cookie);

	kpool_prep_sleep(&request, 8, &an_hour);
	batch.timeout_ns = 1000000;
	EXPECT_EQ(0, kpool_exchange(self->fd, &batch));
	EXPECT_EQ(0, batch.collected);
	EXPECT_EQ(-ETIMEDOUT, batch.collect_error);

	EXPECT_EQ(-EBADF, kpool_exchange(-1, &batch));
	EXPECT_EQ(0, batch.submitted);
	EXPECT_EQ(-EBADF, batch.submit_error);
	EXPECT_EQ(0, batch.collect_error);
}

POOL_TEST(cancel)
{
	struct kpool_completion completions[3];

	ASSERT_EQ(3, submit_sleeps(self->fd, 3, &an_hour, NULL));
	await_running(self->control, 1);
	EXPECT_EQ(0, kpool_cancel_cookie(self->fd, 99));
	EXPECT_EQ(1, kpool_cancel_cookie(self->fd, 2));
	ASSERT_EQ(1, kpool_collect(self->fd, completions, 1, 3, NULL, 0));
	EXPECT_EQ(2, completions[0].cookie);
	EXPECT_EQ(-ECANCELED, completions[0].result);

	EXPECT_EQ(2, kpool_cancel_all(self->fd));
	ASSERT_EQ(2, kpool_collect(self->fd, completions, 2, 3, NULL, 0));
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(completions[i].cookie ? -ECANCELED : -EINTR, completions[i].result);
}

static unsigned int times_seen[THREADS * PER_THREAD], next_cookie;

static void *submit_and_collect(void *fd)
{
	for (int i = 0; i < PER_THREAD; i++) {
		struct kpool_completion completion;
		struct kpool_request request;

		kpool_prep_nop(&request, __atomic_fetch_add(&next_cookie, 1, __ATOMIC_RELAXED));
		if (kpool_submit(*(int *)fd, &request, 1, KPOOL_EXECUTE_WAIT, NULL) == 1 &&
		    kpool_collect(*(int *)fd, &completion, 1, 1, NULL, 0) == 1)
			__atomic_fetch_add(&times_seen[completion.cookie], 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

POOL_TEST(threads_share_a_descriptor)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, submit_and_collect, &self->fd));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < THREADS * PER_THREAD; i++)
		ASSERT_EQ(1, times_seen[i]);
}

POOL_TEST(retune_and_list)
{
	struct kpool_settings settings = { .core_size = 3, .max_size = 5 };
	struct kpool_info info = {};
	char why[KPOOL_WHY_SIZE];
	int fd = self->control, found = 0;

	EXPECT_EQ(-EINVAL, kpool_pool_set(fd, POOL, &settings, KPOOL_SET_CORE_SIZE, why));
	EXPECT_STREQ("core_size must be 0 to max_size", why);
	EXPECT_EQ(-EEXIST, kpool_pool_create(fd, POOL, &settings, why));
	EXPECT_STREQ("", why);
	EXPECT_EQ(0, kpool_pool_set(fd, POOL, &settings, KPOOL_SET_CORE_SIZE | KPOOL_SET_MAX_SIZE,
				    NULL));
	EXPECT_EQ(2, kpool_pool_prestart(fd, POOL, 2));
	EXPECT_EQ(1, kpool_pool_prestart(fd, POOL, ~0U));

	while (!kpool_pool_next(fd, &info))
		found += !strcmp(info.name, POOL) || !strcmp(info.name, KPOOL_DEFAULT_POOL);
	EXPECT_EQ(2, found);
	ASSERT_EQ(0, kpool_pool_info(fd, POOL, &info));
	EXPECT_EQ(4, info.settings.queue_capacity);
	EXPECT_EQ(3, info.counters.pool_size);
}

POOL_TEST(interrupt_and_end)
{
	struct kpool_completion completion;
	int fd = self->control;

	ASSERT_EQ(0, set_max_size(fd, 1));
	ASSERT_EQ(4, submit_sleeps(self->fd, 4, &an_hour, NULL));
	EXPECT_EQ(0, kpool_pool_interrupt(fd, POOL, await_running(fd, 1)));
	ASSERT_EQ(1, kpool_collect(self->fd, &completion, 1, 1, NULL, 0));
	EXPECT_EQ(-EINTR, completion.result);
	await_running(fd, 1);
	EXPECT_EQ(1, kpool_pool_workers(fd, POOL, NULL, 0));

	EXPECT_EQ(0, kpool_pool_shutdown(fd, POOL, 0));
	EXPECT_EQ(-ESHUTDOWN, submit_sleeps(self->fd, 1, &an_hour, NULL));
	EXPECT_EQ(2, kpool_pool_destroy(fd, POOL, KPOOL_SHUTDOWN_NOW));
	EXPECT_EQ(-ENOENT, kpool_pool_destroy(fd, POOL, 0));
}

POOL_TEST(snapshots_need_no_privilege)
{
	struct kpool_snapshot one, *all;
	int count;

	ASSERT_EQ(6, submit_sleeps(self->fd, 7, &an_hour, NULL));
	ASSERT_EQ(0, seteuid(65534));
	EXPECT_EQ(-EACCES, kpool_open(POOL, 0));
	EXPECT_EQ(-ENOENT, kpool_read_snapshot("absent", &one));
	EXPECT_EQ(-EINVAL, kpool_read_snapshot("../kpool/" POOL, &one));
	EXPECT_EQ(0, kpool_read_snapshot(POOL, &one));
	count = kpool_read_snapshots(&all);
	ASSERT_EQ(0, seteuid(0));

	EXPECT_STREQ("running", kpool_state_name(one.state));
	EXPECT_STREQ("abort", kpool_policy_name(one.policy));
	EXPECT_EQ(7, one.submitted);
	EXPECT_EQ(4, one.queued);
	ASSERT_EQ(2, count);
	EXPECT_STREQ(KPOOL_DEFAULT_POOL, all[0].name);
	EXPECT_STREQ(POOL, all[1].name);
	EXPECT_EQ(1, all[1].rejected);
	free(all);
}

POOL_TEST(snapshots_while_pools_come_and_go)
{
	pid_t child = fork();
	int status = -1;

	if (!child) {
		for (int i = 0; i < 50; i++)
			if (kpool_pool_create(self->control, "brief", &pool_settings, NULL) ||
			    kpool_pool_destroy(self->control, "brief", 0))
				_exit(1);
		_exit(0);
	}
	while (!waitpid(child, &status, WNOHANG)) {
		struct kpool_snapshot *all = NULL;

		EXPECT_GE(kpool_read_snapshots(&all), 2);
		free(all);
	}
	EXPECT_EQ(0, status);
}

TEST(quantiles)
{
	struct kpool_latency latency = {};

	EXPECT_EQ(0, kpool_latency_quantile(&latency, 0.5));
	latency.buckets[0] = 50;
	latency.buckets[11] = 50;
	EXPECT_EQ(500, kpool_latency_quantile(&latency, 0.25));
	EXPECT_EQ(1536000, kpool_latency_quantile(&latency, 0.75));
	EXPECT_EQ(2048000, kpool_latency_quantile(&latency, 7));
}

TEST(names)
{
	EXPECT_STREQ("unknown", kpool_policy_name(KPOOL_BLOCK + 1));
	EXPECT_STREQ("unknown", kpool_state_name(-1));
	EXPECT_TRUE(kpool_name_valid("0aZ_.:@+-"));
	EXPECT_FALSE(kpool_name_valid(""));
	EXPECT_FALSE(kpool_name_valid(".."));
	EXPECT_FALSE(kpool_name_valid("a b"));
}

TEST_HARNESS_MAIN
