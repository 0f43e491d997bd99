/* Reading the units and zones that date and time functions are given. */
#include "dataplane/expr/moment.h"

#include "weir/storage/types/text.h"

static void word_unit(const struct call *call, datum name, const char *sqlstate,
		      const char *problem)
{
	struct span text = datum_to_text(&name);

	error_word_sql(call->err, sqlstate, "unit \"%.*s\" not %s for type %s",
		       (int)text_prefix_size(text, 64), (const char *)text.data, problem,
		       type_name(call_argument_type(call, 1)));
}

int unit_not_supported(const struct call *call, datum name)
{
	word_unit(call, name, SQLSTATE_UNSUPPORTED, "supported");
	return -ENOTSUP;
}

int call_unit(struct call *call, datum name, enum time_unit *unit)
{
	*unit = call->last_unit.unit;
	if (call->last_unit.is_set && call->last_unit.name == name)
		return 0;
	if (!time_unit_find(datum_to_text(&name), unit)) {
		word_unit(call, name, "22023", "recognized");
		return -EINVAL;
	}
	call->last_unit = (typeof(call->last_unit)){true, name, *unit};
	return 0;
}

int call_zone(struct call *call, datum name, const struct zone **zone)
{
	*zone = call->last_zone.zone;
	if (call->last_zone.is_set && call->last_zone.name == name)
		return 0;
	TRY(zone_find_in_value(datum_to_text(&name), zone, call->err));
	call->last_zone = (typeof(call->last_zone)){true, name, *zone};
	return 0;
}

bool constant_unit(const struct call *call, enum time_unit *unit)
{
	const struct expr *name = call->expr->arguments[0];

	return name->kind == EXPR_CONSTANT && time_unit_find(datum_to_text(&name->value), unit);
}
