// SPDX-License-Identifier: GPL-2.0
/* ops: the operations that the kernel offers. */
#include "kpoolctl.h"
#include "table.h"

static int ops(int argc, char **argv)
{
	struct libscols_table *table = table_new("operations");
	struct kpool_op_info op = {};
	int option, fd, error;

	while ((option = next_option(argc, argv)))
		table_option(table, option);
	operands(argc, argv, 0, 0);
	fd = open_device(KPOOL_DEFAULT_POOL);

	table_column(table, "NAME", "name", SCOLS_JSON_STRING);
	table_column(table, "MIN-IN", "min_input", SCOLS_JSON_NUMBER);
	table_column(table, "MAX-IN", "max_input", SCOLS_JSON_NUMBER);
	table_column(table, "MAX-OUT", "max_output", SCOLS_JSON_NUMBER);
	table_column(table, "FILE", "needs_file", SCOLS_JSON_BOOLEAN);
	table_column(table, "SUMMARY", "summary", SCOLS_JSON_STRING);
	while (!(error = kpool_op_next(fd, &op))) {
		struct libscols_line *row = table_row(table);

		table_cell(row, "%s", op.name);
		table_cell(row, "%u", op.min_input);
		table_cell(row, "%u", op.max_input);
		table_cell(row, "%u", op.max_output);
		table_cell(row, op.op_flags & KPOOL_OP_NEEDS_FILE ? "yes" : "no");
		table_cell(row, "%s", op.summary);
	}
	if (error != -ENOENT)
		errx(EXIT_FAILURE, "cannot list the operations: %s", strerror(-error));
	table_finish(table);
	return EXIT_SUCCESS;
}

const struct command ops_command = {
	.name = "ops",
	.summary = "show the operations that can be submitted",
	.details = "MIN-IN, MAX-IN and MAX-OUT are the sizes of input and output, in bytes.\n",
	.options = TABLE_OPTIONS(),
	.option_help = TABLE_HELP,
	.examples =
	" kpoolctl ops\n"
	" kpoolctl ops --json\n",
	.run = ops,
};
