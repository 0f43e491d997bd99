// Uses a server as a JDBC program would. Its postgresql:// URL is the one argument.
import java.math.BigDecimal;
import java.net.URI;
import java.sql.*;
import java.time.*;
import java.util.*;
import org.postgresql.util.PGobject;

public class JdbcClient {
    static Connection db;

    static void expect(Object expected, Object actual) {
        if (!Objects.equals(expected, actual))
            throw new AssertionError("expected " + expected + " but got " + actual);
    }

    static String rows(ResultSet result, String... columns) throws SQLException {
        StringJoiner text = new StringJoiner(" ");
        while (result.next())
            for (String column : columns) text.add(result.getString(column));
        return text.toString();
    }

    static String failureOf(Statement statement, String sql) {
        try {
            statement.execute(sql);
            return "none";
        } catch (SQLException failure) {
            return failure.getSQLState();
        }
    }

    // From its sixth run a statement is named, and its results are binary.
    static void typesSurviveEveryRun() throws SQLException {
        PGobject address = new PGobject();
        address.setType("inet");
        address.setValue("2001:db8::1");
        Object[] values = {
            true, 7, Long.MIN_VALUE, 1.5f, -1e-300, new BigDecimal("-1234567890123.0500"),
            "it's 日本語", LocalDate.of(1969, 7, 20), LocalDateTime.of(2024, 2, 29, 1, 2, 3, 4000),
            OffsetDateTime.parse("2024-04-19T00:00:00Z"), address};
        db.createStatement().execute(
            "CREATE TABLE java (a boolean NOT NULL, b int, c bigint, d real, e float8, "
            + "f numeric(20, 4), g varchar(30), h date, i timestamp, j timestamptz, k inet)");
        PreparedStatement insert =
            db.prepareStatement("INSERT INTO java VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
        for (int i = 0; i < values.length; i++) insert.setObject(i + 1, values[i]);
        insert.addBatch();
        insert.addBatch();
        expect("[1, 1]", Arrays.toString(insert.executeBatch()));

        PreparedStatement select = db.prepareStatement("SELECT * FROM java WHERE b = ?");
        for (int run = 0; run < 8; run++) {
            select.setInt(1, 7);
            ResultSet result = select.executeQuery();
            expect(true, result.next());
            for (int i = 0; i < values.length; i++)
                expect(values[i], result.getObject(i + 1, values[i].getClass()));
            expect(address, result.getObject("k"));
        }
    }

    static void rowsComeInFetches() throws SQLException {
        StringJoiner numbers = new StringJoiner("), (", "INSERT INTO numbers VALUES (", ")");
        for (int i = 1; i <= 2500; i++) numbers.add("" + i);
        Statement statement = db.createStatement();
        statement.execute("CREATE TABLE numbers (i int)");
        expect(2500, statement.executeUpdate(numbers.toString()));
        db.setAutoCommit(false);
        statement.setFetchSize(300);
        ResultSet result = statement.executeQuery("SELECT i FROM numbers ORDER BY i");
        for (int i = 1; i <= 2500; i++) {
            expect(true, result.next());
            expect(i, result.getInt(1));
            if (i == 1000) expect("2", rows(db.createStatement().executeQuery("SELECT 2 a"), "a"));
        }
        expect(false, result.next());
        db.commit();
        db.setAutoCommit(true);

        PreparedStatement some =
            db.prepareStatement("SELECT i FROM numbers WHERE i = ANY (?) ORDER BY i");
        some.setArray(1, db.createArrayOf("integer", new Integer[] {9, null, 4}));
        expect("4 9", rows(some.executeQuery(), "i"));
    }

    static void theCatalogIsDescribed() throws SQLException {
        DatabaseMetaData catalog = db.getMetaData();
        expect(15, catalog.getDatabaseMajorVersion());
        expect("public", db.getSchema());
        expect("information_schema pg_catalog public weir",
               rows(catalog.getSchemas(), "TABLE_SCHEM"));
        expect("java TABLE", rows(catalog.getTables(null, "public", "j%", new String[] {"TABLE"}),
                                  "TABLE_NAME", "TABLE_TYPE"));
        expect("bool 1 NO", rows(catalog.getColumns(null, null, "java", "a"),
                                 "TYPE_NAME", "COLUMN_SIZE", "IS_NULLABLE"));
        expect("numeric 20 4 6", rows(catalog.getColumns(null, "public", "java", "f"),
               "TYPE_NAME", "COLUMN_SIZE", "DECIMAL_DIGITS", "ORDINAL_POSITION"));
        expect("inet", rows(catalog.getColumns(null, "public", "java", "k"), "TYPE_NAME"));
        expect("", rows(catalog.getPrimaryKeys(null, "public", "java"), "COLUMN_NAME"));
    }

    static void failuresLeaveTheConnectionUsable() throws SQLException {
        Statement statement = db.createStatement();
        expect("42P01", failureOf(statement, "SELECT * FROM nothing"));
        statement.setQueryTimeout(1);
        expect("57014", failureOf(statement, "SELECT count(*) FROM numbers a, numbers b, "
                                  + "numbers c, numbers d WHERE a.i + b.i + c.i + d.i < 0"));
        expect(true, db.isValid(60));
        expect(Connection.TRANSACTION_READ_COMMITTED, db.getTransactionIsolation());
        db.setAutoCommit(false);
        db.setReadOnly(true);
        expect("25006", failureOf(db.createStatement(), "INSERT INTO numbers VALUES (0)"));
        db.rollback();
    }

    public static void main(String[] arguments) throws SQLException {
        URI url = URI.create(arguments[0]);
        String[] login = url.getUserInfo().split(":", 2);
        db = DriverManager.getConnection(
            "jdbc:postgresql://" + url.getHost() + ":" + url.getPort() + url.getPath(),
            login[0], login[1]);
        typesSurviveEveryRun();
        rowsComeInFetches();
        theCatalogIsDescribed();
        failuresLeaveTheConnectionUsable();
        db.close();
    }
}
