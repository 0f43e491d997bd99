#include "control/standing/wanted.h"

/* Testing more conditions than this would cost more than storing the groups. */
#define CONDITIONS_MAX 256

struct renumbering {
	struct arena *arena;
	const uint32_t *columns;
};

static const struct expr *renumber(void *context, const struct expr *expr)
{
	const struct renumbering *renumbering = context;

	if (expr->kind != EXPR_COLUMN)
		return NULL;
	return expr_column(renumbering->arena, expr->type, renumbering->columns[expr->index]);
}

struct span wanted_encode(const struct expr *having, const uint32_t *columns, struct arena *arena)
{
	struct buffer bytes = {0};

	if (!having)
		return (struct span){0};
	expr_encode(expr_rewrite(arena, having, renumber, &(struct renumbering){arena, columns}),
		    &bytes);

	struct span kept = {arena_copy(arena, bytes.data, bytes.size), bytes.size};

	buffer_free(&bytes);
	return kept;
}

int wanted_find(struct catalog_snapshot *snapshot, const struct ledger *ledger,
		const struct expr **wanted)
{
	const struct expr_builder *build = &ledger->build;
	const struct query *groups = ledger->panes.groups;
	struct span *stored;
	size_t count;

	*wanted = NULL;
	TRY(catalog_list_wanted(snapshot, ledger->entry.id, build->arena, &stored, &count,
				build->err));
	if (!count || count > CONDITIONS_MAX || !stored[0].size)
		return 0;

	const struct expr **conditions = EXPRS_NEW(build->arena, count);

	for (size_t i = 0; i < count; i++)
		TRY(expr_decode(stored[i], &(struct expr_inputs){groups->width, groups->types},
				build->arena, &conditions[i], build->err));
	return build_form(build, EXPR_OR, conditions, count, wanted);
}
