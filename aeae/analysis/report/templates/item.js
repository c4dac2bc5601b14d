// One item: its text, and a table with a row for each label, so that no bar can leave its name.
// Users' text reaches the page only through append(), which never parses it.
const MOST_LABELS = 12;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const fixed = (value, places) => value?.toFixed(places).replace(/^-(?=[0.]+$)/, "") ?? "n/a";
const heading = (scope, text, ...more) => element("th", { scope }, element("bdi", {}, text), ...more);

// A link to a view of the items. It has a real address, so that it can open in a new tab too.
function link(wanted, ...children) {
  return element("a", { href: `?${new URLSearchParams(wanted)}#items` }, ...children);
}

function marked(text, pattern) {
  const parts = pattern ? text.normalize().split(pattern) : [text]; // every other one is a match
  return parts.map((part, at) => (at % 2 ? element("mark", {}, part) : part));
}

// Each row is a name and the labels that it adds up. Past the most, the least likely share a row.
function labelRows(set, item, columns, showsAll) {
  const all = [...set.labels.keys()].slice(0, set.choices?.[item]);
  const alone = (label) => [set.labels[label], [label]];
  if (showsAll || all.length <= MOST_LABELS) return all.map(alone);
  const weights = all.map((label) => Math.max(...columns.map((shares) => shares[label])));
  const rest = [...all].sort((a, b) => weights[b] - weights[a]).slice(MOST_LABELS - 1);
  const top = all.filter((label) => !rest.includes(label));
  return [...top.map(alone), [`${rest.length} other labels`, rest]];
}

function bar(share, text, colour) {
  const fill = element("i", { style: `width: ${100 * share}%; --colour: ${colour}` });
  const track = element("span", { className: "track" }, fill);
  return element("td", {}, element("div", { className: "bar" }, element("span", {}, text), track));
}

function distributions({ set, values }, item, view) {
  const counts = set.counts[item];
  const shares = counts.map((count) => count / sum(counts));
  const isChosen = ({ name }) => name === view.recipe; // it stands first, where a phone shows it
  const recipes = [...set.recipes].sort((a, b) => isChosen(b) - isChosen(a));
  const probs = recipes.map((recipe) => recipe.probs[item]);
  const rows = labelRows(set, item, [shares, ...probs], view.all || view.item).map(([name, labels]) => {
    const total = (column) => sum(labels.map((label) => column[label]));
    const votes = bar(total(shares), set.hasTotals ? total(counts) : fixed(total(shares), 2), "var(--quiet)");
    const models = probs.map((q, at) => bar(total(q), fixed(total(q), 2), recipes[at].colour));
    return element("tr", {}, heading("row", name), votes, ...models);
  });
  const names = recipes.map(({ name, seeds }) =>
    heading("col", name, element("small", {}, seeds > 1 ? `mean of ${seeds} seeds` : "")),
  );
  const scores = [{ values }, ...recipes].map(({ values }) =>
    element("td", {}, view.sort in values ? fixed(values[view.sort][item], 3) : ""),
  );
  const metric = data.ofVotes[view.sort] ?? data.metrics[view.sort];
  const people = heading("col", set.hasTotals ? "Votes" : "Share of votes");
  return element(
    "table",
    {},
    element("thead", {}, element("tr", {}, element("td", {}), people, ...names)),
    element("tbody", {}, ...rows),
    element("tfoot", {}, element("tr", {}, heading("row", metric), ...scores)),
  );
}

function article(selection, item, view) {
  const { set, pattern } = selection;
  const paragraph = (className, ...nodes) => element("p", { className, dir: "auto" }, ...nodes);
  const uid = link({ gold: set.name, item: set.uids[item] }, ...marked(set.uids[item], pattern));
  const captions = set.captions[set.texts[item].length];
  const texts = set.texts[item].flatMap((text, at) => [
    element("div", { className: "caption quiet" }, captions[at]),
    paragraph("typed", ...marked(text, pattern)),
  ]);
  return element(
    "article",
    {},
    element("div", { className: "texts" }, ...texts, paragraph("uid quiet", uid), ...extras.ofItem(set, item, view)),
    element("div", { className: "scroll" }, distributions(selection, item, view)),
  );
}
