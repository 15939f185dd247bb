/**
 * The grammar of the generated queries. `{kind}` stands for any of that kind's forms, which " ;; "
 * or a new line set apart. Past a depth, and always for `{kind!}`, only its leaves are used.
 */
const forms = (text) => text.trim().split(/\s*\n\s*| ;; /);
const kind = (leaves, others = "") => ({
  leaves: forms(leaves),
  others: others ? forms(others) : [],
});

export const GRAMMAR = {
  any: kind(
    "{int} ;; {int} ;; {long} ;; {dec} ;; {dec} ;; {dbl} ;; {str} ;; {str} ;; {str} ;; {bool} ;; {date} ;; {time} ;; {ints} ;; {strs} ;; {map} ;; {struct}",
  ),
  number: kind("{int} ;; {long} ;; {dec} ;; {dbl}"),
  small: kind("0 ;; 1 ;; 2 ;; 3 ;; -1 ;; -2 ;; j"),
  divisor: kind("2 ;; 3 ;; -7 ;; j ;; j ;; nullif(i, 0) ;; id"),
  cmp: kind("= ;; <> ;; < ;; <= ;; > ;; >= ;; <=> ;; != ;; =="),
  op: kind("+ ;; - ;; *"),
  regex: kind(String.raw`'l+' ;; '[a-c]' ;; '\\s' ;; '^.' ;; ',' ;; '\\d+' ;; '(?i)abc' ;; '.$'`),
  groups: kind(String.raw`'(\\w)(\\w)' ;; '([a-z]+),? ?(.)?' ;; '(\\d+)|(b)'`),
  like: kind(String.raw`'H%' ;; '%b%' ;; '_' ;; '%' ;; '_ a\\_b%' ;; '%c' ;; 'a%b%c' ;; '' ;; 'a'`),
  pattern: kind(
    "'yyyy-MM-dd' ;; 'dd/MM/yy HH:mm:ss' ;; 'EEE, d MMM yyyy' ;; 'h:mm a' ;; 'yyyyMMdd' ;; 'MMMM' ;; 'D' ;; 'HH:mm:ss.SSS' ;; 'EEEE Q'",
  ),
  path: kind(
    "'$.a' ;; '$.b.c' ;; '$.b' ;; '$.l[0]' ;; '$.l' ;; '$.none' ;; '$' ;; '$.l[1]' ;; '$.l[*]'",
  ),
  int: kind(
    "i ;; i ;; j ;; b ;; id ;; st.a ;; 0 ;; 1 ;; 7 ;; -3 ;; CAST(NULL AS int) ;; attrs['k']",
    `({int} {op} {int}) ;; ({int} % {divisor}) ;; pmod({int}, {divisor}) ;; (- {int}) ;; abs({int}) ;; ({int} ^ {int}) ;; ({int} & {int}) ;; ({int} | {int}) ;; shiftleft({int}, {small})
    CAST({dec} AS int) ;; try_cast({number} AS int) ;; try_cast({str} AS int) ;; CAST(num AS int) ;; CAST({bool} AS int) ;; try_cast({long} AS smallint) ;; round({int}, -1) ;; try_add({int}, 2147483647)
    length({str}) ;; instr({str}, {str!}) ;; locate({str!}, {str}) ;; ascii({str}) ;; octet_length({str}) ;; levenshtein({str}, {str}) ;; regexp_count({str}, {regex}) ;; find_in_set({str!}, s)
    year({date}) ;; month({date}) ;; day({time}) ;; dayofweek({date}) ;; weekday({date}) ;; dayofyear({date}) ;; weekofyear({date}) ;; quarter({time}) ;; hour({time}) ;; minute({time}) ;; second({time}) ;; datediff({date}, {date}) ;; extract(YEAR FROM {time}) ;; unix_date({date})
    size({ints}) ;; size({map}) ;; get({ints}, {small}) ;; try_element_at({ints}, -1) ;; array_max({ints}) ;; array_min({ints}) ;; {map}[{str!}] ;; {struct}.a ;; aggregate({ints}, 0, (acc, x) -> acc + coalesce(x, 0)) ;; json_array_length(get_json_object(js, '$.l'))
    coalesce({int}, {int}) ;; nullif({int}, {int}) ;; if({bool}, {int}, {int}) ;; CASE WHEN {bool} THEN {int} WHEN {bool} THEN {int} END ;; CASE {int} WHEN 7 THEN 1 WHEN 0 THEN {int} ELSE -1 END ;; greatest({int}, {int}) ;; least({int}, {int}, {int})`,
  ),
  long: kind(
    "l ;; l ;; l ;; big ;; 5L ;; 4000000000",
    `({long} {op} {int}) ;; ({long} DIV {divisor}) ;; ({int} DIV {divisor}) ;; ({long} % {divisor}) ;; ({dec} DIV {divisor}) ;; floor({dbl}) ;; ceil({dbl}) ;; (num + {int}) ;; try_multiply({long}, {long}) ;; try_cast({dbl} AS bigint)
    unix_timestamp({time}) ;; unix_millis(ts) ;; CAST(ts AS bigint) ;; timestampdiff(HOUR, {time}, {time}) ;; timestampdiff(MONTH, {time}, {time}) ;; array_position({ints}, {int}) ;; coalesce({long}, {int}) ;; crc32({str}) ;; CAST({date} - {date} AS bigint)`,
  ),
  dec: kind(
    "m ;; m ;; m ;; w ;; 2.7 ;; -0.5 ;; 100.00 ;; 0.001",
    `({dec} {op} {dec}) ;; ({dec} {op} {int}) ;; ({long} {op} {dec}) ;; ({dec} / {divisor}) ;; ({dec} / nullif({dec}, 0)) ;; try_divide({int}, {dec}) ;; ({dec} % {divisor}) ;; (- {dec}) ;; abs({dec})
    round({dec}, 1) ;; round({dec}) ;; bround({dec}, 1) ;; round({dec}, -1) ;; floor({dec}) ;; ceil({dec}) ;; try_cast({number} AS decimal(9,3)) ;; CAST({int} AS decimal(20,4)) ;; CAST({dec} AS decimal(30,1)) ;; try_cast({str} AS decimal(5,1))
    coalesce({dec}, {int}) ;; if({bool}, {dec}, {dec}) ;; greatest({dec}, {long}) ;; extract(SECOND FROM {time})`,
  ),
  dbl: kind(
    "d ;; d ;; d ;; f ;; odd ;; 1.5D ;; 1e3",
    `({dbl} {op} {number}) ;; ({int} / {divisor}) ;; ({dbl} / {divisor}) ;; try_divide({long}, {dbl}) ;; ({dbl} % {divisor}) ;; (- {dbl}) ;; abs({dbl}) ;; round({dbl}, 2) ;; bround({dbl}) ;; sqrt({number}) ;; log({number}) ;; log10({number}) ;; log(2, {number})
    exp({small}) ;; pow({number}, {small}) ;; sign({number}) ;; CAST({number} AS double) ;; CAST({number} AS float) ;; try_cast({str} AS double) ;; nanvl({dbl}, {dbl}) ;; coalesce({dbl}, {dec}) ;; least({dbl}, {dbl}) ;; months_between({time}, {date}) ;; (num * 1.5)`,
  ),
  str: kind(
    `s ;; s ;; s ;; g ;; g ;; num ;; st.z ;; 'a' ;; "b" ;; '' ;; ' ' ;; 'ö' ;; CAST(NULL AS string)`,
    `concat({str}, {str}) ;; ({str} || {int}) ;; concat_ws('-', {str}, {strs}, {str}) ;; upper({str}) ;; lower({str}) ;; initcap({str}) ;; reverse({str}) ;; trim({str}) ;; ltrim({str}) ;; rtrim({str}) ;; trim(BOTH 'aH ' FROM {str})
    substring({str}, {small}, {small}) ;; substr({str}, {small}) ;; substring({str}, 2, 3) ;; left({str}, {small}) ;; right({str}, {small}) ;; lpad({str}, 5, {str!}) ;; rpad({str}, {small}, '*') ;; repeat({str}, {small}) ;; replace({str}, {str!}, {str!}) ;; translate({str}, 'abö', 'X') ;; overlay({str} PLACING 'XY' FROM 2)
    split_part({str}, ',', 2) ;; substring_index({str}, ',', {small}) ;; regexp_replace({str}, {regex}, '#') ;; regexp_replace({str}, {groups}, '$2$1') ;; regexp_extract({str}, {groups}) ;; regexp_extract({str}, {groups}, 2) ;; regexp_substr({str}, {regex})
    CAST({int} AS string) ;; CAST({dec} AS string) ;; CAST(d AS string) ;; CAST({date} AS string) ;; CAST({time} AS string) ;; CAST({bool} AS string) ;; CAST({ints} AS string) ;; CAST({struct} AS string) ;; md5({str}) ;; hex({long}) ;; base64(CAST({str} AS binary)) ;; format_number({dec}, 1) ;; format_string('%s:%05d', {str}, {int})
    date_format({time}, {pattern}) ;; date_format({date}, {pattern}) ;; from_unixtime({int}) ;; dayname({date}) ;; monthname({date}) ;; array_join({strs}, '|') ;; get({strs}, {small}) ;; try_element_at({strs}, 1) ;; typeof({any})
    get_json_object(js, {path}) ;; get_json_object(js, {path}) ;; to_json({struct}) ;; to_json({map}) ;; to_json(struct(m, day, ts, tags, flag, d)) ;; from_json(js, 'b struct<c:string>').b.c ;; try_variant_get(try_parse_json(js), '$.b.c', 'string')
    coalesce({str}, {str}) ;; nullif({str}, {str}) ;; nvl2({any}, {str}, {str}) ;; CASE WHEN {bool} THEN {str} ELSE {str} END ;; greatest({str}, {str})`,
  ),
  bool: kind(
    "flag ;; i > 0 ;; g = 'a' ;; m < 5 ;; j IS NULL ;; id % 2 = 0",
    `({int} {cmp} {int}) ;; ({number} {cmp} {number}) ;; ({number} {cmp} {number}) ;; ({str} {cmp} {str}) ;; ({date} {cmp} {date}) ;; ({time} {cmp} {date}) ;; ({time} {cmp} {time}) ;; (num {cmp} {int}) ;; ({date} {cmp} '2024-01-31') ;; ({ints} {cmp} {ints}) ;; (st {cmp} {struct}) ;; (year({time}) {cmp} 2024)
    ({bool} AND {bool}) ;; ({bool} OR {bool}) ;; ({bool} AND {bool}) ;; ({bool} OR {bool}) ;; (NOT {bool}) ;; ({any} IS NULL) ;; ({any} IS NOT NULL) ;; (({bool}) IS NOT TRUE) ;; ({int} IS DISTINCT FROM {long}) ;; (i <> 0 AND {int} / i > 1) ;; (i = 0 OR {dec} / i < 1)
    ({int} IN (7, 2, {int})) ;; ({number} NOT IN (0, 2.5, 12)) ;; ({int} NOT IN (1, NULL)) ;; ({str} IN ('a', '', NULL)) ;; ({number} BETWEEN {int} AND {dec}) ;; ({date} NOT BETWEEN '2000-01-01' AND {date})
    ({str} LIKE {like}) ;; ({str} NOT LIKE {like}) ;; ({str} ILIKE {like}) ;; ({str} RLIKE {regex}) ;; startswith({str}, {str!}) ;; endswith({str}, {str!}) ;; contains({str}, {str!}) ;; isnan({dbl}) ;; CAST({int} AS boolean)
    array_contains({ints}, {int}) ;; array_contains({strs}, {str!}) ;; arrays_overlap({ints}, {ints}) ;; map_contains_key({map}, 'k') ;; exists({ints}, x -> x > {int!}) ;; forall({strs}, x -> x <> 'a') ;; (size(tags) > 1 AND tags[1] = 'a') ;; (get(tags, 0) = 'x')`,
  ),
  date: kind(
    "day ;; day ;; day ;; DATE '2024-01-31' ;; DATE '1970-01-01'",
    `date_add({date}, {int}) ;; date_sub({date}, {small}) ;; ({date} + {small}) ;; ({date} + INTERVAL 1 MONTH) ;; ({date} - INTERVAL 3 DAYS) ;; ({date} + INTERVAL '1' YEAR) ;; add_months({date}, {int}) ;; last_day({date}) ;; next_day({date}, 'Mon') ;; trunc({date}, 'MM') ;; trunc({date}, 'week') ;; trunc({date}, 'year')
    CAST({time} AS date) ;; to_date({time}) ;; to_date(date_format({date}, 'dd.MM.yyyy'), 'dd.MM.yyyy') ;; try_cast({str} AS date) ;; make_date(2020, id, 28) ;; coalesce({date}, {date}) ;; least({date}, {date})`,
  ),
  time: kind(
    "ts ;; ts ;; ts ;; ntz ;; TIMESTAMP '2024-02-29 12:00:00'",
    `({time} + INTERVAL 90 MINUTES) ;; ({time} - INTERVAL 1 MONTH) ;; ({date} + INTERVAL 5 HOURS) ;; ({time} + {small} * INTERVAL 1 DAY) ;; date_trunc('HOUR', {time}) ;; date_trunc('month', {time}) ;; date_trunc('week', {date}) ;; date_trunc('day', {time}) ;; date_trunc('quarter', {time}) ;; timestampadd(DAY, {int}, {time})
    CAST({date} AS timestamp) ;; CAST({time} AS timestamp_ntz) ;; to_timestamp(CAST({time} AS string)) ;; try_to_timestamp({str}, 'yyyy') ;; timestamp_seconds({int}) ;; from_utc_timestamp({time}, 'America/New_York') ;; to_utc_timestamp({time}, 'Asia/Kolkata') ;; coalesce({time}, {date})`,
  ),
  ints: kind(
    "nums ;; nums ;; nums ;; array(1, 2) ;; array(i, j)",
    `array({int}, {int}, 1) ;; concat({ints}, {ints}) ;; sort_array({ints}) ;; sort_array({ints}, false) ;; array_sort({ints}) ;; array_distinct({ints}) ;; array_union({ints}, {ints}) ;; array_except({ints}, {ints}) ;; array_intersect({ints}, {ints}) ;; array_remove({ints}, 3) ;; array_compact({ints}) ;; array_append({ints}, i) ;; array_prepend({ints}, j) ;; slice({ints}, 1, 2) ;; reverse({ints})
    transform({ints}, x -> x + {int!}) ;; transform({ints}, (x, n) -> x * n) ;; filter({ints}, x -> x > {int!}) ;; zip_with({ints}, {ints}, (x, y) -> x + y) ;; sequence(1, j) ;; array_repeat(i, {small}) ;; flatten(array({ints}, {ints})) ;; map_values({map}) ;; from_json(js, 'l array<int>').l`,
  ),
  strs: kind(
    "tags ;; tags ;; array('a', g)",
    `split({str}, {regex}) ;; split({str}, ',', 2) ;; regexp_extract_all({str}, {groups}, 1) ;; map_keys({map}) ;; sort_array({strs}) ;; array_distinct({strs}) ;; transform({strs}, x -> upper(x)) ;; filter({strs}, x -> x IS NOT NULL) ;; CAST({ints} AS array<string>) ;; json_object_keys(js)`,
  ),
  map: kind(
    "attrs ;; attrs ;; map('k', i, 'z', j)",
    `map_filter({map}, (k, v) -> v > 1) ;; transform_values({map}, (k, v) -> v + {int!}) ;; transform_keys({map}, (k, v) -> concat(k, '!')) ;; map_from_arrays(array('p', 'q'), array({int}, i)) ;; map_concat({map}, map(concat('n', id), 1)) ;; map_from_entries(map_entries({map})) ;; if({bool}, {map}, {map})`,
  ),
  struct: kind(
    "st ;; st ;; named_struct('a', i, 'z', g)",
    "named_struct('a', {int}, 'z', {str}) ;; struct({int} AS a, {str} AS z) ;; from_json(js, 'a int, z string') ;; coalesce({struct}, {struct})",
  ),
  key: kind(
    "g ;; g ;; flag ;; i ;; j ;; m ;; odd ;; year(day) ;; st.a ;; upper(g) ;; id % 3 ;; st ;; nums ;; i > 2",
  ),
  exact: kind("{int} ;; {dec} ;; l ;; d"),
  ordered: kind("{int} ;; {dec} ;; {dbl} ;; {str} ;; {date} ;; {time} ;; {ints} ;; {struct}"),
  direction: kind("ASC ;; DESC ;; ASC ;; DESC ;; NULLS LAST ;; DESC NULLS FIRST"),
  summary: kind(
    `count(*) ;; count({any}) ;; sum({exact}) ;; sum({exact}) ;; avg({exact}) ;; avg({exact}) ;; min({ordered}) ;; max({ordered}) ;; count_if({bool}) ;; bool_and({bool}) ;; any({bool}) ;; sum(f) ;; bit_or({int})
    stddev({int}) ;; var_pop(m) ;; stddev_pop(f) ;; variance({int}) ;; max_by({str}, id) ;; min_by({int}, id) ;; sort_array(collect_list({int})) ;; sort_array(collect_set({str}))`,
  ),
  aggregate: kind(
    `{summary} ;; {summary} ;; {summary} ;; {summary} ;; {summary} ;; count(DISTINCT {ordered}) ;; count(DISTINCT i, g) ;; sum(DISTINCT {int}) ;; avg(DISTINCT m) ;; sum({exact}) FILTER (WHERE {bool}) ;; round(sum(m) / count(*), 2) ;; max(i) - min(j)
    median({exact}) ;; percentile({int}, 0.25) ;; percentile_approx({int}, 0.5) ;; percentile_cont(0.3) WITHIN GROUP (ORDER BY {int}) ;; percentile_disc(0.5) WITHIN GROUP (ORDER BY {int}) ;; covar_samp(id, {int}) ;; listagg({str}, ',') WITHIN GROUP (ORDER BY id) ;; try_sum(greatest(big, 0)) ;; approx_count_distinct(g)`,
  ),
  frame: kind(
    "ROWS BETWEEN 1 PRECEDING AND CURRENT ROW ;; ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING ;; ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING ;; ROWS 2 PRECEDING ;; RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING",
  ),
  window: kind(
    `row_number() OVER (PARTITION BY {key} ORDER BY {ordered} {direction}, id) ;; rank() OVER (ORDER BY {key} {direction}) ;; dense_rank() OVER (PARTITION BY flag ORDER BY {key} {direction}) ;; percent_rank() OVER (ORDER BY {key}) ;; cume_dist() OVER (ORDER BY {key} {direction}) ;; ntile(3) OVER (ORDER BY id)
    lag({any}) OVER (ORDER BY id) ;; lead({int}, 2, -1) OVER (PARTITION BY {key} ORDER BY id) ;; lag({str}) IGNORE NULLS OVER (ORDER BY id) ;; first_value({any}) OVER (ORDER BY id {frame}) ;; last({int}, true) OVER (ORDER BY id) ;; last_value({str}) IGNORE NULLS OVER (ORDER BY id {frame}) ;; nth_value({int}, 2) OVER (ORDER BY id {frame})
    sum({exact}) OVER (ORDER BY {key} {direction}) ;; avg({exact}) OVER (PARTITION BY {key}) ;; count({any}) OVER (ORDER BY id {frame}) ;; max({ordered}) OVER (ORDER BY id {frame}) ;; sum(m) OVER (ORDER BY id DESC {frame}) ;; collect_list({int}) OVER (ORDER BY id) ;; count(*) OVER (ORDER BY day RANGE BETWEEN INTERVAL 60 DAYS PRECEDING AND CURRENT ROW) ;; sum(id) OVER (ORDER BY i {direction} RANGE BETWEEN 5 PRECEDING AND CURRENT ROW)`,
  ),
  join: kind("JOIN ;; LEFT JOIN ;; RIGHT OUTER JOIN ;; FULL JOIN"),
  half: kind("LEFT SEMI JOIN ;; LEFT ANTI JOIN ;; SEMI JOIN ;; ANTI JOIN"),
  on: kind(
    "t.i = u.i ;; t.g = u.g ;; t.i <=> u.i ;; t.m = u.v ;; t.id = u.k AND u.v > 0 ;; t.j < u.k ;; t.g = u.g AND t.id > u.k ;; t.num = u.k ;; upper(t.g) = upper(u.g) ;; t.id + 1 = u.k OR t.i = u.i",
  ),
  set: kind("UNION ;; UNION ALL ;; INTERSECT ;; EXCEPT ;; INTERSECT ALL ;; EXCEPT ALL ;; MINUS"),
  not: kind("NOT ;; /* as is */"),
  outer: kind("OUTER ;; /* inner */"),
  projection: kind("SELECT id, {any} AS v FROM t"),
  filter: kind("SELECT id FROM t WHERE {bool}"),
  query: kind(
    `SELECT {aggregate} AS x, {aggregate} AS y FROM t ;; SELECT {aggregate} AS x, {aggregate} AS y FROM t WHERE {bool} ;; SELECT {key} AS k, {aggregate} AS x, {aggregate} AS y FROM t GROUP BY 1 ;; SELECT {key} AS k, {aggregate} AS x FROM t GROUP BY k HAVING count(*) > 1 ;; SELECT {key} AS k, flag, {aggregate} AS x FROM t GROUP BY ALL
    SELECT g, flag, grouping(g) AS a, grouping_id() AS b, {summary} AS x FROM t GROUP BY ROLLUP (g, flag) ;; SELECT g, j, {summary} AS x FROM t WHERE {bool} GROUP BY g, j WITH CUBE ;; SELECT upper(g) AS h, i, {summary} AS x FROM t GROUP BY GROUPING SETS ((upper(g)), (i, upper(g)), ())
    SELECT g, sum({exact}) AS x, rank() OVER (ORDER BY count(*) DESC) AS r FROM t GROUP BY g ORDER BY g {direction} ;; SELECT g FROM t GROUP BY g ORDER BY max({int}) {direction}, 1
    SELECT id, {window} AS x, {window} AS y FROM t ;; SELECT id, {window} AS x FROM t WHERE {bool} ;; SELECT id, {window} AS x, {window} AS y FROM t ORDER BY id ;; SELECT id, sum({int}) OVER w AS x FROM t WINDOW w AS (PARTITION BY {key} ORDER BY id)
    SELECT id FROM t ORDER BY {ordered} {direction}, id ;; SELECT id, {ordered} AS x FROM t ORDER BY x {direction}, 1 DESC LIMIT 4 OFFSET 1 ;; SELECT DISTINCT {key} AS k FROM t ORDER BY k {direction} ;; SELECT {int} AS x, x + 1 AS y FROM t ORDER BY ALL
    SELECT id, k, v FROM t {join} u ON {on} ;; SELECT id FROM t {half} u ON {on} ;; SELECT g, id, k, u.i FROM t {join} u USING (g) ;; SELECT * FROM (SELECT id, i, g FROM t WHERE {bool}) NATURAL {join} u ;; SELECT u.g, count(t.id) AS n, sum(m * v) AS x FROM t, u WHERE {on} GROUP BY u.g
    SELECT id FROM t WHERE {int} {not} IN (SELECT i FROM u WHERE k <> {constant}) ;; SELECT id FROM t WHERE {not} EXISTS (SELECT 1 FROM u WHERE {on}) ;; SELECT id, (SELECT max(v) FROM u WHERE u.g = t.g) AS x, (SELECT count(*) FROM u WHERE u.i = t.i) AS n FROM t ;; SELECT id FROM t WHERE {dec} > (SELECT avg(v) FROM u)
    SELECT id FROM t WHERE (i, g) {not} IN (SELECT i, g FROM u) ;; SELECT id, {int} {not} IN (SELECT i FROM u) AS x FROM t ;; SELECT id FROM t WHERE {bool} OR j {not} IN (SELECT k FROM u WHERE u.g = t.g) ;; SELECT id, x FROM t, LATERAL (SELECT k + id AS x FROM u WHERE u.i = t.i)
    SELECT {number} AS x FROM t {set} SELECT v FROM u ;; SELECT {int} AS x, g FROM t {set} SELECT i, g FROM u ;; SELECT {str} AS x FROM t {set} SELECT g FROM u {set} SELECT 'a' ORDER BY x {direction} ;; WITH c AS (SELECT id, {int} AS x FROM t WHERE {bool}) SELECT a.id, b.x FROM c a JOIN c b ON a.x <= b.x
    SELECT id, x FROM t LATERAL VIEW {outer} explode({ints}) e AS x ;; SELECT id, e.* FROM t LATERAL VIEW {outer} posexplode({strs}) e ;; SELECT id, explode({map}) FROM t ;; SELECT id, explode_outer({strs}) AS x FROM t ;; SELECT id, inline(array({struct}, st)) FROM t ;; SELECT id, p, q FROM t LATERAL VIEW json_tuple(js, 'a', 'b') e AS p, q ;; SELECT id, stack(2, i, g, j, s) AS (x, y) FROM t
    SELECT * FROM (SELECT flag, g, {exact} AS x FROM t) PIVOT (sum(x) FOR g IN ('a', 'b' AS bee)) ;; SELECT * FROM (SELECT id, i, {int} AS x FROM t) UNPIVOT (v FOR name IN (i, x)) ;; SELECT st.*, {any} AS x FROM t ;; SELECT * EXCEPT (g) FROM u WHERE k > {constant} ;; WITH RECURSIVE r(n) AS (SELECT id FROM t WHERE {bool} UNION ALL SELECT n + 3 FROM r WHERE n < 6) SELECT n FROM r`,
  ),
  constant: kind("0 ;; 2 ;; 3"),
};
