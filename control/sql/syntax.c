/* Calls libpg_query, as a rule on one thread of its own: the library needs a deep stack, and uses
 * up one of the process's few thread keys for each thread that calls it. */
#include <glib.h>
#include <pg_query.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "control/sql/tree.h"

/* A term of a sum takes under 2 KiB of it, which leaves wide room for dearer levels. */
#define PARSER_STACK_SIZE (64 * KIB * SQL_DEPTH_MAX)

/* Text of this size has too few tokens to reach a limit, or to need much of a stack. */
#define SHORT_TEXT_SIZE (SQL_DEPTH_MAX / 2)

/* The most that was measured, of the library and of the copy of its result together. */
#define SCANNER_BYTES_PER_TOKEN 100
#define PARSER_BYTES_PER_TOKEN 400

struct request {
	int (*run)(struct request *request);
	const char *text;
	struct arena *arena;
	struct syntax *syntax;
	size_t token_count;
	GArray *spans;
	struct error *err;
	int rc;
	sem_t done;
};

static void *serve_requests(void *queue)
{
	for (;;) {
		struct request *request = g_async_queue_pop(queue);

		request->rc = request->run(request);
		sem_post(&request->done);
	}
	return NULL;
}

static void *start_parser(void *unused)
{
	GAsyncQueue *queue = g_async_queue_new();
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t signals;

	(void)unused;
	sigfillset(&signals);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PARSER_STACK_SIZE);
	pthread_attr_setsigmask_np(&attributes, &signals);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	if (pthread_create(&thread, &attributes, serve_requests, queue) != 0)
		g_error("cannot start the parser's thread");
	pthread_attr_destroy(&attributes);
	return queue;
}

static bool is_short(const char *text)
{
	return strnlen(text, SHORT_TEXT_SIZE + 1) <= SHORT_TEXT_SIZE;
}

static int run_on_parser(struct request *request)
{
	static GOnce started = G_ONCE_INIT;

	/* There is only one first thread, so it costs one key to spare it the hand-over. */
	if (is_short(request->text) && gettid() == getpid())
		return request->run(request);
	sem_init(&request->done, 0, 0);
	g_async_queue_push(g_once(&started, start_parser, NULL), request);
	while (sem_wait(&request->done) != 0)
		continue; /* a signal came */
	sem_destroy(&request->done);
	return request->rc;
}

/* The library gives no SQLSTATE, and counts its position in characters. */
static int word_failure(const struct request *request, const PgQueryError *failure)
{
	const char *sqlstate = "42601";

	if (g_str_has_prefix(failure->message, "invalid byte sequence"))
		sqlstate = "22021";
	else if (!strstr(failure->message, " at or near ") &&
		 (strstr(failure->message, "implemented") || strstr(failure->message, "supported")))
		sqlstate = SQLSTATE_UNSUPPORTED;
	error_word_sql(request->err, sqlstate, "%s", failure->message);
	if (failure->cursorpos > 0) {
		glong offset = MIN(failure->cursorpos - 1, g_utf8_strlen(request->text, -1));

		request->err->position =
			g_utf8_offset_to_pointer(request->text, offset) - request->text + 1;
	}
	return -EINVAL;
}

static int check_encoding(struct span text, struct error *err)
{
	const char *bad;

	if (g_utf8_validate_len(text.data, text.size, &bad))
		return 0;
	return error_sql(err, "22021", "invalid byte sequence for encoding \"UTF8\": 0x%02x",
			 (uint8_t)*bad);
}

/* Skips spaces, semicolons and comments, which the scanner has found to be whole. */
static const char *skip_blanks(const char *text)
{
	for (unsigned comments = 0; *text; text++) {
		if (text[0] == '/' && text[1] == '*') {
			comments++;
			text++;
		} else if (comments && text[0] == '*' && text[1] == '/') {
			comments--;
			text++;
		} else if (!comments && text[0] == '-' && text[1] == '-') {
			text += strcspn(text, "\r\n") - 1;
		} else if (!comments && !strchr(" \t\n\r\f;", *text)) {
			break;
		}
	}
	return text;
}

static void add_span(GArray *spans, const char *start, const char *end)
{
	start = skip_blanks(start);
	if (start < end)
		g_array_append_val(spans, ((struct span){start, end - start}));
}

/* The library leaves out text that has no key word or an open bracket. Such text stays with the
 * statement after it, or stands last, so that it is reported. */
static int split(struct request *request)
{
	PgQuerySplitResult found = pg_query_split_with_scanner(request->text);
	const char *rest = request->text;
	int rc = found.error ? word_failure(request, found.error) : 0;

	for (int i = 0; rc == 0 && i < found.n_stmts; i++) {
		const char *end =
			request->text + found.stmts[i]->stmt_location + found.stmts[i]->stmt_len;

		add_span(request->spans, rest, end);
		rest = end;
	}
	if (rc == 0)
		add_span(request->spans, rest, rest + strlen(rest));
	if (found.error)
		found.n_stmts = 0;
	pg_query_free_split_result(found);
	return rc;
}

int sql_split(const char *script, struct span **statements, size_t *count, struct error *err)
{
	struct request request = {.run = split, .text = script, .err = err};

	TRY(check_encoding((struct span){script, strlen(script)}, err));
	request.spans = g_array_new(false, false, sizeof(struct span));
	int rc = run_on_parser(&request);

	*count = request.spans->len;
	*statements = (struct span *)g_array_free(request.spans, rc < 0);
	return rc;
}

static void *allocate(void *arena, size_t size)
{
	return arena_alloc(arena, size);
}

static void release(void *arena, void *block)
{
	(void)arena;
	(void)block;
}

static int scan_tokens(struct request *request)
{
	PgQueryScanResult scanned = pg_query_scan(request->text);
	struct arena arena = {0};
	ProtobufCAllocator allocator = {allocate, release, &arena};
	int rc;

	if (scanned.error) {
		rc = word_failure(request, scanned.error);
	} else {
		const PgQuery__ScanResult *scan = pg_query__scan_result__unpack(
			&allocator, scanned.pbuf.len, (uint8_t *)scanned.pbuf.data);

		request->token_count = scan->n_tokens;
		rc = tokens_check(scan, request->text, &request->syntax->parameter_count,
				  request->err);
	}
	arena_free(&arena);
	pg_query_free_scan_result(scanned);
	return rc;
}

static int unpack_tree(struct request *request, PgQueryProtobuf packed)
{
	ProtobufCAllocator allocator = {allocate, release, request->arena};
	PgQuery__ParseResult *tree =
		pg_query__parse_result__unpack(&allocator, packed.len, (uint8_t *)packed.data);

	if (tree->n_stmts > 1)
		return error_sql(request->err, "42601",
				 "cannot insert multiple commands into a prepared statement");
	if (tree->n_stmts)
		request->syntax->statement = tree->stmts[0]->stmt;
	return 0;
}

static int parse_tokens(struct request *request)
{
	PgQueryProtobufParseResult parsed = pg_query_parse_protobuf(request->text);
	int rc = parsed.error ? word_failure(request, parsed.error)
			      : unpack_tree(request, parsed.parse_tree);

	pg_query_free_protobuf_parse_result(parsed);
	return rc;
}

/* No text has more tokens than words and marks. */
static size_t count_words_and_marks(const char *text)
{
	size_t count = 0;

	for (bool in_word = false; *text; in_word = g_ascii_isalnum(*text), text++)
		count += g_ascii_isalnum(*text) ? !in_word : !g_ascii_isspace(*text);
	return count;
}

/* The library allocates as it likes, so the budget is charged beforehand for what it may take. */
static int run_charged(struct request *request, int (*step)(struct request *), size_t size)
{
	budget_charge(request->arena->budget, size);

	int rc = budget_check(request->arena->budget, request->err) ?: step(request);

	budget_refund(request->arena->budget, size);
	return rc;
}

static int parse(struct request *request)
{
	request->token_count = count_words_and_marks(request->text);
	/* The scan only enforces the limits and counts the parameters. */
	if (!is_short(request->text) || strchr(request->text, '$'))
		TRY(run_charged(request, scan_tokens,
				request->token_count * SCANNER_BYTES_PER_TOKEN));
	return run_charged(request, parse_tokens, request->token_count * PARSER_BYTES_PER_TOKEN);
}

int sql_parse(struct span text, struct arena *arena, const struct syntax **syntax,
	      struct error *err)
{
	struct request request = {.run = parse, .arena = arena, .err = err};

	if (text.size > SQL_SIZE_MAX)
		return error_set(err, -E2BIG, "the statement has %zu bytes; the limit is %zu",
				 text.size, SQL_SIZE_MAX);
	TRY(check_encoding(text, err));
	request.text = arena_printf(arena, "%.*s", (int)text.size, (const char *)text.data);
	*syntax = request.syntax = ARENA_NEW(arena, struct syntax, 1);
	request.syntax->text = request.text;
	return run_on_parser(&request);
}

size_t syntax_parameter_count(const struct syntax *syntax)
{
	return syntax->parameter_count;
}
