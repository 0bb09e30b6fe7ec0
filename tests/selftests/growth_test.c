// SPDX-License-Identifier: GPL-2.0
/*
 * The ABI grows both ways. This program uses only what the first release had, and is
 * built twice against today's libkpool.so: from that release's headers, in released/,
 * and from today's. Its ioctl() refuses what that release's module refused.
 */
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "pool_fixture.h"

/* Each ioctl's structure, by number. */
static const uint32_t released_sizes[] = { 72, 80, 24, 144, 224, 232, 232, 80, 80, 80, 96, 80, 80 };
static int calls_seen;

static bool released_module_takes(unsigned long command, const void *args)
{
	const struct kpool_execute *execute = args;
	const struct kpool_workers *workers = args;

	if (_IOC_NR(command) >= ARRAY_SIZE(released_sizes))
		return false;
	for (uint32_t i = released_sizes[_IOC_NR(command)]; i < execute->size; i++)
		if (((const char *)args)[i])
			return false;
	if (command == KPOOL_IOC_EXECUTE)
		return (!execute->nr_requests || execute->request_size == 40) &&
		       (!execute->max_completions || execute->completion_size == 24);
	return command != KPOOL_IOC_GET_WORKERS || workers->entry_size == 120;
}

/* The library's calls come here too. */
int ioctl(int fd, unsigned long command, ...)
{
	va_list list;
	void *args;

	va_start(list, command);
	args = va_arg(list, void *);
	va_end(list);
	calls_seen++;
	if (released_module_takes(command, args))
		return syscall(SYS_ioctl, fd, command, args);
	errno = E2BIG;
	return -1;
}

/* Zeroed memory, and a fault for whoever touches a byte more. */
static void *exactly(size_t size)
{
	char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(pages + 4096, 4096, PROT_NONE);
	return pages + 4096 - size;
}

#define EXACTLY(count, type) ((struct type *)exactly((count) * sizeof(struct type)))

POOL_TEST(the_ioctls_answer_within_the_size_given)
{
	struct kpool_workers *list = EXACTLY(1, kpool_workers);
	struct kpool_info *info = EXACTLY(1, kpool_info);

	ASSERT_EQ(1, submit_sleeps(self->fd, 1, &an_hour, NULL));
	await_running(self->fd, 1);
	*info = (struct kpool_info){ .size = sizeof(*info), .name = POOL };
	ASSERT_EQ(0, ioctl(self->fd, KPOOL_IOC_GET_POOL, info));
	EXPECT_EQ(4, info->settings.queue_capacity);
	EXPECT_EQ(1, info->counters.submitted);

	*list = (struct kpool_workers){
		.size = sizeof(*list), .name = POOL, .max_entries = 1,
		.entries = (uintptr_t)EXACTLY(1, kpool_worker_entry),
		.entry_size = sizeof(struct kpool_worker_entry),
	};
	ASSERT_EQ(0, ioctl(self->fd, KPOOL_IOC_GET_WORKERS, list));
	EXPECT_EQ(1, list->nr_entries);
}

POOL_TEST(the_library_executes_requests)
{
	struct kpool_completion *done = EXACTLY(2, kpool_completion);
	struct kpool_request *requests = EXACTLY(2, kpool_request);
	struct kpool_op_info *op = EXACTLY(1, kpool_op_info);

	ASSERT_EQ(0, kpool_op_next(self->fd, op));
	ASSERT_EQ(0, kpool_op_find(self->fd, "nop", op));
	kpool_prep(&requests[0], 1, op->id, NULL, 0, 0);
	kpool_prep_sleep(&requests[1], 2, &an_hour);
	ASSERT_EQ(2, kpool_submit(self->fd, requests, 2, 0, NULL));
	ASSERT_EQ(1, kpool_cancel_cookie(self->fd, 2));
	ASSERT_EQ(2, kpool_collect(self->fd, done, 2, 2, NULL, 0));
	EXPECT_EQ(3, done[0].cookie + done[1].cookie);
	EXPECT_LT(0, calls_seen);
}

POOL_TEST(the_library_inspects_pools)
{
	struct kpool_worker_entry *worker = EXACTLY(1, kpool_worker_entry);
	struct kpool_snapshot *one = EXACTLY(1, kpool_snapshot), *all;
	struct kpool_info *info = EXACTLY(1, kpool_info);

	ASSERT_EQ(0, kpool_pool_next(self->fd, info));
	EXPECT_STREQ("default", info->name);
	ASSERT_EQ(0, kpool_pool_info(self->fd, POOL, memset(info, 0xff, sizeof(*info))));
	EXPECT_EQ(0, kpool_pool_set(self->fd, POOL, &info->settings, KPOOL_SET_MAX_SIZE, NULL));

	ASSERT_EQ(0, set_max_size(self->fd, 1));
	ASSERT_EQ(1, submit_sleeps(self->fd, 1, &an_hour, NULL));
	await_running(self->fd, 1);
	ASSERT_EQ(1, kpool_pool_workers(self->fd, POOL, worker, 1));
	EXPECT_STREQ("sleep", worker->what);
	ASSERT_EQ(0, set_max_size(self->fd, 2));

	ASSERT_EQ(0, kpool_read_snapshot(POOL, one));
	EXPECT_EQ(1, one->active);
	ASSERT_EQ(2, kpool_read_snapshots(&all));
	EXPECT_STREQ(POOL, all[1].name);
	EXPECT_EQ(2, all[1].max_size);
}

TEST_HARNESS_MAIN
