// SPDX-License-Identifier: MIT
/*
 * The header's inline calls as symbols, for callers that pass no size: bindings for
 * other languages, and programs built from a header where they were not inline. To
 * those, each structure has the size that it had at first.
 */
#define KPOOL_SIZED extern
#define KPOOL_SIZEOF(type) FIRST_SIZE_##type

enum {
	FIRST_SIZE_kpool_completion = 24,
	FIRST_SIZE_kpool_hash_input = 48,
	FIRST_SIZE_kpool_info = 224,
	FIRST_SIZE_kpool_op_info = 144,
	FIRST_SIZE_kpool_origin_entry = 776,
	FIRST_SIZE_kpool_request = 40,
	FIRST_SIZE_kpool_snapshot = 928,
	FIRST_SIZE_kpool_worker_entry = 120,
};

#include "libkpool.h"
