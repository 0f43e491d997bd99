#include "tools/cli/load_options.h"

#include <glib.h>

enum {
	OPTION_MAX_ERRORS = 256,
	OPTION_REJECTS,
	OPTION_FORCE,
	OPTION_FORMAT,
	OPTION_DELIMITER,
	OPTION_ENCODING,
	OPTION_NULL,
	OPTION_DATE_ORDER,
	OPTION_DECIMAL_COMMA,
	OPTION_SKIP_UNKNOWN_COLUMNS,
	OPTION_KEEP_EMPTY_ROWS,
};

static const struct argp_option known_options[] = {
	{"max-errors", OPTION_MAX_ERRORS, "N", 0, "Skip up to N bad rows (default 0)"},
	{"rejects", OPTION_REJECTS, "FILE", 0, "Write the skipped rows here, under their header"},
	{"force", OPTION_FORCE, NULL, 0, "Load even the content that the table already has"},
	{"format", OPTION_FORMAT, "plain|packets|netflow", 0,
	 "Keep a text file's own field names, or say what rows a capture gives"},
	{"delimiter", OPTION_DELIMITER, "CHAR", 0, "By default a comma, tab, semicolon or bar"},
	{"encoding", OPTION_ENCODING, "NAME", 0, "For files that are not UTF-8 and have no mark"},
	{"null", OPTION_NULL, "TEXT", 0, "Read TEXT as NULL, as an empty field is"},
	{"date-order", OPTION_DATE_ORDER, "dmy|mdy", 0, "How to read dates such as 01/02/2026"},
	{"decimal-comma", OPTION_DECIMAL_COMMA, NULL, 0, "Read 1,5 as one and a half"},
	{"skip-unknown-columns", OPTION_SKIP_UNKNOWN_COLUMNS, NULL, 0,
	 "Leave out the fields that the table has no column for"},
	{"keep-empty-rows", OPTION_KEEP_EMPTY_ROWS, NULL, 0, "Load rows of empty fields as NULLs"},
	{0},
};

static char parse_delimiter(const struct argp_state *state, const char *text)
{
	if (strcmp(text, "\\t") == 0 || strcmp(text, "tab") == 0)
		return '\t';
	if (strlen(text) != 1 || strchr("\"\r\n", *text) || *text & 0x80)
		argp_error(state,
			   "--delimiter takes \"tab\" or one ASCII character, not a quote or "
			   "a line end");
	return *text;
}

static enum date_order parse_date_order(const struct argp_state *state, const char *text)
{
	if (g_ascii_strcasecmp(text, "dmy") == 0)
		return DATE_ORDER_DAY_FIRST;
	if (g_ascii_strcasecmp(text, "mdy") != 0)
		argp_error(state, "--date-order takes dmy or mdy");
	return DATE_ORDER_MONTH_FIRST;
}

static enum file_format parse_format(const struct argp_state *state, const char *text)
{
	static const char *const names[] = {
		[FILE_PLAIN] = "plain", [FILE_PACKETS] = "packets", [FILE_NETFLOW] = "netflow"};

	for (enum file_format format = FILE_PLAIN; format < COUNT_OF(names); format++)
		if (strcmp(text, names[format]) == 0)
			return format;
	argp_error(state, "--format takes plain, packets or netflow; other formats are told by "
			  "their content");
	return FILE_ANY;
}

static void check_whole(const struct argp_state *state, const struct load_options *options)
{
	if (!options->target.folder && !options->target.url)
		argp_error(state, "--db or --connect is needed");
	if (options->path_count == 0)
		argp_error(state, "a table and at least one file are needed (- is standard input)");
	if (options->rejects && options->max_errors == 0)
		argp_error(state,
			   "--rejects needs --max-errors, since no row is skipped without it");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct load_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->target;
		state->child_inputs[1] = &options->resources;
		break;
	case OPTION_MAX_ERRORS:
		options->max_errors = option_number(state, "--max-errors", text, 0, UINT64_MAX);
		break;
	case OPTION_REJECTS:
		options->rejects = text;
		break;
	case OPTION_FORCE:
		options->forces = true;
		break;
	case OPTION_FORMAT:
		options->reading.format = parse_format(state, text);
		break;
	case OPTION_DELIMITER:
		options->reading.delimiter = parse_delimiter(state, text);
		break;
	case OPTION_ENCODING:
		options->reading.encoding = text;
		break;
	case OPTION_NULL:
		options->reading.null = text;
		break;
	case OPTION_DATE_ORDER:
		options->reading.date_order = parse_date_order(state, text);
		break;
	case OPTION_DECIMAL_COMMA:
		options->reading.decimal_comma = true;
		break;
	case OPTION_SKIP_UNKNOWN_COLUMNS:
		options->reading.skip_unknown_columns = true;
		break;
	case OPTION_KEEP_EMPTY_ROWS:
		options->reading.keep_empty_rows = true;
		break;
	case ARGP_KEY_ARGS:
		options->table = option_table(state, state->argv[state->next]);
		options->paths = state->argv + state->next + 1;
		options->path_count = (size_t)(state->argc - state->next - 1);
		break;
	case ARGP_KEY_END:
		check_whole(state, options);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

void load_options_parse(int argc, char **argv, struct load_options *options)
{
	static const struct argp_child children[] = {{&target_argp}, {&resources_argp}, {0}};
	static const struct argp argp = {
		known_options, parse_option, "TABLE FILE...",

		"Loads files into a table, all or nothing.\v"
		"It reads Zeek conn logs, Suricata EVE, nfdump CSV, Argus binetflow, SiLK rwcut, "
		"AWS VPC flow logs, captures of packets or of NetFlow and IPFIX, and any CSV, TSV "
		"or JSON Lines; plain, gzip or zstd. A missing table is made from the first file. "
		"A FILE may be a folder, or - for standard input.",
		children};

	*options = (struct load_options){0};
	argp_parse(&argp, argc, argv, 0, NULL, options);
}
