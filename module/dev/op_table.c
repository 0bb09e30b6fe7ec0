// SPDX-License-Identifier: GPL-2.0
/* The table of operations. */

#include <linux/export.h>
#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "client.h"

/*
 * By id. Changed under the mutex, and read under it or RCU. Ids are handed out in
 * rising order, so one that a program kept never means another operation. The
 * built-in operations register first; without them, their ids stay unused.
 */
static DEFINE_HASHTABLE(kpool_op_table, 6);
static DEFINE_MUTEX(kpool_op_mutex);
static u32 kpool_last_op_id = IS_ENABLED(CONFIG_KPOOL_OPS) ? 0 : KPOOL_OP_HASH;

static struct kpool_op_entry *kpool_op_lookup(u32 id)
{
	struct kpool_op_entry *entry;

	hash_for_each_possible_rcu(kpool_op_table, entry, node, id)
		if (entry->id == id)
			return entry;
	return NULL;
}

/* The operation @id with a reference to its ->users, or NULL. */
struct kpool_op_entry *kpool_op_get(u32 id)
{
	struct kpool_op_entry *entry;

	rcu_read_lock();
	entry = kpool_op_lookup(id);
	if (entry && !percpu_ref_tryget_live_rcu(&entry->users))
		entry = NULL;
	rcu_read_unlock();
	return entry;
}

u32 kpool_op_max_output(u32 id)
{
	struct kpool_op_entry *entry;
	u32 max_output;

	rcu_read_lock();
	entry = kpool_op_lookup(id);
	max_output = entry ? entry->max_output : 0;
	rcu_read_unlock();
	return max_output;
}

/* The operation @name, or with @after the first one after that. */
static struct kpool_op_entry *kpool_op_find(const char *name, bool after)
{
	struct kpool_op_entry *entry, *found = NULL;
	unsigned int bucket;

	lockdep_assert_held(&kpool_op_mutex);
	hash_for_each(kpool_op_table, bucket, entry, node) {
		int order = strcmp(entry->op->name, name);

		if ((after ? order > 0 : !order) &&
		    (!found || strcmp(entry->op->name, found->op->name) < 0))
			found = entry;
	}
	return found;
}

int kpool_ioctl_get_op(struct file *file, void *arg)
{
	struct kpool_op_info *args = arg;
	struct kpool_op_entry *entry;

	if (args->reserved || !memchr(args->name, 0, sizeof(args->name)))
		return -EINVAL;

	mutex_lock(&kpool_op_mutex);
	entry = kpool_op_find(args->name, args->flags & KPOOL_GET_NEXT);
	if (entry) {
		args->id = entry->id;
		strscpy_pad(args->name, entry->op->name, sizeof(args->name));
		strscpy_pad(args->summary, entry->op->summary, sizeof(args->summary));
		args->op_flags = entry->op->flags & KPOOL_OP_NEEDS_FILE;
		args->min_input = entry->op->min_input;
		args->max_input = entry->op->max_input;
		args->max_output = entry->op->max_output;
	}
	mutex_unlock(&kpool_op_mutex);
	return entry ? 0 : -ENOENT;
}

static const char *kpool_op_fault(const struct kpool_op *op)
{
	size_t len = op->name ? strspn(op->name, "abcdefghijklmnopqrstuvwxyz0123456789_-") : 0;

	if (!len || len > KPOOL_OP_NAME_MAX || op->name[len])
		return "name must be 1 to 31 of a-z0-9_-";
	if (!op->summary || strlen(op->summary) >= sizeof_field(struct kpool_op_info, summary))
		return "summary must be a string of under 80 characters";
	if (op->flags & ~(KPOOL_OP_NEEDS_FILE | KPOOL_OP_WRITES_OUTPUT))
		return "flags has an unknown bit";
	if (op->min_input > op->max_input || op->max_input > KPOOL_MAX_INPUT)
		return "max_input must be min_input to KPOOL_MAX_INPUT";
	if (op->max_output > KPOOL_MAX_OUTPUT)
		return "max_output must be 0 to KPOOL_MAX_OUTPUT";
	return op->run ? NULL : "run must be set";
}

static void kpool_op_unused(struct percpu_ref *users)
{
	complete(&container_of(users, struct kpool_op_entry, users)->unused);
}

static void kpool_op_free(struct kpool_op_entry *entry)
{
	percpu_ref_exit(&entry->users);
	kfree(entry);
}

/**
 * kpool_register_op() - offer an operation to programs
 * @op: the operation, which must stay as it is until kpool_unregister_op()
 *
 * Anyone who can open /dev/kpool can execute it, at once and on any pool that is
 * open to programs. An operation that needs more checks for it in its prepare.
 *
 * Context: Process context; sleeps.
 * Return: 0; %-EINVAL, and the kernel log names the field; %-EEXIST; or %-ENOMEM.
 */
int kpool_register_op(const struct kpool_op *op)
{
	const char *why = kpool_op_fault(op);
	struct kpool_op_entry *entry;
	int err;

	if (why) {
		pr_notice("operation %ps: %s\n", op, why);
		return -EINVAL;
	}
	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	entry->op = op;
	entry->max_output = op->max_output;
	init_completion(&entry->unused);
	err = percpu_ref_init(&entry->users, kpool_op_unused, 0, GFP_KERNEL);
	if (err) {
		kfree(entry);
		return err;
	}

	mutex_lock(&kpool_op_mutex);
	if (kpool_op_find(op->name, false)) {
		err = -EEXIST;
	} else {
		entry->id = ++kpool_last_op_id;
		hash_add_rcu(kpool_op_table, &entry->node, entry->id);
	}
	mutex_unlock(&kpool_op_mutex);
	if (err)
		kpool_op_free(entry);
	return err;
}
EXPORT_SYMBOL_GPL(kpool_register_op);

/**
 * kpool_unregister_op() - withdraw an operation, and end its requests
 * @op: a registered operation
 *
 * Requests that have not begun complete with %-ECANCELED, detached ones included,
 * and running ones are interrupted. Afterwards none of @op's callbacks is running
 * or will be called. Completions stay for their programs to collect.
 *
 * Context: Process context; sleeps until every run has returned. Never from one of
 * @op's own callbacks.
 */
void kpool_unregister_op(const struct kpool_op *op)
{
	struct kpool_op_entry *entry;

	mutex_lock(&kpool_op_mutex);
	entry = kpool_op_find(op->name, false);
	if (WARN_ON(!entry || entry->op != op)) {
		mutex_unlock(&kpool_op_mutex);
		return;
	}
	hash_del_rcu(&entry->node);
	mutex_unlock(&kpool_op_mutex);

	WRITE_ONCE(entry->leaving, true);
	/* It takes a grace period to reach 0, so no RCU reader has the entry by then. */
	percpu_ref_kill(&entry->users);
	kpool_cancel_op(entry);
	wait_for_completion(&entry->unused);
	/* kpool_op_unused() may have run as an RCU callback, and kpool.ko may be next to go. */
	rcu_barrier();
	kpool_op_free(entry);
}
EXPORT_SYMBOL_GPL(kpool_unregister_op);
