/* SPDX-License-Identifier: GPL-2.0 */
/* libsmartcols, with the options that kpoolctl's tables share. */
#ifndef KPOOLCTL_TABLE_H
#define KPOOLCTL_TABLE_H

#include <libsmartcols.h>

#include "kpoolctl.h"

#define TABLE_OPTIONS(...) OPTIONS(		\
	{ "json", no_argument, NULL, 'J' },	\
	{ "noheadings", no_argument, NULL, 'n' }, ##__VA_ARGS__)

#define TABLE_HELP						\
	" -J, --json            print JSON\n"			\
	" -n, --noheadings      leave out the headings\n"

/* @name is the key of the rows in JSON. */
struct libscols_table *table_new(const char *name);
void table_option(struct libscols_table *table, int option);
/* Numbers align to the right. Add columns after the options. */
struct libscols_column *table_column(struct libscols_table *table, const char *heading,
				     const char *key, int json_type);
struct libscols_line *table_row(struct libscols_table *table);
/* Fills the row's first empty cell. */
__printf(2, 3) void table_cell(struct libscols_line *row, const char *format, ...);
/* Prints and frees. */
void table_finish(struct libscols_table *table);

#endif /* KPOOLCTL_TABLE_H */
