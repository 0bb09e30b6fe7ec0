/* SPDX-License-Identifier: GPL-2.0 */
/* Pools by name. */
#ifndef KPOOL_REGISTRY_H
#define KPOOL_REGISTRY_H

#include "core/core.h"

/* @evict ends programs' requests on a driver's pool that is being destroyed. */
int kpool_registry_init(void (*evict)(struct kpool *pool));
void kpool_registry_exit(void);

/*
 * kpool_create() for any owner. On -EINVAL, *@why names the setting and its
 * range. Several holders of references may call kpool_destroy() on one pool in
 * turn: the first drops the reference that it was created with. That can happen
 * as soon as the pool can be found, so a pool that others may destroy is not to
 * be used through the returned pointer.
 */
struct kpool *kpool_register(const struct kpool_config *config, const char *name,
			     enum kpool_owner owner, const char **why);

/* These return a new reference, or NULL. Both sleep. */
struct kpool *kpool_find(const char *name);
/* The first pool in strcmp() order after @name; "" gives the first of all. */
struct kpool *kpool_find_next(const char *name);

#endif /* KPOOL_REGISTRY_H */
