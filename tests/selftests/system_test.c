// SPDX-License-Identifier: GPL-2.0
/* /dev/kpool and the rest of a full kernel: disks, FUSE, cgroups, namespaces and suspend. */

#include <sched.h>
#include <sys/mount.h>
#include <sys/uio.h>

#include <linux/fuse.h>

#include "hash_test.h"

#define WORK	"/tmp/kpool-system"
#define CGROUP	"/sys/fs/cgroup/kpool-selftest"
#define LOOP	"/dev/loop5"
#define MIB	(1L << 20)

static int join_cgroup(const char *path)
{
	return shell("echo %d >%s/cgroup.procs", getpid(), path);
}

FIXTURE(system) {
};

/* Mounts are the test's own, and go with it. */
FIXTURE_SETUP(system)
{
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, shell("mkdir -p " WORK " && mount -t tmpfs none " WORK));
	ASSERT_EQ(0, chdir(WORK));
	ASSERT_EQ(0, shell("mkdir mnt empty overlay; modprobe -qa loop ext4 fuse overlay; true"));
	ASSERT_EQ(0, write_text("/sys/fs/cgroup/cgroup.subtree_control", "+memory +io"));
	ASSERT_EQ(0, mkdir(CGROUP, 0755));
}

FIXTURE_TEARDOWN(system)
{
	destroy(POOL);
	shell("rmmod kpool_test_ops 2>/dev/null; losetup -d " LOOP " 2>/dev/null");
	join_cgroup("/sys/fs/cgroup");
	EXPECT_EQ(0, rmdir(CGROUP));
}

static int hash_path(int fd, const char *path, int flags, char *hex)
{
	int file = open(path, O_RDONLY | flags);
	int err = file < 0 ? 1 : hash(fd, file, "sha256", hex);

	close(file);
	return err;
}

TEST_F(system, block_device_is_read_for_the_submitters_cgroup)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT);
	char hex[HEX_SIZE];

	ASSERT_EQ(0, shell("head -c 1048576 /bin/busybox >disk && losetup " LOOP " disk"));
	ASSERT_EQ(0, join_cgroup(CGROUP));
	ASSERT_EQ(0, hash_path(fd, LOOP, 0, hex));
	EXPECT_EQ(0, shell("sha256sum disk | grep -q %s", hex));
	EXPECT_LE(MIB, read_number(CGROUP "/io.stat", "7:5 rbytes="));
	EXPECT_EQ(-EINVAL, hash_path(fd, LOOP, O_DIRECT, hex));
}

TEST_F(system, disk_can_be_unmounted_right_after_the_completion)
{
	struct kpool_hash_input input = { .length = KPOOL_HASH_TO_END, .algorithm = "sha256" };
	int fd = fresh_pool(1, 1, KPOOL_ABORT), file;
	struct kpool_completion done;
	struct kpool_execute args = exchange(NULL, 0, &done, 1, 1);
	char hex[HEX_SIZE];

	ASSERT_EQ(0, shell("truncate -s 2M disk && losetup " LOOP " disk"));
	ASSERT_EQ(0, shell("mke2fs " LOOP " >/dev/null && mount -t ext2 " LOOP " mnt"));
	ASSERT_EQ(0, write_text("mnt/file", "abc"));
	EXPECT_EQ(0, hash_path(fd, "mnt/file", 0, hex));
	EXPECT_STREQ(SHA256_OF_ABC, hex);

	/* The worker is left with the last reference. */
	file = open("mnt/file", O_RDONLY);
	ASSERT_EQ(0, submit(fd, detached(blocker(1))));
	ASSERT_EQ(0, submit(fd, hash_request(file, &input)));
	close(file);
	ASSERT_EQ(1, cancel(fd, 1));
	args.output = ADDRESS(hex);
	args.output_size = sizeof(hex);
	ASSERT_EQ(0, call(fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(0, umount("mnt"));
}

static void fuse_reply(int device, const struct fuse_in_header *in, int error, void *body,
		       size_t len)
{
	struct fuse_out_header out = { sizeof(out) + len, error, in->unique };

	if (writev(device, (struct iovec[]){ { &out, sizeof(out) }, { body, len } }, 2) < 0)
		perror("fuse");
}

#define FUSE_REPLY(type, ...) \
	fuse_reply(device, in, 0, &(struct type){ __VA_ARGS__ }, sizeof(struct type))

/* A filesystem in which every name is the same file. Ends with 1 if that is read. */
static int serve_fuse(int device)
{
	static uint64_t buffer[FUSE_MIN_READ_BUFFER];
	const struct fuse_attr root = { .ino = 1, .mode = S_IFDIR | 0755, .nlink = 2 };
	const struct fuse_attr file = { .ino = 2, .mode = S_IFREG | 0644, .nlink = 1, .size = 3 };
	struct fuse_in_header *in = (void *)buffer;

	while (read(device, buffer, sizeof(buffer)) > 0 && in->opcode != FUSE_READ) {
		if (in->opcode == FUSE_INIT)
			FUSE_REPLY(fuse_init_out, .major = 7, .minor = 31);
		else if (in->opcode == FUSE_LOOKUP)
			FUSE_REPLY(fuse_entry_out, .nodeid = 2, .attr = file);
		else if (in->opcode == FUSE_GETATTR)
			FUSE_REPLY(fuse_attr_out, .attr = in->nodeid == 1 ? root : file);
		else if (in->opcode == FUSE_STATFS)
			FUSE_REPLY(fuse_statfs_out, .st.namelen = 255);
		else if (in->opcode != FUSE_FORGET && in->opcode != FUSE_BATCH_FORGET)
			fuse_reply(device, in, -ENOSYS, NULL, 0);
	}
	return in->opcode == FUSE_READ;
}

TEST_F(system, fuse_is_refused_even_below_an_overlay)
{
	int device = open("/dev/fuse", O_RDWR), fd = fresh_pool(1, 0, KPOOL_ABORT);
	char options[96], hex[HEX_SIZE];
	pid_t daemon;

	sprintf(options, "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
	ASSERT_EQ(0, mount("selftest", "mnt", "fuse", 0, options));
	daemon = SPAWN(serve_fuse(device));
	close(device);
	EXPECT_EQ(-EOPNOTSUPP, hash_path(fd, "mnt/file", 0, hex));

	ASSERT_EQ(0, write_text("empty/stored", "abc"));
	ASSERT_EQ(0, mount("selftest", "overlay", "overlay", 0, "lowerdir=empty:mnt"));
	EXPECT_EQ(-EOPNOTSUPP, hash_path(fd, "overlay/file", 0, hex));
	EXPECT_EQ(0, hash_path(fd, "overlay/stored", 0, hex));
	EXPECT_STREQ(SHA256_OF_ABC, hex);

	EXPECT_EQ(0, umount("overlay"));
	EXPECT_EQ(0, umount("mnt"));
	EXPECT_EQ(0, reap(daemon));
}

static int hash_below_own_overlay(int fd)
{
	char hex[HEX_SIZE];

	if (unshare(CLONE_NEWUSER | CLONE_NEWNS) ||
	    mount("selftest", "overlay", "overlay", 0, "lowerdir=empty:mnt"))
		return 1;
	return hash_path(fd, "overlay/stored", 0, hex);
}

TEST_F(system, a_user_namespaces_overlay_is_refused)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT);

	ASSERT_EQ(0, write_text("empty/stored", "abc"));
	EXPECT_EQ(EOPNOTSUPP, reap(SPAWN(hash_below_own_overlay(fd))));
}

static long charged(void)
{
	return read_number(CGROUP "/memory.current", "");
}

TEST_F(system, requests_and_runs_are_charged_to_the_submitter)
{
	struct kpool_request big = { .output_max = KPOOL_MAX_OUTPUT }, hog = { .cookie = 1 };
	int fd = fresh_pool(1, 16, KPOOL_ABORT);
	long base;

	ASSERT_EQ(0, shell("modprobe kpool_test_ops"));
	big.op = op_id("echo");
	hog.op = op_id("hog");
	/* A submit from before the move must not be taken for the same submitter. */
	ASSERT_EQ(0, submit(fd, detached(nop(0))));
	ASSERT_EQ(0, join_cgroup(CGROUP));
	base = charged();

	ASSERT_EQ(0, submit(fd, hog));
	WAIT_UNTIL(charged() > base + 6 * MIB);
	ASSERT_EQ(10, submit_many(fd, big, 10));
	EXPECT_GT(charged(), base + 16 * MIB);
	close(fd);
	WAIT_UNTIL(charged() < base + 4 * MIB);
}

TEST_F(system, memory_is_flat_under_a_flood)
{
	int fd = fresh_pool(2, 64, KPOOL_BLOCK), i;
	long base, full;

	ASSERT_EQ(0, join_cgroup(CGROUP));
	base = charged();
	ASSERT_EQ(KPOOL_MAX_REQUESTS, submit_many(fd, nop(1), 2 * KPOOL_MAX_REQUESTS));
	full = charged();
	EXPECT_LT(full, base + 8 * MIB);
	for (i = 0; i < 20000; i++)
		ASSERT_EQ(-EBUSY, submit(fd, nop(1)));
	/* A cgroup's count is kept in batches for each CPU. */
	EXPECT_LT(charged(), full + 2 * MIB);
}

static int create_in_user_namespace(int fd)
{
	struct kpool_setup args = ARGS(kpool_setup, .name = "refused", .settings.max_size = 1);

	return unshare(CLONE_NEWUSER) ? 0 : call(fd, KPOOL_IOC_CREATE, &args);
}

static int pids_seen(void)
{
	struct kpool_worker_entry entry;

	return get_workers(POOL, &entry, 1) != 1 || entry.pid || entry.submitter;
}

TEST_F(system, namespaces_gain_nothing)
{
	int fd = fresh_pool(1, 0, KPOOL_ABORT);

	EXPECT_EQ(EPERM, reap(SPAWN(create_in_user_namespace(fd))));
	ASSERT_EQ(0, submit(fd, blocker(1)));
	await_running("sleep", 1);
	EXPECT_EQ(0, reap(SPAWN(unshare(CLONE_NEWPID) ?: reap(SPAWN(pids_seen())))));
}

TEST_F(system, suspend_freezes_every_run_and_ends_none)
{
	struct kpool_hash_input input = { .length = KPOOL_HASH_TO_END, .algorithm = "sha256" };
	int fd = fresh_pool(3, 0, KPOOL_CALLER_RUNS), file = memfd_create("holes", 0), i;
	const uint64_t minute = KPOOL_MAX_SPIN_NS;
	struct kpool_request slow[] = {
		blocker(0), timed(0, KPOOL_OP_SPIN, &minute), hash_request(file, &input),
	};
	struct kpool_completion done[6];
	pid_t callers[5];

	ASSERT_EQ(0, ftruncate(file, 1LL << 44));
	ASSERT_EQ(0, write_text("/sys/module/suspend/parameters/pm_test_delay", "0"));
	for (i = 0; i < 3; i++)
		ASSERT_EQ(0, submit(fd, slow[i]));
	for (i = 0; i < 3; i++)
		callers[i] = SPAWN(submit(fd, slow[i]));
	callers[3] = SPAWN(submit_with(fd, detached(nop(1)), KPOOL_EXECUTE_WAIT));
	callers[4] = SPAWN(collect(fd, done, 6, 6) != 6);
	WAIT_UNTIL(COUNTER(caller_ran) == 3 && asleep(callers[3]) && asleep(callers[4]));

	ASSERT_EQ(0, write_text("/sys/power/pm_test", "freezer"));
	for (i = 0; i < 2; i++)
		EXPECT_EQ(0, write_text("/sys/power/state", "freeze"));
	ASSERT_EQ(0, write_text("/sys/power/pm_test", "none"));

	EXPECT_EQ(6, cancel(fd, 0));
	for (i = 0; i < 5; i++)
		EXPECT_EQ(0, reap(callers[i]));
}

TEST_HARNESS_MAIN
