/* SPDX-License-Identifier: GPL-2.0 */
/* Which pool's worker or callback the calling thread is in. */
#ifndef KPOOL_CONTEXT_H
#define KPOOL_CONTEXT_H

#include "base.h"

/*
 * A worker has one for life. But some callbacks run on whichever thread caused them: a task
 * in its submitter, the done of a dropped task, the reject and terminated hooks. That thread
 * enters an inline context, on its stack. Other threads use only ->run, and a worker's ->shard.
 */
struct kpool_context {
	struct kpool_run run;
	struct kpool_base *base;
	struct kpool_context *outer;

	/* A worker's. It changes ->shard under the old one's lock, and between runs. */
	struct kpool_shard *shard;
	int (*main)(struct kpool_context *context);
	void *private;			/* from the worker_start hook */

	/* An inline one's. */
	struct hlist_node node;
	unsigned int depth;
	bool discarding;		/* in a victim's done, here or further out */
	bool reaping;			/* ending the tasks of a shutdown */
};

#define kpool_for_each_context(context) \
	for (context = kpool_current_context(); context; context = context->outer)

void kpool_context_setup(void);
int kpool_context_thread(void *context);
void kpool_context_enter(struct kpool_context *context, struct kpool_base *base);
void kpool_context_leave(struct kpool_context *context);

struct kpool_context *kpool_current_worker(void);
struct kpool_context *kpool_current_context(void);
bool kpool_inside(const struct kpool_base *base);

#endif /* KPOOL_CONTEXT_H */
