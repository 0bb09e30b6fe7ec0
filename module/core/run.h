/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One submit from its beginning to its end, on a worker or in an inline context. All of
 * these need the shard's lock, and those that call back drop it meanwhile.
 */
#ifndef KPOOL_RUN_H
#define KPOOL_RUN_H

#include "shard.h"

/* In an inline context, one of these first; the lock may be dropped before the rest. */
void kpool_begin_inline(struct kpool_shard *shard, struct kpool_run *run, struct kpool_task *task);
void kpool_run_inline(struct kpool_shard *shard, struct kpool_run *run);	/* without the lock */
bool kpool_begin_drop(struct kpool_shard *shard, struct kpool_run *run, struct kpool_task *task,
		      int result);
void kpool_complete(struct kpool_shard *shard, struct kpool_run *run, int result);

/* For a task's owner. */
void kpool_let_go(struct kpool_shard *shard, struct kpool_run *run);
void kpool_hold_done(struct kpool_shard *shard, struct kpool_run *run);

void kpool_withdraw(struct kpool_shard *shard, struct kpool_task *task);
void kpool_pass_waits(struct kpool_shard *shard, struct kpool_task *task, bool release);

#endif /* KPOOL_RUN_H */
