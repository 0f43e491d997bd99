/* Finds the feed for a filter: by its normal form, or else by probes and a proof. A new feed is put
 * under the narrowest wider one that can be found, and takes in the narrower ones beside it.
 *
 * Feeds that contain one another have a conjunct or a column in common, so they are indexed by
 * those, and by how many conjuncts they have: which keeps `proto = 6` from being lost among the
 * thousands of `proto = 6 AND ...`. Only the ends of a long list are looked at. */
#include "control/sharing/witnesses.h"

/* How many of a feed's conjuncts, and of its columns, it is indexed by. */
#define TRAITS_MAX 6
/* Feeds with this many conjuncts or more are listed together. */
#define CONJUNCT_CLASSES 3
#define LIST_END_LENGTH ((size_t)6)
#define EQUALITY_PROBINGS 16
#define CONTAINMENT_PROBINGS 3
#define ALIASES_MAX 32

static uint64_t source_hash(uint64_t table, const char *zone)
{
	return hash_more(table, g_str_hash(zone));
}

static bool is_on_source(const struct feed_node *feed, uint64_t table, const char *zone)
{
	return feed->feed.table == table && strcmp(feed->feed.zone, zone) == 0;
}

static uint64_t columns_read(const struct term *term)
{
	uint64_t columns = term->kind == TERM_COLUMN ? UINT64_C(1) << term->index % 64 : 0;

	for (size_t i = 0; i < term->count; i++)
		columns |= columns_read(term->arguments[i]);
	return columns;
}

/* A feed that may fail has none, since it can neither contain nor be contained. */
static size_t list_traits(const struct feed_node *feed, uint64_t traits[2 * TRAITS_MAX],
			  size_t *conjunct_class)
{
	uint64_t source = ~source_hash(feed->feed.table, feed->feed.zone);
	const struct term *const *conjuncts;
	size_t conjunct_count = term_conjuncts(&feed->filter.term, &conjuncts), count = 0;

	*conjunct_class = MIN(conjunct_count, CONJUNCT_CLASSES);
	if (feed->filter.term->may_fail)
		return 0;
	for (size_t i = 0; i < MIN(conjunct_count, TRAITS_MAX); i++)
		traits[count++] = hash_more(source, conjuncts[i]->hash);
	for (uint64_t left = feed->columns_read, i = 0; left && i < TRAITS_MAX;
	     left &= left - 1, i++)
		traits[count++] = hash_more(source, left & -left);
	return count;
}

static void index_term(struct global_plan *plan, struct feed_node *feed, const struct term *term)
{
	graph_index(plan, &feed->node,
		    hash_more(source_hash(feed->feed.table, feed->feed.zone), term->hash));
}

void feeds_index(struct global_plan *plan, struct feed_node *feed)
{
	uint64_t traits[2 * TRAITS_MAX];
	size_t conjunct_class;

	feed->filter = graph_keep(plan, meaning_of_filter(&plan->scratch, feed->feed.filter));
	feed->columns_read = columns_read(feed->filter.term);
	feed->alias_count = 0;
	feed->probes = NULL;
	index_term(plan, feed, feed->filter.term);
	for (size_t i = list_traits(feed, traits, &conjunct_class); i-- > 0;)
		graph_index(plan, &feed->node, traits[i] + conjunct_class);
	witnesses_add(plan->pools, feed);
}

static bool is_known_as(const struct feed_node *feed, const struct term *term)
{
	for (size_t i = 0; i < feed->alias_count; i++)
		if (term_equal(feed->aliases[i], term))
			return true;
	return term_equal(feed->filter.term, term);
}

static struct feed_node *find_by_form(struct global_plan *plan, uint64_t table, const char *zone,
				      const struct term *term)
{
	struct node_list found = index_find(&plan->indexes[NODE_FEED],
					    hash_more(source_hash(table, zone), term->hash));

	for (size_t i = 0; i < found.count; i++)
		if (is_on_source(AS_FEED(found.items[i]), table, zone) &&
		    is_known_as(AS_FEED(found.items[i]), term))
			return AS_FEED(found.items[i]);
	return NULL;
}

/* What is proved is remembered, for the next view that is spelled so. */
static struct feed_node *find_by_proof(struct global_plan *plan, uint64_t table, const char *zone,
				       struct meaning filter)
{
	struct node_list matches = witnesses_match(plan, table, filter);

	judge_allow(&plan->judge, EQUALITY_PROBINGS);
	for (size_t i = 0; i < matches.count; i++) {
		struct feed_node *feed = AS_FEED(matches.items[i]);

		if (!is_on_source(feed, table, zone) ||
		    !judge_same(&plan->judge, filter, feed->filter))
			continue;
		if (feed->alias_count < ALIASES_MAX) {
			LIST_PUSH(&plan->signatures, feed->aliases, feed->alias_count,
				  term_keep(&plan->signatures, filter.term));
			index_term(plan, feed, filter.term);
		}
		return feed;
	}
	return NULL;
}

/* Lists of the feeds that have a trait in common with one. */
struct kin {
	size_t count;
	struct node_list lists[2 * TRAITS_MAX * CONJUNCT_CLASSES];
};

static void find_kin(const struct global_plan *plan, const struct feed_node *feed, struct kin *kin)
{
	uint64_t traits[2 * TRAITS_MAX];
	size_t trait_count = list_traits(feed, traits, &(size_t){0});

	kin->count = 0;
	for (size_t conjuncts = 1; conjuncts <= CONJUNCT_CLASSES; conjuncts++)
		for (size_t i = 0; i < trait_count; i++)
			kin->lists[kin->count++] =
				index_find(&plan->indexes[NODE_FEED], traits[i] + conjuncts);
}

static bool contains(struct judge *judge, const struct feed_node *wide,
		     const struct feed_node *narrow)
{
	return wide != narrow && wide->columns_read & narrow->columns_read &&
	       is_on_source(wide, narrow->feed.table, narrow->feed.zone) &&
	       judge_implies(judge, narrow->filter, wide->filter);
}

/* Proofs are spent only where they are likely to succeed. */
static bool is_likely(const struct feed_node *wide, const struct feed_node *narrow)
{
	return !(wide->columns_read & ~narrow->columns_read);
}

static struct feed_node *find_wider(struct judge *judge, const struct feed_node *feed,
				    const struct kin *kin)
{
	struct feed_node *best = NULL;

	for (size_t at = 0; at < kin->count && !(best && judge->probings_left); at++) {
		struct node_list list = kin->lists[at];

		for (size_t i = 0; i < MIN(list.count, 2 * LIST_END_LENGTH); i++) {
			struct feed_node *wide =
				AS_FEED(list.items[i % 2 ? list.count - 1 - i / 2 : i / 2]);

			if ((!judge->probings_left || is_likely(wide, feed)) &&
			    contains(judge, wide, feed) && (!best || contains(judge, best, wide)))
				best = wide;
		}
	}
	return best;
}

/* Takes in only feeds that have the same parent, and so can make no loop. */
static void adopt_narrower(struct global_plan *plan, struct feed_node *feed, const struct kin *kin)
{
	for (size_t at = 0; at < kin->count; at++) {
		struct node_list list = kin->lists[at];

		for (size_t i = list.count, misses = 0; i-- > 0 && misses < 2 * LIST_END_LENGTH;) {
			struct feed_node *narrow = AS_FEED(list.items[i]);

			if (narrow->node.parent != feed->node.parent ||
			    (plan->judge.probings_left && !is_likely(feed, narrow)) ||
			    !contains(&plan->judge, feed, narrow)) {
				misses++;
				continue;
			}
			graph_link(&narrow->node, &feed->node, NULL);
			graph_mark_changed(plan, narrow->node.id);
		}
	}
}

static void link_by_containment(struct global_plan *plan, struct feed_node *feed)
{
	struct feed_node *wider = NULL;
	struct kin kin;

	find_kin(plan, feed, &kin);
	for (int probes = 0; probes < 2 && !wider; probes++) {
		judge_allow(&plan->judge, probes ? CONTAINMENT_PROBINGS : 0);
		wider = find_wider(&plan->judge, feed, &kin);
	}
	graph_link(&feed->node, (struct node *)wider, NULL);
	for (int probes = 0; probes < 2; probes++) {
		judge_allow(&plan->judge, probes ? CONTAINMENT_PROBINGS : 0);
		adopt_narrower(plan, feed, &kin);
	}
}

int feeds_place(struct global_plan *plan, const struct branch *branch, const char *zone,
		struct feed_node **feed, struct error *err)
{
	struct meaning filter = meaning_of_filter(&plan->scratch, branch->filter);
	struct feed_node draft = {{NODE_FEED},
				  {0, branch->table, zone, branch->filter},
				  {branch->table_width, branch->table_types}};
	struct node *node;

	*feed = find_by_form(plan, branch->table, zone, filter.term)
			?: find_by_proof(plan, branch->table, zone, filter);
	if (*feed)
		return 0;
	TRY(record_copy(plan, &draft.node, &node, err));
	*feed = AS_FEED(node);
	feeds_index(plan, *feed);
	link_by_containment(plan, *feed);
	return 0;
}
