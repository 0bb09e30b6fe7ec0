// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a block device busy from inside the kernel, since User-Mode Linux's
 * system calls cost more than the I/O does. Write "DEVICE read|write BYTES DEPTH
 * CPUS MS" to the parameter "run", and read back "ns=TIME/REQUESTS".
 */
#include <linux/bio.h>
#include <linux/blkdev.h>
#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/slab.h>

#define MAX_DEPTH	64
#define MAX_BYTES	SZ_1M

struct load {
	struct block_device *device;
	enum req_op op;
	unsigned int bytes, depth, cpus;
	u64 duration_ns;
};

struct slot {
	struct bio bio;
	struct bio_vec vector;
	struct page *pages;
	struct completion done;
};

/* One CPU's thread, which goes round and round its own part of the device. */
struct submitter {
	const struct load *load;
	sector_t first, length, offset;
	u64 requests, began, ended;
	int err;
	struct completion done;
	struct slot slots[MAX_DEPTH];
};

static u64 last_ns, last_requests;

static void slot_done(struct bio *bio)
{
	complete(&container_of(bio, struct slot, bio)->done);
}

static void submit(struct submitter *submitter, struct slot *slot)
{
	const struct load *load = submitter->load;

	bio_init(&slot->bio, load->device, &slot->vector, 1, load->op);
	__bio_add_page(&slot->bio, slot->pages, load->bytes, 0);
	slot->bio.bi_iter.bi_sector = submitter->first + submitter->offset;
	slot->bio.bi_end_io = slot_done;
	submitter->offset = (submitter->offset + (load->bytes >> SECTOR_SHIFT)) % submitter->length;
	submit_bio(&slot->bio);
}

static void reap(struct submitter *submitter, struct slot *slot)
{
	wait_for_completion_io(&slot->done);
	submitter->err = submitter->err ?: blk_status_to_errno(slot->bio.bi_status);
	submitter->requests++;
	bio_uninit(&slot->bio);
}

static void keep_busy(struct submitter *submitter, u64 duration_ns)
{
	unsigned int depth = submitter->load->depth, i;

	submitter->requests = 0;
	submitter->began = ktime_get_ns();
	for (i = 0; i < depth; i++)
		submit(submitter, &submitter->slots[i]);
	while (ktime_get_ns() - submitter->began < duration_ns) {
		for (i = 0; i < depth; i++) {
			reap(submitter, &submitter->slots[i]);
			submit(submitter, &submitter->slots[i]);
		}
		cond_resched();
	}
	for (i = 0; i < depth; i++)
		reap(submitter, &submitter->slots[i]);
	submitter->ended = ktime_get_ns();
}

static int submitter_main(void *data)
{
	struct submitter *submitter = data;
	const struct load *load = submitter->load;
	unsigned int order = get_order(load->bytes), ready;

	for (ready = 0; ready < load->depth; ready++) {
		init_completion(&submitter->slots[ready].done);
		submitter->slots[ready].pages = alloc_pages(GFP_KERNEL | __GFP_COMP | __GFP_ZERO, order);
		if (!submitter->slots[ready].pages)
			break;
	}
	if (ready == load->depth) {
		/* The first turn starts the workers, and is not counted. */
		keep_busy(submitter, load->duration_ns / 4);
		keep_busy(submitter, load->duration_ns);
	} else {
		submitter->err = -ENOMEM;
	}
	while (ready--)
		__free_pages(submitter->slots[ready].pages, order);
	kthread_complete_and_exit(&submitter->done, 0);
}

static int run_load(const struct load *load)
{
	sector_t share = rounddown(bdev_nr_sectors(load->device) / load->cpus, load->bytes >> SECTOR_SHIFT);
	struct submitter *submitters;
	u64 began = U64_MAX, ended = 0;
	unsigned int cpu, started;
	int err = 0;

	if (!share)
		return -ENOSPC;
	submitters = kvcalloc(load->cpus, sizeof(*submitters), GFP_KERNEL);
	if (!submitters)
		return -ENOMEM;
	for (started = 0; started < load->cpus; started++) {
		struct submitter *submitter = &submitters[started];

		submitter->load = load;
		submitter->first = started * share;
		submitter->length = share;
		init_completion(&submitter->done);
		err = PTR_ERR_OR_ZERO(kthread_run_on_cpu(submitter_main, submitter, started, "bio_load/%u"));
		if (err)
			break;
	}
	last_requests = 0;
	for (cpu = 0; cpu < started; cpu++) {
		wait_for_completion(&submitters[cpu].done);
		err = err ?: submitters[cpu].err;
		began = min(began, submitters[cpu].began);
		ended = max(ended, submitters[cpu].ended);
		last_requests += submitters[cpu].requests;
	}
	last_ns = ended - began;
	kvfree(submitters);
	return err;
}

static int run_set(const char *text, const struct kernel_param *param)
{
	char path[128], direction[8];
	struct load load;
	struct file *file;
	unsigned int ms;
	int err;

	if (sscanf(text, "%127s %7s %u %u %u %u", path, direction, &load.bytes, &load.depth, &load.cpus, &ms) != 6 ||
	    !load.bytes || load.bytes > MAX_BYTES || !PAGE_ALIGNED(load.bytes) ||
	    !load.depth || load.depth > MAX_DEPTH || !load.cpus || load.cpus > num_online_cpus())
		return -EINVAL;
	load.op = strcmp(direction, "write") ? REQ_OP_READ : REQ_OP_WRITE;
	load.duration_ns = (u64)ms * NSEC_PER_MSEC;

	file = bdev_file_open_by_path(path, BLK_OPEN_READ | BLK_OPEN_WRITE, NULL, NULL);
	if (IS_ERR(file))
		return PTR_ERR(file);
	load.device = file_bdev(file);
	err = run_load(&load);
	fput(file);
	return err;
}

static int run_get(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "ns=%llu/%llu\n", last_ns, last_requests);
}

static const struct kernel_param_ops run_ops = { .set = run_set, .get = run_get };
module_param_cb(run, &run_ops, NULL, 0600);

MODULE_DESCRIPTION("Block I/O for kpool's benchmark");
MODULE_LICENSE("GPL");
