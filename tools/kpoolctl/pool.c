// SPDX-License-Identifier: GPL-2.0
/* Reaching a pool, and saying what to do when that fails. */
#include "kpoolctl.h"

static void explain_saturated(const char *name)
{
	struct kpool_snapshot pool;

	if (kpool_read_snapshot(name, &pool)) {
		warnx("pool '%s' is saturated", name);
		return;
	}
	if (pool.tenants) {
		warnx("pool '%s' is saturated for this user and cgroup: up to %" PRIu64 " workers and %"
		      PRIu64 " queued, policy %s", name, pool.max_size, pool.queue_capacity,
		      kpool_policy_name(pool.policy));
		return;
	}
	warnx("pool '%s' is saturated: %" PRIu64 "/%" PRIu64 " workers active, %" PRIu64 "/%" PRIu64
	      " queued, policy %s", name, pool.active, pool.max_size, pool.queued,
	      pool.queue_capacity, kpool_policy_name(pool.policy));
}

static const char *why_forbidden(const char *name, const char *action)
{
	struct kpool_snapshot pool;

	if (kpool_read_snapshot(name, &pool))
		return strerror(EACCES);
	if (pool.driver_owned)
		return "it belongs to a driver, which does not allow that";
	if (!strcmp(action, "submit to"))
		return "it is for one group, which 'kpoolctl stat' shows";
	return is_default(name) ? "it lasts as long as the module" : strerror(EACCES);
}

/* @action fits "cannot ... pool 'NAME'". */
void explain(const char *pool, const char *action, int error)
{
	const char *why;

	switch (-error) {
	case ENODEV:
		warnx("the kpool module is not loaded; as root, run 'modprobe kpool'");
		return;
	case ENOENT:
		warnx("no such pool '%s'; 'kpoolctl list' shows the pools", pool);
		return;
	case EAGAIN:
		explain_saturated(pool);
		return;
	case EPERM:
		why = "no permission; run this as root (it needs CAP_SYS_ADMIN)";
		break;
	case EACCES:
		why = why_forbidden(pool, action);
		break;
	case EEXIST:
		why = "it exists already; 'kpoolctl set' retunes it";
		break;
	case ENOSPC:
		warnx("cannot %s pool '%s': programs may have %d pools; destroy one first", action,
		      pool, KPOOL_MAX_USER_POOLS);
		return;
	case EUSERS:
		warnx("cannot %s pool '%s': %d open files are attached to it; see 'fuser -v %s'",
		      action, pool, KPOOL_MAX_CLIENTS, KPOOL_DEVICE);
		return;
	case ESHUTDOWN:
		why = "it has been shut down";
		break;
	default:
		why = strerror(-error);
	}
	warnx("cannot %s pool '%s': %s", action, pool, why);
}

void fail(const char *pool, const char *action, int error)
{
	explain(pool, action, error);
	exit(EXIT_FAILURE);
}

int open_device(const char *pool)
{
	int fd = kpool_open(pool, 0);

	if (fd >= 0)
		return fd;
	if (fd == -ENODEV && !access("/sys/class/kpool", F_OK))
		errx(EXIT_FAILURE, "kpool is loaded but %s is missing: %s", KPOOL_DEVICE,
		     "this is a container without it, or the module was built without it");
	if (fd == -EACCES && eaccess(KPOOL_DEVICE, R_OK | W_OK))
		errx(EXIT_FAILURE, "no permission to open %s; run this as root%s", KPOOL_DEVICE,
		     pool ? ", or join the group 'kpool'" : "");
	if (!pool && fd != -ENODEV)
		errx(EXIT_FAILURE, "cannot open %s: %s", KPOOL_DEVICE, strerror(-fd));
	fail(pool, "submit to", fd);
}

int read_pools(const char *name, struct kpool_snapshot **pools)
{
	int count;

	if (name) {
		*pools = must(malloc(sizeof(**pools)));
		count = kpool_read_snapshot(name, *pools) ?: 1;
	} else {
		count = kpool_read_snapshots(pools);
	}
	if (count >= 0)
		return count;
	if (!name && count != -ENODEV)
		errx(EXIT_FAILURE, "cannot read the pools: %s", strerror(-count));
	fail(name, "read", count);
}
