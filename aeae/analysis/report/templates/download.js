// The items of a view as CSV, with a row for each item and recipe.

// By the rule of tables/csv_lines.py.
const FORMULA = /^([\t\r\n]|[\s\x00-\x1f\x85\u200b]*[-=+@\uff0d\uff1d\uff0b\uff20])/;

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const isFormula = FORMULA.test(value) && !/^-\d+(\.\d+)?$/.test(value);
  return `"${isFormula ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

function csvOf({ set, values, items }) {
  const most = set.texts.reduce((count, texts) => Math.max(count, texts.length), 0);
  const texts = Array.from({ length: most }, (_, at) => (most === 1 ? "text" : `text_${at + 1}`));
  const [ofVotes, metrics] = [Object.keys(data.ofVotes), Object.keys(data.metrics)];
  const more = extras.columns(set);
  const kind = set.hasTotals ? "votes" : "share";
  const counts = set.labels.map((label) => `${kind}_${label}`);
  const ofItem = ["gold", "uid", ...texts, ...counts, ...ofVotes, ...Object.keys(more)];
  const ofRecipe = ["recipe", "seeds_averaged", ...set.labels.map((label) => `prob_${label}`), ...metrics];
  const header = set.recipes.length ? [...ofItem, ...ofRecipe] : ofItem;
  const rows = items.flatMap((item) => {
    const own = [
      ...[set.name, set.uids[item], ...texts.map((_, at) => set.texts[item][at])],
      ...[...set.counts[item], ...ofVotes.map((key) => values[key][item])],
      ...Object.values(more).map((cellOf) => cellOf(item)),
    ];
    const withRecipe = (recipe) => [
      ...[...own, recipe.name, recipe.seeds, ...recipe.probs[item]],
      ...metrics.map((key) => recipe.values[key][item]),
    ];
    return set.recipes.length ? set.recipes.map(withRecipe) : [own];
  });
  return [header, ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
}

function download(selection) {
  const file = new Blob(["\ufeff", csvOf(selection)], { type: "text/csv" }); // Excel needs the mark
  element("a", { href: URL.createObjectURL(file), download: "items.csv" }).click();
}
