/* SPDX-License-Identifier: MIT */
/*
 * libkpool: /dev/kpool and /sys/class/kpool for programs. See libkpool(3).
 *
 * Failures are returned as negative errno values. The library keeps no state:
 * any number of threads may call it at once, with one descriptor or several.
 */
#ifndef LIBKPOOL_H
#define LIBKPOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/kpool.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Structures grow. So the calls that are marked thus are defined at the end of this
 * header, and tell the library the sizes that the program was built with.
 */
#ifndef KPOOL_SIZED
#define KPOOL_SIZED static
#define KPOOL_SIZEOF(type) sizeof(struct type)
#endif

/*
 * Returns a descriptor for poll() and close(), attached to @pool. NULL gives one
 * that can only manage and look up. @flags is 0 or O_NONBLOCK. -ENODEV: the
 * module is not loaded. -ENOENT: no such pool.
 */
int kpool_open(const char *pool, int flags);

/* Operations */

KPOOL_SIZED inline int kpool_op_find(int fd, const char *name, struct kpool_op_info *info);
/* Steps @info, zeroed at first, through all operations; then -ENOENT. */
KPOOL_SIZED inline int kpool_op_next(int fd, struct kpool_op_info *info);

/* Requests. Each fills all of @request; what it points to must last until the submit. */

KPOOL_SIZED inline void kpool_prep(struct kpool_request *request, uint64_t cookie, uint32_t op,
				   const void *input, size_t input_len, size_t output_max);
KPOOL_SIZED inline void kpool_prep_nop(struct kpool_request *request, uint64_t cookie);
KPOOL_SIZED inline void kpool_prep_sleep(struct kpool_request *request, uint64_t cookie,
					 const uint64_t *ns);
KPOOL_SIZED inline void kpool_prep_spin(struct kpool_request *request, uint64_t cookie,
					const uint64_t *ns);
KPOOL_SIZED inline void kpool_prep_hash(struct kpool_request *request, uint64_t cookie, int file,
					const struct kpool_hash_input *input);

enum kpool_request_priority {
	KPOOL_LOW = KPOOL_REQUEST_LOW,
	KPOOL_NORMAL = 0,
	KPOOL_HIGH = KPOOL_REQUEST_HIGH,
};

/* For a request that has been prepared. */
static inline void kpool_set_priority(struct kpool_request *request,
				      enum kpool_request_priority priority)
{
	request->flags = (request->flags & ~(KPOOL_REQUEST_LOW | KPOOL_REQUEST_HIGH)) | priority;
}

/*
 * Returns how many requests were taken, or if none was, the reason. Unless NULL,
 * @stop gets 0 or the reason why the next one was not taken. @flags is 0,
 * KPOOL_EXECUTE_TRY or KPOOL_EXECUTE_WAIT.
 */
KPOOL_SIZED inline int kpool_submit(int fd, const struct kpool_request *requests,
				    unsigned int count, unsigned int flags, int *stop);

/*
 * Waits for @min completions and returns how many, up to @max, it stored. Their
 * outputs are packed into @output.
 */
KPOOL_SIZED inline int kpool_collect(int fd, struct kpool_completion *completions, unsigned int min,
				     unsigned int max, void *output, size_t output_size);

/* Each field is that of struct kpool_execute in <linux/kpool.h>. */
struct kpool_batch {
	const struct kpool_request *requests;
	unsigned int nr_requests;
	unsigned int flags;
	struct kpool_completion *completions;
	unsigned int min_completions;
	unsigned int max_completions;
	void *output;
	size_t output_size;
	uint64_t timeout_ns;	/* 0 for no limit */
	/* Results, set by every call: */
	unsigned int submitted;
	int submit_error;
	unsigned int collected;
	int collect_error;
};

/* Submits, then collects, in one system call. Fails only if neither made progress. */
KPOOL_SIZED inline int kpool_exchange(int fd, struct kpool_batch *batch);

static inline void *kpool_output(const struct kpool_completion *completion)
{
	return (void *)(uintptr_t)completion->output;
}

/* These return how many requests they cancelled or interrupted. Each still completes. */
int kpool_cancel_cookie(int fd, uint64_t cookie);
int kpool_cancel_all(int fd);

/* Pools. All but kpool_pool_info() and kpool_pool_next() need CAP_SYS_ADMIN. */

#define KPOOL_WHY_SIZE 128

/* Unless NULL, @why gets "" or, with -EINVAL, a line that names the setting and its range. */
int kpool_pool_create(int fd, const char *name, const struct kpool_settings *settings,
		      char why[KPOOL_WHY_SIZE]);
/* Changes the @fields (KPOOL_SET_MAX_SIZE | ...) all at once, or none. */
int kpool_pool_set(int fd, const char *name, const struct kpool_settings *settings,
		   unsigned int fields, char why[KPOOL_WHY_SIZE]);
/* The same two, with @limits as well; NULL for none. */
int kpool_pool_create_limited(int fd, const char *name, const struct kpool_settings *settings,
			      const struct kpool_limits *limits, char why[KPOOL_WHY_SIZE]);
int kpool_pool_set_limited(int fd, const char *name, const struct kpool_settings *settings,
			   const struct kpool_limits *limits, unsigned int fields,
			   char why[KPOOL_WHY_SIZE]);
/* Returns how many workers it started, of at most @count. */
int kpool_pool_prestart(int fd, const char *name, unsigned int count);
/* These return how many tasks KPOOL_SHUTDOWN_NOW kept from running. */
int kpool_pool_shutdown(int fd, const char *name, unsigned int flags);
int kpool_pool_destroy(int fd, const char *name, unsigned int flags);

KPOOL_SIZED inline int kpool_pool_info(int fd, const char *name, struct kpool_info *info);
/* Steps @info, zeroed at first, through all pools; then -ENOENT. */
KPOOL_SIZED inline int kpool_pool_next(int fd, struct kpool_info *info);
/* Stores up to @max workers, and returns how many the pool has. */
KPOOL_SIZED inline int kpool_pool_workers(int fd, const char *name,
					  struct kpool_worker_entry *workers, unsigned int max);
/* The same, and in @origins who submitted what each of them runs. */
KPOOL_SIZED inline int kpool_pool_origins(int fd, const char *name,
					  struct kpool_worker_entry *workers,
					  struct kpool_origin_entry *origins, unsigned int max);
int kpool_pool_interrupt(int fd, const char *name, int pid);
/* Cancels or interrupts every program's requests on the pool, and returns how many. */
int kpool_pool_cancel(int fd, const char *name);

/* Statistics from sysfs, which any user may read. */

struct kpool_latency {
	uint64_t buckets[KPOOL_HISTOGRAM_BUCKETS];
	uint64_t total_ns;
};

/* A pool at one moment. Each number is the file of that name in its sysfs directory. */
struct kpool_snapshot {
	char name[KPOOL_NAME_MAX + 1];
	uint32_t state;		/* enum kpool_state */
	uint32_t policy;	/* enum kpool_policy */
	uint64_t driver_owned;
	uint64_t core_size, max_size, queue_capacity, keep_alive_ms, eager, core_timeout, stall_ms;
	uint64_t pool_size, active, idle, queued;
	uint64_t largest_pool_size, largest_queued, oldest_queued_ms;
	uint64_t submitted, completed, failed, rejected, discarded, cancelled, caller_ran;
	uint64_t threads_created, spawn_failures, stalls;
	struct kpool_latency wait, run;
	uint64_t local, blocked, max_wait_ns, max_run_ns;
	int64_t nice;
	uint64_t rt_priority, time_limit_ms, tenants;
	uint64_t reserved[8];
	/* As sysfs writes them; a list of CPUs is cut to fit. */
	char group[16], cpus[256], cgroup[KPOOL_CGROUP_MAX + 1];
};

KPOOL_SIZED inline int kpool_read_snapshot(const char *name, struct kpool_snapshot *snapshot);
/* Returns the number of pools, and an array of them in order of name, to be free()d. */
KPOOL_SIZED inline int kpool_read_snapshots(struct kpool_snapshot **snapshots);
/* The time in ns that this share (0 to 1) of tasks kept within; 0 if there were none. */
uint64_t kpool_latency_quantile(const struct kpool_latency *latency, double quantile);

/* The words of sysfs, or "unknown". */
const char *kpool_policy_name(unsigned int policy);
const char *kpool_state_name(unsigned int state);
bool kpool_name_valid(const char *name);

/* The rest is how the inline calls reach the library. */

int kpool_op_get_sized(int fd, const char *name, unsigned int flags, struct kpool_op_info *info,
		       size_t size);
void kpool_prep_sized(struct kpool_request *request, size_t size, uint64_t cookie, uint32_t op,
		      const void *input, size_t input_len, size_t output_max);
int kpool_submit_sized(int fd, const struct kpool_request *requests, size_t size,
		       unsigned int count, unsigned int flags, int *stop);
int kpool_collect_sized(int fd, struct kpool_completion *completions, size_t size, unsigned int min,
			unsigned int max, void *output, size_t output_size);
int kpool_exchange_sized(int fd, struct kpool_batch *batch, size_t request_size,
			 size_t completion_size);
int kpool_pool_get_sized(int fd, const char *name, unsigned int flags, struct kpool_info *info,
			 size_t size);
int kpool_pool_workers_sized(int fd, const char *name, struct kpool_worker_entry *workers,
			     size_t worker_size, struct kpool_origin_entry *origins,
			     size_t origin_size, unsigned int max);
int kpool_read_snapshot_sized(const char *name, struct kpool_snapshot *snapshot, size_t size);
int kpool_read_snapshots_sized(struct kpool_snapshot **snapshots, size_t size);

KPOOL_SIZED inline int kpool_op_find(int fd, const char *name, struct kpool_op_info *info)
{
	return kpool_op_get_sized(fd, name, 0, info, KPOOL_SIZEOF(kpool_op_info));
}

KPOOL_SIZED inline int kpool_op_next(int fd, struct kpool_op_info *info)
{
	return kpool_op_get_sized(fd, info->name, KPOOL_GET_NEXT, info, KPOOL_SIZEOF(kpool_op_info));
}

KPOOL_SIZED inline void kpool_prep(struct kpool_request *request, uint64_t cookie, uint32_t op,
				   const void *input, size_t input_len, size_t output_max)
{
	kpool_prep_sized(request, KPOOL_SIZEOF(kpool_request), cookie, op, input, input_len,
			 output_max);
}

KPOOL_SIZED inline void kpool_prep_nop(struct kpool_request *request, uint64_t cookie)
{
	kpool_prep(request, cookie, KPOOL_OP_NOP, NULL, 0, 0);
}

KPOOL_SIZED inline void kpool_prep_sleep(struct kpool_request *request, uint64_t cookie,
					 const uint64_t *ns)
{
	kpool_prep(request, cookie, KPOOL_OP_SLEEP, ns, sizeof(*ns), 0);
}

KPOOL_SIZED inline void kpool_prep_spin(struct kpool_request *request, uint64_t cookie,
					const uint64_t *ns)
{
	kpool_prep(request, cookie, KPOOL_OP_SPIN, ns, sizeof(*ns), 0);
}

KPOOL_SIZED inline void kpool_prep_hash(struct kpool_request *request, uint64_t cookie, int file,
					const struct kpool_hash_input *input)
{
	kpool_prep(request, cookie, KPOOL_OP_HASH, input, KPOOL_SIZEOF(kpool_hash_input),
		   KPOOL_HASH_MAX_DIGEST);
	request->fd = file;
}

KPOOL_SIZED inline int kpool_submit(int fd, const struct kpool_request *requests,
				    unsigned int count, unsigned int flags, int *stop)
{
	return kpool_submit_sized(fd, requests, KPOOL_SIZEOF(kpool_request), count, flags, stop);
}

KPOOL_SIZED inline int kpool_collect(int fd, struct kpool_completion *completions, unsigned int min,
				     unsigned int max, void *output, size_t output_size)
{
	return kpool_collect_sized(fd, completions, KPOOL_SIZEOF(kpool_completion), min, max, output,
				   output_size);
}

KPOOL_SIZED inline int kpool_exchange(int fd, struct kpool_batch *batch)
{
	return kpool_exchange_sized(fd, batch, KPOOL_SIZEOF(kpool_request),
				    KPOOL_SIZEOF(kpool_completion));
}

KPOOL_SIZED inline int kpool_pool_info(int fd, const char *name, struct kpool_info *info)
{
	return kpool_pool_get_sized(fd, name, 0, info, KPOOL_SIZEOF(kpool_info));
}

KPOOL_SIZED inline int kpool_pool_next(int fd, struct kpool_info *info)
{
	return kpool_pool_get_sized(fd, info->name, KPOOL_GET_NEXT, info, KPOOL_SIZEOF(kpool_info));
}

KPOOL_SIZED inline int kpool_pool_workers(int fd, const char *name,
					  struct kpool_worker_entry *workers, unsigned int max)
{
	return kpool_pool_origins(fd, name, workers, NULL, max);
}

KPOOL_SIZED inline int kpool_pool_origins(int fd, const char *name,
					  struct kpool_worker_entry *workers,
					  struct kpool_origin_entry *origins, unsigned int max)
{
	return kpool_pool_workers_sized(fd, name, workers, KPOOL_SIZEOF(kpool_worker_entry), origins,
					KPOOL_SIZEOF(kpool_origin_entry), max);
}

KPOOL_SIZED inline int kpool_read_snapshot(const char *name, struct kpool_snapshot *snapshot)
{
	return kpool_read_snapshot_sized(name, snapshot, KPOOL_SIZEOF(kpool_snapshot));
}

KPOOL_SIZED inline int kpool_read_snapshots(struct kpool_snapshot **snapshots)
{
	return kpool_read_snapshots_sized(snapshots, KPOOL_SIZEOF(kpool_snapshot));
}

#ifdef __cplusplus
}
#endif

#endif /* LIBKPOOL_H */
