/* SPDX-License-Identifier: GPL-2.0 */
/* A pool of (core 1, max 2, queue 4), made with libkpool for each test. */
#ifndef POOL_FIXTURE_H
#define POOL_FIXTURE_H

#include <errno.h>
#include <fcntl.h>
#include <libkpool.h>
#include <poll.h>

#include "kselftest_harness.h"

#define POOL		"fixture"
#define GUARD_SECONDS	300
#define POOL_TEST(name)	TEST_F_TIMEOUT(pool, name, GUARD_SECONDS)

static const uint64_t an_hour = 3600 * 1000000000ULL;
static const struct kpool_settings pool_settings = {
	.core_size = 1, .max_size = 2, .queue_capacity = 4, .keep_alive_ms = 60000,
};

FIXTURE(pool) {
	int control, fd;
};

FIXTURE_SETUP(pool)
{
	self->control = kpool_open(NULL, 0);
	ASSERT_GE(self->control, 0);
	ASSERT_EQ(0, kpool_pool_create(self->control, POOL, &pool_settings, NULL));
	self->fd = kpool_open(POOL, 0);
	ASSERT_GE(self->fd, 0);
}

FIXTURE_TEARDOWN(pool)
{
	kpool_pool_destroy(self->control, POOL, KPOOL_SHUTDOWN_NOW);
}

/* Offers @count sleeps with the cookies 0, 1...; returns how many were taken. */
static inline int submit_sleeps(int fd, unsigned int count, const uint64_t *ns, int *stop)
{
	struct kpool_request requests[count];

	for (unsigned int i = 0; i < count; i++)
		kpool_prep_sleep(&requests[i], i, ns);
	return kpool_submit(fd, requests, count, 0, stop);
}

/* A thread that stalls is given a spare, within max_size. So lower that before counting threads. */
static inline int set_max_size(int fd, unsigned int size)
{
	return kpool_pool_set(fd, POOL, &(struct kpool_settings){ .max_size = size },
			      KPOOL_SET_MAX_SIZE, NULL);
}

/* Waits until @count workers are inside a task, and returns the PID of one. */
static inline int await_running(int fd, int count)
{
	for (;; usleep(1000)) {
		struct kpool_worker_entry workers[2] = {};
		int running = 0, pid = 0;

		kpool_pool_workers(fd, POOL, workers, 2);
		for (int i = 0; i < 2; i++) {
			if (workers[i].state == KPOOL_WORKER_RUNNING) {
				pid = workers[i].pid;
				running++;
			}
		}
		if (running == count)
			return pid;
	}
}

#endif /* POOL_FIXTURE_H */
