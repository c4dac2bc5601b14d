// A view is the controls' values and a page number. This file finds the items that it shows.

// A letter may bear marks that the reader did not type, as Arabic's vowels.
function characterPattern(character) {
  if (character === " ") return "\\s+";
  if ("'’".includes(character)) return "['’]";
  return `\\u{${character.codePointAt(0).toString(16)}}\\p{M}*`;
}

function searchPattern({ search, words }) {
  const text = search.trim().normalize();
  if (!text) return null;
  const literal = [...text.replace(/\s+/g, " ")].map(characterPattern).join("");
  const unspaced = "[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}]";
  const letter = `(?!${unspaced})[\\p{L}\\p{M}\\p{N}]`;
  return new RegExp(words ? `(?<!${letter})(${literal})(?!${letter})` : `(${literal})`, "iu");
}

// A share, as `0.6`, `0,6` or `60%`. Anything else is NaN, as is `60`: else `1` would be ambiguous.
function shareIn(text, ifBlank) {
  if (!text.trim()) return ifBlank;
  const [, digits, percent] = text.match(/^\s*(\d+[.,]?\d*|[.,]\d+)\s*(%?)\s*$/) ?? [];
  const share = Number(`${digits?.replace(",", ".")}e${percent ? -2 : 0}`);
  return share <= 1 ? share : NaN;
}

// The audit's page adds what it knows of annotators, by replacing these.
const extras = {
  scope: () => null,
  ofItem: () => [],
  columns: () => ({}),
  show: () => {},
  status: () => "",
  keptItems: "",
};

// The items to filter, and the values to sort them by.
function scopeOf(set, view) {
  const all = [...set.uids.keys()];
  if (view.item) return { candidates: all.filter((item) => set.uids[item] === view.item), values: set.values };
  return extras.scope(set, view) ?? { candidates: all, values: set.values };
}

function select(view) {
  const set = data.sets.find((one) => one.name === view.gold);
  const recipe = set.recipes.find((one) => one.name === view.recipe);
  const { candidates, values } = scopeOf(set, view);
  const keys = values[view.sort] ?? recipe.values[view.sort];
  const sign = view.order === "highest" ? -1 : 1;
  const [least, most] = [shareIn(view.least, 0), shareIn(view.most, 1)];
  const accuracy = set.values.human_accuracy;
  const pattern = searchPattern(view);
  const isFound = (text) => pattern.test(text.normalize());
  const items = candidates
    .filter((item) => least <= accuracy[item] && accuracy[item] <= most)
    .filter((item) => !pattern || [set.uids[item], ...set.texts[item]].some(isFound))
    .sort((a, b) => (keys[a] === null) - (keys[b] === null) || sign * (keys[a] - keys[b]));
  return { set, values, items, pattern, range: { least, most } };
}
