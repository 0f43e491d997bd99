/* What the HTTP server serves. */
#pragma once

#include "control/monitor/sample.h"

/* Appends a reply's body. The message of an -EAGAIN is shown to the caller, and no other is. */
typedef int report_writer(struct sample *sample, struct buffer *body, struct error *err);

report_writer report_health;
report_writer report_leader;
report_writer report_metrics;
report_writer report_status;
report_writer report_page;
report_writer report_style;
report_writer report_script;
