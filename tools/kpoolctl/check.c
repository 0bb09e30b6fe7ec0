// SPDX-License-Identifier: GPL-2.0
/* hash --check. Scripts depend on sha256sum's messages, so these are the same. */
#include <sys/mman.h>

#include "check.h"
#include "kpoolctl.h"

struct list {
	const char *name;
	struct sum_format *format;
	const struct check_options *options;
	size_t entries, malformed, unreadable, mismatched, matched;
};

struct entry {
	struct hash_job job;	/* first */
	struct list *list;
	size_t line;
	uint8_t expected[KPOOL_HASH_MAX_DIGEST];
	char name[];
};

static void report_malformed(struct hash_job *job)
{
	struct entry *entry = (struct entry *)job;

	flush_output();
	warnx("%s: %zu: improperly formatted %s checksum line", quote_if_needed(entry->list->name),
	      entry->line, entry->list->format->tag);
	free(entry);
}

static void report_entry(struct hash_job *job)
{
	struct entry *entry = (struct entry *)job;
	struct list *list = entry->list;
	const char *verdict;

	if (job->error == ENOENT && list->options->ignore_missing) {
		verdict = NULL;
	} else if (job->error) {
		hash_job_warn(job);
		list->unreadable++;
		verdict = "FAILED open or read";
	} else if (memcmp(job->digest, entry->expected, list->format->digest_size)) {
		list->mismatched++;
		verdict = "FAILED";
	} else {
		list->matched++;
		verdict = list->options->say == SAY_FAILURES ? NULL : "OK";
	}
	if (verdict && list->options->say != SAY_NOTHING)
		sum_write_verdict(stdout, job->name, verdict);
	free(entry);
}

static void take_line(struct hasher *hasher, struct list *list, char *line, size_t length,
		      size_t number, bool from_stdin)
{
	struct entry *entry;
	const char *name;

	length -= line[length - 1] == '\n';
	length -= length && line[length - 1] == '\r';
	line[length] = '\0';
	if (!length || *line == '#')
		return;

	entry = must(calloc(1, sizeof(*entry) + length + 1));
	entry->list = list;
	entry->line = number;
	name = sum_parse(list->format, line, length, entry->expected);
	if (name && !(from_stdin && !strcmp(name, "-"))) {
		list->entries++;
		entry->job.name = memcpy(entry->name, name, strlen(name));
		entry->job.report = report_entry;
	} else {
		list->malformed++;
		entry->job.report = report_malformed;
	}
	if (entry->job.name || list->options->say == SAY_MALFORMED)
		hasher_add(hasher, &entry->job);
	else
		free(entry);
}

static void warn_count(size_t count, const char *one, const char *many, const char *what)
{
	if (count)
		warnx("WARNING: %zu %s %s", count, plural(count, one, many), what);
}

static bool summarise(const struct list *list)
{
	const struct check_options *options = list->options;

	if (!list->entries) {
		warnx("%s: no properly formatted checksum lines found", quote_if_needed(list->name));
	} else if (options->say != SAY_NOTHING) {
		warn_count(list->malformed, "line is", "lines are", "improperly formatted");
		warn_count(list->unreadable, "listed file", "listed files", "could not be read");
		warn_count(list->mismatched, "computed checksum", "computed checksums",
			   "did NOT match");
		if (options->ignore_missing && !list->matched)
			warnx("%s: no file was verified", quote_if_needed(list->name));
	}
	return list->matched && !list->mismatched && !list->unreadable &&
	       !(options->strict && list->malformed);
}

static bool check_list(struct hasher *hasher, struct list *list)
{
	bool from_stdin = !strcmp(list->name, "-"), read_error;
	FILE *file = from_stdin ? stdin : fopen(list->name, "r");
	size_t size = 0, number = 0;
	char *line = NULL;
	ssize_t length;

	if (!file) {
		warn("%s", quote_if_needed(list->name));
		return false;
	}
	if (from_stdin)
		list->name = "standard input";
	while ((length = getline(&line, &size, file)) > 0)
		take_line(hasher, list, line, length, ++number, from_stdin);
	read_error = !feof(file);
	free(line);
	if (!from_stdin)
		fclose(file);
	hasher_drain(hasher);

	if (read_error)
		warnx("%s: read error", quote_if_needed(list->name));
	return !read_error && summarise(list);
}

static void report_probe(struct hash_job *job)
{
	if (job->error)
		errx(EXIT_FAILURE, "cannot hash: %s", strerror(job->error));
}

/* The kernel knows its algorithms, and tells their size by hashing an empty file. */
static size_t digest_size(struct hasher *hasher)
{
	struct hash_job job = {
		.name = "",
		.source = memfd_create("empty", 0),
		.report = report_probe,
	};

	if (job.source < 0)
		err(EXIT_FAILURE, "cannot make an empty file");
	hasher_add(hasher, &job);
	hasher_drain(hasher);
	return job.digest_size;
}

bool check_lists(struct hasher *hasher, struct sum_format *format,
		 const struct check_options *options, char *const *lists)
{
	bool ok = true;

	format->digest_size = digest_size(hasher);
	for (; *lists; lists++)
		ok &= check_list(hasher, &(struct list){ .name = *lists, .format = format,
							 .options = options });
	return ok;
}
