/* Judges from a statement's tokens how deep its tree can be. The parser recurses once for each
 * level and has no limit of its own, and 1+1+1+... is as deep as it is long. */
#include <stdlib.h>

#include "control/sql/tree.h"

#define TOKEN(name) PG_QUERY__TOKEN__##name
#define PARAMETERS_MAX 65535

/* What lies between a pair of brackets, or between CASE and END: a list of items. */
struct level {
	bool is_case;
	unsigned links;	   /* joins and set operations, whose chains run across items */
	unsigned deepest;  /* of the items that have ended */
	unsigned steps;	   /* the present item's operators and key words */
	unsigned inner;	   /* the present item's deepest brackets */
	unsigned betweens; /* whose AND has yet to come */
};

struct gauge {
	struct level levels[SQL_DEPTH_MAX + 2];
	size_t open;
};

static unsigned level_depth(const struct level *level)
{
	return level->links + MAX(level->deepest, level->steps + level->inner);
}

static void end_item(struct level *level)
{
	level->deepest = MAX(level->deepest, level->steps + level->inner);
	level->steps = level->inner = 0;
}

static void close_level(struct gauge *gauge)
{
	if (!gauge->open)
		return;
	unsigned depth = level_depth(&gauge->levels[gauge->open--]) + 1;
	struct level *outer = &gauge->levels[gauge->open];

	outer->inner = MAX(outer->inner, depth);
}

static void gauge_token(struct gauge *gauge, PgQuery__Token token)
{
	struct level *level = &gauge->levels[gauge->open];

	switch (token) {
	case TOKEN(IDENT):
	case TOKEN(ICONST):
	case TOKEN(FCONST):
	case TOKEN(SCONST):
	case TOKEN(PARAM):
	case TOKEN(ASCII_46):
		break;
	case TOKEN(ASCII_40):
	case TOKEN(ASCII_91):
	case TOKEN(CASE):
		gauge->levels[++gauge->open] = (struct level){.is_case = token == TOKEN(CASE)};
		break;
	case TOKEN(END_P):
		if (level->is_case)
			close_level(gauge);
		break;
	case TOKEN(ASCII_41):
	case TOKEN(ASCII_93):
		/* A CASE that is still open was a column's label. */
		while (gauge->levels[gauge->open].is_case)
			close_level(gauge);
		close_level(gauge);
		break;
	case TOKEN(UNION):
	case TOKEN(INTERSECT):
	case TOKEN(EXCEPT):
	case TOKEN(JOIN):
		level->links++;
		end_item(level);
		break;
	case TOKEN(BETWEEN):
		level->betweens++;
		level->steps++;
		break;
	case TOKEN(AND):
		if (level->betweens)
			level->betweens--;
		else
			end_item(level);
		break;
	case TOKEN(OR):
	case TOKEN(WHEN):
	case TOKEN(ASCII_44):
	case TOKEN(ASCII_59):
		end_item(level);
		break;
	default:
		level->steps++;
	}
}

static bool gauge_is_past_limit(const struct gauge *gauge)
{
	return gauge->open + level_depth(&gauge->levels[gauge->open]) > SQL_DEPTH_MAX;
}

int tokens_check(const PgQuery__ScanResult *scan, const char *text, size_t *parameter_count,
		 struct error *err)
{
	struct gauge gauge;
	bool is_name = false;

	if (scan->n_tokens > SQL_TOKENS_MAX)
		return error_set(err, -E2BIG, "the statement has %zu tokens; the limit is %d",
				 scan->n_tokens, SQL_TOKENS_MAX);
	gauge.levels[0] = (struct level){0};
	gauge.open = *parameter_count = 0;
	for (size_t i = 0; i < scan->n_tokens; i++) {
		const PgQuery__ScanToken *token = scan->tokens[i];

		if (token->token == TOKEN(SQL_COMMENT) || token->token == TOKEN(C_COMMENT))
			continue;
		if (token->token == TOKEN(PARAM))
			*parameter_count =
				MAX(*parameter_count, strtoul(text + token->start + 1, NULL, 10));
		/* After a dot or AS, any key word is a name. */
		is_name = is_name && token->keyword_kind != PG_QUERY__KEYWORD_KIND__NO_KEYWORD;
		gauge_token(&gauge, is_name ? TOKEN(IDENT) : token->token);
		is_name =
			!is_name && (token->token == TOKEN(ASCII_46) || token->token == TOKEN(AS));
		if (gauge_is_past_limit(&gauge))
			return error_sql(err, "54001", "the statement is more than %d levels deep",
					 SQL_DEPTH_MAX);
	}
	if (*parameter_count > PARAMETERS_MAX)
		return error_set(err, -E2BIG, "a statement may have at most %d parameters",
				 PARAMETERS_MAX);
	return 0;
}
