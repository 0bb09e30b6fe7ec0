/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The inside of /dev/kpool, for the files of dev/ alone.
 *
 * A client is an open file. Each of its requests goes this way:
 *
 *   spare or new -> prepared -> in flight -> completed -> being copied -> spare or freed
 *
 * What protects a field:
 *
 * I: set before the object is shared, constant afterwards.
 * A: set once, by attach, under kpool_clients_mutex; ->pool publishes it.
 * C: client->lock. It is taken in process context only, after kpool_clients_mutex
 *    and before a pool's lock.
 * P: client->post_lock, which nests inside C. Posting a completion takes it alone,
 *    so that workers do not meet a thread that is submitting.
 * CP: written under both, read under either.
 * G: kpool_clients_mutex. Nothing is allocated or waited for under it.
 * O: whoever owns the request: its submitter until the pool accepts it, then its
 *    run, then the thread that completes it, then the one that collects it.
 */
#ifndef KPOOL_CLIENT_H
#define KPOOL_CLIENT_H

#include <linux/completion.h>
#include <linux/kpool_op.h>
#include <linux/mutex.h>
#include <linux/percpu-refcount.h>
#include <linux/poll.h>
#include <linux/rbtree.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "../core/spin.h"
#include "../pool/tenants.h"

/*
 * A registered operation. Each request holds a reference from before prepare until
 * after release, and kpool_unregister_op() frees the entry once all have gone. A
 * completion holds none, so one that is never collected keeps no module loaded.
 */
struct kpool_op_entry {
	struct hlist_node node;		/* in the table; see op_table.c */
	u32 id;				/* I */
	const struct kpool_op *op;	/* I */
	u32 max_output;			/* I: a copy, which needs only RCU */
	bool leaving;			/* set once; see kpool_req_check() */
	struct percpu_ref users;
	struct completion unused;
};

/* What tells one submitter from another. Each pointer holds a reference. */
struct kpool_identity {
	const struct cred *cred;
	struct pid *pid;
	struct mem_cgroup *memcg;
	struct cgroup_subsys_state *blkcg;
	const void *cgroups;		/* but this, which is only an address */
	u64 cgroup_id;
};

/*
 * Whom a request acts for. Consecutive requests nearly always have the same answer,
 * so they share one of these and pay no atomic operation for it. It is freed by
 * whoever takes ->users to 0.
 */
struct kpool_submitter {
	struct kpool_identity id;	/* I */
	u64 serial;			/* I: unique within the client */
	bool is_tenant;			/* I: its requests go to a pool of its own */
	unsigned int users;		/* C: the client, submit calls, and held requests */
	struct kpool_origin origin;	/* I */
};

/* Where a request stands with its client's ->cookies. */
enum kpool_index {
	KPOOL_INDEX_NEW,
	KPOOL_INDEX_IN,
	KPOOL_INDEX_OUT,
};

/*
 * A request. While it is on ->held, holding the client's lock keeps it alive.
 * It ends exactly once, in kpool_req_complete() or kpool_req_withdraw(): called by
 * its task's done, by the thread whose cancel took it back, or by the submitter
 * whom the pool refused.
 */
struct kpool_req {
	struct kpool_labelled_task base;
	struct list_head post;		/* P on ->completed, else O */
	struct kpool_client *client;	/* I */
	struct kpool_submitter *submitter;	/* I */
	struct kpool_op_entry *entry;	/* I; once it ends, only an address */
	int result;			/* O */
	u32 time_limit_ms;		/* I: its own, or 0 */
	bool detached;			/* I */
	bool ran;			/* O */
	bool ended;			/* P: posted; read without it, as a hint */
	struct kpool_job job;		/* O */

	/* No worker looks at these. */
	struct list_head link;		/* C on ->held or among the spares, else O */
	struct rb_node by_cookie;	/* C */
	u64 cookie;			/* I */
	u32 bytes;			/* I: its share of KPOOL_MAX_BYTES */
	u32 size;			/* I: of its memory */
	u32 op;				/* I, with a large output: the operation's id */
	u64 submitter_serial;		/* likewise; unlike ->submitter, valid in a spare */
	bool cancelled;			/* C: its task is disabled; read without it too */
	u8 index;			/* C: an enum kpool_index */
	u8 payload[] __aligned(8);	/* output, then input */
};

static inline struct kpool_req *kpool_req_of(struct kpool_task *task)
{
	return container_of(task, struct kpool_req, base.task);
}

/* A request that fits in this much is allocated at this size, and used again. */
#define KPOOL_SPARE_SIZE	512
#define KPOOL_MAX_SPARES	256
/* One with this much room for output is used again too; see spares.c. */
#define KPOOL_LARGE_OUTPUT	4096

/* A thread in a submit call, for a cancel to find. It lives on that thread's stack. */
struct kpool_caller {
	struct list_head link;		/* C: on ->callers */
	struct task_struct *thread;	/* I */
	const struct kpool_op_entry *entry;	/* C: of its latest request; only an address */
	u64 cookie;			/* C: likewise */
	bool in_pool;			/* set under C, cleared without: it is submitting that */
};

/* The tenant that a client has last submitted as. All under C. */
struct kpool_seat {
	struct kpool_tenant *tenant;	/* or NULL */
	u64 serial;			/* of the submitter that it is for */
	struct kpool_subscription relay;	/* on its pool's room */
};

/*
 * An open file. The file keeps it alive, and so do its requests in flight: it is
 * freed by whoever finds ->closed set and ->nr_held 0 under the lock. That can happen
 * only once, since no ioctl is running when the file closes. Wake-ups are made under
 * a lock for the same reason. It holds its pool until it is freed.
 */
struct kpool_client {
	spinlock_t lock;		/* see C above */
	unsigned int nr_launched;	/* C: ever */
	unsigned int nr_held;		/* C: in flight, completed or being copied */
	unsigned int bytes_held;	/* C: of those */
	unsigned int nr_spares;		/* C */
	struct list_head held;		/* C: oldest first */
	struct rb_root cookies;		/* C: some of ->held; see cookies.c */
	struct list_head spares;	/* C */
	struct list_head large_spares;	/* C: latest first */
	struct list_head callers;	/* C */
	struct kpool_submitter *submitter;	/* C: the latest, or NULL */
	struct kpool_seat seat;

	spinlock_t post_lock ____cacheline_aligned_in_smp;	/* see P above */
	unsigned int nr_ended;		/* P: ever */
	unsigned int wake_at;		/* P: the least that any of ->collectors waits for */
	bool closed;			/* CP */
	struct list_head completed;	/* P: oldest first */

	/* Apart, so that a collector which spins on it leaves the lock's line alone. */
	unsigned int nr_completed ____cacheline_aligned_in_smp;	/* P; read without it too */
	struct kpool_spin spin;

	struct kpool *pool ____cacheline_aligned_in_smp;	/* A */
	bool may_spin;			/* A */
	const struct file_operations *fops;	/* I: the device's */
	struct kpool_subscription relay;	/* A: on the pool's events, until the file closes */
	wait_queue_head_t collectors;
	wait_queue_head_t pollers;
	struct list_head node;		/* G: on kpool_clients, once attached */
};

/* An operation's result as a program may see it: without the kernel's restart codes. */
static inline int kpool_plain_errno(int err)
{
	bool restart = err == -ERESTARTSYS || err == -ERESTARTNOINTR || err == -ERESTARTNOHAND ||
		       err == -ERESTART_RESTARTBLOCK;

	return restart ? -EINTR : err;
}

/* The client's pool, or NULL before it attaches. */
static inline struct kpool *kpool_client_pool(struct kpool_client *client)
{
	return smp_load_acquire(&client->pool);	/* pairs with kpool_client_attach() */
}

/* Whether no completion can come any more. Under both locks. */
static inline bool kpool_client_hung_up(struct kpool_client *client)
{
	return client->nr_ended == client->nr_launched &&
	       kpool_state(client->pool) != KPOOL_RUNNING;
}

/* These two need the client's lock. */
static inline bool kpool_client_fits(const struct kpool_client *client, unsigned int count,
				     unsigned int bytes)
{
	return client->nr_held + count <= KPOOL_MAX_REQUESTS &&
	       client->bytes_held + bytes <= KPOOL_MAX_BYTES;
}

static inline bool kpool_client_fits_any(const struct kpool_client *client)
{
	return kpool_client_fits(client, 1, KPOOL_MAX_INPUT + KPOOL_MAX_OUTPUT);
}

/*
 * Under the lock that guards what has changed. No barrier: a poller joins the queue
 * first, and then looks under both.
 */
static inline void kpool_wake_pollers(struct kpool_client *client, __poll_t events)
{
	if (waitqueue_active(&client->pollers))	/* see above */
		wake_up_interruptible_poll(&client->pollers, events);
}

/* @count requests have joined ->completed. Under the post lock. */
static inline void kpool_announce(struct kpool_client *client, unsigned int count)
{
	unsigned int before = client->nr_completed;

	WRITE_ONCE(client->nr_completed, before + count);
	if (before + count >= client->wake_at) {
		client->wake_at = UINT_MAX;
		wake_up_interruptible(&client->collectors);
	}
	if (!before)
		kpool_wake_pollers(client, EPOLLIN | EPOLLRDNORM);
}

/*
 * End the interruptible sleep of a process that waits for room, or runs a request
 * itself. This is no signal, and the flag is gone once the process returns to user
 * space; but until then it also ends the rest of that batch, with -EINTR.
 */
static inline void kpool_nudge(struct task_struct *thread)
{
	set_tsk_thread_flag(thread, TIF_NOTIFY_SIGNAL);
	wake_up_process(thread);
}

/* Each file calls only those above it. */

/* spares.c */
struct kpool_req *kpool_req_new(size_t size);
struct kpool_req *kpool_req_get_large(struct kpool_client *client,
				      const struct kpool_submitter *submitter, u32 op,
				      u32 output_max, size_t size);
void kpool_req_free_all(struct list_head *list);

/* Keep @req as a spare, or put it on @surplus. Under the client's lock. */
static inline void kpool_req_recycle(struct kpool_req *req, struct list_head *surplus)
{
	struct kpool_client *client = req->client;

	if (likely(req->size == KPOOL_SPARE_SIZE && client->nr_spares < KPOOL_MAX_SPARES)) {
		list_move(&req->link, &client->spares);
		client->nr_spares++;
	} else if (req->job.output_max >= KPOOL_LARGE_OUTPUT) {
		list_move(&req->link, &client->large_spares);
	} else {
		list_move(&req->link, surplus);
	}
}

/* cookies.c */
struct kpool_req *kpool_cookie_first(struct kpool_client *client, u64 cookie);
struct kpool_req *kpool_cookie_next(struct kpool_req *req);
void kpool_cookie_forget(struct kpool_req *req);

/* submitter.c */
struct kpool_submitter *kpool_submitter_get(struct kpool_client *client);
void kpool_submitter_free(struct kpool_submitter *submitter);

/* Under the client's lock, or once the client is nobody else's. */
static inline void kpool_submitter_put(struct kpool_submitter *submitter)
{
	if (!--submitter->users)
		kpool_submitter_free(submitter);
}

/* client.c */
extern struct mutex kpool_clients_mutex;
extern struct list_head kpool_clients;	/* G: every attached client */
struct kpool_client *kpool_client_alloc(const struct file_operations *fops);
void kpool_client_free(struct kpool_client *client);

/* seat.c */
void kpool_seat_init(struct kpool_client *client);
struct kpool_tenant *kpool_seat_take(struct kpool_client *client,
				     const struct kpool_submitter *submitter);
void kpool_seat_vacate(struct kpool_client *client);
bool kpool_client_has_room(struct kpool_client *client);

/* time_limit.c */
int kpool_run_limited(struct kpool_req *req, unsigned int limit_ms);

/* request.c */
int kpool_req_run(struct kpool_task *task);
void kpool_req_done(struct kpool_task *task, int result);
void kpool_req_release(struct kpool_req *req);
void kpool_req_complete(struct kpool_req *req, int result);
void kpool_req_withdraw(struct kpool_req *req);
void kpool_req_retire(struct kpool_req *req, struct list_head *surplus);

/* settings.c */
void kpool_export_settings(struct kpool *pool, struct kpool_info *info);
const char *kpool_import_settings(const struct kpool_setup *args, struct kpool_config *config,
				  struct cpumask *cpus);

/* manage.c */
struct kpool *kpool_find_for_user(const char *name, unsigned int consent);
int kpool_ioctl_get_pool(struct file *file, void *arg);
int kpool_ioctl_create(struct file *file, void *arg);
int kpool_ioctl_set(struct file *file, void *arg);
int kpool_ioctl_prestart(struct file *file, void *arg);
int kpool_ioctl_shutdown(struct file *file, void *arg);
int kpool_ioctl_destroy(struct file *file, void *arg);

/* workers.c */
int kpool_ioctl_get_workers(struct file *file, void *arg);
int kpool_ioctl_interrupt(struct file *file, void *arg);

/* sweep.c */
int kpool_ioctl_cancel(struct file *file, void *arg);
int kpool_ioctl_cancel_pool(struct file *file, void *arg);
void kpool_cancel_undetached(struct kpool_client *client);
void kpool_cancel_op(struct kpool_op_entry *entry);

/* op_table.c */
struct kpool_op_entry *kpool_op_get(u32 id);
u32 kpool_op_max_output(u32 id);
int kpool_ioctl_get_op(struct file *file, void *arg);

/* submit.c, collect.c: each counts its progress in @args, and returns why it stopped */
int kpool_submit_batch(struct kpool_client *client, struct kpool_execute *args, bool nonblock);
int kpool_collect_batch(struct kpool_client *client, struct kpool_execute *args, bool nonblock);

/* file.c */
int kpool_file_open(struct inode *inode, struct file *file);
int kpool_file_release(struct inode *inode, struct file *file);
__poll_t kpool_file_poll(struct file *file, poll_table *table);
int kpool_ioctl_attach(struct file *file, void *arg);

#endif /* KPOOL_CLIENT_H */
