/* Reading text that has no terminator, a character at a time. */
#pragma once

#include <strings.h>

#include "weir/storage/base/common.h"

struct cursor {
	const char *at;
	const char *end;
};

static inline bool is_digit(char character)
{
	return (unsigned char)(character - '0') < 10;
}

static inline bool is_letter(char character)
{
	return (unsigned char)((character | 0x20) - 'a') < 26;
}

static inline bool is_space(char character)
{
	return character == ' ' || (unsigned char)(character - '\t') < 5;
}

static inline struct cursor cursor_over(struct span text)
{
	const char *start = text.size ? text.data : "";

	return (struct cursor){start, start + text.size};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

/* NUL at the end. */
static inline char cursor_peek(const struct cursor *cursor)
{
	return cursor->at < cursor->end ? *cursor->at : '\0';
}

static inline bool cursor_accept(struct cursor *cursor, char character)
{
	if (cursor->at == cursor->end || *cursor->at != character)
		return false;
	cursor->at++;
	return true;
}

/* Takes a sign if there is one. Returns true for a minus. */
static inline bool cursor_sign(struct cursor *cursor)
{
	return !cursor_accept(cursor, '+') && cursor_accept(cursor, '-');
}

/* Takes the longest run of characters that pass `test`. */
static inline struct span cursor_take(struct cursor *cursor, bool test(char))
{
	const char *start = cursor->at;

	while (cursor->at < cursor->end && test(*cursor->at))
		cursor->at++;
	return (struct span){start, (size_t)(cursor->at - start)};
}

/* Over the text without the white space at its ends. */
static inline struct cursor cursor_trimmed(struct span text)
{
	struct cursor cursor = cursor_over(text);

	cursor_take(&cursor, is_space);
	while (cursor.end > cursor.at && is_space(cursor.end[-1]))
		cursor.end--;
	return cursor;
}

static inline struct span cursor_rest(const struct cursor *cursor)
{
	return (struct span){cursor->at, cursor_left(cursor)};
}

/* Takes digits and returns how many. A number past 64 bits reads as UINT64_MAX. */
static inline size_t cursor_number(struct cursor *cursor, uint64_t *number)
{
	const char *start = cursor->at;

	for (*number = 0; is_digit(cursor_peek(cursor)); cursor->at++)
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, *cursor->at - '0', number))
			*number = UINT64_MAX;
	return (size_t)(cursor->at - start);
}

/* Takes a point and the digits after it, if there is one. */
static inline double cursor_fraction(struct cursor *cursor)
{
	long double digits = 0;
	long double divisor = 1;

	if (!cursor_accept(cursor, '.'))
		return 0;
	for (; is_digit(cursor_peek(cursor)); cursor->at++) {
		if (divisor < 1e19L) {
			digits = digits * 10 + (*cursor->at - '0');
			divisor *= 10;
		}
	}
	return divisor <= 1e15L ? (double)digits / (double)divisor : (double)(digits / divisor);
}

/* Ignores case. */
static inline bool span_is_word(struct span text, const char *word)
{
	return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}
