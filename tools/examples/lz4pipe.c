// SPDX-License-Identifier: GPL-2.0
/*
 * Compress standard input into an LZ4 frame with the operation of kpool_lz4.ko. One
 * epoll loop keeps the pool busy, and answers SIGUSR1 with the progress, as dd does.
 *
 *	lz4pipe <file >file.lz4
 */

#include <endian.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <libkpool.h>

#define BLOCK_SIZE	65536
#define WINDOW		32		/* blocks between reading and writing */
#define STORED		0x80000000U	/* in a block's length: not compressed */

/* The magic number; independent blocks of up to 64 KiB; the checksum of those two bytes. */
static const unsigned char frame_header[] = { 0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x82 };

static struct block {
	char data[BLOCK_SIZE];
	uint32_t len;
	bool compressed, complete;
} window[WINDOW];

/* Counts of blocks. A block's number is its cookie. */
static uint64_t nr_read, nr_submitted, nr_written;
static bool at_end;

static void put(const void *data, size_t len)
{
	if (fwrite(data, 1, len, stdout) != len)
		err(1, "standard output");
}

static void put_length(uint32_t len)
{
	len = htole32(len);
	put(&len, sizeof(len));
}

static void read_blocks(void)
{
	while (!at_end && nr_read - nr_written < WINDOW) {
		struct block *block = &window[nr_read % WINDOW];

		block->len = fread(block->data, 1, BLOCK_SIZE, stdin);
		if (ferror(stdin))
			err(1, "standard input");
		block->complete = false;
		nr_read += block->len > 0;
		at_end = feof(stdin);
	}
}

/* Returns false if the pool did not take them all. */
static bool submit_blocks(int pool, uint32_t op)
{
	struct kpool_request requests[WINDOW];
	unsigned int count;
	int taken, stop;

	for (count = 0; nr_submitted + count < nr_read; count++) {
		uint64_t number = nr_submitted + count;
		struct block *block = &window[number % WINDOW];

		/* A block that would not shrink fails, and is stored as it is. */
		kpool_prep(&requests[count], number, op, block->data, block->len, block->len - 1);
	}
	if (!count)
		return true;

	taken = kpool_submit(pool, requests, count, 0, &stop);
	if (stop && stop != -EAGAIN)
		errx(1, "submit: %s", strerror(-stop));
	nr_submitted += taken > 0 ? taken : 0;
	return !stop;
}

static void collect_blocks(int pool)
{
	static char output[WINDOW * BLOCK_SIZE];
	struct kpool_completion done[WINDOW];
	int count = kpool_collect(pool, done, 1, WINDOW, output, sizeof(output)), i;

	if (count < 0)
		errx(1, "collect: %s", strerror(-count));
	for (i = 0; i < count; i++) {
		struct block *block = &window[done[i].cookie % WINDOW];

		if (done[i].result && done[i].result != -ENOSPC)
			errx(1, "compress: %s", strerror(-done[i].result));
		block->complete = true;
		block->compressed = !done[i].result;
		if (block->compressed) {
			block->len = done[i].output_len;
			memcpy(block->data, kpool_output(&done[i]), block->len);
		}
	}
}

/* Blocks complete in any order, and are written in the input's. */
static void write_blocks(void)
{
	for (; nr_written < nr_read && window[nr_written % WINDOW].complete; nr_written++) {
		struct block *block = &window[nr_written % WINDOW];

		put_length(block->len | (block->compressed ? 0 : STORED));
		put(block->data, block->len);
	}
}

static void watch(int epoll, int how, int fd, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.fd = fd };

	if (epoll_ctl(epoll, how, fd, &event))
		err(1, "epoll_ctl");
}

int main(void)
{
	int epoll = epoll_create1(0), pool = kpool_open("lz4", O_NONBLOCK), signals, error;
	struct signalfd_siginfo signal_info;
	struct epoll_event event;
	struct kpool_op_info op;
	sigset_t usr1;

	error = pool < 0 ? pool : kpool_op_find(pool, "lz4", &op);
	if (error)
		errx(1, "%s; is kpool_lz4 loaded?", strerror(-error));
	sigemptyset(&usr1);
	sigaddset(&usr1, SIGUSR1);
	sigprocmask(SIG_BLOCK, &usr1, NULL);
	signals = signalfd(-1, &usr1, 0);
	watch(epoll, EPOLL_CTL_ADD, signals, EPOLLIN);
	watch(epoll, EPOLL_CTL_ADD, pool, EPOLLIN);

	put(frame_header, sizeof(frame_header));
	for (read_blocks(); nr_written < nr_read; read_blocks()) {
		/* Ask for room only while blocks wait for it, or the loop would spin. */
		watch(epoll, EPOLL_CTL_MOD, pool, EPOLLIN | (submit_blocks(pool, op.id) ? 0 : EPOLLOUT));
		if (epoll_wait(epoll, &event, 1, -1) < 1)
			continue;

		if (event.data.fd == signals && read(signals, &signal_info, sizeof(signal_info)) > 0)
			warnx("%llu blocks written", (unsigned long long)nr_written);
		if (event.data.fd == pool && (event.events & (EPOLLIN | EPOLLHUP)))
			collect_blocks(pool);
		write_blocks();
	}
	put_length(0);
	if (fflush(stdout))
		err(1, "standard output");
	return 0;
}
