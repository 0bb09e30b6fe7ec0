// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>

#include "kpoolctl.h"
#include "table.h"

struct libscols_table *table_new(const char *name)
{
	struct libscols_table *table = must(scols_new_table());

	scols_table_set_name(table, name);
	/* A narrow terminal wraps lines: squeezing would break numbers in two. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	return table;
}

void table_option(struct libscols_table *table, int option)
{
	if (option == 'J')
		scols_table_enable_json(table, true);
	if (option == 'n')
		scols_table_enable_noheadings(table, true);
}

struct libscols_column *table_column(struct libscols_table *table, const char *heading,
				     const char *key, int json_type)
{
	struct libscols_column *column;

	column = must(scols_table_new_column(table, scols_table_is_json(table) ? key : heading, 0,
					     json_type == SCOLS_JSON_NUMBER ? SCOLS_FL_RIGHT : 0));
	scols_column_set_json_type(column, json_type);
	return column;
}

struct libscols_line *table_row(struct libscols_table *table)
{
	return must(scols_table_new_line(table, NULL));
}

void table_cell(struct libscols_line *row, const char *format, ...)
{
	size_t column = 0;
	va_list args;
	char *text;

	while (scols_cell_get_data(scols_line_get_cell(row, column)))
		column++;
	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		err(EXIT_FAILURE, NULL);
	va_end(args);
	scols_line_refer_data(row, column, text);
}

void table_finish(struct libscols_table *table)
{
	if (scols_print_table(table))
		errx(EXIT_FAILURE, "cannot print the table");
	scols_unref_table(table);
}
