/* Segments as they were before there were indexes. */
#pragma once

/* Gives the index sections of every segment file in the folder a kind that no reader knows. */
void hide_indexes(const char *folder);
