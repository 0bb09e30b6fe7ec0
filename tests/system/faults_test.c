// SPDX-License-Identifier: GPL-2.0
/* Each allocation and thread start fails in turn. The guest's leak scan judges what is left. */

#include "system.h"

#define DEBUGFS "/sys/kernel/debug/"

struct range {
	const char *symbol;
	unsigned long start, end;
};

static struct range anywhere = { .end = ~0UL }, nowhere;
static struct range in_ioctl = { "__x64_sys_ioctl" }, in_open = { "misc_open" };
static struct range in_write = { "dev_attr_store" }, in_init = { "do_one_initcall" };
static struct range in_manager = { "kpool_worker_create" };
static struct range in_kthread = { "kthread_create_on_node" };
static struct range in_sysfs_file = { "sysfs_add_file_mode_ns" };

/* A function ends where the next symbol begins. */
static void __attribute__((constructor)) find_ranges(void)
{
	struct range *ranges[] = {
		&in_ioctl, &in_open, &in_write, &in_init, &in_manager, &in_kthread, &in_sysfs_file,
	};
	FILE *symbols = fopen("/proc/kallsyms", "r");
	unsigned long *addresses = NULL;
	size_t count = 0, i, j;
	char line[1024], *name;

	while (fgets(line, sizeof(line), symbols)) {
		if (count % 4096 == 0)
			addresses = reallocarray(addresses, count + 4096, sizeof(*addresses));
		addresses[count] = strtoul(line, &name, 16);
		name += strlen(" t ");
		name[strcspn(name, "\t\n")] = 0;
		for (i = 0; i < ARRAY_SIZE(ranges); i++)
			if (!strcmp(name, ranges[i]->symbol))
				ranges[i]->start = addresses[count];
		count++;
	}
	for (i = 0; i < ARRAY_SIZE(ranges); i++) {
		if (!ranges[i]->start)
			ksft_exit_fail_msg("no symbol %s\n", ranges[i]->symbol);
		ranges[i]->end = ~0UL;
		for (j = 0; j < count; j++)
			if (addresses[j] > ranges[i]->start && addresses[j] < ranges[i]->end)
				ranges[i]->end = addresses[j];
	}
	free(addresses);
	fclose(symbols);
}

static void set(const char *injector, const char *setting, unsigned long value)
{
	char path[128], text[32];

	snprintf(path, sizeof(path), DEBUGFS "%s/%s", injector, setting);
	snprintf(text, sizeof(text), "%lu", value);
	if (write_text(path, text))
		ksft_exit_fail_msg("cannot write %s\n", path);
}

static void filter(const char *injector, const struct range *require, const struct range *reject)
{
	set(injector, "require-start", require->start);
	set(injector, "require-end", require->end);
	set(injector, "reject-start", reject->start);
	set(injector, "reject-end", reject->end);
	set(injector, "verbose", 0);
}

/* Only allocations that are made under @require, and not under @reject, can fail. */
static void aim(const struct range *require, const struct range *reject)
{
	filter("failslab", require, reject);
	filter("fail_page_alloc", require, reject);
	filter("fail_usercopy", &nowhere, &nowhere);
	set("failslab", "ignore-gfp-wait", 0);
	set("fail_page_alloc", "ignore-gfp-wait", 0);
	set("fail_page_alloc", "min-order", 0);
}

/* A pool's dozens of sysfs files all fail alike, so the quick form passes over them. */
static const struct range *repetitive(void)
{
	return long_form() ? &nowhere : &in_sysfs_file;
}

static int arm(const char *process, int nth)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%s/fail-nth", process);
	fd = open(path, O_RDWR);
	if (dprintf(fd, "%d", nth) < 0)
		ksft_exit_fail_msg("cannot write %s\n", path);
	return fd;
}

/* Returns whether the fault happened. */
static bool disarm(int fd)
{
	char left[16] = "";

	if (pread(fd, left, sizeof(left) - 1, 0) <= 0 || dprintf(fd, "0") < 0)
		ksft_exit_fail_msg("cannot reset fail-nth\n");
	close(fd);
	return !atoi(left);
}

/* Where a sweep over the allocations of one call has got to. */
struct sweep {
	int nth, errors;
	bool over;
};

/* Evaluates @call with its next allocation failing. The last time none does. */
#define SWEEP(sweep, call) ({				\
	int __fd = arm("thread-self", ++(sweep)->nth);	\
	int __ret = (call);				\
							\
	(sweep)->over = !disarm(__fd);			\
	(sweep)->errors += __ret < 0;			\
	__ret;						\
})

/* A call either does without the memory, or says that there was none. */
static bool clean(const struct sweep *sweep, int ret)
{
	if (ret >= 0 || (ret == -ENOMEM && !sweep->over))
		return true;
	ksft_print_msg("allocation %d gave %d\n", sweep->nth, ret);
	return false;
}

#define EXPECT_SWEPT(sweep) do {						\
	TH_LOG("%d faults, %d errors", (sweep)->nth - 1, (sweep)->errors);	\
	EXPECT_GT((sweep)->errors, 0);						\
} while (0)

FIXTURE(faults) {
};

FIXTURE_SETUP(faults)
{
	destroy(POOL);
}

FIXTURE_TEARDOWN(faults)
{
	set("failslab", "probability", 0);
	aim(&anywhere, &nowhere);
	filter("fail_usercopy", &anywhere, &nowhere);
	if (kpool_is_gone())
		load_kpool();
	destroy(POOL);
}

TEST_F(faults, open)
{
	struct sweep sweep = {};
	int fd;

	aim(&in_open, &nowhere);
	while (!sweep.over) {
		fd = SWEEP(&sweep, attach(KPOOL_DEFAULT_POOL, 0));
		ASSERT_TRUE(clean(&sweep, fd));
		if (fd >= 0)
			ASSERT_EQ(0, round_trip(fd));
		close(fd);
	}
	EXPECT_SWEPT(&sweep);
}

TEST_F_TIMEOUT(faults, create, LONG_TIMEOUT)
{
	struct sweep sweep = {};
	int err;

	aim(&in_ioctl, repetitive());
	while (!sweep.over) {
		err = SWEEP(&sweep, create(POOL, (struct kpool_settings){ .max_size = 2 }));
		ASSERT_TRUE(clean(&sweep, err));
		ASSERT_EQ(!err, exists(CLASS "/" POOL "/stats/queued"));
		ASSERT_EQ(err ? -ENOENT : 0, destroy(POOL));
		ASSERT_FALSE(exists(CLASS "/" POOL));
	}
	EXPECT_SWEPT(&sweep);
}

TEST_F(faults, growing_changes_all_or_nothing)
{
	struct sweep sweep = {};
	int fd, err;

	aim(&in_write, &nowhere);
	while (!sweep.over) {
		fd = fresh_pool(1, 0, KPOOL_ABORT);
		err = SWEEP(&sweep, write_text(CLASS "/" POOL "/max_size", "4096"));
		ASSERT_TRUE(clean(&sweep, err));
		ASSERT_EQ(err ? 1 : 4096, pool_info(POOL).settings.max_size);
		ASSERT_EQ(0, round_trip(fd));
		close(fd);
	}
	EXPECT_SWEPT(&sweep);
}

TEST_F(faults, listing_workers)
{
	struct kpool_worker_entry entry;
	struct sweep sweep = {};
	int count;

	ASSERT_EQ(0, round_trip(fresh_pool(1, 0, KPOOL_ABORT)));
	aim(&in_ioctl, &nowhere);
	while (!sweep.over) {
		count = SWEEP(&sweep, get_workers(POOL, &entry, 1));
		ASSERT_TRUE(clean(&sweep, count));
		ASSERT_NE(0, count);
	}
	EXPECT_SWEPT(&sweep);
}

TEST_F(faults, a_batch_completes_exactly_what_it_took)
{
	struct kpool_request requests[] = { nop(0), nop(1), nop(2), nop(3) };
	struct kpool_completion done[ARRAY_SIZE(requests) + 1];
	struct sweep sweep = {};
	int fd, err, i;

	aim(&in_ioctl, &nowhere);
	while (!sweep.over) {
		struct kpool_execute args = exchange(requests, ARRAY_SIZE(requests), NULL, 0, 0);

		fd = fresh_pool(1, 8, KPOOL_ABORT);
		err = SWEEP(&sweep, call(fd, KPOOL_IOC_EXECUTE, &args) ?: args.submit_error);
		ASSERT_TRUE(clean(&sweep, err));
		ASSERT_EQ(!err, args.submitted == ARRAY_SIZE(requests));
		ASSERT_EQ(args.submitted, COUNTER(submitted));

		ASSERT_EQ(0, end_pool(POOL, KPOOL_IOC_DESTROY, 0));
		ASSERT_EQ(args.submitted ? (int)args.submitted : -ESHUTDOWN,
			  collect(fd, done, 1, ARRAY_SIZE(done)));
		for (i = 0; i < args.submitted; i++)
			ASSERT_TRUE(done[i].cookie == i && !done[i].result);
		close(fd);
	}
	EXPECT_SWEPT(&sweep);
}

/* With the one worker held, the request is both prepared and run in the thread that has faults. */
TEST_F(faults, hash_in_its_submitter)
{
	int holder = fresh_pool(1, 0, KPOOL_CALLER_RUNS), file = memfd_create("abc", 0), fd, err;
	struct sweep sweep = {};
	char hex[HEX_SIZE];

	ASSERT_EQ(3, write(file, "abc", 3));
	ASSERT_EQ(0, submit(holder, blocker(0)));
	aim(&in_ioctl, &nowhere);
	while (!sweep.over) {
		fd = attach(POOL, 0);
		err = SWEEP(&sweep, hash(fd, file, "sha256", hex));
		ASSERT_TRUE(clean(&sweep, err));
		ASSERT_STREQ(err ? "" : SHA256_OF_ABC, hex);
		close(fd);
	}
	EXPECT_SWEPT(&sweep);
}

/* Fails the first three starts at @where, and the task must run all the same. */
static void fail_starts(struct __test_metadata *_metadata, const struct range *where)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT);

	aim(where, &nowhere);
	set("failslab", "times", 3);
	set("failslab", "probability", 100);
	EXPECT_EQ(0, round_trip(fd));
	set("failslab", "probability", 0);
	EXPECT_GT(COUNTER(spawn_failures), 0);
	EXPECT_EQ(1, COUNTER(threads_created));
}

TEST_F(faults, no_memory_for_a_worker)
{
	fail_starts(_metadata, &in_manager);
}

TEST_F(faults, no_memory_to_ask_for_a_thread)
{
	fail_starts(_metadata, &in_kthread);
}

/* Process 2 is kthreadd, which forks every kernel thread. */
TEST_F(faults, no_memory_for_a_thread)
{
	struct sweep sweep = {};
	int fd, fault, err;

	aim(&anywhere, &nowhere);
	while (!sweep.over) {
		fd = fresh_pool(1, 0, KPOOL_ABORT);
		fault = arm("2", ++sweep.nth);
		err = round_trip(fd);
		sweep.over = !disarm(fault);
		ASSERT_EQ(0, err);
		ASSERT_EQ(1, COUNTER(threads_created));
		sweep.errors += COUNTER(spawn_failures);
		close(fd);
	}
	EXPECT_SWEPT(&sweep);
}

/* Last, since it moves kpool_worker_create(). */
TEST_F_TIMEOUT(faults, module_load, LONG_TIMEOUT)
{
	struct sweep sweep = {};
	int err;

	ASSERT_EQ(0, unload_kpool());
	aim(&in_init, repetitive());
	while (!sweep.over) {
		err = SWEEP(&sweep, load_kpool());
		ASSERT_TRUE(clean(&sweep, err));
		if (!err) {
			ASSERT_TRUE(exists(CLASS "/default/stats/queued"));
			ASSERT_EQ(0, unload_kpool());
		}
		ASSERT_TRUE(kpool_is_gone());
	}
	EXPECT_SWEPT(&sweep);
}

TEST_HARNESS_MAIN
