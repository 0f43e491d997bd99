"""Fifteen questions that flow analysts ask, in each engine's words."""

from dialects import Dialect

PRIVATE = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"]
UNANSWERED = "state IN ('S0', 'REJ')"


def questions(say: Dialect, has_ipv6: bool) -> dict[str, str]:
    answered = say.distinct_if("dst_port", "state = 'SF'")
    minutes = "count(DISTINCT date_trunc('minute', ts))"
    rate = "sum(bytes * sampling_rate) * 8 / 60"
    return {
        # Reach for each direction and device
        "Q1": """SELECT inout_id, dev_id, count(DISTINCT src_ip), count(DISTINCT dst_ip)
            FROM event_base WHERE ts >= '2013-01-01' AND ts < '2025-01-01'
            GROUP BY 1, 2 ORDER BY 1, 2""",
        # Horizontal scans
        "Q2": f"""SELECT date_trunc('hour', ts) AS hour, src_ip, proto, dst_port,
                count(DISTINCT dst_ip) AS hosts
            FROM event_base WHERE proto IN (6, 17) AND {UNANSWERED}
                AND dst_ip <> {say.address("255.255.255.255")}
            GROUP BY 1, 2, 3, 4 HAVING count(DISTINCT dst_ip) >= 6
            ORDER BY hosts DESC, 1, 2, 3, 4""",
        # Vertical scans
        "Q3": f"""SELECT src_ip, dst_ip, count(DISTINCT dst_port) AS ports, min(ts), max(ts)
            FROM event_base WHERE proto = 6 AND ({UNANSWERED} OR {say.bits("tcp_flags", 18)} = 2)
            GROUP BY 1, 2 HAVING count(DISTINCT dst_port) >= 5 ORDER BY ports DESC, 1, 2""",
        # Superspreaders, with their volume
        "Q4": """SELECT src_ip, count(DISTINCT dst_ip) AS peers, count(DISTINCT (dst_ip, dst_port)),
                count(*), sum(bytes)
            FROM event_base GROUP BY 1 ORDER BY peers DESC, 1 LIMIT 20""",
        # Sources for each victim each minute
        "Q5": f"""SELECT date_trunc('minute', ts) AS minute, dst_ip, proto,
                count(DISTINCT src_ip) AS sources, {rate}
            FROM event_base GROUP BY 1, 2, 3 HAVING count(DISTINCT src_ip) > 20 OR {rate} > 1e9
            ORDER BY sources DESC, 1, 2, 3""",
        # Roll-up by network
        "Q6": f"""SELECT {say.network("dst_ip", has_ipv6)} AS net,
                count(DISTINCT dst_ip) AS targets, count(DISTINCT src_ip)
            FROM event_base GROUP BY 1 ORDER BY targets DESC, 1 LIMIT 20""",
        # A dashboard's time series
        "Q7": f"""SELECT {say.epoch_bucket("ts", 300)} AS start, dev_id::text AS metric,
                count(DISTINCT src_ip)
            FROM event_base WHERE ts BETWEEN '2024-04-19 00:00:00' AND '2024-04-19 01:00:00.123'
            GROUP BY 1, 2 ORDER BY 1, 2""",
        # Sources that the baseline never had
        "Q8": f"""SELECT count(*) FROM (SELECT src_ip FROM event_base
            WHERE ts >= '2024-04-19 00:30:00' AND ts < '2024-04-19 01:00:00'
            {say.difference} SELECT src_ip FROM event_base
            WHERE ts >= '2024-03-20 00:30:00' AND ts < '2024-04-19 00:30:00') AS fresh""",
        # When sources were first seen
        "Q9": f"""SELECT {say.bucket("first_seen", 10)} AS bucket, count(*)
            FROM (SELECT src_ip, min(ts) AS first_seen FROM event_base WHERE dev_id = 1
                GROUP BY 1) AS sources GROUP BY 1 ORDER BY 1""",
        # Lateral movement
        "Q10": f"""SELECT src_ip, count(DISTINCT dst_ip) AS hosts, count(DISTINCT dst_port)
            FROM event_base WHERE {say.within("src_ip", *PRIVATE, "fc00::/7")}
                AND {say.within("dst_ip", *PRIVATE)} AND dst_port IN (22, 135, 445, 3389, 5985)
            GROUP BY 1 ORDER BY hosts DESC, 1""",
        # Ports tried and answered
        "Q11": f"""SELECT src_ip, {say.distinct_if("dst_port", UNANSWERED)} AS refused, {answered},
                round(100.0 * {answered} / nullif(count(DISTINCT dst_port), 0), 1)
            FROM event_base WHERE dev_id = 1 GROUP BY 1 ORDER BY refused DESC, 1 LIMIT 20""",
        # Beacons
        "Q12": f"""SELECT dst_ip, count(DISTINCT src_ip), {minutes} AS minutes
            FROM event_base WHERE {say.within("src_ip", PRIVATE[0])}
                AND NOT {say.within("dst_ip", PRIVATE[0])}
            GROUP BY 1 HAVING count(DISTINCT src_ip) <= 2 AND {minutes} >= 5
            ORDER BY minutes DESC, 1""",
        # Who touched the watch list
        "Q13": """SELECT dst_ip, count(DISTINCT src_ip), min(ts), max(ts) FROM event_base
            WHERE dst_ip IN (SELECT ip FROM watchlist) GROUP BY 1 ORDER BY 1""",
        # Ports, with true totals
        "Q14": """SELECT proto, dst_port, grouping(proto, dst_port) AS level,
                count(DISTINCT src_ip) AS sources
            FROM event_base WHERE inout_id = 1
            GROUP BY ROLLUP (proto, dst_port) ORDER BY sources DESC, 3, 1, 2 LIMIT 20""",
        # Sources by how many sensors saw them
        "Q15": """SELECT sensors, count(*)
            FROM (SELECT src_ip, count(DISTINCT dev_id) AS sensors FROM event_base
                GROUP BY 1) AS sources GROUP BY 1 ORDER BY 1""",
    }
