-- One query a line.
SELECT explode(tags) AS x, count(*) OVER () AS n FROM t
SELECT id, parse_json('{"a":[1,{"b":2.50}]}'):a[1].b AS v, parse_json('{"a":"3"}'):a::int AS w FROM t
SELECT sum(i), count(*), 1 + 2, max(i) - min(j), count(DISTINCT g), avg(m), round(sum(m), 1), cast(sum(i) AS string) FROM t
SELECT ID, st.A, tags[0] IS NULL AS n, upper(s), cast(i AS string), -i AS q, attrs['k'], s || 'x', 'a', 1.5, year(day), i > 1 AND flag FROM t WHERE id < 4
SELECT g, sum(i) AS i FROM t GROUP BY g HAVING i > 5 ORDER BY i, g
SELECT g AS h, count(*) AS n FROM t GROUP BY h ORDER BY n DESC, h
SELECT -id AS id FROM t ORDER BY id
SELECT -id AS id FROM t ORDER BY t.id
SELECT i + 1 AS a, a * 2 AS b, count(*) AS n FROM t GROUP BY a
SELECT i % 2 AS i, count(*) AS n FROM t GROUP BY i
SELECT year(day) = 2024 AS y, count(*) AS n FROM t GROUP BY year(day)
SELECT st.a AS a, count(*) AS n FROM t GROUP BY st
SELECT i + j + 1 AS a FROM t GROUP BY i + j, i
SELECT 1 AS a FROM t HAVING count(*) > 1
SELECT 1 AS a, count(*) AS n FROM t WHERE false GROUP BY 1
SELECT 1 AS a, count(*) AS n FROM t WHERE false GROUP BY ALL
SELECT count(*) AS n FROM t WHERE false GROUP BY GROUPING SETS (())
SELECT g, count(*) AS n FROM t WHERE false GROUP BY ROLLUP(g)
SELECT g, i FROM t GROUP BY g
SELECT DISTINCT g FROM t ORDER BY upper(g), g
SELECT DISTINCT g FROM t ORDER BY i
SELECT * FROM (SELECT id, g FROM t) t LEFT SEMI JOIN u USING (g)
SELECT * FROM (SELECT id, g FROM t) t RIGHT JOIN u USING (g)
SELECT * FROM VALUES (1, 'a'), (2.5, NULL)
VALUES 1, 2
SELECT * FROM range(1, 10, 4)
SELECT * FROM explode(array(1, 2))
SELECT id, c.col FROM t, LATERAL explode(nums) c
SELECT id, x, y FROM t LATERAL VIEW explode(nums) a AS x LATERAL VIEW OUTER explode(tags) b AS y WHERE x > 1
SELECT * FROM (SELECT flag, g, i FROM t) PIVOT (count(*) AS n, sum(i) AS s FOR g IN ('a', 'q', NULL))
SELECT * FROM (SELECT flag, g, i FROM t) PIVOT (count(i), max(i) FOR g IN ('a'))
SELECT to_json(struct(*)) AS j FROM u
SELECT to_json(struct(w, odd, ntz, attrs, st, f, s)) AS j FROM t
SELECT id, from_json(js, 'a string, b map<string,string>, l array<double>') AS j FROM t
SELECT id, from_json(js, 'a decimal(5,1), b struct<c:double,d:array<boolean>>') AS j FROM t
SELECT id, from_json(js, 'map<string,string>') AS j, from_json(js, 'array<struct<a:int>>') AS k FROM t
SELECT from_json('{"a":1,"b":', 'a int, b int') AS a, from_json('[{"a":1}]', 'a int') AS b, from_json('{"A":1}', 'a int') AS c, from_json('{"a":1.5}', 'a int') AS d, from_json('{"a":[1,"x"],"b":2}', 'a array<int>, b int') AS e, from_json('null', 'a int') AS f
SELECT from_json('{"d":"2024-01-02","t":"2024-01-02T03:04:05.5+01:00","n":"NaN","x":"1.5"}', 'd date, t timestamp, n double, x double') AS a
SELECT get_json_object('[{"a":"x"},{"a":2},{"b":1}]', '$[*].a') AS a, get_json_object('[{"a":"x"}]', '$[*].a') AS b, get_json_object('{"a":[null]}', '$.a[0]') AS c, get_json_object("{'a':1e3}", '$.a') AS d, get_json_object('{"a":1} x', '$.a') AS e, get_json_object('{"a":1,', '$.a') AS f, get_json_object('{"a b":1}', "$['a b']") AS g, get_json_object('{"a":1}', 'a') AS h
SELECT format_string('%5.2f|%-4d|%x|%s|%,d|%+d%%', d, i, i, m, l, j) AS a, format_number(d, 2) AS b, format_number(l, 0) AS c, format_number(f, 1) AS e FROM t
SELECT sequence(DATE '2024-01-31', DATE '2024-05-01', INTERVAL 1 MONTH) AS a, sequence(DATE '2024-01-03', DATE '2024-01-01') AS b, sequence(5L, 1, -2) AS c, str_to_map('a:1,b') AS d, arrays_zip(nums, tags) AS e FROM t
SELECT aggregate(nums, 0L, (a, x) -> a + x, a -> a * 2) AS a, filter(nums, (x, n) -> n > 0) AS b FROM t
SELECT id, sum(m * w) OVER (ORDER BY ts RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW) AS a, count(*) OVER (ORDER BY day RANGE 40 PRECEDING) AS b FROM t
SELECT sum(m * 9999999999.99 * m) AS a FROM t
SELECT id FROM t WHERE g = 'a' AND CAST(substr(num, 1, 2) AS int) > 0
SELECT id FROM (SELECT * FROM t WHERE id IN (1, 3, 8) AND s RLIKE '^$|2$' ) WHERE 8 / (id - 1) > 1
SELECT id FROM t WHERE id IN ((SELECT k FROM u) UNION (SELECT i FROM u))
SELECT ((SELECT max(k) FROM u) + 1) AS a
(SELECT id FROM t ORDER BY id DESC LIMIT 2) UNION ALL (SELECT k FROM u ORDER BY k LIMIT 1) ORDER BY 1
SELECT id FROM (SELECT id FROM t ORDER BY id DESC) LIMIT 2
SELECT log(10, 100) AS a, 5 ^ 1 AS b, "s" AS c, CAST(2.7 AS INT) AS d, substring('abc', 0, 2) AS e, NULL AS f, array() AS g, map() AS h
SELECT id, ts + INTERVAL 1 DAY > ts AS a, day + INTERVAL 1 DAY AS b, datediff(day, '2020-01-01') AS c, extract(DAY FROM day - DATE '2020-01-01') AS d FROM t
SELECT timestampdiff(MONTH, TIMESTAMP '1969-12-31 12:00:00', TIMESTAMP '1969-11-30 12:00:00.000902') AS a, timestampdiff(MONTH, TIMESTAMP '2024-03-31', TIMESTAMP '2024-02-29') AS b, timestampdiff(MONTH, TIMESTAMP '2024-01-31', TIMESTAMP '2024-02-29') AS c, timestampdiff(MONTH, TIMESTAMP '2024-01-31 12:00', TIMESTAMP '2024-03-01 11:00') AS d
SELECT id, (i, g) IN (SELECT i, g FROM u) AS a, i IN (SELECT i FROM u) AS b, i NOT IN (SELECT i FROM u) AS c, (i IN (SELECT i FROM u)) IS NULL AS d FROM t
SELECT id, extract(HOUR FROM ts - ntz) AS a, extract(MINUTE FROM ts - ntz) AS b, extract(MONTH FROM INTERVAL 14 MONTHS) AS c FROM t
SELECT id, m * (1 + 2) AS a, m * CAST(3 AS int) AS b, m * -3 AS c, m / (- 4) AS d, m * 3L AS e, m * -(3) AS f FROM t
SELECT id FROM t WHERE NOT (i IN (SELECT i FROM u WHERE k <> 4) OR id = 1)
SELECT id, NOT (i IN (SELECT i FROM u) OR id = 1) AS a, CASE WHEN i NOT IN (SELECT i FROM u) THEN 1 ELSE 0 END AS b FROM t
SELECT id, min(st) OVER (PARTITION BY flag) AS a, collect_set(g) OVER (PARTITION BY id) AS b, stddev(i) OVER (ORDER BY id) AS c FROM t
SELECT g, sum(sum(m)) OVER (ORDER BY g) AS a, sum(m) / sum(sum(m)) OVER () AS b FROM t GROUP BY g
SELECT g, sum(i) AS s FROM t GROUP BY g HAVING s > (SELECT min(k) FROM u) ORDER BY s DESC
SELECT CASE WHEN i > 5 THEN 'hi' ELSE 'lo' END AS c, count(*) AS n FROM t GROUP BY CASE WHEN i > 5 THEN 'hi' ELSE 'lo' END
SELECT date_trunc('month', ts) AS mo, count(*) AS n FROM t GROUP BY date_trunc('month', ts) ORDER BY date_trunc('month', ts)
SELECT g, explode(collect_list(id)) AS x FROM t GROUP BY g
SELECT g, coalesce(g, 'all') AS h, sum(length(g)) AS n FROM t GROUP BY CUBE(g) HAVING grouping(g) = 1 OR g = 'a'
SELECT id FROM t a WHERE EXISTS (SELECT 1 FROM u WHERE u.i = a.i AND EXISTS (SELECT 1 FROM t b WHERE b.id = u.k))
SELECT id, (SELECT v FROM u WHERE u.i = t.i ORDER BY k LIMIT 1) AS x FROM t
SELECT id, k FROM t LEFT JOIN u ON t.i = u.i AND u.k IN (SELECT id FROM t WHERE flag)
SELECT id, k FROM t LEFT JOIN LATERAL (SELECT k FROM u WHERE u.i = t.i) ON true
SELECT a.id, b.k, c.id AS d FROM t a JOIN (u b LEFT JOIN t c ON b.k = c.i) ON a.id = b.k
SELECT NULL AS x UNION ALL SELECT 1.5 UNION ALL SELECT 100
SELECT nums FROM t UNION SELECT array(0L)
SELECT id, odd = 0 AS a, greatest(odd, 0) AS b, least(f, odd) AS c, odd IN (0, double('NaN')) AS d, -odd AS e FROM t
SELECT id, t.st.a, `g`, attrs.k FROM t
SELECT id, DATE '0001-01-01' - id AS a, year(DATE '0001-01-01' - id * 200) AS b, date_trunc('year', TIMESTAMP '0001-01-01' - id * INTERVAL 200 DAYS) AS c, weekofyear(DATE '1582-10-04' + id) AS d FROM t
SELECT id, date_format(ts, 'yyyy-MM') AS a, to_date(ts) AS b, nvl(i, 0) AS c, int(m) AS d, split(s, ',')[0] AS e, try_to_date(num) AS f FROM t
SELECT id, CAST(parse_json('{"a":[1,2.5]}') AS string) AS a, CAST(parse_json('"12"') AS int) AS b, variant_get(parse_json('{"a":[1,2.5]}'), '$.a', 'array<double>') AS c, try_variant_get(parse_json('{"a":"x"}'), '$.a', 'int') AS d, to_json(parse_json('{"b":1.10,"a":null}')) AS e FROM t WHERE id = 1
SELECT count(DISTINCT odd) AS a, count(DISTINCT st) AS b, sum(b) AS c, avg(w) AS d, sum(w) AS e, bit_xor(l) AS f, min(flag) AS g, max(odd) AS h, min(odd) AS i FROM t
