// SPDX-License-Identifier: GPL-2.0
/* list and stat: pools as they are now. */
#include "fields.h"
#include "kpoolctl.h"
#include "table.h"

#define DEFAULT_COLUMNS "name,state,core,max,queue,workers,active,queued,completed,rejected,blocked"
#define MAX_COLUMNS 64

static void add_field_column(struct libscols_table *table, const struct field *field)
{
	table_column(table, field->heading, field->name,
		     field->kind == FIELD_WORD	 ? SCOLS_JSON_STRING :
		     field->kind == FIELD_SWITCH ? SCOLS_JSON_BOOLEAN : SCOLS_JSON_NUMBER);
}

/* JSON has the numbers of sysfs; people get units and words. */
static void add_field_cell(struct libscols_line *row, const struct field *field,
			   const struct kpool_snapshot *pool, bool json)
{
	uint64_t number;

	if (field->kind == FIELD_WORD) {
		table_cell(row, "%s", field->word(pool));
		return;
	}
	number = field_number(field, pool);
	if (field->kind == FIELD_SIGNED)
		table_cell(row, "%" PRId64, (int64_t)number);
	else if (json)
		table_cell(row, "%" PRIu64, number);
	else if (field_unlimited(field, pool))
		table_cell(row, field->kind == FIELD_MILLISECONDS ? "forever" : "unbounded");
	else if (field->kind == FIELD_SWITCH)
		table_cell(row, number ? "yes" : "no");
	else if (field->kind == FIELD_MILLISECONDS)
		table_cell(row, "%s", format_duration(number * NSEC_PER_MSEC).str);
	else if (field->kind == FIELD_NANOSECONDS)
		table_cell(row, "%s", format_elapsed(number).str);
	else
		table_cell(row, "%" PRIu64, number);
}

static const struct field *find_field(const char *name)
{
	for_each_field(field)
		if (same_word(name, field->heading) || same_word(name, field->name))
			return field;
	misuse("unknown column %s", quote(name));
}

static size_t choose_columns(const char *list, const struct field **columns)
{
	char *names, *rest, *name;
	size_t count = 0;

	if (!strcmp(list, "all")) {
		for_each_field(field)
			columns[count++] = field;
		return count;
	}
	if (asprintf(&names, "%s%s", *list == '+' ? DEFAULT_COLUMNS "," : "",
		     list + (*list == '+')) < 0)
		err(EXIT_FAILURE, NULL);
	for (rest = names; (name = strsep(&rest, ","));) {
		if (count == MAX_COLUMNS)
			misuse("--output takes at most %d columns", MAX_COLUMNS);
		columns[count++] = find_field(name);
	}
	free(names);
	return count;
}

static int list(int argc, char **argv)
{
	struct libscols_table *table = table_new("pools");
	const struct field *columns[MAX_COLUMNS];
	struct kpool_snapshot *pools;
	const char *output = NULL;
	int option, count;
	size_t width;
	bool json;

	while ((option = next_option(argc, argv))) {
		table_option(table, option);
		if (option == 'o')
			output = optarg;
	}
	operands(argc, argv, 0, 0);
	json = scols_table_is_json(table);
	width = choose_columns(output ?: json ? "all" : DEFAULT_COLUMNS, columns);
	count = read_pools(NULL, &pools);

	for (size_t i = 0; i < width; i++)
		add_field_column(table, columns[i]);
	for (int pool = 0; pool < count; pool++) {
		struct libscols_line *row = table_row(table);

		for (size_t i = 0; i < width; i++)
			add_field_cell(row, columns[i], &pools[pool], json);
	}
	table_finish(table);
	free(pools);
	return EXIT_SUCCESS;
}

static void list_columns(void)
{
	puts("\nColumns (their names in stat and JSON work too):");
	for_each_field(field)
		printf(" %-13s %s\n", field->heading, field->meaning);
}

const struct command list_command = {
	.name = "list",
	.summary = "show every pool, drivers' too",
	.options = TABLE_OPTIONS({ "output", required_argument, NULL, 'o' }),
	.option_help = TABLE_HELP
	" -o, --output LIST     these columns; +LIST adds to the usual ones; or all\n",
	.more_help = list_columns,
	.examples =
	" kpoolctl list\n"
	" kpoolctl list -o +policy,oldest\n"
	" kpoolctl list --json\n",
	.run = list,
};

static void add_latency_json(struct libscols_table *table, struct libscols_line *row,
			     const char *histogram, const char *total,
			     const struct kpool_latency *latency)
{
	struct libscols_column *column;
	char text[KPOOL_HISTOGRAM_BUCKETS * 21 + 1], *end = text;

	/* libsmartcols makes an array of a cell's lines. */
	column = table_column(table, NULL, histogram, SCOLS_JSON_ARRAY_NUMBER);
	scols_column_set_flags(column, SCOLS_FL_WRAP);
	scols_column_set_wrapfunc(column, scols_wrapnl_chunksize, scols_wrapnl_nextchunk, NULL);
	scols_column_set_safechars(column, "\n");
	for (int i = 0; i < KPOOL_HISTOGRAM_BUCKETS; i++)
		end += sprintf(end, "\n%" PRIu64, latency->buckets[i]);
	table_cell(row, "%s", text + 1);

	table_column(table, NULL, total, SCOLS_JSON_NUMBER);
	table_cell(row, "%" PRIu64, latency->total_ns);
}

static void stat_json(struct libscols_table *table, const struct kpool_snapshot *pool)
{
	struct libscols_line *row;

	for_each_field(field)
		add_field_column(table, field);
	row = table_row(table);
	for_each_field(field)
		add_field_cell(row, field, pool, true);
	add_latency_json(table, row, "wait_histogram", "wait_total_ns", &pool->wait);
	add_latency_json(table, row, "run_histogram", "run_total_ns", &pool->run);
}

static void add_quantile_row(struct libscols_table *table, const char *what,
			     const struct kpool_latency *latency, int percent)
{
	struct libscols_line *row = table_row(table);

	table_cell(row, "%s_p%d", what, percent);
	table_cell(row, "%s", format_estimate(kpool_latency_quantile(latency, percent / 100.0)).str);
	table_cell(row, "estimated %s time that %d%% of tasks kept within", what, percent);
}

static void stat_text(struct libscols_table *table, const struct kpool_snapshot *pool)
{
	table_column(table, "FIELD", NULL, SCOLS_JSON_STRING);
	table_column(table, "VALUE", NULL, SCOLS_JSON_NUMBER);
	table_column(table, "MEANING", NULL, SCOLS_JSON_STRING);
	scols_table_set_column_separator(table, "  ");
	for_each_field(field) {
		struct libscols_line *row = table_row(table);

		table_cell(row, "%s", field->name);
		add_field_cell(row, field, pool, false);
		table_cell(row, "%s", field->meaning);
	}
	add_quantile_row(table, "wait", &pool->wait, 50);
	add_quantile_row(table, "wait", &pool->wait, 99);
	add_quantile_row(table, "run", &pool->run, 50);
	add_quantile_row(table, "run", &pool->run, 99);
}

static int show_one(int argc, char **argv)
{
	struct libscols_table *table = table_new("pools");
	struct kpool_snapshot *pool;
	int option;

	while ((option = next_option(argc, argv)))
		table_option(table, option);
	read_pools(pool_name(operands(argc, argv, 1, 1)[0]), &pool);

	if (scols_table_is_json(table))
		stat_json(table, pool);
	else
		stat_text(table, pool);
	table_finish(table);
	free(pool);
	return EXIT_SUCCESS;
}

const struct command stat_command = {
	.name = "stat",
	.operands = "NAME",
	.summary = "show all of one pool's settings and counters",
	.details = "The counters are of one moment, so they add up. JSON has the names and units of\n"
		   "sysfs, and the histograms of wait and run time.\n",
	.options = TABLE_OPTIONS(),
	.option_help = TABLE_HELP,
	.examples =
	" kpoolctl stat default\n"
	" kpoolctl stat default --json\n",
	.run = show_one,
};
