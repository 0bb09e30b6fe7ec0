// SPDX-License-Identifier: GPL-2.0
/* The rules that every ioctl shares. Built as a 32-bit program too. */

#include <stddef.h>

#include "hash_test.h"

#define PAGE 4096

/* A call of each ioctl that gets past the checks, and changes nothing. */
static const struct {
	unsigned long command, pinned_command;
	const void *args;
	size_t size, first_size;
	int result;
	bool answers;
	size_t name, name_size, reserved;	/* offsets and a size, or 0 */
} calls[] = {
#define CALL(ioctl, number, type, bytes, expected, init, ...)			\
	{ KPOOL_IOC_##ioctl, number, &(const struct type){ sizeof(struct type), init },	\
	  sizeof(struct type), bytes, expected, __VA_ARGS__ }
#define NAME(type)	.name = offsetof(struct type, name),	\
			.name_size = sizeof(((struct type *)0)->name)
#define RESERVED(type)	.reserved = offsetof(struct type, reserved)
#define SETUP		.name = POOL, .settings.max_size = 1
#define WORKERS		.name = POOL, .entry_size = sizeof(struct kpool_worker_entry)
	CALL(ATTACH, 0xbd00, kpool_attach, 72, -EISCONN, .name = POOL, NAME(kpool_attach)),
	CALL(EXECUTE, 0xbd01, kpool_execute, 80, 0, .flags = 0, .answers = true),
	CALL(CANCEL, 0xbd02, kpool_cancel, 24, 0, .flags = 0, .answers = true),
	CALL(GET_OP, 0xbd03, kpool_op_info, 144, 0, .name = "nop", .answers = true,
	     NAME(kpool_op_info), RESERVED(kpool_op_info)),
	CALL(GET_POOL, 0xbd04, kpool_info, 224, 0, .name = POOL, .answers = true,
	     NAME(kpool_info), RESERVED(kpool_info)),
	CALL(CREATE, 0xbd05, kpool_setup, 232, -EEXIST, SETUP, .answers = true, NAME(kpool_setup)),
	CALL(SET, 0xbd06, kpool_setup, 232, 0, SETUP, .answers = true, NAME(kpool_setup)),
	CALL(PRESTART, 0xbd07, kpool_prestart, 80, 0, .name = POOL, .answers = true,
	     NAME(kpool_prestart)),
	CALL(SHUTDOWN, 0xbd08, kpool_shutdown, 80, -EACCES, .name = "default", .answers = true,
	     NAME(kpool_shutdown), RESERVED(kpool_shutdown)),
	CALL(DESTROY, 0xbd09, kpool_shutdown, 80, -EACCES, .name = "default", .answers = true,
	     NAME(kpool_shutdown), RESERVED(kpool_shutdown)),
	CALL(GET_WORKERS, 0xbd0a, kpool_workers, 96, 0, WORKERS, .answers = true,
	     NAME(kpool_workers), RESERVED(kpool_workers)),
	CALL(INTERRUPT, 0xbd0b, kpool_interrupt, 80, -ESRCH, .name = POOL, NAME(kpool_interrupt),
	     RESERVED(kpool_interrupt)),
	CALL(CANCEL_POOL, 0xbd0c, kpool_cancel_pool, 80, 0, .name = POOL, .answers = true,
	     NAME(kpool_cancel_pool)),
};

/* The end of two zeroed pages, beyond which nothing is mapped. */
static char *cliff(void)
{
	char *pages = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(pages + 2 * PAGE, PAGE, PROT_NONE);
	return pages + 2 * PAGE;
}

/* Put as much of @data as fits in @room bytes right before @end. */
static void *against(char *end, const void *data, size_t room)
{
	return memcpy(end - room, data, room);
}

TEST(numbers_and_sizes_are_pinned)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(calls); i++) {
		EXPECT_EQ(calls[i].pinned_command, calls[i].command);
		EXPECT_LE(calls[i].first_size, calls[i].size);
	}
	EXPECT_EQ(40, sizeof(struct kpool_request));
	EXPECT_EQ(24, sizeof(struct kpool_completion));
	EXPECT_EQ(32, sizeof(struct kpool_settings));
	EXPECT_EQ(256, sizeof(struct kpool_counters));
	EXPECT_EQ(776, sizeof(struct kpool_origin_entry));
	EXPECT_EQ(120, sizeof(struct kpool_worker_entry));
	EXPECT_EQ(48, sizeof(struct kpool_hash_input));

	EXPECT_EQ(-ENOTTY, control(0xbd00 + ARRAY_SIZE(calls), NULL));
	EXPECT_EQ(-ENOTTY, control(0xbcff, NULL));
	EXPECT_EQ(-ENOTTY, control(_IOWR(KPOOL_IOC_TYPE, 0, struct kpool_attach), NULL));
}

TEST_F(pool, size_flags_names_and_reserved_fields)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT);
	size_t i;

	for (i = 0; i < ARRAY_SIZE(calls); i++) {
		uint32_t words[PAGE / 4 + 1];
		size_t size = calls[i].size;

#define EXPECT_CALL(expected, change) do {			\
	memset(words, 0, sizeof(words));			\
	memcpy(words, calls[i].args, size);			\
	(change);						\
	EXPECT_EQ(expected, call(fd, calls[i].command, words))	\
		TH_LOG("ioctl %zu", i);				\
} while (0)
		EXPECT_CALL(calls[i].result, words[0] = size);
		EXPECT_CALL(calls[i].result, words[0] = PAGE);
		EXPECT_CALL(-E2BIG, words[0] = PAGE + 1);
		EXPECT_CALL(-E2BIG, words[0] = words[size / 4] = size + 4);
		EXPECT_CALL(calls[i].result, words[0] = calls[i].first_size);
		EXPECT_CALL(-EINVAL, words[0] = calls[i].first_size - 1);
		EXPECT_CALL(-EINVAL, words[0] = 0);
		EXPECT_CALL(-EINVAL, words[1] = 1U << 31);
		if (calls[i].name)
			EXPECT_CALL(-EINVAL, memset(&words[calls[i].name / 4], 'a', calls[i].name_size));
		if (calls[i].reserved)
			EXPECT_CALL(-EINVAL, words[calls[i].reserved / 4] = 1);
	}
}

TEST_F(pool, each_structure_against_an_unmapped_page)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT);
	char *end = cliff();
	size_t i;

	for (i = 0; i < ARRAY_SIZE(calls); i++) {
		unsigned long command = calls[i].command;
		size_t size = calls[i].size;

		EXPECT_EQ(-EFAULT, call(fd, command, NULL));
		EXPECT_EQ(-EFAULT, call(fd, command, against(end, calls[i].args, size - 1)));
		EXPECT_EQ(calls[i].result, call(fd, command, against(end, calls[i].args, size)));

		mprotect(end - PAGE, PAGE, PROT_READ);
		EXPECT_EQ(calls[i].answers ? -EFAULT : calls[i].result, call(fd, command, end - size));
		mprotect(end - PAGE, PAGE, PROT_READ | PROT_WRITE);
	}
}

TEST_F(pool, nothing_is_submitted_that_could_not_be_reported)
{
	struct kpool_request request = nop(1);
	struct kpool_execute args = exchange(&request, 1, NULL, 0, 0);
	int fd = fresh_pool(1, 0, KPOOL_ABORT);
	char *end = cliff();
	void *straddling = memcpy(end - PAGE - 8, &args, sizeof(args));

	mprotect(end - PAGE, PAGE, PROT_READ);
	EXPECT_EQ(-EFAULT, call(fd, KPOOL_IOC_EXECUTE, straddling));
	EXPECT_EQ(0, COUNTER(submitted));
}

TEST_F(pool, requests_and_input_against_an_unmapped_page)
{
	struct kpool_request requests[] = { nop(1), nop(2), nop(3) };
	struct kpool_execute args = exchange(NULL, 3, NULL, 0, 0);
	int fd = fresh_pool(1, 8, KPOOL_ABORT);
	const uint64_t zero = 0;
	char *end = cliff();

	EXPECT_EQ(-EFAULT, call(fd, KPOOL_IOC_EXECUTE, &args));
	args.requests = ADDRESS(against(end, requests, sizeof(requests) - 8));
	EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(2, args.submitted);
	EXPECT_EQ(-EFAULT, args.submit_error);
	args.requests = ADDRESS(against(end, requests, sizeof(requests)));
	EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(3, args.submitted);

	EXPECT_EQ(-EFAULT, submit(fd, timed(4, KPOOL_OP_SLEEP, against(end, &zero, 7))));
	EXPECT_EQ(0, submit(fd, timed(4, KPOOL_OP_SLEEP, against(end, &zero, 8))));
	EXPECT_EQ(6, COUNTER(submitted));
}

TEST_F(pool, a_fault_loses_no_completion)
{
	struct kpool_hash_input input = { .algorithm = "sha256" };
	struct kpool_request request = hash_request(open("/bin/busybox", O_RDONLY), &input);
	struct kpool_completion done[4], *last;
	struct kpool_execute args = exchange(NULL, 0, NULL, 4, 4);
	int fd = fresh_pool(1, 8, KPOOL_ABORT);
	char *end = cliff();

	for (request.cookie = 0; request.cookie < 4; request.cookie++)
		ASSERT_EQ(0, submit(fd, request));
	args.output = ADDRESS(end - PAGE);
	args.output_size = 4 * 32;
	EXPECT_EQ(-EFAULT, call(fd, KPOOL_IOC_EXECUTE, &args));

	/* Room for one completion and most of the next. */
	last = (struct kpool_completion *)(end + 8) - 2;
	args.completions = ADDRESS(last);
	EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(1, args.collected);
	EXPECT_EQ(-EFAULT, args.collect_error);
	EXPECT_EQ(0, last->cookie);

	/* Room for one output and most of the next. */
	args = exchange(NULL, 0, done, 0, 4);
	args.output = ADDRESS(end - 63);
	args.output_size = 4 * 32;
	EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(1, args.collected);
	EXPECT_EQ(-EFAULT, args.collect_error);
	EXPECT_EQ(1, done[0].cookie);

	args.output = ADDRESS(end - 64);
	EXPECT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(2, args.collected);
	EXPECT_EQ(2, done[0].cookie);
	EXPECT_EQ(3, done[1].cookie);
}

TEST_F(pool, workers_against_an_unmapped_page)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT);
	char *end = cliff();

	ASSERT_EQ(0, submit(fd, blocker(1)));
	await_running("sleep", 1);
	EXPECT_EQ(1, get_workers(POOL, (struct kpool_worker_entry *)end - 1, 8));
	EXPECT_EQ(-EFAULT, get_workers(POOL, (struct kpool_worker_entry *)(end + 4) - 1, 8));
}

/* As a program would that is built from a later header. */
TEST_F(pool, larger_elements_are_taken_while_their_rest_is_zero)
{
#define GROWN(type) struct { struct type known; uint64_t later; }
	GROWN(kpool_request) requests[] = { { nop(1) }, { nop(2) }, { blocker(3) }, { nop(4), 1 } };
	GROWN(kpool_completion) done[2];
	GROWN(kpool_worker_entry) workers[1];
	GROWN(kpool_origin_entry) origins[1];
	struct kpool_execute args = exchange((void *)requests, 4, NULL, 0, 0);
	struct kpool_workers list = ARGS(kpool_workers, .name = POOL, .max_entries = 1,
					 .entries = ADDRESS(workers), .entry_size = sizeof(*workers),
					 .origins = ADDRESS(origins), .origin_size = sizeof(*origins));
	int fd = fresh_pool(1, 4, KPOOL_ABORT);

	args.request_size = sizeof(*requests);
	ASSERT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(3, args.submitted);
	EXPECT_EQ(-E2BIG, args.submit_error);

	args = exchange(NULL, 0, memset(done, 0xff, sizeof(done)), 2, 2);
	args.completion_size = sizeof(*done);
	ASSERT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(1, done[0].known.cookie);
	EXPECT_EQ(2, done[1].known.cookie);
	EXPECT_EQ(0, done[0].later | done[1].later);
	args.completion_size = PAGE + 1;
	EXPECT_EQ(-E2BIG, call(fd, KPOOL_IOC_EXECUTE, &args));

	await_running("sleep", 1);
	memset(workers, 0xff, sizeof(workers));
	memset(origins, 0xff, sizeof(origins));
	ASSERT_EQ(0, call(fd, KPOOL_IOC_GET_WORKERS, &list));
	EXPECT_STREQ("sleep", workers->known.what);
	EXPECT_TRUE(!!strstr(origins->known.command, "abi_test"));
	EXPECT_EQ(0, workers->later | origins->later | origins->known.reserved);
	list.origin_size = sizeof(origins->known) - 1;
	EXPECT_EQ(-EINVAL, call(fd, KPOOL_IOC_GET_WORKERS, &list));
}

static bool padded(const char *text, size_t size)
{
	size_t i;

	for (i = strnlen(text, size); i < size && !text[i]; i++)
		;
	return i == size && !text[size - 1];
}

#define PADDED(field) padded(field, sizeof(field))

/* Each byte of an answer is set: none keeps our filling, or shows the kernel's memory. */
TEST_F(pool, answers_are_written_in_full)
{
	struct kpool_setup setup = ARGS(kpool_setup, .name = POOL);
	struct kpool_info info, clean_info = ARGS(kpool_info, .name = POOL);
	struct kpool_op_info op, clean_op = ARGS(kpool_op_info, .name = "nop");
	int fd = fresh_pool(1, 0, KPOOL_ABORT);
	struct kpool_completion done, clean_done = { .cookie = 1 };
	struct kpool_worker_entry entry;

	memset(&done, 0xff, sizeof(done));
	ASSERT_EQ(0, execute(fd, nop(1), NULL, &done));
	EXPECT_EQ(0, memcmp(&clean_done, &done, sizeof(done)));

	ASSERT_EQ(0, submit(fd, blocker(1)));
	await_running("sleep", 1);
	memset(&entry, 0xff, sizeof(entry));
	ASSERT_EQ(1, get_workers(POOL, &entry, 1));
	EXPECT_TRUE(PADDED(entry.what));
	EXPECT_EQ(0, memcmp("\0\0\0\0\0", entry.reserved, sizeof(entry.reserved)));

	memset(&info, 0xff, sizeof(info));
	memcpy(&info, &clean_info, offsetof(struct kpool_info, name) + sizeof(POOL));
	info.reserved = 0;
	ASSERT_EQ(0, call(fd, KPOOL_IOC_GET_POOL, &info));
	ASSERT_EQ(0, call(fd, KPOOL_IOC_GET_POOL, &clean_info));
	EXPECT_EQ(0, memcmp(&clean_info, &info, sizeof(info)));
	EXPECT_TRUE(PADDED(info.name));

	memset(&op, 0xff, sizeof(op));
	memcpy(&op, &clean_op, offsetof(struct kpool_op_info, name) + sizeof("nop"));
	op.reserved = 0;
	ASSERT_EQ(0, call(fd, KPOOL_IOC_GET_OP, &op));
	ASSERT_EQ(0, call(fd, KPOOL_IOC_GET_OP, &clean_op));
	EXPECT_EQ(0, memcmp(&clean_op, &op, sizeof(op)));
	EXPECT_TRUE(PADDED(op.name) && PADDED(op.summary));

	memset(setup.why, 0xff, sizeof(setup.why));
	ASSERT_EQ(-EINVAL, call(fd, KPOOL_IOC_CREATE, &setup));
	EXPECT_TRUE(setup.why[0] && PADDED(setup.why));
	ASSERT_EQ(0, call(fd, KPOOL_IOC_SET, &setup));
	EXPECT_TRUE(!setup.why[0] && PADDED(setup.why));
}

TEST_F(pool, a_whole_request)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT), file = memfd_create("text", 0);
	char hex[HEX_SIZE];

	ASSERT_EQ(3, write(file, "abc", 3));
	ASSERT_EQ(0, hash(fd, file, "sha256", hex));
	EXPECT_STREQ(SHA256_OF_ABC, hex);
}

TEST_HARNESS_MAIN
