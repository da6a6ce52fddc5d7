// The list of runs: its filter, and the button that compares the ticked ones.
function updateList() {
  if (!find("#runs")) return;
  const words = find("#filter").value.normalize().toLowerCase().split(/\s+/);
  const rows = findAll("#runs tbody tr");
  for (const row of rows) {
    const text = row.textContent.normalize().toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  if (rows.length) find("#nothing").hidden = rows.some((row) => !row.hidden);
  const ticked = findAll("#runs :checked").length, most = Number(find("#runs").dataset.most);
  const textContent = ticked > most ? `Tick ${most} at most` : `Compare ${ticked || ""}`.trim();
  Object.assign(find("#runs button"), { disabled: !ticked || ticked > most, textContent });
}

for (const name of ["input", "pageshow", "refreshed"]) addEventListener(name, updateList);
