#include "dataplane/group/filing.h"

static bool fits_32_bits(const struct cuts *cuts, unsigned shift)
{
	for (size_t partition = 0; partition < cuts->count; partition++) {
		struct interval interval = cuts_interval(cuts, partition);

		if ((interval.high >> shift) - (interval.low >> shift) > UINT32_MAX)
			return false;
	}
	return true;
}

static size_t tuple_size(const struct filing *filing, unsigned number)
{
	const struct track *track = &filing->layout->tracks[number];

	if (!track->used || !track->coded)
		return 0;
	if (track->bare && fits_32_bits(&filing->cuts, track->shift))
		return sizeof(uint32_t);
	return track_words(filing->layout, number) * sizeof(uint64_t);
}

void filing_init(struct filing *filing, const struct layout *layout,
		 const struct cuts_request *request)
{
	filing->layout = layout;
	cuts_choose(&filing->cuts, request);
	for (unsigned track = 0; track < layout->track_count; track++)
		filing->tuple_sizes[track] = (uint8_t)tuple_size(filing, track);
}

uint64_t filing_tuples(const struct filing *filing, unsigned track, uint64_t size)
{
	size_t words = filing->layout->tracks[track].state_words;

	if (filing->tuple_sizes[track])
		return size / filing->tuple_sizes[track];
	return size / (sizeof(struct record_header) + MAX(words * sizeof(datum), 4));
}
