// SPDX-License-Identifier: GPL-2.0
/* Reading kpool.conf: lines of words, which are the arguments of kpoolctl create. */
#include "kpoolctl.h"
#include "settings.h"

#define MAX_LINE	1024
#define MAX_WORDS	(MAX_LINE / 2 + 1)
#define BLANKS		" \t\f\v"
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

/* A line ends with LF, CRLF or CR. Returns false after the last. */
static bool read_line(FILE *file, char line[MAX_LINE + 1])
{
	size_t length = 0;
	int c;

	while ((c = getc(file)) != EOF && c != '\n' && c != '\r') {
		if (!c)
			misuse("this is not UTF-8 text: it has a NUL byte, as UTF-16 does");
		if (length == MAX_LINE)
			misuse("a line has at most %d bytes", MAX_LINE);
		line[length++] = c;
	}
	line[length] = '\0';
	if (c == '\r') {
		int next = getc(file);

		if (next != '\n')
			ungetc(next, file);
	}
	return length || c != EOF;
}

/* Cuts the next word out of *@text, without its quotes; NULL at the end or a comment. */
static char *next_word(char **text)
{
	char *word = *text + strspn(*text, BLANKS), *from = word, *to = word;
	char open = '\0';

	if (!*word || *word == '#')
		return NULL;
	for (; *from && (open || !strchr(BLANKS "#", *from)); from++) {
		if (open ? *from == open : *from == '"' || *from == '\'')
			open = open ? '\0' : *from;
		else
			*to++ = *from;
	}
	if (open)
		misuse("the quote %c is not closed", open);
	*text = *from && *from != '#' ? from + 1 : to;
	*to = '\0';
	return word;
}

/* Returns whether the line names a pool. */
static bool parse_line(char *line, struct plan *plan)
{
	char *words[MAX_WORDS + 2] = { "" };
	int count = 1;

	/* On any line, since files get joined. */
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	while ((words[count] = next_word(&line)))
		count++;
	if (count == 1)
		return false;

	optind = 0;
	current_command = &create_command;
	parse_plan(count, words, plan);
	return true;
}

static void add_plan(struct plan *plans, int count, const struct plan *plan)
{
	for (int i = 0; i < count; i++)
		if (!strcmp(plans[i].name, plan->name))
			misuse("pool '%s' has a line already", plan->name);
	if (count == KPOOL_MAX_USER_POOLS)
		misuse("a file names at most %d pools", KPOOL_MAX_USER_POOLS);
	plans[count] = *plan;
}

int read_plans(const char *path, struct plan plans[KPOOL_MAX_USER_POOLS])
{
	FILE *file = strcmp(path, "-") ? fopen(path, "r") : stdin;
	char line[MAX_LINE + 1], *origin;
	bool more = file;
	struct plan plan;
	int count = 0;

	for (size_t number = 1; more; number++) {
		if (asprintf(&origin, "%s:%zu", quote_if_needed(path), number) < 0)
			err(EXIT_FAILURE, NULL);
		misuse_origin = origin;
		more = read_line(file, line);
		if (more && parse_line(line, &plan))
			add_plan(plans, count++, &plan);
		misuse_origin = NULL;
		free(origin);
	}
	if (!file || ferror(file) || fclose(file))
		err(EXIT_FAILURE, "%s", quote_if_needed(path));
	return count;
}
