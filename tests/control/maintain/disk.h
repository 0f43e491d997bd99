/* Watches the file operations of this process, SQLite's among them: it fails those that it is told
 * to, and knows what a power cut would leave of a database's folder. Nothing is really synced. */
#pragma once

#include <glib.h>

/* Call it once, before any database is open. */
void disk_install(void);

struct disk_plan {
	const char *folder; /* all that it holds is durable */
	/* The operations that fail, counted from 1. */
	unsigned first_failure;
	unsigned last_failure;
	void (*before_change)(void); /* may be absent; it may take images */
};

void disk_watch(struct disk_plan plan);
/* Returns how many operations there were. */
unsigned disk_unwatch(void);

/* What is lost that was not synced. Removals of segments always take effect. */
enum loss {
	LOSES_CATALOG = 1,
	LOSES_SEGMENTS = 2,
	LOSS_COUNT = 4,
};

/* The folder as a crash would now leave it: GBytes by relative path. */
GTree *disk_take_image(enum loss loss);
/* Empties a folder, and writes the image there. */
void disk_lay_image(GTree *image, const char *folder);
/* Text, for g_free(), that only equal images share. */
char *disk_digest_image(GTree *image);
