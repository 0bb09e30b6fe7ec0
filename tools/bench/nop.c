// SPDX-License-Identifier: GPL-2.0
/* Time batches of requests that do nothing, through /dev/kpool or io_uring's workers. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <libkpool.h>
#include <liburing.h>

#define MAX_BATCH	64
#define MAX_MS		10000
#define NS_PER_MS	1000000ULL
/* Batches between looks at the clock. */
#define STRIDE		16

static const struct mode {
	const char *name;
	bool uring;
	unsigned int flags;
} modes[] = {
	{ "kpool", false, 0 },
	{ "uring", true, 0 },
	{ "uring-coop", true, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_COOP_TASKRUN },
	{ "uring-defer", true, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN },
	{ "uring-sqpoll", true, IORING_SETUP_SQPOLL },
	{}
};

static struct io_uring ring;
static int pool;

static int must(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
	return result;
}

/* Each of these returns a bit for each request that succeeded. */

static uint64_t kpool_pass(unsigned int count)
{
	struct kpool_completion completions[MAX_BATCH];
	struct kpool_request requests[MAX_BATCH];
	struct kpool_batch batch = {
		.requests = requests, .nr_requests = count,
		.completions = completions, .min_completions = count, .max_completions = count,
	};
	uint64_t seen = 0;

	for (unsigned int i = 0; i < count; i++)
		kpool_prep_nop(&requests[i], 1ULL << i);
	must(kpool_exchange(pool, &batch), "kpool_exchange");
	for (unsigned int i = 0; i < batch.collected; i++)
		seen |= completions[i].result ? 0 : completions[i].cookie;
	return seen;
}

static uint64_t uring_pass(unsigned int count)
{
	struct io_uring_cqe *cqe;
	uint64_t seen = 0;

	for (unsigned int i = 0; i < count; i++) {
		struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

		if (!sqe)
			errx(1, "the submission queue is full");
		io_uring_prep_nop(sqe);
		io_uring_sqe_set_flags(sqe, IOSQE_ASYNC);
		io_uring_sqe_set_data64(sqe, 1ULL << i);
	}
	must(io_uring_submit_and_wait(&ring, count), "io_uring_submit_and_wait");
	/* These make no system call, unless that wait was cut short. */
	while (count--) {
		must(io_uring_wait_cqe(&ring, &cqe), "io_uring_wait_cqe");
		seen |= cqe->res ? 0 : cqe->user_data;
		io_uring_cqe_seen(&ring, cqe);
	}
	return seen;
}

static void set_up_ring(unsigned int flags, unsigned int workers)
{
	unsigned int limits[] = { workers, workers };

	/* A polling thread may give back the slots of a batch only after it has completed. */
	must(io_uring_queue_init(4 * MAX_BATCH, &ring, flags), "io_uring_queue_init");
	must(io_uring_register_iowq_max_workers(&ring, limits), "limiting io_uring's workers");
	must(io_uring_register_ring_fd(&ring), "io_uring_register_ring_fd");
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

/* Returns how long it took, and the number of requests in @requests. */
static uint64_t repeat(bool uring, unsigned int count, uint64_t ns, uint64_t *requests)
{
	uint64_t start = now_ns(), elapsed;

	*requests = 0;
	do {
		for (int i = 0; i < STRIDE; i++)
			if ((uring ? uring_pass(count) : kpool_pass(count)) != ~0ULL >> (64 - count))
				errx(1, "a request failed or did not complete");
		*requests += STRIDE * count;
		elapsed = now_ns() - start;
	} while (elapsed < ns);
	return elapsed;
}

static unsigned int number(const char *text, unsigned int max)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (*end || !value || value > max)
		errx(2, "%s is not from 1 to %u", text, max);
	return value;
}

int main(int argc, char **argv)
{
	const struct mode *mode = modes;
	uint64_t ns, requests;
	unsigned int count;

	if (argc != 5)
		errx(2, "usage: %s MODE BATCH URING_WORKERS MS", argv[0]);
	while (strcmp(mode->name, argv[1]))
		if (!(++mode)->name)
			errx(2, "no mode %s", argv[1]);
	count = number(argv[2], MAX_BATCH);
	ns = number(argv[4], MAX_MS) * NS_PER_MS;

	if (mode->uring)
		set_up_ring(mode->flags, number(argv[3], KPOOL_MAX_WORKERS));
	else
		pool = must(kpool_open("bench", 0), "the pool bench");

	repeat(mode->uring, count, ns / 4, &requests);
	ns = repeat(mode->uring, count, ns, &requests);
	printf("ns=%" PRIu64 "/%" PRIu64 "\n", ns, requests);
	return 0;
}
