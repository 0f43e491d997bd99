// Usage: node clickhouse.js DIR THREADS < STATEMENTS
// Runs statements in embedded ClickHouse, printing rows as CSV and times as weir sql does.
const { Session } = require("chdb");

const [folder, threads] = process.argv.slice(2);
const session = new Session(folder);

session.query(`SET max_threads = ${threads}, session_timezone = 'UTC', group_by_use_nulls = 1`);
for (const statement of require("fs").readFileSync(0, "utf8").split(";\n")) {
  if (!statement.trim()) continue;
  const start = process.hrtime.bigint();
  const rows = session.query(statement, "CSVWithNames");
  console.error(`Time: ${Number(process.hrtime.bigint() - start) / 1e6} ms`);
  process.stdout.write(rows);
}
