// SPDX-License-Identifier: GPL-2.0
/*
 * An in-order group: blocks are compressed in parallel, and appended to an archive in
 * the order of the input, with no lock and no reordering buffer.
 *
 * Loading the module makes some text with a parallel loop, archives it, unpacks the
 * archive again to check it, and logs the result.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpumask.h>
#include <linux/kpool.h>
#include <linux/lz4.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#define BLOCKS		256
#define BLOCK_BYTES	SZ_4K
#define PACKED_BYTES	LZ4_COMPRESSBOUND(BLOCK_BYTES)
#define LINE_BYTES	32

/* What the archive consists of; each is aligned for its length. */
struct record {
	u32 length;
	char data[];
};

#define RECORD_BYTES(length)	ALIGN(sizeof(struct record) + (length), sizeof(u32))

struct archive {
	struct kpool *pool;
	struct kpool_group blocks;
	char *input;
	/* Only dones write these, and the group calls them one at a time. */
	void *output;
	size_t used;
};

struct block {
	struct kpool_task task;
	struct archive *archive;
	const char *plain;
	char packed[PACKED_BYTES];
};

static int workspace_alloc(struct kpool *pool, void **workspace)
{
	*workspace = kvmalloc(LZ4_MEM_COMPRESS, GFP_KERNEL);
	return *workspace ? 0 : -ENOMEM;
}

static void workspace_free(struct kpool *pool, void *workspace)
{
	kvfree(workspace);
}

/* On any worker, beside other blocks. The result is the packed length. */
static int block_compress(struct kpool_task *task)
{
	struct block *block = container_of(task, struct block, task);

	return LZ4_compress_default(block->plain, block->packed, BLOCK_BYTES, PACKED_BYTES,
				    kpool_worker_context(block->archive->pool)) ?: -ENOSPC;
}

/* After the done of the block before it, whichever was compressed first. */
static void block_append(struct kpool_task *task, int length)
{
	struct block *block = container_of(task, struct block, task);
	struct archive *archive = block->archive;
	struct record *record = archive->output + archive->used;

	if (length > 0) {
		record->length = length;
		memcpy(record->data, block->packed, length);
		archive->used += RECORD_BYTES(length);
	}
	kfree(block);
}

static int archive_add(struct archive *archive, const char *plain)
{
	struct block *block = kmalloc(sizeof(*block), GFP_KERNEL);
	int err;

	if (!block)
		return -ENOMEM;
	block->archive = archive;
	block->plain = plain;
	kpool_task_init(&block->task, block_compress, block_append);

	/* This waits while the pool is full, so only a few blocks exist at a time. */
	err = kpool_group_execute(&archive->blocks, &block->task);
	if (err)
		kfree(block);
	return err;
}

static int archive_write(struct archive *archive)
{
	int number, first_error, err = 0;

	kpool_group_init(&archive->blocks, archive->pool, KPOOL_GROUP_IN_ORDER);
	for (number = 0; number < BLOCKS && !err; number++)
		err = archive_add(archive, archive->input + number * BLOCK_BYTES);
	if (err)
		kpool_group_cancel(&archive->blocks, false);
	kpool_group_wait(&archive->blocks, MAX_SCHEDULE_TIMEOUT, &first_error);
	return err ?: first_error;
}

/* Each line bears its number, so no two blocks are alike. */
static int write_lines(unsigned long line, unsigned long end, void *input)
{
	for (; line < end; line++)
		scnprintf(input + line * LINE_BYTES, LINE_BYTES, "%10lu bottles on the wall", line);
	return 0;
}

/* Returns how many blocks come out as they went in, up to the first that does not. */
static int archive_check(struct archive *archive, char *plain)
{
	size_t offset = 0;
	int number;

	for (number = 0; number < BLOCKS && offset < archive->used; number++) {
		struct record *record = archive->output + offset;

		if (LZ4_decompress_safe(record->data, plain, record->length, BLOCK_BYTES) != BLOCK_BYTES ||
		    memcmp(plain, archive->input + number * BLOCK_BYTES, BLOCK_BYTES))
			break;
		offset += RECORD_BYTES(record->length);
	}
	return number;
}

static int __init kpool_archive_init(void)
{
	static const struct kpool_hooks hooks = {
		.worker_start = workspace_alloc,
		.worker_exit = workspace_free,
	};
	const struct kpool_config config = KPOOL_FIXED(num_online_cpus(), 16,
						       .policy = KPOOL_BLOCK, .hooks = &hooks);
	struct archive archive = {
		.pool = kpool_create(&config, "archive"),
		.input = kvcalloc(BLOCKS, BLOCK_BYTES, GFP_KERNEL),
		.output = kvcalloc(BLOCKS, RECORD_BYTES(PACKED_BYTES), GFP_KERNEL),
	};
	char *plain = kmalloc(BLOCK_BYTES, GFP_KERNEL);
	int err = archive.input && archive.output && plain ? PTR_ERR_OR_ZERO(archive.pool) : -ENOMEM;

	err = err ?: kpool_for_each(archive.pool, BLOCKS * BLOCK_BYTES / LINE_BYTES, 64, write_lines,
				    archive.input);
	err = err ?: archive_write(&archive);
	if (!err)
		pr_info("packed %d bytes into %zu; %d of %d blocks are in order\n",
			BLOCKS * BLOCK_BYTES, archive.used, archive_check(&archive, plain), BLOCKS);

	kpool_destroy(archive.pool);
	kfree(plain);
	kvfree(archive.output);
	kvfree(archive.input);
	return err;
}
module_init(kpool_archive_init);

static void __exit kpool_archive_exit(void)
{
}
module_exit(kpool_archive_exit);

MODULE_DESCRIPTION("kpool example: compressing blocks in parallel, and writing them in order");
MODULE_LICENSE("GPL");
