#include "weir/dataplane/expr/key.h"

#include "dataplane/expr/function.h"
#include "dataplane/expr/node.h"
#include "weir/dataplane/expr/build.h"

/* A cast to text that keeps all values apart. */
static bool is_spelling(const struct expr *key)
{
	return is_call_of(key, "cast") && type_is_text(key->type) &&
	       type_is_canonical(key->arguments[0]->type);
}

/* The call of set_masklen() that gives the key its mask, if the key is such a network. */
static const struct expr *masking_of(const struct expr *key)
{
	const struct expr *masking = key;

	if (key->type != TYPE_CIDR)
		return NULL;
	if (is_call_of(key, "network") || is_call_of(key, "cast"))
		masking = key->arguments[0];
	return is_call_of(masking, "set_masklen") ? masking : NULL;
}

size_t key_split(struct arena *arena, const struct expr *key, const struct expr **parts)
{
	const struct expr *masking = masking_of(key);

	if (!masking) {
		parts[0] = is_spelling(key) ? key->arguments[0] : expr_canonical(arena, key);
		return 1;
	}
	parts[0] = node_call(arena, "network address", masking->type, masking->arguments, 2);
	parts[1] = node_call(arena, "network length", TYPE_INT4, masking->arguments, 2);
	return 2;
}

const struct expr *key_join(struct arena *arena, const struct expr *key,
			    const struct expr *const *parts)
{
	const struct expr *masking = masking_of(key);

	if (!masking)
		return is_spelling(key) ? expr_with_arguments(arena, key, parts) : parts[0];

	const struct expr *masked = expr_with_arguments(arena, masking, parts);

	return masking == key ? masked : expr_with_arguments(arena, key, &masked);
}
