/* String functions. Positions count characters from 1, and case is ASCII's, as in the C locale. */
#include <glib.h>

#include "dataplane/expr/function.h"
#include "weir/storage/types/text.h"

static int give_span(const struct call *call, struct span text, datum *out)
{
	return give(out, datum_from_text(call->arena, text.data, text.size));
}

static struct span skip_bytes(struct span text, size_t size)
{
	return (struct span){(const char *)text.data + size, text.size - size};
}

/* A count of less than none is none. */
static struct span first_characters(struct span text, int64_t count)
{
	return (struct span){text.data, text_prefix_size(text, (uint64_t)MAX(count, 0))};
}

static struct span skip_characters(struct span text, int64_t count)
{
	return skip_bytes(text, first_characters(text, count).size);
}

/* Where `part` starts, in bytes, or -1. */
static ptrdiff_t find(struct span text, struct span part)
{
	const char *found = memmem(text.data, text.size, part.data, part.size);

	return found ? found - (const char *)text.data : -1;
}

/* Adds to the result, which stops growing once it is too long. */
static int append(const struct call *call, struct span text)
{
	TRY(text_check_size(call->scratch->size + text.size, call->err));
	buffer_append(call->scratch, text.data, text.size);
	return 0;
}

ROW_KERNEL(character_length)
{
	return give(out, (datum)text_length(datum_to_text(in)));
}

/* The variant is the number of units in a byte. */
ROW_KERNEL(byte_length)
{
	return give(out, (datum)datum_to_text(in).size * call->variant);
}

BOUNDS_RULE(length_bounds)
{
	bounds_narrow(out, 0, in->has_boxed ? BLOB_SIZE_MAX : TEXT_INLINE_MAX, 1);
}

enum letter_case {
	LOWER_CASE,
	UPPER_CASE,
	TITLE_CASE,
};

ROW_KERNEL(change_case)
{
	TRY(append(call, datum_to_text(in)));

	char *text = (char *)call->scratch->data;

	for (size_t i = 0; i < call->scratch->size; i++) {
		bool upper = call->variant == TITLE_CASE ? !i || !g_ascii_isalnum(text[i - 1])
							 : call->variant;

		text[i] = upper ? g_ascii_toupper(text[i]) : g_ascii_tolower(text[i]);
	}
	return give_scratch(call, out);
}

ROW_KERNEL(join)
{
	TRY(append(call, datum_to_text(&in[0])));
	TRY(append(call, datum_to_text(&in[1])));
	return give_scratch(call, out);
}

/* Skips NULLs. The variant is 1 if the first argument is a separator. */
ROW_KERNEL(concatenate)
{
	bool separates = false;

	if (call->variant && call->is_null[0])
		return RESULT_NULL;
	for (size_t i = (size_t)call->variant; i < call->expr->argument_count; i++) {
		if (call->is_null[i])
			continue;
		TRY(append(call, separates ? datum_to_text(in) : (struct span){0}));
		value_format(call_argument_type(call, i), in[i], call->context->zone,
			     call->scratch);
		separates = call->variant;
	}
	return give_scratch(call, out);
}

#define negative_length_error(call)                                                                \
	error_sql((call)->err, "22011", "negative substring length not allowed")

ROW_KERNEL(substring)
{
	struct span text = datum_to_text(in);

	if (call->expr->argument_count == 3) {
		if (in[2] < 0)
			return negative_length_error(call);
		text = first_characters(text, in[1] + in[2] - 1);
	}
	return give_span(call, skip_characters(text, in[1] - 1), out);
}

/* A negative count is of the characters to leave out. */
ROW_KERNEL(left_part)
{
	struct span text = datum_to_text(in);

	return give_span(
		call, first_characters(text, in[1] < 0 ? (datum)text_length(text) + in[1] : in[1]),
		out);
}

ROW_KERNEL(right_part)
{
	struct span text = datum_to_text(in);

	return give_span(
		call, skip_characters(text, in[1] < 0 ? -in[1] : (datum)text_length(text) - in[1]),
		out);
}

ROW_KERNEL(position)
{
	struct span text = datum_to_text(in);
	ptrdiff_t at = find(text, datum_to_text(&in[1]));

	return give(out, at < 0 ? 0 : (datum)text_length((struct span){text.data, (size_t)at}) + 1);
}

ROW_KERNEL(starts_with)
{
	struct span text = datum_to_text(in);
	struct span prefix = datum_to_text(&in[1]);

	return give(out, text.size >= prefix.size && !memcmp(text.data, prefix.data, prefix.size));
}

/* Looking each character up in a list takes the product of their lengths. */
static int check_lookups(const struct call *call, struct span text, struct span list)
{
	if (text.size * list.size <= TEXT_STEPS_MAX)
		return 0;
	return error_set(call->err, -E2BIG, "the arguments of %s are too long",
			 expr_call_name(call->expr));
}

enum side {
	LEFT_SIDE = 1,
	RIGHT_SIDE = 2,
};

static struct span last_character(struct span text)
{
	size_t start = text.size - 1;

	while (utf8_is_continuation(((const uint8_t *)text.data)[start]))
		start--;
	return skip_bytes(text, start);
}

ROW_KERNEL(trim)
{
	struct span text = datum_to_text(in);
	struct span unwanted =
		call->expr->argument_count > 1 ? datum_to_text(&in[1]) : (struct span){" ", 1};

	TRY(check_lookups(call, text, unwanted));
	while (call->variant & LEFT_SIDE && text.size &&
	       find(unwanted, first_characters(text, 1)) >= 0)
		text = skip_characters(text, 1);
	while (call->variant & RIGHT_SIDE && text.size && find(unwanted, last_character(text)) >= 0)
		text.size -= last_character(text).size;
	return give_span(call, text, out);
}

ROW_KERNEL(pad)
{
	struct span text = first_characters(datum_to_text(in), in[1]);
	struct span filler =
		call->expr->argument_count > 2 ? datum_to_text(&in[2]) : (struct span){" ", 1};
	int64_t filler_length = (int64_t)text_length(filler);

	if (call->variant == RIGHT_SIDE)
		TRY(append(call, text));
	for (int64_t left = in[1] - (int64_t)text_length(text); filler.size && left > 0;
	     left -= filler_length)
		TRY(append(call, first_characters(filler, left)));
	if (call->variant == LEFT_SIDE)
		TRY(append(call, text));
	return give_scratch(call, out);
}

ROW_KERNEL(repeat)
{
	struct span text = datum_to_text(in);

	TRY(text_check_size(text.size * (uint64_t)MAX(in[1], 0), call->err));
	for (int64_t i = 0; text.size && i < in[1]; i++)
		buffer_append(call->scratch, text.data, text.size);
	return give_scratch(call, out);
}

ROW_KERNEL(reverse)
{
	for (struct span text = datum_to_text(in); text.size;
	     text.size -= last_character(text).size)
		TRY(append(call, last_character(text)));
	return give_scratch(call, out);
}

/* Takes the text up to the next delimiter. Returns false if that was the last field. */
static bool next_field(struct span *text, struct span delimiter, struct span *field)
{
	ptrdiff_t at = delimiter.size ? find(*text, delimiter) : -1;

	*field = (struct span){text->data, at < 0 ? text->size : (size_t)at};
	*text = skip_bytes(*text, field->size + (at < 0 ? 0 : delimiter.size));
	return at >= 0;
}

ROW_KERNEL(replace)
{
	struct span text = datum_to_text(in);
	struct span field;

	while (next_field(&text, datum_to_text(&in[1]), &field)) {
		TRY(append(call, field));
		TRY(append(call, datum_to_text(&in[2])));
	}
	TRY(append(call, field));
	return give_scratch(call, out);
}

/* A negative position counts from the end. */
ROW_KERNEL(split_part)
{
	struct span text = datum_to_text(in);
	struct span delimiter = datum_to_text(&in[1]);
	struct span field = {0};
	int64_t wanted = in[2];

	if (!wanted)
		return error_sql(call->err, "22023", "field position must not be zero");
	if (wanted < 0) {
		wanted += 2;
		for (struct span rest = text; next_field(&rest, delimiter, &field);)
			wanted++;
	}
	for (bool more = true; more && wanted > 0; wanted--) {
		more = next_field(&text, delimiter, &field);
		if (wanted == 1)
			return give_span(call, field, out);
	}
	return give(out, 0);
}

ROW_KERNEL(translate)
{
	struct span text = datum_to_text(in);
	struct span from = datum_to_text(&in[1]);

	TRY(check_lookups(call, text, from));
	for (; text.size; text = skip_characters(text, 1)) {
		struct span character = first_characters(text, 1);
		ptrdiff_t at = find(from, character);

		if (at >= 0) {
			int64_t before = (int64_t)text_length((struct span){from.data, (size_t)at});

			character =
				first_characters(skip_characters(datum_to_text(&in[2]), before), 1);
		}
		TRY(append(call, character));
	}
	return give_scratch(call, out);
}

ROW_KERNEL(code_point)
{
	struct span text = datum_to_text(in);

	return give(out, text.size ? g_utf8_get_char(text.data) : 0);
}

ROW_KERNEL(character)
{
	char bytes[sizeof(datum)];

	if (in[0] <= 0 || !g_unichar_validate((gunichar)in[0]))
		return error_sql(call->err, in[0] < 0 ? "22023" : "54000",
				 "%" PRId64 " is not a character that text can hold", in[0]);
	return give_span(
		call, (struct span){bytes, (size_t)g_unichar_to_utf8((gunichar)in[0], bytes)}, out);
}

ROW_KERNEL(md5)
{
	struct span text = datum_to_text(in);
	g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_MD5, text.data, text.size);

	return give_span(call, (struct span){digest, strlen(digest)}, out);
}

ROW_KERNEL(hexadecimal)
{
	buffer_printf(call->scratch, "%" PRIx64,
		      call_argument_type(call, 0) == TYPE_INT4 ? (uint32_t)in[0] : (uint64_t)in[0]);
	return give_scratch(call, out);
}

// clang-format off
/* From text, and perhaps more, to text. */
#define EDIT(name, kernel, ...) FUNCTION(name, kernel, TYPE_TEXT, TYPE_TEXT, ##__VA_ARGS__)
#define LENGTH(name, kernel) FUNCTION(name, kernel, TYPE_INT4, TYPE_TEXT), .bounds = length_bounds
#define TRIMS(name, sides)                                                                         \
	{EDIT(name, trim), .variant = (sides)},                                                    \
	{EDIT(name, trim, TYPE_TEXT), .variant = (sides)}
#define PADS(name, side)                                                                           \
	{EDIT(name, pad, TYPE_INT4), .variant = (side)},                                           \
	{EDIT(name, pad, TYPE_INT4, TYPE_TEXT), .variant = (side)}
// clang-format on

const struct function text_functions[] = {
	{LENGTH("length", character_length)},
	{LENGTH("char_length", character_length)},
	{LENGTH("character_length", character_length)},
	{LENGTH("octet_length", byte_length), .variant = 1},
	{FUNCTION("bit_length", byte_length, TYPE_INT4, TYPE_TEXT), .variant = 8},
	{EDIT("lower", change_case), .variant = LOWER_CASE},
	{EDIT("upper", change_case), .variant = UPPER_CASE},
	{EDIT("initcap", change_case), .variant = TITLE_CASE},
	{EDIT("||", join, TYPE_TEXT)},
	{FUNCTION("concat", concatenate, TYPE_TEXT, TYPE_ANY), .is_variadic = true,
	 .takes_nulls = true},
	{EDIT("concat_ws", concatenate, TYPE_ANY), .variant = 1, .is_variadic = true,
	 .takes_nulls = true, .gives_nulls = true},
	{EDIT("substr", substring, TYPE_INT4)},
	{EDIT("substr", substring, TYPE_INT4, TYPE_INT4)},
	{EDIT("substring", substring, TYPE_INT4)},
	{EDIT("substring", substring, TYPE_INT4, TYPE_INT4)},
	{EDIT("substring", NULL, TYPE_TEXT)},
	{EDIT("substring", NULL, TYPE_TEXT, TYPE_TEXT)},
	{EDIT("left", left_part, TYPE_INT4)},
	{EDIT("right", right_part, TYPE_INT4)},
	{FUNCTION("position", position, TYPE_INT4, TYPE_TEXT, TYPE_TEXT)},
	{FUNCTION("strpos", position, TYPE_INT4, TYPE_TEXT, TYPE_TEXT)},
	{FUNCTION("starts_with", starts_with, TYPE_BOOL, TYPE_TEXT, TYPE_TEXT)},
	{FUNCTION("^@", starts_with, TYPE_BOOL, TYPE_TEXT, TYPE_TEXT)},
	TRIMS("btrim", LEFT_SIDE | RIGHT_SIDE),
	TRIMS("ltrim", LEFT_SIDE),
	TRIMS("rtrim", RIGHT_SIDE),
	PADS("lpad", LEFT_SIDE),
	PADS("rpad", RIGHT_SIDE),
	{EDIT("repeat", repeat, TYPE_INT4)},
	{EDIT("reverse", reverse)},
	{EDIT("replace", replace, TYPE_TEXT, TYPE_TEXT)},
	{EDIT("split_part", split_part, TYPE_TEXT, TYPE_INT4)},
	{EDIT("translate", translate, TYPE_TEXT, TYPE_TEXT)},
	{EDIT("md5", md5)},
	{FUNCTION("ascii", code_point, TYPE_INT4, TYPE_TEXT)},
	{FUNCTION("chr", character, TYPE_TEXT, TYPE_INT4)},
	{FUNCTION("to_hex", hexadecimal, TYPE_TEXT, TYPE_INT4)},
	{FUNCTION("to_hex", hexadecimal, TYPE_TEXT, TYPE_INT8)},
	{0},
};
