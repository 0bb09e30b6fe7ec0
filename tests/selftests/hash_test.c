// SPDX-License-Identifier: GPL-2.0
/* The operation hash: its digests, and the files and algorithms that it refuses. */

#include "hash_test.h"

#define PATH "/tmp/kpool-hash"

FIXTURE(hash) {
	int fd, file;
};

FIXTURE_SETUP(hash)
{
	self->fd = fresh_pool(1, 4, KPOOL_ABORT);
	ASSERT_EQ(0, write_text(PATH, "abc"));
	self->file = open(PATH, O_RDONLY);
}

FIXTURE_TEARDOWN(hash)
{
	regain_root();
	unlink(PATH);
	destroy(POOL);
}

TEST_F(hash, known_digest)
{
	char hex[HEX_SIZE];

	ASSERT_EQ(0, hash(self->fd, self->file, "sha256", hex));
	EXPECT_STREQ(SHA256_OF_ABC, hex);
	EXPECT_EQ(0, lseek(self->file, 0, SEEK_CUR));
}

TEST_F(hash, sizes_and_ranges_match_sha256sum)
{
	static const uint64_t ranges[][2] = {
		{ 0, 0 }, { 0, 1 }, { 0, 32767 }, { 0, 32768 }, { 0, 32769 }, { 4095, 70000 },
		{ 0, KPOOL_HASH_TO_END }, { 99999, KPOOL_HASH_TO_END }, { 99990, 1000 },
		{ 100000, 1 }, { INT64_MAX - 1, KPOOL_HASH_TO_END }, { INT64_MAX, 1 },
	};
	char hex[HEX_SIZE];
	size_t i;

	ASSERT_EQ(0, shell("head -c 100000 /bin/busybox >" PATH));
	for (i = 0; i < ARRAY_SIZE(ranges); i++) {
		struct kpool_hash_input input = { ranges[i][0], ranges[i][1], "sha256" };

		ASSERT_EQ(0, hash_range(self->fd, self->file, &input, hex));
		EXPECT_EQ(0, shell("tail -c +%llu " PATH " | head -c %llu | sha256sum | grep -q %s",
				   (input.offset < 100000 ? input.offset : 100000) + 1,
				   input.length < 100000 ? input.length : 100000, hex))
			TH_LOG("range %zu", i);
	}
}

TEST_F(hash, bad_input)
{
	struct kpool_hash_input input = { .offset = 1ULL << 63, .algorithm = "sha256" };
	struct kpool_request request = hash_request(self->file, &input);

	EXPECT_EQ(-EINVAL, submit(self->fd, request));
	input.offset = 0;
	request.output_max = 31;
	EXPECT_EQ(-EMSGSIZE, submit(self->fd, request));
	memset(input.algorithm, 'a', sizeof(input.algorithm));
	EXPECT_EQ(-EINVAL, submit(self->fd, request));
}

TEST_F(hash, the_file_is_pinned_at_submit)
{
	struct kpool_hash_input input = { .length = KPOOL_HASH_TO_END, .algorithm = "sha256" };
	struct kpool_completion done;
	struct kpool_execute args = exchange(NULL, 0, &done, 1, 1);
	unsigned char digest[32];

	ASSERT_EQ(0, submit(self->fd, detached(blocker(1))));
	ASSERT_EQ(0, submit(self->fd, hash_request(self->file, &input)));
	close(self->file);
	unlink(PATH);
	ASSERT_EQ(1, cancel(self->fd, 1));
	args.output = ADDRESS(digest);
	args.output_size = sizeof(digest);
	ASSERT_EQ(0, call(self->fd, KPOOL_IOC_EXECUTE, &args));
	EXPECT_EQ(0, done.result);
	EXPECT_EQ(0, memcmp("\xba\x78\x16\xbf", digest, 4));
}

TEST_F(hash, an_interrupt_gives_no_digest)
{
	struct kpool_hash_input input = { .length = KPOOL_HASH_TO_END, .algorithm = "sha256" };

	ASSERT_EQ(0, truncate(PATH, 1LL << 44));
	ASSERT_EQ(0, submit(self->fd, hash_request(self->file, &input)));
	await_running("hash", 1);
	ASSERT_EQ(1, cancel(self->fd, 0));
	EXPECT_EQ(-EINTR, result_of(self->fd, 0));
}

TEST_F(hash, refused_files)
{
	int ends[2] = { -1, -1 }, piped = pipe(ends);
	const struct {
		int file, error;
	} cases[] = {
		{ -1, -EBADF },
		{ 1000, -EBADF },
		{ open(PATH, O_WRONLY), -EBADF },
		{ open(PATH, O_PATH), -EBADF },
		{ open(PATH, O_ACCMODE), -EBADF },
		{ open("/tmp", O_RDONLY), -EISDIR },
		{ open("/proc/self/maps", O_RDONLY), -EOPNOTSUPP },
		{ open("/proc/version", O_RDONLY), -EOPNOTSUPP },
		{ open("/sys/class/kpool/default/state", O_RDONLY), -EOPNOTSUPP },
		{ open("/dev/zero", O_RDONLY), -EOPNOTSUPP },
		{ ends[0], -EOPNOTSUPP },
		{ self->fd, -EOPNOTSUPP },
	};
	char hex[HEX_SIZE];
	size_t i;

	ASSERT_EQ(0, piped);
	for (i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_EQ(cases[i].error, hash(self->fd, cases[i].file, "sha256", hex))
			TH_LOG("case %zu", i);
	EXPECT_EQ(0, COUNTER(submitted));
}

TEST_F(hash, names_build_no_templates)
{
	static const char *const names[] = {
		"", "absent", "SHA256", "hmac(sha256)", "hmac(sha256-generic)", "cmac(aes)",
		"cryptd(sha256)", "../sha256", "sha256 ", "lz4",
	};
	char hex[HEX_SIZE];
	size_t i;

	ASSERT_EQ(0, shell("cat /proc/crypto | grep '^name.*(' >" PATH "; true"));
	for (i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_EQ(-ENOPKG, hash(self->fd, self->file, names[i], hex))
			TH_LOG("name %zu", i);
	EXPECT_EQ(0, shell("cat /proc/crypto | grep '^name.*(' | cmp - " PATH));
}

#define MODPROBE "/proc/sys/kernel/modprobe"

TEST_F(hash, only_privilege_loads_modules)
{
	char hex[HEX_SIZE], modprobe[256];

	snprintf(modprobe, sizeof(modprobe), "%.255s", read_after(MODPROBE, ""));
	ASSERT_EQ(0, write_text("/tmp/kpool-spy", "#!/bin/sh\necho \"$@\" >>/tmp/kpool-asked\n"));
	ASSERT_EQ(0, chmod("/tmp/kpool-spy", 0755));
	ASSERT_EQ(0, write_text(MODPROBE, "/tmp/kpool-spy"));

	EXPECT_EQ(0, become_nobody());
	EXPECT_EQ(-ENOPKG, hash(self->fd, self->file, "by-nobody", hex));
	EXPECT_EQ(0, hash(self->fd, self->file, "sha256", hex));
	EXPECT_EQ(0, regain_root());
	EXPECT_EQ(-ENOPKG, hash(self->fd, self->file, "by-root", hex));

	EXPECT_EQ(0, write_text(MODPROBE, modprobe));
	EXPECT_EQ(0, shell("grep -q by-root /tmp/kpool-asked"));
	EXPECT_NE(0, shell("grep -q by-nobody /tmp/kpool-asked"));
	unlink("/tmp/kpool-spy");
	unlink("/tmp/kpool-asked");
}

TEST_HARNESS_MAIN
