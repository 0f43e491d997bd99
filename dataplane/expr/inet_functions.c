/* Operators and functions for inet and cidr, but for the tests of containment. */
#include "dataplane/expr/function.h"
#include "weir/storage/types/inet.h"
#include "weir/storage/types/uniform.h"

WEIR_INLINE int give_inet(const struct call *call, struct inet inet, datum *out)
{
	return give(out, datum_from_inet(call->arena, inet));
}

static unsigned __int128 all_ones(struct inet inet)
{
	return inet_bits_after(inet, 0);
}

ROW_KERNEL(family)
{
	return give(out, datum_to_inet(in[0]).width == IPV4_BITS ? 4 : 6);
}

ROW_KERNEL(mask_length)
{
	return give(out, datum_to_inet(in[0]).mask_length);
}

/* For these two, the variant is the result for an IPv4 host. */
static bool repeat_variant(const struct call *call, datum *restrict out)
{
	for (size_t row = 0, rows = call->rows; row < rows; row++)
		out[row] = call->variant;
	return !call->operands[0].is_constant;
}

BOUNDS_RULE(family_bounds)
{
	bounds_narrow(out, 4, in->has_boxed ? 6 : 4, 2);
}

BOUNDS_RULE(mask_length_bounds)
{
	bounds_narrow(out, in->has_boxed ? 0 : IPV4_BITS, in->has_boxed ? IPV6_BITS : IPV4_BITS, 1);
}

/* The first argument, with the second as its mask's length. */
WEIR_INLINE int load_masked(const struct call *call, const datum *in, struct inet *inet)
{
	*inet = datum_to_inet(in[0]);
	if (in[1] < -1 || in[1] > inet->width)
		return error_sql(call->err, "22023", "invalid mask length: %" PRId64, in[1]);
	inet->mask_length = in[1] < 0 ? inet->width : (unsigned)in[1];
	return 0;
}

ROW_KERNEL(set_mask_length)
{
	struct inet inet;

	TRY(load_masked(call, in, &inet));
	return give_inet(call, call->expr->type == TYPE_CIDR ? inet_network_of(inet) : inet, out);
}

/* These two split network(set_masklen(address, length)) into values that IPv4 keeps inline. */
ROW_KERNEL(network_address)
{
	struct inet inet;

	TRY(load_masked(call, in, &inet));
	inet = inet_network_of(inet);
	inet.mask_length = inet.width;
	return give_inet(call, inet, out);
}

ROW_KERNEL(network_length)
{
	struct inet inet;

	TRY(load_masked(call, in, &inet));
	return give(out, inet.mask_length);
}

/* The variant says whether it is the address that is wanted. */
BATCH_KERNEL(split_networks)
{
	const uint8_t *nulls = call->operands[0].nulls ?: no_nulls;
	uint64_t unusual = call->operands[0].is_constant;

	FOR_EACH_PAIR(unusual |= ((uint64_t)right > IPV4_BITS) & (left >= 0) & !nulls[row];
		      out[row] = right);
	if (call->variant)
		FOR_EACH_PAIR(out[row] = left & (datum)(~UINT64_C(0) << IPV4_BITS >> (right & 63)));
	return !unusual;
}

/* The longest mask that an IPv4 address may be given. */
static datum longest_mask(const struct bounds *lengths)
{
	if (lengths->min < 0 || lengths->min > IPV4_BITS)
		return IPV4_BITS;

	uint64_t reach = (uint64_t)(MIN(lengths->max, IPV4_BITS) - lengths->min);

	return lengths->min + (datum)(reach - reach % lengths->step);
}

BOUNDS_RULE(network_address_bounds)
{
	out->has_boxed = in[0].has_boxed;
	bounds_narrow(out, 0, UINT32_MAX, UINT64_C(1) << (IPV4_BITS - longest_mask(&in[1])));
}

BOUNDS_RULE(network_length_bounds)
{
	if (in[1].min < 0)
		bounds_narrow(out, 0, IPV6_BITS, 1);
	else
		bounds_narrow(out, in[1].min, in[0].has_boxed ? in[1].max : longest_mask(&in[1]),
			      in[1].step);
}

ROW_KERNEL(network)
{
	return give_inet(call, inet_network_of(datum_to_inet(in[0])), out);
}

ROW_KERNEL(broadcast)
{
	struct inet inet = datum_to_inet(in[0]);

	inet.address |= inet_host_mask(inet);
	return give_inet(call, inet, out);
}

/* The variant says whether it is the network's. */
ROW_KERNEL(mask)
{
	struct inet inet = datum_to_inet(in[0]);
	unsigned __int128 bits = inet_host_mask(inet) ^ (call->variant ? all_ones(inet) : 0);

	return give_inet(call, (struct inet){bits, inet.width, inet.width}, out);
}

ROW_KERNEL(host)
{
	inet_format_host(datum_to_inet(in[0]), call->scratch);
	return give_scratch(call, out);
}

ROW_KERNEL(abbreviate_inet)
{
	value_format(TYPE_INET, in[0], NULL, call->scratch);
	return give_scratch(call, out);
}

/* The parts of an address are numbered from the left. */
static unsigned part_of(struct inet inet, unsigned bits, unsigned position)
{
	return (unsigned)(inet.address >> (inet.width - bits * (position + 1))) &
	       ((1U << bits) - 1);
}

struct run {
	unsigned start;
	unsigned length;
};

/* The zero groups that "::" stands for. PostgreSQL goes on counting a run that is not the longest
 * so far into the next one, and its text is the one to match. */
static struct run find_gap(struct inet inet, unsigned groups)
{
	struct run best = {0};
	struct run run = {0};

	for (unsigned i = 0; i <= groups; i++) {
		if (i < groups && !part_of(inet, 16, i)) {
			run.start = run.length++ ? run.start : i;
		} else if (run.length > best.length) {
			best = run;
			run.length = 0;
		}
	}
	return best;
}

static void abbreviate_ipv6(struct inet inet, struct buffer *text)
{
	unsigned groups = MAX((inet.mask_length + 15) / 16, 2);
	struct run gap = find_gap(inet, groups);
	bool ends_as_ipv4 =
		!gap.start && gap.length != groups &&
		(gap.length == 6 || (gap.length == 5 && part_of(inet, 16, 5) == 0xffff) ||
		 (gap.length == 7 && part_of(inet, 8, 14) && part_of(inet, 8, 15) != 1));

	for (unsigned i = 0; i < groups; i++) {
		if (i - gap.start < gap.length) {
			buffer_printf(text, "%s%s", i == gap.start ? ":" : "",
				      i == groups - 1 ? ":" : "");
		} else if (ends_as_ipv4 && i >= 6) {
			buffer_printf(text, "%c%u", i == 6 ? ':' : '.', part_of(inet, 8, 2 * i));
			if (i == 6 || inet.mask_length > 120)
				buffer_printf(text, ".%u", part_of(inet, 8, 2 * i + 1));
		} else {
			buffer_printf(text, "%s%x", i ? ":" : "", part_of(inet, 16, i));
		}
	}
}

/* Leaves out the parts that the mask does not reach. */
ROW_KERNEL(abbreviate_cidr)
{
	struct inet inet = datum_to_inet(in[0]);

	if (inet.width == IPV6_BITS)
		abbreviate_ipv6(inet, call->scratch);
	for (unsigned i = 0; inet.width == IPV4_BITS && (!i || 8 * i < inet.mask_length); i++)
		buffer_printf(call->scratch, "%s%u", i ? "." : "", part_of(inet, 8, i));
	buffer_printf(call->scratch, "/%u", inet.mask_length);
	return give_scratch(call, out);
}

ROW_KERNEL(same_family)
{
	return give(out, datum_to_inet(in[0]).width == datum_to_inet(in[1]).width);
}

static int load_pair(const struct call *call, const datum *in, struct inet *left,
		     struct inet *right)
{
	*left = datum_to_inet(in[0]);
	*right = datum_to_inet(in[1]);
	if (left->width == right->width)
		return 0;
	return error_sql(call->err, "22023", "%s cannot take addresses from different families",
			 expr_call_name(call->expr));
}

ROW_KERNEL(merge)
{
	struct inet left;
	struct inet right;

	TRY(load_pair(call, in, &left, &right));
	left.mask_length = MIN(left.mask_length, right.mask_length);
	while (!inet_overlaps(left, right))
		left.mask_length--;
	return give_inet(call, inet_network_of(left), out);
}

ROW_KERNEL(combine_bits)
{
	struct inet left;
	struct inet right;

	TRY(load_pair(call, in, &left, &right));
	left.address =
		call->variant == '&' ? left.address & right.address : left.address | right.address;
	left.mask_length = MAX(left.mask_length, right.mask_length);
	return give_inet(call, left, out);
}

BATCH_KERNEL(intersect_all)
{
	for (size_t i = 0; i < 2; i++)
		if (call->operands[i].is_constant && *call->operands[i].values < 0)
			return false;
	FOR_EACH_PAIR(out[row] = left & right);
	return true;
}

/* Hosts give a host. */
BOUNDS_RULE(host_bounds)
{
	out->has_boxed = in[0].has_boxed || in[1].has_boxed;
}

ROW_KERNEL(invert)
{
	struct inet inet = datum_to_inet(in[0]);

	inet.address ^= all_ones(inet);
	return give_inet(call, inet, out);
}

#define range_error(call) error_sql((call)->err, "22003", "result is out of range")

/* The variant is the number's sign. */
ROW_KERNEL(add_number)
{
	size_t at = call_argument_type(call, 1) == TYPE_INET;
	struct inet inet = datum_to_inet(in[at]);

	if (__builtin_add_overflow(inet.address, (__int128)call->variant * in[!at],
				   &inet.address) ||
	    inet.address > all_ones(inet))
		return range_error(call);
	return give_inet(call, inet, out);
}

/* The difference of IPv6 addresses wraps round, as in PostgreSQL. */
ROW_KERNEL(subtract)
{
	struct inet left;
	struct inet right;

	TRY(load_pair(call, in, &left, &right));
	return __builtin_add_overflow((__int128)(left.address - right.address), 0, out)
		       ? range_error(call)
		       : 0;
}

#define ON_PAIR(name, kernel, result) FUNCTION(name, kernel, result, TYPE_INET, TYPE_INET)

// clang-format off
#define NETWORK_PARTS(type)                                                                        \
	{FUNCTION("network address", network_address, type, type, TYPE_INT4), .variant = true,     \
	 .batch = split_networks, .bounds = network_address_bounds},                               \
	{FUNCTION("network length", network_length, TYPE_INT4, type, TYPE_INT4),                   \
	 .batch = split_networks, .bounds = network_length_bounds}
// clang-format on

const struct function inet_functions[] = {
	{ON_PAIR("&", combine_bits, TYPE_INET), .variant = '&', .batch = intersect_all,
	 .bounds = host_bounds},
	{ON_PAIR("|", combine_bits, TYPE_INET), .variant = '|', .bounds = host_bounds},
	{ON_PAIR("-", subtract, TYPE_INT8)},
	{ON_PAIR("inet_merge", merge, TYPE_CIDR)},
	{ON_PAIR("inet_same_family", same_family, TYPE_BOOL)},
	{FUNCTION("~", invert, TYPE_INET, TYPE_INET)},
	{FUNCTION("+", add_number, TYPE_INET, TYPE_INET, TYPE_INT8), .variant = 1,
	 .bounds = host_bounds},
	{FUNCTION("+", add_number, TYPE_INET, TYPE_INT8, TYPE_INET), .variant = 1,
	 .bounds = host_bounds},
	{FUNCTION("-", add_number, TYPE_INET, TYPE_INET, TYPE_INT8), .variant = -1,
	 .bounds = host_bounds},
	{FUNCTION("family", family, TYPE_INT4, TYPE_INET), .variant = 4, .batch = repeat_variant,
	 .bounds = family_bounds},
	{FUNCTION("masklen", mask_length, TYPE_INT4, TYPE_INET), .variant = IPV4_BITS,
	 .batch = repeat_variant, .bounds = mask_length_bounds},
	{FUNCTION("set_masklen", set_mask_length, TYPE_INET, TYPE_INET, TYPE_INT4)},
	{FUNCTION("set_masklen", set_mask_length, TYPE_CIDR, TYPE_CIDR, TYPE_INT4)},
	{FUNCTION("network", network, TYPE_CIDR, TYPE_INET), .bounds = bounds_of_first},
	NETWORK_PARTS(TYPE_INET),
	NETWORK_PARTS(TYPE_CIDR),
	{FUNCTION("broadcast", broadcast, TYPE_INET, TYPE_INET), .bounds = bounds_of_first},
	{FUNCTION("netmask", mask, TYPE_INET, TYPE_INET), .variant = true},
	{FUNCTION("hostmask", mask, TYPE_INET, TYPE_INET)},
	{FUNCTION("host", host, TYPE_TEXT, TYPE_INET)},
	{FUNCTION("abbrev", abbreviate_inet, TYPE_TEXT, TYPE_INET)},
	{FUNCTION("abbrev", abbreviate_cidr, TYPE_TEXT, TYPE_CIDR)},
	{0},
};
