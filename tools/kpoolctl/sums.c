// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <string.h>

#include "sums.h"

#define BLANKS " \t"

static const char hex_digits[] = "0123456789abcdef";
/* A line that starts with a backslash writes each of the first as \ and the second. */
static const char escaped[] = "\\\n\r", escape_letters[] = "\\nr";

static void write_name(FILE *out, const char *name, bool escape)
{
	while (escape && strpbrk(name, escaped)) {
		size_t plain = strcspn(name, escaped);

		fprintf(out, "%.*s\\%c", (int)plain, name,
			escape_letters[strchr(escaped, name[plain]) - escaped]);
		name += plain + 1;
	}
	fputs(name, out);
}

void sum_write(FILE *out, const struct sum_format *format, const uint8_t *digest, const char *name)
{
	bool escape = !format->zero && strpbrk(name, escaped);
	char hex[2 * KPOOL_HASH_MAX_DIGEST + 1] = "";

	for (size_t i = 0; i < format->digest_size; i++) {
		hex[2 * i] = hex_digits[digest[i] >> 4];
		hex[2 * i + 1] = hex_digits[digest[i] & 15];
	}
	if (escape)
		fputc('\\', out);
	if (format->tagged) {
		fprintf(out, "%s (", format->tag);
		write_name(out, name, escape);
		fprintf(out, ") = %s", hex);
	} else {
		fputs(hex, out);
		fputs(format->binary ? " *" : "  ", out);
		write_name(out, name, escape);
	}
	fputc(format->zero ? '\0' : '\n', out);
}

void sum_write_verdict(FILE *out, const char *name, const char *verdict)
{
	bool escape = strchr(name, '\n');

	if (escape)
		fputc('\\', out);
	write_name(out, name, escape);
	fprintf(out, ": %s\n", verdict);
}

/* Returns what follows the digest, or NULL. */
static char *parse_digest(char *text, size_t size, uint8_t *digest)
{
	for (size_t i = 0; i < 2 * size; i++, text++) {
		if (!isxdigit((unsigned char)*text))
			return NULL;
		digest[i / 2] = (i % 2 ? digest[i / 2] << 4 : 0) |
				(strchr(hex_digits, tolower(*text)) - hex_digits);
	}
	return text;
}

static char *parse_name(char *name, char *end, bool escape)
{
	char *to = name;

	*end = '\0';
	if (!escape)
		return name;
	for (const char *from = name; from < end; from++) {
		const char *letter;

		if (!*from)
			return NULL;
		if (*from != '\\') {
			*to++ = *from;
			continue;
		}
		letter = memchr(escape_letters, *++from, strlen(escape_letters));
		if (!letter)
			return NULL;
		*to++ = escaped[letter - escape_letters];
	}
	*to = '\0';
	return name;
}

/* " (NAME) = DIGEST", after the tag */
static char *parse_tagged(const struct sum_format *format, char *text, char *end, bool escape,
			  uint8_t *digest)
{
	char *close, *rest;

	text += *text == ' ';
	close = *text == '(' ? memrchr(text, ')', end - text) : NULL;
	if (!close)
		return NULL;
	rest = close + 1 + strspn(close + 1, BLANKS);
	if (*rest++ != '=')
		return NULL;
	rest = parse_digest(rest + strspn(rest, BLANKS), format->digest_size, digest);
	return rest && !*rest ? parse_name(text + 1, close, escape) : NULL;
}

/* "DIGEST  NAME", "DIGEST *NAME" or "DIGEST NAME" */
static char *parse_plain(struct sum_format *format, char *text, char *end, bool escape,
			 uint8_t *digest)
{
	bool has_mode;

	text = parse_digest(text, format->digest_size, digest);
	if (!text || end - text < 2 || !strspn(text, BLANKS))
		return NULL;
	text++;

	has_mode = format->mode != MODE_ABSENT && end - text > 1 && (*text == ' ' || *text == '*');
	if (format->mode == MODE_PRESENT && !has_mode)
		return NULL;
	format->mode = has_mode ? MODE_PRESENT : MODE_ABSENT;
	return parse_name(text + has_mode, end, escape);
}

char *sum_parse(struct sum_format *format, char *line, size_t length, uint8_t *digest)
{
	char *text = line + strspn(line, BLANKS);
	size_t tag_length = strlen(format->tag);
	bool escape = *text == '\\';

	text += escape;
	if (!strncmp(text, format->tag, tag_length))
		return parse_tagged(format, text + tag_length, line + length, escape, digest);
	return parse_plain(format, text, line + length, escape, digest);
}
