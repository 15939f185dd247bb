/** Adds copying, filtering and sorting. The page is whole without it, and it holds no user's text. */
export const SCRIPT = `
for (const button of document.querySelectorAll(".command button")) {
  button.hidden = !navigator.clipboard;
  button.onclick = async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
}
const body = document.querySelector("tbody");
if (body) {
  const rows = [...body.rows];
  const filter = document.querySelector("input");
  const shown = document.getElementById("shown");
  const all = shown.textContent;
  filter.hidden = false;
  filter.oninput = () => {
    const words = filter.value.toLowerCase().split(/\\s+/);
    for (const row of rows) {
      const text = [0, 1, 7].map((index) => row.cells[index].textContent).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    const count = rows.filter((row) => !row.hidden).length;
    shown.textContent = count === rows.length ? all : count + " of " + all;
  };
  const headings = [...document.querySelectorAll("th")];
  const { compare } = new Intl.Collator("en", { numeric: true });
  headings.forEach((heading, index) => {
    heading.onclick = () => {
      const isText = rows[0].cells[index].dataset.key === "";
      const before = heading.getAttribute("aria-sort");
      const ascending = before === "none" ? isText : before === "descending";
      for (const each of headings) each.setAttribute("aria-sort", "none");
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      const order = (a, b) =>
        isText ? compare(a.textContent, b.textContent) : a.dataset.key - b.dataset.key;
      rows.sort((a, b) => (ascending ? 1 : -1) * order(a.cells[index], b.cells[index]));
      body.append(...rows);
    };
  });
}
`;
