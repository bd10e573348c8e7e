for (const bar of document.querySelectorAll(".filter")) {
  const rows = [...document.getElementById(bar.dataset.table).tBodies[0].rows];
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  const menus = [...bar.querySelectorAll("select")];
  const update = () => {
    const words = bar.querySelector("input").value.toLowerCase().split(/\s+/);
    rows.forEach((row, index) => {
      const chosen = menus.every((menu) => !menu.value || row.cells[menu.dataset.column].textContent === menu.value);
      row.hidden = !(chosen && words.every((word) => texts[index].includes(word)));
    });
    bar.querySelector("output").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  };
  bar.addEventListener("input", update);
  bar.addEventListener("change", update);
  bar.hidden = false;
  update();
}
