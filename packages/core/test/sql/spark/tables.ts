/** The tables that the generated queries read. Each value is SQL, cast to its column's type. */
// prettier-ignore
const COLUMNS = {
  t: {
    "id int": ["1", "2", "3", "4", "5", "6", "7", "8"],
    "b tinyint": ["1", "-3", "0", "NULL", "11", "1", "-11", "5"],
    "i int": ["7", "-7", "0", "NULL", "2", "7", "100", "NULL"],
    "j int": ["2", "3", "-1", "NULL", "2", "NULL", "1", "4"],
    "l bigint": ["3000000000", "-3", "0", "NULL", "12", "12", "-99999", "1"],
    "big bigint": ["9223372036854775807", "-9223372036854775808", "9007199254740993", "NULL", "2147483647", "-2147483648", "0", "1"],
    "f float": ["0.1", "'NaN'", "-0.0F", "NULL", "2.5", "'Infinity'", "-1.5", "16777216"],
    "d double": ["2.675", "-0.5", "0", "NULL", "1e10", "2.5", "1e-7", "2.5"],
    "odd double": ["'NaN'", "'-Infinity'", "-0.0D", "NULL", "1e308", "0", "'Infinity'", "'NaN'"],
    "m decimal(12,2)": ["12.50", "-0.05", "0", "NULL", "2.70", "99999.99", "-2.5", "12.50"],
    "w decimal(38,10)": ["123456789012345678.0123456789", "-0.0000000001", "0", "NULL", "1", "0.5", "-7.25", "3.3333333333"],
    "s string": ["'Hello, wörld'", "'😀 a_b% '", "''", "NULL", "'a,b,,c'", "'  Straße 12 '", "'ABC abc'", "'it\\'s\\n2'"],
    "g string": ["'a'", "'b'", "'a'", "NULL", "'B'", "'b'", "NULL", "'a'"],
    "num string": ["'12'", "' -3 '", "'0'", "NULL", "'007'", "'+5'", "'100'", "'1'"],
    "js string": [`'{"a": 1, "b": {"c": "x"}, "l": [1, 2, 3]}'`, `'{"a": null, "l": []}'`, "''", "NULL", `'{"a": "7", "b": {"c": 2.50}}'`, "'not json'", `'{"a": 3000000000, "l": [4, null], "b": null}'`, `'{"b": {"c": "é", "d": [true]}, "a": -2}'`],
    "flag boolean": ["true", "false", "true", "NULL", "false", "true", "NULL", "false"],
    "day date": ["'2024-02-29'", "'1969-12-31'", "'2021-01-03'", "NULL", "'2023-12-31'", "'2024-01-31'", "'1900-03-01'", "'2024-02-29'"],
    "ts timestamp": ["'2024-02-29 23:59:59.999999'", "'1969-12-31 12:00:00.000902'", "'2021-01-31 00:00:00'", "NULL", "'2024-03-10 07:30:00'", "'2000-01-01 00:00:01.5'", "'2038-01-19 03:14:08'", "'2024-02-29 00:00:00'"],
    "ntz timestamp_ntz": ["'2024-03-10 02:30:00'", "'1950-01-01 00:00:00'", "'2021-11-07 01:30:00'", "NULL", "'2023-12-31 23:00:00'", "'2024-01-31 12:00:00'", "NULL", "'1970-01-01 00:00:00'"],
    "tags array<string>": ["array('a', NULL, 'b')", "array('x')", "array('')", "NULL", "array('b', 'a', 'b')", "array()", "array('x', 'y')", "array('a')"],
    "nums array<int>": ["array(3, 1, 3)", "array(2, NULL)", "array(0)", "NULL", "array()", "array(NULL)", "array(-1, 5)", "array(2, 1)"],
    "attrs map<string,int>": ["map('k', 1)", "map()", "map('k', NULL, 'j', 2)", "NULL", "map('a', 3, 'k', 4)", "map('', 0)", "map('b', -1)", "map('k', 1)"],
    "st struct<a:int,z:string>": ["named_struct('a', 1, 'z', 'x')", "named_struct('a', NULL, 'z', '')", "named_struct('a', 0, 'z', NULL)", "NULL", "named_struct('a', 1, 'z', 'x')", "named_struct('a', -4, 'z', 'y')", "named_struct('a', NULL, 'z', NULL)", "named_struct('a', 1, 'z', 'a')"],
  },
  u: {
    "k int": ["1", "2", "3", "4", "9"],
    "i int": ["7", "7", "NULL", "2", "5"],
    "g string": ["'a'", "'b'", "'a'", "NULL", "'z'"],
    "v decimal(5,1)": ["12.5", "NULL", "0", "-1.5", "2.7"],
  },
};

/** A query for each table's rows, by the table's name. */
export const TABLES = Object.fromEntries(
  Object.entries(COLUMNS).map(([table, columns]) => {
    const entries = Object.entries(columns).map(([key, values]) => [...key.split(" "), values]);
    const rows = entries[0][2].map(
      (_, row) => `(${entries.map(([, type, values]) => `CAST(${values[row]} AS ${type})`)})`,
    );
    return [table, `SELECT * FROM VALUES ${rows} AS r(${entries.map(([name]) => name)})`];
  }),
);
