"""Uses a server as a psycopg 3 program would. Its URL is the one argument."""
import datetime
import decimal
import ipaddress
import sys
import threading
import unittest
import zoneinfo

import psycopg
from psycopg import errors

URL = sys.argv.pop()

SAMPLES = {
    "boolean": True,
    "smallint": -32768,
    "integer": 2**31 - 1,
    "bigint": -(2**63),
    "real": 1.5,
    "double precision": -1e-300,
    "numeric": decimal.Decimal("-12345678901234567890.0500"),
    "text": "it's \\ 日本語; -- $1",
    "varchar": "",
    "date": datetime.date(1969, 7, 20),
    "timestamp": datetime.datetime(2024, 2, 29, 1, 2, 3, 4),
    "timestamptz": datetime.datetime(2024, 4, 19, tzinfo=datetime.timezone.utc),
    "interval": datetime.timedelta(days=-3, microseconds=7),
    "inet": ipaddress.ip_address("2001:db8::1"),
    "cidr": ipaddress.ip_network("10.0.0.0/8"),
}


class Client(unittest.TestCase):
    def setUp(self):
        self.db = psycopg.connect(URL, autocommit=True)
        self.addCleanup(self.db.close)
        self.db.execute("DROP TABLE IF EXISTS py")
        self.db.execute("CREATE TABLE py (i int, s text)")

    def value(self, sql, *parameters):
        return self.db.execute(sql, parameters or None).fetchone()[0]

    def test_every_type_survives_in_text_and_binary(self):
        columns = ", ".join(f"c{i} {name}" for i, name in enumerate(SAMPLES))
        values, nulls = tuple(SAMPLES.values()), (None,) * len(SAMPLES)
        self.db.execute(f"DROP TABLE py; CREATE TABLE py ({columns})")
        for mark in "%t", "%b":
            insert = f"INSERT INTO py VALUES ({', '.join([mark] * len(SAMPLES))})"
            self.db.cursor().executemany(insert, [values, nulls])
        for binary in False, True:
            rows = self.db.execute("SELECT * FROM py ORDER BY 1", binary=binary).fetchall()
            self.assertEqual(rows, [values, values, nulls, nulls])

    def test_a_list_of_any_type_stands_in_any_and_all(self):
        for mark in "%t", "%b":
            for name, value in SAMPLES.items():
                sql = f"SELECT %s::{name} = ANY({mark}), %s::{name} <> ALL({mark})"
                row = self.db.execute(sql, [value, [None, value], value, [value]]).fetchone()
                self.assertEqual(row, (True, False), name)
        self.db.execute("INSERT INTO py VALUES (1, 'a'), (7, 'NULL'), (70000, '\"{,}'), (8, NULL)")
        count = "SELECT count(*) FROM py WHERE "
        self.assertEqual(self.value(count + "i = ANY(%s)", list(range(5, 10005))), 2)
        self.assertEqual(self.value(count + "i = ANY(%s)", []), 0)
        self.assertEqual(self.value(count + "s = ANY(%b)", ["NULL", '"{,}']), 2)

    def test_a_prepared_statement_sees_new_rows(self):
        self.db.prepared_max = 2  # so that the driver deallocates, too
        for i in range(8):
            self.db.execute("INSERT INTO py VALUES (%s)", [i], prepare=True)
            self.db.execute(f"SELECT {i}", prepare=True)
            self.assertEqual(self.value("SELECT count(DISTINCT i) FROM py WHERE i >= %s", 0), i + 1)

    def test_transactions(self):
        self.db.autocommit = False
        self.db.execute("INSERT INTO py VALUES (1)")
        self.db.commit()
        self.assertRaises(errors.DivisionByZero, self.value, "SELECT i / 0 FROM py")
        self.assertRaises(errors.InFailedSqlTransaction, self.value, "SELECT 1")
        self.db.rollback()
        self.assertEqual(self.value("SELECT count(*) FROM py"), 1)

    def test_a_rollback_does_not_claim_to_undo_a_write(self):
        self.db.autocommit = False
        self.db.execute("INSERT INTO py VALUES (1)")
        self.assertRaises(errors.FeatureNotSupported, self.db.rollback)
        self.assertEqual(self.value("SELECT count(*) FROM py"), 1)

    def test_copy_and_streaming(self):
        rows = [(i, None if i % 7 == 0 else f"a\t{i}\\\n") for i in range(5000)]
        with self.db.cursor().copy("COPY py FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        with self.db.cursor().copy("COPY (SELECT * FROM py ORDER BY i) TO STDOUT") as copy:
            copy.set_types(["int4", "text"])
            self.assertEqual(list(copy.rows()), rows)
        self.assertEqual(list(self.db.cursor().stream("SELECT * FROM py ORDER BY i")), rows)

    def test_a_pipeline(self):
        with self.db.pipeline():
            cursors = [self.db.execute("SELECT %s * 2", [i]) for i in range(20)]
        self.assertEqual([cursor.fetchone()[0] for cursor in cursors], list(range(0, 40, 2)))

    def test_errors_have_a_class_and_a_position(self):
        with self.assertRaises(errors.UndefinedColumn) as caught:
            self.value("SELECT 'é', nothing FROM py WHERE i = %s", 1)
        self.assertEqual(caught.exception.diag.statement_position, "13")

    def test_the_time_zone_is_reported(self):
        self.db.execute("SET TIME ZONE 'Asia/Tokyo'")
        moment = self.db.execute("SELECT timestamptz '2024-01-01Z'", binary=True).fetchone()[0]
        self.assertEqual((moment.hour, moment.tzinfo), (9, zoneinfo.ZoneInfo("Asia/Tokyo")))

    def test_cancel(self):
        self.db.execute("INSERT INTO py VALUES " + ", ".join(f"({i})" for i in range(1000)))
        done = threading.Event()

        def cancel():
            while not done.wait(0.1):
                self.db.cancel()

        canceller = threading.Thread(target=cancel)
        canceller.start()
        try:
            self.assertRaises(
                errors.QueryCanceled, self.value,
                "SELECT count(*) FROM py a, py b, py c, py d WHERE a.i + b.i + c.i + d.i < 0")
        finally:
            done.set()
            canceller.join()
        self.assertEqual(self.value("SELECT count(*) FROM py"), 1000)

    def test_a_read_only_user(self):
        self.db.execute("CREATE USER viewer PASSWORD 'pässword' NOSUPERUSER")
        self.addCleanup(self.db.execute, "DROP USER viewer")
        with psycopg.connect(URL, user="viewer", password="pässword", autocommit=True) as viewer:
            self.assertEqual(viewer.execute("SELECT count(*), user FROM py").fetchone(),
                             (0, "viewer"))
            for write in "INSERT INTO py VALUES (1)", "DROP TABLE py", "CREATE USER another":
                with self.assertRaises(psycopg.Error) as caught:
                    viewer.execute(write)
                self.assertIn(caught.exception.sqlstate, ("25006", "42501"))


unittest.main()
