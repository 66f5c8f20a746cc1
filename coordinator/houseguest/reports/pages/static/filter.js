// Narrows a long table as you type. Without scripts the box stays hidden and every row shows.
for (const input of document.querySelectorAll("input[data-filters]")) {
  const rows = [...document.querySelectorAll(input.dataset.filters)];
  const texts = rows.map((row) => row.textContent.toLowerCase());
  const box = input.closest(".filter");
  box.hidden = rows.length < 8;
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/);
    rows.forEach((row, at) => (row.hidden = !words.every((word) => texts[at].includes(word))));
    const shown = rows.filter((row) => !row.hidden).length;
    box.querySelector("output").value = input.value ? `${shown} of ${rows.length}` : "";
  });
}
