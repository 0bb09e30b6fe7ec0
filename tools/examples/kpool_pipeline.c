// SPDX-License-Identifier: GPL-2.0
/*
 * A pipeline: one producer, parallel sorters, and a writer that must see the
 * blocks in order.
 *
 *	producer --> "sort": 4 workers, a workspace each --> "write": ordered
 *
 * Each block's sort is a future, and its write waits for that future. Both pools
 * block the producer when they are full, so only a few blocks exist at a time
 * however long the stream is. Loading the module runs it and logs the result.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/kpool.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>

#define BLOCKS		256
#define BLOCK_BYTES	2048
#define SORTERS		4
#define WRITE_QUEUE	8

struct pipeline {
	struct kpool *sorters;
	struct kpool *writer;
	atomic_t workspaces;
	atomic_t blocks;
	/* The writer's alone. */
	unsigned int written;
	int error;
};

struct block {
	struct pipeline *pipeline;
	unsigned int number;
	struct kpool_future sorted;
	struct kpool_task write;
	u8 data[BLOCK_BYTES];
};

/* Too large for a stack, and too hot to allocate for each block. */
struct workspace {
	unsigned int count[U8_MAX + 1];
};

static int sorter_start(struct kpool *pool, void **context)
{
	struct pipeline *pipeline = kpool_data(pool);

	*context = kmalloc(sizeof(struct workspace), GFP_KERNEL);
	if (!*context)
		return -ENOMEM;		/* the pool tries again later */
	atomic_inc(&pipeline->workspaces);
	return 0;
}

static void sorter_exit(struct kpool *pool, void *context)
{
	kfree(context);
}

/* A counting sort. The result is how many bytes it placed. */
static int sort_block(struct kpool_task *task)
{
	struct block *block = container_of(task, struct block, sorted.task);
	struct workspace *space = kpool_worker_context(block->pipeline->sorters);
	unsigned int i, placed = 0;

	memset(space, 0, sizeof(*space));
	for (i = 0; i < BLOCK_BYTES; i++)
		space->count[block->data[i]]++;
	for (i = 0; i <= U8_MAX; i++) {
		memset(block->data + placed, i, space->count[i]);
		placed += space->count[i];
	}
	return placed;
}

/* Stands in for a slow device that checks what it is given. */
static int write_block(struct kpool_task *task)
{
	struct block *block = container_of(task, struct block, write);
	int bytes, i, err;

	err = kpool_future_get(&block->sorted, MAX_SCHEDULE_TIMEOUT, &bytes);
	if (err)
		return err;
	if (bytes != BLOCK_BYTES || block->number != block->pipeline->written)
		return -EIO;
	for (i = 1; i < bytes; i++) {
		if (block->data[i - 1] > block->data[i])
			return -EIO;
	}
	fsleep(100);
	block->pipeline->written++;
	return 0;
}

static void free_block(struct block *block)
{
	atomic_dec(&block->pipeline->blocks);
	kfree(block);
}

/* Called once for each accepted write, so this is where a block is freed. */
static void write_done(struct kpool_task *task, int result)
{
	struct block *block = container_of(task, struct block, write);

	if (result)
		block->pipeline->error = result;
	free_block(block);
}

static int produce(struct pipeline *pipeline, unsigned int number)
{
	struct block *block = kmalloc(sizeof(*block), GFP_KERNEL);
	int result, err;

	if (!block)
		return -ENOMEM;
	atomic_inc(&pipeline->blocks);
	block->pipeline = pipeline;
	block->number = number;
	get_random_bytes(block->data, BLOCK_BYTES);
	kpool_future_init(&block->sorted, sort_block);
	kpool_task_init(&block->write, write_block, write_done);

	/* Either submit may wait for room, and gives -EINTR if we are killed meanwhile. */
	err = kpool_submit(pipeline->sorters, &block->sorted);
	if (!err) {
		err = kpool_execute(pipeline->writer, &block->write);
		if (!err)
			return 0;
		kpool_future_cancel(&block->sorted, false);
		kpool_future_get(&block->sorted, MAX_SCHEDULE_TIMEOUT, &result);
	}
	free_block(block);
	return err;
}

static int __init kpool_pipeline_init(void)
{
	static const struct kpool_hooks hooks = {
		.worker_start = sorter_start,
		.worker_exit = sorter_exit,
	};
	struct pipeline pipeline = {};
	const struct kpool_config sorters = KPOOL_FIXED(SORTERS, 0, .policy = KPOOL_BLOCK,
							.hooks = &hooks, .data = &pipeline);
	const struct kpool_config writer = KPOOL_ORDERED(WRITE_QUEUE, .policy = KPOOL_BLOCK);
	int number, peak = 0, err = 0;

	pipeline.sorters = kpool_create(&sorters, "pipeline-sort");
	if (IS_ERR(pipeline.sorters))
		return PTR_ERR(pipeline.sorters);
	pipeline.writer = kpool_create(&writer, "pipeline-write");
	if (IS_ERR(pipeline.writer)) {
		kpool_destroy(pipeline.sorters);
		return PTR_ERR(pipeline.writer);
	}

	for (number = 0; number < BLOCKS && !err; number++) {
		err = produce(&pipeline, number);
		peak = max(peak, atomic_read(&pipeline.blocks));
	}

	/* Each runs what it has and joins its threads, so nothing refers to our stack after. */
	kpool_destroy(pipeline.writer);
	kpool_destroy(pipeline.sorters);

	pr_info("wrote %u of %u blocks in order, with %d workspaces and at most %d blocks in hand\n",
		pipeline.written, BLOCKS, atomic_read(&pipeline.workspaces), peak);
	return err ?: pipeline.error;
}

static void __exit kpool_pipeline_exit(void)
{
}

module_init(kpool_pipeline_init);
module_exit(kpool_pipeline_exit);
MODULE_DESCRIPTION("kpool example: a pipeline with per-worker context, back-pressure and futures");
MODULE_LICENSE("GPL");
