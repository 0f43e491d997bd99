/* The status page's files, which are built into the program. */
#include "control/monitor/reports.h"

static const uint8_t page[] = {
#include "control/monitor/page.html.bytes.h"
};

static const uint8_t style[] = {
#include "control/monitor/page.css.bytes.h"
};

static const uint8_t script[] = {
#include "control/monitor/page.js.bytes.h"
};

#define DEFINE_REPORT(file)                                                                        \
	int report_##file(struct sample *sample, struct buffer *body, struct error *err)           \
	{                                                                                          \
		(void)sample, (void)err;                                                           \
		buffer_append(body, file, sizeof(file));                                           \
		return 0;                                                                          \
	}

DEFINE_REPORT(page)
DEFINE_REPORT(style)
DEFINE_REPORT(script)
