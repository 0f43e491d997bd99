/* Tests of whether one network lies within another: <<, <<=, >>, >>= and &&. A test may have
 * several right operands, and then holds if it does for any of them. */
#include "dataplane/expr/function.h"
#include "weir/storage/types/inet.h"

/* A test's variant is the set of ways in which the left mask may compare. */
enum mask_order {
	SHORTER = 1,
	AS_LONG = 2,
	LONGER = 4,
};

/* The hosts of one family that pass the test against a constant. */
struct hosts {
	unsigned __int128 first;
	unsigned __int128 last; /* less than `first` if there are none */
};

static bool masks_suit(int orders, struct inet left, struct inet right)
{
	return orders & AS_LONG << 1 >> (1 - THREE_WAY(left.mask_length, right.mask_length));
}

static bool passes(int orders, struct inet left, struct inet right)
{
	return masks_suit(orders, left, right) && inet_overlaps(left, right);
}

ROW_KERNEL(contains)
{
	bool any = false;

	for (size_t i = 1; i < call->expr->argument_count; i++)
		any |= passes(call->variant, datum_to_inet(in[0]), datum_to_inet(in[i]));
	return give(out, any);
}

/* The constant is operand number `at`. */
static struct hosts passing_hosts(const struct call *call, size_t at, datum constant,
				  unsigned width)
{
	struct inet network = inet_network_of(datum_to_inet(constant));
	struct inet host = {0, width, width};

	if (network.width != width ||
	    !masks_suit(call->variant, at ? host : network, at ? network : host))
		return (struct hosts){1, 0};
	return (struct hosts){network.address, network.address | inet_host_mask(network)};
}

WEIR_INLINE void mark_inline(struct hosts passing, const datum *values, size_t rows,
			     datum *restrict out)
{
	datum before = (datum)passing.first - 1;
	datum after = (datum)passing.last + 1;

	for (size_t row = 0; passing.first <= passing.last && row < rows; row++)
		out[row] |= (values[row] > before) & (values[row] < after);
}

/* For a value with a mask. */
static bool passes_any(const struct call *call, size_t varying, struct inet value)
{
	bool any = false;

	for (size_t at = 0; at < call->expr->argument_count; at++) {
		struct inet constant = datum_to_inet(*call->operands[at].values);

		any |= at != varying &&
		       passes(call->variant, at ? value : constant, at ? constant : value);
	}
	return any;
}

static void mark_boxed(const struct call *call, size_t varying, const struct hosts *ranges,
		       size_t range_count, datum *restrict out)
{
	const datum *values = call->operands[varying].values;
	uint16_t boxed[BATCH_ROWS];
	size_t count = boxed_select(values, call->rows, boxed);

	for (size_t i = 0; i < count; i++) {
		datum value = values[boxed[i]];
		const struct blob *blob = datum_blob(value);
		bool any = blob->bytes[0] != IPV6_BITS &&
			   passes_any(call, varying, datum_to_inet(value));

		for (size_t at = 0; at < range_count && blob->bytes[0] == IPV6_BITS; at++) {
			struct inet host = inet_load(blob->bytes + 1, IPV6_BITS / 8, IPV6_BITS);

			any |= host.address - ranges[at].first <=
			       ranges[at].last - ranges[at].first;
		}
		out[boxed[i]] = any;
	}
}

/* Serves where one operand varies: the left one, or the right one of two. */
BATCH_KERNEL(contains_all)
{
	size_t count = call->expr->argument_count;
	size_t varying = count == 2 && call->operands[0].is_constant;
	struct hosts ipv6_ranges[CALL_ARGUMENTS_MAX];
	size_t range_count = 0;

	memset(out, 0, call->rows * sizeof(*out));
	for (size_t at = 0; at < count; at++) {
		datum constant = *call->operands[at].values;

		if (call->operands[at].is_constant == (at == varying))
			return false;
		if (at == varying)
			continue;
		mark_inline(passing_hosts(call, at, constant, IPV4_BITS),
			    call->operands[varying].values, call->rows, out);
		ipv6_ranges[range_count] = passing_hosts(call, at, constant, IPV6_BITS);
		range_count += ipv6_ranges[range_count].first <= ipv6_ranges[range_count].last;
	}
	mark_boxed(call, varying, ipv6_ranges, range_count, out);
	return true;
}

BOUNDS_RULE(containment_bounds)
{
	const struct expr *const *arguments = call->expr->arguments;
	size_t count = call->expr->argument_count;
	size_t varying = count == 2 && arguments[1]->kind != EXPR_CONSTANT;
	const struct bounds *hosts = &in[varying];
	bool all_pass = false;
	bool some_pass = false;

	for (size_t at = 0; at < count; at++) {
		if (at == varying)
			continue;
		if (arguments[at]->kind != EXPR_CONSTANT || hosts->has_boxed)
			return;

		struct hosts passing = passing_hosts(call, at, arguments[at]->value, IPV4_BITS);
		datum first = (datum)passing.first;
		datum last = (datum)passing.last;

		all_pass |= hosts->min >= first && hosts->max <= last;
		some_pass |= MAX(hosts->min, first) <= MIN(hosts->max, last);
	}
	bounds_narrow(out, all_pass, some_pass, 1);
}

#define CONTAINMENT(name, orders)                                                                  \
	FUNCTION(name, contains, TYPE_BOOL, TYPE_INET, TYPE_INET),                                 \
		.variant = (orders), .batch = contains_all, .covers_boxed = covers_always,         \
		.bounds = containment_bounds

const struct function containment_functions[] = {
	{CONTAINMENT("<<", LONGER)},
	{CONTAINMENT("<<=", LONGER | AS_LONG)},
	{CONTAINMENT(">>", SHORTER)},
	{CONTAINMENT(">>=", SHORTER | AS_LONG)},
	{CONTAINMENT("&&", SHORTER | AS_LONG | LONGER)},
	{CONTAINMENT("within any", LONGER | AS_LONG), .is_variadic = true},
	{0},
};
