/* A row is the source's key, and a note: the damage, or a made segment's facts in base 64. */
#include "dataplane/exec/outcome.h"

#include <glib.h>

#define NOTE (CHORE_COLUMN_COUNT - 1)

const struct column chore_columns[] = {
	{"write", TYPE_INT8}, {"serial", TYPE_INT8}, {"portion", TYPE_INT8}, {"note", TYPE_TEXT}};

struct shape outcome_shape(void)
{
	static const enum type types[] = {TYPE_INT8, TYPE_INT8, TYPE_INT8, TYPE_TEXT};

	return (struct shape){COUNT_OF(types), types};
}

struct segment_key segment_key_of(const struct segment_info *segment)
{
	return (struct segment_key){segment->id,
				    segment->portion_count ? segment->portions->number : 0};
}

static int push_note(struct row_sink *sink, unsigned worker, const struct segment_info *source,
		     const char *note, struct error *err)
{
	struct segment_key key = segment_key_of(source);
	struct arena arena = {0};
	datum values[] = {(datum)key.id.write, (datum)key.id.serial, (datum)key.portion,
			  datum_from_text(&arena, note, strlen(note))};
	struct vector columns[CHORE_COLUMN_COUNT];

	for (size_t i = 0; i < CHORE_COLUMN_COUNT; i++)
		columns[i] = (struct vector){chore_columns[i].type, &values[i]};

	int rc = sink->push(sink, worker, &(struct batch){1, CHORE_COLUMN_COUNT, columns}, err);

	arena_free(&arena);
	return MIN(rc, 0);
}

int outcome_push_made(struct row_sink *sink, unsigned worker, const struct segment_info *source,
		      const struct segment_info *made, size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		struct buffer facts = {0};

		segment_infos_encode(&made[i], 1, &facts);

		g_autofree char *note = g_base64_encode(facts.data, facts.size);

		buffer_free(&facts);
		TRY(push_note(sink, worker, source, note, err));
	}
	return count ? 0 : push_note(sink, worker, source, "", err);
}

int outcome_push_damage(struct row_sink *sink, unsigned worker, const struct segment_info *source,
			const char *damage, struct error *err)
{
	g_autofree char *note = g_utf8_make_valid(damage, -1);

	return push_note(sink, worker, source, note, err);
}

int chore_read_outcome(enum chore_kind kind, const struct batch *batch, size_t row,
		       struct arena *arena, struct chore_outcome *outcome, struct error *err)
{
	const struct vector *columns = batch->columns;
	struct span text = datum_to_text(&columns[NOTE].values[row]);
	char *note = memcpy(arena_zalloc(arena, text.size + 1), text.data, text.size);
	size_t size, count;

	*outcome = (struct chore_outcome){
		{{columns[0].values[row], columns[1].values[row]}, columns[2].values[row]}};
	if (kind == CHORE_CHECK)
		outcome->damage = note;
	if (kind == CHORE_CHECK || text.size < 2)
		return 0;
	g_base64_decode_inplace(note, &size);
	TRY(segment_infos_decode((struct span){note, size}, arena, &outcome->made, &count, err));
	return count == 1 ? 0 : error_set(err, -EBADMSG, "the outcome of a rewrite is malformed");
}
