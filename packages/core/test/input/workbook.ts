import { crc32 } from "node:zlib";

/** A ZIP archive whose entries are stored as they are. */
export function zip(entries) {
  const [bodies, directory] = [[], []];
  let offset = 0;
  const words = (...values) => Buffer.from(Uint32Array.from(values).buffer);
  for (const [path, text] of Object.entries(entries)) {
    const [name, data] = [Buffer.from(path), Buffer.from(text)];
    const shared = Buffer.concat([
      Buffer.of(20, 0),
      words(0, 0, crc32(data), data.length, data.length, name.length),
    ]);
    bodies.push(words(0x04034b50), shared, name, data);
    directory.push(
      words(0x02014b50),
      Buffer.of(20, 0),
      shared,
      Buffer.alloc(10),
      words(offset),
      name,
    );
    offset += 30 + name.length + data.length;
  }
  const count = Object.keys(entries).length;
  const end = words(0x06054b50, 0, count * 0x10001, Buffer.concat(directory).length, offset);
  return Buffer.concat([...bodies, ...directory, end, Buffer.alloc(2)]);
}

/**
 * An .xlsx file with the given rows on each sheet. A cell is text, a number, a boolean, null,
 * `{ value, format }` or `{ xml }`.
 */
export function workbook(sheets, { date1904 = false } = {}) {
  const [strings, formats] = [[], ["General"]];
  const escaped = (text) => text.replace(/[<&"]/g, (c) => `&#${c.charCodeAt(0)};`);
  const cell = (content, column, row) => {
    const at = `r="${String.fromCharCode(65 + column)}${row + 1}"`;
    if (content === null) return "";
    if (content.xml) return `<c ${at} ${content.xml}</c>`;
    if (typeof content === "boolean") return `<c ${at} t="b"><v>${Number(content)}</v></c>`;
    if (typeof content === "string")
      return `<c ${at} t="s"><v>${strings.push(content) - 1}</v></c>`;
    const style = content.format ? formats.push(content.format) - 1 : 0;
    return `<c ${at} s="${style}"><v>${content.value ?? content}</v></c>`;
  };
  const each = (items, write) => items.map(write).join("");
  const names = Object.keys(sheets);
  const parts = Object.fromEntries(
    names.map((name, index) => [
      `xl/sheet${index}.xml`,
      `<worksheet><sheetData>${each(sheets[name], (cells, row) => `<row r="${row + 1}">${each(cells, (content, column) => cell(content, column, row))}</row>`)}</sheetData></worksheet>`,
    ]),
  );
  const link = (id, type) => `<Relationship Id="${id}" Type="x/${type}" Target="${id}.xml"/>`;
  return zip({
    ...parts,
    "xl/workbook.xml": `<workbook><workbookPr date1904="${date1904}"/><sheets>${each(names, (name, index) => `<sheet name="${name}" r:id="sheet${index}"/>`)}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${each(names, (_, index) => link(`sheet${index}`, "worksheet"))}${link("strings", "sharedStrings")}${link("styles", "styles")}</Relationships>`,
    "xl/strings.xml": `<sst>${each(strings, (text) => `<si><t>${escaped(text)}</t></si>`)}</sst>`,
    "xl/styles.xml": `<styleSheet><numFmts>${each(formats, (code, index) => `<numFmt numFmtId="${200 + index}" formatCode="${escaped(code)}"/>`)}</numFmts><cellXfs>${each(formats, (_, index) => `<xf numFmtId="${200 + index}"/>`)}</cellXfs></styleSheet>`,
  });
}
